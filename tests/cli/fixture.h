// What the tests of the data parsers share.
#ifndef MJIT_TESTS_CLI_FIXTURE_H
#define MJIT_TESTS_CLI_FIXTURE_H

#include "support/print/print.h"
#include "tests/harness/shell.h"

#define BYTES(literal) {literal, sizeof(literal) - 1}

static Error error;
static Arena arena = {.error = &error};
static Storage storage = {&arena};

static inline void fixture_begin(void) {
    error_clear(&error);
}

static inline void fixture_end(void) {
    storage_free(&storage);
    arena_free(&arena);
}

static inline Bytes bytes_of(const char *text) {
    return (Bytes){text, strlen(text)};
}

// Type, shape and the elements in memory order: "i64[2] 1 2".
static inline const char *flat(const mjit_tensor *array) {
    Text text = {.arena = &arena};
    text_add(&text, array_describe(&arena, array));
    for (int64_t i = 0; i < array_count(array); i++)
        text_printf(&text, " %s", spell_element(array->type, array_get(array, i)).text);
    return text_string(&text);
}

#endif
