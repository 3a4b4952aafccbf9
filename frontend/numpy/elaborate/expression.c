// Evaluates expressions, and looks up the names in them: first among the variables, then among the
// program's inputs and dims, and last among the built-in names.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

#include <string.h>

Scope *scope_new(Elaborator *e, Scope *outer) {
    Scope *scope = arena_new(e->arena, Scope, 1);
    if (scope)
        *scope = (Scope){.outer = outer, .birth = e->clock};
    // A scope takes as much memory as this many values.
    return spend_steps(e, 16) ? scope : NULL;
}

static Object *find_from(const Scope *scope, const char *name) {
    for (; scope; scope = scope->outer) {
        Scope *const *owner = names_find(&scope->owners, name);
        scope = owner ? *owner : scope;
        Object *variable = names_find(&scope->variables, name);
        if (variable && variable->kind != VALUE_UNBOUND)
            return variable;
    }
    return NULL;
}

void declare_owner(Elaborator *e, const char *name, bool is_global) {
    Scope *found = is_global ? e->globals : e->scope->outer;
    while (!is_global && found && !names_find(&found->variables, name))
        found = found->outer;
    if (!found || (!is_global && found == e->globals)) {
        refuse(e, "unknown-name", "no function around this one has a variable '%s'", name);
        return;
    }
    Scope **owner = names_intern(e->arena, &e->scope->owners, name, sizeof(Scope *));
    if (owner)
        *owner = found;
}

void set_variable(Elaborator *e, const char *name, Object value) {
    if (stopped(e))
        return;
    Scope *const *owner = names_find(&e->scope->owners, name);
    Scope *scope = owner ? *owner : e->scope;
    Place place = {names_find(&scope->variables, name), scope->birth};
    if (!place.value) {
        if (!(place.value = names_intern(e->arena, &scope->variables, name, sizeof(Object))))
            return;
        place.value->kind = VALUE_UNBOUND;
    }
    // The elaborator's own variables, whose names are in parentheses, hide nothing.
    if (place.birth < e->path.boundary && *name != '(') {
        place.shadowed = find_from(scope->outer, name);
        if (!place.shadowed && !e->library_call)
            place.shadowed = known_external(e, name);
    }
    set_place(e, place, value);
}

Object *find_variable(Elaborator *e, const char *name) {
    Object *variable = find_from(e->scope, name);
    const External *external =
        variable || e->library_call ? NULL : names_find(&e->script->externals, name);
    if (external && (!external->names_builtin || external_is_bound(e, external)))
        return external_value(e, external);
    return variable;
}

Object read_name(Elaborator *e, const char *name) {
    Object *variable = find_variable(e, name);
    if (variable && variable->kind == VALUE_VARYING) {
        if (variable->is_spoiled)
            return refuse_spoiled(e, variable->blame);
        refuse_varying(
            e, variable->blame,
            arena_printf(e->arena,
                         "the type or the shape of '%s' depends on how a loop or a branch went",
                         name));
        return advise(e, "give it one type and shape on every path, and before the loop; to "
                         "collect values, append them to a list");
    }
    if (variable && variable->assigned)
        check_at_run_time(
            e, variable->assigned,
            (Complaint){
                "unknown-name",
                arena_printf(e->arena, "'%s' is not assigned on the path that was taken", name)});
    if (variable)
        return as_assigned(*variable);
    Object value = builtin_value(e, MODULE_NONE, name);
    return is_given(value) || strcmp(name, "newaxis") == 0 ? value : refuse_unknown(e, NULL, name);
}

// A variable that holds an array does not hide the function of its name from a call.
static Object read_function_name(Elaborator *e, const char *name) {
    const Object *variable = find_from(e->scope, name);
    if (variable && !is_number(*variable))
        return read_name(e, name);
    Object function = builtin_value(e, MODULE_NONE, name);
    if (is_given(function))
        return function;
    return variable || names_find(&e->script->externals, name) ? read_name(e, name)
                                                               : refuse_unknown(e, NULL, name);
}

void evaluate_item(Elaborator *e, const Expression *item, List *into) {
    bool starred = item->kind == EXPRESSION_STAR;
    Object value = evaluate_lazily(e, starred ? item->items.items[0] : item);
    value = starred ? value : storable(e, value);
    List values = starred ? items_of(e, value) : (List){&value, 1};
    for (uint32_t i = 0; i < values.count && spend_steps(e, 1); i++)
        vec_push(e->arena, into, values.items[i]);
}

static Object evaluate_sequence(Elaborator *e, const Expression *expression, ValueKind kind) {
    Object sequence = sequence_new(e, kind);
    for (uint32_t i = 0; i < expression->items.count && !stopped(e); i++)
        evaluate_item(e, expression->items.items[i], sequence.list);
    point_at(e, expression);
    return sequence;
}

