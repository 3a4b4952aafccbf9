// Reductions and scans. Softmax, logsumexp and the variance are written out in their textbook
// two-pass forms, which graph_merge_reductions recognises and turns into one pass where that pays.
#include "frontend/numpy/builtin/builtin.h"

#include <math.h>

typedef struct Folding {
    Object array;
    uint32_t axes;
    bool keeps_dims;
} Folding;

Object reduce_axes(Elaborator *e, Reducer reducer, Object array, uint32_t axes) {
    NodeId node = as_array(e, array).node;
    return array_value(e, axes ? graph_reduce(e->graph, reducer, node, axes) : node);
}

static Folding read_folding(Elaborator *e, Object array, Object axis, Object keepdims) {
    array = as_array(e, array);
    return (Folding){array, as_axes(e, axis, shape_of(e, array).rank), as_condition(e, keepdims)};
}

static Object finish(Elaborator *e, const Folding *folding, Object result, Type type) {
    return insert_axes(e, convert_value(e, result, type), folding->keeps_dims ? folding->axes : 0);
}

static Size folded_count(Elaborator *e, const Folding *folding) {
    Shape shape = shape_of(e, folding->array);
    Size count = SIZE_ONE;
    for (int axis = 0; axis < shape.rank; axis++)
        if (folding->axes >> axis & 1)
            count = size_mul(e->sizes, count, shape.dims[axis]);
    return count;
}

static bool folds_nothing(Elaborator *e, const Folding *folding) {
    return size_is(e->sizes, folded_count(e, folding), 0);
}

static Object constant_result(Elaborator *e, const Folding *folding, Object fill, Type type) {
    Shape own = shape_of(e, folding->array), shape = {0};
    for (int axis = 0; axis < own.rank; axis++)
        if (!(folding->axes >> axis & 1))
            shape.dims[shape.rank++] = own.dims[axis];
    return finish(e, folding, filled(e, fill, type, &shape), type);
}

// The type of a sum or product, and the array in the type that it accumulates in.
static Type prepare_total(Elaborator *e, Object *array, Object dtype) {
    Type own = array->type;
    Type type = as_type(e, dtype,
                        type_is(own, KIND_UNSIGNED) ? MJIT_U64
                        : type_is(own, KIND_BITS)   ? MJIT_I64
                                                    : own);
    *array = convert_value(e, convert_value(e, *array, type),
                           type == MJIT_BOOL ? MJIT_I64 : working_type(type));
    return type;
}

static bool all_weak_integers(Object sequence) {
    bool all = is_sequence(sequence) && sequence.list->count > 0;
    for (uint32_t i = 0; all && i < sequence.list->count; i++)
        all = is_weak_integer(sequence.list->items[i]);
    return all;
}

// Python's own sum, min and max, which work item by item: prod(x.shape) is still a size.
static Object fold_items(Elaborator *e, const Call *call, Op op, List items) {
    Object result = items.count ? items.items[0] : integer_value(op == OP_MUL);
    if (result.type == MJIT_BOOL && (op == OP_ADD || op == OP_MUL))
        result = binary(e, op, integer_value(op == OP_MUL), result);
    for (uint32_t i = 1; i < items.count && spend_steps(e, 1); i++)
        result = binary(e, op, result, items.items[i]);
    // The sum of one array is a new array too.
    return call->module == MODULE_NUMPY || !result.weak ? array_from(e, result, MJIT_NO_TYPE)
                                                        : result;
}

static bool has_one_argument(const Call *call) {
    for (int i = 1; i < MAX_PARAMETERS; i++)
        if (is_given(call->arguments[i]))
            return false;
    return true;
}

static bool holds_arrays(const Elaborator *e, Object list) {
    return is_sequence(list) && list.list->count && shape_of(e, list.list->items[0]).rank > 0;
}

static Object total(Elaborator *e, const Call *call) {
    Reducer reducer = (Reducer)call->builtin->code;
    const Object *arguments = call->arguments;
    if (has_one_argument(call) &&
        (arguments[0].kind == VALUE_GENERATOR || all_weak_integers(arguments[0])))
        return fold_items(e, call, reducer == REDUCER_SUM ? OP_ADD : OP_MUL, *arguments[0].list);
    if (has_one_argument(call) && call->module == MODULE_NONE && reducer == REDUCER_SUM &&
        holds_arrays(e, arguments[0])) {
        refuse(e, "ambiguous",
               "given a list of arrays, Python's sum adds the arrays and NumPy's adds all their "
               "elements");
        return advise(e,
                      "write sum(arrays, axis=0) for the first, or np.sum(arrays) for the second");
    }
    Folding folding = read_folding(e, arguments[0], arguments[1], arguments[3]);
    Type type = prepare_total(e, &folding.array, arguments[2]);
    return finish(e, &folding, reduce_axes(e, reducer, folding.array, folding.axes), type);
}

