// From a variant's kernels to loaded code. Each comes from another variant, the disk cache or the
// compiler. They compile side by side on threads, and the GPU's context starts on one more.
#include "codegen/route/route.h"
#include "runtime/device/thread_pool.h"
#include "runtime/program.h"

#include <string.h>

// Getting one kernel's image. It has all of its own, since it runs on any thread.
typedef struct Task {
    Error error;
    Arena arena;
    Timeline timeline;
    const Kernel *kernel;
    Digest key;
    Bytes image;
    bool from_disk, was_damaged;
} Task;

typedef struct Batch {
    mjit_context *context;
    Device *device;
    const Pipeline *pipeline;
    Task *tasks;
    uint32_t count;
    bool starts_device; // as a job before the tasks
    Error start_error;
} Batch;

// Everything that decides a kernel's image, but for mjit's own build.
static Digest key_of(const Pipeline *pipeline, const Kernel *kernel, Arena *arena) {
    const Target *target = &pipeline->target;
    const char *llvm = route_llvm_version();
    Digest parts[] = {
        kernel_digest(arena, kernel),
        digest_bytes(kernel->name, strlen(kernel->name)),
        digest_bytes(llvm, strlen(llvm)),
        target->kind == TARGET_GPU ? pipeline->tools.identity : route_cpu_digest(),
        {(uint64_t)target->arch, (uint64_t)target->warp},
    };
    return digest_bytes(parts, sizeof parts);
}

static const LoadedKernel *find_loaded(const mjit_program *program, const Device *device,
                                       Digest key) {
    const LoadedKernel *kernel = program->kernels;
    while (kernel && (kernel->device != device || memcmp(&kernel->key, &key, sizeof key) != 0))
        kernel = kernel->next;
    return kernel;
}

static void run_task(const Batch *batch, Task *task) {
    task->timeline = timeline_start(&task->arena, task->kernel->name);
    Pipeline pipeline = *batch->pipeline;
    pipeline.arena = &task->arena;
    pipeline.timeline = &task->timeline;
    error_enter_stage(&task->error, "cache");
    task->from_disk = cache_read(&batch->context->cache, task->key, &task->arena, &task->image,
                                 &task->was_damaged);
    if (task->from_disk)
        timeline_end_stage(&task->timeline, "cache");
    else
        pipeline_compile(&pipeline, task->kernel, &task->image);
}

static void run_jobs(void *user, int64_t first, int64_t end) {
    Batch *batch = user;
    for (int64_t job = first; job < end; job++)
        if (job == 0 && batch->starts_device)
            batch->device->methods->start(batch->device, &batch->start_error);
        else
            run_task(batch, &batch->tasks[job - batch->starts_device]);
}

// Gives how long it waited for the device once the tasks were done.
static double run_batch(Batch *batch) {
    double tasks_done = clock_ms();
    batch->starts_device = !batch->device->started;
    error_clear(&batch->start_error);
    error_enter_stage(&batch->start_error, "driver");
    ThreadPool pool;
    pool_init(&pool, &batch->context->allocator,
              batch->context->settings.threads + batch->starts_device);
    pool_run(&pool, batch->count + batch->starts_device, run_jobs, batch);
    pool_free(&pool);
    for (uint32_t i = 0; i < batch->count; i++)
        if (batch->tasks[i].timeline.since > tasks_done)
            tasks_done = batch->tasks[i].timeline.since;
    return batch->starts_device ? clock_ms() - tasks_done : 0;
}

static bool load(mjit_program *program, Device *device, Task *task) {
    mjit_context *context = program->context;
    if (!error_enter_stage(&task->error, "load"))
        return false;
    LoadedKernel *loaded = allocator_resize(&context->allocator, NULL, sizeof *loaded);
    if (!loaded)
        return fail_out_of_memory(&task->error);
    *loaded = (LoadedKernel){.next = program->kernels, .key = task->key, .device = device};
    task->timeline.since = clock_ms();
    if (!device->methods->load(device, task->image, task->kernel, &loaded->code, &task->error)) {
        allocator_resize(&context->allocator, loaded, 0);
        return false;
    }
    program->kernels = loaded;
    timeline_end_stage(&task->timeline, "load");
    *(task->from_disk ? &context->cache_hits : &context->compiles) += 1;
    // Only what has loaded is worth keeping.
    if (!task->from_disk && cache_write(&context->cache, task->key, task->image))
        timeline_end_stage(&task->timeline, "store");
    return !failed(&task->error);
}

static void pass_on(const Error *from, Error *to) {
    if (failed(from) && !failed(to))
        *to = *from;
}

static void finish_task(mjit_program *program, Variant *variant, Task *task) {
    Error *error = variant->arena.error;
    if (task->was_damaged)
        context_log(program->context, MJIT_LOG_DETAIL,
                    "[cache-damaged] the stored %s failed its check, so it was compiled again",
                    task->kernel->name);
    if (!failed(error) && load(program, variant->device, task))
        variant->kernels[task->kernel - variant->executable.code.kernels.items] =
            (VariantKernel){program->kernels, task->from_disk ? FROM_DISK : FROM_COMPILER};
    pass_on(&task->error, error);
    vec_each (time, &task->timeline.stages)
        vec_push(&variant->arena, &variant->timeline.stages, *time);
    arena_free(&task->arena);
}

static void plan_tasks(const mjit_program *program, Variant *variant, Batch *batch, Arena *arena) {
    for (uint32_t i = 0; i < variant->executable.code.kernels.count; i++) {
        const Kernel *kernel = &variant->executable.code.kernels.items[i];
        Digest key = key_of(batch->pipeline, kernel, arena);
        variant->kernels[i] =
            (VariantKernel){find_loaded(program, variant->device, key), FROM_OTHER_VARIANT};
        if (variant->kernels[i].loaded)
            continue;
        Task *task = &batch->tasks[batch->count++];
        *task = (Task){.kernel = kernel, .key = key};
        error_clear(&task->error);
        task->arena = context_arena(program->context, &task->error);
    }
}

// A fallback to the built-in maths is to be heard of even when the kernels come from the disk.
static bool announce_maths(const Pipeline *pipeline) {
    const ToolChoice *tools = &pipeline->tools;
    Bytes none;
    return tools->route != ROUTE_LLVM || !tools->request.needs_math || tools->libdevice ||
           toolchain_libdevice(pipeline->toolchain, tools, &none, pipeline->arena->error);
}

bool variant_compile(Variant *variant, const Pipeline *pipeline) {
    mjit_program *program = variant->program;
    Error *error = variant->arena.error;
    Arena temporary = arena_child(&variant->arena);
    uint32_t count = variant->executable.code.kernels.count;
    Batch batch = {program->context, variant->device, pipeline, arena_new(&temporary, Task, count)};
    variant->kernels = arena_new(&variant->arena, VariantKernel, count);
    if (!failed(error) && announce_maths(pipeline))
        plan_tasks(program, variant, &batch, &temporary);
    if (!failed(error)) {
        variant->compile_ms -= run_batch(&batch);
        pass_on(&batch.start_error, error);
        for (uint32_t i = 0; i < batch.count; i++)
            finish_task(program, variant, &batch.tasks[i]);
    }
    arena_free(&temporary);
    variant->timeline.since = clock_ms();
    return !failed(error);
}
