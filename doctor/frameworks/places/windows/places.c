// Python keeps PATH out of its own search for DLLs, so a framework sees PATH only if it asks
// Windows itself. NVRTC does ask, for its builtins.
#include "doctor/frameworks/places/places.h"

const ToolkitPart toolkit_parts[COMPONENT_COUNT] = {
    [COMPONENT_LIBDEVICE] = {"nvvm/libdevice", "libdevice.10.bc"},
    [COMPONENT_PTXAS] = {"bin", "{ptxas,nvlink,fatbinary,nvdisasm}.exe"},
    [COMPONENT_LIBNVVM] = {"nvvm/bin", "nvvm64_*.dll"},
    [COMPONENT_LIBNVRTC] = {"bin", "{nvrtc64_*_0,nvrtc-builtins64_*}.dll"},
    [COMPONENT_LIBNVJITLINK] = {"bin", "nvJitLink_*.dll"},
    [COMPONENT_DRIVER] = {"bin", "nvcuda.dll"},
};

#define NVRTC "nvrtc64_@[0-9]_0.dll"
#define NVJITLINK "nvJitLink_@[0-9]_0.dll"
#define NVVM "nvvm64_*.dll"
#define BIN "{bin/x64,bin}/"

// clang-format off

// ---- Of XLA's users, only TensorFlow up to 2.10 was built with CUDA ----

const FrameworkPlace jax_libdevice[] = {{0}}, jax_ptxas[] = {{0}}, jax_nvjitlink[] = {{0}};

#define BUILDS_TOOLKIT "NVIDIA GPU Computing Toolkit/CUDA/v%/"
const FrameworkPlace tensorflow_libdevice[] = {
    {BASE_XLA_FLAG, LIBDEVICE, STOP_AT_FOLDER},
    {BASE_VARIABLE, BUILDS_TOOLKIT LIBDEVICE, STOP_AT_FOLDER, "ProgramFiles"},
    {BASE_HERE, "{" LIBDEVICE ",libdevice.10.bc}"},
    {0}};
const FrameworkPlace tensorflow_ptxas[] = {
    {BASE_VARIABLE_LIST, "ptxas.exe", STOP_IF_IT_RUNS, "PATH"},
    {BASE_XLA_FLAG, "bin/ptxas.exe", STOP_IF_IT_RUNS},
    {BASE_VARIABLE_LIST, BUILDS_TOOLKIT "bin/ptxas.exe", STOP_IF_IT_RUNS, "ProgramFiles"},
    {0}};

// ---- triton-windows carries its own copies, and has one ptxas for all GPUs ----

const FrameworkPlace triton_libdevice[] = {
    {BASE_VARIABLE, "", STOP_IF_SET, "TRITON_LIBDEVICE_PATH"},
    {BASE_PACKAGES, "triton/backends/nvidia/lib/libdevice.10.bc"},
    {0}};
const FrameworkPlace triton_ptxas[] = {
    {BASE_VARIABLE, "", STOP_IF_IT_RUNS, TRITON_PTXAS_VARIABLE},
    {BASE_PACKAGES, "triton/backends/nvidia/bin/ptxas.exe"},
    {BASE_VARIABLE, "bin/ptxas.exe", .variables = "CUDA_PATH CUDA_HOME"},
    {0}};
const FrameworkPlace triton_second_ptxas[] = {{0}};

// ---- Numba's built-in target knows no wheels, and takes CUDA_HOME on trust ----

const FrameworkPlace numba_libdevice[] = {
    {BASE_CONDA, "{Library/bin/libdevice.10.bc," LIBDEVICE ",Library/" LIBDEVICE "}"},
    {BASE_VARIABLE, LIBDEVICE, STOP_IF_SET, "CUDA_HOME CUDA_PATH"},
    {0}};
const FrameworkPlace numba_libnvvm[] = {
    {BASE_CONDA, "{Library,nvvm,Library/nvvm}/bin/" NVVM},
    {BASE_VARIABLE, "nvvm/bin/" NVVM, .variables = "CUDA_HOME CUDA_PATH"},
    {0}};

// ---- numba-cuda and CuPy 14 find libraries through NVIDIA's cuda-pathfinder ----

#define PATHFINDER(wheel, folder, file, first_release)                                        \
    {BASE_PACKAGES, "nvidia/{cu@/bin/x86_64," wheel "/bin}/" file, .since = (first_release)}, \
    {BASE_CONDA, "Library/" folder file, .since = (first_release)},                           \
    {BASE_LOADER, file, .since = (first_release)},                                            \
    {BASE_VARIABLE, folder file, .variables = "CUDA_PATH CUDA_HOME", .since = (first_release)}

const FrameworkPlace numba_cuda_libdevice[] = {
    {BASE_CONDA, "Library/" LIBDEVICE},
    {BASE_PACKAGES, "nvidia/{cuda_nvcc,cu13}/" LIBDEVICE},
    {BASE_VARIABLE, LIBDEVICE, STOP_IF_SET, "CUDA_HOME CUDA_PATH"},
    {0}};
const FrameworkPlace numba_cuda_libnvvm[] = {PATHFINDER("cuda_nvcc/nvvm", "nvvm/" BIN, NVVM, 0), {0}};
const FrameworkPlace numba_cuda_libnvrtc[] = {PATHFINDER("cuda_nvrtc", BIN, NVRTC, 0), {0}};
const FrameworkPlace numba_cuda_nvjitlink[] = {PATHFINDER("nvjitlink", BIN, NVJITLINK, 0), {0}};

// Earlier releases add one toolkit to Python's search: CUDA_PATH, or else that of nvcc.
#define CUPY_14 VERSION(14, 0, 0)
const FrameworkPlace cupy_libnvrtc[] = {
    PATHFINDER("cuda_nvrtc", BIN, NVRTC, CUPY_14),
    {BASE_VARIABLE, BIN NVRTC, .variables = "CUDA_PATH", .until = CUPY_14},
    {BASE_VARIABLE_LIST, "nvcc.exe/../{x64/,}" NVRTC, .variables = "PATH", .until = CUPY_14,
     .unless = "CUDA_PATH"},
    {BASE_CONDA, "Library/bin/" NVRTC, .until = CUPY_14},
    {0}};

const FrameworkPlace torch_libnvrtc[] = {
    {BASE_PACKAGES, "torch/lib/" NVRTC},
    {BASE_CONDA, "{Library/bin,bin}/" NVRTC},
    {BASE_LOADER, NVRTC},
    {0}};

// ---- PyFR asks for nvrtc.dll, a name that no release has ----

const FrameworkPlace pyfr_libnvrtc[] = {
    {BASE_VARIABLE, "", STOP_IF_SET, "PYFR_NVRTC_LIBRARY_PATH"},
    {BASE_PREFIX, "nvrtc.dll"},
    {0}};
