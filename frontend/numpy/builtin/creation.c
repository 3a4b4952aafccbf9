// Functions that make arrays. None takes memory: each is a constant or an iota, with arithmetic.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/view.h"

#include <math.h>
#include <string.h>

Object filled(Elaborator *e, Object fill, Type type, const Shape *shape) {
    return array_value(e, broadcast_to(e, convert_value(e, fill, type), shape).node);
}

Object array_from(Elaborator *e, Object value, Type type) {
    if (is_buffered(value))
        value = buffered_array(e, value);
    if (!is_sequence(value)) {
        Lengths lengths = lengths_of(value);
        value = without_lengths(value);
        value = type == MJIT_NO_TYPE ? as_array(e, value) : convert_value(e, value, type);
        return with_lengths(e, array_value(e, value.node), &lengths);
    }
    if (!value.list->count)
        return filled(e, integer_value(0), type == MJIT_NO_TYPE ? MJIT_F64 : type,
                      &(Shape){.rank = 1});
    if (!descend(e))
        return array_value(e, NO_NODE);
    // Inner lists get the type directly, so that their integers are checked against it.
    List rows = {0};
    for (uint32_t i = 0; i < value.list->count && spend_steps(e, 1); i++) {
        Object row = array_from(e, value.list->items[i], type);
        vec_push(e->arena, &rows, row);
    }
    e->depth--;
    return concatenate(e, rows, integer_value(0), true, type);
}

// The library's functions give scalars where NumPy's do, whatever they are written with.
static Object made_array(Elaborator *e, Object value) {
    return e->library_call ? value : as_mutable(e, value);
}

static Object array(Elaborator *e, const Call *call) {
    Object source = call->arguments[0];
    Type type = as_type(e, call->arguments[1], MJIT_NO_TYPE);
    bool copies = call->given[2] ? as_condition(e, call->arguments[2]) : call->builtin->code;
    if (!copies && source.kind == VALUE_ARRAY && (type == MJIT_NO_TYPE || type == source.type))
        return made_array(e, as_any_array(e, source));
    Object copy = array_from(e, source, type);
    // The methods of a scalar give scalars.
    bool is_method =
        strcmp(call->builtin->name, "astype") == 0 || strcmp(call->builtin->name, "copy") == 0;
    return is_method && !is_mutable(source) ? copy : made_array(e, copy);
}

static Object bitcast(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    Type type = as_type(e, call->arguments[1], array.type);
    if (stopped(e))
        return NO_VALUE;
    if (type_bytes(type) != type_bytes(array.type) || type_is(type, KIND_COMPLEX) ||
        type_is(array.type, KIND_COMPLEX))
        return refuse(e, "unsupported",
                      "mjit cannot read %s as %s: the two must be real types of one size",
                      type_name(array.type), type_name(type));
    bool has_bool = type == MJIT_BOOL || array.type == MJIT_BOOL;
    return array_value(e, (has_bool ? graph_cast : graph_bitcast)(e->graph, array.node, type));
}

Size greatest_extent(Elaborator *e, NodeId length) {
    Size extent;
    if (!index_bound(e, length, true, &extent) || size_peek(e->sizes, extent) >= INT32_MAX)
        extent = as_size(e, weak_value(e, length), "a size");
    return range_length(e, SIZE_ZERO, extent, 1);
}

Shape as_bounded_shape(Elaborator *e, Object value, Lengths *lengths) {
    Shape shape = {0};
    List dims = items_or_one(e, value);
    for (uint32_t axis = 0; axis < dims.count && !stopped(e); axis++) {
        if (!is_computed(e, dims.items[axis])) {
            shape_insert(e, &shape, shape.rank, as_dim(e, dims.items[axis]));
            continue;
        }
        NodeId length = index_node(e, dims.items[axis], "a size"), zero = index_constant(e, 0);
        shape_insert(e, &shape, shape.rank, greatest_extent(e, length));
        if (!index_at_most(e, zero, length))
            check_at_run_time(
                e, apply_to_nodes(e, OP_LE, zero, length),
                (Complaint){"shape-mismatch", "a size cannot be negative, and this is ", length});
        lengths->along[axis] = index_max(e, length, zero);
    }
    shape_within_limits(e, &shape);
    return shape;
}

