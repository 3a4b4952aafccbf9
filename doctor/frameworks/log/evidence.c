// Only a tool's own output counts as evidence: a traceback's paths, a banner, nvidia-smi's table.
// A bare name does not, since logs come with lists of every package installed.
#include "doctor/frameworks/log/evidence.h"

#include "support/text.h"
#include "toolchain/release.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In these tables, `|` parts phrases of which any one will do.
static const struct {
    const char *name, *phrases;
} frameworks[] = {
    {"jax", "jax/_src|jax.errors|jaxlib.xla_extension|jaxlib/cuda|jaxlib/gpu|jax_plugins|packages/"
            "jaxlib/x|"
            "external/org_tensorflow|JAX was built against|CUDA backend failed to initialize|"
            "CUDA-enabled jaxlib|jaxlib._jax|jax._src"},
    {"tensorflow", " W tensorflow/| E tensorflow/| I tensorflow/| F tensorflow/|external/local_xla|"
                   "tensorflow/python|TensorFlow was not built|tf_gpu_runtime_wrappers|"
                   "Cannot dlopen some GPU libraries|Could not load dynamic library|"
                   "pywrap_tensorflow|tensorflow_core/python"},
    {"torch", "packages/torch| torch/cuda| torch/_inductor| torch/_dynamo| torch/utils| torch/nn|"
              " torch.AcceleratorError|current PyTorch install|version of PyTorch|"
              "PyTorch no longer|PyTorch was compiled|to compile PyTorch|TorchScript|THCudaCheck|"
              "TORCH_USE_CUDA_DSA|CUDA kernel errors might be asynchronously|c10/cuda|"
              "torch.cuda.is_available|aten/src|from torch._C import|"
              "Torch not compiled|libtorch_cuda|NVIDIA driver on your system is too old"},
    {"triton", "triton/backends|triton/runtime|triton/compiler|triton/common|triton/third_party|"
               "triton/windows_utils|Triton Error [CUDA]|Internal Triton PTX|Triton only support|"
               "cuda_utils.c$"},
    {"numba", "numba/cuda|NvvmSupportError|libNVVM cannot be found|unsupported by Numba|"
              "Call to cuInit results in|Call to cuLinkAddData results in"},
    {"cupy", "packages/cupy| cupy/cuda| cupy/_core|cupy_backends|CuPy failed to load|"
             "Failed to import CuPy|CuPy is not correctly installed|CuPy Version|"
             "CUDADriverError: CUDA_ERROR|"
             "wheel for cupy|>>> import cupy"},
    {"pyfr", "pyfr/backends"},
    {"warp", "Warp CUDA error|Warp NVRTC|Warp UserWarning|packages/warp|Warp # initialized"},
    {"taichi", "[Taichi] version|[Taichi] mode|[Taichi] Starting|packages/taichi|Taichi Compiler "
               "Stack|adaptive_arch_select|taichi::lang"},
    {"pycuda", "pycuda.driver|PyCUDA WARNING|packages/pycuda|pycuda/compiler|pytools.prefork|wheel "
               "for pycuda|pycuda/autoinit"},
    {"julia", ".julia/packages|.julia/artifacts| CUDA.jl|CUDA_Runtime_jll|Precompiling CUDA|"
              "precompile CUDA|using CUDA ERROR|GPUCompiler|julia> using CUDA|CUDAnative|"
              "CuArrays|using cuDNN|@ CUDACore"},
};

// JAX and TensorFlow both speak these, so they count only where neither is named.
static const char xla_phrases[] =
    "external/xla|XLA_FLAGS|Can't find libdevice directory|"
    "libdevice not found at|xla_gpu_cuda_data_dir|asm_compiler.cc|"
    "Failed to launch ptxas|ptxas does not support CC|XlaRuntimeError";

static const char capability_phrases[] =
    "with CUDA capability sm_#|is of cuda capability #|is of compute capability (CC) #|"
    "binaries compatible with compute capability #|pci bus id: * compute capability: #|"
    "GPU (compute capability #|GPU has compute capability #|Device 0 Compute Capability : #|"
    "GiB, sm_#|--gpu-name=sm_#|ptxas does not support CC #";

