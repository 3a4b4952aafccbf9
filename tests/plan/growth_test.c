// No cliff: a program of many layers costs a bounded multiple of what its layers cost apart.
//
// The layers are products, reductions, stencils, gathers and scans, drawn at random. The counts
// come from the emitted kernels and from the allocator, so they owe nothing to the planner's
// estimates.
#include "codegen/lower.h"
#include "frontend/program.h"
#include "support/bits.h"
#include "tests/harness/random.h"
#include "tests/harness/work.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { PROGRAMS = 200, DEEPEST = 40 };

// How many times the layers' own figures a program may come to.
static const double WORK_MULTIPLE = 10, CODE_MULTIPLE = 10, MEMORY_MULTIPLE = 2;

// A layer counts for no less than a launch does. A tiny one may be folded to almost nothing.
static const double LEAST_WORK = 10000;

// Each keeps the shape of y, which is [n, m].
static const char *const layers[] = {
    "y = y @ w",
    "y = tanh(y @ w)",
    "y = sin(y) @ exp(w)",
    "y = y @ (y.T @ y)",
    "y = y / y.sum(0)",
    "y = y / y.sum(1, keepdims=True)",
    "y = exp(y - y.mean())",
    "e = exp(y - y.max(1, keepdims=True))\ny = e / e.sum(1, keepdims=True)",
    "y = sin(y.sum(1))[:, None] * cos(y.max(0))",
    "y = y.copy()\ny[1:-1] = y[2:] + y[:-2] - y[1:-1]",
    "y = y.copy()\ny[1:-1, 1:-1] = y[2:, 1:-1] + y[:-2, 1:-1] + y[1:-1, 2:] + y[1:-1, :-2]",
    "y = roll(y, 1, 0) * roll(y, -1, 1)",
    "y = concatenate([sqrt(y[1:]), log(y[:1])])",
    "y = y[rows] * y",
    "y = cumsum(y, axis=0)",
    "y = y * cumsum(y, axis=1)",
};

static const int64_t shapes[][2] = {{4, 4},     {8, 8},      {10, 10},  {20000, 3},
                                    {20000, 8}, {20000, 24}, {3, 2000}, {2048, 512}};

typedef struct Cost {
    double work;   // instructions that all threads run
    double code;   // instructions emitted
    double memory; // bytes that the compiler asked for, freed or not
} Cost;

static void *count_bytes(void *total, void *block, size_t bytes) {
    *(double *)total += (double)bytes;
    if (bytes)
        return realloc(block, bytes);
    free(block);
    return NULL;
}

static Cost cost_of(const char *body, const int64_t *shape, Target target) {
    Cost cost = {0};
    Error error = {0};
    Arena arena = {.error = &error, .allocator = {count_bytes, &cost.memory}};
    int n = (int)shape[0], m = (int)shape[1];
    const char *text = arena_printf(
        &arena, "in y: f32[%d, %d]\nin w: f32[%d, %d]\nin rows: i32[%d]\n%s\nout z = y", n, m, m, m,
        n, body);
    mjit_tensor arguments[] = {{"y", NULL, MJIT_F32, 2, {n, m}, NULL, MJIT_DEVICE},
                               {"w", NULL, MJIT_F32, 2, {m, m}, NULL, MJIT_DEVICE},
                               {"rows", NULL, MJIT_I32, 1, {n}, NULL, MJIT_DEVICE},
                               {"z", NULL, MJIT_F32, 2, {n, m}, NULL, MJIT_DEVICE}};
    LowerOptions options = {.target = target, .input_count = 3};
    Sizes sizes;
    Graph graph;
    Executable executable;
    const Program *program = program_parse(&arena, text, NULL);
    cr_assert(program && sizes_init(&sizes, &arena, arguments) &&
                  graph_init(&graph, &arena, &sizes) && program_elaborate(program, 3, &graph) &&
                  lower_graph(&graph, &options, &executable),
              "%s\n%s", text, error.message);
    // Equal kernels are counted each time, so that no program passes by repeating itself.
    vec_each (launch, &executable.launches) {
        Kernel kernel = launch_kernel(&executable, launch);
        cost.code += kernel.code.count;
        cost.work += thread_work(&arena, &kernel) * kernel.threads *
                     (double)size_peek(&sizes, kernel.blocks);
    }
    arena_free(&arena);
    return cost;
}

// Half of the programs repeat one or two layers, since that is how cliffs are usually met.
static void check_program(uint64_t seed, Target target) {
    Random random = {seed};
    Error error = {0};
    Arena arena = {.error = &error};
    const int64_t *shape = random_item(&random, shapes);
    int depth = (int)random_between(&random, 1, DEEPEST);
    int period = seed % 2 ? 1 + random_below(&random, 2) : depth;
    int drawn[DEEPEST];
    Cost alone[COUNT_OF(layers)] = {0}, apart = {0};
    Text body = {.arena = &arena};
    for (int i = 0; i < depth; i++) {
        int layer = drawn[i] =
            i < period ? random_below(&random, COUNT_OF(layers)) : drawn[i - period];
        if (alone[layer].code == 0)
            alone[layer] = cost_of(layers[layer], shape, target);
        apart = (Cost){apart.work + fmax(alone[layer].work, LEAST_WORK),
                       apart.code + alone[layer].code, apart.memory + alone[layer].memory};
        text_printf(&body, "%s\n", layers[layer]);
    }
    Cost whole = cost_of(text_string(&body), shape, target);
    cr_expect(whole.work <= WORK_MULTIPLE * apart.work &&
                  whole.code <= CODE_MULTIPLE * apart.code &&
                  whole.memory <= MEMORY_MULTIPLE * apart.memory,
              "seed %d, [%d, %d]: %.1f times the work, %.1f the code, %.1f the memory\n%s",
              (int)seed, (int)shape[0], (int)shape[1], whole.work / apart.work,
              whole.code / apart.code, whole.memory / apart.memory, text_string(&body));
    arena_free(&arena);
}

static void check_programs(Target target) {
    const char *count = getenv("MJIT_TEST_PROGRAMS");
    for (uint64_t seed = 0; seed < (count ? strtoull(count, NULL, 10) : PROGRAMS); seed++)
        check_program(seed, target);
}

Test(growth, on_a_gpu) {
    check_programs(target_gpu(90, 0));
}

Test(growth, on_a_cpu) {
    check_programs(target_cpu(8, 4));
}
