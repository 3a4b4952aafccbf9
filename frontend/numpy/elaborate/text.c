#include "frontend/numpy/elaborate/text.h"

#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/view.h"
#include "support/print/print.h"
#include "support/utf8.h"

#include <stdlib.h>
#include <string.h>

// A step is about as much memory as this many characters.
enum { CHARACTERS_PER_STEP = 32, WIDEST = 10000 };

static void add_piece(Elaborator *e, Pieces *pieces, Piece piece) {
    if ((piece.value || *piece.text) &&
        spend_steps(e, 1 + strlen(piece.text) / CHARACTERS_PER_STEP))
        vec_push(e->arena, &pieces->all, piece);
}

void add_text(Elaborator *e, Pieces *pieces, const char *text) {
    add_piece(e, pieces, (Piece){text});
}

static void add_string(Elaborator *e, Pieces *pieces, Object string, NodeId when) {
    if (string.kind == VALUE_STRING)
        add_piece(e, pieces, (Piece){string.string, .when = when});
    else
        vec_each (piece, &string.pieces->all)
            add_piece(
                e, pieces,
                (Piece){piece->text, piece->value, piece->length, both_hold(e, when, piece->when)});
}

bool is_choice(Object value) {
    return value.kind == VALUE_STRING || (value.kind == VALUE_TEXT && value.pieces->options.count);
}

Object choice_number(Elaborator *e, Object choice) {
    if (choice.kind == VALUE_TEXT)
        return choice.pieces->number;
    int64_t *number = names_intern(e->arena, &e->choices, choice.string, sizeof *number);
    if (number && !*number)
        *number = e->choices.entries.count;
    return integer_value(number ? *number : 0);
}

bool add_options(Elaborator *e, List *options, Object choice) {
    uint32_t before = options->count;
    List more = choice.kind == VALUE_TEXT ? choice.pieces->options : (List){&choice, 1};
    for (uint32_t i = 0; i < more.count && spend_steps(e, 1 + before / 8); i++) {
        bool is_new = true;
        for (uint32_t known = 0; known < before; known++)
            is_new &= strcmp(options->items[known].string, more.items[i].string) != 0;
        if (is_new)
            vec_push(e->arena, options, string_value(more.items[i].string));
    }
    return options->count > before;
}

Object choice_among(Elaborator *e, List options, Object number) {
    number.exact = false;
    Pieces pieces = {.options = options, .number = number};
    vec_each (option, &options)
        add_string(e, &pieces, *option,
                   as_array(e, binary(e, OP_EQ, number, choice_number(e, *option))).node);
    return text_value(e, &pieces);
}

Object choose_text(Elaborator *e, NodeId condition, Object a, Object b) {
    Pieces pieces = {0};
    if (is_choice(a) && is_choice(b)) {
        add_options(e, &pieces.options, a);
        add_options(e, &pieces.options, b);
        Object chooser = weak_value(e, condition);
        return choice_among(e, pieces.options,
                            select_where(e, chooser, choice_number(e, a), choice_number(e, b)));
    }
    add_string(e, &pieces, a, condition);
    add_string(e, &pieces, b, negated(e, condition));
    return text_value(e, &pieces);
}

// ---- Characters ----

static int character_bytes(const char *at) {
    int bytes = utf8_decode(at, &(uint32_t){0});
    return bytes ? bytes : 1;
}

int64_t count_characters(const char *string) {
    int64_t count = 0;
    for (; *string; string += character_bytes(string))
        count++;
    return count;
}

List characters_of(Elaborator *e, Object string) {
    List characters = {0};
    for (const char *at = as_string(e, string, "this string"); *at && spend_steps(e, 1);
         at += character_bytes(at)) {
        Object character = string_value(arena_printf(e->arena, "%.*s", character_bytes(at), at));
        vec_push(e->arena, &characters, character);
    }
    return characters;
}

// ---- What is known while compiling ----

static bool show_scalar(Text *out, const char *format, Type type, Scalar scalar) {
    mjit_tensor tensor = {.data = &scalar, .type = type};
    return print_formatted(out, format, &tensor);
}

static bool is_known(Elaborator *e, NodeId node) {
    Object value = array_value(e, node);
    return !shape_of(e, value).rank && !type_is(value.type, KIND_COMPLEX) && !is_computed(e, value);
}

// Without `what`, it puts a "?" where it would refuse.
static const char *spell(Elaborator *e, const Pieces *pieces, const char *what) {
    Text text = {.arena = e->arena};
    vec_each (piece, &pieces->all) {
        bool known = (!piece->when || is_known(e, piece->when)) &&
                     (!piece->value || is_known(e, piece->value));
        if (!known && !what) {
            text_add(&text, "?");
        } else if (piece->when && !pin_value(e, array_value(e, piece->when), what).bits) {
            continue;
        } else if (piece->value) {
            Object value = array_value(e, piece->value);
            show_scalar(&text, piece->text, value.type, pin_value(e, value, what));
        } else {
            text_add(&text, piece->text);
        }
    }
    return text_string(&text);
}

