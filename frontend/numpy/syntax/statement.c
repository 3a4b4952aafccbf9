// The grammar of statements: Python's, with three declarations. `out` and `dim` are keywords only
// where a name follows, so pasted code may use them as variables.
#include "frontend/numpy/syntax/desugar.h"

#include <string.h>

static void lines(Parser *parser, Block *block, int outer_indent);

static void add_statement(Parser *parser, Block *block, Statement statement) {
    vec_push(parser->arena, block, statement);
}

static void add_target(Parser *parser, Statement *statement, const Expression *target) {
    vec_push(parser->arena, &statement->targets, target);
}

// Takes the statement's keyword.
static Statement begin(Parser *parser, StatementKind kind) {
    return (Statement){.kind = kind, .span = parser_advance(parser)->span};
}

static Statement begin_declaration(Parser *parser, StatementKind kind) {
    const Token *keyword = parser_peek(parser);
    if (parser->in_block)
        parser_reject(parser, keyword->span,
                      arena_printf(parser->arena, "'%s' cannot be inside a def, a loop or an if",
                                   keyword->text),
                      "move it to the top level of the program");
    return begin(parser, kind);
}

static bool at_end_of_statement(const Parser *parser) {
    TokenKind kind = parser_peek(parser)->kind;
    return kind == TOKEN_NEWLINE || kind == TOKEN_END || parser_at(parser, ";");
}

// extent = integer | name
static Expression *extent(Parser *parser) {
    if (parser_at_name(parser))
        return parse_name(parser);
    if (parser_peek(parser)->kind != TOKEN_NUMBER)
        parser_reject_token(parser, "a size, which is a number or a name");
    Expression *number = parse_number(parser);
    if (number->kind != EXPRESSION_INTEGER || number->integer > INT64_MAX)
        parser_reject(parser, number->span, "a size must be a whole number below 2**63", NULL);
    return number;
}

// input = "in" name ("," name)* ":" (name ".")? name ("[" extents "]")? ("=" expression)?
static void input(Parser *parser, Block *block) {
    Statement statement = begin_declaration(parser, STATEMENT_INPUT);
    do
        add_target(parser, &statement, parse_name(parser));
    while (parser_accept(parser, ","));
    if (!parser_accept(parser, ":"))
        parser_reject_token(parser, "':' and a type, as in 'in x: f32[n]'");
    statement.type = parse_name(parser);
    if (parser_accept(parser, "."))
        statement.type = parse_name(parser);
    if (parser_accept(parser, "[")) {
        while (!parser_at(parser, "]")) {
            const Expression *dim = extent(parser);
            vec_push(parser->arena, &statement.dims, dim);
            if (!parser_accept(parser, ","))
                break;
        }
        if (!parser_accept(parser, "]"))
            parser_reject_token(parser, "',' or ']' after a size, which is a number or a name");
    }
    if (parser_accept(parser, "="))
        statement.value = parse_expression(parser);
    add_statement(parser, block, statement);
}

// dims = "dim" name ("=" expression)? ("," name ("=" expression)?)*
static void dims(Parser *parser, Block *block) {
    Statement keyword = begin_declaration(parser, STATEMENT_DIM);
    do {
        Statement statement = keyword;
        add_target(parser, &statement, parse_name(parser));
        if (parser_accept(parser, "="))
            statement.value = parse_expression(parser);
        add_statement(parser, block, statement);
    } while (parser_accept(parser, ","));
}

// dotted = name ("." name)*
// Gives the first part, and the whole in `path`.
static Expression *dotted(Parser *parser, const char **path) {
    Expression *first = parse_name(parser);
    Text text = {.arena = parser->arena};
    text_add(&text, first->text);
    while (parser_accept(parser, "."))
        text_printf(&text, ".%s", parse_name(parser)->text);
    *path = text_string(&text);
    return first;
}

