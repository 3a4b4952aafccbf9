// Reads and writes through views. A view is a chain of steps that leads back to the storage, and
// windows that follow each other are composed into one.
#include "frontend/numpy/elaborate/view.h"

#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/trail.h"

typedef enum ViewKind { VIEW_WINDOW, VIEW_RESHAPE, VIEW_REAL, VIEW_IMAGINARY } ViewKind;

typedef struct View {
    ViewKind kind;
    const struct View *parent; // null for the whole storage
    Shape source;              // the parent's shape
    Window window;             // the other kinds use only its shape
    int depth;
    bool read_only; // a broadcast or a diagonal, or a view of one
    bool is_array;  // although it has no axes, as a[i, ...] is and a[i] is not
} View;

Object as_mutable(Elaborator *e, Object value) {
    if (value.kind == VALUE_ARRAY && !is_mutable(value) &&
        (value.storage = arena_new(e->arena, Storage, 1))) {
        *value.storage = (Storage){.node = value.node, .birth = e->clock};
        value.version = value.node;
    }
    return value;
}

Object with_storage(Elaborator *e, Object value) {
    if (value.kind != VALUE_ARRAY || shape_of(e, value).rank)
        return as_mutable(e, value);
    // NumPy copies an element that is picked out as a scalar.
    if ((value.view && !value.view->is_array) || value.weak) {
        value.storage = NULL;
        value.view = NULL;
    }
    return refreshed(e, value);
}

Object kept_as_view(Elaborator *e, Object value) {
    if (value.kind != VALUE_ARRAY || !value.view || shape_of(e, value).rank || e->library_call)
        return value;
    View view = *value.view;
    view.is_array = true;
    value.view = arena_copy(e->arena, &view, sizeof view);
    return value;
}

// ---- Reading ----

// The smallest block of the array that holds a window, and the window within that block.
typedef struct Box {
    Shape shape;
    NodeId starts[MAX_RANK];
    AxisMap map[MAX_RANK];
} Box;

static NodeId window_start(Elaborator *e, const Window *window, int axis, Size further) {
    NodeId start = graph_size(e->graph, size_add(e->sizes, window->map[axis].start, further));
    return window->offsets[axis] ? index_sum(e, window->offsets[axis], 1, start) : start;
}

static Box box_around(Elaborator *e, const Window *window, int rank) {
    Box box = {.shape.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        AxisMap map = window->map[axis];
        Size reach =
            map.from == NO_AXIS
                ? SIZE_ZERO
                : size_scale(e->sizes, size_offset(e->sizes, window->shape.dims[map.from], -1),
                             map.step);
        Size lowest = map.step < 0 ? reach : SIZE_ZERO;
        box.shape.dims[axis] =
            size_offset(e->sizes, size_scale(e->sizes, reach, map.step < 0 ? -1 : 1), 1);
        box.starts[axis] = window_start(e, window, axis, lowest);
        box.map[axis] = (AxisMap){map.from, size_scale(e->sizes, lowest, -1), map.step};
    }
    return box;
}

static bool has_offsets(const Window *window) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (window->offsets[axis])
            return true;
    return false;
}

// How many of the array's axes follow the window's `axis`: two on a diagonal, none in a broadcast.
static int followers(const Window *window, int rank, int axis) {
    int count = 0;
    for (int own = 0; own < rank; own++)
        count += window->map[own].from == axis;
    return count;
}

// A diagonal has no tight box, and the box of a strided overrun may start outside the array.
static bool needs_gather(const Window *window, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        AxisMap map = window->map[axis];
        if (map.from != NO_AXIS &&
            ((window->overruns && map.step != 1) || followers(window, rank, map.from) > 1))
            return true;
    }
    return false;
}

// The index along one of the array's axes, from `indices` along the window's.
static NodeId place_in_window(Elaborator *e, const Window *window, int axis, const NodeId *indices,
                              const Shape *shape) {
    AxisMap map = window->map[axis];
    NodeId start = window_start(e, window, axis, SIZE_ZERO);
    if (map.from == NO_AXIS)
        return graph_broadcast(e->graph, start, shape);
    NodeId place = indices[map.from];
    if (map.step != 1)
        place = apply_to_nodes(e, OP_MUL, place,
                               graph_broadcast(e->graph, index_constant(e, map.step), shape));
    return start == index_constant(e, 0)
               ? place
               : apply_to_nodes(e, OP_ADD, place, graph_broadcast(e->graph, start, shape));
}

