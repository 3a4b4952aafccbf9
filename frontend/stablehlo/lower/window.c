// Sliding windows. The input is padded, and then read over an index space that has the windows'
// places and then the places within a window. A fold over the latter does the rest.
#include "frontend/stablehlo/lower/lowering.h"

// The index space, and how the padded input is read over it.
typedef struct Sliding {
    Shape space, counts;
    uint32_t within; // the axes that go through one window
    LinearIndex indices[MAX_RANK];
} Sliding;

Size window_count(const Site *s, const WindowAxis *window, Size padded_length) {
    Sizes *sizes = s->sizes;
    Size reach =
        size_is(sizes, window->length, 0)
            ? SIZE_ZERO
            : size_offset(sizes,
                          size_mul(sizes, size_offset(sizes, window->length, -1), window->dilation),
                          1);
    if (size_is(sizes, padded_length, 0) || size_less(sizes, padded_length, reach))
        return SIZE_ZERO;
    Size slack = size_sub(sizes, padded_length, reach);
    return size_settle(s->sizes,
                       size_offset(sizes, size_floor_div(sizes, slack, window->stride), 1));
}

// The dynamic twin has five operands in the place of these, from `first` on.
static bool read_windows(const Site *s, uint32_t first, WindowAxis *windows) {
    int rank = rank_at(s, s->in[0]);
    AxisSizes lengths = sizes_attribute(s, "window_dimensions", first, rank, 1, REQUIRED),
              strides = sizes_attribute(s, "window_strides", first + 1, rank, 1, 1),
              spread = sizes_attribute(s, "base_dilations", first + 2, rank, 1, 1),
              dilations = sizes_attribute(s, "window_dilations", first + 3, rank, 1, 1),
              edges = sizes_attribute(s, "padding", first + 4, 2 * rank, REQUIRED, 0);
    for (int axis = 0; axis < rank; axis++)
        windows[axis] = (WindowAxis){
            size_settle(s->sizes, lengths.at[axis]),
            strides.at[axis],
            dilations.at[axis],
            {edges.at[2 * axis], edges.at[2 * axis + 1], size_pin(s->sizes, spread.at[axis]) - 1}};
    return !halted(s);
}

static NodeId slide(const Site *s, NodeId x, NodeId outside, const WindowAxis *windows,
                    Sliding *sliding) {
    Padding paddings[MAX_RANK];
    for (int axis = 0; axis < rank_at(s, x); axis++)
        paddings[axis] = windows[axis].padding;
    x = with_padding(s, x, outside, paddings);
    Shape shape = shape_at(s, x);
    *sliding = (Sliding){.counts = shape};
    for (int axis = 0; axis < shape.rank; axis++) {
        Size count = sliding->counts.dims[axis] = window_count(s, &windows[axis], shape.dims[axis]);
        move_along(&sliding->indices[axis], add_axis(s, &sliding->space, count),
                   windows[axis].stride);
    }
    int places = sliding->space.rank;
    for (int axis = 0; axis < shape.rank; axis++)
        move_along(&sliding->indices[axis], add_axis(s, &sliding->space, windows[axis].length),
                   windows[axis].dilation);
    sliding->within = bit(sliding->space.rank) - bit(places);
    return read_linear(s, x, &sliding->space, sliding->indices);
}

// ---- reduce_window ----

// JAX writes cumsum as windows as long as the axis, over padding at one end. This finds that axis.
static int cumulative_axis(const Site *s, const WindowAxis *windows, bool *from_end) {
    Shape shape = shape_at(s, s->in[0]);
    int found = NO_AXIS;
    for (int axis = 0; axis < shape.rank; axis++) {
        WindowAxis window = windows[axis];
        Size low = window.padding.low, high = window.padding.high;
        if (window.stride != SIZE_ONE || window.dilation != SIZE_ONE || window.padding.interior)
            return NO_AXIS;
        if (window.length == SIZE_ONE && low == SIZE_ZERO && high == SIZE_ZERO)
            continue;
        *from_end = low == SIZE_ZERO;
        if (found != NO_AXIS || (!*from_end && high != SIZE_ZERO) ||
            !size_equal(s->sizes, window.length, shape.dims[axis]) ||
            !size_equal(s->sizes, size_offset(s->sizes, *from_end ? high : low, 1), window.length))
            return NO_AXIS;
        found = axis;
    }
    return found;
}

static void reverse_all(const Site *s, NodeId *arrays, uint32_t n, int axis) {
    for (uint32_t i = 0; i < n && !halted(s); i++) {
        Size length = shape_at(s, arrays[i]).dims[axis];
        arrays[i] = sliced(s, arrays[i], axis, size_offset(s->sizes, length, -1), length, -1);
    }
}

static NodeId *scan_from(const Site *s, const Formula *combiner, NodeId *operands, int axis,
                         bool from_end) {
    uint32_t n = combiner->result_count;
    reverse_all(s, operands, from_end ? n : 0, axis);
    NodeId *results = halted(s) ? NULL : scan_arrays(s, combiner, operands, operands + n, axis);
    reverse_all(s, results, from_end ? n : 0, axis);
    return results;
}