// All names are there without an import, but these would be NumPy's, or missing.
static void import_from_math(Parser *parser, Block *block, Statement keyword) {
    static const char *const names[] = {
        "ceil", "comb",  "dist",      "factorial", "floor", "fmod",   "frexp", "fsum",
        "gcd",  "hypot", "isclose",   "isqrt",     "lcm",   "lgamma", "modf",  "perm",
        "pow",  "prod",  "remainder", "sumprod",   "trunc", "ulp"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Statement statement = keyword;
        statement.value = parser_name(parser, names[i], keyword.span);
        add_target(parser, &statement, statement.value);
        add_statement(parser, block, statement);
    }
}

// import = "import" dotted ("as" name)? ("," ...)*
//        | "from" dotted "import" ("*" | "("? name ("as" name)? ("," ...)* ")"?)
static void import(Parser *parser, Block *block) {
    bool from = parser_at(parser, "from");
    Statement keyword = begin(parser, STATEMENT_IMPORT);
    if (from) {
        dotted(parser, &keyword.module);
        parser_expect(parser, "import");
        if (parser_accept(parser, "*")) {
            if (strcmp(keyword.module, "math") == 0)
                import_from_math(parser, block, keyword);
            if (strstr(keyword.module, "random"))
                parser_reject(
                    parser, keyword.span, "these random numbers are not mjit's",
                    "remove this line, and write uniform(seed, shape) or normal(seed, shape)");
            return;
        }
    }
    bool bracketed = parser_accept(parser, "(");
    do {
        Statement statement = keyword;
        const Expression *name = from ? parse_name(parser) : dotted(parser, &statement.module);
        statement.value = from ? name : NULL;
        if (!from && !parser_at(parser, "as")) // `import a.b` binds a
            statement.module = name->text;
        add_target(parser, &statement, parser_accept(parser, "as") ? parse_name(parser) : name);
        add_statement(parser, block, statement);
    } while (parser_accept(parser, ",") && !parser_at(parser, ")"));
    if (bracketed)
        parser_expect(parser, ")");
}

// target = name | primary "[" ... "]" | a tuple or list of targets, one of which may be starred
static void check_target(Parser *parser, const Expression *target) {
    if (failed(parser->arena->error))
        return;
    if (expression_is_sequence(target)) {
        vec_each (item, &target->items)
            check_target(parser,
                         (*item)->kind == EXPRESSION_STAR ? (*item)->items.items[0] : *item);
        return;
    }
    if (target->kind == EXPRESSION_ATTRIBUTE)
        parser_unsupported(parser, target->span, "mjit has no assignment to attributes",
                           "write a = a.reshape(...) for a shape, and z.real[...] = x for a part");
    else if (target->kind != EXPRESSION_NAME && target->kind != EXPRESSION_INDEX)
        parser_reject(parser, target->span, "only a name or a slice of one can be assigned to",
                      "to compare, write ==");
}

// assignment = expressions (update | (":" expression)? ("=" expressions)*)
static Statement assignment(Parser *parser) {
    Statement statement = {.kind = STATEMENT_EXPRESSION, .value = parse_expressions(parser)};
    const Expression *first = statement.value, *update = parse_update(parser, first);
    if (update) {
        statement = (Statement){.kind = STATEMENT_UPDATE, .value = update};
        add_target(parser, &statement, first);
        if (expression_is_sequence(first))
            parser_reject(parser, first->span, "only one name or slice can be updated at a time",
                          NULL);
    } else if (first->kind == EXPRESSION_NAME && parser_accept(parser, ":")) {
        parse_expression(parser);
        if (!parser_at(parser, "=") && !parser->in_function)
            parser_reject(parser, first->span, "a declaration starts with 'in'",
                          arena_printf(parser->arena, "write 'in %s: TYPE[DIMS]'", first->text));
        if (!parser_at(parser, "="))
            statement.value = parser_new(parser, EXPRESSION_NONE, first->span);
    }
    while (!update && parser_accept(parser, "=")) {
        statement.kind = STATEMENT_ASSIGN;
        add_target(parser, &statement, statement.value);
        statement.value = parse_expressions(parser);
    }
    vec_each (target, &statement.targets)
        check_target(parser, *target);
    statement.span = parser_span_from(parser, first->span.begin);
    return statement;
}

