// The schedule for products, distances and other folds over pairs.
#include "codegen/schedule/gpu/chooser.h"

enum { REUSE_TILE = 4 };

// Whether a quarter of a block, or less, can hold all the pairs while a long fold goes by, as in
// `x.T @ x` for a tall x.
static bool is_deep(const AccessAnalysis *analysis, int fold, int second) {
    int threads = analysis->target->block_threads;
    Size pairs = fusion_extent(analysis->fusion, bit(analysis->contiguous) | bit(second));
    return size_surely_at_most(analysis->sizes, pairs,
                               (int64_t)threads / 4 * REUSE_TILE * REUSE_TILE) &&
           !size_surely_at_most(analysis->sizes, analysis_extent(analysis, fold), threads);
}

// Each thread has a whole tile of the pairs, and the rest of the block shares out the fold.
static void share_depth(Chooser *chooser, int fold, int second) {
    const AccessAnalysis *analysis = chooser->analysis;
    int sides[] = {analysis->contiguous, second}, block = chooser->target->block_threads;
    layout_of(chooser, fold)->vector = REUSE_TILE;
    for (int i = 0; i < 2; i++) {
        Layout *side = layout_of(chooser, sides[i]);
        side->vector = min_int(analysis_vector(analysis, sides[i]), REUSE_TILE);
        side->unroll = tiles_needed(chooser, sides[i], REUSE_TILE / side->vector);
        give_threads_up_to(chooser, sides[i], block / chooser->threads);
    }
    give_threads(chooser, fold, block / chooser->threads);
}

// No array runs over all the variables, so arithmetic sets the pace. A thread takes several
// results, so that each load serves them all.
void choose_reusing(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    chooser->schedule.kind = SCHEDULE_SHARED_LOADS;
    int fold = highest_bit(analysis->inner),
        second = highest_bit(others(chooser) & ~analysis->inner);
    if (second != NO_VARIABLE && is_deep(analysis, fold, second)) {
        share_depth(chooser, fold, second);
        return;
    }
    Size results = fusion_extent(analysis->fusion, analysis->fusion->parallel & analysis->large);
    bool plenty = fills_device(chooser, size_floor_div(analysis->sizes, results,
                                                       size_constant(analysis->sizes, REUSE_TILE)));
    Layout *first = layout_of(chooser, analysis->contiguous);
    if (second != NO_VARIABLE) {
        first->vector = min_int(analysis_vector(analysis, analysis->contiguous), REUSE_TILE);
        first->unroll = plenty ? REUSE_TILE / first->vector : 1;
        layout_of(chooser, second)->unroll = plenty ? REUSE_TILE : 1;
        layout_of(chooser, fold)->vector = REUSE_TILE;
        give_threads_up_to(chooser, analysis->contiguous, max_int(target->warp / 2, 1));
    } else {
        first->unroll = REUSE_TILE;
        if (!plenty)
            give_threads_up_to(chooser, fold, target->warp);
        layout_of(chooser, fold)->unroll = 2;
    }
    spread_threads(chooser, analysis->large & ~analysis->inner);
}

// Neighbouring windows overlap in all but one element, so a thread that takes a run of results and
// a run of the window loads only the two runs' sum, for their product's worth of terms.
void choose_sliding(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    Layout *results = layout_of(chooser, analysis->sliding),
           *window = layout_of(chooser, analysis->contiguous);
    chooser->schedule.kind = SCHEDULE_SLIDING;
    results->vector = window->vector =
        max_int(chooser->target->thread_elements / max_int(analysis->element_bytes, 4), 2);
    results->peels = true;
    spread_threads(chooser, bit(analysis->sliding));
    spread_threads(chooser, others(chooser));
}
