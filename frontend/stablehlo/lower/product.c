// dot_general and convolution. Each is one multiplication, over an index space that has the
// result's axes and then the summed ones, and one sum. The planner knows a product by that
// structure.
#include "frontend/stablehlo/lower/lowering.h"

#include <string.h>

typedef struct Contraction {
    NodeId operands[2];
    Shape space, result;
    int kept; // the leading axes of the space, which are not summed
    LinearIndex indices[2][MAX_RANK];
} Contraction;

// Whether each side has an axis of its own, and they share a sum. XLA lowers the precision of no
// other product, since it would gain nothing.
static bool multiplies_matrices(const Contraction *c) {
    uint32_t moves[2] = {0};
    for (int side = 0; side < 2; side++)
        for (int own = 0; own < MAX_RANK; own++)
            for (int axis = 0; axis < c->kept; axis++)
                moves[side] |= c->indices[side][own].steps[axis] != SIZE_ZERO ? bit(axis) : 0;
    return c->kept < c->space.rank && (moves[0] & ~moves[1]) && (moves[1] & ~moves[0]);
}

// A factor is rounded to the type that a dot's algorithm names, unless that takes several passes.
// Without an algorithm, a context may let all but the HIGHEST precision be TF32's.
// The rounding comes last, where the schedule for tensor cores looks for it.
static NodeId read_factor(const Site *s, const Contraction *c, int side) {
    NodeId x = read_linear(s, c->operands[side], &c->space, c->indices[side]);
    const char *name = word_attribute(s, side ? "rhs_precision_type" : "lhs_precision_type");
    const char *precision = word_attribute(s, "precision_config");
    if (!*name && s->lowering->default_is_tf32 && strcmp(precision, "HIGHEST") != 0 &&
        multiplies_matrices(c))
        name = "tf32";
    if (strncmp(name, "f8", 2) == 0)
        decline(s, "unsupported", "in the type %s is not supported", name);
    if (integer_attribute(s, "num_primitive_operations", 1) != 1 ||
        !type_is(type_at(s, x), KIND_FLOAT))
        return x;
    if (strcmp(name, "tf32") == 0)
        return type_at(s, x) == MJIT_F32 ? apply1(s, OP_TF32, x) : x;
    return type_is(type_named(name), KIND_FLOAT) ? graph_cast(s->graph, x, type_named(name)) : x;
}

// The wider of the operands' and the result's types. Halves are accumulated in f32.
static Type accumulator_type(const Site *s) {
    Type type = declared_result(s, 0)->element;
    for (int side = 0; side < 2; side++) {
        Type own = type_at(s, s->in[side]);
        bool is_wider = type_kind(own) == type_kind(type) ? type_bytes(own) > type_bytes(type)
                        : type_is(own, KIND_INEXACT)      ? type_kind(own) > type_kind(type)
                                                          : type == MJIT_BOOL;
        type = is_wider ? own : type;
    }
    return working_type(type);
}

static NodeId contract(const Site *s, const Contraction *c) {
    Type type = accumulator_type(s), result = declared_result(s, 0)->element;
    if (halted(s) || is_empty(s, &c->space))
        return uniform(s, result, &c->result, 0);
    NodeId factors[2];
    for (int side = 0; side < 2; side++)
        factors[side] = graph_cast(s->graph, read_factor(s, c, side), type);
    NodeId terms = apply2(s, type == MJIT_BOOL ? OP_AND : OP_MUL, factors[0], factors[1]);
    uint32_t summed = bit(c->space.rank) - bit(c->kept);
    if (summed)
        terms =
            graph_reduce(s->graph, type == MJIT_BOOL ? REDUCER_MAX : REDUCER_SUM, terms, summed);
    return graph_reshape(s->graph, graph_cast(s->graph, terms, result), &c->result);
}

// ---- dot_general ----

enum { BATCH, FREE, CONTRACTED, ROLES };

// Adds the axes of one role, which both sides share unless they are free.
static void add_axes(const Site *s, Contraction *c, Axes axes[2][ROLES], int role, int side) {
    for (int i = 0; i < axes[side][role].count; i++) {
        int own = axes[side][role].at[i];
        int axis = add_axis(s, &c->space, shape_at(s, c->operands[side]).dims[own]);
        move_along(&c->indices[side][own], axis, SIZE_ONE);
        if (role != FREE)
            move_along(&c->indices[1][axes[1][role].at[i]], axis, SIZE_ONE);
    }
}

static bool check_pairs(const Site *s, const Axes *left, const Axes *right) {
    if (!require(s, left->count == right->count, "needs as many axes on each side"))
        return false;
    for (int i = 0; i < left->count; i++)
        if (!size_equal(s->sizes, shape_at(s, s->in[0]).dims[left->at[i]],
                        shape_at(s, s->in[1]).dims[right->at[i]]))
            return decline(s, "shape-mismatch", "cannot pair axis %d of %s with axis %d of %s",
                           left->at[i], node_text(s, s->in[0]), right->at[i],
                           node_text(s, s->in[1]));
    return true;
}

