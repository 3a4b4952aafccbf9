// Functions that rearrange and join arrays without looking at their elements.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/view.h"

static Object or_default(Object value, int64_t otherwise) {
    return is_given(value) ? value : integer_value(otherwise);
}

Object index_along(Elaborator *e, Object array, int axis, Object index) {
    Object indices = sequence_new(e, VALUE_TUPLE);
    for (int before = 0; before < axis; before++)
        sequence_add(e, indices, slice_value(e, NO_VALUE, NO_VALUE, NO_VALUE));
    sequence_add(e, indices, index);
    return index_value(e, array, indices);
}

// The length that a -1 stands for. Dims that both shapes have are cancelled first, so that
// x.reshape(n, -1) needs no division.
static Size missing_length(Elaborator *e, Shape own, Shape known) {
    for (int i = 0; i < known.rank; i++) {
        for (int j = 0; j < own.rank; j++) {
            if (known.dims[i] == own.dims[j] && known.dims[i] != SIZE_ZERO)
                known.dims[i] = own.dims[j] = SIZE_ONE;
        }
    }
    return size_settle(e->sizes, size_floor_div(e->sizes, shape_elements(e->sizes, &own),
                                                shape_elements(e->sizes, &known)));
}

static Object reshape_to(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    Shape own = shape_of(e, array), shape = {0};
    List dims = items_or_one(e, call->arguments[1]);
    if (has_lengths(array))
        return reshape_computed(e, array, dims);
    int unknown = NO_AXIS;
    for (int axis = 0; axis < (int)dims.count && !stopped(e); axis++) {
        bool inferred = size_is(e->sizes, as_size(e, dims.items[axis], "a size"), -1);
        if (inferred && unknown != NO_AXIS)
            refuse(e, "shape-mismatch", "only one size can be -1");
        unknown = inferred ? axis : unknown;
        shape_insert(e, &shape, axis, inferred ? SIZE_ONE : as_dim(e, dims.items[axis]));
    }
    if (!shape_within_limits(e, &shape))
        return NO_VALUE;
    Shape asked = shape;
    if (unknown != NO_AXIS) {
        shape.dims[unknown] = missing_length(e, own, shape);
        asked.dims[unknown] = size_constant(e->sizes, -1);
    }
    if (!size_equal(e->sizes, shape_elements(e->sizes, &own), shape_elements(e->sizes, &shape)))
        return refuse(e, "shape-mismatch", "%s cannot be reshaped to %s", describe(e, array),
                      shape_text(e, &asked));
    return kept_as_view(e, reshape(e, array, &shape));
}

static Object ravel(Elaborator *e, const Call *call) {
    Object flat = flatten(e, as_any_array(e, call->arguments[0]));
    return call->builtin->code ? array_from(e, flat, MJIT_NO_TYPE) : flat;
}

static Object transpose(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]), axes = call->arguments[1];
    int rank = shape_of(e, array).rank, order[MAX_RANK] = {0};
    List given = items_or_one(e, axes);
    if (as_axes(e, axes, rank) != (1U << rank) - 1)
        refuse(e, "axis", "a transpose of %s needs all %d of its axes", describe(e, array), rank);
    for (int axis = 0; axis < rank && !stopped(e); axis++)
        order[axis] = is_given(axes) ? as_axis(e, given.items[axis], rank) : rank - 1 - axis;
    return permute(e, array, order);
}

static Object swap_axes(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    int rank = shape_of(e, array).rank, order[MAX_RANK] = {0};
    int first = as_axis(e, or_default(call->arguments[1], -2), rank);
    int second = as_axis(e, or_default(call->arguments[2], -1), rank);
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis == first ? second : axis == second ? first : axis;
    return permute(e, array, order);
}

