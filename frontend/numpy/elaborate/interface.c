// Finds a program's inputs, dims and outputs by walking its statements in order. A name that is
// read while nothing binds it is an input. A function's body is walked when the function is first
// mentioned, since only then is it known which of the names around it are bound.
#include "frontend/numpy/elaborate/interface.h"

#include "frontend/numpy/builtin/builtin.h"

#include <string.h>

typedef struct NameScope {
    NameMap bound;   // of NameBinding
    NameMap globals; // the names that are declared `global`
    struct NameScope *outer;
    bool is_comprehension;
} NameScope;

typedef struct NameBinding {
    const Expression *unvisited; // the function that the name holds, until it is mentioned
    NameScope *scope;
    const Expression *function; // the same, but for good
    bool is_imported, is_set;
} NameBinding;

typedef struct InterfaceWalk {
    Arena *arena;
    Script *script;
    VEC(NameBinding) mentioned; // functions whose bodies are still to be walked
    Expressions chain;
    NameMap output_names;
    const Expression *last_assigned;
    bool prints;
} InterfaceWalk;

static void visit_expression(InterfaceWalk *walk, NameScope *scope, const Expression *expression);
static void visit_block(InterfaceWalk *walk, NameScope *scope, const Block *block);

static void reject(InterfaceWalk *walk, Span span, const char *code, const char *message,
                   const char *fix) {
    source_fail(&walk->script->source, walk->arena, span, code, message, fix);
}

static NameBinding *find_binding(const NameScope *scope, const char *name) {
    NameBinding *binding = NULL;
    for (; scope && !binding; scope = scope->outer)
        binding = names_find(&scope->bound, name);
    return binding;
}

static External *add_external(InterfaceWalk *walk, const Expression *name) {
    NameMap *externals = &walk->script->externals;
    External *external = names_intern(walk->arena, externals, name->text, sizeof(External));
    if (external && !external->name)
        *external = (External){name->text, name->span, externals->entries.count - 1};
    if (externals->entries.count > MAX_INPUTS)
        reject(
            walk, name->span, "limit",
            arena_printf(walk->arena, "a program may have at most %d inputs and dims", MAX_INPUTS),
            "stack inputs of one shape into one array");
    return external;
}

static void visit_name(InterfaceWalk *walk, const NameScope *scope, const Expression *name,
                       bool called) {
    NameBinding *binding = find_binding(scope, name->text);
    if (binding && binding->unvisited) {
        vec_push(walk->arena, &walk->mentioned, *binding);
        binding->unvisited = NULL;
    }
    walk->prints |= called && !binding && strcmp(name->text, "print") == 0;
    if (binding || called || name_is_predefined(name->text))
        return;
    External *input = add_external(walk, name);
    // A name from the library, such as `trace` or `gamma`, is far likelier to be meant as an input.
    const Builtin *builtin = builtin_find(name->text);
    if (input && !input->declaration && !input->is_dim)
        input->names_builtin =
            builtin_find(arena_printf(walk->arena, "builtins.%s", name->text)) ||
            (builtin && !builtin->definition && strcmp(name->text, "diagonal") != 0);
}

static void bind_target(InterfaceWalk *walk, NameScope *scope, const Expression *target) {
    if (expression_is_sequence(target) ||
        (target->kind == EXPRESSION_STAR && target->items.count)) {
        vec_each (item, &target->items)
            bind_target(walk, scope, *item);
    } else if (target->kind == EXPRESSION_INDEX) {
        visit_expression(walk, scope, target);
    } else {
        bool is_global = names_find(&scope->globals, target->text);
        while (is_global && scope->outer)
            scope = scope->outer;
        names_intern(walk->arena, &scope->bound, target->text, sizeof(NameBinding));
    }
}

static void visit_comprehension(InterfaceWalk *walk, NameScope *scope,
                                const Expression *expression) {
    const Expression *const *parts = expression->items.items;
    NameScope *inner = arena_new(walk->arena, NameScope, 1);
    if (!inner)
        return;
    *inner = (NameScope){.outer = scope, .is_comprehension = true};
    visit_expression(walk, scope, parts[2]);
    bind_target(walk, inner, parts[1]);
    if (expression->items.count > 3)
        visit_expression(walk, inner, parts[3]);
    visit_expression(walk, inner, parts[0]);
}

