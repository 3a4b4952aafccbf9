#include "frontend/numpy/elaborate/mask.h"

#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"

// A larger expression is left compacted, which is never wrong.
enum { MOST_SPREAD_NODES = 512, MOST_OPERANDS = 1 + MAX_RANK };

static Shape shape_of_node(const Elaborator *e, NodeId node) {
    return graph_node(e->graph, node)->shape;
}

NodeId mask_count(Elaborator *e, NodeId mask) {
    return graph_reduce(e->graph, REDUCER_SUM, graph_cast(e->graph, mask, MJIT_I64), 1);
}

// The mask that a length is the count of, or NO_NODE.
static NodeId counted_mask(const Elaborator *e, NodeId length) {
    const Node *sum = graph_node(e->graph, length);
    if (sum->op != OP_REDUCE || sum->fold.reducer != REDUCER_SUM)
        return NO_NODE;
    const Node *cast = graph_node(e->graph, sum->operands[0]);
    return cast->op == OP_CAST && cast->shape.rank == 1 &&
                   graph_node(e->graph, cast->operands[0])->type == MJIT_BOOL
               ? cast->operands[0]
               : NO_NODE;
}

// For each place, how often the mask holds before it. The scan is stored, so it is kept narrow.
static NodeId mask_ranks(Elaborator *e, NodeId mask) {
    bool fits = size_surely_at_most(e->sizes, shape_of_node(e, mask).dims[0], INT32_MAX);
    NodeId counts = graph_scan(e->graph, REDUCER_SUM,
                               graph_cast(e->graph, mask, fits ? MJIT_I32 : MJIT_I64), 0);
    return apply_to_nodes(e, OP_SUB, graph_cast(e->graph, counts, MJIT_I64),
                          graph_cast(e->graph, mask, MJIT_I64));
}

static NodeId compact_vector(Elaborator *e, NodeId mask, NodeId vector) {
    Shape shape = shape_of_node(e, mask);
    NodeId ranks = mask_ranks(e, mask);
    return graph_scatter(e->graph, (ScatterRule){REPLACES, true},
                         zeros_node(e, graph_node(e->graph, vector)->type, &shape), vector, mask,
                         &ranks);
}

NodeId mask_positions(Elaborator *e, NodeId mask) {
    Shape shape = shape_of_node(e, mask);
    return compact_vector(e, mask, graph_iota(e->graph, &shape, 0));
}

bool is_mask_positions(const Elaborator *e, NodeId node) {
    const Node *scatter = graph_node(e->graph, node);
    if (scatter->op != OP_SCATTER || scatter->shape.rank != 1)
        return false;
    const Node *ranks = graph_node(e->graph, scatter->operands[UPDATE_STARTS]);
    // Only compact_vector scatters distinctly by the differences from a scan.
    return scatter->scatter.is_distinct && ranks->op == OP_SUB &&
           graph_node(e->graph, scatter->operands[UPDATE_PATCH])->op == OP_IOTA;
}

// ---- Undoing a compaction ----

typedef struct SpreadNode {
    NodeId from, to;
    int axis;
} SpreadNode;

typedef struct Spreader {
    Elaborator *e;
    NodeId mask;
    bool needs_ranks; // some part could only be moved by a gather
    int visits;
    VEC(SpreadNode) known;
} Spreader;

static NodeId along(Elaborator *e, NodeId vector, const Shape *shape, int axis) {
    return graph_view(e->graph, vector, shape, &(AxisMap){axis, SIZE_ZERO, 1});
}

static NodeId spread(Spreader *spreader, NodeId id, int axis);

