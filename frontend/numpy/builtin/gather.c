// Functions that read an array at computed positions: take, roll and pad.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"

#include <string.h>

// The index of `name` in `choices`, which end with a null; the first if it is None.
static int as_choice(Elaborator *e, Object name, const char *const *choices) {
    Text listed = {.arena = e->arena};
    for (int i = 0; choices[i]; i++) {
        if (!is_given(name) || (name.kind == VALUE_STRING && strcmp(name.string, choices[i]) == 0))
            return i;
        text_printf(&listed, "%s'%s'", i ? ", " : "", choices[i]);
    }
    refuse(e, "arguments", "the mode of %s() must be one of %s", e->operation,
           text_string(&listed));
    return 0;
}

static Object clamp(Elaborator *e, Object indices, Object length) {
    return binary_any(e, OP_MINIMUM, binary_any(e, OP_MAXIMUM, indices, integer_value(0)),
                      binary(e, OP_SUB, length, integer_value(1)));
}

static Object take(Elaborator *e, const Call *call) {
    enum { TAKE_PLAIN, TAKE_WRAP, TAKE_CLIP };
    Object array = as_any_array(e, call->arguments[0]), indices = call->arguments[1],
           axis = call->arguments[2];
    if (!is_given(axis))
        array = flatten(e, array);
    int along = is_given(axis) ? as_axis(e, axis, shape_of(e, array).rank) : 0;
    int mode =
        as_choice(e, call->arguments[3], (const char *const[]){"raise", "wrap", "clip", NULL});
    // Bools are the indices 0 and 1 here, and no mask.
    if (!is_sequence(indices) || indices.list->count)
        indices = is_number(indices) ? indices : as_any_array(e, indices);
    if (is_number(indices) && indices.type == MJIT_BOOL)
        indices = array_from(e, indices, MJIT_I64);
    if (mode != TAKE_PLAIN)
        indices = wrap_indices(e, indices, integer_value(0));
    if (mode == TAKE_WRAP)
        indices = binary_any(e, OP_MOD, indices, length_along(e, array, along));
    else if (mode == TAKE_CLIP)
        indices = clamp(e, indices, length_along(e, array, along));
    return array_from(e, index_along(e, array, along, indices), MJIT_NO_TYPE);
}

// The array's own indices along one axis, with its rank.
static Object axis_indices(Elaborator *e, Object array, int axis) {
    Shape shape = shape_of(e, array);
    Lengths lengths = {{lengths_of(array).along[axis]}};
    return insert_axes(e, with_lengths(e, iota(e, &(Shape){1, {shape.dims[axis]}}, 0), &lengths),
                       ((1U << shape.rank) - 1) & ~(1U << axis));
}

static Object take_along_axis(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]), indices = as_indices(e, call->arguments[1]),
           axis = call->arguments[2];
    if (call->given[2] && !is_given(axis))
        array = flatten(e, array);
    Shape shape = shape_of(e, array), picks = shape_of(e, indices);
    int along = as_axis(e, is_given(axis) ? axis : integer_value(-1), shape.rank);
    shape.dims[along] = SIZE_ONE;
    if (picks.rank != shape.rank ||
        !(has_lengths(array) || has_lengths(indices) || broadcast_with(e, &shape, &picks))) {
        refuse(e, "shape-mismatch", "indices %s do not fit %s along axis %d", describe(e, indices),
               describe(e, array), along);
        return advise(e,
                      "they need the array's rank and its other lengths, as labels[:, None] has");
    }
    Object index = sequence_new(e, VALUE_TUPLE);
    for (int own = 0; own < shape.rank; own++)
        sequence_add(e, index, own == along ? indices : axis_indices(e, array, own));
    return index_value(e, array, index);
}

