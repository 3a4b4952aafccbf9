// What the files of the reverse pass share. A node's *cotangent* is the derivative of the output by
// that node, and its *primal* is its own value, as the backward code can reach it.
#ifndef MJIT_IR_GRADIENT_REVERSE_H
#define MJIT_IR_GRADIENT_REVERSE_H

#include "ir/gradient/gradient.h"
#include "ir/region.h"

// An arm that is not taken, and the padding of a computed length, hold values that may be NaN, and
// 0 * NaN is not 0. So a cotangent says where it is zero because it is not used, and that is
// applied with a select only when it meets others.
typedef struct Cotangent {
    NodeId value;  // NO_NODE if it is zero everywhere
    NodeId when;   // a bool scalar: it is zero unless this holds; NO_NODE always does
    NodeId mask;   // the same for each element
    bool is_dirty; // `value` may be anything where they do not hold
} Cotangent;

typedef struct Adjoint {
    Cotangent cotangent;
    Cotangent of_result; // of a carry
    bool is_varied;      // it depends on a variable
    bool is_useful;      // an output depends on it
    bool is_variable;
    int depth;       // of the frame that holds its cotangent
    NodeId previous; // the active node before it in its region
    NodeId last;     // of a region: its last active node
} Adjoint;

typedef struct NodeFacts {
    NodeId region;      // NO_NODE also for those that were open before the first variable
    NodeId next;        // of a carry, its next value; of a region or a loop, the region's next loop
    bool follows_state; // it depends on a carry of a loop that it is in, other than a counter
} NodeFacts;

typedef struct Replacement {
    NodeId old, new;
} Replacement;

// A node from outside a loop, whose cotangent the backward loop adds up.
typedef struct Accumulator {
    NodeId node, carry;
    Cotangent before; // the loop
} Accumulator;

// A loop that is being reversed, or run again (loop.c).
typedef struct Frame {
    struct Frame *parent;
    int depth;
    NodeId forward, backward; // regions
    NodeId counter, step; // the forward loop's count of steps, and its value in the backward one
    bool has_tapes;
    Size tape_length;
    VEC(Replacement) primals;
    Table primal_table;
    VEC(Accumulator) accumulators;
} Frame;

typedef struct Reverse {
    Graph *graph;
    Arena *arena;
    Pullback *request;
    NodeId first, end; // the nodes that may be active
    Adjoint *adjoints;
    VEC(NodeFacts) facts;
    Frame *frame; // null outside loops
} Reverse;

static inline bool has_failed(const Reverse *r) {
    return failed(r->arena->error) || r->request->refused;
}

// ---- sweep.c ----

NodeFacts facts_of(Reverse *r, NodeId id);
bool is_counter(const Graph *graph, Carried carried); // from 0, by 1

// It lies on a differentiable path from a variable to an output.
bool is_active(const Reverse *r, NodeId id);
Adjoint *adjoint_of(const Reverse *r, NodeId id);

// Pulls back through the active nodes of one region, from its last.
void pull_region(Reverse *r, NodeId last);

// ---- cotangent.c ----

NodeId apply1(Graph *graph, Op op, NodeId a);
NodeId apply2(Graph *graph, Op op, NodeId a, NodeId b);
NodeId number_like(Graph *graph, NodeId like, double number);
NodeId zero_unless(Graph *graph, NodeId mask, NodeId value); // NO_NODE is a mask that always holds
NodeId mask_and(Graph *graph, NodeId a, NodeId b);
NodeId mask_or(Graph *graph, NodeId a, NodeId b);

// A bit for each axis along which the node may vary.
uint32_t axes_of_variation(const Graph *graph, NodeId id);
// Its elements at index 0 of `axes`, without those axes.
NodeId first_along(Graph *graph, NodeId id, uint32_t axes);

// The same cotangent, but zero unless `condition` is `truth`.
Cotangent narrowed(Graph *graph, Cotangent cotangent, NodeId condition, bool truth);
NodeId cleaned(Graph *graph, Cotangent cotangent); // its value, with the zeros in place
// Another value that is zero unless the cotangent's `when` holds.
Cotangent derived(Cotangent from, NodeId value);

// Adds to a node's cotangent, if the node is active.
void contribute(Reverse *r, NodeId id, Cotangent part);
// For adding in place: the first gives the sum so far, and the second replaces it.
NodeId sum_so_far(Reverse *r, NodeId id);
void replace_sum(Reverse *r, NodeId id, NodeId sum, NodeId when);

// ---- The rules. Each hands a node's cotangent on to its operands. ----

typedef void Rule(Reverse *r, NodeId id, Cotangent cotangent);

bool has_derivative(const Node *node, uint32_t operand);             // of an elementwise operation
Rule pull_elementwise, pull_select, pull_cast;                       // derivative.c
Rule pull_view, pull_reshape, pull_concat, pull_update, pull_gather, // transpose.c
    pull_dynamic_slice, pull_dynamic_update;
Rule pull_reduce, pull_scan, pull_scatter, pull_sort; // fold.c

NodeId sum_along(Graph *graph, NodeId id, uint32_t axes);
NodeId index_range_mask(Graph *graph, const NodeId *indices, const Shape *within);
// Adds each element of the cotangent to that of `source` which the indices name.
void scatter_back(Reverse *r, NodeId source, Cotangent cotangent, const NodeId *indices,
                  bool is_distinct);

// ---- loop.c ----

NodeId primal(Reverse *r, NodeId id);
void pull_loop(Reverse *r, NodeId loop);
// Gives the present frame an accumulator for the node, if that lies outside its loop.
void reach_cotangent(Reverse *r, NodeId id);

#endif
