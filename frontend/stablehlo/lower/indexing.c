// gather and scatter. Both have an outer array, the result or the updates, whose axes are of two
// kinds. Along its batch axes an index vector is chosen, which says where in the operand a window
// starts. Along the others, that window is gone through.
#include "frontend/stablehlo/lower/lowering.h"
#include "ir/region.h"

// A gather's and a scatter's names for the same five lists.
enum { WINDOW_AXES, DROPPED_AXES, OPERAND_BATCH, INDICES_BATCH, INDEX_MAP, LISTS };
static const char *const gather_names[] = {"offset_dims", "collapsed_slice_dims",
                                           "operand_batching_dims", "start_indices_batching_dims",
                                           "start_index_map"};
static const char *const scatter_names[] = {"update_window_dims", "inserted_window_dims",
                                            "input_batching_dims", "scatter_indices_batching_dims",
                                            "scatter_dims_to_operand_dims"};

typedef struct Indexing {
    NodeId indices; // as i64
    Shape operand, outer;
    Shape window;    // along each of the operand's axes
    int vector_axis; // of the indices; their rank if each is a vector of one by itself
    // For each of the operand's axes:
    int along[MAX_RANK];     // the outer axis that moves along it, or NO_AXIS
    int component[MAX_RANK]; // of the index vector, or NO_AXIS
    uint32_t batching;       // those that follow a batch axis
    // For each of the indices' axes, the outer one.
    int outer_of[MAX_RANK];
    uint32_t window_axes, free_axes; // of the outer array; a free one is batch, but not batching
} Indexing;

// Fills in all but the lengths of the window, and those of the outer array along the window.
static bool read_indexing(const Site *s, const char *const *names, NodeId indices, int outer_rank,
                          Indexing *x) {
    Shape own = shape_at(s, indices);
    *x = (Indexing){as_index(s, indices), shape_at(s, s->in[0]), {outer_rank}};
    int rank = x->window.rank = x->operand.rank;
    Axes lists[LISTS];
    for (int i = 0; i < LISTS; i++)
        lists[i] = axes_attribute(s, names[i],
                                  i == WINDOW_AXES     ? outer_rank
                                  : i == INDICES_BATCH ? own.rank
                                                       : rank);
    x->vector_axis = axis_attribute(s, "index_vector_dim", own.rank + 1, 0);
    x->batching = lists[OPERAND_BATCH].set;
    Axes kept = other_axes(lists[DROPPED_AXES].set | x->batching, rank);
    Axes batch = other_axes(x->window_axes = lists[WINDOW_AXES].set, outer_rank);
    Axes windows = other_axes(batch.set, outer_rank),
         given = other_axes(bit(x->vector_axis), own.rank);
    Size components = x->vector_axis < own.rank ? own.dims[x->vector_axis] : SIZE_ONE;
    if (!require(s,
                 kept.count == windows.count && batch.count == given.count &&
                     lists[OPERAND_BATCH].count == lists[INDICES_BATCH].count &&
                     !(x->batching & (lists[DROPPED_AXES].set | lists[INDEX_MAP].set)) &&
                     !has_bit(lists[INDICES_BATCH].set, x->vector_axis) &&
                     size_is(s->sizes, components, lists[INDEX_MAP].count),
                 "has dimension numbers that do not fit its operands"))
        return false;
    for (int axis = 0; axis < rank; axis++)
        x->along[axis] = x->component[axis] = NO_AXIS;
    for (int i = 0; i < kept.count; i++)
        x->along[kept.at[i]] = windows.at[i];
    for (int i = 0; i < lists[INDEX_MAP].count; i++)
        x->component[lists[INDEX_MAP].at[i]] = i;
    for (int i = 0; i < given.count; i++)
        x->outer.dims[x->outer_of[given.at[i]] = batch.at[i]] = own.dims[given.at[i]];
    x->free_axes = batch.set;
    for (int i = 0; i < lists[OPERAND_BATCH].count; i++) {
        int axis = lists[OPERAND_BATCH].at[i], outer = x->outer_of[lists[INDICES_BATCH].at[i]];
        x->along[axis] = outer;
        x->free_axes &= ~bit(outer);
        require(s, size_equal(s->sizes, x->operand.dims[axis], x->outer.dims[outer]),
                "has batching axes of different lengths");
    }
    return !halted(s);
}

static bool is_windowed(const Indexing *x, int axis) {
    return has_bit(x->window_axes, x->along[axis]);
}

// Whether no two index vectors differ but along these outer axes.
static bool varies_only_along(const Indexing *x, uint32_t axes) {
    for (int axis = 0; axis < x->outer.rank; axis++)
        if (!has_bit(axes, axis) && x->outer.dims[axis] != SIZE_ONE)
            return false;
    return true;
}

