// The CPU as a device: its memory is the host's, and its work is done by the time a call returns.
#include "codegen/route/route.h"
#include "runtime/device/device.h"
#include "runtime/device/thread_pool.h"
#include "support/rounding.h"
#include "support/system/file.h"

#include <stdio.h>
#include <string.h>

// Worth waking a thread for.
enum { COPY_PIECE_BYTES = 256 << 10 };

typedef struct CpuDevice {
    Device device;
    ThreadPool pool;
} CpuDevice;

typedef struct CpuModule {
    Arena arena;
    CpuCode *code;
} CpuModule;

static bool cpu_start(Device *device, Error *error) {
    (void)device, (void)error;
    return true;
}

// As NumPy does: a large array has far fewer pages to fault in and to look up if they are huge.
static void ask_for_huge_pages(char *data, size_t bytes) {
    enum { HUGE_PAGE = 2 << 20 };
    size_t skipped = -(uintptr_t)data % HUGE_PAGE;
    if (bytes >= 2 * (size_t)HUGE_PAGE)
        pages_prefer_huge(data + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE);
}

// The host's allocator knows nothing of alignment, so the block's own address goes before the data.
static void *cpu_allocate(Device *device, size_t bytes, Error *error) {
    size_t extra = sizeof(char *) + DEVICE_ALIGNMENT;
    char *block = bytes < PTRDIFF_MAX - extra
                      ? allocator_resize(&device->allocator, NULL, bytes + extra)
                      : NULL;
    if (!block) {
        fail(error, MJIT_ERROR_MEMORY, "out-of-memory", "out of host memory: wanted %zu bytes",
             bytes);
        return NULL;
    }
    char *data = block + extra - (uintptr_t)(block + extra) % DEVICE_ALIGNMENT;
    memcpy(data - sizeof block, (void *)&block, sizeof block);
    if (!device->allocator.reallocate)
        ask_for_huge_pages(data, bytes);
    return data;
}

static void cpu_deallocate(Device *device, void *data) {
    char *block;
    memcpy((void *)&block, (char *)data - sizeof block, sizeof block);
    allocator_resize(&device->allocator, block, 0);
}

static bool cpu_can_reach(Device *device, const void *data) {
    (void)device, (void)data;
    return true;
}

static void copy_pieces(void *user, int64_t first, int64_t end) {
    const Copy *copy = user;
    size_t from = (size_t)first * COPY_PIECE_BYTES, to = (size_t)end * COPY_PIECE_BYTES;
    memcpy((char *)copy->to + from, (const char *)copy->from + from,
           (to < copy->bytes ? to : copy->bytes) - from);
}

static bool cpu_copy(Device *device, Copy copy, void *stream, Error *error) {
    (void)stream, (void)error;
    pool_run(&((CpuDevice *)device)->pool, (int64_t)((copy.bytes - 1) / COPY_PIECE_BYTES + 1),
             copy_pieces, &copy);
    return true;
}

static void cpu_unload(Device *device, const Code *code) {
    CpuModule *module = code->module;
    cpu_code_free(module->code);
    arena_free(&module->arena);
    allocator_resize(&device->allocator, module, 0);
}

static bool cpu_load(Device *device, Bytes image, const Kernel *kernel, Code *code, Error *error) {
    CpuModule *module = allocator_resize(&device->allocator, NULL, sizeof *module);
    if (!module)
        return fail_out_of_memory(error);
    module->arena = (Arena){.error = error, .allocator = device->allocator};
    module->code = cpu_code_new(&module->arena);
    *code = (Code){.module = module};
    if (module->code)
        code->cpu_function = cpu_code_load(module->code, error, image, kernel->name);
    if (!code->cpu_function)
        cpu_unload(device, code);
    return code->cpu_function != NULL;
}

// Clang's UBSan looks for a signature just before a function, and a kernel may start its page.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static void
run_blocks(void *user, int64_t first, int64_t end) {
    const ReadyLaunch *launch = user;
    fenv_t host = rounding_set_default();
    launch->code->cpu_function(launch->parameters, first, end);
    fesetenv(&host);
}

// Schedules make a block worth a thread, so small work is one block, which runs right here.
static bool cpu_launch(Device *device, const ReadyLaunch *launches, uint32_t count, void *stream,
                       Error *error) {
    (void)stream, (void)error;
    for (uint32_t i = 0; i < count; i++)
        if (launches[i].blocks)
            pool_run(&((CpuDevice *)device)->pool, launches[i].blocks, run_blocks,
                     (void *)&launches[i]);
    return true;
}

static bool cpu_synchronize(Device *device, void *stream, Error *error) {
    (void)device, (void)stream, (void)error;
    return true;
}

static void cpu_close(Device *device) {
    Allocator allocator = device->allocator;
    pool_free(&((CpuDevice *)device)->pool);
    allocator_resize(&allocator, device, 0);
}

Device *cpu_device_open(const Allocator *allocator, int threads, Error *error) {
    static const DeviceMethods methods = {
        cpu_start, cpu_allocate, cpu_deallocate, cpu_can_reach,   cpu_copy,
        cpu_load,  cpu_unload,   cpu_launch,     cpu_synchronize, cpu_close};
    CpuDevice *cpu = allocator_new(allocator, sizeof *cpu, error);
    if (!cpu)
        return NULL;
    cpu->device = (Device){.methods = &methods,
                           .allocator = *allocator,
                           .target = target_cpu(route_cpu_lanes(), threads),
                           .started = true};
    snprintf(cpu->device.name, sizeof cpu->device.name, "CPU, %d thread%s", threads,
             threads == 1 ? "" : "s");
    pool_init(&cpu->pool, allocator, threads);
    return &cpu->device;
}
