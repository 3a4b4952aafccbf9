// The operations that only move elements are linear, so each is pulled back by its transpose: a
// broadcast by a sum, a slice by an update, a gather by a scatter. Where a few elements are read
// from a large array, they are added to its cotangent in place, so that a loop over the elements
// takes no longer backwards than forwards.
#include "ir/gradient/reverse.h"
#include "ir/linear.h"

NodeId sum_along(Graph *graph, NodeId id, uint32_t axes) {
    Type type = graph_node(graph, id)->type;
    NodeId wide = graph_cast(graph, id, working_type(type));
    return axes ? graph_cast(graph, graph_reduce(graph, REDUCER_SUM, wide, axes), type) : id;
}

static Cotangent viewed(Graph *graph, Cotangent cotangent, const Shape *shape, const AxisMap *map) {
    cotangent.value = graph_view(graph, cotangent.value, shape, map);
    cotangent.mask = cotangent.mask ? graph_view(graph, cotangent.mask, shape, map) : NO_NODE;
    return cotangent;
}

// The parts of a mask that do not vary along these axes still hold once they are summed over.
static NodeId mask_after_sum(Graph *graph, NodeId mask, uint32_t axes, int depth) {
    if (!mask || !(axes_of_variation(graph, mask) & axes))
        return mask ? first_along(graph, mask, axes) : NO_NODE;
    const Node *node = graph_node(graph, mask);
    if (node->op != OP_AND || depth == MAX_RANK)
        return NO_NODE;
    NodeId first = mask_after_sum(graph, node->operands[0], axes, depth + 1);
    return mask_and(graph, first, mask_after_sum(graph, node->operands[1], axes, depth + 1));
}

static Cotangent summed(Graph *graph, Cotangent cotangent, uint32_t axes) {
    if (!axes)
        return cotangent;
    return (Cotangent){sum_along(graph, cleaned(graph, cotangent), axes), cotangent.when,
                       mask_after_sum(graph, cotangent.mask, axes, 0)};
}

// Where an axis ends up once `dropped` are gone.
static int axis_without(int axis, uint32_t dropped) {
    return axis - __builtin_popcount(dropped & ((1U << axis) - 1));
}

static NodeId size_like(Graph *graph, Size size, const Shape *shape) {
    return graph_broadcast(graph, graph_size(graph, size), shape);
}

static NodeId multiple_of_iota(Graph *graph, const Shape *shape, int axis, Size factor) {
    return apply2(graph, OP_MUL, graph_iota(graph, shape, axis), size_like(graph, factor, shape));
}

NodeId index_range_mask(Graph *graph, const NodeId *indices, const Shape *within) {
    NodeId mask = NO_NODE;
    for (int axis = 0; axis < within->rank; axis++) {
        const Shape *shape = &graph_node(graph, indices[axis])->shape;
        NodeId above = apply2(graph, OP_LE, size_like(graph, SIZE_ZERO, shape), indices[axis]);
        NodeId below =
            apply2(graph, OP_LT, indices[axis], size_like(graph, within->dims[axis], shape));
        mask = mask_and(graph, mask, mask_and(graph, above, below));
    }
    return mask;
}

static NodeId whole_mask(Graph *graph, Cotangent cotangent) {
    const Shape *shape = &graph_node(graph, cotangent.value)->shape;
    return mask_and(graph, cotangent.mask,
                    cotangent.when ? graph_broadcast(graph, cotangent.when, shape) : NO_NODE);
}

void scatter_back(Reverse *r, NodeId source, Cotangent cotangent, const NodeId *indices,
                  bool is_distinct) {
    NodeId sum = sum_so_far(r, source), mask = whole_mask(r->graph, cotangent);
    sum = graph_scatter(r->graph, (ScatterRule){OP_ADD, is_distinct}, sum, cotangent.value, mask,
                        indices);
    replace_sum(r, source, sum, cotangent.when);
}

// ---- Views ----

