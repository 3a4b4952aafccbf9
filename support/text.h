// A growing string in an arena. After running out of memory it stays valid, but incomplete.
#ifndef MJIT_SUPPORT_TEXT_H
#define MJIT_SUPPORT_TEXT_H

#include "support/vec.h"

#include <stdarg.h>
#include <string.h>

// Borrowed bytes. Where they are text, a zero follows that `size` does not count.
typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

typedef VEC(const char *) Strings;

// Ready to use once `arena` is set and the rest is zero.
typedef struct Text {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t size);
void text_add(Text *text, const char *string);

// Adds an item to a list, with `separator` before all but the first.
void text_add_item(Text *text, const char *separator, const char *item);

// Formats in the C locale, whatever the host's is.
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list arguments);

// Never null.
const char *text_string(const Text *text);

// A formatted string in the arena; never null.
const char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

// As snprintf in the C locale.
void buffer_printf(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);

// As strtod and strtof in the C locale. Each system's host.c has them.
double text_to_double(const char *string, char **end);
float text_to_float(const char *string, char **end);

static inline bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

// The parts of `list` between any of `separators`, leaving out empty ones. `list` may be null.
Strings split_list(Arena *arena, const char *list, const char *separators);

// Two lower-case digits for each byte.
const char *hex_encode(Arena *arena, Bytes bytes);
Bytes hex_decode(Arena *arena, const char *digits);

#endif
