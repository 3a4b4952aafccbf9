// Elaboration runs the program as Python would, except that an operation on arrays adds a node to
// the graph instead of computing. So functions are inlined by simply running them. What depends on
// the data needs more: see loop.c and branch.h, and view.h for updates in place. Any function here
// may fail: it then gives a placeholder, which all the others accept.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_ELABORATOR_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_ELABORATOR_H

#include "frontend/numpy/elaborate/interface.h"
#include "frontend/numpy/elaborate/limits.h"
#include "frontend/numpy/elaborate/object.h"
#include "frontend/numpy/library.h"

typedef struct Scope {
    NameMap variables; // of Value
    NameMap owners;    // of Scope *: where the names that are `global` or `nonlocal` live
    struct Scope *outer;
    uint32_t birth;
    bool is_comprehension;
} Scope;

typedef struct Closure {
    const Expression *definition;
    Scope *scope;
    List defaults;            // one for each parameter
    const char *library_call; // Elaborator's, where the function was defined
} Closure;

// How a statement ends. FLOW_NOWHERE means that every path has jumped or raised an error.
typedef enum Flow { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN, FLOW_NOWHERE } Flow;

// The variable in which a function keeps what it returns. No program can name it.
#define RETURNED "(returned)"

// A variable, or an item of a list.
typedef struct Place {
    Object *value;
    uint32_t birth;
    const Object *shadowed; // what its name means while it is unbound, or null
} Place;

// An entry of the trail (trail.h): a place and its value, or a storage and its value's node.
typedef struct Change {
    Place place;
    Storage *storage;
    Object value;
} Change;
typedef VEC(Change) Changes;

// The way that the program has taken within the innermost region.
typedef struct Path {
    NodeId predicate;  // whether it is really taken; NO_NODE if it always is
    uint32_t boundary; // the clock when it began; 0 outside all regions and branches
} Path;

// A path that has jumped, and has not landed yet (branch.h).
typedef struct Exit {
    Flow kind;
    NodeId predicate;
    uint32_t clock;
    Changes variables, storages; // those that have changed, as they were then
} Exit;

// Of a region that is being built. It counts from 0 to `last`, which a `while` lacks.
typedef struct Counter {
    const struct Counter *outer;
    NodeId region, node, last;
    int depth;
    uint32_t birth; // what is older lives outside the loop
} Counter;

// A list or a dict that may not change, and the loop that made it so (container.h).
typedef struct Frozen {
    const void *identity;
    const Statement *blame;
} Frozen;

// How many integers, and how many floats, a loop can keep for the message of a failed check.
enum { KEPT_VALUES = 4 };

typedef struct BuiltLoop {
    NodeId node;
    const Statement *statement;
    NodeId count; // of a `for`
} BuiltLoop;

typedef VEC(const Statement *) Statements;

typedef struct Elaborator {
    Arena *arena; // for what ends with elaboration
    const Script *script;
    ParsedLibrary *library;
    Graph *graph;
    Sizes *sizes;
    struct Bound *bound; // one for each of the program's externals
    Scope *globals, *scope;
    Expressions chain; // evaluate's stack
    Object compared;   // the right side of the latest operator, for a < b < c
    int depth;
    int64_t steps, steps_taken_back;
    NodeId first_variable; // of the gradients whose functions are being elaborated, or NO_NODE
    // For loops and branches:
    Path path;
    Changes trail;
    uint32_t clock;
    uint32_t horizon; // the trail's length at the start of the innermost function or region
    VEC(Exit) exits;
    const Counter *counter;  // the innermost, or null
    NodeId enclosing_region; // of the outermost loops, when another front end calls the library
    int64_t copies;          // of the present body, from unrolling short loops
    bool drafts;             // the present pass will be taken back, so its loops need not settle
    VEC(BuiltLoop) built;
    VEC(NodeId) length_carries; // of arrays whose lengths depend on the data
    VEC(Frozen) frozen;
    VEC(Storage *) partnered; // all that have partners (partner.h)
    NameMap choices; // of int64_t: a number for each string that a path may choose (text.h)
    VEC(struct Append) appends; // to buffered lists
    const struct RoomRequest *room_request;
    const Statement *buffering_loop; // the latest that made a list buffered, and could be unrolled
    Statements blamed;               // loops that kept an earlier elaboration from succeeding
    const Statement *blame;          // the loop behind the present failure, if any
    // For printing, and errors at run time:
    Storage last_notice;
    Storage failed_check, failed_values[2][KEPT_VALUES]; // the first within the outermost loop
    VEC(struct Check) checks;                            // those within it, numbered from 1
    Storage overflowed; // whether an exact integer has outgrown 64 bits
    // For errors:
    Span focus;
    const Expression *outermost_call;
    const char *operation;
    bool may_advise;
    // The library function that the program called, while the library's text runs; else null. The
    // focus then stays on that call.
    const char *library_call;
    NodeId library_predicate; // of the path on which it was called
} Elaborator;

