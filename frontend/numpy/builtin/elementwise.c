// Elementwise functions, and the operators, which are other spellings of them. Most are one
// operation of the graph; the rest are composed here.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/view.h"

#include <math.h>

// Without a prefix a function keeps weak arguments weak. NumPy's make arrays of them, and those of
// Python's math module work on Python floats.
static void read_operands(Elaborator *e, const Call *call, int count, Object *operands) {
    bool weak = true;
    for (int i = 0; i < count; i++) {
        operands[i] = as_number(e, call->arguments[i]);
        weak &= operands[i].weak;
    }
    for (int i = 0; i < count; i++) {
        if (call->module == MODULE_MATH && shape_of(e, operands[i]).rank == 0)
            operands[i] =
                weaken(e, convert_value(e, operands[i], promote_types(operands[i].type, MJIT_F64)));
        else if (call->module != MODULE_NONE && weak)
            operands[i] = as_array(e, operands[i]);
    }
}

static Object read_operand(Elaborator *e, const Call *call) {
    Object operand;
    read_operands(e, call, 1, &operand);
    return operand;
}

// A cast that leaves a weak value weak.
static Object retype(Elaborator *e, Object value, Type type) {
    if (value.weak && value.type == type)
        return value;
    Object result = array_value(e, convert_value(e, value, type).node);
    return value.weak ? weaken(e, result) : result;
}

static Object like(Elaborator *e, Object model, Object fill, Type type) {
    Shape shape = shape_of(e, model);
    return model.weak ? retype(e, fill, type) : filled(e, fill, type, &shape);
}

// library/complex.py extends some real operations to complex operands.
static Object operation(Elaborator *e, const Call *call) {
    Op op = (Op)call->builtin->code;
    Object operands[3];
    read_operands(e, call, op_info(op)->arity, operands);
    const char *helper = type_is(operands[0].type, KIND_COMPLEX)
                             ? arena_printf(e->arena, "_complex_%s", op_info(op)->name)
                             : "";
    if (!*helper || !library_find(NULL, helper))
        return compute(e, op, operands);
    Object result = call_on_behalf(e, call->builtin->name, helper, (List){operands, 1});
    return operands[0].weak ? weaken(e, result) : result;
}

static Object swapped(Elaborator *e, const Call *call) {
    Object operands[2];
    read_operands(e, call, 2, operands);
    return binary(e, (Op)call->builtin->code, operands[1], operands[0]);
}

static Object logical(Elaborator *e, const Call *call) {
    Op op = (Op)call->builtin->code;
    Object operands[3];
    read_operands(e, call, op_info(op)->arity, operands);
    for (int i = 0; i < op_info(op)->arity; i++)
        operands[i] = retype(e, operands[i], MJIT_BOOL);
    return compute(e, op, operands);
}

static Object logarithm(Elaborator *e, const Call *call) {
    if (!is_given(call->arguments[1]))
        return operation(e, call);
    Object operands[2];
    read_operands(e, call, 2, operands);
    return binary(e, OP_DIV, unary(e, OP_LOG, operands[0]), unary(e, OP_LOG, operands[1]));
}

static Object positive(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    return retype(e, x, x.weak && x.type == MJIT_BOOL ? MJIT_I64 : x.type);
}

static Object without_bool(Elaborator *e, Object x) {
    return x.type == MJIT_BOOL ? retype(e, x, MJIT_I8) : x;
}

static Object square(Elaborator *e, const Call *call) {
    Object x = without_bool(e, read_operand(e, call));
    return binary(e, OP_MUL, x, x);
}

static Object reciprocal(Elaborator *e, const Call *call) {
    Object x = without_bool(e, read_operand(e, call));
    if (x.weak || type_is(x.type, KIND_INEXACT))
        return binary(e, OP_DIV, integer_value(1), x);
    return select_where(e, binary(e, OP_EQ, unary(e, OP_SIGN, x), x), x, integer_value(0));
}

// NaN unless the value is a weak real constant.
static double literal_exponent(const Elaborator *e, Object value) {
    if (value.kind == VALUE_LITERAL)
        return (double)value.integer;
    if (value.kind != VALUE_ARRAY || !value.weak || value.type != MJIT_F64)
        return NAN;
    const Node *node = graph_node(e->graph, value.node);
    return node->op == OP_CONSTANT ? scalar_to_double(MJIT_F64, node->constant) : NAN;
}

