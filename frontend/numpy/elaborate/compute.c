// An elementwise operation on any numbers: its operands are promoted (promote.c) and broadcast, and
// where the graph's operation does not take their type, NumPy's meaning is spelled out in others.
#include "frontend/numpy/elaborate/elaborator.h"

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
            type = wider_type(
                type, float_type_for(operands[i].type == MJIT_BOOL ? common : operands[i].type));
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
