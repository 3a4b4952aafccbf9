// mjit cache info | clear
#include "cli/command.h"

#include <string.h>

static const Option cache_options[] = {{"--json", NULL, "print one JSON object"}, {NULL}};

static const char *readable_size(Arena *arena, json_t *report, const char *key) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double size = json_number_at(report, key);
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return arena_printf(arena, "%.4g %s", size, units[unit]);
}

static void print_info(Arena *arena, json_t *report) {
    const char *folder = json_text(report, "folder"), *problem = json_text(report, "problem");
    printf("folder   %s\n", *folder ? folder : "none");
    printf("kernels  %lld\n", (long long)json_integer_at(report, "entries"));
    printf("size     %s of %s\n", readable_size(arena, report, "bytes"),
           readable_size(arena, report, "limit_bytes"));
    if (!json_true_at(report, "enabled"))
        printf("not in use%s%s\n", *problem ? ": " : "", problem);
}

static void show_info(Invocation *invocation, mjit_context *context) {
    mjit_text text;
    if (!library_ok(invocation, mjit_cache_report(context, &text)))
        return;
    if (option_given(invocation, "--json")) {
        puts(text.data);
        return;
    }
    json_t *report = take_report(invocation, context, &text);
    if (report)
        print_info(invocation->arena, report);
    json_decref(report);
}

static ExitStatus run_cache(Invocation *invocation) {
    const char *action = invocation->operands.count == 1 ? invocation->operands.items[0] : "";
    bool clears = strcmp(action, "clear") == 0;
    if (!clears && strcmp(action, "info") != 0) {
        fail_usage(invocation, "say `mjit cache info` or `mjit cache clear`");
        return EXIT_USAGE;
    }
    mjit_options options = {sizeof options, .device = "cpu"};
    mjit_context *context;
    if (library_ok(invocation, mjit_open(&options, &context)) &&
        (!clears || library_ok(invocation, mjit_cache_clear(context))))
        show_info(invocation, context);
    mjit_close(context);
    return EXIT_DONE;
}

const Command command_cache = {
    .name = "cache",
    .usage = "info | clear",
    .summary = "Show or empty the disk cache of compiled kernels",
    .details = "MJIT_CACHE_DIR moves the cache, and MJIT_CACHE_SIZE, such as 500M, limits it.\n",
    .options = {cache_options},
    .takes_operands = true,
    .run = run_cache,
};
