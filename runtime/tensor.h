// The caller's tensors: whether they make sense, where their elements lie, and whether they meet.
#ifndef MJIT_RUNTIME_TENSOR_H
#define MJIT_RUNTIME_TENSOR_H

#include "support/element.h"
#include "support/text.h"

typedef enum Role { ROLE_INPUT, ROLE_OUTPUT } Role;

// Checks all but the addresses of arrays. What follows takes only tensors that have passed.
bool tensors_validate(const mjit_tensor *tensors, int count, Role role, Error *error);

// For a tensor whose elements are about to be used.
bool tensor_require_data(const mjit_tensor *tensor, Error *error);

// With its own name and strides.
mjit_tensor tensor_copy(Arena *arena, const mjit_tensor *tensor);

// Whether they agree in all but their sizes, strides and data, and so may share kernels.
bool tensors_alike(const mjit_tensor *a, const mjit_tensor *b, int count);

// Such an input is passed by value.
static inline bool tensor_is_host_scalar(const mjit_tensor *tensor) {
    return tensor->rank == 0 && tensor->memory == MJIT_HOST;
}

int64_t tensor_stride(const mjit_tensor *tensor, int axis);

// The bytes from the lowest element to the end of the highest, relative to `data`.
typedef struct Extent {
    int64_t begin, size;
} Extent;
Extent tensor_extent(const mjit_tensor *tensor);

// Whether every index gives the same element in both.
bool tensors_coincide(const mjit_tensor *a, const mjit_tensor *b);

// For tensors whose extents meet: true if they still share no byte, as two columns of a table.
// False may also mean that it is hard to tell.
bool tensors_interleave(const mjit_tensor *a, const mjit_tensor *b);

// Between a host tensor and a buffer that holds `count` of its elements from `first`, in C order.
void tensor_pack(const mjit_tensor *tensor, int64_t first, int64_t count, void *buffer);
void tensor_unpack(const mjit_tensor *tensor, int64_t first, int64_t count, void *buffer);

// As "f32[2, 3]".
const char *tensor_describe(Arena *arena, const mjit_tensor *tensor);

#endif