static NodeId gather_window(Elaborator *e, NodeId source, const Window *window, int rank) {
    NodeId own[MAX_RANK] = {0}, places[MAX_RANK] = {0};
    for (int axis = 0; axis < window->shape.rank; axis++)
        own[axis] = graph_iota(e->graph, &window->shape, axis);
    for (int axis = 0; axis < rank; axis++)
        places[axis] = place_in_window(e, window, axis, own, &window->shape);
    return graph_gather(e->graph, source, places);
}

static NodeId read_window(Elaborator *e, NodeId source, const Window *window) {
    int rank = graph_node(e->graph, source)->shape.rank;
    bool gathers = needs_gather(window, rank);
    if (!gathers && !has_offsets(window))
        return graph_view(e->graph, source, &window->shape, window->map);
    if (shape_is_always_empty(&window->shape))
        return zeros_node(e, graph_node(e->graph, source)->type, &window->shape);
    if (gathers)
        return gather_window(e, source, window, rank);
    Box box = box_around(e, window, rank);
    NodeId block = graph_dynamic_slice(e->graph, source, box.starts, &box.shape, window->overruns);
    return graph_view(e->graph, block, &window->shape, box.map);
}

static NodeId read_step(Elaborator *e, NodeId source, const View *view) {
    if (view->kind == VIEW_WINDOW)
        return read_window(e, source, &view->window);
    if (view->kind == VIEW_RESHAPE)
        return graph_reshape(e->graph, source, &view->window.shape);
    return apply_to_nodes(e, view->kind == VIEW_REAL ? OP_REAL : OP_IMAG, source, NO_NODE);
}

Object refuse_spoiled(Elaborator *e, const Statement *blame) {
    refuse_varying(e, blame,
                   "this array may share memory with one that was updated, depending on how a loop "
                   "or a branch went");
    return advise(e, "give the other name a .copy(), or fill it in place, as in v[:] = a");
}

static NodeId read_view(Elaborator *e, const Storage *storage, const View *view) {
    if (view)
        return read_step(e, read_view(e, storage, view->parent), view);
    if (!storage->node)
        refuse_spoiled(e, storage->blame);
    return storage->node;
}

Object refreshed(Elaborator *e, Object value) {
    if (value.kind == VALUE_ARRAY && value.storage && value.version != value.storage->node) {
        value.node = read_view(e, value.storage, value.view);
        value.version = value.storage->node;
    }
    return value;
}

Object as_it_was(Elaborator *e, Object array, NodeId contents) {
    if (contents) {
        array.node = read_view(e, &(Storage){contents}, array.view);
        array.version = NO_NODE;
    }
    return array;
}

// ---- Making views ----

static Window compose_windows(Elaborator *e, const Window *inner, int rank, const Window *outer) {
    Window window = *inner;
    window.shape = outer->shape;
    window.overruns |= outer->overruns;
    window.in_range = both_hold(e, inner->in_range, outer->in_range);
    for (int axis = 0; axis < rank; axis++) {
        AxisMap own = inner->map[axis];
        if (own.from == NO_AXIS)
            continue;
        NodeId offset = inner->offsets[axis];
        window.map[axis] = compose_maps(e->sizes, own, outer->map);
        if (window.map[axis].from == NO_AXIS)
            window.map[axis].step = 1;
        if (outer->offsets[own.from])
            window.offsets[axis] = index_sum(e, offset ? offset : index_constant(e, 0), own.step,
                                             outer->offsets[own.from]);
    }
    return window;
}

