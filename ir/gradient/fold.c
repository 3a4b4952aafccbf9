// The rules of reductions, scans, scatters and sorts.
#include "ir/gradient/reverse.h"

static NodeId choose(Graph *graph, NodeId condition, NodeId a, NodeId b) {
    return graph_apply(graph, OP_SELECT, condition, a, b);
}

static NodeId equals(Graph *graph, NodeId a, double number) {
    return apply2(graph, OP_EQ, a, number_like(graph, a, number));
}

// Broadcasts a reduction's result back over the axes that it dropped.
static NodeId spread(Graph *graph, NodeId id, const Shape *shape, uint32_t axes) {
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0, kept = 0; axis < shape->rank; axis++)
        if (!(axes >> axis & 1))
            map[kept++] = (AxisMap){axis, SIZE_ZERO, 1};
    return graph_view(graph, id, shape, map);
}

// ---- Products ----

// A product's derivative by one factor is the product of the others. Dividing gives that, if the
// zeros are kept apart. They are summed too: that adds nothing, but it keeps the second derivative
// right where one of the others is zero.
typedef struct Factors {
    NodeId nonzero; // with ones for the zeros
    NodeId zeros;   // with zeros for the rest
    NodeId count;   // of zeros, as i64
} Factors;

static Factors split_factors(Graph *graph, NodeId x) {
    NodeId is_zero = equals(graph, x, 0);
    return (Factors){choose(graph, is_zero, number_like(graph, x, 1), x),
                     zero_unless(graph, is_zero, x), graph_cast(graph, is_zero, MJIT_I64)};
}

static NodeId product_of_others(Graph *graph, Factors all, Factors own) {
    NodeId count = apply2(graph, OP_SUB, all.count, own.count);
    NodeId lone_zero =
        zero_unless(graph, equals(graph, count, 1), apply2(graph, OP_SUB, all.zeros, own.zeros));
    NodeId factor =
        choose(graph, equals(graph, count, 0), number_like(graph, own.zeros, 1), lone_zero);
    return apply2(graph, OP_MUL, apply2(graph, OP_DIV, all.nonzero, own.nonzero), factor);
}

// ---- Reductions ----

static NodeId reduce_and_spread(Graph *graph, Reducer reducer, NodeId x, uint32_t axes) {
    return spread(graph, graph_reduce(graph, reducer, x, axes), &graph_node(graph, x)->shape, axes);
}

// Elements that tie share the cotangent. The extreme is taken of the very `x` that it is compared
// with: in a loop, that may be computed again, and under fast maths to other bits.
static NodeId share_among_extremes(Graph *graph, const Node *node, NodeId x, NodeId cotangent) {
    uint32_t axes = node->fold.axes;
    NodeId is_extreme =
        apply2(graph, OP_EQ, x, reduce_and_spread(graph, node->fold.reducer, x, axes));
    NodeId weights = graph_cast(graph, is_extreme, node->type);
    NodeId share = apply2(graph, OP_DIV, cotangent, sum_along(graph, weights, axes));
    return apply2(graph, OP_MUL, spread(graph, share, &graph_node(graph, x)->shape, axes), weights);
}

void pull_reduce(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    const Shape *shape = &graph_node(graph, node->operands[0])->shape;
    uint32_t axes = node->fold.axes;
    NodeId value = spread(graph, cotangent.value, shape, axes);
    if (node->fold.reducer == REDUCER_PROD) {
        Factors own = split_factors(graph, primal(r, node->operands[0])), all;
        all.nonzero = reduce_and_spread(graph, REDUCER_PROD, own.nonzero, axes);
        all.zeros = reduce_and_spread(graph, REDUCER_SUM, own.zeros, axes);
        all.count = reduce_and_spread(graph, REDUCER_SUM, own.count, axes);
        value = apply2(graph, OP_MUL, value, product_of_others(graph, all, own));
    } else if (node->fold.reducer != REDUCER_SUM) {
        value = share_among_extremes(graph, node, primal(r, node->operands[0]), cotangent.value);
    }
    cotangent.value = value;
    cotangent.mask = cotangent.mask ? spread(graph, cotangent.mask, shape, axes) : NO_NODE;
    cotangent.is_dirty |= node->fold.reducer != REDUCER_SUM && (cotangent.when || cotangent.mask);
    contribute(r, node->operands[0], cotangent);
}

