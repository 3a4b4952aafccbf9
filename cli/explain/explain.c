// mjit explain: what a compilation did and why, in a few lines or as a page to explore.
#include "cli/explain/explain.h"

#include "cli/data/output.h"
#include "cli/finding.h"

#include <string.h>

static const Option explain_options[] = {
    {"-o", "FILE", "write a page with every stage, for a browser", "--output"},
    {"--arch", "sm_NN", "the GPU to compile for; by default, this machine's"},
    {"--json", NULL, "print the explanation as one JSON object"},
    {0}};

// Returns null if there is no GPU or no room on it. Any other failure goes into the explanation.
static json_t *time_on_gpu(Job *job, json_t *explanation) {
    if (!*json_text(explanation, "gpu") || explanation_error(explanation))
        return NULL;
    for (uint32_t i = job->first_random; i < job->inputs.count; i++)
        if (!job->inputs.items[i].data)
            array_allocate(&job->storage, &job->inputs.items[i]);
    json_t *timing = failed(job->arena->error) ? NULL : bench_job(job);
    Error failure = set_failure_aside(job->arena->error);
    if (failure.status == MJIT_ERROR_MEMORY)
        print_note("not timed: %s", failure.message);
    else
        json_object_set_new(explanation, "error", error_to_json(&failure));
    return timing;
}

// A run can do without an assembler, because the driver has one. So when there is none, the
// explanation stops at PTX instead of failing.
static json_t *explain_as_run(Arena *arena, Subject *subject) {
    json_t *explanation = subject_explain(arena, subject);
    const char *named = subject->options.assembler;
    if ((named && strcmp(named, "auto") != 0) ||
        !json_text_is(explanation_error(explanation), "code", "ptxas-missing"))
        return explanation;
    json_decref(explanation);
    print_note("stopping at PTX: there is no assembler (ptxas-missing)");
    subject->options.assembler = "driver";
    return subject_explain(arena, subject);
}

// The other routes are there to be compared with, so their failures are only shown.
static json_t *explain_routes(Arena *arena, Subject subject, json_t *chosen) {
    static const char *const routes[] = {"llvm", "nvvm", "nvrtc"};
    json_t *all = json_pack("[O]", chosen);
    if (subject.language || !*json_text(chosen, "arch") ||
        !json_array_size(json_object_get(chosen, "kernels")))
        return all;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        subject.options.route = routes[i];
        if (strcmp(routes[i], json_text(chosen, "route")) == 0)
            continue;
        json_t *other = subject_explain(arena, &subject);
        json_object_set_new(other, "route", json_string(routes[i]));
        json_array_append_new(all, other);
    }
    return all;
}

static void present(Invocation *invocation, const Subject *subject, json_t *explanation,
                    json_t *timing) {
    const char *path = option_value(invocation, "-o");
    if (path) {
        json_t *routes = explain_routes(invocation->arena, *subject, explanation);
        write_page(invocation->arena, path, routes, timing);
        json_decref(routes);
    }
    if (option_given(invocation, "--json")) {
        json_object_set(explanation, "timing", timing ? timing : json_null());
        print_json(json_incref(explanation));
    } else if (!path) {
        print_account(explanation, timing);
    }
    Error writing = set_failure_aside(invocation->error);
    explanation_take_outcome(invocation, explanation);
    restore_failure(invocation->error, &writing);
}

static ExitStatus explain(Invocation *invocation) {
    Job job = {invocation, invocation->arena, {invocation->arena}};
    Subject subject = {0};
    if (option_given(invocation, "-o") &&
        !output_possible(invocation->arena, option_value(invocation, "-o")))
        return EXIT_PROGRAM;
    if (names_module(invocation)) {
        subject_read_module(invocation, &subject);
    } else {
        mjit_options options = library_options(invocation);
        options.log = NULL; // the explanation has a log of its own
        job_open(&job, invocation, &options, UNBOUND_SHAPES_ONLY);
        subject = subject_of_job(&job);
    }
    if (subject.text && invocation->error->status != MJIT_ERROR_USAGE) {
        Error early = set_failure_aside(invocation->error);
        json_t *explanation = failed(&early) ? subject_explain_failure(&subject, &early)
                                             : explain_as_run(invocation->arena, &subject);
        json_t *timing = subject.language ? NULL : time_on_gpu(&job, explanation);
        present(invocation, &subject, explanation, timing);
        keep_evidence(invocation, &subject, failed(&early) ? NULL : explanation);
        json_decref(timing);
        json_decref(explanation);
    }
    job.text = NULL; // its evidence has been kept
    job_close(&job);
    return EXIT_DONE;
}

const Command command_explain = {.name = "explain",
                                 .usage = "PROGRAM [BINDING...] [-o page.html] [OPTION...]",
                                 .summary = "Show what the compiler did, and why; needs no GPU",
                                 .details = binding_help,
                                 .options = {explain_options, program_options, context_options},
                                 .takes_operands = true,
                                 .run = explain};
