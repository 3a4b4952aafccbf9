// Opening and closing a context, and choosing its device.
#include "runtime/context.h"

#include "codegen/route/route.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void context_log(const mjit_context *context, mjit_log_level level, const char *format, ...) {
    if (!context->settings.log)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    context->settings.log(context->settings.user, level, line);
}

void context_log_stages(const mjit_context *context, const Timeline *timeline) {
    vec_each (time, &timeline->stages)
        context_log(context, MJIT_LOG_DETAIL, "%-10s %8.2f ms%s%s", time->stage, time->milliseconds,
                    time->kernel ? "  " : "", time->kernel ? time->kernel : "");
}

Pipeline context_pipeline(const mjit_context *context, const Device *device, Timeline *timeline) {
    return (Pipeline){.arena = timeline->arena,
                      .timeline = timeline,
                      .math = context->settings.math,
                      .target = device ? device->target : (Target){0},
                      .toolchain = context->toolchain};
}

// ---- The device ----

// The file that MJIT_LIBCUDA names is no driver at all, as against one that finds no GPU.
static bool named_driver_is_unusable(const Error *error) {
    const char *named = getenv("MJIT_LIBCUDA");
    return strcmp(error->code, "override-wrong") == 0 ||
           (named && *named &&
            (!strcmp(error->code, "driver-stub") || !strcmp(error->code, "driver-broken")));
}

// Only "auto" falls back, and not from what the user has asked for by name, since a route or an
// assembler means a GPU.
static bool may_fall_back(const Settings *settings, const Error *error) {
    return settings->device == DEVICE_AUTO && settings->route <= ROUTE_LLVM &&
           settings->assembler == ASSEMBLER_AUTO && !named_driver_is_unusable(error);
}

static void open_cpu(mjit_context *context, Error *error) {
    context->cpu = cpu_device_open(&context->allocator, context->settings.threads, error);
    context->device = context->cpu;
}

static void move_to_cpu(mjit_context *context, Error *error) {
    snprintf(context->fallback, sizeof context->fallback, "%.*s (%s)",
             (int)strcspn(error->message, "\n"), error->message, error->code);
    context->fallback_unsaid = true;
    error_clear(error);
    open_cpu(context, error);
}

static void open_gpu(mjit_context *context, Error *error) {
    const Settings *settings = &context->settings;
    Device *gpu = cuda_device_open(&context->allocator, context->toolchain, settings->ordinal,
                                   settings->cuda_context, error);
    context->device = context->gpu = gpu;
    if (gpu)
        context_log(context, MJIT_LOG_DETAIL, "device: cuda:%d, %s, sm_%d, %d multiprocessors",
                    gpu->ordinal, gpu->name, gpu->target.arch, gpu->target.processors);
    else if (error->status != MJIT_ERROR_MEMORY && may_fall_back(settings, error))
        move_to_cpu(context, error);
}

static Device *choose_device(mjit_context *context, Error *error) {
    if (context->device)
        return context->device;
    mutex_lock(&context->device_lock);
    if (!context->device && error_enter_stage(error, "driver")) {
        if (context->settings.device == DEVICE_CPU || context->fallback[0])
            open_cpu(context, error);
        else
            open_gpu(context, error);
    }
    mutex_unlock(&context->device_lock);
    error_enter_stage(error, "");
    return context->device;
}

// The notice waits until the device is used, so that merely compiling for a GPU gives none.
Device *context_device(mjit_context *context, Error *error) {
    Device *device = choose_device(context, error);
    if (device && context->fallback_unsaid && atomic_exchange(&context->fallback_unsaid, false))
        context_log(context, MJIT_LOG_NOTICE, "running on the CPU: %s", context->fallback);
    return device;
}

Device *context_gpu(mjit_context *context) {
    Error ignored;
    error_clear(&ignored);
    Device *device = choose_device(context, &ignored);
    return device && device->target.kind == TARGET_GPU ? device : NULL;
}

// No compiler or assembler serves this GPU. If the user named one by a variable, that is an error.
static bool toolchain_gave_up(const Error *error) {
    return (error->status == MJIT_ERROR_TOOLCHAIN || strcmp(error->code, "driver-no-jit") == 0) &&
           !toolchain_has_override();
}