static NodeId spread_by_ranks(Spreader *spreader, NodeId id, const Shape *shape, int axis) {
    Elaborator *e = spreader->e;
    Size extent = shape_of_node(e, id).dims[axis];
    spreader->needs_ranks = true;
    if (extent == SIZE_ZERO)
        return zeros_node(e, graph_node(e->graph, id)->type, shape);
    NodeId indices[MAX_RANK], last = graph_size(e->graph, size_offset(e->sizes, extent, -1));
    for (int own = 0; own < shape->rank; own++)
        indices[own] = graph_iota(e->graph, shape, own);
    indices[axis] =
        apply_to_nodes(e, OP_MINIMUM, along(e, mask_ranks(e, spreader->mask), shape, axis),
                       graph_broadcast(e->graph, last, shape));
    return graph_gather(e->graph, id, indices);
}

// NO_NODE if the view moves elements along the axis.
static NodeId spread_view(Spreader *spreader, const Node *view, int axis) {
    Graph *graph = spreader->e->graph;
    NodeId operand = view->operands[0];
    int follower = NO_AXIS;
    for (int own = 0; own < graph_node(graph, operand)->shape.rank; own++) {
        AxisMap map = view->map[own];
        if (map.from == axis && (follower != NO_AXIS || map.start != SIZE_ZERO || map.step != 1))
            return NO_NODE;
        follower = map.from == axis ? own : follower;
    }
    if (follower != NO_AXIS)
        operand = spread(spreader, operand, follower);
    const Node *source = graph_node(graph, operand);
    return source->op == OP_IOTA && source->axis == follower
               ? graph_iota(graph, &view->shape, axis)
               : graph_view(graph, operand, &view->shape, view->map);
}

// A gather at iotas alone is a view.
static NodeId add_gather(Elaborator *e, const Node *gather) {
    Shape source = shape_of_node(e, gather->operands[0]);
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < source.rank; axis++) {
        const Node *index = graph_node(e->graph, gather->operands[1 + axis]);
        if (index->op != OP_IOTA ||
            size_less(e->sizes, source.dims[axis], gather->shape.dims[index->axis]))
            return graph_add(e->graph, gather);
        map[axis] = (AxisMap){index->axis, SIZE_ZERO, 1};
    }
    return graph_view(e->graph, gather->operands[0], &gather->shape, map);
}

// Whether it is `iota < length`, which holds of just the selected elements.
static bool is_length_test(const Spreader *spreader, const Node *node, int axis) {
    const Elaborator *e = spreader->e;
    if (node->op != OP_LT)
        return false;
    const Node *at = graph_node(e->graph, node->operands[0]);
    const Node *limit = graph_node(e->graph, node->operands[1]);
    return at->op == OP_IOTA && at->axis == axis && limit->op == OP_VIEW &&
           counted_mask(e, limit->operands[0]) == spreader->mask;
}

// The axis of a reduction's operand that becomes `axis`.
static int axis_before(const Node *reduction, int axis) {
    for (int own = 0; own <= axis; own++)
        axis += (int)(reduction->fold.axes >> own & 1);
    return axis;
}

// Whether it is a masked update of every element, which `x[mask] += 1` makes of `x[mask]`.
static bool updates_whole(const Elaborator *e, const Node *node) {
    if (node->op != OP_DYNAMIC_UPDATE)
        return false;
    Shape base = shape_of_node(e, node->operands[UPDATE_BASE]),
          patch = shape_of_node(e, node->operands[UPDATE_PATCH]);
    for (int axis = 0; axis < base.rank; axis++) {
        Size start;
        if (base.dims[axis] != patch.dims[axis] ||
            !graph_is_size(e->graph, node->operands[UPDATE_STARTS + axis], &start) ||
            start != SIZE_ZERO)
            return false;
    }
    return true;
}