static inline bool stopped(const Elaborator *e) {
    return failed(e->arena->error);
}

// ---- elaborate.c: errors and limits ----

// Makes `expression` the origin of new nodes, and the place that errors point at.
void point_at(Elaborator *e, const Expression *expression);
void point_at_span(Elaborator *e, Span span);
// Both give NO_VALUE. `advise` adds what to write instead to the refusal just before it.
Object refuse(Elaborator *e, const char *code, const char *format, ...) PRINTF_LIKE(3);
Object advise(Elaborator *e, const char *format, ...) PRINTF_LIKE(2);
// Refuses what unrolling might allow. `blame` is the finished loop that is the cause, or null.
Object refuse_varying(Elaborator *e, const Statement *blame, const char *message);
void forget_refusal(Elaborator *e);
int times_blamed(const Elaborator *e, const Statement *loop);
// These are false after any failure. The caller of `descend` decrements `depth` when it is done.
bool spend_steps(Elaborator *e, Integer steps);
bool descend(Elaborator *e);

// ---- structure.c ----

void write_structure(Elaborator *e, Text *json);

// ---- inputs.c ----

void bind_arguments(Elaborator *e, int input_count);
bool external_is_bound(const Elaborator *e, const External *external);
const Object *known_external(const Elaborator *e, const char *name); // null if it has no value yet
// Its binding, or else its default. Null after a failure.
Object *external_value(Elaborator *e, const External *external);

// ---- statement.c ----

Flow execute(Elaborator *e, const Block *block);
void assign(Elaborator *e, const Expression *target, Object value);

// ---- loop.c ----

Flow execute_loop(Elaborator *e, const Statement *statement);
void note_return(Elaborator *e, Object value);
// A finished loop that a scalar is computed from, or null.
const Statement *loop_behind(const Elaborator *e, NodeId node);
// Whether there is one, and it may have too many steps to be unrolled by choice.
bool has_long_loop_behind(Elaborator *e, NodeId node);

// ---- iterate.c ----

typedef enum IteratorKind {
    ITERATOR_RANGE,
    ITERATOR_ENUMERATE,
    ITERATOR_ZIP,
    ITERATOR_REVERSED,
    ITERATOR_GENERATOR,
    ITERATOR_REST,   // of its source, from `start` on
    ITERATOR_VALUES, // of a dict
    ITERATOR_ITEMS,
    ITERATOR_BUFFERED, // over a buffered list (buffered_list.h)
    ITERATOR_ONCE      // what a program holds of any but a range and a dict's views
} IteratorKind;

typedef struct Iterator {
    IteratorKind kind;
    NodeId count;       // any negative one means 0
    Object start, step; // of the numbers of a range or an enumeration
    List sources;
    Closure generator;
    Place rest; // of ITERATOR_ONCE: an iterable of the items that it has not given yet
} Iterator;

Object iterator_value(Elaborator *e, const Iterator *iterator);
Object single_use(Elaborator *e, Object iterable);
// Gives any iterable's items as something that can be read by position. An iterator is then of no
// further use, unless `exhaust` says that all of them were taken.
Object take_items(Elaborator *e, Object iterable);
void exhaust(Elaborator *e, Object iterable);
// These take what take_items gave.
NodeId iterable_count(Elaborator *e, Object iterable);
Object iterable_item(Elaborator *e, Object iterable, Object position);
bool needs_position(Object iterable); // while compiling, to pick from a sequence
// These take any value.
bool next_item(Elaborator *e, Object iterator, Object *item); // false if there is none
List items_of(Elaborator *e, Object value);
Object listed(Elaborator *e, Object value);      // an iterator as a sequence
Object as_argument(Elaborator *e, Object value); // the same, but a buffered list as an array
Object storable(Elaborator *e, Object value);    // as a container's item
Object evaluate_comprehension(Elaborator *e, const Expression *expression);
Object sum_generator(Elaborator *e, const Expression *generator);

