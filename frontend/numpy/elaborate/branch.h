// Branches on computed conditions are predicated. Both arms are elaborated, each under a predicate
// that masks its writes, and a name that they leave different becomes a select. A break, continue
// or return in an arm is an exit: its path is set aside, with its variables, and is merged back
// where the jump lands.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_BRANCH_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_BRANCH_H

#include "frontend/numpy/elaborate/elaborator.h"

// A block, or an expression, or else just a value and a way to end.
typedef struct Arm {
    const Block *block;
    const Expression *expression;
    Object value;
    Flow flow;
} Arm;

// Takes the first arm if `condition` is true, and else the second. `value` may be null.
Flow branch(Elaborator *e, Object condition, Arm when_true, Arm when_false, Object *value);

// A bool scalar node for the truth of a value. It is a constant if that is known while compiling.
NodeId condition_node(Elaborator *e, Object value);
Object truth_of(Elaborator *e, Object value); // the same as a weak bool
bool is_truth(const Elaborator *e, NodeId condition, bool truth);

// Where jumps land: the end of a function, of a loop or of one iteration.
typedef struct Landing {
    Path path;
    uint32_t first_exit, clock;
} Landing;

Landing landing_here(const Elaborator *e);
// Merges the exits of this `kind` into the present path, which ended with `flow`.
Flow land(Elaborator *e, const Landing *landing, Flow kind, Flow flow);
// Sets the present path aside, unless it goes on or there is none.
void add_exit(Elaborator *e, Flow flow);
// What a place held at an exit. `changes` are all those since the horizon.
Object value_at_exit(const Exit *exit, const Changes *changes, Place place);

// An array at an exit, if a write on a path that went on has left its storage unknown since.
Object array_at_exit(Elaborator *e, const Exit *exit, const Changes *changes, Object value);

bool same_value(Object a, Object b);
NodeId whether_assigned(Elaborator *e, Object value); // of what a variable holds

#endif