static Object add_view(Elaborator *e, Object array, View view) {
    array = refreshed(e, array);
    view.source = shape_of(e, array);
    view.parent = array.view;
    if (stopped(e) || !is_mutable(array))
        return array_value(e, stopped(e) ? NO_NODE : read_step(e, array.node, &view));
    const View *last = array.view;
    view.read_only = last && last->read_only;
    for (int axis = 0; view.kind == VIEW_WINDOW && axis < view.window.shape.rank; axis++)
        view.read_only |= view.window.shape.dims[axis] != SIZE_ONE &&
                          followers(&view.window, view.source.rank, axis) != 1;
    if (last && last->kind == view.kind) {
        if (view.kind == VIEW_WINDOW)
            view.window = compose_windows(e, &last->window, last->source.rank, &view.window);
        view.source = last->source;
        view.parent = last->parent;
    }
    view.depth = view.parent ? view.parent->depth + 1 : 0;
    if (view.depth > MAX_DEPTH)
        refuse(e, "limit", "views of reshaped views are nested more than %d deep", MAX_DEPTH);
    Object result = array_value(e, read_view(e, array.storage, &view));
    result.storage = array.storage;
    result.version = array.version;
    result.view = arena_copy(e->arena, &view, sizeof view);
    return result;
}

Object view_window(Elaborator *e, Object array, const Window *window) {
    return add_view(e, array, (View){.kind = VIEW_WINDOW, .window = *window});
}

Object view_complex_part(Elaborator *e, Object array, Op part) {
    return add_view(e, array,
                    (View){.kind = part == OP_REAL ? VIEW_REAL : VIEW_IMAGINARY,
                           .window.shape = shape_of(e, array)});
}

// The strides that NumPy would give the view, if its parent is in C order.
static void window_strides(Sizes *sizes, const View *view, Size *strides) {
    Size stride = SIZE_ONE;
    for (int axis = view->source.rank - 1; axis >= 0; axis--) {
        AxisMap map = view->window.map[axis];
        if (map.from != NO_AXIS)
            strides[map.from] =
                size_add(sizes, strides[map.from], size_scale(sizes, stride, map.step));
        stride = size_mul(sizes, stride, view->source.dims[axis]);
    }
}

static bool has_leading_product(Sizes *sizes, const Shape *shape, Size wanted) {
    Size product = SIZE_ONE;
    for (int axis = 0; axis < shape->rank; axis++)
        if (size_equal(sizes, product = size_mul(sizes, product, shape->dims[axis]), wanted))
            return true;
    return false;
}

// Wherever the elements are not evenly spaced from one axis to the next, an axis of the new shape
// must end too.
static bool reshapes_in_place(Sizes *sizes, const View *view, const Shape *shape) {
    while (view && (view->kind == VIEW_REAL || view->kind == VIEW_IMAGINARY))
        view = view->parent;
    if (!view || view->kind != VIEW_WINDOW)
        return true;
    const Shape *own = &view->window.shape;
    Size strides[MAX_RANK] = {0}, leading = SIZE_ONE;
    window_strides(sizes, view, strides);
    for (int axis = 0, previous = NO_AXIS; axis < own->rank; axis++) {
        if (own->dims[axis] == SIZE_ONE)
            continue;
        if (previous != NO_AXIS &&
            !size_equal(sizes, strides[previous],
                        size_mul(sizes, strides[axis], own->dims[axis])) &&
            !has_leading_product(sizes, shape, leading))
            return false;
        leading = size_mul(sizes, leading, own->dims[axis]);
        previous = axis;
    }
    return true;
}

Object view_reshaped(Elaborator *e, Object array, const Shape *shape) {
    if (!reshapes_in_place(e->sizes, array.view, shape))
        array = array_value(e, refreshed(e, array).node);
    return add_view(e, array, (View){.kind = VIEW_RESHAPE, .window.shape = *shape});
}

// ---- Writing ----

// The graph's updates want a patch with the array's axes, each running forwards.
typedef struct Placement {
    NodeId patch;
    Shape shape;
    AxisMap map[MAX_RANK]; // into the array, but for the window's offsets
    Lengths lengths;
    bool strided;
} Placement;