// output = "out" (assignment | name ("," name)*)
static void output(Parser *parser, Block *block) {
    Statement statement = begin_declaration(parser, STATEMENT_OUTPUT);
    Statement inner = assignment(parser);
    const Expression *named = inner.targets.count ? inner.targets.items[0] : inner.value;
    if (inner.kind != STATEMENT_EXPRESSION) {
        add_statement(parser, block, inner);
    } else {
        bool only_names = named->kind == EXPRESSION_NAME || named->kind == EXPRESSION_TUPLE;
        vec_each (item, &named->items)
            only_names &= (*item)->kind == EXPRESSION_NAME;
        if (!only_names)
            parser_reject(parser, named->span, "an output needs a name", "write 'out name = ...'");
    }
    add_target(parser, &statement, named);
    add_statement(parser, block, statement);
}

// jump = "return" expressions? | "break" | "continue"
static void jump(Parser *parser, Block *block, StatementKind kind) {
    Statement statement = begin(parser, kind);
    if (kind == STATEMENT_RETURN && !parser->in_function)
        parser_reject(parser, statement.span, "'return' is outside a function",
                      "write 'out name = ...'");
    if (kind != STATEMENT_RETURN && !parser->in_loop)
        parser_reject(parser, statement.span, "this is outside a loop", NULL);
    if (kind == STATEMENT_RETURN && !at_end_of_statement(parser))
        statement.value = parse_expressions(parser);
    add_statement(parser, block, statement);
}

// assertion = "assert" expression ("," expression)?
static void assertion(Parser *parser, Block *block) {
    Statement statement = begin(parser, STATEMENT_ASSERT);
    statement.value = parse_expression(parser);
    if (parser_accept(parser, ","))
        statement.message = parse_expression(parser);
    add_statement(parser, block, statement);
}

// raise = "raise" expression ("from" expression)?
// It is an assertion that fails whenever it is reached.
static void raise_error(Parser *parser, Block *block) {
    Statement statement = begin(parser, STATEMENT_ASSERT);
    const Expression *error = parse_expression(parser);
    statement.value = parser_new(parser, EXPRESSION_BOOL, statement.span);
    const Expression *class = error->kind == EXPRESSION_CALL ? error->subject : error;
    statement.message =
        error->kind == EXPRESSION_CALL && error->items.count &&
                error->items.items[0]->kind != EXPRESSION_KEYWORD
            ? error->items.items[0]
            : parser_string(parser,
                            arena_printf(parser->arena, "the program raises %s", class->text),
                            error->span);
    if (parser_accept(parser, "from"))
        parse_expression(parser);
    add_statement(parser, block, statement);
}

// scoping = ("global" | "nonlocal") name ("," name)*
static void scoping(Parser *parser, Block *block, StatementKind kind) {
    Statement statement = begin(parser, kind);
    do
        add_target(parser, &statement, parse_name(parser));
    while (parser_accept(parser, ","));
    if (parser->in_function)
        add_statement(parser, block, statement);
    else if (kind == STATEMENT_NONLOCAL)
        parser_reject(parser, statement.span, "'nonlocal' is outside a function", NULL);
}

// deletion = "del" expressions
static void deletion(Parser *parser, Block *block) {
    Statement statement = begin(parser, STATEMENT_DELETE);
    const Expression *target = parse_expressions(parser);
    check_target(parser, target);
    add_target(parser, &statement, target);
    add_statement(parser, block, statement);
}

// A docstring is dropped, and so is the "..." that stands for a body.
static void assignment_or_remark(Parser *parser, Block *block) {
    Statement statement = assignment(parser);
    if (statement.kind != STATEMENT_EXPRESSION || (statement.value->kind != EXPRESSION_STRING &&
                                                   statement.value->kind != EXPRESSION_ELLIPSIS))
        add_statement(parser, block, statement);
}

static bool at_declaration(const Parser *parser, const char *keyword) {
    return parser_at(parser, keyword) && parser->next[1].kind == TOKEN_NAME;
}

