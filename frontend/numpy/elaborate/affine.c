// Range analysis. An index is read as an affine form: a size, plus multiples of nodes that are not
// sums. Its bound is found by replacing the newest of those nodes with that node's own bound, until
// only a size is left. In `for j in range(i)`, the lower bound of i - j - 1 is i - (i - 1) - 1 = 0.
//
// A proof uses the range of a loop's counter only if the index depends on that counter. Any other
// index lies outside the loop, and is computed even if the loop runs no iteration.
#include "frontend/numpy/elaborate/affine.h"

#include <math.h>

enum { MAX_TERMS = 8, MAX_FACTOR = 1 << 24, MAX_VISITS = 256 };
static const double LARGEST_CONSTANT = 0x1p60;

typedef struct Term {
    NodeId node;
    int64_t factor;
} Term;

typedef struct Affine {
    Size constant;
    int count;
    Term terms[MAX_TERMS]; // oldest node first
} Affine;

static double magnitude(const Elaborator *e, Size size) {
    return fabs((double)size_peek(e->sizes, size));
}

static bool add_constant(Elaborator *e, Affine *sum, int64_t factor, Size size) {
    if (magnitude(e, size) * fabs((double)factor) + magnitude(e, sum->constant) > LARGEST_CONSTANT)
        return false;
    sum->constant = size_add(e->sizes, sum->constant, size_scale(e->sizes, size, factor));
    return true;
}

static bool add_term(Affine *sum, int64_t factor, NodeId node) {
    int at = 0;
    while (at < sum->count && sum->terms[at].node < node)
        at++;
    if (at == sum->count || sum->terms[at].node != node) {
        if (sum->count == MAX_TERMS)
            return false;
        for (int later = sum->count++; later > at; later--)
            sum->terms[later] = sum->terms[later - 1];
        sum->terms[at] = (Term){node};
    }
    if ((sum->terms[at].factor += factor) == 0)
        for (sum->count--; at < sum->count; at++)
            sum->terms[at] = sum->terms[at + 1];
    return true;
}

// Adds factor * node to the sum. False if the result would be too large.
static bool add_node(Elaborator *e, Affine *sum, int64_t factor, NodeId id, int *visits) {
    const Node *node = graph_node(e->graph, id);
    Size size;
    if (--*visits < 0 || factor > MAX_FACTOR || factor < -MAX_FACTOR || stopped(e))
        return false;
    if (graph_is_size(e->graph, id, &size))
        return add_constant(e, sum, factor, size);
    if (node->op == OP_NEG)
        return add_node(e, sum, -factor, node->operands[0], visits);
    if (node->op == OP_ADD || node->op == OP_SUB)
        return add_node(e, sum, factor, node->operands[0], visits) &&
               add_node(e, sum, node->op == OP_ADD ? factor : -factor, node->operands[1], visits);
    for (int side = 0; node->op == OP_MUL && side < 2; side++)
        if (graph_is_size(e->graph, node->operands[side], &size) &&
            size_is_constant(e->sizes, size) && magnitude(e, size) <= MAX_FACTOR)
            return add_node(e, sum, factor * size_peek(e->sizes, size), node->operands[!side],
                            visits);
    return add_term(sum, factor, id);
}

static bool read_affine(Elaborator *e, NodeId id, Affine *sum) {
    *sum = (Affine){0};
    return add_node(e, sum, 1, id, &(int){MAX_VISITS});
}

NodeId index_constant(Elaborator *e, int64_t number) {
    return graph_integer(e->graph, number);
}

static NodeId plain_sum(Elaborator *e, NodeId a, int64_t factor, NodeId b) {
    if (a && factor == -1)
        return apply_to_nodes(e, OP_SUB, a, b);
    if (factor != 1)
        b = apply_to_nodes(e, OP_MUL, b, index_constant(e, factor));
    return a ? apply_to_nodes(e, OP_ADD, a, b) : b;
}

NodeId index_sum(Elaborator *e, NodeId a, int64_t factor, NodeId b) {
    Affine sum;
    if (!read_affine(e, a, &sum) || !add_node(e, &sum, factor, b, &(int){MAX_VISITS}))
        return plain_sum(e, a, factor, b);
    NodeId node = NO_NODE;
    for (int i = 0; i < sum.count; i++)
        node = plain_sum(e, node, sum.terms[i].factor, sum.terms[i].node);
    return node && sum.constant == SIZE_ZERO
               ? node
               : plain_sum(e, node, 1, graph_size(e->graph, sum.constant));
}

NodeId index_offset(Elaborator *e, NodeId a, int64_t number) {
    return index_sum(e, a, 1, index_constant(e, number));
}

bool index_is_size(Elaborator *e, NodeId index, Size *size) {
    Affine sum;
    if (graph_is_size(e->graph, index, size))
        return true;
    if (!read_affine(e, index, &sum) || sum.count)
        return false;
    *size = sum.constant;
    return true;
}

