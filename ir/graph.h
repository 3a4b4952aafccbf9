// The graph: typed array operations in which nothing is implicit. Nodes are interned and addressed
// by index, and a node's operands come before it, so a walk is a loop over the ids.
#ifndef MJIT_IR_GRAPH_H
#define MJIT_IR_GRAPH_H

#include "ir/notice.h"
#include "ir/reducer.h"
#include "ir/shape.h"

// Node 0 is a placeholder scalar. Builders give it after any failure, and accept it.
typedef uint32_t NodeId;
enum { NO_NODE = 0 };

// Byte offsets into the program's text; both 0 for none.
typedef struct Span {
    uint32_t begin, end;
} Span;

// How a scatter joins an update to the element that is there.
typedef struct ScatterRule {
    // ADD, MUL, MINIMUM, MAXIMUM, AND, OR or XOR. With REPLACES, the last update in C order wins.
    Op combine;
    int is_distinct; // the builder knows that no two updates reach one element
} ScatterRule;
#define REPLACES OP_INVALID

// A sort is stable, and NaN is greater than any number. Among its values, though not among its
// indices, zeros of the two signs may come in any order.
typedef struct SortRule {
    int axis;
    int descends;
    int gives_indices; // as i64, in place of the values
} SortRule;

// What the reverse pass knows of a LOOP (ir/gradient/). In a finished graph every loop is plain.
typedef enum LoopRole {
    LOOP_PLAIN,
    LOOP_COUNTED,   // a `while` that ends when a computed count is reached, if not before
    LOOP_BOUNDED,   // the same, and `count` is the most that it can be
    LOOP_SUPPLEMENT // more carries for the region's first LOOP
} LoopRole;

// An array that is written out in a program. The runtime keeps all of a program's in one block of
// the device's memory, each at its offset, which is a multiple of 16.
typedef struct ConstantArray {
    mjit_tensor tensor; // on the host, in C order, with at least one axis
    size_t offset, bytes;
} ConstantArray;

typedef struct Constants {
    VEC(const ConstantArray *) arrays;
    size_t bytes;
} Constants;

// What an INPUT that reads a constant array has in place of one of the call's arguments.
enum { CONSTANT_ARGUMENT = -2 };

typedef struct Node {
    Op op;
    Type type;
    Shape shape;
    uint32_t operand_count;
    const NodeId *operands;
    union {
        struct {          // INPUT
            int argument; // which of the call's, or CONSTANT_ARGUMENT
            const ConstantArray *array;
        };
        Scalar constant;       // CONSTANT
        Size size;             // SIZE
        int overruns;          // DYNAMIC_SLICE
        const Notice *notice;  // NOTICE
        AxisMap map[MAX_RANK]; // VIEW, UPDATE: one for each axis of the first operand
        struct {               // IOTA, CONCAT
            int axis;
            int is_stage; // asks the planner to materialise a CONCAT; a pass may lose it
        };
        struct { // REDUCE, SCAN
            Reducer reducer;
            uint32_t axes; // a bit for each; a scan has one
            int component; // of a pair
        } fold;
        ScatterRule scatter; // SCATTER
        SortRule sort;       // SORT
        struct {             // REGION, CARRY, UNSET, MARK: tells apart those that start alike
            uint32_t serial;
            int part; // of a complex carry
        } identity;
        struct { // LOOP
            Size count;
            int is_while;
            LoopRole role;
        } loop;
    };
} Node;

typedef struct Output {
    const char *name;
    NodeId node;
} Output;

typedef struct Graph {
    Arena *arena;
    Sizes *sizes;
    VEC(Node) nodes;
    VEC(Span) spans; // of each node: where the program first asked for it
    Span span;       // what new nodes get
    Table table;
    VEC(Output) outputs;
    uint32_t regions;   // made so far, here and in the graphs that this was rewritten from
    NodeId last_notice; // or NO_NODE; it is live, as an output is
} Graph;

bool graph_init(Graph *graph, Arena *arena, Sizes *sizes);

static inline const Node *graph_node(const Graph *graph, NodeId id) {
    return &graph->nodes.items[id];
}

// Interns a complete node, copying its operands. Passes use it to rebuild any node.
NodeId graph_add(Graph *graph, const Node *node);
// Drops all but the first `count` nodes.
void graph_truncate(Graph *graph, uint32_t count);

// The builders work out types and shapes but check nothing; graph_verify does that. Sizes that must
// agree need only be equal under the guards.

// An array among the call's arguments. Once complex numbers are lowered, a complex argument has
// its parts' type and a last axis of 2; so has a complex output.
NodeId graph_input(Graph *graph, int argument, Type type, const Shape *shape);
NodeId graph_constant_array(Graph *graph, const ConstantArray *array); // an INPUT too
const mjit_tensor *graph_input_tensor(const Graph *graph, const Node *input);
NodeId graph_constant(Graph *graph, Type type, Scalar value); // a scalar
NodeId graph_integer(Graph *graph, int64_t number);           // an i64 scalar
NodeId graph_size(Graph *graph, Size size);                   // the same
NodeId graph_filled(Graph *graph, Type type, const Shape *shape, Scalar value);
NodeId graph_iota(Graph *graph, const Shape *shape, int axis); // i64: each element's index there