// Where the windows start along one axis, over the outer array or, if there is just one, as a
// scalar.
static NodeId start_along(const Site *s, const Indexing *x, int axis, bool as_scalar) {
    Shape shape = as_scalar ? (Shape){0} : x->outer;
    if (x->component[axis] == NO_AXIS)
        return uniform(s, MJIT_I64, &shape, 0);
    AxisMap map[MAX_RANK] = {0};
    for (int own = 0; own < rank_at(s, x->indices); own++)
        map[own] = own == x->vector_axis
                       ? (AxisMap){NO_AXIS, size_constant(s->sizes, x->component[axis])}
                       : (AxisMap){as_scalar ? NO_AXIS : x->outer_of[own], SIZE_ZERO, 1};
    return graph_view(s->graph, x->indices, &shape, map);
}

static NodeId index_along(const Site *s, const Indexing *x, int axis, NodeId start) {
    if (x->along[axis] == NO_AXIS)
        return start;
    NodeId offset = graph_iota(s->graph, &x->outer, x->along[axis]);
    return x->component[axis] == NO_AXIS ? offset : apply2(s, OP_ADD, start, offset);
}

static Size last_start(const Site *s, const Indexing *x, int axis) {
    return size_sub(s->sizes, x->operand.dims[axis], x->window.dims[axis]);
}

static bool require_windows_fit(const Site *s, const Indexing *x) {
    for (int axis = 0; axis < x->operand.rank; axis++)
        if (is_windowed(x, axis) && size_less(s->sizes, last_start(s, x, axis), SIZE_ZERO))
            decline(s, "shape-mismatch", "has a window that is longer than axis %d of %s", axis,
                    node_text(s, s->in[0]));
    return require_size(s, &x->outer);
}

// ---- gather ----

// A start is clamped so that the whole window is inside. The graph does that for a window of one.
void lower_gather(const Site *s) {
    Indexing x;
    if (!read_indexing(s, gather_names, s->in[1], declared_result(s, 0)->rank, &x))
        return;
    int rank = x.operand.rank;
    AxisSizes lengths = sizes_attribute(s, "slice_sizes", 2, rank, 0, REQUIRED);
    for (int axis = 0; axis < rank; axis++) {
        x.window.dims[axis] =
            is_windowed(&x, axis) ? size_settle(s->sizes, lengths.at[axis]) : SIZE_ONE;
        if (is_windowed(&x, axis))
            x.outer.dims[x.along[axis]] = x.window.dims[axis];
    }
    if (!require_windows_fit(s, &x))
        return;
    if (is_empty(s, &x.outer) || is_empty(s, &x.operand)) {
        s->out[0] = uniform(s, type_at(s, s->in[0]), &x.outer, 0);
        return;
    }
    bool is_single = varies_only_along(&x, x.window_axes);
    NodeId indices[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        NodeId start = start_along(s, &x, axis, is_single);
        if (!is_single && x.window.dims[axis] != SIZE_ONE && x.component[axis] != NO_AXIS)
            start = clamped(s, start, last_start(s, &x, axis));
        indices[axis] = is_single ? start : index_along(s, &x, axis, start);
    }
    s->out[0] = is_single
                    ? graph_reshape(s->graph, window_at(s, s->in[0], indices, &x.window), &x.outer)
                : rank ? graph_gather(s->graph, s->in[0], indices)
                       : graph_broadcast(s->graph, s->in[0], &x.outer);
}

// ---- Scattering by any region ----

static bool find_rule(const Site *s, const Formula *combiner, uint32_t index, ScatterRule *rule) {
    Op op = rule->combine = combiner_op(s, combiner, index);
    if (combiner->results[index] == combiner->arguments[combiner->result_count + index])
        return true;
    if (op == OP_MUL)
        return !type_is(type_at(s, combiner->results[index]), KIND_COMPLEX);
    return op == OP_ADD || op == OP_SUB || op == OP_MINIMUM || op == OP_MAXIMUM || op == OP_AND ||
           op == OP_OR || op == OP_XOR;
}

static NodeId is_between(const Site *s, NodeId index, Size last) {
    return conjoined(s, apply2(s, OP_LE, number_like(s, index, 0), index),
                     apply2(s, OP_LE, index, size_like(s, index, last)));
}

static NodeId item_at(const Site *s, NodeId x, NodeId position) {
    Shape shape = shape_at(s, x);
    x = graph_reshape(s->graph, x, &(Shape){1, {shape_elements(s->sizes, &shape)}});
    return graph_reshape(s->graph, window_at(s, x, &position, &(Shape){1, {SIZE_ONE}}),
                         &(Shape){0});
}

