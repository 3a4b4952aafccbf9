// NumPy 2's rules for the type of a result, and conversions between types. A weak operand takes the
// type of the strong ones, unless it is of a higher kind than they are.
#include "frontend/numpy/elaborate/elaborator.h"

#include <inttypes.h>

// bool < integer < float < complex
static int kind_order(Type type) {
    return type_is(type, KIND_COMPLEX) ? 3 : type_is(type, KIND_FLOAT) ? 2 : type != MJIT_BOOL;
}

Type wider_type(Type a, Type b) {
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
        return type_is_half(a) && type_is_half(b) ? MJIT_F32 : wider_type(a, float_type_for(b));
    if (type_kind(a) == type_kind(b))
        return wider_type(a, b);
    Type with_sign = type_is(a, KIND_SIGNED) ? a : b, without = with_sign == a ? b : a;
    if (without == MJIT_U64)
        return MJIT_F64;
    return wider_type(with_sign, type_of_kind(KIND_SIGNED, 2 * type_bytes(without)));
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
