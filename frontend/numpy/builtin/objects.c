// The primitives of Python's own functions and methods. The rest are written over these, in
// library/modules/: builtins.py, and a file for each class.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"
#include "support/utf8.h"

#include <string.h>

// ---- Printing and strings ----

static Object print(Elaborator *e, const Call *call) {
    const Object *arguments = call->arguments;
    Pieces pieces = {0};
    if (is_given(arguments[3]) &&
        (arguments[3].kind != VALUE_MODULE || strncmp(arguments[3].path, "sys.std", 7) != 0))
        return refuse(e, "unsupported", "print() cannot write to a file");
    vec_each (value, arguments[0].list) {
        if (value > arguments[0].list->items)
            add_formatted(e, &pieces, is_given(arguments[1]) ? arguments[1] : string_value(" "),
                          's', "");
        add_formatted(e, &pieces, *value, 's', "");
    }
    add_formatted(e, &pieces, is_given(arguments[2]) ? arguments[2] : string_value("\n"), 's', "");
    print_at_run_time(e, &pieces);
    return NO_VALUE;
}

// str, repr and format.
static Object show(Elaborator *e, const Call *call) {
    Pieces pieces = {0};
    if (call->given[0])
        add_formatted(e, &pieces, call->arguments[0], (char)call->builtin->code,
                      call->given[1] ? as_string(e, call->arguments[1], "a format") : "");
    return text_value(e, &pieces);
}

static Object fill_in(Elaborator *e, const Call *call) {
    return format_with_braces(e, as_string(e, call->arguments[0], "a format"),
                              *call->arguments[1].list, call->arguments[2]);
}

static Object join(Elaborator *e, const Call *call) {
    List items = items_of(e, call->arguments[1]);
    Pieces pieces = {0};
    for (uint32_t i = 0; i < items.count && !stopped(e); i++) {
        if (!is_text(items.items[i]))
            as_string(e, items.items[i], "what is joined");
        if (i)
            add_formatted(e, &pieces, call->arguments[0], 's', "");
        add_formatted(e, &pieces, items.items[i], 's', "");
    }
    return text_value(e, &pieces);
}

static Object split_at(Elaborator *e, const Call *call) {
    const char *at = as_string(e, call->arguments[0], "this string");
    const char *separator = as_string(e, call->arguments[1], "a separator");
    Object parts = sequence_new(e, VALUE_LIST);
    if (!*separator)
        return refuse(e, "arguments", "the separator is empty");
    for (const char *end; (end = strstr(at, separator)) && !stopped(e);
         at = end + strlen(separator))
        sequence_add(e, parts, string_value(arena_printf(e->arena, "%.*s", (int)(end - at), at)));
    sequence_add(e, parts, string_value(at));
    return parts;
}

static Object code_of_character(Elaborator *e, const Call *call) {
    const char *text = as_string(e, call->arguments[0], "a character");
    uint32_t code = 0;
    if (!*text || text[utf8_decode(text, &code)])
        return refuse(e, "type-mismatch", "ord() takes one character");
    return integer_value(code);
}

static Object character_of_code(Elaborator *e, const Call *call) {
    int64_t code = as_integer(e, call->arguments[0], "a character's code");
    Text text = {.arena = e->arena};
    if (code < 1 || code > 0x10ffff)
        return refuse(e, "type-mismatch", "chr() takes a number from 1 to 0x10ffff");
    utf8_append(&text, (uint32_t)code);
    return string_value(text_string(&text));
}

// ---- Containers and iterators ----

static Object append(Elaborator *e, const Call *call) {
    append_item(e, call->arguments[0], storable(e, call->arguments[1]));
    return NO_VALUE;
}

static Object extend(Elaborator *e, const Call *call) {
    List items = items_of(e, call->arguments[1]);
    for (uint32_t i = 0; i < items.count && !stopped(e); i++)
        append_item(e, call->arguments[0], items.items[i]);
    return NO_VALUE;
}

static Object is_buffered_list(Elaborator *e, const Call *call) {
    (void)e;
    return bool_value(is_buffered(call->arguments[0]));
}

static Object reorder(Elaborator *e, const Call *call) {
    return bool_value(reorder_buffer(e, call->arguments[0], call->arguments[1]));
}

static Object add_member(Elaborator *e, const Call *call) {
    dict_set(e, call->arguments[0], call->arguments[1], NO_VALUE);
    return NO_VALUE;
}

// The keys are the dict itself, seen as a set.
static Object keys(Elaborator *e, const Call *call) {
    Object view = call->arguments[0];
    view.kind = VALUE_SET;
    return stopped(e) ? NO_VALUE : view;
}

static Object dict_view(Elaborator *e, const Call *call) {
    Iterator view = {(IteratorKind)call->builtin->code};
    vec_push(e->arena, &view.sources, call->arguments[0]);
    return iterator_value(e, &view);
}