// ---- branch.c: bool scalars, of which NO_NODE is one that always holds ----

NodeId truth_node(Elaborator *e, bool truth);
NodeId both_hold(Elaborator *e, NodeId a, NodeId b);
NodeId negated(Elaborator *e, NodeId condition);

// ---- check.c: errors that are found as the program runs ----

// The message is `before`, an i64 `value` and `after`; the last two may be absent. `after` and
// `fix` must last as long as the graph.
typedef struct Complaint {
    const char *code, *before;
    NodeId value;
    const char *after, *fix;
} Complaint;

typedef struct Pieces Pieces;

void print_at_run_time(Elaborator *e, const Pieces *text);
void raise_at_run_time(Elaborator *e, NodeId holds, const Pieces *message);
void checks_begin(Elaborator *e); // before the outermost loop
void check_at_run_time(Elaborator *e, NodeId holds, Complaint complaint);
NodeId no_check_failed(Elaborator *e);
void report_failed_checks(Elaborator *e); // after the outermost loop

// ---- exact.c: integers that Python would not let wrap ----

// Takes the weak result of an operation.
Object keep_exact(Elaborator *e, Op op, const Object *operands, Object result);
bool unroll_if_short(Elaborator *e);
bool surely_holds(Elaborator *e, Type type, Object value);
void check_narrowing(Elaborator *e, Object value, Type type);

// ---- rehearse.c: running loops of scalars while compiling ----

// Refuses the program, and blames a loop, if an exact integer is sure to overflow.
void foresee_overflow(Elaborator *e);
// The value of a length that `for` loops work out from scalars alone, which it compiles in.
bool foresee_length(Elaborator *e, NodeId node, Size *length);
// For each node, whether `root` depends on it. Null on failure.
bool *find_ancestors(Elaborator *e, Arena *arena, NodeId root);

// ---- expression.c ----

Object evaluate(Elaborator *e, const Expression *expression);
Object evaluate_lazily(Elaborator *e, const Expression *expression);    // may give an iterator
Object evaluate_condition(Elaborator *e, const Expression *expression); // for its truth alone
Object evaluate_index(Elaborator *e, const Expression *expression, Object subject);
void evaluate_item(Elaborator *e, const Expression *item, List *into); // spreads a starred one
Object evaluate_operator(Elaborator *e, const Expression *expression, Object left);
Scope *scope_new(Elaborator *e, Scope *outer);
void declare_owner(Elaborator *e, const char *name, bool is_global);
void set_variable(Elaborator *e, const char *name, Object value);
Object *find_variable(Elaborator *e, const char *name); // null if there is none
Object read_name(Elaborator *e, const char *name);

// ---- call.c ----

typedef struct Keyword {
    const char *name;
    Object value;
    const Expression *place; // for errors; it may be null
} Keyword;

typedef struct CallArguments {
    List positional;
    VEC(Keyword) keywords;
} CallArguments;

Object call_value(Elaborator *e, Object function, const Expression *expression);
Object call_with(Elaborator *e, Object function, CallArguments arguments);
// Calls one of the library's functions by its full name, such as "list.extend".
Object call_in_library(Elaborator *e, const char *name, List arguments);

// ---- object.c ----

Object array_value(Elaborator *e, NodeId node);
Object weak_value(Elaborator *e, NodeId scalar); // as one of Python's numbers
NodeId apply_to_nodes(Elaborator *e, Op op, NodeId a, NodeId b);
NodeId zeros_node(Elaborator *e, Type type, const Shape *shape);
Object constant_value(Elaborator *e, Type type, Scalar constant); // weak
Object real_value(Elaborator *e, double real);                    // weak
Object weak_size(Elaborator *e, Size size);
Object sequence_new(Elaborator *e, ValueKind kind);
void sequence_add(Elaborator *e, Object sequence, Object item);
Object sequence_of(Elaborator *e, ValueKind kind, List items); // a copy of them
Object slice_value(Elaborator *e, Object start, Object stop, Object step);
// A sequence's items; anything else is the only item.
List items_or_one(Elaborator *e, Object value);
// A value that is None unless the weak bool `presence` holds. The other three take any value.
Object optional_value(Elaborator *e, Object presence, Object value);
Object presence_of(Object value);
Object if_present(Object value);
Object require_present(Elaborator *e, Object value);
// The operand of arithmetic: a sequence becomes an array, and what is no number is refused.
Object as_number(Elaborator *e, Object value);
Object as_array(Elaborator *e, Object value); // strong too
Type as_type(Elaborator *e, Object value, Type otherwise);
const char *describe(Elaborator *e, Object value); // "f32[3, 4]", "a tuple"

