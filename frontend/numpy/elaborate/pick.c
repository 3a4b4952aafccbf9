// NumPy's advanced indexing. Arrays of indices read by a gather and write by a scatter. A mask on
// its own needs no scatter to write (mask.h); among other arrays it stands for its positions.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/computed_index.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/mask.h"
#include "frontend/numpy/elaborate/selection.h"

#include <string.h>

// A list of up to this many indices is stored through one item at a time.
enum { SHORT_LIST = 16 };

// ---- Arrays of indices ----

// The axis along which the elements surely differ, or NO_AXIS. Such indices are not negative.
static int distinct_axis(const Elaborator *e, NodeId id) {
    const Node *node = graph_node(e->graph, id);
    if (node->op == OP_VIEW) {
        int axis = distinct_axis(e, node->operands[0]);
        return axis == NO_AXIS ? NO_AXIS : node->map[axis].from;
    }
    bool is_order = node->op == OP_SORT && node->sort.gives_indices && node->shape.rank == 1;
    return node->op == OP_IOTA ? node->axis : is_order || is_mask_positions(e, id) ? 0 : NO_AXIS;
}

Object as_indices(Elaborator *e, Object indices) {
    if (is_sequence(indices) && !indices.list->count)
        indices = array_from(e, indices, MJIT_I64);
    indices = as_any_array(e, indices);
    if (!type_is(indices.type, KIND_INTEGER)) {
        refuse(e, "type-mismatch", "indices must be integers, but this is %s",
               describe(e, indices));
        advise(e, "cast them, as in i64(indices)");
    }
    return indices;
}

static Object widened(Elaborator *e, Object indices) {
    if (indices.type == MJIT_U64)
        indices = binary(e, OP_MINIMUM, indices, integer_value(INT64_MAX));
    return convert_value(e, indices, MJIT_I64);
}

Object wrap_indices(Elaborator *e, Object indices, Object length) {
    indices = as_indices(e, indices);
    Lengths lengths = lengths_of(indices);
    Object wide = widened(e, without_lengths(indices));
    if (type_is(indices.type, KIND_SIGNED) && distinct_axis(e, wide.node) == NO_AXIS)
        wide = select_where(e, binary(e, OP_LT, wide, integer_value(0)),
                            binary(e, OP_ADD, wide, length), wide);
    return with_lengths(e, wide, &lengths);
}

// The library's other functions make their own indices, and may count on their being clamped.
bool checks_bounds(const Elaborator *e) {
    static const char *const given_indices[] = {"put", "put_along_axis", "delete", "compress"};
    bool is_given_them = !e->library_call;
    for (size_t i = 0; !is_given_them && i < COUNT_OF(given_indices); i++)
        is_given_them = strcmp(e->library_call, given_indices[i]) == 0;
    return e->script->checks_bounds && is_given_them;
}

// Names the greatest of the indices that are out of range.
static void check_bounds(Elaborator *e, Object indices, NodeId length) {
    Lengths lengths = lengths_of(indices);
    Object given = widened(e, without_lengths(indices)), limit = weak_value(e, length);
    NodeId real = uncompact(e, &given.node, 1, &lengths, UINT32_MAX);
    given = array_value(e, given.node);
    Shape shape = shape_of(e, given);
    if (shape_is_empty(e->sizes, &shape))
        return;
    Object outside = binary(e, OP_OR, binary(e, OP_LT, given, unary(e, OP_NEG, limit)),
                            binary(e, OP_LE, limit, given));
    outside = array_value(e, both_hold(e, real, outside.node));
    uint32_t axes = (1U << shape.rank) - 1;
    Object worst = select_where(e, outside, given, integer_value(INT64_MIN));
    check_index(e, negated(e, reduce_axes(e, REDUCER_MAX, outside, axes).node),
                reduce_axes(e, REDUCER_MAX, worst, axes).node, length);
}

// An arange stays an iota when it is broadcast, which later stages take for an affine index.
static NodeId broadcast_index(Elaborator *e, Object index, const Shape *shape) {
    NodeId id = broadcast_to(e, index, shape).node;
    int axis = distinct_axis(e, id);
    const Node *node = graph_node(e->graph, id);
    for (; axis != NO_AXIS && node->op == OP_VIEW; node = graph_node(e->graph, node->operands[0])) {
        AxisMap map = node->map[distinct_axis(e, node->operands[0])];
        if (map.start != SIZE_ZERO || map.step != 1)
            return id;
    }
    return axis != NO_AXIS && node->op == OP_IOTA ? graph_iota(e->graph, shape, axis) : id;
}

