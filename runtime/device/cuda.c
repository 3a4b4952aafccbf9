// A GPU, through the CUDA driver. mjit works in the device's primary context, which the CUDA
// runtime uses too, or in the caller's. It is current only for the length of each operation.
#include "runtime/device/device.h"
#include "support/clock.h"
#include "support/system/thread.h"

#include <inttypes.h>

typedef struct CudaDevice {
    Device device;
    const Driver *driver;
    int handle;
    DriverContext context;
    bool owns_context;
    bool reaches_host; // its kernels can use any host address
    Mutex start_lock;
    Toolchain *toolchain;
    GemmLibrary blas; // changes only once, before any variant that uses it is published
} CudaDevice;

// A stay in the device's context.
typedef struct ContextVisit {
    const Driver *driver;
    Error *error;
    bool pushed;
} ContextVisit;

static bool check(const ContextVisit *visit, DriverStatus status, const char *doing) {
    return status == 0 || driver_check(visit->driver, status, doing, visit->error);
}

static bool enter(ContextVisit *visit, const Device *device, Error *error) {
    const CudaDevice *cuda = (const CudaDevice *)device;
    DriverContext current = NULL;
    *visit = (ContextVisit){cuda->driver, error, false};
    if (cuda->driver->cuCtxGetCurrent(&current) == 0 && current == cuda->context)
        return true;
    visit->pushed =
        check(visit, cuda->driver->cuCtxPushCurrent(cuda->context), "entering the GPU's context");
    return visit->pushed;
}

// Gives `succeeded` back, unless leaving fails.
static bool leave(const ContextVisit *visit, bool succeeded) {
    DriverContext left;
    if (!visit->pushed)
        return succeeded;
    return check(visit, visit->driver->cuCtxPopCurrent(&left), "leaving the GPU's context") &&
           succeeded;
}

static DevicePointer on_device(const void *data) {
    return (DevicePointer)(uintptr_t)data;
}

static bool cuda_start(Device *device, Error *error) {
    CudaDevice *cuda = (CudaDevice *)device;
    if (device->started)
        return true;
    mutex_lock(&cuda->start_lock);
    if (!device->started) {
        double begun = clock_ms();
        DriverStatus status = cuda->driver->cuDevicePrimaryCtxRetain(&cuda->context, cuda->handle);
        cuda->owns_context = driver_check(cuda->driver, status, "creating a context", error);
        device->start_ms = device->start_ms + (clock_ms() - begun);
        device->started = cuda->owns_context;
    }
    bool started = device->started;
    mutex_unlock(&cuda->start_lock);
    return started;
}

static bool fail_for_memory(const ContextVisit *visit, size_t bytes) {
    size_t free_bytes = 0, total_bytes = 0;
    visit->driver->cuMemGetInfo(&free_bytes, &total_bytes);
    fail(visit->error, MJIT_ERROR_MEMORY, "out-of-memory",
         "out of GPU memory: wanted %zu bytes, but %zu of %zu are free", bytes, free_bytes,
         total_bytes);
    error_set_fix(visit->error, "use smaller arrays, free memory on the GPU, or run on the CPU");
    return false;
}

static void *cuda_allocate(Device *device, size_t bytes, Error *error) {
    ContextVisit visit;
    DevicePointer pointer = 0;
    if (!enter(&visit, device, error))
        return NULL;
    DriverStatus status = visit.driver->cuMemAlloc(&pointer, bytes);
    bool allocated = status == DRIVER_ERROR_OUT_OF_MEMORY
                         ? fail_for_memory(&visit, bytes)
                         : check(&visit, status, "allocating GPU memory");
    if (leave(&visit, allocated))
        return (void *)(uintptr_t)pointer;
    if (allocated)
        visit.driver->cuMemFree(pointer);
    return NULL;
}

static void cuda_deallocate(Device *device, void *data) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    if (enter(&visit, device, &ignored))
        leave(&visit, visit.driver->cuMemFree(on_device(data)) == 0);
}

static bool cuda_can_reach(Device *device, const void *data) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    unsigned type = 0;
    if (((CudaDevice *)device)->reaches_host || !enter(&visit, device, &ignored))
        return true;
    DriverStatus status = visit.driver->cuPointerGetAttribute(
        &type, DRIVER_POINTER_ATTRIBUTE_MEMORY_TYPE, on_device(data));
    leave(&visit, true);
    return status != DRIVER_ERROR_INVALID_VALUE;
}

