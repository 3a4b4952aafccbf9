// Chooses layouts for a GPU. Two things decide a memory-bound kernel's speed: that a warp's
// accesses are contiguous, and that enough bytes are in flight. The figures in this folder were
// tuned on an H100 and an H200.
#ifndef MJIT_CODEGEN_SCHEDULE_GPU_CHOOSER_H
#define MJIT_CODEGEN_SCHEDULE_GPU_CHOOSER_H

#include "codegen/schedule/choose.h"

enum {
    STREAM_BYTES = 32,   // of loads in flight for each thread
    LIGHT_FORMULA = 24,  // instructions an element
    RESIDENT_BLOCKS = 4, // the occupancy to ask for, which leaves each thread 64 registers
};

typedef struct Chooser {
    const AccessAnalysis *analysis;
    const Target *target;
    Schedule schedule;
    int threads; // given out so far
} Chooser;

// ---- The kinds of schedule, of which choose.c picks one ----

void choose_elementwise(Chooser *chooser);
void choose_repeated(Chooser *chooser);
void choose_transposing(Chooser *chooser);
void choose_rows(Chooser *chooser);
void choose_folded_stencil(Chooser *chooser);
void choose_rows_and_columns(Chooser *chooser);
void choose_columns(Chooser *chooser);
void choose_reusing(Chooser *chooser);
void choose_sliding(Chooser *chooser);
void choose_atomics(Chooser *chooser, bool has_own_kernel);

// ---- skew.c ----

// Gives misaligned rows a longer vector and a skew, if it can. At least `threads` threads must then
// share a row, and none may take several rows. The edges cost each row as much as a few vectors, so
// it must be longer than `length`.
bool skew_rows(Chooser *chooser, int threads, int length);

// ---- chooser.c: what they are written with ----

Layout *layout_of(Chooser *chooser, int variable);
// How many of its present tiles cover the variable, rounded up to a power of two and at most
// `limit`.
int tiles_needed(Chooser *chooser, int variable, int limit);
// These give the variable the next bits of the thread's number. The second gives it no more threads
// than it has tiles.
void give_threads(Chooser *chooser, int variable, int threads);
void give_threads_up_to(Chooser *chooser, int variable, int limit);
// Fills the block from the given variables. The last takes what is left whatever its extent, so
// that a number of rows never causes another compile.
void spread_threads(Chooser *chooser, Variables variables);
// How many bytes one thread has in flight under the layouts chosen so far: 32 if it holds four
// elements of each of two f32 arrays.
int loaded_bytes(const Chooser *chooser);
// Unrolls until each thread has `bytes` of loads in flight.
void unroll_for(Chooser *chooser, int variable, int bytes, bool if_long_enough);
// The large variables other than the contiguous one.
Variables others(const Chooser *chooser);
// The one of those to unroll first: the innermost folded one, if there is any.
int next_variable(const Chooser *chooser);
// Whether this many threads give enough occupancy to hide the latency of memory.
bool fills_device(const Chooser *chooser, Size threads);
// How many consecutive elements a thread takes along the contiguous variable. It is one where a
// split's partial results are merged: they are few, so more threads serve better than wide
// accesses.
int contiguous_vector(const AccessAnalysis *analysis);
// Whether the kernel needs so few registers that capping them for occupancy will not spill.
bool is_light(const AccessAnalysis *analysis, int weight);
// Whether an element that waits for a later pass is likely to take just one register.
bool holds_one_word(const AccessAnalysis *analysis);
// Whether one 16-byte load for each thread, helped by prefetches, keeps memory busy. The kernel
// then needs no unrolling, and compiles sooner.
bool one_access_will_do(Chooser *chooser);

#endif
