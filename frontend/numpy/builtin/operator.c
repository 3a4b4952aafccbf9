// What operators do to Python's own objects: strings, tuples, lists, dicts and sets. Comparing
// their items may give a computed bool, so comparisons are chains of `and` and `or` on weak bools.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"

#include <string.h>

static bool is_surely(Object condition, bool truth) {
    return condition.kind == VALUE_LITERAL && (condition.integer != 0) == truth;
}

static Object both(Elaborator *e, Object a, Object b) {
    return is_surely(a, true) || is_surely(b, false) ? b
           : is_surely(a, false)                     ? a
                                                     : binary(e, OP_AND, a, b);
}

static Object either(Elaborator *e, Object a, Object b) {
    return is_surely(a, false) || is_surely(b, true) ? b
           : is_surely(a, true)                      ? a
                                                     : binary(e, OP_OR, a, b);
}

static Object opposite(Elaborator *e, Object condition) {
    return weak_value(e, negated(e, condition_node(e, condition)));
}

static const char *string_of(Elaborator *e, Object text) {
    return as_string(e, text, "a string that is compared");
}

// ---- Comparisons ----

static bool names_type(Object value) {
    return value.kind == VALUE_TYPE ||
           (value.kind == VALUE_STRING && type_spelled(value.string) != MJIT_NO_TYPE) ||
           (value.kind == VALUE_BUILTIN && type_spelled(value.builtin->name) != MJIT_NO_TYPE);
}

static Object are_equal(Elaborator *e, Object a, Object b);

static Object have_equal_parts(Elaborator *e, Object a, Object b) {
    List left = items_of(e, a), right = items_of(e, b);
    Object equal = bool_value(left.count == right.count);
    if (!descend(e))
        return equal;
    for (uint32_t i = 0; i < left.count && !is_surely(equal, false) && spend_steps(e, 1); i++) {
        Object item = left.items[i];
        equal =
            both(e, equal, is_keyed(a) ? dict_has(e, b, item) : are_equal(e, item, right.items[i]));
        if (a.kind == VALUE_DICT && !is_surely(equal, false))
            equal = both(e, equal, are_equal(e, dict_get(e, a, item), dict_get(e, b, item)));
    }
    e->depth--;
    return equal;
}

static Object are_equal(Elaborator *e, Object a, Object b) {
    if ((a.kind == VALUE_TYPE || b.kind == VALUE_TYPE) && is_given(a) && is_given(b))
        return bool_value((names_type(a) || is_text(a)) && (names_type(b) || is_text(b)) &&
                          as_type(e, a, MJIT_NO_TYPE) == as_type(e, b, MJIT_NO_TYPE));
    if (a.kind == VALUE_ARRAY && a.storage && same_value(a, b))
        return bool_value(true);
    if (is_number(a) && is_number(b))
        return truth_of(e, binary(e, OP_EQ, a, b));
    if (is_choice(a) && is_choice(b) && (a.kind == VALUE_TEXT || b.kind == VALUE_TEXT))
        return binary(e, OP_EQ, choice_number(e, a), choice_number(e, b));
    if (is_text(a) && is_text(b))
        return bool_value(strcmp(string_of(e, a), string_of(e, b)) == 0);
    if (a.kind == VALUE_OPTIONAL && is_given(b))
        return both(e, presence_of(a), are_equal(e, if_present(a), b));
    if (b.kind == VALUE_OPTIONAL && is_given(a))
        return are_equal(e, b, a);
    if (a.kind == b.kind && (is_sequence(a) || is_keyed(a) || a.kind == VALUE_SLICE))
        return a.kind == VALUE_SLICE ? are_equal(e, sequence_of(e, VALUE_TUPLE, *a.list),
                                                 sequence_of(e, VALUE_TUPLE, *b.list))
                                     : have_equal_parts(e, a, b);
    return identical(e, a, b);
}