Object text_value(Elaborator *e, const Pieces *pieces) {
    vec_each (piece, &pieces->all) {
        if (piece->value || piece->when) {
            const Pieces *copy = arena_copy(e->arena, pieces, sizeof *pieces);
            return copy ? (Object){.kind = VALUE_TEXT, .pieces = copy} : NO_VALUE;
        }
    }
    return string_value(spell(e, pieces, NULL));
}

const char *as_string(Elaborator *e, Object value, const char *what) {
    if (!is_text(value))
        refuse(e, "type-mismatch", "%s must be a string, but this is %s", what, describe(e, value));
    return stopped(e)                   ? ""
           : value.kind == VALUE_STRING ? value.string
                                        : spell(e, value.pieces, what);
}

const char *spelled_out(Elaborator *e, const Pieces *pieces) {
    return spell(e, pieces, NULL);
}

const char *representation(Elaborator *e, Object value) {
    Pieces pieces = {0};
    add_formatted(e, &pieces, value, 'r', "");
    return spell(e, &pieces, NULL);
}

// ---- Numbers ----

static void refuse_format(Elaborator *e, Object value, const char *format) {
    refuse(e, "type-mismatch", "%s cannot have the format '%s'", describe(e, value), format);
}

static const char *wide_digits(Elaborator *e, Integer integer) {
    char digits[48] = "", *at = digits + sizeof digits - 1;
    for (Integer rest = integer; rest; rest /= 10)
        *--at = (char)('0' + abs((int)(rest % 10)));
    return arena_printf(e->arena, "%s%s", integer < 0 ? "-" : "", at);
}

static void add_number(Elaborator *e, Pieces *pieces, Object value, const char *format) {
    if (value.kind == VALUE_LITERAL && value.integer != (int64_t)value.integer &&
        value.integer != (uint64_t)value.integer) {
        if (*format && strcmp(format, "d") != 0)
            add_number(e, pieces, real_value(e, (double)value.integer), format);
        else
            add_text(e, pieces, wide_digits(e, value.integer));
        return;
    }
    Lengths lengths = lengths_of(value);
    NodeId length = lengths.along[0];
    lengths.along[0] = NO_NODE;
    value = as_array(e, with_lengths(e, value, &lengths));
    const Node *node = graph_node(e->graph, value.node);
    Text shown = {.arena = e->arena};
    bool is_complex = type_is(value.type, KIND_COMPLEX);
    bool is_constant = node->op == OP_CONSTANT && !node->shape.rank && !is_complex;
    if (stopped(e))
        return;
    if (node->shape.rank
            ? *format && *format != '!'
            : !show_scalar(&shown, format, value.type, is_constant ? node->constant : (Scalar){0}))
        refuse_format(e, value, format);
    add_piece(e, pieces,
              is_constant ? (Piece){text_string(&shown)} : (Piece){format, value.node, length});
}

// ---- Any value ----

static void add_quoted(Elaborator *e, Pieces *pieces, Object string) {
    if (string.kind == VALUE_TEXT) {
        add_text(e, pieces, "'");
        add_string(e, pieces, string, NO_NODE);
        add_text(e, pieces, "'");
        return;
    }
    static const char special[] = "\\\n\r\t", letters[] = "\\nrt";
    char quote = strchr(string.string, '\'') && !strchr(string.string, '"') ? '"' : '\'';
    Text text = {.arena = e->arena};
    for (const char *at = string.string; *at; at++) {
        const char *escape = strchr(special, *at);
        if (escape || *at == quote)
            text_printf(&text, "\\%c", escape ? letters[escape - special] : quote);
        else if ((uint8_t)*at < ' ')
            text_printf(&text, "\\x%02x", *at);
        else
            text_append(&text, at, 1);
    }
    add_text(e, pieces, arena_printf(e->arena, "%c%s%c", quote, text_string(&text), quote));
}

static void add_container(Elaborator *e, Pieces *pieces, Object container) {
    List items = items_of(e, container);
    const char *opening = container.kind == VALUE_LIST ? "[" : is_keyed(container) ? "{" : "(";
    const char *closing = *opening == '['    ? "]"
                          : *opening == '{'  ? "}"
                          : items.count == 1 ? ",)"
                                             : ")";
    if (is_keys_view(container)) {
        opening = "dict_keys([";
        closing = "])";
    } else if (container.kind == VALUE_SET && !items.count) {
        opening = "set(";
        closing = ")";
    }
    if (!descend(e))
        return;
    add_text(e, pieces, opening);
    for (uint32_t i = 0; i < items.count && !stopped(e); i++) {
        add_text(e, pieces, i ? ", " : "");
        add_formatted(e, pieces, items.items[i], 'r', "");
        if (container.kind != VALUE_DICT)
            continue;
        add_text(e, pieces, ": ");
        add_formatted(e, pieces, dict_get(e, container, items.items[i]), 'r', "");
    }
    add_text(e, pieces, closing);
    e->depth--;
}

