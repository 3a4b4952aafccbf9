// Interval arithmetic on real values. Rounding never reverses an order, so an operation that is
// monotonic takes the ends of its operands' intervals to the ends of its result's, and an exact
// operation on exact operands stays exact. Nearly every operation is monotonic between -1, 0 and 1,
// so it is enough to try it at the ends and at those points.
#include "ir/reference/enclosure.h"

#include <string.h>

// An operand is tried at its two ends, the two largest numbers, -1, both zeros, 1, and NaN of
// either sign.
enum { MOST_POINTS = 10, FEW_INTEGERS = 8 };

typedef struct Points {
    Nominal items[MOST_POINTS];
    int count;
} Points;

static bool below(double a, double b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static void include(Enclosure *hull, double number) {
    hull->maybe_nan |= isnan(number) != 0;
    if (below(number, hull->low))
        hull->low = number;
    if (below(hull->high, number))
        hull->high = number;
}

static double to_double(Type type, Nominal number) {
    return type_is(type, KIND_FLOAT) ? number.real : exact_integer(type, number.integer).low;
}

static Nominal compute(Op op, Type result, Type type, const Nominal *numbers) {
    if (type == result && type_is(type, KIND_FLOAT) && op != OP_CAST)
        return (Nominal){float_apply(op, type, numbers[0].real, numbers[1].real, numbers[2].real)};
    Scalar scalars[3] = {0};
    for (int i = 0; i < op_info(op)->arity; i++)
        scalars[i] = enclosure_to_scalar(type, &(Enclosure){.nominal = numbers[i]});
    return enclosure_from_scalar(result, scalar_apply(op, result, type, scalars)).nominal;
}

static void add_point(Points *points, Type type, double number) {
    points->items[points->count++] =
        type_is(type, KIND_FLOAT)
            ? (Nominal){number}
            : enclosure_from_scalar(type, scalar_from_double(type, number)).nominal;
}

static bool has_few_integers(const Enclosure *value) {
    return value->exact || (value->high - value->low < FEW_INTEGERS && fabs(value->low) < 0x1p52);
}

static void choose_points(Type type, const Enclosure *value, Points *points) {
    // An infinite end may give NaN, as in inf // 2. That says nothing of the finite numbers beside
    // it, so the largest of them are tried too.
    double largest = type_is(type, KIND_FLOAT) ? precision_of(type).largest : INFINITY;
    const double turning_points[] = {-largest, -1, -0.0, 0, 1, largest};
    points->count = 0;
    if (value->maybe_nan) {
        add_point(points, type, NAN);
        add_point(points, type, -NAN);
    }
    if (value->exact) {
        points->items[points->count++] = value->nominal;
    } else if (type_is(type, KIND_BITS) && has_few_integers(value)) {
        for (int step = 0; step <= value->high - value->low; step++)
            add_point(points, type, value->low + step);
    } else if (value->low <= value->high) {
        add_point(points, type, value->low);
        add_point(points, type, value->high);
        for (size_t i = 0; i < COUNT_OF(turning_points); i++)
            if (below(value->low, turning_points[i]) && below(turning_points[i], value->high))
                add_point(points, type, turning_points[i]);
    }
}

// Whether an operation on wide intervals of integers may stop being monotonic at this point, as it
// does when it wraps.
static bool breaks_order(const Operation *operation, const Nominal *numbers, double result) {
    double a = to_double(operation->type, numbers[0]), b = to_double(operation->type, numbers[1]);
    switch (operation->op) {
    case OP_CAST:
        return type_is(operation->result, KIND_INTEGER) && result != a;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_ABS:
    case OP_SIGN:
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return fabs(result) > 0x1p52 || result != float_apply(operation->op, MJIT_F64, a, b, 0);
    default:
        return operation->result != MJIT_BOOL;
    }
}

static void include_points(const Operation *operation, const Enclosure *const *operands,
                           Enclosure *hull) {
    Op op = operation->op;
    Type type = working_type(operation->type);
    Type result = operation->result == operation->type ? type : operation->result;
    Points points[3] = {{.count = 1}, {.count = 1}, {.count = 1}};
    bool skips = false;
    for (int i = 0; i < op_info(op)->arity; i++) {
        choose_points(type, operands[i], &points[i]);
        skips |= type_is(type, KIND_BITS) && !has_few_integers(operands[i]);
    }
    for (int i = 0; i < points[0].count; i++)
        for (int j = 0; j < points[1].count; j++)
            for (int k = 0; k < points[2].count; k++) {
                Nominal numbers[] = {points[0].items[i], points[1].items[j], points[2].items[k]};
                double number = to_double(result, compute(op, result, type, numbers));
                if (skips && breaks_order(operation, numbers, number))
                    *hull = enclosure_unbounded(result, *hull);
                include(hull, number);
            }
}

// Sine peaks, and the tangent has a pole, where the cosine changes sign.
static void include_turns(Op op, const Enclosure *angle, Enclosure *hull) {
    double reach = op == OP_TAN ? INFINITY : 1;
    double first = op == OP_COS ? -sin(angle->low) : cos(angle->low);
    double last = op == OP_COS ? -sin(angle->high) : cos(angle->high);
    bool either = !(angle->high - angle->low < 3) || (op == OP_TAN && first * last <= 0);
    if (either || (first >= 0 && last <= 0))
        include(hull, reach);
    if (either || (first <= 0 && last >= 0))
        include(hull, -reach);
}

// A remainder jumps wherever the quotient passes an integer.
static void include_jumps(const Enclosure *a, const Enclosure *b, Enclosure *hull) {
    Enclosure quotient = exact_float(a->low / b->low);
    include(&quotient, a->low / b->high);
    include(&quotient, a->high / b->low);
    include(&quotient, a->high / b->high);
    if (b->low * b->high > 0 && ceil(quotient.low) > quotient.high)
        return;
    include(hull, fmax(fabs(b->low), fabs(b->high)));
    include(hull, -fmax(fabs(b->low), fabs(b->high)));
}

// Widens the hull by the results that lie between the tried points: equalities, peaks, poles and
// jumps.
static void include_between(const Operation *operation, const Enclosure *a, const Enclosure *b,
                            Enclosure *hull) {
    Op op = operation->op;
    bool is_float = type_is(operation->type, KIND_FLOAT);
    if (op == OP_POW && is_float && a->low < 0 && !b->exact)
        *hull = enclosure_unbounded(operation->result, *hull);
    if (a->exact && b->exact)
        return;
    if ((op == OP_EQ || op == OP_NE) && a->low <= b->high && b->low <= a->high)
        include(hull, op == OP_EQ);
    if (op == OP_SIN || op == OP_COS || op == OP_TAN)
        include_turns(op, a, hull);
    if ((op == OP_MOD || op == OP_FMOD) && is_float)
        include_jumps(a, b, hull);
}

// Moves a number by `ulps`, but not across zero.
static inline double nudge(Type type, double number, double ulps) {
    Precision precision = precision_of(type);
    uint64_t bits;
    double power;
    memcpy(&bits, &number, sizeof bits);
    bits &= UINT64_C(0x7ff) << 52;
    memcpy(&power, &bits, sizeof power);
    if (power == INFINITY)
        return number;
    double ulp = power < precision.smallest_normal ? precision.smallest : power * precision.epsilon;
    double moved = number + ulps * ulp;
    if (!signbit(moved) != !signbit(number))
        return copysign(0, number);
    return type == MJIT_F64 ? moved : (float)moved;
}

// In fast maths, a product that is not exact may reach a sum without having been rounded.
static inline bool may_stay_unrounded(Type type, const Enclosure *a, const Enclosure *b) {
    double x = a->nominal.real, y = b->nominal.real, product = x * y;
    if (!a->exact || !b->exact)
        return true;
    return isfinite(x + y) &&
           (type == MJIT_F64 ? fma(x, y, -product) != 0 : (float)product != product);
}

static double error_ulps(const Operation *operation, const Enclosure *a, const Enclosure *b) {
    if (operation->op == OP_MUL && operation->math == MATH_FAST)
        return may_stay_unrounded(operation->type, a, b);
    // Dividing by a power of two becomes such a product, at the ends of the range.
    if (operation->op == OP_DIV && operation->math == MATH_FAST && operation->type == MJIT_F64)
        return a->nominal.real != 0 && !isnormal(a->nominal.real / b->nominal.real);
    double reach = operation->op == OP_EXP ? fmax(fabs(a->low), fabs(a->high)) : 0;
    return allowed_ulps(operation->op, operation->type, operation->math, reach);
}

static bool may_be_ordinary(const Enclosure *value) {
    return !value->exact || (isfinite(value->nominal.real) && value->nominal.real != 0);
}

static void add_error(const Operation *operation, const Enclosure *a, const Enclosure *b,
                      double ulps, Enclosure *hull) {
    Type type = operation->type;
    if (hull->low > hull->high)
        return;
    // Where the correct result overflows, an approximate or unrounded one need not.
    if (ulps > 0 && may_be_ordinary(a) && may_be_ordinary(b)) {
        hull->low = fmin(hull->low, precision_of(type).largest);
        hull->high = fmax(hull->high, -precision_of(type).largest);
    }
    Enclosure wide = exact_float(nudge(type, hull->low, -ulps));
    include(&wide, nudge(type, hull->high, ulps));
    double low = float_round(type, wide.low), high = float_round(type, wide.high);
    // Fast maths may keep a 16-bit result in f32.
    if (operation->math != MATH_FAST)
        wide = exact_float(low);
    include(&wide, low);
    include(&wide, high);
    hull->low = wide.low;
    hull->high = wide.high;
}

static Enclosure settle(Type type, Enclosure hull) {
    include(&hull, to_double(type, hull.nominal));
    bool single =
        !below(hull.low, hull.high) && (type_is(type, KIND_FLOAT) || fabs(hull.low) < 0x1p53);
    hull.exact = hull.maybe_nan ? hull.low > hull.high : single;
    return hull;
}

static Enclosure select_between(Type type, const Enclosure *const *operands) {
    Enclosure chosen = *operands[operands[0]->nominal.integer ? 1 : 2];
    if (operands[0]->exact)
        return chosen;
    for (int i = 1; i < 3; i++) {
        chosen.maybe_nan |= operands[i]->maybe_nan;
        if (operands[i]->low <= operands[i]->high) {
            include(&chosen, operands[i]->low);
            include(&chosen, operands[i]->high);
        }
    }
    return settle(type, chosen);
}

// Devices differ in the bits that they give a NaN. Those of positive floats keep their order.
static Enclosure bits_of(const Operation *operation, const Enclosure *a, Nominal nominal) {
    Type result = operation->result;
    Enclosure hull = type_is(result, KIND_FLOAT) ? exact_float(nominal.real)
                                                 : exact_integer(result, nominal.integer);
    if (a->exact && !a->maybe_nan)
        return hull;
    if (a->maybe_nan || signbit(a->low) || !type_is(operation->type, KIND_FLOAT))
        return enclosure_unbounded(result, hull);
    for (int end = 0; end < 2; end++)
        include(&hull, to_double(result, compute(OP_BITCAST, result, operation->type,
                                                 (Nominal[3]){{end ? a->high : a->low}})));
    hull.exact = false;
    return hull;
}

Enclosure interval_apply(const Operation *operation, const Enclosure *const *operands) {
    Op op = operation->op;
    Type type = operation->type, result = operation->result;
    if (op == OP_SELECT)
        return select_between(result, operands);
    int arity = op_info(op)->arity;
    const Enclosure *a = operands[0], *b = operands[arity > 1], *last = operands[arity - 1];
    Nominal nominal = compute(op, result, type, (Nominal[]){a->nominal, b->nominal, last->nominal});
    if (op == OP_BITCAST)
        return bits_of(operation, a, nominal);
    bool rounds = type_is(type, KIND_FLOAT) && result == type;
    double ulps = rounds ? error_ulps(operation, a, b) : 0;
    // Devices differ in the sign that they give a NaN.
    bool sees_nan = op == OP_COPYSIGN && last->maybe_nan;
    bool plain = a->exact && b->exact && last->exact && !sees_nan;
    Enclosure hull = type_is(result, KIND_FLOAT) ? exact_float(nominal.real)
                                                 : exact_integer(result, nominal.integer);
    if (plain && ulps == 0 && !(rounds && type_is_half(type) && operation->math == MATH_FAST))
        return hull;
    if (!plain || type_is_half(type)) {
        hull = (Enclosure){nominal, {{INFINITY, -INFINITY}}};
        include_points(operation, operands, &hull);
        include_between(operation, a, b, &hull);
    }
    if (rounds)
        add_error(operation, a, b, ulps, &hull);
    // A cast to f32 and back, as around a sum of one term, does not end a 16-bit chain.
    if (op == OP_CAST && type == MJIT_F32 && type_is_half(result) && operation->math == MATH_FAST &&
        !a->exact && a->low <= a->high) {
        include(&hull, a->low);
        include(&hull, a->high);
    }
    return settle(result, hull);
}

// ---- The same, faster, for the arithmetic that fills long reductions ----

static inline double arithmetic(Op op, Type type, double a, double b) {
    double number = op == OP_ADD ? a + b : op == OP_SUB ? a - b : a * b;
    return type == MJIT_F32 ? (float)number : number;
}

static inline void order(double *low, double *high) {
    double least = *low < *high ? *low : *high;
    *high = *low < *high ? *high : *low;
    *low = least;
}

// Bounds an arithmetic operation from its operands' ends alone. It gives false where zeros,
// infinities or NaN need the general method.
static inline bool quick_arithmetic(const Operation *operation, const Enclosure *a,
                                    const Enclosure *b, Enclosure *result) {
    Op op = operation->op;
    Type type = operation->type;
    double nominal = arithmetic(op, type, a->nominal.real, b->nominal.real);
    bool unrounded = op == OP_MUL && operation->math == MATH_FAST && may_stay_unrounded(type, a, b);
    if (a->exact && b->exact && !unrounded) {
        set_exact_float(result, nominal);
        return true;
    }
    double low = arithmetic(op, type, a->low, b->low),
           high = arithmetic(op, type, a->high, b->high);
    double other_low = arithmetic(op, type, a->low, b->high);
    double other_high = arithmetic(op, type, a->high, b->low);
    if (!isfinite(low + high + other_low + other_high) || a->maybe_nan || b->maybe_nan)
        return false;
    order(&low, &high);
    order(&other_low, &other_high);
    order(&low, &other_low);
    order(&other_high, &high);
    if (unrounded) {
        low = nudge(type, low, -1);
        high = nudge(type, high, 1);
    }
    set_exact_float(result, nominal);
    result->low = low;
    result->high = high;
    result->exact = low == high;
    return low != 0 && high != 0;
}

void enclosures_apply(const Operation *operation, const Enclosure *const *operands, int count,
                      Enclosure *results) {
    Op op = operation->op;
    int arity = op_info(op)->arity;
    bool wide = operation->result == MJIT_F32 || operation->result == MJIT_F64;
    bool quick = wide && (op == OP_ADD || op == OP_SUB || op == OP_MUL);
    if (wide && op == OP_CAST && type_is(operation->type, KIND_FLOAT) &&
        type_bytes(operation->type) < type_bytes(operation->result)) {
        memcpy(results, operands[0], (size_t)count * sizeof *results);
        return;
    }
    bool is_complex =
        type_is(operation->type, KIND_COMPLEX) || type_is(operation->result, KIND_COMPLEX);
    bool integral =
        type_is(operation->type, KIND_BITS) && arity < 3 && op_info(op)->result != RESULT_CHOSEN;
    for (int i = 0; i < count; i++) {
        const Enclosure *own[] = {operands[0] + i, operands[arity > 1] + i,
                                  operands[arity - 1] + i};
        if (integral && own[0]->exact && own[1]->exact)
            set_exact_integer(&results[i], operation->result,
                              integer_apply(op, operation->type, own[0]->nominal.integer,
                                            own[1]->nominal.integer));
        else if (!quick || !quick_arithmetic(operation, own[0], own[1], &results[i]))
            results[i] = is_complex ? disc_apply(operation, own) : interval_apply(operation, own);
    }
}
