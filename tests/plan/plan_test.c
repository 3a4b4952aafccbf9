// What fusion and scheduling make of a program: kernels, scratch, access widths and guards. That
// the kernels are right is for tests/programs.
#include "codegen/lower.h"
#include "frontend/program.h"
#include "support/bits.h"
#include "support/path.h"
#include "tests/harness/random.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { MOST_ARGUMENTS = 8 };

static Error error;
static Arena arena = {.error = &error};

static void free_arena(void) {
    arena_free(&arena);
}

TestSuite(plan, .fini = free_arena);

typedef struct Lowered {
    mjit_tensor arguments[MOST_ARGUMENTS];
    Sizes sizes;
    Executable executable;
    Text plan;
} Lowered;

#define ARRAY(name, type, ...)                                               \
    {name,          NULL, MJIT_##type, COUNT_OF(((int64_t[]){__VA_ARGS__})), \
     {__VA_ARGS__}, NULL, MJIT_DEVICE}
#define INPUTS(...) ((const mjit_tensor[]){__VA_ARGS__, {0}})

static Lowered *lower_aliased(const char *text, const mjit_tensor *inputs, const int *aliases) {
    Lowered *lowered = arena_new(&arena, Lowered, 1);
    lowered->plan.arena = &arena;
    LowerOptions options = {
        .target = target_gpu(90, 0), .aliases = aliases, .plan_text = &lowered->plan};
    for (; inputs->name; inputs++)
        lowered->arguments[options.input_count++] = *inputs;
    Graph graph;
    const Program *program = program_parse(&arena, text, NULL);
    cr_assert(program && sizes_init(&lowered->sizes, &arena, lowered->arguments) &&
                  graph_init(&graph, &arena, &lowered->sizes) &&
                  program_elaborate(program, options.input_count, &graph),
              "%s", error.message);
    mjit_tensor *tensor = &lowered->arguments[options.input_count];
    vec_each (output, &graph.outputs) {
        const Node *node = graph_node(&graph, output->node);
        *tensor =
            (mjit_tensor){output->name, NULL, node->type, node->shape.rank, .memory = MJIT_DEVICE};
        for (int axis = 0; axis < node->shape.rank; axis++)
            tensor->shape[axis] = size_peek(&lowered->sizes, node->shape.dims[axis]);
        tensor++;
    }
    cr_assert(lower_graph(&graph, &options, &lowered->executable), "%s", error.message);
    return lowered;
}

static Lowered *lower(const char *text, const mjit_tensor *inputs) {
    return lower_aliased(text, inputs, NULL);
}

static Lowered *lower_workload(const char *name, const mjit_tensor *inputs) {
    const char *text =
        path_read(&arena, arena_printf(&arena, "bench/workloads/%s.txt", name), 1 << 16).data;
    cr_assert_not_null(text);
    return lower(text, inputs);
}

static void expect_shape(const Lowered *lowered, uint32_t kernels, int64_t most_scratch) {
    cr_expect_eq(lowered->executable.launches.count, kernels, "%s", text_string(&lowered->plan));
    cr_expect_leq(size_peek(&lowered->sizes, lowered->executable.scratch_bytes), most_scratch, "%s",
                  text_string(&lowered->plan));
}

// The first kernel's accesses to device memory that move `bytes` at once; 0 for any.
static int count_accesses(const Lowered *lowered, Opcode opcode, int bytes) {
    int count = 0;
    vec_each (instruction, &lowered->executable.code.kernels.items[0].code)
        count += instruction->opcode == opcode && !(instruction->flags & ACCESS_SHARED) &&
                 (!bytes || instruction->lanes * type_bytes(instruction->type) == bytes);
    return count;
}

static void expect_wide_accesses(const Lowered *lowered) {
    for (Opcode opcode = K_LOAD; opcode <= K_STORE; opcode++) {
        cr_expect_gt(count_accesses(lowered, opcode, 16), 0);
        cr_expect_eq(count_accesses(lowered, opcode, 16), count_accesses(lowered, opcode, 0));
    }
}