// Such a shift keeps its sign, so that the planner can tell which elements are neighbours.
static bool is_short_shift(Elaborator *e, Object shift, Object length) {
    enum { LONGEST = 1024 };
    Size steps, period;
    if (!graph_is_size(e->graph, convert_value(e, shift, MJIT_I64).node, &steps) ||
        !graph_is_size(e->graph, convert_value(e, length, MJIT_I64).node, &period) ||
        !size_is_constant(e->sizes, steps))
        return false;
    int64_t number = size_peek(e->sizes, steps);
    return number > -LONGEST && number < LONGEST &&
           size_surely_at_most(e->sizes, size_scale(e->sizes, period, -1),
                               number < 0 ? number : -number);
}

static Object roll_along(Elaborator *e, Object array, Object shift, int axis) {
    Shape shape = shape_of(e, array);
    shift = as_number(e, shift);
    if (!type_is(shift.type, KIND_BITS) || shape_of(e, shift).rank)
        return refuse(e, "type-mismatch", "a shift must be an integer, but this is %s",
                      describe(e, shift));
    Object length = weak_value(e, axis_length(e, array, axis)), indices[MAX_RANK] = {0};
    for (int own = 0; own < shape.rank; own++)
        indices[own] = iota(e, &shape, own);
    shift = weaken(e, shift);
    if (is_short_shift(e, shift, length))
        indices[axis] = binary(e, OP_MOD, binary(e, OP_SUB, indices[axis], shift), length);
    else
        indices[axis] = wrap_indices(
            e, binary(e, OP_SUB, indices[axis], binary(e, OP_MOD, shift, length)), length);
    Lengths lengths = lengths_of(array);
    return with_lengths(e, gather(e, without_lengths(array), indices, &shape), &lengths);
}

static Object roll(Elaborator *e, const Call *call) {
    Object array = as_any_array(e, call->arguments[0]);
    Shape shape = shape_of(e, array);
    bool flat = !is_given(call->arguments[2]);
    List shifts = items_or_one(e, call->arguments[1]),
         axes = items_or_one(e, flat ? integer_value(0) : call->arguments[2]);
    if (shifts.count != axes.count && shifts.count != 1 && axes.count != 1)
        return refuse(e, "arguments", "roll() is given %u shifts for %u axes", shifts.count,
                      axes.count);
    if (flat)
        array = flatten(e, array);
    for (uint32_t i = 0; i < (shifts.count == 1 ? axes.count : shifts.count) && spend_steps(e, 1);
         i++)
        array = roll_along(e, array, shifts.items[i % shifts.count],
                           as_axis(e, axes.items[i % axes.count], shape_of(e, array).rank));
    return shape_of(e, array).rank == shape.rank ? array : reshape(e, array, &shape);
}

typedef enum PadMode { PAD_CONSTANT, PAD_EDGE, PAD_WRAP, PAD_REFLECT, PAD_SYMMETRIC } PadMode;

// Widths and fill values come as one for all, a (before, after) pair, or a pair for each axis.
static Object pad_setting(Elaborator *e, Object setting, int rank, int axis, int side) {
    List outer = items_or_one(e, setting);
    bool nested = outer.count && is_sequence(outer.items[0]);
    bool fits = !nested || outer.count == 1 || outer.count == (uint32_t)rank;
    List pair = nested && fits ? items_or_one(e, outer.items[outer.count == 1 ? 0 : axis]) : outer;
    if (fits && (pair.count == 1 || pair.count == 2))
        return pair.items[pair.count == 1 ? 0 : side];
    return refuse(
        e, "arguments",
        "pad() takes one number, a (before, after) pair, or a pair for each of the %d axes", rank);
}

