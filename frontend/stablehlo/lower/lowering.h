// Lowering runs a module's entry function, except that an operation adds nodes to the graph instead
// of computing. So calls are inlined by simply running them, and every length is a Size, whether or
// not the text gives it. The parser checks no operation. Each checks its own operands here, with
// guards where their lengths are not literal. Any function may fail: it then gives NO_NODE or
// zeros.
#ifndef MJIT_FRONTEND_STABLEHLO_LOWER_LOWERING_H
#define MJIT_FRONTEND_STABLEHLO_LOWER_LOWERING_H

#include "frontend/numpy/library.h"
#include "frontend/stablehlo/limits.h"
#include "frontend/stablehlo/syntax/module.h"
#include "ir/linear.h"
#include "support/bits.h"

typedef struct Lowering {
    Arena *arena; // for what ends with lowering
    Graph *graph;
    const Module *module;
    const Source *source;
    ParsedLibrary library;
    bool default_is_tf32; // as in ProgramOptions
    NodeId region;        // of the innermost loop, or NO_NODE
    NodeId predicate; // whether the branches within that loop lead here; NO_NODE if they always do
    NodeId last_notice; // or a constant
    int depth;
    int64_t steps;
} Lowering;

// One call of a function.
typedef struct Frame {
    const Function *function;
    NodeId *values;
} Frame;

// One operation, as it is being lowered.
typedef struct Site {
    Lowering *lowering;
    Graph *graph;
    Sizes *sizes;
    const Frame *frame;
    const Operation *operation;
    const NodeId *in;
    uint32_t count; // of operands
    NodeId *out;
} Site;

enum { ANY_COUNT = -1 };

// A row of the table in operations.c.
typedef struct OperationKind {
    const char *name;
    void (*lower)(const Site *s);
    int operands, results, regions;
    Op op; // for `lower`; an elementwise operation is this for the types that it takes
    const char *library;       // a function of frontend/numpy/library/, for the other types
    TypeKind takes;            // by the first operand; 0 is any
    const char *attributes[4]; // the integers that a routine of the library takes
} OperationKind;

FindKind find_operation;

// Distinct axes, in the order given.
typedef struct Axes {
    int count, at[MAX_RANK];
    uint32_t set;
} Axes;

// One for each axis of something, or two for a padding.
typedef struct AxisSizes {
    Size at[2 * MAX_RANK];
} AxisSizes;

static inline bool halted(const Site *s) {
    return failed(s->graph->arena->error);
}

static inline Shape shape_at(const Site *s, NodeId id) {
    return graph_node(s->graph, id)->shape;
}

static inline int rank_at(const Site *s, NodeId id) {
    return graph_node(s->graph, id)->shape.rank;
}

static inline Type type_at(const Site *s, NodeId id) {
    return graph_node(s->graph, id)->type;
}

static inline const TensorType *declared_result(const Site *s, uint32_t index) {
    return &s->frame->function->types.items[s->operation->first_result + index];
}

static inline NodeId apply1(const Site *s, Op op, NodeId a) {
    return graph_apply(s->graph, op, a, NO_NODE, NO_NODE);
}

static inline NodeId apply2(const Site *s, Op op, NodeId a, NodeId b) {
    return graph_apply(s->graph, op, a, b, NO_NODE);
}

// The condition may be a scalar.
static inline NodeId choose(const Site *s, NodeId condition, NodeId yes, NodeId no) {
    Shape shape = shape_at(s, yes);
    return yes == no ? yes
                     : graph_apply(s->graph, OP_SELECT,
                                   graph_broadcast(s->graph, condition, &shape), yes, no);
}

// NO_NODE is a condition that always holds.
static inline NodeId conjoined(const Site *s, NodeId a, NodeId b) {
    return a && b ? apply2(s, OP_AND, a, b) : a ? a : b;
}

static inline NodeId uniform(const Site *s, Type type, const Shape *shape, int64_t value) {
    return graph_filled(s->graph, type, shape, scalar_from_integer(type, value));
}

static inline NodeId number_like(const Site *s, NodeId like, int64_t value) {
    Shape shape = shape_at(s, like);
    return uniform(s, type_at(s, like), &shape, value);
}

