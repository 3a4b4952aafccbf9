// Unrolls loops over large arrays, where that saves passes through memory.
//
// A short loop of a light formula, such as the taps of a filter or a few steps of Newton's method,
// is written out, so that it fuses with what comes before and after it.
//
// A stencil's loop makes one iteration of two or four, so that the planner may fuse them (temporal
// blocking). A kernel that makes two steps passes through memory once, where two kernels would
// twice.
//
//     repeat n: u = f(u)     becomes     repeat n % 2: u = f(u); repeat n / 2: u = f(f(u))
#include "ir/pass/rewrite.h"
#include "ir/region.h"

enum {
    LONGEST_BODY =
        96, // a longer stencil would be bound by its arithmetic, and slow to compile twice
    MARCHING_STEPS = 4,
    MOST_STEPS = 64,
    MOST_UNROLLED_COST = 512, // instructions; with more, the passes that are saved count for little
    LARGEST_HELD_STATE = 1 << 20, // elements
    NESTED_ROUNDS = 3,
};

typedef enum Goal { STEPS_AT_ONCE, FEWER_PASSES, NO_LARGE_STATE } Goal;

typedef struct Unrolling {
    Goal goal;
    const NodeId *regions;
    NodeId *copies; // of each old node of a body; for a carry, in the end, its result
    int64_t fewest_elements, large_grid;
    bool *has_changed;
} Unrolling;

static bool reads_neighbours(const Graph *graph, const Node *node) {
    if (node->op != OP_VIEW)
        return node->op == OP_CONCAT || node->op == OP_GATHER;
    bool shifted = false;
    for (int axis = 0; axis < graph_node(graph, node->operands[0])->shape.rank; axis++)
        shifted |= node->map[axis].from != NO_AXIS && node->map[axis].start != SIZE_ZERO;
    return shifted;
}

// How many steps an iteration should make. Only a large grid marches, and can take more than two.
static int steps_at_once(const Rewrite *rewrite, NodeId id) {
    const Unrolling *unrolling = rewrite->state;
    const Node *loop = graph_node(rewrite->old, id);
    NodeId region = loop->operands[0], stencil = NO_NODE;
    int length = 0;
    for (NodeId member = region + 1; member < id; member++) {
        const Node *node = graph_node(rewrite->old, member);
        if (unrolling->regions[member] != region)
            continue;
        bool is_plain =
            op_is_elementwise(node->op) || node->op == OP_CARRY || op_only_moves(node->op);
        if (!is_plain || ++length > LONGEST_BODY)
            return 1;
        stencil = reads_neighbours(rewrite->old, node) ? member : stencil;
    }
    Sizes *sizes = rewrite->old->sizes;
    const Shape *shape = &graph_node(rewrite->old, stencil)->shape;
    Size elements = shape_elements(sizes, shape);
    if (loop->loop.is_while || !size_may_tune(sizes, elements) ||
        size_at_most(sizes, elements, unrolling->fewest_elements))
        return 1;
    bool is_brief = size_is_constant(sizes, loop->loop.count) &&
                    size_at_most(sizes, loop->loop.count, MARCHING_STEPS - 1);
    return shape->rank == 2 && length <= LONGEST_BODY / 2 && !is_brief &&
                   !size_at_most(sizes, elements, unrolling->large_grid)
               ? MARCHING_STEPS
               : 2;
}

static NodeId copy_of(const Rewrite *rewrite, NodeId region, NodeId id) {
    const Unrolling *unrolling = rewrite->state;
    return unrolling->regions[id] == region ? unrolling->copies[id] : rewrite->versions[id];
}

