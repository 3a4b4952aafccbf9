// Operations that make arrays, or only move their elements. One function serves an operation and
// its dynamic twin, which takes operands in the place of attributes.
#include "frontend/stablehlo/lower/lowering.h"

void lower_constant(const Site *s) {
    const Attribute *value = attribute_named(s, "value");
    if (!require(s, value && value->kind == ATTRIBUTE_DENSE, "needs a dense value") || !value)
        return;
    const ConstantArray *array = &value->dense->array;
    Type type = array->tensor.type;
    Shape shape = {array->tensor.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = size_constant(s->sizes, array->tensor.shape[axis]);
    if (!array->bytes)
        s->out[0] = uniform(s, type, &shape, 0);
    else if (value->dense->is_splat)
        s->out[0] = graph_filled(s->graph, type, &shape, scalar_load(type, array->tensor.data));
    else
        s->out[0] = graph_constant_array(s->graph, array);
}

void lower_identity(const Site *s) {
    if (require(s, s->count == s->operation->result_count, "needs a result for each operand"))
        for (uint32_t i = 0; i < s->count; i++)
            s->out[i] = s->in[i];
}

void lower_iota(const Site *s) {
    Shape shape = result_shape(s, 0);
    int axis = axis_attribute(s, "iota_dimension", shape.rank, REQUIRED);
    s->out[0] =
        graph_cast(s->graph, graph_iota(s->graph, &shape, axis), declared_result(s, 0)->element);
}

void lower_dimension_size(const Site *s) {
    Shape shape = shape_at(s, s->in[0]);
    Size length = shape.dims[axis_attribute(s, "dimension", shape.rank, REQUIRED)];
    s->out[0] = graph_cast(s->graph, graph_size(s->graph, length), MJIT_I32);
}

void lower_broadcast(const Site *s) {
    Shape own = shape_at(s, s->in[0]), shape = result_shape(s, 1);
    Axes targets = axes_attribute(s, "broadcast_dimensions", shape.rank);
    if (!require(s, targets.count == own.rank, "needs a place for each of its operand's axes"))
        return;
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++) {
        bool repeats = own.dims[axis] == SIZE_ONE;
        map[axis] = (AxisMap){.from = repeats ? NO_AXIS : targets.at[axis], .step = 1};
        if (!repeats && !size_equal(s->sizes, own.dims[axis], shape.dims[targets.at[axis]]))
            decline(s, "shape-mismatch", "cannot stretch axis %d of %s", axis,
                    node_text(s, s->in[0]));
    }
    s->out[0] = graph_view(s->graph, s->in[0], &shape, map);
}

void lower_reshape(const Site *s) {
    Shape own = shape_at(s, s->in[0]), shape = result_shape(s, 1);
    if (!size_equal(s->sizes, shape_elements(s->sizes, &own), shape_elements(s->sizes, &shape)))
        decline(s, "shape-mismatch", "would change the number of elements of %s",
                node_text(s, s->in[0]));
    s->out[0] = graph_reshape(s->graph, s->in[0], &shape);
}

void lower_transpose(const Site *s) {
    Shape own = shape_at(s, s->in[0]), shape = own;
    Axes order = axes_attribute(s, "permutation", own.rank);
    if (!require(s, order.count == own.rank, "needs each of its operand's axes"))
        return;
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++) {
        shape.dims[axis] = own.dims[order.at[axis]];
        map[order.at[axis]] = (AxisMap){.from = axis, .step = 1};
    }
    s->out[0] = graph_view(s->graph, s->in[0], &shape, map);
}

void lower_reverse(const Site *s) {
    Shape shape = shape_at(s, s->in[0]);
    uint32_t axes = axes_attribute(s, "dimensions", shape.rank).set;
    AxisMap map[MAX_RANK];
    identity_map(map);
    bits_each (axis, axes)
        map[axis] = (AxisMap){axis, size_offset(s->sizes, shape.dims[axis], -1), -1};
    s->out[0] = is_empty(s, &shape) ? s->in[0] : graph_view(s->graph, s->in[0], &shape, map);
}