static inline NodeId size_like(const Site *s, NodeId like, Size size) {
    Shape shape = shape_at(s, like);
    return graph_broadcast(s->graph, graph_size(s->graph, size), &shape);
}

// ---- lower.c: running functions and regions ----

// Each is false after any failure. The message follows the operation's name.
bool decline(const Site *s, const char *code, const char *format, ...) PRINTF_LIKE(3);
bool require(const Site *s, bool holds, const char *otherwise);
bool require_alike(const Site *s, NodeId a, NodeId b); // in type and shape
bool require_shape(const Site *s, NodeId id, const Shape *shape);
bool require_scalar(const Site *s, NodeId id, TypeKind kinds);
const char *node_text(const Site *s, NodeId id); // "f32[3, 4]"

// A region of the site's own function, or the body of another.
typedef struct Callee {
    const Function *function; // null for a region
    const Body *body;
} Callee;

Callee region_at(const Site *s, uint32_t index);
Callee function_named(const Site *s, const char *attribute); // its body is null on failure
Type argument_type(const Site *s, Callee callee, uint32_t index);
// Gives `result_count` nodes, or null.
NodeId *run_callee(const Site *s, Callee callee, const NodeId *arguments, uint32_t count,
                   uint32_t result_count);
// Holds a value against a declared type, and gives it that type's literal lengths. `role` leads up
// to the value in an error.
NodeId conformed(const Site *s, NodeId value, const TensorType *type, const char *role);
void give_results(const Site *s, const NodeId *results); // which are null after a failure
NodeId *new_nodes(const Site *s, size_t count);          // null on failure
// Lowers the site as another kind of operation.
void lower_as(const Site *s, const OperationKind *kind);

// Calls a function of the library, and puts its results in `s->out`.
void call_library(const Site *s, const char *function, const NodeId *arrays, uint32_t array_count,
                  const int64_t *integers, uint32_t integer_count);
NodeId library_value_of(const Site *s, const char *function, const NodeId *arrays, uint32_t count);

// ---- attributes.c. A default of REQUIRED makes an absent one an error ----

#define REQUIRED INT64_MIN

const Attribute *attribute_named(const Site *s, const char *name); // or null
int64_t integer_attribute(const Site *s, const char *name, int64_t otherwise);
const char *word_attribute(const Site *s, const char *name); // empty if it is absent
int axis_attribute(const Site *s, const char *name, int rank, int64_t otherwise);
Axes axes_attribute(const Site *s, const char *name, int rank); // none if it is absent
// `count` integers of at least `least`. An operation's dynamic twin has an operand in the place of
// the attribute: it is taken from `s->in[operand]` if there is one.
AxisSizes sizes_attribute(const Site *s, const char *name, uint32_t operand, int count,
                          int64_t least, int64_t otherwise);
enum { NO_OPERAND = INT32_MAX };
// The first result's shape, from its type or else from that operand.
Shape result_shape(const Site *s, uint32_t operand);

// ---- known.c ----

// Whether an element of an integer or bool array follows from constants and sizes alone. Its
// position counts in C order. It may leave guards.
bool known_element(const Site *s, NodeId id, int64_t position, Size *value);

// ---- build.c: small pieces of graph ----

NodeId as_index(const Site *s, NodeId integers); // i64, saturating
NodeId clamped(const Site *s, NodeId index, Size most);
bool is_empty(const Site *s, const Shape *shape);
bool require_size(const Site *s, const Shape *shape);
NodeId sliced(const Site *s, NodeId x, int axis, Size start, Size length, int64_t step);
// Each axis of the result is a group of the operand's, merged in the order given.
NodeId regrouped(const Site *s, NodeId x, const Axes *groups, int count);
Axes other_axes(uint32_t set, int rank);

// Adds an axis to an index space, and gives its number; but one of length 1 is NO_AXIS.
int add_axis(const Site *s, Shape *space, Size length);
void move_along(LinearIndex *index, int axis, Size step);
NodeId linear_node(const Site *s, const Shape *space, const LinearIndex *index);
// result[i] = source[indices[0](i), indices[1](i), ...]. It is a view if it can be.
NodeId read_linear(const Site *s, NodeId source, const Shape *space, const LinearIndex *indices);

// ---- formula.c: a region on scalars, applied to whole arrays ----

