// Programs from calls. A builder writes the program's text, a line for each operation, and parses
// it at the end. So a built program can do all that a written one can, and its errors, reports and
// bundles have lines to show.
#include "runtime/program.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct mjit_builder {
    Link link;
    mjit_context *context;
    Error error;
    Arena arena;
    Text lines, outputs; // outputs come last, since one may have an input's name
    Text operations;     // the lines again, without the declarations
    uint32_t variables;
};

struct mjit_node {
    const mjit_builder *builder;
    const char *text; // an atom, or else a keyword argument or a slice
    bool is_atom;
    size_t made_at; // of a variable: the length of the operations, with its own
};

// Variables of the builder's own start with this.
#define PREFIX "__"

static bool refuse(mjit_builder *builder, const char *format, const char *detail) {
    return fail(&builder->error, MJIT_ERROR_USAGE, "bad-argument", format,
                detail ? detail : "(null)");
}

static bool works(const mjit_builder *builder) {
    return builder && !failed(&builder->error);
}

// Names and digits, with any of the separators between them.
static bool is_words(const char *text, const char *separators) {
    for (const char *c = text; *c; c++) {
        bool is_letter = (*c | ' ') >= 'a' && (*c | ' ') <= 'z';
        if (!is_letter && !(*c & 0x80) && !strchr("_0123456789", *c) && !strchr(separators, *c))
            return false;
    }
    return !starts_with(text, PREFIX);
}

static bool check_name(mjit_builder *builder, const char *name, const char *separators) {
    return works(builder) &&
           ((name && *name && !strchr("0123456789.", *name) && is_words(name, separators)) ||
            refuse(builder, "'%s' cannot be a name in a built program", name));
}

static const char *text_of(mjit_builder *builder, mjit_value value, bool must_be_atom) {
    if (!value || value->builder != builder)
        refuse(builder, "a value is %s", value ? "from another builder" : "null");
    else if (must_be_atom && !value->is_atom)
        refuse(builder, "'%s' is not a value by itself", value->text);
    return works(builder) ? value->text : "";
}

static mjit_value new_value(mjit_builder *builder, const char *text, bool is_atom) {
    struct mjit_node node = {builder, text, is_atom, builder->operations.size};
    return works(builder) ? arena_copy(&builder->arena, &node, sizeof node) : NULL;
}

static mjit_value new_variable(mjit_builder *builder, const char *expression) {
    const char *name = arena_printf(&builder->arena, PREFIX "%u", builder->variables++);
    text_printf(&builder->lines, "%s = %s\n", name, expression);
    text_printf(&builder->operations, "%s = %s\n", name, expression);
    return new_value(builder, name, true);
}

mjit_builder *mjit_builder_new(mjit_context *context) {
    Error error;
    error_clear(&error);
    mjit_builder *builder =
        context ? context_new_object(context, &context->builders, sizeof *builder, &error) : NULL;
    if (!builder)
        return NULL;
    builder->context = context;
    error_clear(&builder->error);
    error_enter_stage(&builder->error, "build");
    builder->arena = context_arena(context, &builder->error);
    builder->lines.arena = builder->outputs.arena = builder->operations.arena = &builder->arena;
    return builder;
}

void mjit_builder_free(mjit_builder *builder) {
    if (!builder)
        return;
    arena_free(&builder->arena);
    context_free_object(builder->context, &builder->link);
}

// ---- Leaves ----

mjit_value mjit_input(mjit_builder *builder, const char *name, mjit_type type, const char *shape) {
    if (!check_name(builder, name, ""))
        return NULL;
    if (!type && !shape)
        return new_variable(builder, name);
    if (!mjit_type_size(type))
        refuse(builder, "the input '%s' has no valid type", name);
    else if (shape && !is_words(shape, ", "))
        refuse(builder, "a shape is numbers and names between commas, not '%s'", shape);
    else if (shape && *shape)
        text_printf(&builder->lines, "in %s: %s[%s]\n", name, type_name(type), shape);
    else
        text_printf(&builder->lines, "in %s: %s\n", name, type_name(type));
    return new_variable(builder, name);
}

mjit_value mjit_name(mjit_builder *builder, const char *name) {
    if (!(works(builder) && name && strcmp(name, "...") == 0) && !check_name(builder, name, "."))
        return NULL;
    return new_value(builder, arena_string(&builder->arena, name), true);
}

static mjit_value number(mjit_builder *builder, const char *digits) {
    return new_value(builder,
                     *digits == '-' ? arena_printf(&builder->arena, "(%s)", digits) : digits, true);
}

mjit_value mjit_integer(mjit_builder *builder, int64_t value) {
    return works(builder) ? number(builder, arena_printf(&builder->arena, "%" PRId64, value))
                          : NULL;
}

mjit_value mjit_real(mjit_builder *builder, double value) {
    if (!works(builder))
        return NULL;
    if (!isfinite(value))
        return number(builder, isnan(value) ? "math.nan" : value < 0 ? "-math.inf" : "math.inf");
    // Eighteen digits give back every double, however the host rounds the last of them.
    return number(builder, arena_printf(&builder->arena, "%.17e", value));
}

mjit_value mjit_string(mjit_builder *builder, const char *word) {
    if (!check_name(builder, word, ""))
        return NULL;
    return new_value(builder, arena_printf(&builder->arena, "'%s'", word), true);
}

