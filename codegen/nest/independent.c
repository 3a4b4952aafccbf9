// Whether each thread can go through all of a loop's iterations by itself. Every step must be
// elementwise over the same variables, or work on scalars, which each thread then computes for
// itself. Whatever element of an array a thread writes, no other may touch.
#include "codegen/nest/nest.h"
#include "codegen/nest/owner.h"

// How the steps so far reach one written buffer.
typedef struct Reach {
    BufferAccess first;    // its fusion is null if there is none yet
    bool is_whole;         // every access takes each element at the thread's own place
    bool walks_along_rows; // some access goes to the next element in the next iteration
} Reach;

typedef struct Independence {
    Plan *plan;
    Sizes *sizes;
    Nest *nest;
    Reach *reaches; // for each of the nest's buffers
} Independence;

static int weight_of(const Fusion *fusion) {
    int weight = 1;
    vec_each (id, &fusion->order)
        weight += term_cost(term_of(fusion, *id));
    return weight;
}

static Fusion *find_leader(const PlanStep *loop) {
    Fusion *leader = NULL;
    for (const PlanStep *step = loop, *end = plan_step_end(loop); step < end; step++) {
        if (step->kind == STEP_NOTICE || (step->fusion && step->fusion->folded))
            return NULL;
        if (step->fusion && step->fusion->stored &&
            (!leader || weight_of(step->fusion) > weight_of(leader)))
            leader = step->fusion;
    }
    return leader;
}

static bool has_same_variables(const Fusion *a, const Fusion *b) {
    bool same = a->stored == b->stored && a->wide == b->wide;
    bits_each (variable, same ? a->stored : 0)
        same = same && size_surely_equal(a->sizes, a->variables[variable].extent,
                                         b->variables[variable].extent);
    return same;
}

// Whether the access goes through all of the buffer in C order.
static bool is_whole(const Independence *search, const Fusion *fusion, AffineId id, int buffer) {
    const AffineIndex *affine = affine_of(fusion, id);
    Size stride = SIZE_ONE;
    for (Variables left = fusion->stored; left; left &= ~bit(highest_bit(left))) {
        if (!size_surely_equal(search->sizes, affine_coefficient(fusion, id, highest_bit(left)),
                               stride))
            return false;
        stride = size_mul(search->sizes, stride, fusion->variables[highest_bit(left)].extent);
    }
    return affine->offset == SIZE_ZERO && (int)affine->count == count_bits(fusion->stored) &&
           size_surely_equal(search->sizes, buffer_of(search->plan, buffer)->elements, stride);
}

static bool steps_by_one(const Fusion *fusion, AffineId id) {
    const AffineIndex *affine = affine_of(fusion, id);
    for (uint32_t i = 0; i < affine->count; i++)
        if (!term_of(fusion, affine->summands[i].atom)->variables &&
            affine->summands[i].coefficient == SIZE_ONE)
            return true;
    return false;
}

static bool may_access(const Independence *search, const Fusion *fusion, AffineId affine, int index,
                       bool is_store) {
    const NestBuffer *written = nest_buffer(search->nest, index);
    const Buffer *buffer = buffer_of(search->plan, index);
    if (!written)
        return true;
    if (buffer->elements == SIZE_ONE)
        return buffer->argument == SCRATCH && !(is_store && fusion->stored);
    if (!fusion->stored)
        return false;
    Reach *reach = &search->reaches[written - search->nest->written.items];
    BufferAccess access = {fusion, affine, is_store};
    if (!reach->first.fusion)
        *reach = (Reach){access, true};
    reach->walks_along_rows |= steps_by_one(fusion, affine);
    reach->is_whole = reach->is_whole && is_whole(search, fusion, affine, index);
    return reach->is_whole || have_same_owner(buffer, reach->first, access);
}

static bool is_independent(const Independence *search, const Fusion *fusion) {
    if (fusion->scattering || (fusion->stored && !has_same_variables(fusion, search->nest->leader)))
        return false;
    vec_each (store, &fusion->stores)
        if (store->ignores || !may_access(search, fusion, store->affine, store->buffer, true))
            return false;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind == TERM_LOAD &&
            !may_access(search, fusion, term->affine, term->buffer, false))
            return false;
    }
    return true;
}

// A CPU that walked down columns would waste its caches, so there the state must be in registers
// unless the loop walks along rows.
static bool choose_registers(const Independence *search, const PlanStep *loop) {
    Nest *nest = search->nest;
    vec_each (written, &nest->written) {
        const Reach *reach = &search->reaches[written - nest->written.items];
        written->in_registers = !reach->first.fusion || reach->is_whole;
        Size elements = buffer_of(search->plan, written->buffer)->elements;
        if (!reach->first.fusion && elements != SIZE_ONE &&
            !size_surely_equal(search->sizes, elements,
                               fusion_extent(nest->leader, nest->leader->stored)))
            return false;
        if (!written->in_registers && nest->target.kind == TARGET_CPU && !reach->walks_along_rows)
            return false;
    }
    for (const PlanStep *step = loop, *end = plan_step_end(loop); step < end; step++)
        for (int i = 0; step->kind == STEP_SWAP && i < 2; i++)
            if (!nest_buffer(nest, step->buffers[i])->in_registers)
                return false;
    return true;
}

bool find_independence(Plan *plan, const PlanStep *loop, Nest *nest) {
    Independence search = {plan, plan->graph->sizes, nest,
                           arena_new(plan->arena, Reach, nest->written.count)};
    nest->leader = find_leader(loop);
    if (!nest->leader || !search.reaches)
        return false;
    for (const PlanStep *step = loop, *end = plan_step_end(loop); step < end; step++)
        if (step->fusion && !is_independent(&search, step->fusion))
            return false;
    return choose_registers(&search, loop);
}
