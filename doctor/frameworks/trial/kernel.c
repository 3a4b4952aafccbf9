// Runs trial.py in the framework's own interpreter, with a time limit, and reads its report. The
// script and its progress go through descriptors, so no file is left behind. Windows has none to
// pass on: there the script starts in a scratch folder, and its progress is told from here.
#include "doctor/frameworks/review.h"

#include "support/clock.h"
#include "support/embed.h"
#include "toolchain/release.h"

#include <stdlib.h>
#include <string.h>

extern const char trial_script[];
EMBED(trial_script, TRIAL_FILE);

#define MARK "\nmjit-trial "
enum { USUAL_LIMIT_SECONDS = 120 };

static double limit_ms(void) {
    const char *given = variable_value("MJIT_TRIAL_TIMEOUT");
    double seconds = given ? text_to_double(given, NULL) : 0;
    return 1000 * (seconds > 0 ? seconds : USUAL_LIMIT_SECONDS);
}

static ProcessResult run_script(const Review *review, const KernelTrial *trials, uint32_t count) {
    Arena *arena = review->arena;
    const char *arguments[] = {
        review->python.program,
        PROCESS_FIRST_FILE,
        review->gpu ? "run" : "compile",
        arena_printf(arena, "%d", review->arch ? review->arch : DEFAULT_ARCH),
        review->driver_path ? "driver" : "no-driver",
        path_absolute(arena, "."),
        trials[0].framework->trial,
        count > 1 ? trials[1].framework->trial : NULL,
        NULL};
    int script = memory_file(trial_script, strlen(trial_script));
    int progress = ON_WINDOWS ? -1 : file_duplicate(STANDARD_ERROR);
    if (ON_WINDOWS)
        print_note("having %s compile a kernel", trials[0].framework->title);
    ProcessResult result = {PROCESS_NOT_STARTED};
    if (script >= 0)
        result = process_run(arena, &(Process){arguments, .limit_ms = limit_ms(),
                                               .files = {script, progress < 0 ? 0 : progress}});
    if (script >= 0)
        file_close(script);
    if (progress >= 0)
        file_close(progress);
    return result;
}

static void read_report(Arena *arena, const json_t *report, KernelTrial *trial) {
    const char *outcome = json_text(report, "outcome");
    trial->proof = !strcmp(outcome, "ran")        ? PROOF_RAN
                   : !strcmp(outcome, "compiled") ? PROOF_COMPILED
                   : !strcmp(outcome, "failed")   ? PROOF_FAILED
                                                  : PROOF_NONE;
    trial->reason = arena_string(arena, json_text(report, "reason"));
    for (Component part = 0; part < COMPONENT_COUNT; part++) {
        const char *path = json_text(json_object_get(report, "loaded"), component_types[part].name);
        trial->loaded[part] = *path ? arena_string(arena, path) : NULL;
    }
}

// XLA ends the process itself over many faults, and its reason is then a line of the log.
static const char *last_words(Arena *arena, const ProcessResult *result) {
    const char *fate = arena_printf(arena, "its process %s", process_describe(arena, result));
    if (result->end == PROCESS_TIMED_OUT)
        return arena_printf(arena, "%s; MJIT_TRIAL_TIMEOUT sets that limit", fate);
    Strings lines = split_list(arena, text_string(&result->errors), "\n");
    vec_each (line, &lines)
        if (strstr(*line, "Check failed") || strstr(*line, ": F ") || strstr(*line, "LLVM ERROR") ||
            (**line == 'F' && strstr(*line, "] ")))
            return arena_printf(arena, "%s: %s", fate, *line);
    return lines.count ? arena_printf(arena, "%s: %s", fate, lines.items[lines.count - 1]) : fate;
}

static void try_together(const Review *review, KernelTrial *trials, uint32_t count) {
    Arena *arena = review->arena;
    double begun = clock_ms();
    ProcessResult result = run_script(review, trials, count);
    const char *at = text_string(&result.output);
    for (KernelTrial *trial = trials; trial < trials + count; trial++) {
        trial->log = text_string(&result.errors);
        trial->milliseconds = clock_ms() - begun;
        at = strstr(at, MARK);
        json_t *report = at ? json_loads(at += strlen(MARK), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        if (!report) {
            bool ended_well = process_succeeded(&result) || result.end == PROCESS_NOT_STARTED;
            trial->proof = ended_well ? PROOF_NONE : PROOF_FAILED;
            trial->reason = ended_well ? "its Python gave no report" : last_words(arena, &result);
            return;
        }
        read_report(arena, report, trial);
        json_decref(report);
    }
}

static const char *reason_not_to_try(const Review *review, const Install *install) {
    if (!review->wants_trial)
        return "--no-trial was given";
    if (!install->version)
        return "it is not installed";
    return review->python.program ? NULL : "its environment has no working Python";
}

void try_kernels(Review *review) {
    review->trials.count = 0;
    bool tries = true;
    vec_each (install, &review->installs) {
        const char *reason = reason_not_to_try(review, install);
        tries &= !reason;
        if (!vec_push(review->arena, &review->trials,
                      (KernelTrial){install->framework, PROOF_NONE,
                                    reason ? reason : "the trial before it ended the process", ""}))
            return;
    }
    // Triton imports PyTorch anyway. JAX and TensorFlow each bring an XLA, and those would clash.
    uint32_t at_once = strcmp(review->name, "torch") == 0 ? review->trials.count : 1;
    for (uint32_t i = 0; tries && i < review->trials.count; i += at_once)
        try_together(review, &review->trials.items[i], at_once);
}