static void pull_diagonal(Reverse *r, NodeId source, Cotangent cotangent, const AxisMap *map) {
    Graph *graph = r->graph;
    const Shape *shape = &graph_node(graph, cotangent.value)->shape;
    NodeId indices[MAX_RANK] = {0};
    for (int axis = 0; axis < graph_node(graph, source)->shape.rank; axis++) {
        indices[axis] = size_like(graph, map[axis].start, shape);
        if (map[axis].from != NO_AXIS)
            indices[axis] = apply2(graph, OP_ADD,
                                   multiple_of_iota(graph, shape, map[axis].from,
                                                    size_constant(graph->sizes, map[axis].step)),
                                   indices[axis]);
    }
    scatter_back(r, source, cotangent, indices, true);
}

// Here each axis of the cotangent is followed by just one of the source's.
static void pull_slice(Reverse *r, NodeId source, Cotangent cotangent, const AxisMap *map) {
    Graph *graph = r->graph;
    const Shape *whole = &graph_node(graph, source)->shape,
                *own = &graph_node(graph, cotangent.value)->shape;
    Shape part = {whole->rank};
    AxisMap turn[MAX_RANK] = {0}, place[MAX_RANK] = {0};
    bool covers_all = true, picks = false;
    for (int axis = 0; axis < whole->rank; axis++) {
        AxisMap along = map[axis];
        int64_t step = along.from == NO_AXIS ? 1 : along.step;
        part.dims[axis] = along.from == NO_AXIS ? SIZE_ONE : own->dims[along.from];
        Size last = step < 0 ? size_offset(graph->sizes, part.dims[axis], -1) : SIZE_ZERO;
        if (along.from != NO_AXIS)
            turn[along.from] = (AxisMap){axis, last, step < 0 ? -1 : 1};
        place[axis] = (AxisMap){
            axis, size_add(graph->sizes, along.start, size_scale(graph->sizes, last, step)),
            step < 0 ? -step : step};
        covers_all &= part.dims[axis] == whole->dims[axis];
        picks |= part.dims[axis] == SIZE_ONE && whole->dims[axis] != SIZE_ONE;
    }
    cotangent = viewed(graph, cotangent, &part, turn);
    if (covers_all) {
        contribute(r, source, cotangent);
        return;
    }
    reach_cotangent(r, source);
    if (picks && adjoint_of(r, source)->cotangent.value) {
        NodeId sum = sum_so_far(r, source), patch = cleaned(graph, cotangent);
        patch = apply2(graph, OP_ADD, graph_view(graph, sum, &part, place), patch);
        replace_sum(r, source, graph_update(graph, sum, patch, place), cotangent.when);
        return;
    }
    // Overlapping slices, as a stencil has, are padded and added, which fuses into one kernel.
    NodeId zeros = number_like(graph, source, 0);
    cotangent.value = graph_update(graph, zeros, cotangent.value, place);
    if (cotangent.mask)
        cotangent.mask =
            graph_update(graph, graph_cast(graph, zeros, MJIT_BOOL), cotangent.mask, place);
    contribute(r, source, cotangent);
}

void pull_view(Reverse *r, NodeId id, Cotangent cotangent) {
    const Node *node = graph_node(r->graph, id);
    int rank = graph_node(r->graph, node->operands[0])->shape.rank;
    AxisMap map[MAX_RANK] = {0};
    uint32_t repeated = (1U << node->shape.rank) - 1;
    bool is_diagonal = false;
    for (int axis = 0; axis < rank; axis++) {
        map[axis] = node->map[axis];
        if (map[axis].from == NO_AXIS || !map[axis].step ||
            node->shape.dims[map[axis].from] == SIZE_ONE) {
            map[axis].from = NO_AXIS;
            continue;
        }
        is_diagonal |= !(repeated >> map[axis].from & 1);
        repeated &= ~(1U << map[axis].from);
    }
    for (int axis = 0; axis < rank; axis++)
        if (map[axis].from != NO_AXIS)
            map[axis].from = axis_without(map[axis].from, repeated);
    (is_diagonal ? pull_diagonal : pull_slice)(r, node->operands[0],
                                               summed(r->graph, cotangent, repeated), map);
}