static const char softmax[] = "e = exp(x - max(x, axis=-1, keepdims=True))\n"
                              "out y = e / sum(e, axis=-1, keepdims=True)";

Test(plan, streams_are_one_kernel_of_wide_accesses) {
    const Lowered *all[] = {
        lower_workload("saxpy", INPUTS(ARRAY("x", F32, 1 << 26), ARRAY("y", F32, 1 << 26))),
        lower_workload("euler_flux", INPUTS(ARRAY("u", F64, 4, 1 << 24))),
        lower_workload("ry_gate", INPUTS(ARRAY("s", C64, 4096, 2, 8192))),
        lower_workload("bias_gelu", INPUTS(ARRAY("x", BF16, 16384, 8192), ARRAY("b", BF16, 8192))),
        lower("out y = x.reshape(-1)[::-1]", INPUTS(ARRAY("x", F32, 4096, 1024))),
    };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_shape(all[i], 1, 0);
        expect_wide_accesses(all[i]);
    }
}

Test(plan, a_row_is_read_once) {
    for (int64_t length = 16; length <= 1 << 17; length *= 2) {
        const Lowered *lowered = lower(softmax, INPUTS(ARRAY("x", F32, 4096, length)));
        expect_shape(lowered, 1, 0);
        expect_wide_accesses(lowered);
        cr_expect_eq(count_accesses(lowered, K_LOAD, 0), count_accesses(lowered, K_STORE, 0));
    }
}

Test(plan, a_result_for_each_row_shares_the_kernel_of_the_rows) {
    const mjit_tensor *x = INPUTS(ARRAY("x", F32, 4096, 1024));
    expect_shape(lower("out s = sum(x, axis=1)\nout y = x / s[:, None]", x), 1, 0);
    expect_shape(lower("m = mean(x, 1, keepdims=True)\nout y = x - m\nout r = 1 / m", x), 1, 0);
}

Test(plan, rows_of_two_lengths_get_a_kernel_each_unless_they_are_few) {
    const char *text = "out y = abs(x[:, 1:] - x[:, :-1]).sum(1) / x.sum(1)";
    expect_shape(lower(text, INPUTS(ARRAY("x", F32, 16384, 1001))), 2, 1 << 17);
    expect_shape(lower(text, INPUTS(ARRAY("x", F32, 100, 33))), 1, 0);
}

Test(plan, a_fold_along_and_across_a_square_has_wide_loads) {
    const Lowered *lowered =
        lower("out y = x.sum(0) - x.sum(1)", INPUTS(ARRAY("x", F32, 8192, 8192)));
    cr_expect_eq(count_accesses(lowered, K_LOAD, 16), count_accesses(lowered, K_LOAD, 0));
}

Test(plan, a_tall_narrow_product_keeps_whole_blocks_busy) {
    for (int64_t columns = 5; columns < 16; columns++) {
        const Lowered *lowered =
            lower("out y = x.T @ x", INPUTS(ARRAY("x", F32, 1 << 20, columns)));
        cr_expect_eq(lowered->executable.code.kernels.items[0].threads, 256);
    }
}

Test(plan, a_recurrence_along_any_axis_runs_in_the_threads_of_one_kernel) {
    const char *updates[] = {"a[t] += a[t - 1]", "a[:, t] += a[:, t - 1]",
                             "a[:, :, t] += a[:, :, t - 1]"};
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        const Lowered *lowered =
            lower(arena_printf(&arena, "a = x.copy()\nfor t in range(1, 200):\n    %s\nout a",
                               updates[i]),
                  INPUTS(ARRAY("x", F32, 200, 300, 400)));
        cr_expect(strstr(text_string(&lowered->plan), "a loop in each thread"), "%s", updates[i]);
    }
}

