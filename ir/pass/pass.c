// The passes, in the order in which they run. Each takes a valid graph and leaves one, and the
// verifier checks that after each, so a fault is blamed on the pass that made it.
#include "ir/pass/pass.h"

typedef struct Pass {
    const char *name;
    bool (*run)(Graph *graph, const PassOptions *options);
    Op subject; // it runs only on a graph that has such a node; OP_INVALID for any graph
    bool (*applies)(const Graph *graph, const PassOptions *options); // a further test, or null
} Pass;

static bool has_complex(const Graph *graph, const PassOptions *options) {
    (void)options;
    vec_each (node, &graph->nodes)
        if (type_is(node->type, KIND_COMPLEX))
            return true;
    return false;
}

static bool math_is_fast(const Graph *graph, const PassOptions *options) {
    (void)graph;
    return options->math == MATH_FAST;
}

static bool has_op(const Graph *graph, Op op) {
    vec_each (node, &graph->nodes)
        if (node->op == op)
            return true;
    return false;
}

static bool may_unroll(const Graph *graph, const PassOptions *options) {
    (void)graph;
    return options->stencil_elements > 0;
}

static bool may_rotate(const Graph *graph, const PassOptions *options) {
    return options->joined_elements > 0 && has_op(graph, OP_REDUCE);
}

static const Pass passes[] = {
    {"lower complex", graph_lower_complex, .applies = has_complex},
    {"simplify", graph_simplify},
    {"unroll short loops", graph_unroll_short_loops, OP_LOOP},
    {"relax", graph_relax, .applies = math_is_fast},
    {"lower sorts", graph_lower_sorts, OP_SORT},
    {"lower scatters", graph_lower_scatters, OP_SCATTER},
    {"skip dead fills", graph_skip_dead_fills, OP_DYNAMIC_UPDATE},
    {"unroll stencils", graph_unroll_stencils, OP_LOOP, may_unroll},
    {"merge reductions", graph_merge_reductions},
    {"rotate reductions", graph_rotate_reductions, OP_LOOP, may_rotate},
};

bool graph_run_passes(Graph *graph, const PassOptions *options) {
    for (const Pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        if ((pass->subject && !has_op(graph, pass->subject)) ||
            (pass->applies && !pass->applies(graph, options)))
            continue;
        if (!pass->run(graph, options) || !graph_verify(graph, pass->name))
            return false;
    }
    return true;
}
