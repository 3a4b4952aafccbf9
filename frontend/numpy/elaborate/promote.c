// NumPy 2's rules for the type of a result, and the elementwise operation that applies them. A weak
// operand takes the type of the strong ones, unless it is of a higher kind than they are.
#include "frontend/numpy/elaborate/elaborator.h"

#include <inttypes.h>

// bool < integer < float < complex
static int kind_order(Type type) {
    return type_is(type, KIND_COMPLEX) ? 3 : type_is(type, KIND_FLOAT) ? 2 : type != MJIT_BOOL;
}

static Type wider(Type a, Type b) {
    return type_bytes(a) >= type_bytes(b) ? a : b;
}

static Type complex_type_for(Type part) {
    return type_bytes(part) == 8 ? MJIT_C128 : MJIT_C64;
}

// The smallest float that holds all of an integer type's values, or else f64.
Type float_type_for(Type type) {
    if (type_is(type, KIND_INEXACT))
        return type;
    return type_bytes(type) == 1 ? MJIT_F16 : type_bytes(type) == 2 ? MJIT_F32 : MJIT_F64;
}

Type promote_types(Type a, Type b) {
    if (a == b || b == MJIT_BOOL)
        return a;
    if (kind_order(a) < kind_order(b))
        return promote_types(b, a);
    if (type_is(a, KIND_COMPLEX))
        return complex_type_for(promote_types(type_part(a), type_part(b)));
    if (type_is(a, KIND_FLOAT))
        return type_is_half(a) && type_is_half(b) ? MJIT_F32 : wider(a, float_type_for(b));
    if (type_kind(a) == type_kind(b))
        return wider(a, b);
    Type with_sign = type_is(a, KIND_SIGNED) ? a : b, without = with_sign == a ? b : a;
    if (without == MJIT_U64)
        return MJIT_F64;
    return wider(with_sign, type_of_kind(KIND_SIGNED, 2 * type_bytes(without)));
}

static Type promote_with_weak(Type strong, Type weak) {
    if (strong == MJIT_NO_TYPE)
        return weak;
    if (kind_order(weak) <= kind_order(strong))
        return strong;
    return weak == MJIT_C128 && type_is(strong, KIND_FLOAT) ? complex_type_for(strong) : weak;
}

Type result_type(const Object *numbers, uint32_t count) {
    Type strong = MJIT_NO_TYPE, weak = MJIT_BOOL;
    // The highest kind goes first: i8 and u8 make i16, yet each of them fits in an f16.
    for (int order = 3; order >= 0; order--) {
        for (const Object *number = numbers; number < numbers + count; number++) {
            if (kind_order(number->type) != order)
                continue;
            if (number->weak)
                weak = promote_types(weak, number->type);
            else
                strong =
                    strong == MJIT_NO_TYPE ? number->type : promote_types(strong, number->type);
        }
    }
    return promote_with_weak(strong, weak);
}

// NumPy's "same_kind".
bool casts_within_kind(Type from, Type to) {
    return kind_order(from) <= kind_order(to) &&
           !(type_is(from, KIND_SIGNED) && type_is(to, KIND_UNSIGNED));
}

static NodeId cast_node(Elaborator *e, NodeId operand, Type type) {
    const Node *node = graph_node(e->graph, operand);
    if (node->op != OP_CONSTANT || node->type == type)
        return graph_cast(e->graph, operand, type);
    return graph_constant(e->graph, type, scalar_apply(OP_CAST, type, node->type, &node->constant));
}

static NodeId weak_integer_node(Elaborator *e, Object value, Type type) {
    if (weak_integer_excess(e, value, type)) {
        Integer number = value.kind == VALUE_SIZE ? size_peek(e->sizes, value.size) : value.integer;
        refuse(e, "overflow", "the integer %s does not fit in %s",
               number == (int64_t)number ? arena_printf(e->arena, "%" PRId64, (int64_t)number)
                                         : arena_printf(e->arena, "%g", (double)number),
               type_name(type));
        advise(e, "cast the other operand to a wider type");
    }
    if (value.kind == VALUE_SIZE)
        return graph_cast(e->graph, graph_size(e->graph, value.size), type);
    return graph_constant(e->graph, type,
                          type_is(type, KIND_INTEGER)
                              ? scalar_from_integer(type, (int64_t)value.integer)
                              : scalar_from_double(type, (double)value.integer));
}