// Adds one iteration, from the values in each `next` to the new ones.
static void copy_iteration(Rewrite *rewrite, NodeId id, Carried *carried) {
    const Unrolling *unrolling = rewrite->state;
    const Node *loop = graph_node(rewrite->old, id);
    NodeId region = loop->operands[0];
    for (uint32_t i = 0; i < loop_carried_count(loop); i++)
        unrolling->copies[loop_carried(loop, i).carry] = carried[i].next;
    for (NodeId member = region + 1; member < id; member++) {
        Node node = *graph_node(rewrite->old, member);
        if (unrolling->regions[member] != region || node.op == OP_CARRY)
            continue;
        NodeId *operands = arena_new(rewrite->scratch, NodeId, node.operand_count);
        for (uint32_t i = 0; operands && i < node.operand_count; i++)
            operands[i] = copy_of(rewrite, region, node.operands[i]);
        node.operands = operands;
        rewrite->graph->span = rewrite->old->spans.items[member];
        unrolling->copies[member] =
            (unrolling->goal == NO_LARGE_STATE ? graph_add : simplified)(rewrite->graph, &node);
    }
    for (uint32_t i = 0; i < loop_carried_count(loop); i++)
        carried[i].next = copy_of(rewrite, region, loop_carried(loop, i).next);
}

static NodeId group_steps(Rewrite *rewrite, NodeId id, Node odd, int steps) {
    Graph *graph = rewrite->graph;
    const Unrolling *unrolling = rewrite->state;
    uint32_t count = loop_carried_count(&odd);
    Size times = size_max(graph->sizes, odd.loop.count, SIZE_ZERO),
         group = size_constant(graph->sizes, steps);
    odd.loop.count = size_mod(graph->sizes, times, group);
    Node twin = *graph_node(graph, odd.operands[0]);
    twin.identity.part++;
    NodeId first = graph_add(graph, &odd), region = graph_add(graph, &twin);
    Carried *carried = arena_new(rewrite->scratch, Carried, count);
    if (failed(graph->arena->error))
        return NO_NODE;
    for (uint32_t i = 0; i < count; i++) {
        NodeId result = graph_result(graph, first, loop_carried(&odd, i).carry);
        carried[i].carry = carried[i].next =
            graph_carry(graph, region, simplified(graph, graph_node(graph, result)));
    }
    for (int i = 0; i < steps; i++)
        copy_iteration(rewrite, id, carried);
    NodeId loop =
        graph_repeat(graph, region, size_floor_div(graph->sizes, times, group), carried, count);
    for (uint32_t i = 0; i < count; i++)
        unrolling->copies[loop_carried(graph_node(rewrite->old, id), i).carry] =
            graph_result(graph, loop, carried[i].carry);
    return loop;
}

// To save passes, each element must keep to itself: a step may only broadcast, and slice what is
// outside the loop.
static bool is_short_loop(const Rewrite *rewrite, NodeId id) {
    const Unrolling *unrolling = rewrite->state;
    const Graph *graph = rewrite->old;
    const Node *loop = graph_node(graph, id);
    if (loop->loop.is_while || !size_is_constant(graph->sizes, loop->loop.count) ||
        !size_at_most(graph->sizes, loop->loop.count, MOST_STEPS))
        return false;
    NodeId region = loop->operands[0], array = NO_NODE;
    int64_t cost = 0;
    for (NodeId member = region + 1; member < id; member++) {
        const Node *node = graph_node(graph, member);
        if (unrolling->regions[member] != region)
            continue;
        bool is_slice =
            node->op == OP_DYNAMIC_SLICE && unrolling->regions[node->operands[0]] != region;
        bool is_view =
            (node->op == OP_VIEW || node->op == OP_RESHAPE) && !reads_neighbours(graph, node);
        bool moves = op_only_moves(node->op) || node->op == OP_DYNAMIC_SLICE;
        if (!op_is_elementwise(node->op) && node->op != OP_CARRY &&
            !(unrolling->goal == NO_LARGE_STATE ? moves : is_slice || is_view))
            return false;
        array = node->op == OP_CARRY && node->shape.rank ? member : array;
        cost += !node->shape.rank || is_view || node->op == OP_CARRY ? 0
                : is_slice                                           ? 2
                                                                     : op_info(node->op)->cost;
    }
    Size elements = shape_elements(graph->sizes, &graph_node(graph, array)->shape);
    return (unrolling->goal == NO_LARGE_STATE ||
            cost * size_peek(graph->sizes, loop->loop.count) <= MOST_UNROLLED_COST) &&
           id - region <= MOST_UNROLLED_COST && size_may_tune(graph->sizes, elements) &&
           !size_at_most(graph->sizes, elements, unrolling->fewest_elements);
}

