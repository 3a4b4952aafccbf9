// Commands that install packages, in the manner in which an environment or a system was made. Each
// can be pasted as it is. Strings are in the arena.
#ifndef MJIT_TOOLCHAIN_INSTALL_INSTALLER_H
#define MJIT_TOOLCHAIN_INSTALL_INSTALLER_H

#include "toolchain/component.h"
#include "toolchain/install/shell.h"

// Those up to BY_SYSTEM_PIP install into a Python environment.
typedef enum Manager {
    BY_PIP,
    BY_UV,
    BY_CONDA,
    BY_PIXI,
    BY_SYSTEM_PIP, // pip, in a Python that its distribution guards
    BY_MODULE,
    BY_NIX,
    BY_DEBIAN, // the distribution's own package
    BY_ARCH,
    BY_NVIDIA_APT, // NVIDIA's repositories
    BY_NVIDIA_DNF,
    BY_WHEEL_ASIDE // into a folder of its own, which mjit searches and no environment sees
} Manager;

// A zeroed one is pip, in whichever environment is active, from a POSIX shell.
typedef struct Installer {
    Manager manager;
    Shell shell;
    const char *prefix;  // of the environment; null for the active one
    const char *python;  // its interpreter; null for the one on PATH
    const char *project; // the folder whose lock file rules a uv or pixi environment, or null
    const char *conda;   // "mamba" or "micromamba"; null for conda itself
    bool lacks_pip;
} Installer;

static inline bool is_conda_like(Installer installer) {
    return installer.manager == BY_CONDA || installer.manager == BY_PIXI;
}

// For an environment on this machine. `python` may be null.
Installer installer_of_environment(Arena *arena, const char *prefix, const char *python);

// For the install on this machine that holds this file.
Installer installer_of_file(Arena *arena, const char *path);

// For the active environment, or else the system.
Installer installer_of_machine(Arena *arena);

// For another machine, from the paths that its log shows. Reads no file.
Installer installer_of_log(const char *log, Shell shell);

// Installs a component of release `cuda`; `again` replaces a damaged copy. Where the installer
// has no such release that fits `arch`, which may be 0, NVIDIA's wheel is put aside instead.
const char *install_component(Arena *arena, Installer installer, Component component, int cuda,
                              int arch, bool again);

// Puts NVIDIA's wheel where mjit finds it, and changes no environment.
const char *install_aside(Arena *arena, Installer installer, Component component, int cuda);

// Installs or upgrades Python packages. `requirements` has spaces between them, and no quotes.
// `index` is the address of another package index, or null.
const char *install_wheels(Arena *arena, Installer installer, const char *requirements,
                           const char *index);
const char *uninstall_wheels(Arena *arena, Installer installer, const char *names);

// The same from conda-forge, for BY_CONDA and BY_PIXI.
const char *install_conda_packages(Arena *arena, Installer installer, const char *specifications);

// ---- system.c: this machine's distribution ----

bool system_is(Arena *arena, const char *family);
bool system_is_jetson(Arena *arena);

// The release of CUDA that it packages, or 0 if that is not known.
int system_cuda(Arena *arena);

// A driver for the card `arch`. With 0, the card is looked for on the PCI bus.
const char *install_driver(Arena *arena, int arch);

// The C compiler, with Python's headers if `with_headers`.
const char *install_c_compiler(Arena *arena, Installer installer, bool with_headers);

#endif
