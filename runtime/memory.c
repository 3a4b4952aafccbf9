// What the caller holds until it frees it or closes the context: device memory and texts.
#include "runtime/context.h"

#include <string.h>

typedef struct Allocation {
    Link link;
    Device *device;
    void *data;
} Allocation;

typedef struct GivenText {
    Link link;
    char data[];
} GivenText;

void *context_new_object(mjit_context *context, Link *list, size_t size, Error *error) {
    Link *object = allocator_new(&context->allocator, size, error);
    if (!object)
        return NULL;
    memset(object, 0, size);
    mutex_lock(&context->list_lock);
    list_add(list, object);
    mutex_unlock(&context->list_lock);
    return object;
}

void context_free_object(mjit_context *context, Link *object) {
    mutex_lock(&context->list_lock);
    list_remove(object);
    mutex_unlock(&context->list_lock);
    allocator_resize(&context->allocator, object, 0);
}

bool context_give_text(mjit_context *context, Bytes bytes, mjit_text *text, Error *error) {
    GivenText *given =
        context_new_object(context, &context->texts, sizeof *given + bytes.size + 1, error);
    if (!given)
        return false;
    if (bytes.size)
        memcpy(given->data, bytes.data, bytes.size);
    *text = (mjit_text){given->data, bytes.size};
    return true;
}

void mjit_text_free(mjit_context *context, mjit_text *text) {
    if (!context || !text || !text->data)
        return;
    context_free_object(context, (Link *)(text->data - offsetof(GivenText, data)));
    *text = (mjit_text){0};
}

static void free_buffer(mjit_context *context, Allocation *buffer) {
    if (buffer->data)
        buffer->device->methods->deallocate(buffer->device, buffer->data);
    context_free_object(context, &buffer->link);
}

void context_free_memory(mjit_context *context) {
    while (list_first(&context->buffers))
        free_buffer(context, list_first(&context->buffers));
    memory_pool_recall_all(&context->pool);
    memory_pool_trim(&context->pool);
    while (list_first(&context->texts))
        context_free_object(context, list_first(&context->texts));
}

mjit_status mjit_allocate(mjit_context *context, size_t bytes, void **data) {
    if (!context || !data)
        return null_argument();
    Error error;
    error_clear(&error);
    *data = NULL;
    Device *device = context_started_device(context, &error);
    Allocation *buffer = NULL;
    if (error_enter_stage(&error, "allocate"))
        buffer = context_new_object(context, &context->buffers, sizeof *buffer, &error);
    if (!buffer)
        return finish(&error);
    *data = memory_pool_allocate_anew(&context->pool, device, bytes ? bytes : 1, &error);
    mutex_lock(&context->list_lock);
    buffer->device = device;
    buffer->data = *data;
    mutex_unlock(&context->list_lock);
    if (!*data)
        free_buffer(context, buffer);
    return finish(&error);
}

Device *context_disown(mjit_context *context, const void *data) {
    mutex_lock(&context->list_lock);
    Link *link = context->buffers.next;
    while (link != &context->buffers && ((Allocation *)link)->data != data)
        link = link->next;
    mutex_unlock(&context->list_lock);
    if (link == &context->buffers)
        return NULL;
    Device *device = ((Allocation *)link)->device;
    context_free_object(context, link);
    return device;
}

void mjit_deallocate(mjit_context *context, void *data) {
    mjit_deallocate_async(context, data, DEVICE_EVERY_STREAM);
}

mjit_status mjit_allocate_async(mjit_context *context, size_t bytes, void *stream, void **data) {
    if (!context || !data)
        return null_argument();
    Error error;
    error_clear(&error);
    Device *device = context_started_device(context, &error);
    PooledBlock *block = NULL;
    if (error_enter_stage(&error, "allocate"))
        block = memory_pool_take(&context->pool, device, bytes, stream, &error);
    *data = block ? block->data : NULL;
    if (block)
        memory_pool_lend(&context->pool, block);
    return finish(&error);
}

void mjit_deallocate_async(mjit_context *context, void *data, void *stream) {
    if (!context || !data)
        return;
    PooledBlock *block = memory_pool_recall(&context->pool, data);
    Device *device = block ? NULL : context_disown(context, data);
    if (block)
        memory_pool_give_back(&context->pool, block, stream);
    else if (device)
        device->methods->deallocate(device, data);
}

void mjit_trim(mjit_context *context) {
    if (context)
        memory_pool_trim(&context->pool);
}

mjit_status mjit_copy(mjit_context *context, void *to, mjit_memory to_memory, const void *from,
                      mjit_memory from_memory, size_t bytes, void *stream) {
    if (!context || (bytes && (!to || !from)))
        return null_argument();
    if (!bytes || (to == from && to_memory == from_memory))
        return MJIT_OK;
    Error error;
    error_clear(&error);
    uintptr_t apart = (uintptr_t)to - (uintptr_t)from;
    if ((unsigned)to_memory > MJIT_DEVICE || (unsigned)from_memory > MJIT_DEVICE) {
        fail(&error, MJIT_ERROR_USAGE, "bad-argument", "memory is either MJIT_HOST or MJIT_DEVICE");
    } else if (to_memory == from_memory && (apart < bytes || -apart < bytes)) {
        fail(&error, MJIT_ERROR_USAGE, "overlap", "the two sides of the copy overlap");
    } else if (to_memory == MJIT_HOST && from_memory == MJIT_HOST) {
        memcpy(to, from, bytes);
    } else {
        Device *device = context_started_device(context, &error);
        if (error_enter_stage(&error, "copy"))
            device->methods->copy(device, (Copy){to, to_memory, from, from_memory, bytes}, stream,
                                  &error);
    }
    return finish(&error);
}

mjit_status mjit_synchronize(mjit_context *context, void *stream) {
    if (!context)
        return null_argument();
    Error error;
    error_clear(&error);
    Device *device = context_started_device(context, &error);
    if (error_enter_stage(&error, "launch"))
        device->methods->synchronize(device, stream, &error);
    return finish(&error);
}