static void multiply(const Site *s, Axes axes[2][ROLES]) {
    Contraction c = {{s->in[0], s->in[1]}};
    for (int side = 0; side < 2; side++) {
        uint32_t batch = axes[side][BATCH].set, contracted = axes[side][CONTRACTED].set;
        require(s, !(batch & contracted), "cannot contract a batch axis");
        axes[side][FREE] = other_axes(batch | contracted, rank_at(s, s->in[side]));
    }
    int rank = rank_at(s, s->in[0]) + axes[1][FREE].count;
    if (!check_pairs(s, &axes[0][BATCH], &axes[1][BATCH]) ||
        !check_pairs(s, &axes[0][CONTRACTED], &axes[1][CONTRACTED]) ||
        !require(s, rank - axes[0][CONTRACTED].count <= MJIT_MAX_RANK, "would give too many axes"))
        return;
    for (int group = 0; group < 3; group++) {
        const Axes *kept = &axes[group == 2][group ? FREE : BATCH];
        for (int i = 0; i < kept->count; i++)
            c.result.dims[c.result.rank++] = shape_at(s, s->in[group == 2]).dims[kept->at[i]];
    }
    // With too many axes for one space, each side becomes a stack of matrices.
    for (int side = 0; rank > MAX_RANK && side < 2; side++) {
        c.operands[side] = regrouped(s, c.operands[side], axes[side], ROLES);
        for (int role = 0; role < ROLES; role++)
            axes[side][role] = (Axes){1, {role}};
    }
    add_axes(s, &c, axes, BATCH, 0);
    add_axes(s, &c, axes, FREE, 0);
    add_axes(s, &c, axes, FREE, 1);
    c.kept = c.space.rank;
    add_axes(s, &c, axes, CONTRACTED, 0);
    s->out[0] = contract(s, &c);
}

void lower_dot_general(const Site *s) {
    int left = rank_at(s, s->in[0]), right = rank_at(s, s->in[1]);
    multiply(s, (Axes[2][ROLES]){{axes_attribute(s, "lhs_batching_dimensions", left),
                                  {0},
                                  axes_attribute(s, "lhs_contracting_dimensions", left)},
                                 {axes_attribute(s, "rhs_batching_dimensions", right),
                                  {0},
                                  axes_attribute(s, "rhs_contracting_dimensions", right)}});
}

void lower_dot(const Site *s) {
    int last = rank_at(s, s->in[0]) - 1;
    if (require(s, last >= 0 && rank_at(s, s->in[1]) > 0, "does not take scalars"))
        multiply(s, (Axes[2][ROLES]){{[CONTRACTED] = {1, {last}, bit(last)}},
                                     {[CONTRACTED] = {1, {0}, 1}}});
}

// ---- convolution ----

// Where an array has each of its axes. The kernel's outer one is its output feature.
typedef struct ConvolutionLayout {
    int outer, feature, spatial[MAX_RANK];
} ConvolutionLayout;

// From a list such as [b, 0, 1, f]. `letters` are those of its outer axis and of its feature.
static ConvolutionLayout read_layout(const Site *s, int which, const char *letters, int rank) {
    ConvolutionLayout layout = {0};
    const Attribute *all = attribute_named(s, "dimension_numbers");
    const Attribute *list = all && all->kind == ATTRIBUTE_LIST && all->items.count == 3
                                ? &all->items.items[which]
                                : NULL;
    bool fits = list && list->kind == ATTRIBUTE_LIST && list->items.count == (uint32_t)rank;
    uint32_t seen = 0;
    for (int axis = 0; fits && axis < rank; axis++) {
        const Attribute *item = &list->items.items[axis];
        bool is_letter = item->kind == ATTRIBUTE_WORD && strlen(item->word) == 1;
        if (item->kind == ATTRIBUTE_INTEGER && item->integer >= 0 && item->integer < rank - 2) {
            layout.spatial[item->integer] = axis;
            seen |= bit(2 + (int)item->integer);
        } else if (is_letter && strchr(letters, *item->word)) {
            *(*item->word == *letters ? &layout.outer : &layout.feature) = axis;
            seen |= bit(*item->word != *letters);
        }
    }
    require(s, rank >= 2 && seen == bit(rank) - 1,
            "needs dimension numbers that name each axis once");
    return layout;
}

static Size share(const Site *s, Size whole, Size groups) {
    Size part = size_floor_div(s->sizes, whole, groups);
    require(s, size_equal(s->sizes, size_mul(s->sizes, part, groups), whole),
            "has a group count that does not divide its axis");
    return size_settle(s->sizes, part);
}

