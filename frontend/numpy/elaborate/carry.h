// Finds what a loop must carry from one iteration to the next. The body is first elaborated with
// nothing carried, and the trail shows what it changed. It is then taken back and elaborated again
// with those things carried, until a pass finds nothing new.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_CARRY_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_CARRY_H

#include "frontend/numpy/elaborate/elaborator.h"
#include "ir/region.h"

typedef struct LoopState {
    const Statement *statement;
    bool surely_runs; // so its first iteration could be peeled off
    uint32_t birth;   // what is older lives outside the loop
    bool may_shrink;  // an array that gets shorter is given a computed length, as peeling is over
    VEC(struct CarriedVariable) variables;
    VEC(struct CarriedStorage) storages;
    VEC(Carried) carried;
    // Of the latest pass. Every way out of the body is an exit, and the last one is the default.
    Changes changes;     // to what lives outside the loop
    Changes all_changes; // to the body's own arrays too, which a `break` may take out
    const Exit *ends;
    uint32_t end_count;
} LoopState;

// Gives each thing that is known to change its value at the start of an iteration.
void state_enter(Elaborator *e, LoopState *state, NodeId region);
// Learns from the pass that has just ended. True if there was nothing to learn.
bool state_settle(Elaborator *e, LoopState *state);
// Adds the carries to `carried`, with their next values.
void state_close(Elaborator *e, LoopState *state);
// Gives each thing its value after the loop.
void state_leave(Elaborator *e, LoopState *state, NodeId loop);

#endif
