// What library/gradients.py builds grad and its kin on. Arguments and results may be nests of
// tuples, lists and dicts, whose leaves are arrays; None is no leaf.
#include "ir/gradient/gradient.h"
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"

typedef VEC(NodeId) Leaves;
typedef Object LeafMap(Elaborator *e, Object leaf, Leaves *leaves);

static Object map_leaves(Elaborator *e, Object nest, LeafMap *map, Leaves *leaves) {
    if (!is_given(nest) || !descend(e))
        return NO_VALUE;
    Object result = NO_VALUE;
    if (nest.kind == VALUE_TUPLE || nest.kind == VALUE_LIST || nest.kind == VALUE_DICT) {
        List parts = parts_of(e, nest), mapped = {0};
        vec_each (part, &parts) {
            Object item = map_leaves(e, *part, map, leaves);
            vec_push(e->arena, &mapped, item);
        }
        result = stopped(e) ? NO_VALUE : with_parts(e, nest, mapped);
    } else {
        result = map(e, nest, leaves);
    }
    e->depth--;
    return result;
}

// A new array, so that an update of either does not show in the other.
static Object like_leaf(Elaborator *e, Object leaf, NodeId node) {
    Object result = array_value(e, node);
    result.weak = leaf.weak;
    return result;
}

static Object list_leaf(Elaborator *e, Object leaf, Leaves *leaves) {
    NodeId node = as_array(e, leaf).node;
    vec_push(e->arena, leaves, node);
    return like_leaf(e, leaf, node);
}

// Takes the next of the leaves.
static Object replace_leaf(Elaborator *e, Object leaf, Leaves *leaves) {
    return like_leaf(e, leaf, *leaves->items++);
}

static Object new_variable(Elaborator *e, Object leaf, Leaves *variables) {
    if (!is_number(leaf) || !type_is(leaf.type, KIND_INEXACT)) {
        refuse(e, "type-mismatch", "a gradient is taken by floats or complex numbers, not by %s",
               describe(e, leaf));
        return advise(e,
                      "write 2.0 for 2, cast it with .astype(float), or leave it out of argnums");
    }
    NodeId variable = graph_variable(e->graph, as_array(e, leaf).node);
    vec_push(e->arena, variables, variable);
    return like_leaf(e, leaf, variable);
}

Object with_derivative_of(Elaborator *e, Object value, Object proxy) {
    if (!e->first_variable || value.kind != VALUE_ARRAY || value.node < e->first_variable ||
        !type_is(value.type, KIND_INEXACT))
        return value;
    NodeId node = is_given(proxy) ? convert_value(e, proxy, value.type).node : NO_NODE;
    return like_leaf(e, value, graph_with_derivative(e->graph, value.node, node));
}

static Object stop_leaf(Elaborator *e, Object leaf, Leaves *unused) {
    (void)unused;
    Lengths lengths = lengths_of(leaf);
    if (leaf.kind != VALUE_ARRAY)
        return leaf;
    leaf = like_leaf(e, leaf, as_array(e, without_lengths(leaf)).node);
    return with_lengths(e, with_derivative_of(e, leaf, NO_VALUE), &lengths);
}

static Object stop_gradient(Elaborator *e, const Call *call) {
    return map_leaves(e, call->arguments[0], stop_leaf, NULL);
}

static Object with_derivative(Elaborator *e, const Call *call) {
    Object value = call->arguments[0], proxy = call->arguments[1];
    if (!e->first_variable || value.kind != VALUE_ARRAY)
        return value;
    Lengths lengths = lengths_of(value);
    value = as_number(e, without_lengths(value));
    return with_lengths(e, with_derivative_of(e, value, as_number(e, without_lengths(proxy))),
                        &lengths);
}

