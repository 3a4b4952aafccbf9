// Decides which roots share a kernel, and so their loads: those of one shape that can run at the
// same time and fold alike, and with them the results of those folds, such as a softmax's sums.
#include "codegen/plan/estimate.h"

#include <string.h>

static const Shape *shape_of(const Graph *graph, NodeId node) {
    return &graph_node(graph, node)->shape;
}

static bool only_copies(const Planner *planner, const Root *root) {
    return planner->nodes[root->node].materialised && !root->defines;
}

static const Node *fold_of(const Planner *planner, const Root *root) {
    NodeId fold = only_copies(planner, root) ? NO_NODE : planner->nodes[root->node].fold;
    return fold ? graph_node(planner->plan->graph, fold) : NULL;
}

static NodeId scores_folded(const Planner *planner, const Root *root) {
    return root->defines ? planner->nodes[root->node].folds_scores : NO_NODE;
}

static bool is_same_shape(const Shape *a, const Shape *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Size));
}

static bool fold_alike(const Graph *graph, const Node *a, const Node *b) {
    return a->op == b->op && a->fold.axes == b->fold.axes &&
           is_same_shape(shape_of(graph, a->operands[0]), shape_of(graph, b->operands[0]));
}

bool is_reduced(const Planner *planner, const Root *root) {
    const Graph *graph = planner->plan->graph;
    const Node *fold = fold_of(planner, root);
    if (!fold || fold->op != OP_REDUCE)
        return false;
    Shape kept = *shape_of(graph, fold->operands[0]);
    bits_each (axis, fold->fold.axes)
        kept.dims[axis] = SIZE_ONE;
    const Shape *shape = shape_of(graph, root->node);
    return is_same_shape(shape, &fold->shape) || is_same_shape(shape, &kept);
}

// Whether the kernel stores a value for each element that its reduction folds, and the root has one
// for each result.
static bool is_summary(const Fuser *fuser, const Root *root) {
    return fuser->fold && is_reduced(fuser->planner, root) &&
           is_same_shape(shape_of(fuser->graph, fuser->leader),
                         shape_of(fuser->graph, fuser->fold->operands[0]));
}

// A fold that is a root can be materialised no further, so the kernel must be able to compute it.
static bool can_define(const Fuser *fuser, const Node *node) {
    if (node->op == OP_SCAN)
        return fuser->scanned != NO_VARIABLE && !fuser->reduces &&
               fuser->index[lowest_bit(node->fold.axes)] ==
                   affine_variable(fuser->fusion, fuser->scanned);
    return node->op != OP_REDUCE ||
           (fuser->scanned == NO_VARIABLE && has_variables_for(fuser, count_bits(node->fold.axes)));
}

static bool has_room(const Fuser *fuser) {
    int crowding = fuser->planner->plan->crowding;
    return fuser->root_weight < MOST_ROOT_CODE >> crowding && fuser->code < MOST_CODE &&
           fuser->stored_buffers < MOST_STORED_BUFFERS >> crowding &&
           fuser->loads < MOST_LOADS >> crowding;
}

// Sets what the root lacks, if it suits the kernel as a summary. Lengths that have different names
// count as equal only if it `asks`.
static bool suits(const Fuser *fuser, Root *root, bool asks) {
    const Graph *graph = fuser->graph;
    const Node *fold = fold_of(fuser->planner, root);
    if (!has_room(fuser) || (fold && fuser->fold && !fold_alike(graph, fold, fuser->fold)) ||
        (root->defines && !can_define(fuser, graph_node(graph, root->node))))
        return false;
    if (fold && scores_folded(fuser->planner, root) != fuser->folds_scores)
        return false;
    bool multiplies = (fold && fuser->planner->nodes[root->node].multiplies) || fuser->multiplies;
    if (multiplies && fold != fuser->fold && !(fold && fuser->folds_scores))
        return false;
    const Shape *own = shape_of(graph, root->node), *leader = shape_of(graph, fuser->leader);
    if (asks ? shape_equal(graph->sizes, leader, own) : is_same_shape(leader, own))
        return true;
    if (!fold || multiplies || !is_summary(fuser, root))
        return false;
    root->lacks = fold->fold.axes;
    return true;
}

static Fuser *open_kernel(Planner *planner, NodeId leader, int level) {
    Walk *walk = &planner->walk;
    Plan *plan = planner->plan;
    Fuser *fuser = arena_new(&walk->arena, Fuser, 1);
    if (!fuser)
        return NULL;
    *fuser = (Fuser){.planner = planner,
                     .graph = plan->graph,
                     .level = level,
                     .previous = walk->levels.items[level],
                     .leader = leader,
                     .scanned = NO_VARIABLE};
    fuser->fusion = plan_new_fusion(plan, shape_of(plan->graph, leader), fuser->index);
    if (!fuser->fusion || !vec_push(&walk->arena, &walk->fusers, fuser))
        return NULL;
    fuser->fusion->unrolled = unrolled_variables(fuser, fuser->fusion->parallel);
    Variables looped = fuser->fusion->stored & ~fuser->fusion->unrolled;
    fuser->innermost = looped ? bit(highest_bit(looped)) : 0;
    return walk->levels.items[level] = fuser;
}

