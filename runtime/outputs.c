// Matches the tensors that a caller gives for outputs with those of a graph.
#include "runtime/program.h"
#include "runtime/tensor.h"

#include <string.h>

mjit_tensor graph_output_tensor(const Graph *graph, const Output *output) {
    const Node *node = graph_node(graph, output->node);
    mjit_tensor tensor = {.name = output->name, .type = node->type, .rank = node->shape.rank};
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] = size_peek(graph->sizes, node->shape.dims[axis]);
    return tensor;
}

// A caller may ask for the shape of any output, and not only of a bounded one.
static Output find_output(Graph *graph, const char *name) {
    vec_each (output, &graph->outputs)
        if (strcmp(output->name, name) == 0)
            return *output;
    vec_each (output, &graph->outputs)
        if (strcmp(arena_printf(graph->arena, "%s" SHAPE_SUFFIX, output->name), name) == 0)
            return graph_shape_output(graph, *output, (NodeId[MAX_RANK]){0});
    Text names = {.arena = graph->arena};
    vec_each (output, &graph->outputs)
        text_printf(&names, "%s'%s'", names.size ? ", " : "", output->name);
    fail(graph->arena->error, MJIT_ERROR_PROGRAM, "unknown-output",
         "the program has no output '%s'; it has %s", name, text_string(&names));
    return (Output){0};
}

static bool check_output(const Graph *graph, const Output *output, const mjit_tensor *given) {
    mjit_tensor wanted = graph_output_tensor(graph, output);
    if (given->type == wanted.type && given->rank == wanted.rank &&
        memcmp(given->shape, wanted.shape, (size_t)wanted.rank * sizeof(int64_t)) == 0)
        return true;
    Error *error = graph->arena->error;
    fail(error, MJIT_ERROR_PROGRAM, "output-mismatch",
         "output '%s' is %s for these inputs, but the tensor given for it is %s", given->name,
         tensor_describe(graph->arena, &wanted), tensor_describe(graph->arena, given));
    error_set_fix(error, "mjit_infer gives the type and shape of every output");
    return false;
}

// Without its lengths, a caller would take the padding for results.
static bool check_has_shape(const Graph *graph, const char *name, const mjit_tensor *outputs,
                            int count) {
    const Output *shape = graph_find_shape_output(graph, name);
    for (int i = 0; shape && i < count; i++)
        if (strcmp(outputs[i].name, shape->name) == 0)
            return true;
    if (!shape)
        return true;
    Error *error = graph->arena->error;
    fail(error, MJIT_ERROR_PROGRAM, "output-mismatch",
         "the length of output '%s' depends on the data, and there is nowhere to report it", name);
    error_set_fix(error, "pass one more output, named '%s', with an i64 for each axis",
                  shape->name);
    return false;
}

bool graph_choose_outputs(Graph *graph, const mjit_tensor *outputs, int count) {
    Output *kept = arena_new(graph->arena, Output, (size_t)count);
    for (int i = 0; kept && i < count; i++) {
        kept[i] = find_output(graph, outputs[i].name);
        if (!kept[i].node || !check_has_shape(graph, outputs[i].name, outputs, count))
            return false;
    }
    graph->outputs.items = kept;
    graph->outputs.count = graph->outputs.capacity = kept ? (uint32_t)count : 0;
    return kept != NULL;
}

bool graph_keep_outputs(Graph *graph, const mjit_tensor *outputs, int count) {
    bool fits = graph_choose_outputs(graph, outputs, count);
    for (int i = 0; fits && i < count; i++)
        fits = check_output(graph, &graph->outputs.items[i], &outputs[i]);
    return fits;
}
