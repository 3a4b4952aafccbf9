// Every fact is a string, so that one list serves guards, comparisons and blanks.
#include "doctor/frameworks/log/facts.h"

#include "cli/system.h"
#include "toolchain/release.h"

#include <stdlib.h>
#include <string.h>

// `mjit env` knows those before MENDABLE_COUNT.
static const char *const framework_names[] = {"xla",    "jax",    "tensorflow", "torch",
                                              "triton", "numba",  "cupy",       "pyfr",
                                              "warp",   "taichi", "pycuda",     "julia"};
enum { MENDABLE_COUNT = 8 };

static void add(LogFacts *facts, const char *name, const char *value) {
    vec_push(facts->arena, &facts->list, (LogFact){name, value && *value ? value : NULL});
}

static void add_truth(LogFacts *facts, const char *name, bool is_true) {
    add(facts, name, is_true ? "yes" : NULL);
}

static void add_number(LogFacts *facts, const char *name, int number) {
    add(facts, name, number ? arena_printf(facts->arena, "%d", number) : NULL);
}

static void add_release(LogFacts *facts, const char *name, int cuda) {
    add(facts, name,
        cuda ? arena_printf(facts->arena, "%d.%d", MAJOR_OF(cuda), MINOR_OF(cuda)) : NULL);
}

// Libraries and linkers write CUDA 11.2 as "11.2" or "112", and CUDA 9.0 as "90".
static int major_of(const char *number) {
    long major = strtol(number, NULL, 10);
    return major >= 1000 ? 0 : (int)(major >= 50 ? major / 10 : major);
}

// A GPU that the table lacks needs a release that is newer than the table.
static int first_release(int gpu) {
    int first = release_first_for(gpu);
    return first || gpu < OLDEST_CURRENT_ARCH ? first : TARGETS_COMPLETE_UP_TO + CUDA(0, 1);
}

// CUDA 12 serves the most cards and drivers, so it is the choice until the log rules it out.
static int fitting_major(const Evidence *evidence) {
    if (evidence->gpu && first_release(evidence->gpu) >= CUDA(13, 0))
        return 13;
    bool is_old = evidence->gpu && evidence->gpu < 50;
    return is_old || (evidence->driver && evidence->driver < CUDA(12, 0)) ? 11 : 12;
}

static void add_machine(LogFacts *facts, const Evidence *evidence) {
    int gpu = evidence->gpu;
    add_truth(facts, "windows", evidence->windows);
    add_truth(facts, "powershell", evidence->windows && evidence->powershell);
    add_truth(facts, "wsl", evidence->wsl && !evidence->windows);
    add_truth(facts, "mac", evidence->mac && !evidence->windows);
    add_truth(facts, "jetson",
              evidence->jetson || gpu == 53 || gpu == 62 || gpu == 72 || gpu == 87);
    add_number(facts, "gpu", gpu);
    add_release(facts, "first", gpu ? first_release(gpu) : 0);
    add_release(facts, "last", gpu && gpu < OLDEST_CURRENT_ARCH ? release_last_for(gpu) : 0);
    add_release(facts, "driver", evidence->driver);
    add_number(facts, "cuda", fitting_major(evidence));
}

// A .venv may be uv's without the log showing it. Then pip cannot fetch uv, but it is on PATH.
static const char *uv_install(Arena *arena, const Installer *installer, const char *python) {
    const char *which =
        installer->python
            ? arena_printf(arena, " --python %s", shell_word(arena, installer->shell, python))
            : "";
    if (installer->manager == BY_UV)
        return arena_printf(arena, "uv pip install%s --upgrade", which);
    if (installer->shell == SHELL_POSIX && installer->prefix && strstr(python, ".venv"))
        return arena_printf(arena, "PATH=\"%s/bin:$PATH\" uv pip install%s --upgrade",
                            installer->prefix, which);
    return arena_printf(arena, "%s -m uv pip install --upgrade",
                        shell_program(arena, installer->shell, python));
}

