// A long loop checks its exact integers (exact.c) as it runs. They are made of literals and loop
// variables alone, so the scalars that lead to those checks can also be run here, in a fraction of
// the time that unrolling would take. If one fails, its loops are unrolled after all. The length of
// an output that such a loop has counted is found in the same way.
#include "frontend/numpy/elaborate/elaborator.h"

#include "ir/region.h"

// Past these, the loops could not be unrolled anyway.
enum { MOST_WORK = 4 * MAX_STEPS, LONGEST_LOOP = 1 << 19 };

// The scalar nodes that one node depends on, and their values as they are run.
typedef struct Rehearsal {
    Elaborator *e;
    VEC(NodeId) order;
    bool *needed;
    Scalar *values, *nexts;
    struct Progress {
        uint32_t start; // the region's place in the order
        int64_t iteration, work;
    } *regions;
} Rehearsal;

static bool can_rehearse(Elaborator *e, NodeId id) {
    const Node *node = graph_node(e->graph, id);
    if (node->op == OP_INPUT)
        return !node->shape.rank && !is_computed(e, array_value(e, id));
    return !node->shape.rank &&
           (op_is_elementwise(node->op) || node->op == OP_CONSTANT || node->op == OP_SIZE ||
            node->op == OP_REGION || node->op == OP_CARRY || node->op == OP_LOOP ||
            node->op == OP_RESULT);
}

bool *find_ancestors(Elaborator *e, Arena *arena, NodeId root) {
    const NodeId *back = graph_find_back_edges(e->graph, arena);
    bool *found = arena_new(arena, bool, e->graph->nodes.count);
    VEC(NodeId) pending = {0};
    for (vec_push(arena, &pending, root); pending.count && !stopped(e);) {
        NodeId id = pending.items[--pending.count];
        const Node *node = graph_node(e->graph, id);
        if (!id || found[id])
            continue;
        found[id] = true;
        // Of a loop's carries, only its condition bears on the others.
        uint32_t count = node->op == OP_LOOP ? 1U + node->loop.is_while : node->operand_count;
        for (uint32_t i = 0; i < count; i++)
            vec_push(arena, &pending, node->operands[i]);
        if (node->op == OP_CARRY)
            vec_push(arena, &pending, back[id]);
    }
    return stopped(e) ? NULL : found;
}

static bool prepare(Rehearsal *rehearsal, NodeId root) {
    Elaborator *e = rehearsal->e;
    uint32_t count = e->graph->nodes.count;
    rehearsal->needed = find_ancestors(e, e->arena, root);
    rehearsal->values = arena_new(e->arena, Scalar, count);
    rehearsal->nexts = arena_new(e->arena, Scalar, count);
    rehearsal->regions = arena_new(e->arena, struct Progress, count);
    for (NodeId id = 1; id < count && !stopped(e); id++)
        if (rehearsal->needed[id] &&
            !(can_rehearse(e, id) && vec_push(e->arena, &rehearsal->order, id)))
            return false;
    return !stopped(e);
}

static int64_t size_value(Elaborator *e, Size size, bool rounds) {
    return rounds && !size_is_constant(e->sizes, size) ? size_round_up(e->sizes, size, LONGEST_LOOP)
                                                       : size_pin(e->sizes, size);
}

static void advance(Rehearsal *rehearsal, const Node *loop) {
    for (uint32_t i = 0; i < loop_carried_count(loop); i++)
        rehearsal->nexts[loop_carried(loop, i).carry] =
            rehearsal->values[loop_carried(loop, i).next];
    for (uint32_t i = 0; i < loop_carried_count(loop); i++)
        rehearsal->values[loop_carried(loop, i).carry] =
            rehearsal->nexts[loop_carried(loop, i).carry];
}

static Scalar apply(const Rehearsal *rehearsal, const Node *node) {
    Scalar operands[3] = {0};
    for (uint32_t i = 0; i < node->operand_count; i++)
        operands[i] = rehearsal->values[node->operands[i]];
    return graph_evaluate(rehearsal->e->graph, node, operands);
}

// A region's nodes lie between its REGION and its LOOP, so a loop is a jump back in the order. With
// `rounds`, sizes are rounded up to powers of two, which leaves wide guards. False if it is too
// long.
static bool rehearse(Rehearsal *rehearsal, bool rounds) {
    Elaborator *e = rehearsal->e;
    Scalar *values = rehearsal->values;
    vec_each (id, &rehearsal->order) {
        const Node *node = graph_node(e->graph, *id);
        if (node->op == OP_SIZE || (node->op == OP_LOOP && !node->loop.is_while))
            values[*id].bits = (uint64_t)size_value(
                e, node->op == OP_SIZE ? node->size : node->loop.count, rounds);
        else if (node->op == OP_CONSTANT)
            values[*id] = node->constant;
        else if (node->op == OP_INPUT)
            values[*id] = pin_value(e, array_value(e, *id), "a length");
    }
    int64_t work = 0;
    for (uint32_t at = 0; at < rehearsal->order.count; at++, work++) {
        NodeId id = rehearsal->order.items[at];
        const Node *node = graph_node(e->graph, id);
        if (node->op == OP_REGION) {
            rehearsal->regions[id] = (struct Progress){at, 0, work};
        } else if (node->op == OP_CARRY) {
            if (!rehearsal->regions[node->operands[0]].iteration)
                values[id] = values[carry_initial(e->graph, id)];
        } else if (node->op == OP_RESULT) {
            values[id] = values[node->operands[1]];
        } else if (node->op == OP_LOOP) {
            struct Progress *region = &rehearsal->regions[node->operands[0]];
            int64_t left = node->loop.is_while ? (int64_t)values[loop_carried(node, 0).carry].bits
                                               : (int64_t)values[id].bits - region->iteration;
            if (left <= 0)
                continue;
            if (left > (MOST_WORK - work) / (work - region->work))
                return false;
            advance(rehearsal, node);
            *region = (struct Progress){at = region->start, region->iteration + 1, work};
        } else if (op_is_elementwise(node->op)) {
            values[id] = apply(rehearsal, node);
        }
    }
    return true;
}

static bool comes_out_true(Rehearsal *rehearsal, NodeId root, bool rounds) {
    return rehearse(rehearsal, rounds) && rehearsal->values[root].bits != 0;
}

bool foresee_length(Elaborator *e, NodeId node, Size *length) {
    Rehearsal rehearsal = {e};
    if (!prepare(&rehearsal, node))
        return false;
    // A `while` would have to be compiled again for each input that it tests.
    vec_each (built, &e->built)
        if (rehearsal.needed[built->node] && !built->count)
            return false;
    if (!rehearse(&rehearsal, false))
        return false;
    *length = size_constant(e->sizes, (int64_t)rehearsal.values[node].bits);
    return true;
}

void foresee_overflow(Elaborator *e) {
    NodeId root = e->overflowed.node;
    Rehearsal rehearsal = {e};
    if (!root || stopped(e) || !prepare(&rehearsal, root) ||
        !comes_out_true(&rehearsal, root, true) || !comes_out_true(&rehearsal, root, false))
        return;
    vec_each (built, &e->built) {
        if (!rehearsal.needed[built->node] || times_blamed(e, built->statement) > 1)
            continue;
        point_at_span(e, e->graph->spans.items[built->node]);
        refuse(e, "overflow", "an integer of this loop outgrows 64 bits");
        advise(e, "compute it in floats, or write i64(...) to let it wrap");
        e->blame = built->statement;
        return;
    }
}