static const struct {
    int gpu;
    const char *phrases;
} cards[] = {
    {35, "Tesla K20|Tesla K40|GeForce GT 710|GeForce GTX 780"},
    {37, "Tesla K80"},
    {50, "GTX 750|GeForce 940M|GeForce MX130"},
    {52, "GTX 960|GTX 970|GTX 980|Tesla M40|Tesla M60"},
    {60, "Tesla P100"},
    {61, "GTX 1050|GTX 1060|GTX 1070|GTX 1080|GeForce GT 1030|TITAN Xp|Tesla P40|Quadro P#|"
         "GeForce MX150|GeForce MX250"},
    {70, "Tesla V100|V100-SXM|V100-PCIE"},
    {75, "Tesla T4|RTX 2060|RTX 2070|RTX 2080|GTX 1650|GTX 1660|TITAN RTX|Quadro RTX"},
    {80, "NVIDIA A100|A100-SXM|A100-PCIE|NVIDIA A800|NVIDIA A30"},
    {86, "RTX 3050|RTX 3060|RTX 3070|RTX 3080|RTX 3090|RTX A#|NVIDIA A40|NVIDIA A10"},
    {89, "RTX 4050|RTX 4060|RTX 4070|RTX 4080|RTX 4090|NVIDIA L4|NVIDIA L40|NVIDIA L20|RTX # Ada"},
    {90, "NVIDIA H100|NVIDIA H200|NVIDIA H800|NVIDIA H20|NVIDIA GH200"},
    {100, "NVIDIA B200|NVIDIA GB200"},
    {103, "NVIDIA B300|NVIDIA GB300"},
    {120, "RTX 5050|RTX 5060|RTX 5070|RTX 5080|RTX 5090|RTX PRO # Blac"},
    {121, "NVIDIA GB10"},
};

// Copies the first phrase of `*list` into `phrase`, and moves the list on.
enum { PHRASE_LENGTH = 64 };
static bool next_phrase(const char **list, char phrase[PHRASE_LENGTH]) {
    size_t length = strcspn(*list, "|");
    snprintf(phrase, PHRASE_LENGTH, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == '|');
    return length;
}

static bool find_any(const Transcript *transcript, const char *list, PhraseMatch *match) {
    for (char phrase[PHRASE_LENGTH]; next_phrase(&list, phrase);)
        if (transcript_find(transcript, phrase, 0, match))
            return true;
    return false;
}

static bool mentions_any(const Transcript *transcript, const char *list) {
    return find_any(transcript, list, &(PhraseMatch){0});
}

// A traceback ends in the frame that failed, so anything before a message is nearer than anything
// after it.
static size_t distance_to(const Transcript *transcript, const char *list, const PhraseMatch *to) {
    size_t nearest = SIZE_MAX;
    for (char phrase[PHRASE_LENGTH]; next_phrase(&list, phrase);)
        for (PhraseMatch at = {0};
             at.start < to->end && transcript_find(transcript, phrase, at.end, &at);) {
            size_t distance = at.start < to->end ? to->end - at.start : at.start;
            nearest = distance < nearest ? distance : nearest;
        }
    return nearest;
}

const char *evidence_framework(const Transcript *transcript, const PhraseMatch *match) {
    const char *name = mentions_any(transcript, xla_phrases) ? "xla" : NULL;
    size_t nearest = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        size_t distance = distance_to(transcript, frameworks[i].phrases, match);
        if (distance < nearest) {
            nearest = distance;
            name = frameworks[i].name;
        }
    }
    return name;
}

int gpu_of_number(const char *number) {
    char *end;
    long gpu = strtol(number, &end, 10);
    if (*end == '.' && gpu < 100)
        gpu = 10 * gpu + (end[1] - '0');
    return gpu >= 10 && gpu < 1000 ? (int)gpu : 0;
}

