// Turns counts into times.
//
// The planner compares two futures for a node. *Fused*, each kernel that wants it computes its
// stage, as many times as the kernel's loops make it. *Stored*, one more kernel computes the stage
// once for each element, and the others load the result.
#include "codegen/plan/count.h"

#include <math.h>

// With every processor busy.
static double arithmetic_time(const Planner *planner, double instructions) {
    const Target *target = planner->plan->target;
    return instructions / (speeds(planner)->instructions * target->warp * target->processors);
}

static double memory_time(const Planner *planner, double bytes) {
    return bytes / (speeds(planner)->bytes * planner->plan->target->processors);
}

// Each store is taken to come with a load as large as the largest behind the first.
static double kernel_bytes(const Fuser *fuser, Sizing sizing) {
    NodeId widest = fuser->planner->nodes[fuser->leader].widest;
    return node_bytes(fuser->graph, fuser->leader, sizing) * fuser->fusion->stores.count +
           node_bytes(fuser->graph, widest, sizing) * fuser->stored_buffers;
}

// What all the demands for a node come to.
typedef struct Use {
    double evaluations, copies;
    double elements_read; // summed over the kernels; within one, the caches serve a second read
    double free_time;     // for arithmetic, while the kernels wait for memory
    bool nested;          // in the loop of a reduction
    bool picks;           // among the pieces of a concatenation, at run time
} Use;

static Use measure_use(Planner *planner, NodeId id, const Stage *stage, double elements) {
    const Speeds *speed = speeds(planner);
    const Node *node = graph_node(planner->plan->graph, id);
    Use use = {0};
    planner->mark++;
    demands_each (demand, planner, id) {
        Fuser *fuser = demand->fuser;
        int passes = speed->holds_rows && !stage->loops ? 1 : count_passes(demand);
        double evaluations =
            count_evaluations(demand, claimed_variables(demand, stage), stage->sizing) * passes /
            count_passes(demand);
        use.evaluations += evaluations;
        use.copies += passes;
        use.nested |= demand->context.loop != 0;
        use.picks |=
            node->op == OP_CONCAT &&
            (affine_variables(fuser->fusion, demand->index[node->axis]) & ~fuser->fusion->unrolled);
        if (!is_first_sight(planner, &fuser->mark))
            continue;
        use.elements_read += fmin(evaluations, elements);
        use.free_time += speed->overlap * memory_time(planner, kernel_bytes(fuser, stage->sizing));
    }
    return use;
}

Estimate estimate_recomputation(Planner *planner, NodeId id, Sizing sizing) {
    const Node *node = graph_node(planner->plan->graph, id);
    double elements = node_elements(planner->plan->graph, id, sizing);
    Stage stage = measure_stage(planner, id, sizing, false);
    Use use = measure_use(planner, id, &stage, elements);
    if (use.evaluations <= elements && use.copies == 1 && !use.picks)
        return (Estimate){0};
    // Stored, a concatenation computes only one piece for each element.
    double pieces = use.picks ? node->operand_count : 1;
    double launch = speeds(planner)->launch, code_time = stage.code * launch / CODE_FOR_A_LAUNCH;
    double once = arithmetic_time(planner, elements * stage.instructions / pieces);
    double repeated = arithmetic_time(planner, use.evaluations * stage.instructions) *
                      (stage.loops && use.nested ? speeds(planner)->nested_slowdown : 1);
    // It takes longer to load `f32(x)` than the bf16 that it is made from.
    double widening = fmin(fmax(type_bytes(node->type) / fmax(stage.bytes, 1), 1), 2);
    double moved = elements * stage.bytes + (elements + use.elements_read) * type_bytes(node->type);
    return (Estimate){
        .fused = fmax(repeated - use.free_time, fmin(repeated, once)) +
                 memory_time(planner, use.elements_read * stage.bytes) + use.copies * code_time,
        .stored = launch + once + arithmetic_time(planner, use.evaluations * LOAD_COST * widening) +
                  memory_time(planner, moved) + code_time / pieces};
}

