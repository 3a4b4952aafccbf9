// Kernels may take it that outputs meet neither each other nor any input, except one that has
// exactly an output's place. This file makes that true, by copying or refusing, and brings host
// arrays to the device and back.
#include "runtime/call.h"

#include <string.h>

// Large enough to hide the cost of a copy's start, and small enough to stay in the cache.
enum { BOUNCE_BYTES = 4 << 20 };

static uintptr_t first_byte(const Slot *slot) {
    return (uintptr_t)slot->given.data + (uintptr_t)slot->extent.begin;
}

static bool overlap(const Slot *a, const Slot *b) {
    return a->extent.size && b->extent.size && a->given.data && b->given.data &&
           first_byte(a) < first_byte(b) + (uintptr_t)b->extent.size &&
           first_byte(b) < first_byte(a) + (uintptr_t)a->extent.size &&
           !tensors_interleave(&a->given, &b->given);
}

static int64_t packed_bytes(const Slot *slot) {
    return array_count(&slot->given) * slot->element_bytes;
}

static bool choose_placement(const mjit_call *call, Slot *slot, bool is_input, Error *error) {
    const mjit_tensor *given = &slot->given;
    bool aligned = !((uintptr_t)given->data & (uintptr_t)(type_bytes(type_part(given->type)) - 1));
    bool on_gpu = call->device->target.kind == TARGET_GPU;
    if (is_input && tensor_is_host_scalar(given))
        slot->placement = PLACE_BY_VALUE;
    else if (!slot->extent.size || (aligned && (given->memory == MJIT_DEVICE || !on_gpu)))
        slot->placement = PLACE_AS_IS;
    else if (given->memory == MJIT_HOST)
        slot->placement = slot->extent.size <= packed_bytes(slot) ? PLACE_STAGED : PLACE_PACKED;
    else
        return fail(error, MJIT_ERROR_USAGE, "bad-tensor",
                    "the address of '%s' is not aligned for its type, %s", given->name,
                    type_name(given->type));
    return true;
}

// Finds the input that is this output's very memory. Any other that it overlaps gets a snapshot.
static int resolve_overlaps(mjit_call *call, const Slot *output) {
    int alias = -1;
    for (int i = 0; output->placement == PLACE_AS_IS && i < call->arguments.input_count; i++) {
        Slot *input = &call->slots[i];
        if (input->placement != PLACE_AS_IS || !overlap(input, output))
            continue;
        if (alias < 0 && tensors_coincide(&input->given, &output->given))
            alias = i;
        else
            input->placement = PLACE_SNAPSHOT;
    }
    return alias;
}

static bool meets_no_other_input(const mjit_call *call, const Slot *output, Error *error) {
    for (const Slot *input = call->slots; input < call->slots + call->arguments.input_count;
         input++)
        if (overlap(input, output) && strcmp(input->given.name, output->given.name) != 0)
            return fail(error, MJIT_ERROR_USAGE, "overlap",
                        "output '%s' and input '%s' may overlap in memory", output->given.name,
                        input->given.name);
    return true;
}

static bool place_outputs(mjit_call *call, Error *error) {
    Slot *outputs = call->slots + call->arguments.input_count;
    for (int i = 0; i < call->arguments.output_count; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (overlap(&outputs[earlier], &outputs[i]))
                return fail(error, MJIT_ERROR_USAGE, "overlap",
                            "outputs '%s' and '%s' may overlap in memory",
                            outputs[earlier].given.name, outputs[i].given.name);
        if (call->refuses_overlap && !meets_no_other_input(call, &outputs[i], error))
            return false;
        int alias = resolve_overlaps(call, &outputs[i]);
        call->is_current &= alias == call->aliases[i];
        call->aliases[i] = alias;
    }
    return true;
}

// Until the block is allocated this gives small numbers, which have the alignment of the real ones.
static char *reserve(const Block *block, size_t *used, int64_t bytes) {
    uintptr_t address = (uintptr_t)block->data + *used;
    size_t rounded = ((size_t)bytes + DEVICE_ALIGNMENT - 1) / DEVICE_ALIGNMENT * DEVICE_ALIGNMENT;
    if (__builtin_add_overflow(*used, rounded, used))
        *used = SIZE_MAX / 2; // no device will give that
    return (char *)address;
}

