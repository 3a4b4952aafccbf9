// Leaves only the scatters that there are kernels for. Their masks cover the range of their
// indices, and either no two updates meet, or the device can take them as they come: a CPU one
// after another, and a GPU by atomic operations on integers, whose order makes no difference.
//
// For a GPU the rest is spelled out in those. An assignment first finds which update wins each
// element. Other types are mapped to integers and back, which goes through the whole base, so if
// that is far larger than the updates, they are first combined in an array of their own size.
#include "ir/pass/scatter.h"

#include "ir/linear.h"
#include "ir/region.h"

#include <math.h>

enum {
    SPARSE_RATIO =
        16, // of a base to its updates, past which going through it costs more than a sort
    // Float atomics queue up on a base with fewer elements than this for each thread of a block.
    CROWDED_RATIO = 16,
};

// ---- Rows ----

// In `y[idx] = rows`, the index of the last axis only passes an axis of the updates through. Two
// updates can then meet only if their rows do, so that is decided once for each row.
typedef struct Rows {
    uint32_t passed;       // axes of the updates
    bool passes[MAX_RANK]; // for each axis of the base
    Shape shape;           // of the updates, with 1 for the passed axes
    Size count;
} Rows;

static uint32_t axes_read(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    uint32_t axes = node->op == OP_VIEW ? 0 : node->op == OP_IOTA ? 1U << node->axis : UINT32_MAX;
    for (int axis = 0; node->op == OP_VIEW && axis < node_shape(graph, node->operands[0]).rank;
         axis++)
        axes |= node->map[axis].from == NO_AXIS ? 0 : 1U << node->map[axis].from;
    return axes;
}

static Rows find_rows(const Graph *graph, const Scatter *scatter) {
    Shape base = node_shape(graph, scatter->base);
    Rows rows = {.shape = node_shape(graph, scatter->updates)};
    int passes[MAX_RANK];
    uint32_t read = axes_read(graph, scatter->mask);
    for (int axis = 0; axis < base.rank; axis++) {
        LinearIndex linear;
        passes[axis] = is_linear_index(graph, scatter->indices[axis], base.dims[axis], &linear)
                           ? linear_axis(graph->sizes, &linear)
                           : NO_AXIS;
        read |= passes[axis] == NO_AXIS ? axes_read(graph, scatter->indices[axis]) : 0;
    }
    for (int axis = 0; axis < base.rank; axis++) {
        rows.passes[axis] = passes[axis] != NO_AXIS && !(read >> passes[axis] & 1);
        if (rows.passes[axis]) {
            rows.passed |= 1U << passes[axis];
            rows.shape.dims[passes[axis]] = SIZE_ONE;
        }
    }
    rows.count = shape_elements(graph->sizes, &rows.shape);
    return rows;
}

