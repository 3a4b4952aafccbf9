// Slices, updates and reductions whose place or length is computed. A computed length appears in
// the graph as a mask `iota < length` over the greatest length. Reading such a mask lets the time
// follow the length. Any other mask is simply evaluated.
#include "ir/reference/statement.h"

enum { DEEPEST_MASK = 16 };

static int64_t clamp(double number, int64_t low, int64_t high) {
    return number <= (double)low ? low : number >= (double)high ? high : (int64_t)number;
}

// ---- Masks ----

// The view's axis whose indices are those of its operand's `axis`, or NO_AXIS.
static int axis_through(const Graph *graph, const Node *view, int axis) {
    if (axis == NO_AXIS)
        return NO_AXIS;
    AxisMap map = view->map[axis];
    return map.step == 1 && size_peek(graph->sizes, map.start) == 0 ? map.from : NO_AXIS;
}

// The axis whose index each element of the node equals, or NO_AXIS.
static int counted_axis(const Graph *graph, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_VIEW && depth < DEEPEST_MASK)
        return axis_through(graph, node, counted_axis(graph, node->operands[0], depth + 1));
    return node->op == OP_IOTA ? node->axis : NO_AXIS;
}

// Shortens `lengths`, as far as it can tell that the mask is false beyond them.
static void shorten_to_mask(const Interpreter *interpreter, NodeId mask, int64_t *lengths,
                            int depth) {
    const Graph *graph = interpreter->graph;
    const Node *node = graph_node(graph, mask);
    if (node->op == OP_LT) {
        int axis = counted_axis(graph, node->operands[0], 0);
        const NodeMemo *length = &interpreter->memos[graph_behind_views(graph, node->operands[1])];
        if (axis != NO_AXIS && length->elements == 1 && length->is_held)
            lengths[axis] = clamp(length->held.only.high, 0, lengths[axis]);
    } else if (node->op == OP_AND && depth < DEEPEST_MASK) {
        shorten_to_mask(interpreter, node->operands[0], lengths, depth + 4);
        shorten_to_mask(interpreter, node->operands[1], lengths, depth + 4);
    } else if (node->op == OP_VIEW && depth < DEEPEST_MASK) {
        StridedMap inner = strided_of_node(graph, node->operands[0]);
        shorten_to_mask(interpreter, node->operands[0], inner.dims, depth + 1);
        for (int axis = 0; axis < inner.rank; axis++) {
            int own = axis_through(graph, node, axis);
            if (own != NO_AXIS && inner.dims[axis] < lengths[own])
                lengths[own] = inner.dims[axis];
        }
    }
}

NodeId reduction_mask(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id), *select = graph_node(graph, node->operands[0]);
    Reducer reducer = node->fold.reducer;
    bool one_axis = !(node->fold.axes & (node->fold.axes - 1));
    if (select->op != OP_SELECT || (reducer_info(reducer)->needs_position && !one_axis))
        return NO_NODE;
    const Node *filler = graph_node(graph, graph_behind_views(graph, select->operands[2]));
    if (filler->op != OP_CONSTANT || type_is(filler->type, KIND_COMPLEX))
        return NO_NODE;
    double value = scalar_to_double(filler->type, filler->constant);
    bool once_is_enough =
        reducer == REDUCER_SUM ? value == 0 : reducer != REDUCER_PROD || value == 1;
    return once_is_enough ? select->operands[0] : NO_NODE;
}

// The window keeps one masked element on each axis, which stands for the rest.
bool fix_reduction(Interpreter *interpreter, NodeId id) {
    const Graph *graph = interpreter->graph;
    StridedMap whole = strided_of_node(graph, graph_node(graph, id)->operands[0]);
    StridedMap *map = &interpreter->memos[id].window->map;
    *map = whole;
    shorten_to_mask(interpreter, reduction_mask(graph, id), map->dims, 0);
    for (int axis = 0; axis < whole.rank; axis++)
        if (graph_node(graph, id)->fold.axes >> axis & 1)
            map->dims[axis] += map->dims[axis] < whole.dims[axis];
        else
            map->dims[axis] = whole.dims[axis];
    return true;
}

// ---- Slices ----

// Places a window with the shape of the node `part` in the node's first operand. Its starts are
// the operands from `first_start` on, and `starts` gets their values.
static bool place_window(Interpreter *interpreter, const Node *node, NodeId part,
                         uint32_t first_start, Window *window, Enclosure *starts) {
    StridedMap own = strided_of_node(interpreter->graph, part);
    window->map = strided_of_node(interpreter->graph, node->operands[0]);
    window->is_decided = window->is_plain = true;
    for (int axis = 0; axis < own.rank; axis++) {
        if (!read_element(interpreter, node->operands[first_start + (uint32_t)axis], 0,
                          &starts[axis]))
            return false;
        int64_t length = window->map.dims[axis];
        int64_t start = clamp((double)starts[axis].nominal.integer, -own.dims[axis], length);
        window->first[axis] = -start;
        window->end[axis] = length - start;
        window->map.dims[axis] = own.dims[axis];
        window->map.offset += start * window->map.strides[axis];
        window->is_decided &= starts[axis].exact;
        window->is_plain &= starts[axis].exact && start >= 0 && start + own.dims[axis] <= length;
    }
    return true;
}