// Where in an axis of `length` elements the padding at position `at` comes from. A margin that is
// shorter than the axis wraps once at most, which needs no division.
static Object pad_source(Elaborator *e, PadMode mode, Object at, Size length, bool short_margins) {
    if (mode == PAD_EDGE || length == SIZE_ONE)
        return clamp(e, at, weak_size(e, length));
    Size period = mode == PAD_WRAP ? length
                                   : size_offset(e->sizes, size_scale(e->sizes, length, 2),
                                                 mode == PAD_REFLECT ? -2 : 0);
    Object whole = weak_size(e, period);
    at = short_margins ? wrap_indices(e, at, whole) : binary(e, OP_MOD, at, whole);
    Object beyond =
        mode == PAD_WRAP
            ? binary(e, OP_SUB, at, whole)
            : binary(e, OP_SUB,
                     weak_size(e, size_offset(e->sizes, period, -(mode == PAD_SYMMETRIC))), at);
    return select_where(e, binary(e, OP_LT, at, weak_size(e, length)), at, beyond);
}

static Object pad_from_inside(Elaborator *e, Object array, PadMode mode, const Size *before,
                              const Shape *shape) {
    Shape own = shape_of(e, array);
    Object indices[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++) {
        Size length = own.dims[axis],
             after =
                 size_sub(e->sizes, size_sub(e->sizes, shape->dims[axis], length), before[axis]);
        indices[axis] = iota(e, shape, axis);
        if (shape->dims[axis] == length)
            continue;
        bool short_margins =
            size_less(e->sizes, before[axis], length) && size_less(e->sizes, after, length);
        indices[axis] =
            pad_source(e, mode, binary(e, OP_SUB, indices[axis], weak_size(e, before[axis])),
                       length, short_margins);
    }
    return gather(e, array, indices, shape);
}

static Object pad_with_constants(Elaborator *e, Object array, Object fills, const Size *before,
                                 const Shape *shape) {
    Shape own = shape_of(e, array);
    if (!is_given(fills))
        fills = integer_value(0);
    Object background = filled(e, is_sequence(fills) ? integer_value(0) : fills, array.type, shape);
    AxisMap map[MAX_RANK];
    identity_map(map);
    for (int axis = 0; axis < own.rank; axis++) {
        map[axis].start = before[axis];
        // Later axes win in the corners.
        for (int side = 0; side < 2 && is_sequence(fills); side++) {
            Object at = iota(e, shape, axis),
                   edge = weak_size(
                       e, size_add(e->sizes, before[axis], side ? own.dims[axis] : SIZE_ZERO));
            background = select_where(
                e, side ? binary(e, OP_LE, edge, at) : binary(e, OP_LT, at, edge),
                convert_value(e, pad_setting(e, fills, own.rank, axis, side), array.type),
                background);
        }
    }
    if (stopped(e) || shape_is_empty(e->sizes, &own))
        return background;
    return array_value(e, graph_update(e->graph, background.node, array.node, map));
}

static Object pad(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    PadMode mode = (PadMode)as_choice(
        e, call->arguments[2],
        (const char *const[]){"constant", "edge", "wrap", "reflect", "symmetric", NULL});
    if (mode != PAD_CONSTANT && is_given(call->arguments[3]))
        refuse(e, "arguments", "constant_values applies only to the mode 'constant'");
    Shape shape = shape_of(e, array);
    Size before[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        before[axis] = as_dim(e, pad_setting(e, call->arguments[1], shape.rank, axis, 0));
        Size after = as_dim(e, pad_setting(e, call->arguments[1], shape.rank, axis, 1));
        shape.dims[axis] =
            size_add(e->sizes, shape.dims[axis], size_add(e->sizes, before[axis], after));
    }
    if (!shape_within_limits(e, &shape) || shape.rank == 0)
        return array;
    return mode == PAD_CONSTANT ? pad_with_constants(e, array, call->arguments[3], before, &shape)
                                : pad_from_inside(e, array, mode, before, &shape);
}

const Builtin gather_builtins[] = {{"take", "a, indices, axis=, *, mode=", take},
                                   {"take_along_axis", "arr, indices, axis=", take_along_axis},
                                   {"roll", "a, shift, axis=", roll},
                                   {"pad", "array, pad_width, mode=, *, constant_values=", pad},
                                   {0}};