// NumPy too computes these few powers by cheaper, exact operations.
static Object power(Elaborator *e, const Call *call) {
    Object operands[2];
    read_operands(e, call, 2, operands);
    double exponent = literal_exponent(e, operands[1]);
    Type type = result_type(operands, 2);
    bool inexact = type_is(type, KIND_INEXACT);
    if (exponent != 2 && !(inexact && (exponent == 0.5 || exponent == 1 || exponent == -1)))
        return binary(e, OP_POW, operands[0], operands[1]);
    Object x = operands[0].type == MJIT_BOOL && !inexact ? without_bool(e, operands[0])
                                                         : retype(e, operands[0], type);
    if (exponent == 2)
        return binary(e, OP_MUL, x, x);
    if (exponent == 0.5)
        return unary(e, OP_SQRT, x);
    return exponent == 1 ? x : binary(e, OP_DIV, integer_value(1), x);
}

// Composed functions work in f32 at least, and round once.
static Object widened(Elaborator *e, Object x) {
    return retype(e, x, working_type(float_type_for(x.type)));
}

static Object sigmoid(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call), one = integer_value(1);
    // exp(-|x|) cannot overflow, so the tiny results for very negative x keep their digits.
    Object wide = widened(e, x), small = unary(e, OP_EXP, unary(e, OP_NEG, unary(e, OP_ABS, wide)));
    Object top = select_where(e, binary(e, OP_LT, wide, integer_value(0)), small, one);
    return retype(e, binary(e, OP_DIV, top, binary(e, OP_ADD, one, small)), float_type_for(x.type));
}

// This form has no kinks where the operands are equal, so its second derivative is right there too.
static Object smooth_logaddexp(Elaborator *e, Object a, Object b) {
    Object rises = binary(e, OP_LT, a, b);
    Object high = select_where(e, rises, b, a), low = select_where(e, rises, a, b);
    return binary(e, OP_ADD, high,
                  unary(e, OP_LOG1P, unary(e, OP_EXP, binary(e, OP_SUB, low, high))));
}

static Object logaddexp(Elaborator *e, const Call *call) {
    Object operands[2];
    read_operands(e, call, 2, operands);
    Type type = float_type_for(result_type(operands, 2));
    Object a = retype(e, operands[0], working_type(type)),
           b = retype(e, operands[1], working_type(type));
    // Equal infinities differ by NaN.
    Object gap = select_where(e, binary(e, OP_EQ, a, b), integer_value(0),
                              unary(e, OP_ABS, binary(e, OP_SUB, a, b)));
    Object excess = unary(e, OP_LOG1P, unary(e, OP_EXP, unary(e, OP_NEG, gap)));
    Object sum = binary(e, OP_ADD, binary(e, OP_MAXIMUM, a, b), excess);
    return retype(
        e, e->first_variable ? with_derivative_of(e, sum, smooth_logaddexp(e, a, b)) : sum, type);
}

static Object round_real(Elaborator *e, Object x, int64_t decimals) {
    if (decimals == 0)
        return unary(e, OP_RINT, x);
    Object scale = real_value(e, pow(10, fabs((double)decimals)));
    Object rounded = unary(e, OP_RINT, binary(e, decimals > 0 ? OP_MUL : OP_DIV, x, scale));
    return binary(e, decimals > 0 ? OP_DIV : OP_MUL, rounded, scale);
}

static Object round_to(Elaborator *e, Object x, int64_t decimals) {
    if (type_is(x.type, KIND_COMPLEX))
        return binary(e, OP_COMPLEX, round_real(e, unary(e, OP_REAL, x), decimals),
                      round_real(e, unary(e, OP_IMAG, x), decimals));
    return round_real(e, x, decimals);
}

static Object round_decimals(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    int64_t decimals =
        is_given(call->arguments[1]) ? as_integer(e, call->arguments[1], "decimals") : 0;
    if (type_is(x.type, KIND_INTEGER))
        return retype(e, decimals < 0 ? round_real(e, x, decimals) : x, x.type);
    Object rounded = round_to(e, x, decimals);
    bool is_pythons =
        call->module == MODULE_NONE && x.weak && x.type == MJIT_F64 && !call->given[1];
    return is_pythons ? retype(e, rounded, MJIT_I64) : rounded;
}

static Object round_to_even(Elaborator *e, const Call *call) {
    return round_to(e, read_operand(e, call), 0);
}

