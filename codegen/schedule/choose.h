// What the choosers of schedules share: an analysis of the fusion's accesses, and helpers to fill
// in layouts.
#ifndef MJIT_CODEGEN_SCHEDULE_CHOOSE_H
#define MJIT_CODEGEN_SCHEDULE_CHOOSE_H

#include "codegen/schedule/schedule.h"

enum { ACCESS_BYTES = 16 }; // the widest that one thread can make

typedef struct Access {
    const Buffer *buffer;
    AffineId affine;
    Variables variables;
    bool store;
} Access;

typedef struct AccessAnalysis {
    const Plan *plan;
    const Target *target;
    Fusion *fusion;
    Sizes *sizes;
    VEC(Access) accesses;
    Variables unrolled; // short enough to live whole in one thread
    Variables large;    // the others
    Variables inner;    // large, and folded, so kept within a block
    // Each is a large variable or NO_VARIABLE.
    int contiguous;     // along which the main accesses are contiguous
    int crosswise;      // along which the other main loads are
    int stencil;        // along which loads of one array are each other's neighbours
    int sliding;        // along which the results' windows slide, if they are long
    bool streams;       // some access runs over every large variable, so memory sets the pace
    bool merges;        // it finishes a split fold
    bool is_repeated;   // each thread goes through the fusion many times, in a nest
    int weight;         // instructions for one element
    int load_bytes;     // that the main loads bring in for one element
    int repeated_bytes; // the same for the other loads along `contiguous`, which each row repeats
    int element_bytes;  // of the widest main access
} AccessAnalysis;

bool analyze_accesses(AccessAnalysis *analysis, const Plan *plan, Fusion *fusion);

// The variables that must stay unrolled. Were they loops, each fold would compute again those that
// it waits for, and a chain of small products would grow exponentially.
Variables nested_unrolled(const Fusion *fusion);
// The most consecutive indices of `variable` whose accesses can be one aligned wide access.
int analysis_vector(const AccessAnalysis *analysis, int variable);
// The same for one access that runs along it, whose offset and extent are then multiples of the
// width. 0 if it is not contiguous along the variable.
int access_vector(const AccessAnalysis *analysis, const Access *access, int variable);
// The variable along which the access is most nearly contiguous, or NO_VARIABLE.
int densest_variable(const AccessAnalysis *analysis, const Access *access);
// Whether a transpose is better made within each thread's own tile than in shared memory: if its
// accesses can be wide both ways, and are of bytes or are stores both ways.
bool analysis_turns_in_registers(const AccessAnalysis *analysis);
static inline int analysis_turned_side(const AccessAnalysis *analysis) {
    return ACCESS_BYTES / max_int(analysis->element_bytes, 2);
}
// Whether more than one pass runs over the variable.
bool analysis_revisits(const AccessAnalysis *analysis, int variable);
// A variable whose fold can be finished by a second kernel, or NO_VARIABLE.
int analysis_splittable(const AccessAnalysis *analysis);

static inline Size analysis_extent(const AccessAnalysis *analysis, int variable) {
    return analysis->fusion->variables[variable].extent;
}

// A schedule with the short variables unrolled, and tiles of 1 for the others.
Schedule schedule_start(const AccessAnalysis *analysis);
// Shrinks tiles until the unrolled code is within `budget` instructions.
void schedule_fit_code(Schedule *schedule, int budget);
// Asks for a split if the grid has well under `wanted` blocks and each has much to do.
void schedule_consider_split(Schedule *schedule, const AccessAnalysis *analysis, int wanted);

Schedule choose_for_gpu(const AccessAnalysis *analysis, bool may_split);
Schedule choose_for_cpu(const AccessAnalysis *analysis, bool may_split);

// False, having done nothing, if the fusion's product does not have the form that tiles need.
bool choose_product(AccessAnalysis *analysis, Schedule *schedule);
bool choose_scores(AccessAnalysis *analysis, Schedule *schedule);
// The part of that which depends on the device. It gives the threads of a block.
int tile_for_gpu(const AccessAnalysis *analysis, Tiling *tiling);
int tile_scores(const AccessAnalysis *analysis, Tiling *inner, Tiling *outer); // null for no outer
void tile_for_cpu(const AccessAnalysis *analysis, Tiling *tiling, double others);
// A length for choosing tiles by. Nearby calls get one answer.
static inline double rounded_extent(const AccessAnalysis *analysis, Variables variables) {
    return size_estimate(analysis->sizes, fusion_extent(analysis->fusion, variables), true);
}

// The fusions that a split makes, in order; unused places are null. The schedule's own fusion is
// one of them, and its layouts stay good for it.
enum { SPLIT_KERNELS = 3 };
bool split_fold(Plan *plan, Schedule *schedule, Fusion **fusions);

#endif