// With cards of two kinds, the log does not say which one failed.
static int shown_gpu(const Transcript *transcript) {
    PhraseMatch match;
    if (find_any(transcript, capability_phrases, &match))
        return gpu_of_number(match.numbers[0]);
    int gpu = 0, kinds = 0;
    for (size_t i = 0; i < COUNT_OF(cards); i++)
        if (mentions_any(transcript, cards[i].phrases)) {
            gpu = cards[i].gpu;
            kinds++;
        }
    return kinds == 1 ? gpu : 0;
}

static int shown_driver(const Transcript *transcript) {
    PhraseMatch match;
    if (!find_any(transcript,
                  "Driver Version: # CUDA Version: #|CUDA Toolkit #, Driver #|"
                  "driver's CUDA version is #|yours is for CUDA #|is too old (found version #|"
                  "CUDA Driver Version : #",
                  &match))
        return 0;
    char *end;
    long major = strtol(match.numbers[*match.numbers[1] ? 1 : 0], &end, 10);
    if (*end == '.')
        return major < 100 ? CUDA((int)major, end[1] - '0') : 0;
    return major >= CUDA(5, 0) && major < CUDA(100, 0) ? (int)major : 0;
}

// As in "C:\Users", but not "column A:\n" in a notebook.
static bool has_drive(const char *text) {
    for (const char *at = text; (at = strstr(at, ":\\")); at++)
        if (at > text && isalpha((unsigned char)at[-1]) && !strchr("nrt\"", at[2]) &&
            (at == text + 1 || !isalnum((unsigned char)at[-2])))
            return true;
    return false;
}

static bool names_a_shared_object(const char *text) {
    for (; (text = strstr(text, ".so")); text++)
        if (!isalnum((unsigned char)text[strlen(".so")]))
            return true;
    return false;
}

// Some messages name a library's file for each system.
static bool is_from_windows(const Transcript *transcript) {
    if (strstr(transcript->text, "/lib/python3") ||
        transcript_mentions(transcript, "cannot open shared object"))
        return false;
    return has_drive(transcript->text) ||
           (strcasestr(transcript->text, ".dll") && !names_a_shared_object(transcript->text)) ||
           mentions_any(transcript, " C:/Users|ptxas.exe| cl.exe|nvcc.exe|Lib\\site-packages|"
                                    "WinError|DLL load failed|win_amd64|Microsoft Visual|"
                                    "is not recognized as an internal|, win, python|"
                                    "platform/windows/subprocess") ||
           strstr(transcript->text, "\\aten\\src\\") || strstr(transcript->text, ".julia\\");
}

static bool is_path_character(char character) {
    return isalnum((unsigned char)character) || (character && strchr("/\\_.+-", character));
}

// The whole path that ends at `end`, or null if it is relative or has a space or any odd character.
static const char *path_before(Arena *arena, const char *text, const char *end) {
    const char *start = end;
    while (start > text && end - start < 200 && is_path_character(start[-1]))
        start--;
    bool is_on_drive = start - text >= 2 && start[-1] == ':' && isalpha((unsigned char)start[-2]) &&
                       *start == '\\';
    start -= is_on_drive ? 2 : 0;
    if ((!is_on_drive && (*start != '/' || memchr(start, '\\', (size_t)(end - start)))) ||
        (start > text && !strchr(" \t\n\"'`(=", start[-1])))
        return NULL;
    Text path = {.arena = arena};
    for (const char *at = start; at < end; at++)
        if (*at != '\\' || at[1] != '\\')
            text_append(&path, at, 1);
    return text_string(&path);
}

static const char *library_folder(const char *path) {
    const char *folder = strstr(path, "/lib/python");
    return folder ? folder : strstr(path, "/lib64/python");
}

