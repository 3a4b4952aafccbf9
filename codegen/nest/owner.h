// Whether two accesses to one array, in any iterations of a loop, leave each element to one thread.
#ifndef MJIT_CODEGEN_NEST_OWNER_H
#define MJIT_CODEGEN_NEST_OWNER_H

#include "codegen/plan/plan.h"

// A thread has one value of each of the fusion's stored variables.
typedef struct BufferAccess {
    const Fusion *fusion;
    AffineId affine;
    bool is_store;
} BufferAccess;

// If this holds of one access and each of the others, it holds of them all.
bool have_same_owner(const Buffer *buffer, BufferAccess a, BufferAccess b);

#endif