Object identical(Elaborator *e, Object a, Object b) {
    if (a.kind == VALUE_OPTIONAL || b.kind == VALUE_OPTIONAL) {
        Object optional = a.kind == VALUE_OPTIONAL ? a : b,
               other = a.kind == VALUE_OPTIONAL ? b : a;
        if (!is_given(other))
            return opposite(e, presence_of(optional));
        return both(e, presence_of(optional),
                    identical(e, if_present(optional), require_present(e, other)));
    }
    if (a.kind == VALUE_VARYING || b.kind == VALUE_VARYING)
        return as_number(e, a.kind == VALUE_VARYING ? a : b);
    if (a.kind == VALUE_BUILTIN && b.kind == VALUE_BUILTIN)
        return bool_value(a.builtin == b.builtin && a.receiver == b.receiver);
    if (a.kind == VALUE_MODULE && b.kind == VALUE_MODULE)
        return bool_value(same_value(a, b));
    if (is_number(a) && is_number(b)) {
        if (a.weak && b.weak && a.type == b.type && type_is(a.type, KIND_BITS))
            return binary(e, OP_EQ, a, b);
        if (a.type != b.type || a.weak != b.weak)
            return bool_value(false);
        // Two whole arrays are one object if they have one storage.
        if (!a.storage || !b.storage || ((a.view || b.view) && a.storage == b.storage) ||
            a.storage->partners || b.storage->partners) {
            refuse(e, "unsupported", "mjit cannot tell whether these are one object");
            return advise(e, "write == to compare their values");
        }
    }
    if (a.kind == b.kind &&
        (is_frozen(e, a) || is_frozen(e, b) || (is_table_row(a) && is_table_row(b))) &&
        a.kind != VALUE_TUPLE && a.list != b.list)
        return refuse_varying(e, NULL, "whether these are one object depends on the data");
    return bool_value(a.kind == b.kind &&
                      (a.kind == VALUE_NONE || a.kind == VALUE_ELLIPSIS || same_value(a, b)));
}

// a < b, or a <= b. Sequences compare as words do in a dictionary.
static Object comes_before(Elaborator *e, Object a, Object b, bool or_equal) {
    if (is_number(a) && is_number(b))
        return truth_of(e, binary(e, or_equal ? OP_LE : OP_LT, a, b));
    if (is_text(a) && is_text(b))
        return bool_value(strcmp(string_of(e, a), string_of(e, b)) < or_equal);
    if (a.kind == VALUE_SET && b.kind == VALUE_SET)
        return both(e, call_in_library(e, "set.issubset", (List){(Object[]){a, b}, 2}),
                    bool_value(or_equal || dict_keys(e, a).count < dict_keys(e, b).count));
    if (a.kind != b.kind || !is_sequence(a))
        return refuse(e, "type-mismatch", "%s and %s have no order", describe(e, a),
                      describe(e, b));
    Object before = bool_value(false), tied = bool_value(true);
    uint32_t left = a.list->count, right = b.list->count;
    if (!descend(e))
        return before;
    for (uint32_t i = 0; i < left && i < right && !is_surely(tied, false) && spend_steps(e, 1);
         i++) {
        Object equal = are_equal(e, a.list->items[i], b.list->items[i]);
        if (!is_surely(equal, true))
            before =
                either(e, before,
                       both(e, tied, comes_before(e, a.list->items[i], b.list->items[i], false)));
        tied = both(e, tied, equal);
    }
    e->depth--;
    return either(e, before, both(e, tied, bool_value(left < right + or_equal)));
}

static Object is_in_range(Elaborator *e, Object number, const Iterator *range) {
    Object offset = binary(e, OP_SUB, weaken(e, number), range->start);
    Object position = binary(e, OP_FLOOR_DIV, offset, range->step);
    return both(e, binary(e, OP_EQ, binary(e, OP_MUL, position, range->step), offset),
                both(e, binary(e, OP_LE, integer_value(0), position),
                     binary(e, OP_LT, position, weak_value(e, range->count))));
}

static Object contains(Elaborator *e, Object container, Object wanted) {
    bool is_scalar = is_number(wanted) && !shape_of(e, wanted).rank;
    if (is_text(container))
        return bool_value(strstr(string_of(e, container), string_of(e, wanted)) != NULL);
    if (is_keyed(container) && !is_computed(e, wanted))
        return dict_has(e, container, wanted);
    if (container.kind == VALUE_ARRAY)
        return call_in_library(e, "ndarray.__contains__", (List){(Object[]){container, wanted}, 2});
    if (container.kind == VALUE_ITERATOR && container.iterator->kind == ITERATOR_RANGE && is_scalar)
        return is_in_range(e, wanted, container.iterator);
    if (is_buffered(container))
        return call_in_library(e, "list.__contains__", (List){(Object[]){container, wanted}, 2});
    List items = items_of(e, take_items(e, container));
    Object found = bool_value(false);
    for (uint32_t i = 0; i < items.count && !is_surely(found, true) && spend_steps(e, 1); i++)
        found = either(e, found, are_equal(e, wanted, items.items[i]));
    return found;
}