// ---- weak.c: integers and conditions that are known without running anything ----

// NO_VALUE, without an error, when the result is neither a literal nor a size.
Object weak_integer_apply(Elaborator *e, Op op, Object a, Object b);
// -1 if a weak integer is below the type's range, 1 if it is above, else 0.
int weak_integer_excess(Elaborator *e, Object value, Type type);
// Whether it is a scalar that cannot be known while compiling.
bool is_computed(Elaborator *e, Object value);
// `what` names the value in errors. All but the first compile it in.
Size as_size(Elaborator *e, Object value, const char *what);
int64_t as_integer(Elaborator *e, Object value, const char *what);
Scalar pin_value(Elaborator *e, Object value, const char *what); // of a VALUE_ARRAY
double as_real(Elaborator *e, Object value, const char *what);
bool as_condition(Elaborator *e, Object value);

// ---- promote.c: NumPy's rules for types ----

Type wider_type(Type a, Type b); // by their bytes alone
Type promote_types(Type a, Type b);
Type result_type(const Object *numbers, uint32_t count);
Type float_type_for(Type type);
bool casts_within_kind(Type from, Type to);
Object convert_value(Elaborator *e, Object value, Type type); // to a strong array
Object weaken(Elaborator *e, Object scalar);

// ---- compute.c ----

// An elementwise operation, with promotion and broadcasting. It is weak if all its operands are.
Object compute(Elaborator *e, Op op, const Object *operands);
Object unary(Elaborator *e, Op op, Object a);
Object binary(Elaborator *e, Op op, Object a, Object b);
Object select_where(Elaborator *e, Object condition, Object a, Object b);

// ---- shapes.c ----

Shape shape_of(const Elaborator *e, Object value);
const char *shape_text(Elaborator *e, const Shape *shape);
void shape_insert(Elaborator *e, Shape *shape, int axis, Size dim);
bool shape_within_limits(Elaborator *e, const Shape *shape);
Size as_dim(Elaborator *e, Object value);
Shape as_shape(Elaborator *e, Object value);
int as_axis(Elaborator *e, Object value, int rank);
uint32_t as_axes(Elaborator *e, Object value, int rank); // a bit for each; None is all of them
// Widens `shape` by NumPy's rule. False, without an error, if the two do not fit.
bool broadcast_with(Elaborator *e, Shape *shape, const Shape *other);
Object broadcast_to(Elaborator *e, Object array, const Shape *shape);
// These five give views, in NumPy's sense.
Object view_through(Elaborator *e, Object array, const Shape *shape, const AxisMap *map);
Object reshape(Elaborator *e, Object array, const Shape *shape);
Object insert_axes(Elaborator *e, Object array, uint32_t axes); // a bit for each axis of the result
Object permute(Elaborator *e, Object array, const int *order);
Object flatten(Elaborator *e, Object array);
Object iota(Elaborator *e, const Shape *shape, int axis);
Object concatenate(Elaborator *e, List parts, Object axis, bool on_new_axis, Type type);

// ---- index.c ----

Object index_value(Elaborator *e, Object subject, Object index);
// The view that array[index] = ... writes to. None if the index picks elements by a list, an
// array or a mask.
Object index_target(Elaborator *e, Object array, Object index);
void store_in_view(Elaborator *e, Object view, Object patch);

// ---- pick.c ----

// Gives the index with an array of indices in the place of a slice whose step is computed.
Object with_steps_spelled_out(Elaborator *e, Object array, Object index);
void store_picked(Elaborator *e, Object array, Object index, Object values);
// NumPy's ufunc.at, in which every one of equal indices counts.
void combine_at(Elaborator *e, Op combine, Object array, Object index, Object values);
Object nonzero(Elaborator *e, Object array);
bool checks_bounds(const Elaborator *e); // an array index out of range is an error here
Object as_indices(Elaborator *e, Object indices);
// Indices of any integer type as i64, with the negative ones counted from the end.
Object wrap_indices(Elaborator *e, Object indices, Object length);
// `indices` has an array for each axis of the source; each is broadcast to `shape`.
Object gather(Elaborator *e, Object source, const Object *indices, const Shape *shape);

#endif
