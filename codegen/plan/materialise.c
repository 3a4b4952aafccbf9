// Chooses between inlining a node and materialising it. A few limits leave no choice: the
// emitter's, and those on a kernel's size. Within them, the quicker by estimate.c wins, unless it
// would do too much work.
#include "codegen/plan/estimate.h"

static const char *scan_limit(const Demand *demand, const Node *node) {
    const Fuser *fuser = demand->fuser;
    if (size_is(fuser->graph->sizes, node->shape.dims[lowest_bit(node->fold.axes)], 1))
        return NULL;
    int variable = scan_variable(demand);
    if (variable == NO_VARIABLE || demand->context.reduced || demand->context.speculative ||
        demand_variables(demand) != fuser->fusion->stored)
        return "a scan is read in another order than it is computed";
    if (fuser->tally > 1)
        return "it is needed at several indices";
    if (fuser->reduces || fuser->scanned != NO_VARIABLE ||
        !has_bit(fuser->fusion->parallel, variable))
        return "a scan has a kernel of its own";
    return NULL;
}

// Why the demand's kernel cannot take the node, or null.
static const char *kernel_limit(const Demand *demand, const Node *node) {
    const Fuser *fuser = demand->fuser;
    int weight = fuser->planner->nodes[demand->node].weight;
    if (fuser->code > (weight > HEAVY_WEIGHT ? MOST_CODE : 2 * MOST_CODE))
        return "the kernel would take too long to compile";
    int pieces = node->op == OP_CONCAT ? (int)node->operand_count : 0;
    if (fuser->loads + pieces > MOST_LOADS >> fuser->planner->plan->crowding &&
        weight + pieces > TRIVIAL_WEIGHT)
        return "the kernel would have too many parameters";
    const NodePlan *plan = &fuser->planner->nodes[demand->node];
    if (plan->multiplies && (plan->fold == demand->node || plan->rounded == demand->node))
        return demand == demand_of(fuser->planner, plan->demands) &&
                       can_multiply(demand, plan->fold)
                   ? NULL
                   : "a large product has a kernel of its own";
    if (node->op != OP_REDUCE && node->op != OP_SCAN)
        return NULL;
    if (fuser->multiplies)
        return "a large product has a kernel of its own";
    if (!has_variables_for(fuser, fuser->tally * count_bits(node->fold.axes)))
        return "the kernel has too many loops";
    if (node->op == OP_SCAN)
        return scan_limit(demand, node);
    return fuser->scanned != NO_VARIABLE && !is_small_reduction(fuser->graph, node)
               ? "a scan has a kernel of its own"
               : NULL;
}

static const char *first_limit(Planner *planner, NodeId id) {
    const char *reason = NULL;
    demands_each (demand, planner, id)
        demand->fuser->tally = 0;
    demands_each (demand, planner, id)
        demand->fuser->tally++;
    demands_each (demand, planner, id)
        reason = reason ? reason : kernel_limit(demand, graph_node(planner->plan->graph, id));
    return reason;
}

static const char *describe_recomputation(const Planner *planner, NodeId id) {
    const Demand *first = demand_of(planner, planner->nodes[id].demands);
    demands_each (demand, planner, id)
        if (demand->fuser != first->fuser)
            return "it would be computed again in each kernel that needs it";
    if (first->next)
        return "it would be computed again at each index where it is needed";
    if (graph_node(planner->plan->graph, id)->op == OP_CONCAT)
        return "picking among its pieces costs more than storing them";
    if (first->context.passes & (first->context.passes - 1))
        return "it would be computed again in each pass over its axis";
    return first->context.resized
               ? "it would be computed again wherever it is read"
               : "it would be computed again along an axis that it does not depend on";
}

static Materialisation weigh_recomputation(Planner *planner, NodeId id, Sizing sizing) {
    Estimate time = estimate_recomputation(planner, id, sizing);
    const char *reason =
        100 * time.stored < (100 - LEAST_SAVING) * time.fused ? describe_recomputation(planner, id)
        : exceeds_work(planner, id, sizing) ? "computing it again would multiply the program's work"
                                            : NULL;
    return (Materialisation){id, reason, time.fused, time.stored};
}

static const struct {
    Estimate (*estimate)(const Demand *demand);
    const char *reason;
} reduction_costs[] = {
    {estimate_occupancy, "too few blocks could work on it, leaving processors idle"},
    {estimate_nesting, "its loop would keep a product from tiling its results"},
    {estimate_second_row, "the kernel's threads lie along a row of another length"},
};

static Materialisation weigh_reduction(Planner *planner, NodeId id) {
    demands_each (demand, planner, id)
        for (size_t i = 0; i < COUNT_OF(reduction_costs); i++) {
            Estimate time = reduction_costs[i].estimate(demand);
            if (time.stored < time.fused)
                return (Materialisation){id, reduction_costs[i].reason, time.fused, time.stored};
        }
    return (Materialisation){id};
}

Materialisation consider_materialising(Planner *planner, NodeId id) {
    const Node *node = graph_node(planner->plan->graph, id);
    if (planner->nodes[id].scores)
        return (Materialisation){id};
    Materialisation choice = {id, node->operand_count ? first_limit(planner, id) : NULL};
    if (node->op == OP_CONCAT && node->is_stage && !choice.reason)
        choice.reason = "the library computes it as a stage of its own";
    if (choice.reason || !node->operand_count)
        return choice;
    // A product that has been rounded to halves is stored as those, and not as the wider values
    // that are made from them.
    const NodePlan *plan = &planner->nodes[id];
    if (plan->rounded && type_bytes(node->type) > 2 && plan->weight < WEIGHT_CEILING &&
        plan->weight - planner->nodes[plan->rounded].weight <= 2 * LIGHT_STAGE)
        return choice;
    // Recomputation hurts most at large sizes. If it pays even there, no size needs a guard.
    if (!is_computed_once(planner, id) &&
        (!large_is_worst(planner, id) || weigh_recomputation(planner, id, SIZES_LARGE).reason))
        choice = weigh_recomputation(planner, id, SIZES_ROUNDED);
    return choice.reason || node->op != OP_REDUCE || planner->nodes[id].multiplies
               ? choice
               : weigh_reduction(planner, id);
}
