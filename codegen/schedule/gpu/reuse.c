// The schedule for products, distances and other folds over pairs.
#include "codegen/schedule/gpu/chooser.h"

enum { REUSE_TILE = 4 };

// No array runs over all the variables, so arithmetic sets the pace. A thread takes several
// results, so that each load serves them all.
void choose_reusing(Chooser *chooser) {
    const Survey *survey = chooser->survey;
    const Target *target = chooser->target;
    chooser->schedule.kind = "several results for each thread, sharing loads";
    int fold = highest_bit(survey->inner), second = highest_bit(others(chooser) & ~survey->inner);
    Size results = fusion_extent(survey->fusion, survey->fusion->parallel & survey->large);
    bool plenty = fills_device(
        chooser, size_floor_div(survey->sizes, results, size_constant(survey->sizes, REUSE_TILE)));
    Layout *first = layout_of(chooser, survey->lane);
    if (second != NO_VARIABLE) {
        first->vector = min_int(survey_vector(survey, survey->lane), REUSE_TILE);
        first->unroll = plenty ? REUSE_TILE / first->vector : 1;
        layout_of(chooser, second)->unroll = plenty ? REUSE_TILE : 1;
        layout_of(chooser, fold)->vector = REUSE_TILE;
        give_threads_up_to(chooser, survey->lane, max_int(target->warp / 2, 1));
    } else {
        first->unroll = REUSE_TILE;
        if (!plenty)
            give_threads_up_to(chooser, fold, target->warp);
        layout_of(chooser, fold)->unroll = 2;
    }
    spread_threads(chooser, survey->large & ~survey->inner);
}