// simple = input | dims | output | import | jump | assertion | raise | scoping | deletion
//        | "pass" | assignment
static void simple(Parser *parser, Block *block) {
    if (parser_at(parser, "in"))
        input(parser, block);
    else if (at_declaration(parser, "dim"))
        dims(parser, block);
    else if (at_declaration(parser, "out"))
        output(parser, block);
    else if (parser_at(parser, "import") || parser_at(parser, "from"))
        import(parser, block);
    else if (parser_at(parser, "return"))
        jump(parser, block, STATEMENT_RETURN);
    else if (parser_at(parser, "break"))
        jump(parser, block, STATEMENT_BREAK);
    else if (parser_at(parser, "continue"))
        jump(parser, block, STATEMENT_CONTINUE);
    else if (parser_at(parser, "assert"))
        assertion(parser, block);
    else if (parser_at(parser, "raise"))
        raise_error(parser, block);
    else if (parser_at(parser, "global"))
        scoping(parser, block, STATEMENT_GLOBAL);
    else if (parser_at(parser, "nonlocal"))
        scoping(parser, block, STATEMENT_NONLOCAL);
    else if (parser_at(parser, "del"))
        deletion(parser, block);
    else if (!parser_accept(parser, "pass"))
        assignment_or_remark(parser, block);
}

void parse_end_of_line(Parser *parser) {
    if (parser_peek(parser)->kind != TOKEN_NEWLINE)
        parser_reject_token(parser, "the end of the statement");
    parser_advance(parser);
}

// simple-line = simple (";" simple)* ";"? newline
static void simple_line(Parser *parser, Block *block) {
    do
        simple(parser, block);
    while (parser_accept(parser, ";") && !at_end_of_statement(parser));
    parse_end_of_line(parser);
}

// suite = ":" (simple-line | newline lines)
Block parse_suite(Parser *parser) {
    Block block = {0};
    const Token *colon = parser_peek(parser);
    parser_expect(parser, ":");
    if (!parser_descend(parser))
        return block;
    bool in_block = parser->in_block;
    parser->in_block = true;
    if (parser_peek(parser)->kind == TOKEN_NEWLINE) {
        parser_advance(parser);
        if (parser_peek(parser)->indent <= colon->indent)
            parser_reject(parser, colon->span, "expected an indented block after this ':'", NULL);
        lines(parser, &block, colon->indent);
    } else {
        simple_line(parser, &block);
    }
    parser->in_block = in_block;
    parser->nesting--;
    return block;
}

// loop = ("for" loop-target "in" expressions | "while" expression) suite ("else" suite)?
static void loop(Parser *parser, Block *block) {
    int indent = parser_peek(parser)->indent;
    Statement statement = begin(parser, parser_at(parser, "for") ? STATEMENT_FOR : STATEMENT_WHILE);
    if (statement.kind == STATEMENT_FOR) {
        add_target(parser, &statement, parse_loop_target(parser));
        parser_expect(parser, "in");
    }
    statement.value = parse_expressions(parser);
    statement.span = parser_span_from(parser, statement.span.begin);
    bool in_loop = parser->in_loop;
    parser->in_loop = true;
    statement.body = parse_suite(parser);
    parser->in_loop = in_loop;
    if (parser_peek(parser)->indent == indent && parser_accept(parser, "else"))
        desugar_loop_else(parser, block, statement, parse_suite(parser));
    else
        add_statement(parser, block, statement);
}

// branch = ("if" | "elif") expression suite (branch | "else" suite)?
static Statement branch(Parser *parser) {
    int indent = parser_peek(parser)->indent;
    Statement statement = begin(parser, STATEMENT_IF);
    statement.value = parse_expression(parser);
    statement.body = parse_suite(parser);
    if (parser_peek(parser)->indent != indent)
        return statement;
    if (parser_at(parser, "elif") && parser_descend(parser)) {
        add_statement(parser, &statement.otherwise, branch(parser));
        parser->nesting--;
    } else if (parser_accept(parser, "else")) {
        statement.otherwise = parse_suite(parser);
    }
    return statement;
}