// ---- Scans and sorts ----

static NodeId flipped(Graph *graph, NodeId id, int along) {
    const Shape *shape = &graph_node(graph, id)->shape;
    AxisMap map[MAX_RANK];
    identity_map(map);
    map[along] = (AxisMap){along, size_offset(graph->sizes, shape->dims[along], -1), -1};
    return graph_view(graph, id, shape, map);
}

static NodeId sums_from_end(Graph *graph, NodeId id, int axis) {
    return flipped(graph, graph_scan(graph, REDUCER_SUM, flipped(graph, id, axis), axis), axis);
}

static NodeId weighted_products_from_end(Graph *graph, Cotangent weights, NodeId x, int axis) {
    weights.value = apply2(graph, OP_MUL, weights.value, graph_scan(graph, REDUCER_PROD, x, axis));
    weights.is_dirty = true;
    return sums_from_end(graph, cleaned(graph, weights), axis);
}

// An element's cotangent is the weighted sum of the products from it on, divided by it. At a zero,
// the products are taken with a one in its place. From the second zero on they vanish, but their
// own derivatives only do from the third.
static NodeId pull_products(Graph *graph, NodeId x, Cotangent cotangent, int axis) {
    Factors own = split_factors(graph, x);
    NodeId zeros_so_far = graph_scan(graph, REDUCER_SUM, own.count, axis);
    NodeId pulled =
        apply2(graph, OP_DIV, weighted_products_from_end(graph, cotangent, x, axis), own.nonzero);
    for (int nth = 1; nth <= 2; nth++) {
        NodeId is_nth = mask_and(graph, equals(graph, x, 0), equals(graph, zeros_so_far, nth));
        NodeId at_nth = weighted_products_from_end(graph, cotangent,
                                                   choose(graph, is_nth, own.nonzero, x), axis);
        pulled = choose(graph, is_nth, at_nth, pulled);
    }
    return pulled;
}

// The node's elements are those of its operand at `positions` along one axis.
static void pull_positions(Reverse *r, const Node *node, Cotangent cotangent, NodeId positions,
                           int along) {
    NodeId indices[MAX_RANK] = {0};
    for (int axis = 0; axis < node->shape.rank; axis++)
        indices[axis] = axis == along ? positions : graph_iota(r->graph, &node->shape, axis);
    scatter_back(r, node->operands[0], cotangent, indices, node->op == OP_SORT);
}

void pull_scan(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    int axis = __builtin_ctz(node->fold.axes);
    Reducer reducer = node->fold.reducer;
    NodeId x = reducer == REDUCER_SUM ? NO_NODE : primal(r, node->operands[0]);
    if (reducer == REDUCER_MIN || reducer == REDUCER_MAX) {
        // A running extreme comes from the latest element that equals it.
        NodeId is_record = apply2(graph, OP_EQ, x, graph_scan(graph, reducer, x, axis));
        NodeId records = zero_unless(graph, is_record, graph_iota(graph, &node->shape, axis));
        pull_positions(r, node, cotangent, graph_scan(graph, REDUCER_MAX, records, axis), axis);
        return;
    }
    Cotangent part = derived(cotangent, x ? pull_products(graph, x, cotangent, axis)
                                          : sums_from_end(graph, cleaned(graph, cotangent), axis));
    // An element counts if any from it on does.
    if (cotangent.mask) {
        NodeId uses = sums_from_end(graph, graph_cast(graph, cotangent.mask, MJIT_I64), axis);
        part = narrowed(graph, part, equals(graph, uses, 0), false);
    }
    contribute(r, node->operands[0], part);
}

void pull_sort(Reverse *r, NodeId id, Cotangent cotangent) {
    const Node *node = graph_node(r->graph, id);
    SortRule rule = node->sort;
    rule.gives_indices = true;
    NodeId order =
        graph_sort(r->graph, rule, primal(r, node->operands[0]), node->shape.dims[rule.axis]);
    pull_positions(r, node, cotangent, order, rule.axis);
}

// ---- Scatters ----

// Where a scatter's updates go, and the cotangents that its base and they get.
typedef struct ScatterParts {
    Graph *graph;
    NodeId mask, indices[MAX_RANK];
    bool is_distinct;
    NodeId to_base, to_updates;
    NodeId counts; // which of the updates take effect
} ScatterParts;