// Where updates may meet and the graph has no such combiner, a loop takes them one at a time.
static void scatter_in_turn(const Site *s, const Formula *combiner, const Scattering *scattering) {
    Graph *graph = s->graph;
    uint32_t n = combiner->result_count;
    Shape shape = shape_at(s, scattering->bases[0]), one = shape;
    Shape updates = shape_at(s, scattering->updates[0]);
    Carried *carried = arena_new(s->lowering->arena, Carried, n + 1);
    NodeId *olds = new_nodes(s, n), *news = new_nodes(s, n), starts[MAX_RANK];
    if (!news)
        return;
    NodeId region = graph_region(graph, s->lowering->region);
    NodeId counter = graph_carry(graph, region, uniform(s, MJIT_I64, &(Shape){0}, 0));
    carried[n] = (Carried){counter, apply2(s, OP_ADD, counter, number_like(s, counter, 1))};
    NodeId mask = scattering->mask ? item_at(s, scattering->mask, counter) : NO_NODE;
    for (int axis = 0; axis < shape.rank; axis++) {
        one.dims[axis] = SIZE_ONE;
        starts[axis] = item_at(s, scattering->indices[axis], counter);
        mask = conjoined(s, mask,
                         is_between(s, starts[axis], size_offset(s->sizes, shape.dims[axis], -1)));
    }
    for (uint32_t i = 0; i < n; i++) {
        carried[i].carry = graph_carry(graph, region, scattering->bases[i]);
        olds[i] = window_at(s, carried[i].carry, starts, &one);
        news[i] = graph_broadcast(graph, item_at(s, scattering->updates[i], counter), &one);
    }
    news = combine(s, combiner, olds, news);
    for (uint32_t i = 0; news && i < n; i++)
        carried[i].next = replaced_at(s, carried[i].carry, news[i], mask, starts);
    NodeId loop = graph_repeat(graph, region, shape_elements(s->sizes, &updates), carried, n + 1);
    for (uint32_t i = 0; i < n; i++)
        scattering->bases[i] = graph_result(graph, loop, carried[i].carry);
}

void scatter_arrays(const Site *s, const Formula *combiner, const Scattering *scattering) {
    uint32_t n = combiner->result_count;
    NodeId *bases = scattering->bases, *olds = new_nodes(s, n);
    const NodeId *updates = scattering->updates;
    ScatterRule rule = {.is_distinct = scattering->is_distinct};
    bool has_rules = true;
    for (uint32_t i = 0; i < n; i++)
        has_rules &= find_rule(s, combiner, i, &rule);
    if (!olds || !rank_at(s, bases[0]) || (!has_rules && !scattering->is_distinct)) {
        scatter_in_turn(s, combiner, scattering);
        return;
    }
    for (uint32_t i = 0; !has_rules && i < n; i++)
        olds[i] = graph_gather(s->graph, bases[i], scattering->indices);
    if (!has_rules)
        updates = combine(s, combiner, olds, updates);
    for (uint32_t i = 0; updates && i < n; i++) {
        if (!has_rules || !find_rule(s, combiner, i, &rule))
            rule.combine = REPLACES;
        NodeId update = rule.combine == OP_SUB ? apply1(s, OP_NEG, updates[i]) : updates[i];
        rule.combine = rule.combine == OP_SUB ? OP_ADD : rule.combine;
        bases[i] =
            graph_scatter(s->graph, rule, bases[i], update, scattering->mask, scattering->indices);
    }
}

// ---- scatter. As in XLA, a window that is not wholly inside is dropped ----

// x.at[1:-1].set(y) has one index vector, so it is an update of one window.
static void scatter_as_update(const Site *s, const Formula *combiner, const Indexing *x,
                              NodeId *bases, NodeId *updates) {
    uint32_t n = combiner->result_count;
    NodeId starts[MAX_RANK], mask = NO_NODE, *olds = new_nodes(s, n);
    for (int axis = 0; axis < x->operand.rank; axis++) {
        starts[axis] = start_along(s, x, axis, true);
        NodeId inside = is_between(s, starts[axis], last_start(s, x, axis));
        Size known;
        if (!known_element(s, inside, 0, &known))
            mask = conjoined(s, mask, inside);
        else if (known == SIZE_ZERO)
            return;
    }
    for (uint32_t i = 0; olds && i < n; i++) {
        olds[i] = window_at(s, bases[i], starts, &x->window);
        updates[i] = graph_reshape(s->graph, updates[i], &x->window);
    }
    const NodeId *news = combine(s, combiner, olds, updates);
    for (uint32_t i = 0; news && i < n; i++)
        bases[i] = replaced_at(s, bases[i], news[i], mask, starts);
}

