// The parser's view of the tokens, its errors, and the rules for single tokens.
#include "frontend/numpy/syntax/parser.h"

#include <string.h>

static const char *const keywords[] = {
    "and",    "as",   "assert", "break", "continue", "def",    "elif",   "else",    "False", "for",
    "from",   "if",   "import", "in",    "is",       "lambda", "None",   "not",     "or",    "pass",
    "return", "True", "while",  "raise", "with",     "del",    "global", "nonlocal"};

typedef struct Lacking {
    const char *token, *message, *fix;
} Lacking;

static const Lacking lacking[] = {
    {"class", "mjit has no classes", "write functions with 'def' that take and return arrays"},
    {"try", "mjit has no 'try': an error ends the program", "test for the case with 'if'"},
    {"yield", "mjit has no 'yield'", "return a list, or a generator expression"},
    {"&&", "'&&' is not an operator", "write (a) & (b)"},
    {"||", "'||' is not an operator", "write (a) | (b)"},
    {"!", "'!' is not an operator", "write ~a"},
    {"?", "'?' is not an operator", "write where(condition, a, b)"},
};

const Token *parser_peek(const Parser *parser) {
    static const Token end = {.kind = TOKEN_END, .text = ""};
    return failed(parser->arena->error) ? &end : parser->next;
}

const Token *parser_advance(Parser *parser) {
    const Token *token = parser_peek(parser);
    if (token->kind != TOKEN_END)
        parser->next++;
    return token;
}

bool parser_at(const Parser *parser, const char *text) {
    const Token *token = parser_peek(parser);
    return token->kind != TOKEN_STRING && token->text[0] == text[0] &&
           strcmp(token->text, text) == 0;
}

bool parser_accept(Parser *parser, const char *text) {
    return parser_at(parser, text) && parser_advance(parser);
}

void parser_expect(Parser *parser, const char *text) {
    if (!parser_accept(parser, text))
        parser_reject_token(parser, arena_printf(parser->arena, "'%s'", text));
}

static const Lacking *lacking_at(const Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        if (parser_at(parser, lacking[i].token))
            return &lacking[i];
    return NULL;
}

bool parser_at_name(const Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (parser_at(parser, keywords[i]))
            return false;
    return parser_peek(parser)->kind == TOKEN_NAME && !lacking_at(parser);
}

Span parser_span_from(const Parser *parser, uint32_t begin) {
    return (Span){begin, failed(parser->arena->error) ? begin : parser->next[-1].span.end};
}

void parser_reject(Parser *parser, Span span, const char *message, const char *fix) {
    source_fail(parser->source, parser->arena, span, "syntax", message, fix);
}

void parser_unsupported(Parser *parser, Span span, const char *message, const char *fix) {
    source_fail(parser->source, parser->arena, span, "unsupported", message, fix);
}

void parser_reject_token(Parser *parser, const char *expected) {
    const Token *token = parser_peek(parser);
    const Lacking *feature = lacking_at(parser);
    if (feature) {
        parser_unsupported(parser, token->span, feature->message, feature->fix);
        return;
    }
    const char *found = token->kind == TOKEN_END       ? "the end of the program"
                        : token->kind == TOKEN_NEWLINE ? "the end of the line"
                        : token->kind == TOKEN_STRING
                            ? "a string"
                            : arena_printf(parser->arena, "'%s'", token->text);
    parser_reject(parser, token->span,
                  arena_printf(parser->arena, "expected %s, but found %s", expected, found), NULL);
}

bool parser_descend(Parser *parser) {
    if (parser->nesting == MAX_NESTING)
        return source_fail(
            parser->source, parser->arena, parser_peek(parser)->span, "limit",
            arena_printf(parser->arena, "this is nested more than %d deep", MAX_NESTING),
            "give the inner parts names, in statements of their own");
    parser->nesting++;
    return true;
}

Expression *parser_new(Parser *parser, ExpressionKind kind, Span span) {
    Expression *expression = arena_new(parser->arena, Expression, 1);
    if (!expression)
        expression = &parser->placeholder;
    *expression = (Expression){.kind = kind, .span = span, .focus = span, .text = ""};
    return expression;
}

void parser_add(Parser *parser, Expression *parent, const Expression *item) {
    vec_push(parser->arena, &parent->items, item);
}

Expression *parser_string(Parser *parser, const char *text, Span span) {
    Expression *string = parser_new(parser, EXPRESSION_STRING, span);
    string->text = text;
    return string;
}

Expression *parser_name(Parser *parser, const char *text, Span span) {
    Expression *name = parser_new(parser, EXPRESSION_NAME, span);
    name->text = text;
    return name;
}

Expression *parse_name(Parser *parser) {
    if (!parser_at_name(parser))
        parser_reject_token(parser, "a name");
    const Token *token = parser_advance(parser);
    return parser_name(parser, token->text, token->span);
}

// False if it is no integer, or too large for one.
static bool read_integer(const char *text, Integer *value) {
    int marker = text[0] == '0' ? text[1] | 0x20 : 0;
    int base = marker == 'x' ? 16 : marker == 'o' ? 8 : marker == 'b' ? 2 : 10;
    const char *digits = base == 10 ? text : text + 2;
    *value = 0;
    for (const char *at = digits; *at; at++) {
        int digit = *at > '9' ? (*at | 0x20) - 'a' + 10 : *at - '0';
        if (digit < 0 || digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return *digits != '\0';
}

// number = integer | float | (integer | float) "j"
Expression *parse_number(Parser *parser) {
    const Token *token = parser_advance(parser);
    Expression *number = parser_new(parser, EXPRESSION_INTEGER, token->span);
    if (read_integer(token->text, &number->integer))
        return number;
    char *rest;
    number->real = text_to_double(token->text, &rest);
    number->kind = (*rest | 0x20) == 'j' ? EXPRESSION_IMAGINARY : EXPRESSION_FLOAT;
    if (rest[number->kind == EXPRESSION_IMAGINARY] || strpbrk(token->text, "xX"))
        parser_reject(parser, token->span,
                      arena_printf(parser->arena, "'%s' is not a number", token->text),
                      "a product needs its '*', as in 2 * x; a type is given as in f32(2.5)");
    return number;
}
