#include "ir/graph.h"

#include <string.h>

bool graph_init(Graph *graph, Arena *arena, Sizes *sizes) {
    *graph = (Graph){.arena = arena, .sizes = sizes};
    return vec_push(arena, &graph->nodes, (Node){.op = OP_INVALID, .type = MJIT_F32}) &&
           vec_push(arena, &graph->spans, graph->span);
}

// Copies only the fields that mean something, so that nodes can be compared as bytes.
static void copy_significant(const Graph *graph, const Node *node, Node *key) {
    memset(key, 0, sizeof *key);
    key->op = node->op;
    key->type = node->type;
    key->shape.rank = node->shape.rank;
    memcpy(key->shape.dims, node->shape.dims, (size_t)node->shape.rank * sizeof(Size));
    key->operand_count = node->operand_count;
    switch (node->op) {
    case OP_INPUT:
        key->argument = node->argument;
        key->array = node->argument == CONSTANT_ARGUMENT ? node->array : NULL;
        break;
    case OP_CONSTANT:
        key->constant = node->constant;
        break;
    case OP_SIZE:
        key->size = node->size;
        break;
    case OP_IOTA:
    case OP_CONCAT:
        key->axis = node->axis;
        key->is_stage = node->op == OP_CONCAT && node->is_stage;
        break;
    case OP_VIEW:
    case OP_UPDATE:
        for (int axis = 0; axis < graph_node(graph, node->operands[0])->shape.rank; axis++) {
            key->map[axis] = node->map[axis];
            if (node->map[axis].from == NO_AXIS)
                key->map[axis].step = 0;
        }
        break;
    case OP_REDUCE:
    case OP_SCAN:
        key->fold = node->fold;
        break;
    case OP_DYNAMIC_SLICE:
        key->overruns = node->overruns;
        break;
    case OP_SCATTER:
        key->scatter = node->scatter;
        break;
    case OP_SORT:
        key->sort = node->sort;
        break;
    case OP_NOTICE:
        key->notice = node->notice;
        break;
    case OP_REGION:
    case OP_CARRY:
    case OP_UNSET:
    case OP_MARK:
        key->identity = node->identity;
        break;
    case OP_LOOP:
        key->loop = node->loop;
        break;
    default:
        break;
    }
}

static bool same_node(const Node *known, const Node *key, const NodeId *operands) {
    return memcmp(known, key, offsetof(Node, operands)) == 0 &&
           memcmp(known->map, key->map, sizeof key->map) == 0 &&
           (!key->operand_count ||
            memcmp(known->operands, operands, key->operand_count * sizeof(NodeId)) == 0);
}

NodeId graph_add(Graph *graph, const Node *node) {
    if (failed(graph->arena->error))
        return NO_NODE;
    Node key;
    copy_significant(graph, node, &key);
    size_t operand_bytes = node->operand_count * sizeof(NodeId);
    uint64_t hash = hash_bytes(hash_bytes(0, &key, sizeof key), node->operands, operand_bytes);
    table_each (id, &graph->table, hash)
        if (same_node(graph_node(graph, id), &key, node->operands))
            return id;
    NodeId id = graph->nodes.count;
    key.operands = arena_copy(graph->arena, node->operands, operand_bytes);
    bool added = key.operands && vec_push(graph->arena, &graph->spans, graph->span) &&
                 vec_push(graph->arena, &graph->nodes, key) &&
                 table_insert(graph->arena, &graph->table, hash, id);
    return added ? id : NO_NODE;
}

// The table keeps the ids of the nodes that are dropped, so they are made to match nothing.
void graph_truncate(Graph *graph, uint32_t count) {
    for (NodeId id = count; id < graph->nodes.count; id++)
        graph->nodes.items[id].op = OP_INVALID;
    graph->nodes.count = graph->spans.count = count;
}

NodeId graph_input(Graph *graph, int argument, Type type, const Shape *shape) {
    return graph_add(graph,
                     &(Node){.op = OP_INPUT, .type = type, .shape = *shape, .argument = argument});
}

