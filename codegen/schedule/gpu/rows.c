// Schedules for folds along the contiguous axis.
#include "codegen/schedule/gpu/chooser.h"

#include "codegen/emit/combiner.h"

enum {
    SHORT_ROW_THREADS = 8, // they cover a cache line, or with narrow accesses a sector of one
    NARROW_ROW_SHARE = 8,  // elements that a thread may keep where more threads fill out a line
    LOOP_LOADS = 8,        // in flight for each thread, at most
    SCAN_BYTES = 128,      // that a thread of a scan loads, and has to keep
    SHARING_RESULTS = 4,
    CROSSWISE_SIDE = 4, // of a thread's square, where rows are also read across
    LIGHT_SCAN = 8,     // instructions an element, which leave registers to spare
};

// The power of two that a row of this length is laid out for. A literal length just past one, such
// as 1,100, is laid out as for 1,024, and each thread takes a little more.
static int nominal_length(const AccessAnalysis *analysis, int limit) {
    Size length = analysis_extent(analysis, analysis->contiguous);
    if (size_is_constant(analysis->sizes, length))
        length = size_offset(analysis->sizes, length, -size_pin(analysis->sizes, length) / 9);
    return (int)size_round_up(analysis->sizes, length, limit);
}

// Past half the largest block, two blocks no longer fit a multiprocessor and nothing overlaps.
static int most_threads(const Target *target) {
    return max_int(target->max_block_threads / 2, target->block_threads);
}

// How many threads share a row of `covered` elements, at about `elements` each.
static int row_threads(Chooser *chooser, int length, int covered, int elements) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    int vector = layout_of(chooser, analysis->contiguous)->vector;
    int threads = round_down_power(min_int(length, covered + covered / 8) / elements);
    // While a row takes few warps, twice as many run as fast, and half the code compiles sooner.
    if (threads >= target->warp && threads <= 2 * target->warp && elements > 2 * vector) {
        threads *= 2;
        // So do four times as many, if none of them idles and each also has a store to wait for.
        if (analysis_extent(analysis, analysis->contiguous) ==
                size_constant(analysis->sizes, length) &&
            has_bit(analysis->fusion->stored, analysis->contiguous) && one_access_will_do(chooser))
            threads *= 2;
    }
    // Each thread takes as much as it can before the row takes a larger block, or a cluster.
    if (threads >= most_threads(target) && length / elements > most_threads(target))
        threads = max_int(length / elements / 2, 1);
    int line = clamp_int(min_int(LINE_BYTES / (vector * analysis->element_bytes),
                                 length / vector / NARROW_ROW_SHARE),
                         min_int(SHORT_ROW_THREADS, target->warp), target->warp);
    return max_int(threads, clamp_int(length / vector, 1, line));
}

// The occupancy to ask for, in blocks on a multiprocessor. Left alone, the assembler may use a
// register or two too many for another large block to fit. A limit that is far off would make it
// use more than it needs, so then this gives 0.
static int resident_blocks(const Chooser *chooser, const Layout *row) {
    const AccessAnalysis *analysis = chooser->analysis;
    int share = layout_per_thread(row), full = chooser->target->thread_elements;
    if (row->threads != most_threads(chooser->target) || analysis->load_bytes > 4)
        return 0;
    if (share > 3 * full / 4 && share <= full + 1)
        return 2;
    bool packed = analysis->load_bytes <= 2 && row->vector > 1;
    return packed && share <= full / 2 && is_light(analysis, 3 * LIGHT_FORMULA) ? 3 : 0;
}

static void hold_row(Chooser *chooser, int length, int elements) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    Layout *row = layout_of(chooser, analysis->contiguous);
    Size extent = analysis_extent(analysis, analysis->contiguous);
    if (!size_surely_divisible(analysis->sizes, extent, row->vector))
        row->vector = 1;
    int covered =
        size_is_constant(analysis->sizes, extent) ? (int)size_pin(analysis->sizes, extent) : length;
    int threads = row_threads(chooser, length, covered, elements);
    // Blocks of a cluster wait for each other, so one block does better while it has the registers.
    // A lone row has no other to hide its latency behind, and would use one multiprocessor.
    bool one_block = others(chooser) && holds_one_word(analysis) &&
                     covered <= target->max_block_threads * target->thread_elements * 5 / 4;
    if (!analysis->fusion->scanned && !one_block && threads > most_threads(target))
        row->cluster = clamp_int(threads / target->block_threads, 1, target->max_cluster);
    give_threads(chooser, analysis->contiguous,
                 min_int(threads / row->cluster, target->max_block_threads));
    if (skew_rows(chooser, row->threads,
                  3 * target->thread_elements / 8 * row->threads * row->cluster))
        covered -= covered % row->vector;
    row->unroll = (covered + layout_tile(row) - 1) / layout_tile(row);
    chooser->schedule.min_blocks = resident_blocks(chooser, row);
    // One pass with wide accesses keeps memory busy by itself.
    chooser->schedule.prefetches = analysis_revisits(analysis, analysis->contiguous) ||
                                   row->vector * analysis->element_bytes < ACCESS_BYTES;
    chooser->schedule.kind =
        row->cluster > 1 ? SCHEDULE_ROW_IN_CLUSTER : SCHEDULE_ROWS_IN_REGISTERS;
}

