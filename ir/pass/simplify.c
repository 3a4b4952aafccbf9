// A peephole optimiser for the graph. It simplifies each node as it is added, and looks no further
// than the node's operands, which are simple already; so one walk is enough. No rule changes a bit
// of any result. Afterwards no view reads a view, and no view follows an axis of length 1.
#include "ir/pass/rewrite.h"
#include "ir/region.h"

#include <math.h>

// Searching a longer concatenation for each index into it would take quadratic time.
enum { MOST_PIECES_SEARCHED = 64 };

bool is_splat(const Graph *graph, NodeId id, Scalar *value) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_VIEW)
        node = graph_node(graph, node->operands[0]);
    if (node->op == OP_CONSTANT)
        *value = node->constant;
    return node->op == OP_CONSTANT;
}

double splat_value(const Graph *graph, NodeId id) {
    Scalar value;
    Type type = graph_node(graph, id)->type;
    return type_is(type, KIND_ORDERED) && is_splat(graph, id, &value)
               ? scalar_to_double(type, value)
               : NAN;
}

NodeId splat(Graph *graph, const Node *like, Scalar value) {
    return graph_filled(graph, like->type, &like->shape, value);
}

NodeId splat_number(Graph *graph, NodeId like, double value) {
    const Node *node = graph_node(graph, like);
    return splat(graph, node, scalar_from_double(node->type, value));
}

// ---- Views ----

// Finds the piece of a concatenation that holds a fixed index, and makes the index relative to that
// piece. It gives NO_NODE if the piece is not known.
static NodeId piece_at(Graph *graph, const Node *concat, AxisMap *index) {
    Sizes *sizes = graph->sizes;
    if (index->from != NO_AXIS || !size_is_constant(sizes, index->start) ||
        concat->operand_count > MOST_PIECES_SEARCHED)
        return NO_NODE;
    int64_t position = size_peek(sizes, index->start);
    for (uint32_t i = 0; i < concat->operand_count; i++) {
        Size length = graph_node(graph, concat->operands[i])->shape.dims[concat->axis];
        if (!size_is_constant(sizes, length))
            break;
        if (position < size_peek(sizes, length)) {
            index->start = size_constant(sizes, position);
            return concat->operands[i];
        }
        position -= size_peek(sizes, length);
    }
    return NO_NODE;
}

// Finds a node that a view can read in place of `source`, and changes the map to suit. It gives
// NO_NODE if there is none.
static NodeId look_through(Graph *graph, const Node *source, AxisMap *map) {
    if (source->op == OP_CONCAT)
        return piece_at(graph, source, &map[source->axis]);
    if (source->op != OP_VIEW)
        return NO_NODE;
    AxisMap composed[MAX_RANK];
    int rank = graph_node(graph, source->operands[0])->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        composed[axis] = compose_maps(graph->sizes, source->map[axis], map);
    for (int axis = 0; axis < rank; axis++)
        map[axis] = composed[axis];
    return source->operands[0];
}

NodeId simplified_view(Graph *graph, NodeId operand, const Shape *shape, const AxisMap *map) {
    if (failed(graph->arena->error))
        return NO_NODE;
    AxisMap own[MAX_RANK] = {0};
    for (int axis = 0; axis < graph_node(graph, operand)->shape.rank; axis++) {
        own[axis] = map[axis];
        if (map[axis].from == NO_AXIS || shape->dims[map[axis].from] == SIZE_ONE)
            own[axis] = (AxisMap){.from = NO_AXIS, .start = map[axis].start};
    }
    for (NodeId inner; (inner = look_through(graph, graph_node(graph, operand), own));)
        operand = inner;
    const Node *source = graph_node(graph, operand);
    if (source->op == OP_IOTA && own[source->axis].from == NO_AXIS)
        return graph_broadcast(graph, graph_size(graph, own[source->axis].start), shape);
    return graph_view(graph, operand, shape, own);
}

