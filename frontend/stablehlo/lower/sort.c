// The graph sorts by a key, and StableHLO by a comparator. So the comparator is taken apart into
// the keys that it compares: it must be `key(a) < key(b)`, or that `or (key(a) == key(b) and
// more)`.
#include "frontend/stablehlo/lower/lowering.h"

#include <math.h>

typedef struct Key {
    NodeId node; // of the comparator, on the arguments of the first element
    bool descends;
} Key;
typedef VEC(Key) Keys;

// The comparator's arguments are in pairs: one for each of the two elements, for each operand.
static NodeId on_side(const Site *s, const Formula *comparator, NodeId node, uint32_t side) {
    NodeId *arguments = new_nodes(s, comparator->argument_count);
    for (uint32_t i = 0; arguments && i < comparator->argument_count; i++)
        arguments[i] = comparator->arguments[i - i % 2 + side];
    return apply_formula(s, comparator, node, arguments);
}

static bool add_key(const Site *s, const Formula *comparator, NodeId test, Keys *keys) {
    Node less = *graph_node(s->graph, test);
    for (int descends = 0; less.op == OP_LT && descends < 2; descends++) {
        NodeId first = less.operands[descends], second = less.operands[!descends];
        if (on_side(s, comparator, first, 1) == second &&
            on_side(s, comparator, second, 0) == first)
            return vec_push(s->lowering->arena, keys, (Key){first, descends});
    }
    return false;
}

static bool is_tie(const Site *s, NodeId equal, NodeId less) {
    const Node *a = graph_node(s->graph, equal), *b = graph_node(s->graph, less);
    return a->op == OP_EQ &&
           (a->operands[0] == b->operands[0] || a->operands[0] == b->operands[1]) &&
           a->operands[0] + a->operands[1] == b->operands[0] + b->operands[1];
}

static bool find_keys(const Site *s, const Formula *comparator, Keys *keys) {
    NodeId rest = comparator->results[0];
    while (graph_node(s->graph, rest)->op == OP_OR) {
        const NodeId *either = graph_node(s->graph, rest)->operands;
        Node tied = *graph_node(s->graph, either[1]);
        if (!add_key(s, comparator, either[0], keys) || tied.op != OP_AND ||
            !is_tie(s, tied.operands[0], either[0]))
            return false;
        rest = tied.operands[1];
    }
    return add_key(s, comparator, rest, keys);
}

// JAX makes zeros and NaNs canonical, and then compares bits. That is the graph's order of floats.
static NodeId plain_key(const Site *s, const Formula *comparator, NodeId key) {
    for (uint32_t i = 0; i < comparator->argument_count; i += 2) {
        NodeId x = comparator->arguments[i], zero = number_like(s, x, 0);
        Type type = type_at(s, x);
        if (!type_is(type, KIND_FLOAT))
            continue;
        NodeId nan = graph_constant(s->graph, type, scalar_from_double(type, NAN));
        NodeId canonical =
            choose(s, apply2(s, OP_NE, x, x), nan, choose(s, apply2(s, OP_EQ, x, zero), zero, x));
        if (key == total_order(s, canonical))
            return x;
    }
    return key;
}

static NodeId take_along(const Site *s, NodeId x, NodeId order, int axis) {
    Shape shape = shape_at(s, order);
    NodeId indices[MAX_RANK];
    for (int other = 0; other < shape.rank; other++)
        indices[other] = other == axis ? order : graph_iota(s->graph, &shape, other);
    return counts_along(s, x, axis) ? graph_cast(s->graph, order, type_at(s, x))
                                    : graph_gather(s->graph, x, indices);
}

