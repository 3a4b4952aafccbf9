// Calls: matches arguments to parameters by position and keyword, the same way for the program's
// functions, which are then inlined, and for built-in ones.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"

#include <string.h>

typedef enum Gathering {
    GATHERS_NOTHING,
    GATHERS_SEVERAL,    // one argument, or several as a tuple
    GATHERS_POSITIONAL, // *args
    GATHERS_KEYWORDS    // **kwargs
} Gathering;

typedef struct FormalParameter {
    const char *name;
    bool optional, keyword_only, positional_only;
    Gathering gathering;
    bool filled;
    Object value;
} FormalParameter;

// A call that is being matched.
typedef struct CallMatch {
    const char *function, *signature;
    FormalParameter *parameters;
    uint32_t count;
} CallMatch;

static void refuse_arguments(Elaborator *e, const CallMatch *match, const char *problem) {
    refuse(e, "arguments", "%s() %s", match->function, problem);
    if (match->signature)
        advise(e, "it is called as %s(%s)", match->function, match->signature);
}

static void match_positional(Elaborator *e, CallMatch *match, List values) {
    for (uint32_t i = 0; i < values.count; i++) {
        FormalParameter *parameter = &match->parameters[i];
        if (i == match->count || parameter->keyword_only ||
            parameter->gathering == GATHERS_KEYWORDS) {
            refuse_arguments(e, match,
                             arena_printf(e->arena,
                                          "takes at most %u positional argument%s, but is given %u",
                                          i, i == 1 ? "" : "s", values.count));
            return;
        }
        parameter->filled = true;
        parameter->value = values.items[i];
        if (parameter->gathering == GATHERS_POSITIONAL ||
            (parameter->gathering == GATHERS_SEVERAL && values.count > i + 1)) {
            parameter->value = sequence_new(e, VALUE_TUPLE);
            for (; i < values.count && !stopped(e); i++)
                vec_push(e->arena, parameter->value.list, values.items[i]);
            return;
        }
    }
}