// The region, lowered on placeholders. Since nodes are interned, a pattern is matched by comparing
// ids, however the text spelled it and through whatever calls.
typedef struct Formula {
    const NodeId *arguments, *results;
    uint32_t argument_count, result_count;
    NodeId end; // all of its nodes come before this
} Formula;

NodeId placeholder(const Site *s, Type type);
bool trace_formula(const Site *s, Callee callee, uint32_t argument_count, uint32_t result_count,
                   Formula *formula);
// The value of one of its nodes, for arrays of one shape in the place of its arguments.
NodeId apply_formula(const Site *s, const Formula *formula, NodeId node, const NodeId *arrays);
// A combiner takes n earlier values and n later ones, and gives n of the same types.
bool trace_combiner(const Site *s, Callee callee, uint32_t n, Formula *combiner);
NodeId *combine(const Site *s, const Formula *combiner, const NodeId *earlier, const NodeId *later);
// The operation that makes the result `index` of its own two arguments, or OP_INVALID.
Op combiner_op(const Site *s, const Formula *combiner, uint32_t index);

// ---- shape.c ----

typedef struct Padding {
    Size low, high;
    int64_t interior;
} Padding;

NodeId with_padding(const Site *s, NodeId x, NodeId value, const Padding *paddings);
// These clamp their starts, which are i64 scalars. A mask may be NO_NODE.
NodeId window_at(const Site *s, NodeId x, const NodeId *starts, const Shape *shape);
NodeId replaced_at(const Site *s, NodeId base, NodeId patch, NodeId mask, const NodeId *starts);

// ---- window.c ----

// Along one axis.
typedef struct WindowAxis {
    Size length, stride, dilation;
    Padding padding;
} WindowAxis;

Size window_count(const Site *s, const WindowAxis *window, Size padded_length);

// ---- reduce.c ----

// These fold or scan the arrays, and join the first values, which are scalars. Null on failure.
NodeId *fold_arrays(const Site *s, const Formula *combiner, const NodeId *arrays,
                    const NodeId *initials, uint32_t axes);
NodeId *scan_arrays(const Site *s, const Formula *combiner, const NodeId *arrays,
                    const NodeId *initials, int axis);
// Without first values, over a last axis that is not empty.
NodeId *fold_last_axis(const Site *s, const Formula *combiner, const NodeId *arrays);
NodeId with_axes_last(const Site *s, NodeId x, uint32_t axes); // and merged into one
bool counts_along(const Site *s, NodeId id, int axis);         // it is an iota of integers
// Checks n arrays and their n first values, and gives them in the combiner's types.
NodeId *fold_operands(const Site *s, const Formula *combiner);

// ---- indexing.c ----

// As the operands of graph_scatter, with a base and updates for each of the combiner's results.
typedef struct Scattering {
    NodeId *bases; // which get the results
    const NodeId *updates, *indices;
    NodeId mask;
    bool is_distinct;
} Scattering;

void scatter_arrays(const Site *s, const Formula *combiner, const Scattering *scattering);

// ---- elementwise.c ----

// Signed integers in IEEE 754's total order of the floats.
NodeId total_order(const Site *s, NodeId x);

// ---- The table's functions ----

typedef void Lower(const Site *s);

Lower lower_elementwise, lower_bool_or_number, lower_divide, lower_remainder, lower_sign,
    lower_shift_right_logical, lower_shift_right_arithmetic, lower_part, lower_compare,
    lower_select, lower_clamp, lower_convert, lower_bitcast, lower_reduce_precision, lower_map;
Lower lower_constant, lower_identity, lower_iota, lower_broadcast, lower_reshape, lower_transpose,
    lower_reverse, lower_slice, lower_concatenate, lower_pad, lower_dynamic_slice,
    lower_real_dynamic_slice, lower_dynamic_update_slice, lower_dimension_size;
Lower lower_dot, lower_dot_general, lower_convolution;
Lower lower_reduce, lower_reduce_window, lower_select_and_scatter;
Lower lower_gather, lower_scatter, lower_sort, lower_top_k, lower_approximate_top_k;
Lower lower_call, lower_composite, lower_while, lower_case, lower_if;
Lower lower_fft, lower_cholesky, lower_triangular_solve, lower_routine, lower_permutation,
    lower_batch_norm;
Lower lower_check, lower_shape_assertion, lower_callback;

#endif
