// Made-up inputs. An element's value depends only on the seed, the input's name and its position,
// so threads can fill an array in any order, and every machine gets the same data.
#include "cli/job/job.h"
#include "support/system/thread.h"

#include <string.h>

enum {
    INTEGER_LIMIT = 100, // for integers that are not indices; it fits every type
    ASSUMED_DIM = 1024,  // when compiling with no data
    MAX_THREADS = 32,
    LEAST_PER_THREAD = 1 << 20
};

typedef struct Stretch {
    const mjit_tensor *array;
    uint64_t key, integer_limit;
    int64_t first, end; // a complex element counts as two
    Thread thread;
    bool threaded;
} Stretch;

// SplitMix64.
static uint64_t random_bits(uint64_t key, int64_t position) {
    uint64_t bits = key + (uint64_t)position * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

// A float in [0.5, 1.5). The sum is exact, so it never rounds up to 1.5. The 16-bit floats are made
// by truncating these bits, so they never do either.
static uint32_t random_f32_bits(uint64_t bits) {
    float value = 0.5F + (float)(int32_t)(bits >> 41) * 0x1p-23F;
    uint32_t result = 0;
    memcpy(&result, &value, sizeof result);
    return result;
}

static void *fill_stretch(void *argument) {
    enum { F16_EXPONENT_SHIFT = (127 - 15) << 10 };
    const Stretch stretch = *(const Stretch *)argument;
    void *data = stretch.array->data;
    Type type = type_part(stretch.array->type);
    for (int64_t i = stretch.first; i < stretch.end; i++) {
        uint64_t bits = random_bits(stretch.key, i);
        if (type == MJIT_F32)
            ((uint32_t *)data)[i] = random_f32_bits(bits);
        else if (type == MJIT_BF16)
            ((uint16_t *)data)[i] = (uint16_t)(random_f32_bits(bits) >> 16);
        else if (type == MJIT_F16)
            ((uint16_t *)data)[i] = (uint16_t)((random_f32_bits(bits) >> 13) - F16_EXPONENT_SHIFT);
        else if (type == MJIT_F64)
            ((double *)data)[i] = 0.5 + (double)(int64_t)(bits >> 12) * 0x1p-52;
        else
            array_set(stretch.array, i, (Element){(long double)(bits % stretch.integer_limit)});
    }
    return NULL;
}

static uint64_t integer_limit(const Job *job, const mjit_tensor *array) {
    int64_t axis_length = json_integer_at(job_input_use(job, array->name), "index_limit");
    if (array->type == MJIT_BOOL)
        return 2;
    if (axis_length <= 0)
        return INTEGER_LIMIT;
    int bits = 8 * type_bytes(array->type) - type_is(array->type, KIND_SIGNED);
    return bits < 63 && axis_length >> bits ? (uint64_t)1 << bits : (uint64_t)axis_length;
}

static int64_t thread_count(int64_t elements) {
    int64_t count = thread_cores();
    int64_t useful = elements / LEAST_PER_THREAD + 1;
    count = count < useful ? count : useful;
    return count < MAX_THREADS ? count : MAX_THREADS;
}

static void fill(const Job *job, const mjit_tensor *array) {
    uint64_t key = random_bits((uint64_t)job->seed, 1);
    for (const char *letter = array->name; *letter; letter++)
        key = random_bits(key, (unsigned char)*letter);
    int64_t count = array_count(array) * (type_is(array->type, KIND_COMPLEX) ? 2 : 1);
    int64_t threads = thread_count(count), share = count / threads;
    Stretch stretches[MAX_THREADS];
    for (int64_t i = 0; i < threads; i++) {
        Stretch *stretch = &stretches[i];
        bool last = i + 1 == threads;
        *stretch = (Stretch){array, key, integer_limit(job, array), i * share,
                             last ? count : (i + 1) * share};
        Stretch unshared = *stretch;
        if (last || !thread_start(&stretch->thread, fill_stretch, stretch))
            fill_stretch(&unshared);
        else
            stretch->threaded = true;
    }
    for (int64_t i = 0; i < threads; i++)
        if (stretches[i].threaded)
            thread_join(stretches[i].thread);
}

void fill_random_inputs(Job *job) {
    for (uint32_t i = job->first_random; i < job->inputs.count; i++)
        if (job->inputs.items[i].rank)
            fill(job, &job->inputs.items[i]);
}

// Whether a binding, an array or a default gives the dim its length.
static bool dim_is_known(const Job *job, const char *name) {
    vec_each (tensor, &job->inputs) {
        const mjit_input_info *input = job_input(job, tensor->name);
        for (int axis = 0; input && axis < input->rank; axis++)
            if (input->dims[axis] && strcmp(input->dims[axis], name) == 0)
                return true;
    }
    return find_tensor(&job->inputs, name) || job_dim(job, name)->is_optional;
}

static bool assume_dim(Job *job, const char *input, const char *dim, Unbound unbound) {
    if (unbound == UNBOUND_SHAPES_ONLY) {
        print_note("compiling for %s=%d; bind it to choose another size", dim, ASSUMED_DIM);
        return bind_integer(job, dim, ASSUMED_DIM);
    }
    fail(job->arena->error, MJIT_ERROR_PROGRAM, "unknown-dim",
         "cannot make up '%s' without a size for '%s'", input, dim);
    error_set_fix(job->arena->error, "bind it, as in %s=%d", dim, ASSUMED_DIM);
    return false;
}

// False if a dim is unknown. That is an error unless the input has a default to fall back on.
static bool resolve_shape(Job *job, const mjit_input_info *input, Unbound unbound,
                          mjit_tensor *tensor) {
    tensor->rank = input->rank;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const char *dim = input->dims[axis];
        tensor->shape[axis] = input->shape[axis];
        if (!dim)
            continue;
        if (!dim_is_known(job, dim) &&
            (input->is_optional || !assume_dim(job, tensor->name, dim, unbound)))
            return false;
        if (!library_ok(job->invocation,
                        mjit_infer_dim(job->program, job->inputs.items, (int)job->inputs.count, dim,
                                       &tensor->shape[axis])))
            return false;
    }
    return true;
}