NodeId index_node(Elaborator *e, Object value, const char *what) {
    if (!is_computed(e, value) && (value.kind != VALUE_ARRAY || shape_of(e, value).rank))
        return graph_size(e->graph, as_size(e, value, what));
    if (!type_is(value.type, KIND_BITS))
        as_size(e, value, what);
    if (value.type == MJIT_U64)
        value = binary(e, OP_MINIMUM, value, integer_value(INT64_MAX));
    return index_offset(e, convert_value(e, value, MJIT_I64).node, 0);
}

// ---- Bounds ----

// The search for one bound. `visits` ends it when nested minima would make it take too long.
typedef struct BoundSearch {
    Elaborator *e;
    int visits;
} BoundSearch;

static bool bound_sum(BoundSearch *search, Affine sum, bool upper, Size *bound);

static bool bound_with(BoundSearch *search, Affine sum, int64_t factor, NodeId node, bool upper,
                       Size *bound) {
    return add_node(search->e, &sum, factor, node, &search->visits) &&
           bound_sum(search, sum, upper, bound);
}

static bool node_range(BoundSearch *search, NodeId node, Size range[2]) {
    return bound_with(search, (Affine){0}, 1, node, false, &range[0]) &&
           bound_with(search, (Affine){0}, 1, node, true, &range[1]);
}

static bool surely_at_least(Elaborator *e, Size size, int64_t number) {
    return size_peek(e->sizes, size) >= number && !size_at_most(e->sizes, size, number - 1);
}

// A sum that is bounded on one side only may have wrapped around.
static bool cannot_wrap(BoundSearch *search, NodeId id) {
    Op op = graph_node(search->e->graph, id)->op;
    Size range[2];
    return (op != OP_ADD && op != OP_SUB && op != OP_MUL && op != OP_NEG) ||
           node_range(search, id, range);
}

// The term is one of two nodes. With `either`, the bound of each is a bound of the term.
static bool bound_choice(BoundSearch *search, Affine rest, int64_t factor, const NodeId *choices,
                         bool either, bool upper, Size *bound) {
    Sizes *sizes = search->e->sizes;
    Size bounds[2] = {0};
    bool found[2];
    for (int i = 0; i < 2; i++)
        found[i] = cannot_wrap(search, choices[i]) &&
                   bound_with(search, rest, factor, choices[i], upper, &bounds[i]);
    if (!found[0] || !found[1]) {
        *bound = bounds[found[1]];
        return either && (found[0] || found[1]);
    }
    *bound = either ? bounds[(size_peek(sizes, bounds[1]) < size_peek(sizes, bounds[0])) == upper]
                    : (upper ? size_max : size_min)(sizes, bounds[0], bounds[1]);
    return true;
}

static bool range_of_cast(Elaborator *e, Type from, Size range[2]) {
    if (!type_is(from, KIND_BITS) || type_bytes(from) == 8)
        return false;
    int64_t count = from == MJIT_BOOL ? 2 : INT64_C(1) << (8 * type_bytes(from));
    int64_t least = type_is(from, KIND_SIGNED) ? -count / 2 : 0;
    range[0] = size_constant(e->sizes, least);
    range[1] = size_constant(e->sizes, least + count - 1);
    return true;
}

// A sum of bools counts elements.
static bool range_of_reduction(Elaborator *e, const Node *node, Size range[2]) {
    const Node *terms = graph_node(e->graph, node->operands[0]);
    if (node->fold.reducer != REDUCER_SUM || terms->op != OP_CAST ||
        graph_node(e->graph, terms->operands[0])->type != MJIT_BOOL)
        return false;
    range[0] = SIZE_ZERO;
    range[1] = shape_elements(e->sizes, &terms->shape);
    return true;
}

static bool range_of_operation(BoundSearch *search, Node node, Size range[2]) {
    Elaborator *e = search->e;
    Sizes *sizes = e->sizes;
    Size a[2], b[2];
    if (node.op == OP_CAST)
        return range_of_cast(e, graph_node(e->graph, node.operands[0])->type, range);
    if (node.op == OP_GATHER && graph_node(e->graph, node.operands[0])->op == OP_IOTA) {
        const Node *iota = graph_node(e->graph, node.operands[0]);
        range[0] = SIZE_ZERO;
        range[1] = size_offset(sizes, iota->shape.dims[iota->axis], -1);
        return true;
    }
    if (node.op == OP_REDUCE)
        return range_of_reduction(e, &node, range);
    if (node.op != OP_MOD && node.op != OP_AND && node.op != OP_FLOOR_DIV && node.op != OP_MUL)
        return false;
    bool divides = node.op == OP_MOD || node.op == OP_FLOOR_DIV;
    if (!node_range(search, node.operands[1], b) || !surely_at_least(e, b[0], divides))
        return false;
    range[0] = SIZE_ZERO;
    range[1] = size_offset(sizes, b[1], -divides);
    if (node.op == OP_MOD || node.op == OP_AND)
        return true;
    if (!node_range(search, node.operands[0], a) ||
        (!(divides && b[0] == b[1]) && !surely_at_least(e, a[0], 0)) ||
        (!divides && magnitude(e, a[1]) * magnitude(e, b[1]) > LARGEST_CONSTANT))
        return false;
    for (int side = 0; side < 2; side++)
        range[side] =
            divides ? size_floor_div(sizes, a[side], b[!side]) : size_mul(sizes, a[side], b[side]);
    return true;
}

