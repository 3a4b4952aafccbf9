// Bounds on complex values. Each is a disc, whose radius carries the operands' errors through the
// operation and adds the operation's own.
#include "ir/reference/enclosure.h"

static double length(const Enclosure *z) {
    return hypot(z->nominal.real, z->imaginary);
}

static double distance(const Enclosure *a, const Enclosure *b) {
    return hypot(a->nominal.real - b->nominal.real, a->imaginary - b->imaginary);
}

static Enclosure nominal_result(Op op, Type result, Type type, const Enclosure *a,
                                const Enclosure *b) {
    Scalar scalars[] = {enclosure_to_scalar(type, a), enclosure_to_scalar(type, b)};
    return enclosure_from_scalar(result, scalar_apply(op, result, type, scalars));
}

// Gives the operation's own error, in epsilons of the result's magnitude.
static double own_error(Op op, const Enclosure *a, const Enclosure *b) {
    switch (op) {
    case OP_NEG:
        return 0;
    case OP_ADD:
    case OP_SUB:
        return 1;
    case OP_MUL:
        return 3;
    case OP_DIV:
    case OP_SIGN:
    case OP_SQRT:
        return 8;
    case OP_POW: // exp(b log a) turns the product's error into a relative one
        return 16 * (1 + (length(a) > 0 ? length(b) * (M_PI + fabs(log(length(a)))) : 0));
    default:
        return 16;
    }
}

// Measures how far the result moves as one operand goes round its disc, which also finds the branch
// cuts. Four points and a margin are enough while the disc is small.
static double movement(Op op, const Enclosure *a, const Enclosure *b, int moved) {
    static const double directions[][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    const Enclosure *operand = moved ? b : a;
    if (operand->exact)
        return 0;
    // A logarithm is large beside its pole, so its movement would look small there.
    if ((op == OP_LOG || op == OP_LOG1P) &&
        a->radius >= hypot(a->nominal.real + (op == OP_LOG1P), a->imaginary))
        return INFINITY;
    Enclosure centre = nominal_result(op, MJIT_C128, MJIT_C128, a, b);
    double farthest = 0;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        Enclosure point = *operand;
        point.nominal.real += directions[i][0] * operand->radius;
        point.imaginary += directions[i][1] * operand->radius;
        Enclosure result =
            nominal_result(op, MJIT_C128, MJIT_C128, moved ? a : &point, moved ? &point : b);
        double gap = distance(&result, &centre);
        farthest = isnan(gap) ? INFINITY : fmax(farthest, gap);
    }
    bool has_poles = op == OP_LOG || op == OP_LOG1P || op == OP_RSQRT || op == OP_POW ||
                     op == OP_TAN || op == OP_TANH;
    bool is_small = has_poles ? farthest < 0.25 * length(&centre) : operand->radius < 0.5;
    return is_small || op == OP_SQRT ? 2 * farthest : INFINITY;
}

static double carried_error(Op op, const Enclosure *a, const Enclosure *b,
                            const Enclosure *result) {
    switch (op) {
    case OP_NEG:
        return a->radius;
    case OP_ADD:
    case OP_SUB:
        return a->radius + b->radius;
    case OP_MUL:
        return a->radius * length(b) + b->radius * length(a) + a->radius * b->radius;
    case OP_DIV:
        return (a->radius + b->radius * length(result)) / fmax(length(b) - b->radius, 0);
    case OP_SIGN:
        if (a->radius == INFINITY)
            return INFINITY; // it may be NaN
        return a->exact ? 0 : 2 * fmin(a->radius / length(a), 1);
    default:
        return movement(op, a, b, 0) + (op == OP_POW ? movement(op, a, b, 1) : 0);
    }
}

static Enclosure from_reals(const Operation *operation, const Enclosure *a, const Enclosure *b,
                            Enclosure result) {
    if (a->exact && b->exact)
        return result;
    if (type_is(operation->type, KIND_BITS))
        return enclosure_near(operation->result, result, 2 * (a->high - a->low));
    double rounding = precision_of(operation->result).epsilon * length(&result);
    double spread =
        hypot(enclosure_spread(a), operation->op == OP_COMPLEX ? enclosure_spread(b) : 0);
    return enclosure_near(operation->result, result, spread + rounding);
}

static Enclosure to_real(const Operation *operation, const Enclosure *a, const Enclosure *b,
                         Enclosure result) {
    Type part = type_part(operation->type);
    if (operation->result == MJIT_BOOL) {
        bool apart = operation->op == OP_CAST ? length(a) > a->radius
                                              : distance(a, b) > a->radius + b->radius;
        return apart || (a->exact && b->exact) ? result : enclosure_unbounded(MJIT_BOOL, result);
    }
    double radius = a->radius;
    double centre = operation->op == OP_CAST ? a->nominal.real : result.nominal.real;
    if (operation->op == OP_ABS && isfinite(centre)) {
        Precision precision = precision_of(part);
        radius += allowed_ulps(OP_HYPOT, part, operation->math, 0) *
                  fmax(centre * precision.epsilon, precision.smallest);
    } else if (a->exact) {
        return result;
    }
    Enclosure real = enclosure_between(part, centre, centre - radius, centre + radius);
    if (radius == INFINITY)
        real = enclosure_unbounded(part, real);
    if (operation->result == part)
        return real;
    return interval_apply(&(Operation){OP_CAST, operation->result, part, operation->math},
                          (const Enclosure *[]){&real});
}

static Enclosure select_disc(Type type, const Enclosure *const *operands) {
    const Enclosure *chosen = operands[operands[0]->nominal.integer ? 1 : 2];
    if (operands[0]->exact)
        return *chosen;
    return enclosure_near(type, *chosen,
                          distance(operands[1], operands[2]) + operands[1]->radius +
                              operands[2]->radius);
}

Enclosure disc_apply(const Operation *operation, const Enclosure *const *operands) {
    Op op = operation->op;
    Type type = operation->result;
    if (op == OP_SELECT)
        return select_disc(type, operands);
    const Enclosure *a = operands[0], *b = operands[1];
    Enclosure result = nominal_result(op, type, operation->type, a, b);
    if (!type_is(operation->type, KIND_COMPLEX))
        return from_reals(operation, a, b, result);
    if (!type_is(type, KIND_COMPLEX))
        return to_real(operation, a, b, result);
    if (a->exact && b->exact && (op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_CAST))
        return result;
    Precision precision = precision_of(type);
    double carried = op == OP_CAST ? a->radius : carried_error(op, a, b, &result);
    double epsilons = op == OP_CAST ? 1 : own_error(op, a, b);
    if (!(epsilons * precision.epsilon < 0.5))
        return enclosure_unbounded(type, result);
    double unit = precision.epsilon * (length(&result) + carried) + precision.smallest;
    return enclosure_near(type, result, carried + epsilons * unit);
}
