// Fails allocations and driver calls, one at a time, under every entry point and over programs
// that reach every kind of kernel and step. Each must end in the right status, leak nothing, and
// leave a context that works. MJIT_TEST_FAILURES says how many points of each to try; "all" takes
// long.
#include "runtime/context.h"
#include "support/dlpack.h"
#include "support/vec.h"
#include "tests/harness/host.h"
#include "tests/harness/program/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

enum { ROWS = 300, COLUMNS = 400 };

// In each, y has the type and shape of x, and takes its place in memory.
static const char *const programs[] = {
    "out y = x / x.max(axis=1, keepdims=True) / sum(x * x) + x.T.max(axis=0)[:, None]",
    "out y = cumsum(x.reshape(-1)).reshape(x.shape)[::-1] + var(x, axis=0)",
    ("def step(v):\n    u = v * 2\n    u[1:-1] = u[2:] + u[:-2]\n    return roll(u, 1, 1)\n"
     "y = step(step(x))[argmax(x, axis=1) % len(x)]\nout y = f32(real(y / (y * 1j + 1)))"),
    // A loop that is replayed from a graph, one that runs in batches, and one inside a kernel.
    ("for i in range(400):\n    x[1:-1] = (x[2:] + x[:-2]) / 2\n"
     "while x.max() > 1:\n    x = roll(x, 1) / 2\n"
     "for i in range(70):\n    x = minimum(x * x, i)\nout y = x"),
    ("y = sort(x[:, :40])\nnp.add.at(x, i32(y[:, 0]), 1)\nx[x > 2] = 0\n"
     "print(x[:2, :2], len(x[x > 1]))\nout y = x"),
    ("def energy(v):\n    for i in range(3):\n        v = tanh(v @ v[:, :30].T @ v)\n"
     "    return sum(v)\nx[:30, :30] = grad(energy)(x[:30, :30])\nout y = x"),
    ("func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {\n"
     "  %table = stablehlo.constant dense<[1.0, 5.0, 2.0]> : tensor<3xf32>\n"
     "  %sums = stablehlo.add %table, %table : tensor<3xf32>\n"
     "  stablehlo.custom_call @mjit.callback(%sums) {id = 1 : i64} : (tensor<3xf32>) -> ()\n"
     "  %y = stablehlo.negate %x : tensor<?x?xf32>\n"
     "  return %y : tensor<?x?xf32>\n}"),
    NULL};

// For what is slow to repeat. Its output can also be fed back.
static const char *const shortest[] = {"out x = 2 * x[::-1]", NULL};

typedef struct Attempt {
    Host host; // first, so that its hook can find the rest
    const char *text, *stage;
    mjit_program *program;
    mjit_tensor x, y;
    mjit_text result;
    long counted_from; // the host's allocations before this try
    VEC(long) points;  // which of this try's to fail
    Table stacks;      // the hashes of the call stacks that have allocated
    Arena arena;
} Attempt;

static float data[ROWS][COLUMNS];

static mjit_status run(Attempt *attempt) {
    return mjit_run(attempt->program, &attempt->x, 1, &attempt->y, 1);
}

static mjit_status prepare_and_launch(Attempt *attempt) {
    mjit_call *call = NULL;
    mjit_call_options options = {sizeof options, .steps = strcmp(attempt->stage, "steps") ? 0 : 2};
    mjit_status status =
        mjit_prepare(attempt->program, &attempt->x, 1, &attempt->y, 1, &options, &call);
    status = status ? status : mjit_launch(call, NULL, NULL, NULL);
    status = status ? status : mjit_synchronize(attempt->host.context, NULL);
    status = status ? status : mjit_call_report(call, &attempt->result);
    mjit_call_free(call);
    return status;
}

