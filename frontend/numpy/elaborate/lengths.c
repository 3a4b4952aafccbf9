#include "frontend/numpy/elaborate/lengths.h"

#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/view.h"

Lengths lengths_of(Object value) {
    return has_lengths(value) ? *value.lengths : (Lengths){0};
}

NodeId axis_length(Elaborator *e, Object array, int axis) {
    NodeId length = lengths_of(array).along[axis];
    return length ? length : graph_size(e->graph, shape_of(e, array).dims[axis]);
}

Object length_along(Elaborator *e, Object array, int axis) {
    NodeId length = lengths_of(array).along[axis];
    return length ? weak_value(e, length) : weak_size(e, shape_of(e, array).dims[axis]);
}

Object with_lengths(Elaborator *e, Object array, const Lengths *lengths) {
    array = without_lengths(array);
    for (int axis = 0; array.kind == VALUE_ARRAY && !array.lengths && axis < MAX_RANK; axis++)
        if (lengths->along[axis])
            array.lengths = arena_copy(e->arena, lengths, sizeof *lengths);
    return array;
}

Object without_lengths(Object value) {
    if (value.kind == VALUE_ARRAY)
        value.lengths = NULL;
    return value;
}

bool holds_lengths(Object value) {
    for (uint32_t i = 0; is_sequence(value) && i < value.list->count; i++)
        if (has_lengths(value.list->items[i]))
            return true;
    return has_lengths(value);
}

Object as_any_array(Elaborator *e, Object value) {
    if (is_sequence(value))
        return array_from(e, value, MJIT_NO_TYPE);
    return has_lengths(value) ? refreshed(e, value) : as_array(e, value);
}

Object binary_any(Elaborator *e, Op op, Object a, Object b) {
    Object pair[] = {a, b};
    Lengths lengths = align_lengths(e, pair, 2);
    return with_lengths(e, binary(e, op, pair[0], pair[1]), &lengths);
}

Object shortened(Elaborator *e, Object array, int axis, Size extent) {
    Window window = {shape_of(e, array)};
    if (window.shape.dims[axis] == extent)
        return array;
    Lengths lengths = lengths_of(array);
    identity_map(window.map);
    window.shape.dims[axis] = extent;
    return with_lengths(e, view_window(e, without_lengths(array), &window), &lengths);
}

NodeId padded(Elaborator *e, NodeId node, const Shape *shape) {
    Node own = *graph_node(e->graph, node);
    AxisMap map[MAX_RANK];
    identity_map(map);
    if (stopped(e) || shape_equal(e->sizes, &own.shape, shape))
        return graph_view(e->graph, node, shape, map);
    NodeId zeros = zeros_node(e, own.type, shape);
    return shape_is_empty(e->sizes, &own.shape) ? zeros : graph_update(e->graph, zeros, node, map);
}

bool depends_on_arrays(Elaborator *e, const Lengths *lengths) {
    Arena temporary = arena_child(e->arena);
    bool depends = false;
    for (const NodeId *length = lengths->along; length < lengths->along + MAX_RANK; length++) {
        const bool *used = *length && !depends ? find_ancestors(e, &temporary, *length) : NULL;
        // A loop that is still open has no edges back to what its carries are made of.
        vec_each (carry, &e->length_carries)
            depends |= used && used[*carry];
        for (NodeId id = 1; used && id < e->graph->nodes.count; id++) {
            const Node *node = graph_node(e->graph, id);
            depends |= used[id] && (node->shape.rank ||
                                    (node->op == OP_INPUT && is_computed(e, array_value(e, id))));
        }
    }
    arena_free(&temporary);
    return depends;
}

uint32_t computed_axes(Object value) {
    uint32_t axes = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        axes |= (uint32_t)(lengths_of(value).along[axis] != NO_NODE) << axis;
    return axes;
}

