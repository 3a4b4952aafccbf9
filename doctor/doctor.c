// Runs the examination in a child. When the child dies, its last words name the file that it was
// trying; that becomes a finding, and the examination starts again without it.
#include "doctor/doctor.h"

#include "cli/system.h"
#include "doctor/frameworks/framework.h"
#include "doctor/frameworks/frameworks.h"
#include "doctor/frameworks/xla_flags.h"
#include "support/path.h"
#include "toolchain/install/shell.h"
#include "toolchain/tool/tool.h"

#include <string.h>

// The child may have to wait for a few tools that hang, each for a limit of its own.
enum { TOOL_LIMITS_FOR_CHILD = 5, MAX_CASUALTIES = 12 };

typedef struct Casualty {
    const char *name, *path; // as after PROBING
    const char *fate;
} Casualty;
typedef VEC(Casualty) Casualties;

static const Option doctor_options[] = {
    {"--json", NULL, "print one JSON object"},
    {"--arch", "sm_90", "judge for this GPU, which may be in another machine"},
    {"--for", FRAMEWORK_NAMES, "have that framework compile a kernel instead", .closed = true},
    {"--python", "PATH", "the interpreter or environment for --for; by default, the active one"},
    {"--no-trial", NULL, "with --for, judge by mjit's table alone, and do not run the framework"},
    {"--log", "FILE|-", "name the known failures in another program's error log instead"},
    {0}};

static ProcessResult examine(Invocation *invocation, const Casualties *casualties) {
    Arena *arena = invocation->arena;
    Paths words = {0};
    vec_push(arena, &words, own_program(arena));
    vec_push(arena, &words, "examine");
    // A child starts with every signal at its default, but is to see what this process inherited.
    if (host_ignores_children())
        vec_push(arena, &words, "--ignore-children");
    vec_each (given, &invocation->options) {
        if (strcmp(given->option->name, "--json") != 0)
            vec_push(arena, &words, given->option->name);
        if (given->option->value)
            vec_push(arena, &words, given->value);
    }
    vec_each (casualty, casualties) {
        vec_push(arena, &words, strcmp(casualty->name, "route") ? "--without" : "--skip");
        vec_push(arena, &words, casualty->path);
    }
    if (!vec_push(arena, &words, NULL))
        return (ProcessResult){PROCESS_NOT_STARTED};
    return process_run(
        arena, &(Process){words.items, .limit_ms = tool_limit_ms(0) * TOOL_LIMITS_FOR_CHILD});
}

static Casualty last_words(Arena *arena, const ProcessResult *result) {
    Casualty casualty = {.fate = process_describe(arena, result)};
    for (const char *line = text_string(&result->errors); *line;) {
        int length = (int)strcspn(line, "\n"), name_end = (int)strcspn(line, ":\n");
        int start = (int)strlen(PROBING), path = name_end + (int)strlen(": ");
        if (strncmp(line, PROBING, (size_t)start) == 0 && path < length) {
            casualty.name = arena_printf(arena, "%.*s", name_end - start, line + start);
            casualty.path = arena_printf(arena, "%.*s", length - path, line + path);
        }
        line += length + (line[length] == '\n');
    }
    return casualty;
}

// The child took the file to be absent, and may have said that there is none.
static void forget_absence(json_t *findings, const char *code) {
    for (size_t i = json_array_size(findings); i-- > 0;)
        if (json_text_is(json_array_get(findings, i), "code", code))
            json_array_remove(findings, i);
}

static void record_casualty(Arena *arena, json_t *report, const Casualty *casualty) {
    json_t *findings = json_object_get(report, "findings");
    if (strcmp(casualty->name, "route") == 0) {
        const char *reason = arena_printf(arena, "its trial %s", casualty->fate);
        json_object_set_new(json_object_get(report, "routes"), casualty->path,
                            route_result(false, json_null(), NULL, reason));
        add_finding(findings, "error", "trial-failed",
                    arena_printf(arena, "on the %s route, %s", casualty->path, reason),
                    "# take another --route, and please report this");
        return;
    }
    json_object_set_new(find_candidate(report, casualty->name, casualty->path), "reason",
                        json_sprintf("a process that tried it %s", casualty->fate));
    forget_absence(findings, arena_printf(arena, "%s-missing", casualty->name));
    bool data = strcmp(casualty->name, "libdevice") == 0;
    json_t *finding = add_finding(
        findings, "error",
        arena_printf(arena, "%s-%s", casualty->name, data ? "corrupt" : "broken"),
        arena_printf(arena, "a process that tried %s %s, and so would any that uses it",
                     casualty->path, casualty->fate),
        arena_printf(arena,
                     "# reinstall or remove that file; until then:\nmjit run --without %s PROGRAM",
                     shell_word(arena, host_shell(), casualty->path)));
    json_object_set_new(finding, "component", json_string(casualty->name));
}

