// A recursive-descent parser, with each function's grammar rule above it. After an error the only
// token is the end of the text, so every loop stops and the rules need no checks of their own.
#ifndef MJIT_FRONTEND_NUMPY_SYNTAX_PARSER_H
#define MJIT_FRONTEND_NUMPY_SYNTAX_PARSER_H

#include "frontend/numpy/syntax/lexer.h"
#include "frontend/numpy/syntax/tree.h"

enum { MAX_NESTING = 100 };

// Fills `program` with the top-level statements.
bool parse_source(Arena *arena, const Source *source, Block *program);

// ---- What the parser's files share ----

typedef struct Parser {
    Arena *arena;
    const Source *source;
    const Token *next;
    int nesting;
    bool in_block, in_function, in_loop;
    Expression placeholder; // stands in when memory runs out
} Parser;

const Token *parser_peek(const Parser *parser);
const Token *parser_advance(Parser *parser);
bool parser_at(const Parser *parser, const char *text);
bool parser_accept(Parser *parser, const char *text);
void parser_expect(Parser *parser, const char *text);
bool parser_at_name(const Parser *parser);

// From `begin` to the end of the last token taken.
Span parser_span_from(const Parser *parser, uint32_t begin);

void parser_reject(Parser *parser, Span span, const char *message, const char *fix);
// The same for what is right in Python, but which mjit lacks.
void parser_unsupported(Parser *parser, Span span, const char *message, const char *fix);
// Says what was expected, unless the next token is a piece of Python or C that mjit lacks.
void parser_reject_token(Parser *parser, const char *expected);

// False, with an error, at the limit. Otherwise the caller decrements `nesting` when it is done.
bool parser_descend(Parser *parser);

Expression *parser_new(Parser *parser, ExpressionKind kind, Span span);
void parser_add(Parser *parser, Expression *parent, const Expression *item);

Expression *parser_name(Parser *parser, const char *text, Span span);
Expression *parser_string(Parser *parser, const char *text, Span span);

Expression *parse_name(Parser *parser);
Expression *parse_strings(Parser *parser);
Expression *parse_number(Parser *parser);
Expression *parse_expression(Parser *parser);
Expression *parse_expressions(Parser *parser);
Expression *parse_loop_target(Parser *parser);
Expression *parse_lambda(Parser *parser);
void parse_definition(Parser *parser, Block *block);
Block parse_suite(Parser *parser);
void parse_end_of_line(Parser *parser);
// Null unless the next token is one such as +=.
Expression *parse_update(Parser *parser, const Expression *target);

#endif
