// What each elementwise operation does to scalars. Integers are computed in 64 bits and wrapped.
// Floats are computed in doubles and rounded, which for + - * / and sqrt gives the same bits as
// computing in f32, since a double has more than twice its digits.
#include "ir/scalar.h"

#include <complex.h>
#include <float.h>
#include <math.h>

// ---- Integers and bools ----

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool negative) {
    if (negative && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t power = 1;
    for (; exponent; exponent /= 2, base *= base)
        if (exponent & 1)
            power *= base;
    return power;
}

static uint64_t integer_divide(Op op, bool is_signed, uint64_t a, uint64_t b) {
    if (b == 0)
        return 0;
    if (!is_signed)
        return op == OP_FLOOR_DIV ? a / b : a % b;
    if (b == UINT64_MAX)
        return op == OP_FLOOR_DIV ? -a : 0;
    int64_t quotient = (int64_t)a / (int64_t)b, remainder = (int64_t)a % (int64_t)b;
    bool adjust = op != OP_FMOD && remainder != 0 && (remainder < 0) != ((int64_t)b < 0);
    if (op == OP_FLOOR_DIV)
        return (uint64_t)(quotient - adjust);
    return (uint64_t)remainder + (adjust ? b : 0);
}

static uint64_t unwrapped(Op op, Type type, bool is_signed, uint64_t a, uint64_t b) {
    bool negative = is_signed && (int64_t)a < 0;
    bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_FLOOR_DIV:
    case OP_MOD:
    case OP_FMOD:
        return integer_divide(op, is_signed, a, b);
    case OP_POW:
        return integer_power(a, b, is_signed && (int64_t)b < 0);
    case OP_NEG:
        return -a;
    case OP_ABS:
        return negative ? -a : a;
    case OP_SIGN:
        return negative ? UINT64_MAX : a != 0;
    case OP_MINIMUM:
        return less ? a : b;
    case OP_MAXIMUM:
        return less ? b : a;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_NOT:
        return type == MJIT_BOOL ? !a : ~a;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        if (b >= 64)
            return negative ? UINT64_MAX : 0;
        return negative ? ~(~a >> b) : a >> b;
    case OP_LT:
        return less;
    case OP_LE:
        return less || a == b;
    default:
        return (a == b) == (op == OP_EQ);
    }
}

int64_t integer_apply(Op op, Type type, int64_t a, int64_t b) {
    bool is_signed = type_is(type, KIND_SIGNED);
    int spare_bits = 64 - 8 * type_bytes(type);
    uint64_t top = unwrapped(op, type, is_signed, (uint64_t)a, (uint64_t)b) << spare_bits;
    return is_signed ? (int64_t)top >> spare_bits : (int64_t)(top >> spare_bits);
}

// ---- Floats ----

double float_round(Type type, double value) {
    if (type == MJIT_F64)
        return value;
    return type == MJIT_F32 ? (float)value : half_to_double(type, half_from_double(type, value));
}

