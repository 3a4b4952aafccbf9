// What to install when no file on this machine will do: a part, or another build of the framework.
#include "doctor/frameworks/review.h"

#include <string.h>

const char *mend_command(const Review *review) {
    return shell_evaluate(review->arena, host_shell(),
                          arena_printf(review->arena, "mjit env --for %s", review->name));
}

const char *with_options(const Review *review, const char *fix) {
    Text text = {.arena = review->arena};
    for (const char *at; (at = strstr(fix, " --for "));) {
        at += strlen(" --for ");
        at += strspn(at, "abcdefghijklmnopqrstuvwxyz");
        text_printf(&text, "%.*s%s", (int)(at - fix), fix, review->options);
        // The log reader guesses at options, and the review knows them.
        fix = at + strcspn(at, ")`\n");
    }
    text_add(&text, fix);
    return text_string(&text);
}

Installer installer_for(const Review *review, const Install *install) {
    Arena *arena = review->arena;
    const Python *python = &review->python;
    Installer installer = python->prefix
                              ? installer_of_environment(arena, python->prefix, python->program)
                              : installer_of_machine(arena);
    installer.shell = host_shell();
    const char *by =
        install->record ? file_text(arena, path_join(arena, install->record, "INSTALLER")) : NULL;
    if (installer.manager == BY_CONDA && by && !strstr(by, "conda"))
        installer.manager = strstr(by, "uv") ? BY_UV : BY_PIP;
    return installer;
}

static const char *then(Arena *arena, const char *first, const char *second) {
    return arena_printf(arena, "%s\n%s", first, second);
}

// Where the driver is not known, CUDA 12 serves the most machines.
static int likely_driver(const Review *review, const Install *install) {
    if (review->driver)
        return review->driver;
    return install->cuda > CUDA(12, 9) ? install->cuda : CUDA(12, 9);
}

// The release of the framework's own major version, if the GPU and the driver take that.
static int release_for(const Review *review, const Install *install) {
    int driver = likely_driver(review, install);
    if (install->cuda && install->cuda < driver)
        driver = install->cuda;
    return release_suitable(review->arch, driver);
}

// A Triton that came with PyTorch is pinned by it. None does on Windows.
static Install owner_of(const Review *review, const Install *install) {
    for (const Framework *each = frameworks; each < frameworks + framework_count; each++)
        if (!ON_WINDOWS && !strcmp(install->framework->trial, "triton") &&
            !strcmp(each->trial, "torch")) {
            Install torch = python_install(review->arena, &review->python, each);
            return torch.version ? torch : *install;
        }
    return *install;
}

// uv knows where PyTorch keeps its builds. Those for CUDA 12.8 and later dropped the old cards.
static const char *install_from_own_index(const Review *review, Installer installer,
                                          const char *packages, int cuda, bool is_old_card) {
    Arena *arena = review->arena;
    const char *uv = "uv", *python = installer.python ? installer.python : "python";
    if (installer.manager != BY_UV)
        uv = arena_printf(arena, "%s\n%s -m uv", install_wheels(arena, installer, "uv", NULL),
                          shell_program(arena, installer.shell, python));
    return arena_printf(arena, "%s pip install --python %s --reinstall --torch-backend=%s %s", uv,
                        shell_word(arena, installer.shell, python),
                        cuda >= CUDA(13, 0) ? "cu130"
                        : is_old_card       ? "cu126"
                                            : "cu128",
                        shell_words(arena, installer.shell, packages));
}

const char *install_build(const Review *review, const Install *asked) {
    Arena *arena = review->arena;
    Install install = owner_of(review, asked);
    const Builds *builds = &install.framework->builds;
    Installer installer = installer_for(review, &install);
    int cuda = builds->bring_parts
                   ? release_for(review, &install)
                   : release_suitable(review->arch, likely_driver(review, &install));
    if (install.framework->lacks_cuda_since)
        return strcmp(install.framework->trial, "tensorflow")
                   ? "# use WSL 2"
                   : "# use WSL 2, or TensorFlow 2.10 with Python 3.10, CUDA 11.2 and cuDNN 8.1";
    if (!builds->thirteen && cuda >= CUDA(13, 0))
        cuda = CUDA(12, 9);
    if (review->driver && MAJOR_OF(review->driver) < 12)
        return then(arena, "# its present builds need a driver for CUDA 12 or later:",
                    install_driver(arena, review->arch));
    if (cuda < CUDA(12, 0) || !builds->twelve ||
        (review->arch < OLDEST_CURRENT_ARCH && !builds->thirteen && install.cuda))
        return "# its present builds do not serve this GPU: take an old release, or build it "
               "yourself";
    if (is_conda_like(installer) && builds->conda)
        return install_conda_packages(arena, installer,
                                      arena_printf(arena, "%s cuda-version=%d.%d", builds->conda,
                                                   MAJOR_OF(cuda), MINOR_OF(cuda)));
    bool is_old_card = review->arch && review->arch < OLDEST_CURRENT_ARCH;
    const char *wanted = cuda >= CUDA(13, 0)                ? builds->thirteen
                         : is_old_card && builds->old_cards ? builds->old_cards
                                                            : builds->twelve;
    const char *followers = python_distributions(arena, &review->python, builds->followers);
    const char *packages = arena_printf(arena, "%s%s%s", wanted, *followers ? " " : "", followers);
    if (builds->are_in_own_index)
        return install_from_own_index(review, installer, packages, cuda, is_old_card);
    const char *command = install_wheels(arena, installer, packages, NULL);
    const char *rivals = python_distributions(arena, &review->python, builds->rivals);
    if (!*rivals || (builds->bring_parts && MAJOR_OF(cuda) == MAJOR_OF(install.cuda)))
        return command;
    return then(arena, uninstall_wheels(arena, installer, rivals), command);
}

