// Adding up cotangents, and keeping track of where they are zero.
#include "ir/gradient/reverse.h"

enum { MOST_VISITS = 64 };

NodeId apply1(Graph *graph, Op op, NodeId a) {
    return graph_apply(graph, op, a, NO_NODE, NO_NODE);
}

NodeId apply2(Graph *graph, Op op, NodeId a, NodeId b) {
    return graph_apply(graph, op, a, b, NO_NODE);
}

NodeId number_like(Graph *graph, NodeId like, double number) {
    const Node *node = graph_node(graph, like);
    return graph_filled(graph, node->type, &node->shape, scalar_from_double(node->type, number));
}

NodeId zero_unless(Graph *graph, NodeId mask, NodeId value) {
    return mask ? graph_apply(graph, OP_SELECT, mask, value, number_like(graph, value, 0)) : value;
}

NodeId mask_and(Graph *graph, NodeId a, NodeId b) {
    return !a || a == b ? b : !b ? a : apply2(graph, OP_AND, a, b);
}

static bool is_negation(const Graph *graph, NodeId a, NodeId b) {
    return graph_node(graph, a)->op == OP_NOT && graph_node(graph, a)->operands[0] == b;
}

NodeId mask_or(Graph *graph, NodeId a, NodeId b) {
    if (!a || !b || is_negation(graph, a, b) || is_negation(graph, b, a))
        return NO_NODE;
    return a == b ? a : apply2(graph, OP_OR, a, b);
}

static uint32_t find_variation(const Graph *graph, NodeId id, int *visits) {
    const Node *node = graph_node(graph, id);
    uint32_t axes = 0, all = 0;
    for (int axis = 0; axis < node->shape.rank; axis++)
        all |= (uint32_t)(node->shape.dims[axis] != SIZE_ONE) << axis;
    if (node->op == OP_IOTA)
        return all & 1U << node->axis;
    if (!all || --*visits < 0 || (node->op != OP_VIEW && !op_is_elementwise(node->op)))
        return all;
    for (uint32_t i = 0; i < node->operand_count; i++)
        axes |= find_variation(graph, node->operands[i], visits);
    if (node->op != OP_VIEW)
        return axes;
    uint32_t followed = 0;
    for (int axis = 0; axes >> axis; axis++)
        if (axes >> axis & 1 && node->map[axis].from != NO_AXIS)
            followed |= 1U << node->map[axis].from;
    return followed & all;
}

uint32_t axes_of_variation(const Graph *graph, NodeId id) {
    return find_variation(graph, id, &(int){MOST_VISITS});
}

NodeId first_along(Graph *graph, NodeId id, uint32_t axes) {
    const Node *node = graph_node(graph, id);
    Shape kept = {0};
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < node->shape.rank; axis++) {
        map[axis] = (AxisMap){axes >> axis & 1 ? NO_AXIS : kept.rank, SIZE_ZERO, 1};
        if (!(axes >> axis & 1))
            kept.dims[kept.rank++] = node->shape.dims[axis];
    }
    if (!kept.rank && node->op == OP_VIEW && !graph_node(graph, node->operands[0])->shape.rank)
        return node->operands[0];
    return graph_view(graph, id, &kept, map);
}

// A part of the condition that is the same for all elements goes into `when`, which survives every
// operation. A mask is lost where elements are mixed.
static Cotangent narrow(Graph *graph, Cotangent cotangent, NodeId condition, bool truth,
                        int depth) {
    const Node *node = graph_node(graph, condition);
    bool is_uniform = !axes_of_variation(graph, condition);
    if (truth && !is_uniform && node->op == OP_AND && depth < MAX_RANK) {
        cotangent = narrow(graph, cotangent, node->operands[0], true, depth + 1);
        return narrow(graph, cotangent, node->operands[1], true, depth + 1);
    }
    condition = is_uniform ? first_along(graph, condition, UINT32_MAX) : condition;
    node = graph_node(graph, condition);
    if (node->op == OP_CONSTANT && node->constant.bits == truth)
        return cotangent;
    NodeId *part = is_uniform ? &cotangent.when : &cotangent.mask;
    *part = mask_and(graph, *part, truth ? condition : apply1(graph, OP_NOT, condition));
    cotangent.is_dirty = true;
    return cotangent;
}

Cotangent narrowed(Graph *graph, Cotangent cotangent, NodeId condition, bool truth) {
    return condition ? narrow(graph, cotangent, condition, truth, 0) : cotangent;
}

NodeId cleaned(Graph *graph, Cotangent cotangent) {
    if (!cotangent.is_dirty)
        return cotangent.value;
    const Shape *shape = &graph_node(graph, cotangent.value)->shape;
    NodeId when = cotangent.when ? graph_broadcast(graph, cotangent.when, shape) : NO_NODE;
    return zero_unless(graph, mask_and(graph, cotangent.mask, when), cotangent.value);
}

Cotangent derived(Cotangent from, NodeId value) {
    return (Cotangent){value, from.when, .is_dirty = from.when != NO_NODE};
}

// An empty array gets no cotangent, so no rule meets one.
void contribute(Reverse *r, NodeId id, Cotangent part) {
    Graph *graph = r->graph;
    if (!is_active(r, id) || !part.value || shape_is_always_empty(&graph_node(graph, id)->shape))
        return;
    reach_cotangent(r, id);
    Cotangent *sum = &adjoint_of(r, id)->cotangent;
    if (!sum->value)
        *sum = part;
    else if (sum->when == part.when && sum->mask == part.mask)
        *sum = (Cotangent){apply2(graph, OP_ADD, sum->value, part.value), part.when, part.mask,
                           sum->is_dirty || part.is_dirty};
    else
        *sum =
            (Cotangent){apply2(graph, OP_ADD, cleaned(graph, *sum), cleaned(graph, part)),
                        mask_or(graph, sum->when, part.when), mask_or(graph, sum->mask, part.mask)};
}

NodeId sum_so_far(Reverse *r, NodeId id) {
    reach_cotangent(r, id);
    Cotangent sum = adjoint_of(r, id)->cotangent;
    return sum.value ? cleaned(r->graph, sum) : number_like(r->graph, id, 0);
}

void replace_sum(Reverse *r, NodeId id, NodeId sum, NodeId when) {
    Cotangent *cotangent = &adjoint_of(r, id)->cotangent;
    *cotangent =
        (Cotangent){sum, cotangent->value ? mask_or(r->graph, cotangent->when, when) : when};
}
