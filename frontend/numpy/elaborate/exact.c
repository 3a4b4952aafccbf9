// Python's integers do not wrap. In an unrolled loop, those made of literals and loop variables are
// computed exactly while compiling; in a region they are i64 nodes, marked `exact`. Arithmetic that
// might take one past 64 bits makes a short loop unroll, and is checked in any other (rehearse.c).
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/trail.h"

#include <math.h>

enum {
    SHORT_LOOP = 1024,     // even doubling leaves the range of a float in this many steps
    SMALL_FACTOR = 1 << 16 // it makes a number overflow only if it is applied again and again
};
static const int64_t SMALL_STEP = INT64_C(1) << 32, FITS = INT64_C(1) << 60;

// True after asking for the loop to be unrolled. A count that an outer loop gives unrolls that too.
bool unroll_if_short(Elaborator *e) {
    for (const Counter *counter = e->counter; counter && counter->last; counter = counter->outer) {
        Size last;
        if (!index_bound(e, counter->last, true, &last) ||
            !size_at_most(e->sizes, last, SHORT_LOOP - 1))
            return false;
        if (index_is_size(e, counter->last, &last)) {
            refuse_varying(e, NULL, "this integer may need more than 64 bits");
            return true;
        }
    }
    return false;
}

static bool is_within(Elaborator *e, Object value, int64_t least, int64_t most) {
    value.exact = false;
    return value.type == MJIT_BOOL || index_within(e, index_node(e, value, "this"), least, most);
}

static bool surely_fits(Elaborator *e, Op op, const Object *operands, Object result) {
    if (op == OP_ADD || op == OP_SUB)
        return is_within(e, operands[1], -SMALL_STEP, SMALL_STEP) ||
               is_within(e, operands[0], -SMALL_STEP, SMALL_STEP) ||
               is_within(e, result, -FITS, FITS);
    if (op == OP_MUL)
        return (is_within(e, operands[0], -INT32_MAX, INT32_MAX) &&
                is_within(e, operands[1], -INT32_MAX, INT32_MAX)) ||
               is_within(e, result, -FITS, FITS);
    if (op != OP_POW && op != OP_SHL)
        return true;
    if (operands[0].kind != VALUE_LITERAL)
        return false;
    double bits = log2(fmax(fabs((double)operands[0].integer), 1));
    return is_within(e, operands[1], 0,
                     op == OP_SHL ? (int64_t)(62 - bits)
                     : bits > 0   ? (int64_t)(62 / bits)
                                  : FITS);
}

static bool is_small_literal(Object value) {
    return value.kind == VALUE_LITERAL && value.integer >= -SMALL_FACTOR &&
           value.integer <= SMALL_FACTOR;
}

static void check_against_floats(Elaborator *e, Op op, const Object *operands) {
    Object a = convert_value(e, operands[0], MJIT_F64), b = convert_value(e, operands[1], MJIT_F64);
    Object real = op == OP_SHL ? binary(e, OP_MUL, a, unary(e, OP_EXP2, b)) : binary(e, op, a, b);
    Object fits = binary(e, OP_LT, unary(e, OP_ABS, real), real_value(e, 0x1p63));
    if (op == OP_POW || op == OP_SHL)
        fits = binary(e, OP_AND, fits, binary(e, OP_LE, integer_value(0), b));
    NodeId fails = both_hold(e, e->path.predicate, negated(e, fits.node));
    set_contents(e, &e->overflowed, apply_to_nodes(e, OP_OR, e->overflowed.node, fails));
    check_at_run_time(e, fits.node,
                      (Complaint){"overflow", "this result is not an integer that fits in 64 bits",
                                  .fix = "compute it in floats, or write i64(...) to let it wrap"});
}

Object keep_exact(Elaborator *e, Op op, const Object *operands, Object result) {
    bool exact = result.kind == VALUE_ARRAY && type_is(result.type, KIND_BITS), grows = false;
    for (int i = 0; i < op_info(op)->arity; i++) {
        exact &= is_exact(operands[i]);
        grows |= operands[i].grows;
    }
    result.exact = exact;
    if (!exact || result.type == MJIT_BOOL)
        return result;
    if (surely_fits(e, op, operands, result)) {
        result.grows = grows && !is_within(e, result, -FITS, FITS);
        return result;
    }
    // Whether a sum or a small multiple is repeated shows once the loop's carries are known.
    bool is_mild =
        op == OP_ADD || op == OP_SUB ||
        (op == OP_MUL && (is_small_literal(operands[0]) || is_small_literal(operands[1])));
    if (!is_mild && unroll_if_short(e))
        return result;
    if (op == OP_POW && is_within(e, operands[1], -FITS, 0))
        return binary(e, OP_POW, weaken(e, convert_value(e, operands[0], MJIT_F64)), operands[1]);
    check_against_floats(e, op, operands);
    // Adding up a list's items does not compound, as adding them to each other may.
    bool adds_an_item =
        (op == OP_ADD || op == OP_SUB) && operands[0].is_item != operands[1].is_item;
    result.grows = grows || !adds_an_item;
    return result;
}

bool surely_holds(Elaborator *e, Type type, Object value) {
    if (!type_is(type, KIND_INTEGER) || type == MJIT_I64)
        return true;
    int64_t count = type_bytes(type) == 8 ? FITS : INT64_C(1) << (8 * type_bytes(type));
    int64_t least = type_is(type, KIND_SIGNED) ? -count / 2 : 0;
    return is_within(e, value, least, least + count - 1);
}

void check_narrowing(Elaborator *e, Object value, Type type) {
    if (surely_holds(e, type, value))
        return;
    NodeId narrow = graph_cast(e->graph, value.node, type);
    NodeId fits =
        type == MJIT_U64
            ? apply_to_nodes(e, OP_LE, index_constant(e, 0), value.node)
            : apply_to_nodes(e, OP_EQ, graph_cast(e->graph, narrow, MJIT_I64), value.node);
    check_at_run_time(
        e, fits,
        (Complaint){"overflow", "the integer ", value.node,
                    arena_printf(e->graph->arena, " does not fit in %s", type_name(type)),
                    "cast the other operand to a wider type"});
}