// `code` is what zeros and ones fill with.
static Object uniform_array(Elaborator *e, const Call *call) {
    Lengths lengths = {0};
    Shape shape = as_bounded_shape(e, call->arguments[0], &lengths);
    if (is_weak_integer(call->arguments[1])) {
        refuse(e, "arguments", "the shape is one argument");
        return advise(e, "write %s((rows, columns))", call->builtin->name);
    }
    Type type = as_type(e, call->arguments[1], MJIT_F64);
    Object array = made_array(e, filled(e, integer_value(call->builtin->code), type, &shape));
    return with_lengths(e, array, &lengths);
}

static Object full(Elaborator *e, const Call *call) {
    Lengths lengths = {0};
    Object fill = array_from(e, call->arguments[1], as_type(e, call->arguments[2], MJIT_NO_TYPE));
    Shape shape = shape_of(e, fill).rank ? as_shape(e, call->arguments[0])
                                         : as_bounded_shape(e, call->arguments[0], &lengths);
    return with_lengths(e, filled(e, fill, fill.type, &shape), &lengths);
}

static Object filled_like(Elaborator *e, Object model, Object fill, Object dtype,
                          Object shape_given) {
    model = as_array(e, model);
    Shape shape = is_given(shape_given) ? as_shape(e, shape_given) : shape_of(e, model);
    return filled(e, fill, as_type(e, dtype, model.type), &shape);
}

static Object uniform_like(Elaborator *e, const Call *call) {
    return filled_like(e, call->arguments[0], integer_value(call->builtin->code),
                       call->arguments[1], call->arguments[2]);
}

static Object full_like(Elaborator *e, const Call *call) {
    return filled_like(e, call->arguments[0], call->arguments[1], call->arguments[2],
                       call->arguments[3]);
}

// start + i * step, leaving out what changes nothing.
static Object progression(Elaborator *e, Size count, Object start, Object step, Type type) {
    Object values = convert_value(e, iota(e, &(Shape){1, {count}}, 0), type);
    if (step.kind != VALUE_LITERAL || step.integer != 1)
        values = binary(e, OP_MUL, values, step);
    return start.kind == VALUE_LITERAL && start.integer == 0 ? values
                                                             : binary(e, OP_ADD, values, start);
}

// NumPy rounds the first two values to the type, and goes on by their difference.
static Object float_range(Elaborator *e, Object start, Object stop, Object step, Type type) {
    double distance = as_real(e, stop, "the stop") - as_real(e, start, "the start");
    double count = ceil(distance / as_real(e, step, "the step"));
    if (!(fabs(count) < 0x1p62))
        return refuse(e, "limit", "this range has no finite length");
    Object second = binary(e, OP_ADD, convert_value(e, start, MJIT_F64), step),
           first = convert_value(e, start, type);
    Type wide = working_type(type);
    Object gap = binary(e, OP_SUB, convert_value(e, convert_value(e, second, type), wide),
                        convert_value(e, first, wide));
    return convert_value(
        e,
        progression(e, size_constant(e->sizes, count > 0 ? (int64_t)count : 0), first, gap, wide),
        type);
}

static Object computed_range(Elaborator *e, const Object *bounds, Type type) {
    NodeId start = index_node(e, bounds[0], "the start");
    int64_t step = as_step(e, bounds[2]);
    NodeId count = index_count(e, start, index_node(e, bounds[1], "the stop"), step);
    Lengths lengths = {0};
    if (!index_is_size(e, count, &(Size){0}))
        lengths.along[0] = index_max(e, count, index_constant(e, 0));
    Object values = progression(e, greatest_extent(e, count), weak_value(e, start),
                                integer_value(step), MJIT_I64);
    return with_lengths(e, convert_value(e, values, type), &lengths);
}

static Object arange(Elaborator *e, const Call *call) {
    const Object *arguments = call->arguments;
    bool has_both = is_given(arguments[0]) && is_given(arguments[1]);
    Object bounds[] = {as_number(e, has_both ? arguments[0] : integer_value(0)),
                       as_number(e, is_given(arguments[1]) ? arguments[1] : arguments[0]),
                       as_number(e, is_given(arguments[2]) ? arguments[2] : integer_value(1))};
    bool integers = true;
    for (int i = 0; i < 3; i++)
        integers &= type_is(bounds[i].type, KIND_BITS);
    Type type = as_type(e, arguments[3], integers ? MJIT_I64 : MJIT_F64);
    if (!integers)
        return float_range(e, bounds[0], bounds[1], bounds[2], type);
    if (is_computed(e, bounds[0]) || is_computed(e, bounds[1]))
        return computed_range(e, bounds, type);
    Size start = as_size(e, bounds[0], "the start"), stop = as_size(e, bounds[1], "the stop");
    int64_t step = as_step(e, bounds[2]);
    Size count = range_length(e, start, stop, step);
    return convert_value(
        e, progression(e, count, weak_size(e, start), integer_value(step), MJIT_I64), type);
}

