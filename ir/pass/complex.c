// Lowers complex numbers to pairs of real ones. While the pass runs, the new version of every
// complex node is complex(real, imaginary). Its users take the two parts from that node, so in the
// end nothing uses it and it is dropped.
#include "ir/pass/complex.h"

#include "ir/region.h"

static Parts parts_of(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_COMPLEX)
        return (Parts){node->operands[0], node->operands[1]};
    return (Parts){id, splat_number(graph, id, 0)};
}

static Shape with_last_axis(Shape shape, Size length) {
    shape.dims[shape.rank++] = length;
    return shape;
}

static NodeId input_part(Graph *graph, const Node *node, Size part) {
    Shape stored = with_last_axis(node->shape, size_constant(graph->sizes, 2));
    AxisMap map[MAX_RANK];
    identity_map(map);
    map[node->shape.rank] = (AxisMap){.from = NO_AXIS, .start = part};
    Node parts = *node;
    parts.type = type_part(node->type);
    parts.shape = stored;
    NodeId input = graph_add(graph, &parts);
    return simplified_view(graph, input, &node->shape, map);
}

// Rebuilds a node that treats the two parts alike, such as a view or a sum, on one of them.
static NodeId on_one_part(Rewrite *rewrite, const Node *node, int part) {
    NodeId *operands = arena_new(rewrite->scratch, NodeId, node->operand_count);
    if (!operands)
        return NO_NODE;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const Node *operand = graph_node(rewrite->graph, node->operands[i]);
        operands[i] = operand->op == OP_COMPLEX ? operand->operands[part] : node->operands[i];
    }
    Node real = *node;
    real.type = type_part(node->type);
    real.operands = operands;
    if (node->op == OP_CARRY)
        real.identity.part = part;
    return simplified(rewrite->graph, &real);
}

// A complex carry has become two, and so has its next value.
static NodeId lower_loop(Rewrite *rewrite, const Node *loop) {
    Graph *graph = rewrite->graph;
    VEC(NodeId) operands = {0};
    vec_push(rewrite->scratch, &operands, loop->operands[0]);
    for (uint32_t i = 0; i < loop_carried_count(loop); i++) {
        Carried carried = loop_carried(loop, i);
        const Node *carry = graph_node(graph, carried.carry),
                   *next = graph_node(graph, carried.next);
        bool is_complex = carry->op == OP_COMPLEX;
        for (int part = 0; part <= is_complex && !failed(graph->arena->error); part++) {
            vec_push(rewrite->scratch, &operands,
                     is_complex ? carry->operands[part] : carried.carry);
            vec_push(rewrite->scratch, &operands, is_complex ? next->operands[part] : carried.next);
        }
    }
    Node real = *loop;
    real.operands = operands.items;
    real.operand_count = operands.count;
    return graph_add(graph, &real);
}

static NodeId product_part(Graph *graph, const Node *node, int part) {
    Parts factors = parts_of(graph, node->operands[0]);
    NodeId operands[] = {factors.real, factors.imaginary};
    Node real = *node;
    real.type = type_part(node->type);
    real.operands = operands;
    real.operand_count = 2;
    real.fold.reducer = REDUCER_COMPLEX_PROD;
    real.fold.component = part;
    return graph_add(graph, &real);
}

static Parts complex_result(Rewrite *rewrite, const Node *node) {
    Graph *graph = rewrite->graph;
    Type part = type_part(node->type);
    if (node->op == OP_INPUT)
        return (Parts){input_part(graph, node, SIZE_ZERO), input_part(graph, node, SIZE_ONE)};
    if (node->op == OP_CONSTANT)
        return (Parts){graph_constant(graph, part, (Scalar){.bits = node->constant.bits}),
                       graph_constant(graph, part, scalar_imaginary(node->constant))};
    if (node->op == OP_COMPLEX)
        return (Parts){node->operands[0], node->operands[1]};
    if ((node->op == OP_REDUCE || node->op == OP_SCAN) && node->fold.reducer == REDUCER_PROD)
        return (Parts){product_part(graph, node, 0), product_part(graph, node, 1)};
    if (node->op == OP_SCATTER && node->scatter.combine == OP_MUL)
        fail(graph->arena->error, MJIT_ERROR_PROGRAM, "unsupported",
             "mjit has no multiply.at for complex numbers");
    if (node->op == OP_SELECT || !op_is_elementwise(node->op))
        return (Parts){on_one_part(rewrite, node, 0), on_one_part(rewrite, node, 1)};
    Parts a = parts_of(graph, node->operands[0]);
    if (node->op == OP_CAST)
        return (Parts){simplified_cast(graph, a.real, part),
                       simplified_cast(graph, a.imaginary, part)};
    return complex_formula(graph, node->op, a,
                           parts_of(graph, node->operands[node->operand_count - 1]));
}

static NodeId compare(Graph *graph, Op op, Parts a, Parts b) {
    NodeId reals = simplified_apply(graph, op, a.real, b.real, NO_NODE);
    NodeId imaginaries = simplified_apply(graph, op, a.imaginary, b.imaginary, NO_NODE);
    return simplified_apply(graph, op == OP_EQ ? OP_AND : OP_OR, reals, imaginaries, NO_NODE);
}

static NodeId real_result(Graph *graph, const Node *node) {
    Parts a = parts_of(graph, node->operands[0]);
    NodeId zero = splat_number(graph, a.real, 0);
    switch (node->op) {
    case OP_IMAG:
        return a.imaginary;
    case OP_ABS:
        return simplified_apply(graph, OP_HYPOT, a.real, a.imaginary, NO_NODE);
    case OP_EQ:
    case OP_NE:
        return compare(graph, node->op, a, parts_of(graph, node->operands[1]));
    default:
        return node->type == MJIT_BOOL ? compare(graph, OP_NE, a, (Parts){zero, zero})
                                       : simplified_cast(graph, a.real, node->type);
    }
}

static NodeId lower_node(Rewrite *rewrite, NodeId id, const Node *node) {
    (void)id;
    Graph *graph = rewrite->graph;
    if (type_is(node->type, KIND_COMPLEX)) {
        Parts parts = complex_result(rewrite, node);
        return graph_apply(graph, OP_COMPLEX, parts.real, parts.imaginary, NO_NODE);
    }
    if (node->op == OP_LOOP)
        return lower_loop(rewrite, node);
    bool takes_complex =
        node->operand_count && graph_node(graph, node->operands[0])->op == OP_COMPLEX;
    return takes_complex ? real_result(graph, node) : simplified(graph, node);
}

static NodeId lower_output(Rewrite *rewrite, NodeId id) {
    Graph *graph = rewrite->graph;
    const Node *node = graph_node(graph, rewrite->versions[id]);
    if (node->op != OP_COMPLEX)
        return rewrite->versions[id];
    Shape column = with_last_axis(node->shape, SIZE_ONE);
    AxisMap map[MAX_RANK];
    identity_map(map);
    NodeId pieces[2];
    for (int part = 0; part < 2; part++)
        pieces[part] = simplified_view(graph, node->operands[part], &column, map);
    return graph_concat(graph, pieces, 2, node->shape.rank);
}

bool graph_lower_complex(Graph *graph, const PassOptions *options) {
    (void)options;
    return graph_rewrite(graph, (Rules){.node = lower_node, .output = lower_output});
}