static DriverStatus queue_copy(const Driver *driver, Copy copy, DriverStream stream) {
    if (copy.from_memory == MJIT_HOST)
        return driver->cuMemcpyHtoDAsync(on_device(copy.to), copy.from, copy.bytes, stream);
    if (copy.to_memory == MJIT_HOST)
        return driver->cuMemcpyDtoHAsync(copy.to, on_device(copy.from), copy.bytes, stream);
    return driver->cuMemcpyDtoDAsync(on_device(copy.to), on_device(copy.from), copy.bytes, stream);
}

static bool wait_for(const ContextVisit *visit, DriverStream stream) {
    const Driver *driver = visit->driver;
    return check(visit,
                 stream == DEVICE_EVERY_STREAM ? driver->cuCtxSynchronize()
                                               : driver->cuStreamSynchronize(stream),
                 "waiting for the GPU");
}

// Waiting on a stream that is being captured would spoil the caller's capture.
static bool may_wait_for(const ContextVisit *visit, DriverStream stream) {
    unsigned capture = DRIVER_STREAM_CAPTURE_STATUS_NONE;
    if (stream && !check(visit, visit->driver->cuStreamIsCapturing(stream, &capture),
                         "looking at the stream"))
        return false;
    return capture == DRIVER_STREAM_CAPTURE_STATUS_NONE ||
           fail(visit->error, MJIT_ERROR_USAGE, "capturing",
                "the stream is being captured, so nothing can wait for it, as host memory, a while "
                "loop or a printed value must");
}

static bool cuda_copy(Device *device, Copy copy, void *stream, Error *error) {
    ContextVisit visit;
    bool waits = copy.from_memory == MJIT_HOST || copy.to_memory == MJIT_HOST;
    return enter(&visit, device, error) &&
           leave(&visit,
                 (!waits || may_wait_for(&visit, stream)) &&
                     check(&visit, queue_copy(visit.driver, copy, stream), "copying memory") &&
                     (!waits || wait_for(&visit, stream)));
}

static bool find_function(const ContextVisit *visit, const char *name, Code *code) {
    const Driver *driver = visit->driver;
    DriverFunction function;
    if (!check(visit, driver->cuModuleGetFunction(&function, code->module, name),
               "loading a kernel"))
        return false;
    code->function = function;
    // These are only reported, so one that the driver will not tell stays 0.
    driver->cuFuncGetAttribute(&code->registers, DRIVER_FUNC_ATTRIBUTE_NUM_REGS, function);
    driver->cuFuncGetAttribute(&code->shared_bytes, DRIVER_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                               function);
    driver->cuFuncGetAttribute(&code->local_bytes, DRIVER_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                               function);
    code->shared_bytes += code->dynamic_bytes;
    return !code->dynamic_bytes ||
           check(visit,
                 driver->cuFuncSetAttribute(function,
                                            DRIVER_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                            code->dynamic_bytes),
                 "giving a kernel its shared memory");
}

static bool cuda_load(Device *device, Bytes image, const Kernel *kernel, Code *code, Error *error) {
    ContextVisit visit;
    DriverModule module = NULL;
    if (!enter(&visit, device, error))
        return false;
    if (!driver_load_module(visit.driver, image.data, &module, error))
        return leave(&visit, false);
    *code = (Code){.module = module, .dynamic_bytes = kernel_dynamic_bytes(kernel)};
    if (leave(&visit, find_function(&visit, kernel->name, code)))
        return true;
    device->methods->unload(device, code);
    return false;
}

static void cuda_unload(Device *device, const Code *code) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    if (enter(&visit, device, &ignored))
        leave(&visit, visit.driver->cuModuleUnload(code->module) == 0);
}

static bool queue_launch(const ContextVisit *visit, const ReadyLaunch *launch,
                         DriverStream stream) {
    if (launch->blocks > INT32_MAX)
        return fail(visit->error, MJIT_ERROR_PROGRAM, "too-large",
                    "a kernel needs %" PRId64 " blocks, more than a GPU can launch",
                    launch->blocks);
    return check(visit,
                 visit->driver->cuLaunchKernel(launch->code->function, (unsigned)launch->blocks, 1,
                                               1, (unsigned)launch->threads, 1, 1,
                                               (unsigned)launch->code->dynamic_bytes, stream,
                                               launch->addresses, NULL),
                 "launching a kernel");
}

static bool queue_product(const Device *device, const ReadyLaunch *launch, DriverStream stream) {
    return launch_is_for_blas(launch) &&
           gemm_queue(&((const CudaDevice *)device)->blas, &launch->product->plan,
                      launch->product->addresses, stream);
}