static NodeId simplify_reshape(Graph *graph, const Node *node) {
    NodeId operand = node->operands[0];
    if (graph_node(graph, operand)->op == OP_RESHAPE)
        operand = graph_node(graph, operand)->operands[0];
    const Node *source = graph_node(graph, operand);
    if (source->op == OP_VIEW && graph_node(graph, source->operands[0])->shape.rank == 0)
        return graph_broadcast(graph, source->operands[0], &node->shape);
    AxisMap map[MAX_RANK];
    if (reshape_map(&source->shape, &node->shape, map))
        return simplified_view(graph, operand, &node->shape, map);
    return graph_reshape(graph, operand, &node->shape);
}

// ---- Elementwise operations ----

// Gives a bit for each axis along which an elementwise node may vary.
static uint32_t varying_axes(const Graph *graph, const Node *node) {
    uint32_t axes = 0;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const Node *operand = graph_node(graph, node->operands[i]);
        if (operand->op != OP_VIEW)
            return (1U << node->shape.rank) - 1;
        for (int axis = 0; axis < graph_node(graph, operand->operands[0])->shape.rank; axis++)
            if (operand->map[axis].from != NO_AXIS)
                axes |= 1U << operand->map[axis].from;
    }
    return axes;
}

// Hoists the node above its operands' broadcasts: sqrt(broadcast(x)) becomes broadcast(sqrt(x)),
// which is computed along the varying axes alone.
static NodeId sink_broadcast(Graph *graph, const Node *node, uint32_t varying) {
    NodeId operands[3];
    Node small = *node;
    AxisMap shrink[MAX_RANK], grow[MAX_RANK];
    small.operands = operands;
    small.shape.rank = 0;
    for (int axis = 0; axis < node->shape.rank; axis++) {
        shrink[axis] = (AxisMap){.from = NO_AXIS};
        if (varying >> axis & 1) {
            shrink[axis] = (AxisMap){.from = small.shape.rank, .step = 1};
            grow[small.shape.rank] = (AxisMap){.from = axis, .step = 1};
            small.shape.dims[small.shape.rank++] = node->shape.dims[axis];
        }
    }
    for (uint32_t i = 0; i < node->operand_count; i++)
        operands[i] = simplified_view(graph, node->operands[i], &small.shape, shrink);
    return simplified_view(graph, simplified(graph, &small), &node->shape, grow);
}

static NodeId simplify_elementwise(Graph *graph, const Node *node) {
    Scalar values[3] = {0};
    bool constant = true;
    for (uint32_t i = 0; i < node->operand_count; i++)
        constant = constant && is_splat(graph, node->operands[i], &values[i]);
    if (constant)
        return splat(graph, node, graph_evaluate(graph, node, values));
    uint32_t varying = varying_axes(graph, node);
    if (varying != (1U << node->shape.rank) - 1)
        return sink_broadcast(graph, node, varying);
    return apply_identity(graph, node);
}

NodeId simplified_apply(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    // The plain builder works out the type; the driver drops its node if that stays unused.
    NodeId plain = graph_apply(graph, op, a, b, c);
    return simplified(graph, graph_node(graph, plain));
}

NodeId simplified_cast(Graph *graph, NodeId operand, Type type) {
    NodeId plain = graph_cast(graph, operand, type);
    return plain == operand ? operand : simplified(graph, graph_node(graph, plain));
}

// ---- The rest ----

static bool is_empty_along(const Shape *shape, uint32_t axes) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1 && shape->dims[axis] == SIZE_ZERO)
            return true;
    return false;
}

static NodeId simplify_concat(Graph *graph, const Node *node) {
    NodeId *pieces = arena_new(graph->arena, NodeId, node->operand_count);
    Node shorter = *node;
    shorter.operands = pieces;
    shorter.operand_count = 0;
    for (uint32_t i = 0; pieces && i < node->operand_count; i++)
        if (!is_empty_along(&graph_node(graph, node->operands[i])->shape, 1U << node->axis))
            pieces[shorter.operand_count++] = node->operands[i];
    if (shorter.operand_count == 0)
        return node->operands[0];
    return shorter.operand_count == 1 ? pieces[0] : graph_add(graph, &shorter);
}

