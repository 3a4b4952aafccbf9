// An explanation in a few lines, for the terminal. A failure is printed after it, as any other is.
#include "cli/explain/explain.h"

#include <inttypes.h>
#include <string.h>

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

// The first line of the text that asked for a node, and where that is.
static void print_origin(const json_t *explanation, int64_t id) {
    enum { LONGEST = 48 };
    const json_t *node = json_array_get(json_object_get(explanation, "nodes"), (size_t)id - 1);
    const json_t *span = json_object_get(node, "span");
    const char *text = json_text(json_object_get(explanation, "source"), "text");
    size_t begin = (size_t)json_integer_value(json_array_get(span, 0));
    size_t end = (size_t)json_integer_value(json_array_get(span, 1));
    if (begin >= end || end > strlen(text)) {
        printf("%%%" PRId64, id);
        return;
    }
    size_t line = 1, shown = strcspn(text + begin, "\r\n");
    for (size_t i = 0; i < begin; i++)
        line += text[i] == '\n';
    shown = shown < LONGEST ? shown : LONGEST;
    bool is_cut = shown < end - begin;
    printf("`%.*s%s` (line %zu)", (int)(is_cut ? shown : end - begin), text + begin,
           is_cut ? "..." : "", line);
}

static void print_loop(const json_t *explanation, const json_t *loop) {
    const char *place = json_text(loop, "place");
    fputs("loop ", stdout);
    print_origin(explanation, json_integer_at(loop, "node"));
    if (strcmp(place, "host") == 0)
        puts(": its kernels are launched at each iteration");
    else
        printf(": inside one kernel, %s\n",
               strcmp(place, "block") == 0 ? "in one block" : "in each thread on its own");
}

static void print_kernel(const json_t *explanation, const json_t *kernel) {
    int64_t blocks = json_integer_at(kernel, "blocks"),
            threads = json_integer_at(kernel, "threads");
    printf("\n%s\n", json_text(kernel, "name"));
    if (*json_text(kernel, "library"))
        printf("  library    %s does its work; it runs only if that refuses\n",
               json_text(kernel, "library"));
    if (threads) {
        printf("  schedule   %s\n", json_text(kernel, "schedule"));
        printf("  launch     %" PRId64 " block%s of %" PRId64 " thread%s\n", blocks, plural(blocks),
               threads, plural(threads));
        printf("  memory     reads %" PRId64 " bytes, writes %" PRId64 "\n",
               json_integer_at(kernel, "bytes_read"), json_integer_at(kernel, "bytes_written"));
    }
    if (json_is_integer(json_object_get(kernel, "registers")))
        printf("  resources  %" PRId64 " registers, %" PRId64 " bytes shared, %" PRId64
               " bytes spilled\n",
               json_integer_at(kernel, "registers"), json_integer_at(kernel, "shared_bytes"),
               json_integer_at(kernel, "spill_bytes"));
    enum { MOST_CALLS = 8 };
    const json_t *calls = json_object_get(kernel, "library_calls");
    for (size_t i = 0; i < json_array_size(calls) && i < MOST_CALLS; i++) {
        printf("  calls      %s, for ", json_text(json_array_get(calls, i), "function"));
        print_origin(explanation, json_integer_at(json_array_get(calls, i), "node"));
        putchar('\n');
    }
    if (json_array_size(calls) > MOST_CALLS)
        printf("  calls      %zu more\n", json_array_size(calls) - MOST_CALLS);
}

static void print_tools(const json_t *explanation) {
    static const char *const components[] = {"libdevice",    "libnvvm",     "libnvrtc", "ptxas",
                                             "libnvjitlink", "libcublaslt", "driver"};
    const char *assembler = json_text(explanation, "assembler");
    printf("\nroute        %s%s%s\n", json_text(explanation, "route"),
           *assembler ? ", assembled by " : "", assembler);
    for (size_t i = 0; i < COUNT_OF(components); i++)
        if (*chosen_component(explanation, components[i], "chosen"))
            printf("%-13s%s (%s)\n", components[i],
                   chosen_component(explanation, components[i], "chosen"),
                   chosen_component(explanation, components[i], "version"));
}

static void print_times(const json_t *explanation, const json_t *timing) {
    double total = 0, longest = 0;
    const char *slowest = "";
    each_item (stage, json_object_get(explanation, "stages")) {
        double ms = json_number_at(stage, "ms");
        if (json_text_is(stage, "stage", "sass"))
            continue; // a run does not disassemble
        total += ms;
        slowest = ms > longest ? json_text(stage, "stage") : slowest;
        longest = ms > longest ? ms : longest;
    }
    printf("compiling    %.1f ms; the longest stage is %s, with %.1f ms\n", total, slowest,
           longest);
    double time_us = json_number_at(timing, "time_us");
    if (timing)
        printf("running      %.1f us on %s, where copying as many bytes takes %.1f us\n", time_us,
               json_text(timing, "device"), time_us * json_number_at(timing, "share_of_copy"));
}

void print_account(const json_t *explanation, const json_t *timing) {
    const json_t *kernels = json_object_get(explanation, "kernels");
    int64_t count = (int64_t)json_array_size(kernels);
    size_t nodes = json_array_size(json_object_get(explanation, "nodes"));
    const char *arch = json_text(explanation, "arch");
    if (!count && explanation_error(explanation))
        return;
    printf("%s: ", json_text(json_object_get(explanation, "source"), "name"));
    if (nodes)
        printf("%zu node%s in %" PRId64 " kernel%s with %s maths, ", nodes, plural((int64_t)nodes),
               count, plural(count), json_text(explanation, "math"));
    printf("for %s\n", *arch ? arch : "the CPU");
    each_item (cut, json_object_get(explanation, "cuts")) {
        fputs("materialised ", stdout);
        print_origin(explanation, json_integer_at(cut, "node"));
        printf(": %s", json_text(cut, "reason"));
        if (json_is_number(json_object_get(cut, "fused_us")))
            printf(" (estimated %.3g us fused, %.3g us stored)", json_number_at(cut, "fused_us"),
                   json_number_at(cut, "stored_us"));
        putchar('\n');
    }
    each_item (loop, json_object_get(explanation, "loops"))
        print_loop(explanation, loop);
    each_item (kernel, kernels)
        print_kernel(explanation, kernel);
    print_tools(explanation);
    print_times(explanation, timing);
}
