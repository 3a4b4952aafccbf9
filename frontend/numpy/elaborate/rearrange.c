// Reshaping and joining arrays with computed lengths (lengths.h). The real elements must stay at
// the start of each axis, so these are views only while the computed axis is the outermost.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/view.h"

static NodeId times(Elaborator *e, NodeId a, NodeId b) {
    NodeId one = index_constant(e, 1);
    Size sizes[2];
    if (graph_is_size(e->graph, a, &sizes[0]) && graph_is_size(e->graph, b, &sizes[1]))
        return graph_size(e->graph, size_mul(e->sizes, sizes[0], sizes[1]));
    return a == one ? b : b == one ? a : apply_to_nodes(e, OP_MUL, a, b);
}

// The number of real elements along the axes from `first` on.
static NodeId count_from(Elaborator *e, Object array, int first) {
    NodeId count = index_constant(e, 1);
    for (int axis = shape_of(e, array).rank - 1; axis >= first; axis--)
        count = times(e, axis_length(e, array, axis), count);
    return count;
}

// The computed axis, if there is just one and only axes of length 1 come before it; else NO_AXIS.
static int outermost_computed(Elaborator *e, Object array) {
    Lengths lengths = lengths_of(array);
    Shape shape = shape_of(e, array);
    int axis = 0;
    while (!lengths.along[axis] && shape.dims[axis] == SIZE_ONE)
        axis++;
    for (int later = axis + 1; later < shape.rank; later++)
        if (lengths.along[later])
            return NO_AXIS;
    return axis;
}

// NumPy may give a view here, so after a write to either array the other is refused.
static Object copy_for_view(Elaborator *e, NodeId node, const Lengths *lengths, Object source) {
    Object copy = with_storage(e, with_lengths(e, array_value(e, node), lengths));
    make_partners(e, copy.storage, source.storage);
    inherit_partners(e, copy.storage, source.storage, UINT32_MAX);
    return copy;
}

Object flatten_computed(Elaborator *e, Object array) {
    Lengths lengths = {{count_from(e, array, 0)}};
    if (outermost_computed(e, array) != NO_AXIS)
        return with_lengths(e, flatten(e, without_lengths(array)), &lengths);
    Shape own = shape_of(e, array), flat = {1, {shape_elements(e->sizes, &own)}};
    Object indices[MAX_RANK], rest = iota(e, &flat, 0);
    for (int axis = own.rank - 1; axis >= 0; axis--) {
        Object length = length_along(e, array, axis);
        indices[axis] = binary(e, OP_MOD, rest, length);
        rest = binary(e, OP_FLOOR_DIV, rest, length);
    }
    return copy_for_view(e, gather(e, without_lengths(array), indices, &flat).node, &lengths,
                         array);
}

// x.reshape(-1, 1) and its like only add and drop axes of length 1. NO_VALUE for any other.
static Object with_unit_axes(Elaborator *e, Object array, const NodeId *dims, int rank) {
    Shape own = shape_of(e, array), shape = {rank};
    NodeId one = index_constant(e, 1), inferred = index_constant(e, -1);
    AxisMap map[MAX_RANK];
    int next = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        shape.dims[axis] = SIZE_ONE;
    for (int axis = 0; axis <= own.rank; axis++) {
        while (next < rank && dims[next] == one)
            next++;
        if (axis == own.rank)
            break;
        NodeId length = axis_length(e, array, axis);
        map[axis] = (AxisMap){length == one ? NO_AXIS : next, SIZE_ZERO, 1};
        if (length == one)
            continue;
        if (next == rank || (dims[next] != length && dims[next] != inferred))
            return NO_VALUE;
        shape.dims[next++] = own.dims[axis];
    }
    return next == rank ? view_through(e, array, &shape, map) : NO_VALUE;
}

// The shape with 1 for the axis that is -1 or computed, which `free_axis` names.
static Shape fixed_part(Elaborator *e, const NodeId *dims, int rank, int *free_axis) {
    Shape shape = {rank};
    *free_axis = NO_AXIS;
    for (int axis = 0; axis < rank; axis++) {
        Object dim = weak_value(e, dims[axis]);
        bool is_free =
            *free_axis == NO_AXIS && (is_computed(e, dim) || dims[axis] == index_constant(e, -1));
        for (int before = 0; before < axis; before++)
            is_free &= shape.dims[before] == SIZE_ONE;
        if (!is_free && dims[axis] == index_constant(e, -1))
            refuse_varying(
                e, NULL,
                "in reshaping an array of a computed length, only the first size can be -1");
        shape.dims[axis] = is_free ? SIZE_ONE : as_dim(e, dim);
        *free_axis = is_free ? axis : *free_axis;
    }
    return shape;
}

