// Reads off a fusion's loads and stores what a schedule needs to know.
#include "codegen/schedule/choose.h"

#include <stdlib.h>

enum {
    DENSE_STRIDE = 64, // room for the unrolled variables between neighbours
    STENCIL_REACH = 2,
    STENCIL_LOADS = 32, // compared in pairs, so only this many are looked at
};

// The distance between neighbours along the variable; 0 when it is unknown or not small.
static int dense_stride(const AccessAnalysis *analysis, const Access *access, int variable) {
    Size stride = affine_coefficient(analysis->fusion, access->affine, variable);
    int64_t distance =
        size_is_constant(analysis->sizes, stride) ? size_pin(analysis->sizes, stride) : 0;
    return distance >= -DENSE_STRIDE && distance <= DENSE_STRIDE ? abs((int)distance) : 0;
}

int densest_variable(const AccessAnalysis *analysis, const Access *access) {
    int best = NO_VARIABLE, least = DENSE_STRIDE + 1;
    bits_each (variable, access->variables & analysis->large) {
        int stride = dense_stride(analysis, access, variable);
        if (stride && stride <= least) {
            best = variable;
            least = stride;
        }
    }
    return best;
}

static int highest_rank(const AccessAnalysis *analysis) {
    int rank = 0;
    vec_each (access, &analysis->accesses)
        rank = max_int(rank, count_bits(access->variables & analysis->large));
    return rank;
}

// The main accesses are those over the most large variables; the others are served by caches.
static bool is_main(const AccessAnalysis *analysis, const Access *access, int rank) {
    return count_bits(access->variables & analysis->large) == rank;
}

static int most_voted(const int *votes, Variables candidates) {
    int best = NO_VARIABLE;
    bits_each (variable, candidates)
        if (votes[variable] && (best == NO_VARIABLE || votes[variable] >= votes[best]))
            best = variable;
    return best;
}

// For one value of the large variables.
static int loaded_bytes(const AccessAnalysis *analysis, const Access *access) {
    Size count = fusion_extent(analysis->fusion, access->variables & analysis->unrolled);
    return access->store ? 0
                         : type_bytes(access->buffer->type) * (int)size_pin(analysis->sizes, count);
}

static void find_contiguous(AccessAnalysis *analysis) {
    int rank = highest_rank(analysis), votes[MAX_VARIABLES] = {0};
    analysis->streams =
        rank == count_bits(analysis->large) || !(analysis->large & analysis->fusion->folded);
    analysis->load_bytes = 0;
    analysis->element_bytes = 1;
    vec_each (access, &analysis->accesses) {
        if (!is_main(analysis, access, rank))
            continue;
        int bytes = type_bytes(access->buffer->type), variable = densest_variable(analysis, access);
        analysis->element_bytes = max_int(analysis->element_bytes, bytes);
        analysis->load_bytes += loaded_bytes(analysis, access);
        // A scattered store costs more than a scattered load, which the cache can mend.
        if (variable != NO_VARIABLE)
            votes[variable] += access->store ? 1000 * bytes : bytes;
    }
    analysis->contiguous = most_voted(votes, analysis->large);
    if (analysis->contiguous == NO_VARIABLE)
        analysis->contiguous = highest_bit(analysis->large);
    analysis->crosswise = most_voted(votes, analysis->large & ~bit(analysis->contiguous));
    // Where arithmetic sets the pace, threads that have results of their own need no exchange.
    Variables parallel = analysis->large & analysis->fusion->parallel;
    if (!analysis->streams && parallel && rank <= count_bits(parallel)) {
        analysis->contiguous = highest_bit(parallel);
        return;
    }
    // A total over pairs gives its threads the inner loop, so that blocks can share the outer one.
    if (!analysis->streams && rank == 1 && votes[highest_bit(analysis->large)])
        analysis->contiguous = highest_bit(analysis->large);
    analysis->streams = true;
}

