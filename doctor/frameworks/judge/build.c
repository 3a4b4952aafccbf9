// A framework's own kernels were compiled with its wheel, for some GPUs and one major version of
// CUDA. No setting changes that.
#include "cli/finding.h"
#include "doctor/frameworks/review.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ARCHS_FILE_BYTES = 128 << 20 };

// In a library, the list is the first string with several architectures and nothing else.
static const char *list_in_library(Bytes file) {
    const char *end = file.data + file.size;
    for (const char *at = file.data; (at = memmem(at, (size_t)(end - at), "\0sm_", 4));) {
        at++;
        if (strchr(at, ' ') && !at[strspn(at, "sm_0123456789af compute")])
            return at;
    }
    return NULL;
}

// "sm_80 sm_90 compute_90", or null if the build does not say.
static const char *built_archs(const Review *review, const Framework *framework) {
    Arena *arena = review->arena;
    if (!framework->archs_file)
        return NULL;
    Strings paths = python_paths(arena, &review->python, framework->archs_file);
    Bytes file = paths.count ? path_read(arena, paths.items[0], MAX_ARCHS_FILE_BYTES) : (Bytes){0};
    if (!file.data || !*framework->archs_key)
        return file.data ? list_in_library(file) : NULL;
    const char *key = strstr(file.data, framework->archs_key),
               *list = key ? strchr(key, '[') : NULL;
    if (!list)
        return NULL;
    Strings names =
        split_list(arena, arena_printf(arena, "%.*s", (int)strcspn(list, "]"), list), "[', ");
    Text text = {.arena = arena};
    vec_each (name, &names)
        text_add_item(&text, " ", *name);
    return text.data;
}

// A cubin runs on later GPUs of its generation, and PTX on any later one. A letter after the number
// ties either to that very GPU.
static bool serves(Arena *arena, const char *archs, int arch) {
    Strings names = split_list(arena, archs, " ");
    vec_each (name, &names) {
        char *suffix;
        long built = strtol(*name + strcspn(*name, "0123456789"), &suffix, 10);
        if (*suffix == 'a' ? built == arch
                           : built <= arch && (**name == 'c' || built / 10 == arch / 10))
            return true;
    }
    return false;
}

static bool is_for_cpu_only(const Review *review, const Install *install) {
    Arena *arena = review->arena;
    const Python *python = &review->python;
    if (install->cuda || !install->version)
        return false;
    if (strcmp(install->framework->trial, "torch") == 0)
        return python_paths(arena, python, install->framework->cuda_file).count;
    // Before its plugins, JAX had a jaxlib with CUDA inside.
    return strcmp(install->framework->trial, "jax") == 0 &&
           python_paths(arena, python, "jaxlib").count &&
           !python_paths(arena, python, "jaxlib/cuda/_*.so").count;
}

static bool refuse(Review *review, const Install *install, const char *code, const char *why) {
    add_finding(review->findings, "error", code,
                arena_printf(review->arena, "%s %s.", install_title(review->arena, install), why),
                install_build(review, install));
    return true;
}

// NVIDIA's own binding of the driver, which Numba can be told to use, has no such fault.
static void judge_new_driver(Review *review, const Install *install) {
    const char *binding = variable_value("NUMBA_CUDA_USE_NVIDIA_BINDING");
    if (review->driver < CUDA(13, 0) || (binding && strcmp(binding, "0") != 0) ||
        install->release >= install->framework->takes_driver_13_since)
        return;
    add_finding(review->findings, "error", "driver-too-new",
                arena_printf(review->arena,
                             "%s crashes in a driver for CUDA 13 or later, as soon as it uses "
                             "the GPU.",
                             install_title(review->arena, install)),
                install_for_driver_13(review, install));
}

bool judge_build(Review *review, const Install *install) {
    Arena *arena = review->arena;
    int arch = review->arch, major = MAJOR_OF(install->cuda);
    if (review_refutes(review, install, true))
        return false;
    if (lacks_cuda(install))
        return refuse(review, install, "cpu-build", "has no build with CUDA for Windows");
    judge_new_driver(review, install);
    if (is_for_cpu_only(review, install))
        return refuse(review, install, "cpu-build", "was installed without CUDA");
    const char *archs = arch ? built_archs(review, install->framework) : NULL;
    if (archs && !serves(arena, archs, arch))
        return refuse(
            review, install, "gpu-unsupported",
            arena_printf(arena, "has code for %s, and none of that runs on sm_%d", archs, arch));
    if (review->driver && major > MAJOR_OF(review->driver))
        return refuse(review, install, "driver-old",
                      arena_printf(arena, "was built for CUDA %d, but the driver is for %d.%d",
                                   major, MAJOR_OF(review->driver), MINOR_OF(review->driver)));
    if (!arch || arch >= OLDEST_CURRENT_ARCH || major < 12 || archs ||
        release_supports(CUDA(major, 0), arch))
        return false;
    const char *dropped =
        arena_printf(arena, "was built for CUDA %d, which has dropped sm_%d", major, arch);
    // JAX can be led to an older ptxas, and then all but NVIDIA's libraries works.
    if (!install->framework->root_variable)
        return refuse(review, install, "gpu-dropped", dropped);
    add_finding(review->findings, "warning", "gpu-unsupported",
                arena_printf(arena, "%s %s. Whatever needs cuBLAS or cuDNN will fail.",
                             install_title(arena, install), dropped),
                install_build(review, install));
    return false;
}
