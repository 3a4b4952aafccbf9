// Weak integers stay out of the graph for as long as they can. Literals are computed exactly. What
// depends on the call is kept as a size, so that it can be a shape or a slice bound without being
// compiled in. Anything else becomes an i64 node, and wraps.
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"

enum {
    MAX_SIZE_TERMS = 48,    // squaring in a loop would make a polynomial grow without end
    MAX_PINNED_NODES = 1024 // in an expression that is computed here to be compiled in
};

static Object literal_power(Elaborator *e, Integer base, Integer exponent) {
    Integer result = 1;
    bool overflow = exponent < 0;
    for (Integer rest = exponent, square = base; rest > 0 && !overflow; rest /= 2) {
        overflow = (rest % 2 && __builtin_mul_overflow(result, square, &result)) ||
                   (rest > 1 && __builtin_mul_overflow(square, square, &square));
    }
    return overflow ? binary(e, OP_POW, real_value(e, (double)base), integer_value(exponent))
                    : integer_value(result);
}

static Integer literal_modulo(Integer a, Integer b) {
    Integer remainder = b == 0 || b == -1 ? 0 : a % b;
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// Past 127 bits a literal becomes a float, which is all that it could be used as.
static Object literal_apply(Elaborator *e, Op op, Integer a, Integer b) {
    Integer result = 0;
    bool overflow = false;
    switch (op) {
    case OP_ADD:
        overflow = __builtin_add_overflow(a, b, &result);
        break;
    case OP_SUB:
        overflow = __builtin_sub_overflow(a, b, &result);
        break;
    case OP_MUL:
        overflow = __builtin_mul_overflow(a, b, &result);
        break;
    case OP_FLOOR_DIV:
        if (b == 0 || b == -1)
            return literal_apply(e, OP_MUL, a, b);
        return integer_value(a / b - (a % b != 0 && (a < 0) != (b < 0)));
    case OP_MOD:
        return integer_value(literal_modulo(a, b));
    case OP_POW:
        return literal_power(e, a, b);
    case OP_SHL:
        return b < 0 ? NO_VALUE : binary(e, OP_MUL, integer_value(a), literal_power(e, 2, b));
    case OP_SHR:
        return b < 0 ? NO_VALUE : integer_value(a >> (b < 127 ? b : 127));
    case OP_AND:
        return integer_value(a & b);
    case OP_OR:
        return integer_value(a | b);
    case OP_XOR:
        return integer_value(a ^ b);
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return integer_value((a < b) == (op == OP_MINIMUM) ? a : b);
    case OP_LT:
        return integer_value(a < b);
    case OP_NE:
        return integer_value(a != b);
    default:
        return NO_VALUE;
    }
    return overflow ? binary(e, op, real_value(e, (double)a), integer_value(b))
                    : integer_value(result);
}

static bool is_small(const Sizes *sizes, Size size, int *budget) {
    const SizeNode *node = &sizes->nodes.items[size];
    return size == SIZE_ZERO ||
           (--*budget >= 0 && is_small(sizes, node->a, budget) && is_small(sizes, node->b, budget));
}

static bool small_size(Elaborator *e, Object value, Size *size) {
    if (value.kind == VALUE_SIZE) {
        *size = value.size;
        return is_small(e->sizes, value.size, &(int){MAX_SIZE_TERMS});
    }
    *size = size_constant(e->sizes, (int64_t)value.integer);
    return value.integer == (int64_t)value.integer;
}

// 1 if the size is positive, else 0. A comparison is kept in this form, so that it leaves a guard
// only if the program branches on it.
static Size is_positive(Sizes *sizes, Size size) {
    return size_min(sizes, size_max(sizes, size, SIZE_ZERO), SIZE_ONE);
}

static bool size_apply(Sizes *sizes, Op op, Size a, Size b, Size *result) {
    static Size (*const direct[OP_COUNT])(Sizes *, Size, Size) = {
        [OP_ADD] = size_add,    [OP_SUB] = size_sub,
        [OP_MUL] = size_mul,    [OP_FLOOR_DIV] = size_floor_div,
        [OP_MOD] = size_mod,    [OP_MINIMUM] = size_min,
        [OP_MAXIMUM] = size_max};
    int64_t count = size_is_constant(sizes, b) ? size_constant_term(sizes, b) : -1;
    if (direct[op]) {
        *result = direct[op](sizes, a, b);
    } else if (op == OP_LT) {
        *result = is_positive(sizes, size_sub(sizes, b, a));
    } else if (op == OP_NE) {
        *result = is_positive(sizes, size_max(sizes, size_sub(sizes, a, b), size_sub(sizes, b, a)));
    } else if ((op == OP_SHL || op == OP_SHR) && count >= 0 && count < 63) {
        return size_apply(sizes, op == OP_SHL ? OP_MUL : OP_FLOOR_DIV, a,
                          size_constant(sizes, INT64_C(1) << count), result);
    } else if (op == OP_POW && count >= 0 && count <= 3) {
        for (*result = SIZE_ONE; count > 0; count--)
            *result = size_mul(sizes, *result, a);
    } else {
        return false;
    }
    return true;
}

// NO_VALUE on overflow. The node that then takes the size's place is right for every call.
static Object try_size_apply(Elaborator *e, Op op, Object a, Object b) {
    Size x, y, result;
    if (!small_size(e, a, &x) || !small_size(e, b, &y) || stopped(e))
        return NO_VALUE;
    bool applied = size_apply(e->sizes, op, x, y, &result);
    if (e->arena->error->status != MJIT_ERROR_PROGRAM)
        return applied ? weak_size(e, result) : NO_VALUE;
    e->arena->error->status = MJIT_OK;
    return NO_VALUE;
}

static Object apply_to_integers(Elaborator *e, Op op, Object a, Object b) {
    if (!is_weak_integer(a) || !is_weak_integer(b))
        return NO_VALUE;
    switch (op) {
    case OP_NEG:
        return apply_to_integers(e, OP_SUB, integer_value(0), a);
    case OP_NOT:
        return apply_to_integers(e, OP_SUB, integer_value(a.type == MJIT_BOOL ? 1 : -1), a);
    case OP_ABS:
        return apply_to_integers(e, OP_MAXIMUM, a, apply_to_integers(e, OP_NEG, a, a));
    case OP_LE:
        return apply_to_integers(e, OP_SUB, integer_value(1), apply_to_integers(e, OP_LT, b, a));
    case OP_EQ:
        return apply_to_integers(e, OP_SUB, integer_value(1), apply_to_integers(e, OP_NE, a, b));
    default:
        break;
    }
    if (a.kind == VALUE_LITERAL && b.kind == VALUE_LITERAL)
        return literal_apply(e, op, a.integer, b.integer);
    if (op == OP_POW && b.kind == VALUE_SIZE && size_at_most(e->sizes, b.size, -1))
        return binary(e, OP_POW, weaken(e, convert_value(e, a, MJIT_F64)), b);
    if (op == OP_POW && b.kind == VALUE_LITERAL && b.integer < 0)
        return binary(e, OP_POW, a, real_value(e, (double)b.integer));
    return try_size_apply(e, op, a, b);
}

Object weak_integer_apply(Elaborator *e, Op op, Object a, Object b) {
    Object result = apply_to_integers(e, op, a, b);
    bool keeps_bools = type_is(MJIT_BOOL, op_info(op)->takes);
    if (is_weak_integer(result) && (op_info(op)->result == RESULT_BOOL ||
                                    (keeps_bools && a.type == MJIT_BOOL && b.type == MJIT_BOOL)))
        result.type = MJIT_BOOL;
    return result;
}

int weak_integer_excess(Elaborator *e, Object value, Type type) {
    if (!type_is(type, KIND_INTEGER) || value.type == MJIT_BOOL)
        return 0;
    Integer count = (Integer)1 << (8 * type_bytes(type));
    Integer least = type_is(type, KIND_SIGNED) ? -count / 2 : 0, most = least + count - 1;
    if (value.kind == VALUE_LITERAL)
        return (value.integer > most) - (value.integer < least);
    if (least > INT64_MIN && size_at_most(e->sizes, value.size, (int64_t)least - 1))
        return -1;
    return most < INT64_MAX && !size_at_most(e->sizes, value.size, (int64_t)most);
}

static bool host_scalar(Elaborator *e, const Node *node, Size *value) {
    if (node->op != OP_INPUT || node->shape.rank || type_is(node->type, KIND_COMPLEX))
        return false;
    const mjit_tensor *tensor = &e->sizes->arguments[node->argument];
    if (tensor->memory != MJIT_HOST)
        return false;
    *value = size_fact(e->sizes, (Fact){FACT_VALUE, node->argument}, tensor->name);
    return true;
}

// Computes a scalar node, pinning the sizes and host scalars that it is made of.
static bool pin_node(Elaborator *e, NodeId id, int *budget, Scalar *result) {
    const Node *node = graph_node(e->graph, id);
    Size size = node->size;
    if (node->op == OP_CONSTANT) {
        *result = node->constant;
        return true;
    }
    if (node->op == OP_SIZE || host_scalar(e, node, &size)) {
        int64_t value = size_pin(e->sizes, size);
        *result = type_is(node->type, KIND_FLOAT) ? (Scalar){.bits = (uint64_t)value}
                                                  : scalar_from_integer(node->type, value);
        return true;
    }
    if (!op_is_elementwise(node->op) || node->shape.rank || --*budget < 0)
        return false;
    Scalar operands[3] = {0};
    for (uint32_t i = 0; i < node->operand_count; i++)
        if (!pin_node(e, node->operands[i], budget, &operands[i]))
            return false;
    *result = graph_evaluate(e->graph, node, operands);
    return true;
}

static bool can_pin(const Elaborator *e, NodeId id, int *budget) {
    const Node *node = graph_node(e->graph, id);
    if (node->op == OP_INPUT)
        return !node->shape.rank && !type_is(node->type, KIND_COMPLEX) &&
               e->sizes->arguments[node->argument].memory == MJIT_HOST;
    bool can = node->op == OP_CONSTANT || node->op == OP_SIZE ||
               (op_is_elementwise(node->op) && !node->shape.rank && --*budget >= 0);
    for (uint32_t i = 0; can && i < node->operand_count; i++)
        can = can_pin(e, node->operands[i], budget);
    return can;
}

bool is_computed(Elaborator *e, Object value) {
    return value.kind == VALUE_ARRAY && !shape_of(e, value).rank &&
           !can_pin(e, value.node, &(int){MAX_PINNED_NODES});
}

Scalar pin_value(Elaborator *e, Object value, const char *what) {
    Scalar result = {0};
    if (!pin_node(e, value.node, &(int){MAX_PINNED_NODES}, &result)) {
        refuse_varying(
            e, loop_behind(e, value.node),
            arena_printf(
                e->arena,
                "%s must be known when the program is compiled, but this is computed as it runs",
                what));
        advise(e, "build it from numbers, dims, shapes and scalar inputs");
    }
    return result;
}

// A typed integer scalar as a weak integer, if it is a short sum or product in which nothing wraps.
static Object node_as_weak_integer(Elaborator *e, NodeId id, int depth) {
    Node node = *graph_node(e->graph, id);
    Size size = node.size;
    Object value = NO_VALUE;
    if (!type_is(node.type, KIND_INTEGER) || depth == 0)
        return value;
    if (node.op == OP_CONSTANT) {
        value = integer_value(scalar_to_integer(node.type, node.constant));
    } else if (node.op == OP_SIZE || host_scalar(e, &node, &size)) {
        value = weak_size(e, size);
    } else if (node.op == OP_CAST) {
        value = node_as_weak_integer(e, node.operands[0], depth - 1);
    } else if (node.op == OP_ADD || node.op == OP_SUB || node.op == OP_MUL || node.op == OP_NEG) {
        Object a = node_as_weak_integer(e, node.operands[0], depth - 1);
        Object b = node.op == OP_NEG ? a : node_as_weak_integer(e, node.operands[1], depth - 1);
        value = apply_to_integers(e, node.op, a, b);
    }
    return is_weak_integer(value) && !weak_integer_excess(e, value, node.type) ? value : NO_VALUE;
}

Size as_size(Elaborator *e, Object value, const char *what) {
    if (!is_number(value) || !type_is(value.type, KIND_BITS) || shape_of(e, value).rank) {
        refuse(e, "type-mismatch", "%s must be an integer, but this is %s", what,
               describe(e, value));
        if (is_number(value) && type_is(value.type, KIND_FLOAT))
            advise(e, "divide with //, or convert with int(...)");
        return SIZE_ZERO;
    }
    if (value.kind == VALUE_ARRAY) {
        Object weak = node_as_weak_integer(e, value.node, 6);
        value = is_given(weak)
                    ? weak
                    : integer_value(scalar_to_integer(value.type, pin_value(e, value, what)));
    }
    if (value.kind == VALUE_SIZE)
        return value.size;
    if (weak_integer_excess(e, value, MJIT_I64))
        refuse(e, "overflow", "%s must fit in 64 bits", what);
    return size_constant(e->sizes, (int64_t)value.integer);
}

int64_t as_integer(Elaborator *e, Object value, const char *what) {
    if (value.kind == VALUE_LITERAL && !weak_integer_excess(e, value, MJIT_I64))
        return (int64_t)value.integer;
    return size_pin(e->sizes, as_size(e, value, what));
}

double as_real(Elaborator *e, Object value, const char *what) {
    if (!is_number(value) || !type_is(value.type, KIND_ORDERED) || shape_of(e, value).rank)
        refuse(e, "type-mismatch", "%s must be a real number, but this is %s", what,
               describe(e, value));
    return scalar_to_double(MJIT_F64, pin_value(e, convert_value(e, value, MJIT_F64), what));
}

bool as_condition(Elaborator *e, Object value) {
    if (value.kind == VALUE_LITERAL)
        return value.integer != 0;
    if (value.kind == VALUE_SIZE)
        return !size_is(e->sizes, value.size, 0);
    if (is_sequence(value))
        return value.list->count > 0;
    if (is_keyed(value))
        return dict_keys(e, value).count > 0;
    if (is_text(value))
        return *as_string(e, value, "this string") != '\0';
    if (value.kind != VALUE_ARRAY)
        return is_given(value);
    if (shape_of(e, value).rank)
        refuse(e, "unsupported", "a condition cannot be an array, and this is %s",
               describe(e, value));
    return pin_value(e, convert_value(e, value, MJIT_BOOL), "this condition").bits != 0;
}