void pull_reshape(Reverse *r, NodeId id, Cotangent cotangent) {
    NodeId source = graph_node(r->graph, id)->operands[0];
    const Shape *shape = &graph_node(r->graph, source)->shape;
    cotangent.value = graph_reshape(r->graph, cotangent.value, shape);
    cotangent.mask = cotangent.mask ? graph_reshape(r->graph, cotangent.mask, shape) : NO_NODE;
    contribute(r, source, cotangent);
}

void pull_concat(Reverse *r, NodeId id, Cotangent cotangent) {
    const Node *node = graph_node(r->graph, id);
    AxisMap map[MAX_RANK];
    identity_map(map);
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const Shape *piece = &graph_node(r->graph, node->operands[i])->shape;
        if (is_active(r, node->operands[i]))
            contribute(r, node->operands[i], viewed(r->graph, cotangent, piece, map));
        Size *start = &map[node->axis].start;
        *start = size_add(r->graph->sizes, *start, piece->dims[node->axis]);
    }
}

void pull_update(Reverse *r, NodeId id, Cotangent cotangent) {
    const Node *node = graph_node(r->graph, id);
    NodeId patch = node->operands[1];
    contribute(r, patch,
               viewed(r->graph, cotangent, &graph_node(r->graph, patch)->shape, node->map));
    cotangent.value =
        graph_update(r->graph, cotangent.value, number_like(r->graph, patch, 0), node->map);
    contribute(r, node->operands[0], cotangent);
}

// ---- Starts that are computed ----

void pull_dynamic_slice(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    NodeId source = node->operands[0], starts[MAX_RANK] = {0};
    NodeId mask = whole_mask(graph, cotangent);
    for (int axis = 0; axis < node->shape.rank; axis++) {
        starts[axis] = primal(r, node->operands[1 + axis]);
        if (!node->overruns)
            continue;
        NodeId length = graph_size(graph, graph_node(graph, source)->shape.dims[axis]);
        NodeId room =
            graph_broadcast(graph, apply2(graph, OP_SUB, length, starts[axis]), &node->shape);
        mask = mask_and(graph, mask,
                        apply2(graph, OP_LT, graph_iota(graph, &node->shape, axis), room));
    }
    NodeId sum = sum_so_far(r, source);
    NodeId patch =
        apply2(graph, OP_ADD, graph_dynamic_slice(graph, sum, starts, &node->shape, node->overruns),
               cotangent.value);
    replace_sum(r, source, graph_dynamic_update(graph, sum, patch, mask, starts), cotangent.when);
}

void pull_dynamic_update(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    NodeId patch = node->operands[UPDATE_PATCH], starts[MAX_RANK] = {0};
    NodeId mask = primal(r, node->operands[UPDATE_MASK]), whole = cleaned(graph, cotangent);
    for (int axis = 0; axis < node->shape.rank; axis++)
        starts[axis] = primal(r, node->operands[UPDATE_STARTS + axis]);
    NodeId part = graph_dynamic_slice(graph, whole, starts, &graph_node(graph, patch)->shape,
                                      axes_of_variation(graph, mask) != 0);
    contribute(r, patch, narrowed(graph, (Cotangent){part, cotangent.when}, mask, true));
    whole = graph_dynamic_update(graph, whole, number_like(graph, patch, 0), mask, starts);
    contribute(r, node->operands[UPDATE_BASE], (Cotangent){whole, cotangent.when});
}

// ---- Gathers ----

// The axis of the gather that an index can be solved for, or NO_AXIS. It must make up most of the
// source's length, since the work goes with that length times the other axes'.
static int axis_to_solve(Sizes *sizes, const LinearIndex *indices, int which, const Shape *source,
                         const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        bool is_free = indices[which].steps[axis] == SIZE_ONE;
        for (int other = 0; other < source->rank; other++)
            is_free &= other == which || indices[other].steps[axis] == SIZE_ZERO;
        if (is_free &&
            !size_less(sizes, size_scale(sizes, shape->dims[axis], 4), source->dims[which]))
            return axis;
    }
    return NO_AXIS;
}

