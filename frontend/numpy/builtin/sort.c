// Sorting, on which the library builds medians, percentiles and the like.
#include "frontend/numpy/builtin/builtin.h"

static Object sortable(Elaborator *e, Object value) {
    Object array = as_array(e, value);
    if (!type_is(array.type, KIND_COMPLEX))
        return array;
    refuse(e, "unsupported", "mjit does not sort complex numbers");
    return advise(e, "index them with lexsort((z.imag, z.real))");
}

// Every sort is stable, so `kind` and `stable` change nothing.
static Object sort(Elaborator *e, const Call *call) {
    Object array = sortable(e, call->arguments[0]), axis = call->arguments[1];
    bool gives_indices = call->builtin->code;
    if (is_given(call->arguments[3]))
        return refuse(e, "unsupported", "mjit has no structured arrays, which 'order' is for");
    if ((call->given[1] && !is_given(axis)) || (gives_indices && !shape_of(e, array).rank))
        array = flatten(e, array);
    Shape shape = shape_of(e, array);
    SortRule rule = {as_axis(e, is_given(axis) ? axis : integer_value(-1), shape.rank),
                     .gives_indices = gives_indices};
    return stopped(e)
               ? NO_VALUE
               : array_value(e, graph_sort(e->graph, rule, array.node, shape.dims[rule.axis]));
}

static Object top_k(Elaborator *e, const Call *call) {
    Object array = sortable(e, call->arguments[0]);
    Shape shape = shape_of(e, array);
    SortRule rule = {as_axis(e, integer_value(-1), shape.rank), .descends = true};
    Size kept = as_dim(e, call->arguments[1]);
    if (stopped(e))
        return NO_VALUE;
    if (size_less(e->sizes, shape.dims[rule.axis], kept))
        return refuse(e, "shape-mismatch", "top_k wants more elements than the last axis of %s has",
                      describe(e, array));
    Object pair = sequence_new(e, VALUE_TUPLE);
    for (rule.gives_indices = 0; rule.gives_indices < 2; rule.gives_indices++)
        sequence_add(e, pair, array_value(e, graph_sort(e->graph, rule, array.node, kept)));
    return pair;
}

const Builtin sort_builtins[] = {
    {"sort", "a, axis=, kind=, order=, *, stable=", sort, false},
    {"argsort", "a, axis=, kind=, order=, *, stable=", sort, true},
    {"top_k", "x, k", top_k},
    {0},
};
