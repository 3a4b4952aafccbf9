// The driver gives one status for many causes. The machine around it tells them apart.
#include "toolchain/diagnose/diagnose.h"
#include "toolchain/install/installer.h"

#include <stdlib.h>
#include <string.h>

static bool system_has(Toolchain *toolchain, const char *path) {
    return path_exists(system_path(&toolchain->scratch, path));
}

static const char *system_text(Toolchain *toolchain, const char *path) {
    Bytes text = path_read(&toolchain->scratch, path, 4096);
    return text.data ? text.data : "";
}

static bool in_wsl(Toolchain *toolchain) {
    return system_has(toolchain, "usr/lib/wsl/lib") || system_has(toolchain, "dev/dxg");
}

static bool in_container(Toolchain *toolchain) {
    return system_has(toolchain, ".dockerenv") || system_has(toolchain, "run/.containerenv") ||
           system_has(toolchain, ".singularity.d") || variable_value("KUBERNETES_SERVICE_HOST");
}

static bool has_scheduler(Toolchain *toolchain) {
    Arena *scratch = &toolchain->scratch;
    Strings folders = split_list(scratch, variable_value("PATH"), ":");
    vec_each (folder, &folders)
        if (**folder == '/' && (path_exists(path_join(scratch, *folder, "sbatch")) ||
                                path_exists(path_join(scratch, *folder, "qsub"))))
            return true;
    return variable_value("SLURM_CONF") || variable_value("SLURM_JOB_ID");
}

static bool has_nvidia_card(Toolchain *toolchain) {
    Paths vendors = {0};
    path_expand(&toolchain->scratch, system_path(&toolchain->scratch, "sys/bus/pci/devices"),
                "*/vendor", &vendors);
    vec_each (vendor, &vendors)
        if (starts_with(system_text(toolchain, *vendor), "0x10de"))
            return true;
    return false;
}

// "535.104.05", from "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug..."
static const char *kernel_module_version(Toolchain *toolchain) {
    const char *text =
        system_text(toolchain, system_path(&toolchain->scratch, "proc/driver/nvidia/version"));
    for (; (text = strchr(text, ' ')); text++) {
        int length = (int)strspn(text + 1, "0123456789.");
        if (memchr(text + 1, '.', (size_t)length))
            return say(toolchain, "%.*s", length, text + 1);
    }
    return NULL;
}

static const char container_fix[] = "# start the container with the GPU:\n"
                                    "#   docker run --gpus all ...\n"
                                    "#   podman run --device nvidia.com/gpu=all ...\n"
                                    "#   apptainer run --nv ...";
static const char scheduler_fix[] =
    "srun --gpus=1 --pty \"$SHELL\"  # or your scheduler's equivalent";

static const char jetson_container_fix[] = "# start the container with the GPU:\n"
                                           "#   docker run --runtime nvidia --group-add video ...";

Finding finding_of_no_driver(Toolchain *toolchain) {
    if (ON_WINDOWS)
        return (Finding){"driver-missing", SEVERITY_WARNING,
                         "no nvcuda.dll was found: NVIDIA's driver is not installed",
                         fix_by_installing(toolchain, COMPONENT_DRIVER, NULL)};
    const char *cause = "this machine has no NVIDIA GPU";
    const char *fix =
        "mjit run --device cpu PROGRAM  # or compile for a GPU elsewhere, with --arch";
    if (has_scheduler(toolchain) && !has_nvidia_card(toolchain)) {
        cause = "this looks like a cluster's login node";
        fix = scheduler_fix;
    } else if (in_container(toolchain)) {
        cause = "this container was started without the GPU";
        fix = system_is_jetson(&toolchain->scratch) ? jetson_container_fix : container_fix;
    } else if (in_wsl(toolchain)) {
        cause = "WSL gets its driver from Windows, which has given none";
        fix = "# install NVIDIA's driver in Windows, not in Linux; then:\nwsl.exe --shutdown";
    } else if (kernel_module_version(toolchain) || has_nvidia_card(toolchain) ||
               system_is_jetson(&toolchain->scratch)) {
        cause = "there is an NVIDIA GPU, but its driver's library is not installed";
        fix = fix_by_installing(toolchain, COMPONENT_DRIVER, NULL);
    }
    return (Finding){"driver-missing", SEVERITY_WARNING,
                     say(toolchain, "no libcuda.so.1 was found: %s", cause), fix};
}

static const char *fix_by_removing(Toolchain *toolchain, const Candidate *candidate) {
    const char *fix = fix_by_unlisting(toolchain, candidate);
    if (fix)
        return fix;
    const char *folder = path_parent(&toolchain->scratch, candidate->path);
    return say(toolchain,
               "# take that folder out of the file that this finds, then run `sudo ldconfig`:\n"
               "grep -r %s /etc/ld.so.conf /etc/ld.so.conf.d",
               shell_quote(&toolchain->scratch, folder));
}

