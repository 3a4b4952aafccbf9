// Reading and printing JSON, which is how reports leave the library and how bundles are stored.
// What is absent, or of another type, reads as empty, so a stored report needs no checks first.
#ifndef MJIT_CLI_JSON_H
#define MJIT_CLI_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// Loops over an array. The outer loop only declares the item.
#define each_item(item, list)                             \
    for (json_t *item = json_null(); item; (item) = NULL) \
        for (size_t item##_index = 0; ((item) = json_array_get(list, item##_index)); item##_index++)

// A string member, or "".
const char *json_text(const json_t *object, const char *key);
bool json_text_is(const json_t *object, const char *key, const char *value);

int64_t json_integer_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
bool json_true_at(const json_t *object, const char *key);

// The first object in `list` whose `key` is `value`, or null.
json_t *json_find(const json_t *list, const char *key, const char *value);

// What a report says of a component of the toolchain, such as "ptxas"; or null.
json_t *report_component(const json_t *report, const char *name);

// As json_string, for any bytes: those that are not UTF-8 become U+FFFD. Null gives JSON's null.
json_t *json_bytes(const char *string);

// Prints one line on standard output, and frees `object`.
void print_json(json_t *object);

#endif
