#include "doctor/frameworks/places/places.h"

const ToolkitPart toolkit_parts[COMPONENT_COUNT] = {
    [COMPONENT_LIBDEVICE] = {"nvvm/libdevice", "libdevice.10.bc"},
    [COMPONENT_PTXAS] = {"bin", "{ptxas,nvlink,fatbinary,nvdisasm}"},
    [COMPONENT_LIBNVVM] = {"nvvm/lib64", "libnvvm.so*"},
    [COMPONENT_LIBNVRTC] = {"lib64", "libnvrtc{,-builtins}.so*"},
    [COMPONENT_LIBNVJITLINK] = {"lib64", "libnvJitLink.so*"},
    [COMPONENT_DRIVER] = {"lib64", "libcuda.so.1"},
};

// clang-format off

// ---- XLA takes the first root with an nvvm/libdevice folder, and the first ptxas that runs ----

#define XLA_ROOTS(file, stop, versioned_until, wheels_since, prefix_since)          \
    {BASE_SYSTEM, "usr/local/cuda-%/" file, stop, .until = (versioned_until)},      \
    {BASE_SYSTEM, "usr/local/cuda/" file, stop},                                    \
    {BASE_SYSTEM, "opt/cuda/" file, stop, .since = (prefix_since)},                 \
    {BASE_PACKAGES, "nvidia/{cuda_nvcc,cu@}/" file, stop, .since = (wheels_since)}, \
    {BASE_PREFIX, file, stop, .since = (prefix_since)}
#define JAX_ROOTS(file, stop) XLA_ROOTS(file, stop, VERSION(0, 4, 32), 0, VERSION(0, 5, 1))
#define TENSORFLOW_ROOTS(file, stop) \
    XLA_ROOTS(file, stop, VERSION(2, 18, 0), VERSION(2, 15, 0), VERSION(2, 19, 0))

const FrameworkPlace jax_libdevice[] = {
    {BASE_JAX_DATA_DIR, LIBDEVICE, STOP_AT_FOLDER},
    JAX_ROOTS(LIBDEVICE, STOP_AT_FOLDER),
    {BASE_HERE, "libdevice.10.bc"},
    {0}};
const FrameworkPlace jax_ptxas[] = {
    {BASE_JAX_DATA_DIR, "bin/ptxas", STOP_IF_IT_RUNS},
    {BASE_VARIABLE_LIST, "ptxas", STOP_IF_IT_RUNS, "PATH"},
    JAX_ROOTS("bin/ptxas", STOP_IF_IT_RUNS),
    {0}};
const FrameworkPlace jax_nvjitlink[] = {
    {BASE_PACKAGES, "nvidia/*/lib/libnvJitLink.so.@", .since = VERSION(0, 4, 38)},
    {BASE_LOADER, "libnvJitLink.so.@", .since = VERSION(0, 4, 38)},
    {0}};
const FrameworkPlace tensorflow_libdevice[] = {
    {BASE_XLA_FLAG, LIBDEVICE, STOP_AT_FOLDER},
    {BASE_VARIABLE, LIBDEVICE, STOP_AT_FOLDER, "CUDA_HOME", .since = VERSION(2, 21, 0)},
    TENSORFLOW_ROOTS(LIBDEVICE, STOP_AT_FOLDER),
    {BASE_HERE, "libdevice.10.bc"},
    {0}};
const FrameworkPlace tensorflow_ptxas[] = {
    {BASE_XLA_FLAG, "bin/ptxas", STOP_IF_IT_RUNS},
    {BASE_VARIABLE_LIST, "ptxas", STOP_IF_IT_RUNS, "PATH"},
    {BASE_VARIABLE_LIST, "bin/ptxas", STOP_IF_IT_RUNS, "CUDA_HOME", .since = VERSION(2, 21, 0)},
    TENSORFLOW_ROOTS("bin/ptxas", STOP_IF_IT_RUNS),
    {0}};

// ---- Triton carries its own copies ----

#define TRITON_OWN "triton/{backends/nvidia,third_party/cuda}/"
const FrameworkPlace triton_libdevice[] = {
    {BASE_VARIABLE, "", STOP_IF_SET, "TRITON_LIBDEVICE_PATH"},
    {BASE_PACKAGES, TRITON_OWN "lib/libdevice.10.bc"},
    {0}};
const FrameworkPlace triton_ptxas[] = {
    {BASE_VARIABLE, "", STOP_IF_IT_RUNS, TRITON_PTXAS_VARIABLE},
    {BASE_PACKAGES, TRITON_OWN "bin/ptxas"},
    {0}};