// The variables that choose among the pieces of a concatenation, that pick one index to update, or
// that a long fold ignores. Unrolling a stencil's variable would only multiply its code.
static Variables better_unrolled(const AccessAnalysis *analysis, Variables small) {
    const Fusion *fusion = analysis->fusion;
    Variables variables = 0;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind == TERM_IN_RANGE &&
            (term->size == SIZE_ONE ||
             graph_node(analysis->plan->graph, term->origin)->op == OP_CONCAT))
            variables |= term->variables;
        if (term->kind == TERM_REDUCE && (term->over & ~small))
            variables |= ~term->variables;
    }
    return variables;
}

static void unroll(AccessAnalysis *analysis, Variables variables) {
    analysis->unrolled =
        fusion_unroll(analysis->fusion, analysis->unrolled, variables & analysis->large);
    analysis->large &= ~analysis->unrolled;
}

Variables nested_unrolled(const Fusion *fusion) {
    Variables nested = 0;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term_is_fold(term) && (term->awaits & fusion->unrolled))
            nested |= term->awaits | term->over;
    }
    return nested & fusion->unrolled;
}

// Whether the variable runs through a window that slides along one of these, as k in x[i + k].
static bool is_window(const AccessAnalysis *analysis, int variable, Variables along) {
    vec_each (access, &analysis->accesses)
        bits_each (other, access->variables & along)
            if (dense_stride(analysis, access, variable) == 1 &&
                dense_stride(analysis, access, other) == 1)
                return true;
    return false;
}

static void find_unrolled(AccessAnalysis *analysis) {
    const Fusion *fusion = analysis->fusion;
    Variables small = fusion_small_variables(fusion, SMALL_EXTENT);
    analysis->large = fusion_variables(fusion);
    unroll(analysis, nested_unrolled(fusion));
    unroll(analysis, fusion_small_variables(fusion, min_int(SHORT_EXTENT, analysis->target->warp)));
    unroll(analysis, small & better_unrolled(analysis, small));
    find_contiguous(analysis);
    // A short row that memory is streamed along is better read by several threads. Windows overlap,
    // so neighbouring threads read neighbouring elements even if each has a whole window.
    bool streamed = highest_rank(analysis) == count_bits(analysis->large) &&
                    analysis->contiguous != NO_VARIABLE &&
                    !is_window(analysis, analysis->contiguous, fusion->parallel & ~small);
    unroll(analysis, small & fusion->folded & ~(streamed ? bit(analysis->contiguous) : 0));
    find_contiguous(analysis);
    analysis->inner = analysis->large & ~fusion->parallel;
}

static bool are_neighbours(const AccessAnalysis *analysis, const Access *a, const Access *b,
                           int variable) {
    Size stride = affine_coefficient(analysis->fusion, a->affine, variable);
    if (a->buffer != b->buffer || a->store || b->store || stride == SIZE_ZERO ||
        stride != affine_coefficient(analysis->fusion, b->affine, variable))
        return false;
    Size gap = size_sub(analysis->sizes, affine_of(analysis->fusion, a->affine)->offset,
                        affine_of(analysis->fusion, b->affine)->offset);
    for (int steps = 1; steps <= STENCIL_REACH; steps++)
        if (gap == size_scale(analysis->sizes, stride, steps))
            return true;
    return false;
}

static void find_stencil(AccessAnalysis *analysis) {
    analysis->stencil = NO_VARIABLE;
    if (analysis->contiguous == NO_VARIABLE)
        return;
    const Access *accesses = analysis->accesses.items;
    int count = min_int((int)analysis->accesses.count, STENCIL_LOADS);
    Variables walked =
        analysis->fusion->stored ? analysis->fusion->parallel : analysis->fusion->folded;
    bits_each (variable, analysis->large & walked & ~bit(analysis->contiguous))
        for (int a = 0; a < count; a++)
            for (int b = 0; b < count; b++)
                if (are_neighbours(analysis, &accesses[a], &accesses[b], variable))
                    analysis->stencil = variable;
}

