// What a loop carries, as carry.c finds it and as carry_out.c hands it on.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_LEAF_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_LEAF_H

#include "frontend/numpy/elaborate/carry.h"

// One number or array of a carried variable, which may hold a tuple, a list or a dict of them.
typedef struct Leaf {
    Object first; // before the loop; None where nothing reads it
    Type type;
    Shape shape;
    bool weak, exact;
    Storage *storage; // of an array, in the body and after the loop
    NodeId carry;
    NodeId origin; // of an array that trades places with others: a carry that says which it was
    // The axes whose lengths depend on the data, and a carry for each. The shape bounds them.
    uint32_t computed;
    Lengths lengths;
    int widenings; // of that bound
} Leaf;

// A variable whose type or shape changes is first hidden from the body. If the body does without
// it, then only its last value matters, and it is carried in its new form. Otherwise it is lost.
typedef enum Treatment { TREAT_CARRIED, TREAT_HIDDEN, TREAT_REPLACED, TREAT_LOST } Treatment;

typedef struct CarriedVariable {
    Place place;
    Treatment treatment;
    Object model; // its form, in which each number stands for a leaf
    VEC(Leaf) leaves;
    Object before;
    int coverings;   // how often its form was widened to take None or another string
    NodeId assigned; // a carry, if the variable may be unassigned before the loop
    bool is_spoiled; // a write to a partner left it unknown, before the loop or at an end
} CarriedVariable;

typedef struct CarriedStorage {
    Storage *storage;
    bool is_lost; // the body writes to a partner of it
    NodeId carry;
} CarriedStorage;

// Every leaf of the loop, with the value that it has at each end of the body.
typedef struct LeafEnds {
    Leaf *leaf;
    Object *values;
} LeafEnds;
typedef VEC(LeafEnds) AllLeafEnds;

static inline Storage *storage_of(Object value) {
    return value.kind == VALUE_ARRAY ? value.storage : NULL;
}

AllLeafEnds list_ends(Elaborator *e, const LoopState *state);
NodeId leaf_node(Elaborator *e, const Leaf *leaf, Object value);
NodeId leaf_length(Elaborator *e, Object value, int axis);
Object value_at_end(const LoopState *state, Place place, uint32_t end);
// Gives the variables their values within the body or, given the loop, after it.
void assign_carried(Elaborator *e, const LoopState *state, NodeId loop);

#endif
