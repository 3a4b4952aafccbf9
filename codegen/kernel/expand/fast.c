// f32 operations through the GPU's special function unit. Its instructions take subnormals as 0 and
// give none, so an operand near the ends of the range is scaled by a power of two and the result is
// scaled back. That is left out where the operand cannot be subnormal, as in rsqrt(x + 1e-5).
//
// The unit's logarithm and tanh are not used: the one has no relative bound near 1, and the other
// has 11 good bits.
#include "codegen/kernel/expand/expand.h"

#include <float.h>
#include <math.h>

static bool is_float_constant(const Builder *builder, Value value, double *number) {
    const Instruction *instruction = instruction_of(builder, value);
    *number = scalar_to_double(MJIT_F32, (Scalar){(uint64_t)instruction->number});
    return instruction->opcode == K_CONSTANT;
}

// What cancels against a constant leaves 0 or at least 2^-48 of it, even if it is an exact product.
static bool can_be_subnormal(const Builder *builder, Value value) {
    const Instruction *source = instruction_of(builder, value);
    double addend;
    if (source->opcode != K_ADD && source->opcode != K_FMA)
        return true;
    return !is_float_constant(builder, source->operands[source->opcode == K_ADD ? 1 : 2],
                              &addend) ||
           fabs(addend) < 0x1p-70;
}

static Value is_below_normal(Builder *builder, Value a, Value magnitude) {
    if (!can_be_subnormal(builder, a))
        return build_integer(builder, MJIT_BOOL, 0);
    return build2(builder, K_LT, magnitude, number_like(builder, a, FLT_MIN));
}

static Value scale_if(Builder *builder, Value condition, Value a, double factor) {
    return build_select(builder, condition,
                        build2(builder, K_MUL, a, number_like(builder, a, factor)), a);
}

static Value root(Builder *builder, Approximation which, Value a) {
    Value tiny = is_below_normal(builder, a, a);
    Value result = build_approximation(builder, which, scale_if(builder, tiny, a, 0x1p24));
    return scale_if(builder, tiny, result, which == APPROXIMATE_SQRT ? 0x1p-12 : 0x1p12);
}

// A subnormal result is the square of a normal one.
static Value power_of_two(Builder *builder, Value a) {
    Value tiny = build_with(builder, K_LT, a, FLT_MIN_EXP - 1);
    Value result = build_approximation(builder, APPROXIMATE_EXP2, scale_if(builder, tiny, a, 0.5));
    return build_select(builder, tiny, build2(builder, K_MUL, result, result), result);
}

static Value divide(Builder *builder, Value a, Value b) {
    double divisor;
    if (is_float_constant(builder, b, &divisor))
        return isnormal((float)divisor) && isnormal((float)(1 / divisor))
                   ? build2(builder, K_MUL, a, number_like(builder, a, 1 / divisor))
                   : NO_VALUE;
    Value magnitude = build1(builder, K_ABS, b);
    Value huge = build2(builder, K_LT, number_like(builder, b, 1 / FLT_MIN), magnitude);
    Value one = number_like(builder, b, 1), quarter = number_like(builder, b, 0.25);
    Value scale = build_select(builder, huge, quarter, one);
    Value tiny = is_below_normal(builder, b, magnitude);
    scale = build_select(builder, tiny, number_like(builder, b, 0x1p24), scale);
    Value reciprocal =
        build_approximation(builder, APPROXIMATE_RECIPROCAL, build2(builder, K_MUL, b, scale));
    return build2(builder, K_MUL, a == one ? scale : build2(builder, K_MUL, a, scale), reciprocal);
}

Value expand_approximately(Builder *builder, Op op, const Value *operands) {
    Value a = operands[0];
    if (builder->target->kind != TARGET_GPU || type_of(builder, a) != MJIT_F32)
        return NO_VALUE;
    // libdevice's own rsqrtf is this instruction, so exact maths loses nothing by it.
    if (op == OP_RSQRT)
        return root(builder, APPROXIMATE_RSQRT, a);
    if (builder->math != MATH_FAST)
        return NO_VALUE;
    switch (op) {
    case OP_DIV:
        return divide(builder, a, operands[1]);
    case OP_SQRT:
        return root(builder, APPROXIMATE_SQRT, a);
    case OP_EXP:
        return power_of_two(builder, build2(builder, K_MUL, a, number_like(builder, a, M_LOG2E)));
    case OP_EXP2:
        return power_of_two(builder, a);
    default:
        return NO_VALUE;
    }
}
