// Reading an explanation, and what its writers share.
#include "cli/explain/explain.h"
#include "cli/finding.h"

#include <stdlib.h>
#include <string.h>

json_t *error_to_json(const Error *error) {
    if (!failed(error))
        return json_null();
    return json_pack("{si so so so so so}", "status", (int)error->status, "stage",
                     json_bytes(error->stage), "code", json_bytes(error->code), "message",
                     json_bytes(error->message), "fix", json_bytes(error->fix), "log",
                     json_bytes(error->log));
}

const json_t *explanation_error(const json_t *explanation) {
    const json_t *error = json_object_get(explanation, "error");
    return json_is_object(error) ? error : NULL;
}

void explanation_take_outcome(Invocation *invocation, const json_t *explanation) {
    each_item (entry, json_object_get(explanation, "log"))
        if (json_true_at(entry, "notice") || option_given(invocation, "-v"))
            print_note("%s", json_text(entry, "line"));
    const json_t *cause = explanation_error(explanation);
    Arena *arena = invocation->arena;
    if (!cause ||
        !error_enter_stage(arena->error, arena_printf(arena, "%s", json_text(cause, "stage"))))
        return;
    fail(arena->error, (mjit_status)json_integer_at(cause, "status"),
         arena_printf(arena, "%s", json_text(cause, "code")), "%s", json_text(cause, "message"));
    error_set_fix(arena->error, "%s", json_text(cause, "fix"));
    error_set_log(arena->error, json_text(cause, "log"));
}

const char *chosen_component(const json_t *report, const char *component, const char *key) {
    return json_text(report_component(report, component), key);
}

Bytes kernel_stage(Arena *arena, const json_t *kernel, const char *stage) {
    if (strcmp(stage, "cubin") == 0 && *json_text(kernel, "cubin"))
        return hex_decode(arena, json_text(kernel, "cubin"));
    const json_t *listing = json_find(json_object_get(kernel, "listings"), "stage", stage);
    const char *text = json_text(listing, "text");
    return listing ? (Bytes){text, strlen(text)} : (Bytes){0};
}

Error set_failure_aside(Error *error) {
    Error aside = *error;
    error_clear(error);
    return aside;
}

void restore_failure(Error *error, const Error *aside) {
    if (!failed(aside))
        return;
    if (failed(error))
        print_error(error);
    *error = *aside;
}

void keep_evidence(Invocation *invocation, const Subject *subject, json_t *explanation) {
    const char *folder = option_value(invocation, "--dump");
    bool bundles = option_given(invocation, "--bundle");
    if ((!folder && !bundles) || !subject->text || invocation->error->status == MJIT_ERROR_USAGE)
        return;
    Error failure = set_failure_aside(invocation->error);
    explanation =
        explanation ? json_incref(explanation) : subject_explain(invocation->arena, subject);
    if ((!folder || write_dump(invocation->arena, folder, explanation)) && bundles)
        write_bundle(invocation, subject, explanation, &failure);
    json_decref(explanation);
    restore_failure(invocation->error, &failure);
}
