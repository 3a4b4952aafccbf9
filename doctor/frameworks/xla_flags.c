// XLA splits the value at white space, allows quotes only straight after a flag's `=`, stops at the
// first word without a hyphen, and takes a value that starts with none for a file of flags.
#include "doctor/frameworks/xla_flags.h"

#include "cli/finding.h"
#include "doctor/frameworks/frameworks.h"
#include "toolchain/install/shell.h"

#include <stdlib.h>
#include <string.h>

#define DATA_DIR_NAME "xla_gpu_cuda_data_dir"
#define DATA_DIR "--" DATA_DIR_NAME
#define SPACES " \t\r\n"

// What word processors and web pages make of typed characters.
static const struct {
    const char *pasted, *typed, *slip;
} lookalikes[] = {
    {"\u2013", "--", "has an en dash (\u2013) in place of two hyphens"},
    {"\u2014", "--", "has an em dash (\u2014) in place of two hyphens"},
    {"\u2212", "--", "has a minus sign (\u2212) in place of two hyphens"},
    {"\u201c", "\"", "holds curly quotes, which no shell removes"},
    {"\u201d", "\"", "holds curly quotes, which no shell removes"},
    {"\u2018", "'", "holds curly quotes, which no shell removes"},
    {"\u2019", "'", "holds curly quotes, which no shell removes"},
    {"\u00a0", " ", "holds a no-break space"},
};

static void note_slip(XlaFlags *flags, const char *slip, bool is_fatal) {
    if (!flags->slip)
        flags->slip = slip;
    flags->is_fatal |= is_fatal;
}

// A dash counts at the start of a word, and a quote at the edge of a value: inside a path, either
// may be the folder's real name.
static bool is_misplaced(const Text *typed, const char *after, char replacement) {
    char before = typed->size ? typed->data[typed->size - 1] : ' ';
    if (replacement == '-')
        return strchr(SPACES "-\"'", before) && (before != ' ' || *after != ' ');
    return replacement == ' ' ? *after == '-' || !typed->size
                              : strchr(SPACES "=", before) || strchr(SPACES, *after);
}

static const char *retype(Arena *arena, const char *value, XlaFlags *flags) {
    Text typed = {.arena = arena};
    while (*value) {
        size_t i = 0;
        while (i < COUNT_OF(lookalikes) && !starts_with(value, lookalikes[i].pasted))
            i++;
        const char *after = value + (i < COUNT_OF(lookalikes) ? strlen(lookalikes[i].pasted) : 1);
        if (i < COUNT_OF(lookalikes) && is_misplaced(&typed, after, *lookalikes[i].typed)) {
            note_slip(flags, lookalikes[i].slip, !typed.size);
            text_add(&typed, lookalikes[i].typed);
        } else {
            text_append(&typed, value, (size_t)(after - value));
        }
        value = after;
    }
    const char *text = text_string(&typed);
    text += strspn(text, SPACES);
    if (*text != '"' && *text != '\'')
        return text;
    note_slip(flags, "has quotes as part of its value", true);
    const char *inside = without_suffix(arena, text + 1, (char[]){*text, '\0'});
    return inside ? inside : text + 1;
}

// Returns the end of the value that starts at `at`.
static const char *read_value(const char *at, Text *value) {
    if (*at != '"' && *at != '\'') {
        text_append(value, at, strcspn(at, SPACES));
        return at + strcspn(at, SPACES);
    }
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        at += quote == '"' && *at == '\\' && at[1];
        text_append(value, at, 1);
    }
    return at + (*at == quote);
}

static const char *read_data_dir(Arena *arena, const char *at, XlaFlags *flags) {
    if (*at != '=')
        note_slip(flags, "lacks the `=` that must join " DATA_DIR " to its folder", true);
    else if (strchr(SPACES, at[1]))
        note_slip(flags, "has no folder straight after " DATA_DIR "=", false);
    Text value = {.arena = arena};
    at += strspn(at, "=" SPACES);
    if (*at != '-')
        at = read_value(at, &value);
    while (at[strspn(at, SPACES)] && at[strspn(at, SPACES)] != '-') {
        note_slip(flags, "has a folder with a space in its name and no quotes around it", false);
        size_t length = strspn(at, SPACES) + strcspn(at + strspn(at, SPACES), SPACES);
        text_append(&value, at, length);
        at += length;
    }
    flags->meant = value.data;
    return at;
}

XlaFlags xla_flags_read(Arena *arena, const char *variable) {
    XlaFlags flags = {0};
    const char *at = variable_value(variable);
    if (at && *at != '-' && is_file(at))
        at = file_text(arena, at);
    const char *written = at ? at : "";
    at = retype(arena, written, &flags);
    Text others = {.arena = arena};
    while (*(at += strspn(at, SPACES))) {
        size_t hyphens = strspn(at, "-");
        const char *name = at + hyphens, *end = name + strcspn(name, "=" SPACES);
        if (end - name == sizeof DATA_DIR_NAME - 1 && !memcmp(name, DATA_DIR_NAME, end - name)) {
            if (hyphens != 2)
                note_slip(&flags, "needs exactly two hyphens before " DATA_DIR_NAME, true);
            at = read_data_dir(arena, end, &flags);
        } else if (!hyphens && !others.size && !flags.meant && *end != '=') {
            note_slip(&flags, "names a path, but lacks " DATA_DIR "= before it",
                      !path_is_folder(at));
            at = read_value(at, &others);
            flags.meant = others.data;
            others = (Text){.arena = arena};
        } else {
            if (*end == '=')
                end = read_value(end + 1, &(Text){.arena = arena});
            text_printf(&others, "%s%s%.*s", others.size ? " " : "", hyphens ? "--" : "",
                        (int)(end - name), name);
            at = end;
        }
    }
    flags.others = text_string(&others);
    // A slip in a later flag does not hide this one.
    bool is_intact = flags.meant && !flags.is_fatal && !strpbrk(flags.meant, SPACES) &&
                     strstr(written, arena_printf(arena, DATA_DIR "=%s ", flags.meant));
    flags.data_dir = !flags.slip || is_intact ? flags.meant : NULL;
    return flags;
}