Test(plan, a_long_filter_loads_far_less_than_it_multiplies) {
    const Lowered *lowered = lower("out y = convolve(x, taps, 'valid')",
                                   INPUTS(ARRAY("x", F32, 1 << 24), ARRAY("taps", F32, 1000)));
    int products = 0;
    vec_each (instruction, &lowered->executable.code.kernels.items[0].code)
        products += instruction->opcode == K_MUL && instruction->type == MJIT_F32;
    cr_expect_gt(products, 2 * count_accesses(lowered, K_LOAD, 0));
}

Test(plan, steps_of_a_stencil_make_one_pass) {
    const Lowered *lowered =
        lower_workload("fusions/jacobi_8_steps", INPUTS(ARRAY("u", F64, 4112, 4112)));
    expect_shape(lowered, 1, 0);
    expect_wide_accesses(lowered);
    cr_expect_eq(count_accesses(lowered, K_LOAD, 0), count_accesses(lowered, K_STORE, 0));
}

Test(plan, odd_rows_are_narrow_only_at_their_edges) {
    const mjit_tensor *x = INPUTS(ARRAY("x", BF16, 4096, 8191));
    const char *programs[] = {"out y = x * x[:, :1]", "out y = x - x.max(1, keepdims=True)"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const Lowered *lowered = lower(programs[i], x);
        cr_expect_gt(count_accesses(lowered, K_LOAD, 8), 0);
        cr_expect_eq(count_accesses(lowered, K_STORE, 8), count_accesses(lowered, K_LOAD, 8));
        cr_expect_eq(count_accesses(lowered, K_STORE, 2), 1);
    }
}

Test(plan, a_result_and_its_transpose_share_their_loads) {
    const Lowered *lowered =
        lower("out y = u8(x)\nout t = y.T", INPUTS(ARRAY("x", BF16, 4096, 2048)));
    expect_shape(lowered, 1, 0);
    cr_expect_eq(2 * count_accesses(lowered, K_LOAD, 0), count_accesses(lowered, K_STORE, 0));
}

Test(plan, sums_down_the_columns_share_the_pass_along_the_rows) {
    const mjit_tensor *inputs = INPUTS(ARRAY("a", F32, 20000, 2048), ARRAY("x", F32, 2048));
    const char *programs[] = {"out y = (a @ x) @ a",
                              "out y = x * a / a.sum(1)[:, None]\nout s = y.sum(0)",
                              "out y = maximum(a, x)\nout s = y.sum(0)"};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        expect_shape(lower(programs[i], inputs), 2, 5 << 20);
}

Test(plan, column_sums_that_wait_for_the_rows_share_a_loop_with_those_that_do_not) {
    const Lowered *lowered =
        lower("y = a / a.sum(1)[:, None]\nout s = y.sum(0)\nout t = a.sum(0)\nout y",
              INPUTS(ARRAY("a", F32, 20000, 2048)));
    cr_expect_eq(count_accesses(lowered, K_LOAD, 0), 2);
}

Test(plan, conjugate_gradients_read_each_array_once_in_each_of_two_kernels) {
    const char *text = path_read(&arena, "bench/programs/cg_4096.txt", 1 << 16).data;
    const Lowered *lowered = lower(text, INPUTS(ARRAY("b", F32, 4096, 4096)));
    // Two launches come before the loop, and a small one ends each iteration.
    expect_shape(lowered, 5, 3 * (64 << 20) + (1 << 20));
    cr_expect_null(strstr(text_string(&lowered->plan), "elementwise"));
}

Test(plan, rolls_cancel_and_keep_their_accesses_wide) {
    const mjit_tensor *x = INPUTS(ARRAY("x", F32, 4096, 4000));
    expect_wide_accesses(lower("out y = roll(roll(x, 3, 1) + 1, -3, 1)", x));
    expect_wide_accesses(lower("out y = roll(x, 1, 0) + roll(x, -8, 1)", x));
}

Test(plan, the_taps_of_a_filter_make_one_pass) {
    expect_shape(lower("y = 0\nfor k in range(30):\n    y = y + x[k:k - 30] * w[k]\nout y",
                       INPUTS(ARRAY("x", F32, 1 << 24), ARRAY("w", F32, 30))),
                 1, 0);
}

