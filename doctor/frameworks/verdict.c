// A review's first line. It says what was proved, and what is only foreseen.
#include "doctor/frameworks/review.h"

const char *install_title(Arena *arena, const Install *install) {
    if (!install->version)
        return install->framework->title;
    return arena_printf(arena, "%s %s", install->framework->title, install->version);
}

static const char *titles(const Review *review) {
    Text text = {.arena = review->arena};
    vec_each (install, &review->installs)
        text_add_item(&text, " with ", install_title(review->arena, install));
    return text_string(&text);
}

static const char *foreseen(const Review *review) {
    return review_fails(review) ? "would fail here"
                                : "would find the parts of CUDA that it compiles with";
}

static const char *verdict_of_absence(const Review *review) {
    const char *where = review->python.prefix ? review->python.prefix : "any Python here";
    if (review->elsewhere)
        return arena_printf(review->arena, "%s is not installed in %s, but it is in %s.",
                            titles(review), where, review->elsewhere);
    return arena_printf(review->arena, "%s is not installed in %s. Its newest release %s.",
                        titles(review), where, foreseen(review));
}

static const char *verdict_untried(const Review *review) {
    Text text = {.arena = review->arena};
    text_printf(&text, "%s %s, by mjit's table.", titles(review), foreseen(review));
    vec_each (trial, &review->trials)
        if (trial->proof == PROOF_NONE)
            text_printf(&text, " %s was not tried: %s.", trial->framework->title, trial->reason);
        else
            text_printf(&text, " %s %s a kernel.", trial->framework->title,
                        trial->proof == PROOF_RAN ? "ran" : "compiled");
    return text_string(&text);
}

const char *review_verdict(const Review *review) {
    Arena *arena = review->arena;
    if (!review->installs.count || !review->installs.items[0].version)
        return verdict_of_absence(review);
    const char *target = review->arch ? arena_printf(arena, "sm_%d", review->arch)
                                      : "sm_90, as there is no GPU here and no --arch";
    switch (review_proof(review)) {
    case PROOF_FAILED:
        return arena_printf(arena, "%s fails here: a trial kernel for %s did not %s.",
                            titles(review), review->arch ? target : "sm_90",
                            review->gpu ? "run" : "compile");
    case PROOF_NONE:
        return verdict_untried(review);
    case PROOF_COMPILED:
        if (review_fails(review))
            return arena_printf(arena,
                                "%s would fail here: it compiled a kernel for %s, but by "
                                "mjit's table it could not run one.",
                                titles(review), target);
        return arena_printf(arena, "%s compiled a kernel for %s. Running it was not tried.",
                            titles(review), target);
    default:
        return arena_printf(arena, "%s compiled a kernel and ran it right on the %s.",
                            titles(review), review->gpu);
    }
}
