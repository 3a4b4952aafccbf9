// How a reduction or a scan fits among the loops that a kernel already has.
#include "codegen/plan/fuser.h"

int innermost_axis(const Graph *graph, const Node *reduction) {
    const Shape *shape = &graph_node(graph, reduction->operands[0])->shape;
    int last = max_int(shape->rank - 1, 0);
    while (last > 0 && size_is_constant(graph->sizes, shape->dims[last]) &&
           size_at_most(graph->sizes, shape->dims[last],
                        has_bit(reduction->fold.axes, last) ? SHORT_EXTENT : 1))
        last--;
    return last;
}

Size reduced_elements(const Graph *graph, const Node *reduction) {
    const Shape *shape = &graph_node(graph, reduction->operands[0])->shape;
    Size elements = SIZE_ONE;
    bits_each (axis, reduction->fold.axes)
        elements = size_mul(graph->sizes, elements, shape->dims[axis]);
    return elements;
}

bool is_small_reduction(const Graph *graph, const Node *reduction) {
    Size elements = reduced_elements(graph, reduction);
    return size_is_constant(graph->sizes, elements) &&
           size_at_most(graph->sizes, elements, SMALL_EXTENT);
}

static int find_variable(const Fusion *fusion, Variables candidates, Size extent) {
    bits_each (variable, candidates) {
        Size own = fusion->variables[variable].extent;
        if (size_is_constant(fusion->sizes, own) == size_is_constant(fusion->sizes, extent) &&
            size_equal(fusion->sizes, own, extent))
            return variable;
    }
    return NO_VARIABLE;
}

Variables match_fold_variables(const Demand *demand, const Node *reduction, int *variables) {
    const Fuser *fuser = demand->fuser;
    int count = fuser->fusion->variable_count;
    Variables unused = (count ? 2 * bit(count - 1) - 1 : 0) & ~demand_variables(demand);
    if (fuser->scanned != NO_VARIABLE)
        unused &= ~bit(fuser->scanned);
    Variables matched = 0, enclosing = demand->context.enclosing;
    bits_each (axis, reduction->fold.axes) {
        Size extent = graph_node(fuser->graph, reduction->operands[0])->shape.dims[axis];
        int variable = find_variable(fuser->fusion, unused & ~matched & enclosing, extent);
        if (variable == NO_VARIABLE)
            variable = find_variable(fuser->fusion, unused & ~matched & ~enclosing, extent);
        variables[axis] = variable;
        if (variable != NO_VARIABLE)
            matched |= bit(variable);
    }
    return matched;
}

// In a batch of small problems, as in `tanh(x @ w) @ w` for an x of [n, 8], a thread does best to
// keep a whole problem in its registers. One small fold alone, or a problem without a batch, is
// better shared among threads.
Variables unrolled_variables(const Fuser *fuser, Variables parallel) {
    const Fusion *fusion = fuser->fusion;
    int longest = min_int(SHORT_EXTENT, fuser->planner->plan->target->warp);
    Variables unrolled =
        fusion_unroll(fusion, fusion->unrolled, fusion_small_variables(fusion, longest));
    Variables small = fusion_small_variables(fusion, SMALL_EXTENT);
    bool batched = (parallel & ~small) && count_bits(small & ~parallel) > 1;
    return batched ? fusion_unroll(fusion, unrolled, small & ~parallel) : unrolled;
}

// A shared reduction's result is only known when the kernel ends, so no loop may wait for it.
// `sum(x * x)` can be shared. The sum in `x / sum(x)` cannot, as the stores run over its variable.
bool blocks_can_share(const Demand *demand, Variables over) {
    const Fuser *fuser = demand->fuser;
    const Fusion *fusion = fuser->fusion;
    Variables looping = demand_variables(demand) & ~fusion->parallel & ~fusion->unrolled;
    return !looping && !(demand_variables(demand) & ~fusion->stored) &&
           !(over & (demand->context.enclosing | fusion->stored)) &&
           (!fuser->shared || (fuser->shared == over && !demand->context.reduced));
}

int scan_variable(const Demand *demand) {
    Fusion *fusion = demand->fuser->fusion;
    const Node *node = graph_node(demand->fuser->graph, demand->node);
    int axis = lowest_bit(node->fold.axes);
    int variable = lowest_bit(affine_variables(fusion, demand->index[axis]));
    if (!has_bit(fusion->stored, variable) ||
        demand->index[axis] != affine_variable(fusion, variable))
        return NO_VARIABLE;
    for (int other = 0; other < node->shape.rank; other++)
        if (other != axis && has_bit(affine_variables(fusion, demand->index[other]), variable))
            return NO_VARIABLE;
    return variable;
}

// One is kept for sharing a fold among blocks, and a whole shape's worth for a root's own fold.
bool has_variables_for(const Fuser *fuser, int count) {
    return fuser->fusion->variable_count + count <= MAX_VARIABLES - MAX_RANK - 1;
}
