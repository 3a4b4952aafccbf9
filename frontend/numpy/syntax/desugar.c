#include "frontend/numpy/syntax/desugar.h"

static const Expression *bool_node(Parser *parser, bool truth, Span span) {
    Expression *node = parser_new(parser, EXPRESSION_BOOL, span);
    node->integer = truth;
    return node;
}

static Statement assignment(Parser *parser, const Expression *target, const Expression *value) {
    Statement statement = {STATEMENT_ASSIGN, value->span, .value = value};
    vec_push(parser->arena, &statement.targets, target);
    return statement;
}

static Block block_of(Parser *parser, Statement statement) {
    Block block = {0};
    vec_push(parser->arena, &block, statement);
    return block;
}

static Statement add_to_sum(Parser *parser, const Expression *element) {
    Expression *sum = parser_new(parser, EXPRESSION_OPERATOR, element->span);
    sum->subject = parser_name(parser, SUM_SO_FAR, element->span);
    sum->text = "+";
    sum->function = "add";
    parser_add(parser, sum, element);
    return assignment(parser, sum->subject, sum);
}

static Statement add_to_list(Parser *parser, const Expression *element) {
    Expression *method = parser_new(parser, EXPRESSION_ATTRIBUTE, element->span);
    Expression *call = parser_new(parser, EXPRESSION_CALL, element->span);
    method->subject = parser_name(parser, LIST_SO_FAR, element->span);
    method->text = "append";
    call->subject = method;
    parser_add(parser, call, element);
    return (Statement){STATEMENT_EXPRESSION, element->span, .value = call};
}

void desugar_comprehension(Parser *parser, Expression *comprehension) {
    if (failed(parser->arena->error))
        return;
    const Expression *const *parts = comprehension->items.items;
    bool sums = comprehension->kind == EXPRESSION_GENERATOR;
    Span span = parts[0]->span;
    Statement loop = {STATEMENT_FOR, comprehension->span,
                      .value = sums ? parts[2] : parser_name(parser, ITERABLE, parts[2]->span)};
    if (parts[0]->kind == EXPRESSION_STAR) {
        const Expression *inner = parts[0]->items.items[0];
        if (inner->kind != comprehension->kind || !inner->body.count)
            return;
        Statement inner_loop = inner->body.items[0];
        inner_loop.value = inner->items.items[2];
        loop.body = block_of(parser, inner_loop);
    } else {
        loop.body = block_of(parser, (sums ? add_to_sum : add_to_list)(parser, parts[0]));
    }
    if (comprehension->items.count > 3)
        loop.body =
            block_of(parser, (Statement){STATEMENT_IF, span, .value = parts[3], .body = loop.body});
    vec_push(parser->arena, &loop.targets, parts[1]);
    comprehension->body = block_of(parser, loop);
}

static void clear_flag_at_breaks(Parser *parser, Block *block, const Expression *flag) {
    vec_each (statement, block) {
        Span span = statement->span;
        if (statement->kind == STATEMENT_IF) {
            clear_flag_at_breaks(parser, &statement->body, flag);
            clear_flag_at_breaks(parser, &statement->otherwise, flag);
        } else if (statement->kind == STATEMENT_BREAK) {
            Block steps =
                block_of(parser, assignment(parser, flag, bool_node(parser, false, span)));
            vec_push(parser->arena, &steps, *statement);
            *statement = (Statement){STATEMENT_IF, span, .value = bool_node(parser, true, span),
                                     .body = steps};
        }
    }
}

void desugar_loop_else(Parser *parser, Block *block, Statement loop, Block otherwise) {
    const Expression *flag = parser_name(
        parser, arena_printf(parser->arena, "(no break %u)", loop.span.begin), loop.span);
    clear_flag_at_breaks(parser, &loop.body, flag);
    Statement steps[] = {assignment(parser, flag, bool_node(parser, true, loop.span)),
                         loop,
                         {STATEMENT_IF, loop.span, .value = flag, .body = otherwise}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        vec_push(parser->arena, block, steps[i]);
}