// `node` has the new shape already. NO_NODE if it is not made element by element along the axis.
static NodeId spread_node(Spreader *spreader, NodeId id, Node node, int axis) {
    Elaborator *e = spreader->e;
    if (is_mask_positions(e, id) && node.operands[UPDATE_MASK] == spreader->mask)
        return graph_iota(e->graph, &node.shape, 0);
    if (is_length_test(spreader, &node, axis))
        return along(e, spreader->mask, &node.shape, axis);
    if (node.op == OP_VIEW)
        return spread_view(spreader, &node, axis);
    if (updates_whole(e, &node)) {
        NodeId mask = spread(spreader, node.operands[UPDATE_MASK], axis),
               patch = spread(spreader, node.operands[UPDATE_PATCH], axis);
        return graph_apply(e->graph, OP_SELECT, mask, patch,
                           spread(spreader, node.operands[UPDATE_BASE], axis));
    }
    if (node.op == OP_IOTA)
        return node.axis == axis ? NO_NODE : graph_add(e->graph, &node);
    bool scans_across = node.op == OP_SCAN && !(node.fold.axes >> axis & 1);
    if (!op_is_elementwise(node.op) && node.op != OP_GATHER && node.op != OP_REDUCE &&
        !scans_across)
        return NO_NODE;
    NodeId operands[MOST_OPERANDS] = {node.operands[0]};
    for (uint32_t i = node.op == OP_GATHER; i < node.operand_count; i++)
        operands[i] = spread(spreader, node.operands[i],
                             node.op == OP_REDUCE ? axis_before(&node, axis) : axis);
    node.operands = operands;
    return node.op == OP_GATHER ? add_gather(e, &node) : graph_add(e->graph, &node);
}

static NodeId spread(Spreader *spreader, NodeId id, int axis) {
    Elaborator *e = spreader->e;
    vec_each (known, &spreader->known)
        if (known->from == id && known->axis == axis)
            return known->to;
    Node node = *graph_node(e->graph, id);
    node.shape.dims[axis] = shape_of_node(e, spreader->mask).dims[0];
    bool goes_on = !stopped(e) && spreader->visits++ < MOST_SPREAD_NODES;
    NodeId result = goes_on ? spread_node(spreader, id, node, axis) : NO_NODE;
    result = result ? result : spread_by_ranks(spreader, id, &node.shape, axis);
    vec_push(e->arena, &spreader->known, (SpreadNode){id, result, axis});
    return result;
}

NodeId mask_spread(Elaborator *e, NodeId mask, NodeId node, int axis) {
    return spread(&(Spreader){e, mask}, node, axis);
}

// Changes the nodes only if none of them needs the compaction.
static bool spread_all(Elaborator *e, NodeId mask, NodeId *nodes, int count, int axis) {
    Spreader spreader = {e, mask};
    NodeId results[2 + MAX_RANK];
    for (int i = 0; i < count; i++)
        results[i] = spread(&spreader, nodes[i], axis);
    for (int i = 0; i < count && !spreader.needs_ranks; i++)
        nodes[i] = results[i];
    return !spreader.needs_ranks;
}

NodeId uncompact(Elaborator *e, NodeId *nodes, int count, const Lengths *lengths, uint32_t axes) {
    NodeId masks[MAX_RANK] = {0};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        NodeId mask = axes >> axis & 1 ? counted_mask(e, lengths->along[axis]) : NO_NODE;
        if (mask && spread_all(e, mask, nodes, count, axis)) {
            masks[axis] = mask;
            axes &= ~(1U << axis);
        }
    }
    Shape shape = shape_of_node(e, nodes[0]);
    NodeId real = length_mask(e, &shape, lengths, axes);
    for (int axis = 0; axis < shape.rank; axis++)
        if (masks[axis])
            real = both_hold(e, real, along(e, masks[axis], &shape, axis));
    return real;
}

NodeId zero_padded(Elaborator *e, Object array) {
    Shape shape = shape_of(e, array);
    Lengths lengths = lengths_of(array);
    NodeId node = as_array(e, without_lengths(array)).node;
    NodeId mask = shape.rank == 1 ? counted_mask(e, lengths.along[0]) : NO_NODE;
    // The values can be scattered straight to their places, with no array of positions.
    if (mask && shape_of_node(e, mask).dims[0] == shape.dims[0] && spread_all(e, mask, &node, 1, 0))
        return compact_vector(e, mask, node);
    return graph_apply(e->graph, OP_SELECT, length_mask(e, &shape, &lengths, UINT32_MAX), node,
                       zeros_node(e, array.type, &shape));
}
