// What a program gives for some inputs, found by elaborating it. The answer is kept with the guards
// that it depends on, so a later call that passes them only evaluates a few sizes.
#include "runtime/program.h"
#include "runtime/tensor.h"
#include "support/json.h"
#include "support/rounding.h"

#include <stdatomic.h>

typedef struct Inference {
    struct Inference *next;
    Arena arena;
    const mjit_tensor *inputs; // of the call that it was made for, whose data is gone
    int input_count;
    Sizes sizes;
    // Either the outputs' structure as JSON, or their types and shapes.
    const char *structure;
    Type *types;
    Shape *shapes;
    unsigned *flags;
} Inference;

typedef struct Question {
    mjit_program *program;
    const mjit_tensor *inputs;
    int input_count;
    bool of_structure;
    Arena *arena;
    int64_t *values; // of the answer's sizes
    uint32_t capacity;
} Question;

static bool answers(const Inference *inference, Question *question) {
    if (inference->input_count != question->input_count ||
        (inference->structure != NULL) != question->of_structure ||
        !tensors_alike(inference->inputs, question->inputs, question->input_count))
        return false;
    if (question->capacity < inference->sizes.nodes.count) {
        question->capacity = 2 * inference->sizes.nodes.count;
        question->values = arena_new(question->arena, int64_t, question->capacity);
    }
    return question->values &&
           sizes_evaluate(&inference->sizes, question->inputs, question->values);
}

static void note_structure(Inference *inference, const Program *program, Graph *graph) {
    Text json = {.arena = &inference->arena};
    write_json_object(&json, NULL);
    write_json_integer(&json, "version", REPORT_VERSION);
    program_elaborate_structure(program, inference->input_count, graph, &json);
    write_json_object_end(&json);
    inference->structure = text_string(&json);
}

static void note_outputs(Inference *inference, const Program *program, Graph *graph) {
    if (!program_elaborate(program, inference->input_count, graph))
        return;
    inference->types = arena_new(&inference->arena, Type, graph->outputs.count);
    inference->shapes = arena_new(&inference->arena, Shape, graph->outputs.count);
    inference->flags = arena_new(&inference->arena, unsigned, graph->outputs.count);
    for (uint32_t i = 0; !failed(inference->arena.error) && i < graph->outputs.count; i++) {
        const Node *node = graph_node(graph, graph->outputs.items[i].node);
        inference->types[i] = node->type;
        inference->shapes[i] = node->shape;
        if (graph_find_shape_output(graph, graph->outputs.items[i].name))
            inference->flags[i] = MJIT_BOUNDED;
    }
}

// The graph goes with the question's arena, and only the sizes stay.
static bool elaborate(Inference *inference, const Question *question) {
    Arena *arena = &inference->arena;
    mjit_tensor *inputs = arena_new(arena, mjit_tensor, (size_t)question->input_count);
    for (int i = 0; inputs && i < question->input_count; i++)
        inputs[i] = tensor_copy(arena, &question->inputs[i]);
    inference->inputs = inputs;
    inference->input_count = question->input_count;
    Graph graph = {0};
    fenv_t host = rounding_set_default();
    if (error_enter_stage(arena->error, "elaborate") &&
        sizes_init(&inference->sizes, arena, inputs) &&
        graph_init(&graph, question->arena, &inference->sizes))
        (question->of_structure ? note_structure : note_outputs)(inference,
                                                                 question->program->parsed, &graph);
    fesetenv(&host);
    return !failed(arena->error);
}

static void inference_free(Inference *inference) {
    Allocator allocator = inference->arena.allocator;
    arena_free(&inference->arena);
    allocator_resize(&allocator, inference, 0);
}

static const Inference *infer_anew(Question *question) {
    mjit_program *program = question->program;
    Error *error = question->arena->error;
    Inference *inference = allocator_new(&program->context->allocator, sizeof *inference, error);
    if (!inference)
        return NULL;
    *inference = (Inference){.arena = context_arena(program->context, error)};
    if (!elaborate(inference, question) || !answers(inference, question)) {
        fail(error, MJIT_ERROR_INTERNAL, "guard-failed", "some inputs fail their own guards");
        inference_free(inference);
        return NULL;
    }
    inference->arena.error = NULL; // nothing is allocated from here on
    inference->next = program->inferences;
    while (!atomic_compare_exchange_weak(&program->inferences, &inference->next, inference))
        continue;
    return inference;
}

static const Inference *infer(Question *question) {
    Error *error = question->arena->error;
    if (!tensors_validate(question->inputs, question->input_count, ROLE_INPUT, error))
        return NULL;
    for (const Inference *known = question->program->inferences; known; known = known->next)
        if (answers(known, question))
            return known;
    return failed(error) ? NULL : infer_anew(question);
}

void program_forget_inferences(mjit_program *program) {
    for (Inference *inference = program->inferences, *next; inference; inference = next) {
        next = inference->next;
        inference_free(inference);
    }
}

// Most programs have fewer sizes than this, and so are answered without allocating.
enum { FEW_SIZES = 256 };

mjit_status mjit_infer(mjit_program *program, const mjit_tensor *inputs, int input_count,
                       mjit_tensor *outputs) {
    if (!program || !outputs)
        return null_argument();
    Error error;
    error_clear(&error);
    Arena arena = context_arena(program->context, &error);
    int64_t values[FEW_SIZES];
    Question question = {program, inputs, input_count, false, &arena, values, FEW_SIZES};
    const Inference *inference = infer(&question);
    for (int i = 0; inference && i < mjit_output_count(program); i++) {
        const Shape *shape = &inference->shapes[i];
        outputs[i] = (mjit_tensor){mjit_output_name(program, i), .type = inference->types[i],
                                   .rank = shape->rank, .flags = inference->flags[i]};
        for (int axis = 0; axis < shape->rank; axis++)
            outputs[i].shape[axis] = question.values[shape->dims[axis]];
    }
    arena_free(&arena);
    return finish(&error);
}

mjit_status mjit_infer_structure(mjit_program *program, const mjit_tensor *inputs, int input_count,
                                 const char **json) {
    if (!program || !json)
        return null_argument();
    Error error;
    error_clear(&error);
    Arena arena = context_arena(program->context, &error);
    int64_t values[FEW_SIZES];
    const Inference *inference =
        infer(&(Question){program, inputs, input_count, true, &arena, values, FEW_SIZES});
    *json = inference ? inference->structure : NULL;
    arena_free(&arena);
    return finish(&error);
}

mjit_status mjit_infer_dim(mjit_program *program, const mjit_tensor *inputs, int input_count,
                           const char *name, int64_t *length) {
    if (!program || !name || !length)
        return null_argument();
    Error error;
    error_clear(&error);
    Arena arena = context_arena(program->context, &error);
    Sizes sizes = {0};
    Graph graph = {0};
    Size size;
    fenv_t host = rounding_set_default();
    if (tensors_validate(inputs, input_count, ROLE_INPUT, &error) &&
        error_enter_stage(&error, "elaborate") && sizes_init(&sizes, &arena, inputs) &&
        graph_init(&graph, &arena, &sizes) &&
        program_elaborate_dim(program->parsed, input_count, &graph, name, &size))
        *length = size_peek(&sizes, size);
    fesetenv(&host);
    arena_free(&arena);
    return finish(&error);
}
