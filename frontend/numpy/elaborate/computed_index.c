// Indices and slice bounds that are computed as the program runs. Each step of Python's meaning,
// such as counting a negative index from the end, is left out where it is proved to do nothing.
#include "frontend/numpy/elaborate/computed_index.h"

#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"

#include <inttypes.h>

static NodeId counted_from_start(Elaborator *e, NodeId given, NodeId length) {
    NodeId zero = index_constant(e, 0);
    if (index_at_most(e, zero, given))
        return given;
    NodeId wrapped = index_sum(e, given, 1, length);
    if (index_at_most(e, given, index_constant(e, -1)))
        return wrapped;
    return graph_apply(e->graph, OP_SELECT, apply_to_nodes(e, OP_LT, given, zero), wrapped, given);
}

static void set_start(Elaborator *e, AxisPart *part, NodeId start) {
    if (!index_is_size(e, start, &part->start))
        part->offset = start;
}

void check_index(Elaborator *e, NodeId in_range, NodeId given, NodeId length) {
    const Node *node = graph_node(e->graph, length);
    const char *after =
        node->op != OP_CONSTANT
            ? " is out of range"
            : arena_printf(e->graph->arena, " is out of range for a length of %" PRId64,
                           (int64_t)node->constant.bits);
    check_at_run_time(e, in_range, (Complaint){"index", "index ", given, after});
}

AxisPart computed_position(Elaborator *e, Object index, NodeId length, Size extent) {
    AxisPart part = {.step = 1};
    NodeId zero = index_constant(e, 0), last = index_offset(e, length, -1);
    NodeId given = index_node(e, index, "an index"), lowest = index_sum(e, zero, -1, length);
    if (extent == SIZE_ZERO ||
        (index.weak && !e->path.predicate &&
         (index_at_most(e, length, given) || index_at_most(e, given, index_offset(e, lowest, -1)))))
        refuse(e, "index", "this index is always out of range");
    NodeId at = counted_from_start(e, given, length), clamped = at, in_range = NO_NODE;
    if (!index_at_most(e, at, last) && !index_at_most(e, given, last)) {
        in_range = apply_to_nodes(e, OP_LT, at, length);
        clamped = apply_to_nodes(e, OP_MINIMUM, at, last);
    }
    bool may_be_low = !index_at_most(e, zero, at) && !index_at_most(e, lowest, given);
    bool is_fixed = length == graph_size(e->graph, extent);
    if (may_be_low)
        in_range = both_hold(e, in_range, apply_to_nodes(e, OP_LE, zero, at));
    // What is proved of a computed length may rest on loops that the index lies outside of.
    if (!is_fixed)
        clamped = index_min(e, clamped, graph_size(e->graph, size_offset(e->sizes, extent, -1)));
    if (may_be_low || !is_fixed)
        clamped = index_max(e, clamped, zero);
    if (in_range && (index.weak || checks_bounds(e))) {
        check_index(e, in_range, given, length);
    } else if (in_range) {
        part.in_range = in_range;
        // A gather clamps too, and is where `--check` and `--random` look for indices.
        if (is_fixed && !e->counter)
            clamped = graph_gather(e->graph, graph_iota(e->graph, &(Shape){1, {extent}}, 0), &at);
    }
    set_start(e, &part, clamped);
    return part;
}

// A backward slice may stop just before the first element, and starts at the last at most.
static NodeId slice_bound(Elaborator *e, Object bound, NodeId length, bool backwards,
                          bool at_the_end) {
    NodeId lowest = index_constant(e, -backwards), highest = index_offset(e, length, -backwards);
    if (!is_given(bound))
        return at_the_end ? highest : lowest;
    NodeId given = index_node(e, bound, "a slice's bound");
    NodeId at = index_max(e, counted_from_start(e, given, length), lowest);
    return index_min(e, at, highest);
}

static Size lesser(Elaborator *e, Size a, Size b) {
    return size_less(e->sizes, b, a) ? b : a;
}

static Size greatest_length(Elaborator *e, const Object *bounds, const AxisPart *part,
                            Size extent) {
    Sizes *sizes = e->sizes;
    Size span = part->offset     ? extent
                : part->step > 0 ? size_sub(sizes, extent, part->start)
                                 : size_offset(sizes, part->start, 1);
    Size width;
    // x[i:i + 3] has three elements at most, however its ends are clamped.
    if (part->step > 0 && is_given(bounds[0]) && is_given(bounds[1]) &&
        index_is_size(e,
                      index_sum(e, index_node(e, bounds[1], "a slice's bound"), -1,
                                index_node(e, bounds[0], "a slice's bound")),
                      &width) &&
        !size_at_most(sizes, width, 0))
        span = lesser(e, span, width);
    return part->step > 0 ? range_length(e, SIZE_ZERO, span, part->step)
                          : range_length(e, span, SIZE_ZERO, part->step);
}

AxisPart computed_slice(Elaborator *e, const Object *bounds, NodeId length, Size extent) {
    AxisPart part = {.step = as_step(e, bounds[2])};
    bool backwards = part.step < 0;
    NodeId start = slice_bound(e, bounds[0], length, backwards, backwards);
    NodeId stop = slice_bound(e, bounds[1], length, backwards, !backwards);
    NodeId count = index_count(e, start, stop, part.step);
    set_start(e, &part, start);
    Size bound;
    if (index_is_size(e, count, &bound)) {
        part.extent = range_length(e, SIZE_ZERO, bound, 1);
    } else {
        part.length = index_max(e, count, index_constant(e, 0));
        part.extent = greatest_length(e, bounds, &part, extent);
        if (index_bound(e, part.length, true, &bound) && size_is_constant(e->sizes, bound))
            part.extent = lesser(e, part.extent, bound);
    }
    return part.extent == SIZE_ZERO ? (AxisPart){.step = 1} : part;
}

Object stepped_positions(Elaborator *e, const Object *bounds, NodeId length, Size extent) {
    NodeId step = index_node(e, bounds[2], "a step"), zero = index_constant(e, 0), ends[2];
    if (!index_at_most(e, index_constant(e, 1), step))
        check_at_run_time(e, apply_to_nodes(e, OP_NE, step, zero),
                          (Complaint){"index", "a step cannot be 0"});
    for (int end = 0; end < 2; end++)
        ends[end] = graph_apply(e->graph, OP_SELECT, apply_to_nodes(e, OP_LT, step, zero),
                                slice_bound(e, bounds[end], length, true, !end),
                                slice_bound(e, bounds[end], length, false, end));
    NodeId count = index_sum(
        e, zero, -1, apply_to_nodes(e, OP_FLOOR_DIV, index_sum(e, ends[0], -1, ends[1]), step));
    count = index_min(e, index_max(e, count, zero), graph_size(e->graph, extent));
    Object steps = binary(e, OP_MUL, iota(e, &(Shape){1, {extent}}, 0), weak_value(e, step));
    return with_lengths(e, binary(e, OP_ADD, steps, weak_value(e, ends[0])), &(Lengths){{count}});
}
