// Identities that hold for every value, NaN, infinities and signed zeros included. Few of the real
// numbers' do: x + 0 is not x when x is -0, and x * 0 is not 0 when x is infinite.
#include "ir/pass/compose.h"

#include <math.h>

static bool is_number(const Graph *graph, NodeId id, double number) {
    Scalar value;
    return is_splat(graph, id, &value) &&
           value.bits == scalar_from_double(graph_node(graph, id)->type, number).bits;
}

NodeId multiply_out(Graph *graph, NodeId base, uint64_t exponent) {
    if (exponent == 1)
        return base;
    NodeId half = multiply_out(graph, base, exponent / 2);
    NodeId square = apply2(graph, OP_MUL, half, half);
    return exponent % 2 ? apply2(graph, OP_MUL, square, base) : square;
}

// Simplifies `x op constant` where the constant is neutral, as in x * 1, or absorbing, as in x & 0.
static NodeId neutral_or_absorbing(const Graph *graph, const Node *node, NodeId x,
                                   NodeId constant) {
    bool bits = type_is(node->type, KIND_BITS), is_bool = node->type == MJIT_BOOL;
    bool zero = is_number(graph, constant, 0), one = is_number(graph, constant, 1);
    switch (node->op) {
    case OP_ADD:
        return is_number(graph, constant, -0.0) ? x : NO_NODE;
    case OP_MUL:
        return one ? x : bits && zero ? constant : NO_NODE;
    case OP_MAXIMUM:
    case OP_MINIMUM:
        return !bits && is_number(graph, constant, node->op == OP_MAXIMUM ? -INFINITY : INFINITY)
                   ? x
                   : NO_NODE;
    case OP_AND:
        return is_bool && one ? x : zero ? constant : NO_NODE;
    case OP_OR:
        return zero ? x : is_bool && one ? constant : NO_NODE;
    default:
        return zero ? x : NO_NODE;
    }
}

static bool is_power_of_two(double value, int *exponent) {
    *exponent = isfinite(value) && value != 0 ? ilogb(value) : 0;
    return fabs(value) == ldexp(1, *exponent);
}

static NodeId divide_by_constant(Graph *graph, const Node *node, NodeId x, NodeId divisor) {
    int exponent;
    double value = splat_value(graph, divisor);
    if (!is_power_of_two(value, &exponent))
        return NO_NODE;
    if (node->op == OP_DIV) {
        bool exact = float_round(node->type, 1 / value) * value == 1;
        return exact ? apply2(graph, OP_MUL, x, splat_number(graph, x, 1 / value)) : NO_NODE;
    }
    // Beyond 2^52, `value` may be a rounded neighbour of a power of two.
    if (!type_is(node->type, KIND_INTEGER) || value < 0 || exponent > 52)
        return NO_NODE;
    return node->op == OP_MOD ? apply2(graph, OP_AND, x, splat_number(graph, x, value - 1))
                              : apply2(graph, OP_SHR, x, splat_number(graph, x, exponent));
}

static NodeId raise_to_constant(Graph *graph, const Node *node, NodeId x, NodeId power) {
    double exponent = splat_value(graph, power);
    bool integer = type_is(node->type, KIND_INTEGER);
    if (exponent == 0)
        return splat_number(graph, x, 1);
    if (exponent == 1 || exponent == 2 || (integer && exponent > 0 && exponent < 0x1p52))
        return multiply_out(graph, x, (uint64_t)exponent);
    return exponent == -1 && !integer ? apply2(graph, OP_DIV, splat_number(graph, x, 1), x)
                                      : NO_NODE;
}

// Whether a cast changes no value, nor whether a later cast would wrap or saturate it.
static bool is_lossless(Type from, Type to) {
    bool wider = type_bytes(to) > type_bytes(from);
    if (type_is(from, KIND_UNSIGNED))
        return wider && type_is(to, KIND_INTEGER);
    return from == MJIT_BOOL || (wider && type_kind(to) == type_kind(from));
}

static NodeId undo_inner(Graph *graph, const Node *node) {
    const Node *inner = graph_node(graph, node->operands[0]);
    if (inner->op != node->op)
        return NO_NODE;
    NodeId source = inner->operands[0];
    if (node->op != OP_CAST)
        return source;
    return is_lossless(graph_node(graph, source)->type, inner->type)
               ? simplified_cast(graph, source, node->type)
               : NO_NODE;
}

static NodeId select_known(const Graph *graph, const NodeId *operands) {
    Scalar condition;
    if (is_splat(graph, operands[0], &condition))
        return operands[condition.bits ? 1 : 2];
    return operands[1] == operands[2] ? operands[1] : NO_NODE;
}

NodeId apply_identity(Graph *graph, const Node *node) {
    NodeId a = node->operands[0], b = node->operands[node->operand_count > 1];
    if (type_is(node->type, KIND_COMPLEX))
        return NO_NODE;
    switch (node->op) {
    case OP_ADD:
    case OP_MUL:
    case OP_MAXIMUM:
    case OP_MINIMUM:
    case OP_AND:
    case OP_OR:
    case OP_XOR: {
        NodeId result = neutral_or_absorbing(graph, node, a, b);
        return result ? result : neutral_or_absorbing(graph, node, b, a);
    }
    case OP_SUB:
    case OP_SHL:
    case OP_SHR:
        return neutral_or_absorbing(graph, node, a, b);
    case OP_DIV:
    case OP_FLOOR_DIV:
    case OP_MOD:
        return divide_by_constant(graph, node, a, b);
    case OP_POW:
        return raise_to_constant(graph, node, a, b);
    case OP_NEG:
    case OP_NOT:
    case OP_CAST:
        return undo_inner(graph, node);
    case OP_BITCAST:
        return graph_node(graph, a)->op == OP_BITCAST
                   ? graph_bitcast(graph, graph_node(graph, a)->operands[0], node->type)
                   : NO_NODE;
    case OP_SELECT:
        return select_known(graph, node->operands);
    default:
        return NO_NODE;
    }
}