static bool is_known(const Casualties *casualties, const Casualty *casualty) {
    vec_each (known, casualties)
        if (strcmp(known->path, casualty->path) == 0)
            return true;
    return false;
}

// A library may print too, so the report is the last line.
static json_t *read_report(const ProcessResult *result) {
    const char *output = text_string(&result->output), *line = strstr(output, "\n{\"version\":");
    return json_loads(line ? line : output, JSON_DISABLE_EOF_CHECK, NULL);
}

static json_t *gather_report(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Casualties casualties = {0};
    for (;;) {
        ProcessResult result = examine(invocation, &casualties);
        if (option_given(invocation, "-v"))
            fputs(text_string(&result.errors), stderr);
        json_t *report = read_report(&result);
        if (report) {
            vec_each (casualty, &casualties)
                record_casualty(arena, report, casualty);
            return report;
        }
        Casualty casualty = last_words(arena, &result);
        if (!casualty.path || is_known(&casualties, &casualty) ||
            casualties.count == MAX_CASUALTIES || !vec_push(arena, &casualties, casualty)) {
            fail(invocation->error, MJIT_ERROR_TOOLCHAIN, "doctor-failed", "the examination %s",
                 casualty.fate);
            error_set_log(invocation->error, text_string(&result.errors));
            return NULL;
        }
    }
}

// The library judges the options; with a GPU named, opening a context touches nothing of CUDA's.
static bool check_options(Invocation *invocation) {
    mjit_options options = library_options(invocation);
    mjit_context *context = NULL;
    options.arch = options.arch ? options.arch : "sm_90";
    bool valid = library_ok(invocation, mjit_open(&options, &context));
    mjit_close(context);
    if (option_given(invocation, "--log") && option_given(invocation, "--for"))
        return fail_usage(invocation, "--log and --for are separate examinations; give one");
    if (option_given(invocation, "--python") && !option_given(invocation, "--for"))
        return fail_usage(invocation, "--python goes with --for");
    if (option_given(invocation, "--no-trial") && !option_given(invocation, "--for"))
        return fail_usage(invocation, "--no-trial goes with --for");
    return valid;
}

static ExitStatus run(Invocation *invocation) {
    if (!check_options(invocation))
        return EXIT_USAGE;
    if (option_given(invocation, "--log"))
        return doctor_log(invocation);
    if (option_given(invocation, "--for"))
        return doctor_for(invocation);
    json_t *report = gather_report(invocation);
    if (!report)
        return EXIT_TOOLCHAIN;
    // Only a warning, since mjit itself runs whatever XLA_FLAGS holds.
    xla_flags_findings(invocation->arena, "warning", json_object_get(report, "findings"));
    json_object_set_new(report, "verdict", json_bytes(doctor_verdict(invocation->arena, report)));
    ExitStatus status = any_route(report, "compiles") ? EXIT_DONE : EXIT_TOOLCHAIN;
    if (option_given(invocation, "--json")) {
        print_json(report);
    } else {
        print_report(report, option_given(invocation, "-v"));
        json_decref(report);
    }
    return status;
}

const Command command_doctor = {
    .name = "doctor",
    .usage =
        "[--json] [--arch sm_90] [--for FRAMEWORK [--python PATH] [--no-trial]] [--log FILE|-]",
    .summary = "Examine this machine's CUDA, and say how to mend what is wrong",
    .details = "With -v, every candidate is listed. The exit status is 3 when no GPU route can "
               "compile, or\nwith --for, when the framework would fail.",
    .options = {doctor_options, context_options},
    .run = run,
};