static Object linspace(Elaborator *e, const Call *call) {
    Object ends[] = {as_number(e, call->arguments[0]), as_number(e, call->arguments[1]),
                     real_value(e, 0)};
    Type type = result_type(ends, 3), wanted = as_type(e, call->arguments[4], type);
    Size count = as_dim(e, is_given(call->arguments[2]) ? call->arguments[2] : integer_value(50));
    bool endpoint = !is_given(call->arguments[3]) || as_condition(e, call->arguments[3]);
    Object start = convert_value(e, ends[0], type), stop = convert_value(e, ends[1], type);
    Object step = binary(e, OP_SUB, stop, start),
           intervals = weak_size(e, size_offset(e->sizes, count, -endpoint));
    bool several = !size_at_most(e->sizes, count, 1);
    if (several)
        step = binary(e, OP_DIV, step, intervals);
    // The ends may be arrays, whose axes follow the new one.
    Object at =
        insert_axes(e, iota(e, &(Shape){1, {count}}, 0), ((1U << shape_of(e, step).rank) - 1) << 1);
    Object values = binary(e, OP_ADD, binary(e, OP_MUL, convert_value(e, at, type), step), start);
    if (several && endpoint)
        values = select_where(e, binary(e, OP_EQ, at, intervals), stop, values);
    return convert_value(e, type_is(wanted, KIND_INTEGER) ? unary(e, OP_FLOOR, values) : values,
                         wanted);
}

// How far each element of a matrix is above diagonal k.
static Object above_diagonal(Elaborator *e, const Shape *shape, Object k) {
    Object offset =
        binary(e, OP_SUB, iota(e, shape, shape->rank - 1), iota(e, shape, shape->rank - 2));
    return is_given(k) ? binary(e, OP_SUB, offset, weak_value(e, index_node(e, k, "a diagonal")))
                       : offset;
}

static Object eye(Elaborator *e, const Call *call) {
    const Object *arguments = call->arguments;
    bool square = call->builtin->code;
    Shape shape = {
        2, {as_dim(e, arguments[0]), as_dim(e, arguments[!square && is_given(arguments[1])])}};
    Object ones = binary(e, OP_EQ, above_diagonal(e, &shape, arguments[2]), integer_value(0));
    return convert_value(e, ones, as_type(e, arguments[square ? 1 : 3], MJIT_F64));
}

static Object triangle(Elaborator *e, const Call *call) {
    Object matrix = as_array(e, call->arguments[0]), zero = integer_value(0);
    Shape shape = shape_of(e, matrix);
    if (shape.rank < 2)
        return refuse(e, "shape-mismatch", "'%s' needs a matrix, but this is %s", e->operation,
                      describe(e, matrix));
    Object above = above_diagonal(e, &shape, call->arguments[1]);
    Object kept =
        call->builtin->code ? binary(e, OP_LE, zero, above) : binary(e, OP_LE, above, zero);
    return select_where(e, kept, matrix, convert_value(e, zero, matrix.type));
}

const Builtin creation_builtins[] = {
    {"array", "object, dtype=, *, copy=", array, true},
    {"asarray", "a, dtype=, *, copy=", array, false},
    {"ascontiguousarray", "a, dtype=", array, false},
    {"astype", "a, dtype, *, copy=", array, true},
    {"copy", "a", array, true},
    {"bitcast", "x, dtype", bitcast},
    {"zeros", "shape, dtype=", uniform_array, 0},
    {"empty", "shape, dtype=", uniform_array, 0},
    {"ones", "shape, dtype=", uniform_array, 1},
    {"full", "shape, fill_value, dtype=", full},
    {"zeros_like", "a, dtype=, *, shape=", uniform_like, 0},
    {"empty_like", "a, dtype=, *, shape=", uniform_like, 0},
    {"ones_like", "a, dtype=, *, shape=", uniform_like, 1},
    {"full_like", "a, fill_value, dtype=, *, shape=", full_like},
    {"arange", "start=, stop=, step=, dtype=", arange},
    {"linspace", "start, stop, num=, endpoint=, *, dtype=", linspace},
    {"eye", "N, M=, k=, dtype=", eye, false},
    {"identity", "n, dtype=", eye, true},
    {"tril", "m, k=", triangle, false},
    {"triu", "m, k=", triangle, true},
    {0}};