static void visit_named(InterfaceWalk *walk, NameScope *scope, const Expression *named) {
    visit_expression(walk, scope, named->items.items[0]);
    while (scope->is_comprehension)
        scope = scope->outer;
    bind_target(walk, scope, named);
}

static void visit_defaults(InterfaceWalk *walk, NameScope *scope, const Expression *function) {
    vec_each (parameter, &function->items)
        if ((*parameter)->kind == EXPRESSION_KEYWORD)
            visit_expression(walk, scope, *parameter);
}

static void visit_expression(InterfaceWalk *walk, NameScope *scope, const Expression *expression) {
    uint32_t base = walk->chain.count;
    for (; expression; expression = expression->subject)
        vec_push(walk->arena, &walk->chain, expression);
    while (walk->chain.count > base) {
        const Expression *link = walk->chain.items[--walk->chain.count];
        if (link->kind == EXPRESSION_NAME) {
            visit_name(walk, scope, link,
                       walk->chain.count > base &&
                           walk->chain.items[walk->chain.count - 1]->kind == EXPRESSION_CALL);
        } else if (link->kind == EXPRESSION_FUNCTION) {
            visit_defaults(walk, scope, link);
            vec_push(walk->arena, &walk->mentioned, (NameBinding){link, scope});
        } else if (link->kind == EXPRESSION_COMPREHENSION || link->kind == EXPRESSION_GENERATOR) {
            visit_comprehension(walk, scope, link);
        } else if (link->kind == EXPRESSION_NAMED) {
            visit_named(walk, scope, link);
        } else {
            vec_each (item, &link->items)
                visit_expression(walk, scope, *item);
        }
    }
}

// Only the top level drains the list, so a chain of functions of any length costs no stack.
static void visit_mentioned(InterfaceWalk *walk, const NameScope *scope) {
    while (!scope->outer && walk->mentioned.count) {
        NameBinding function = walk->mentioned.items[--walk->mentioned.count];
        NameScope *locals = arena_new(walk->arena, NameScope, 1);
        if (!locals)
            return;
        locals->outer = function.scope;
        vec_each (parameter, &function.unvisited->items)
            bind_target(walk, locals, *parameter);
        visit_block(walk, locals, &function.unvisited->body);
    }
}

static void add_output(InterfaceWalk *walk, const char *name, const char *variable, Span span) {
    if (names_find(&walk->output_names, name))
        reject(walk, span, "duplicate-output",
               arena_printf(walk->arena, "there is already an output named '%s'", name),
               "give each output a name of its own, as in 'out a = ...'");
    if (walk->script->outputs.count == MAX_OUTPUTS)
        reject(walk, span, "limit",
               arena_printf(walk->arena, "a program may have at most %d outputs", MAX_OUTPUTS),
               "stack outputs of one shape into one array");
    names_intern(walk->arena, &walk->output_names, name, 1);
    vec_push(walk->arena, &walk->script->outputs, (ProgramOutput){name, variable, span});
}

static void add_outputs(InterfaceWalk *walk, const Expression *target, bool skip_repeats) {
    while (target->subject)
        target = target->subject;
    vec_each (item, &target->items)
        add_outputs(walk, *item, skip_repeats);
    if (target->kind == EXPRESSION_NAME &&
        !(skip_repeats && names_find(&walk->output_names, target->text)))
        add_output(walk, target->text, target->text, target->span);
}

static External *declare(InterfaceWalk *walk, const NameScope *scope, const Expression *name,
                         bool is_dim, const Statement *declaration) {
    External *known = names_find(&walk->script->externals, name->text);
    // A dim may be mentioned anywhere, but only one line gives its default.
    bool agrees = known && is_dim && (!known->declaration || (known->is_dim && !declaration));
    if ((known && !agrees) || find_binding(scope, name->text))
        reject(walk, name->span, "declaration",
               arena_printf(walk->arena,
                            "'%s' is already in use, so it cannot be declared here as %s",
                            name->text, is_dim ? "a dim" : "an input"),
               is_dim ? "a dim gets a default from a line such as 'dim n = 1024'"
                      : "declare each input once, before its first use");
    External *external = add_external(walk, name);
    if (external) {
        external->is_dim = is_dim;
        external->names_builtin = false;
        external->declaration = declaration ? declaration : external->declaration;
    }
    return external;
}