static void add_members(Elaborator *e, Object container, const Expression *item) {
    if (item->kind == EXPRESSION_DOUBLE_STAR) {
        Object arguments[] = {container, evaluate(e, item->items.items[0])};
        call_in_library(e, "dict.update", (List){arguments, 2});
        return;
    }
    List members = {0};
    evaluate_item(e, item, &members);
    for (uint32_t i = 0; i < members.count && !stopped(e); i++) {
        Object member = members.items[i];
        if (container.kind == VALUE_SET)
            dict_set(e, container, member, NO_VALUE);
        else if (member.kind == VALUE_TUPLE && member.list->count == 2)
            dict_set(e, container, member.list->items[0], member.list->items[1]);
        else
            refuse(e, "syntax", "an item of a dict is a key, ':' and a value");
    }
}

static Object evaluate_braces(Elaborator *e, const Expression *expression, ValueKind kind) {
    Object container = dict_new(e, kind);
    for (uint32_t i = 0; i < expression->items.count && !stopped(e); i++)
        add_members(e, container, expression->items.items[i]);
    return container;
}

// name := value binds the name outside any comprehension.
static Object evaluate_named(Elaborator *e, const Expression *expression) {
    Object value = evaluate_lazily(e, expression->items.items[0]);
    Scope *scope = e->scope;
    while (e->scope->is_comprehension)
        e->scope = e->scope->outer;
    set_variable(e, expression->text, value);
    e->scope = scope;
    return value;
}

static Object evaluate_function(Elaborator *e, const Expression *definition) {
    Closure *closure = arena_new(e->arena, Closure, 1);
    if (!closure)
        return NO_VALUE;
    *closure =
        (Closure){.definition = definition, .scope = e->scope, .library_call = e->library_call};
    vec_each (parameter, &definition->items) {
        const Expressions *given = &(*parameter)->items;
        Object value = given->count ? evaluate(e, given->items[0]) : NO_VALUE;
        vec_push(e->arena, &closure->defaults, value);
    }
    return spend_steps(e, definition->items.count)
               ? (Object){.kind = VALUE_FUNCTION, .closure = closure}
               : NO_VALUE;
}

Object evaluate_operator(Elaborator *e, const Expression *expression, Object left) {
    Object right =
        expression->items.count ? evaluate_lazily(e, expression->items.items[0]) : NO_VALUE;
    if (strcmp(expression->function, "in") != 0)
        right = shape_of(e, left).rank ? as_argument(e, right) : listed(e, right);
    point_at(e, expression);
    if (stopped(e))
        return NO_VALUE;
    Object result = python_operator(e, expression->function, left, right);
    if (!is_given(result) && !stopped(e)) {
        e->operation = expression->text;
        result = run_builtin(
            e, &(Call){.builtin = builtin_find(expression->function), .arguments = {left, right}});
    }
    e->compared = right;
    return result;
}

// `a and b`, `a or b` and `a if c else b`. An arm without an expression is the subject itself.
static Object choose(Elaborator *e, Object subject, const Expression *when_true,
                     const Expression *when_false) {
    Object value;
    branch(e, subject, (Arm){.expression = when_true, .value = if_present(subject)},
           (Arm){.expression = when_false, .value = subject}, &value);
    return value;
}

static Object evaluate_not(Elaborator *e, Object subject) {
    Object value = weak_value(e, negated(e, condition_node(e, subject)));
    value.exact = subject.exact && value.kind == VALUE_ARRAY;
    return value;
}

static Object evaluate_is(Elaborator *e, const Expression *expression, Object left) {
    Object right = evaluate_lazily(e, expression->items.items[0]);
    point_at(e, expression);
    e->compared = right;
    return identical(e, left, right);
}

