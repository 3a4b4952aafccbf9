// What each kind of schedule is called, and why it is chosen, for reports.
#include "codegen/schedule/schedule.h"

static const ScheduleWords words[] = {
    [SCHEDULE_ONE_THREAD] = {"one thread", "There is too little here to share out."},
    [SCHEDULE_ELEMENTWISE] =
        {"elementwise", "No result depends on another, so neighbouring threads take neighbouring "
                        "elements, in the widest accesses that alignment allows."},
    [SCHEDULE_STENCIL] = {"stencil, reusing neighbours from registers",
                          "Results read each other's neighbours, so a thread walks several rows "
                          "and loads what they share once."},
    [SCHEDULE_MARCH] =
        {"a marching stencil",
         "A warp walks down a strip with each step's last rows in its registers, so all the steps "
         "make one pass through memory, and each value is computed once."},
    [SCHEDULE_TRANSPOSE] =
        {"tiled transpose",
         "The loads are contiguous along another axis than the stores, so a "
         "tile turns in shared memory or in registers, and both stay coalesced."},
    [SCHEDULE_ROWS_IN_REGISTERS] = {"rows in registers",
                                    "A row fits in its threads' registers, so it is read once "
                                    "however many passes the program makes over it."},
    [SCHEDULE_ROW_IN_CLUSTER] = {"a row in the registers of a cluster",
                                 "A row is too long for one block's registers but fits in a "
                                 "cluster's, so it is still read once."},
    [SCHEDULE_LOOPED_ROWS] = {"a loop along each row",
                              "The fold is too long to keep in registers, so threads loop along it "
                              "and then combine what they have."},
    [SCHEDULE_COLUMNS] = {"columns", "The fold runs across the contiguous axis, so each thread "
                                     "keeps its own columns and loads stay coalesced."},
    [SCHEDULE_ROWS_AND_COLUMNS] = {"rows and columns in one pass",
                                   "A block holds one row after another in registers, where it "
                                   "both reduces the row and adds it to the columns' totals."},
    [SCHEDULE_SHARED_LOADS] = {"several results for each thread, sharing loads",
                               "No array spans all the variables, so a thread computes several "
                               "results from the same loads."},
    [SCHEDULE_SLIDING] = {"sliding windows",
                          "Neighbouring results fold nearly the same elements, so a thread takes "
                          "a run of them and loads each element once."},
    [SCHEDULE_VECTORS_ALONG_ROWS] =
        {"vectors along each row",
         "The fold runs along the contiguous axis, so the lanes of a vector share it."},
    [SCHEDULE_VECTORS_OF_RESULTS] =
        {"vectors of results",
         "The fold runs across the contiguous axis, so each lane keeps a result of its own."},
    [SCHEDULE_LOOP_IN_THREADS] = {"a loop in each thread",
                                  "No element depends on another, so each thread goes through all "
                                  "the iterations by itself, with its state in registers."},
    [SCHEDULE_LOOP_IN_BLOCK] = {"a loop in one block",
                                "Every step of the loop is small, so one block makes them all, "
                                "which costs less than launching each."},
    [SCHEDULE_SCATTER_IN_ORDER] =
        {"a scatter in order",
         "Updates may meet, so one thread makes those that can, one after another."},
    [SCHEDULE_ATOMICS] = {"atomic updates", "Updates may meet, so each is an atomic operation. A "
                                            "thread first combines its own that do."},
    [SCHEDULE_ATOMICS_BY_TABLE] =
        {"atomic updates, through a table in shared memory",
         "Atomic operations on one address wait for each other, so a block gathers those of the "
         "busiest elements in a private table, and hands on only their totals."},
    [SCHEDULE_SORTING_NETWORK] = {"a sorting network",
                                  "A warp sorts a tile in its registers, by Batcher's bitonic "
                                  "network, with no branch and no shared memory."},
    [SCHEDULE_MERGE] = {"a merge of sorted runs",
                        "Each warp finds its place on the merge path by bisection, and then merges "
                        "a tile at a time by a bitonic network."},
    [SCHEDULE_TILED_PRODUCT] =
        {"a product in tiles",
         "A block stages panels of both factors in shared memory, and each thread keeps a square "
         "of results, so one load serves many multiplications."},
    [SCHEDULE_TENSOR_CORES] = {"a product on tensor cores",
                               "A block stages panels of both factors in shared memory, from which "
                               "each warp feeds the tensor cores."},
    [SCHEDULE_SCORES_ON_CHIP] = {"a product that stays on chip",
                                 "A block works out one tile of its rows after another, and uses "
                                 "each at once, so the product is never stored."},
    [SCHEDULE_PACKED_PRODUCT] =
        {"a packed product", "Panels of both factors are packed so that they stay in the caches, "
                             "and a few rows of results stay in registers along the whole panel."},
};

const ScheduleWords *schedule_words(ScheduleKind kind) {
    return &words[kind];
}
