// Shared by the parts of the planner. block.c walks the graph, group.c decides which kernel stores
// a node, fuse.c inlines a node into a kernel, and materialise.c says where inlining stops, from
// the counts of count.c and the times of estimate.c.
#ifndef MJIT_CODEGEN_PLAN_FUSER_H
#define MJIT_CODEGEN_PLAN_FUSER_H

#include "codegen/plan/block.h"

// Counted from 1, so that 0 is none.
typedef uint32_t DemandId;

// What the planner knows of a node.
typedef struct NodePlan {
    bool materialised; // it is read from memory
    bool provided;     // and is there before the block starts
    int buffer;        // where it is read from, once that is needed
    // The rest holds for the block in hand.
    bool reached;
    int users;     // among the nodes that the block reaches
    int wanted_in; // a buffer that the block must leave it in, or NO_BUFFER
    NodeId scores; // the product on chip that it is made from, element for element; or NO_NODE
    NodeId folds_scores; // the one whose rows it folds; or NO_NODE
    int weight;       // the instructions that inline it, counting shared nodes each time; saturates
    int depth;        // how many folds, one after another, inlining it brings in
    NodeId fold;      // the first of those, or NO_NODE
    NodeId widest;    // the largest array that inlining it loads, or NO_NODE
    bool multiplies;  // that fold is a tiled product
    NodeId rounded;   // the cast of that product's sum to a half, on the way here; or NO_NODE
    bool shifts;      // inlining it reads some array at another index than its own
    DemandId demands; // the head of a list
    uint32_t mark;
    const struct Fuser *weighed_for; // the latest kernel whose pieces were found to need it
} NodePlan;

// A node that is stored into a buffer, whole or as a piece of a concatenation.
typedef struct Root {
    NodeId node;
    bool defines; // the node is materialised, and this is the kernel that computes it
    int buffer;
    NodeId update;   // as in Wanted
    NodeId shape_of; // if not NO_NODE, the buffer is seen in this node's shape
    Size start[MAX_RANK];
    uint32_t lacks; // the axes of its kernel's shape that a reduction has taken from it
    bool is_piece;
} Root;

// One kernel while it is being built.
typedef struct Fuser {
    struct Planner *planner;
    const Graph *graph;
    Fusion *fusion;
    int level;              // how many kernels must run after it, one after another
    struct Fuser *previous; // of the same level
    NodeId leader;          // the first root, whose shape the kernel runs over
    AffineId index[MAX_RANK];
    const Node *fold; // the first fold of its roots, which the others' are like
    bool multiplies;  // it is a tiled product
    NodeId folds_scores;
    int root_weight, stored_buffers;
    int loads;           // and demands still to be met, since each may become one
    double code;         // instructions so far
    int scanned;         // the variable of the scans, or NO_VARIABLE
    bool reduces;        // there is a reduction that is not small
    Variables nest;      // those that the reduction with the most of them runs over or depends on
    Variables innermost; // that pick an element along the last axis of that one, or of the stores
    Variables shared;    // of the reductions that blocks can share
    uint32_t mark;
    int tally; // of the demands for the node in hand
} Fuser;

// Where in a kernel's tree of loops a value is wanted.
typedef struct LoopContext {
    Variables enclosing;
    DemandId loop; // the innermost reduction that it cannot be hoisted out of; 0 for none
    // A bit for each loop, side by side, that computes it. Softmax's exponentials have two: the
    // sum's and the stores'.
    uint64_t passes;
    bool reduced; // some reduction asks for it
    bool speculative;
    bool resized; // it is read over a length that says nothing of its own, as through a gather
} LoopContext;

// A node at an index, in one kernel. Values are shared by these three, never by the node alone.
typedef struct Demand {
    Fuser *fuser;
    NodeId node;
    AffineId index[MAX_RANK];
    TermId term;
    LoopContext context;
    bool defines;
    Variables over; // of a reduction, once it is inlined
    DemandId next;
} Demand;

// Lengths that are only known at run time are either taken to be large, which leaves no guard, or
// rounded to a power of two, which does.
typedef enum Sizing { SIZES_LARGE, SIZES_ROUNDED, SIZING_COUNT } Sizing;

// The work of the nodes that have been decided, in instructions.
typedef struct Ledger {
    uint32_t counted; // nodes of the planner's order
    double planned, unfused;
} Ledger;

