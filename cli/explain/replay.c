// mjit repro BUNDLE: compiles the bundle's program with this machine's tools, and compares. The
// bundle is only read. Its paths and variables are shown but never used, no kernel is run, and
// nothing is written, not even to the cache.
#include "cli/explain/explain.h"
#include "cli/system.h"

#include <string.h>

static bool refuse(Arena *arena, const char *path, const char *why) {
    return fail(arena->error, MJIT_ERROR_PROGRAM, "bad-bundle",
                "%s is not a bundle that mjit can replay: %s", path, why);
}

static const char *string_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static bool read_integers(const json_t *list, int rank, int64_t *values) {
    bool whole = json_is_array(list) && json_array_size(list) == (size_t)rank;
    for (int i = 0; whole && i < rank; i++) {
        whole = json_is_integer(json_array_get(list, (size_t)i));
        values[i] = json_integer_value(json_array_get(list, (size_t)i));
    }
    return whole;
}

// Only the form is checked here. The library refuses sizes and strides that make no sense.
static bool read_input(Arena *arena, const json_t *input, mjit_tensor *tensor) {
    const json_t *shape = json_object_get(input, "shape"),
                 *strides = json_object_get(input, "strides");
    *tensor = (mjit_tensor){string_at(input, "name"), .type = type_named(json_text(input, "type")),
                            .flags = json_true_at(input, "weak") ? MJIT_WEAK : 0};
    if (!tensor->name || !tensor->type || json_array_size(shape) > MJIT_MAX_RANK)
        return false;
    tensor->rank = (int)json_array_size(shape);
    int64_t *steps = json_is_array(strides) ? arena_new(arena, int64_t, MJIT_MAX_RANK) : NULL;
    tensor->strides = steps;
    if (!read_integers(shape, tensor->rank, tensor->shape) ||
        (steps && !read_integers(strides, tensor->rank, steps)))
        return false;
    Bytes scalar = hex_decode(arena, json_text(input, "scalar"));
    tensor->data = tensor->rank ? NULL : arena_copy(arena, scalar.data, scalar.size);
    return tensor->rank || scalar.size == (size_t)type_bytes(tensor->type);
}

// The subject names the bundle's architecture, so compiling it does not look for a GPU.
bool subject_of_bundle(Arena *arena, const char *path, const json_t *bundle, Subject *subject) {
    const json_t *explanation = json_object_get(bundle, "explanation"),
                 *options = json_object_get(bundle, "options");
    const json_t *source = json_object_get(explanation, "source");
    if (!json_text_is(bundle, "format", "mjit-bundle") || json_integer_at(bundle, "version") < 1)
        return refuse(arena, path, "--bundle did not write it");
    if (json_integer_at(bundle, "version") > BUNDLE_VERSION)
        return refuse(arena, path, "its format version is that of a later mjit");
    *subject = (Subject){
        json_text(source, "name"),
        string_at(source, "text"),
        string_at(source, "language"),
        string_at(bundle, "stage"),
        .options = {sizeof(mjit_options), string_at(options, "device"), string_at(options, "route"),
                    string_at(options, "assembler"), string_at(options, "math"),
                    string_at(string_at(options, "arch") ? options : explanation, "arch"),
                    .no_cache = true, .check_bounds = json_true_at(options, "check_bounds"),
                    .tf32 = json_true_at(options, "tf32")},
        .entry = string_at(options, "entry")};
    // A file's path means nothing here, and a masked one is no longer a path.
    Strings absent = split_list(arena, string_at(options, "without"), ",");
    Text parts = {arena};
    vec_each (part, &absent)
        if (!strchr(*part, '/'))
            text_add_item(&parts, ",", *part);
    subject->options.without = parts.data;
    each_item (input, json_object_get(bundle, "inputs")) {
        mjit_tensor tensor;
        if (!read_input(arena, input, &tensor) || !vec_push(arena, &subject->inputs, tensor))
            return refuse(arena, path, "an input is damaged");
    }
    return subject->text || refuse(arena, path, "it holds no program");
}

// A bundle may come from anyone, so control characters are replaced before they reach the terminal.
static void print_plainly(const char *text, const char *after_newline) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_high_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        at += is_high_control;
        if (*at == '\n')
            printf("%s%s", at[1] ? "\n" : "", at[1] ? after_newline : "");
        else
            putchar(is_high_control || (*at < ' ' && *at != '\t') || *at == 0x7f ? '?' : *at);
    }
    putchar('\n');
}

static void print_outcome(Arena *arena, const char *where, const json_t *error) {
    printf("%-7s", where);
    if (!json_is_object(error)) {
        puts("it compiles");
        return;
    }
    print_plainly(arena_printf(arena, "fails in stage %s [%s]: %s", json_text(error, "stage"),
                               json_text(error, "code"), json_text(error, "message")),
                  "       ");
    if (*json_text(error, "log"))
        print_plainly(arena_printf(arena, "       | %s", json_text(error, "log")), "       | ");
}

