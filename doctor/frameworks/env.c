// mjit env: works out the settings that mend a framework, and prints them once a second review,
// with them in force, has proved them. Standard output holds nothing but code to evaluate.
#include "cli/finding.h"
#include "doctor/frameworks/mend.h"
#include "support/utf8.h"
#include "toolchain/install/shell.h"

#include <stdlib.h>
#include <string.h>

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

// PowerShell reads a program's output in the legacy code page, so only ASCII arrives whole.
static const char *in_ascii(Arena *arena, const char *line) {
    if (is_ascii(line))
        return line;
    Text escaped = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)line; *at; at++)
        text_printf(&escaped, *at >= 0x80 || strchr("%'", *at) ? "%%%02X" : "%c", *at);
    return arena_printf(arena, "Invoke-Expression ([uri]::UnescapeDataString('%s'))",
                        text_string(&escaped));
}

// On Windows, what PATH holds already is not repeated, and so is safe from the code page.
static void print_for_shell(Arena *arena, Shell shell, const Mend *mend) {
    bool is_plain = true;
    vec_each (setting, &mend->settings) {
        const char *line = strcmp(setting->name, "PATH")
                               ? shell_set(arena, shell, setting->name, setting->value)
                               : shell_put_on_loader_path(arena, shell, mend->folders);
        puts(shell == SHELL_POWERSHELL ? in_ascii(arena, line) : line);
        is_plain &= is_ascii(line);
    }
    if (shell == SHELL_CMD && !is_plain)
        print_note("these settings are in UTF-8, which cmd reads only after `chcp 65001`");
}

// fish splits the value of a variable named *PATH at its colons by itself.
static void print_fish(const Mend *mend) {
    vec_each (setting, &mend->settings) {
        printf("set -gx %s '", setting->name);
        for (const char *at = setting->value; *at; at++)
            printf("%s%c", strchr("'\\", *at) ? "\\" : "", *at);
        puts("';");
    }
}

// A byte that is not UTF-8 becomes the surrogate that Python turns back into it.
static void print_python_string(const char *text) {
    putchar('"');
    while (*text) {
        uint32_t character;
        int length = utf8_decode(text, &character);
        if (!length)
            printf("\\udc%02x", (unsigned char)*text);
        else if (character < ' ')
            printf("\\x%02x", character);
        else
            printf("%s%.*s", strchr("\"\\", *text) ? "\\" : "", length, text);
        text += length ? length : 1;
    }
    putchar('"');
}

static void print_python(const Mend *mend) {
    if (!mend->settings.count)
        return;
    printf("# Run this before the framework is imported.\n%simport os\n\n",
           mend->libraries.count ? "import ctypes\n" : "");
    vec_each (setting, &mend->settings) {
        printf("os.environ[\"%s\"] = ", setting->name);
        print_python_string(setting->value);
        putchar('\n');
    }
    vec_each (library, &mend->libraries) {
        fputs("ctypes.CDLL(", stdout);
        print_python_string(*library);
        puts(", ctypes.RTLD_GLOBAL)");
    }
}

static void print_mend(const Invocation *invocation, const Mend *mend) {
    const char *format = option_value(invocation, "--format");
    Arena *arena = invocation->arena;
    if (!format || strcmp(format, "sh") == 0)
        print_for_shell(arena, host_shell(), mend);
    else if (strcmp(format, "powershell") == 0)
        print_for_shell(arena, SHELL_POWERSHELL, mend);
    else if (strcmp(format, "cmd") == 0)
        print_for_shell(arena, SHELL_CMD, mend);
    else if (strcmp(format, "fish") == 0)
        print_fish(mend);
    else
        print_python(mend);
}

static void print_obstacles(const Review *review) {
    each_item (finding, review->findings)
        if (json_text_is(finding, "severity", "error") ||
            json_text_is(finding, "code", "framework-missing") ||
            json_text_is(finding, "code", "plugin-offered"))
            print_finding(finding, stderr);
}

// A framework that has just been seen to work is left alone, unless some setting of its is amiss.
static bool is_best_left_alone(const Review *review) {
    bool is_amiss = json_find(review->findings, "code", "override-wrong");
    vec_each (search, &review->searches)
        is_amiss |= search->trial.code && !search->is_displaced;
    return review->elsewhere ||
           (!is_amiss && !review_fails(review) && review_proof(review) >= PROOF_COMPILED);
}

// Settings that do not work are not printed, since `eval` would apply them whatever the status.
static bool mend_and_prove(Review *review, const Invocation *invocation) {
    bool worked = !review_fails(review);
    Mend mend = is_best_left_alone(review) ? (Mend){0} : mend_review(review);
    if (failed(invocation->error))
        return false;
    vec_each (setting, &mend.settings)
        setenv(setting->name, setting->value, 1);
    if (mend.settings.count)
        review_again(review);
    if (worked && review_fails(review)) {
        print_note("%s is best left as it is here", review->name);
        return true;
    }
    print_obstacles(review);
    if (review_fails(review)) {
        print_note("settings alone cannot mend %s here", review->name);
        return false;
    }
    print_mend(invocation, &mend);
    fflush(stdout);
    if (mend.settings.count)
        print_note("with these settings: %s", review_verdict(review));
    else
        print_note("%s needs no change here: %s", review->name, review_verdict(review));
    return true;
}

static ExitStatus run_env(Invocation *invocation) {
    Review review;
    bool mended = review_open(&review, invocation, "env") && mend_and_prove(&review, invocation);
    review_close(&review);
    return mended ? EXIT_DONE : EXIT_TOOLCHAIN;
}

static const Option env_options[] = {
    {"--for", "FRAMEWORK", FRAMEWORK_NAMES},
    {"--python", "PATH", "the interpreter that has the framework; the active one by default"},
    {"--format", BY_SYSTEM("sh|fish|python", "powershell|cmd|python"), "the language of the output",
     .closed = true},
    {"--arch", "sm_NN", "the GPU to prepare for, on a machine without it"},
    {"--no-trial", NULL, "judge by mjit's table alone, and do not run the framework"},
    {0}};

#define USAGE_EXAMPLE                                      \
    BY_SYSTEM("Use it as: eval \"$(mjit env --for xla)\"", \
              "Use it as: mjit env --for cupy | Invoke-Expression")

const Command command_env = {
    "env",
    "--for FRAMEWORK [OPTION...]",
    "Print the settings that make another framework find CUDA",
    USAGE_EXAMPLE
    "\nExit status 3 means that a part must be installed; the command for that is printed.",
    {env_options},
    .run = run_env};