static Object clip(Elaborator *e, const Call *call) {
    Call bounded = *call;
    Object operands[3];
    for (int i = 1; i < 3; i++)
        if (!is_given(call->arguments[i]))
            bounded.arguments[i] = call->arguments[0];
    read_operands(e, &bounded, 3, operands);
    Object x = operands[0].weak ? operands[0] : retype(e, operands[0], result_type(operands, 3));
    for (int i = 1; i < 3; i++) {
        // An integer bound beyond the type's range can never apply.
        bool idle = !x.weak && is_weak_integer(operands[i]) &&
                    weak_integer_excess(e, operands[i], x.type) == (i == 1 ? -1 : 1);
        if (is_given(call->arguments[i]) && !idle)
            x = binary(e, i == 1 ? OP_MAXIMUM : OP_MINIMUM, x, operands[i]);
    }
    return x;
}

static Object where(Elaborator *e, const Call *call) {
    if (is_given(call->arguments[1]) || is_given(call->arguments[2]))
        return operation(e, call);
    return nonzero(e, call->arguments[0]);
}

static Object real_part(Elaborator *e, Object x) {
    return type_is(x.type, KIND_COMPLEX) ? unary(e, OP_REAL, x) : x;
}

static Object imaginary_part(Elaborator *e, Object x) {
    return type_is(x.type, KIND_COMPLEX) ? unary(e, OP_IMAG, x)
                                         : like(e, x, integer_value(0), x.type);
}

static Object part(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    if (type_is(x.type, KIND_COMPLEX) && x.storage)
        return view_complex_part(e, x, (Op)call->builtin->code);
    return call->builtin->code == OP_REAL ? real_part(e, x) : imaginary_part(e, x);
}

static Object conjugate(Elaborator *e, const Call *call) {
    Object x = without_bool(e, read_operand(e, call));
    if (!type_is(x.type, KIND_COMPLEX))
        return retype(e, x, x.type);
    return binary(e, OP_COMPLEX, unary(e, OP_REAL, x), unary(e, OP_NEG, unary(e, OP_IMAG, x)));
}

static Object angle(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    if (x.type == MJIT_BOOL)
        x = retype(e, x, MJIT_I64);
    Object radians =
        binary(e, OP_ATAN2, type_is(x.type, KIND_COMPLEX) ? unary(e, OP_IMAG, x) : integer_value(0),
               real_part(e, x));
    return as_condition(e, call->arguments[1])
               ? binary(e, OP_MUL, radians, real_value(e, 180 / M_PI))
               : radians;
}

static Object make_complex(Elaborator *e, const Call *call) {
    Object operands[2];
    bool paired = is_given(call->arguments[1]);
    read_operands(e, call, 1 + paired, operands);
    Type type = promote_types(float_type_for(result_type(operands, 1 + paired)), MJIT_C64);
    if (!paired)
        return retype(e, operands[0], type);
    if (type_is(operands[0].type, KIND_COMPLEX) || type_is(operands[1].type, KIND_COMPLEX))
        return refuse(e, "type-mismatch", "the parts of a complex number must be real");
    return binary(e, OP_COMPLEX, retype(e, operands[0], type_part(type)),
                  retype(e, operands[1], type_part(type)));
}

static Object change_angle_unit(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    Object scale = real_value(e, call->builtin->code ? 180 / M_PI : M_PI / 180);
    return retype(e, binary(e, OP_MUL, widened(e, x), scale), float_type_for(x.type));
}

// Compares the magnitude with infinity: equal for isinf, less for isfinite.
static Object classify(Elaborator *e, Object x, Op comparison) {
    if (type_is(x.type, KIND_COMPLEX))
        return binary(e, comparison == OP_EQ ? OP_OR : OP_AND,
                      classify(e, unary(e, OP_REAL, x), comparison),
                      classify(e, unary(e, OP_IMAG, x), comparison));
    if (type_is(x.type, KIND_BITS))
        return like(e, x, bool_value(comparison == OP_LT), MJIT_BOOL);
    return binary(e, comparison, unary(e, OP_ABS, x), real_value(e, INFINITY));
}

static Object infinity_test(Elaborator *e, const Call *call) {
    return classify(e, read_operand(e, call), (Op)call->builtin->code);
}

static Object nan_test(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    return binary(e, OP_NE, x, x);
}

static Object sign_bit(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    if (type_is(x.type, KIND_FLOAT))
        x = binary(e, OP_COPYSIGN, integer_value(1), x);
    return binary(e, OP_LT, x, integer_value(0));
}

