// Reads off a fusion's loads and stores what a schedule needs to know.
#include "codegen/schedule/choose.h"

#include <stdlib.h>

enum {
    ALWAYS_UNROLLED = 4,
    SOMETIMES_UNROLLED = 16,
    MOST_UNROLLED = 64,
    DENSE_STRIDE = 64, // room for the unrolled variables between neighbours
    STENCIL_REACH = 2,
    STENCIL_LOADS = 32, // compared in pairs, so only this many are looked at
};

// The distance between neighbours along the variable; 0 when it is unknown or not small.
static int dense_stride(const Survey *survey, const Access *access, int variable) {
    Size stride = form_coefficient(survey->fusion, access->form, variable);
    int64_t distance =
        size_is_constant(survey->sizes, stride) ? size_pin(survey->sizes, stride) : 0;
    return distance >= -DENSE_STRIDE && distance <= DENSE_STRIDE ? abs((int)distance) : 0;
}

static int densest_variable(const Survey *survey, const Access *access) {
    int best = NO_VARIABLE, least = DENSE_STRIDE + 1;
    bits_each (variable, access->variables & survey->large) {
        int stride = dense_stride(survey, access, variable);
        if (stride && stride <= least) {
            best = variable;
            least = stride;
        }
    }
    return best;
}

static int highest_rank(const Survey *survey) {
    int rank = 0;
    vec_each (access, &survey->accesses)
        rank = max_int(rank, count_bits(access->variables & survey->large));
    return rank;
}

// The main accesses are those over the most large variables; the others are served by caches.
static bool is_main(const Survey *survey, const Access *access, int rank) {
    return count_bits(access->variables & survey->large) == rank;
}

static int most_voted(const int *votes, Variables candidates) {
    int best = NO_VARIABLE;
    bits_each (variable, candidates)
        if (votes[variable] && (best == NO_VARIABLE || votes[variable] >= votes[best]))
            best = variable;
    return best;
}

// For one value of the large variables.
static int loaded_bytes(const Survey *survey, const Access *access) {
    Size count = fusion_extent(survey->fusion, access->variables & survey->unrolled);
    return access->store ? 0
                         : type_bytes(access->buffer->type) * (int)size_pin(survey->sizes, count);
}

static void find_lane(Survey *survey) {
    int rank = highest_rank(survey), votes[MAX_VARIABLES] = {0};
    survey->streams =
        rank == count_bits(survey->large) || !(survey->large & survey->fusion->folded);
    survey->load_bytes = 0;
    survey->element_bytes = 1;
    vec_each (access, &survey->accesses) {
        if (!is_main(survey, access, rank))
            continue;
        int bytes = type_bytes(access->buffer->type), variable = densest_variable(survey, access);
        survey->element_bytes = max_int(survey->element_bytes, bytes);
        survey->load_bytes += loaded_bytes(survey, access);
        // A scattered store costs more than a scattered load, which the cache can mend.
        if (variable != NO_VARIABLE)
            votes[variable] += access->store ? 1000 * bytes : bytes;
    }
    survey->lane = most_voted(votes, survey->large);
    if (survey->lane == NO_VARIABLE)
        survey->lane = highest_bit(survey->large);
    survey->crosswise = most_voted(votes, survey->large & ~bit(survey->lane));
    // Where arithmetic sets the pace, threads that have results of their own need no exchange.
    Variables parallel = survey->large & survey->fusion->parallel;
    if (!survey->streams && parallel && rank <= count_bits(parallel))
        survey->lane = highest_bit(parallel);
    else
        survey->streams = true;
}

// The variables that choose among the pieces of a concatenation, or that a long fold ignores.
static Variables better_unrolled(const Survey *survey, Variables small) {
    const Fusion *fusion = survey->fusion;
    Variables variables = 0;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind == TERM_IN_RANGE)
            variables |= term->variables;
        if (term->kind == TERM_REDUCE && (term->over & ~small))
            variables |= ~term->variables;
    }
    return variables;
}

static void unroll(Survey *survey, Variables variables) {
    for (int variable = MAX_VARIABLES - 1; variable >= 0; variable--) {
        Variables more = survey->unrolled | bit(variable);
        if (has_bit(variables & survey->large, variable) &&
            size_at_most(survey->sizes, fusion_extent(survey->fusion, more), MOST_UNROLLED)) {
            survey->unrolled = more;
            survey->large &= ~more;
        }
    }
}

static void find_unrolled(Survey *survey) {
    const Fusion *fusion = survey->fusion;
    Variables small = fusion_small_variables(fusion, SOMETIMES_UNROLLED);
    survey->large = fusion_variables(fusion);
    unroll(survey, fusion_small_variables(fusion, min_int(ALWAYS_UNROLLED, survey->target->warp)));
    unroll(survey, small & better_unrolled(survey, small));
    find_lane(survey);
    // A short row that memory is streamed along is better read by several threads.
    bool streamed =
        highest_rank(survey) == count_bits(survey->large) && survey->lane != NO_VARIABLE;
    unroll(survey, small & fusion->folded & ~(streamed ? bit(survey->lane) : 0));
    find_lane(survey);
    survey->inner = survey->large & ~fusion->parallel;
}

static bool are_neighbours(const Survey *survey, const Access *a, const Access *b, int variable) {
    Size stride = form_coefficient(survey->fusion, a->form, variable);
    if (a->buffer != b->buffer || a->store || b->store || stride == SIZE_ZERO ||
        stride != form_coefficient(survey->fusion, b->form, variable))
        return false;
    Size gap = size_sub(survey->sizes, form_of(survey->fusion, a->form)->offset,
                        form_of(survey->fusion, b->form)->offset);
    for (int steps = 1; steps <= STENCIL_REACH; steps++)
        if (gap == size_scale(survey->sizes, stride, steps))
            return true;
    return false;
}