NodeId graph_constant_array(Graph *graph, const ConstantArray *array) {
    Node node = {OP_INPUT,
                 array->tensor.type,
                 {array->tensor.rank},
                 .argument = CONSTANT_ARGUMENT,
                 .array = array};
    for (int axis = 0; axis < node.shape.rank; axis++)
        node.shape.dims[axis] = size_constant(graph->sizes, array->tensor.shape[axis]);
    return graph_add(graph, &node);
}

const mjit_tensor *graph_input_tensor(const Graph *graph, const Node *input) {
    return input->array ? &input->array->tensor : &graph->sizes->arguments[input->argument];
}

NodeId graph_constant(Graph *graph, Type type, Scalar value) {
    return graph_add(graph, &(Node){.op = OP_CONSTANT, .type = type, .constant = value});
}

NodeId graph_integer(Graph *graph, int64_t number) {
    return graph_constant(graph, MJIT_I64, (Scalar){.bits = (uint64_t)number});
}

NodeId graph_filled(Graph *graph, Type type, const Shape *shape, Scalar value) {
    return graph_broadcast(graph, graph_constant(graph, type, value), shape);
}

NodeId graph_size(Graph *graph, Size size) {
    if (size_is_constant(graph->sizes, size))
        return graph_integer(graph, size_peek(graph->sizes, size));
    return graph_add(graph, &(Node){.op = OP_SIZE, .type = MJIT_I64, .size = size});
}

NodeId graph_iota(Graph *graph, const Shape *shape, int axis) {
    return graph_add(graph,
                     &(Node){.op = OP_IOTA, .type = MJIT_I64, .shape = *shape, .axis = axis});
}

// A node with the type and shape of `model`.
static Node node_like(const Graph *graph, NodeId model, Op op, const NodeId *operands,
                      uint32_t count) {
    const Node *like = graph_node(graph, model);
    return (Node){.op = op,
                  .type = like->type,
                  .shape = like->shape,
                  .operands = operands,
                  .operand_count = count};
}

NodeId graph_apply(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    const OpInfo *info = op_info(op);
    NodeId operands[] = {a, b, c};
    Node node = node_like(graph, operands[info->arity - 1], op, operands, (uint32_t)info->arity);
    if (info->result == RESULT_BOOL)
        node.type = MJIT_BOOL;
    else if (info->result == RESULT_PART)
        node.type = type_part(node.type);
    else if (info->result == RESULT_COMPLEX)
        node.type = type_of_kind(KIND_COMPLEX, 2 * type_bytes(node.type));
    return graph_add(graph, &node);
}

static NodeId with_type(Graph *graph, Op op, NodeId operand, Type type) {
    Node node = node_like(graph, operand, op, &operand, 1);
    if (node.type == type)
        return operand;
    node.type = type;
    return graph_add(graph, &node);
}

NodeId graph_cast(Graph *graph, NodeId operand, Type type) {
    return with_type(graph, OP_CAST, operand, type);
}

NodeId graph_bitcast(Graph *graph, NodeId operand, Type type) {
    return with_type(graph, OP_BITCAST, operand, type);
}

NodeId graph_view(Graph *graph, NodeId operand, const Shape *shape, const AxisMap *map) {
    Node node = node_like(graph, operand, OP_VIEW, &operand, 1);
    bool identity = node.shape.rank == shape->rank;
    for (int axis = 0; axis < node.shape.rank; axis++) {
        node.map[axis] = map[axis];
        identity =
            identity && node.shape.dims[axis] == shape->dims[axis] &&
            (shape->dims[axis] == SIZE_ONE ||
             (map[axis].from == axis && map[axis].start == SIZE_ZERO && map[axis].step == 1));
    }
    node.shape = *shape;
    return identity ? operand : graph_add(graph, &node);
}

NodeId graph_broadcast(Graph *graph, NodeId operand, const Shape *shape) {
    const Shape *own = &graph_node(graph, operand)->shape;
    if (failed(graph->arena->error))
        return NO_NODE;
    AxisMap map[MAX_RANK] = {0};
    broadcast_map(graph->sizes, own, shape, map);
    return graph_view(graph, operand, shape, map);
}

