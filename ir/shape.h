// Shapes, and the maps by which a view finds its elements.
#ifndef MJIT_IR_SHAPE_H
#define MJIT_IR_SHAPE_H

#include "ir/size.h"

// One more than a program may use, for the axis that holds the parts of a complex number.
enum { MAX_RANK = MJIT_MAX_RANK + 1 };

typedef struct Shape {
    int rank;
    Size dims[MAX_RANK];
} Shape;

// Along one axis: start + step * index[from], or just start when `from` is NO_AXIS.
typedef struct AxisMap {
    int from;
    Size start;
    int64_t step;
} AxisMap;
enum { NO_AXIS = -1 };

Size shape_elements(Sizes *sizes, const Shape *shape);
// These two hold of every call, and the next two may leave a guard.
bool shape_is_single(const Shape *shape);
bool shape_is_always_empty(const Shape *shape);
bool shape_is_empty(Sizes *sizes, const Shape *shape);
bool shape_equal(Sizes *sizes, const Shape *a, const Shape *b);
// Whether the lengths other than 0 multiply to more than 2^bits. It is for refusing: no guard.
bool shape_exceeds(const Sizes *sizes, const Shape *shape, int bits);

void identity_map(AxisMap *map); // of MAX_RANK axes
// One axis of a view of a view. `outer` has a map for each axis of the inner view.
AxisMap compose_maps(Sizes *sizes, AxisMap inner, const AxisMap *outer);
// By NumPy's rule; the shapes must be compatible.
void broadcast_map(Sizes *sizes, const Shape *from, const Shape *to, AxisMap *map);
// A reshape that only adds and drops axes of length 1 is a view. False for any other.
bool reshape_map(const Shape *from, const Shape *to, AxisMap *map);

#endif
