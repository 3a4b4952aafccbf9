// Loop rotation, for a reduction that opens an iteration. It needs only the carries, so the
// iteration before can work it out while it makes them, and save a pass through memory:
//
//     loop: s = sum(f(p)); ...; p = g(...)    becomes    s = sum(f(p))
//                                                        loop: ...; p = g(...); s = sum(f(p))
#include "ir/pass/rewrite.h"
#include "ir/region.h"

// A larger formula would not be joined with the kernel that stores (codegen/schedule/join.c).
enum { MOST_VISITS = 96, MOST_AXES = 2 };

typedef struct Rotation {
    const NodeId *regions;
    bool *is_rotated;
    int64_t fewest_elements;
} Rotation;

typedef struct Cone {
    Rewrite *rewrite;
    NodeId region;
    int visits;
    bool reads_fresh_array; // a carry whose next value some kernel computes element by element
} Cone;

static bool is_in_region(const Cone *cone, NodeId id) {
    return ((const Rotation *)cone->rewrite->state)->regions[id] == cone->region;
}

static bool needs_only_carries(Cone *cone, NodeId id) {
    const Graph *old = cone->rewrite->old;
    const Node *node = graph_node(old, id);
    if (!is_in_region(cone, id))
        return true;
    if (node->op == OP_CARRY) {
        Op next = graph_node(old, cone->rewrite->back_edges[id])->op;
        cone->reads_fresh_array |=
            node->shape.rank && (op_is_elementwise(next) || next == OP_UPDATE);
        return true;
    }
    if (++cone->visits > MOST_VISITS || !(op_is_elementwise(node->op) || op_only_moves(node->op)))
        return false;
    for (uint32_t i = 0; i < node->operand_count; i++)
        if (!needs_only_carries(cone, node->operands[i]))
            return false;
    return true;
}

// The old node in the new graph, with each carry's first value or its next one in its place.
static NodeId with_carries_replaced(Cone *cone, NodeId id, bool by_next) {
    Rewrite *rewrite = cone->rewrite;
    Node node = *graph_node(rewrite->old, id);
    if (!is_in_region(cone, id))
        return rewrite->versions[id];
    if (node.op == OP_CARRY)
        return rewrite
            ->versions[by_next ? rewrite->back_edges[id] : carry_initial(rewrite->old, id)];
    NodeId *operands = arena_new(rewrite->scratch, NodeId, node.operand_count);
    for (uint32_t i = 0; operands && i < node.operand_count; i++)
        operands[i] = with_carries_replaced(cone, node.operands[i], by_next);
    if (failed(rewrite->scratch->error))
        return NO_NODE;
    node.operands = operands;
    rewrite->graph->span = rewrite->old->spans.items[id];
    return simplified(rewrite->graph, &node);
}

static bool opens_iteration(Cone *cone, const Node *sum) {
    const Rotation *rotation = cone->rewrite->state;
    Sizes *sizes = cone->rewrite->old->sizes;
    const Shape *shape = &graph_node(cone->rewrite->old, sum->operands[0])->shape;
    Size elements = shape_elements(sizes, shape);
    return cone->region && !sum->shape.rank && sum->operand_count == 1 &&
           shape->rank <= MOST_AXES && needs_only_carries(cone, sum->operands[0]) &&
           cone->reads_fresh_array && size_may_tune(sizes, elements) &&
           !size_at_most(sizes, elements, rotation->fewest_elements);
}

static NodeId close_loop(Rewrite *rewrite, NodeId id, Node loop) {
    const Rotation *rotation = rewrite->state;
    Cone cone = {rewrite, graph_node(rewrite->old, id)->operands[0]};
    VEC(NodeId) operands = {0};
    for (uint32_t i = 0; i < loop.operand_count; i++)
        vec_push(rewrite->scratch, &operands, loop.operands[i]);
    for (NodeId member = cone.region + 1; member < id; member++) {
        if (!rotation->is_rotated[member] || !is_in_region(&cone, member))
            continue;
        NodeId next = with_carries_replaced(&cone, member, true);
        vec_push(rewrite->scratch, &operands, rewrite->versions[member]);
        vec_push(rewrite->scratch, &operands, next);
    }
    loop.operands = operands.items;
    loop.operand_count = operands.count;
    rewrite->graph->span = rewrite->old->spans.items[id];
    return failed(rewrite->scratch->error) ? NO_NODE : graph_add(rewrite->graph, &loop);
}

static NodeId rotate_node(Rewrite *rewrite, NodeId id, const Node *node) {
    const Rotation *rotation = rewrite->state;
    Cone cone = {rewrite, rotation->regions[id]};
    if (node->op == OP_LOOP)
        return close_loop(rewrite, id, *node);
    if (node->op != OP_REDUCE || !opens_iteration(&cone, graph_node(rewrite->old, id)))
        return graph_add(rewrite->graph, node);
    rotation->is_rotated[id] = true;
    NodeId first = with_carries_replaced(&cone, id, false);
    return graph_carry(rewrite->graph, rewrite->versions[cone.region], first);
}

bool graph_rotate_reductions(Graph *graph, const PassOptions *options) {
    Arena arena = arena_child(graph->arena);
    Rotation rotation = {graph_find_regions(graph, &arena),
                         arena_new(&arena, bool, graph->nodes.count), options->joined_elements};
    bool done =
        !failed(arena.error) && graph_rewrite(graph, (Rules){rotate_node, .state = &rotation});
    arena_free(&arena);
    return done;
}