static void find_stencil(Survey *survey) {
    survey->stencil = NO_VARIABLE;
    if (survey->lane == NO_VARIABLE)
        return;
    const Access *accesses = survey->accesses.items;
    int count = min_int((int)survey->accesses.count, STENCIL_LOADS);
    bits_each (variable, survey->large & survey->fusion->parallel & ~bit(survey->lane))
        for (int a = 0; a < count; a++)
            for (int b = 0; b < count; b++)
                if (are_neighbours(survey, &accesses[a], &accesses[b], variable))
                    survey->stencil = variable;
}

static void count_repeated_bytes(Survey *survey) {
    Variables lane = survey->lane == NO_VARIABLE ? 0 : bit(survey->lane);
    vec_each (access, &survey->accesses)
        if (lane != survey->large && (access->variables & survey->large) == lane &&
            (access->variables & survey->unrolled))
            survey->repeated_bytes += loaded_bytes(survey, access);
}

static void add_access(Survey *survey, int buffer, FormId form, bool store) {
    vec_push(survey->fusion->arena, &survey->accesses,
             (Access){buffer_of(survey->plan, buffer), form, form_variables(survey->fusion, form),
                      store});
}

bool survey_fusion(Survey *survey, const Plan *plan, Fusion *fusion) {
    *survey =
        (Survey){.plan = plan, .target = plan->target, .fusion = fusion, .sizes = fusion->sizes};
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        survey->weight += term->variables ? term_cost(term) : 0;
        survey->merges |= term->merges;
        if (term->kind == TERM_LOAD)
            add_access(survey, term->buffer, term->form, false);
    }
    vec_each (store, &fusion->stores)
        add_access(survey, store->buffer, store->form, true);
    find_unrolled(survey);
    find_stencil(survey);
    count_repeated_bytes(survey);
    return !failed(fusion->arena->error);
}

// The width, halved until the other variables leave the access aligned to it.
static int aligned_width(const Survey *survey, const Access *access, int variable, int width) {
    Sizes *sizes = survey->sizes;
    if (!buffer_is_aligned(survey->plan, access->buffer))
        return 1;
    const Form *form = form_of(survey->fusion, access->form);
    int stride = dense_stride(survey, access, variable);
    for (uint32_t i = 0; i <= form->count && width > 1; i++) {
        Size step = size_offset(sizes, form->offset, -size_constant_term(sizes, form->offset));
        if (i < form->count) {
            const Term *atom = term_of(survey->fusion, form->summands[i].atom);
            step = form->summands[i].coefficient;
            if (atom->kind == TERM_VARIABLE &&
                (atom->variable == variable ||
                 (has_bit(survey->unrolled, atom->variable) && size_is_constant(sizes, step) &&
                  size_at_most(sizes, step, stride - 1))))
                continue;
        }
        // A size that is not literal gets all or nothing, to keep the variants few.
        while (width > 1 && !size_surely_divisible(sizes, step, (int64_t)width * stride))
            width = size_is_constant(sizes, step) ? width / 2 : 1;
    }
    return width;
}

int survey_vector(const Survey *survey, int variable) {
    int rank = 0, widest = 0;
    vec_each (access, &survey->accesses)
        if (densest_variable(survey, access) == variable)
            rank = max_int(rank, count_bits(access->variables & survey->large));
    const Access *key = NULL;
    vec_each (access, &survey->accesses) {
        if (!is_main(survey, access, rank) || densest_variable(survey, access) != variable)
            continue;
        int bytes = dense_stride(survey, access, variable) * type_bytes(access->buffer->type);
        if (bytes > widest || access->store)
            key = access;
        widest = max_int(widest, bytes);
    }
    if (!key)
        return 1;
    // Neighbours three bytes apart, as pixels are, come to whole words in fours.
    int width = ACCESS_BYTES % widest ? max_int(4 / (widest & -widest), 1) : ACCESS_BYTES / widest;
    return aligned_width(survey, key, variable, width);
}

bool survey_revisits(const Survey *survey, int variable) {
    const Fusion *fusion = survey->fusion;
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

// The reductions over `over` can be finished later if nothing else in the kernel's loops reads
// them.
static bool can_defer(const Survey *survey, Variables over) {
    const Fusion *fusion = survey->fusion;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind == TERM_REDUCE && (term->over & over) &&
            (term->over != over || (term->variables & ~fusion->stored)))
            return false;
    }
    return !(over & fusion->stored) && !survey_revisits(survey, lowest_bit(over));
}

int survey_splittable(const Survey *survey) {
    const Fusion *fusion = survey->fusion;
    if (fusion->variable_count == MAX_VARIABLES)
        return NO_VARIABLE;
    if (fusion->scanned)
        return lowest_bit(fusion->scanned & survey->large);
    int best = NO_VARIABLE;
    vec_each (id, &fusion->order) {
        const Term *term = term_of(fusion, *id);
        if (term->kind != TERM_REDUCE || !(term->over & survey->large) ||
            has_bit(term->over, best) || !can_defer(survey, term->over))
            continue;
        bits_each (variable, term->over & survey->large)
            // The lane variable's tile is long, so an outer one is the better cut unless it is
            // short.
            if (best == NO_VARIABLE ||
                (!survey->sizes->general &&
                 size_less(survey->sizes,
                           size_scale(survey->sizes, survey_extent(survey, best),
                                      variable == survey->lane ? survey->target->block_threads : 1),
                           survey_extent(survey, variable))))
                best = variable;
    }
    return best;
}