static void locate(mjit_call *call, Slot *slot, mjit_tensor *tensor) {
    void *data = slot->given.data;
    const int64_t *strides = slot->given.strides;
    if (slot->placement == PLACE_PACKED) {
        data = slot->copy = reserve(&call->staging, &call->staging.needed, packed_bytes(slot));
        strides = NULL;
    } else if (slot->placement == PLACE_STAGED || slot->placement == PLACE_SNAPSHOT) {
        slot->copy = slot->placement == PLACE_STAGED
                         ? reserve(&call->staging, &call->staging.needed, slot->extent.size)
                         : reserve(&call->scratch, &call->snapshot_bytes, slot->extent.size);
        data = (void *)((uintptr_t)slot->copy - (uintptr_t)slot->extent.begin);
    }
    if (slot->placement != PLACE_BY_VALUE)
        call->is_current &=
            (uintptr_t)data % 16 == (uintptr_t)tensor->data % 16 && strides == tensor->strides;
    tensor->data = data;
    tensor->strides = strides;
}

bool call_place(mjit_call *call, Error *error) {
    size_t staging_before = call->staging.needed, snapshots_before = call->snapshot_bytes;
    call->has_data = true;
    for (int i = 0; i < call_slot_count(call); i++) {
        Slot *slot = &call->slots[i];
        call->has_data &= slot->given.data || !slot->extent.size;
        if (!choose_placement(call, slot, i < call->arguments.input_count, error))
            return false;
    }
    if (!place_outputs(call, error))
        return false;
    call->staging.needed = call->snapshot_bytes = 0;
    for (int i = 0; i < call_slot_count(call); i++)
        locate(call, &call->slots[i], &call->tensors[i]);
    call->is_current &=
        call->staging.needed == staging_before && call->snapshot_bytes == snapshots_before;
    return true;
}

// ---- Copying ----

static bool transfer(const mjit_call *call, char *on_device, void *on_host, int64_t bytes,
                     bool inward, void *stream, Error *error) {
    Copy copy = inward ? (Copy){on_device, MJIT_DEVICE, on_host, MJIT_HOST, (size_t)bytes}
                       : (Copy){on_host, MJIT_HOST, on_device, MJIT_DEVICE, (size_t)bytes};
    return call->device->methods->copy(call->device, copy, stream, error);
}

static bool transfer_packed(mjit_call *call, const Slot *slot, bool inward, void *stream,
                            Error *error) {
    if (!call->bounce)
        call->bounce = allocator_resize(&call->arena.allocator, NULL, BOUNCE_BYTES);
    if (!call->bounce)
        return fail_out_of_memory(error);
    int64_t size = slot->element_bytes, elements = array_count(&slot->given);
    for (int64_t first = 0, count; first < elements; first += count) {
        count = elements - first < BOUNCE_BYTES / size ? elements - first : BOUNCE_BYTES / size;
        if (inward)
            tensor_pack(&slot->given, first, count, call->bounce);
        if (!transfer(call, slot->copy + first * size, call->bounce, count * size, inward, stream,
                      error))
            return false;
        if (!inward)
            tensor_unpack(&slot->given, first, count, call->bounce);
    }
    return true;
}

static bool copy_slot(mjit_call *call, const Slot *slot, bool inward, void *stream, Error *error) {
    void *start = (void *)first_byte(slot);
    switch (slot->placement) {
    case PLACE_STAGED:
        return transfer(call, slot->copy, start, slot->extent.size, inward, stream, error);
    case PLACE_PACKED:
        return transfer_packed(call, slot, inward, stream, error);
    case PLACE_SNAPSHOT:
        return call->device->methods->copy(
            call->device,
            (Copy){slot->copy, MJIT_DEVICE, start, MJIT_DEVICE, (size_t)slot->extent.size}, stream,
            error);
    default:
        return true;
    }
}

bool call_copy_in(mjit_call *call, void *stream, Error *error) {
    for (int i = 0; i < call->arguments.input_count; i++)
        if (call->variant->input_uses[i].read &&
            !copy_slot(call, &call->slots[i], true, stream, error))
            return false;
    return true;
}

bool call_copy_out(mjit_call *call, void *stream, Error *error) {
    for (int i = call->arguments.input_count; i < call_slot_count(call); i++)
        if (!copy_slot(call, &call->slots[i], false, stream, error))
            return false;
    return true;
}
