// Short names for the passes that spell one operation out in others. Each simplifies as it builds.
#ifndef MJIT_IR_PASS_COMPOSE_H
#define MJIT_IR_PASS_COMPOSE_H

#include "ir/pass/rewrite.h"

static inline Shape node_shape(const Graph *graph, NodeId id) {
    return graph_node(graph, id)->shape;
}

static inline Type node_type(const Graph *graph, NodeId id) {
    return graph_node(graph, id)->type;
}

static inline NodeId resimplified(Graph *graph, NodeId id) {
    return simplified(graph, graph_node(graph, id));
}

static inline NodeId apply1(Graph *graph, Op op, NodeId a) {
    return simplified_apply(graph, op, a, NO_NODE, NO_NODE);
}

static inline NodeId apply2(Graph *graph, Op op, NodeId a, NodeId b) {
    return simplified_apply(graph, op, a, b, NO_NODE);
}

static inline NodeId choose(Graph *graph, NodeId condition, NodeId yes, NodeId no) {
    return simplified_apply(graph, OP_SELECT, condition, yes, no);
}

// An infinite value saturates in an integer or a bool.
static inline NodeId filled_with(Graph *graph, Type type, const Shape *shape, double value) {
    Scalar scalar = type == MJIT_BOOL ? (Scalar){value > 0} : scalar_from_double(type, value);
    return graph_filled(graph, type, shape, scalar);
}

static inline NodeId integer_like(Graph *graph, NodeId like, int64_t value) {
    Node model = *graph_node(graph, like);
    return splat(graph, &model, scalar_from_integer(model.type, value));
}

// With an integer of a's type as the second operand.
static inline NodeId apply_with(Graph *graph, Op op, NodeId a, int64_t value) {
    return apply2(graph, op, a, integer_like(graph, a, value));
}

static inline NodeId size_like(Graph *graph, NodeId like, Size size) {
    Shape shape = node_shape(graph, like);
    return graph_broadcast(graph, graph_size(graph, size), &shape);
}

static inline NodeId positions(Graph *graph, const Shape *shape, int axis) {
    return resimplified(graph, graph_iota(graph, shape, axis));
}

static inline NodeId reshaped(Graph *graph, NodeId id, const Shape *shape) {
    return resimplified(graph, graph_reshape(graph, id, shape));
}

static inline NodeId flattened(Graph *graph, NodeId id) {
    Shape shape = node_shape(graph, id);
    return reshaped(graph, id, &(Shape){1, {shape_elements(graph->sizes, &shape)}});
}

// As NumPy's take_along_axis, on the last axis.
static inline NodeId take_along(Graph *graph, NodeId source, NodeId indices) {
    Shape shape = node_shape(graph, indices);
    NodeId along[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        along[axis] = axis == shape.rank - 1 ? indices : positions(graph, &shape, axis);
    return graph_gather(graph, source, along);
}

// sort.c: the indices that sort each line of the last axis, as a sort that kernels exist for.
NodeId sorting_order(Graph *graph, NodeId operand, bool descends);

#endif
