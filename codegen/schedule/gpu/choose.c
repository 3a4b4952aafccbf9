// Gives a fusion's loops to a GPU's blocks and threads; start at `choose_for_gpu`. The aim is that
// neighbouring threads touch neighbouring addresses. So the kind of schedule follows from the
// contiguous variable, along which memory runs: with no reduction the kernel is elementwise, with
// one along that variable it works on rows, and with one across it, on columns. Each kind fills in
// the layouts of schedule.h. The rest is the same for all: keep the code and the shared memory
// within their limits, deal with ragged ends, and split a long reduction if too few blocks work.
#include "codegen/schedule/gpu/chooser.h"

#include "codegen/emit/combiner.h"

enum {
    CODE_LIMIT = 5000,        // instructions
    SHARED_LIMIT = 40 * 1024, // a block gets 48 KiB without asking
    DIVISION_BYTES = 8,       // moved in the time that a division in f64 takes
    BUSY_WEIGHT = 7,          // instructions a byte, past which arithmetic has no time to spare
};

static int shared_bytes(const Chooser *chooser) {
    const Schedule *schedule = &chooser->schedule;
    uint32_t in_warp = (uint32_t)chooser->target->warp - 1;
    int bytes = 0;
    vec_each (id, &schedule->fusion->order) {
        const Term *term = term_of(schedule->fusion, *id);
        uint32_t bits = schedule_thread_bits(schedule, term->over);
        if (!(bits & ~in_warp) && schedule_cluster(schedule, term->over) == 1)
            continue;
        int slots = schedule_per_thread(schedule, term->variables) *
                    (chooser->threads >> count_bits(bits & in_warp));
        if (term->kind == TERM_SCAN)
            slots /= schedule->layouts[lowest_bit(term->over)].vector;
        for (int part = 0; part < state_parts(term->reducer); part++)
            bytes += slots * type_bytes(state_type(term->reducer, term->type, MJIT_I64, part));
    }
    // Each loop with a peeled end holds its body twice.
    int peeled = 0;
    bits_each (variable, fusion_variables(schedule->fusion))
        peeled += schedule->layouts[variable].peels;
    return bytes << peeled;
}

// False if a thread has no more results than one wide access holds.
static bool halve_results(Chooser *chooser) {
    bits_each (variable, chooser->analysis->fusion->parallel & chooser->analysis->large) {
        Layout *layout = layout_of(chooser, variable);
        if (layout->unroll > 1) {
            layout->unroll /= 2;
            return true;
        }
    }
    return false;
}

// Keeps every fold within a warp, where it needs no shared memory.
static void confine_folds(Chooser *chooser) {
    bits_each (variable, chooser->analysis->fusion->folded) {
        Layout *layout = layout_of(chooser, variable);
        layout->threads = clamp_int(chooser->target->warp >> layout->shift, 1, layout->threads);
        layout->cluster = 1;
    }
}

static void settle_layout(Chooser *chooser, int variable) {
    const AccessAnalysis *analysis = chooser->analysis;
    Layout *layout = layout_of(chooser, variable);
    Size extent = analysis_extent(analysis, variable);
    int tile = layout_tile(layout);
    layout->span = size_constant(analysis->sizes, tile);
    bool parallel = has_bit(analysis->fusion->parallel, variable);
    if (!parallel)
        layout->loops = tile == 1 || !size_surely_at_most(analysis->sizes, extent, tile);
    // A skewed row is either shared out among blocks or held whole.
    if (layout->skew && layout->threads >= 2 * layout->vector &&
        (parallel || size_surely_at_most(analysis->sizes, extent, tile + layout->vector - 1))) {
        layout->loops = parallel;
        return;
    }
    layout->skew = AFFINE_ZERO;
    bool below_one_tile = size_is_constant(analysis->sizes, extent) &&
                          size_at_most(analysis->sizes, extent, tile - 1);
    if (below_one_tile || (!parallel && !layout->loops)) {
        layout->peels = false;
        return;
    }
    // Masks on single lanes would break up wide accesses, and cost a lone thread's loop its pace.
    layout->peels |= (!parallel && layout->threads == 1 && tile > 1) ||
                     (variable == analysis->contiguous &&
                      !size_surely_divisible(analysis->sizes, extent, layout->vector));
    layout->peels &= size_mod(analysis->sizes, extent, layout->span) != SIZE_ZERO;
    layout->loops |= layout->peels;
}

static void settle_layouts(Chooser *chooser) {
    bits_each (variable, fusion_variables(chooser->analysis->fusion))
        settle_layout(chooser, variable);
}

