#include "cli/json.h"

#include "support/json.h"

#include <string.h>

const char *json_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool json_text_is(const json_t *object, const char *key, const char *value) {
    return strcmp(json_text(object, key), value) == 0;
}

int64_t json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

double json_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

bool json_true_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

json_t *json_find(const json_t *list, const char *key, const char *value) {
    each_item (item, list)
        if (json_text_is(item, key, value))
            return item;
    return NULL;
}

json_t *report_component(const json_t *report, const char *name) {
    return json_object_get(json_object_get(report, "components"), name);
}

json_t *json_bytes(const char *string) {
    Error error = {0};
    Arena arena = {.error = &error};
    Text text = {.arena = &arena};
    write_json_string(&text, NULL, string);
    json_t *value = json_loads(text_string(&text), JSON_DECODE_ANY, NULL);
    arena_free(&arena);
    return value;
}

void print_json(json_t *object) {
    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(object);
}