static NodeId view_of_rows(Graph *graph, const Rows *rows, NodeId id, const Shape *shape) {
    AxisMap map[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        map[axis] = (AxisMap){rows->passed >> axis & 1 ? NO_AXIS : axis, .step = 1};
    return simplified_view(graph, id, shape, map);
}

// These two go between the shape of the updates and one element for each row.
static NodeId for_each_row(Graph *graph, const Rows *rows, NodeId id) {
    return flattened(graph, view_of_rows(graph, rows, id, &rows->shape));
}

static NodeId for_each_update(Graph *graph, const Rows *rows, const Scatter *scatter, NodeId id) {
    Shape shape = node_shape(graph, scatter->updates);
    return view_of_rows(graph, rows, reshaped(graph, id, &rows->shape), &shape);
}

// Numbers the places that rows can go to, from 0 to below `count`. A masked row gets `count`.
static NodeId row_keys(Graph *graph, const Rows *rows, const Scatter *scatter, Size *count) {
    Shape base = node_shape(graph, scatter->base);
    NodeId key = filled_with(graph, MJIT_I64, &(Shape){1, {rows->count}}, 0);
    *count = SIZE_ONE;
    for (int axis = 0; axis < base.rank; axis++) {
        if (rows->passes[axis])
            continue;
        key = apply2(graph, OP_ADD,
                     apply2(graph, OP_MUL, key, size_like(graph, key, base.dims[axis])),
                     for_each_row(graph, rows, scatter->indices[axis]));
        *count = size_mul(graph->sizes, *count, base.dims[axis]);
    }
    return choose(graph, for_each_row(graph, rows, scatter->mask), key,
                  size_like(graph, key, *count));
}

// ---- Which rows meet ----

typedef struct Meetings {
    NodeId slot;    // below the number of rows, and equal for those that meet
    NodeId is_last; // of those that meet
} Meetings;

static bool is_dense(Sizes *sizes, const PassOptions *options, Size places, Size updates) {
    return size_surely_at_most(sizes,
                               size_sub(sizes, places, size_scale(sizes, updates, SPARSE_RATIO)),
                               SPARSE_RATIO * options->scatter_threads * options->scatter_threads);
}

static NodeId order_of_keys(Graph *graph, NodeId keys, Size count) {
    bool fits = size_surely_at_most(graph->sizes, count, INT32_MAX);
    return sorting_order(graph, fits ? simplified_cast(graph, keys, MJIT_I32) : keys, false);
}

static NodeId ends_its_run(Graph *graph, NodeId sorted) {
    Shape shape = node_shape(graph, sorted);
    NodeId next = apply_with(graph, OP_ADD, positions(graph, &shape, 0), 1);
    return apply2(graph, OP_OR, apply2(graph, OP_NE, sorted, take_along(graph, sorted, next)),
                  apply2(graph, OP_EQ, next, size_like(graph, next, shape.dims[0])));
}

static NodeId unsorted(Graph *graph, NodeId values, NodeId order) {
    Shape shape = node_shape(graph, values);
    return graph_scatter(graph, (ScatterRule){REPLACES, true},
                         filled_with(graph, node_type(graph, values), &shape, 0), values, NO_NODE,
                         &order);
}

static Meetings find_meetings(Graph *graph, const PassOptions *options, const Rows *rows,
                              const Scatter *scatter) {
    Size count;
    NodeId keys = row_keys(graph, rows, scatter, &count);
    if (is_dense(graph->sizes, options, count, rows->count)) {
        Type type = size_surely_at_most(graph->sizes, rows->count, INT32_MAX) ? MJIT_I32 : MJIT_I64;
        NodeId own = simplified_cast(graph, positions(graph, &(Shape){1, {rows->count}}, 0), type);
        NodeId last = graph_scatter(graph, (ScatterRule){OP_MAXIMUM},
                                    filled_with(graph, type, &(Shape){1, {count}}, 0), own,
                                    for_each_row(graph, rows, scatter->mask), &keys);
        last = take_along(graph, last, keys);
        return (Meetings){simplified_cast(graph, last, MJIT_I64), apply2(graph, OP_EQ, last, own)};
    }
    NodeId order = order_of_keys(graph, keys, count);
    NodeId ends = ends_its_run(graph, take_along(graph, keys, order));
    NodeId ones = simplified_cast(graph, ends, MJIT_I64);
    NodeId runs_before = apply2(graph, OP_SUB, graph_scan(graph, REDUCER_SUM, ones, 0), ones);
    return (Meetings){unsorted(graph, runs_before, order), unsorted(graph, ends, order)};
}

static NodeId scatter_last_rows(Graph *graph, const Rows *rows, Scatter scatter, NodeId is_last) {
    scatter.mask =
        apply2(graph, OP_AND, scatter.mask, for_each_update(graph, rows, &scatter, is_last));
    scatter.rule.is_distinct = true;
    return add_scatter(graph, &scatter);
}

// ---- By atomic operations ----

// Floats as integers in the same order, or back: the mapping is its own inverse.
static NodeId flip_negatives(Graph *graph, NodeId bits) {
    NodeId signs = apply_with(graph, OP_SHR, bits, 8 * type_bytes(node_type(graph, bits)) - 1);
    return apply2(graph, OP_XOR, bits,
                  apply2(graph, OP_AND, signs, splat_number(graph, bits, INFINITY)));
}

// A NaN wins, so it becomes the extreme integer, which maps back to a NaN.
static NodeId as_ordered_integer(Graph *graph, NodeId value, Op combine) {
    if (node_type(graph, value) != MJIT_F64)
        value = simplified_cast(graph, value, MJIT_F32);
    NodeId bits =
        graph_bitcast(graph, value, type_of_kind(KIND_SIGNED, type_bytes(node_type(graph, value))));
    return choose(graph, apply2(graph, OP_NE, value, value),
                  splat_number(graph, bits, combine == OP_MAXIMUM ? INFINITY : -INFINITY),
                  flip_negatives(graph, bits));
}

static NodeId scatter_as_integers(Graph *graph, Scatter scatter) {
    Type type = node_type(graph, scatter.base);
    if (!type_is(type, KIND_FLOAT)) {
        Type wide = type_bytes(type) < 4 ? MJIT_I32 : type;
        scatter.base = simplified_cast(graph, scatter.base, wide);
        scatter.updates = simplified_cast(graph, scatter.updates, wide);
        return simplified_cast(graph, add_scatter(graph, &scatter), type);
    }
    if (scatter.rule.combine == OP_ADD)
        return scatter_in_fixed_point(graph, &scatter);
    scatter.base = as_ordered_integer(graph, scatter.base, scatter.rule.combine);
    scatter.updates = as_ordered_integer(graph, scatter.updates, scatter.rule.combine);
    NodeId bits = flip_negatives(graph, add_scatter(graph, &scatter));
    return simplified_cast(graph, graph_bitcast(graph, bits, type == MJIT_F64 ? type : MJIT_F32),
                           type);
}

static NodeId identity_of(Graph *graph, Op combine, Type type, const Shape *shape) {
    if (combine == OP_AND)
        return apply1(graph, OP_NOT, filled_with(graph, type, shape, 0));
    return filled_with(graph, type, shape,
                       combine == OP_MINIMUM   ? INFINITY
                       : combine == OP_MAXIMUM ? -INFINITY
                                               : -0.0);
}

// Combines the rows that meet in a compact array, and has the last of them bring its total.
static NodeId scatter_sparsely(Graph *graph, const Rows *rows, Scatter scatter, Meetings meetings) {
    Shape shape = node_shape(graph, scatter.updates), compact = {1, {rows->count}};
    Scatter inner = scatter;
    inner.indices[0] = for_each_update(graph, rows, &scatter, meetings.slot);
    for (int axis = 0; axis < shape.rank; axis++)
        if (rows->passed >> axis & 1) {
            inner.indices[compact.rank] = positions(graph, &shape, axis);
            compact.dims[compact.rank++] = shape.dims[axis];
        }
    inner.base = identity_of(graph, scatter.rule.combine, node_type(graph, scatter.base), &compact);
    scatter.updates = graph_gather(graph, scatter_as_integers(graph, inner), inner.indices);
    return scatter_last_rows(graph, rows, scatter, meetings.is_last);
}

// ---- Products, which have no atomic operation ----

// Each element takes in the one that is 1, 2, 4, ... before it, if that is of the same run. The
// last of a run then has the product of it all.
static NodeId running_products(Graph *graph, NodeId keys, NodeId factors) {
    Shape shape = node_shape(graph, keys);
    const NodeId *regions = graph_find_regions(graph, graph->arena);
    if (!regions)
        return NO_NODE;
    NodeId region = graph_region(graph, regions[factors]);
    NodeId one = graph_size(graph, SIZE_ONE), length = graph_size(graph, shape.dims[0]);
    Carried carried[] = {{graph_carry(graph, region, apply2(graph, OP_LT, one, length))},
                         {graph_carry(graph, region, one)},
                         {graph_carry(graph, region, factors)}};
    NodeId reach = carried[1].carry, products = carried[2].carry;
    NodeId earlier =
        apply2(graph, OP_SUB, positions(graph, &shape, 0), graph_broadcast(graph, reach, &shape));
    NodeId same =
        apply2(graph, OP_AND, apply2(graph, OP_LE, integer_like(graph, earlier, 0), earlier),
               apply2(graph, OP_EQ, take_along(graph, keys, earlier), keys));
    carried[1].next = apply_with(graph, OP_MUL, reach, 2);
    carried[0].next = apply2(graph, OP_LT, carried[1].next, length);
    carried[2].next =
        choose(graph, same, apply2(graph, OP_MUL, take_along(graph, products, earlier), products),
               products);
    return graph_result(graph, graph_while(graph, region, carried, 3), products);
}

static Scatter as_one_line(Graph *graph, Scatter scatter, NodeId order) {
    int rank = node_shape(graph, scatter.base).rank;
    for (int i = -2; i < rank; i++) {
        NodeId *part = i == -2 ? &scatter.updates : i == -1 ? &scatter.mask : &scatter.indices[i];
        *part = flattened(graph, *part);
        *part = order ? take_along(graph, *part, order) : *part;
    }
    return scatter;
}

static NodeId scatter_product(Graph *graph, Scatter scatter) {
    Shape shape = node_shape(graph, scatter.updates);
    Rows singles = {.shape = shape, .count = shape_elements(graph->sizes, &shape)};
    Size count;
    NodeId keys = row_keys(graph, &singles, &scatter, &count);
    NodeId order = order_of_keys(graph, keys, count);
    keys = take_along(graph, keys, order);
    scatter = as_one_line(graph, scatter, order);
    scatter.updates = running_products(graph, keys, scatter.updates);
    scatter.mask = apply2(graph, OP_AND, scatter.mask, ends_its_run(graph, keys));
    scatter.rule.is_distinct = true;
    return add_scatter(graph, &scatter);
}

// ---- The pass ----

static NodeId lower_for_threads(Graph *graph, const PassOptions *options, const Rows *rows,
                                Scatter scatter) {
    Sizes *sizes = graph->sizes;
    Type type = node_type(graph, scatter.base);
    Shape base = node_shape(graph, scatter.base), updates = node_shape(graph, scatter.updates);
    Size places = shape_elements(sizes, &base);
    Op combine = scatter.rule.combine;
    if (combine == REPLACES)
        return scatter_last_rows(graph, rows, scatter,
                                 find_meetings(graph, options, rows, &scatter).is_last);
    if (combine == OP_MUL)
        return scatter_product(graph, scatter);
    if ((type_is(type, KIND_INTEGER) && type_bytes(type) >= 4) ||
        (type == MJIT_F32 && combine == OP_ADD && options->math == MATH_FAST &&
         !size_surely_at_most(sizes, places, CROWDED_RATIO * options->scatter_threads)))
        return add_scatter(graph, &scatter);
    if (is_dense(sizes, options, places, shape_elements(sizes, &updates)))
        return scatter_as_integers(graph, scatter);
    return scatter_sparsely(graph, rows, scatter, find_meetings(graph, options, rows, &scatter));
}

static Scatter read_scatter(Graph *graph, const Node *node) {
    Scatter scatter = {node->scatter, node->operands[UPDATE_BASE], node->operands[UPDATE_PATCH],
                       node->operands[UPDATE_MASK]};
    for (int axis = 0; axis < node->shape.rank; axis++) {
        NodeId index = scatter.indices[axis] = node->operands[UPDATE_STARTS + axis];
        if (is_linear_index(graph, index, node->shape.dims[axis], &(LinearIndex){0}))
            continue;
        // As unsigned numbers, the negative ones are out of range too.
        NodeId length = size_like(graph, index, node->shape.dims[axis]);
        scatter.mask = apply2(graph, OP_AND, scatter.mask,
                              apply2(graph, OP_LT, simplified_cast(graph, index, MJIT_U64),
                                     simplified_cast(graph, length, MJIT_U64)));
    }
    return scatter;
}

static NodeId lower_scatter(Rewrite *rewrite, NodeId id, const Node *node) {
    (void)id;
    Graph *graph = rewrite->graph;
    const PassOptions *options = rewrite->state;
    if (node->op != OP_SCATTER)
        return simplified(graph, node);
    Shape shape = node_shape(graph, node->operands[UPDATE_PATCH]);
    if (shape_is_empty(graph->sizes, &node->shape) || shape_is_empty(graph->sizes, &shape))
        return node->operands[UPDATE_BASE];
    Scatter scatter = read_scatter(graph, node);
    Rows rows = find_rows(graph, &scatter);
    scatter.rule.is_distinct |= rows.count == SIZE_ONE;
    if (!scatter.rule.is_distinct && options->scatter_threads)
        return lower_for_threads(graph, options, &rows, scatter);
    // A CPU keeps the order along one axis, whichever way it nests its loops.
    int axes = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        axes += rows.shape.dims[axis] != SIZE_ONE;
    if (!scatter.rule.is_distinct && scatter.rule.combine == REPLACES && axes > 1)
        scatter = as_one_line(graph, scatter, NO_NODE);
    return add_scatter(graph, &scatter);
}

bool graph_lower_scatters(Graph *graph, const PassOptions *options) {
    return graph_rewrite(graph, (Rules){.node = lower_scatter, .state = options});
}