static Object compare(Elaborator *e, const char *function, Object left, Object right) {
    if (strcmp(function, "equal") == 0)
        return are_equal(e, left, right);
    if (strcmp(function, "not_equal") == 0)
        return opposite(e, are_equal(e, left, right));
    bool or_equal = strstr(function, "_equal");
    if (strncmp(function, "less", strlen("less")) == 0)
        return comes_before(e, left, right, or_equal);
    return strncmp(function, "greater", strlen("greater")) == 0
               ? comes_before(e, right, left, or_equal)
               : NO_VALUE;
}

// ---- Joining and repeating ----

// `times` copies of `first`, and then `last` if it is given.
static Object join(Elaborator *e, Object first, int64_t times, Object last) {
    Pieces pieces = {0};
    Object result = sequence_new(e, is_text(first) ? VALUE_TUPLE : first.kind);
    times = times > 0 ? times : 0;
    for (int64_t i = 0; i - is_given(last) < times && spend_steps(e, 1); i++) {
        Object part = i < times ? first : last;
        if (is_text(part))
            add_formatted(e, &pieces, part, 's', "");
        else
            vec_each (item, part.list)
                sequence_add(e, result, *item);
    }
    return is_text(first) ? text_value(e, &pieces) : result;
}

// A list that meets one of NumPy's values becomes an array, but Python's numbers leave it a list.
static bool is_arithmetic(Object number, Object other) {
    return is_number(number) && (is_number(other) || (is_sequence(other) && !number.weak));
}

Object python_operator(Elaborator *e, const char *function, Object left, Object right) {
    if (strcmp(function, "in") == 0)
        return contains(e, right, left);
    if (is_number(left) && is_number(right))
        return NO_VALUE;
    if (is_text(left) && strcmp(function, "mod") == 0)
        return format_with_percent(e, as_string(e, left, "a format"), right);
    if (strcmp(function, "multiply") == 0 && is_number(left) != is_number(right)) {
        Object count = is_number(left) ? left : right, items = is_number(left) ? right : left;
        if ((is_sequence(items) || is_text(items)) && type_is(count.type, KIND_BITS) &&
            !shape_of(e, count).rank)
            return join(e, items, as_integer(e, count, "a count"), NO_VALUE);
    }
    if (is_arithmetic(left, right) || is_arithmetic(right, left))
        return NO_VALUE;
    if (strcmp(function, "add") == 0 &&
        ((is_sequence(left) && left.kind == right.kind) || (is_text(left) && is_text(right))))
        return join(e, left, 1, right);
    const char *method = arena_printf(e->arena, "%s.__%s__", class_name(left), function);
    if (is_keyed(left) && library_find(NULL, method))
        return call_in_library(e, method, (List){(Object[]){left, right}, 2});
    // A list has no order against a number, so that can only be meant for its elements.
    bool is_for_elements = is_number(left) != is_number(right) && strcmp(function, "equal") != 0 &&
                           strcmp(function, "not_equal") != 0;
    bool is_array = shape_of(e, left).rank || shape_of(e, right).rank;
    return is_for_elements || is_array ? NO_VALUE : compare(e, function, left, right);
}

Object item_at(Elaborator *e, Object subject, Object index) {
    if (stopped(e))
        return NO_VALUE;
    if (subject.kind == VALUE_DICT)
        return dict_get(e, subject, index);
    // An alias of a type, as in Callable[[float], float], is only for annotations.
    if (subject.kind == VALUE_MODULE && strstr(subject.path, "typing"))
        return subject;
    if (is_buffered(subject))
        return buffered_item(e, subject, index);
    if (subject.kind == VALUE_BUILTIN && takes_subscript(subject.builtin))
        return call_in_library(e, subject.builtin->name, (List){&index, 1});
    if (!is_text(subject))
        return index_value(e, subject, index);
    Object characters = sequence_of(e, VALUE_TUPLE, characters_of(e, subject));
    List picked = items_or_one(e, index_value(e, characters, index));
    Pieces pieces = {0};
    vec_each (character, &picked)
        add_formatted(e, &pieces, *character, 's', "");
    return text_value(e, &pieces);
}