Object convert_value(Elaborator *e, Object value, Type type) {
    value = as_number(e, value);
    if (stopped(e))
        return array_value(e, NO_NODE);
    if (is_weak_integer(value))
        return array_value(e, weak_integer_node(e, value, type));
    if (value.exact && value.type == MJIT_I64)
        check_narrowing(e, value, type);
    return value.type == type && !value.weak ? value
                                             : array_value(e, cast_node(e, value.node, type));
}

Object weaken(Elaborator *e, Object scalar) {
    static const Type widest[] = {MJIT_BOOL, MJIT_I64, MJIT_F64, MJIT_C128};
    if (is_weak_integer(scalar))
        return scalar;
    Object value = convert_value(e, scalar, widest[kind_order(scalar.type)]);
    const Node *node = graph_node(e->graph, value.node);
    if (node->op == OP_CONSTANT && type_is(value.type, KIND_BITS))
        return value.type == MJIT_BOOL ? bool_value(node->constant.bits != 0)
                                       : integer_value((int64_t)node->constant.bits);
    if (node->op == OP_SIZE)
        return weak_size(e, node->size);
    value.weak = true;
    return value;
}

static bool all_weak(const Object *numbers, int count) {
    while (count > 0 && numbers[count - 1].weak)
        count--;
    return count == 0;
}

static Shape broadcast_shape(Elaborator *e, const Object *operands, int count) {
    Shape shape = shape_of(e, operands[0]);
    for (int i = 1; i < count; i++) {
        Shape other = shape_of(e, operands[i]), before = shape;
        if (!broadcast_with(e, &shape, &other))
            refuse(e, "shape-mismatch", "'%s' cannot broadcast shapes %s and %s together",
                   e->operation, shape_text(e, &before), shape_text(e, &other));
    }
    shape_within_limits(e, &shape);
    return shape;
}

// Only weak values are folded here, since they may yet be needed as sizes.
static NodeId evaluate_weak(Elaborator *e, NodeId id) {
    const Node *node = graph_node(e->graph, id);
    Scalar operands[3] = {0};
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const Node *operand = graph_node(e->graph, node->operands[i]);
        if (operand->op != OP_CONSTANT)
            return id;
        operands[i] = operand->constant;
    }
    return stopped(e)
               ? id
               : graph_constant(e->graph, node->type, graph_evaluate(e->graph, node, operands));
}

static Object emit(Elaborator *e, Op op, const Object *operands, Type type) {
    int arity = op_info(op)->arity;
    Shape shape = broadcast_shape(e, operands, arity);
    NodeId nodes[3] = {0};
    for (int i = 0; i < arity; i++) {
        Object operand =
            convert_value(e, operands[i], op == OP_SELECT && i == 0 ? MJIT_BOOL : type);
        nodes[i] = graph_broadcast(e->graph, operand.node, &shape);
    }
    NodeId node = graph_apply(e->graph, op, nodes[0], nodes[1], nodes[2]);
    return all_weak(operands, arity)
               ? keep_exact(e, op, operands, weak_value(e, evaluate_weak(e, node)))
               : array_value(e, node);
}

// Integers compare by their values, even where no one type holds both.
static Object compare_integers(Elaborator *e, Op op, const Object *operands, Type type) {
    // So two arrays that one mask selected are known to have one shape.
    if (all_weak(operands, 2) && operands[0].kind == VALUE_ARRAY &&
        operands[1].kind == VALUE_ARRAY && operands[0].node == operands[1].node)
        return bool_value(op == OP_EQ || op == OP_LE);
    for (int side = 0; side < 2; side++) {
        Object own = operands[side], other = operands[!side];
        // The answers when this side is below, or above, everything that the other can be.
        Object if_below = bool_value(op == OP_NE || (op != OP_EQ && side == 0));
        Object if_above = bool_value(op == OP_NE || (op != OP_EQ && side == 1));
        int excess = is_weak_integer(own) ? weak_integer_excess(e, own, type) : 0;
        if (excess) {
            Shape shape = shape_of(e, other);
            Object answer = excess < 0 ? if_below : if_above;
            return other.weak ? answer
                              : array_value(e, broadcast_to(e, as_array(e, answer), &shape).node);
        }
        if (own.kind == VALUE_ARRAY && own.weak && !surely_holds(e, type, own)) {
            Object widened[2];
            widened[side] = as_array(e, own);
            widened[!side] = other;
            return compute(e, op, widened);
        }
        if (type == MJIT_F64 && type_is(own.type, KIND_SIGNED))
            return select_where(e, binary(e, OP_LT, own, integer_value(0)), if_below,
                                emit(e, op, operands, MJIT_U64));
    }
    return emit(e, op, operands, type);
}