// Sliding windows read x[i + k], so x's cotangent at p is the sum over k of the windows' at
// [p - k, k]. That is a gather and a sum, which needs no atomics. False if the indices are not so.
static bool pull_windows(Reverse *r, const Node *gather, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Shape *source = &graph_node(graph, gather->operands[0])->shape;
    LinearIndex linear[MAX_RANK];
    for (int axis = 0; axis < source->rank; axis++)
        if (!is_linear_index(graph, gather->operands[1 + axis], source->dims[axis], &linear[axis]))
            return false;
    Shape domain = gather->shape;
    int solved[MAX_RANK];
    uint32_t rest = (1U << domain.rank) - 1;
    for (int axis = 0; axis < source->rank; axis++) {
        solved[axis] = axis_to_solve(graph->sizes, linear, axis, source, &gather->shape);
        if (solved[axis] == NO_AXIS)
            return false;
        domain.dims[solved[axis]] = source->dims[axis];
        rest &= ~(1U << solved[axis]);
    }
    NodeId indices[MAX_RANK] = {0}, moved[MAX_RANK] = {0};
    for (int axis = 0; axis < domain.rank; axis++)
        indices[axis] = graph_iota(graph, &domain, axis);
    Shape extents = {source->rank};
    AxisMap turn[MAX_RANK] = {0};
    for (int axis = 0; axis < source->rank; axis++) {
        NodeId index = apply2(graph, OP_SUB, indices[solved[axis]],
                              size_like(graph, linear[axis].offset, &domain));
        for (int other = 0; other < domain.rank; other++)
            if (other != solved[axis] && linear[axis].steps[other] != SIZE_ZERO)
                index = apply2(graph, OP_SUB, index,
                               multiple_of_iota(graph, &domain, other, linear[axis].steps[other]));
        moved[axis] = indices[solved[axis]] = index;
        extents.dims[axis] = gather->shape.dims[solved[axis]];
        turn[axis_without(solved[axis], rest)] = (AxisMap){axis, SIZE_ZERO, 1};
    }
    NodeId terms = graph_gather(graph, cleaned(graph, cotangent), indices);
    NodeId sum =
        sum_along(graph, zero_unless(graph, index_range_mask(graph, moved, &extents), terms), rest);
    contribute(r, gather->operands[0],
               (Cotangent){graph_view(graph, sum, source, turn), cotangent.when});
    return true;
}

void pull_gather(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    const Shape *source = &graph_node(graph, node->operands[0])->shape;
    if (pull_windows(r, node, cotangent))
        return;
    // Along an axis that no index follows, the same element is read, and a sum comes first.
    NodeId indices[MAX_RANK] = {0};
    uint32_t repeated = (1U << node->shape.rank) - 1, passed = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        NodeId index = primal(r, node->operands[1 + axis]);
        const Node *iota = graph_node(graph, index);
        repeated &= ~axes_of_variation(graph, index);
        if (iota->op == OP_IOTA && node->shape.dims[iota->axis] == source->dims[axis]) {
            passed |= 1U << iota->axis;
        } else {
            NodeId last =
                size_like(graph, size_offset(graph->sizes, source->dims[axis], -1), &node->shape);
            index = apply2(graph, OP_MINIMUM,
                           apply2(graph, OP_MAXIMUM, index, number_like(graph, index, 0)), last);
        }
        indices[axis] = index;
    }
    for (int axis = 0; axis < source->rank; axis++)
        indices[axis] = first_along(graph, indices[axis], repeated);
    scatter_back(r, node->operands[0], summed(graph, cotangent, repeated), indices,
                 (passed | repeated) == (1U << node->shape.rank) - 1);
}