Object reshape_computed(Elaborator *e, Object array, List sizes) {
    NodeId dims[MAX_RANK];
    int rank = 0, free_axis, inferred = 0;
    for (Shape limit = {0}; rank < (int)sizes.count && !stopped(e); rank++) {
        shape_insert(e, &limit, 0, SIZE_ONE);
        dims[rank] = index_node(e, sizes.items[rank], "a size");
        inferred += dims[rank] == index_constant(e, -1);
    }
    if (inferred > 1)
        refuse(e, "shape-mismatch", "only one size can be -1");
    Object view = stopped(e) ? NO_VALUE : with_unit_axes(e, array, dims, rank);
    if (is_given(view) || stopped(e))
        return view;
    Shape shape = fixed_part(e, dims, rank, &free_axis);
    Object flat = flatten_computed(e, array);
    Size row = shape_elements(e->sizes, &shape), extent = shape_of(e, flat).dims[0];
    NodeId total = axis_length(e, flat, 0), wanted = graph_size(e->graph, row);
    Lengths lengths = {0};
    if (free_axis != NO_AXIS) {
        int outer = outermost_computed(e, array);
        lengths.along[free_axis] = outer != NO_AXIS && count_from(e, array, outer + 1) == wanted
                                       ? axis_length(e, array, outer)
                                       : apply_to_nodes(e, OP_FLOOR_DIV, total, wanted);
        if (!inferred)
            require_same_length(e, dims[free_axis], lengths.along[free_axis]);
        wanted = times(e, lengths.along[free_axis], wanted);
        shape.dims[free_axis] = size_settle(e->sizes, size_floor_div(e->sizes, extent, row));
    } else if (size_less(e->sizes, extent, row)) {
        return refuse(e, "shape-mismatch", "this array never has enough elements for the shape %s",
                      shape_text(e, &shape));
    }
    require_same_length(e, total, wanted);
    flat = shortened(e, without_lengths(flat), 0, shape_elements(e->sizes, &shape));
    return with_lengths(e, reshape(e, flat, &shape), &lengths);
}

Object broadcast_computed(Elaborator *e, Object array, Object model) {
    Object pair[] = {model, array};
    Lengths lengths = lengths_of(model), joint = align_lengths(e, pair, 2);
    Shape shape = shape_of(e, pair[0]);
    // The model does not repeat along an axis of length 1, as an operand would.
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!joint.along[axis] || lengths.along[axis])
            continue;
        require_same_length(e, joint.along[axis], axis_length(e, model, axis));
        pair[1] =
            shortened(e, pair[1], axis - shape.rank + shape_of(e, array).rank, shape.dims[axis]);
    }
    return with_lengths(e, broadcast_to(e, pair[1], &shape), &lengths);
}

// ---- Joining ----

// Gives the parts one shape but for `along`, and gives the lengths of those axes.
static Lengths agree_across(Elaborator *e, Object *parts, uint32_t count, int along) {
    Lengths lengths = {0};
    for (int axis = 0; axis < shape_of(e, parts[0]).rank; axis++) {
        Size extent = shape_of(e, parts[0]).dims[axis];
        bool any = false, all = true;
        for (uint32_t i = 0; i < count; i++) {
            any |= lengths_of(parts[i]).along[axis] != NO_NODE;
            all &= lengths_of(parts[i]).along[axis] != NO_NODE;
        }
        if (axis == along || !any)
            continue;
        for (uint32_t i = 1; i < count; i++) {
            Size own = shape_of(e, parts[i]).dims[axis];
            require_same_length(e, axis_length(e, parts[0], axis), axis_length(e, parts[i], axis));
            extent = size_less(e->sizes, own, extent) ? own : extent;
        }
        lengths.along[axis] = all ? axis_length(e, parts[0], axis) : NO_NODE;
        for (uint32_t i = 0; i < count; i++)
            parts[i] = shortened(e, parts[i], axis, extent);
    }
    return lengths;
}

// Each part that follows a computed length is moved down to where the real elements before it end.
static Object close_gaps(Elaborator *e, const Object *parts, uint32_t count, Object joined,
                         int along, NodeId *length) {
    NodeId starts[MAX_RANK], node = joined.node;
    bool has_gap = false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        starts[axis] = index_constant(e, 0);
    for (const Object *part = parts; part < parts + count && !stopped(e); part++) {
        Shape shape = shape_of(e, *part);
        if (has_gap && !shape_is_empty(e->sizes, &shape))
            node = graph_dynamic_update(e->graph, node,
                                        convert_value(e, without_lengths(*part), joined.type).node,
                                        NO_NODE, starts);
        starts[along] = index_sum(e, starts[along], 1, axis_length(e, *part, along));
        has_gap |= lengths_of(*part).along[along] != NO_NODE;
    }
    *length = has_gap ? starts[along] : NO_NODE;
    return array_value(e, node);
}

Object concatenate_computed(Elaborator *e, List given, Object axis, bool on_new_axis, Type type) {
    Object *parts = arena_new(e->arena, Object, given.count);
    List bare = {arena_new(e->arena, Object, given.count), given.count};
    int along = 0;
    for (uint32_t i = 0; i < given.count && spend_steps(e, 1); i++) {
        parts[i] = as_any_array(e, given.items[i]);
        along = as_axis(e, axis, shape_of(e, parts[i]).rank + on_new_axis);
        parts[i] = insert_axes(e, parts[i], (uint32_t)on_new_axis << along);
        if (shape_of(e, parts[i]).rank != shape_of(e, parts[0]).rank)
            refuse(e, "shape-mismatch", "arrays with different numbers of axes cannot be joined");
    }
    if (stopped(e))
        return array_value(e, NO_NODE);
    Lengths lengths = agree_across(e, parts, given.count, along);
    for (uint32_t i = 0; i < given.count; i++)
        bare.items[i] = without_lengths(parts[i]);
    Object joined = concatenate(e, bare, integer_value(along), false, type);
    joined = close_gaps(e, parts, given.count, joined, along, &lengths.along[along]);
    return with_lengths(e, joined, &lengths);
}