const FrameworkPlace triton_second_ptxas[] = {
    {BASE_VARIABLE, "", STOP_IF_IT_RUNS, "TRITON_PTXAS_BLACKWELL_PATH"},
    {BASE_PACKAGES, TRITON_OWN "bin/ptxas-blackwell"},
    {0}};

// ---- Numba's built-in target knows no wheels, and takes CUDA_HOME on trust ----

const FrameworkPlace numba_libdevice[] = {
    {BASE_CONDA, "{lib/libdevice.10.bc," LIBDEVICE "}"},
    {BASE_VARIABLE, LIBDEVICE, STOP_IF_SET, "CUDA_HOME CUDA_PATH"},
    {BASE_SYSTEM, "usr/local/cuda/" LIBDEVICE},
    {BASE_SYSTEM, "usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"},
    {0}};
const FrameworkPlace numba_libnvvm[] = {
    {BASE_CONDA, "{lib,nvvm/lib64}/libnvvm.so.[0-9]*"},
    {BASE_VARIABLE, "nvvm/lib64/libnvvm.so.[0-9]*", .variables = "CUDA_HOME CUDA_PATH"},
    {BASE_SYSTEM, "usr/local/cuda/nvvm/lib64/libnvvm.so.[0-9]*", .unless = "CUDA_HOME CUDA_PATH"},
    {BASE_LOADER, "libnvvm.so"},
    {0}};

// ---- numba-cuda and CuPy find libraries through NVIDIA's cuda-pathfinder ----

const FrameworkPlace numba_cuda_libdevice[] = {
    {BASE_CONDA, LIBDEVICE},
    {BASE_PACKAGES, "nvidia/{cuda_nvcc,cu13}/" LIBDEVICE},
    {BASE_VARIABLE, LIBDEVICE, STOP_IF_SET, "CUDA_HOME CUDA_PATH"},
    {BASE_SYSTEM, "usr/local/cuda/" LIBDEVICE},
    {0}};
const FrameworkPlace numba_cuda_libnvvm[] = {
    {BASE_PACKAGES, "nvidia/{cu13/lib,cuda_nvcc/nvvm/lib64}/libnvvm.so*"},
    {BASE_VARIABLE, "nvvm/lib64/libnvvm.so*", .variables = "CONDA_PREFIX"},
    {BASE_LOADER, "libnvvm.so{.4,}"},
    {BASE_VARIABLE, "nvvm/lib64/libnvvm.so*", STOP_IF_SET, "CUDA_PATH CUDA_HOME"},
    {BASE_SYSTEM, "usr/local/cuda/nvvm/lib64/libnvvm.so*"},
    {0}};

#define PATHFINDER_NVRTC(first_release)                                                        \
    {BASE_PACKAGES, "nvidia/{cu@,cuda_nvrtc}/lib/libnvrtc.so.@*", .since = (first_release)},   \
    {BASE_CONDA, "lib/libnvrtc.so.@*"},                                                        \
    {BASE_LOADER, "libnvrtc.so.@*"},                                                           \
    {BASE_VARIABLE, "{lib64,lib}/libnvrtc.so.@*", .variables = "CUDA_PATH CUDA_HOME",          \
     .since = (first_release)}
const FrameworkPlace numba_cuda_libnvrtc[] = {PATHFINDER_NVRTC(0), {0}};
const FrameworkPlace numba_cuda_nvjitlink[] = {
    {BASE_PACKAGES, "nvidia/{cu@,nvjitlink}/lib/libnvJitLink.so.@*"},
    {BASE_CONDA, "lib/libnvJitLink.so.@*"},
    {BASE_LOADER, "libnvJitLink.so.@*"},
    {BASE_VARIABLE, "{lib64,lib}/libnvJitLink.so.@*", .variables = "CUDA_PATH CUDA_HOME"},
    {0}};
const FrameworkPlace cupy_libnvrtc[] = {PATHFINDER_NVRTC(VERSION(14, 0, 0)), {0}};

const FrameworkPlace torch_libnvrtc[] = {
    {BASE_PACKAGES, "{torch,nvidia/cuda_nvrtc,nvidia/cu@}/lib/libnvrtc{.so.@,-[0-9a-f]*.so.@}*"},
    {BASE_CONDA, "lib/libnvrtc.so.@*"},
    {BASE_LOADER, "libnvrtc.so.@*"},
    {0}};

// ---- PyFR asks for the unversioned name, which only development packages have ----

const FrameworkPlace pyfr_libnvrtc[] = {
    {BASE_VARIABLE, "", STOP_IF_SET, "PYFR_NVRTC_LIBRARY_PATH"},
    {BASE_VARIABLE_LIST, "libnvrtc.so", .variables = "PYFR_LIBRARY_PATH"},
    {BASE_CONDA, "lib/libnvrtc.so"},
    {BASE_LOADER, "libnvrtc.so"},
    {0}};
