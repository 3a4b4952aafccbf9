// Each installer leaves its mark on what it makes: uv in pyvenv.cfg, conda and pixi in conda-meta.
#include "support/path.h"
#include "toolchain/find/search.h"
#include "toolchain/install/installer.h"

#include <string.h>

enum { MAX_DEPTH_IN_ENVIRONMENT = 10, MARK_BYTES = 4096 };

static bool has(Arena *arena, const char *folder, const char *pattern) {
    Paths found = {0};
    path_expand(arena, folder, pattern, &found);
    return found.count;
}

static bool file_says(Arena *arena, const char *folder, const char *name, const char *words) {
    Bytes text = path_read(arena, path_join(arena, folder, name), MARK_BYTES);
    return text.data && strstr(text.data, words);
}

static void recognise_conda(Arena *arena, Installer *installer) {
    const char *prefix = installer->prefix, *pixi = path_find(prefix, "/.pixi/envs/");
    installer->manager = pixi ? BY_PIXI : BY_CONDA;
    if (pixi)
        installer->project = arena_printf(arena, "%.*s", (int)(pixi - prefix), prefix);
    else if (file_says(arena, prefix, "conda-meta/history", "micromamba "))
        installer->conda = "micromamba";
    else if (file_says(arena, prefix, "conda-meta/history", "/mamba "))
        installer->conda = "mamba";
}

Installer installer_of_environment(Arena *arena, const char *prefix, const char *python) {
    Installer installer = {.prefix = prefix, .python = python};
    const char *program = !ON_WINDOWS                        ? "bin/python"
                          : has(arena, prefix, "python.exe") ? "python.exe"
                                                             : "Scripts/python.exe";
    if (!python && has(arena, prefix, program))
        installer.python = path_join(arena, prefix, program);
    if (has(arena, prefix, "conda-meta")) {
        recognise_conda(arena, &installer);
    } else if (file_says(arena, prefix, "pyvenv.cfg", "\nuv = ")) {
        installer.manager = BY_UV;
        // `uv run` would undo whatever the project's lock file does not hold.
        if (strcmp(path_name(prefix), ".venv") == 0 && has(arena, prefix, "../uv.lock"))
            installer.project = path_parent(arena, prefix);
    } else if (has(arena, prefix, "pyvenv.cfg")) {
        installer.lacks_pip =
            !has(arena, prefix, BY_SYSTEM("lib*/python3*", "Lib") "/site-packages/pip");
    } else if (has(arena, prefix, "lib*/python3*/EXTERNALLY-MANAGED")) {
        installer.manager = BY_SYSTEM_PIP;
    }
    return installer;
}

Installer installer_of_machine(Arena *arena) {
    if (variable_value("VIRTUAL_ENV"))
        return installer_of_environment(arena, variable_value("VIRTUAL_ENV"), NULL);
    if (variable_value("CONDA_PREFIX")) {
        Installer installer = installer_of_environment(arena, variable_value("CONDA_PREFIX"), NULL);
        installer.manager = installer.manager == BY_PIXI ? BY_PIXI : BY_CONDA;
        return installer;
    }
    if (ON_WINDOWS)
        return (Installer){BY_WHEEL_ASIDE};
    const char *root = system_path(arena, "");
    if (variable_value("MODULEPATH"))
        return (Installer){BY_MODULE};
    if (system_is(arena, "nixos"))
        return (Installer){BY_NIX};
    if (system_is(arena, "arch"))
        return (Installer){BY_ARCH};
    if (has(arena, root, "etc/apt/sources.list.d/cuda*"))
        return (Installer){BY_NVIDIA_APT};
    if (has(arena, root, "etc/yum.repos.d/cuda*"))
        return (Installer){BY_NVIDIA_DNF};
    // The distribution's toolkit would be a second one, beside that of NVIDIA's own installer.
    bool own_toolkit = system_is(arena, "debian") && !has(arena, root, "usr/local/cuda");
    return (Installer){own_toolkit ? BY_DEBIAN : BY_WHEEL_ASIDE};
}

Installer installer_of_file(Arena *arena, const char *path) {
    if (strstr(path, "/nix/store/"))
        return (Installer){BY_NIX};
    if (path_find(path, "/mjit/wheels/"))
        return (Installer){BY_WHEEL_ASIDE};
    bool is_wheel = path_find(path, "-packages/");
    for (int depth = 0; depth < MAX_DEPTH_IN_ENVIRONMENT; depth++) {
        path = path_parent(arena, path);
        if (!has(arena, path, "conda-meta") && !has(arena, path, "pyvenv.cfg"))
            continue;
        Installer installer = installer_of_environment(arena, path, NULL);
        if (is_wheel && installer.manager == BY_CONDA)
            installer.manager = BY_PIP;
        return installer;
    }
    if (!is_wheel)
        return installer_of_machine(arena);
    bool guarded = has(arena, system_path(arena, "usr"), "lib*/python3*/EXTERNALLY-MANAGED");
    return (Installer){guarded ? BY_SYSTEM_PIP : BY_PIP};
}

static bool shows_folder(const char *log, const char *name) {
    for (const char *at = log; (at = strcasestr(at, name)); at++)
        if (at > log && strchr("/\\", at[-1]) && at[strlen(name)] &&
            strchr("/\\", at[strlen(name)]))
            return true;
    return false;
}

// A path under conda says nothing of whether conda or pip put the framework there, and pip works
// for both. So only the environments in which pip does not work are told apart.
Installer installer_of_log(const char *log, Shell shell) {
    Manager manager = shows_folder(log, ".pixi") ? BY_PIXI
                      : shows_folder(log, "uv")  ? BY_UV
                                                 : BY_PIP;
    return (Installer){manager, shell};
}
