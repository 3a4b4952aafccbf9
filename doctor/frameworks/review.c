// Picks the frameworks that are installed, tries them, and has each judge say its part. The GPU and
// the driver come from plain `mjit doctor`, run as a child, so that no library of CUDA's is ever
// opened in this process.
#include "doctor/frameworks/review.h"

#include "cli/finding.h"
#include "doctor/frameworks/frameworks.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_BYTES = 700 };

static bool has_word(Arena *arena, const char *words, const char *word) {
    return strstr(arena_printf(arena, " %s ", words), arena_printf(arena, " %s ", word));
}

static void choose_installs(Review *review) {
    Arena *arena = review->arena;
    Install assumed = {0};
    for (const Framework *each = frameworks; each < frameworks + framework_count; each++) {
        if (!has_word(arena, each->asked_as, review->name) ||
            (each->replaced_by && python_paths(arena, &review->python,
                                               arena_printf(arena, "%s-*-info", each->replaced_by))
                                      .count))
            continue;
        Install install = python_install(arena, &review->python, each);
        if (install.version)
            vec_push(arena, &review->installs, install);
        else if (has_word(arena, each->assumed_as, review->name))
            assumed = install;
    }
    if (review->installs.count || !assumed.framework)
        return;
    vec_push(arena, &review->installs, assumed);
    for (const Framework *each = frameworks; each < frameworks + framework_count; each++)
        if (!review->elsewhere && has_word(arena, each->asked_as, review->name))
            review->elsewhere = python_beside_project(arena, each);
}

static void judge_absence(Review *review, const Install *install) {
    Arena *arena = review->arena;
    const char *title = install->framework->title;
    if (review->elsewhere)
        add_finding(
            review->findings, "error", "framework-missing",
            arena_printf(arena, "%s is in %s, which is not active.", title, review->elsewhere),
            arena_printf(arena, "mjit %s --for %s --python %s%s", review->command, review->name,
                         shell_word(arena, host_shell(), review->elsewhere),
                         review->arch ? arena_printf(arena, " --arch sm_%d", review->arch) : ""));
    else
        add_finding(
            review->findings, "warning", "framework-missing",
            arena_printf(arena, "%s is not installed in %s, so its newest release is assumed.",
                         title, review->python.prefix ? review->python.prefix : "any Python here"),
            "# activate the environment that has it, or name its interpreter with --python");
}

// A framework's kernels are tried on the first GPU. mjit's stand-in driver computes nothing.
static void read_machine(Review *review, const char *arch) {
    const json_t *gpu = json_array_get(json_object_get(review->machine, "gpus"), 0);
    const json_t *driver = report_component(review->machine, "driver");
    const char *own = json_text(gpu, "arch");
    arch = arch ? arch : own;
    review->arch = (int)strtol(arch + strcspn(arch, "0123456789"), NULL, 10);
    bool is_here = gpu && strtol(own + strcspn(own, "0123456789"), NULL, 10) == review->arch;
    if (is_here && !json_text_is(gpu, "name", "Stand-in GPU"))
        review->gpu = json_text(gpu, "name");
    if (!*json_text(driver, "chosen"))
        return;
    review->driver_path = json_text(driver, "chosen");
    // A driver that is older than the GPU named cannot be the one that will serve it.
    int version = cuda_from(json_text(driver, "version"));
    review->driver = is_here || version >= release_first_for(review->arch) ? version : 0;
}

// Only --json shows mjit's own toolchain. Without it, leaving that out saves a second.
static bool ask_machine(Review *review, const char *arch, bool whole) {
    const char *arguments[9] = {"doctor", "--json"}, **next = arguments + 2;
    if (arch) {
        *next++ = "--arch";
        *next++ = arch;
    }
    if (!whole) {
        *next++ = "--device";
        *next++ = "cpu";
        *next++ = "--without";
        *next++ = "libdevice,ptxas,libnvvm,libnvrtc,libnvjitlink,builtin-math";
    }
    ProcessResult result = run_mjit(review->arena, arguments);
    review->machine = json_loads(text_string(&result.output), 0, NULL);
    if (!review->machine) {
        bool is_usage = result.end == PROCESS_EXITED && result.code == EXIT_USAGE;
        fail(review->arena->error, is_usage ? MJIT_ERROR_USAGE : MJIT_ERROR_TOOLCHAIN,
             "doctor-failed", "`mjit doctor` %s", process_describe(review->arena, &result));
        error_set_log(review->arena->error, text_string(&result.errors));
        return false;
    }
    read_machine(review, arch);
    return true;
}

bool review_fails(const Review *review) {
    return json_find(review->findings, "severity", "error");
}