static void declare_inputs(InterfaceWalk *walk, const NameScope *scope,
                           const Statement *statement) {
    Type type = type_spelled(statement->type->text);
    if (type == MJIT_NO_TYPE)
        reject(walk, statement->type->span, "unknown-type",
               unknown_type_message(walk->arena, statement->type->text), TYPE_CHOICES);
    if (statement->dims.count > MJIT_MAX_RANK)
        reject(walk, statement->dims.items[MJIT_MAX_RANK]->span, "limit",
               arena_printf(walk->arena, "an array may have at most %d axes", MJIT_MAX_RANK), NULL);
    vec_each (dim, &statement->dims)
        if ((*dim)->kind == EXPRESSION_NAME)
            declare(walk, scope, *dim, true, NULL);
    vec_each (name, &statement->targets) {
        External *input = declare(walk, scope, *name, false, statement);
        if (input)
            input->type = type;
    }
}

static void visit_definition(InterfaceWalk *walk, NameScope *scope, const Statement *statement) {
    visit_defaults(walk, scope, statement->value);
    vec_each (target, &statement->targets) {
        bind_target(walk, scope, *target);
        NameBinding *binding = names_find(&scope->bound, (*target)->text);
        if (binding)
            *binding = (NameBinding){statement->value, scope, statement->value};
    }
}

static bool is_added_name(const Expression *target) {
    return target->kind == EXPRESSION_NAME && target->text[0] == '(';
}

// np.add(a, b) and x.add(b) have values, and a set's add(b) has none.
static void note_kind(NameScope *scope, const Statement *statement) {
    const Expression *value = statement->value;
    NameBinding *binding = statement->targets.count
                               ? names_find(&scope->bound, statement->targets.items[0]->text)
                               : NULL;
    if (!binding || statement->kind == STATEMENT_UPDATE)
        return;
    binding->is_imported = statement->kind == STATEMENT_IMPORT;
    binding->is_set =
        value && (value->kind == EXPRESSION_SET ||
                  (value->kind == EXPRESSION_CALL && strcmp(value->subject->text, "set") == 0));
}

static void visit_statement(InterfaceWalk *walk, NameScope *scope, const Statement *statement) {
    StatementKind kind = statement->kind;
    if (kind == STATEMENT_GLOBAL || kind == STATEMENT_NONLOCAL) {
        vec_each (name, &statement->targets)
            names_intern(walk->arena, kind == STATEMENT_GLOBAL ? &scope->globals : &scope->bound,
                         (*name)->text, sizeof(NameBinding));
        return;
    }
    if ((kind == STATEMENT_ASSIGN || kind == STATEMENT_DEFINE) &&
        statement->value->kind == EXPRESSION_FUNCTION) {
        visit_definition(walk, scope, statement);
        return;
    }
    if (kind != STATEMENT_IMPORT)
        visit_expression(walk, scope, statement->value);
    visit_mentioned(walk, scope);
    if (kind == STATEMENT_INPUT) {
        declare_inputs(walk, scope, statement);
    } else if (kind == STATEMENT_DIM) {
        declare(walk, scope, statement->targets.items[0], true, statement);
    } else if (kind == STATEMENT_OUTPUT) {
        add_outputs(walk, statement->targets.items[0], false);
    } else if (kind == STATEMENT_DELETE) {
        visit_expression(walk, scope, statement->targets.items[0]);
    } else {
        vec_each (target, &statement->targets)
            bind_target(walk, scope, *target);
        note_kind(scope, statement);
    }
    if (!scope->outer && (kind == STATEMENT_ASSIGN || kind == STATEMENT_UPDATE) &&
        !is_added_name(statement->targets.items[0]))
        walk->last_assigned = statement->targets.items[0];
    visit_block(walk, scope, &statement->body);
    visit_block(walk, scope, &statement->otherwise);
}