static Object ordered_fold(Elaborator *e, const Call *call, Type type) {
    Reducer reducer = (Reducer)call->builtin->code;
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[2]);
    if (type_is(folding.array.type, KIND_COMPLEX))
        return refuse(e, "type-mismatch", "'%s' does not take %s: complex numbers have no order",
                      e->operation, describe(e, folding.array));
    if (folds_nothing(e, &folding))
        return refuse(e, "shape-mismatch", "'%s' needs at least one element, but this is %s",
                      e->operation, describe(e, folding.array));
    if (type != MJIT_NO_TYPE && !folding.axes)
        return constant_result(e, &folding, integer_value(0), type);
    Object result = reduce_axes(e, reducer, folding.array, folding.axes);
    return finish(e, &folding, result, result.type);
}

static Object extreme(Elaborator *e, const Call *call) {
    bool greatest = call->builtin->code == REDUCER_MAX;
    Op op = greatest ? OP_MAXIMUM : OP_MINIMUM;
    Object pair[] = {call->arguments[0], call->arguments[1]};
    if (has_one_argument(call) && all_weak_integers(pair[0]))
        return fold_items(e, call, op, *pair[0].list);
    if (call->module != MODULE_NONE || call->positional_count < 2)
        return ordered_fold(e, call, MJIT_NO_TYPE);
    // A scalar has no axis to reduce.
    if (is_number(pair[0]) && is_number(pair[1]) && !shape_of(e, pair[0]).rank &&
        !shape_of(e, pair[1]).rank)
        return binary(e, op, pair[0], pair[1]);
    const char *name = call->builtin->name;
    refuse(e, "ambiguous",
           "%s(a, b) compares a with b in Python, but reduces a along axis b in NumPy", name);
    return advise(e, "write %s(a, b) to compare, or %s(a, axis=b) to reduce",
                  greatest ? "maximum" : "minimum", name);
}

static Object position(Elaborator *e, const Call *call) {
    if (is_given(call->arguments[1]))
        as_integer(e, call->arguments[1], "an axis");
    return ordered_fold(e, call, MJIT_I64);
}

static Object truth(Elaborator *e, const Call *call) {
    Reducer reducer = (Reducer)call->builtin->code;
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[2]);
    if (folds_nothing(e, &folding))
        return constant_result(e, &folding, bool_value(reducer == REDUCER_MIN), MJIT_BOOL);
    return finish(e, &folding,
                  reduce_axes(e, reducer, convert_value(e, folding.array, MJIT_BOOL), folding.axes),
                  MJIT_BOOL);
}

static Object count_nonzero(Elaborator *e, const Call *call) {
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[2]);
    Object ones = convert_value(e, convert_value(e, folding.array, MJIT_BOOL), MJIT_I64);
    return finish(e, &folding, reduce_axes(e, REDUCER_SUM, ones, folding.axes), MJIT_I64);
}

// The type of a mean, and the array in the type that it accumulates in.
static Type prepare_mean(Elaborator *e, Object *array, Object dtype) {
    Type type = as_type(e, dtype, type_is(array->type, KIND_BITS) ? MJIT_F64 : array->type);
    *array = convert_value(e, *array, type_is(type, KIND_BITS) ? MJIT_F64 : working_type(type));
    return type;
}

static Object sum_divided(Elaborator *e, Object array, uint32_t axes, Object divisor) {
    Object sum = reduce_axes(e, REDUCER_SUM, array, axes);
    if (!type_is(sum.type, KIND_COMPLEX))
        return binary(e, OP_DIV, sum, convert_value(e, divisor, sum.type));
    return binary(e, OP_COMPLEX, binary(e, OP_DIV, unary(e, OP_REAL, sum), divisor),
                  binary(e, OP_DIV, unary(e, OP_IMAG, sum), divisor));
}

static Object mean(Elaborator *e, const Call *call) {
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[3]);
    Type type = prepare_mean(e, &folding.array, call->arguments[2]);
    Object count = weak_size(e, folded_count(e, &folding));
    return finish(e, &folding, sum_divided(e, folding.array, folding.axes, count), type);
}

static Object squared_magnitude(Elaborator *e, Object x) {
    if (!type_is(x.type, KIND_COMPLEX))
        return binary(e, OP_MUL, x, x);
    return binary(e, OP_ADD, squared_magnitude(e, unary(e, OP_REAL, x)),
                  squared_magnitude(e, unary(e, OP_IMAG, x)));
}

static Object spread(Elaborator *e, const Call *call) {
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[4]);
    Type type = prepare_mean(e, &folding.array, call->arguments[2]);
    Object count = weak_size(e, folded_count(e, &folding)), ddof = call->arguments[3];
    Object centre =
        insert_axes(e, sum_divided(e, folding.array, folding.axes, count), folding.axes);
    Object squares = squared_magnitude(e, binary(e, OP_SUB, folding.array, centre));
    if (is_given(ddof))
        count = binary(e, OP_MAXIMUM, binary(e, OP_SUB, count, ddof), integer_value(0));
    Object variance = sum_divided(e, squares, folding.axes, count);
    return finish(e, &folding, call->builtin->code ? unary(e, OP_SQRT, variance) : variance,
                  type_part(type));
}

