// The functions that are written in the language itself, in frontend/numpy/library/. The build
// embeds their text with a table of where each starts, so a program parses only those that it uses.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/syntax/parser.h"
#include "support/embed.h"

#include <string.h>

extern const char library_text[];
EMBED(library_text, LIBRARY_TEXT);

const Builtin library_builtins[] = {
#include LIBRARY_ROWS
    {0}};

const Builtin *library_find(const char *module, const char *name) {
    size_t length = module ? strlen(module) : 0;
    const char *first = module ? module : name;
    for (const Builtin *entry = library_builtins; entry->name; entry++)
        if (entry->name[0] == *first &&
            (!module ||
             (strncmp(entry->name, module, length) == 0 && entry->name[length] == '.')) &&
            strcmp(entry->name + length + (module != NULL), name) == 0)
            return entry;
    return NULL;
}

// A definition ends before the next line that is not indented and closes no bracket.
static size_t definition_length(const char *text) {
    const char *end = strchr(text, '\n');
    while (end[1] && strchr(" \n)]}", end[1]))
        end = strchr(end + 1, '\n');
    return (size_t)(end - text);
}

static const Expression *parsed(Elaborator *e, const Builtin *entry) {
    Arena *arena = e->library->arena;
    Block *block = names_intern(arena, &e->library->trees, entry->name, sizeof(Block));
    if (block && !block->count) {
        int length = (int)definition_length(entry->definition);
        Source source = {entry->name, arena_printf(arena, "%.*s", length, entry->definition)};
        parse_source(arena, &source, block);
    }
    return stopped(e) ? NULL : block->items[0].value;
}

// The value is made afresh each time, since a loop may take back the nodes of an earlier one.
Object library_value(Elaborator *e, const Builtin *entry) {
    const Expression *expression = parsed(e, entry);
    Scope *caller = e->scope, *empty = scope_new(e, NULL);
    if (!expression || !empty)
        return NO_VALUE;
    const char *outer = e->library_call;
    e->library_call = entry->name;
    e->scope = empty;
    Object value = evaluate(e, expression);
    e->scope = caller;
    e->library_call = outer;
    return value;
}

bool library_defines_function(const Builtin *entry) {
    return strncmp(entry->definition, "def ", 4) == 0;
}

const char *library_signature(Elaborator *e, const Builtin *entry) {
    Text signature = {.arena = e->arena};
    const char *at = strchr(entry->definition, '(') + 1;
    for (const char *end = strstr(at, "):\n"); at < end; at++) {
        if (*at != '\n') {
            text_append(&signature, at, 1);
            continue;
        }
        at += strspn(at + 1, " ");
        text_add(&signature, signature.size && at + 1 < end ? " " : "");
    }
    return text_string(&signature);
}

Object call_on_behalf(Elaborator *e, const char *function, const char *helper, List arguments) {
    const char *outer = e->library_call;
    e->library_call = outer ? outer : function;
    Object result = call_in_library(e, helper, arguments);
    e->library_call = outer;
    return result;
}

bool takes_subscript(const Builtin *builtin) {
    static const char parameters[] = "(subscript)";
    return builtin->definition &&
           strncmp(strchr(builtin->definition, '('), parameters, strlen(parameters)) == 0;
}

// ---- What the library needs that the language lacks ----

static Object pinned(Elaborator *e, const Call *call) {
    return integer_value(as_integer(e, call->arguments[0], "this argument"));
}

static Object literal_test(Elaborator *e, const Call *call) {
    Object value = call->arguments[0];
    return bool_value(
        value.kind == VALUE_LITERAL ||
        (value.kind == VALUE_ARRAY && graph_node(e->graph, value.node)->op == OP_CONSTANT));
}

static Object known_test(Elaborator *e, const Call *call) {
    return bool_value(!is_computed(e, call->arguments[0]));
}

static Object greatest(Elaborator *e, const Call *call) {
    Object length = call->arguments[0];
    return is_computed(e, length)
               ? weak_size(e, greatest_extent(e, index_node(e, length, "a size")))
               : length;
}

static Object stage(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    Node node = *graph_node(e->graph, array.node);
    if (node.op != OP_CONCAT)
        return array;
    node.is_stage = true;
    return array_value(e, graph_add(e->graph, &node));
}

static Object named(Elaborator *e, const Call *call) {
    Object tuple = sequence_of(e, VALUE_TUPLE, items_of(e, call->arguments[1]));
    tuple.fields = as_string(e, call->arguments[0], "the names");
    return stopped(e) ? NO_VALUE : tuple;
}

const Builtin support_builtins[] = {
    {"_pinned", "n", pinned},               // compiles an integer in
    {"_is_literal", "value", literal_test}, // a test of this number would leave no guard
    {"_is_known", "value", known_test},     // this scalar can be known while compiling
    {"_greatest", "length", greatest},      // bounds a length that may be computed
    {"_stage", "a", stage},                 // has the planner store what has just been stacked
    {"_named", "fields, items", named},     // makes a named tuple
    {0}};
