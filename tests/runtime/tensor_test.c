// The geometry of strided tensors, against plain enumeration.
#include "runtime/tensor.h"
#include "tests/harness/tensor.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY_BYTES = 4096 };

static _Alignas(8) char memory[MEMORY_BYTES];

static mjit_tensor random_tensor(int64_t *strides, unsigned *seed) {
    mjit_tensor tensor = {"t", memory + MEMORY_BYTES / 2 + 4 * (rand_r(seed) % 8),
                          rand_r(seed) % 4 ? MJIT_I32 : MJIT_I16, rand_r(seed) % 4,
                          .strides = strides};
    for (int axis = 0; axis < tensor.rank; axis++) {
        static const int64_t choices[] = {0, 1, -1, 2, -2, 3, 4, 8, -8, 16, 32};
        tensor.shape[axis] = 1 + rand_r(seed) % 4;
        strides[axis] = choices[(size_t)rand_r(seed) % COUNT_OF(choices)];
    }
    return tensor;
}

// Says whether a byte had been marked before.
static bool mark(const mjit_tensor *tensor, bool *marks) {
    bool again = false;
    for (int64_t i = 0; i < host_element_count(tensor); i++)
        for (int byte = 0; byte < type_bytes(tensor->type); byte++) {
            bool *flag = &marks[host_element(tensor, i) + byte - memory];
            again |= *flag;
            *flag = true;
        }
    return again;
}

Test(runtime_tensor, what_is_said_to_be_apart_is_apart) {
    unsigned seed = 1;
    int outputs = 0, interleaved = 0, wrong = 0;
    for (int round = 0; round < 20000; round++) {
        int64_t a_strides[3], b_strides[3];
        mjit_tensor a = random_tensor(a_strides, &seed), b = random_tensor(b_strides, &seed);
        bool marks[MEMORY_BYTES] = {0};
        Error error;
        error_clear(&error);
        bool a_repeats = mark(&a, marks), is_output = tensors_validate(&a, 1, ROLE_OUTPUT, &error);
        bool meet = mark(&b, marks), interleave = tensors_interleave(&a, &b);
        wrong += (is_output && a_repeats) + (interleave && meet);
        outputs += is_output;
        interleaved += interleave;
    }
    cr_expect_eq(wrong, 0);
    cr_expect(outputs > 5000 && interleaved > 1000, "%d, %d", outputs, interleaved);
}

Test(runtime_tensor, columns_and_halves_of_a_matrix_interleave) {
    const int64_t column[] = {6}, half[] = {6, 1};
    mjit_tensor a = {"a", memory, MJIT_F32, 1, {9}, column}, b = a;
    b.data = memory + 5 * sizeof(float);
    cr_expect(tensors_interleave(&a, &b));
    a = b = (mjit_tensor){"a", memory, MJIT_F32, 2, {9, 3}, half};
    b.data = memory + 3 * sizeof(float);
    cr_expect(tensors_interleave(&a, &b));
    b.data = memory + 2 * sizeof(float);
    cr_expect_not(tensors_interleave(&a, &b));
}

Test(runtime_tensor, extents_and_packing_follow_the_strides) {
    unsigned seed = 2;
    int wrong = 0;
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = (char)rand_r(&seed);
    for (int round = 0; round < 2000; round++) {
        int64_t strides[3];
        mjit_tensor tensor = random_tensor(strides, &seed);
        Extent extent = tensor_extent(&tensor);
        bool marks[MEMORY_BYTES] = {0},
             *begin = marks + ((char *)tensor.data - memory) + extent.begin;
        mark(&tensor, marks);
        wrong += memchr(marks, true, sizeof marks) != begin ||
                 memrchr(marks, true, sizeof marks) != begin + extent.size - 1;
        int64_t first = rand_r(&seed) % array_count(&tensor);
        int64_t count = array_count(&tensor) - first, size = type_bytes(tensor.type);
        char packed[4 * 64];
        tensor_pack(&tensor, first, count, packed);
        for (int64_t i = 0; i < count; i++)
            wrong += memcmp(packed + i * size, host_element(&tensor, first + i), (size_t)size) != 0;
    }
    cr_expect_eq(wrong, 0);
}