// What one walk over a block builds up.
typedef struct Walk {
    Arena arena;
    VEC(Demand) demands;
    Table table;
    VEC(Fuser *) fusers;
    VEC(Fuser *) levels; // the newest kernel of each
    uint32_t decided;    // nodes of the planner's order
    Ledger ledgers[SIZING_COUNT];
} Walk;

struct Planner {
    Plan *plan;
    NodePlan *nodes;
    VEC(NodeId) order;            // the nodes that the block reaches, each before its operands
    struct Candidate *candidates; // for each node, in scores.c
    Walk walk;
    uint32_t mark; // a node or a kernel with this mark has been seen by the count in hand
};

static inline Demand *demand_of(const Planner *planner, DemandId id) {
    return &planner->walk.demands.items[id - 1];
}

static inline Variables demand_variables(const Demand *demand) {
    return term_of(demand->fuser->fusion, demand->term)->variables;
}

#define demands_each(demand, planner, node)                                              \
    for (const Demand *demand = (planner)->nodes[node].demands                           \
                                    ? demand_of(planner, (planner)->nodes[node].demands) \
                                    : NULL;                                              \
         (demand); (demand) = (demand)->next ? demand_of(planner, (demand)->next) : NULL)

// ---- block.c ----

// The buffer of a materialised node or an input.
int planner_buffer(Planner *planner, NodeId id);

// ---- group.c ----

// Has the earliest kernel that needs the root store it for the later ones, if that kernel computes
// each element once anyway. False, having done nothing, if it does not.
bool store_on_the_side(Planner *planner, Root root);
// Has a kernel of this level or an earlier one store the root: one that it suits, or a new one.
void place_root(Planner *planner, Root root, int level);
// Whether the root has one value for each result of a reduction, as a softmax's sums have.
bool is_reduced(const Planner *planner, const Root *root);

// ---- fuse.c and index_map.c ----

void add_store(Fuser *fuser, const Root *root);
void add_patch_store(Fuser *fuser, const Root *root); // of an update, which has a kernel to itself
// Defines the term that the demand was promised, as a load or by inlining its node.
void meet_demand(Planner *planner, DemandId id);
// The index of a view's or a reshape's operand.
void operand_index(Fusion *fusion, const Graph *graph, const Node *node, const AffineId *index,
                   AffineId *result);

// ---- fold.c ----

// The last of the operand's axes, but for those that each thread folds on its own.
int innermost_axis(const Graph *graph, const Node *reduction);
Size reduced_elements(const Graph *graph, const Node *reduction);
bool is_small_reduction(const Graph *graph, const Node *reduction);
// For each axis of a reduction that is wanted at this demand, a variable that exists and fits, or
// else NO_VARIABLE. Returns those that were found.
Variables match_fold_variables(const Demand *demand, const Node *reduction, int *variables);
// The variables that get no loop, if just these are left parallel.
Variables unrolled_variables(const Fuser *fuser, Variables parallel);
// Whether blocks could each take a part of the reduction, for a second kernel to merge.
bool blocks_can_share(const Demand *demand, Variables over);
// The stored variable that is the scan's axis, if the scan is wanted in the order of the stores.
int scan_variable(const Demand *demand);
// Whether the kernel has room for this many more variables.
bool has_variables_for(const Fuser *fuser, int count);

// ---- product.c ----

// The axes of a product's multiplication along which this operand of it changes.
uint32_t axes_read(const Graph *graph, const Node *node);
// A narrow product has tiles although one of its three lengths is short.
typedef enum ProductForm { PRODUCT_UNTILED, PRODUCT_NARROW, PRODUCT_BROAD } ProductForm;
ProductForm product_form(const Plan *plan, NodeId id);
const Node *product_factor(const Graph *graph, NodeId product, int side);
// Tensor cores take halves as they were before being widened.
Type panel_type(const Plan *plan, NodeId product);
// Whether the kernel could compute the product for this demand, which must be its node's only one.
bool can_multiply(const Demand *demand, NodeId product);

// ---- scores.c ----

// Marks the products of the block that are to stay on chip, and materialises their rows' folds.
void find_scores(Planner *planner);
// False if the product takes scores, and is asked for one of its columns, which has no tiling.
bool can_tile_scores(const Demand *demand, NodeId product);

// ---- materialise.c ----

// The reason is null if the node should be inlined at all its demands.
Materialisation consider_materialising(Planner *planner, NodeId id);

#endif
