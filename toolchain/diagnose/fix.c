// The fix for each objection to a candidate. toolchain/install/ words the commands that install.
#include "support/system/file.h"
#include "toolchain/diagnose/diagnose.h"
#include "toolchain/install/installer.h"
#include "toolchain/tool/tool.h"

#include <string.h>

static int suitable_release(const Toolchain *toolchain) {
    return release_suitable(toolchain->request.arch, toolchain->request.driver_version);
}

static const char *install(Toolchain *toolchain, Component component, const Candidate *beside,
                           int cuda, bool again) {
    if (component == COMPONENT_LIBNVJITLINK && cuda < CUDA(12, 0))
        return "# CUDA 11 has no nvJitLink, and ptxas does its work";
    Arena *scratch = &toolchain->scratch;
    Installer installer =
        beside ? installer_of_file(scratch, beside->path) : installer_of_machine(scratch);
    installer.shell = host_shell();
    // A distribution has one release, which is of no help when that one does not fit.
    if (beside && !again && (installer.manager == BY_DEBIAN || installer.manager == BY_ARCH))
        return install_aside(scratch, installer, component, cuda);
    return install_component(scratch, installer, component, cuda, toolchain->request.arch, again);
}

const char *fix_by_installing(Toolchain *toolchain, Component component, const Candidate *beside) {
    if (component == COMPONENT_DRIVER)
        return install_driver(&toolchain->scratch, 0);
    return install(toolchain, component, beside, suitable_release(toolchain), false);
}

const char *fix_by_setting(Toolchain *toolchain, const char *variable, const char *value) {
    return shell_set(&toolchain->scratch, host_shell(), variable, value);
}

const char *fix_by_unsetting(Toolchain *toolchain, const char *variable) {
    return shell_unset(&toolchain->scratch, host_shell(), variable);
}

const char *fix_for_host(Toolchain *toolchain, const char *fix) {
    return shell_comments(&toolchain->scratch, host_shell(), fix);
}

const char *fix_by_unlisting(Toolchain *toolchain, const Candidate *candidate) {
    if (override_of(candidate->component))
        return fix_by_unsetting(toolchain, type_of(candidate)->variable);
    Arena *scratch = &toolchain->scratch;
    const char *folder = path_resolve(scratch, path_parent(scratch, candidate->path));
    Paths entries = path_split_list(scratch, variable_value(LOADER_PATH_VARIABLE));
    Text rest = {.arena = scratch};
    bool listed = false;
    vec_each (entry, &entries)
        if (strcmp(path_resolve(scratch, *entry), folder) == 0)
            listed = true;
        else
            text_printf(&rest, "%s%s", rest.size ? PATH_LIST_SEPARATOR : "", *entry);
    if (!listed)
        return NULL;
    return rest.size ? fix_by_setting(toolchain, LOADER_PATH_VARIABLE, text_string(&rest))
                     : fix_by_unsetting(toolchain, LOADER_PATH_VARIABLE);
}

static const char *fix_by_reinstalling(Toolchain *toolchain, const Candidate *candidate) {
    int cuda =
        candidate->probe.cuda >= CUDA(11, 0) ? candidate->probe.cuda : suitable_release(toolchain);
    return install(toolchain, candidate->component, candidate, cuda, true);
}

static const char *fix_for_builtins(Toolchain *toolchain, const Candidate *nvrtc) {
    Arena *scratch = &toolchain->scratch;
    const char *folder = path_parent(scratch, path_resolve(scratch, nvrtc->path));
    bool beside = path_exists(path_join(scratch, folder, libnvrtc_builtins_name(scratch, nvrtc)));
    if (!nvrtc->probe.hidden_builtins && !(beside && nvrtc->probe.cuda <= CUDA(11, 0)))
        return fix_by_reinstalling(toolchain, nvrtc);
    return shell_put_on_loader_path(scratch, host_shell(), folder);
}

// An assembler of the compiler's own release, if the driver would load its cubins.
static const char *fix_for_new_ptx(Toolchain *toolchain, const Candidate *compiler) {
    int driver = toolchain->request.driver_version, cuda = compiler->probe.cuda;
    if (!driver || MAJOR_OF(cuda) <= MAJOR_OF(driver))
        return install(toolchain, COMPONENT_PTXAS, compiler, cuda, false);
    const char *older = fix_by_installing(toolchain, compiler->component, compiler);
    const char *ptxas = fix_by_installing(toolchain, COMPONENT_PTXAS, compiler);
    return strcmp(older, ptxas) == 0 ? older : say(toolchain, "%s\n%s", older, ptxas);
}

const char *fix_for(Toolchain *toolchain, const Candidate *candidate, const char *code) {
    const ComponentType *type = type_of(candidate);
    const char *unlisting =
        strcmp(code, "nvrtc-stale") == 0 ? fix_by_unlisting(toolchain, candidate) : NULL;
    if (unlisting)
        return unlisting;
    if (strcmp(code, "source-refused") == 0 || strcmp(code, "ptx-invalid") == 0)
        return "# this is likely a fault in mjit: please report it, and try another --route "
               "meanwhile";
    int arch = toolchain->request.arch;
    if (strcmp(code, "ptxas-old-for-gpu") == 0 && !release_first_for(arch))
        return say(toolchain, "# install the newest CUDA: no release that mjit knows has sm_%d",
                   arch);
    if (strcmp(code, "nvrtc-builtins") == 0)
        return fix_for_builtins(toolchain, candidate);
    if (strcmp(code, "ptx-too-new") == 0 && candidate->probe.ptx)
        return fix_for_new_ptx(toolchain, candidate);
    if (!ON_WINDOWS && type->form == FORM_PROGRAM && path_exists(candidate->path) &&
        !file_allows(candidate->path, MAY_RUN))
        return say(toolchain, "chmod +x %s", shell_quote(&toolchain->scratch, candidate->path));
    if (strcmp(code, type->broken_code) == 0 || strcmp(code, "libdevice-unverified") == 0)
        return fix_by_reinstalling(toolchain, candidate);
    return fix_by_installing(toolchain, candidate->component, candidate);
}
