// Exceptions and levels are told by their punctuation and case, so this reads the text as pasted.
#include "doctor/frameworks/log/ending.h"

#include "support/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_LINE = 1000 };

// IndexError is left out, since it is what an empty list of GPUs leads to.
static const char *const plain_errors[] = {
    "AttributeError: ",      "FileNotFoundError: ", "ImportError: ", "KeyError: ",  "NameError: ",
    "ModuleNotFoundError: ", "SyntaxError: ",       "TypeError: ",   "ValueError: "};

static const char *const gpu_words[] = {"cuda", "gpu",    "device", "nvidia", "nvcc",
                                        "dnn",  "blas",   "nvrtc",  "libcu",  "ptx",
                                        "dll",  "kernel", "_C'"};

static const char *const warning_marks[] = {"Warning: ", "WARNING", ": W ", "[W "};

static bool has_any(const char *text, const char *const *words, size_t count, bool in_any_case) {
    for (size_t i = 0; i < count; i++)
        if (in_any_case ? strcasestr(text, words[i]) : strstr(text, words[i]))
            return true;
    return false;
}

static const char *line_text(Arena *arena, const Transcript *transcript, int line) {
    const char *start = transcript->text;
    for (const char *end; line > 1 && (end = strchr(start, '\n')); line--)
        start = end + 1;
    size_t length = strcspn(start, "\n");
    return arena_printf(arena, "%.*s", length < LONGEST_LINE ? (int)length : LONGEST_LINE, start);
}

int ending_unrelated_line(Arena *arena, const Transcript *transcript) {
    int line = 1, last = 0;
    for (const char *at = transcript->text; *at; at++) {
        line += *at == '\n';
        if (*at == 'E' && (starts_with(at, "Error: ") || starts_with(at, "Exception: ")))
            last = line;
    }
    const char *error = last ? line_text(arena, transcript, last) : "";
    if (!has_any(error, plain_errors, COUNT_OF(plain_errors), false) ||
        has_any(error, gpu_words, COUNT_OF(gpu_words), true))
        return 0;
    // The line above is the statement that failed, unless the log was cut down to its messages.
    bool is_gpu_statement =
        last > 1 && !line_is_warning(arena, transcript, last - 1) &&
        has_any(line_text(arena, transcript, last - 1), gpu_words, COUNT_OF(gpu_words), true);
    return is_gpu_statement ? 0 : last;
}

bool line_is_warning(Arena *arena, const Transcript *transcript, int line) {
    const char *text = line_text(arena, transcript, line);
    bool starts_with_level = *text == 'W' && (text[1] == ' ' || isdigit((unsigned char)text[1]));
    return starts_with_level || has_any(text, warning_marks, COUNT_OF(warning_marks), false);
}