// The type in which a function of floats takes integers.
static Type float_loop_type(Op op, const Object *operands, Type common) {
    Type type = MJIT_NO_TYPE;
    for (int i = 0; i < op_info(op)->arity && op != OP_DIV; i++)
        if (!operands[i].weak)
            type = wider(type,
                         float_type_for(operands[i].type == MJIT_BOOL ? common : operands[i].type));
    return type == MJIT_NO_TYPE ? MJIT_F64 : type;
}

// What an operation means on integers and bools where the graph's does not take them.
static Object compute_on_bits(Elaborator *e, Op op, const Object *operands, Type type) {
    if (op == OP_FMIN || op == OP_FMAX)
        return compute(e, op == OP_FMIN ? OP_MINIMUM : OP_MAXIMUM, operands);
    bool rounds = op == OP_FLOOR || op == OP_CEIL || op == OP_TRUNC;
    if (rounds || op == OP_ABS)
        return operands[0].weak ? operands[0] : array_value(e, operands[0].node);
    if (!(op_info(op)->takes & KIND_INTEGER))
        return emit(e, op, operands, float_loop_type(op, operands, type));
    if (all_weak(operands, op_info(op)->arity))
        return emit(e, op, operands, MJIT_I64);
    if (op == OP_ADD || op == OP_MUL)
        return emit(e, op == OP_ADD ? OP_OR : OP_AND, operands, type);
    if (op != OP_SUB && op != OP_NEG && op != OP_SIGN)
        return emit(e, op, operands, MJIT_I8);
    refuse(e, "type-mismatch", "'%s' does not take bool", e->operation);
    return advise(e, "write ~a or a ^ b, or cast first, as in i32(a)");
}

Object compute(Elaborator *e, Op op, const Object *operands) {
    const OpInfo *info = op_info(op);
    Object numbers[3] = {0};
    for (int i = 0; i < info->arity; i++)
        numbers[i] = as_number(e, operands[i]);
    if (stopped(e))
        return NO_VALUE;
    Object exact = info->arity < 3 ? weak_integer_apply(e, op, numbers[0], numbers[info->arity - 1])
                                   : NO_VALUE;
    if (is_given(exact))
        return exact;
    Type type =
        op == OP_SELECT ? result_type(numbers + 1, 2) : result_type(numbers, (uint32_t)info->arity);
    if (info->result == RESULT_BOOL && type_is(numbers[0].type, KIND_BITS) &&
        type_is(numbers[1].type, KIND_BITS))
        return compare_integers(e, op, numbers, type);
    if (type_is(type, info->takes))
        return emit(e, op, numbers, type);
    if (type_is(type, KIND_BITS))
        return compute_on_bits(e, op, numbers, type);
    if (info->arity == 1)
        refuse(e, "type-mismatch", "'%s' does not take %s", e->operation, describe(e, numbers[0]));
    else
        refuse(e, "type-mismatch", "'%s' does not take %s and %s", e->operation,
               describe(e, numbers[0]), describe(e, numbers[1]));
    if (info->takes == KIND_BITS)
        advise(e,
               "a power is written **, and comparisons need parentheses, as in (a < b) & (b < c)");
    return NO_VALUE;
}

Object unary(Elaborator *e, Op op, Object a) {
    return compute(e, op, (Object[3]){a});
}

Object binary(Elaborator *e, Op op, Object a, Object b) {
    return compute(e, op, (Object[3]){a, b});
}

Object select_where(Elaborator *e, Object condition, Object a, Object b) {
    return compute(e, OP_SELECT, (Object[3]){condition, a, b});
}
