// Products of vectors and matrices: a broadcast multiplication, and a sum over the shared axis.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/lengths.h"

#include <string.h>

// Axes for insert_axes: `count` of them, from `first` on.
static uint32_t axis_run(int first, int count) {
    return ((1U << count) - 1) << first;
}

// A product of f32 is true f32 unless it asks for TF32, whose factors have 11 binary digits.
static Object factor(Elaborator *e, const Call *call, int side) {
    Object array = as_array(e, call->arguments[side]), precision = call->arguments[2];
    const char *name = precision.kind == VALUE_STRING ? precision.string : "";
    if (!is_given(precision) || strcmp(name, "highest") == 0 || strcmp(name, "float32") == 0)
        return array;
    if (strcmp(name, "tf32") != 0 && strcmp(name, "tensorfloat32") != 0)
        return refuse(e, "type-mismatch", "a product's precision is 'tf32' or 'highest'");
    return promote_types(array.type, as_array(e, call->arguments[!side]).type) == MJIT_F32
               ? unary(e, OP_TF32, convert_value(e, array, MJIT_F32))
               : array;
}

// Multiplies, and sums over the axis that is `from_end` before the last.
static Object contract(Elaborator *e, Object a, Object b, int from_end) {
    Type type = promote_types(a.type, b.type);
    Type wide = type == MJIT_BOOL ? MJIT_I64 : working_type(type);
    Object products = binary(e, OP_MUL, convert_value(e, a, wide), convert_value(e, b, wide));
    if (stopped(e))
        return NO_VALUE;
    uint32_t axes = 1U << (shape_of(e, products).rank - 1 - from_end);
    return convert_value(e, reduce_axes(e, REDUCER_SUM, products, axes), type);
}

// Holds a's last axis against the one of b that it meets.
static bool check_inner(Elaborator *e, Object a, Object b, int from_end) {
    Shape left = shape_of(e, a), right = shape_of(e, b);
    if (left.rank == 0 || right.rank == 0) {
        refuse(e, "shape-mismatch", "'%s' does not take scalars", e->operation);
        advise(e, "multiply with *");
    } else if (!size_equal(e->sizes, left.dims[left.rank - 1],
                           right.dims[right.rank - 1 - from_end])) {
        refuse(e, "shape-mismatch", "'%s' cannot multiply %s by %s: their inner lengths differ",
               e->operation, describe(e, a), describe(e, b));
    }
    return !stopped(e);
}

static Object matmul(Elaborator *e, const Call *call) {
    Object a = factor(e, call, 0), b = factor(e, call, 1);
    int left = shape_of(e, a).rank, right = shape_of(e, b).rank;
    if (!check_inner(e, a, b, right > 1))
        return NO_VALUE;
    if (right == 1)
        return contract(e, a, b, 0);
    // [..., m, k, 1] * [..., 1, k, n]
    return contract(e, insert_axes(e, a, axis_run(left, 1)),
                    left > 1 ? insert_axes(e, b, axis_run(right - 2, 1)) : b, 1);
}

// Unlike matmul, dot and inner pair every leading index of a with every one of b.
static Object dot(Elaborator *e, const Call *call) {
    Object a = factor(e, call, 0), b = factor(e, call, 1);
    int left = shape_of(e, a).rank, right = shape_of(e, b).rank;
    if (left == 0 || right == 0)
        return binary(e, OP_MUL, a, b);
    int from_end = right > 1 && call->builtin->code, leading = right - 1 - from_end;
    if (!check_inner(e, a, b, from_end))
        return NO_VALUE;
    return contract(
        e, insert_axes(e, a, axis_run(left - 1, leading) | axis_run(left + leading, from_end)), b,
        from_end);
}

static Object outer(Elaborator *e, const Call *call) {
    Object column = insert_axes(e, flatten(e, as_any_array(e, call->arguments[0])), axis_run(1, 1));
    return binary_any(e, OP_MUL, column, flatten(e, as_any_array(e, call->arguments[1])));
}

const Builtin product_builtins[] = {{"matmul", "x1, x2, *, precision=", matmul},
                                    {"dot", "a, b, *, precision=", dot, true},
                                    {"inner", "a, b, *, precision=", dot, false},
                                    {"outer", "a, b", outer},
                                    {0}};