void lower_slice(const Site *s) {
    Shape shape = shape_at(s, s->in[0]);
    AxisSizes starts = sizes_attribute(s, "start_indices", 1, shape.rank, 0, REQUIRED),
              limits = sizes_attribute(s, "limit_indices", 2, shape.rank, 0, REQUIRED),
              strides = sizes_attribute(s, "strides", 3, shape.rank, 1, 1);
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank && !halted(s); axis++) {
        if (size_less(s->sizes, limits.at[axis], starts.at[axis]) ||
            size_less(s->sizes, shape.dims[axis], limits.at[axis]))
            decline(s, "index-out-of-range", "leaves axis %d of %s", axis, node_text(s, s->in[0]));
        map[axis] = (AxisMap){axis, starts.at[axis], size_pin(s->sizes, strides.at[axis])};
        shape.dims[axis] = size_ceil_div(
            s->sizes, size_sub(s->sizes, limits.at[axis], starts.at[axis]), strides.at[axis]);
    }
    s->out[0] = graph_view(s->graph, s->in[0], &shape, map);
}

void lower_concatenate(const Site *s) {
    if (!require(s, s->count > 0, "needs an operand"))
        return;
    Shape shape = shape_at(s, s->in[0]);
    int axis = axis_attribute(s, "dimension", shape.rank, REQUIRED);
    for (uint32_t i = 1; i < s->count; i++) {
        shape.dims[axis] = shape_at(s, s->in[i]).dims[axis];
        require(s, type_at(s, s->in[i]) == type_at(s, s->in[0]), "needs operands of one type");
        require_shape(s, s->in[i], &shape);
    }
    s->out[0] = graph_concat(s->graph, s->in, s->count, axis);
}

// ---- Padding ----

// The operand is laid over an array of the padding's value. Negative padding then cuts that.
NodeId with_padding(const Site *s, NodeId x, NodeId value, const Padding *paddings) {
    Sizes *sizes = s->sizes;
    Shape own = shape_at(s, x), grown = own, shape = own;
    AxisMap inside[MAX_RANK], kept[MAX_RANK];
    identity_map(inside);
    identity_map(kept);
    bool grows = false;
    for (int axis = 0; axis < own.rank; axis++) {
        Padding padding = paddings[axis];
        Size length = own.dims[axis];
        if (!size_at_most(sizes, length, 1)) {
            length = size_scale(sizes, size_offset(sizes, length, -1), padding.interior + 1);
            length = size_offset(sizes, length, 1);
            inside[axis].step = padding.interior + 1;
        }
        if (size_less(sizes, padding.low, SIZE_ZERO))
            kept[axis].start = size_scale(sizes, padding.low, -1);
        else
            inside[axis].start = padding.low;
        Size after = size_less(sizes, padding.high, SIZE_ZERO) ? SIZE_ZERO : padding.high;
        grown.dims[axis] = size_add(sizes, size_add(sizes, inside[axis].start, length), after);
        shape.dims[axis] = size_add(sizes, size_add(sizes, padding.low, length), padding.high);
        grows |= grown.dims[axis] != own.dims[axis];
        require(s, !size_less(sizes, shape.dims[axis], SIZE_ZERO), "cuts away more than there is");
    }
    if (!require_size(s, &grown))
        return NO_NODE;
    if (is_empty(s, &own) || is_empty(s, &shape))
        return graph_broadcast(s->graph, value, &shape);
    if (grows)
        x = graph_update(s->graph, graph_broadcast(s->graph, value, &grown), x, inside);
    return graph_view(s->graph, x, &shape, kept);
}