// Other libraries' and older releases' words for NumPy's parameters.
static bool is_synonym(const char *keyword, const char *parameter) {
    static const char *const synonyms[][2] = {{"dim", "axis"},
                                              {"keepdim", "keepdims"},
                                              {"newshape", "shape"},
                                              {"size", "shape"},
                                              {"a_min", "min"},
                                              {"a_max", "max"},
                                              {"x", "a"},
                                              {"a", "x"},
                                              {"correction", "ddof"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(keyword, synonyms[i][0]) == 0 && strcmp(parameter, synonyms[i][1]) == 0)
            return true;
    return false;
}

static bool names_parameter(const CallMatch *match, const char *name,
                            const FormalParameter *parameter) {
    return !parameter->positional_only && parameter->gathering <= GATHERS_SEVERAL &&
           (strcmp(parameter->name, name) == 0 ||
            (match->signature && is_synonym(name, parameter->name)));
}

static void match_keyword(Elaborator *e, CallMatch *match, const Keyword *keyword) {
    if (keyword->place)
        point_at(e, keyword->place);
    const char *twice = arena_printf(e->arena, "is given '%s' twice", keyword->name);
    Nearest nearest = {.wanted = keyword->name};
    for (FormalParameter *parameter = match->parameters;
         parameter < match->parameters + match->count; parameter++) {
        if (parameter->gathering == GATHERS_KEYWORDS) {
            if (as_condition(e, dict_has(e, parameter->value, string_value(keyword->name))))
                refuse_arguments(e, match, twice);
            dict_set(e, parameter->value, string_value(keyword->name), keyword->value);
            return;
        }
        if (names_parameter(match, keyword->name, parameter)) {
            if (parameter->filled)
                refuse_arguments(e, match, twice);
            parameter->filled = true;
            parameter->value = keyword->value;
            return;
        }
    }
    for (uint32_t i = 0; i < match->count; i++)
        nearest_offer(&nearest, match->parameters[i].name);
    refuse_arguments(e, match,
                     arena_printf(e->arena, "has no parameter '%s'%s", keyword->name,
                                  nearest_hint(e->arena, &nearest)));
}

static bool match_arguments(Elaborator *e, CallMatch *match, CallArguments arguments) {
    Expression place = {.span = e->graph->span, .focus = e->focus};
    for (uint32_t i = 0; i < match->count; i++) {
        FormalParameter *parameter = &match->parameters[i];
        parameter->optional |= parameter->gathering >= GATHERS_POSITIONAL;
        if (parameter->gathering >= GATHERS_POSITIONAL)
            parameter->value = parameter->gathering == GATHERS_KEYWORDS
                                   ? dict_new(e, VALUE_DICT)
                                   : sequence_new(e, VALUE_TUPLE);
    }
    match_positional(e, match, arguments.positional);
    vec_each (keyword, &arguments.keywords)
        if (spend_steps(e, match->count))
            match_keyword(e, match, keyword);
    point_at(e, &place);
    for (uint32_t i = 0; i < match->count && !stopped(e); i++)
        if (!match->parameters[i].filled && !match->parameters[i].optional)
            refuse_arguments(
                e, match,
                arena_printf(e->arena, "needs its argument '%s'", match->parameters[i].name));
    return !stopped(e);
}

// ---- The program's functions, and the library's ----

static Object run_function(Elaborator *e, const Block *body) {
    uint32_t horizon = e->horizon;
    e->horizon = e->trail.count;
    Landing end = landing_here(e);
    Flow flow = execute(e, body);
    if (flow == FLOW_NEXT)
        set_variable(e, RETURNED, NO_VALUE);
    land(e, &end, FLOW_RETURN, flow);
    e->horizon = horizon;
    const Object *returned = stopped(e) ? NULL : names_find(&e->scope->variables, RETURNED);
    return returned && returned->kind != VALUE_UNBOUND ? as_assigned(*returned) : NO_VALUE;
}

// `entry` is the library's entry that the closure was made from, or null.
static Object inline_function(Elaborator *e, const Closure *closure, const Builtin *entry,
                              CallArguments arguments) {
    const Expression *definition = closure->definition;
    CallMatch match = {.function = definition->text,
                       .count = definition->items.count,
                       .signature = entry ? library_signature(e, entry) : NULL};
    match.parameters = arena_new(e->arena, FormalParameter, match.count + 1);
    Scope *caller = e->scope, *locals = scope_new(e, closure->scope);
    if (!spend_steps(e, match.count))
        return NO_VALUE;
    for (uint32_t i = 0; i < match.count; i++) {
        const Expression *parameter = definition->items.items[i];
        match.parameters[i] =
            (FormalParameter){parameter->text,
                              parameter->kind == EXPRESSION_KEYWORD,
                              parameter->keyword_only,
                              parameter->positional_only,
                              parameter->kind == EXPRESSION_STAR          ? GATHERS_POSITIONAL
                              : parameter->kind == EXPRESSION_DOUBLE_STAR ? GATHERS_KEYWORDS
                                                                          : GATHERS_NOTHING,
                              .value = closure->defaults.items[i]};
    }
    if (!match_arguments(e, &match, arguments))
        return NO_VALUE;
    for (uint32_t i = 0; i < match.count; i++)
        if (match.parameters[i].gathering == GATHERS_POSITIONAL && !entry)
            match.parameters[i].value =
                sequence_of(e, VALUE_TUPLE, *match.parameters[i].value.list);
    const Expression *outermost = e->outermost_call;
    const char *library_call = e->library_call;
    Expression place = {.span = e->graph->span, .focus = e->focus};
    if (!outermost && !closure->library_call)
        e->outermost_call = &place;
    NodeId library_predicate = e->library_predicate;
    if (!library_call)
        e->library_predicate = e->path.predicate;
    if (!library_call || !closure->library_call)
        e->library_call = closure->library_call;
    e->scope = locals;
    for (uint32_t i = 0; i < match.count; i++)
        set_variable(e, match.parameters[i].name, match.parameters[i].value);
    Object result = run_function(e, &definition->body);
    e->scope = caller;
    e->outermost_call = outermost;
    e->library_call = NULL;
    point_at(e, &place);
    e->library_call = library_call;
    e->library_predicate = library_predicate;
    return result;
}

static Object inline_entry(Elaborator *e, const Builtin *entry, CallArguments arguments) {
    Object definition = library_value(e, entry);
    return stopped(e) ? NO_VALUE : inline_function(e, definition.closure, entry, arguments);
}

Object call_in_library(Elaborator *e, const char *name, List arguments) {
    return inline_entry(e, library_find(NULL, name), (CallArguments){arguments});
}

// NumPy's functions give typed results. Those of `math` take and give Python's numbers.
static Object call_library(Elaborator *e, Object function, CallArguments arguments) {
    bool is_math = function.module == MODULE_MATH;
    vec_each (argument, &arguments.positional)
        if (is_math && is_number(*argument) && !shape_of(e, *argument).rank && !argument->weak)
            *argument = weaken(e, *argument);
    Object result = inline_entry(e, function.builtin, arguments);
    if (is_math && result.kind == VALUE_ARRAY && !result.weak && !shape_of(e, result).rank)
        return weaken(e, result);
    return function.module == MODULE_NUMPY && result.weak ? as_array(e, result) : result;
}

// ---- Functions in C ----

// Cuts `words`, a copy of a signature, into parameters.
static uint32_t read_signature(char *words, FormalParameter *parameters) {
    uint32_t count = 0;
    bool keyword_only = false;
    for (char *rest, *word = strtok_r(words, ", ", &rest); word;
         word = strtok_r(NULL, ", ", &rest)) {
        size_t stars = strspn(word, "*");
        if (word[stars])
            parameters[count++] =
                (FormalParameter){word + stars, strchr(word, '=') != NULL, keyword_only,
                                  .gathering = stars == 2          ? GATHERS_KEYWORDS
                                               : stars             ? GATHERS_POSITIONAL
                                               : strchr(word, '.') ? GATHERS_SEVERAL
                                                                   : GATHERS_NOTHING};
        keyword_only |= stars > 0;
        word[strcspn(word, "=.")] = '\0';
    }
    return count;
}

static Object call_handler(Elaborator *e, Object function, CallArguments arguments) {
    const Builtin *builtin = function.builtin;
    FormalParameter parameters[MAX_PARAMETERS];
    char *words = arena_string(e->arena, builtin->signature);
    if (!words)
        return NO_VALUE;
    CallMatch match = {builtin->name, builtin->signature, parameters,
                       read_signature(words, parameters)};
    if (!match_arguments(e, &match, arguments))
        return NO_VALUE;
    Call matched = {builtin, function.module,
                    (int)arguments.positional.count - (function.receiver != NULL)};
    for (uint32_t i = 0; i < match.count; i++) {
        matched.arguments[i] = parameters[i].value;
        matched.given[i] = parameters[i].filled;
    }
    e->operation = builtin->name;
    return run_builtin(e, &matched);
}

static Object call_builtin(Elaborator *e, Object function, CallArguments arguments) {
    List positional = {0};
    if (function.receiver)
        vec_push(e->arena, &positional, *function.receiver);
    vec_each (argument, &arguments.positional)
        vec_push(e->arena, &positional, *argument);
    arguments.positional = positional;
    if (function.module == MODULE_NONE)
        function.builtin = pythons_own(e, function.builtin, &arguments);
    bool is_method = function.receiver && !is_number(*function.receiver);
    if (!takes_iterators(function.builtin)) {
        vec_each (argument, &arguments.positional)
            *argument = (is_method ? listed : as_argument)(e, *argument);
        vec_each (keyword, &arguments.keywords)
            keyword->value = as_argument(e, keyword->value);
    }
    if (has_shared_keywords(e, function, &arguments))
        return call_with_shared_keywords(e, function, arguments);
    return (function.builtin->definition ? call_library : call_handler)(e, function, arguments);
}

static Object call_type(Elaborator *e, Type type, CallArguments arguments) {
    FormalParameter operand = {.name = "x"};
    match_arguments(e, &(CallMatch){type_name(type), "x", &operand, 1}, arguments);
    e->operation = type_name(type);
    return array_from(e, as_argument(e, operand.value), type);
}

// ---- Any call ----

Object call_with(Elaborator *e, Object function, CallArguments arguments) {
    switch (stopped(e) ? VALUE_NONE : function.kind) {
    case VALUE_BUILTIN:
        return call_builtin(e, function, arguments);
    case VALUE_MODULE:
        return refuse_module(e, function);
    case VALUE_TYPE:
        return call_type(e, function.type, arguments);
    case VALUE_FUNCTION:
        return inline_function(e, function.closure, NULL, arguments);
    default:
        refuse(e, "type-mismatch", "this is %s, which cannot be called", describe(e, function));
        return advise(e, "index with [ ], and multiply with *");
    }
}

static void add_argument(Elaborator *e, CallArguments *arguments, const Expression *argument) {
    if (argument->kind == EXPRESSION_STAR) {
        evaluate_item(e, argument, &arguments->positional);
    } else if (argument->kind == EXPRESSION_KEYWORD) {
        Keyword keyword = {argument->text, evaluate_lazily(e, argument->items.items[0]), argument};
        vec_push(e->arena, &arguments->keywords, keyword);
    } else if (argument->kind == EXPRESSION_DOUBLE_STAR) {
        Object dict = evaluate(e, argument->items.items[0]);
        if (dict.kind != VALUE_DICT)
            refuse(e, "type-mismatch", "'**' spreads a dict, and this is %s", describe(e, dict));
        List keys = stopped(e) ? (List){0} : dict_keys(e, dict);
        vec_each (key, &keys) {
            Keyword keyword = {as_string(e, *key, "a keyword"), dict_get(e, dict, *key), argument};
            vec_push(e->arena, &arguments->keywords, keyword);
        }
    } else {
        Object value = evaluate_lazily(e, argument);
        vec_push(e->arena, &arguments->positional, value);
    }
}

Object call_value(Elaborator *e, Object function, const Expression *expression) {
    const Expression *only = expression->items.count == 1 ? expression->items.items[0] : NULL;
    if (function.kind == VALUE_MODULE)
        return refuse_module(e, function);
    if (function.kind == VALUE_BUILTIN && function.module == MODULE_NONE &&
        strcmp(function.builtin->name, "sum") == 0 && only && only->kind == EXPRESSION_GENERATOR &&
        only->body.count)
        return sum_generator(e, only);
    CallArguments arguments = {0};
    for (uint32_t i = 0; i < expression->items.count && !stopped(e); i++)
        add_argument(e, &arguments, expression->items.items[i]);
    point_at(e, expression);
    // Python's own bool asks for the truth of a value. On an array it is a cast, like any type.
    if (function.kind == VALUE_TYPE && expression->subject->kind == EXPRESSION_NAME &&
        strcmp(expression->subject->text, "bool") == 0 && arguments.positional.count == 1 &&
        !shape_of(e, arguments.positional.items[0]).rank)
        return truth_of(e, arguments.positional.items[0]);
    return call_with(e, function, arguments);
}