static double floored_remainder(double a, double b) {
    double remainder = fmod(a, b);
    if (remainder == 0)
        return copysign(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// Python's way: divide what is left after the remainder, so that the two agree.
static double floored_quotient(Type type, double a, double b) {
    if (b == 0)
        return a / b;
    double remainder = fmod(a, b);
    double quotient = float_round(type, float_round(type, a - remainder) / b);
    if (remainder != 0 && (remainder < 0) != (b < 0))
        quotient = float_round(type, quotient - 1);
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double extreme(Op op, double a, double b) {
    if (isnan(a) || isnan(b))
        return (isnan(a) != 0) == (op == OP_MINIMUM || op == OP_MAXIMUM) ? a : b;
    bool less = a < b || (a == b && signbit(a));
    return less == (op == OP_MINIMUM || op == OP_FMIN) ? a : b;
}

// Only recent C libraries have rsqrt, and there a function of that name would clash with theirs.
#define rsqrt rsqrt_double
#define rsqrtl rsqrt_wide

static double rsqrt(double a) {
    return 1 / sqrt(a);
}

static long double rsqrtl(long double a) {
    return 1 / sqrtl(a);
}

#define C_FUNCTIONS(id, name, arity, ...) \
    [OP_##id] = {.of_##arity = (name), .wide_of_##arity = name##l},
static const struct LibraryFunction {
    double (*of_1)(double), (*of_2)(double, double);
    long double (*wide_of_1)(long double), (*wide_of_2)(long double, long double);
} library[OP_COUNT] = {LIBRARY_OPS(C_FUNCTIONS)};

// On Arm a long double has 128 bits, and its arithmetic is done in software. These functions can do
// without it there, since glibc keeps their double forms within an ULP.
static bool double_will_do(Op op) {
    static const bool is_accurate[OP_COUNT] = {
        [OP_POW] = true,  [OP_EXP] = true,   [OP_EXP2] = true, [OP_LOG] = true,  [OP_LOG2] = true,
        [OP_SIN] = true,  [OP_COS] = true,   [OP_TAN] = true,  [OP_ASIN] = true, [OP_ACOS] = true,
        [OP_ATAN] = true, [OP_ATAN2] = true, [OP_HYPOT] = true};
    return LDBL_MANT_DIG > 64 && is_accurate[op];
}

static double library_apply(Op op, Type type, double a, double b) {
    const struct LibraryFunction *function = &library[op];
    // An infinity needs no extra precision, and glibc's powl(-inf, -0x1p63) is wrong.
    if (type == MJIT_F64 && !isinf(a) && !double_will_do(op))
        return (double)(function->of_1 ? function->wide_of_1(a) : function->wide_of_2(a, b));
    return function->of_1 ? function->of_1(a) : function->of_2(a, b);
}

static double unrounded(Op op, Type type, double a, double b, double c) {
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return a / b;
    case OP_FLOOR_DIV:
        return floored_quotient(type, a, b);
    case OP_MOD:
        return floored_remainder(a, b);
    case OP_FMOD:
        return fmod(a, b);
    case OP_FMA:
        return type == MJIT_F64 ? fma(a, b, c) : fmaf((float)a, (float)b, (float)c);
    case OP_NEG:
        return -a;
    case OP_ABS:
        return fabs(a);
    case OP_SIGN:
        return isnan(a) ? a : (a > 0) - (a < 0);
    case OP_COPYSIGN:
        return copysign(a, b);
    case OP_FLOOR:
        return floor(a);
    case OP_CEIL:
        return ceil(a);
    case OP_TRUNC:
        return trunc(a);
    case OP_TF32:
        return type == MJIT_F32 && !isnan(a)
                   ? scalar_to_double(
                         type,
                         (Scalar){(scalar_from_double(type, a).bits + TF32_LOST / 2) & -TF32_LOST})
                   : a;
    case OP_RINT:
        return rint(a);
    case OP_SQRT:
        return sqrt(a);
    case OP_MINIMUM:
    case OP_MAXIMUM:
    case OP_FMIN:
    case OP_FMAX:
        return extreme(op, a, b);
    default:
        return op_info(op)->accuracy == ACCURACY_LIBRARY ? library_apply(op, type, a, b) : NAN;
    }
}

double float_apply(Op op, Type type, double a, double b, double c) {
    Type working = working_type(type);
    return float_round(type, float_round(working, unrounded(op, working, a, b, c)));
}

static bool float_compare(Op op, double a, double b) {
    return op == OP_LT ? a < b : op == OP_LE ? a <= b : (a == b) == (op == OP_EQ);
}

// ---- Complex numbers ----

typedef long double complex Complex;

// C's own product and quotient rescue infinities from NaN; NumPy's do not.
static Complex complex_product(Type part, Complex a, Complex b) {
    double p = (double)creall(a), q = (double)cimagl(a);
    double r = (double)creall(b), s = (double)cimagl(b);
    return __builtin_complex((long double)(float_round(part, p * r) - float_round(part, q * s)),
                             (long double)(float_round(part, p * s) + float_round(part, q * r)));
}

static Complex complex_quotient(Complex a, Complex b) {
    long double p = creall(a), q = cimagl(a), r = creall(b), s = cimagl(b);
    if (r == 0 && s == 0)
        return __builtin_complex(p / fabsl(r), q / fabsl(s));
    if (fabsl(r) >= fabsl(s)) {
        long double ratio = s / r, scale = r + s * ratio;
        return __builtin_complex((p + q * ratio) / scale, (q - p * ratio) / scale);
    }
    long double ratio = r / s, scale = s + r * ratio;
    return __builtin_complex((p * ratio + q) / scale, (q * ratio - p) / scale);
}

static Complex complex_sign(Complex a) {
    long double p = creall(a), q = cimagl(a), length = cabsl(a);
    if (isinf(p) && isinf(q))
        return __builtin_complex((long double)NAN, (long double)NAN);
    if (isinf(length))
        return __builtin_complex(isinf(p) ? copysignl(1, p) : 0, isinf(q) ? copysignl(1, q) : 0);
    return length == 0 ? 0 : __builtin_complex(p / length, q / length);
}

static Complex complex_power(Complex a, Complex b) {
    if (b == 0)
        return 1;
    if (a == 0)
        return creall(b) > 0 ? 0 : __builtin_complex((long double)NAN, (long double)NAN);
    return cpowl(a, b);
}

static Complex complex_rsqrt(Complex a) {
    return complex_quotient(1, csqrtl(a));
}

static Complex complex_expm1(Complex a) {
    long double p = creall(a), q = cimagl(a), sine = sinl(q / 2);
    Complex whole = cexpl(a);
    return __builtin_complex(
        fabsl(p) < 1 ? expm1l(p) * cosl(q) - 2 * sine * sine : creall(whole) - 1, cimagl(whole));
}

static Complex complex_log1p(Complex a) {
    long double p = creall(a), q = cimagl(a);
    Complex whole = clogl(__builtin_complex(1 + p, q));
    return __builtin_complex(cabsl(a) < 0.5 ? log1pl(p * (2 + p) + q * q) / 2 : creall(whole),
                             cimagl(whole));
}

static Complex complex_apply(Op op, Type part, Complex a, Complex b) {
    static Complex (*const functions[OP_COUNT])(Complex) = {
        [OP_SQRT] = csqrtl,        [OP_EXP] = cexpl,           [OP_LOG] = clogl,
        [OP_SIN] = csinl,          [OP_COS] = ccosl,           [OP_TAN] = ctanl,
        [OP_SINH] = csinhl,        [OP_COSH] = ccoshl,         [OP_TANH] = ctanhl,
        [OP_SIGN] = complex_sign,  [OP_RSQRT] = complex_rsqrt, [OP_EXPM1] = complex_expm1,
        [OP_LOG1P] = complex_log1p};
    switch (op) {
    case OP_MUL:
        return complex_product(part, a, b);
    case OP_DIV:
        return complex_quotient(a, b);
    case OP_POW:
        return complex_power(a, b);
    case OP_ABS:
        return cabsl(a);
    default:
        return functions[op] ? functions[op](a) : NAN;
    }
}

static Complex widen(Type type, Scalar value) {
    return __builtin_complex((long double)scalar_to_double(type, value),
                             (long double)scalar_to_double(type, scalar_imaginary(value)));
}

static Scalar apply_to_complex(Op op, Type type, Scalar a, Scalar b) {
    Type part = type_part(type);
    if (op == OP_ADD || op == OP_SUB || op == OP_NEG) {
        Scalar reals[] = {{.bits = a.bits}, {.bits = b.bits}};
        Scalar imaginaries[] = {scalar_imaginary(a), scalar_imaginary(b)};
        return (Scalar){scalar_apply(op, part, part, reals).bits,
                        scalar_apply(op, part, part, imaginaries).bits};
    }
    if (op == OP_EQ || op == OP_NE)
        return (Scalar){.bits = (widen(type, a) == widen(type, b)) == (op == OP_EQ)};
    Complex result = complex_apply(op, part, widen(type, a), widen(type, b));
    return (Scalar){scalar_from_double(part, (double)creall(result)).bits,
                    scalar_from_double(part, (double)cimagl(result)).bits};
}

// ---- Any type ----

static Scalar apply_to_numbers(Op op, Type result, Type type, const Scalar *operands) {
    int arity = op_info(op)->arity;
    Scalar a = operands[0], b = operands[arity > 1], c = operands[arity > 2 ? 2 : 0];
    if (type_is(type, KIND_COMPLEX))
        return apply_to_complex(op, type, a, b);
    if (type_is(type, KIND_BITS))
        return scalar_from_integer(result, integer_apply(op, type, scalar_to_integer(type, a),
                                                         scalar_to_integer(type, b)));
    double x = scalar_to_double(type, a), y = scalar_to_double(type, b);
    if (result == MJIT_BOOL)
        return (Scalar){.bits = float_compare(op, x, y)};
    return scalar_from_double(type, float_apply(op, type, x, y, scalar_to_double(type, c)));
}

Scalar scalar_apply(Op op, Type result, Type type, const Scalar *operands) {
    switch (op) {
    case OP_SELECT:
        return operands[operands[0].bits ? 1 : 2];
    case OP_CAST:
        return scalar_cast(result, type, operands[0]);
    case OP_BITCAST:
    case OP_REAL:
        return (Scalar){.bits = operands[0].bits};
    case OP_IMAG:
        return scalar_imaginary(operands[0]);
    case OP_COMPLEX:
        return (Scalar){operands[0].bits, operands[1].bits};
    default:
        return apply_to_numbers(op, result, type, operands);
    }
}