// The data directory comes first, where no stray word among the others can hide it.
const char *xla_flags_with(Arena *arena, const XlaFlags *flags, const char *root) {
    Text value = {.arena = arena};
    // Between single quotes a backslash is itself, and cmd keeps track of its own quotes.
    const char *quote = !root[strcspn(root, SPACES)]        ? ""
                        : ON_WINDOWS && !strchr(root, '\'') ? "'"
                                                            : "\"";
    text_printf(&value, DATA_DIR "=%s", quote);
    for (const char *at = root; *at; at++)
        text_printf(&value, "%s%c", *quote == '"' && strchr("\"\\", *at) ? "\\" : "", *at);
    text_printf(&value, "%s%s%s", quote, *flags->others ? " " : "", flags->others);
    return text_string(&value);
}

// `~` and `$NAME`, as a shell would have expanded them but for quotes.
static const char *expand(Arena *arena, const char *path) {
    const char *name = "HOME", *rest = path + 1;
    if (*path == '$') {
        rest += *rest == '{';
        name = arena_printf(arena, "%.*s", (int)strcspn(rest, "}/"), rest);
        rest += strcspn(rest, "/");
    } else if (*path != '~') {
        return path;
    }
    return variable_value(name) ? arena_printf(arena, "%s%s", variable_value(name), rest) : path;
}

const char *libdevice_meant_by(Arena *arena, const char *setting) {
    if (!setting)
        return NULL;
    const char *path = expand(arena, setting);
    if (is_file(path))
        path = path_parent(arena, path);
    Strings found = matching_paths(
        arena, path, "{nvvm/libdevice/,libdevice/,,lib/,../nvvm/libdevice/}libdevice.10.bc");
    if (!found.count)
        return NULL;
    return path_join(arena, path_resolve(arena, path_parent(arena, found.items[0])),
                     "libdevice.10.bc");
}

static const char *mend_line(Arena *arena) {
    return shell_evaluate(arena, host_shell(), "mjit env --for xla");
}

static const char *corrected_line(Arena *arena, const XlaFlags *flags, const char *setting) {
    const char *file = libdevice_meant_by(arena, setting);
    const char *root = file ? without_suffix(arena, file, "/nvvm/libdevice/libdevice.10.bc") : NULL;
    if (!root)
        return mend_line(arena);
    return shell_set(arena, host_shell(), "XLA_FLAGS", xla_flags_with(arena, flags, root));
}

static const char *wrong_with_folder(Arena *arena, const char *folder) {
    if (is_file(folder))
        return "is a file. XLA wants the root above nvvm/libdevice";
    if (strchr("~$", *folder))
        return "was not expanded by the shell, and XLA takes it literally";
    if (!path_is_folder(folder))
        return "does not exist";
    if (path_is_folder(arena_printf(arena, "%s/nvvm/libdevice", folder)))
        return NULL;
    return "has no nvvm/libdevice in it. XLA wants the root above nvvm/";
}

static void add_slip(json_t *findings, const char *severity, const char *message, const char *fix) {
    json_t *finding = add_finding(findings, severity, "override-wrong", message, fix);
    json_object_set_new(finding, "component", json_string("libdevice"));
}

void xla_flags_findings(Arena *arena, const char *fatal_severity, json_t *findings) {
    XlaFlags flags = xla_flags_read(arena, "XLA_FLAGS");
    const char *wrong = flags.meant ? wrong_with_folder(arena, flags.meant) : NULL;
    if (flags.slip)
        add_slip(findings, flags.is_fatal ? fatal_severity : "warning",
                 arena_printf(arena, "XLA_FLAGS %s.", flags.slip),
                 corrected_line(arena, &flags, flags.meant));
    if (wrong)
        add_slip(
            findings, "warning",
            arena_printf(arena, DATA_DIR " in XLA_FLAGS names %s, which %s.", flags.meant, wrong),
            corrected_line(arena, &flags, flags.meant));

    const char *stray = xla_flags_read(arena, "TF_XLA_FLAGS").meant;
    if (stray)
        add_slip(findings, fatal_severity, DATA_DIR " is in TF_XLA_FLAGS; it belongs in XLA_FLAGS.",
                 mend_line(arena));
    if (!flags.meant && (stray = xla_flags_read(arena, "XLA_FLAG").meant))
        add_slip(findings, "warning", "XLA_FLAG is set, but XLA reads XLA_FLAGS, with an S.",
                 corrected_line(arena, &flags, stray));
    if (!flags.meant && (stray = variable_value("CUDA_DIR")))
        add_slip(findings, "warning",
                 "CUDA_DIR is set, but XLA never reads it: in XLA's message it is a placeholder.",
                 corrected_line(arena, &flags, stray));
}
