// --check: the library compares, and this says what was compared.
#include "cli/job/job.h"

#include "cli/progress.h"

#include <string.h>

const Option check_options[] = {
    {"--check", NULL, "compare the outputs with the reference interpreter's"}, {0}};

// Bounds that say little are no check, but the distance from the interpreter's own result may still
// tell the reader something.
static void describe_doubts(Text *line, const json_t *output) {
    long long unbounded = json_integer_at(output, "unbounded");
    bool is_loose = json_true_at(output, "is_loose");
    if (unbounded && unbounded < json_integer_at(output, "checked"))
        text_printf(line, "; %lld too ill-conditioned to judge", unbounded);
    if (is_loose)
        text_add(line, "; the bound is wider than the values");
    if (unbounded || is_loose)
        text_printf(line, "; at most %.2g from the reference's own result",
                    json_number_at(output, "largest_difference"));
}

static void describe_output(Job *job, const json_t *output) {
    const char *skipped = json_string_value(json_object_get(output, "skipped"));
    if (skipped) {
        print_note("check %s: not checked, since %s", json_text(output, "name"),
                   strcmp(skipped, "too-long") == 0
                       ? "its loops are too long for the reference interpreter; try fewer steps or "
                         "smaller arrays"
                       : "the reference interpreter would have to hold too large an array; try "
                         "smaller arrays");
        return;
    }
    long long elements = json_integer_at(output, "elements");
    long long checked = json_integer_at(output, "checked");
    long long different = json_integer_at(output, "different");
    long long unbounded = json_integer_at(output, "unbounded");
    Text line = {.arena = job->arena};
    if (different)
        text_printf(&line, "%lld different, in ", different);
    else if (unbounded && unbounded == checked)
        text_add(&line, "too ill-conditioned to judge, in ");
    else if (json_true_at(output, "exact"))
        text_add(&line, "the same bits, in ");
    else
        text_printf(&line, "within the error bound (at most %.2g of it), in ",
                    json_number_at(output, "worst_share_of_bound"));
    if (checked < elements)
        text_printf(&line, "a sample of %lld of the %lld elements, edges included", checked,
                    elements);
    else if (elements == 1)
        text_add(&line, "its one element");
    else
        text_printf(&line, "all %lld elements", elements);
    describe_doubts(&line, output);
    print_note("check %s: %s", json_text(output, "name"), text_string(&line));
}

json_t *check_outputs(Job *job) {
    mjit_text text = {0};
    fflush(stdout);
    progress_begin("checking against the reference interpreter");
    library_ok(job->invocation, mjit_check(job->program, job->inputs.items, (int)job->inputs.count,
                                           job->outputs.items, (int)job->outputs.count, &text));
    progress_end();
    json_t *report = text.data ? take_report(job->invocation, job->context, &text) : NULL;
    each_item (output, json_object_get(report, "outputs"))
        describe_output(job, output);
    long long clamped = json_integer_at(report, "clamped_indices");
    if (clamped)
        print_note("check: %lld %s out of range, and clamped", clamped,
                   clamped == 1 ? "index was" : "indices were");
    return report;
}
