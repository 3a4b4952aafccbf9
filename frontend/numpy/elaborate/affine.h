// What is known about integers that are computed as the program runs: loop variables, and the
// indices and lengths made of them. Each is an i64 scalar node.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_AFFINE_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_AFFINE_H

#include "frontend/numpy/elaborate/elaborator.h"

NodeId index_constant(Elaborator *e, int64_t number);
// Any integer scalar as an i64. `what` names it in errors.
NodeId index_node(Elaborator *e, Object value, const char *what);

// a + factor * b. Equal sums give one node, which ends in the addition of their constant part.
NodeId index_sum(Elaborator *e, NodeId a, int64_t factor, NodeId b);
NodeId index_offset(Elaborator *e, NodeId a, int64_t number);
NodeId index_min(Elaborator *e, NodeId a, NodeId b);
NodeId index_max(Elaborator *e, NodeId a, NodeId b);
// The length of range(start, stop, step), or any negative number for an empty one.
NodeId index_count(Elaborator *e, NodeId start, NodeId stop, int64_t step);

// Each is false if it cannot tell. The last two may leave a guard when they are true.
bool index_is_size(Elaborator *e, NodeId index, Size *size);
bool index_bound(Elaborator *e, NodeId index, bool upper, Size *bound);
bool index_at_most(Elaborator *e, NodeId a, NodeId b);
bool index_within(Elaborator *e, NodeId index, int64_t least, int64_t most);

// A comparison of integers as a constant, if it comes out the same in every iteration of every
// call.
NodeId decide_comparison(Elaborator *e, NodeId condition);

#endif
