// Leaves only the sorts that there are kernels for: of whole lines, along the last axis.
//
// The first k of a long line are selected without sorting it. Cut the line into groups, and take
// each group's best element. The k best elements lie in the k groups whose best are best, so only
// those groups are sorted. That reads the line once, at the speed of a reduction.
#include "ir/pass/compose.h"

#include <math.h>

// Selection pays if the line is this many times as long as what is kept.
enum { LEAST_SELECTIVITY = 16, LONGEST_GROUP = 1024 };
// One kernel sorts this many, in less time than the several of a second selection take to start.
enum { FEW_GROUPS = 512 };

static NodeId sort_whole(Graph *graph, NodeId operand, SortRule rule) {
    Shape shape = node_shape(graph, operand);
    rule.axis = shape.rank - 1;
    if (!size_is(graph->sizes, shape.dims[rule.axis], 1))
        return graph_sort(graph, rule, operand, shape.dims[rule.axis]);
    return rule.gives_indices ? filled_with(graph, MJIT_I64, &shape, 0) : operand;
}

NodeId sorting_order(Graph *graph, NodeId operand, bool descends) {
    return sort_whole(graph, operand, (SortRule){.descends = descends, .gives_indices = true});
}

static NodeId first_elements(Graph *graph, NodeId operand, Size kept) {
    Shape shape = node_shape(graph, operand);
    AxisMap map[MAX_RANK];
    identity_map(map);
    shape.dims[shape.rank - 1] = kept;
    return simplified_view(graph, operand, &shape, map);
}

static NodeId swap_with_last(Graph *graph, NodeId operand, int swapped) {
    Shape from = node_shape(graph, operand), shape = from;
    AxisMap map[MAX_RANK];
    int last = shape.rank - 1;
    for (int axis = 0; axis <= last; axis++) {
        map[axis] = (AxisMap){axis == swapped ? last : axis == last ? swapped : axis, .step = 1};
        shape.dims[map[axis].from] = from.dims[axis];
    }
    return simplified_view(graph, operand, &shape, map);
}

// The padding is as low as any element, and comes after them all, so a stable sort never keeps it.
static NodeId padded_to(Graph *graph, NodeId operand, Size length) {
    Shape shape = node_shape(graph, operand);
    Size *last = &shape.dims[shape.rank - 1];
    if (size_surely_equal(graph->sizes, *last, length))
        return operand;
    *last = size_sub(graph->sizes, length, *last);
    NodeId pieces[] = {operand, filled_with(graph, node_type(graph, operand), &shape, -INFINITY)};
    return graph_concat(graph, pieces, 2, shape.rank - 1);
}

static NodeId select_greatest(Graph *graph, NodeId operand, Size kept);

static NodeId select_by_groups(Graph *graph, NodeId operand, Size kept, int64_t width) {
    Sizes *sizes = graph->sizes;
    Shape grouped = node_shape(graph, operand), candidates = grouped;
    int last = grouped.rank - 1;
    grouped.dims[grouped.rank++] = size_constant(sizes, width);
    grouped.dims[last] = size_ceil_div(sizes, grouped.dims[last], grouped.dims[last + 1]);
    NodeId line = padded_to(graph, operand, size_scale(sizes, grouped.dims[last], width));
    NodeId peaks = graph_reduce(graph, REDUCER_MAX, reshaped(graph, line, &grouped), 2U << last);
    NodeId groups = size_surely_at_most(sizes, grouped.dims[last], FEW_GROUPS)
                        ? first_elements(graph, sorting_order(graph, peaks, true), kept)
                        : select_greatest(graph, peaks, kept);
    // In the line's own order, so that ties still go to the earlier element.
    groups = sort_whole(graph, groups, (SortRule){0});

    candidates.dims[last] = size_scale(sizes, kept, width);
    NodeId slot = positions(graph, &candidates, last);
    NodeId group = take_along(graph, groups, apply_with(graph, OP_FLOOR_DIV, slot, width));
    NodeId places = apply2(graph, OP_ADD, apply_with(graph, OP_MUL, group, width),
                           apply_with(graph, OP_AND, slot, width - 1));
    NodeId order = sorting_order(graph, take_along(graph, line, places), true);
    return take_along(graph, places, first_elements(graph, order, kept));
}

// The two smaller sorts are of about one length when a group has sqrt(length / kept) elements.
static NodeId select_greatest(Graph *graph, NodeId operand, Size kept) {
    Sizes *sizes = graph->sizes;
    Shape shape = node_shape(graph, operand);
    Size length = shape.dims[shape.rank - 1];
    int64_t width = 2;
    while (width < LONGEST_GROUP &&
           size_surely_at_most(
               sizes, size_sub(sizes, size_scale(sizes, kept, 2 * width * width), length), 0))
        width *= 2;
    if (width * width < LEAST_SELECTIVITY || shape.rank == MAX_RANK)
        return first_elements(graph, sorting_order(graph, operand, true), kept);
    return select_by_groups(graph, operand, kept, width);
}

// Whether the program also wants the indices of this sort, from which its values then follow.
static bool wants_indices(const Rewrite *rewrite, NodeId id) {
    const Node *sort = graph_node(rewrite->old, id);
    for (NodeId other = sort->operands[0] + 1; other < rewrite->old->nodes.count; other++) {
        const Node *node = graph_node(rewrite->old, other);
        if (node->op == OP_SORT && node->operands[0] == sort->operands[0] &&
            node->sort.gives_indices && node->sort.axis == sort->sort.axis &&
            node->sort.descends == sort->sort.descends)
            return true;
    }
    return false;
}

static NodeId lower_sort(Rewrite *rewrite, NodeId id, const Node *node) {
    Graph *graph = rewrite->graph;
    if (node->op != OP_SORT)
        return simplified(graph, node);
    if (shape_is_empty(graph->sizes, &node->shape))
        return filled_with(graph, node->type, &node->shape, 0);
    SortRule rule = node->sort;
    Size kept = node->shape.dims[rule.axis];
    bool selects = rule.descends && kept != node_shape(graph, node->operands[0]).dims[rule.axis];
    NodeId lines = swap_with_last(graph, node->operands[0], rule.axis), result;
    if (selects || rule.gives_indices || wants_indices(rewrite, id)) {
        result = selects ? select_greatest(graph, lines, kept)
                         : first_elements(graph, sorting_order(graph, lines, rule.descends), kept);
        result = rule.gives_indices ? result : take_along(graph, lines, result);
    } else {
        result = first_elements(graph, sort_whole(graph, lines, rule), kept);
    }
    return swap_with_last(graph, result, rule.axis);
}

bool graph_lower_sorts(Graph *graph, const PassOptions *options) {
    (void)options;
    return graph_rewrite(graph, (Rules){.node = lower_sort});
}