// Rows that are folded together, and then gone through again, all stay in registers if they fit.
static void hold_tile(Chooser *chooser, int down) {
    const AccessAnalysis *analysis = chooser->analysis;
    Layout *depth = layout_of(chooser, down);
    int more_threads = max_int(most_threads(chooser->target) / chooser->threads, 1);
    int room = chooser->target->thread_elements /
               schedule_per_thread(&chooser->schedule, fusion_variables(analysis->fusion));
    int most = more_threads * round_down_power(max_int(room, 1)),
        needed = tiles_needed(chooser, down, 2 * most);
    if (needed > most || !holds_one_word(analysis))
        return;
    more_threads = needed > room ? more_threads : 1;
    depth->threads *= more_threads;
    chooser->threads *= more_threads;
    depth->unroll = max_int(needed / more_threads, 1);
}

// A fold that also reads an array across its rows, as `a @ x + x @ a` does, takes enough rows at a
// time to use the whole of each sector.
static bool fold_crosswise(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    if (analysis->crosswise == NO_VARIABLE || analysis->fusion->scanned || analysis->unrolled ||
        analysis_revisits(analysis, analysis->contiguous) ||
        size_surely_at_most(analysis->sizes, analysis_extent(analysis, analysis->contiguous),
                            2 * (int64_t)target->warp))
        return false;
    Layout *row = layout_of(chooser, analysis->contiguous),
           *across = layout_of(chooser, analysis->crosswise);
    row->vector = min_int(row->vector, CROSSWISE_SIDE);
    row->unroll = CROSSWISE_SIDE / row->vector;
    across->vector = min_int(analysis_vector(analysis, analysis->crosswise), CROSSWISE_SIDE);
    give_threads_up_to(
        chooser, analysis->crosswise,
        clamp_int(SECTOR_BYTES / (across->vector * analysis->element_bytes), 1, target->warp / 4));
    give_threads_up_to(chooser, analysis->contiguous, target->block_threads / chooser->threads);
    spread_threads(chooser, others(chooser) & ~bit(analysis->crosswise));
    chooser->schedule.kind = SCHEDULE_LOOPED_ROWS;
    return true;
}

// A total of a few long rows is split along them, so a block's tile must be short enough to leave
// a window for each processor. It takes several rows instead.
static bool fold_few_rows(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    Variables down = others(chooser) & analysis->inner;
    if (count_bits(down) != 1 || analysis_splittable(analysis) != analysis->contiguous ||
        !size_surely_at_most(analysis->sizes, analysis_extent(analysis, analysis->contiguous),
                             (int64_t)RESIDENT_BLOCKS * target->processors * target->task_elements /
                                 2))
        return false;
    give_threads(chooser, analysis->contiguous, target->block_threads / 2);
    layout_of(chooser, lowest_bit(down))->unroll = analysis->unrolled ? 2 : 4;
    return true;
}

// Where every result goes through the same rows, as in a search for the nearest of some points, a
// thread takes several results, so that each load serves them all.
static void share_rows_among_results(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    int outermost = lowest_bit(analysis->large);
    if (count_bits(analysis->large) < 3 || outermost == analysis->contiguous ||
        has_bit(analysis->inner & analysis->fusion->stored, outermost))
        return;
    vec_each (access, &analysis->accesses)
        if (!(analysis->large & ~access->variables))
            return;
    Layout *results = layout_of(chooser, outermost);
    int words = schedule_per_thread(&chooser->schedule, fusion_variables(analysis->fusion)) *
                max_int(analysis->element_bytes / 4, 1);
    int factor = clamp_int(round_down_power(target->thread_elements / words), 1, SHARING_RESULTS);
    if (factor > 1 &&
        !size_surely_at_most(analysis->sizes, analysis_extent(analysis, outermost),
                             2 * (int64_t)target->processors * factor * layout_tile(results)))
        results->unroll *= factor;
}