Estimate estimate_nesting(const Demand *demand) {
    const Fuser *fuser = demand->fuser;
    const Speeds *speed = speeds(fuser->planner);
    const Node *node = graph_node(fuser->graph, demand->node);
    int variables[MAX_RANK];
    Variables over = match_fold_variables(demand, node, variables);
    Variables nest = fuser->nest & ~fuser->fusion->unrolled, parallel = fuser->fusion->parallel;
    if (speed->nested_slowdown <= 1 || is_small_reduction(fuser->graph, node) ||
        !(over & nest & parallel) || !(nest & ~parallel & ~over))
        return (Estimate){0};
    double product = arithmetic_time(fuser->planner, extent_of(fuser, fuser->nest, SIZES_ROUNDED) *
                                                         (FOLD_COST + 2 * LOAD_COST));
    return (Estimate){.fused = speed->nested_slowdown * product, .stored = speed->launch + product};
}

// A block's threads lie along one row. Any other is gone through by about one thread in each warp.
Estimate estimate_second_row(const Demand *demand) {
    const Fuser *fuser = demand->fuser;
    Planner *planner = fuser->planner;
    const Graph *graph = fuser->graph;
    const Fusion *fusion = fuser->fusion;
    const Node *node = graph_node(graph, demand->node);
    int variables[MAX_RANK], last = innermost_axis(graph, node);
    Variables own = demand_variables(demand) | match_fold_variables(demand, node, variables);
    Variables folded = fuser->nest & ~fusion->parallel & ~fusion->unrolled;
    // A CPU's lanes may also lie along a row that is only stored.
    Variables rows = folded | (planner->plan->target->kind == TARGET_CPU ? fuser->innermost : 0);
    NodeId widest = planner->nodes[demand->node].widest;
    if (is_small_reduction(graph, node) || !has_bit(node->fold.axes, last) || !(rows & ~own) ||
        has_bit(folded, variables[last]) || !widest ||
        node_elements(graph, widest, SIZES_LARGE) <
            node_elements(graph, node->operands[0], SIZES_LARGE))
        return (Estimate){0};
    double launch = speeds(planner)->launch,
           results = node_elements(graph, demand->node, SIZES_ROUNDED);
    double length = estimate_size(graph, reduced_elements(graph, node), SIZES_ROUNDED);
    double row =
        (FOLD_COST + LOAD_COST) * fmax(length, extent_of(fuser, folded & ~own, SIZES_ROUNDED));
    return (Estimate){
        .fused = fmax(arithmetic_time(planner, results * row * planner->plan->target->warp),
                      launch * row / LONE_WORK_FOR_A_LAUNCH),
        .stored = launch + memory_time(planner, results * length * type_bytes(node->type))};
}

// ---- Occupancy ----

// How many neighbouring results one block takes: a row is one, but columns come a few warps wide so
// that whole cache lines are read. The columns may be those of the kernel whose loop the reduction
// takes over, as in `x / sum(w)` for a w as long as x.
static int results_in_block(const Demand *demand, Variables over, Variables spread) {
    const Fuser *fuser = demand->fuser;
    const Node *reduction = graph_node(fuser->graph, demand->node);
    bool has_columns = !has_bit(reduction->fold.axes, innermost_axis(fuser->graph, reduction)) ||
                       (over && (fuser->innermost & spread));
    return has_columns ? 4 * fuser->planner->plan->target->warp : 1;
}

// What a block does for one value of the variables that are left to spread over blocks. That
// includes the rest of the kernel, if blocks could share that until now.
static Stage measure_share(const Demand *demand, Variables over, Variables spread, Sizing sizing) {
    const Fuser *fuser = demand->fuser;
    Stage share = measure_stage(fuser->planner, demand->node, sizing, true);
    double results = extent_of(fuser, demand_variables(demand) & ~spread, sizing);
    double waiting =
        over & demand->context.enclosing & (fuser->fusion->parallel | fuser->shared)
            ? extent_of(fuser, over | (fuser->nest & ~spread & ~fuser->fusion->unrolled), sizing)
            : 0;
    int stored_bytes = type_bytes(graph_node(fuser->graph, fuser->leader)->type);
    share.instructions = results * (share.instructions + waiting * fuser->code);
    share.bytes = results * (share.bytes +
                             waiting * stored_bytes * (fuser->stored_buffers + fuser->loads - 1));
    return share;
}

// For one processor, at this rate of bytes.
static double lone_time(const Planner *planner, const Stage *share, double bytes) {
    return fmax(arithmetic_time(planner, share->instructions) * planner->plan->target->processors,
                share->bytes / bytes);
}

static int count_long_folds(const Stage *stage) {
    const Graph *graph = stage->planner->plan->graph;
    int count = 0;
    for (int i = 0; i < stage->fold_count; i++)
        count += !is_small_reduction(graph, graph_node(graph, stage->folds[i]));
    return count;
}