// One link of a chain, given the value of its subject if it has one.
static Object evaluate_link(Elaborator *e, const Expression *link, Object subject, bool called) {
    const Expression *const *items = link->items.items;
    switch (link->kind) {
    case EXPRESSION_NONE:
        return NO_VALUE;
    case EXPRESSION_ELLIPSIS:
        return (Object){.kind = VALUE_ELLIPSIS};
    case EXPRESSION_COMPARED:
        return e->compared;
    case EXPRESSION_BOOL:
        return bool_value(link->integer != 0);
    case EXPRESSION_INTEGER:
        return integer_value(link->integer);
    case EXPRESSION_FLOAT:
        return real_value(e, link->real);
    case EXPRESSION_IMAGINARY:
        return constant_value(e, MJIT_C128,
                              (Scalar){0, scalar_from_double(MJIT_F64, link->real).bits});
    case EXPRESSION_STRING:
        return string_value(link->text);
    case EXPRESSION_NAME:
        return called ? read_function_name(e, link->text) : read_name(e, link->text);
    case EXPRESSION_TUPLE:
        return evaluate_sequence(e, link, VALUE_TUPLE);
    case EXPRESSION_LIST:
        return evaluate_sequence(e, link, VALUE_LIST);
    case EXPRESSION_SLICE:
        return evaluate_sequence(e, link, VALUE_SLICE);
    case EXPRESSION_KEYWORD:
    case EXPRESSION_STAR:
    case EXPRESSION_DOUBLE_STAR:
    case EXPRESSION_FIELD:
        break;
    case EXPRESSION_DICT:
        return evaluate_braces(e, link, VALUE_DICT);
    case EXPRESSION_SET:
        return evaluate_braces(e, link, VALUE_SET);
    case EXPRESSION_FORMATTED:
        return evaluate_formatted(e, link);
    case EXPRESSION_NAMED:
        return evaluate_named(e, link);
    case EXPRESSION_FUNCTION:
        return evaluate_function(e, link);
    case EXPRESSION_COMPREHENSION:
    case EXPRESSION_GENERATOR:
        return evaluate_comprehension(e, link);
    case EXPRESSION_OPERATOR:
        return evaluate_operator(e, link, subject);
    case EXPRESSION_NOT:
        return evaluate_not(e, subject);
    case EXPRESSION_AND:
        return choose(e, subject, items[0], NULL);
    case EXPRESSION_OR:
        return choose(e, subject, NULL, items[0]);
    case EXPRESSION_IS:
        return evaluate_is(e, link, subject);
    case EXPRESSION_CONDITION:
        return choose(e, subject, items[0], items[1]);
    case EXPRESSION_ATTRIBUTE:
        return attribute(e, subject, link->text, called);
    case EXPRESSION_CALL:
        return call_value(e, subject, link);
    case EXPRESSION_INDEX: {
        Object index = evaluate_index(e, items[0], subject);
        point_at(e, link);
        return item_at(e, subject, index);
    }
    }
    return refuse(e, "syntax", "'*' can only spread a sequence among other items or arguments");
}

// Whether the link needs its subject itself, and not a list of its items.
static bool keeps_subject(const Expression *link, Object subject) {
    if (subject.kind == VALUE_OPTIONAL)
        return link->kind >= EXPRESSION_NOT && link->kind <= EXPRESSION_CONDITION;
    if (!is_buffered(subject))
        return link->kind == EXPRESSION_IS;
    return link->kind != EXPRESSION_OPERATOR;
}

static Object evaluate_chain(Elaborator *e, const Expression *expression, bool is_condition) {
    if (!descend(e))
        return NO_VALUE;
    Expressions *chain = &e->chain;
    uint32_t base = chain->count;
    for (const Expression *link = expression; link; link = link->subject)
        vec_push(e->arena, chain, link);
    uint32_t tested = 0;
    for (const Expression *link = expression;
         is_condition && (link->kind == EXPRESSION_AND || link->kind == EXPRESSION_OR);
         link = link->subject)
        tested++;
    Object value = NO_VALUE;
    while (chain->count > base && spend_steps(e, 1)) {
        const Expression *link = chain->items[--chain->count];
        bool called =
            chain->count > base && chain->items[chain->count - 1]->kind == EXPRESSION_CALL;
        point_at(e, link);
        // In `if items and i > 0`, only the truth of `items` matters.
        if ((is_buffered(value) || value.kind == VALUE_OPTIONAL) && chain->count - base < tested)
            value = truth_of(e, value);
        value = keeps_subject(link, value) ? value : listed(e, value);
        value = with_storage(e, evaluate_link(e, link, value, called));
        if (value.kind == VALUE_VARYING && value.is_spoiled)
            refuse_spoiled(e, value.blame);
        else if (value.kind == VALUE_VARYING)
            refuse_varying(e, value.blame,
                           "the type or the shape of this value depends on the data");
    }
    chain->count = base;
    e->depth--;
    point_at(e, expression);
    return stopped(e) ? NO_VALUE : value;
}

Object evaluate_lazily(Elaborator *e, const Expression *expression) {
    return evaluate_chain(e, expression, false);
}

Object evaluate_condition(Elaborator *e, const Expression *expression) {
    return evaluate_chain(e, expression, true);
}

Object evaluate(Elaborator *e, const Expression *expression) {
    return listed(e, evaluate_lazily(e, expression));
}

Object evaluate_index(Elaborator *e, const Expression *expression, Object subject) {
    return (subject.kind == VALUE_ARRAY ? as_argument : listed)(e, evaluate_lazily(e, expression));
}