bool widen_extents(Elaborator *e, Shape *shape, const Shape *other, uint32_t axes) {
    bool fits = shape->rank == other->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        if (!(axes >> axis & 1))
            fits = size_equal(e->sizes, shape->dims[axis], other->dims[axis]);
        else if (size_less(e->sizes, shape->dims[axis], other->dims[axis]))
            shape->dims[axis] = other->dims[axis];
    return fits;
}

NodeId length_mask(Elaborator *e, const Shape *shape, const Lengths *lengths, uint32_t axes) {
    NodeId mask = NO_NODE;
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1 && lengths->along[axis])
            mask =
                both_hold(e, mask,
                          apply_to_nodes(e, OP_LT, graph_iota(e->graph, shape, axis),
                                         graph_broadcast(e->graph, lengths->along[axis], shape)));
    return mask;
}

void require_same_length(Elaborator *e, NodeId a, NodeId b) {
    NodeId difference = index_sum(e, a, -1, b);
    if (!index_within(e, difference, 0, 0))
        check_at_run_time(e, apply_to_nodes(e, OP_EQ, a, b),
                          (Complaint){"shape-mismatch", "these arrays' lengths differ by ",
                                      apply_to_nodes(e, OP_ABS, difference, NO_NODE)});
}

// What the operands agree on along one axis.
typedef struct Agreement {
    NodeId length; // NO_NODE while every operand repeats
    Size extent;
    bool computed;
} Agreement;

static void agree_on_fixed(Elaborator *e, Agreement *agreed, Size dim) {
    if (!agreed->length && !size_is(e->sizes, dim, 1))
        *agreed = (Agreement){graph_size(e->graph, dim), dim};
}

static void agree_on_computed(Elaborator *e, Agreement *agreed, NodeId length, Size dim) {
    if (!agreed->length) {
        *agreed = (Agreement){length, dim, true};
        return;
    }
    bool is_shorter = size_less(e->sizes, dim, agreed->extent);
    bool repeats = !agreed->computed && dim == SIZE_ONE;
    require_same_length(e, length, repeats ? index_constant(e, 1) : agreed->length);
    if (is_shorter && agreed->computed)
        agreed->extent = dim;
    else if (is_shorter && !repeats)
        refuse(e, "shape-mismatch", "a slice here is always shorter than the array that it meets");
}

// Axes are counted from the end, as broadcasting pairs them.
static NodeId align_axis(Elaborator *e, Object *operands, int count, int from_end) {
    Agreement agreed = {0};
    enum { FIXED, COMPUTED, CUT };
    for (int stage = FIXED; stage <= CUT; stage++) {
        for (Object *operand = operands; operand < operands + count; operand++) {
            Shape shape = shape_of(e, *operand);
            int axis = shape.rank - 1 - from_end;
            NodeId length = axis < 0 ? NO_NODE : lengths_of(*operand).along[axis];
            if (stage == FIXED && axis >= 0 && !length)
                agree_on_fixed(e, &agreed, shape.dims[axis]);
            else if (stage == COMPUTED && length)
                agree_on_computed(e, &agreed, length, shape.dims[axis]);
            else if (stage == CUT && length && shape.dims[axis] != SIZE_ONE)
                *operand = shortened(e, *operand, axis, agreed.extent);
        }
    }
    return agreed.computed ? agreed.length : NO_NODE;
}

Lengths align_lengths(Elaborator *e, Object *operands, int count) {
    Lengths lengths = {0};
    int rank = 0;
    bool any = false;
    for (int i = 0; i < count; i++)
        any |= holds_lengths(operands[i]);
    for (int i = 0; any && i < count; i++) {
        if (is_sequence(operands[i]))
            operands[i] = as_any_array(e, operands[i]);
        rank = shape_of(e, operands[i]).rank > rank ? shape_of(e, operands[i]).rank : rank;
    }
    for (int axis = 0; axis < rank; axis++)
        lengths.along[axis] = align_axis(e, operands, count, rank - 1 - axis);
    for (int i = 0; i < count; i++)
        operands[i] = without_lengths(operands[i]);
    return lengths;
}