Proof review_proof(const Review *review) {
    Proof least = review->trials.count ? PROOF_RAN : PROOF_NONE;
    vec_each (trial, &review->trials)
        least = trial->proof < least ? trial->proof : least;
    return least;
}

const KernelTrial *review_trial(const Review *review, const Install *install) {
    vec_each (trial, &review->trials)
        if (trial->framework == install->framework)
            return trial;
    return NULL;
}

bool review_refutes(const Review *review, const Install *install, bool shows_on_loading) {
    const KernelTrial *trial = review_trial(review, install);
    return trial && trial->proof >= (shows_on_loading ? PROOF_RAN : PROOF_COMPILED);
}

// Triton 3.3, and again 3.6, took on a second ptxas for sm_100 and later; 3.9 uses it from sm_90.
static bool is_needed(const Review *review, const Install *install, const Need *need) {
    int split = install->release >= VERSION(3, 9, 0) ? 90 : 100;
    bool has_second =
        install->release >= VERSION(3, 6, 0) || install->release / 1000 == VERSION(3, 3, 0) / 1000;
    bool uses_second = has_second && review->arch >= split;
    if (need->remedy == REMEDY_XLA_SWITCH && strstr(review->flags.others, XLA_WITHOUT_NVJITLINK))
        return false;
    return need->places && need->places->base && !lacks_cuda(install) &&
           install->release >= need->since &&
           (need->gpus == ANY_GPU || uses_second == (need->gpus == FROM_SPLIT));
}

static void follow_searches(Review *review, const Install *install) {
    bool has_nvjitlink = false;
    for (const Need *need = install->framework->needs; need < install->framework->needs + MAX_NEEDS;
         need++) {
        if (!is_needed(review, install, need))
            continue;
        FrameworkSearch search = search_follow(review, install, need);
        search.is_displaced = has_nvjitlink && need->part == COMPONENT_PTXAS;
        has_nvjitlink |= need->remedy == REMEDY_XLA_SWITCH && search.found;
        if (search.fails && review_refutes(review, install, search.trial.shows_on_loading))
            search.trial.code = NULL;
        search.fails &=
            !search.is_displaced && !review_refutes(review, install, search.trial.shows_on_loading);
        vec_push(review->arena, &review->searches, search);
    }
}

static void judge_xla_settings(Review *review) {
    bool reads_flags = false, works = review_proof(review) >= PROOF_COMPILED;
    vec_each (install, &review->installs) {
        reads_flags |= install->framework->needs[0].remedy == REMEDY_XLA_ROOT;
        const char *override =
            install->framework->root_variable ? jax_override(review, install) : NULL;
        if (override && review->flags.data_dir && strcmp(override, review->flags.data_dir) != 0)
            add_finding(
                review->findings, "warning", "override-wrong",
                arena_printf(review->arena,
                             "JAX ignores --xla_gpu_cuda_data_dir here: %s, %s, overrides it.",
                             getenv("CUDA_ROOT") ? "CUDA_ROOT" : "NVIDIA's wheel", override),
                shell_set(review->arena, host_shell(), "CUDA_ROOT", review->flags.data_dir));
    }
    if (reads_flags)
        xla_flags_findings(review->arena, works ? "warning" : "error", review->findings);
}

// A login node has no driver, and is where jobs are set up. So only a GPU that is here, and out of
// reach, is an error.
static const char *severity_of_driver_finding(const Review *review, const json_t *finding) {
    bool is_out_of_reach =
        !review->arch &&
        has_word(review->arena, "devices-hidden driver-mismatch driver-not-ready driver-wsl",
                 json_text(finding, "code"));
    return is_out_of_reach ? "error" : "warning";
}

static void pass_on_driver_findings(Review *review) {
    each_item (finding, json_object_get(review->machine, "findings"))
        if (json_text_is(finding, "component", "driver"))
            add_finding(review->findings, severity_of_driver_finding(review, finding),
                        json_text(finding, "code"), json_text(finding, "message"),
                        json_text(finding, "fix"));
}

// The table's errors are about this very machine, so the log reader speaks only where it has none.
static void judge_trial(Review *review, const Install *install, bool is_explained) {
    Arena *arena = review->arena;
    const KernelTrial *trial = review_trial(review, install);
    if (!trial || trial->proof != PROOF_FAILED)
        return;
    json_t *read = log_findings_here(arena, (Bytes){trial->log, strlen(trial->log)},
                                     installer_for(review, install), review->arch, review->driver);
    each_item (finding, is_explained ? NULL : read) {
        json_object_del(finding, "line");
        json_array_append(review->findings, finding);
    }
    is_explained |= json_find(read, "severity", "error") != NULL;
    json_decref(read);
    add_finding(review->findings, "error", "trial-failed",
                arena_printf(arena, "%s said: %.*s", install_title(arena, install),
                             MAX_QUOTED_BYTES, trial->reason),
                is_explained ? "" : "# mjit does not know this failure; -v prints the whole log");
}

