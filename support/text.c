#include "support/text.h"

#include "support/system/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Text *text, size_t more) {
    if (text->size + more < text->capacity)
        return true;
    size_t capacity = 2 * text->capacity + more + 1;
    char *data = arena_alloc(text->arena, capacity, 1);
    if (!data)
        return false;
    if (text->size)
        memcpy(data, text->data, text->size);
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_append(Text *text, const void *bytes, size_t size) {
    if (!size || !reserve(text, size))
        return;
    memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_add_item(Text *text, const char *separator, const char *item) {
    text_add(text, text->size ? separator : "");
    text_add(text, item);
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    void *previous = locale_set_plain();
    va_list again;
    va_copy(again, arguments);
    char small[256];
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size >= 0 && (size_t)size < sizeof small)
        text_append(text, small, (size_t)size);
    else if (size > 0 && reserve(text, (size_t)size))
        text->size += (size_t)vsnprintf(text->data + text->size, (size_t)size + 1, format, again);
    va_end(again);
    locale_restore(previous);
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

const char *arena_printf(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return text_string(&text);
}

void buffer_printf(char *buffer, size_t size, const char *format, ...) {
    void *previous = locale_set_plain();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    locale_restore(previous);
}

Strings split_list(Arena *arena, const char *list, const char *separators) {
    Strings parts = {0};
    while (list && *(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        vec_push(arena, &parts, arena_printf(arena, "%.*s", (int)length, list));
        list += length;
    }
    return parts;
}

const char *hex_encode(Arena *arena, Bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    Text text = {.arena = arena};
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        text_append(&text, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    return text_string(&text);
}

Bytes hex_decode(Arena *arena, const char *digits) {
    size_t size = strspn(digits, "0123456789abcdef") / 2;
    char *bytes = arena_new(arena, char, size + 1);
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    return (Bytes){bytes, bytes ? size : 0};
}