// Gives the function's result, and the variables. It gets copies of them, which it may update.
static Object trace(Elaborator *e, const Call *call) {
    Leaves leaves = {0};
    NodeId outer = e->first_variable;
    e->first_variable = outer ? outer : e->graph->nodes.count;
    Object variables = map_leaves(e, call->arguments[1], new_variable, &leaves);
    Object copies = map_leaves(e, variables, replace_leaf, &leaves);
    Object result =
        stopped(e) ? NO_VALUE : call_with(e, call->arguments[0], (CallArguments){*copies.list});
    e->first_variable = outer;
    Object pair = sequence_new(e, VALUE_TUPLE);
    sequence_add(e, pair, result);
    sequence_add(e, pair, variables);
    return pair;
}

// The cotangent of the value that grad differentiates.
static Object seed(Elaborator *e, const Call *call) {
    Object value = call->arguments[0];
    bool is_holomorphic = as_condition(e, call->arguments[1]);
    bool is_scalar = is_number(value) && !shape_of(e, value).rank;
    if (is_scalar && type_is(value.type, is_holomorphic ? KIND_COMPLEX : KIND_FLOAT))
        return real_value(e, 1);
    refuse(e, "type-mismatch", "the function must return one %s number, but it returns %s",
           is_holomorphic ? "complex" : "floating-point", describe(e, value));
    if (is_sequence(value))
        return advise(e, "to return more beside it, pass has_aux=True");
    return advise(e, "%s",
                  !is_scalar                          ? "sum it, or use vjp"
                  : type_is(value.type, KIND_COMPLEX) ? "return its .real, or pass holomorphic=True"
                                                      : "cast it");
}

static void refuse_while(Elaborator *e, NodeId loop) {
    const char *library_call = e->library_call;
    e->library_call = NULL;
    point_at_span(e, e->graph->spans.items[loop]);
    refuse(e, "unsupported",
           "a gradient cannot pass through a 'while' loop, which this is or calls");
    advise(e, "write 'for _ in range(most_steps)' with a 'break', or put stop_gradient round what "
              "goes in");
    e->library_call = library_call;
}

static Leaves list_leaves(Elaborator *e, Object nest) {
    Leaves leaves = {0};
    map_leaves(e, nest, list_leaf, &leaves);
    return leaves;
}

// The cotangents take the outputs' types, and must have their shapes.
static void match_cotangents(Elaborator *e, const Leaves *outputs, Leaves *cotangents) {
    if (outputs->count != cotangents->count)
        refuse(e, "type-mismatch", "the function gives %u arrays, and there are %u cotangents",
               outputs->count, cotangents->count);
    for (uint32_t i = 0; i < outputs->count && !stopped(e); i++) {
        Object output = array_value(e, outputs->items[i]),
               given = array_value(e, cotangents->items[i]);
        Shape wanted = shape_of(e, output), own = shape_of(e, given);
        if (!shape_equal(e->sizes, &wanted, &own))
            refuse(e, "shape-mismatch", "the function gives %s, but its cotangent is %s",
                   describe(e, output), describe(e, given));
        cotangents->items[i] = convert_value(e, given, output.type).node;
    }
}

static Object pull_back(Elaborator *e, const Call *call) {
    Leaves variables = list_leaves(e, call->arguments[0]),
           outputs = list_leaves(e, call->arguments[1]);
    Leaves cotangents = list_leaves(e, call->arguments[2]);
    Leaves gradients = {arena_new(e->arena, NodeId, variables.count + 1)};
    match_cotangents(e, &outputs, &cotangents);
    Pullback pullback = {outputs.items,
                         cotangents.items,
                         outputs.count,
                         variables.items,
                         gradients.items,
                         variables.count,
                         e->counter ? e->counter->region : NO_NODE};
    if (!stopped(e) && !graph_pull_back(e->graph, &pullback) && pullback.refused)
        refuse_while(e, pullback.refused);
    return spend_steps(e, 1) ? map_leaves(e, call->arguments[0], replace_leaf, &gradients)
                             : NO_VALUE;
}

const Builtin gradient_builtins[] = {
    {"stop_gradient", "x", stop_gradient},
    {"builtins._with_derivative", "value, proxy", with_derivative},
    {"builtins._trace", "function, arguments", trace},
    {"builtins._seed", "value, holomorphic", seed},
    {"builtins._pull_back", "variables, outputs, cotangents", pull_back},
    {0},
};