NodeId graph_reshape(Graph *graph, NodeId operand, const Shape *shape) {
    Node node = node_like(graph, operand, OP_RESHAPE, &operand, 1);
    if (node.shape.rank == shape->rank &&
        memcmp(node.shape.dims, shape->dims, (size_t)shape->rank * sizeof(Size)) == 0)
        return operand;
    node.shape = *shape;
    return graph_add(graph, &node);
}

NodeId graph_concat(Graph *graph, const NodeId *operands, uint32_t count, int axis) {
    if (count == 1)
        return operands[0];
    Node node = node_like(graph, operands[0], OP_CONCAT, operands, count);
    node.axis = axis;
    for (uint32_t i = 1; i < count; i++)
        node.shape.dims[axis] = size_add(graph->sizes, node.shape.dims[axis],
                                         graph_node(graph, operands[i])->shape.dims[axis]);
    return graph_add(graph, &node);
}

NodeId graph_update(Graph *graph, NodeId base, NodeId patch, const AxisMap *map) {
    NodeId operands[] = {base, patch};
    Node node = node_like(graph, base, OP_UPDATE, operands, 2);
    memcpy(node.map, map, (size_t)node.shape.rank * sizeof *map);
    return graph_add(graph, &node);
}

NodeId graph_gather(Graph *graph, NodeId source, const NodeId *indices) {
    int rank = graph_node(graph, source)->shape.rank;
    NodeId operands[1 + MAX_RANK] = {source};
    memcpy(operands + 1, indices, (size_t)rank * sizeof *indices);
    Node node = node_like(graph, source, OP_GATHER, operands, 1 + (uint32_t)rank);
    node.shape = graph_node(graph, operands[1])->shape;
    return graph_add(graph, &node);
}

NodeId graph_dynamic_slice(Graph *graph, NodeId source, const NodeId *starts, const Shape *shape,
                           bool overruns) {
    NodeId operands[1 + MAX_RANK] = {source};
    memcpy(operands + 1, starts, (size_t)shape->rank * sizeof *starts);
    Node node = node_like(graph, source, OP_DYNAMIC_SLICE, operands, 1 + (uint32_t)shape->rank);
    node.shape = *shape;
    node.overruns = overruns;
    return graph_add(graph, &node);
}

// `node` is like the base, and `places` has an operand for each of its axes.
static NodeId add_masked_update(Graph *graph, Node node, NodeId base, NodeId patch, NodeId mask,
                                const NodeId *places) {
    Shape shape = graph_node(graph, patch)->shape;
    if (!mask)
        mask = graph_filled(graph, MJIT_BOOL, &shape, (Scalar){.bits = 1});
    NodeId operands[UPDATE_STARTS + MAX_RANK] = {base, patch, mask};
    for (int axis = 0; axis < node.shape.rank; axis++)
        operands[UPDATE_STARTS + axis] = places[axis];
    node.operands = operands;
    node.operand_count = UPDATE_STARTS + (uint32_t)node.shape.rank;
    return graph_add(graph, &node);
}

NodeId graph_dynamic_update(Graph *graph, NodeId base, NodeId patch, NodeId mask,
                            const NodeId *starts) {
    Node node = node_like(graph, base, OP_DYNAMIC_UPDATE, NULL, 0);
    return add_masked_update(graph, node, base, patch, mask, starts);
}

NodeId graph_scatter(Graph *graph, ScatterRule rule, NodeId base, NodeId updates, NodeId mask,
                     const NodeId *indices) {
    Node node = node_like(graph, base, OP_SCATTER, NULL, 0);
    Type type = node.type;
    if (type == MJIT_BOOL && rule.combine != REPLACES && rule.combine != OP_XOR)
        rule.combine = rule.combine == OP_ADD || rule.combine == OP_OR || rule.combine == OP_MAXIMUM
                           ? OP_OR
                           : OP_AND;
    // As in a reduction, halves are accumulated in f32.
    if (type_is_half(type) && (rule.combine == OP_ADD || rule.combine == OP_MUL))
        node.type = MJIT_F32;
    node.scatter = rule;
    NodeId result = add_masked_update(graph, node, graph_cast(graph, base, node.type),
                                      graph_cast(graph, updates, node.type), mask, indices);
    return graph_cast(graph, result, type);
}