static NodeId simplify_update(const Graph *graph, const Node *node) {
    const Shape *patch = &graph_node(graph, node->operands[1])->shape;
    if (shape_is_always_empty(patch))
        return node->operands[0];
    for (int axis = 0; axis < patch->rank; axis++)
        if (patch->dims[axis] != node->shape.dims[axis])
            return NO_NODE;
    return node->operands[1];
}

// Simplifies a fold of no elements, or of one. An empty fold without a result is never read.
static NodeId simplify_fold(Graph *graph, const Node *node) {
    Reducer reducer = node->fold.reducer;
    const ReducerInfo *info = reducer_info(reducer);
    const Shape *shape = &graph_node(graph, node->operands[0])->shape;
    if (info->results > 1)
        return NO_NODE;
    if (is_empty_along(shape, node->fold.axes))
        return splat(graph, node,
                     info->may_be_empty ? reducer_empty_result(reducer, node->type, 0)
                                        : (Scalar){0});
    for (int axis = 0; axis < shape->rank; axis++)
        if (node->fold.axes >> axis & 1 && shape->dims[axis] != SIZE_ONE)
            return NO_NODE;
    if (info->needs_position)
        return splat(graph, node, (Scalar){0});
    bool is_its_element = info->element[0]->op == OP_INPUT && !info->finish[0];
    return is_its_element ? simplify_reshape(graph, node) : NO_NODE;
}

static NodeId simplify_dynamic_slice(Graph *graph, const Node *node) {
    Scalar value;
    return is_splat(graph, node->operands[0], &value) ? splat(graph, node, value) : NO_NODE;
}

static bool does_nothing(const Graph *graph, const Node *update) {
    return splat_value(graph, update->operands[UPDATE_MASK]) == 0 ||
           shape_is_always_empty(&graph_node(graph, update->operands[UPDATE_PATCH])->shape);
}

// A while loop ends only when its condition is false.
static NodeId simplify_result(Graph *graph, const Node *node) {
    const Node *loop = graph_node(graph, node->operands[0]);
    if (loop->loop.is_while)
        return loop_carried(loop, 0).carry == node->operands[1] ? splat(graph, node, (Scalar){0})
                                                                : NO_NODE;
    return loop->loop.count == SIZE_ZERO ? carry_initial(graph, node->operands[1]) : NO_NODE;
}

static NodeId simpler(Graph *graph, const Node *node) {
    switch (node->op) {
    case OP_IOTA:
        return node->shape.dims[node->axis] == SIZE_ONE ? splat(graph, node, (Scalar){0}) : NO_NODE;
    case OP_VIEW:
        return simplified_view(graph, node->operands[0], &node->shape, node->map);
    case OP_RESHAPE:
        return simplify_reshape(graph, node);
    case OP_CONCAT:
        return simplify_concat(graph, node);
    case OP_UPDATE:
        return simplify_update(graph, node);
    case OP_DYNAMIC_SLICE:
        return simplify_dynamic_slice(graph, node);
    case OP_DYNAMIC_UPDATE:
    case OP_SCATTER:
        return does_nothing(graph, node) ? node->operands[UPDATE_BASE] : NO_NODE;
    case OP_RESULT:
        return simplify_result(graph, node);
    case OP_NOTICE:
        return splat_value(graph, node->operands[NOTICE_WHEN]) == 0
                   ? node->operands[NOTICE_PREVIOUS]
                   : NO_NODE;
    case OP_REDUCE:
    case OP_SCAN:
        return simplify_fold(graph, node);
    default:
        return op_is_elementwise(node->op) ? simplify_elementwise(graph, node) : NO_NODE;
    }
}

NodeId simplified(Graph *graph, const Node *node) {
    NodeId better = failed(graph->arena->error) ? NO_NODE : simpler(graph, node);
    return better ? better : graph_add(graph, node);
}

bool graph_simplify(Graph *graph, const PassOptions *options) {
    (void)options;
    return graph_rewrite(graph, (Rules){0});
}
