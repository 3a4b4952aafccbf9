// From a subject to its explanation. A module is compiled in a child process: LLVM aborts on IR
// that it cannot select, and that should be a diagnosis like any other.
#include "cli/explain/explain.h"
#include "cli/finding.h"
#include "cli/progress.h"
#include "cli/system.h"
#include "support/system/program.h"

#include <string.h>

enum { MODULE_LIMIT_SECONDS = 600 };

Subject subject_of_job(const Job *job) {
    Subject subject = {job->name, job->text, .inputs = job->inputs,
                       .options = library_options(job->invocation),
                       .entry = option_value(job->invocation, "--entry")};
    // Where "auto" fell back, it is the CPU's code that ran.
    if (json_text_is(json_object_get(job->call_report, "device"), "kind", "cpu"))
        subject.options.device = "cpu";
    return subject;
}

static const char *module_language(const Invocation *invocation) {
    static const char *const languages[][2] = {
        {".ll", "llvm"}, {".llir", "llvm"}, {".cu", "cuda"}, {".ptx", "ptx"}};
    if (!invocation->operands.count || option_given(invocation, "-e"))
        return NULL;
    const char *suffix = strrchr(invocation->operands.items[0], '.');
    for (size_t i = 0; suffix && i < COUNT_OF(languages); i++)
        if (strcmp(suffix, languages[i][0]) == 0)
            return languages[i][1];
    return NULL;
}

bool names_module(const Invocation *invocation) {
    return module_language(invocation) != NULL;
}

bool subject_read_module(Invocation *invocation, Subject *subject) {
    *subject = (Subject){invocation->operands.items[0], .language = module_language(invocation),
                         .options = library_options(invocation)};
    if (invocation->operands.count > 1)
        return fail_usage(invocation, "%s is compiled alone, and takes no bindings", subject->name);
    Storage storage = {invocation->arena};
    Bytes bytes;
    if (read_file(&storage, subject->name, &bytes))
        subject->text = arena_copy(invocation->arena, bytes.data, bytes.size);
    storage_free(&storage);
    return subject->text != NULL;
}

static void collect_log_line(void *log, mjit_log_level level, const char *line) {
    json_array_append_new(
        log, json_pack("{sb so}", "notice", level == MJIT_LOG_NOTICE, "line", json_bytes(line)));
}

static json_t *complete(json_t *explanation, const Subject *subject, const Error *error) {
    explanation =
        explanation ? explanation : json_pack("{si ss}", "version", 1, "mjit", MJIT_VERSION);
    json_object_set_new(explanation, "source",
                        json_pack("{so ss? so}", "name", json_bytes(subject->name), "language",
                                  subject->language, "text", json_bytes(subject->text)));
    json_object_set_new(explanation, "error", error_to_json(error));
    return explanation;
}

json_t *subject_explain_failure(const Subject *subject, const Error *error) {
    return complete(NULL, subject, error);
}

static json_t *explain_here(Arena *arena, const Subject *subject) {
    Error error;
    error_clear(&error);
    Invocation own = {.arena = arena, .error = &error};
    mjit_options options = subject->options;
    options.log = collect_log_line;
    options.user = json_array();
    mjit_context *context = NULL;
    mjit_program *program = NULL;
    mjit_text report = {0};
    bool opened = library_ok(&own, mjit_open(&options, &context));
    if (opened && subject->language)
        library_ok(&own, mjit_explain_module(context, subject->language, subject->text,
                                             subject->stage, &report));
    else if (opened && library_ok(&own, mjit_parse_entry(context, subject->text, subject->name,
                                                         subject->entry, &program))) {
        progress_begin("compiling %s", subject->name);
        library_ok(&own, mjit_explain(program, subject->inputs.items, (int)subject->inputs.count,
                                      &report));
        progress_end();
    }
    json_t *explanation = report.size ? take_report(&own, context, &report) : NULL;
    mjit_close(context);
    explanation = complete(explanation, subject, &error);
    json_object_set_new(explanation, "log", options.user);
    return explanation;
}

static json_t *explain_crash(Arena *arena, const Subject *subject, const ProcessResult *child) {
    Error error;
    error_clear(&error);
    error_enter_stage(&error, "ptx");
    fail(&error, MJIT_ERROR_TOOLCHAIN, "compiler-crashed", "the compiler %s on %s",
         process_describe(arena, child), subject->name);
    error_set_log(&error, text_string(&child->errors));
    error_set_fix(&error,
                  "check that --arch names a GPU with these instructions, or start from the PTX");
    return subject_explain_failure(subject, &error);
}

typedef struct ChildTask {
    Arena *arena;
    const Subject *subject;
} ChildTask;

static const char *explain_as_text(void *user) {
    const ChildTask *task = user;
    return json_dumps(explain_here(task->arena, task->subject), JSON_COMPACT);
}

static json_t *explain_in_child(Arena *arena, const Subject *subject) {
    ProcessResult child =
        process_isolate(arena, explain_as_text, &(ChildTask){arena, subject}, MODULE_LIMIT_SECONDS);
    if (child.end == PROCESS_NOT_STARTED)
        return explain_here(arena, subject);
    json_t *explanation = json_loads(text_string(&child.output), 0, NULL);
    return explanation ? explanation : explain_crash(arena, subject, &child);
}

json_t *subject_explain(Arena *arena, const Subject *subject) {
    return subject->language ? explain_in_child(arena, subject) : explain_here(arena, subject);
}
