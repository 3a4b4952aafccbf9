// A loop's counter may pick along axes outside the threads' or inside them. In y[t, j], with
// threads along j, a thread owns all the elements that are a *period* apart, which is a row's
// length. In y[i, t], with threads along i, it owns a *slab*, which is a row. In y[i, t, j] it has
// both.
#include "codegen/nest/owner.h"

static bool is_less(Sizes *sizes, Size a, Size b) {
    return size_surely_at_most(sizes, size_sub(sizes, a, b), -1);
}

static bool is_multiple(Sizes *sizes, Size size, Size period) {
    return size_surely_equal(sizes, size_mod(sizes, size, period), SIZE_ZERO);
}

static Size stride_along(BufferAccess access, int variable) {
    return affine_coefficient(access.fusion, access.affine, variable);
}

// How far apart these variables take the access. False if one of them does not take it forwards.
static bool find_span(BufferAccess access, Variables variables, Size *span) {
    Sizes *sizes = access.fusion->sizes;
    *span = SIZE_ZERO;
    bits_each (variable, variables) {
        Size stride = stride_along(access, variable),
             last = size_offset(sizes, access.fusion->variables[variable].extent, -1);
        if (!is_less(sizes, SIZE_ZERO, stride))
            return false;
        *span = size_add(sizes, *span, size_mul(sizes, stride, last));
    }
    return true;
}

// The least stride of the buffer that is longer than the span.
static Size period_beyond(Sizes *sizes, const Buffer *buffer, Size span) {
    for (int axis = buffer->shape.rank - 1; axis >= 0; axis--)
        if (is_less(sizes, span, buffer->strides[axis]))
            return buffer->strides[axis];
    return buffer->elements;
}

static Size offset_of(BufferAccess access) {
    return affine_of(access.fusion, access.affine)->offset;
}

// Whether all that changes between iterations moves the access by whole periods.
static bool moves_by_periods(BufferAccess access, Size period) {
    const AffineIndex *affine = affine_of(access.fusion, access.affine);
    for (uint32_t i = 0; i < affine->count; i++) {
        const Term *atom = term_of(access.fusion, affine->summands[i].atom);
        if (atom->kind != TERM_VARIABLE &&
            (atom->variables ||
             !is_multiple(access.fusion->sizes, affine->summands[i].coefficient, period)))
            return false;
    }
    return true;
}

static bool keep_in_phase(BufferAccess a, BufferAccess b, Size period) {
    Sizes *sizes = a.fusion->sizes;
    return is_multiple(sizes, size_sub(sizes, offset_of(b), offset_of(a)), period) &&
           moves_by_periods(a, period) && moves_by_periods(b, period);
}

static bool stays_in_slab(BufferAccess access, Size span, Size slab) {
    Sizes *sizes = access.fusion->sizes;
    const AffineIndex *affine = affine_of(access.fusion, access.affine);
    Size furthest = size_add(sizes, size_mod(sizes, affine->offset, slab), span);
    for (uint32_t i = 0; i < affine->count; i++) {
        const Term *atom = term_of(access.fusion, affine->summands[i].atom);
        Size stride = affine->summands[i].coefficient;
        if (atom->kind == TERM_VARIABLE)
            continue;
        if (atom->kind != TERM_CLAMP || !is_less(sizes, SIZE_ZERO, stride))
            return false;
        // A patch may start just past the end of its axis, but it then stores nothing.
        Size last = size_offset(sizes, atom->size, access.is_store ? -2 : -1);
        furthest = size_add(sizes, furthest, size_mul(sizes, stride, last));
    }
    return is_less(sizes, furthest, slab);
}

static bool share_slabs(const Buffer *buffer, BufferAccess a, BufferAccess b) {
    Sizes *sizes = a.fusion->sizes;
    for (int axis = 0; axis < buffer->shape.rank - 1; axis++) {
        Size slab = buffer->strides[axis], span;
        if (!is_less(sizes, SIZE_ZERO, slab))
            return false;
        Variables within = 0;
        bits_each (variable, a.fusion->stored)
            within |= is_multiple(sizes, stride_along(a, variable), slab) ? 0 : bit(variable);
        if (within == a.fusion->stored || !find_span(a, within, &span))
            continue;
        Size period = period_beyond(sizes, buffer, span);
        if (is_less(sizes, period, slab))
            return keep_in_phase(a, b, period) && stays_in_slab(a, span, slab) &&
                   stays_in_slab(b, span, slab) &&
                   size_surely_equal(sizes, size_floor_div(sizes, offset_of(a), slab),
                                     size_floor_div(sizes, offset_of(b), slab));
    }
    return false;
}

bool have_same_owner(const Buffer *buffer, BufferAccess a, BufferAccess b) {
    Sizes *sizes = b.fusion->sizes;
    Size span;
    if (!find_span(b, b.fusion->stored, &span))
        return false;
    bits_each (variable, b.fusion->stored)
        if (!size_surely_equal(sizes, stride_along(a, variable), stride_along(b, variable)))
            return false;
    Size period = period_beyond(sizes, buffer, span);
    if (period == SIZE_ZERO)
        return false;
    // Threads that span the whole buffer have no period, and only slabs can part them.
    return keep_in_phase(a, b, period) ||
           (!is_less(sizes, period, buffer->elements) && share_slabs(buffer, a, b));
}