// The caller holds nothing that lives on the GPU.
static bool gpu_is_unused(mjit_context *context) {
    mutex_lock(&context->list_lock);
    bool has_memory = list_first(&context->buffers) != NULL;
    mutex_unlock(&context->list_lock);
    mutex_lock(&context->pool.lock);
    has_memory |= context->pool.used_bytes > 0;
    mutex_unlock(&context->pool.lock);
    return !has_memory && !context->variants && !context->settings.cuda_context;
}

bool context_fall_back(mjit_context *context, const Device *device, Error *error) {
    bool cannot_start = !device->started && strcmp(error->stage, "driver") == 0;
    if (device->target.kind != TARGET_GPU || !route_has_llvm() ||
        !may_fall_back(&context->settings, error) ||
        !(cannot_start || (toolchain_gave_up(error) && gpu_is_unused(context))))
        return false;
    mutex_lock(&context->device_lock);
    if (context->device == device)
        move_to_cpu(context, error);
    else
        error_clear(error);
    mutex_unlock(&context->device_lock);
    return !failed(error);
}

Device *context_started_device(mjit_context *context, Error *error) {
    for (Device *device; (device = context_device(context, error));) {
        if (error_enter_stage(error, "driver") && device->methods->start(device, error))
            return device;
        if (!context_fall_back(context, device, error))
            break;
    }
    return NULL;
}

// ---- Opening and closing ----

static bool set_up(mjit_context *context, const mjit_options *options, Error *error) {
    if (!settings_read(&context->settings, options, error) ||
        !cache_init(&context->cache, options, error))
        return false;
    ToolchainOptions toolchain = {.allocator = context->allocator,
                                  .without = options->without,
                                  .cache_folder =
                                      context->cache.enabled ? context->cache.folder : NULL,
                                  .log = options->log,
                                  .user = options->user,
                                  .lacks_builtin_math = !route_builtin_math(),
                                  .lacks_llvm = !route_has_llvm_route()};
    context->toolchain = toolchain_open(&toolchain, error);
    if (!context->toolchain || context->settings.arch)
        return context->toolchain != NULL;
    // What keeps "auto" from a device is told when one is needed, since compiling needs none.
    if (!choose_device(context, error) && context->settings.device == DEVICE_AUTO &&
        error->status != MJIT_ERROR_MEMORY)
        error_clear(error);
    return !failed(error);
}

static mjit_context *new_context(const mjit_options *options, Error *error) {
    Allocator allocator = {options->reallocate, options->user};
    mjit_context *context = allocator_new(&allocator, sizeof *context, error);
    if (!context)
        return NULL;
    *context = (mjit_context){.allocator = allocator,
                              .references = 1,
                              .device_lock = MUTEX_READY,
                              .list_lock = MUTEX_READY};
    Link *lists[] = {&context->builders, &context->programs, &context->calls, &context->buffers,
                     &context->texts};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    memory_pool_init(&context->pool, &allocator);
    if (set_up(context, options, error))
        return context;
    mjit_close(context);
    return NULL;
}

mjit_status mjit_open(const mjit_options *options, mjit_context **context) {
    if (!context)
        return null_argument();
    Error error;
    error_clear(&error);
    mjit_options known;
    *context =
        options_read(&known, sizeof known, options, &error) ? new_context(&known, &error) : NULL;
    return finish(&error);
}

void mjit_close(mjit_context *context) {
    if (!context)
        return;
    while (list_first(&context->calls))
        mjit_call_free(list_first(&context->calls));
    while (list_first(&context->builders))
        mjit_builder_free(list_first(&context->builders));
    while (list_first(&context->programs))
        mjit_program_free(list_first(&context->programs));
    context_free_memory(context);
    context_release(context);
}

void context_release(mjit_context *context) {
    if (--context->references > 0)
        return;
    memory_pool_free(&context->pool);
    if (context->gpu)
        context->gpu->methods->close(context->gpu);
    if (context->cpu)
        context->cpu->methods->close(context->cpu);
    if (context->toolchain)
        toolchain_close(context->toolchain);
    mutex_destroy(&context->list_lock);
    mutex_destroy(&context->device_lock);
    Allocator allocator = context->allocator;
    allocator_resize(&allocator, context, 0);
}