// The library has the other orders.
static Object norm(Elaborator *e, const Call *call) {
    Folding folding = read_folding(e, call->arguments[0], call->arguments[2], call->arguments[3]);
    Type type = type_part(prepare_mean(e, &folding.array, NO_VALUE));
    Object sum = reduce_axes(e, REDUCER_SUM, squared_magnitude(e, folding.array), folding.axes);
    return finish(e, &folding, unary(e, OP_SQRT, sum), type);
}

// exp(x - max(x)), which cannot overflow. `peak` gets the maximum.
static Object shifted_exponentials(Elaborator *e, const Folding *folding, Object *peak) {
    if (type_is(folding->array.type, KIND_COMPLEX))
        refuse(e, "type-mismatch", "'%s' does not take %s", e->operation,
               describe(e, folding->array));
    *peak = reduce_axes(e, REDUCER_MAX, folding->array, folding->axes);
    *peak = with_derivative_of(e, *peak, NO_VALUE); // it cancels out
    return unary(e, OP_EXP,
                 binary(e, OP_SUB, folding->array, insert_axes(e, *peak, folding->axes)));
}

static Object logsumexp(Elaborator *e, const Call *call) {
    Folding folding = read_folding(e, call->arguments[0], call->arguments[1], call->arguments[2]);
    Type type = prepare_mean(e, &folding.array, NO_VALUE);
    if (folds_nothing(e, &folding))
        return constant_result(e, &folding, real_value(e, -INFINITY), type);
    Object peak,
        sum = reduce_axes(e, REDUCER_SUM, shifted_exponentials(e, &folding, &peak), folding.axes);
    // An infinite maximum is the answer, but subtracting it gave NaN.
    Object infinite = binary(e, OP_EQ, unary(e, OP_ABS, peak), real_value(e, INFINITY));
    return finish(e, &folding,
                  select_where(e, infinite, peak, binary(e, OP_ADD, unary(e, OP_LOG, sum), peak)),
                  type);
}

// Along the last axis by default; SciPy's is over all of them.
static Object softmax(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]), axis = call->arguments[1];
    if (!call->given[1] && call->module != MODULE_SCIPY && shape_of(e, array).rank)
        axis = integer_value(-1);
    Folding folding = read_folding(e, array, axis, NO_VALUE);
    Type type = prepare_mean(e, &folding.array, NO_VALUE);
    if (folds_nothing(e, &folding))
        return array_from(e, array, type);
    Object peak, weights = shifted_exponentials(e, &folding, &peak);
    Object sum = insert_axes(e, reduce_axes(e, REDUCER_SUM, weights, folding.axes), folding.axes);
    return convert_value(e, binary(e, OP_DIV, weights, sum), type);
}

static Object scan(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]), axis = call->arguments[1];
    if (!is_given(axis) || shape_of(e, array).rank == 0)
        array = flatten(e, array);
    int along = is_given(axis) ? as_axis(e, axis, shape_of(e, array).rank) : 0;
    Type type = prepare_total(e, &array, call->arguments[2]);
    NodeId node = graph_scan(e->graph, (Reducer)call->builtin->code, array.node, along);
    return convert_value(e, array_value(e, node), type);
}

static Object running_extreme(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    int along = as_axis(e, call->arguments[1], shape_of(e, array).rank);
    if (type_is(array.type, KIND_COMPLEX))
        return refuse(e, "type-mismatch", "complex numbers have no order");
    return array_value(e, graph_scan(e->graph, (Reducer)call->builtin->code, array.node, along));
}

const Builtin reduction_builtins[] = {
    {"sum", "a, axis=, dtype=, *, keepdims=", total, REDUCER_SUM},
    {"prod", "a, axis=, dtype=, *, keepdims=", total, REDUCER_PROD},
    {"min", "a, axis=, *, keepdims=", extreme, REDUCER_MIN},
    {"max", "a, axis=, *, keepdims=", extreme, REDUCER_MAX},
    {"amin", "a, axis=, *, keepdims=", extreme, REDUCER_MIN},
    {"amax", "a, axis=, *, keepdims=", extreme, REDUCER_MAX},
    {"argmin", "a, axis=, *, keepdims=", position, REDUCER_ARGMIN},
    {"argmax", "a, axis=, *, keepdims=", position, REDUCER_ARGMAX},
    {"all", "a, axis=, *, keepdims=", truth, REDUCER_MIN},
    {"any", "a, axis=, *, keepdims=", truth, REDUCER_MAX},
    {"count_nonzero", "a, axis=, *, keepdims=", count_nonzero},
    {"mean", "a, axis=, dtype=, *, keepdims=", mean},
    {"var", "a, axis=, dtype=, *, ddof=, keepdims=", spread, false},
    {"std", "a, axis=, dtype=, *, ddof=, keepdims=", spread, true},
    {"norm", "a, ord=, axis=, keepdims=", norm},
    {"logsumexp", "a, axis=, *, keepdims=", logsumexp},
    {"softmax", "a, axis=", softmax},
    {"cumsum", "a, axis=, dtype=", scan, REDUCER_SUM},
    {"cumprod", "a, axis=, dtype=", scan, REDUCER_PROD},
    {"_cummin", "a, axis", running_extreme, REDUCER_MIN},
    {"_cummax", "a, axis", running_extreme, REDUCER_MAX},
    {0}};
