// Small pieces of graph that many operations are made of.
#include "frontend/stablehlo/lower/lowering.h"

NodeId as_index(const Site *s, NodeId integers) {
    if (!type_is(type_at(s, integers), KIND_INTEGER))
        decline(s, "type-mismatch", "needs integers as indices, but has %s",
                node_text(s, integers));
    if (type_at(s, integers) == MJIT_U64)
        integers = apply2(s, OP_MINIMUM, integers, number_like(s, integers, INT64_MAX));
    return graph_cast(s->graph, integers, MJIT_I64);
}

NodeId clamped(const Site *s, NodeId index, Size most) {
    index = apply2(s, OP_MAXIMUM, index, number_like(s, index, 0));
    return apply2(s, OP_MINIMUM, index, size_like(s, index, most));
}

bool is_empty(const Site *s, const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (size_is(s->sizes, shape->dims[axis], 0))
            return true;
    return false;
}

bool require_size(const Site *s, const Shape *shape) {
    if (shape_exceeds(s->sizes, shape, MAX_TENSOR_BITS))
        decline(s, "limit", "would go through more than 2**%d elements", MAX_TENSOR_BITS);
    return !halted(s);
}

NodeId sliced(const Site *s, NodeId x, int axis, Size start, Size length, int64_t step) {
    Shape shape = shape_at(s, x);
    AxisMap map[MAX_RANK];
    identity_map(map);
    map[axis] = (AxisMap){axis, start, step};
    shape.dims[axis] = length;
    return graph_view(s->graph, x, &shape, map);
}

NodeId regrouped(const Site *s, NodeId x, const Axes *groups, int count) {
    Shape own = shape_at(s, x), ordered = {0}, merged = {count};
    AxisMap map[MAX_RANK] = {0};
    for (int group = 0; group < count; group++) {
        merged.dims[group] = SIZE_ONE;
        for (int i = 0; i < groups[group].count; i++) {
            int axis = groups[group].at[i];
            map[axis] = (AxisMap){.from = ordered.rank, .step = 1};
            ordered.dims[ordered.rank++] = own.dims[axis];
            merged.dims[group] = size_mul(s->sizes, merged.dims[group], own.dims[axis]);
        }
    }
    return graph_reshape(s->graph, graph_view(s->graph, x, &ordered, map), &merged);
}

Axes other_axes(uint32_t set, int rank) {
    Axes others = {.set = ~set & (bit(rank) - 1)};
    bits_each (axis, others.set)
        others.at[others.count++] = axis;
    return others;
}

// ---- Linear indices ----

int add_axis(const Site *s, Shape *space, Size length) {
    if (length == SIZE_ONE)
        return NO_AXIS;
    if (space->rank == MAX_RANK) {
        decline(s, "limit", "would loop over more than %d axes at once", MAX_RANK);
        return NO_AXIS;
    }
    space->dims[space->rank++] = length;
    require_size(s, space);
    return space->rank - 1;
}

void move_along(LinearIndex *index, int axis, Size step) {
    if (axis != NO_AXIS)
        index->steps[axis] = step;
}

NodeId linear_node(const Site *s, const Shape *space, const LinearIndex *index) {
    NodeId offset = graph_broadcast(s->graph, graph_size(s->graph, index->offset), space);
    NodeId sum = index->offset == SIZE_ZERO ? NO_NODE : offset;
    for (int axis = 0; axis < space->rank; axis++) {
        if (index->steps[axis] == SIZE_ZERO)
            continue;
        NodeId term = graph_iota(s->graph, space, axis);
        if (index->steps[axis] != SIZE_ONE)
            term = apply2(s, OP_MUL, term, size_like(s, term, index->steps[axis]));
        sum = sum ? apply2(s, OP_ADD, sum, term) : term;
    }
    return sum ? sum : offset;
}

// The gather has only the axes that its indices move along, and a view repeats it along the others.
// That is how the planner tells which axes a product's factors share.
static NodeId gather_linear(const Site *s, NodeId source, const Shape *space,
                            const LinearIndex *indices) {
    int rank = rank_at(s, source);
    Shape read = {0};
    AxisMap map[MAX_RANK] = {0};
    LinearIndex own[MAX_RANK] = {0};
    for (int axis = 0; axis < space->rank; axis++) {
        bool moves = false;
        for (int i = 0; i < rank; i++)
            moves |= (own[i].steps[read.rank] = indices[i].steps[axis]) != SIZE_ZERO;
        if (moves) {
            map[read.rank] = (AxisMap){.from = axis, .step = 1};
            read.dims[read.rank++] = space->dims[axis];
        }
    }
    NodeId nodes[MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        own[i].offset = indices[i].offset;
        nodes[i] = linear_node(s, &read, &own[i]);
    }
    return graph_view(s->graph, graph_gather(s->graph, source, nodes), space, map);
}

NodeId read_linear(const Site *s, NodeId source, const Shape *space, const LinearIndex *indices) {
    if (halted(s) || is_empty(s, space))
        return uniform(s, type_at(s, source), space, 0);
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < rank_at(s, source); axis++) {
        int from = linear_axis(s->sizes, &indices[axis]);
        map[axis] = (AxisMap){from, indices[axis].offset};
        if (from != NO_AXIS)
            map[axis].step = size_peek(s->sizes, indices[axis].steps[from]);
        for (int other = 0; from == NO_AXIS && other < space->rank; other++)
            if (indices[axis].steps[other] != SIZE_ZERO)
                return gather_linear(s, source, space, indices);
    }
    return graph_view(s->graph, source, space, map);
}
