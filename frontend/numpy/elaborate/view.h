// NumPy's arrays change in place, and the graph's values never do. A storage bridges the two: it
// stands for a block of NumPy's memory, and holds the node of its present contents. An array is a
// storage seen through a view. A write gives the storage a new node, and every array reads the
// storage again when it is next used, so all of them see the write.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_VIEW_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_VIEW_H

#include "frontend/numpy/elaborate/elaborator.h"

// A part of an array. Along each of the array's axes it starts at map.start plus the offset.
typedef struct Window {
    Shape shape;
    AxisMap map[MAX_RANK];
    NodeId offsets[MAX_RANK]; // computed as the program runs, or NO_NODE
    NodeId in_range;          // false if an index was clamped, which drops a write; or NO_NODE
    bool overruns;            // it has a computed length, past which it may leave the array
} Window;

// Gives an array with axes a storage of its own, unless it has one. Scalars have none.
Object with_storage(Elaborator *e, Object value);
// The same, but it turns a scalar into an array without axes, as np.asarray does.
Object as_mutable(Elaborator *e, Object value);
// Keeps a view without axes from being taken for a scalar. The library's functions give scalars.
Object kept_as_view(Elaborator *e, Object value);
// The array as its storage is now.
Object refreshed(Elaborator *e, Object value);

// These give views, in NumPy's sense. The last gives a copy where NumPy's reshape would.
Object view_window(Elaborator *e, Object array, const Window *window);
Object view_complex_part(Elaborator *e, Object array, Op part);
Object view_reshaped(Elaborator *e, Object array, const Shape *shape);

// array[...] = patch, where the two have one type and shape.
void write_array(Elaborator *e, Object array, NodeId patch);
// As graph_scatter, with an index for each of the view's axes.
void scatter_array(Elaborator *e, Object array, ScatterRule rule, NodeId updates, NodeId mask,
                   const NodeId *indices);

// An array whose storage is unknown now, as it was when that held `contents`. The result is for
// immediate use, and must not be given to a variable.
Object as_it_was(Elaborator *e, Object array, NodeId contents);

static inline bool is_mutable(Object value) {
    return value.kind == VALUE_ARRAY && value.storage && !value.storage->is_scalar;
}

static inline bool is_readable(Object value) {
    return value.kind != VALUE_ARRAY || !value.storage || value.storage->node || !value.version;
}

// Whether a write to a partner (partner.h) has left it unknown, on this path or on one that met it.
static inline bool is_spoiled(Object value) {
    return value.kind == VALUE_VARYING ? value.is_spoiled : !is_readable(value);
}

Object refuse_spoiled(Elaborator *e, const Statement *blame);

#endif