static bool compare(Arena *arena, const char *what, const char *there, const char *here) {
    if (strcmp(there, here) == 0)
        return false;
    print_plainly(arena_printf(arena, "  %s\n  there: %s\n  here:  %s", what,
                               *there ? there : "none", *here ? here : "none"),
                  "  ");
    return true;
}

static const char *component_text(Arena *arena, const json_t *report, const char *name) {
    const char *path = chosen_component(report, name, "chosen");
    return *path ? arena_printf(arena, "%s (%s)", path, chosen_component(report, name, "version"))
                 : "";
}

static const char *finding_codes(Arena *arena, const json_t *report) {
    Text codes = {arena};
    each_item (finding, json_object_get(report, "findings"))
        text_add_item(&codes, ", ", json_text(finding, "code"));
    return text_string(&codes);
}

static const char *gpu_name(const json_t *report) {
    return json_text(json_array_get(json_object_get(report, "gpus"), 0), "name");
}

static void print_differences(Arena *arena, const json_t *there, const json_t *here) {
    static const char *const components[] = {"libdevice",    "ptxas",       "libnvvm", "libnvrtc",
                                             "libnvjitlink", "libcublaslt", "driver"};
    const json_t *theirs = json_object_get(there, "doctor"),
                 *ours = json_object_get(here, "doctor");
    puts("\nWhat differs between the toolchains:");
    bool differs = compare(arena, "mjit", json_text(theirs, "mjit"), json_text(ours, "mjit"));
    differs |= compare(arena, "LLVM", json_text(theirs, "llvm"), json_text(ours, "llvm"));
    differs |= compare(arena, "GPU", gpu_name(theirs), gpu_name(ours));
    for (size_t i = 0; i < COUNT_OF(components); i++)
        differs |= compare(arena, components[i], component_text(arena, theirs, components[i]),
                           component_text(arena, ours, components[i]));
    differs |= compare(arena, "doctor's findings", finding_codes(arena, theirs),
                       finding_codes(arena, ours));
    json_t *their_variables = json_object_get(there, "environment"),
           *our_variables = json_object_get(here, "environment");
    json_t *names = json_object();
    json_object_update(names, their_variables);
    json_object_update(names, our_variables);
    for (void *member = json_object_iter(names); member;
         member = json_object_iter_next(names, member)) {
        const char *name = json_object_iter_key(member);
        differs |= compare(arena, arena_printf(arena, "$%s", name),
                           json_text(their_variables, name), json_text(our_variables, name));
    }
    json_decref(names);
    if (!differs)
        puts("  nothing");
}

static const char *verdict(const json_t *bundle, const json_t *here, bool same) {
    if (same)
        return here ? "The same failure appears here."
                    : "There was no failure, and there is none here.";
    if (here)
        return "A different failure appears here.";
    if (!explanation_error(json_object_get(bundle, "explanation")) &&
        json_is_object(json_object_get(bundle, "failure")))
        return "The failure does not appear here. It compiled there too: the failure was in "
               "reading data,\n"
               "loading or running, which a replay leaves out.";
    return "The failure does not appear here.";
}

static bool replay(Arena *arena, const json_t *bundle, const Subject *subject) {
    json_t *explanation = subject_explain(arena, subject),
           *machine = describe_machine(arena, &subject->options);
    json_t *masked = mask_home(arena, machine);
    const json_t *there = json_object_get(bundle, "failure"),
                 *here = explanation_error(explanation);
    bool same = json_text_is(there, "code", json_text(here, "code")) &&
                json_text_is(there, "stage", json_text(here, "stage"));
    print_plainly(
        arena_printf(arena, "mjit %s %s, for %s", json_text(bundle, "command"), subject->name,
                     subject->options.arch ? subject->options.arch : "the device at hand"),
        "");
    print_outcome(arena, "there", there);
    print_outcome(arena, "here", here);
    print_differences(arena, json_object_get(bundle, "machine"), masked);
    printf("\n%s\n", verdict(bundle, here, same));
    json_decref(masked);
    json_decref(machine);
    json_decref(explanation);
    return same;
}

ExitStatus replay_bundle(Invocation *invocation, const char *path) {
    Arena *arena = invocation->arena;
    json_error_t problem = {0};
    Storage storage = {arena};
    Bytes bytes;
    json_t *bundle =
        read_file(&storage, path, &bytes) ? json_loadb(bytes.data, bytes.size, 0, &problem) : NULL;
    storage_free(&storage);
    Subject subject = {0};
    bool same =
        bundle ? subject_of_bundle(arena, path, bundle, &subject) && replay(arena, bundle, &subject)
               : refuse(arena, path, arena_printf(arena, "it is not JSON (line %d)", problem.line));
    json_decref(bundle);
    return same ? EXIT_DONE : EXIT_TOOLCHAIN;
}