// With few results, threads do better to share each window.
static void find_sliding(AccessAnalysis *analysis) {
    const Fusion *fusion = analysis->fusion;
    int along = highest_bit(analysis->large & fusion->parallel);
    analysis->sliding = NO_VARIABLE;
    if (along == NO_VARIABLE || analysis->inner != bit(analysis->contiguous) || fusion->scanned ||
        has_bit(fusion->stored, analysis->contiguous) ||
        !is_window(analysis, analysis->contiguous, bit(along)))
        return;
    vec_each (access, &analysis->accesses)
        if (has_bit(access->variables, along) && has_bit(access->variables, analysis->contiguous) &&
            dense_stride(analysis, access, along) != 1)
            return;
    const Target *target = analysis->target;
    if (!size_surely_at_most(analysis->sizes, analysis_extent(analysis, along),
                             (int64_t)target->warp * target->thread_elements / 4) &&
        !size_surely_at_most(analysis->sizes, fusion_extent(fusion, analysis->large),
                             4 * target_joined_elements(target)))
        analysis->sliding = along;
}

static void count_repeated_bytes(AccessAnalysis *analysis) {
    Variables contiguous = analysis->contiguous == NO_VARIABLE ? 0 : bit(analysis->contiguous);
    vec_each (access, &analysis->accesses)
        if (contiguous != analysis->large && (access->variables & analysis->large) == contiguous &&
            (access->variables & analysis->unrolled))
            analysis->repeated_bytes += loaded_bytes(analysis, access);
}

static void add_access(AccessAnalysis *analysis, int buffer, AffineId affine, bool store) {
    affine = affine_unwrapped(analysis->fusion, affine);
    vec_push(analysis->fusion->arena, &analysis->accesses,
             (Access){buffer_of(analysis->plan, buffer), affine,
                      affine_variables(analysis->fusion, affine), store});
}

bool analyze_accesses(AccessAnalysis *analysis, const Plan *plan, Fusion *fusion) {
    *analysis = (AccessAnalysis){
        .plan = plan, .target = plan->target, .fusion = fusion, .sizes = fusion->sizes};
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        analysis->weight += term->variables ? term_cost(term) : 0;
        analysis->merges |= term->merges;
        if (term->kind == TERM_LOAD)
            add_access(analysis, term->buffer, term->affine, false);
    }
    vec_each (store, &fusion->stores)
        add_access(analysis, store->buffer, store->affine, true);
    find_unrolled(analysis);
    find_stencil(analysis);
    find_sliding(analysis);
    count_repeated_bytes(analysis);
    return !failed(fusion->arena->error);
}

// The width, halved until the other variables leave the access aligned to it.
static int aligned_width(const AccessAnalysis *analysis, const Access *access, int variable,
                         int width) {
    Sizes *sizes = analysis->sizes;
    if (!buffer_is_aligned(analysis->plan, access->buffer))
        return 1;
    const AffineIndex *affine = affine_of(analysis->fusion, access->affine);
    int stride = dense_stride(analysis, access, variable);
    for (uint32_t i = 0; i <= affine->count && width > 1; i++) {
        Size step = size_offset(sizes, affine->offset, -size_constant_term(sizes, affine->offset));
        if (i < affine->count) {
            const Term *atom = term_of(analysis->fusion, affine->summands[i].atom);
            step = affine->summands[i].coefficient;
            if (atom->kind == TERM_VARIABLE &&
                (atom->variable == variable ||
                 (has_bit(analysis->unrolled, atom->variable) && size_is_constant(sizes, step) &&
                  size_at_most(sizes, step, stride - 1))))
                continue;
        }
        // A size that is not literal gets all or nothing, to keep the variants few.
        while (width > 1 && !size_surely_divisible(sizes, step, (int64_t)width * stride))
            width = size_is_constant(sizes, step) ? width / 2 : 1;
    }
    return width;
}

int access_vector(const AccessAnalysis *analysis, const Access *access, int variable) {
    const AffineIndex *affine = affine_of(analysis->fusion, access->affine);
    bool is_plain = affine_coefficient(analysis->fusion, access->affine, variable) == SIZE_ONE;
    for (uint32_t i = 0; i < affine->count; i++) {
        const Term *atom = term_of(analysis->fusion, affine->summands[i].atom);
        is_plain &= atom->kind == TERM_VARIABLE || !has_bit(atom->variables, variable);
    }
    if (!is_plain)
        return 0;
    int width =
        aligned_width(analysis, access, variable, ACCESS_BYTES / type_bytes(access->buffer->type));
    Size extent = analysis_extent(analysis, variable);
    while (size_constant_term(analysis->sizes, affine->offset) % width ||
           !size_surely_divisible(analysis->sizes, extent, width))
        if ((width = size_is_constant(analysis->sizes, extent) ? width / 2 : 1) == 1)
            break;
    return width;
}