void lower_pad(const Site *s) {
    int rank = rank_at(s, s->in[0]);
    AxisSizes low = sizes_attribute(s, "edge_padding_low", 2, rank, REQUIRED, REQUIRED),
              high = sizes_attribute(s, "edge_padding_high", 3, rank, REQUIRED, REQUIRED),
              interior = sizes_attribute(s, "interior_padding", 4, rank, 0, 0);
    Padding paddings[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        paddings[axis] =
            (Padding){low.at[axis], high.at[axis], size_pin(s->sizes, interior.at[axis])};
    if (require_alike(s, uniform(s, type_at(s, s->in[0]), &(Shape){0}, 0), s->in[1]))
        s->out[0] = with_padding(s, s->in[0], s->in[1], paddings);
}

// ---- Windows at computed places ----

// Clamps the starts, so that the window lies inside. True if all are known, and so are in `map`.
static bool place_window(const Site *s, NodeId whole, const Shape *window, const NodeId *starts,
                         NodeId *inside, AxisMap *map) {
    Shape shape = shape_at(s, whole);
    bool all_known = true;
    identity_map(map);
    for (int axis = 0; axis < shape.rank; axis++) {
        Size last = size_sub(s->sizes, shape.dims[axis], window->dims[axis]), start = SIZE_ZERO;
        if (size_less(s->sizes, last, SIZE_ZERO))
            decline(s, "shape-mismatch", "has a window that is longer than axis %d of %s", axis,
                    node_text(s, whole));
        if (last == SIZE_ZERO || known_element(s, starts[axis], 0, &start)) {
            map[axis].start = size_less(s->sizes, start, SIZE_ZERO) ? SIZE_ZERO
                              : size_less(s->sizes, last, start)    ? last
                                                                    : start;
            inside[axis] = graph_size(s->graph, map[axis].start);
        } else {
            inside[axis] = clamped(s, starts[axis], last);
            all_known = false;
        }
    }
    return all_known;
}

NodeId window_at(const Site *s, NodeId x, const NodeId *starts, const Shape *shape) {
    NodeId inside[MAX_RANK];
    AxisMap map[MAX_RANK];
    return place_window(s, x, shape, starts, inside, map) || is_empty(s, shape)
               ? graph_view(s->graph, x, shape, map)
               : graph_dynamic_slice(s->graph, x, inside, shape, false);
}

NodeId replaced_at(const Site *s, NodeId base, NodeId patch, NodeId mask, const NodeId *starts) {
    Shape shape = shape_at(s, patch);
    NodeId inside[MAX_RANK];
    AxisMap map[MAX_RANK];
    bool is_known = place_window(s, base, &shape, starts, inside, map);
    if (is_empty(s, &shape))
        return base;
    if (!is_known)
        return graph_dynamic_update(s->graph, base, patch,
                                    mask ? graph_broadcast(s->graph, mask, &shape) : NO_NODE,
                                    inside);
    if (mask)
        patch = choose(s, mask, patch, graph_view(s->graph, base, &shape, map));
    return graph_update(s->graph, base, patch, map);
}

static bool read_starts(const Site *s, uint32_t first, NodeId *starts) {
    if (!require(s, s->count >= first && s->count - first == (uint32_t)rank_at(s, s->in[0]),
                 "needs a start for each axis"))
        return false;
    for (uint32_t i = first; i < s->count; i++)
        if (require_scalar(s, s->in[i], KIND_INTEGER))
            starts[i - first] = as_index(s, s->in[i]);
    return !halted(s);
}

void lower_dynamic_slice(const Site *s) {
    NodeId starts[MAX_RANK];
    if (!read_starts(s, 1, starts))
        return;
    Shape shape = shape_at(s, s->in[0]);
    AxisSizes lengths = sizes_attribute(s, "slice_sizes", NO_OPERAND, shape.rank, 0, REQUIRED);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = lengths.at[axis];
    s->out[0] = window_at(s, s->in[0], starts, &shape);
}

// Its starts and limits may be computed, if the lengths between them are known.
void lower_real_dynamic_slice(const Site *s) {
    Shape shape = shape_at(s, s->in[0]), list = {1, {size_constant(s->sizes, shape.rank)}};
    NodeId starts[MAX_RANK];
    const Node *limits = graph_node(s->graph, s->in[2]);
    bool is_known = true;
    for (int axis = 0; axis < shape.rank && require_shape(s, s->in[1], &list); axis++) {
        is_known &= known_element(s, s->in[1], axis, &(Size){0});
        AxisMap at = {NO_AXIS, size_constant(s->sizes, axis)};
        starts[axis] = as_index(s, graph_view(s->graph, s->in[1], &(Shape){0}, &at));
    }
    if (is_known || halted(s) || limits->op != OP_ADD || limits->operands[0] != s->in[1]) {
        lower_slice(s);
        return;
    }
    Site lengths = *s;
    lengths.in = limits->operands;
    AxisSizes sizes = sizes_attribute(&lengths, "lengths", 1, shape.rank, 0, REQUIRED),
              strides = sizes_attribute(s, "strides", 3, shape.rank, 1, 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        require(s, strides.at[axis] == SIZE_ONE, "needs strides of 1 with a computed start");
        shape.dims[axis] = size_settle(s->sizes, sizes.at[axis]);
    }
    s->out[0] = window_at(s, s->in[0], starts, &shape);
}

void lower_dynamic_update_slice(const Site *s) {
    NodeId starts[MAX_RANK];
    if (read_starts(s, 2, starts) && require(s,
                                             type_at(s, s->in[0]) == type_at(s, s->in[1]) &&
                                                 rank_at(s, s->in[0]) == rank_at(s, s->in[1]),
                                             "needs an update of its operand's type and rank"))
        s->out[0] = replaced_at(s, s->in[0], s->in[1], NO_NODE, starts);
}