// Partial results of columns are many, so fewer blocks keep the second kernel small. A split scan
// of columns reads them twice, which only pays while most of the device would be idle.
static int blocks_wanted(const AccessAnalysis *analysis, const Schedule *schedule) {
    // A cluster lies within one group of multiprocessors, so clusters leave some places empty.
    if (schedule->kind == SCHEDULE_ROWS_AND_COLUMNS)
        return schedule->min_blocks * analysis->target->processors *
               (schedule->layouts[analysis->contiguous].cluster > 1 ? 7 : 8) / 8;
    bool has_rows =
        has_bit(analysis->inner, analysis->contiguous) && schedule->kind != SCHEDULE_SLIDING;
    int for_each_processor = has_rows ? 8 : analysis->fusion->scanned ? 1 : 4;
    return for_each_processor * analysis->target->processors;
}

// Converting to and from f64 is slow, so it must hide behind the time that memory takes.
static bool can_divide_in_f64(const Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Schedule *schedule = &chooser->schedule;
    int divisions = 0, bytes = 0, elements = schedule_per_thread(schedule, analysis->large);
    vec_each (id, &analysis->fusion->order) {
        const Term *term = term_of(analysis->fusion, *id);
        if (term->kind == TERM_APPLY && term->op == OP_DIV &&
            !schedule_shares_divisor(schedule, term))
            divisions += schedule_per_thread(schedule, term->variables);
        // Running moments beside a full tile leave no pairs of registers free.
        if (term->kind == TERM_REDUCE && reducer_info(term->reducer)->counts &&
            has_bit(term->variables, analysis->contiguous) &&
            elements >= chooser->target->thread_elements)
            return false;
    }
    vec_each (access, &analysis->accesses)
        if (!(analysis->large & ~access->variables))
            bytes +=
                type_bytes(access->buffer->type) * schedule_per_thread(schedule, access->variables);
    bool seldom = divisions < elements;
    bool busy = analysis->weight * elements > BUSY_WEIGHT * bytes;
    return chooser->target->fast_f64 &&
           (analysis->merges || (divisions * DIVISION_BYTES <= bytes && (seldom || !busy)));
}

Schedule choose_for_gpu(const AccessAnalysis *analysis, bool may_split) {
    Chooser chooser = {.analysis = analysis,
                       .target = analysis->target,
                       .schedule = schedule_start(analysis),
                       .threads = 1};
    Schedule *schedule = &chooser.schedule;
    if (analysis->contiguous == NO_VARIABLE)
        schedule->kind = SCHEDULE_ONE_THREAD;
    else if (analysis->is_repeated)
        choose_repeated(&chooser);
    else if (analysis->fusion->scattering == SCATTER_COLLIDING)
        choose_atomics(&chooser, may_split);
    else if (!analysis->inner && analysis->crosswise != NO_VARIABLE)
        choose_transposing(&chooser);
    else if (!analysis->inner)
        choose_elementwise(&chooser);
    else if (analysis->sliding != NO_VARIABLE)
        choose_sliding(&chooser);
    else if (!analysis->streams)
        choose_reusing(&chooser);
    else if (analysis->stencil != NO_VARIABLE && !analysis->fusion->stored &&
             !analysis_revisits(analysis, analysis->contiguous) &&
             !size_surely_at_most(analysis->sizes, fusion_extent(analysis->fusion, analysis->large),
                                  target_joined_elements(analysis->target)))
        choose_folded_stencil(&chooser);
    else if (analysis->fusion->storing_folds &&
             has_bit(analysis->inner & analysis->fusion->stored, analysis->contiguous))
        choose_rows_and_columns(&chooser);
    else if (has_bit(analysis->inner, analysis->contiguous))
        choose_rows(&chooser);
    else
        choose_columns(&chooser);
    schedule_fit_code(schedule, CODE_LIMIT);
    settle_layouts(&chooser);
    while (shared_bytes(&chooser) > SHARED_LIMIT && halve_results(&chooser))
        settle_layouts(&chooser);
    if (shared_bytes(&chooser) > SHARED_LIMIT) {
        confine_folds(&chooser);
        settle_layouts(&chooser);
    }
    schedule->threads = max_int(chooser.threads, analysis->target->warp);
    schedule->min_blocks =
        min_int(schedule->min_blocks, analysis->target->resident_threads / schedule->threads);
    schedule->divides_in_f64 = can_divide_in_f64(&chooser);

    if (may_split)
        schedule_consider_split(schedule, analysis, blocks_wanted(analysis, schedule));
    return *schedule;
}