// Operands share one shape. Those past the operation's arity are ignored.
NodeId graph_apply(Graph *graph, Op op, NodeId a, NodeId b, NodeId c);
NodeId graph_cast(Graph *graph, NodeId operand, Type type);
NodeId graph_bitcast(Graph *graph, NodeId operand, Type type);

// result[index] = operand[map(index)]: any broadcast, transpose, slice or reversal. Always in
// range.
NodeId graph_view(Graph *graph, NodeId operand, const Shape *shape, const AxisMap *map);
// By NumPy's rule; the shapes must be compatible.
NodeId graph_broadcast(Graph *graph, NodeId operand, const Shape *shape);
NodeId graph_reshape(Graph *graph, NodeId operand, const Shape *shape);

NodeId graph_concat(Graph *graph, const NodeId *operands, uint32_t count, int axis);
// `base`, except that result[map(index)] = patch[index]. The two have one rank, map[a].from is a,
// and the steps are positive.
NodeId graph_update(Graph *graph, NodeId base, NodeId patch, const AxisMap *map);
// result[index] = source[indices[0][index], indices[1][index], ...], with one i64 array for each
// axis of the source, all of one shape; an iota passes an axis through. Indices are clamped.
NodeId graph_gather(Graph *graph, NodeId source, const NodeId *indices);

// The next two take an i64 scalar for each axis, which is computed at run time. Nothing checks it:
// the builder must have clamped it, or shown from the loops that it depends on that it is in range.
//
// result[index] = source[starts + index]. With `overruns`, each start need only be between 0 and
// the axis's length, and the elements past the end have any value. That is how a slice of a
// computed length is held: at its greatest length, with a mask `iota < length` wherever it is
// reduced or stored. Loops over such a mask end at the length.
NodeId graph_dynamic_slice(Graph *graph, NodeId source, const NodeId *starts, const Shape *shape,
                           bool overruns);
// `base`, except that result[starts + index] = patch[index] wherever mask[index] holds. Only there
// need the index be in range. The mask has the patch's shape; NO_NODE is one that always holds.
NodeId graph_dynamic_update(Graph *graph, NodeId base, NodeId patch, NodeId mask,
                            const NodeId *starts);
enum { UPDATE_BASE, UPDATE_PATCH, UPDATE_MASK, UPDATE_STARTS }; // its operands

// `base`, with each updates[index] joined to result[indices[0][index], indices[1][index], ...].
// There is an i64 array for each axis of the base, with the shape of the updates, and an iota
// passes an axis through. An update is dropped where an index is out of range or the mask is false;
// NO_NODE is a mask that always holds. The operands are in the order of a dynamic update's.
NodeId graph_scatter(Graph *graph, ScatterRule rule, NodeId base, NodeId updates, NodeId mask,
                     const NodeId *indices);

// The first `kept` elements, in order, of each line along the rule's axis. The type is not complex.
NodeId graph_sort(Graph *graph, SortRule rule, NodeId operand, Size kept);

// Tells the host something, if the bool scalar `when` holds. The values are real. The result is a
// bool scalar that means nothing: it orders the notice after `previous`, which is an earlier
// notice, or a carry or result made of one, or at first any bool scalar. A loop with a notice must
// carry it.
NodeId graph_notice(Graph *graph, NodeId previous, NodeId when, const Notice *notice,
                    const NodeId *values, uint32_t count);
enum { NOTICE_PREVIOUS, NOTICE_WHEN, NOTICE_VALUES }; // its operands

// The reduced axes are dropped. A fold works in its operand's type. ir/reducer.c says which types
// each reducer takes, and which reducers may scan or may fold no elements.
NodeId graph_reduce(Graph *graph, Reducer reducer, NodeId operand, uint32_t axes);
NodeId graph_scan(Graph *graph, Reducer reducer, NodeId operand, int axis); // inclusive

NodeId graph_behind_views(const Graph *graph, NodeId id); // and reshapes
// What an elementwise node makes of one value of each operand.
Scalar graph_evaluate(const Graph *graph, const Node *node, const Scalar *operands);
// Whether the node is an i64 scalar that a size could stand for, and which.
bool graph_is_size(const Graph *graph, NodeId id, Size *size);

// An output whose node's shape is only a bound has a second output, with this after its name: an
// i64 vector of its true lengths.
#define SHAPE_SUFFIX ".shape"
// Makes that output. A length is an i64 scalar, or NO_NODE for the whole of `output`'s axis.
Output graph_shape_output(Graph *graph, Output output, const NodeId *lengths);
const Output *graph_find_shape_output(const Graph *graph, const char *name); // or null

#endif