int analysis_vector(const AccessAnalysis *analysis, int variable) {
    int rank = 0, widest = 0;
    vec_each (access, &analysis->accesses)
        if (densest_variable(analysis, access) == variable)
            rank = max_int(rank, count_bits(access->variables & analysis->large));
    const Access *key = NULL;
    vec_each (access, &analysis->accesses) {
        if (!is_main(analysis, access, rank) || densest_variable(analysis, access) != variable)
            continue;
        int bytes = dense_stride(analysis, access, variable) * type_bytes(access->buffer->type);
        if (bytes > widest || access->store)
            key = access;
        widest = max_int(widest, bytes);
    }
    if (!key)
        return 1;
    // Neighbours three bytes apart, as pixels are, come to whole words in fours.
    int width = ACCESS_BYTES % widest ? max_int(4 / (widest & -widest), 1) : ACCESS_BYTES / widest;
    return aligned_width(analysis, key, variable, width);
}

bool analysis_turns_in_registers(const AccessAnalysis *analysis) {
    if (analysis->crosswise == NO_VARIABLE || analysis->unrolled ||
        count_bits(analysis->large) != 2)
        return false;
    bool is_better = false;
    vec_each (access, &analysis->accesses)
        is_better |= access->variables == analysis->large &&
                     (type_bytes(access->buffer->type) == 1 ||
                      (access->store && densest_variable(analysis, access) == analysis->crosswise));
    vec_each (access, &analysis->accesses) {
        int variable = densest_variable(analysis, access);
        if (is_better && access->variables == analysis->large)
            is_better = variable != NO_VARIABLE &&
                        access_vector(analysis, access, variable) >= analysis_turned_side(analysis);
    }
    return is_better;
}

bool analysis_revisits(const AccessAnalysis *analysis, int variable) {
    const Fusion *fusion = analysis->fusion;
    int depth = 0;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind != TERM_REDUCE || !has_bit(term->over, variable))
            continue;
        if (has_bit(fusion->stored, variable) || (depth && depth != term->depth))
            return true;
        depth = term->depth;
    }
    return false;
}

// The reductions over the variable can be finished later if nothing else in the kernel's loops
// reads them. One over only their other variables, such as a row's sum within a total, stays in the
// loop.
static bool can_defer(const AccessAnalysis *analysis, int variable, Variables over) {
    const Fusion *fusion = analysis->fusion;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind == TERM_REDUCE && has_bit(term->over, variable) &&
            (term->over != over || has_bit(term->awaits, variable) ||
             (term->variables & ~fusion->stored)))
            return false;
    }
    return !(over & fusion->stored);
}

// The contiguous variable's tile is long, so an outer one is the better one unless it is short.
static bool splits_better(const AccessAnalysis *analysis, int variable, int outer) {
    int tile = variable == analysis->contiguous ? analysis->target->block_threads : 1;
    return !analysis->sizes->general &&
           size_less(analysis->sizes,
                     size_scale(analysis->sizes, analysis_extent(analysis, outer), tile),
                     analysis_extent(analysis, variable));
}

int analysis_splittable(const AccessAnalysis *analysis) {
    const Fusion *fusion = analysis->fusion;
    if (fusion->variable_count == MAX_VARIABLES)
        return NO_VARIABLE;
    if (fusion->scanned)
        return lowest_bit(fusion->scanned & analysis->large);
    int best = NO_VARIABLE;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind != TERM_REDUCE || has_bit(term->over, best))
            continue;
        bits_each (variable, term->over & analysis->large)
            if (can_defer(analysis, variable, term->over) &&
                (best == NO_VARIABLE || splits_better(analysis, variable, best)))
                best = variable;
    }
    return best;
}
