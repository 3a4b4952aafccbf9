// The commands that install, for each kind of environment, system and card.
#include "tests/toolchain/machine.h"
#include "toolchain/install/installer.h"

#include <unistd.h>

TestSuite(install, .init = machine_without_cuda, .fini = machine_close);

static void put_text(const char *path, const char *text) {
    put_file(path, text, strlen(text));
}

static const char *ptxas_into(const char *environment) {
    Arena *arena = &machine.arena;
    Installer installer = installer_of_environment(arena, scratch_path(environment), "py");
    return install_component(arena, installer, COMPONENT_PTXAS, CUDA(12, 9), 90, false);
}

static const char *on_system(Component component, int arch, int driver) {
    return install_component(&machine.arena, installer_of_machine(&machine.arena), component,
                             release_suitable(arch, driver), arch, false);
}

Test(install, an_environment_gets_the_installer_that_made_it) {
    put_text("plain/pyvenv.cfg", "home = /usr/bin\n");
    expect_contains(ptxas_into("plain"), "py -m ensurepip\npy -m pip install");
    put_text("plain/lib/python3.12/site-packages/pip/__init__.py", "");
    cr_expect_str_eq(ptxas_into("plain"),
                     "py -m pip install --upgrade 'nvidia-cuda-nvcc-cu12==12.9.*'");
    put_text("app/.venv/pyvenv.cfg", "home = /usr/bin\nuv = 0.9.0\n");
    expect_contains(ptxas_into("app/.venv"),
                    "uv pip install --python py --upgrade-package nvidia-cuda-nvcc-cu12 'nvidia");
    put_text("app/uv.lock", "");
    expect_contains(ptxas_into("app/.venv"), "uv add --project /");
    put_text("mamba/conda-meta/history", "# cmd: /usr/bin/micromamba create -p mamba\n");
    expect_contains(ptxas_into("mamba"), "micromamba install -p /");
    put_text("app/.pixi/envs/default/conda-meta/pixi", "");
    expect_contains(ptxas_into("app/.pixi/envs/default"), "/app cuda-nvcc-tools cuda-version=12.9");
    put_text("usr/lib/python3.11/EXTERNALLY-MANAGED", "");
    expect_contains(ptxas_into("usr"), "--target ~/.local/share/mjit/wheels/nvidia-cuda-nvcc-cu12");
}

Test(install, a_distributions_toolkit_is_advised_only_for_a_card_that_it_knows) {
    put_text("system/etc/os-release", "ID=debian\nVERSION_CODENAME=bookworm\n");
    expect_contains(on_system(COMPONENT_PTXAS, 86, 0), "apt install nvidia-cuda-toolkit");
    expect_contains(on_system(COMPONENT_PTXAS, 120, 0), "--target");
    put_text("system/etc/nv_tegra_release", "");
    expect_contains(on_system(COMPONENT_PTXAS, 87, 0), "--target");
    unlink(scratch_path("system/etc/nv_tegra_release"));
    put_text("system/usr/local/cuda/version.json", "");
    expect_contains(on_system(COMPONENT_NVDISASM, 90, 0), "'nvidia-cuda-nvdisasm==13.2.*'");
    expect_contains(on_system(COMPONENT_NVDISASM, 61, 0), "triton==3.4.0");
    put_text("system/etc/apt/sources.list.d/cuda-debian12-x86_64.list", "");
    cr_expect_str_eq(on_system(COMPONENT_NVDISASM, 61, 0), "sudo apt install cuda-nvdisasm-12-9");
    put_text("system/etc/os-release", "ID=arch\n");
    cr_expect_str_eq(on_system(COMPONENT_PTXAS, 89, 0), "sudo pacman -S cuda");
    expect_contains(on_system(COMPONENT_PTXAS, 61, 0), "cu12==12.9");
    expect_contains(on_system(COMPONENT_PTXAS, 89, CUDA(12, 4)), "cu12==12.9");
}

Test(install, only_wheels_that_exist_are_asked_for) {
    Arena *arena = &machine.arena;
    expect_contains(install_aside(arena, (Installer){0}, COMPONENT_LIBNVRTC, CUDA(11, 2)),
                    "nvrtc-cu11==11.7.*");
    expect_contains(install_aside(arena, (Installer){0}, COMPONENT_CUOBJDUMP, CUDA(13, 1)),
                    "cuobjdump==13.2.*");
    expect_contains(install_aside(arena, (Installer){0}, COMPONENT_PTXAS, CUDA(13, 1)),
                    "nvcc==13.1.*");
}

Test(install, a_wheel_put_aside_is_found) {
    put_ptxas(".local/share/mjit/wheels/any/nvidia/cuda_nvcc/bin/ptxas", "12.9.86");
    point("HOME", ".");
    machine_open(NULL);
    cr_expect_eq(must_choose((ToolRequest){.goal = GOAL_CUBIN, .arch = 61}).assembler,
                 ASSEMBLER_PTXAS);
}

Test(install, the_driver_fits_the_card_on_the_bus) {
    put_text("system/etc/os-release", "ID=arch\n");
    put_text("system/sys/bus/pci/devices/1/vendor", "0x10de\n");
    put_text("system/sys/bus/pci/devices/1/class", "0x030000\n");
    put_text("system/sys/bus/pci/devices/1/device", "0x1b80\n"); // a GTX 1080
    expect_contains(install_driver(&machine.arena, 0), "nvidia-580xx-dkms");
    put_text("system/sys/bus/pci/devices/1/device", "0x2b85\n"); // an RTX 5090
    expect_contains(install_driver(&machine.arena, 0), "pacman -S nvidia-open");
    put_text("system/etc/os-release", "ID=debian\n");
    expect_contains(install_driver(&machine.arena, 0), "too old for this card");
    expect_contains(install_driver(&machine.arena, 86), "apt install nvidia-driver");
}

Test(install, the_release_suits_the_card_and_the_driver) {
    cr_expect_eq(release_suitable(90, 0), CUDA(13, 0));
    cr_expect_eq(release_suitable(61, CUDA(13, 0)), CUDA(12, 9));
    cr_expect_eq(release_suitable(86, CUDA(11, 4)), CUDA(11, 8));
    cr_expect_eq(release_suitable(120, CUDA(11, 4)), CUDA(12, 9));
}

Test(install, powershell_gets_its_own_words) {
    Arena *arena = &machine.arena;
    Installer installer = installer_of_log("C:\\it\\.venv\\Lib", SHELL_POWERSHELL);
    installer.python = "C:\\Jo's things\\python.exe";
    cr_expect_str_eq(install_wheels(arena, installer, "torch>=2.7", NULL),
                     "& 'C:\\Jo''s things\\python.exe' -m pip install --upgrade 'torch>=2.7'");
    cr_expect_str_eq(shell_set(arena, SHELL_POWERSHELL, "A", "b"), "$env:A = 'b'");
    cr_expect_eq(installer_of_log("File \"/a/.pixi/envs/b\"", SHELL_POSIX).manager, BY_PIXI);
}
