// An exact f32 division, worked out in f64.
//
// A GPU's own division calls a routine of about 100 instructions for operands near the ends of the
// range, and assembling it takes milliseconds. In f64 no f32 is near an end. The quotient of two of
// them is exact in f64, or else at least 2^-49 of itself away from a tie between two f32, so one
// that is right to 52 bits rounds correctly.
#include "codegen/kernel/expand/expand.h"

Value divide_in_f64(Builder *builder, Value dividend, Value divisor) {
    Value a = build_convert(builder, dividend, MJIT_F64);
    Value b = build_convert(builder, divisor, MJIT_F64), minus_b = build1(builder, K_NEG, b);
    // The estimate has about 20 good bits, and each correction doubles them.
    Value estimate = build_approximation(builder, APPROXIMATE_RECIPROCAL, b);
    Value error = build3(builder, K_FMA, minus_b, estimate, number_like(builder, b, 1));
    Value reciprocal = build3(builder, K_FMA, estimate, error, estimate);
    Value guess = build2(builder, K_MUL, a, reciprocal);
    Value quotient =
        build3(builder, K_FMA, reciprocal, build3(builder, K_FMA, minus_b, guess, a), guess);
    // With a zero or an infinity, correcting gives NaN or loses the sign, and the estimate is
    // exact.
    Value ordinary =
        build2(builder, K_LT, number_like(builder, a, 0), build1(builder, K_ABS, quotient));
    quotient = build_select(builder, ordinary, quotient, build2(builder, K_MUL, a, estimate));
    return build_convert(builder, quotient, MJIT_F32);
}
