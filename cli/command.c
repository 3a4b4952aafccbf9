// Runs a command, and connects it to the library: options in; logs, reports and errors out.
#include "cli/command.h"

#include "cli/progress.h"
#include "support/system/host.h"

#include <errno.h>
#include <string.h>

const Option context_options[] = {
    {"--device", "auto|cpu|cuda[:N]", "where to run; auto takes a GPU if one works"},
    {"--route", "auto|llvm|nvvm|nvrtc", "how kernels become PTX", .closed = true},
    {"--assembler", "auto|ptxas|nvjitlink|driver", "how PTX becomes machine code", .closed = true},
    {"--math", "exact|fast", "round as written (the default), or allow approximations",
     .closed = true},
    {"--check-bounds", NULL, "make an index out of range an error that names its line"},
    {"--tf32", NULL, "let StableHLO's f32 products be TF32, as XLA does on a GPU"},
    {"--without", "PART,...", "act as if these components were absent"},
    {"--no-cache", NULL, "neither read nor write the cache of compiled kernels"},
    {"-v", NULL, "show each stage's time and each toolchain choice", "--verbose"},
    {0}};

void print_note(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    // Results come first when both streams go to one place.
    fflush(stdout);
    progress_pause();
    fprintf(stderr, "mjit: %s\n", line);
    progress_resume();
}

static void print_log_line(void *user, mjit_log_level level, const char *line) {
    if (level == MJIT_LOG_PRINT)
        puts(line);
    else if (level == MJIT_LOG_NOTICE || option_given(user, "-v"))
        print_note("%s", line);
}

// Repeating --without adds to the list.
static const char *absent_parts(Invocation *invocation) {
    Text parts = {.arena = invocation->arena};
    vec_each (given, &invocation->options)
        if (strcmp(given->option->name, "--without") == 0)
            text_add_item(&parts, ",", given->value);
    return parts.data;
}

mjit_options library_options(Invocation *invocation) {
    return (mjit_options){.size = sizeof(mjit_options),
                          .device = option_value(invocation, "--device"),
                          .route = option_value(invocation, "--route"),
                          .assembler = option_value(invocation, "--assembler"),
                          .math = option_value(invocation, "--math"),
                          .arch = option_value(invocation, "--arch"),
                          .without = absent_parts(invocation),
                          .no_cache = option_given(invocation, "--no-cache"),
                          .check_bounds = option_given(invocation, "--check-bounds"),
                          .tf32 = option_given(invocation, "--tf32"),
                          .log = print_log_line,
                          .user = invocation};
}

bool library_ok(Invocation *invocation, mjit_status status) {
    if (status == MJIT_OK)
        return true;
    Error *error = invocation->error;
    if (failed(error))
        return false;
    const mjit_error *cause = mjit_last_error();
    const char *code = arena_printf(invocation->arena, "%s", cause->code);
    error->stage = arena_printf(invocation->arena, "%s", cause->stage);
    fail(error, status, code, "%s", cause->message);
    error_set_fix(error, "%s", cause->fix);
    error_set_log(error, cause->log);
    return false;
}

json_t *take_report(Invocation *invocation, mjit_context *context, mjit_text *report) {
    json_error_t problem;
    json_t *json = json_loadb(report->data ? report->data : "", report->size, 0, &problem);
    mjit_text_free(context, report);
    if (!json)
        fail(invocation->error, MJIT_ERROR_INTERNAL, "bad-report",
             "the library's report is not JSON: %s", problem.text);
    return json;
}

static void print_lines(const char *prefix, const char *later_prefix, const char *text) {
    for (; *text; prefix = later_prefix) {
        int length = (int)strcspn(text, "\n");
        fprintf(stderr, "%s%.*s\n", prefix, length, text);
        text += length + (text[length] == '\n');
    }
}

void print_error(const Error *error) {
    fflush(stdout);
    // The code of a toolchain failure is what the manual lists it under.
    if (exit_status(error->status) == EXIT_TOOLCHAIN && *error->stage)
        fprintf(stderr, "mjit: error in stage %s [%s]: %s\n", error->stage, error->code,
                error->message);
    else
        fprintf(stderr, "mjit: error: %s\n", error->message);
    print_lines("  | ", "  | ", error->log);
    print_lines("fix: ", "     ", error->fix);
}

ExitStatus exit_status(mjit_status status) {
    switch (status) {
    case MJIT_OK:
        return EXIT_DONE;
    case MJIT_ERROR_PROGRAM:
        return EXIT_PROGRAM;
    case MJIT_ERROR_USAGE:
        return EXIT_USAGE;
    case MJIT_ERROR_MISMATCH:
        return EXIT_MISMATCH;
    default:
        return EXIT_TOOLCHAIN;
    }
}

static bool asks_for_help(int count, char **arguments) {
    for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            return true;
    return false;
}

ExitStatus run_command(const Command *command, int count, char **arguments) {
    // NVRTC 12.0 sets the process's locale, which must not change how numbers are read or printed.
    locale_set_plain();
    Error error;
    error_clear(&error);
    Arena arena = {.error = &error};
    Invocation invocation = {.command = command, .arena = &arena, .error = &error};
    ExitStatus status = EXIT_DONE;
    if (asks_for_help(count, arguments))
        print_command_help(command, stdout);
    else if (parse_arguments(&invocation, count, arguments))
        status = command->run(&invocation);
    progress_end();
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(&error, MJIT_ERROR_PROGRAM, "write-failed", "cannot write to standard output: %s",
             strerror(errno));
    if (failed(&error)) {
        print_error(&error);
        status = exit_status(error.status);
    }
    arena_free(&arena);
    return status;
}
