// Tensors to and from DLPack, by which PyTorch, CuPy, JAX and NumPy share memory. Nothing is
// copied.
#include "support/dlpack.h"
#include "runtime/context.h"
#include "runtime/tensor.h"
#include "support/type.h"

typedef struct DlpackExport {
    DLManagedTensor managed;
    DLManagedTensorVersioned versioned; // the consumer gets one of the two
    int64_t shape[MJIT_MAX_RANK], strides[MJIT_MAX_RANK];
    mjit_context *context;
    // What the deleter gives back, if anything: a block of the pool, or `memory` of `owner`.
    PooledBlock *pooled;
    Device *owner;
    void *memory;
} DlpackExport;

static DLDataType dl_type_of(Type type) {
    static const uint8_t codes[] = {[KIND_BOOL] = DL_BOOL,
                                    [KIND_SIGNED] = kDLInt,
                                    [KIND_UNSIGNED] = kDLUInt,
                                    [KIND_FLOAT] = kDLFloat,
                                    [KIND_COMPLEX] = kDLComplex};
    return (DLDataType){type == MJIT_BF16 ? kDLBfloat : codes[type_kind(type)],
                        (uint8_t)(8 * type_bytes(type)), 1};
}

static bool read_type(DLDataType given, mjit_tensor *tensor, Error *error) {
    for (tensor->type = MJIT_BOOL; (int)tensor->type < TYPE_COUNT; tensor->type++) {
        DLDataType type = dl_type_of(tensor->type);
        if (type.code == given.code && type.bits == given.bits && type.lanes == given.lanes)
            return true;
    }
    return fail(error, MJIT_ERROR_USAGE, "bad-tensor",
                "'%s' has a DLPack type that mjit lacks: code %d, %d bits, %d lanes", tensor->name,
                given.code, given.bits, given.lanes);
}

static bool read_memory(mjit_context *context, DLDevice given, mjit_tensor *tensor, Error *error) {
    tensor->memory = MJIT_HOST;
    if (given.device_type == kDLCPU || given.device_type == kDLCUDAHost)
        return true;
    const Device *gpu = context_gpu(context);
    if (gpu)
        tensor->memory = MJIT_DEVICE;
    if (given.device_type == kDLCUDAManaged ||
        (given.device_type == kDLCUDA && gpu && given.device_id == gpu->ordinal))
        return true;
    if (given.device_type != kDLCUDA)
        return fail(error, MJIT_ERROR_USAGE, "bad-tensor",
                    "'%s' is on a kind of device that mjit cannot use: DLPack's type %d",
                    tensor->name, (int)given.device_type);
    return fail(error, MJIT_ERROR_USAGE, "bad-tensor", "'%s' is on cuda:%d, but the context is not",
                tensor->name, given.device_id);
}

mjit_status mjit_from_dlpack(mjit_context *context, const void *dl_tensor, const char *name,
                             mjit_tensor *tensor) {
    const DLTensor *given = dl_tensor;
    if (!context || !given || !name || !tensor || (given->ndim > 0 && !given->shape))
        return null_argument();
    Error error;
    error_clear(&error);
    mjit_tensor read = {.name = name,
                        .data = given->data ? (char *)given->data + given->byte_offset : NULL,
                        .rank = given->ndim,
                        .strides = given->strides};
    // The shape is read last, since what is no DLTensor at all has no such pointer.
    if (!read_type(given->dtype, &read, &error) ||
        !read_memory(context, given->device, &read, &error))
        return finish(&error);
    for (int axis = 0; axis < read.rank && read.rank <= MJIT_MAX_RANK; axis++)
        read.shape[axis] = given->shape[axis];
    if (tensors_validate(&read, 1, ROLE_INPUT, &error))
        *tensor = read;
    return finish(&error);
}