// Sets the prefix from the first path into an environment, but for the one that pip builds in.
static void find_prefix(Arena *arena, const char *text, Evidence *evidence) {
    for (const char *at = text; !evidence->installer.prefix && (at = strstr(at, "-packages"));
         at++) {
        const char *path = path_before(arena, text, at);
        if (!path || strstr(path, "pip-build") || strstr(path, "/builds-v"))
            continue;
        const char *end = *path == '/' ? library_folder(path) : strcasestr(path, "\\lib\\s");
        if (!end)
            continue;
        evidence->installer.prefix = arena_printf(arena, "%.*s", (int)(end - path), path);
        const char *version = *path == '/' ? strstr(end, "python") + strlen("python") : "";
        int length = (int)strspn(version, "0123456789.");
        if (length > 2)
            evidence->python_version = arena_printf(arena, "%.*s", length, version);
    }
}

static bool has_any(const char *path, const char *list) {
    for (char part[PHRASE_LENGTH]; next_phrase(&list, part);)
        if (strcasestr(path, part))
            return true;
    return false;
}

static const char *python_in(Arena *arena, const Evidence *evidence, bool is_venv) {
    if (!evidence->windows)
        return evidence->system_python
                   ? NULL
                   : arena_printf(arena, "%s/bin/python", evidence->installer.prefix);
    if (is_venv)
        return arena_printf(arena, "%s\\Scripts\\python.exe", evidence->installer.prefix);
    return is_conda_like(evidence->installer) || has_any(evidence->installer.prefix, "python")
               ? arena_printf(arena, "%s\\python.exe", evidence->installer.prefix)
               : NULL;
}

static void find_environment(Arena *arena, const Transcript *transcript, Evidence *evidence) {
    Installer *installer = &evidence->installer;
    *installer =
        installer_of_log(transcript->text, evidence->windows ? SHELL_POWERSHELL : SHELL_POSIX);
    find_prefix(arena, transcript->text, evidence);
    const char *prefix = installer->prefix, *paths = prefix ? prefix : transcript->text;
    bool is_venv = prefix && has_any(prefix, "venv|virtualenv");
    bool is_conda = has_any(paths, "conda3|miniforge|mambaforge|micromamba|.conda/envs") ||
                    (prefix && has_any(prefix, "conda"));
    if (installer->manager != BY_PIXI && is_conda && !is_venv)
        installer->manager = BY_CONDA;
    else if (installer->manager == BY_PIP &&
             mentions_any(transcript, " uv pip| uv run| uv venv| uv sync| uv add"))
        installer->manager = BY_UV;
    installer->conda = has_any(paths, "micromamba") ? "micromamba" : NULL;
    if (!prefix)
        return;
    evidence->system_python =
        !*prefix || !strcmp(prefix, "/usr") || !strcmp(prefix, "/usr/local") ||
        (!is_venv && !is_conda_like(*installer) && has_any(prefix, "/.local"));
    installer->python = python_in(arena, evidence, is_venv);
}

Evidence evidence_gather(Arena *arena, const Transcript *transcript) {
    Evidence evidence = {
        .windows = is_from_windows(transcript),
        .powershell = strstr(transcript->text, "PS ") &&
                      mentions_any(transcript, " PS C:| PS D:| PS E:| PS F:| PS G:"),
        .wsl = mentions_any(transcript, "microsoft-standard|/usr/lib/wsl| WSL2") ||
               strstr(transcript->text, "/mnt/c/"),
        .mac = mentions_any(transcript, "-darwin.so|.dylib|/opt/homebrew|Library/Frameworks") ||
               strstr(transcript->text, "\"/Users/"),
        .jetson = mentions_any(transcript, " Jetson| JetPack| tegra$|NVIDIA Orin"),
        .vllm = mentions_any(
            transcript, "packages/vllm|vllm/_C|vllm/engine|vllm/v1|vllm serve|from vllm import|"
                        "import vllm|pip install vllm|Collecting vllm|wheel for vllm"),
        .own_build = mentions_any(transcript, "torch #a0|PyTorch version: #a0|"
                                              "torch.__version__ = #a0|/opt/pytorch/pytorch"),
        .gpu = shown_gpu(transcript),
        .driver = shown_driver(transcript)};
    find_environment(arena, transcript, &evidence);
    return evidence;
}
