// What the choosers of schedules share: a survey of the fusion, and helpers to fill in layouts.
#ifndef MJIT_CODEGEN_SCHEDULE_CHOOSE_H
#define MJIT_CODEGEN_SCHEDULE_CHOOSE_H

#include "codegen/schedule/schedule.h"

enum { ACCESS_BYTES = 16 }; // the widest that one thread can make

typedef struct Access {
    const Buffer *buffer;
    FormId form;
    Variables variables;
    bool store;
} Access;

typedef struct Survey {
    const Plan *plan;
    const Target *target;
    Fusion *fusion;
    Sizes *sizes;
    VEC(Access) accesses;
    Variables unrolled; // short enough to live whole in one thread
    Variables large;    // the others
    Variables inner;    // large, and folded, so kept within a block
    // Each is a large variable or NO_VARIABLE.
    int lane;           // along which the main accesses are contiguous
    int crosswise;      // along which the other main loads are
    int stencil;        // along which loads of one array are each other's neighbours
    bool streams;       // some access runs over every large variable, so memory sets the pace
    bool merges;        // it finishes a split fold
    int weight;         // instructions for one element
    int load_bytes;     // that the main loads bring in for one element
    int repeated_bytes; // the same for the other loads along the lane, which each row repeats
    int element_bytes;  // of the widest main access
} Survey;

bool survey_fusion(Survey *survey, const Plan *plan, Fusion *fusion);

// The most consecutive indices of `variable` whose accesses can be one aligned wide access.
int survey_vector(const Survey *survey, int variable);
// Whether more than one pass runs over the variable.
bool survey_revisits(const Survey *survey, int variable);
// A variable whose fold can be finished by a second kernel, or NO_VARIABLE.
int survey_splittable(const Survey *survey);

static inline Size survey_extent(const Survey *survey, int variable) {
    return survey->fusion->variables[variable].extent;
}

// A schedule with the short variables unrolled, and tiles of 1 for the others.
Schedule schedule_start(const Survey *survey);
// Shrinks tiles until the unrolled code is within `budget` instructions.
void schedule_fit_code(Schedule *schedule, int budget);
// Asks for a split if the grid has well under `wanted` blocks and each has much to do.
void schedule_consider_split(Schedule *schedule, const Survey *survey, int wanted);

Schedule choose_for_gpu(const Survey *survey, bool may_split);
Schedule choose_for_cpu(const Survey *survey, bool may_split);

// The fusions that a split makes, in order; unused places are null. The schedule's own fusion is
// one of them, and its layouts stay good for it.
enum { SPLIT_KERNELS = 3 };
bool split_fold(Plan *plan, Schedule *schedule, Fusion **fusions);

#endif