Test(plan, only_arrays_that_blocks_read_in_order_are_prefetched) {
    const mjit_tensor *wide = INPUTS(ARRAY("x", F32, 4096, 1024), ARRAY("g", F32, 1024));
    const char *scaled = "out y = g * x / sum(x, axis=1, keepdims=True)";
    cr_expect_eq(count_accesses(lower(scaled, wide), K_PREFETCH, 0), 1);
    const char *others[] = {"h = x[::-1]\nout y = h / sum(h, axis=1, keepdims=True)",
                            "h = x[:, :512]\nout y = h / sum(h, axis=1, keepdims=True)",
                            ("h = x.reshape(64, 64, 1024).transpose(1, 0, 2)\n"
                             "out y = h / sum(h, axis=2, keepdims=True)")};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_expect_eq(
            count_accesses(lower(others[i], INPUTS(ARRAY("x", F32, 4096, 1024))), K_PREFETCH, 0), 0,
            "%s", others[i]);
}

Test(plan, nested_reductions_need_no_temporary) {
    expect_shape(lower_workload("kmeans_assign",
                                INPUTS(ARRAY("x", F32, 1 << 20, 8), ARRAY("c", F32, 256, 8))),
                 1, 0);
    expect_shape(lower_workload("nbody", INPUTS(ARRAY("p", F32, 16384, 3), ARRAY("m", F32, 16384))),
                 1, 0);
}

Test(plan, long_folds_are_shared_among_blocks) {
    expect_shape(lower("out s = sum(x * x)", INPUTS(ARRAY("x", F32, 1 << 26))), 2, 1 << 20);
    expect_shape(lower("out y = cumsum(x)", INPUTS(ARRAY("x", F32, 1 << 26))), 2, 1 << 20);
    expect_shape(lower_workload("column_stats", INPUTS(ARRAY("x", F32, 262144, 512))), 2, 1 << 20);
    expect_shape(lower("out y = x / sum(x)", INPUTS(ARRAY("x", F32, 1 << 26))), 3, 1 << 20);
}

Test(plan, a_reduction_is_not_repeated_along_another_axis) {
    const Lowered *lowered = lower("out y = sum(a, axis=1)[:, None] * b",
                                   INPUTS(ARRAY("a", F32, 1000, 500), ARRAY("b", F32, 3000)));
    expect_shape(lowered, 2, 4096);
    cr_expect(strstr(text_string(&lowered->plan), "computed again"));
}

Test(plan, a_product_computes_its_operands_once) {
    const Lowered *lowered = lower("out y = sin(a) @ exp(b)",
                                   INPUTS(ARRAY("a", F32, 8192, 512), ARRAY("b", F32, 512, 2048)));
    expect_shape(lowered, 3, 20 << 20);
    cr_expect(strstr(text_string(&lowered->plan), "us stored"));
}

Test(plan, attention_stores_no_scores) {
    expect_shape(lower("out y = softmax(q @ k.mT / 8) @ v",
                       INPUTS(ARRAY("q", F32, 32, 2000, 64), ARRAY("k", F32, 32, 3000, 64),
                              ARRAY("v", F32, 32, 3000, 48))),
                 2, 20 << 20);
    expect_shape(lower("out y = argmax(x @ c.T + w, axis=1)",
                       INPUTS(ARRAY("x", F16, 100000, 128), ARRAY("c", F16, 1000, 128),
                              ARRAY("w", F32, 1000))),
                 1, 0);
}

Test(plan, a_batch_of_small_products_stays_in_registers) {
    expect_shape(lower("out y = tanh(tanh(x @ w) @ w) @ w",
                       INPUTS(ARRAY("x", F32, 1 << 20, 8), ARRAY("w", F32, 8, 8))),
                 1, 0);
}

Test(plan, no_large_sum_is_left_to_one_block) {
    for (int64_t rows = 20000; rows < 1000000; rows *= 2) {
        const Lowered *lowered = lower(
            "q = (val * p[col]).sum(1)\nout y = q / (p @ q)",
            INPUTS(ARRAY("val", F64, rows, 5), ARRAY("col", I32, rows, 5), ARRAY("p", F64, rows)));
        cr_expect_gt(size_peek(&lowered->sizes, lowered->executable.launches.items[0].blocks), 8);
    }
}

