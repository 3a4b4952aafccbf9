// Schedules for fusions with no long fold.
#include "codegen/schedule/gpu/chooser.h"

enum {
    STENCIL_ROWS = 8,
    REPEATED_UNROLL = 4,
    MANY_WEIGHTS = 24,
    FILTER_UNROLL = 4,
    STREAM_CODE = 1200, // instructions, past which more unrolling only costs compile time
    HEAVY_VECTOR = 4,   // what is left of a wide access when the code is longer than that
};

static void hold_neighbours(Chooser *chooser) {
    Layout *rows = layout_of(chooser, chooser->analysis->stencil);
    rows->vector = clamp_int(chooser->target->thread_elements / 2 /
                                 layout_of(chooser, chooser->analysis->contiguous)->vector,
                             2, STENCIL_ROWS);
    // Each row brings all the values of the unrolled variables.
    int unrolled = schedule_per_thread(&chooser->schedule, chooser->analysis->unrolled);
    if (unrolled > SHORT_EXTENT)
        rows->vector = max_int(rows->vector / round_down_power(unrolled), 1);
    rows->peels = true;
}

// A stencil that is reduced whole. If a block took one long row after another, the rows that it
// shares with its neighbours would have left the cache by the time that it came to them.
void choose_folded_stencil(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    chooser->schedule.kind = SCHEDULE_STENCIL;
    layout_of(chooser, analysis->contiguous)->vector = contiguous_vector(analysis);
    hold_neighbours(chooser);
    give_threads_up_to(chooser, analysis->contiguous, chooser->target->block_threads);
    spread_threads(chooser, others(chooser));
}

// Whether a large array is gone through with many loads that are the same for every element, as a
// filter's weights are. Each thread loads them all, so it should have many elements to use them on.
static bool is_long_filter(const Chooser *chooser, Size points) {
    Sizes *sizes = chooser->analysis->sizes;
    int weights = 0;
    vec_each (access, &chooser->analysis->accesses)
        weights += !access->variables && !access->store;
    // Arithmetic on halves is mostly conversions, which more elements would not share.
    return weights >= MANY_WEIGHTS && chooser->analysis->element_bytes >= 4 &&
           fills_device(chooser,
                        size_floor_div(sizes, points,
                                       size_constant(sizes, chooser->target->thread_elements)));
}

// A thread cannot take several skewed rows, so a short one gets fewer threads, down to a warp.
static void lengthen_skewed_shares(Chooser *chooser) {
    int row = chooser->analysis->contiguous, warp = chooser->target->warp;
    int most = round_down_power(STREAM_BYTES / loaded_bytes(chooser));
    layout_of(chooser, row)->unroll = max_int(tiles_needed(chooser, row, most * warp) / warp, 1);
    chooser->schedule.prefetches = chooser->analysis->weight > LIGHT_FORMULA;
}