// The output comes from the pool, and leaves as a DLPack tensor.
static mjit_status enqueue(Attempt *attempt) {
    mjit_context *context = attempt->host.context;
    mjit_tensor y = attempt->y;
    DLManagedTensorVersioned *managed = NULL;
    y.memory = MJIT_DEVICE;
    y.data = NULL;
    mjit_status status = mjit_allocate_async(context, sizeof data, NULL, &y.data);
    status = status ? status : mjit_enqueue(attempt->program, &attempt->x, 1, &y, 1, NULL, NULL);
    status = status ? status : mjit_to_dlpack_versioned(context, &y, y.data, &managed);
    if (managed)
        managed->deleter(managed);
    else
        mjit_deallocate_async(context, y.data, NULL);
    return status;
}

static mjit_status emit(Attempt *attempt) {
    return mjit_emit(attempt->program, &attempt->x, 1, attempt->stage, &attempt->result);
}

static mjit_status explain(Attempt *attempt) {
    return mjit_explain(attempt->program, &attempt->x, 1, &attempt->result);
}

static mjit_status explain_module(Attempt *attempt) {
    static const char module[] = "target triple = \"nvptx64-nvidia-cuda\"\n"
                                 "define ptx_kernel void @k() { ret void }\n";
    return mjit_explain_module(attempt->host.context, "llvm", module, "ptx", &attempt->result);
}

// The data is no result of the program, so a whole check ends in a mismatch.
static mjit_status check(Attempt *attempt) {
    mjit_tensor x = attempt->x, y = attempt->y;
    x.shape[0] = x.shape[1] = y.shape[0] = y.shape[1] = 3;
    mjit_status status = mjit_check(attempt->program, &x, 1, &y, 1, &attempt->result);
    if (status == MJIT_ERROR_MISMATCH) // which stands even if there is no room for the report
        return attempt->result.data ? MJIT_OK : MJIT_ERROR_MEMORY;
    return status;
}

static mjit_status describe(Attempt *attempt) {
    mjit_tensor output;
    mjit_status status = mjit_infer(attempt->program, &attempt->x, 1, &output);
    const char *structure;
    status = status ? status : mjit_infer_structure(attempt->program, &attempt->x, 1, &structure);
    return status ? status : mjit_program_report(attempt->program, &attempt->result);
}

static mjit_status build(Attempt *attempt) {
    mjit_builder *builder = mjit_builder_new(attempt->host.context);
    mjit_value x = mjit_input(builder, "x", MJIT_F32, "rows, 3");
    mjit_value axis = mjit_keyword(builder, "axis", mjit_integer(builder, 1));
    mjit_output(
        builder, "y",
        mjit_binary(builder, "*", mjit_binary(builder, "sum", x, axis), mjit_real(builder, 2)));
    mjit_output(builder, "slope", mjit_gradient(builder, mjit_unary(builder, "sum", x), x));
    mjit_program *program = NULL;
    mjit_status status = mjit_build(builder, &program);
    status = status ? status : mjit_program_report(program, &attempt->result);
    mjit_program_free(program);
    return status;
}

typedef struct Entry {
    const char *name;
    mjit_status (*call)(Attempt *attempt);
    int points;      // how many to try by default
    bool repeatable; // its text is the same every time
} Entry;

static mjit_status try_entry(Attempt *attempt, const Entry *entry, Digest *text) {
    attempt->program = NULL;
    attempt->result = (mjit_text){0};
    attempt->stage = entry->name;
    mjit_status status = mjit_parse(attempt->host.context, attempt->text, NULL, &attempt->program);
    if (!status) {
        attempt->x.name = mjit_input_at(attempt->program, 0)->name;
        attempt->y.name = mjit_output_name(attempt->program, 0);
        status = entry->call(attempt);
    }
    *text = digest_bytes(attempt->result.data, entry->repeatable ? attempt->result.size : 0);
    mjit_text_free(attempt->host.context, &attempt->result);
    mjit_program_free(attempt->program);
    mjit_trim(attempt->host.context);
    return status;
}

static void add_point(Host *host) {
    Attempt *attempt = (Attempt *)host;
    vec_push(&attempt->arena, &attempt->points, host->allocations - attempt->counted_from);
}

