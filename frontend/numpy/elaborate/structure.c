// Describes outputs as Python would see them: as sequences with arrays and numbers inside, some of
// which are one and the same. A host needs that to call a function of the program for its own
// caller. docs/report.md has the format.
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/view.h"
#include "support/json.h"

typedef struct Outline {
    Elaborator *e;
    Text *json;
    List numbered; // the numbers and lists so far, to which a later one may refer
} Outline;

// Writes a reference if the value has appeared before, and otherwise gives it the next number.
static bool refer_back(Outline *outline, Object value) {
    for (uint32_t i = 0; i < outline->numbered.count; i++) {
        if (!same_value(outline->numbered.items[i], value))
            continue;
        write_json_string(outline->json, "kind", "same");
        write_json_integer(outline->json, "as", i);
        return true;
    }
    if (outline->numbered.count == 2 * (MAX_INPUTS + MAX_OUTPUTS)) {
        refuse(outline->e, "limit", "a program may have at most %d outputs", MAX_OUTPUTS);
        advise(outline->e, "stack outputs of one shape into one array");
    }
    vec_push(outline->e->arena, &outline->numbered, value);
    return false;
}

static void write_number(Outline *outline, Object value) {
    const Elaborator *e = outline->e;
    const Node *node = value.kind == VALUE_ARRAY ? graph_node(e->graph, value.node) : NULL;
    bool is_input = node && node->op == OP_INPUT && !has_lengths(value);
    write_json_string(outline->json, "kind", value.weak ? "number" : "array");
    write_json_integer(outline->json, "rank", node ? node->shape.rank : 0);
    write_json_bool(outline->json, "has_computed_shape", has_lengths(value));
    write_json_string(outline->json, "input",
                      is_input ? e->sizes->arguments[node->argument].name : NULL);
}

static void write_constant(Outline *outline, Object value) {
    write_json_string(outline->json, "kind", "constant");
    if (value.kind == VALUE_LITERAL && value.type == MJIT_BOOL)
        write_json_bool(outline->json, "value", value.integer != 0);
    else if (value.kind == VALUE_LITERAL)
        write_json_integer(outline->json, "value", (int64_t)value.integer);
    else
        write_json_string(outline->json, "value", value.kind == VALUE_STRING ? value.string : NULL);
}

static bool is_constant(Object value) {
    return value.kind == VALUE_NONE || value.kind == VALUE_STRING ||
           (value.kind == VALUE_LITERAL && value.integer == (int64_t)value.integer);
}

static void write_value(Outline *outline, const char *key, Object value);

static void write_items(Outline *outline, const char *key, List items) {
    write_json_array(outline->json, key);
    vec_each (item, &items)
        write_value(outline, NULL, *item);
    write_json_array_end(outline->json);
}

static void write_dict(Outline *outline, Object dict) {
    List keys = dict_keys(outline->e, dict);
    vec_each (key, &keys)
        if (!is_constant(*key))
            refuse(outline->e, "unsupported",
                   "a dict that leaves the program cannot have %s as a key",
                   describe(outline->e, *key));
    write_json_string(outline->json, "kind", "dict");
    write_items(outline, "keys", keys);
    write_items(outline, "items", dict_values(outline->e, dict));
}

static void write_members(Outline *outline, Object value) {
    if (is_constant(value)) {
        write_constant(outline, value);
    } else if (value.kind == VALUE_SIZE || value.kind == VALUE_ARRAY) {
        if (!refer_back(outline, value))
            write_number(outline, value);
    } else if (value.kind == VALUE_TUPLE || value.kind == VALUE_LIST ||
               value.kind == VALUE_GENERATOR) {
        if (value.kind == VALUE_LIST && refer_back(outline, value))
            return;
        write_json_string(outline->json, "kind", value.kind == VALUE_LIST ? "list" : "tuple");
        write_items(outline, "items", items_of(outline->e, value));
    } else if (value.kind == VALUE_DICT) {
        if (!refer_back(outline, value))
            write_dict(outline, value);
    } else {
        write_json_string(outline->json, "kind", "other");
        write_json_string(outline->json, "what", describe(outline->e, value));
    }
}

static void write_value(Outline *outline, const char *key, Object value) {
    if (!spend_steps(outline->e, 1) || !descend(outline->e))
        return;
    write_json_object(outline->json, key);
    value = is_buffered(value) ? value : listed(outline->e, value);
    if (value.kind == VALUE_TEXT)
        value = string_value(as_string(outline->e, value, "a string that leaves the program"));
    write_members(outline, refreshed(outline->e, value));
    write_json_object_end(outline->json);
    outline->e->depth--;
}

void write_structure(Elaborator *e, Text *json) {
    Outline outline = {e, json};
    write_json_object(json, "outputs");
    vec_each (output, &e->script->outputs) {
        point_at_span(e, output->span);
        write_value(&outline, output->name, read_name(e, output->variable));
    }
    write_json_object_end(json);
}
