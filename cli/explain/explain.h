// An explanation is the library's JSON account of a compilation (docs/report.md), to which the
// program adds "source", "log" and "error". The terminal's account, the page, --dump and --bundle
// are four ways to write one down.
#ifndef MJIT_CLI_EXPLAIN_EXPLAIN_H
#define MJIT_CLI_EXPLAIN_EXPLAIN_H

#include "cli/job/job.h"

// What is compiled: a program with its inputs, or another compiler's module.
typedef struct Subject {
    const char *name, *text;
    const char *language; // of a module; null for a program
    const char *stage;    // at which a module stops; null for the last
    Tensors inputs;
    mjit_options options;
    const char *entry; // of a StableHLO module; null for `main`
} Subject;

// ---- subject.c ----

Subject subject_of_job(const Job *job);

// Whether the first operand is a .ll, .cu or .ptx file.
bool names_module(const Invocation *invocation);
bool subject_read_module(Invocation *invocation, Subject *subject);

// Compiles it in a context of its own. A failure goes into the result, which the caller owns.
json_t *subject_explain(Arena *arena, const Subject *subject);

// For a subject that failed before it could be compiled.
json_t *subject_explain_failure(const Subject *subject, const Error *error);

// ---- explanation.c ----

json_t *error_to_json(const Error *error);                  // JSON's null if it has not failed
const json_t *explanation_error(const json_t *explanation); // or null
// Prints the log as the library's would have been, and makes any failure the invocation's.
void explanation_take_outcome(Invocation *invocation, const json_t *explanation);

const char *chosen_component(const json_t *report, const char *component, const char *key);

// A kernel's text at one stage, or its cubin. Null `data` if it has none.
Bytes kernel_stage(Arena *arena, const json_t *kernel, const char *stage);

// Files about a failure are written with that failure set aside. If writing fails too, both are
// told.
Error set_failure_aside(Error *error);
void restore_failure(Error *error, const Error *aside);

// ---- The writers ----

// `timing` is what `mjit bench --json` prints, or null.
void print_account(const json_t *explanation, const json_t *timing);
// `routes` lists explanations, the chosen route's first.
bool write_page(Arena *arena, const char *path, json_t *routes, json_t *timing);
bool write_dump(Arena *arena, const char *folder, const json_t *explanation);
bool write_bundle(Invocation *invocation, const Subject *subject, json_t *explanation,
                  const Error *failure);

// Does what --dump and --bundle ask, whether or not the command has failed. A null `explanation`
// is made if it is needed.
void keep_evidence(Invocation *invocation, const Subject *subject, json_t *explanation);

// ---- Bundles ----

enum { BUNDLE_VERSION = 1 };

// What mjit reads of the environment, and doctor's report. The caller owns the object.
json_t *describe_machine(Arena *arena, const mjit_options *options);
// A copy in which the home folder is "~".
json_t *mask_home(Arena *arena, json_t *value);

// The subject points into the bundle. `path` names it in errors.
bool subject_of_bundle(Arena *arena, const char *path, const json_t *bundle, Subject *subject);
ExitStatus replay_bundle(Invocation *invocation, const char *path);

#endif