mjit_value mjit_keyword(mjit_builder *builder, const char *name, mjit_value value) {
    if (!check_name(builder, name, ""))
        return NULL;
    const char *text = text_of(builder, value, true);
    return new_value(builder, arena_printf(&builder->arena, "%s=%s", name, text), false);
}

// ---- Operations ----

static const char *join(mjit_builder *builder, const mjit_value *values, int count,
                        const char *separator, bool must_be_atoms) {
    Text text = {.arena = &builder->arena};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? separator : "", text_of(builder, values[i], must_be_atoms));
    return text_string(&text);
}

static bool is_operator(const char *function, int count) {
    static const char *const unary[] = {"+", "-", "~"};
    static const char *const binary[] = {"+", "-",  "*",  "/", "//", "%", "**", "@",  "&", "|",
                                         "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!="};
    size_t known = count == 1 ? COUNT_OF(unary) : count == 2 ? COUNT_OF(binary) : 0;
    for (size_t i = 0; i < known; i++)
        if (strcmp(function, count == 1 ? unary[i] : binary[i]) == 0)
            return true;
    return false;
}

static const char *expression(mjit_builder *builder, const char *function, const mjit_value *values,
                              int count) {
    Arena *arena = &builder->arena;
    if (is_operator(function, count) && count == 1)
        return arena_printf(arena, "%s%s", function, text_of(builder, values[0], true));
    if (is_operator(function, count))
        return join(builder, values, count, arena_printf(arena, " %s ", function), true);
    if (strcmp(function, "()") == 0)
        return arena_printf(arena, "(%s%s)", join(builder, values, count, ", ", true),
                            count == 1 ? "," : "");
    if (strcmp(function, "[]") == 0 && count > 1)
        return arena_printf(arena, "%s[%s]", text_of(builder, values[0], true),
                            join(builder, values + 1, count - 1, ", ", false));
    if (*function == '.' && count == 1 && check_name(builder, function + 1, ""))
        return arena_printf(arena, "(%s)%s", text_of(builder, values[0], true), function);
    if (!is_words(function, "."))
        refuse(builder, "'%s' is no function, nor an operator with that many operands", function);
    check_name(builder, function, ".");
    return arena_printf(arena, "%s(%s)", function, join(builder, values, count, ", ", false));
}

mjit_value mjit_apply(mjit_builder *builder, const char *function, const mjit_value *values,
                      int count) {
    if (works(builder) && (!function || count < 0 || (count && !values)))
        refuse(builder, "%s needs a function and its values", __func__);
    if (!works(builder))
        return NULL;
    if (strcmp(function, ":") == 0 && (count == 2 || count == 3))
        return new_value(builder, join(builder, values, count, ":", true), false);
    return new_variable(builder, expression(builder, function, values, count));
}

mjit_value mjit_unary(mjit_builder *builder, const char *function, mjit_value a) {
    return mjit_apply(builder, function, &a, 1);
}

mjit_value mjit_binary(mjit_builder *builder, const char *function, mjit_value a, mjit_value b) {
    return mjit_apply(builder, function, (mjit_value[]){a, b}, 2);
}

// The operations that lead from x to y are written again, as a function of x.
mjit_value mjit_gradient(mjit_builder *builder, mjit_value y, mjit_value x) {
    if (!works(builder))
        return NULL;
    const char *result = text_of(builder, y, true), *parameter = text_of(builder, x, true);
    if (!starts_with(parameter, PREFIX))
        refuse(builder, "a gradient is by an input or by an operation's result, not by '%s'",
               parameter);
    if (!works(builder))
        return NULL;
    const char *name = arena_printf(&builder->arena, PREFIX "%u", builder->variables++);
    Text function = {.arena = &builder->arena};
    text_printf(&function, "def %s(%s):\n", name, parameter);
    for (size_t at = x->made_at, length = 0; at < y->made_at; at += length) {
        length = strcspn(builder->operations.data + at, "\n") + 1;
        text_printf(&function, "    %.*s", (int)length, builder->operations.data + at);
    }
    text_printf(&function, "    return %s\n", result);
    text_add(&builder->lines, text_string(&function));
    text_add(&builder->operations, text_string(&function));
    return new_variable(builder,
                        arena_printf(&builder->arena, "jax.grad(%s)(%s)", name, parameter));
}

// ---- Finishing ----

void mjit_output(mjit_builder *builder, const char *name, mjit_value value) {
    if (!check_name(builder, name, ""))
        return;
    // An earlier output could rebind a bare name.
    mjit_value kept = new_variable(builder, text_of(builder, value, true));
    text_printf(&builder->outputs, "out %s = %s\n", name, text_of(builder, kept, true));
}

mjit_status mjit_build(mjit_builder *builder, mjit_program **program) {
    Error error;
    error_clear(&error);
    error_enter_stage(&error, "build");
    if (program)
        *program = NULL;
    if (!builder) {
        fail(&error, MJIT_ERROR_MEMORY, "out-of-memory",
             "there is no builder: memory ran out, or its context was null");
        return finish(&error);
    }
    if (!builder->outputs.size)
        refuse(builder, "the program has no output; call %s", "mjit_output");
    text_add(&builder->lines, text_string(&builder->outputs));
    mjit_status status = works(builder) ? mjit_parse(builder->context, text_string(&builder->lines),
                                                     "<builder>", program)
                                        : finish(&builder->error);
    mjit_builder_free(builder);
    return status;
}
