#include "runtime/tensor.h"

#include "ir/size.h"
#include "support/type.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// No machine has this much, and sums of a few such sizes cannot overflow.
#define MAX_TENSOR_BYTES 0x1p56

int64_t tensor_stride(const mjit_tensor *tensor, int axis) {
    return fact_value((Fact){FACT_STRIDE, 0, axis}, tensor);
}

// The stride in bytes, or 0 on an axis that never takes a step.
static int64_t step_bytes(const mjit_tensor *tensor, int axis) {
    return tensor->shape[axis] > 1 ? tensor_stride(tensor, axis) * type_bytes(tensor->type) : 0;
}

Extent tensor_extent(const mjit_tensor *tensor) {
    if (!array_count(tensor))
        return (Extent){0, 0};
    Extent extent = {0, type_bytes(tensor->type)};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = (tensor->shape[axis] - 1) * step_bytes(tensor, axis);
        extent.begin += reach < 0 ? reach : 0;
        extent.size += llabs(reach);
    }
    return extent;
}

bool tensors_alike(const mjit_tensor *a, const mjit_tensor *b, int count) {
    bool same = true;
    for (int i = 0; same && i < count; i++)
        same = a[i].type == b[i].type && a[i].rank == b[i].rank && a[i].memory == b[i].memory &&
               !((a[i].flags ^ b[i].flags) & MJIT_WEAK) && strcmp(a[i].name, b[i].name) == 0;
    return same;
}

// ---- Overlap ----

// Positions that are `step` bytes apart.
typedef struct Ladder {
    int64_t step, length;
} Ladder;

// Whether items of `size` bytes, at every combination of the ladders' positions, stay apart. They
// do when, from the finest ladder up, each step clears all that the finer ones cover.
static bool ladders_nest(Ladder *ladders, int count, int64_t size) {
    for (; count > 0; count--) {
        Ladder *finest = ladders;
        for (int i = 1; i < count; i++)
            if (ladders[i].step < finest->step)
                finest = &ladders[i];
        int64_t reach;
        if ((finest->length > 1 && finest->step < size) ||
            __builtin_mul_overflow(finest->length - 1, finest->step, &reach) ||
            __builtin_add_overflow(size, reach, &size))
            return false;
        *finest = ladders[count - 1];
    }
    return true;
}

// Adds the tensor's axes. With `merge`, one of a step that is there already only lengthens that.
static int add_ladders(Ladder *ladders, int count, const mjit_tensor *tensor, bool merge) {
    int known = merge ? count : 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        Ladder ladder = {llabs(step_bytes(tensor, axis)), tensor->shape[axis]};
        int at = 0;
        while (at < known && ladders[at].step != ladder.step)
            at++;
        if (at == known) {
            ladders[count++] = ladder;
            continue;
        }
        if (ladder.length > ladders[at].length)
            ladders[at].length = ladder.length;
        Ladder used = ladders[at]; // no second axis may claim it
        ladders[at] = ladders[--known];
        ladders[known] = used;
    }
    return count;
}

static bool elements_are_distinct(const mjit_tensor *tensor) {
    Ladder ladders[MJIT_MAX_RANK];
    return !array_count(tensor) ||
           ladders_nest(ladders, add_ladders(ladders, 0, tensor, false), type_bytes(tensor->type));
}

// The two are taken as one larger tensor, with an axis that steps from the one to the other.
bool tensors_interleave(const mjit_tensor *a, const mjit_tensor *b) {
    Ladder ladders[2 * MJIT_MAX_RANK + 1];
    int count = add_ladders(ladders, add_ladders(ladders, 0, a, false), b, true);
    int64_t apart = (int64_t)((uintptr_t)a->data - (uintptr_t)b->data) + tensor_extent(a).begin -
                    tensor_extent(b).begin;
    ladders[count++] = (Ladder){llabs(apart), 2};
    int size =
        type_bytes(a->type) > type_bytes(b->type) ? type_bytes(a->type) : type_bytes(b->type);
    return ladders_nest(ladders, count, size);
}

bool tensors_coincide(const mjit_tensor *a, const mjit_tensor *b) {
    bool same = a->data == b->data && a->type == b->type && a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis] && step_bytes(a, axis) == step_bytes(b, axis);
    return same;
}

// ---- Validation ----

static bool is_weak_type(Type type) {
    return type == MJIT_BOOL || type == MJIT_I64 || type == MJIT_F64 || type == MJIT_C128;
}

// What is wrong with the shape and the strides, or null.
static const char *layout_fault(const mjit_tensor *tensor) {
    double bytes = type_bytes(tensor->type), reach = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            return "has a negative size";
        if (tensor->shape[axis] < 2)
            continue;
        bytes *= (double)tensor->shape[axis];
        double stride = tensor->strides ? (double)tensor->strides[axis] : 0;
        reach += (stride < 0 ? -stride : stride) * (double)(tensor->shape[axis] - 1);
    }
    if (bytes > MAX_TENSOR_BYTES)
        return "has more elements than memory can hold";
    if (reach * type_bytes(tensor->type) > MAX_TENSOR_BYTES)
        return "has strides that reach beyond all memory";
    return NULL;
}

