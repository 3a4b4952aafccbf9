// doctor's report for a reader: the verdict, the GPUs, the components, the routes, the findings.
#include "doctor/doctor.h"

#include "toolchain/component.h"

#include <string.h>

static const char *const severities[] = {"error", "warning", "note"};

static int count_routes(const json_t *report, const char *achievement) {
    int count = 0;
    const char *name;
    json_t *route;
    json_object_foreach (json_object_get(report, "routes"), name, route)
        count += json_true_at(route, achievement);
    return count;
}

bool any_route(const json_t *report, const char *achievement) {
    return count_routes(report, achievement) > 0;
}

static const char *ability(Arena *arena, const json_t *report) {
    const char *arch = json_text(report, "arch");
    const json_t *gpus = json_object_get(report, "gpus"), *gpu = json_find(gpus, "arch", arch);
    bool has_cpu = !json_text_is(report, "llvm", "none");
    if (!any_route(report, "compiles"))
        return arena_printf(arena, "mjit cannot compile for %s here%s", arch,
                            has_cpu ? "; only the CPU works" : "");
    if (any_route(report, "runs"))
        return arena_printf(arena, "mjit runs on the %s", json_text(gpu, "name"));
    if (gpu && !any_route(report, "works"))
        return arena_printf(arena, "mjit compiles for the %s, but its trial run failed",
                            json_text(gpu, "name"));
    if (json_array_size(gpus))
        return arena_printf(arena, "mjit compiles for %s; nothing was run", arch);
    return arena_printf(arena, "mjit finds no working GPU: it %s compiles for %s",
                        has_cpu ? "runs on the CPU, and" : "only", arch);
}

const char *doctor_verdict(Arena *arena, const json_t *report) {
    int problems = count_problems(json_object_get(report, "findings"));
    if (!problems)
        return arena_printf(arena, "%s. No problems found.", ability(arena, report));
    return arena_printf(arena, "%s. %d problem%s found.", ability(arena, report), problems,
                        problems == 1 ? "" : "s");
}

static void print_gpus(const json_t *gpus) {
    if (!json_array_size(gpus))
        printf("  %-14snone\n", "GPU");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        printf("  GPU %-10zu%s, %s, %lld MiB\n", i, json_text(gpu, "name"), json_text(gpu, "arch"),
               json_integer_value(json_object_get(gpu, "memory_bytes")) >> 20);
    }
}

static void print_component(const json_t *report, const char *name, bool all_candidates) {
    const json_t *component = report_component(report, name);
    const json_t *candidates = json_object_get(component, "candidates");
    const json_t *chosen = find_candidate(report, name, json_text(component, "chosen"));
    if (chosen)
        printf("  %-14s%-10s%s (from %s)\n", name,
               *json_text(chosen, "version") ? json_text(chosen, "version") : "unknown",
               json_text(chosen, "path"), json_text(chosen, "source"));
    else
        printf("  %-14snone%s\n", name, json_array_size(candidates) ? " that will do" : "");
    each_item (other, candidates) {
        bool refused = json_text_is(other, "verdict", "refused");
        if (other != chosen && (refused || all_candidates))
            printf("    %-12s%-10s%s: %s\n", json_text(other, "verdict"),
                   json_text(other, "version"), json_text(other, "path"),
                   json_text(other, "reason"));
    }
}

static void print_route(const char *name, const json_t *route) {
    const char *reason = json_text(route, "reason"), *assembler = json_text(route, "assembler");
    printf("  route %-8s", name);
    if (*reason)
        printf("%s: %.*s\n",
               json_true_at(route, "compiles") ? "compiled, but did not run right" : "fails",
               (int)strcspn(reason, "\n"), reason);
    else if (json_true_at(route, "runs"))
        printf("compiled, assembled by %s, and ran right\n", assembler);
    else if (*assembler)
        printf("compiled, and assembled by %s\n", assembler);
    else
        puts("compiled as far as PTX; nothing here can assemble it");
}

void print_report(const json_t *report, bool all_candidates) {
    printf(wants_colour(stdout) ? "\033[1m%s\033[0m\n\n" : "%s\n\n", json_text(report, "verdict"));
    print_gpus(json_object_get(report, "gpus"));
    print_component(report, component_types[COMPONENT_DRIVER].name, all_candidates);
    for (Component component = 0; component < COMPONENT_DRIVER; component++)
        print_component(report, component_types[component].name, all_candidates);
    print_component(report, component_types[COMPONENT_LIBCUBLASLT].name, all_candidates);
    putchar('\n');
    const char *name;
    json_t *route;
    json_object_foreach (json_object_get(report, "routes"), name, route)
        print_route(name, route);
    const json_t *findings = json_object_get(report, "findings");
    for (size_t rank = 0; rank < COUNT_OF(severities); rank++)
        each_item (finding, findings)
            if (json_text_is(finding, "severity", severities[rank])) {
                putchar('\n');
                print_finding(finding, stdout);
            }
}
