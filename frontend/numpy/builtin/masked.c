// The built-in functions that compute on arrays with computed lengths (elaborate/lengths.h). Each
// takes the lengths off, fills the padding with what changes nothing, calls the ordinary handler,
// and puts lengths on the result. Those that only move elements look after lengths themselves.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/mask.h"

#include <math.h>
#include <string.h>

typedef struct MaskedBuiltin {
    const char *name;
    Object (*handler)(Elaborator *e, Call *call);
    double identity; // of a reduction
} MaskedBuiltin;

static const MaskedBuiltin *find_masked(const Builtin *wanted);

static Object call_named(Elaborator *e, const char *name, Object a, Object b, Object c, Object d) {
    return run_builtin(e, &(Call){builtin_find(name), MODULE_NUMPY, 1, {a, b, c, d}, {true}});
}

static Object elementwise(Elaborator *e, Call *call) {
    if (strcmp(call->builtin->name, "where") == 0 && !is_given(call->arguments[1]))
        return call->builtin->handler(e, call);
    Lengths lengths = align_lengths(e, call->arguments, MAX_PARAMETERS);
    return with_lengths(e, call->builtin->handler(e, call), &lengths);
}

// The result has the first argument's shape, and each of its elements depends on none further on.
static Object same_shape(Elaborator *e, Call *call) {
    Object array = call->arguments[0];
    Lengths lengths = lengths_of(array);
    call->arguments[0] = without_lengths(array);
    Object result = call->builtin->handler(e, call);
    Shape before = shape_of(e, array), after = shape_of(e, result);
    if (!shape_equal(e->sizes, &before, &after))
        as_number(e, array);
    return with_lengths(e, result, &lengths);
}

static Object scan(Elaborator *e, Call *call) {
    if (!is_given(call->arguments[1]))
        call->arguments[0] = flatten(e, call->arguments[0]);
    return same_shape(e, call);
}

// `real` may be NO_NODE. An infinite `fill` saturates in an integer type.
static Object filled_outside(Elaborator *e, NodeId node, NodeId real, double fill) {
    Object array = array_value(e, node);
    Shape shape = shape_of(e, array);
    Scalar scalar =
        array.type == MJIT_BOOL ? (Scalar){fill > 0} : scalar_from_double(array.type, fill);
    NodeId padding = graph_filled(e->graph, array.type, &shape, scalar);
    return real ? array_value(e, graph_apply(e->graph, OP_SELECT, real, node, padding)) : array;
}

static Object fill_padding(Elaborator *e, Object array, uint32_t axes, double fill) {
    Shape shape = shape_of(e, array);
    Lengths lengths = lengths_of(array);
    return filled_outside(e, array.node, length_mask(e, &shape, &lengths, axes), fill);
}

static Object with_kept_lengths(Elaborator *e, Object result, Object array, uint32_t axes) {
    Lengths own = lengths_of(array), kept = {0};
    int rank = shape_of(e, array).rank;
    bool keeps_dims = shape_of(e, result).rank == rank;
    for (int axis = 0, next = 0; axis < rank; axis++) {
        if (!(axes >> axis & 1))
            kept.along[next] = own.along[axis];
        next += keeps_dims || !(axes >> axis & 1);
    }
    return with_lengths(e, result, &kept);
}

static void require_elements(Elaborator *e, Object array, uint32_t axes) {
    NodeId one = index_constant(e, 1);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        NodeId length = lengths_of(array).along[axis];
        if (axes >> axis & 1 && length && !index_at_most(e, one, length))
            check_at_run_time(e, apply_to_nodes(e, OP_LE, one, length),
                              (Complaint){"shape-mismatch", "this needs at least one element"});
    }
}

static Object reduction(Elaborator *e, Call *call) {
    double identity = find_masked(call->builtin)->identity;
    Object array = call->arguments[0];
    const char *name = call->builtin->name;
    uint32_t axes =
        as_axes(e, call->arguments[strcmp(name, "norm") ? 1 : 2], shape_of(e, array).rank);
    if (isinf(identity))
        require_elements(e, array, axes);
    Lengths lengths = lengths_of(array);
    NodeId node = array.node, real = uncompact(e, &node, 1, &lengths, axes);
    call->arguments[0] = filled_outside(e, node, real, identity);
    return with_kept_lengths(e, call->builtin->handler(e, call), array, axes);
}

// argmin and argmax take the first of equal elements, so never one of the padding.
static Object position(Elaborator *e, Call *call) {
    double identity = find_masked(call->builtin)->identity;
    Object array = call->arguments[0];
    if (!is_given(call->arguments[1]) && !as_condition(e, call->arguments[2]))
        array = flatten(e, array);
    uint32_t axes = as_axes(e, call->arguments[1], shape_of(e, array).rank);
    if (__builtin_popcount(axes) > 1)
        as_number(e, array);
    require_elements(e, array, axes);
    call->arguments[0] = fill_padding(e, array, axes, identity);
    return with_kept_lengths(e, call->builtin->handler(e, call), array, axes);
}