const char *install_for_driver_13(const Review *review, const Install *install) {
    Installer installer = installer_for(review, install);
    int since = install->framework->takes_driver_13_since;
    const char *wanted = arena_printf(review->arena, "%s>=%d.%d", install->framework->package,
                                      since / VERSION(1, 0, 0), since / 1000 % 1000);
    return is_conda_like(installer) ? install_conda_packages(review->arena, installer, wanted)
                                    : install_wheels(review->arena, installer, wanted, NULL);
}

bool outranks_settings(const FrameworkSearch *search) {
    Remedy remedy = search->need->remedy;
    if (!search->found || !search->place ||
        (remedy != REMEDY_CUDA_HOME && remedy != REMEDY_LOADER_PATH) ||
        (search->trial.code && strcmp(search->trial.code, "nvrtc-builtins") == 0))
        return false;
    const char *variables = search->place->variables;
    return search->place->base == BASE_PACKAGES || search->place->base == BASE_CONDA ||
           (variables && strcmp(variables, "CONDA_PREFIX") == 0);
}

// PTX for the driver may be of no later release than the driver's own. There was no toolkit 12.7.
static int release_of_part(const Review *review, const FrameworkSearch *search) {
    int cuda = release_for(review, &search->install), newest = newest_accepted(search);
    if (search->need->product == MAKES_PTX && review->driver && review->driver < newest)
        newest = review->driver == CUDA(12, 7) ? CUDA(12, 6) : review->driver;
    return cuda < newest ? cuda : newest;
}

static const char *install_runtime(Arena *arena, Installer installer, int cuda) {
    if (is_conda_like(installer))
        return install_conda_packages(arena, installer, "cuda-cudart");
    const char *suffix = cuda < CUDA(13, 0) ? arena_printf(arena, "-cu%d", MAJOR_OF(cuda)) : "";
    return install_wheels(arena, installer,
                          arena_printf(arena, "nvidia-cuda-runtime%s==%d.%d.*", suffix,
                                       MAJOR_OF(cuda), MINOR_OF(cuda)),
                          NULL);
}

const char *install_for_search(const Review *review, const FrameworkSearch *search) {
    Arena *arena = review->arena;
    const Install *install = &search->install;
    Installer installer = installer_for(review, install);
    if (search->trial.outruns_linker)
        return install_component(arena, installer, COMPONENT_LIBNVJITLINK, search->trial.cuda,
                                 review->arch, false);
    search += search->need->remedy == REMEDY_XLA_SWITCH; // its cure is the ptxas that follows it
    const Need *need = search->need;
    int cuda = release_of_part(review, search), major = install_major(install);
    bool knows_gpu = !review->arch || release_supports(cuda, review->arch) ||
                     need->product == MAKES_PTX || cuda >= TARGETS_COMPLETE_UP_TO;
    bool is_library = need->remedy == REMEDY_LOADER_PATH;
    // CuPy looks in wheels, and has an extra for them, from 14.
    bool brings_parts = install->framework->builds.bring_parts && install->version &&
                        (!install->framework->extra || install->release >= VERSION(14, 0, 0));
    if (!knows_gpu || (is_library && major && major != MAJOR_OF(cuda)) ||
        (brings_parts && (!search->found || MAJOR_OF(search->trial.cuda) != MAJOR_OF(cuda))))
        return install_build(review, install);
    if (need->product == MAKES_PTX && cuda < FIRST_WITH_WHEELS)
        return then(arena, "# no wheel of that part is old enough for this driver:",
                    install_driver(arena, review->arch));
    // The environment's wheels may be pinned by others, so a part for one variable goes aside.
    bool goes_aside = need->remedy == REMEDY_FILE ||
                      (need->remedy == REMEDY_XLA_ROOT && search->found && search->trial.runs);
    bool again = search->found && !search->trial.runs;
    const char *command =
        goes_aside && need->part != COMPONENT_LIBNVRTC
            ? install_aside(arena, installer, need->part, cuda)
            : install_component(arena, installer, need->part, cuda, review->arch, again);
    if (need->needs_runtime)
        command = then(arena, command, install_runtime(arena, installer, cuda));
    return outranks_settings(search) ? command : then(arena, command, mend_command(review));
}