void choose_elementwise(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    chooser->schedule.kind = SCHEDULE_ELEMENTWISE;
    layout_of(chooser, analysis->contiguous)->vector = contiguous_vector(analysis);
    int bytes = STREAM_BYTES;
    // A small grid needs all the threads that it can get, more than it needs to save loads.
    Size points = fusion_extent(analysis->fusion, analysis->large);
    bool is_filter = is_long_filter(chooser, points);
    if (analysis->stencil != NO_VARIABLE &&
        (!size_is_constant(analysis->sizes, points) || fills_device(chooser, points))) {
        chooser->schedule.kind = SCHEDULE_STENCIL;
        hold_neighbours(chooser);
        // Run-time strides make an address for each row, which the assembler would keep at hand.
        if (is_light(analysis, LIGHT_FORMULA) &&
            !size_is_constant(analysis->sizes, analysis_extent(analysis, analysis->contiguous)))
            chooser->schedule.min_blocks = RESIDENT_BLOCKS;
    } else if (analysis->repeated_bytes > ACCESS_BYTES) {
        // As in distances between points: a thread loads its point once for several rows.
        layout_of(chooser, analysis->contiguous)->vector = 1;
        layout_of(chooser, next_variable(chooser))->unroll = STENCIL_ROWS;
    } else if (is_filter && !others(chooser)) {
        bytes = FILTER_UNROLL * loaded_bytes(chooser);
    } else if (skew_rows(chooser, chooser->target->warp,
                         (analysis->weight > LIGHT_FORMULA ? chooser->target->block_threads
                                                           : chooser->target->warp) *
                             chooser->target->thread_elements / 4)) {
        lengthen_skewed_shares(chooser);
    } else if (analysis->weight > LIGHT_FORMULA && one_access_will_do(chooser)) {
        bytes = ACCESS_BYTES;
        chooser->schedule.prefetches = loaded_bytes(chooser) < STREAM_BYTES;
    }
    if (others(chooser))
        give_threads_up_to(chooser, analysis->contiguous, chooser->target->block_threads);
    spread_threads(chooser, others(chooser) ? others(chooser) : analysis->large);
    unroll_for(chooser, analysis->contiguous, bytes, others(chooser) != 0);
    if (!layout_of(chooser, analysis->contiguous)->skew)
        unroll_for(chooser, next_variable(chooser), bytes, false);
    if (!analysis->unrolled)
        schedule_fit_code(
            &chooser->schedule,
            max_int(is_filter ? 2 * STREAM_CODE : STREAM_CODE,
                    analysis->weight *
                        min_int(layout_of(chooser, analysis->contiguous)->vector, HEAVY_VECTOR)));
}

// Each iteration waits for the one before, so latency is hidden by having many threads. Only when
// there are more than the device can hold does each take several elements, which share the loop.
void choose_repeated(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    Size points = fusion_extent(analysis->fusion, analysis->large);
    give_threads_up_to(chooser, analysis->contiguous,
                       max_int(target->block_threads / 2, target->warp));
    if (others(chooser))
        spread_threads(chooser, others(chooser));
    if (!size_surely_at_most(analysis->sizes, points,
                             (int64_t)REPEATED_UNROLL * target->processors *
                                 target->resident_threads))
        layout_of(chooser, analysis->contiguous)->unroll =
            tiles_needed(chooser, analysis->contiguous, REPEATED_UNROLL);
    schedule_fit_code(&chooser->schedule, max_int(STREAM_CODE / REPEATED_UNROLL, analysis->weight));
}

// Each thread has a tile of its own, and a warp's tiles cover whole sectors both ways.
static void turn_in_registers(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    int side = analysis_turned_side(analysis);
    layout_of(chooser, analysis->contiguous)->vector = side;
    layout_of(chooser, analysis->crosswise)->vector = side;
    give_threads_up_to(chooser, analysis->contiguous, max_int(chooser->target->warp / 4, 2));
    spread_threads(chooser, bit(analysis->crosswise));
}

// A square tile, which each access goes through along its own contiguous side.
void choose_transposing(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    int side = 2 * chooser->target->warp;
    chooser->schedule.kind = SCHEDULE_TRANSPOSE;
    if (analysis_turns_in_registers(analysis)) {
        turn_in_registers(chooser);
        return;
    }
    chooser->schedule.crosswise = analysis->crosswise;
    Layout *along = layout_of(chooser, analysis->contiguous),
           *across = layout_of(chooser, analysis->crosswise);
    along->vector = min_int(analysis_vector(analysis, analysis->contiguous), side / 2);
    give_threads_up_to(chooser, analysis->contiguous,
                       min_int(side / along->vector, chooser->target->block_threads));
    int threads = min_int(2 * chooser->target->block_threads, chooser->target->max_block_threads);
    give_threads_up_to(chooser, analysis->crosswise, threads / chooser->threads);
    int elements = max_int(chooser->target->thread_elements / 4 / along->vector, 1);
    across->unroll = tiles_needed(chooser, analysis->crosswise, elements);
    spread_threads(chooser, others(chooser) & ~bit(analysis->crosswise));
}