static Object element_count(Elaborator *e, Object array, uint32_t axes) {
    Object count = integer_value(1);
    for (int axis = 0; axis < shape_of(e, array).rank; axis++)
        if (axes >> axis & 1)
            count = binary(e, OP_MUL, count, length_along(e, array, axis));
    return count;
}

static Type mean_type(Elaborator *e, Object array, Object dtype) {
    return as_type(e, dtype, type_is(array.type, KIND_BITS) ? MJIT_F64 : array.type);
}

static Type wide_type(Type type) {
    return type_is(type, KIND_BITS) ? MJIT_F64 : working_type(type);
}

static Object mean(Elaborator *e, Call *call) {
    Object array = call->arguments[0], axis = call->arguments[1];
    Type type = mean_type(e, array, call->arguments[2]);
    Object sum = call_named(e, "sum", array, axis, type_value(wide_type(type)), call->arguments[3]);
    Object count = element_count(e, array, as_axes(e, axis, shape_of(e, array).rank));
    return array_from(e, binary_any(e, OP_DIV, sum, count), type);
}

static Object applied(Elaborator *e, const char *name, Object x) {
    return call_named(e, name, x, NO_VALUE, NO_VALUE, NO_VALUE);
}

static Object variance(Elaborator *e, Call *call) {
    Object array = call->arguments[0], axis = call->arguments[1], ddof = call->arguments[3];
    Type type = mean_type(e, array, call->arguments[2]);
    array = array_from(e, array, wide_type(type));
    Object gap = binary_any(e, OP_SUB, array,
                            call_named(e, "mean", array, axis, NO_VALUE, bool_value(true)));
    Object squares = applied(e, "real", binary_any(e, OP_MUL, gap, applied(e, "conj", gap)));
    Object count = element_count(e, array, as_axes(e, axis, shape_of(e, array).rank));
    if (is_given(ddof))
        count = binary(e, OP_MAXIMUM, binary(e, OP_SUB, count, ddof), integer_value(0));
    Object sum = call_named(e, "sum", squares, axis, NO_VALUE, call->arguments[4]);
    Object result = binary_any(e, OP_DIV, sum, convert_value(e, count, sum.type));
    return array_from(e, call->builtin->code ? applied(e, "sqrt", result) : result,
                      type_part(type));
}

// Padding of -inf has no weight. SciPy's default is all axes, and softmax's otherwise the last.
static Object exponential(Elaborator *e, Call *call) {
    bool keeps_shape = strcmp(call->builtin->name, "softmax") == 0;
    Object array = call->arguments[0];
    array = array_from(e, array, mean_type(e, array, NO_VALUE));
    bool is_last = keeps_shape && !call->given[1] && call->module != MODULE_SCIPY;
    uint32_t axes =
        as_axes(e, is_last ? integer_value(-1) : call->arguments[1], shape_of(e, array).rank);
    call->arguments[0] = fill_padding(e, array, axes, -INFINITY);
    return with_kept_lengths(e, call->builtin->handler(e, call), array, keeps_shape ? 0 : axes);
}

// The padding is the greatest value, and a stable sort leaves it behind the real elements.
static Object sort(Elaborator *e, Call *call) {
    Object array = call->arguments[0], axis = call->arguments[1];
    if (call->given[1] && !is_given(axis))
        array = flatten(e, array);
    int along = as_axis(e, is_given(axis) ? axis : integer_value(-1), shape_of(e, array).rank);
    call->arguments[0] =
        fill_padding(e, array, 1U << along, type_is(array.type, KIND_FLOAT) ? NAN : INFINITY);
    return with_kept_lengths(e, call->builtin->handler(e, call), array, 0);
}

static Object top_k(Elaborator *e, Call *call) {
    Object array = call->arguments[0];
    int last = shape_of(e, array).rank - 1;
    Lengths lengths = lengths_of(array);
    if (lengths.along[last])
        check_at_run_time(
            e,
            apply_to_nodes(e, OP_LE, index_node(e, call->arguments[1], "k"), lengths.along[last]),
            (Complaint){"shape-mismatch", "top_k wants more elements than there are"});
    call->arguments[0] = fill_padding(e, array, 1U << last, -INFINITY);
    Object pair = call->builtin->handler(e, call);
    lengths.along[last] = NO_NODE;
    for (int i = 0; i < 2 && !stopped(e); i++)
        pair.list->items[i] = with_lengths(e, pair.list->items[i], &lengths);
    return pair;
}