// The gradient of take_along_axis has one update for each row, so each element can look for its
// own. That goes through all of the operand, which within a loop is only worth it if that is a new
// array.
static bool suits_select(const Site *s, const Indexing *x) {
    for (int axis = 0; axis < x->operand.rank; axis++)
        if (!has_bit(x->batching, axis) &&
            x->window.dims[axis] !=
                (x->component[axis] == NO_AXIS ? x->operand.dims[axis] : SIZE_ONE))
            return false;
    return varies_only_along(x, ~x->free_axes) &&
           (!s->lowering->region || graph_node(s->graph, s->in[0])->op == OP_VIEW);
}

static void scatter_as_select(const Site *s, const Formula *combiner, const Indexing *x,
                              NodeId *bases, NodeId *updates) {
    AxisMap map[MAX_RANK];
    for (int outer = 0; outer < x->outer.rank; outer++)
        map[outer] = (AxisMap){NO_AXIS};
    for (int axis = 0; axis < x->operand.rank; axis++)
        if (x->along[axis] != NO_AXIS && x->component[axis] == NO_AXIS)
            map[x->along[axis]] = (AxisMap){.from = axis, .step = 1};
    NodeId hit = NO_NODE;
    for (int axis = 0; axis < x->operand.rank; axis++)
        if (x->component[axis] != NO_AXIS)
            hit = conjoined(
                s, hit,
                apply2(s, OP_EQ, graph_iota(s->graph, &x->operand, axis),
                       graph_view(s->graph, start_along(s, x, axis, false), &x->operand, map)));
    for (uint32_t i = 0; i < combiner->result_count; i++)
        updates[i] = graph_view(s->graph, updates[i], &x->operand, map);
    const NodeId *news = combine(s, combiner, bases, updates);
    for (uint32_t i = 0; news && i < combiner->result_count; i++)
        bases[i] = hit ? choose(s, hit, news[i], bases[i]) : news[i];
}

static void scatter_by_indices(const Site *s, const Formula *combiner, const Indexing *x,
                               NodeId *bases, const NodeId *updates) {
    NodeId indices[MAX_RANK], mask = NO_NODE;
    for (int axis = 0; axis < x->operand.rank; axis++) {
        NodeId start = start_along(s, x, axis, false);
        if (x->window.dims[axis] != SIZE_ONE && x->component[axis] != NO_AXIS)
            mask = conjoined(s, mask, is_between(s, start, last_start(s, x, axis)));
        indices[axis] = index_along(s, x, axis, start);
    }
    bool is_distinct =
        integer_attribute(s, "unique_indices", 0) || varies_only_along(x, ~x->free_axes);
    scatter_arrays(s, combiner, &(Scattering){bases, updates, indices, mask, is_distinct});
}

void lower_scatter(const Site *s) {
    uint32_t n = s->operation->result_count;
    Formula combiner;
    Indexing x;
    if (!require(s, s->count == 2 * n + 1,
                 "needs an input and updates for each result, and indices") ||
        !trace_combiner(s, region_at(s, 0), n, &combiner) ||
        !read_indexing(s, scatter_names, s->in[n], rank_at(s, s->in[n + 1]), &x))
        return;
    for (int axis = 0; axis < x.operand.rank; axis++) {
        x.window.dims[axis] = SIZE_ONE;
        if (is_windowed(&x, axis))
            x.window.dims[axis] = x.outer.dims[x.along[axis]] =
                shape_at(s, s->in[n + 1]).dims[x.along[axis]];
    }
    NodeId *updates = new_nodes(s, n);
    for (uint32_t i = 0; updates && i < n; i++) {
        require_shape(s, s->in[i], &x.operand);
        require_shape(s, s->in[n + 1 + i], &x.outer);
        s->out[i] = graph_cast(s->graph, s->in[i], type_at(s, combiner.results[i]));
        updates[i] = graph_cast(s->graph, s->in[n + 1 + i], type_at(s, combiner.results[i]));
    }
    if (!require_windows_fit(s, &x) || is_empty(s, &x.outer) || is_empty(s, &x.operand))
        return;
    if (varies_only_along(&x, x.window_axes))
        scatter_as_update(s, &combiner, &x, s->out, updates);
    else if (suits_select(s, &x))
        scatter_as_select(s, &combiner, &x, s->out, updates);
    else
        scatter_by_indices(s, &combiner, &x, s->out, updates);
}