static Placement place_patch(Elaborator *e, NodeId patch, const Window *window, int rank,
                             const Lengths *lengths) {
    Placement placed = {.shape.rank = rank};
    AxisMap turn[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        turn[axis] = (AxisMap){.from = NO_AXIS};
    for (int axis = 0; axis < rank; axis++) {
        AxisMap map = window->map[axis];
        placed.shape.dims[axis] = map.from == NO_AXIS ? SIZE_ONE : window->shape.dims[map.from];
        placed.map[axis] = (AxisMap){axis, map.start, 1};
        if (map.from == NO_AXIS)
            continue;
        Size skipped =
            map.step < 0 ? size_offset(e->sizes, placed.shape.dims[axis], -1) : SIZE_ZERO;
        turn[map.from] = (AxisMap){axis, skipped, map.step < 0 ? -1 : 1};
        placed.map[axis].start =
            size_add(e->sizes, map.start, size_scale(e->sizes, skipped, map.step));
        placed.map[axis].step = map.step < 0 ? -map.step : map.step;
        placed.strided |= placed.map[axis].step > 1;
        placed.lengths.along[axis] = lengths ? lengths->along[map.from] : NO_NODE;
    }
    placed.patch = graph_view(e->graph, patch, &placed.shape, turn);
    return placed;
}

// Makes a backward axis of a computed length run forwards, and gives the patch reversed to suit.
static NodeId turn_forwards(Elaborator *e, Window *window, int axis, NodeId length, NodeId patch) {
    AxisMap *map = &window->map[axis];
    NodeId last = index_offset(e, length, -1), offset = window->offsets[axis];
    window->offsets[axis] = index_sum(e, offset ? offset : index_constant(e, 0), map->step, last);
    map->step = -map->step;
    Window mirror = {window->shape, .overruns = true};
    identity_map(mirror.map);
    mirror.map[map->from].step = -1;
    mirror.offsets[map->from] = last;
    return read_window(e, patch, &mirror);
}

// Spreads a strided patch or mask over its box.
static NodeId spread(Elaborator *e, NodeId node, const Placement *placed, const Box *box) {
    AxisMap map[MAX_RANK] = {0};
    for (int axis = 0; axis < box->shape.rank; axis++)
        map[axis] = (AxisMap){axis, SIZE_ZERO, placed->map[axis].step};
    return graph_update(e->graph, zeros_node(e, graph_node(e->graph, node)->type, &box->shape),
                        node, map);
}

static NodeId write_window(Elaborator *e, NodeId base, const Window *window, NodeId patch,
                           const Lengths *lengths, NodeId when) {
    Shape whole = graph_node(e->graph, base)->shape;
    Placement placed = place_patch(e, patch, window, whole.rank, lengths);
    NodeId mask = length_mask(e, &placed.shape, &placed.lengths, UINT32_MAX);
    when = both_hold(e, when, window->in_range);
    bool is_plain = !mask && !has_offsets(window), covers_all = true;
    for (int axis = 0; axis < whole.rank; axis++)
        covers_all &= placed.shape.dims[axis] == whole.dims[axis];
    mask = both_hold(e, mask, when ? graph_broadcast(e->graph, when, &placed.shape) : NO_NODE);
    if (is_plain && covers_all)
        return mask ? graph_apply(e->graph, OP_SELECT, mask, placed.patch, base) : placed.patch;
    if (is_plain && !mask)
        return graph_update(e->graph, base, placed.patch, placed.map);
    Box box = box_around(e, window, whole.rank);
    if (placed.strided) {
        mask = mask ? mask : graph_broadcast(e->graph, truth_node(e, true), &placed.shape);
        mask = spread(e, mask, &placed, &box);
        placed.patch = spread(e, placed.patch, &placed, &box);
    }
    return graph_dynamic_update(e->graph, base, placed.patch, mask, box.starts);
}

// The parent's contents once the view holds `patch`.
static NodeId write_step(Elaborator *e, NodeId parent, const View *view, NodeId patch) {
    if (view->kind == VIEW_WINDOW)
        return write_window(e, parent, &view->window, patch, NULL, NO_NODE);
    if (view->kind == VIEW_RESHAPE)
        return graph_reshape(e->graph, patch, &view->source);
    return view->kind == VIEW_REAL
               ? apply_to_nodes(e, OP_COMPLEX, patch, apply_to_nodes(e, OP_IMAG, parent, NO_NODE))
               : apply_to_nodes(e, OP_COMPLEX, apply_to_nodes(e, OP_REAL, parent, NO_NODE), patch);
}

// A write goes into the last window of a view, and from there up through the view's parents.
typedef struct Write {
    Storage *storage;
    const View *parent;
    Window window;
    NodeId base; // what the window looks at
    NodeId when;
} Write;

// False if there is nothing to write.
static bool begin_write(Elaborator *e, Object array, Write *write) {
    const View *view = array.view;
    *write = (Write){array.storage, view, {shape_of(e, array)}};
    if (view && view->read_only && !shape_is_always_empty(&write->window.shape)) {
        refuse(e, "type-mismatch", "a broadcast or a diagonal is read-only, as in NumPy");
        advise(e, "assign to a .copy() of it");
    }
    if (array.storage && array.storage->holds_list_items) {
        refuse_varying(e, array.storage->blame,
                       "an item of a list that a loop appends to is read-only");
        advise(e, "assign to a .copy() of it");
    }
    if (stopped(e) || shape_is_always_empty(&write->window.shape))
        return false;
    identity_map(write->window.map);
    if (view && view->kind == VIEW_WINDOW) {
        write->window = view->window;
        write->parent = view->parent;
    }
    // A storage that was made under this very predicate is of no use where that is false.
    write->when = array.storage->birth < e->path.boundary ? e->path.predicate : NO_NODE;
    write->base = read_view(e, array.storage, write->parent);
    return true;
}

static void end_write(Elaborator *e, const Write *write, NodeId node) {
    Storage *storage = write->storage;
    for (const View *view = write->parent; view && !stopped(e); view = view->parent) {
        if (view->window.overruns)
            refuse_varying(e, NULL, "this part of a slice of a computed length is read-only");
        node = write_step(e, read_view(e, storage, view->parent), view, node);
    }
    set_contents(e, storage, node);
    spoil_partners(e, storage);
}

void write_array(Elaborator *e, Object array, NodeId patch) {
    Write write;
    if (!begin_write(e, array, &write))
        return;
    int rank = graph_node(e->graph, write.base)->shape.rank;
    for (int axis = 0; array.lengths && axis < rank; axis++) {
        AxisMap map = write.window.map[axis];
        if (map.from != NO_AXIS && map.step < 0 && array.lengths->along[map.from])
            patch = turn_forwards(e, &write.window, axis, array.lengths->along[map.from], patch);
    }
    end_write(e, &write,
              write_window(e, write.base, &write.window, patch, array.lengths, write.when));
}

// Whether the scatter's own test of its indices serves for this axis of the array.
static bool takes_whole_axis(Elaborator *e, const Write *write, Object array, int axis) {
    Shape whole = graph_node(e->graph, write->base)->shape;
    for (int own = 0; own < whole.rank; own++) {
        AxisMap map = write->window.map[own];
        if (map.from == axis && map.start == SIZE_ZERO && map.step == 1 &&
            !write->window.offsets[own] && whole.dims[own] == write->window.shape.dims[axis])
            return !lengths_of(array).along[axis];
    }
    return false;
}

void scatter_array(Elaborator *e, Object array, ScatterRule rule, NodeId updates, NodeId mask,
                   const NodeId *indices) {
    Write write;
    if (!begin_write(e, array, &write))
        return;
    Graph *graph = e->graph;
    Shape shape = graph_node(graph, updates)->shape;
    NodeId when = both_hold(e, write.when, write.window.in_range), places[MAX_RANK];
    mask = both_hold(e, mask, when ? graph_broadcast(graph, when, &shape) : NO_NODE);
    for (int axis = 0; axis < write.window.shape.rank; axis++) {
        if (takes_whole_axis(e, &write, array, axis))
            continue;
        NodeId length = graph_broadcast(graph, axis_length(e, array, axis), &shape);
        mask = both_hold(e, mask,
                         apply_to_nodes(e, OP_LT, graph_cast(graph, indices[axis], MJIT_U64),
                                        graph_cast(graph, length, MJIT_U64)));
    }
    int rank = graph_node(graph, write.base)->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        places[axis] = place_in_window(e, &write.window, axis, indices, &shape);
    if (rank)
        end_write(e, &write, graph_scatter(graph, rule, write.base, updates, mask, places));
    else
        refuse(e, "unsupported", "an array without axes cannot be written to through indices");
}