static bool refuse_undeclared(Job *job, const char *name) {
    fail(job->arena->error, MJIT_ERROR_PROGRAM, "unbound-input",
         "the input '%s' is neither bound nor declared, so its type and shape are unknown", name);
    error_set_fix(job->arena->error, "declare it, as in `in %s: f32[%d]`, or bind it: %s=data.npy",
                  name, ASSUMED_DIM, name);
    return false;
}

// A scalar with a default keeps it, since that is usually a setting such as a count of rounds. An
// array's default is only sample data, and is replaced.
bool add_unbound_inputs(Job *job, Unbound unbound) {
    job->first_random = job->inputs.count;
    for (int i = 0; unbound != UNBOUND_LEFT && i < mjit_input_count(job->program); i++) {
        const mjit_input_info *input = mjit_input_at(job->program, i);
        mjit_tensor tensor = {input->name, .type = input->type};
        if (input->is_dim || find_tensor(&job->inputs, tensor.name))
            continue;
        if (!tensor.type)
            return refuse_undeclared(job, tensor.name);
        if (!resolve_shape(job, input, unbound, &tensor) || (!tensor.rank && input->is_optional))
            continue;
        if ((unbound == UNBOUND_RANDOM || !tensor.rank) && !array_allocate(&job->storage, &tensor))
            return false;
        // An integer scalar stays 0, since the compiler may read it as an index or an axis.
        if (!tensor.rank && !type_is(tensor.type, KIND_INTEGER))
            fill(job, &tensor);
        (void)vec_push(job->arena, &job->inputs, tensor);
    }
    return !failed(job->arena->error);
}