static NodeId scattered(const ScatterParts *parts, Op combine, NodeId base, NodeId updates) {
    return graph_scatter(parts->graph, (ScatterRule){combine, parts->is_distinct}, base, updates,
                         parts->mask, parts->indices);
}

static NodeId gathered(const ScatterParts *parts, NodeId whole) {
    return graph_gather(parts->graph, whole, parts->indices);
}

// Only the last update of an element counts.
static void split_assignment(ScatterParts *parts) {
    Graph *graph = parts->graph;
    NodeId whole = parts->to_base;
    parts->to_base = scattered(parts, REPLACES, whole, number_like(graph, parts->to_updates, 0));
    if (parts->is_distinct)
        return;
    const Shape *shape = &graph_node(graph, parts->mask)->shape;
    Shape flat = {1, {shape_elements(graph->sizes, shape)}};
    NodeId turns = graph_reshape(graph, graph_iota(graph, &flat, 0), shape);
    NodeId none =
        graph_broadcast(graph, graph_integer(graph, -1), &graph_node(graph, whole)->shape);
    NodeId last = gathered(parts, scattered(parts, OP_MAXIMUM, none, turns));
    parts->counts = mask_and(graph, parts->counts, apply2(graph, OP_EQ, last, turns));
}

static void split_product(ScatterParts *parts, NodeId base, NodeId updates) {
    Graph *graph = parts->graph;
    Factors first = split_factors(graph, base), own = split_factors(graph, updates), all, met;
    met.nonzero =
        gathered(parts, all.nonzero = scattered(parts, OP_MUL, first.nonzero, own.nonzero));
    met.zeros = gathered(parts, all.zeros = scattered(parts, OP_ADD, first.zeros, own.zeros));
    met.count = gathered(parts, all.count = scattered(parts, OP_ADD, first.count, own.count));
    parts->to_updates =
        apply2(graph, OP_MUL, parts->to_updates, product_of_others(graph, met, own));
    parts->to_base = scattered(parts, OP_MUL, parts->to_base, updates);
}

static void split_extreme(ScatterParts *parts, Op combine, NodeId base, NodeId updates) {
    Graph *graph = parts->graph;
    Type type = graph_node(graph, base)->type;
    NodeId extreme = scattered(parts, combine, base, updates);
    NodeId base_weights = graph_cast(graph, apply2(graph, OP_EQ, base, extreme), type);
    NodeId weights =
        graph_cast(graph, apply2(graph, OP_EQ, updates, gathered(parts, extreme)), type);
    NodeId share =
        apply2(graph, OP_DIV, parts->to_base, scattered(parts, OP_ADD, base_weights, weights));
    parts->to_base = apply2(graph, OP_MUL, share, base_weights);
    parts->to_updates = apply2(graph, OP_MUL, gathered(parts, share), weights);
}

void pull_scatter(Reverse *r, NodeId id, Cotangent cotangent) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    NodeId base = node->operands[UPDATE_BASE], updates = node->operands[UPDATE_PATCH];
    Op combine = node->scatter.combine;
    ScatterParts parts = {graph, primal(r, node->operands[UPDATE_MASK]),
                          .is_distinct = node->scatter.is_distinct};
    for (int axis = 0; axis < node->shape.rank; axis++)
        parts.indices[axis] = primal(r, node->operands[UPDATE_STARTS + axis]);
    parts.counts =
        mask_and(graph, parts.mask, index_range_mask(graph, parts.indices, &node->shape));
    parts.to_base = cleaned(graph, cotangent);
    parts.to_updates = gathered(&parts, parts.to_base);
    if (combine == REPLACES) {
        split_assignment(&parts);
    } else if (combine != OP_ADD) {
        NodeId old = primal(r, base), new = primal(r, updates);
        if (combine == OP_MUL)
            split_product(&parts, old, new);
        else
            split_extreme(&parts, combine, old, new);
    }
    bool is_linear = combine == REPLACES || combine == OP_ADD;
    contribute(r, base,
               is_linear ? (Cotangent){parts.to_base, cotangent.when}
                         : derived(cotangent, parts.to_base));
    contribute(r, updates,
               narrowed(graph, derived(cotangent, parts.to_updates), parts.counts, true));
}