static NodeId write_out_loop(Rewrite *rewrite, NodeId id, Node loop) {
    const Unrolling *unrolling = rewrite->state;
    uint32_t count = loop_carried_count(&loop);
    Carried *carried = arena_new(rewrite->scratch, Carried, count);
    if (!carried)
        return NO_NODE;
    for (uint32_t i = 0; i < count; i++)
        carried[i].next = carry_initial(rewrite->graph, loop_carried(&loop, i).carry);
    for (int64_t step = size_peek(rewrite->graph->sizes, loop.loop.count); step > 0; step--)
        copy_iteration(rewrite, id, carried);
    for (uint32_t i = 0; i < count; i++)
        unrolling->copies[loop_carried(graph_node(rewrite->old, id), i).carry] = carried[i].next;
    *unrolling->has_changed = true;
    return NO_NODE;
}

// Only the results of a loop use it, and those of an unrolled one are among the copies.
static NodeId unroll_node(Rewrite *rewrite, NodeId id, const Node *node) {
    const Unrolling *unrolling = rewrite->state;
    const Node *old = graph_node(rewrite->old, id);
    if (node->op == OP_RESULT && unrolling->copies[old->operands[1]])
        return unrolling->copies[old->operands[1]];
    // A loop that is about to lose a carry is left as it is.
    if (node->op != OP_LOOP || node->operand_count != old->operand_count)
        return graph_add(rewrite->graph, node);
    if (unrolling->goal != STEPS_AT_ONCE)
        return is_short_loop(rewrite, id) ? write_out_loop(rewrite, id, *node)
                                          : graph_add(rewrite->graph, node);
    int steps = steps_at_once(rewrite, id);
    return steps > 1 ? group_steps(rewrite, id, *node, steps) : graph_add(rewrite->graph, node);
}

// A round of writing out may leave an outer loop with none inside, for the next round to take.
static bool unroll(Graph *graph, Goal goal, int64_t fewest_elements, int64_t large_grid) {
    bool has_changed = true;
    for (int round = 0; has_changed && round < NESTED_ROUNDS; round++) {
        Arena arena = arena_child(graph->arena);
        Unrolling unrolling = {goal,
                               graph_find_regions(graph, &arena),
                               arena_new(&arena, NodeId, graph->nodes.count),
                               fewest_elements,
                               large_grid,
                               &has_changed};
        has_changed = false;
        bool done =
            !failed(arena.error) && graph_rewrite(graph, (Rules){unroll_node, .state = &unrolling});
        arena_free(&arena);
        if (!done || (has_changed && goal == FEWER_PASSES && !graph_rewrite(graph, (Rules){0})))
            return false;
    }
    return true;
}

bool graph_unroll_short_loops(Graph *graph, const PassOptions *options) {
    return unroll(graph, FEWER_PASSES, options->costly_fill, 0);
}

bool graph_unroll_stencils(Graph *graph, const PassOptions *options) {
    return unroll(graph, STEPS_AT_ONCE, options->stencil_elements, options->joined_elements);
}

bool graph_unroll_for_reference(Graph *graph) {
    vec_each (node, &graph->nodes)
        if (node->op == OP_CARRY &&
            size_peek(graph->sizes, shape_elements(graph->sizes, &node->shape)) >
                LARGEST_HELD_STATE)
            return graph_rewrite(graph, (Rules){.node = copied}) &&
                   unroll(graph, NO_LARGE_STATE, LARGEST_HELD_STATE, 0);
    return true;
}
