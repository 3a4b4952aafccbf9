// A schedule says how each variable of a fusion is spread over the machine. Along one variable,
//
//     index = start of the block's range + step * tile
//             + ((unroll * cluster + block in cluster) * threads + thread) * vector + lane
//
// and each variable has its own bits of the thread's number. The emitter is right for any such
// layouts, so elementwise kernels, rows in registers, column sums, stencils and the rest differ
// only in the numbers that gpu/ and cpu.c choose. On a CPU the "threads" are the lanes of a
// vector.
#ifndef MJIT_CODEGEN_SCHEDULE_SCHEDULE_H
#define MJIT_CODEGEN_SCHEDULE_SCHEDULE_H

#include "codegen/plan/plan.h"
#include "codegen/schedule/tiling.h"

typedef struct Layout {
    int vector;  // consecutive indices in one thread
    int threads; // a power of two
    int shift;   // the lowest of this variable's bits in a thread's number
    int cluster; // blocks that share the variable
    int unroll;
    Size span;  // of a parallel variable: how many indices one block has, a multiple of the tile
    bool loops; // the block's range may be longer than a tile
    bool peels; // whole tiles run without masks, and a plain loop does what is left
    // Unless it is AFFINE_ZERO, the vectors start where this index is aligned (gpu/skew.c).
    AffineId skew;
} Layout;

typedef enum ScheduleKind {
    SCHEDULE_ONE_THREAD,
    SCHEDULE_ELEMENTWISE,
    SCHEDULE_STENCIL,
    SCHEDULE_MARCH,
    SCHEDULE_TRANSPOSE,
    SCHEDULE_ROWS_IN_REGISTERS,
    SCHEDULE_ROW_IN_CLUSTER,
    SCHEDULE_LOOPED_ROWS,
    SCHEDULE_COLUMNS,
    SCHEDULE_ROWS_AND_COLUMNS,
    SCHEDULE_SHARED_LOADS,
    SCHEDULE_SLIDING,
    SCHEDULE_VECTORS_ALONG_ROWS,
    SCHEDULE_VECTORS_OF_RESULTS,
    SCHEDULE_LOOP_IN_THREADS,
    SCHEDULE_LOOP_IN_BLOCK,
    SCHEDULE_SCATTER_IN_ORDER,
    SCHEDULE_ATOMICS,
    SCHEDULE_ATOMICS_BY_TABLE,
    SCHEDULE_SORTING_NETWORK,
    SCHEDULE_MERGE,
    SCHEDULE_TILED_PRODUCT,
    SCHEDULE_TENSOR_CORES,
    SCHEDULE_SCORES_ON_CHIP,
    SCHEDULE_PACKED_PRODUCT
} ScheduleKind;

typedef struct ScheduleWords {
    const char *name, *reason;
} ScheduleWords;

const ScheduleWords *schedule_words(ScheduleKind kind);

typedef struct Schedule {
    Fusion *fusion;
    Layout layouts[MAX_VARIABLES];
    int order[MAX_VARIABLES]; // the variables, from the one that should change fastest
    int count;
    int threads; // may exceed what the variables use, to fill a warp
    int min_blocks;
    bool prefetches;  // the arrays that blocks go through in order, for later blocks
    bool is_reversed; // its blocks start from the far end, where the kernel before it has just been
    bool divides_in_f64; // which is less code than an exact f32 division, and more time
    // Loads that run along this variable, across the threads' own, go through shared memory.
    int crosswise;
    // A block combines a scatter's updates in a table of this many slots, if any, before they go to
    // memory. Where the base is larger than the table, each slot has a tag that says whose it is.
    int table_slots;
    bool table_has_tags;
    bool combines_lanes; // without a table, a warp joins its updates of one element
    ScheduleKind kind;
    const Tiling *tiling; // of a tiled product, whose layouts only say what each block has; or null
    const Tiling *scores; // of a product that feeds that one, or the folds along its rows; or null
    // A wish to split this folded variable into windows, one for each block.
    int split;
    Size window;
} Schedule;

typedef VEC(Schedule) Schedules;

static inline int layout_per_thread(const Layout *layout) {
    return layout->vector * layout->unroll;
}

static inline int layout_tile(const Layout *layout) {
    return layout_per_thread(layout) * layout->threads * layout->cluster;
}

// Adds the fusion's schedule, or if its fold is split, those of the kernels that take its place.
bool schedule_fusion(Plan *plan, Fusion *fusion, Schedules *schedules);
// Has the schedule go the other way from the last large one, if it reads what that leaves in the
// GPU's cache. `last` may be null. False if this one is not large.
bool schedule_turn_around(const Plan *plan, Schedule *schedule, const Schedule *last);
// For the fusions of a nest, which cannot be split: one in a block, and the one that leads threads.
Schedule schedule_whole(const Plan *plan, Fusion *fusion);
Schedule schedule_independent(const Plan *plan, Fusion *fusion);

// How many blocks share out the parallel variable, and how many there are in all.
Size schedule_variable_blocks(const Schedule *schedule, int variable);
Size schedule_blocks(const Schedule *schedule);
// A CPU's tasks each have panels of their own, and so are few, and take several tiles in turn.
static inline int product_tasks(const Target *target) {
    return 2 * target->processors;
}
Size product_blocks(const Plan *plan, const Schedule *schedule);
// The bits of a thread's number that belong to these variables.
uint32_t schedule_thread_bits(const Schedule *schedule, Variables variables);
// How many combinations of these variables one thread holds at a time.
int schedule_per_thread(const Schedule *schedule, Variables variables);
int schedule_cluster(const Schedule *schedule, Variables variables);

// Whether the term divides so many of a thread's f32 values by one that they can share its
// reciprocal.
enum { FEWEST_SHARING = 8 };
bool schedule_shares_divisor(const Schedule *schedule, const Term *term);

// One line: the kind of schedule and each variable's layout.
const char *schedule_describe(const Schedule *schedule);

#endif