static void explain_no_device(Toolchain *toolchain, const Candidate *candidate, Finding *finding) {
    const char *visible = secure_getenv("CUDA_VISIBLE_DEVICES");
    if (visible && *visible == '0') // a list that starts with the first GPU cannot hide them all
        visible = NULL;
    if (!ON_WINDOWS && in_wsl(toolchain) && !strstr(candidate->path, "/wsl/") &&
        (!visible || toolchain->driver.process)) {
        finding->code = "driver-wsl";
        finding->message =
            say(toolchain, "%s; under WSL only the one in /usr/lib/wsl/lib can, and this hides it",
                finding->message);
        finding->fix =
            "export LD_LIBRARY_PATH=/usr/lib/wsl/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n"
            "# and remove the distribution's NVIDIA driver packages";
    } else if (visible && !toolchain->driver.process) {
        finding->code = "devices-hidden";
        finding->message =
            say(toolchain, "CUDA_VISIBLE_DEVICES is '%s', which hides every GPU", visible);
        finding->fix = variable_value("SLURM_JOB_ID")
                           ? scheduler_fix
                           : fix_by_unsetting(toolchain, "CUDA_VISIBLE_DEVICES");
    } else if (!ON_WINDOWS) {
        finding->fix = in_container(toolchain)    ? container_fix
                       : has_scheduler(toolchain) ? scheduler_fix
                                                  : "sudo modprobe nvidia && nvidia-smi";
    }
}

static void explain_mismatch(Toolchain *toolchain, const Candidate *candidate, Finding *finding) {
    const char *module = kernel_module_version(toolchain);
    if (module)
        finding->message =
            say(toolchain, "%s; the kernel module is %s and the library is %s", finding->message,
                module, path_name(path_resolve(&toolchain->scratch, candidate->path)));
    bool compat =
        strstr(candidate->path, "/compat/") || strstr(candidate->refusal.reason, "error 804");
    finding->message =
        say(toolchain, "%s; %s", finding->message,
            compat ? "a forward-compatibility (compat) library is in front of the machine's own"
                   : "the driver was upgraded, and the old kernel module stays until a reboot");
    finding->fix = compat ? fix_by_removing(toolchain, candidate) : "sudo reboot";
}

// A Jetson's driver is built in, and mostly fails to start for want of access to /dev/nvmap.
static const char *fix_on_jetson(Toolchain *toolchain) {
    return in_container(toolchain) ? jetson_container_fix
                                   : "sudo usermod -aG video,render \"$USER\"  # then log in again";
}

Finding finding_against_driver(Toolchain *toolchain, const Candidate *candidate) {
    const char *code = candidate->refusal.code;
    Finding finding = {code, toolchain->driver.process ? SEVERITY_WARNING : SEVERITY_ERROR,
                       say(toolchain, "%s (from %s) %s", candidate->path, candidate->source,
                           candidate->refusal.reason),
                       "nvidia-smi  # if that fails too, reinstall the driver"};
    if (strcmp(code, "no-device") == 0)
        explain_no_device(toolchain, candidate, &finding);
    else if (!ON_WINDOWS && strcmp(code, "driver-mismatch") == 0)
        explain_mismatch(toolchain, candidate, &finding);
    else if (!ON_WINDOWS && strcmp(code, "driver-stub") == 0)
        finding.fix = fix_by_removing(toolchain, candidate);
    else if (!ON_WINDOWS && strcmp(code, "driver-not-ready") == 0)
        finding.fix = "sudo systemctl start nvidia-fabricmanager";
    else if (strcmp(code, "driver-broken") == 0 && override_of(COMPONENT_DRIVER))
        finding.fix = say(toolchain, "%s  # or, if that file is the driver, reinstall it",
                          fix_by_unsetting(toolchain, "MJIT_LIBCUDA"));
    if ((strcmp(finding.code, "no-device") == 0 || strcmp(finding.code, "driver-failed") == 0) &&
        system_is_jetson(&toolchain->scratch))
        finding.fix = fix_on_jetson(toolchain);
    return finding;
}

static const char *jit_switch(void) {
    static const char *const switches[] = {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (variable_value(switches[i]))
            return switches[i];
    return NULL;
}

const char *fix_for_driver_jit(Toolchain *toolchain) {
    if (jit_switch())
        return fix_by_unsetting(toolchain, jit_switch());
    return say(toolchain,
               "# %s, for its " BY_SYSTEM("libnvidia-ptxjitcompiler.so.1",
                                          "PTX compiler") "; or get another assembler:\n%s",
               in_container(toolchain)
                   ? "start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility"
                   : "reinstall the driver",
               fix_by_installing(toolchain, COMPONENT_PTXAS, NULL));
}

Finding finding_of_no_jit(Toolchain *toolchain) {
    const Objection *jit = &toolchain->driver_jit;
    if (strcmp(jit->code, "driver-no-jit") != 0)
        return (Finding){jit->code, SEVERITY_WARNING,
                         say(toolchain, "the driver could not compile PTX: %s", jit->reason),
                         "nvidia-smi  # shows the GPU's state, and what else is using it"};
    bool survived = toolchain->searches[COMPONENT_PTXAS].chosen ||
                    toolchain->searches[COMPONENT_LIBNVJITLINK].chosen;
    return (Finding){
        jit->code, survived ? SEVERITY_WARNING : SEVERITY_ERROR,
        jit_switch()
            ? say(toolchain, "%s keeps the driver from compiling PTX", jit_switch())
            : "the driver cannot compile PTX, as libnvidia-ptxjitcompiler is missing (error 221)",
        fix_for_driver_jit(toolchain)};
}
