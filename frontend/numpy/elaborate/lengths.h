// Arrays with computed lengths, such as a[i, :i]. The graph has no such arrays, so one is held at
// its greatest length, and its Object says how much of each axis is real. The elements past that
// may have any value: they are masked wherever the array is reduced or stored.
//
// Most of the front end knows nothing of this. as_number refuses such an array, so what is to work
// on one must first take its lengths off, and put the right ones on the result. Indexing,
// array_from, view_through, insert_axes, permute, flatten and concatenate do that themselves.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_LENGTHS_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_LENGTHS_H

#include "frontend/numpy/elaborate/elaborator.h"

Lengths lengths_of(Object value);
NodeId axis_length(Elaborator *e, Object array, int axis);  // computed or not
Object length_along(Elaborator *e, Object array, int axis); // the same as a weak integer
Object with_lengths(Elaborator *e, Object array, const Lengths *lengths);
Object without_lengths(Object value);
bool holds_lengths(Object value); // it has them, or is a sequence of which an item does
// As as_array and binary, but they let computed lengths through.
Object as_any_array(Elaborator *e, Object value);
Object binary_any(Elaborator *e, Op op, Object a, Object b);
// The view of the first `extent` places along an axis.
Object shortened(Elaborator *e, Object array, int axis, Size extent);
NodeId padded(Elaborator *e, NodeId node, const Shape *shape); // which is no smaller
uint32_t computed_axes(Object value);                          // a bit for each
// Makes `shape` hold `other` too along `axes`. False if they differ along another.
bool widen_extents(Elaborator *e, Shape *shape, const Shape *other, uint32_t axes);
// Whether a length comes from the contents of arrays, so that no unrolling could make it known.
bool depends_on_arrays(Elaborator *e, const Lengths *lengths);

// True where an element is real along each of `axes`. NO_NODE if they all are.
NodeId length_mask(Elaborator *e, const Shape *shape, const Lengths *lengths, uint32_t axes);

// Prepares arrays to be broadcast together: checks that their lengths agree, cuts them to one
// greatest length, and takes their lengths off. Gives the lengths of the result.
Lengths align_lengths(Elaborator *e, Object *operands, int count);
void require_same_length(Elaborator *e, NodeId a, NodeId b);

// ---- rearrange.c ----

Object flatten_computed(Elaborator *e, Object array);
Object reshape_computed(Elaborator *e, Object array, List sizes);
Object broadcast_computed(Elaborator *e, Object array, Object model); // to the model's shape
Object concatenate_computed(Elaborator *e, List given, Object axis, bool on_new_axis, Type type);

#endif