bool fix_slice(Interpreter *interpreter, NodeId id) {
    Enclosure starts[MAX_RANK];
    return place_window(interpreter, graph_node(interpreter->graph, id), id, 1,
                        interpreter->memos[id].window, starts);
}

bool window_reaches(const Window *window, int64_t index) {
    int64_t coordinates[MAX_RANK] = {0};
    strided_coordinates(&window->map, index, coordinates);
    for (int axis = 0; axis < window->map.rank; axis++)
        if (coordinates[axis] < window->first[axis] || coordinates[axis] >= window->end[axis])
            return false;
    return true;
}

// ---- Updates ----

static bool write_masked(Interpreter *interpreter, Type type, HeldArray *array, int64_t index,
                         const Enclosure *mask, const Enclosure *value) {
    if (mask->exact)
        return !mask->nominal.integer || held_write(&interpreter->pool, array, index, value);
    Enclosure either =
        enclosure_either(type, mask->nominal.integer, value, held_read(array, index));
    return held_write(&interpreter->pool, array, index, &either);
}

// Writes the elements of the patch that `wanted` lists through the window.
static bool write_patch(Interpreter *interpreter, const Node *node, const Window *window,
                        const StridedMap *wanted, HeldArray *array) {
    Enclosure *values = interpreter->batch_values, *masks = values + MOST_BATCH;
    Enclosure always = exact_integer(MJIT_BOOL, 1);
    bool has_mask = node->op == OP_DYNAMIC_UPDATE;
    for (int64_t next = 0, end = strided_elements(wanted); next < end;) {
        int count = 0;
        while (next < end && count < MOST_BATCH)
            interpreter->batch[count++] = next++;
        strided_offsets(wanted, interpreter->batch, count, interpreter->batch);
        if (!within_limits(interpreter) ||
            !read_batch(interpreter, node->operands[UPDATE_PATCH], count, values) ||
            (has_mask && !read_batch(interpreter, node->operands[UPDATE_MASK], count, masks)))
            return false;
        for (int i = 0; i < count; i++) {
            int64_t index = interpreter->batch[i];
            if ((window->is_plain || window_reaches(window, index)) &&
                !write_masked(interpreter, node->type, array, strided_offset(&window->map, index),
                              has_mask ? &masks[i] : &always, &values[i]))
                return false;
        }
        interpreter->work += 3 * count + LEAST_BATCH;
    }
    return true;
}

// Where the bounds leave a start undecided, nothing is known of any element that the patch may
// reach.
static bool forget_reach(Interpreter *interpreter, NodeId id, const Enclosure *starts,
                         const int64_t *lengths, HeldArray *array) {
    StridedMap reach = strided_of_node(interpreter->graph, id);
    Type type = graph_node(interpreter->graph, id)->type;
    for (int axis = 0; axis < reach.rank; axis++) {
        int64_t first = clamp(starts[axis].low, 0, reach.dims[axis]);
        int64_t end = clamp(starts[axis].high + (double)lengths[axis], first, reach.dims[axis]);
        reach.offset += first * reach.strides[axis];
        reach.dims[axis] = end - first;
    }
    for (int64_t i = 0, count = strided_elements(&reach); i < count; i++) {
        int64_t index = strided_offset(&reach, i);
        Enclosure value = enclosure_unbounded(type, *held_read(array, index));
        if (!held_write(&interpreter->pool, array, index, &value))
            return false;
    }
    interpreter->work += 3 * strided_elements(&reach);
    return true;
}

static Window window_of_update(const Graph *graph, const Node *node, const StridedMap *patch) {
    Window window = {strided_of_node(graph, node->operands[0]), .is_decided = true,
                     .is_plain = true};
    for (int axis = 0; axis < patch->rank; axis++) {
        window.map.offset +=
            size_peek(graph->sizes, node->map[axis].start) * window.map.strides[axis];
        window.map.strides[axis] *= patch->dims[axis] > 1 ? node->map[axis].step : 0;
        window.map.dims[axis] = patch->dims[axis];
    }
    return window;
}

bool hold_update(Interpreter *interpreter, NodeId id) {
    const Node *node = graph_node(interpreter->graph, id);
    NodeId patch = node->operands[UPDATE_PATCH];
    StridedMap wanted = strided_of_node(interpreter->graph, patch);
    Enclosure starts[MAX_RANK];
    Window window;
    if (node->op == OP_UPDATE) {
        window = window_of_update(interpreter->graph, node, &wanted);
    } else {
        if (!place_window(interpreter, node, patch, UPDATE_STARTS, &window, starts))
            return false;
        shorten_to_mask(interpreter, node->operands[UPDATE_MASK], wanted.dims, 0);
    }
    HeldArray array;
    bool done = read_whole(interpreter, node->operands[UPDATE_BASE], &array) &&
                write_patch(interpreter, node, &window, &wanted, &array) &&
                (window.is_decided || interpreter->nominal_only ||
                 forget_reach(interpreter, id, starts, wanted.dims, &array));
    hold(interpreter, id, array);
    return done;
}
