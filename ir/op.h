// The graph's operations. The enum, the names and the type rules all come from these lists.
#ifndef MJIT_IR_OP_H
#define MJIT_IR_OP_H

#include "support/type.h"

typedef enum OpResult {
    RESULT_SAME,    // the operands' type, which they share
    RESULT_BOOL,    // a comparison
    RESULT_PART,    // the type of a complex operand's parts, else the same
    RESULT_COMPLEX, // the complex type made of the operands'
    RESULT_CHOSEN   // named by whoever builds the node
} OpResult;

// An exact operation gives the same bits everywhere on real types; a library one keeps to a bound.
typedef enum OpAccuracy { ACCURACY_EXACT, ACCURACY_LIBRARY } OpAccuracy;

// Each elementwise operation means what NumPy's function of that name means, with the edge cases of
// docs/language.md. f16 and bf16 are computed in f32 and rounded.

// id, name, operands, the kinds that it takes, result, rough cost in instructions.
// clang-format off
#define EXACT_OPS(X) \
    X(ADD, "add", 2, NUMBER, SAME, 1) \
    X(SUB, "sub", 2, NUMBER, SAME, 1) \
    X(MUL, "mul", 2, NUMBER, SAME, 1) \
    X(DIV, "div", 2, INEXACT, SAME, 20) \
    X(FLOOR_DIV, "floor_divide", 2, REAL, SAME, 60) \
    X(MOD, "mod", 2, REAL, SAME, 50) \
    X(FMOD, "fmod", 2, REAL, SAME, 50) \
    X(FMA, "fma", 3, FLOAT, SAME, 1) \
    X(NEG, "neg", 1, NUMBER, SAME, 1) \
    X(ABS, "abs", 1, NUMBER, PART, 1) \
    X(SIGN, "sign", 1, NUMBER, SAME, 4) \
    X(COPYSIGN, "copysign", 2, FLOAT, SAME, 1) \
    X(FLOOR, "floor", 1, FLOAT, SAME, 1) \
    X(CEIL, "ceil", 1, FLOAT, SAME, 1) \
    X(TRUNC, "trunc", 1, FLOAT, SAME, 1) \
    X(RINT, "rint", 1, FLOAT, SAME, 1) \
    X(TF32, "tf32", 1, FLOAT, SAME, 4) /* rounds an f32 to 11 binary digits, a tie away from 0 */ \
    X(SQRT, "sqrt", 1, INEXACT, SAME, 15) \
    X(MINIMUM, "minimum", 2, ORDERED, SAME, 1) \
    X(MAXIMUM, "maximum", 2, ORDERED, SAME, 1) \
    X(FMIN, "fmin", 2, FLOAT, SAME, 3) \
    X(FMAX, "fmax", 2, FLOAT, SAME, 3) \
    X(AND, "and", 2, BITS, SAME, 1) \
    X(OR, "or", 2, BITS, SAME, 1) \
    X(XOR, "xor", 2, BITS, SAME, 1) \
    X(NOT, "not", 1, BITS, SAME, 1) \
    X(SHL, "shl", 2, INTEGER, SAME, 2) \
    X(SHR, "shr", 2, INTEGER, SAME, 2) \
    X(LT, "lt", 2, ORDERED, BOOL, 1) \
    X(LE, "le", 2, ORDERED, BOOL, 1) \
    X(EQ, "eq", 2, ANY, BOOL, 1) \
    X(NE, "ne", 2, ANY, BOOL, 1) \
    X(SELECT, "select", 3, ANY, SAME, 1) /* the first operand is a bool */ \
    X(CAST, "cast", 1, ANY, CHOSEN, 1) \
    X(BITCAST, "bitcast", 1, REAL, CHOSEN, 0) /* to a real type of the same size */ \
    X(REAL, "real", 1, COMPLEX, PART, 0) \
    X(IMAG, "imag", 1, COMPLEX, PART, 0) \
    X(COMPLEX, "complex", 2, FLOAT, COMPLEX, 0)