void lower_reduce_window(const Site *s) {
    uint32_t n = s->operation->result_count;
    bool is_dynamic = !s->operation->regions.count;
    Formula combiner;
    WindowAxis windows[MAX_RANK];
    if (!require(s, s->count == 2 * n + (is_dynamic ? 5 : 0), "has the wrong number of operands") ||
        !trace_combiner(s, is_dynamic ? function_named(s, "called_computations") : region_at(s, 0),
                        n, &combiner))
        return;
    NodeId *operands = fold_operands(s, &combiner);
    if (!operands || !read_windows(s, 2 * n, windows))
        return;
    bool from_end = false;
    int axis = cumulative_axis(s, windows, &from_end);
    Shape shape = shape_at(s, s->in[0]);
    if (axis != NO_AXIS && !is_empty(s, &shape)) {
        give_results(s, scan_from(s, &combiner, operands, axis, from_end));
        return;
    }
    Sliding sliding = {0};
    for (uint32_t i = 0; i < n; i++)
        operands[i] = slide(s, operands[i], operands[n + i], windows, &sliding);
    NodeId *results =
        halted(s) ? NULL : fold_arrays(s, &combiner, operands, operands + n, sliding.within);
    for (uint32_t i = 0; results && i < n; i++)
        s->out[i] = graph_reshape(s->graph, results[i], &sliding.counts);
}

// ---- select_and_scatter ----

// A combiner of values with their positions. The padding, at position -1, is never chosen.
static bool make_chooser(const Site *s, const Formula *select, Formula *chooser) {
    NodeId *x = new_nodes(s, 4), *results = new_nodes(s, 2);
    if (!results)
        return false;
    for (int i = 0; i < 4; i++)
        x[i] = placeholder(s, i % 2 ? MJIT_I64 : type_at(s, s->in[0]));
    NodeId zero = number_like(s, x[1], 0);
    NodeId prefers = apply_formula(s, select, select->results[0], (NodeId[]){x[0], x[2]});
    NodeId keeps = apply2(s, OP_OR, apply2(s, OP_LT, x[3], zero),
                          conjoined(s, apply2(s, OP_LE, zero, x[1]), prefers));
    for (int i = 0; i < 2; i++)
        results[i] = choose(s, keeps, x[i], x[2 + i]);
    *chooser = (Formula){x, results, 4, 2, s->graph->nodes.count};
    return !halted(s);
}

static bool windows_overlap(const Site *s, const WindowAxis *windows, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (windows[axis].dilation != SIZE_ONE ||
            size_less(s->sizes, windows[axis].stride, windows[axis].length))
            return true;
    return false;
}

// Each window chooses one element, by its position in C order. The source is scattered to those.
void lower_select_and_scatter(const Site *s) {
    Graph *graph = s->graph;
    NodeId x = s->in[0], source = s->in[1];
    Shape shape = shape_at(s, x), line = {1, {shape_elements(s->sizes, &shape)}};
    Formula select, chooser, combiner;
    WindowAxis windows[MAX_RANK];
    if (!trace_formula(s, region_at(s, 0), 2, 1, &select) ||
        !require_scalar(s, select.results[0], KIND_BOOL) ||
        !require_alike(s, select.arguments[0], select.arguments[1]) ||
        !require_alike(s, select.arguments[0], s->in[2]) ||
        !require(s, type_at(s, x) == type_at(s, s->in[2]),
                 "needs a first value of its input's type") ||
        !make_chooser(s, &select, &chooser) || !trace_combiner(s, region_at(s, 1), 1, &combiner) ||
        !read_windows(s, s->count, windows))
        return;
    Type type = type_at(s, combiner.results[0]);
    NodeId base = graph_broadcast(graph, graph_cast(graph, s->in[2], type), &line);
    LinearIndex position = {0};
    Size stride = SIZE_ONE;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        position.steps[axis] = stride;
        stride = size_mul(s->sizes, stride, shape.dims[axis]);
    }
    Sliding sliding;
    NodeId candidates[] = {slide(s, x, s->in[2], windows, &sliding),
                           slide(s, linear_node(s, &shape, &position),
                                 uniform(s, MJIT_I64, &(Shape){0}, -1), windows, &sliding)};
    if (!require_shape(s, source, &sliding.counts))
        return;
    if (!is_empty(s, &shape) && !is_empty(s, &sliding.counts)) {
        for (int i = 0; i < 2; i++)
            candidates[i] = with_axes_last(s, candidates[i], sliding.within);
        const NodeId *chosen = halted(s) ? NULL : fold_last_axis(s, &chooser, candidates);
        if (!chosen)
            return;
        NodeId index = graph_reshape(graph, chosen[1], &sliding.counts);
        source = graph_cast(graph, source, type);
        scatter_arrays(s, &combiner,
                       &(Scattering){&base, &source, &index, NO_NODE,
                                     !windows_overlap(s, windows, shape.rank)});
    }
    s->out[0] = graph_reshape(graph, base, &shape);
}
