// The liberties of fast maths that need the whole graph. One rule governs them: every use of a
// value sees the same number. Otherwise t - max(t) need not be 0 at the maximum.
#include "ir/pass/rewrite.h"

// ---- 16-bit chains: a node whose result would be rounded stays in f32, as do its users ----

static bool may_round(const Node *node) {
    switch (node->op) {
    case OP_CAST:
    case OP_SELECT:
        return false;
    default:
        return op_is_elementwise(node->op) && type_is_half(node->type);
    }
}

// A chain ends at the factor of a matrix product, since tensor cores take halves.
static const bool *find_factors(const Graph *graph) {
    bool *is_factor = arena_new(graph->arena, bool, graph->nodes.count);
    vec_each (sum, &graph->nodes) {
        const Node *product = graph_node(graph, sum->op == OP_REDUCE ? sum->operands[0] : NO_NODE);
        for (int side = 0; is_factor && product->op == OP_MUL && side < 2; side++) {
            const Node *factor =
                graph_node(graph, graph_behind_views(graph, product->operands[side]));
            if (factor->op == OP_CAST && graph_node(graph, product->operands[side])->op == OP_VIEW)
                is_factor[graph_behind_views(graph, factor->operands[0])] = true;
        }
    }
    return is_factor;
}

// A chain also ends where it is kept in memory of the narrow type: in a loop's state, or in an
// array that is changed in place.
static bool keeps_its_type(Op op) {
    return op == OP_CARRY || op == OP_LOOP || op == OP_RESULT || op == OP_DYNAMIC_UPDATE ||
           op == OP_SCATTER || op == OP_NOTICE;
}

static NodeId narrow_operands(Rewrite *rewrite, NodeId id, const Node *node) {
    Graph *graph = rewrite->graph;
    const NodeId *before = graph_node(rewrite->old, id)->operands;
    NodeId *operands = arena_new(rewrite->scratch, NodeId, node->operand_count);
    if (!operands)
        return NO_NODE;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        // A loop may have lost some of its carries. Each next value follows its own.
        Type type = node->op != OP_LOOP
                        ? graph_node(rewrite->old, before[i])->type
                        : graph_node(graph, node->operands[i && i % 2 == 0 ? i - 1 : i])->type;
        operands[i] = simplified_cast(graph, node->operands[i], type);
    }
    Node narrow = *node;
    narrow.operands = operands;
    return simplified(graph, &narrow);
}

static NodeId widen_node(Rewrite *rewrite, NodeId id, const Node *node) {
    if (keeps_its_type(node->op))
        return narrow_operands(rewrite, id, node);
    Graph *graph = rewrite->graph;
    const NodeId *before = graph_node(rewrite->old, id)->operands;
    bool widens = may_round(node);
    for (uint32_t i = 0; i < node->operand_count; i++)
        widens |=
            graph_node(graph, node->operands[i])->type != graph_node(rewrite->old, before[i])->type;
    if (node->op == OP_CAST)
        return simplified_cast(graph, node->operands[0], node->type);
    if (node->op == OP_BITCAST)
        return graph_bitcast(
            graph,
            simplified_cast(graph, node->operands[0], graph_node(rewrite->old, *before)->type),
            node->type);
    NodeId *operands = widens ? arena_new(rewrite->scratch, NodeId, node->operand_count) : NULL;
    if (!operands)
        return simplified(graph, node);
    for (uint32_t i = 0; i < node->operand_count; i++) {
        Type type = graph_node(rewrite->old, before[i])->type;
        operands[i] = simplified_cast(graph, node->operands[i], working_type(type));
    }
    Node wide = *node;
    wide.operands = operands;
    if (type_is_half(node->type))
        wide.type = MJIT_F32;
    const bool *is_factor = rewrite->state;
    NodeId result = simplified(graph, &wide);
    return is_factor[id] ? simplified_cast(graph, result, node->type) : result;
}

static NodeId narrow_output(Rewrite *rewrite, NodeId id) {
    return simplified_cast(rewrite->graph, rewrite->versions[id],
                           graph_node(rewrite->old, id)->type);
}

// ---- Fused multiply-adds, and small powers ----

// Contracts the sum or difference `node` and the product on its `side` into a fused multiply-add.
// It gives NO_NODE unless that operand is a product with no other use.
static NodeId fuse_product(Rewrite *rewrite, NodeId id, const Node *node, int side) {
    Graph *graph = rewrite->graph;
    NodeId before = graph_node(rewrite->old, id)->operands[side];
    const Node *product = graph_node(rewrite->old, before);
    if (product->op != OP_MUL || rewrite->uses[before] != 1)
        return NO_NODE;
    NodeId a = rewrite->versions[product->operands[0]], b = rewrite->versions[product->operands[1]];
    NodeId addend = node->operands[1 - side];
    Scalar constant;
    NodeId *negated = side == 0 ? &addend : is_splat(graph, b, &constant) ? &b : &a;
    if (node->op == OP_SUB)
        *negated = simplified_apply(graph, OP_NEG, *negated, NO_NODE, NO_NODE);
    return simplified_apply(graph, OP_FMA, a, b, addend);
}

static NodeId contract_node(Rewrite *rewrite, NodeId id, const Node *node) {
    NodeId better = NO_NODE;
    if (type_is(node->type, KIND_FLOAT) && (node->op == OP_ADD || node->op == OP_SUB))
        for (int side = 0; side < 2 && !better; side++)
            better = fuse_product(rewrite, id, node, side);
    if (node->op == OP_POW) {
        double exponent = splat_value(rewrite->graph, node->operands[1]);
        if (exponent == 3 || exponent == 4)
            better = multiply_out(rewrite->graph, node->operands[0], (uint64_t)exponent);
    }
    return better ? better : simplified(rewrite->graph, node);
}

bool graph_relax(Graph *graph, const PassOptions *options) {
    (void)options;
    const bool *is_factor = find_factors(graph);
    return is_factor && graph_rewrite(graph, (Rules){widen_node, narrow_output, is_factor}) &&
           graph_rewrite(graph, (Rules){.node = contract_node});
}
