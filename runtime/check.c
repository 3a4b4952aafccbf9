// Compares a call's results with the reference interpreter's.
#include "ir/reference/reference.h"
#include "runtime/program.h"
#include "runtime/tensor.h"
#include "support/rounding.h"

static Graph *elaborate(const mjit_program *program, const mjit_tensor *inputs, int input_count,
                        Arena *arena) {
    Timeline timeline = timeline_start(arena, NULL);
    Pipeline pipeline = context_pipeline(program->context, NULL, &timeline);
    if (!tensors_validate(inputs, input_count, ROLE_INPUT, arena->error))
        return NULL;
    return pipeline_elaborate(&pipeline, program->parsed, &(Arguments){inputs, input_count});
}

static bool can_be_read(const mjit_tensor *tensors, int count, Error *error) {
    for (int i = 0; i < count; i++)
        if (tensors[i].memory != MJIT_HOST)
            fail(error, MJIT_ERROR_USAGE, "bad-tensor", "'%s' must be on the host to be checked",
                 tensors[i].name);
        else
            tensor_require_data(&tensors[i], error);
    return !failed(error);
}

mjit_status mjit_check(mjit_program *program, const mjit_tensor *inputs, int input_count,
                       const mjit_tensor *outputs, int output_count, mjit_text *json) {
    if (json)
        *json = (mjit_text){0};
    if (!program)
        return null_argument();
    Error error;
    error_clear(&error);
    mjit_context *context = program->context;
    Arena arena = context_arena(context, &error);
    Text report = {.arena = &arena};
    fenv_t host = rounding_set_default();
    Graph *graph = tensors_validate(outputs, output_count, ROLE_OUTPUT, &error)
                       ? elaborate(program, inputs, input_count, &arena)
                       : NULL;
    if (graph && error_enter_stage(&error, "check") && can_be_read(inputs, input_count, &error) &&
        can_be_read(outputs, output_count, &error) &&
        graph_keep_outputs(graph, outputs, output_count) && graph_unroll_for_reference(graph))
        reference_check(graph, context->settings.math, outputs, output_count,
                        json ? &report : NULL);
    fesetenv(&host);
    Text versioned = {.arena = &arena};
    if (report.size)
        text_printf(&versioned, "{\"version\":%d,%s", REPORT_VERSION, report.data + 1);
    if (versioned.size && (!failed(&error) || error.status == MJIT_ERROR_MISMATCH))
        context_give_text(context, (Bytes){versioned.data, versioned.size}, json, &error);
    arena_free(&arena);
    return finish(&error);
}