static Object move_axis(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    int rank = shape_of(e, array).rank, order[MAX_RANK] = {0};
    List from = items_or_one(e, call->arguments[1]), to = items_or_one(e, call->arguments[2]);
    uint32_t moved = as_axes(e, call->arguments[1], rank),
             taken = as_axes(e, call->arguments[2], rank);
    if (from.count != to.count)
        refuse(e, "axis", "%u axes cannot be moved to %u places", from.count, to.count);
    for (uint32_t i = 0; i < from.count && !stopped(e); i++)
        order[as_axis(e, to.items[i], rank)] = as_axis(e, from.items[i], rank);
    for (int axis = 0, other = 0; axis < rank && !stopped(e); axis++) {
        while (moved >> other & 1)
            other++;
        if (!(taken >> axis & 1))
            order[axis] = other++;
    }
    return permute(e, array, order);
}

static Object expand_dims(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    Shape shape = shape_of(e, array);
    uint32_t added = items_or_one(e, call->arguments[1]).count;
    for (uint32_t i = 0; i < added && !stopped(e); i++)
        shape_insert(e, &shape, 0, SIZE_ONE);
    if (!is_given(call->arguments[1]))
        refuse(e, "axis", "an axis cannot be None");
    return insert_axes(e, array, as_axes(e, call->arguments[1], shape.rank));
}

static Object squeeze(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    Shape own = shape_of(e, array), shape = {0};
    uint32_t axes = as_axes(e, call->arguments[1], own.rank);
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++) {
        NodeId length = lengths_of(array).along[axis];
        bool named = axes >> axis & 1,
             dropped = named && !length && size_is(e->sizes, own.dims[axis], 1);
        if (named && length)
            check_at_run_time(
                e, apply_to_nodes(e, OP_NE, length, index_constant(e, 1)),
                (Complaint){"shape-mismatch",
                            "a computed length is 1 here, and mjit cannot squeeze it out",
                            .fix = "name the axis, or write .ravel()"});
        if (named && !dropped && is_given(call->arguments[1]))
            refuse(e, "shape-mismatch", "axis %d of %s does not have length 1", axis,
                   describe(e, array));
        map[axis] = (AxisMap){.from = dropped ? NO_AXIS : shape.rank, .step = 1};
        if (!dropped)
            shape.dims[shape.rank++] = own.dims[axis];
    }
    return kept_as_view(e, view_through(e, array, &shape, map));
}

static Object broadcast(Elaborator *e, const Call *call) {
    Lengths lengths = {0};
    Shape shape = as_bounded_shape(e, call->arguments[1], &lengths);
    Object model = with_lengths(e, array_value(e, zeros_node(e, MJIT_BOOL, &shape)), &lengths);
    return broadcast_computed(e, as_any_array(e, call->arguments[0]), model);
}

static Object flip(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    Shape shape = shape_of(e, array);
    int fixed = call->builtin->code;
    uint32_t axes =
        as_axes(e, fixed == NO_AXIS ? call->arguments[1] : integer_value(fixed), shape.rank);
    AxisMap map[MAX_RANK];
    identity_map(map);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1 && shape.dims[axis] != SIZE_ZERO)
            map[axis] = (AxisMap){axis, size_offset(e->sizes, shape.dims[axis], -1), -1};
    return view_through(e, array, &shape, map);
}

static Object diagonal(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    Shape own = shape_of(e, array), shape = {0};
    if (own.rank < 2)
        return refuse(e, "shape-mismatch", "'%s' needs a matrix, but this is %s", e->operation,
                      describe(e, array));
    Size offset = as_size(e, or_default(call->arguments[1], 0), "a diagonal");
    bool below = size_at_most(e->sizes, offset, -1);
    AxisMap map[MAX_RANK] = {{own.rank - 2, SIZE_ZERO, 1}, {own.rank - 2, SIZE_ZERO, 1}};
    map[!below].start = size_scale(e->sizes, offset, below ? -1 : 1);
    Size rows = range_length(e, map[0].start, own.dims[0], 1),
         columns = range_length(e, map[1].start, own.dims[1], 1);
    for (int axis = 2; axis < own.rank; axis++) {
        map[axis] = (AxisMap){.from = shape.rank, .step = 1};
        shape.dims[shape.rank++] = own.dims[axis];
    }
    shape.dims[shape.rank++] = size_less(e->sizes, columns, rows) ? columns : rows;
    return view_through(e, array, &shape, map);
}