Test(plan, a_mean_and_a_deviation_share_their_pass) {
    expect_shape(lower("out y = (x - mean(x, axis=0)) / std(x, axis=0)",
                       INPUTS(ARRAY("x", F32, 1 << 23, 16))),
                 4, 1 << 20);
}

Test(plan, arrays_that_update_each_other_share_their_kernels) {
    const Lowered *lowered =
        lower("for i in range(2500):\n    x = x * y + x\n    y = y * x - y\nout z = x + y",
              INPUTS(ARRAY("x", F32, 100000), ARRAY("y", F32, 100000)));
    cr_expect_leq(lowered->executable.launches.count, 10);
}

Test(plan, chained_stencils_are_materialised_and_reuse_their_scratch) {
    const Lowered *lowered =
        lower("for i in range(30):\n"
              "    u[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]\n"
              "out u",
              INPUTS(ARRAY("u", F32, 1024, 1024)));
    cr_expect_leq(lowered->executable.launches.count, 30);
    cr_expect_leq(size_peek(&lowered->sizes, lowered->executable.scratch_bytes), 2 << 22);
}

// A plain array of this size fits a cluster's registers, but a stencil's two axes are not one row.
Test(plan, a_sum_over_a_stencil_is_shared_among_blocks) {
    const Lowered *lowered =
        lower("q = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:]\nout y = q / sum(q)",
              INPUTS(ARRAY("u", F32, 258, 258)));
    cr_expect_geq(size_peek(&lowered->sizes, lowered->executable.launches.items[0].blocks), 8);
}

Test(plan, only_a_hazard_sends_an_output_through_scratch) {
    const mjit_tensor *x = INPUTS(ARRAY("x", F32, 1024, 1024));
    expect_shape(lower_aliased("out x = 2 * x", x, (int[]){0}), 1, 0);
    expect_shape(lower_aliased(softmax, x, (int[]){0}), 1, 0);
    expect_shape(lower_aliased("out x = x.T", x, (int[]){0}), 2, 1 << 22);
}

Test(plan, one_column_of_a_second_product_is_still_tiled) {
    const Lowered *lowered = lower("out y = (exp(q @ k.T) @ k)[:, 0]",
                                   INPUTS(ARRAY("q", BF16, 16384, 64), ARRAY("k", BF16, 4096, 64)));
    cr_expect_not_null(strstr(lowered->plan.data, "a product that stays on chip"));
}

static bool serves(const Lowered *lowered, int64_t rows, int64_t length) {
    mjit_tensor arguments[] = {ARRAY("x", F32, rows, length), ARRAY("y", F32, rows, length)};
    return sizes_evaluate(&lowered->sizes, arguments,
                          arena_new(&arena, int64_t, lowered->sizes.nodes.count));
}

Test(plan, a_variant_serves_a_range_of_shapes) {
    const Lowered *lowered = lower(softmax, INPUTS(ARRAY("x", F32, 64, 900)));
    cr_expect(serves(lowered, 100000, 1000));
    cr_expect_not(serves(lowered, 64, 1028));
    cr_expect_not(serves(lowered, 64, 901));
}

Test(plan, a_thousand_shapes_need_few_variants) {
    VEC(Lowered *) variants = {0};
    Random random = {1};
    for (int shape = 0; shape < 1000; shape++) {
        int64_t length = (int64_t)(17 * pow(100000.0 / 17, random_below(&random, 10001) / 10000.0));
        int64_t rows = 2 + random_below(&random, 4000);
        bool served = false;
        vec_each (variant, &variants)
            served = served || serves(*variant, rows, length);
        if (!served)
            vec_push(&arena, &variants, lower(softmax, INPUTS(ARRAY("x", F32, rows, length))));
    }
    cr_assert_leq(variants.count, 40);
}
