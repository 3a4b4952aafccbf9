// Shapes and axes, and the ways of rearranging an array that the rest is built from.
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/view.h"

#include <inttypes.h>

Shape shape_of(const Elaborator *e, Object value) {
    return value.kind == VALUE_ARRAY ? graph_node(e->graph, value.node)->shape : (Shape){0};
}

const char *shape_text(Elaborator *e, const Shape *shape) {
    Text text = {.arena = e->arena};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", size_peek(e->sizes, shape->dims[axis]));
    return arena_printf(e->arena, "[%s]", text_string(&text));
}

static bool rank_within_limit(Elaborator *e, int64_t rank) {
    if (rank > MJIT_MAX_RANK)
        refuse(e, "limit", "an array may have at most %d axes", MJIT_MAX_RANK);
    return rank <= MJIT_MAX_RANK;
}

void shape_insert(Elaborator *e, Shape *shape, int axis, Size dim) {
    if (!rank_within_limit(e, shape->rank + 1))
        return;
    for (int later = shape->rank++; later > axis; later--)
        shape->dims[later] = shape->dims[later - 1];
    shape->dims[axis] = dim;
}

bool shape_within_limits(Elaborator *e, const Shape *shape) {
    if (shape_exceeds(e->sizes, shape, MAX_ELEMENT_BITS))
        refuse(e, "limit", "an array may have at most 2**%d elements, and this has shape %s",
               MAX_ELEMENT_BITS, shape_text(e, shape));
    return !stopped(e);
}

Size as_dim(Elaborator *e, Object value) {
    Size dim = size_settle(e->sizes, as_size(e, value, "a size"));
    if (size_at_most(e->sizes, dim, -1))
        refuse(e, "shape-mismatch", "a size cannot be negative, and this is %" PRId64,
               size_peek(e->sizes, dim));
    return stopped(e) ? SIZE_ZERO : dim;
}

Shape as_shape(Elaborator *e, Object value) {
    Shape shape = {0};
    List dims = items_or_one(e, value);
    for (uint32_t i = 0; i < dims.count && !stopped(e); i++)
        shape_insert(e, &shape, shape.rank, as_dim(e, dims.items[i]));
    shape_within_limits(e, &shape);
    return shape;
}

int as_axis(Elaborator *e, Object value, int rank) {
    int64_t axis = as_integer(e, value, "an axis");
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    refuse(e, "axis", "axis %" PRId64 " is out of range for an array of rank %d", axis, rank);
    return 0;
}

uint32_t as_axes(Elaborator *e, Object value, int rank) {
    if (!is_given(value))
        return (1U << rank) - 1;
    uint32_t axes = 0;
    List items = items_or_one(e, value);
    for (uint32_t i = 0; i < items.count && !stopped(e); i++) {
        int axis = as_axis(e, items.items[i], rank);
        if (axes >> axis & 1)
            refuse(e, "axis", "axis %d is named twice", axis);
        axes |= 1U << axis;
    }
    return stopped(e) ? 0 : axes;
}

bool broadcast_with(Elaborator *e, Shape *shape, const Shape *other) {
    while (shape->rank < other->rank)
        shape_insert(e, shape, 0, SIZE_ONE);
    for (int axis = 0; axis < other->rank; axis++) {
        Size *own = &shape->dims[axis + shape->rank - other->rank], dim = other->dims[axis];
        if (dim == *own || size_is(e->sizes, dim, 1))
            continue;
        bool repeats = size_is(e->sizes, *own, 1);
        if (!repeats && !size_equal(e->sizes, *own, dim))
            return false;
        if (repeats || size_is_constant(e->sizes, dim))
            *own = dim;
    }
    return true;
}

Object broadcast_to(Elaborator *e, Object array, const Shape *shape) {
    array = as_array(e, array);
    Shape own = shape_of(e, array), joint = *shape;
    if (!broadcast_with(e, &joint, &own) || !shape_equal(e->sizes, &joint, shape))
        refuse(e, "shape-mismatch", "shape %s cannot be broadcast to %s", shape_text(e, &own),
               shape_text(e, shape));
    AxisMap map[MAX_RANK] = {0};
    if (shape_within_limits(e, shape))
        broadcast_map(e->sizes, &own, shape, map);
    return view_through(e, array, shape, map);
}