typedef enum Join { JOIN_STACK, JOIN_CONCATENATE, JOIN_ROWS, JOIN_SIDE_BY_SIDE, JOIN_COLUMNS } Join;

// Gives a part the axes that this way of joining needs.
static Object prepare_part(Elaborator *e, Object part, Join how, bool has_axis) {
    part = as_any_array(e, part);
    int rank = shape_of(e, part).rank;
    if ((how == JOIN_CONCATENATE && !has_axis) || (how == JOIN_SIDE_BY_SIDE && rank == 0))
        return flatten(e, part);
    if ((how == JOIN_ROWS || how == JOIN_COLUMNS) && rank < 2)
        return insert_axes(e, flatten(e, part), how == JOIN_ROWS ? 1 : 2);
    return part;
}

static Object join(Elaborator *e, const Call *call) {
    Join how = (Join)call->builtin->code;
    Object axis = call->arguments[1];
    List given = items_of(e, call->arguments[0]), parts = {0};
    for (uint32_t i = 0; i < given.count && spend_steps(e, 1); i++) {
        Object part = prepare_part(e, given.items[i], how, is_given(axis) || !call->given[1]);
        vec_push(e->arena, &parts, part);
    }
    if ((how == JOIN_SIDE_BY_SIDE || how == JOIN_COLUMNS) && parts.count)
        axis = integer_value(shape_of(e, parts.items[0]).rank > 1);
    return concatenate(e, parts, or_default(axis, 0), how == JOIN_STACK,
                       as_type(e, call->arguments[2], MJIT_NO_TYPE));
}

// It broadcasts along a new axis just after the given one, and merges the two.
static Object repeat(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    if (!is_given(call->arguments[2]))
        array = flatten(e, array);
    Shape merged = shape_of(e, array), wide = merged;
    int axis = as_axis(e, or_default(call->arguments[2], 0), merged.rank);
    Size times = as_dim(e, call->arguments[1]);
    if (times == SIZE_ONE || stopped(e))
        return array_from(e, array, MJIT_NO_TYPE);
    merged.dims[axis] = size_mul(e->sizes, merged.dims[axis], times);
    shape_insert(e, &wide, axis + 1, times);
    array = broadcast_to(e, insert_axes(e, array, 1U << (axis + 1)), &wide);
    return array_value(e, reshape(e, array, &merged).node);
}

const Builtin shape_builtins[] = {
    {"reshape", "a, shape...", reshape_to},
    {"ravel", "a", ravel, false},
    {"flatten", "a", ravel, true},
    {"transpose", "a, axes...=", transpose},
    {"swapaxes", "a, axis1, axis2", swap_axes},
    {"matrix_transpose", "a", swap_axes},
    {"moveaxis", "a, source, destination", move_axis},
    {"expand_dims", "a, axis", expand_dims},
    {"squeeze", "a, axis=", squeeze},
    {"broadcast_to", "array, shape", broadcast},
    {"flip", "m, axis=", flip, NO_AXIS},
    {"flipud", "m", flip, 0},
    {"fliplr", "m", flip, 1},
    {"diagonal", "a, offset=", diagonal},
    {"stack", "arrays, axis=, *, dtype=", join, JOIN_STACK},
    {"concatenate", "arrays, axis=, *, dtype=", join, JOIN_CONCATENATE},
    {"concat", "arrays, axis=, *, dtype=", join, JOIN_CONCATENATE},
    {"vstack", "arrays", join, JOIN_ROWS},
    {"hstack", "arrays", join, JOIN_SIDE_BY_SIDE},
    {"column_stack", "arrays", join, JOIN_COLUMNS},
    {"repeat", "a, repeats, axis=", repeat},
    {0}};