NodeId graph_sort(Graph *graph, SortRule rule, NodeId operand, Size kept) {
    Node node = node_like(graph, operand, OP_SORT, &operand, 1);
    node.sort = rule;
    node.shape.dims[rule.axis] = kept;
    node.type = rule.gives_indices ? MJIT_I64 : node.type;
    return graph_add(graph, &node);
}

NodeId graph_notice(Graph *graph, NodeId previous, NodeId when, const Notice *notice,
                    const NodeId *values, uint32_t count) {
    NodeId *operands = arena_new(graph->arena, NodeId, NOTICE_VALUES + (size_t)count);
    if (!operands)
        return NO_NODE;
    operands[NOTICE_PREVIOUS] = previous;
    operands[NOTICE_WHEN] = when;
    for (uint32_t i = 0; i < count; i++)
        operands[NOTICE_VALUES + i] = values[i];
    Node node = node_like(graph, when, OP_NOTICE, operands, NOTICE_VALUES + count);
    node.notice = notice;
    return graph_add(graph, &node);
}

NodeId graph_reduce(Graph *graph, Reducer reducer, NodeId operand, uint32_t axes) {
    Node node = node_like(graph, operand, OP_REDUCE, &operand, 1);
    node.fold.reducer = reducer;
    node.fold.axes = axes;
    node.type = reducer_result_type(reducer, node.type);
    int kept = 0;
    for (int axis = 0; axis < node.shape.rank; axis++)
        if (!(axes >> axis & 1))
            node.shape.dims[kept++] = node.shape.dims[axis];
    node.shape.rank = kept;
    return graph_add(graph, &node);
}

NodeId graph_scan(Graph *graph, Reducer reducer, NodeId operand, int axis) {
    Node node = node_like(graph, operand, OP_SCAN, &operand, 1);
    node.fold.reducer = reducer;
    node.fold.axes = 1U << axis;
    return graph_add(graph, &node);
}

NodeId graph_behind_views(const Graph *graph, NodeId id) {
    while (graph_node(graph, id)->op == OP_VIEW || graph_node(graph, id)->op == OP_RESHAPE)
        id = graph_node(graph, id)->operands[0];
    return id;
}

Scalar graph_evaluate(const Graph *graph, const Node *node, const Scalar *operands) {
    Type last = graph_node(graph, node->operands[node->operand_count - 1])->type;
    return scalar_apply(node->op, node->type, last, operands);
}

bool graph_is_size(const Graph *graph, NodeId id, Size *size) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_CONSTANT && node->type == MJIT_I64)
        *size = size_constant(graph->sizes, (int64_t)node->constant.bits);
    else if (node->op == OP_SIZE)
        *size = node->size;
    else
        return false;
    return true;
}

Output graph_shape_output(Graph *graph, Output output, const NodeId *lengths) {
    Shape shape = graph_node(graph, output.node)->shape;
    NodeId items[MAX_RANK] = {graph_iota(graph, &(Shape){1, {SIZE_ZERO}}, 0)};
    for (int axis = 0; axis < shape.rank; axis++)
        items[axis] = graph_broadcast(
            graph, lengths[axis] ? lengths[axis] : graph_size(graph, shape.dims[axis]),
            &(Shape){1, {SIZE_ONE}});
    return (Output){arena_printf(graph->arena, "%s" SHAPE_SUFFIX, output.name),
                    graph_concat(graph, items, shape.rank ? (uint32_t)shape.rank : 1, 0)};
}

const Output *graph_find_shape_output(const Graph *graph, const char *name) {
    size_t length = strlen(name);
    vec_each (output, &graph->outputs)
        if (strncmp(output->name, name, length) == 0 &&
            strcmp(output->name + length, SHAPE_SUFFIX) == 0)
            return output;
    return NULL;
}