static Object float_magnitude(Elaborator *e, const Call *call) {
    Object x = read_operand(e, call);
    return unary(e, OP_ABS, retype(e, x, float_type_for(x.type)));
}

#define UNARY(name, op) {name, "x", operation, OP_##op}
#define BINARY(name, op) {name, "x1, x2", operation, OP_##op}
#define LIBRARY(op, name, arity, ...) {#name, (arity) == 1 ? "x" : "x1, x2", operation, OP_##op},

// The first row of a name is the one that counts, so log and pow get their own handlers.
const Builtin elementwise_builtins[] = {BINARY("add", ADD),
                                        BINARY("subtract", SUB),
                                        BINARY("multiply", MUL),
                                        BINARY("divide", DIV),
                                        BINARY("true_divide", DIV),
                                        BINARY("floor_divide", FLOOR_DIV),
                                        BINARY("mod", MOD),
                                        BINARY("remainder", MOD),
                                        BINARY("fmod", FMOD),
                                        BINARY("left_shift", SHL),
                                        BINARY("right_shift", SHR),
                                        BINARY("bitwise_and", AND),
                                        BINARY("bitwise_or", OR),
                                        BINARY("bitwise_xor", XOR),
                                        BINARY("less", LT),
                                        BINARY("less_equal", LE),
                                        BINARY("equal", EQ),
                                        BINARY("not_equal", NE),
                                        BINARY("minimum", MINIMUM),
                                        BINARY("maximum", MAXIMUM),
                                        BINARY("fmin", FMIN),
                                        BINARY("fmax", FMAX),
                                        BINARY("copysign", COPYSIGN),
                                        BINARY("arctan2", ATAN2),
                                        UNARY("negative", NEG),
                                        UNARY("invert", NOT),
                                        UNARY("bitwise_not", NOT),
                                        UNARY("abs", ABS),
                                        UNARY("absolute", ABS),
                                        UNARY("sign", SIGN),
                                        UNARY("sqrt", SQRT),
                                        UNARY("arcsin", ASIN),
                                        UNARY("arccos", ACOS),
                                        UNARY("arctan", ATAN),
                                        UNARY("arcsinh", ASINH),
                                        UNARY("arccosh", ACOSH),
                                        UNARY("arctanh", ATANH),
                                        {"fma", "x, y, z", operation, OP_FMA},
                                        {"greater", "x1, x2", swapped, OP_LT},
                                        {"greater_equal", "x1, x2", swapped, OP_LE},
                                        {"logical_and", "x1, x2", logical, OP_AND},
                                        {"logical_or", "x1, x2", logical, OP_OR},
                                        {"logical_xor", "x1, x2", logical, OP_XOR},
                                        {"logical_not", "x", logical, OP_NOT},
                                        UNARY("floor", FLOOR),
                                        UNARY("ceil", CEIL),
                                        UNARY("trunc", TRUNC),
                                        {"rint", "x", round_to_even},
                                        {"round", "a, decimals=", round_decimals},
                                        {"around", "a, decimals=", round_decimals},
                                        {"log", "x, base=", logarithm, OP_LOG},
                                        {"logaddexp", "x1, x2", logaddexp},
                                        {"positive", "x", positive},
                                        {"fabs", "x", float_magnitude},
                                        {"square", "x", square},
                                        {"reciprocal", "x", reciprocal},
                                        {"power", "x1, x2", power},
                                        {"pow", "x1, x2", power},
                                        {"sigmoid", "x", sigmoid},
                                        {"expit", "x", sigmoid},
                                        {"clip", "a, min=, max=", clip},
                                        {"where", "condition, x=, y=", where, OP_SELECT},
                                        {"real", "x", part, OP_REAL},
                                        {"imag", "x", part, OP_IMAG},
                                        {"conj", "x", conjugate},
                                        {"conjugate", "x", conjugate},
                                        {"angle", "z, deg=", angle},
                                        {"complex", "real, imag=", make_complex},
                                        {"radians", "x", change_angle_unit, false},
                                        {"deg2rad", "x", change_angle_unit, false},
                                        {"degrees", "x", change_angle_unit, true},
                                        {"rad2deg", "x", change_angle_unit, true},
                                        {"isnan", "x", nan_test},
                                        {"isinf", "x", infinity_test, OP_EQ},
                                        {"isfinite", "x", infinity_test, OP_LT},
                                        {"signbit", "x", sign_bit},
                                        LIBRARY_OPS(LIBRARY){0}};