// Reads the windows, pads the input, and gives the result its spatial lengths.
static void prepare_windows(const Site *s, Contraction *c, const ConvolutionLayout *layouts,
                            WindowAxis *windows) {
    int count = c->result.rank - 2;
    AxisSizes strides = sizes_attribute(s, "window_strides", NO_OPERAND, count, 1, 1),
              edges = sizes_attribute(s, "padding", 2, 2 * count, REQUIRED, 0),
              spread = sizes_attribute(s, "lhs_dilation", NO_OPERAND, count, 1, 1),
              dilations = sizes_attribute(s, "rhs_dilation", NO_OPERAND, count, 1, 1);
    Padding paddings[MAX_RANK] = {0};
    for (int i = 0; i < count && !halted(s); i++) {
        paddings[layouts[0].spatial[i]] =
            (Padding){edges.at[2 * i], edges.at[2 * i + 1], size_pin(s->sizes, spread.at[i]) - 1};
        windows[i] = (WindowAxis){shape_at(s, s->in[1]).dims[layouts[1].spatial[i]], strides.at[i],
                                  dilations.at[i]};
    }
    NodeId input = c->operands[0];
    c->operands[0] =
        with_padding(s, input, uniform(s, type_at(s, input), &(Shape){0}, 0), paddings);
    for (int i = 0; i < count && !halted(s); i++)
        c->result.dims[layouts[2].spatial[i]] =
            window_count(s, &windows[i], shape_at(s, c->operands[0]).dims[layouts[0].spatial[i]]);
}

// Either the input's features or its batch may be split into groups. The output's features are then
// split too, and each group of them sees one group of the input.
void lower_convolution(const Site *s) {
    Shape input = shape_at(s, s->in[0]), kernel = shape_at(s, s->in[1]);
    int rank = input.rank;
    ConvolutionLayout layouts[] = {read_layout(s, 0, "bf", rank),
                                   read_layout(s, 1, "oi", kernel.rank),
                                   read_layout(s, 2, "bf", rank)};
    const ConvolutionLayout *in = &layouts[0], *weights = &layouts[1], *out = &layouts[2];
    Size feature_groups = sizes_attribute(s, "feature_group_count", NO_OPERAND, 1, 1, 1).at[0],
         batch_groups = sizes_attribute(s, "batch_group_count", NO_OPERAND, 1, 1, 1).at[0];
    bool splits_batch = batch_groups != SIZE_ONE;
    if (!require(s, kernel.rank == rank, "needs a kernel of its input's rank") ||
        !require(s, !splits_batch || feature_groups == SIZE_ONE, "cannot have both kinds of group"))
        return;
    Size groups = splits_batch ? batch_groups : feature_groups;
    Size batch = share(s, input.dims[in->outer], batch_groups),
         features = share(s, input.dims[in->feature], feature_groups),
         filters = share(s, kernel.dims[weights->outer], groups);
    require(s, size_equal(s->sizes, features, kernel.dims[weights->feature]),
            "needs a kernel with as many features as each group of its input");
    AxisSizes reversed = sizes_attribute(s, "window_reversal", NO_OPERAND, rank - 2, 0, 0);
    Contraction c = {{s->in[0], s->in[1]}, .result = {rank}};
    c.result.dims[out->outer] = batch;
    c.result.dims[out->feature] = kernel.dims[weights->outer];
    WindowAxis windows[MAX_RANK] = {0};
    prepare_windows(s, &c, layouts, windows);

    LinearIndex *x = c.indices[0], *w = c.indices[1];
    for (int axis = 0; axis < rank && !halted(s); axis++) {
        if (axis == out->feature) {
            int group = add_axis(s, &c.space, groups);
            move_along(&x[splits_batch ? in->outer : in->feature], group,
                       splits_batch ? batch : features);
            move_along(&w[weights->outer], group, filters);
            move_along(&w[weights->outer], add_axis(s, &c.space, filters), SIZE_ONE);
            continue;
        }
        int place = add_axis(s, &c.space, c.result.dims[axis]);
        if (axis == out->outer)
            move_along(&x[in->outer], place, SIZE_ONE);
        for (int i = 0; i < rank - 2; i++)
            if (axis == out->spatial[i])
                move_along(&x[in->spatial[i]], place, windows[i].stride);
    }
    c.kept = c.space.rank;
    // The sum goes through the input's axes in their own order.
    for (int axis = 0; axis < rank && !halted(s); axis++) {
        if (axis == in->feature) {
            int feature = add_axis(s, &c.space, features);
            move_along(&x[axis], feature, SIZE_ONE);
            move_along(&w[weights->feature], feature, SIZE_ONE);
        }
        for (int i = 0; i < rank - 2; i++) {
            if (axis != in->spatial[i])
                continue;
            int tap = add_axis(s, &c.space, windows[i].length);
            bool is_reversed = reversed.at[i] != SIZE_ZERO;
            move_along(&x[axis], tap, windows[i].dilation);
            move_along(&w[weights->spatial[i]], tap, size_constant(s->sizes, is_reversed ? -1 : 1));
            if (is_reversed)
                w[weights->spatial[i]].offset = size_offset(s->sizes, windows[i].length, -1);
        }
    }
    s->out[0] = contract(s, &c);
}