static const char *fault_of(const mjit_tensor *tensor, Role role) {
    if (tensor->type <= MJIT_NO_TYPE || (int)tensor->type >= TYPE_COUNT)
        return "has no valid type";
    if (tensor->rank < 0 || tensor->rank > MJIT_MAX_RANK)
        return "has a rank outside 0 to 8";
    if (tensor->memory != MJIT_HOST && tensor->memory != MJIT_DEVICE)
        return "is in neither MJIT_HOST nor MJIT_DEVICE memory";
    if (tensor->flags & ~(unsigned)(MJIT_WEAK | MJIT_READ_ONLY | MJIT_BOUNDED))
        return "has unknown flags";
    if (tensor->flags & MJIT_READ_ONLY && role == ROLE_OUTPUT)
        return "is read-only";
    bool by_value = role == ROLE_INPUT && tensor_is_host_scalar(tensor);
    if (tensor->flags & MJIT_WEAK && !(by_value && is_weak_type(tensor->type)))
        return "cannot be weak: only an input that is a bool, i64, f64 or c128 host scalar can";
    if (by_value && !tensor->data)
        return "is a host scalar, but its data is null";
    const char *fault = layout_fault(tensor);
    if (!fault && role == ROLE_OUTPUT && !elements_are_distinct(tensor))
        return "has strides that may put two of its elements in one place";
    return fault;
}

bool tensors_validate(const mjit_tensor *tensors, int count, Role role, Error *error) {
    const char *noun = role == ROLE_INPUT ? "input" : "output";
    if (count < 0 || (count && !tensors))
        return fail(error, MJIT_ERROR_USAGE, "bad-argument",
                    "the %ss are null, or their count is negative", noun);
    for (int i = 0; i < count; i++) {
        const char *name = tensors[i].name;
        if (!name || !*name)
            return fail(error, MJIT_ERROR_USAGE, "bad-tensor", "%s %d has no name", noun, i);
        const char *fault = fault_of(&tensors[i], role);
        for (int earlier = 0; !fault && earlier < i; earlier++)
            if (strcmp(tensors[earlier].name, name) == 0)
                fault = "is given twice";
        if (fault)
            return fail(error, MJIT_ERROR_USAGE, "bad-tensor", "%s '%s' %s", noun, name, fault);
    }
    return true;
}

bool tensor_require_data(const mjit_tensor *tensor, Error *error) {
    return tensor->data || !array_count(tensor) ||
           fail(error, MJIT_ERROR_USAGE, "bad-tensor", "the data of '%s' is null", tensor->name);
}

// ---- Copying ----

mjit_tensor tensor_copy(Arena *arena, const mjit_tensor *tensor) {
    mjit_tensor copy = *tensor;
    copy.name = arena_string(arena, tensor->name);
    if (tensor->strides)
        copy.strides = arena_copy(arena, tensor->strides, (size_t)tensor->rank * sizeof(int64_t));
    return copy;
}

// Inlined for each size, so that an element moves in one instruction.
static inline void move_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void move_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int size) {
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 4)
        move_each(to, to_step, from, from_step, count, 4);
    else if (size == 8)
        move_each(to, to_step, from, from_step, count, 8);
    else
        move_each(to, to_step, from, from_step, count, (size_t)size);
}

// Goes by runs along the last axis.
static void move_elements(const mjit_tensor *tensor, int64_t first, int64_t count, char *buffer,
                          bool packing) {
    int size = type_bytes(tensor->type), last = tensor->rank - 1;
    int64_t steps[MJIT_MAX_RANK] = {0};
    for (int axis = 0; axis <= last; axis++)
        steps[axis] = step_bytes(tensor, axis);
    int64_t step = last < 0 ? 0 : steps[last], length = last < 0 ? 1 : tensor->shape[last];
    while (count > 0) {
        char *element = tensor->data;
        int64_t rest = first, run = length - first % length;
        for (int axis = last; axis >= 0; rest /= tensor->shape[axis--])
            element += rest % tensor->shape[axis] * steps[axis];
        run = run < count ? run : count;
        if (packing)
            move_run(buffer, size, element, step, run, size);
        else
            move_run(element, step, buffer, size, run, size);
        buffer += run * size;
        first += run;
        count -= run;
    }
}

void tensor_pack(const mjit_tensor *tensor, int64_t first, int64_t count, void *buffer) {
    move_elements(tensor, first, count, buffer, true);
}

void tensor_unpack(const mjit_tensor *tensor, int64_t first, int64_t count, void *buffer) {
    move_elements(tensor, first, count, buffer, false);
}

const char *tensor_describe(Arena *arena, const mjit_tensor *tensor) {
    Text text = {.arena = arena};
    text_printf(&text, "%s[", type_name(tensor->type));
    for (int axis = 0; axis < tensor->rank; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    text_add(&text, "]");
    return text_string(&text);
}

const char *mjit_type_name(mjit_type type) {
    return type_name(type > MJIT_NO_TYPE && (int)type < TYPE_COUNT ? type : MJIT_NO_TYPE);
}

size_t mjit_type_size(mjit_type type) {
    return type > MJIT_NO_TYPE && (int)type < TYPE_COUNT ? (size_t)type_bytes(type) : 0;
}