static void judge_install(Review *review, const Install *install, bool is_explained) {
    int errors_before = count_findings(review->findings, "error");
    uint32_t first = review->searches.count;
    follow_searches(review, install);
    if (!judge_build(review, install)) {
        for (uint32_t i = first; i < review->searches.count; i++)
            judge_search(review, &review->searches.items[i]);
        judge_extras(review, install);
    }
    judge_trial(review, install,
                is_explained || count_findings(review->findings, "error") > errors_before);
}

// `env` succeeds only once everything is there, so the fixes that install come before it.
static void finish_fixes(Review *review) {
    json_t *installing = json_array(), *rest = json_array();
    each_item (finding, review->findings) {
        const char *fix = json_text(finding, "fix");
        bool installs = json_text_is(finding, "severity", "error") && strstr(fix, "install");
        json_array_append(installs ? installing : rest, finding);
        json_object_set_new(
            finding, "fix",
            json_bytes(shell_comments(review->arena, host_shell(), with_options(review, fix))));
    }
    json_array_extend(installing, rest);
    json_decref(rest);
    json_decref(review->findings);
    review->findings = installing;
}

// JAX can do without XLA's CUDA build, so that is a way out where settings are none.
static void offer_plugin(Review *review, const Install *install) {
    bool is_beyond_settings = false;
    each_item (finding, review->findings) {
        const char *fix = json_text(finding, "fix");
        is_beyond_settings |=
            json_text_is(finding, "severity", "error") && (strstr(fix, "install") || *fix == '#');
    }
    if (ON_WINDOWS || !is_beyond_settings || strcmp(install->framework->trial, "jax") != 0 ||
        install->release < VERSION(0, 6, 0))
        return;
    bool has_mjit = python_paths(review->arena, &review->python, "mjit-*-info").count;
    add_finding(review->findings, "warning", "plugin-offered",
                "Settings alone cannot mend XLA here. Instead of that fix, JAX can run on mjit, "
                "which needs only NVIDIA's driver.",
                arena_printf(review->arena, "%sexport JAX_PLATFORMS=mjit",
                             has_mjit ? "" : "# install mjit's wheel beside JAX, and then:\n"));
}

void review_again(Review *review) {
    review->installs.count = review->searches.count = 0;
    review->wants_driver_links = false;
    json_array_clear(review->findings);
    review->flags = xla_flags_read(review->arena, "XLA_FLAGS");
    choose_installs(review);
    try_kernels(review);
    vec_each (install, &review->installs)
        if (!install->version)
            judge_absence(review, install);
    if (review->elsewhere)
        return;
    judge_xla_settings(review);
    // Triton's failure is no news once PyTorch's build has been found wrong.
    vec_each (install, &review->installs)
        judge_install(review, install, review_fails(review));
    vec_each (install, &review->installs)
        if (install->version)
            offer_plugin(review, install);
    pass_on_driver_findings(review);
    finish_fixes(review);
}

static const char *options_given(const Invocation *invocation) {
    static const char *const names[] = {"--arch", "--python", "--no-trial"};
    Text options = {.arena = invocation->arena};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!option_given(invocation, names[i]))
            continue;
        const char *value = option_value(invocation, names[i]);
        text_printf(&options, " %s", names[i]);
        if (value && *value)
            text_printf(&options, " %s", shell_word(invocation->arena, host_shell(), value));
    }
    return text_string(&options);
}

static bool names_framework(Invocation *invocation) {
    const char *name = option_value(invocation, "--for");
    if (!name)
        return fail_usage(invocation, "name a framework with --for: " FRAMEWORK_NAMES);
    if (!strstr("|" FRAMEWORK_NAMES "|", arena_printf(invocation->arena, "|%s|", name)) ||
        strchr(name, '|'))
        return fail_usage(invocation, "--for takes " FRAMEWORK_NAMES ", not '%s'", name);
    return true;
}

bool review_open(Review *review, Invocation *invocation, const char *command) {
    Arena *arena = invocation->arena;
    *review = (Review){arena,
                       command,
                       option_value(invocation, "--for"),
                       options_given(invocation),
                       !option_given(invocation, "--no-trial"),
                       .findings = json_array()};
    if (!names_framework(invocation))
        return false;
    if (!python_find(arena, option_value(invocation, "--python"), &review->python) ||
        !ask_machine(review, option_value(invocation, "--arch"),
                     option_given(invocation, "--json")))
        return false;
    review_again(review);
    return !failed(arena->error);
}

void review_close(Review *review) {
    json_decref(review->machine);
    json_decref(review->findings);
}