// Stable sorts, from the last key to the first, give the lexicographic order.
static void sort_operands(const Site *s, Callee callee, int axis, Size kept) {
    uint32_t n = s->operation->result_count;
    Shape shape = shape_at(s, s->in[0]);
    Formula comparator;
    Keys keys = {0};
    NodeId *twice = new_nodes(s, 2 * (size_t)n), order = NO_NODE, key = NO_NODE;
    if (!trace_formula(s, callee, 2 * n, 1, &comparator))
        return;
    for (uint32_t i = 0; i < 2 * n; i++)
        require_alike(s, graph_broadcast(s->graph, comparator.arguments[i], &shape),
                      twice[i] = s->in[i / 2]);
    if (!halted(s) && !find_keys(s, &comparator, &keys))
        decline(
            s, "unsupported",
            "has a comparator that does not compare keys with LT or GT, which is not supported");
    for (uint32_t i = keys.count; i-- > 0 && !halted(s) && !is_empty(s, &shape);) {
        key = apply_formula(s, &comparator, plain_key(s, &comparator, keys.items[i].node), twice);
        NodeId step =
            graph_sort(s->graph, (SortRule){axis, keys.items[i].descends, true},
                       order ? take_along(s, key, order, axis) : key, i ? shape.dims[axis] : kept);
        order = order ? take_along(s, order, step, axis) : step;
    }
    for (uint32_t i = 0; i < n && !halted(s); i++)
        s->out[i] = !order ? sliced(s, s->in[i], axis, SIZE_ZERO, kept, 1)
                    : n == 1 && keys.count == 1 && key == s->in[0]
                        ? graph_sort(s->graph, (SortRule){axis, keys.items[0].descends}, key, kept)
                        : take_along(s, s->in[i], order, axis);
}

void lower_sort(const Site *s) {
    if (!require(s, s->count > 0 && s->count == s->operation->result_count,
                 "needs a result for each operand"))
        return;
    Shape shape = shape_at(s, s->in[0]);
    int axis = axis_attribute(s, "dimension", shape.rank, -1);
    if (!halted(s))
        sort_operands(s, region_at(s, 0), axis, shape.dims[axis]);
}

static Size count_kept(const Site *s, const char *name, uint32_t operand, int axis) {
    Size k = size_settle(s->sizes, sizes_attribute(s, name, operand, 1, 0, REQUIRED).at[0]);
    require(s, !size_less(s->sizes, shape_at(s, s->in[0]).dims[axis], k),
            "keeps more than there is");
    return k;
}

// Floats are in their total order, so a NaN with its sign set comes last.
void lower_top_k(const Site *s) {
    NodeId x = s->in[0];
    Shape shape = shape_at(s, x);
    int axis = shape.rank - 1;
    if (!require(s, axis >= 0, "does not take a scalar"))
        return;
    shape.dims[axis] = count_kept(s, "k", 1, axis);
    if (is_empty(s, &shape)) {
        s->out[0] = uniform(s, type_at(s, x), &shape, 0);
        s->out[1] = uniform(s, MJIT_I32, &shape, 0);
        return;
    }
    NodeId key = type_is(type_at(s, x), KIND_FLOAT) ? total_order(s, x) : x;
    NodeId order = graph_sort(s->graph, (SortRule){axis, true, true}, key, shape.dims[axis]);
    s->out[0] = halted(s) ? NO_NODE : take_along(s, x, order, axis);
    s->out[1] = graph_cast(s->graph, order, MJIT_I32);
}

// The exact answer will do. The result's type says how many to keep, which may be more than k.
void lower_approximate_top_k(const Site *s) {
    int axis = axis_attribute(s, "reduction_dim", rank_at(s, s->in[0]), REQUIRED);
    int64_t declared = declared_result(s, 0)->dims[axis];
    Size kept = declared == UNKNOWN_DIM ? count_kept(s, "top_k", 4, axis)
                                        : size_constant(s->sizes, declared);
    if (require(s, !size_less(s->sizes, shape_at(s, s->in[0]).dims[axis], kept),
                "keeps more than there is"))
        sort_operands(s, function_named(s, "called_computations"), axis, kept);
}