Object gather(Elaborator *e, Object source, const Object *indices, const Shape *shape) {
    Shape own = shape_of(e, source);
    if (shape_is_empty(e->sizes, shape))
        return filled(e, integer_value(0), source.type, shape);
    if (shape_is_empty(e->sizes, &own))
        return refuse(e, "index", "nothing can be taken from the empty array %s",
                      describe(e, source));
    NodeId nodes[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++)
        nodes[axis] = broadcast_index(e, indices[axis], shape);
    return array_value(e, graph_gather(e->graph, source.node, nodes));
}

// ---- Masks ----

// Holds a mask against the array's axes from `at` on, and cuts the two to one shape there. Gives it
// without lengths, and false past them.
static Object fit_mask(Elaborator *e, Object *array, int at, Object mask) {
    Lengths joint = lengths_of(mask);
    for (int axis = 0; axis < shape_of(e, mask).rank && !stopped(e); axis++) {
        Size own = shape_of(e, mask).dims[axis], other = shape_of(e, *array).dims[at + axis];
        NodeId length = lengths_of(*array).along[at + axis];
        if (length || joint.along[axis])
            require_same_length(e, axis_length(e, mask, axis), axis_length(e, *array, at + axis));
        else if (!size_equal(e->sizes, own, other))
            refuse(e, "shape-mismatch", "the mask %s does not match %s along axis %d",
                   describe(e, mask), describe(e, *array), at + axis);
        joint.along[axis] = length ? length : joint.along[axis];
        Size extent = size_less(e->sizes, own, other) ? own : other;
        mask = shortened(e, mask, axis, extent);
        *array = shortened(e, *array, at + axis, extent);
    }
    Shape shape = shape_of(e, mask);
    return array_value(e, both_hold(e, as_array(e, without_lengths(mask)).node,
                                    length_mask(e, &shape, &joint, UINT32_MAX)));
}

// A mask without elements selects none, which needs no computing.
static NodeId selected_length(Elaborator *e, Object flat) {
    return shape_of(e, flat).dims[0] == SIZE_ZERO ? NO_NODE : mask_count(e, flat.node);
}

// An array of indices for each axis of a mask that has no lengths.
static void unravel_mask(Elaborator *e, Object mask, Object *indices) {
    Shape shape = shape_of(e, mask);
    Object flat = flatten(e, mask);
    Lengths lengths = {{selected_length(e, flat)}};
    Object rest = lengths.along[0] ? array_value(e, mask_positions(e, flat.node))
                                   : convert_value(e, flat, MJIT_I64);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        Object dim = weak_size(e, shape.dims[axis]);
        indices[axis] = with_lengths(e, axis ? binary(e, OP_MOD, rest, dim) : rest, &lengths);
        rest = axis ? binary(e, OP_FLOOR_DIV, rest, dim) : rest;
    }
}

Object nonzero(Elaborator *e, Object array) {
    array = as_any_array(e, array);
    Object indices[MAX_RANK], tuple = sequence_new(e, VALUE_TUPLE);
    int rank = shape_of(e, array).rank;
    if (!rank)
        return refuse(e, "shape-mismatch", "a scalar has no positions: make it an array first");
    unravel_mask(e, fit_mask(e, &array, 0, array_from(e, array, MJIT_BOOL)), indices);
    for (int axis = 0; axis < rank && !stopped(e); axis++)
        sequence_add(e, tuple, indices[axis]);
    return tuple;
}

// array[..., mask, ...], with the mask's axes merged into one.
typedef struct Masked {
    Object array, mask;
    NodeId vector; // the mask, flat
    int at;
    Shape shape;
    Lengths lengths;
} Masked;