void choose_rows(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    Layout *row = layout_of(chooser, analysis->contiguous);
    row->vector = analysis_vector(analysis, analysis->contiguous);
    if (fold_crosswise(chooser))
        return;
    int unrolled = schedule_per_thread(&chooser->schedule, analysis->unrolled);
    // Half of what a thread could hold: more is hardly faster, and slower to compile.
    int elements = round_down_power(target->thread_elements / 2 /
                                    max_int(analysis->element_bytes / 4, 1) / unrolled);
    elements = max_int(elements, row->vector);
    // One pass gains nothing from holding a long row.
    int longest = target->block_threads * elements;
    if (analysis_revisits(analysis, analysis->contiguous) && !(others(chooser) & analysis->inner))
        longest = max_int(longest,
                          (int)target_resident_elements(target) /
                              round_down_power(unrolled * max_int(analysis->element_bytes / 4, 1)));
    int length = nominal_length(analysis, 2 * longest);
    if (length <= longest) {
        hold_row(chooser, length, elements);
    } else if (fold_few_rows(chooser)) {
        chooser->schedule.kind = SCHEDULE_LOOPED_ROWS;
    } else {
        chooser->schedule.kind = SCHEDULE_LOOPED_ROWS;
        bool scans = analysis->fusion->scanned;
        give_threads(chooser, analysis->contiguous,
                     scans ? target->block_threads
                           : min_int(2 * target->block_threads, target->max_block_threads));
        unroll_for(chooser, analysis->contiguous, scans ? SCAN_BYTES : STREAM_BYTES, false);
        row->unroll = scans ? row->unroll : clamp_int(row->unroll, 2, LOOP_LOADS);
        // Blocks of a scan wait for each other, so as many as possible should be holding a tile.
        if (scans && is_light(analysis, LIGHT_SCAN))
            chooser->schedule.min_blocks = RESIDENT_BLOCKS;
    }
    // Threads go to the other folded variables first, or a block would take several results and
    // leave too few blocks. The outermost comes last, since blocks may share it.
    for (int variable = MAX_VARIABLES - 1; variable >= 0 && row->cluster == 1; variable--)
        if (has_bit(others(chooser) & analysis->inner, variable))
            give_threads_up_to(chooser, variable,
                               max_int(target->block_threads / chooser->threads, 1));
    if (length <= longest && count_bits(analysis->inner) == 2 &&
        analysis_revisits(analysis, analysis->contiguous))
        hold_tile(chooser, next_variable(chooser));
    if (row->cluster == 1)
        spread_threads(chooser, others(chooser));
    if (row->skew)
        return;
    unroll_for(chooser, next_variable(chooser), ACCESS_BYTES, false);
    share_rows_among_results(chooser);
}

// The registers that each element of a row takes: for its loads, and for its column's states.
static int words_for_element(const AccessAnalysis *analysis) {
    int words = 0;
    vec_each (id, &analysis->fusion->order) {
        const Term *term = term_of(analysis->fusion, *id);
        int parts = term_is_fold(term) ? state_parts(term->reducer) : term->kind == TERM_LOAD;
        if (has_bit(term->variables, analysis->contiguous))
            words += parts * max_int(type_bytes(term->type) / 4, 1);
    }
    return max_int(words, 1);
}

// Each block has totals for all the columns, which go through memory, so there are no more blocks
// than can run at once. A row that is too long to hold is left looping.
void choose_rows_and_columns(Chooser *chooser) {
    const AccessAnalysis *analysis = chooser->analysis;
    const Target *target = chooser->target;
    Layout *row = layout_of(chooser, analysis->contiguous);
    Size extent = analysis_extent(analysis, analysis->contiguous);
    row->vector = analysis_vector(analysis, analysis->contiguous);
    if (!size_surely_divisible(analysis->sizes, extent, row->vector))
        row->vector = 1;
    int words = words_for_element(analysis), limit = (int)target_resident_elements(target);
    int most = max_int(5 * target->thread_elements / 2 / words / row->vector, 1);
    int covered =
        size_is_constant(analysis->sizes, extent) && size_at_most(analysis->sizes, extent, limit)
            ? (int)size_pin(analysis->sizes, extent)
            : (int)size_round_up(analysis->sizes, extent, limit);
    int threads = 1, wanted = clamp_int(target->thread_elements / 4 / row->vector, 1, most);
    while (threads * row->vector * (threads < target->block_threads ? wanted : most) < covered)
        threads *= 2;
    if (threads > most_threads(target))
        row->cluster = min_int(threads / target->block_threads, target->max_cluster);
    give_threads(chooser, analysis->contiguous,
                 min_int(threads / row->cluster, most_threads(target)));
    row->unroll = min_int((covered + layout_tile(row) - 1) / layout_tile(row), most);
    if (row->cluster == 1)
        spread_threads(chooser, others(chooser));
    int registers = words * layout_per_thread(row) + 5 * target->thread_elements / 4;
    chooser->schedule.min_blocks =
        max_int(RESIDENT_BLOCKS * target->block_threads * 2 * target->thread_elements /
                    (max_int(chooser->threads, target->warp) * registers),
                1);
    chooser->schedule.kind = SCHEDULE_ROWS_AND_COLUMNS;
}
