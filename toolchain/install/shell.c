#include "toolchain/install/shell.h"

#include "support/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// cmd defines PROMPT for its children, and PowerShell does not.
Shell host_shell(void) {
    return !ON_WINDOWS ? SHELL_POSIX : getenv("PROMPT") ? SHELL_CMD : SHELL_POWERSHELL;
}

static const char *powershell_string(Arena *arena, const char *word) {
    Text quoted = {.arena = arena};
    for (const char *at = word; *at; at++) {
        // To PowerShell, the four curly single quotes are quotes too.
        bool is_curly = starts_with(at, "\xe2\x80") && at[2] && strchr("\x98\x99\x9a\x9b", at[2]);
        text_append(&quoted, at, is_curly ? 3 : *at == '\'');
        text_append(&quoted, at, 1);
    }
    return arena_printf(arena, "'%s'", text_string(&quoted));
}

const char *shell_word(Arena *arena, Shell shell, const char *word) {
    if (shell == SHELL_POSIX)
        return shell_quote(arena, word);
    const char *at = word;
    while (*at && (isalnum((unsigned char)*at) || strchr("-_./\\:=+", *at)))
        at++;
    if (*word && !*at)
        return word;
    return shell == SHELL_CMD ? arena_printf(arena, "\"%s\"", word)
                              : powershell_string(arena, word);
}

const char *shell_words(Arena *arena, Shell shell, const char *words) {
    Text quoted = {.arena = arena};
    char *rest = arena_string(arena, words);
    for (const char *word; (word = strsep(&rest, " "));)
        text_add_item(&quoted, " ", shell_word(arena, shell, word));
    return text_string(&quoted);
}

// PowerShell prints a quoted word, unless it is told to call it.
const char *shell_program(Arena *arena, Shell shell, const char *path) {
    const char *word = shell_word(arena, shell, path);
    return shell == SHELL_POWERSHELL && *word == '\'' ? arena_printf(arena, "& %s", word) : word;
}

const char *shell_set(Arena *arena, Shell shell, const char *variable, const char *value) {
    if (shell == SHELL_POWERSHELL)
        return arena_printf(arena, strchr(variable, '.') ? "${env:%s} = %s" : "$env:%s = %s",
                            variable, powershell_string(arena, value));
    if (shell == SHELL_CMD)
        return arena_printf(arena, "set \"%s=%s\"", variable, value);
    return arena_printf(arena, "export %s=%s", variable, shell_quote(arena, value));
}

const char *shell_unset(Arena *arena, Shell shell, const char *variable) {
    if (shell == SHELL_CMD)
        return shell_set(arena, shell, variable, "");
    return arena_printf(arena, shell == SHELL_POWERSHELL ? "$env:%s = $null" : "unset %s",
                        variable);
}

const char *shell_evaluate(Arena *arena, Shell shell, const char *command) {
    if (shell == SHELL_CMD)
        return arena_printf(arena, "for /f \"usebackq delims=\" %%l in (`%s`) do @call %%l",
                            command);
    return arena_printf(
        arena, shell == SHELL_POWERSHELL ? "(%s) | Invoke-Expression" : "eval \"$(%s)\"", command);
}

const char *shell_put_on_loader_path(Arena *arena, Shell shell, const char *folder) {
    if (shell == SHELL_CMD)
        return shell_set(arena, shell, "PATH", arena_printf(arena, "%s;%%PATH%%", folder));
    if (shell == SHELL_POWERSHELL)
        return arena_printf(arena, "%s + $env:PATH",
                            shell_set(arena, shell, "PATH", arena_printf(arena, "%s;", folder)));
    return arena_printf(arena, "%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                        shell_set(arena, shell, "LD_LIBRARY_PATH", folder));
}

const char *shell_comments(Arena *arena, Shell shell, const char *fix) {
    if (shell != SHELL_CMD)
        return fix;
    Text words = {.arena = arena};
    for (const char *at = fix; *at; at++)
        if (*at == '#' && (at == fix || at[-1] == '\n'))
            text_add(&words, "rem");
        else if (*at == '#' && at[-1] == ' ' && at[1] == ' ')
            text_add(&words, "& rem");
        else
            text_append(&words, at, 1);
    return text_string(&words);
}