static bool find_lone_mask(Elaborator *e, const Selection *selection, Masked *masked) {
    int first = 0;
    while (!is_given(selection->picks[first]))
        first++;
    Object mask = selection->picks[first];
    if (selection->pick_count > 1 || !is_mask(mask))
        return false;
    int at = selection->picked_at, span = shape_of(e, mask).rank, order[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        order[axis] = at == first || axis >= first + span ? axis
                      : axis < span                       ? first + axis
                                                          : axis - span;
    *masked = (Masked){permute(e, selection->view, order), .at = at};
    masked->mask = fit_mask(e, &masked->array, at, mask);
    Object flat = flatten(e, masked->mask);
    masked->vector = flat.node;
    Shape whole = shape_of(e, masked->array);
    for (int axis = 0; axis < whole.rank; axis += axis == at ? span : 1) {
        masked->lengths.along[masked->shape.rank] =
            axis == at ? selected_length(e, flat) : lengths_of(masked->array).along[axis];
        masked->shape.dims[masked->shape.rank++] =
            axis == at ? shape_of(e, flat).dims[0] : whole.dims[axis];
    }
    return true;
}

// What a mask leaves out may be outside a function's domain. It is replaced by 1, since a NaN
// there would get past the mask in a gradient. An index is replaced by 0.
static Object read_masked(Elaborator *e, const Masked *masked) {
    const Shape *shape = &masked->shape;
    Object source = array_value(e, graph_reshape(e->graph, masked->array.node, shape));
    NodeId real = length_mask(e, shape, &masked->lengths, 1U << masked->at);
    if (!real)
        return with_lengths(e, source, &masked->lengths);
    Object indices[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        indices[axis] = iota(e, shape, axis);
    indices[masked->at] = array_value(e, graph_view(e->graph, mask_positions(e, masked->vector),
                                                    shape, &(AxisMap){masked->at, SIZE_ZERO, 1}));
    Object picked = select_where(e, array_value(e, real), gather(e, source, indices, shape),
                                 bool_value(type_is(source.type, KIND_INEXACT)));
    return with_lengths(e, picked, &masked->lengths);
}

// The values to store in a part of this shape, which may be padded.
static NodeId fit_values(Elaborator *e, Object values, Type type, const Shape *shape,
                         const Lengths *lengths) {
    Object target = with_lengths(e, array_value(e, zeros_node(e, type, shape)), lengths);
    return padded(e, fit_patch(e, &target, values), shape);
}

static void store_masked(Elaborator *e, const Masked *masked, Object values) {
    Object array = masked->array;
    Shape whole = shape_of(e, array);
    NodeId patch = fit_values(e, values, array.type, &masked->shape, &masked->lengths);
    if (stopped(e) || !masked->lengths.along[masked->at])
        return;
    patch = graph_reshape(e->graph, mask_spread(e, masked->vector, patch, masked->at), &whole);
    AxisMap map[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        map[axis] = (AxisMap){masked->at + axis, SIZE_ZERO, 1};
    NodeId chosen = graph_view(e->graph, masked->mask.node, &whole, map);
    write_array(e, array, graph_apply(e->graph, OP_SELECT, chosen, patch, array.node));
}

// ---- Any mix of them ----

// For each axis of the array, the index of every element of a result with this shape.
typedef struct Picks {
    Object array, indices[MAX_RANK];
    bool is_picked[MAX_RANK];
    Shape shape;
    Lengths lengths;
} Picks;

// Turns masks into positions, and counts negative indices from the end.
static void resolve_indices(Elaborator *e, Picks *picks) {
    Object *indices = picks->indices;
    int rank = shape_of(e, picks->array).rank;
    for (int axis = 0; axis < rank && !stopped(e); axis++) {
        if (is_mask(indices[axis])) {
            int span = shape_of(e, indices[axis]).rank;
            unravel_mask(e, fit_mask(e, &picks->array, axis, indices[axis]), &indices[axis]);
            axis += span - 1;
        } else if (is_given(indices[axis])) {
            NodeId length = axis_length(e, picks->array, axis);
            if (checks_bounds(e))
                check_bounds(e, as_indices(e, indices[axis]), length);
            indices[axis] = wrap_indices(e, indices[axis], weak_value(e, length));
        }
    }
    for (int axis = 0; axis < rank; axis++)
        picks->is_picked[axis] = is_given(indices[axis]);
}

static Picks find_picks(Elaborator *e, const Selection *selection) {
    Picks picks = {selection->view};
    Object *indices = memcpy(picks.indices, selection->picks, sizeof picks.indices);
    resolve_indices(e, &picks);
    Shape whole = shape_of(e, picks.array), joint = {0}, *shape = &picks.shape;
    int at = selection->picked_at;
    Lengths joint_lengths = align_lengths(e, indices, whole.rank);
    for (int axis = 0; axis < whole.rank; axis++) {
        Shape own = shape_of(e, indices[axis]), before = joint;
        if (!picks.is_picked[axis])
            shape_insert(e, shape, shape->rank, whole.dims[axis]);
        else if (!broadcast_with(e, &joint, &own))
            refuse(e, "shape-mismatch", "indices of shapes %s and %s cannot be broadcast together",
                   shape_text(e, &before), shape_text(e, &own));
    }
    uint32_t later_axes = stopped(e) ? 0 : (1U << (shape->rank - at)) - 1;
    for (int axis = 0; axis < joint.rank && !stopped(e); axis++) {
        shape_insert(e, shape, at + axis, joint.dims[axis]);
        picks.lengths.along[at + axis] = joint_lengths.along[axis];
    }
    for (int axis = 0, kept = 0; axis < whole.rank && !stopped(e); axis++) {
        if (picks.is_picked[axis]) {
            indices[axis] =
                insert_axes(e, indices[axis], later_axes << shape_of(e, indices[axis]).rank);
        } else {
            int target = kept < at ? kept : kept + joint.rank;
            indices[axis] = iota(e, shape, target);
            picks.lengths.along[target] = lengths_of(picks.array).along[axis];
            kept++;
        }
    }
    return picks;
}

Object read_picked(Elaborator *e, Selection selection) {
    Masked masked;
    if (find_lone_mask(e, &selection, &masked))
        return stopped(e) ? NO_VALUE : read_masked(e, &masked);
    Picks picks = find_picks(e, &selection);
    for (int axis = 0; axis < MAX_RANK && !stopped(e); axis++) {
        NodeId length = picks.is_picked[axis] ? lengths_of(picks.array).along[axis] : NO_NODE;
        if (length) {
            NodeId last = index_max(e, index_offset(e, length, -1), index_constant(e, 0));
            picks.indices[axis] = binary(e, OP_MINIMUM, picks.indices[axis], weak_value(e, last));
        }
    }
    return stopped(e)
               ? NO_VALUE
               : with_lengths(e,
                              gather(e, without_lengths(picks.array), picks.indices, &picks.shape),
                              &picks.lengths);
}

// Whether each axis of the updates has an index that differs all along it.
static bool are_distinct(const Elaborator *e, const NodeId *indices, int count) {
    const Shape *shape = &graph_node(e->graph, indices[0])->shape;
    bool covered[MAX_RANK] = {0}, all = true;
    for (int i = 0; i < count; i++)
        if (distinct_axis(e, indices[i]) != NO_AXIS)
            covered[distinct_axis(e, indices[i])] = true;
    for (int axis = 0; axis < shape->rank; axis++)
        all &= covered[axis] || shape->dims[axis] == SIZE_ONE;
    return all;
}

static void scatter_picked(Elaborator *e, const Selection *selection, Object values, Op combine) {
    Picks picks = find_picks(e, selection);
    int rank = shape_of(e, picks.array).rank;
    NodeId nodes[1 + MAX_RANK] = {
        fit_values(e, values, picks.array.type, &picks.shape, &picks.lengths)};
    if (stopped(e) || shape_is_empty(e->sizes, &picks.shape))
        return;
    for (int axis = 0; axis < rank; axis++)
        nodes[1 + axis] = broadcast_index(e, picks.indices[axis], &picks.shape);
    NodeId real = uncompact(e, nodes, 1 + rank, &picks.lengths, UINT32_MAX);
    ScatterRule rule = {combine, are_distinct(e, nodes + 1, rank)};
    scatter_array(e, picks.array, rule, nodes[0], real, nodes + 1);
}

// a[[k, p]] = rows is one assignment for each item of the list, so the last of equal ones wins.
static bool store_listed(Elaborator *e, const Selection *selection, Object values) {
    int axis = 0;
    while (!is_given(selection->picks[axis]))
        axis++;
    Object list = selection->picks[axis];
    if (selection->pick_count > 1 || !is_sequence(list) || is_buffered(list) ||
        list.list->count > SHORT_LIST || shape_of(e, as_any_array(e, list)).rank != 1)
        return false;
    Picks picks = find_picks(e, selection);
    NodeId node = fit_values(e, values, picks.array.type, &picks.shape, &picks.lengths);
    values = with_lengths(e, array_value(e, node), &picks.lengths);
    for (uint32_t i = 0; !stopped(e) && i < list.list->count; i++)
        store_in_view(e, index_along(e, picks.array, axis, list.list->items[i]),
                      index_along(e, values, selection->picked_at, integer_value(i)));
    return true;
}

void store_picked(Elaborator *e, Object array, Object index, Object values) {
    Selection selection = select_part(e, array, index);
    Masked masked;
    if (stopped(e))
        return;
    if (find_lone_mask(e, &selection, &masked))
        store_masked(e, &masked, values);
    else if (!store_listed(e, &selection, values))
        scatter_picked(e, &selection, values, REPLACES);
}

void combine_at(Elaborator *e, Op combine, Object array, Object index, Object values) {
    Selection selection = select_part(e, array, index);
    if (!stopped(e) && selection.pick_count)
        scatter_picked(e, &selection, values, combine);
    else if (!stopped(e))
        store_in_view(e, selection.view, binary_any(e, combine, selection.view, values));
}
