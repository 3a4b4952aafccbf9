// Counts a kernel's work from its code, so that the count owes nothing to the planner's estimates.
#ifndef MJIT_TESTS_HARNESS_WORK_H
#define MJIT_TESTS_HARNESS_WORK_H

#include "codegen/kernel/kernel.h"

// The instructions that the first thread of the first block runs, if it takes every branch.
double thread_work(Arena *arena, const Kernel *kernel);

#endif