static bool cuda_launch(Device *device, const ReadyLaunch *launches, uint32_t count, void *stream,
                        Error *error) {
    ContextVisit visit;
    if (!enter(&visit, device, error))
        return false;
    bool queued = true;
    for (uint32_t i = 0; queued && i < count; i++)
        queued = !launches[i].blocks || queue_product(device, &launches[i], stream) ||
                 queue_launch(&visit, &launches[i], stream);
    return leave(&visit, queued);
}

static void cuda_start_blas(Device *device, const ToolChoice *tools) {
    CudaDevice *cuda = (CudaDevice *)device;
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    mutex_lock(&cuda->start_lock);
    if (!cuda->blas.candidate) {
        cuda->blas.candidate = tools->blas;
        if (enter(&visit, device, &ignored))
            leave(&visit, gemm_start(&cuda->blas, cuda->toolchain, tools));
    }
    mutex_unlock(&cuda->start_lock);
}

static void cuda_plan_product(Device *device, const Gemm *gemm, GemmPlan *plan) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    plan->is_ready = false;
    if (!enter(&visit, device, &ignored))
        return;
    gemm_plan(&((CudaDevice *)device)->blas, gemm, plan);
    leave(&visit, true);
}

static void stop_blas(CudaDevice *cuda) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    if (!cuda->blas.handle || !enter(&visit, &cuda->device, &ignored))
        return;
    gemm_stop(&cuda->blas);
    leave(&visit, true);
}

static bool cuda_is_capturing(Device *device, void *stream) {
    Error ignored;
    error_clear(&ignored);
    ContextVisit visit;
    return !enter(&visit, device, &ignored) || !leave(&visit, may_wait_for(&visit, stream));
}

// Each launch waits for the one before, as on a stream.
static bool add_nodes(const ContextVisit *visit, DriverGraph graph, const ReadyLaunch *launches,
                      uint32_t count) {
    DriverGraphNode previous = NULL, node = NULL;
    for (const ReadyLaunch *launch = launches; launch < launches + count;
         launch++, previous = node) {
        DriverKernelNode kernel = {launch->code->function,
                                   {(unsigned)launch->blocks, 1, 1},
                                   {(unsigned)launch->threads, 1, 1},
                                   (unsigned)launch->code->dynamic_bytes,
                                   launch->addresses};
        if (!check(visit,
                   visit->driver->cuGraphAddKernelNode(&node, graph, &previous, previous != NULL,
                                                       (const void *)&kernel),
                   "recording a loop"))
            return false;
    }
    return true;
}

static void cuda_forget(Device *device, void *recording) {
    ((CudaDevice *)device)->driver->cuGraphExecDestroy(recording);
}

static void *cuda_record(Device *device, const ReadyLaunch *launches, uint32_t count,
                         Error *error) {
    ContextVisit visit;
    DriverGraph graph = NULL;
    DriverGraphExec ready = NULL;
    if (!enter(&visit, device, error))
        return NULL;
    bool recorded = check(&visit, visit.driver->cuGraphCreate(&graph, 0), "recording a loop") &&
                    add_nodes(&visit, graph, launches, count) &&
                    check(&visit, visit.driver->cuGraphInstantiateWithFlags(&ready, graph, 0),
                          "recording a loop");
    if (graph)
        visit.driver->cuGraphDestroy(graph);
    if (leave(&visit, recorded))
        return ready;
    if (recorded)
        cuda_forget(device, ready);
    return NULL;
}

static bool cuda_replay(Device *device, void *recording, void *stream, Error *error) {
    ContextVisit visit;
    return enter(&visit, device, error) &&
           leave(&visit,
                 check(&visit, visit.driver->cuGraphLaunch(recording, stream), "replaying a loop"));
}

static bool cuda_synchronize(Device *device, void *stream, Error *error) {
    ContextVisit visit;
    return enter(&visit, device, error) && leave(&visit, wait_for(&visit, stream));
}

static void cuda_close(Device *device) {
    CudaDevice *cuda = (CudaDevice *)device;
    Allocator allocator = device->allocator;
    stop_blas(cuda);
    if (cuda->owns_context)
        cuda->driver->cuDevicePrimaryCtxRelease(cuda->handle);
    mutex_destroy(&cuda->start_lock);
    allocator_resize(&allocator, cuda, 0);
}

