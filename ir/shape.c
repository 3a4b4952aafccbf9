#include "ir/shape.h"

Size shape_elements(Sizes *sizes, const Shape *shape) {
    Size elements = SIZE_ONE;
    for (int axis = 0; axis < shape->rank; axis++)
        elements = size_mul(sizes, elements, shape->dims[axis]);
    return elements;
}

bool shape_is_single(const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != SIZE_ONE)
            return false;
    return true;
}

bool shape_is_always_empty(const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == SIZE_ZERO)
            return true;
    return false;
}

bool shape_is_empty(Sizes *sizes, const Shape *shape) {
    return size_is(sizes, shape_elements(sizes, shape), 0);
}

bool shape_equal(Sizes *sizes, const Shape *a, const Shape *b) {
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++)
        equal = size_equal(sizes, a->dims[axis], b->dims[axis]);
    return equal;
}

bool shape_exceeds(const Sizes *sizes, const Shape *shape, int bits) {
    double elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (size_peek(sizes, shape->dims[axis]) > 0)
            elements *= (double)size_peek(sizes, shape->dims[axis]);
    return elements > (double)(INT64_C(1) << bits);
}

void identity_map(AxisMap *map) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        map[axis] = (AxisMap){.from = axis, .step = 1};
}

AxisMap compose_maps(Sizes *sizes, AxisMap inner, const AxisMap *outer) {
    if (inner.from == NO_AXIS)
        return inner;
    AxisMap next = outer[inner.from];
    // Steps overflow only along an axis too short to take one.
    return (AxisMap){.from = next.from,
                     .start =
                         size_add(sizes, inner.start, size_scale(sizes, next.start, inner.step)),
                     .step = (int64_t)((uint64_t)inner.step * (uint64_t)next.step)};
}

void broadcast_map(Sizes *sizes, const Shape *from, const Shape *to, AxisMap *map) {
    for (int axis = 0; axis < from->rank; axis++) {
        int target = axis + to->rank - from->rank;
        bool repeats = from->dims[axis] != to->dims[target] && size_is(sizes, from->dims[axis], 1);
        map[axis] = (AxisMap){.from = repeats ? NO_AXIS : target, .step = 1};
    }
}

bool reshape_map(const Shape *from, const Shape *to, AxisMap *map) {
    int next = 0;
    for (int axis = 0; axis < from->rank; axis++) {
        map[axis] = (AxisMap){.from = NO_AXIS};
        if (from->dims[axis] == SIZE_ONE)
            continue;
        while (next < to->rank && to->dims[next] == SIZE_ONE)
            next++;
        if (next == to->rank || to->dims[next] != from->dims[axis])
            return false;
        map[axis] = (AxisMap){.from = next++, .step = 1};
    }
    while (next < to->rank && to->dims[next] == SIZE_ONE)
        next++;
    return next == to->rank;
}
