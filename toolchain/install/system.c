// What this machine's distribution packages, and which of its drivers suits the card.
#include "support/path.h"
#include "toolchain/find/search.h"
#include "toolchain/install/installer.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BLACKWELL = 100, FIRST_MAXWELL = 50 };

static bool release_file_says(Arena *arena, const char *key, const char *words) {
    Bytes release = path_read(arena, system_path(arena, "etc/os-release"), 4096);
    Strings lines = split_list(arena, release.data, "\n");
    vec_each (line, &lines)
        if (starts_with(*line, key) && strstr(*line, words))
            return true;
    return false;
}

bool system_is(Arena *arena, const char *family) {
    return release_file_says(arena, "ID", family);
}

// A container lacks the first of these, but sees the kernel's modules.
bool system_is_jetson(Arena *arena) {
    return path_exists(system_path(arena, "etc/nv_tegra_release")) ||
           path_exists(system_path(arena, "sys/module/nvgpu"));
}

// Ubuntu's offspring give its code name too. Arch has always the newest. On a Jetson, Ubuntu's
// toolkit would bring a desktop's driver with it.
int system_cuda(Arena *arena) {
    static const struct {
        const char *code_name;
        int cuda;
    } packaged[] = {{"bullseye", CUDA(11, 2)},
                    {"bookworm", CUDA(11, 8)},
                    {"trixie", CUDA(12, 4)},
                    {"jammy", CUDA(11, 5)},
                    {"noble", CUDA(12, 0)}};
    if (system_is_jetson(arena))
        return 0;
    for (size_t i = 0; i < COUNT_OF(packaged); i++)
        if (release_file_says(arena, "VERSION_CODENAME", packaged[i].code_name) ||
            release_file_says(arena, "UBUNTU_CODENAME", packaged[i].code_name))
            return packaged[i].cuda;
    return system_is(arena, "arch") ? TARGETS_COMPLETE_UP_TO : 0;
}

static long number_in(Arena *arena, const char *device, const char *name) {
    Bytes text = path_read(arena, path_join(arena, device, name), 16);
    return text.data ? strtol(text.data, NULL, 16) : 0;
}

// Without a driver nothing can be asked, but NVIDIA numbers its chips in order of generation. This
// gives some GPU that needs the same driver, or 0.
static int arch_on_bus(Arena *arena) {
    enum { NVIDIA = 0x10de, DISPLAY_CLASS = 3 };
    static const struct {
        int first_id, arch;
    } generations[] = {
        {0x2900, FIRST_BLACKWELL}, {0x1e00, OLDEST_CURRENT_ARCH}, {0x1340, FIRST_MAXWELL}, {1, 37}};
    Paths devices = {0};
    path_expand(arena, system_path(arena, "sys/bus/pci/devices"), "*", &devices);
    vec_each (device, &devices) {
        if (number_in(arena, *device, "vendor") != NVIDIA ||
            number_in(arena, *device, "class") >> 16 != DISPLAY_CLASS)
            continue;
        for (size_t i = 0; i < COUNT_OF(generations); i++)
            if (number_in(arena, *device, "device") >= generations[i].first_id)
                return generations[i].arch;
    }
    return 0;
}

// The open kernel modules serve Turing and later, and are the only ones for Blackwell. The branch
// 580 is the last for Maxwell, Pascal and Volta.
const char *install_driver(Arena *arena, int arch) {
    static const struct {
        const char *family, *old, *usual, *blackwell;
    } commands[] = {
        {"ubuntu", "sudo apt install nvidia-driver-580 && sudo reboot",
         "sudo ubuntu-drivers install && sudo reboot",
         "sudo apt install nvidia-driver-580-open && sudo reboot"},
        {"debian", "sudo apt install nvidia-driver libcuda1 && sudo reboot  # from non-free",
         "sudo apt install nvidia-driver libcuda1 && sudo reboot  # from non-free",
         "# Debian's driver is too old for this card: add NVIDIA's CUDA repository, install its\n"
         "# nvidia-open, and reboot"},
        {"arch",
         "# nvidia-open lacks this card: install nvidia-580xx-dkms from the AUR, and reboot",
         "sudo pacman -S nvidia-open nvidia-utils && sudo reboot",
         "sudo pacman -S nvidia-open nvidia-utils && sudo reboot"},
        {"nixos", NULL, "# add \"nvidia\" to services.xserver.videoDrivers, rebuild and reboot"},
        {"", "# install NVIDIA's driver 580, not its open variant, then reboot",
         "# install your distribution's NVIDIA driver with its CUDA library, then reboot",
         "# install the open variant of NVIDIA's driver, 570 or later, then reboot"},
    };
    if (system_is_jetson(arena))
        return "sudo apt install nvidia-l4t-cuda  # a newer driver comes only with a newer JetPack";
    if (ON_WINDOWS)
        return "# install NVIDIA's driver for this card, from nvidia.com/drivers";
    arch = arch ? arch : arch_on_bus(arena);
    if (arch && arch < FIRST_MAXWELL)
        return "# only the legacy drivers, up to 470, know this card, and mjit cannot use it";
    for (size_t i = 0;; i++) {
        const char *command = arch >= FIRST_BLACKWELL              ? commands[i].blackwell
                              : arch && arch < OLDEST_CURRENT_ARCH ? commands[i].old
                                                                   : commands[i].usual;
        if (command && (!*commands[i].family || system_is(arena, commands[i].family)))
            return command;
    }
}

const char *install_c_compiler(Arena *arena, Installer installer, bool with_headers) {
    if (is_conda_like(installer))
        return install_conda_packages(arena, installer, "gcc");
    if (system_is(arena, "debian"))
        return arena_printf(arena, "sudo apt install gcc libc6-dev%s",
                            with_headers ? " python3-dev" : "");
    if (system_is(arena, "fedora"))
        return arena_printf(arena, "sudo dnf install gcc%s", with_headers ? " python3-devel" : "");
    if (system_is(arena, "arch"))
        return "sudo pacman -S gcc";
    return arena_printf(arena, "# install gcc%s", with_headers ? " and Python's headers" : "");
}