typedef struct CallStack {
    uintptr_t frames[14]; // the innermost, of which up to eight belong to the allocating itself
    size_t depth;
} CallStack;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *user) {
    CallStack *stack = user;
    stack->frames[stack->depth++] = _Unwind_GetIP(frame);
    return stack->depth < COUNT_OF(stack->frames) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void add_point_if_stack_is_new(Host *host) {
    Attempt *attempt = (Attempt *)host;
    CallStack stack = {0};
    _Unwind_Backtrace(add_frame, &stack);
    uint64_t hash = hash_bytes(0, stack.frames, sizeof stack.frames);
    if (!attempt->points.count || !table_next(&attempt->stacks, hash, &(uint32_t){0})) {
        table_insert(&attempt->arena, &attempt->stacks, hash, 1);
        add_point(host);
    }
}

// Once memory has run out it may stay out, so every other try also fails all that follows.
static void fail_points(Attempt *attempt, const Entry *entry, void (*choose)(Host *host)) {
    Host *host = &attempt->host;
    Digest expected, found;
    assert_ok(try_entry(attempt, entry, &expected));
    attempt->counted_from = host->allocations;
    attempt->points.count = 0;
    host->on_allocation = choose;
    assert_ok(try_entry(attempt, entry, &found));
    host->on_allocation = NULL;
    long count = host->allocations - attempt->counted_from;
    long blocks = host->live_blocks, refusals = 0, left = attempt->points.count;
    for (long step = failure_step(left, entry->points); left > 0; left -= step) {
        long nth = attempt->points.items[left - 1];
        host->failing_allocation = host->allocations + nth;
        host->stays_failing = nth % 2;
        mjit_status status = try_entry(attempt, entry, &found);
        host->failing_allocation = 0;
        refusals += status != MJIT_OK;
        cr_assert(status ? status == MJIT_ERROR_MEMORY : found.low == expected.low,
                  "%s, allocation %ld of %ld: %s\n%s", entry->name, nth, count,
                  status ? mjit_last_error()->message : "another text", attempt->text);
        cr_assert_eq(host->live_blocks, blocks, "%s leaks at allocation %ld", entry->name, nth);
    }
    cr_expect_gt(refusals, 0, "%s", entry->name);
    assert_ok(try_entry(attempt, entry, &found));
    cr_expect_eq(found.low, expected.low, "%s", entry->name);
}

static void fail_allocations(Attempt *attempt, const Entry *entry) {
    fail_points(attempt, entry, add_point);
}

// An export compiles a program many times over, and LLVM and ptxas run in every try, so failing
// each allocation would take hours. This fails the first that each call stack makes.
static void fail_call_stacks(Attempt *attempt, const Entry *entry) {
    fail_points(attempt, entry, add_point_if_stack_is_new);
}

// The record grows with every try, so only its new part is read.
static int driver_calls(void) {
    static long all_read, blas_read;
    static int count;
    count += standin_calls_after(&all_read, "") - standin_calls_after(&blas_read, "cublas");
    return count;
}

// The stand-in counts over the whole process, so each rule aims past the calls made so far.
static void fail_driver_calls(Attempt *attempt, const Entry *entry) {
    Digest text;
    assert_ok(try_entry(attempt, entry, &text));
    int before = driver_calls();
    assert_ok(try_entry(attempt, entry, &text));
    long count = driver_calls() - before, blocks = attempt->host.live_blocks, refusals = 0;
    // Most calls may fail without harm, so a sample of a short list could miss all that matter.
    long step = count <= 100 ? 1 : failure_step(count, entry->points);
    for (long nth = count; nth > 0; nth -= step) {
        char rule[64];
        snprintf(rule, sizeof rule, "*#%ld=999", driver_calls() + nth);
        setenv("STANDIN_FAIL", rule, 1);
        mjit_status status = try_entry(attempt, entry, &text);
        unsetenv("STANDIN_FAIL");
        refusals += status != MJIT_OK;
        cr_assert(!status || status == MJIT_ERROR_DEVICE, "call %ld: %s", nth,
                  mjit_last_error()->message);
        cr_assert_eq(attempt->host.live_blocks, blocks, "%s leaks at call %ld", entry->name, nth);
    }
    cr_expect_gt(refusals, 0, "%s", entry->name);
    assert_ok(try_entry(attempt, entry, &text));
}

typedef void Sweep(Attempt *attempt, const Entry *entry);

static int accept_callback(void *user, int64_t id, const mjit_tensor *values, int count) {
    (void)user, (void)id, (void)values, (void)count;
    return 0;
}

static void sweep(Sweep *fail_each, mjit_options options, const Entry *entries,
                  const char *const *texts) {
    static Attempt attempt;
    static Error error;
    attempt = (Attempt){.arena = {&error}};
    options.callback = accept_callback;
    options.threads = 1;
    host_open(&attempt.host, options);
    attempt.host.context->allocator.unpooled = true;
    attempt.x = attempt.y = (mjit_tensor){"x", data, MJIT_F32, 2, {ROWS, COLUMNS}};
    for (; *texts; texts++) {
        attempt.text = *texts;
        for (const Entry *entry = entries; entry->name; entry++)
            fail_each(&attempt, entry);
    }
    host_close(&attempt.host);
    arena_free(&attempt.arena);
}

static const mjit_options on_standin = {
    .device = "cuda", .assembler = "driver", .without = "ptxas,libnvjitlink"};
static const Entry running[] = {
    {"run", run, 12}, {"launch", prepare_and_launch, 16}, {"enqueue", enqueue, 12}, {0}};
static const Entry stepping[] = {{"steps", prepare_and_launch, 25}, {0}};

Test(runtime_failure, allocations_on_the_cpu) {
    sweep(fail_allocations, (mjit_options){.device = "cpu"}, running, programs);
    sweep(fail_allocations, (mjit_options){.device = "cpu", .check_bounds = 1}, stepping, shortest);
}

Test(runtime_failure, allocations_and_driver_calls_on_a_gpu, .init = standin_install) {
    sweep(fail_allocations, on_standin, running, programs);
    cr_expect_eq(standin_calls("cuMemAlloc"), standin_calls("cuMemFree"));
    cr_expect_eq(standin_calls("cuModuleLoad"), standin_calls("cuModuleUnload"));
    sweep(fail_driver_calls, on_standin, running, programs);
    sweep(fail_driver_calls, on_standin, stepping, shortest);
    cr_expect(standin_calls("cuGraphLaunch") && standin_calls("cuGraphExecDestroy"));
}

Test(runtime_failure, allocations_and_driver_calls_around_cublaslt, .init = standin_install_blas) {
    static const char *const product[] = {
        "out y = x\ny[:160, :160] = x[:160, :160] @ x[:160, :160]", NULL};
    setenv("STANDIN_PROCESSORS", "1", 1);
    sweep(fail_allocations, on_standin, running, product);
    cr_expect_gt(standin_calls("cublasLtMatmul()"), 0);
    cr_expect_eq(standin_calls("cublasLtCreate"), standin_calls("cublasLtDestroy"));
    sweep(fail_driver_calls, on_standin, running, product);
}

Test(runtime_failure, allocations_while_describing) {
    const Entry entries[] = {
        {"check", check, 40, true}, {"describe", describe, 40, true}, {"build", build, 20, true},
        {"ir", emit, 20, true},     {"plan", emit, 10, true},         {"kernel", emit, 5, true},
        {"cuda", emit, 5, true},    {"nvvm", emit, 5, true},          {0}};
    sweep(fail_allocations, (mjit_options){.device = "cpu", .arch = "sm_90"}, entries, programs);
}

Test(runtime_failure, allocations_while_compiling) {
    if (shell("mjit compile -e 1 --emit cubin --arch sm_90 -o cubin").status)
        cr_skip_test("there is no assembler");
    const Entry entries[] = {
        {"c", emit, 3, true}, {"explain", explain, 3}, {"module", explain_module, 5}, {0}};
    sweep(fail_call_stacks, (mjit_options){.arch = "sm_90"}, entries,
          test_setting("MJIT_TEST_FAILURES", NULL) ? programs : shortest);
}