// How many blocks hold a row of a plain formula in their registers; 0 if a block loops over it.
static int blocks_holding_row(const Demand *demand, const Stage *share, Size length) {
    const Fuser *fuser = demand->fuser;
    const Target *target = fuser->planner->plan->target;
    const Node *node = graph_node(fuser->graph, demand->node);
    int64_t most = target_resident_elements(target) / max_int(type_bytes(node->type) / 4, 1);
    uint32_t from_first = node->fold.axes >> lowest_bit(node->fold.axes);
    // Several axes are one row only if every access goes through them as one, as no stencil does.
    const NodePlan *nodes = fuser->planner->nodes;
    bool is_one_row =
        from_first == 1 || (!(from_first & (from_first + 1)) && !nodes[demand->node].shifts &&
                            !nodes[fuser->leader].shifts);
    bool plain =
        !demand->context.loop && is_one_row && count_long_folds(share) == share->fold_count;
    if (!plain || !size_surely_at_most(fuser->graph->sizes, length, most))
        return 0;
    return size_surely_at_most(fuser->graph->sizes, length, most / target->max_cluster)
               ? 1
               : target->max_cluster;
}

// Blocks would share the reduction once for each value of a stored variable that it ignores, as in
// `x[argmax(x.sum(1))]`. Left unshared, it takes a lone processor's time.
static Estimate estimate_needless_shares(const Demand *demand, Variables over) {
    const Fuser *fuser = demand->fuser;
    if (demand_variables(demand) || !(fuser->fusion->stored & ~fuser->fusion->unrolled))
        return (Estimate){0};
    Stage whole = measure_share(demand, over, 0, SIZES_ROUNDED);
    double lone = lone_time(fuser->planner, &whole, speeds(fuser->planner)->bytes);
    return (Estimate){.fused = lone,
                      .stored = 2 * speeds(fuser->planner)->launch +
                                lone / fuser->planner->plan->target->processors};
}

// Two thresholds come first, so that most kernels get no guard on their number of rows.
Estimate estimate_occupancy(const Demand *demand) {
    const Fuser *fuser = demand->fuser;
    const Planner *planner = fuser->planner;
    const Speeds *speed = speeds(planner);
    const Graph *graph = fuser->graph;
    const Node *node = graph_node(graph, demand->node);
    int variables[MAX_RANK], processors = planner->plan->target->processors;
    Variables over = match_fold_variables(demand, node, variables);
    if (is_small_reduction(graph, node))
        return (Estimate){0};
    if (blocks_can_share(demand, over))
        return estimate_needless_shares(demand, over);
    Variables spread = (fuser->fusion->parallel | (fuser->shared & demand_variables(demand))) &
                       ~over & ~fuser->fusion->unrolled;
    int width = results_in_block(demand, over, spread);
    Size length = reduced_elements(graph, node);
    Stage share = measure_share(demand, over, spread, SIZES_LARGE);
    // Stored, each long reduction of a chain takes a kernel for its parts and one that merges them,
    // and a last one uses the result. Fused, the single launch hides behind the call before.
    int chained = min_int(count_long_folds(&share), planner->nodes[demand->node].depth);
    double launches = (2 * chained + 1) * speed->launch;
    double harmless = launches * estimate_size(graph, length, SIZES_LARGE) /
                      fmax(lone_time(planner, &share, speed->bytes) * width, 1e-9);
    if (size_surely_at_most(graph->sizes, length, round_down_power((int)fmin(harmless, 1 << 30))) ||
        !size_surely_at_most(graph->sizes, fusion_extent(fuser->fusion, spread),
                             (int64_t)processors * width))
        return (Estimate){0};
    share = measure_share(demand, over, spread, SIZES_ROUNDED);
    double results = extent_of(fuser, spread, SIZES_ROUNDED);
    double busy = fmax(arithmetic_time(planner, results * share.instructions),
                       memory_time(planner, results * share.bytes));
    // A row that is not held is read a second time, as it is by the kernel after a stored result.
    const double twice = 1.5;
    int holders = width == 1 ? blocks_holding_row(demand, &share, length) : 0;
    double fused = holders
                       ? fmax(busy, lone_time(planner, &share, speed->lone_bytes) / holders)
                       : twice * fmin(results, width) * lone_time(planner, &share, speed->bytes);
    return (Estimate){.fused = fused, .stored = launches + twice * busy};
}
