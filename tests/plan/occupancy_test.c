// No cliff: whatever a formula mixes of matrices, vectors and their reductions, no kernel leaves a
// long job to a few blocks.
#include "codegen/lower.h"
#include "frontend/program.h"
#include "support/bits.h"
#include "tests/harness/random.h"
#include "tests/harness/work.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRAMS = 1500, DEEPEST = 4 };

// A block may run this many instructions, which take about as long as a few launches.
static const double SHORT_JOB = 4e6;
// Or it may run this many times a processor's even share of the whole program.
static const double MOST_SHARES = 6;

// M is a matrix, C is as long as its columns, R is as long as its rows, and S is a scalar. Each
// kind's first form is an input.
static const char kinds[] = "MCRS";
static const char *const forms[][10] = {
    {"x", "(M * M)", "(M - C[:, None])", "(M * R)", "(M / S)", "(C[:, None] * R)", "exp(M)",
     "cumsum(M, 0)", "cumsum(M, 1)", "roll(M, 1, 0)"},
    {"w", "M.sum(1)", "M.max(1)", "M.var(1)", "(M @ R)", "(C * C)", "(C / S)", "M[:, 0]",
     "M[:, argmax(R)]", "cumsum(C)"},
    {"v", "M.sum(0)", "M.max(0)", "M.var(0)", "(C @ M)", "(R * R)", "(R / S)", "M[0]",
     "M[argmax(C)]", "cumsum(R)"},
    {"x[0, 0]", "M.sum()", "M.max()", "M.var()", "C.sum()", "C.max()", "R.sum()", "R.max()",
     "(C @ C)", "(R @ R)"},
};

static const int64_t shapes[][2] = {{4000000, 4}, {1000000, 10}, {250000, 64}, {16001, 1001},
                                    {4096, 4096}, {48, 300000},  {3, 3000000}, {8192, 64}};

static void write_formula(Text *text, Random *random, int kind, int depth) {
    for (const char *form = depth ? random_item(random, forms[kind]) : forms[kind][0]; *form;
         form++)
        if (strchr(kinds, *form))
            write_formula(text, random, (int)(strchr(kinds, *form) - kinds), depth - 1);
        else
            text_printf(text, "%c", *form);
}

static void check_formula(uint64_t seed) {
    Random random = {seed};
    Error error = {0};
    Arena arena = {.error = &error};
    const int64_t *shape = random_item(&random, shapes);
    int n = (int)shape[0], m = (int)shape[1], kind = random_below(&random, COUNT_OF(forms));
    Text text = {.arena = &arena};
    text_printf(&text, "in x: f32[%d, %d]; in w: f32[%d]; in v: f32[%d]; out z = ", n, m, n, m);
    write_formula(&text, &random, kind, (int)random_between(&random, 2, DEEPEST));
    mjit_tensor arguments[] = {{"x", NULL, MJIT_F32, 2, {n, m}, NULL, MJIT_DEVICE},
                               {"w", NULL, MJIT_F32, 1, {n}, NULL, MJIT_DEVICE},
                               {"v", NULL, MJIT_F32, 1, {m}, NULL, MJIT_DEVICE},
                               {"z", NULL, MJIT_F32, 0, {0}, NULL, MJIT_DEVICE}};
    if (kinds[kind] != 'S')
        arguments[3] = arguments[kind];
    LowerOptions options = {.target = target_gpu(90, 0), .input_count = 3};
    Sizes sizes;
    Graph graph;
    Executable executable;
    const Program *program = program_parse(&arena, text_string(&text), NULL);
    cr_assert(program && sizes_init(&sizes, &arena, arguments) &&
                  graph_init(&graph, &arena, &sizes) && program_elaborate(program, 3, &graph) &&
                  lower_graph(&graph, &options, &executable),
              "%s\n%s", text_string(&text), error.message);
    double longest = 0, share = 0;
    vec_each (launch, &executable.launches) {
        Kernel kernel = launch_kernel(&executable, launch);
        double block = thread_work(&arena, &kernel) * kernel.threads;
        longest = fmax(longest, block);
        share += block * (double)size_peek(&sizes, kernel.blocks) / options.target.processors;
    }
    cr_expect(longest <= fmax(SHORT_JOB, MOST_SHARES * share),
              "a block runs %.0f instructions, which are %.0f shares: %s", longest, longest / share,
              text_string(&text));
    arena_free(&arena);
}

Test(occupancy, no_block_is_left_a_long_job) {
    const char *count = getenv("MJIT_TEST_PROGRAMS");
    for (uint64_t seed = 0; seed < (count ? strtoull(count, NULL, 10) : PROGRAMS); seed++)
        check_formula(seed);
}
