// The commands name their environment, so they work whether or not it is active.
#include "support/path.h"
#include "toolchain/find/layout.h"
#include "toolchain/install/installer.h"

#include <string.h>

// The old names are those before CUDA 13, which split the toolkit differently; an old wheel's name
// is followed by -cu11 or -cu12.
static const struct Packages {
    const char *old_wheel, *wheel, *conda, *old_nvidia, *nvidia, *nix;
} packages[COMPONENT_COUNT] = {
    [COMPONENT_LIBDEVICE] = {"nvidia-cuda-nvcc", "nvidia-nvvm", "cuda-nvvm-tools", "cuda-nvvm",
                             "libnvvm", "cuda_nvcc"},
    [COMPONENT_PTXAS] = {"nvidia-cuda-nvcc", "nvidia-cuda-nvcc", "cuda-nvcc-tools", "cuda-nvcc",
                         "cuda-nvcc", "cuda_nvcc"},
    [COMPONENT_LIBNVVM] = {"nvidia-cuda-nvcc", "nvidia-nvvm", "cuda-nvvm-impl", "cuda-nvvm",
                           "libnvvm", "cuda_nvcc"},
    [COMPONENT_LIBNVRTC] = {"nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc", "cuda-nvrtc", "cuda-nvrtc",
                            "cuda-nvrtc", "cuda_nvrtc"},
    [COMPONENT_LIBNVJITLINK] = {"nvidia-nvjitlink", "nvidia-nvjitlink", "libnvjitlink",
                                "libnvjitlink", "libnvjitlink", "libnvjitlink"},
    [COMPONENT_LIBCUBLASLT] = {"nvidia-cublas", "nvidia-cublas", "libcublas", "libcublas",
                               "libcublas", "libcublas"},
    [COMPONENT_NVDISASM] = {NULL, "nvidia-cuda-nvdisasm", "cuda-nvdisasm", "cuda-nvdisasm",
                            "cuda-nvdisasm", "cuda_nvdisasm"},
    [COMPONENT_CUOBJDUMP] = {NULL, "nvidia-cuda-cuobjdump", "cuda-cuobjdump", "cuda-cuobjdump",
                             "cuda-cuobjdump", "cuda_cuobjdump"},
};

// " --flag VALUE", or nothing without a value.
static const char *flag(Arena *arena, Installer installer, const char *name, const char *value) {
    return value ? arena_printf(arena, " %s %s", name, shell_word(arena, installer.shell, value))
                 : "";
}

static const char *pip(Arena *arena, Installer installer, const char *action) {
    if (installer.manager == BY_UV)
        return arena_printf(arena, "uv pip %s%s", action,
                            flag(arena, installer, "--python", installer.python));
    const char *python = installer.python ? shell_program(arena, installer.shell, installer.python)
                         : installer.shell != SHELL_POSIX ? "python"
                                                          : "python3";
    return arena_printf(arena, "%s%s -m pip %s%s",
                        installer.lacks_pip ? arena_printf(arena, "%s -m ensurepip\n", python) : "",
                        python, action,
                        installer.manager == BY_SYSTEM_PIP ? " --break-system-packages" : "");
}

static const char *wheels(Arena *arena, Installer installer, const char *requirements,
                          const char *index, bool again) {
    const char *words = shell_words(arena, installer.shell, requirements);
    if (installer.manager == BY_PIXI)
        return arena_printf(arena, "pixi add%s --pypi %s%s",
                            flag(arena, installer, "--manifest-path", installer.project), words,
                            index ? arena_printf(arena, "  # with index = \"%s\"", index) : "");
    if (installer.project && !again)
        return arena_printf(arena, "uv add%s %s%s",
                            flag(arena, installer, "--project", installer.project), words,
                            flag(arena, installer, "--index", index));
    const char *how = again ? "--force-reinstall" : "--upgrade";
    if (installer.manager == BY_UV) // its plain options would do the same to every dependency
        how = arena_printf(arena, "--%s-package %.*s", again ? "reinstall" : "upgrade",
                           (int)strcspn(requirements, " [<=>"), requirements);
    return arena_printf(arena, "%s %s %s%s", pip(arena, installer, "install"), how, words,
                        flag(arena, installer, "--index-url", index));
}

const char *install_wheels(Arena *arena, Installer installer, const char *requirements,
                           const char *index) {
    return wheels(arena, installer, requirements, index, false);
}

const char *uninstall_wheels(Arena *arena, Installer installer, const char *names) {
    const char *words = shell_words(arena, installer.shell, names);
    if (installer.manager == BY_PIXI)
        return arena_printf(arena, "pixi remove%s --pypi %s",
                            flag(arena, installer, "--manifest-path", installer.project), words);
    if (installer.project)
        return arena_printf(arena, "uv remove%s %s",
                            flag(arena, installer, "--project", installer.project), words);
    return arena_printf(arena, "%s%s %s", pip(arena, installer, "uninstall"),
                        installer.manager == BY_UV ? "" : " --yes", words);
}

static const char *conda_packages(Arena *arena, Installer installer, const char *specifications,
                                  bool again) {
    const char *words = shell_words(arena, installer.shell, specifications);
    const char *manifest = flag(arena, installer, "--manifest-path", installer.project);
    if (installer.manager == BY_PIXI)
        return again ? arena_printf(arena, "pixi reinstall%s", manifest)
                     : arena_printf(arena, "pixi add%s %s", manifest, words);
    return arena_printf(
        arena, "%s install%s%s -c conda-forge %s", installer.conda ? installer.conda : "conda",
        flag(arena, installer, "-p", installer.prefix), again ? " --force-reinstall" : "", words);
}