// Products of vectors and matrices.
static Object product(Elaborator *e, Call *call) {
    Object *pair = call->arguments;
    for (int i = 0; i < 2; i++)
        pair[i] = as_any_array(e, pair[i]);
    int left = shape_of(e, pair[0]).rank, right = shape_of(e, pair[1]).rank;
    bool is_matmul = strcmp(call->builtin->name, "matmul") == 0;
    if ((left == 0 || right == 0) && !is_matmul)
        return binary_any(e, OP_MUL, pair[0], pair[1]);
    int greatest_rank = is_matmul ? MAX_RANK : strcmp(call->builtin->name, "dot") == 0 ? 2 : 1;
    if (left == 0 || right == 0 || right > greatest_rank)
        return call->builtin->handler(e, call);
    require_same_length(e, axis_length(e, pair[0], left - 1),
                        axis_length(e, pair[1], right > 1 ? right - 2 : 0));
    if (right > 1)
        pair[0] = insert_axes(e, pair[0], 1U << left);
    if (right > 2 && left > 1)
        pair[1] = insert_axes(e, pair[1], 1U << (right - 2));
    Type type = promote_types(pair[0].type, pair[1].type);
    Type wide = type == MJIT_BOOL ? MJIT_I64 : working_type(type);
    Lengths lengths = align_lengths(e, pair, 2);
    Object terms =
        binary(e, OP_MUL, convert_value(e, pair[0], wide), convert_value(e, pair[1], wide));
    return call_named(e, "sum", with_lengths(e, terms, &lengths),
                      integer_value(right > 1 ? -2 : -1), type_value(type), NO_VALUE);
}

static Object flip(Elaborator *e, Call *call) {
    int fixed_axis = call->builtin->code;
    Object array = call->arguments[0];
    uint32_t axes =
        as_axes(e, fixed_axis == NO_AXIS ? call->arguments[1] : integer_value(fixed_axis),
                shape_of(e, array).rank);
    Object backwards = slice_value(e, NO_VALUE, NO_VALUE, integer_value(-1));
    for (int axis = 0; axes >> axis; axis++)
        if (axes >> axis & 1)
            array = index_along(e, array, axis, backwards);
    return array;
}

// clang-format off
static const MaskedBuiltin masked_builtins[] = {
    {"sum", reduction, 0}, {"any", reduction, 0}, {"count_nonzero", reduction, 0},
    {"norm", reduction, 0}, {"prod", reduction, 1}, {"all", reduction, 1},
    {"min", reduction, INFINITY}, {"amin", reduction, INFINITY}, {"argmin", position, INFINITY},
    {"max", reduction, -INFINITY}, {"amax", reduction, -INFINITY}, {"argmax", position, -INFINITY},
    {"mean", mean}, {"var", variance}, {"std", variance},
    {"logsumexp", exponential}, {"softmax", exponential},
    {"cumsum", scan}, {"cumprod", scan}, {"_cummin", scan}, {"_cummax", scan},
    {"sort", sort}, {"argsort", sort}, {"top_k", top_k},
    {"matmul", product}, {"dot", product}, {"inner", product},
    {"flip", flip}, {"flipud", flip}, {"fliplr", flip},
    {"zeros_like", same_shape}, {"empty_like", same_shape}, {"ones_like", same_shape},
    {"full_like", same_shape}, {"tril", same_shape}, {"triu", same_shape},
    {"bitcast", same_shape}};
// clang-format on

static const MaskedBuiltin *find_masked(const Builtin *wanted) {
    static const MaskedBuiltin any_elementwise = {"", elementwise};
    if (is_elementwise(wanted))
        return &any_elementwise;
    for (size_t i = 0; i < COUNT_OF(masked_builtins); i++)
        if (strcmp(masked_builtins[i].name, wanted->name) == 0)
            return &masked_builtins[i];
    return NULL;
}

Object run_builtin(Elaborator *e, Call *call) {
    bool any = false;
    // Python's own sum of a list adds its items, where NumPy's makes an array of it.
    for (int i = 0; i < MAX_PARAMETERS; i++)
        any |= (call->module == MODULE_NUMPY ? holds_lengths : has_lengths)(call->arguments[i]);
    const MaskedBuiltin *masked = any ? find_masked(call->builtin) : NULL;
    if (masked && holds_lengths(call->arguments[0]))
        call->arguments[0] = as_any_array(e, call->arguments[0]);
    bool has_two = masked && (masked->handler == elementwise || masked->handler == product);
    return masked && !stopped(e) && (has_two || has_lengths(call->arguments[0]))
               ? masked->handler(e, call)
               : call->builtin->handler(e, call);
}