// False unless the list holds scalars.
static bool add_buffered(Elaborator *e, Pieces *pieces, Object list) {
    Object array = buffered_array(e, list);
    if (shape_of(e, array).rank != 1)
        return false;
    add_number(e, pieces, array, has_weak_items(list) ? WEAK_LIST_FORMAT : LIST_FORMAT);
    return true;
}

static void add_plainly(Elaborator *e, Pieces *pieces, Object value, bool as_repr) {
    if (value.kind == VALUE_OPTIONAL) {
        Pieces own = {0};
        add_plainly(e, &own, if_present(value), as_repr);
        add_string(e, pieces,
                   choose_text(e, as_array(e, presence_of(value)).node, text_value(e, &own),
                               string_value("None")),
                   NO_NODE);
        return;
    }
    if (is_buffered(value) && add_buffered(e, pieces, value))
        return;
    value = listed(e, value);
    if (is_number(value))
        add_number(e, pieces, value, as_repr && !value.weak ? REPR_FORMAT : "");
    else if (is_text(value) && as_repr)
        add_quoted(e, pieces, value);
    else if (is_text(value))
        add_string(e, pieces, value, NO_NODE);
    else if (is_sequence(value) || is_keyed(value))
        add_container(e, pieces, value);
    else if (value.kind == VALUE_TYPE)
        add_text(
            e, pieces,
            arena_printf(e->arena, as_repr ? "dtype('%s')" : "%s", numpy_name(value.type).text));
    else if (value.kind == VALUE_VARYING || value.kind == VALUE_MODULE)
        as_number(e, value);
    else
        add_text(e, pieces,
                 is_given(value) ? arena_printf(e->arena, "<%s>", describe(e, value)) : "None");
}

// format = [[fill]align][width][.precision]["s"]
static void add_padded(Elaborator *e, Pieces *pieces, Object string, const char *format) {
    const char *at = format, *fill = " ", *text = as_string(e, string, "a string that is padded");
    int lead = character_bytes(at);
    if (at[lead] && strchr("<>^", at[lead])) {
        fill = arena_printf(e->arena, "%.*s", lead, at);
        at += lead;
    }
    char align = strchr("<>^", *at) ? *at++ : '<', *end;
    fill = *at == '0' && at - format < 2 ? "0" : fill;
    unsigned long width = strtoul(at, &end, 10),
                  most = *end == '.' ? strtoul(end + 1, &end, 10) : -1UL;
    if (end[*end == 's'] || width > WIDEST || (*at && strchr("+- ", *at)))
        refuse_format(e, string, format);
    int64_t room = (int64_t)width;
    for (at = text; *at && most > 0; most--, room--)
        at += character_bytes(at);
    int64_t before = align == '>' ? room : align == '^' ? room / 2 : 0;
    for (int64_t i = 0; i < before && !stopped(e); i++)
        add_text(e, pieces, fill);
    add_text(e, pieces, arena_printf(e->arena, "%.*s", (int)(at - text), text));
    for (int64_t i = before; i < room && !stopped(e); i++)
        add_text(e, pieces, fill);
}

// Whether it is one number that is only to be aligned, which can wait until the program runs.
static bool aligns_one_number(const Elaborator *e, const Pieces *pieces, const char *format) {
    const Piece *piece = pieces->all.count == 1 ? pieces->all.items : NULL;
    const Node *node = piece && piece->value ? graph_node(e->graph, piece->value) : NULL;
    format += strchr("<>^", *format) != NULL;
    return node && !node->shape.rank && !*piece->text && type_is(node->type, KIND_ORDERED) &&
           node->type != MJIT_BOOL && !format[strspn(format, "0123456789")];
}

void add_formatted(Elaborator *e, Pieces *pieces, Object value, char conversion,
                   const char *format) {
    Pieces own = {0};
    if (stopped(e))
        return;
    if (value.kind == VALUE_OPTIONAL && *format && !conversion)
        value = require_present(e, value);
    if (value.kind == VALUE_TEXT && is_choice(value) && *format) {
        vec_each (option, &value.pieces->options) {
            Object is_chosen = binary(e, OP_EQ, value.pieces->number, choice_number(e, *option));
            own.all.count = 0;
            add_formatted(e, &own, *option, conversion, format);
            add_string(e, pieces, text_value(e, &own), as_array(e, is_chosen).node);
        }
        return;
    }
    if (is_number(value) && !conversion) {
        // NumPy formats a scalar as Python's number, which shows more digits of an f32.
        add_number(e, pieces,
                   type_is(value.type, KIND_INEXACT) && !shape_of(e, value).rank ? weaken(e, value)
                                                                                 : value,
                   format);
        return;
    }
    add_plainly(e, *format ? &own : pieces, value, conversion == 'r' || conversion == 'a');
    if (!*format)
        return;
    if (aligns_one_number(e, &own, format)) {
        own.all.items->text =
            arena_printf(e->arena, "%s%s", strchr("<>^", *format) ? "" : "<", format);
        add_piece(e, pieces, *own.all.items);
    } else if (conversion || is_text(value)) {
        add_padded(e, pieces, text_value(e, &own), format);
    } else {
        refuse_format(e, value, format);
    }
}