// id, C's name, operands, the kinds that it takes, rough cost in instructions.
// The name does the rest: programs call the operation by it, and it finds the function in the C
// library, in libdevice and in libclc. cmake/builtin_math.cmake reads these rows as text.
#define LIBRARY_OPS(X) \
    X(POW, pow, 2, NUMBER, 100) /* exact on integers */ \
    X(RSQRT, rsqrt, 1, INEXACT, 5) \
    X(CBRT, cbrt, 1, FLOAT, 20) \
    X(EXP, exp, 1, INEXACT, 10) \
    X(EXP2, exp2, 1, FLOAT, 5) \
    X(EXPM1, expm1, 1, INEXACT, 25) \
    X(LOG, log, 1, INEXACT, 25) \
    X(LOG2, log2, 1, FLOAT, 25) \
    X(LOG10, log10, 1, FLOAT, 25) \
    X(LOG1P, log1p, 1, INEXACT, 30) \
    X(SIN, sin, 1, INEXACT, 100) \
    X(COS, cos, 1, INEXACT, 100) \
    X(TAN, tan, 1, INEXACT, 100) \
    X(ASIN, asin, 1, FLOAT, 30) \
    X(ACOS, acos, 1, FLOAT, 30) \
    X(ATAN, atan, 1, FLOAT, 30) \
    X(ATAN2, atan2, 2, FLOAT, 60) \
    X(SINH, sinh, 1, INEXACT, 30) \
    X(COSH, cosh, 1, INEXACT, 20) \
    X(TANH, tanh, 1, INEXACT, 20) \
    X(ASINH, asinh, 1, FLOAT, 50) \
    X(ACOSH, acosh, 1, FLOAT, 50) \
    X(ATANH, atanh, 1, FLOAT, 40) \
    X(ERF, erf, 1, FLOAT, 25) \
    X(ERFC, erfc, 1, FLOAT, 50) \
    X(HYPOT, hypot, 2, FLOAT, 30)

// ir/graph.h, ir/region.h and ir/gradient/gradient.h say what each of these does.
#define STRUCTURAL_OPS(X) \
    X(INVALID, "invalid") X(INPUT, "input") X(CONSTANT, "constant") X(SIZE, "size") X(IOTA, "iota") \
    X(VIEW, "view") X(RESHAPE, "reshape") X(CONCAT, "concat") X(UPDATE, "update") \
    X(GATHER, "gather") X(REDUCE, "reduce") X(SCAN, "scan") \
    X(DYNAMIC_SLICE, "dynamic_slice") X(DYNAMIC_UPDATE, "dynamic_update") X(NOTICE, "notice") \
    X(SCATTER, "scatter") X(SORT, "sort") X(UNSET, "unset") X(MARK, "mark") \
    X(REGION, "region") X(CARRY, "carry") X(LOOP, "loop") X(RESULT, "result")
// clang-format on

#define OP_ID(id, ...) OP_##id,
typedef enum Op { STRUCTURAL_OPS(OP_ID) EXACT_OPS(OP_ID) LIBRARY_OPS(OP_ID) OP_COUNT } Op;
#undef OP_ID

enum { TF32_LOST = 1 << 13 }; // the weight of the lowest bit that it keeps

typedef struct OpInfo {
    const char *name;
    int arity; // 0 for a structural operation
    TypeKind takes;
    OpResult result;
    OpAccuracy accuracy;
    int cost;
} OpInfo;

const OpInfo *op_info(Op op);

static inline bool op_is_elementwise(Op op) {
    return op_info(op)->arity > 0;
}

// A view, a reshape, a concatenation, an update or a gather.
static inline bool op_only_moves(Op op) {
    return op >= OP_VIEW && op <= OP_GATHER;
}

// The type that f16 and bf16 are computed and accumulated in; any other is its own.
static inline Type working_type(Type type) {
    return type_is_half(type) ? MJIT_F32 : type;
}

#endif