// A piece that comes after many others, each with a length of its own, gets its start as one
// parameter. The kernels of such pieces are then alike, and compile once. True if it is such a
// piece.
static bool shorten_start(Sizes *sizes, Root *root) {
    bool shortened = false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (size_monomials(sizes, root->start[axis]) > MOST_LENGTHS) {
            root->start[axis] = size_as_monomial(sizes, root->start[axis]);
            shortened = true;
        }
    return shortened;
}

// The pieces of a butterfly or of a small inverse share nearly all their work, and must stay in one
// kernel. So a piece weighs only the arithmetic that the kernel's other pieces have not brought.
static int added_weight(Fuser *fuser, NodeId id, int depth) {
    NodePlan *plan = &fuser->planner->nodes[id];
    const Node *node = graph_node(fuser->graph, id);
    if (plan->weighed_for == fuser)
        return 0;
    plan->weighed_for = fuser;
    if (plan->materialised || depth == 0 || !op_is_elementwise(node->op))
        return min_int(plan->weight, plan->materialised ? LOAD_COST : HEAVY_WEIGHT / 4);
    int weight = op_info(node->op)->cost;
    for (uint32_t i = 0; i < node->operand_count && weight < MOST_ROOT_CODE; i++)
        weight += added_weight(fuser, node->operands[i], depth - 1);
    return weight;
}

static void take_root(Fuser *fuser, const Root *root) {
    const Planner *planner = fuser->planner;
    const Fusion *fusion = fuser->fusion;
    fuser->multiplies |= fold_of(planner, root) && planner->nodes[root->node].multiplies;
    if (scores_folded(planner, root)) {
        fuser->folds_scores = scores_folded(planner, root);
        fuser->multiplies = true;
    }
    fuser->fold = fuser->fold ? fuser->fold : fold_of(planner, root);
    int weight = only_copies(planner, root) ? 0 : planner->nodes[root->node].weight;
    if (root->is_piece && weight > HEAVY_WEIGHT)
        weight = min_int(weight, added_weight(fuser, root->node, DEEPEST_PIECE));
    fuser->root_weight += STORE_COST + weight;
    fuser->stored_buffers += !fusion->stores.count ||
                             fusion->stores.items[fusion->stores.count - 1].buffer != root->buffer;
    (root->update ? add_patch_store : add_store)(fuser, root);
}

// Without this, two arrays that are updated from each other would take a kernel each at every step.
bool store_on_the_side(Planner *planner, Root root) {
    const Node *node = graph_node(planner->plan->graph, root.node);
    Demand *first = NULL;
    int others = -1; // the highest level among the other demands
    for (DemandId id = planner->nodes[root.node].demands; id; id = demand_of(planner, id)->next) {
        Demand *demand = demand_of(planner, id);
        bool earlier = !first || demand->fuser->level > first->fuser->level;
        others = first ? max_int(others, (earlier ? first : demand)->fuser->level) : others;
        first = earlier ? demand : first;
    }
    if (others < 0 || others == first->fuser->level || first->context.reduced ||
        first->context.speculative || !(op_is_elementwise(node->op) || node->op == OP_UPDATE) ||
        memcmp(first->index, first->fuser->index, sizeof first->index) != 0 ||
        !suits(first->fuser, &root, true) || root.lacks)
        return false;
    first->defines = true;
    take_root(first->fuser, &root);
    return true;
}

// With `shares_loads`, only a kernel that loads the same array will do.
static Fuser *find_kernel(Fuser *newest, Root *root, bool asks, bool shares_loads) {
    Fuser *fuser = newest;
    for (int tried = 0; fuser && tried < MOST_CANDIDATES; tried++, fuser = fuser->previous) {
        const NodePlan *nodes = fuser->planner->nodes;
        bool shares = fuser->fold && nodes[fuser->leader].widest == nodes[root->node].widest;
        if ((shares || !shares_loads) && suits(fuser, root, asks))
            return fuser;
    }
    return NULL;
}

void place_root(Planner *planner, Root root, int level) {
    Walk *walk = &planner->walk;
    while (walk->levels.count <= (uint32_t)level)
        if (!vec_push(&walk->arena, &walk->levels, NULL))
            return;
    bool asks = !shorten_start(planner->plan->graph->sizes, &root);
    Fuser *fuser = NULL;
    // A mean can be taken sooner than it is needed, in the same pass as the variance.
    int last =
        fold_of(planner, &root) ? min_int(level + MOST_SOONER, (int)walk->levels.count - 1) : -1;
    for (int sooner = level; !fuser && sooner <= last; sooner++)
        fuser = find_kernel(walk->levels.items[sooner], &root, asks, true);
    fuser = fuser ? fuser : find_kernel(walk->levels.items[level], &root, asks, false);
    fuser = fuser ? fuser : open_kernel(planner, root.node, level);
    if (fuser)
        take_root(fuser, &root);
}