static const Counter *find_counter(const Elaborator *e, NodeId node) {
    const Counter *counter = e->counter;
    while (counter && counter->node != node)
        counter = counter->outer;
    return counter;
}

static bool bound_sum(BoundSearch *search, Affine sum, bool upper, Size *bound) {
    Elaborator *e = search->e;
    *bound = sum.constant;
    if (!sum.count)
        return true;
    Term term = sum.terms[--sum.count];
    Node node = *graph_node(e->graph, term.node);
    bool greatest = upper == (term.factor > 0);
    const Counter *counter = find_counter(e, term.node);
    if (counter && !greatest)
        return bound_sum(search, sum, upper, bound);
    if (counter)
        return counter->last && bound_with(search, sum, term.factor, counter->last, upper, bound);
    if (node.op == OP_MINIMUM || node.op == OP_MAXIMUM || node.op == OP_SELECT)
        return bound_choice(search, sum, term.factor, node.operands + (node.op == OP_SELECT),
                            node.op == (greatest ? OP_MINIMUM : OP_MAXIMUM), upper, bound);
    Size range[2];
    return range_of_operation(search, node, range) &&
           add_constant(e, &sum, term.factor, range[greatest]) &&
           bound_sum(search, sum, upper, bound);
}

bool index_bound(Elaborator *e, NodeId index, bool upper, Size *bound) {
    BoundSearch search = {e, 4 * MAX_VISITS};
    return graph_is_size(e->graph, index, bound) ||
           (cannot_wrap(&search, index) &&
            bound_with(&search, (Affine){0}, 1, index, upper, bound));
}

// An upper bound of a - b.
static bool bound_difference(Elaborator *e, NodeId a, NodeId b, Size *bound) {
    BoundSearch search = {e, 4 * MAX_VISITS};
    Affine sum;
    return cannot_wrap(&search, a) && cannot_wrap(&search, b) && read_affine(e, a, &sum) &&
           bound_with(&search, sum, -1, b, true, bound);
}

bool index_at_most(Elaborator *e, NodeId a, NodeId b) {
    Size excess;
    return a == b || (bound_difference(e, a, b, &excess) && size_peek(e->sizes, excess) <= 0 &&
                      size_at_most(e->sizes, excess, 0));
}

bool index_within(Elaborator *e, NodeId index, int64_t least, int64_t most) {
    Size low, high;
    return index_bound(e, index, false, &low) && index_bound(e, index, true, &high) &&
           size_peek(e->sizes, high) <= most && surely_at_least(e, low, least) &&
           size_at_most(e->sizes, high, most);
}

NodeId index_min(Elaborator *e, NodeId a, NodeId b) {
    return index_at_most(e, a, b)   ? a
           : index_at_most(e, b, a) ? b
                                    : apply_to_nodes(e, OP_MINIMUM, a, b);
}

NodeId index_max(Elaborator *e, NodeId a, NodeId b) {
    return index_at_most(e, b, a)   ? a
           : index_at_most(e, a, b) ? b
                                    : apply_to_nodes(e, OP_MAXIMUM, a, b);
}

NodeId index_count(Elaborator *e, NodeId start, NodeId stop, int64_t step) {
    NodeId distance = step < 0 ? index_sum(e, start, -1, stop) : index_sum(e, stop, -1, start);
    if (step == 1 || step == -1)
        return distance;
    NodeId stride = index_sum(e, index_constant(e, 0), step < 0 ? -1 : 1, index_constant(e, step));
    NodeId last = index_offset(e, distance, -1);
    Size a, b;
    return index_offset(e,
                        index_is_size(e, last, &a) && index_is_size(e, stride, &b)
                            ? graph_size(e->graph, size_floor_div(e->sizes, a, b))
                            : apply_to_nodes(e, OP_FLOOR_DIV, last, stride),
                        1);
}

static bool always_below(Elaborator *e, NodeId a, NodeId b, bool or_equal) {
    Size excess;
    return bound_difference(e, a, b, &excess) && size_is_constant(e->sizes, excess) &&
           size_peek(e->sizes, excess) < or_equal;
}

NodeId decide_comparison(Elaborator *e, NodeId condition) {
    Node node = *graph_node(e->graph, condition);
    bool orders = node.op == OP_LT || node.op == OP_LE;
    if ((!orders && node.op != OP_EQ && node.op != OP_NE) ||
        graph_node(e->graph, node.operands[0])->type != MJIT_I64)
        return condition;
    NodeId a = node.operands[0], b = node.operands[1];
    if (always_below(e, a, b, node.op == OP_LE))
        return truth_node(e, node.op != OP_EQ);
    return always_below(e, b, a, node.op == OP_LT) ? truth_node(e, node.op == OP_NE) : condition;
}
