// The planner's cost model: what a node would cost inlined, and what it would cost stored. Every
// figure that the planner is tuned by is in this file.
#ifndef MJIT_CODEGEN_PLAN_ESTIMATE_H
#define MJIT_CODEGEN_PLAN_ESTIMATE_H

#include "codegen/plan/fuser.h"

// ---- What holds on every device. Code is counted in instructions, as in ir/op.h. ----

enum {
    // Whatever the times say, a block does at most this many times the work of computing each of
    // its nodes once. Two steps of a five-point stencil in one kernel come to three times.
    MOST_WORK_MULTIPLE = 4,

    // Estimates are rough, and a stored node takes memory. It must save this many percent.
    LEAST_SAVING = 15,

    LOAD_COST = 2,  // the address and the access
    STORE_COST = 8, // with its mask and its share of the parameters
    PICK_COST = 3,  // a test and a select, for each piece of a concatenation or axis of an update
    FOLD_COST = 3,  // for each element folded

    // Code takes time to fetch and to compile, so this much of it is priced as one more kernel.
    // ptxas takes as long over an empty kernel as over 100 instructions.
    CODE_FOR_A_LAUNCH = 256,
    LONE_WORK_FOR_A_LAUNCH = 1000, // instructions that a lone thread runs in that time
    // Compile time turns superlinear near 10,000 instructions. Past this many, a kernel inlines no
    // heavy node, and past twice as many, none at all.
    MOST_CODE = 3000,
    HEAVY_WEIGHT = 100,
    WEIGHT_CEILING = 1000, // at which weights saturate
    MOST_ROOT_CODE = 4000, // the same for roots that share a kernel, whose weights overlap
    // A kernel has 512 parameters. These leave the rest for sizes and strides.
    MOST_LOADS = 256,
    MOST_STORED_BUFFERS = 64,
    TRIVIAL_WEIGHT = 6, // two loads and their sum: storing it would hardly save a parameter

    MOST_LENGTHS = 2, // that a kernel adds up to find where its piece starts, at a parameter each

    // An estimate looks at no more nodes than this, and a root is tried against no more kernels, so
    // that planning stays linear.
    STAGE_NODES = 64,
    MOST_CANDIDATES = 16,
    DEEPEST_PIECE = 256,
    MOST_SOONER =
        3, // levels before its own at which a fold looks for a kernel, for the same reason
    // A formula this short is inlined into a gather or a concatenation without asking its length.
    LIGHT_STAGE = 16,
};

// ---- What differs. Rates are for one processor: a multiprocessor, or a CPU's thread. ----

typedef struct Speeds {
    double launch;       // microseconds for one more kernel
    double instructions; // a microsecond, for each thread of a warp or lane of a vector
    double bytes;        // a microsecond, while all processors share the memory
    double lone_bytes; // a microsecond, while the others are idle, if it loads a whole row at once
    double overlap;    // the part of a kernel's memory time in which more arithmetic is free
    // How many elements one evaluation serves, if a value ignores their axis: where it is hoisted
    // out of the innermost loop, inside a small product, and inside a tiled one.
    double hoisted_reuse, tile_reuse, product_reuse;
    double nested_slowdown; // of a long reduction inside the loop of another
    bool holds_rows; // a row stays in registers, so a second pass over it computes nothing again
} Speeds;

static const Speeds speeds_of[] = {
    [TARGET_GPU] = {.launch = 3.2,        // queued back to back on an H200
                    .instructions = 6800, // four warps a cycle at 1.7 GHz
                    .bytes = 23000,       // 3 TB/s among 132 multiprocessors
                    .lone_bytes = 80000,  // most of the 64 bytes a cycle that one can take
                    .overlap = 0.25,      // the formula itself is left the rest
                    .hoisted_reuse = 8,   // a thread has 32 bytes of a stream in flight
                    .tile_reuse = 4,      // and 4 by 4 results of a product
                    .product_reuse =
                        64, // half a tile's side, as only plain loads are copied in the background
                    .nested_slowdown = 4, // it gets no such tile, and threads exchange each result
                    .holds_rows = true},
    [TARGET_CPU] = {.launch = 5,            // half of the kernels are large enough to wake the pool
                    .instructions = 2500,   // one vector a cycle
                    .bytes = 6000,          // a store first reads the line that it overwrites
                    .lone_bytes = 12000,    // as many misses as a core can have in flight
                    .overlap = 0.25,        // as on a GPU, since the hardware prefetches
                    .hoisted_reuse = 16384, // a whole task
                    .tile_reuse = 1,        // a value that all lanes share costs a vector's time
                    .product_reuse = 192,   // a tile's side
                    .nested_slowdown = 1},  // its loops are the same either way
};

// In microseconds, for the part of the program that the choice affects.
typedef struct Estimate {
    double fused, stored;
} Estimate;

// 0 for NO_NODE.
double node_bytes(const Graph *graph, NodeId id, Sizing sizing);
// How many times the demand's instructions appear in its kernel's code.
double demand_copies(const Demand *demand);

// Whether it is plain that inlining computes each element at most once, as it is for most nodes.
bool is_computed_once(const Planner *planner, NodeId id);
// For a node that would be computed more than once. Both are 0 if it would not.
Estimate estimate_recomputation(Planner *planner, NodeId id, Sizing sizing);
// Whether inlining the node would take the block past MOST_WORK_MULTIPLE.
bool exceeds_work(Planner *planner, NodeId id, Sizing sizing);
// Whether taking all lengths to be large is the worst case for inlining the node.
bool large_is_worst(Planner *planner, NodeId id);
// For a reduction that would run over an axis of a product's results, as the sum in
// `(x / x.sum(1)[:, None]) @ w` does for a square w. Both are 0 if it would not.
Estimate estimate_nesting(const Demand *demand);
// For a reduction along a row, beside one along a row of another length, as in
// `diff(x).mean(1) / x.std(1)`. Both are 0 for any other.
Estimate estimate_second_row(const Demand *demand);
// For a reduction that would leave processors idle. Both are 0 if it would not.
Estimate estimate_occupancy(const Demand *demand);

#endif