const char *install_conda_packages(Arena *arena, Installer installer, const char *specifications) {
    return conda_packages(arena, installer, specifications, false);
}

// For a release that has no wheel, a later one of the same major version stands in. NVIDIA has none
// of the disassemblers before CUDA 13.2, but Triton's holds those of 12.8.
static const char *requirement_of(Arena *arena, Component component, int cuda) {
    const struct Packages *names = &packages[component];
    if (cuda < CUDA(13, 0) && !names->old_wheel)
        return "triton==3.4.0";
    int first = names->old_wheel ? FIRST_WITH_WHEELS : CUDA(13, 2);
    cuda = cuda < first ? first : cuda;
    const char *name = cuda >= CUDA(13, 0)
                           ? names->wheel
                           : arena_printf(arena, "%s-cu%d", names->old_wheel, MAJOR_OF(cuda));
    if (component == COMPONENT_LIBCUBLASLT) // its minor versions are its own
        return arena_printf(arena, "%s==%d.*", name, MAJOR_OF(cuda));
    return arena_printf(arena, "%s==%d.%d.*", name, MAJOR_OF(cuda), MINOR_OF(cuda));
}

// Each has a folder to itself, since pip empties nvidia/ when it installs there again.
const char *install_aside(Arena *arena, Installer installer, Component component, int cuda) {
    const char *requirement = requirement_of(arena, component, cuda);
    if (installer.manager != BY_UV && installer.manager != BY_PIP)
        installer = (Installer){BY_PIP, installer.shell};
    const char *folder =
        arena_printf(arena, WHEELS_ASIDE "/%.*s-%d.%d", (int)strcspn(requirement, "="), requirement,
                     MAJOR_OF(cuda), MINOR_OF(cuda));
    const char *target = arena_printf(arena,
                                      installer.shell == SHELL_CMD ? "\"%%USERPROFILE%%/%s\""
                                      : installer.shell == SHELL_POWERSHELL ? "\"$HOME/%s\""
                                                                            : "~/%s",
                                      folder);
    return arena_printf(arena, "%s --upgrade --no-deps --target %s %s",
                        pip(arena, installer, "install"), target,
                        shell_word(arena, installer.shell, requirement));
}

// conda's CUDA 12 and 13 would throw out the cudatoolkit 11 that an environment's framework needs,
// and conda-forge does not split CUDA 11 into parts.
static bool conda_serves(Arena *arena, Installer installer, int cuda) {
    Paths old_toolkits = {0};
    if (installer.prefix)
        path_expand(arena, installer.prefix, "conda-meta/cudatoolkit-*", &old_toolkits);
    return cuda >= CUDA(12, 0) && !old_toolkits.count;
}

// A distribution has one release, which has to know the card and suit the driver.
static bool distribution_serves(Arena *arena, Component component, int cuda, int arch) {
    int own = system_cuda(arena);
    return own >= CUDA(component == COMPONENT_LIBNVJITLINK ? 12 : 11, 0) &&
           MAJOR_OF(own) <= MAJOR_OF(cuda) && (!arch || release_supports(own, arch));
}

static const char *from_system(Arena *arena, Manager manager, Component component, int cuda,
                               int arch, bool again) {
    const struct Packages *names = &packages[component];
    const char *reinstall = again ? "--reinstall " : "";
    const char *nvidia =
        arena_printf(arena, "%s-%d-%d", cuda < CUDA(13, 0) ? names->old_nvidia : names->nvidia,
                     MAJOR_OF(cuda), MINOR_OF(cuda));
    if (manager == BY_MODULE)
        return arena_printf(arena, "module avail cuda  # then load a CUDA %d, as late as there is",
                            MAJOR_OF(cuda));
    if (manager == BY_DEBIAN && distribution_serves(arena, component, cuda, arch))
        return arena_printf(arena, "sudo apt install %snvidia-cuda-toolkit%s", reinstall,
                            system_is(arena, "ubuntu") ? "" : "  # from non-free");
    if (manager == BY_ARCH && distribution_serves(arena, component, cuda, arch))
        return "sudo pacman -S cuda";
    if (cuda < CUDA(12, 0))
        return NULL;
    if (manager == BY_NIX)
        return arena_printf(arena, "NIXPKGS_ALLOW_UNFREE=1 nix-shell -p cudaPackages_%d.%s",
                            MAJOR_OF(cuda), names->nix);
    if (manager == BY_NVIDIA_APT)
        return arena_printf(arena, "sudo apt install %s%s", reinstall, nvidia);
    if (manager == BY_NVIDIA_DNF)
        return arena_printf(arena, "sudo dnf %sinstall %s", again ? "re" : "", nvidia);
    return NULL;
}

const char *install_component(Arena *arena, Installer installer, Component component, int cuda,
                              int arch, bool again) {
    Manager manager = installer.manager;
    if (is_conda_like(installer) && conda_serves(arena, installer, cuda))
        return conda_packages(arena, installer,
                              arena_printf(arena, "%s cuda-version=%d.%d",
                                           packages[component].conda, MAJOR_OF(cuda),
                                           MINOR_OF(cuda)),
                              again);
    bool has_own_wheel = cuda >= CUDA(13, 0) || packages[component].old_wheel;
    if (has_own_wheel && (manager <= BY_PIXI || (manager == BY_SYSTEM_PIP && again)))
        return wheels(arena, installer, requirement_of(arena, component, cuda), NULL, again);
    const char *command = from_system(arena, manager, component, cuda, arch, again);
    return command ? command : install_aside(arena, installer, component, cuda);
}