// A device's handle is its ordinal.
static bool find_device_of_context(CudaDevice *cuda, Error *error) {
    ContextVisit visit;
    int named = cuda->device.ordinal;
    if (!enter(&visit, &cuda->device, error) ||
        !leave(&visit, check(&visit, cuda->driver->cuCtxGetDevice(&cuda->device.ordinal),
                             "looking at the caller's context")))
        return false;
    cuda->device.started = true;
    return named < 0 || named == cuda->device.ordinal ||
           fail(error, MJIT_ERROR_USAGE, "bad-option",
                "the device is cuda:%d, but cuda_context belongs to cuda:%d", named,
                cuda->device.ordinal);
}

static bool describe(CudaDevice *cuda, Error *error) {
    const Driver *driver = cuda->driver;
    Device *device = &cuda->device;
    const char *doing = "asking about the GPU";
    if (device->ordinal >= driver->device_count) {
        fail(error, MJIT_ERROR_DEVICE, "no-device", "there is no cuda:%d: the driver sees %d GPU%s",
             device->ordinal, driver->device_count, driver->device_count == 1 ? "" : "s");
        error_set_fix(error, "GPUs are numbered from 0, among those in CUDA_VISIBLE_DEVICES");
        return false;
    }
    int major = 0, minor = 0, processors = 0, reaches_host = 0;
    const struct {
        unsigned name;
        int *value;
    } attributes[] = {{DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
                      {DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
                      {DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &processors}};
    DriverStatus status = driver->cuDeviceGet(&cuda->handle, device->ordinal);
    for (size_t i = 0; !status && i < COUNT_OF(attributes); i++)
        status =
            driver->cuDeviceGetAttribute(attributes[i].value, attributes[i].name, cuda->handle);
    if (!driver_check(driver, status, doing, error))
        return false;
    driver->cuDeviceGetAttribute(&reaches_host, DRIVER_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                                 cuda->handle);
    cuda->reaches_host = reaches_host;
    device->target = target_gpu(10 * major + minor, processors);
    int f64_slowness = 0, has_clusters = 0; // these stay 0 if the driver will not say
    driver->cuDeviceGetAttribute(
        &f64_slowness, DRIVER_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, cuda->handle);
    driver->cuDeviceGetAttribute(&has_clusters, DRIVER_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH,
                                 cuda->handle);
    device->target.fast_f64 = f64_slowness == 2;
    device->target.has_warpgroups = device->target.arch == 90;
    device->target.blas = BLAS_IF_QUICKER;
    int shared_bytes = 0;
    driver->cuDeviceGetAttribute(
        &shared_bytes, DRIVER_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, cuda->handle);
    device->target.shared_bytes = shared_bytes ? shared_bytes : device->target.shared_bytes;
    // A cluster has to fit in one group of multiprocessors. Eight blocks do on every whole GPU, but
    // a small one, or a slice of one, may have its few multiprocessors in several groups.
    int *cluster = &device->target.max_cluster;
    while (*cluster > 1 && (!has_clusters || 4 * *cluster > processors))
        *cluster /= 2;
    device->driver_version = driver->version;
    device->records = driver->cuGraphLaunch != NULL;
    return driver_check(driver,
                        driver->cuDeviceGetName(device->name, sizeof device->name, cuda->handle),
                        doing, error);
}

Device *cuda_device_open(const Allocator *allocator, Toolchain *toolchain, int ordinal,
                         void *context, Error *error) {
    static const DeviceMethods methods = {
        cuda_start,       cuda_allocate, cuda_deallocate,   cuda_can_reach,
        cuda_copy,        cuda_load,     cuda_unload,       cuda_launch,
        cuda_synchronize, cuda_close,    cuda_is_capturing, cuda_record,
        cuda_replay,      cuda_forget,   cuda_start_blas,   cuda_plan_product};
    double begun = clock_ms();
    const Driver *driver = toolchain_driver(toolchain, error);
    if (!driver)
        return NULL;
    CudaDevice *cuda = allocator_new(allocator, sizeof *cuda, error);
    if (!cuda)
        return NULL;
    *cuda = (CudaDevice){.device = {.methods = &methods,
                                    .allocator = *allocator,
                                    .ordinal = ordinal < 0 && !context ? 0 : ordinal},
                         .driver = driver,
                         .context = context,
                         .toolchain = toolchain,
                         .start_lock = MUTEX_READY};
    if ((context && !find_device_of_context(cuda, error)) || !describe(cuda, error)) {
        cuda_close(&cuda->device);
        return NULL;
    }
    cuda->device.start_ms = clock_ms() - begun;
    return &cuda->device;
}