// mjit gives no warnings, so a context that silences them has nothing to do.
static void check_context(Parser *parser, const Expression *context) {
    const char *name = context->kind == EXPRESSION_CALL ? context->subject->text : "";
    bool is_idle = strcmp(name, "errstate") == 0 || strcmp(name, "catch_warnings") == 0 ||
                   strcmp(name, "nullcontext") == 0;
    if (!is_idle)
        parser_unsupported(
            parser, context->span,
            "'with' takes only np.errstate, warnings.catch_warnings and nullcontext",
            "remove this line and unindent its body; files are bound as inputs and outputs");
    vec_each (setting, &context->items)
        if ((*setting)->items.count && strcmp((*setting)->items.items[0]->text, "raise") == 0)
            parser_unsupported(parser, (*setting)->span,
                               "mjit cannot raise an error for a floating-point exception",
                               "test the result, as in 'assert np.isfinite(y).all()'");
}

// with = "with" expression ("," expression)* suite
static void with(Parser *parser, Block *block) {
    parser_advance(parser);
    do
        check_context(parser, parse_expression(parser));
    while (parser_accept(parser, ","));
    Block body = parse_suite(parser);
    vec_each (statement, &body)
        add_statement(parser, block, *statement);
}

// try = "try" suite ("except" expression? ("as" name)? suite)+
// An import never fails, so a `try` of imports needs none of its handlers.
static void try_import(Parser *parser, Block *block) {
    const Token *keyword = parser_advance(parser);
    Block body = parse_suite(parser);
    bool only_imports = parser_at(parser, "except");
    vec_each (statement, &body) {
        only_imports &= statement->kind == STATEMENT_IMPORT;
        add_statement(parser, block, *statement);
    }
    while (only_imports && parser_peek(parser)->indent == keyword->indent &&
           parser_accept(parser, "except")) {
        if (!parser_at(parser, ":"))
            parse_expression(parser);
        if (parser_accept(parser, "as"))
            parse_name(parser);
        parse_suite(parser);
    }
    if (!only_imports)
        parser_unsupported(parser, keyword->span,
                           "mjit has no 'try', except around imports: an error ends the program",
                           "test for the case with 'if'");
}

// `match` and `async` are names too, but then their line does not end in a colon.
static void refuse_soft_keyword(Parser *parser) {
    const Token *token = parser_peek(parser);
    if (!parser_at(parser, "match") && !parser_at(parser, "async"))
        return;
    const Token *end = token;
    while (end->kind != TOKEN_NEWLINE)
        end++;
    if (end[-1].kind == TOKEN_SYMBOL && strcmp(end[-1].text, ":") == 0)
        parser_unsupported(parser, token->span,
                           arena_printf(parser->arena, "mjit has no '%s'", token->text),
                           *token->text == 'm' ? "write 'if' and 'elif'" : NULL);
}

// line = definition | loop | branch | with | try | simple-line
static void line(Parser *parser, Block *block) {
    refuse_soft_keyword(parser);
    if (parser_at(parser, "def") || parser_at(parser, "@"))
        parse_definition(parser, block);
    else if (parser_at(parser, "for") || parser_at(parser, "while"))
        loop(parser, block);
    else if (parser_at(parser, "if"))
        add_statement(parser, block, branch(parser));
    else if (parser_at(parser, "try"))
        try_import(parser, block);
    else if (parser_at(parser, "with"))
        with(parser, block);
    else
        simple_line(parser, block);
}

// lines = line*, all equally indented
static void lines(Parser *parser, Block *block, int outer_indent) {
    int indent = parser_peek(parser)->indent;
    // Stray indentation at the top level is harmless, unless it might continue a block.
    bool strict = parser->in_block;
    for (const Token *token;
         (token = parser_peek(parser))->kind != TOKEN_END && token->indent > outer_indent;) {
        if (strict && (parser->in_block ? token->indent != indent : token->indent > indent))
            parser_reject(parser, token->span, "this line's indentation matches no line above it",
                          NULL);
        indent = token->indent;
        strict = parser->in_block || parser_at(parser, "def") || parser_at(parser, "for") ||
                 parser_at(parser, "while") || parser_at(parser, "if") ||
                 parser_at(parser, "with") || parser_at(parser, "@");
        line(parser, block);
    }
}

bool parse_source(Arena *arena, const Source *source, Block *program) {
    Parser parser = {.arena = arena, .source = source, .next = tokenize(arena, source)};
    if (parser.next)
        lines(&parser, program, -1);
    return !failed(arena->error);
}