Object view_through(Elaborator *e, Object array, const Shape *shape, const AxisMap *map) {
    Window window = {*shape};
    Lengths lengths = {0};
    for (int axis = 0; axis < shape_of(e, array).rank; axis++) {
        AxisMap own = window.map[axis] = map[axis];
        NodeId length = lengths_of(array).along[axis];
        // A computed length follows its axis, if that is taken whole.
        if (length && own.from != NO_AXIS && own.start == SIZE_ZERO && own.step == 1)
            lengths.along[own.from] = length;
        else if (length)
            as_number(e, array);
    }
    return with_lengths(e, view_window(e, without_lengths(array), &window), &lengths);
}

Object reshape(Elaborator *e, Object array, const Shape *shape) {
    Shape own = shape_of(e, array);
    AxisMap map[MAX_RANK] = {0};
    if (has_lengths(array))
        as_number(e, array);
    if (stopped(e) || reshape_map(&own, shape, map))
        return view_through(e, array, shape, map);
    return view_reshaped(e, array, shape);
}

Object insert_axes(Elaborator *e, Object array, uint32_t axes) {
    Shape shape = shape_of(e, array);
    for (int axis = 0; axes >> axis && !stopped(e); axis++)
        if (axes >> axis & 1)
            shape_insert(e, &shape, axis, SIZE_ONE);
    if (!has_lengths(array))
        return reshape(e, array, &shape);
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0, own = 0; axis < shape.rank; axis++)
        if (!(axes >> axis & 1))
            map[own++] = (AxisMap){axis, SIZE_ZERO, 1};
    return view_through(e, array, &shape, map);
}

Object permute(Elaborator *e, Object array, const int *order) {
    Shape own = shape_of(e, array), shape = own;
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++) {
        shape.dims[axis] = own.dims[order[axis]];
        map[order[axis]] = (AxisMap){.from = axis, .step = 1};
    }
    return view_through(e, array, &shape, map);
}

Object flatten(Elaborator *e, Object array) {
    Shape own = shape_of(e, array);
    if (has_lengths(array))
        return flatten_computed(e, array);
    return reshape(e, array, &(Shape){1, {shape_elements(e->sizes, &own)}});
}

Object iota(Elaborator *e, const Shape *shape, int axis) {
    shape_within_limits(e, shape);
    return array_value(e, graph_iota(e->graph, shape, axis));
}

static void check_joinable(Elaborator *e, const Shape *first, Shape other, int free_axis) {
    Shape compared = other;
    if (free_axis != NO_AXIS)
        compared.dims[free_axis] = first->dims[free_axis];
    if (!shape_equal(e->sizes, first, &compared))
        refuse(e, "shape-mismatch", "arrays of shapes %s and %s cannot be joined%s",
               shape_text(e, first), shape_text(e, &other),
               free_axis == NO_AXIS ? "" : arena_printf(e->arena, " along axis %d", free_axis));
}

// With MJIT_NO_TYPE the parts are promoted, weak ones as if they were arrays.
Object concatenate(Elaborator *e, List parts, Object axis, bool on_new_axis, Type type) {
    if (!parts.count)
        refuse(e, "shape-mismatch", "there are no arrays to join");
    vec_each (part, &parts)
        if (holds_lengths(*part))
            return concatenate_computed(e, parts, axis, on_new_axis, type);
    Object *arrays = arena_new(e->arena, Object, parts.count + 1);
    NodeId *nodes = arena_new(e->arena, NodeId, parts.count + 1);
    for (uint32_t i = 0; i < parts.count && spend_steps(e, 1); i++)
        arrays[i] = type == MJIT_NO_TYPE ? as_array(e, parts.items[i])
                                         : convert_value(e, parts.items[i], type);
    if (stopped(e))
        return array_value(e, NO_NODE);
    type = result_type(arrays, parts.count);
    Shape first = shape_of(e, arrays[0]);
    int along = as_axis(e, axis, first.rank + on_new_axis);
    uint32_t count = 0;
    for (uint32_t i = 0; i < parts.count && spend_steps(e, 0); i++) {
        check_joinable(e, &first, shape_of(e, arrays[i]), on_new_axis ? NO_AXIS : along);
        Object part =
            insert_axes(e, convert_value(e, arrays[i], type), (uint32_t)on_new_axis << along);
        // Empty parts are left out, unless there is nothing else.
        if (shape_of(e, part).dims[along] != SIZE_ZERO || (count == 0 && i + 1 == parts.count))
            nodes[count++] = part.node;
    }
    Object result =
        array_value(e, stopped(e) ? NO_NODE : graph_concat(e->graph, nodes, count, along));
    Shape shape = shape_of(e, result);
    shape_within_limits(e, &shape);
    return result;
}