static Object slice(Elaborator *e, const Call *call) {
    const Object *given = call->arguments;
    return slice_value(e, call->given[1] ? given[0] : NO_VALUE, given[call->given[1]], given[2]);
}

static Object iterate(Elaborator *e, const Call *call) {
    Object items = call->arguments[0];
    if (items.kind == VALUE_ITERATOR && items.iterator->kind == ITERATOR_ONCE)
        return items;
    items = take_items(e, items);
    iterable_count(e, items);
    return single_use(e, items);
}

static Object next(Elaborator *e, const Call *call) {
    Object item = call->arguments[1];
    if (!next_item(e, call->arguments[0], &item) && !call->given[1])
        refuse(e, "index", "this iterator has no more items");
    return item;
}

static Object member(Elaborator *e, const Call *call) {
    return attribute(e, call->arguments[0], as_string(e, call->arguments[1], "a name"), false);
}

// ---- Names that Python shares with NumPy ----

static bool holds_only_numbers(Object value) {
    if (is_sequence(value) && !is_buffered(value))
        vec_each (item, value.list)
            if (!is_number(*item))
                return false;
    return true;
}

static bool holds_only_scalars(const Elaborator *e, Object value) {
    if (is_sequence(value))
        vec_each (item, value.list)
            if (shape_of(e, *item).rank)
                return false;
    return !shape_of(e, value).rank;
}

static bool has_keyword(const CallArguments *arguments, const char *name) {
    vec_each (keyword, &arguments->keywords)
        if (strcmp(keyword->name, name) == 0)
            return true;
    return false;
}

// This goes through the whole list, so it must not be asked of every call, such as of append.
static bool are_items(const Elaborator *e, Object value) {
    return !is_number(value) && (value.kind == VALUE_GENERATOR || holds_only_scalars(e, value));
}

// On arrays, and with NumPy's keywords, these are NumPy's.
static bool is_meant_for_python(Elaborator *e, const char *name, const CallArguments *arguments) {
    const List *given = &arguments->positional;
    Object first = given->items[0], all = {.kind = VALUE_TUPLE, .list = (List *)given};
    bool is_plain = !arguments->keywords.count;
    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
        return has_keyword(arguments, "key") || has_keyword(arguments, "default") ||
               (is_plain &&
                (given->count == 1 ? are_items(e, first)
                                   : holds_only_scalars(e, all) &&
                                         (holds_only_numbers(all) || !is_number(given->items[1]))));
    if (strcmp(name, "sum") == 0)
        return has_keyword(arguments, "start") ||
               (is_plain && are_items(e, first) &&
                (given->count == 1 ? holds_only_numbers(first)
                                   : given->count == 2 && (holds_only_numbers(first) ||
                                                           !is_weak_integer(given->items[1]))));
    if (strcmp(name, "any") == 0 || strcmp(name, "all") == 0)
        return is_plain && given->count == 1 && are_items(e, first);
    if (strcmp(name, "round") == 0)
        return is_number(first) && !shape_of(e, first).rank &&
               (is_plain || has_keyword(arguments, "ndigits"));
    return strcmp(name, "pow") == 0 && given->count == 3;
}

const Builtin *pythons_own(Elaborator *e, const Builtin *builtin, const CallArguments *arguments) {
    if (!arguments->positional.count || !is_meant_for_python(e, builtin->name, arguments))
        return builtin;
    const char *name = arena_printf(e->arena, "python_%s", builtin->name);
    return failed(e->arena->error) ? builtin : library_find("builtins", name);
}

const Builtin object_builtins[] = {{"builtins.print", "*values, sep=, end=, file=, flush=", print},
                                   {"builtins.str", "object=", show, 's'},
                                   {"builtins.repr", "object", show, 'r'},
                                   {"builtins.format", "value, format=", show},
                                   {"builtins.ord", "character", code_of_character},
                                   {"builtins.chr", "code", character_of_code},
                                   {"builtins.slice", "start, stop=, step=", slice},
                                   {"builtins.iter", "items", iterate},
                                   {"builtins.next", "iterator, default=", next},
                                   {"builtins.getattr", "object, name", member},
                                   {"str.format", "self, *values, **named", fill_in},
                                   {"str.join", "self, items", join},
                                   {"list.append", "self, item", append},
                                   {"list.extend", "self, items", extend},
                                   {"set.add", "self, item", add_member},
                                   {"dict.keys", "self", keys},
                                   {"dict.values", "self", dict_view, ITERATOR_VALUES},
                                   {"dict.items", "self", dict_view, ITERATOR_ITEMS},
                                   {"builtins._split_at", "string, separator", split_at},
                                   {"builtins._is_buffered", "value", is_buffered_list},
                                   {"builtins._reorder", "items, index", reorder},
                                   {0}};
