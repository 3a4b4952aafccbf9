// Integers are computed here, on 64 bits that are then cut to the type. Floats go to ir/scalar.h.
#include "codegen/kernel/evaluate.h"

#include <math.h>

Format format_of(Type type) {
    Format format = {.type = type, .is_float = type_is(type, KIND_FLOAT)};
    format.width = type == MJIT_BOOL ? 1 : 8 * type_bytes(type);
    format.ones = format.width >= 64 ? UINT64_MAX : (UINT64_C(1) << format.width) - 1;
    format.sign = type_is(type, KIND_SIGNED) ? format.ones ^ (format.ones >> 1) : 0;
    return format;
}

static bool divide(Opcode opcode, const Format *format, uint64_t a, uint64_t b, uint64_t *result) {
    if (b == 0 || (format->sign && a == format->sign && b == format->ones))
        return false;
    int64_t x = format_extend(format, a), y = format_extend(format, b);
    if (format->sign)
        *result = (uint64_t)(opcode == K_DIV ? x / y : x % y);
    else
        *result = opcode == K_DIV ? a / b : a % b;
    return true;
}

static bool shift(Opcode opcode, const Format *format, uint64_t a, uint64_t b, uint64_t *result) {
    if (b >= (uint64_t)format->width)
        return false;
    if (opcode == K_SHL)
        *result = a << b;
    else
        *result = format->sign ? (uint64_t)(format_extend(format, a) >> b) : a >> b;
    return true;
}

static inline bool integer_lane(Opcode opcode, const Format *format, uint64_t a, uint64_t b,
                                uint64_t *result) {
    // Flipping the sign bit makes the unsigned order the right one.
    bool less = (a ^ format->sign) < (b ^ format->sign);
    // clang-format off
    switch (opcode) {
    case K_ADD: *result = a + b; return true;
    case K_SUB: *result = a - b; return true;
    case K_MUL: *result = a * b; return true;
    case K_MIN: *result = less ? a : b; return true;
    case K_MAX: *result = less ? b : a; return true;
    case K_AND: *result = a & b; return true;
    case K_OR: *result = a | b; return true;
    case K_XOR: *result = a ^ b; return true;
    case K_LT: *result = less; return true;
    case K_LE: *result = less || a == b; return true;
    case K_EQ: *result = a == b; return true;
    case K_NE: *result = a != b; return true;
    case K_DIV: case K_REM: return divide(opcode, format, a, b, result);
    case K_SHL: case K_SHR: return shift(opcode, format, a, b, result);
    default: return false;
    }
    // clang-format on
}

static bool convert_lane(const Format *to, const Format *from, uint64_t a, uint64_t *result) {
    if (!to->is_float && !from->is_float) {
        *result = (uint64_t)format_extend(from, a);
        return true;
    }
    Scalar operand = {a};
    *result = scalar_apply(OP_CAST, to->type, from->type, &operand).bits;
    if (to->is_float)
        return true;
    double whole = trunc(scalar_to_double(from->type, operand));
    return whole >= -(double)to->sign && whole < ldexp(1, to->width - (to->sign != 0));
}

static uint64_t flush_subnormal(uint64_t f32_bits) {
    return f32_bits & 0x7f800000 ? f32_bits : f32_bits & 0x80000000;
}

// As a GPU would with no error but the flushing.
static uint64_t approximate_lane(Approximation which, uint64_t a) {
    static const Op ops[] = {[APPROXIMATE_EXP2] = OP_EXP2,      [APPROXIMATE_LOG2] = OP_LOG2,
                             [APPROXIMATE_RECIPROCAL] = OP_DIV, [APPROXIMATE_SQRT] = OP_SQRT,
                             [APPROXIMATE_RSQRT] = OP_RSQRT,    [APPROXIMATE_TANH] = OP_TANH};
    Scalar operands[] = {scalar_from_integer(MJIT_F32, 1), {flush_subnormal(a)}};
    const Scalar *first = which == APPROXIMATE_RECIPROCAL ? &operands[0] : &operands[1];
    return flush_subnormal(scalar_apply(ops[which], MJIT_F32, MJIT_F32, first).bits);
}

static uint64_t approximate_f64_reciprocal(uint64_t a) {
    const uint64_t upper = 0xffffffff00000000, exponent = 0x7ff0000000000000, sign = 1ULL << 63;
    Scalar operands[] = {scalar_from_integer(MJIT_F64, 1), {a & (a & exponent ? upper : sign)}};
    uint64_t result = scalar_apply(OP_DIV, MJIT_F64, MJIT_F64, operands).bits;
    return result & (result & exponent ? upper : sign);
}

static Op float_op(const Instruction *instruction) {
    static const Op ops[OPCODE_COUNT] = {
        [K_ADD] = OP_ADD,     [K_SUB] = OP_SUB,     [K_MUL] = OP_MUL,     [K_DIV] = OP_DIV,
        [K_MIN] = OP_MINIMUM, [K_MAX] = OP_MAXIMUM, [K_NEG] = OP_NEG,     [K_ABS] = OP_ABS,
        [K_SQRT] = OP_SQRT,   [K_FMA] = OP_FMA,     [K_FLOOR] = OP_FLOOR, [K_CEIL] = OP_CEIL,
        [K_TRUNC] = OP_TRUNC, [K_RINT] = OP_RINT,   [K_LT] = OP_LT,       [K_LE] = OP_LE,
        [K_EQ] = OP_EQ,       [K_NE] = OP_NE};
    return instruction->opcode == K_MATH ? (Op)instruction->ref : ops[instruction->opcode];
}

static void float_lanes(const Instruction *instruction, Type from, int count,
                        const uint64_t *const operands[3], uint64_t *results) {
    Op op = float_op(instruction);
    int arity = op_info(op)->arity;
    for (int lane = 0; lane < count; lane++) {
        Scalar scalars[3] = {0};
        for (int i = 0; i < arity; i++)
            scalars[i].bits = operands[i][lane];
        results[lane] = scalar_apply(op, instruction->type, from, scalars).bits;
    }
}

uint64_t instruction_evaluate(const Instruction *instruction, Type from, int count,
                              const uint64_t *const operands[3], uint64_t *results) {
    Opcode opcode = instruction->opcode;
    const uint64_t *a = operands[0], *b = operands[1], *c = operands[2];
    Format format = format_of(from);
    uint64_t open = 0;
    if (opcode == K_SELECT) {
        for (int lane = 0; lane < count; lane++)
            results[lane] = a[lane] ? b[lane] : c[lane];
    } else if (opcode == K_BITCAST) {
        for (int lane = 0; lane < count; lane++)
            results[lane] = a[lane];
    } else if (opcode == K_APPROXIMATE) {
        for (int lane = 0; lane < count; lane++)
            results[lane] = from == MJIT_F64
                                ? approximate_f64_reciprocal(a[lane])
                                : approximate_lane((Approximation)instruction->ref, a[lane]);
    } else if (opcode == K_CONVERT) {
        Format to = format_of(instruction->type);
        for (int lane = 0; lane < count; lane++) {
            open |= (uint64_t)!convert_lane(&to, &format, a[lane], &results[lane]) << lane;
            results[lane] &= to.ones;
        }
    } else if (format.is_float) {
        float_lanes(instruction, from, count, operands, results);
    } else {
        for (int lane = 0; lane < count; lane++) {
            uint64_t result = 0;
            open |= (uint64_t)!integer_lane(opcode, &format, a[lane], b[lane], &result) << lane;
            results[lane] = result & format.ones;
        }
    }
    return open;
}