static void add_environment(LogFacts *facts, const Evidence *evidence) {
    const Installer *installer = &evidence->installer;
    const char *python = installer->python   ? installer->python
                         : evidence->windows ? "python"
                                             : "python3";
    add_truth(facts, "conda", is_conda_like(*installer));
    add_truth(facts, "pixi", installer->manager == BY_PIXI);
    add_truth(facts, "uv", installer->manager == BY_UV);
    add_truth(facts, "system_python", evidence->system_python);
    add_truth(facts, "own_build", evidence->own_build);
    add(facts, "python", shell_program(facts->arena, installer->shell, python));
    add(facts, "python_version", evidence->python_version);
    add(facts, "prefix",
        installer->prefix           ? installer->prefix
        : is_conda_like(*installer) ? "$CONDA_PREFIX"
                                    : NULL);
    add(facts, "uv_install", uv_install(facts->arena, installer, python));
}

static void add_framework(LogFacts *facts, const Evidence *evidence, const char *framework) {
    Text env = {.arena = facts->arena};
    for (size_t i = 0; i < COUNT_OF(framework_names); i++) {
        bool is_it = framework && strcmp(framework, framework_names[i]) == 0;
        add_truth(facts, framework_names[i], is_it);
        if (is_it && i < MENDABLE_COUNT && !evidence->windows)
            text_printf(&env, "--for %s", framework);
    }
    if (env.size && release_first_for(evidence->gpu))
        text_printf(&env, " --arch sm_%d", evidence->gpu);
    if (env.size && evidence->installer.python)
        text_printf(&env, " --python %s", evidence->installer.python);
    add(facts, "options", text_string(&env));
    add(facts, "framework", framework);
    add_truth(facts, "vllm", evidence->vllm);
}

LogFacts facts_from(Arena *arena, const Evidence *evidence, const char *framework,
                    const PhraseMatch *match) {
    LogFacts facts = {arena, evidence->installer};
    add(&facts, "1", arena_printf(arena, "%s", match->numbers[0]));
    add(&facts, "2", arena_printf(arena, "%s", match->numbers[1]));
    add_number(&facts, "major", major_of(match->numbers[0]));
    add_machine(&facts, evidence);
    add_environment(&facts, evidence);
    add_framework(&facts, evidence, framework);
    return facts;
}

static const char *facts_value(const LogFacts *facts, const char *name) {
    vec_each (fact, &facts->list)
        if (strcmp(fact->name, name) == 0)
            return fact->value;
    fail(facts->arena->error, MJIT_ERROR_INTERNAL, "internal", "failures.txt: '%s' is no fact",
         name);
    return NULL;
}

static double version_rank(const char *version) {
    char *end;
    double major = (double)strtol(version, &end, 10);
    return 1000 * major + (*end == '.' ? (double)strtol(end + 1, NULL, 10) : 0);
}

// A comparison with a fact that is unknown is false.
static bool test_holds(const LogFacts *facts, const char *test) {
    if (*test == '!')
        return !test_holds(facts, test + 1);
    const char *relation = test + strcspn(test, "<=>");
    const char *value =
        facts_value(facts, arena_printf(facts->arena, "%.*s", (int)(relation - test), test));
    if (!value || !*relation)
        return value != NULL;
    double order = version_rank(value) - version_rank(relation + strspn(relation, "<=>"));
    return strchr(relation, order < 0 ? '<' : order > 0 ? '>' : '=');
}

bool facts_allow(const LogFacts *facts, const char *guard) {
    bool all_hold = true;
    Strings terms = split_list(facts->arena, guard, " ");
    vec_each (term, &terms) {
        bool one_holds = false;
        Strings tests = split_list(facts->arena, *term, "|");
        vec_each (test, &tests)
            one_holds |= test_holds(facts, *test);
        all_hold &= one_holds;
    }
    return all_hold;
}

const char *facts_fill_in(const LogFacts *facts, const char *form) {
    Text text = {.arena = facts->arena};
    for (const char *at = form; *at; at++) {
        bool is_blank = *at == '{' && (at == form || at[-1] != '$');
        size_t length = is_blank ? strcspn(at + 1, "}") : 0;
        if (!is_blank || !at[length + 1]) {
            text_append(&text, at, 1);
            continue;
        }
        const char *value =
            facts_value(facts, arena_printf(facts->arena, "%.*s", (int)length, at + 1));
        if (!value)
            return NULL;
        text_add(&text, value);
        at += length + 1;
    }
    return text_string(&text);
}