static bool returns_a_value(const Block *block) {
    vec_each (statement, block)
        if ((statement->kind == STATEMENT_RETURN && statement->value) ||
            returns_a_value(&statement->body) || returns_a_value(&statement->otherwise))
            return true;
    return false;
}

// The program's own function that a statement calls, or null.
static const Expression *called_function(const NameScope *scope, const Statement *statement) {
    const Expression *call = statement->value;
    bool by_name = call->kind == EXPRESSION_CALL && call->subject->kind == EXPRESSION_NAME;
    const NameBinding *binding = by_name ? find_binding(scope, call->subject->text) : NULL;
    return binding ? binding->function : NULL;
}

static bool is_module(const NameScope *scope, const char *name) {
    const NameBinding *binding = find_binding(scope, name);
    return binding ? binding->is_imported : name_is_predefined(name);
}

// Whether it calls a built-in function or a method that is there only for what it does.
static bool calls_procedure(const NameScope *scope, const Expression *call) {
    static const char *const methods[] = {"append",     "extend",  "insert", "remove",   "reverse",
                                          "sort",       "clear",   "update", "pop",      "popitem",
                                          "setdefault", "discard", "fill",   "partition"};
    static const char *const functions[] = {"print",
                                            "at",
                                            "seed",
                                            "shuffle",
                                            "seterr",
                                            "filterwarnings",
                                            "simplefilter",
                                            "set_printoptions",
                                            "fill_diagonal",
                                            "copyto",
                                            "put",
                                            "putmask",
                                            "place",
                                            "put_along_axis",
                                            "assert_allclose",
                                            "assert_array_equal"};
    if (call->kind != EXPRESSION_CALL)
        return false;
    const Expression *function = call->subject, *owner = function->subject;
    bool of_module = !owner || owner->kind == EXPRESSION_ATTRIBUTE ||
                     (owner->kind == EXPRESSION_NAME && is_module(scope, owner->text));
    const NameBinding *binding =
        owner && owner->kind == EXPRESSION_NAME ? find_binding(scope, owner->text) : NULL;
    if (binding && binding->is_set && strcmp(function->text, "add") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(methods) && !of_module; i++)
        if (strcmp(function->text, methods[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(function->text, functions[i]) == 0)
            return true;
    return false;
}

// A call may be there for what it does to its arguments. So one that returns nothing is no output,
// and of several calls only the last is.
static void visit_bare(InterfaceWalk *walk, const NameScope *scope, const Statement *statement) {
    const Expression *function = called_function(scope, statement);
    const Statement *earlier = walk->script->bare_expression;
    if (function ? !returns_a_value(&function->body) : calls_procedure(scope, statement->value))
        return;
    if (!earlier || !called_function(scope, earlier))
        add_output(walk, "result", BARE_EXPRESSION, statement->span);
    walk->script->bare_expression = statement;
}

static void visit_block(InterfaceWalk *walk, NameScope *scope, const Block *block) {
    vec_each (statement, block) {
        if (failed(walk->arena->error))
            return;
        visit_statement(walk, scope, statement);
        if (statement->kind == STATEMENT_EXPRESSION && block == &walk->script->statements)
            visit_bare(walk, scope, statement);
    }
}

bool script_find_interface(Arena *arena, Script *script) {
    InterfaceWalk walk = {.arena = arena, .script = script};
    NameScope globals = {0};
    visit_block(&walk, &globals, &script->statements);
    visit_mentioned(&walk, &globals);
    if (!script->outputs.count && walk.last_assigned) {
        add_outputs(&walk, walk.last_assigned, true);
        vec_each (output, &script->outputs)
            output->is_incidental = walk.prints;
    }
    if (!script->outputs.count && !walk.prints)
        reject(&walk, (Span){0}, "no-output", "the program computes nothing",
               "write an expression, or a line such as 'out y = 2 * x'");
    // Outputs are read when the program ends.
    vec_each (output, &script->outputs)
        if (strcmp(output->variable, BARE_EXPRESSION) != 0)
            visit_name(&walk, &globals,
                       &(Expression){
                           .kind = EXPRESSION_NAME, .span = output->span, .text = output->variable},
                       false);
    return !failed(arena->error);
}