mjit_status mjit_from_dlpack_versioned(mjit_context *context,
                                       const struct DLManagedTensorVersioned *managed,
                                       const char *name, mjit_tensor *tensor) {
    if (!managed || !name)
        return null_argument();
    if (managed->version.major != 1) {
        Error error;
        error_clear(&error);
        fail(&error, MJIT_ERROR_USAGE, "bad-tensor", "'%s' is of DLPack %u, but mjit knows only 1",
             name, (unsigned)managed->version.major);
        return finish(&error);
    }
    mjit_status status = mjit_from_dlpack(context, &managed->dl_tensor, name, tensor);
    if (!status && managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY)
        tensor->flags = MJIT_READ_ONLY;
    return status;
}

static void delete_export(DlpackExport *export) {
    mjit_context *context = export->context;
    if (export->pooled)
        memory_pool_give_back(&context->pool, export->pooled, DEVICE_EVERY_STREAM);
    if (export->owner)
        export->owner->methods->deallocate(export->owner, export->memory);
    allocator_resize(&context->allocator, export, 0);
    context_release(context);
}

static void delete_managed(DLManagedTensor *managed) {
    delete_export(managed->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *managed) {
    delete_export(managed->manager_ctx);
}

static void describe(DlpackExport *export, const mjit_tensor *tensor) {
    const Device *gpu = tensor->memory == MJIT_DEVICE ? context_gpu(export->context) : NULL;
    for (int axis = 0; axis < tensor->rank; axis++) {
        export->shape[axis] = tensor->shape[axis];
        export->strides[axis] = tensor_stride(tensor, axis);
    }
    DLTensor described = {.data = tensor->data,
                          .device = {gpu ? kDLCUDA : kDLCPU, gpu ? gpu->ordinal : 0},
                          .ndim = tensor->rank,
                          .dtype = dl_type_of(tensor->type),
                          .shape = export->shape,
                          .strides = export->strides};
    export->managed = (DLManagedTensor){described, export, delete_managed};
    uint64_t flags = tensor->flags & MJIT_READ_ONLY ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    export->versioned =
        (DLManagedTensorVersioned){{1, 0}, export, delete_versioned, flags, described};
}

static DlpackExport *new_export(mjit_context *context, const mjit_tensor *tensor, void *memory,
                                Error *error) {
    if (!tensors_validate(tensor, 1, ROLE_INPUT, error) || !tensor_require_data(tensor, error))
        return NULL;
    DlpackExport *export = allocator_new(&context->allocator, sizeof *export, error);
    if (!export)
        return NULL;
    *export = (DlpackExport){.context = context, .memory = memory};
    context->references++;
    describe(export, tensor);
    export->pooled = memory ? memory_pool_recall(&context->pool, memory) : NULL;
    export->owner = memory && !export->pooled ? context_disown(context, memory) : NULL;
    if (export->pooled || export->owner || !memory)
        return export;
    delete_export(export);
    fail(error, MJIT_ERROR_USAGE, "bad-argument",
         "the memory of '%s' is not from mjit_allocate, or has been given away", tensor->name);
    return NULL;
}

mjit_status mjit_to_dlpack(mjit_context *context, const mjit_tensor *tensor, void *memory,
                           struct DLManagedTensor **managed) {
    if (!context || !tensor || !managed)
        return null_argument();
    Error error;
    error_clear(&error);
    DlpackExport *export = NULL;
    if (tensor->flags & MJIT_READ_ONLY) {
        fail(&error, MJIT_ERROR_USAGE, "bad-tensor", "DLPack before 1.0 has no read-only tensors");
        error_set_fix(&error, "use mjit_to_dlpack_versioned");
    } else {
        export = new_export(context, tensor, memory, &error);
    }
    *managed = export ? &export->managed : NULL;
    return finish(&error);
}

mjit_status mjit_to_dlpack_versioned(mjit_context *context, const mjit_tensor *tensor, void *memory,
                                     struct DLManagedTensorVersioned **managed) {
    if (!context || !tensor || !managed)
        return null_argument();
    Error error;
    error_clear(&error);
    DlpackExport *export = new_export(context, tensor, memory, &error);
    *managed = export ? &export->versioned : NULL;
    return finish(&error);
}
