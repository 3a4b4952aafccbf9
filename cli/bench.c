// mjit bench: times a prepared call on data that stays on the device, and a large copy within the
// device by the same method, as the speed that memory allows.
#include "cli/job/job.h"
#include "support/clock.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

enum {
    REPORT_VERSION = 1,
    CALLS_IN_BATCH = 40,
    BATCHES = 7,
    // Slow work gets fewer calls in a batch, and then fewer batches.
    LONGEST_BATCH_MS = 200,
    FEWEST_BATCHES = 3,
    // Both are far larger than any cache.
    GPU_COPY_BYTES = 1 << 30,
    CPU_COPY_BYTES = 1 << 28
};

// A call, or else a copy.
typedef struct Work {
    mjit_call *call;
    void *to, *from;
    size_t bytes;
} Work;

typedef struct Timing {
    double median_us, least_us, most_us;
    int calls, batches;
} Timing;

typedef struct Results {
    const char *device, *device_kind;
    size_t kernels;
    int64_t bytes, scratch_bytes;
    Timing call;
    double copy_gb_s;
    const char *check; // "passed", "failed" or null
} Results;

static const Option bench_options[] = {{"--json", NULL, "print the results as one JSON object"},
                                       {0}};

static double time_batch_ms(Job *job, const Work *work, int calls) {
    mjit_status status = MJIT_OK;
    double start = clock_ms();
    for (int i = 0; i < calls && !status; i++)
        status = work->call ? mjit_launch(work->call, NULL, NULL, NULL)
                            : mjit_copy(job->context, work->to, MJIT_DEVICE, work->from,
                                        MJIT_DEVICE, work->bytes, NULL);
    library_ok(job->invocation, status ? status : mjit_synchronize(job->context, NULL));
    return clock_ms() - start;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static Timing time_work(Job *job, const Work *work) {
    time_batch_ms(job, work, 1); // the first call also pays for paging things in
    double once_ms = time_batch_ms(job, work, 1);
    Timing timing = {.calls = CALLS_IN_BATCH, .batches = BATCHES};
    if (once_ms > LONGEST_BATCH_MS)
        timing = (Timing){.calls = 1, .batches = FEWEST_BATCHES};
    else if (once_ms * CALLS_IN_BATCH > LONGEST_BATCH_MS)
        timing.calls = (int)(LONGEST_BATCH_MS / once_ms);
    double times[BATCHES] = {0};
    for (int i = 0; i < timing.batches && !failed(job->arena->error); i++)
        times[i] = 1e3 * time_batch_ms(job, work, timing.calls) / timing.calls;
    qsort(times, (size_t)timing.batches, sizeof *times, compare_doubles);
    timing.least_us = times[0];
    timing.median_us = times[timing.batches / 2];
    timing.most_us = times[timing.batches - 1];
    return timing;
}

static double gb_per_second(double bytes, double microseconds) {
    return bytes / microseconds / 1e3;
}

// A copy reads and writes each byte, so each counts twice.
static bool time_copy(Job *job, Results *results) {
    size_t bytes = strcmp(results->device_kind, "cpu") == 0 ? CPU_COPY_BYTES : GPU_COPY_BYTES;
    void *block = NULL;
    mjit_status status = MJIT_OK;
    while ((status = mjit_allocate(job->context, 2 * bytes, &block)) == MJIT_ERROR_MEMORY &&
           bytes > CPU_COPY_BYTES / 4)
        bytes /= 2;
    if (!library_ok(job->invocation, status))
        return false;
    // Memory that was never written would read from one page of zeros.
    void *second_half = (char *)block + bytes;
    time_batch_ms(job, &(Work){.to = block, .from = second_half, .bytes = bytes}, 1);
    Timing timing = time_work(job, &(Work){.to = second_half, .from = block, .bytes = bytes});
    results->copy_gb_s = gb_per_second(2 * (double)bytes, timing.median_us);
    mjit_deallocate(job->context, block);
    return !failed(job->arena->error);
}

// The least traffic possible: each array that the program reads, and each output, counts once.
// Scalars are passed by value, and count for nothing.
static int64_t count_bytes(const Job *job) {
    size_t bytes = 0;
    vec_each (input, &job->inputs)
        if (input->rank && !json_is_false(json_object_get(job_input_use(job, input->name), "read")))
            bytes += array_bytes(input);
    vec_each (output, &job->outputs)
        bytes += array_bytes(output);
    return (int64_t)bytes;
}

// True also after a mismatch, since the times are still worth printing.
static bool check(Job *job, const Tensors *device_outputs, Results *results) {
    if (!allocate_on_host(job, &job->outputs) || !copy_tensors(job, &job->outputs, device_outputs))
        return false;
    json_decref(check_outputs(job));
    mjit_status status = job->arena->error->status;
    results->check = status ? "failed" : "passed";
    return status == MJIT_OK || status == MJIT_ERROR_MISMATCH;
}

static bool measure(Job *job, Results *results) {
    Tensors inputs, outputs;
    Work work = {0};
    if (job_infer(job, &job->inputs, &job->outputs) && settle_device(job) &&
        mirror_on_device(job, &job->inputs, &inputs) &&
        mirror_on_device(job, &job->outputs, &outputs))
        work.call = job_prepare(job, &inputs, &outputs);
    if (!work.call)
        return false;
    fill_random_inputs(job);
    if (!copy_tensors(job, &inputs, &job->inputs))
        return false;
    results->kernels = json_array_size(json_object_get(job->call_report, "kernels"));
    results->scratch_bytes = json_integer_at(job->call_report, "scratch_bytes");
    const json_t *device = json_object_get(job->call_report, "device");
    results->device = json_text(device, "name");
    results->device_kind = json_text(device, "kind");
    results->bytes = count_bytes(job);
    results->call = time_work(job, &work);
    return !failed(job->arena->error) && time_copy(job, results) &&
           (!option_given(job->invocation, "--check") || check(job, &outputs, results));
}

static const char *results_json(const Job *job, const Results *results) {
    const char *math = option_value(job->invocation, "--math");
    double gb_s = gb_per_second((double)results->bytes, results->call.median_us);
    Text json = {.arena = job->arena};
    write_json_object(&json, NULL);
    write_json_integer(&json, "version", REPORT_VERSION);
    write_json_string(&json, "device", results->device);
    write_json_string(&json, "device_kind", results->device_kind);
    write_json_string(&json, "math", math ? math : "exact");
    write_json_integer(&json, "kernels", (int64_t)results->kernels);
    write_json_integer(&json, "scratch_bytes", results->scratch_bytes);
    write_json_number(&json, "compile_ms", job->compile_ms);
    write_json_number(&json, "time_us", results->call.median_us);
    write_json_number(&json, "least_us", results->call.least_us);
    write_json_number(&json, "most_us", results->call.most_us);
    write_json_integer(&json, "calls", results->call.calls);
    write_json_integer(&json, "batches", results->call.batches);
    write_json_integer(&json, "bytes", results->bytes);
    write_json_number(&json, "gb_s", gb_s);
    write_json_number(&json, "copy_gb_s", results->copy_gb_s);
    write_json_number(&json, "share_of_copy", gb_s / results->copy_gb_s);
    write_json_string(&json, "check", results->check);
    write_json_object_end(&json);
    return text_string(&json);
}

json_t *bench_job(Job *job) {
    Results results = {0};
    return measure(job, &results) ? json_loads(results_json(job, &results), 0, NULL) : NULL;
}

static void print_summary(const Job *job, const Results *results) {
    const Timing *call = &results->call;
    double gb_s = gb_per_second((double)results->bytes, call->median_us);
    printf("device   %s\n", results->device);
    printf("kernels  %zu, with %lld bytes of scratch\n", results->kernels,
           (long long)results->scratch_bytes);
    printf("compile  %.1f ms, without the cache\n", job->compile_ms);
    printf("time     %.1f us a call (%.1f to %.1f, in %d batches of %d)\n", call->median_us,
           call->least_us, call->most_us, call->batches, call->calls);
    printf("memory   %lld bytes at %.1f GB/s: %.2f of a copy's %.1f GB/s\n",
           (long long)results->bytes, gb_s, gb_s / results->copy_gb_s, results->copy_gb_s);
}

static ExitStatus bench(Invocation *invocation) {
    mjit_options options = library_options(invocation);
    options.no_cache = true;
    Job job;
    Results results = {0};
    bool measured = job_open(&job, invocation, &options, UNBOUND_RANDOM) && measure(&job, &results);
    if (measured && option_given(invocation, "--json"))
        puts(results_json(&job, &results));
    else if (measured)
        print_summary(&job, &results);
    job_close(&job);
    return EXIT_DONE;
}

const Command command_bench = {
    .name = "bench",
    .usage = "PROGRAM [BINDING...] [OPTION...]",
    .summary = "Time a program against the device's copy speed; implies --random",
    .details = binding_help,
    .options = {bench_options, check_options, program_options, random_options, context_options},
    .takes_operands = true,
    .run = bench};
