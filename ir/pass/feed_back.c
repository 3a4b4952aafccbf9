// Runs a program many times in one call, each output taking the place of the input of its name.
//
// All runs but the last are a loop, which computes only what is fed back. The last is a second copy
// of the program, which reads the loop's results and writes the outputs where the caller has them.
#include "ir/pass/pass.h"
#include "ir/region.h"

#include <string.h>

typedef struct Feedback {
    const Graph *old;
    Graph *graph;
    Sizes *sizes;
    int input_count;
    const char *counter;
    NodeId *inputs;   // for each argument that is fed back: what stands for it in this copy
    NodeId *versions; // of each old node, in this copy
    bool *chained;    // for each old node
    bool *counts;     // for each old size: whether it depends on the counter
    Size step;        // the counter's own monomial, or SIZE_ZERO
    NodeId region, elapsed;
    NodeId notices; // what comes before the first notice of this copy
} Feedback;

static bool refuse_step(const Feedback *feedback) {
    Error *error = feedback->graph->arena->error;
    fail(error, MJIT_ERROR_PROGRAM, "counter-compiled-in",
         "'%s' decides a shape, an index or a branch, so the steps cannot be one loop",
         feedback->counter);
    error_set_fix(error, "launch the program once for each step");
    return false;
}

static void find_counting_sizes(Feedback *feedback) {
    const Sizes *sizes = feedback->sizes;
    for (Size size = 0; size < sizes->nodes.count; size++) {
        const SizeNode *node = &sizes->nodes.items[size];
        if (node->kind == SIZE_FACT && node->fact.kind == FACT_VALUE &&
            node->fact.argument < feedback->input_count &&
            strcmp(sizes->arguments[node->fact.argument].name, feedback->counter) == 0)
            feedback->step = size;
        feedback->counts[size] = (size && size == feedback->step) || feedback->counts[node->a] ||
                                 feedback->counts[node->b];
    }
}

// A guard on c * step + others holds at every step if it holds at the first and at the last.
static bool extend_guard(const Feedback *feedback, Guard guard, Size later_steps) {
    Sizes *sizes = feedback->sizes;
    int64_t slope = 0;
    for (SizeNode term = sizes->nodes.items[guard.size]; term.kind == SIZE_SUM;
         term = sizes->nodes.items[term.b])
        if (term.a == feedback->step)
            slope = term.number;
        else if (feedback->counts[term.a])
            return false;
    Size last = size_add(sizes, guard.size, size_scale(sizes, later_steps, slope));
    return !guard.outside && (guard.most == INT64_MAX || size_at_most(sizes, last, guard.most)) &&
           (guard.least == INT64_MIN || !size_at_most(sizes, last, guard.least - 1));
}

static bool compiles_step_in(const Feedback *feedback, const Node *node) {
    bool found = node->op == OP_LOOP && feedback->counts[node->loop.count];
    for (int axis = 0; axis < node->shape.rank; axis++)
        found |= feedback->counts[node->shape.dims[axis]];
    for (int axis = 0; (node->op == OP_VIEW || node->op == OP_UPDATE) && axis < MAX_RANK; axis++)
        found |= feedback->counts[node->map[axis].start];
    return found;
}

static bool can_count_steps(Feedback *feedback, Size later_steps) {
    find_counting_sizes(feedback);
    vec_each (node, &feedback->old->nodes)
        if (compiles_step_in(feedback, node))
            return refuse_step(feedback);
    for (uint32_t i = feedback->sizes->guards.count; i-- > 0;) {
        Guard guard = feedback->sizes->guards.items[i];
        if (feedback->counts[guard.size] && !extend_guard(feedback, guard, later_steps))
            return refuse_step(feedback);
    }
    return true;
}

// A size as arithmetic on scalars, in which the counter has moved on by the steps that have
// elapsed.
static NodeId counting_size(const Feedback *feedback, Size size) {
    static const Op ops[] = {
        [SIZE_SUM] = OP_ADD, [SIZE_PRODUCT] = OP_MUL,    [SIZE_FLOOR_DIV] = OP_FLOOR_DIV,
        [SIZE_MOD] = OP_MOD, [SIZE_LESSER] = OP_MINIMUM, [SIZE_GREATER] = OP_MAXIMUM};
    Graph *graph = feedback->graph;
    SizeNode node = feedback->sizes->nodes.items[size];
    if (node.kind == SIZE_FACT) {
        NodeId first = graph_size(graph, size_fact(feedback->sizes, node.fact, node.name));
        return size == feedback->step
                   ? graph_apply(graph, OP_ADD, first, feedback->elapsed, NO_NODE)
                   : first;
    }
    if (!feedback->counts[size] && (node.kind == SIZE_CONSTANT || node.kind == SIZE_SUM))
        return graph_size(graph, size);
    NodeId a = counting_size(feedback, node.a);
    if (node.kind == SIZE_SUM)
        a = graph_apply(graph, OP_MUL, a, graph_integer(graph, node.number), NO_NODE);
    return graph_apply(graph, ops[node.kind], a, counting_size(feedback, node.b), NO_NODE);
}

// Marks the notices, and the carries that lead from one to the next.
static void find_chain(const Feedback *feedback) {
    const Graph *old = feedback->old;
    NodeId id = old->last_notice;
    for (const Node *node; (node = graph_node(old, id))->op == OP_NOTICE || node->op == OP_RESULT ||
                           node->op == OP_CARRY;) {
        feedback->chained[id] = true;
        id = node->operands[node->op != OP_NOTICE];
    }
}

static NodeId copy_node(const Feedback *feedback, NodeId id) {
    Node node = *graph_node(feedback->old, id);
    if (node.op == OP_INPUT && !node.array && feedback->inputs[node.argument])
        return feedback->inputs[node.argument];
    if (node.op == OP_SIZE)
        return counting_size(feedback, node.size);
    NodeId *operands = arena_new(feedback->graph->arena, NodeId, node.operand_count + 1);
    for (uint32_t i = 0; operands && i < node.operand_count; i++)
        operands[i] = feedback->versions[node.operands[i]];
    if (operands && node.op == OP_REGION && !node.operand_count && feedback->region)
        operands[node.operand_count++] = feedback->region;
    // The chain of notices starts from a constant, in whose place go those of the steps before.
    if (operands && feedback->chained[id] && node.op != OP_RESULT &&
        !feedback->chained[node.operands[node.op == OP_CARRY]])
        operands[node.op == OP_CARRY] = feedback->notices;
    node.operands = operands;
    return graph_add(feedback->graph, &node);
}

static void copy_program(const Feedback *feedback) {
    for (NodeId id = 1; id < feedback->old->nodes.count; id++) {
        feedback->graph->span = feedback->old->spans.items[id];
        feedback->versions[id] = copy_node(feedback, id);
    }
    feedback->graph->span = (Span){0};
}

// The argument that the output replaces, or -1.
static int replaced_input(const Feedback *feedback, const Output *output) {
    for (int argument = 0; argument < feedback->input_count; argument++)
        if (strcmp(feedback->sizes->arguments[argument].name, output->name) == 0)
            return argument;
    return -1;
}

// The input's own node if the program reads it; else one like the output.
static NodeId first_value(const Feedback *feedback, const Output *output, int argument) {
    const mjit_tensor *tensor = &feedback->sizes->arguments[argument];
    const Node *result = graph_node(feedback->old, output->node);
    const Node *input = NULL;
    vec_each (node, &feedback->old->nodes)
        if (node->op == OP_INPUT && node->argument == argument)
            input = node;
    if (input && !(tensor->flags & MJIT_WEAK) && input->type == result->type &&
        shape_equal(feedback->sizes, &input->shape, &result->shape))
        return graph_add(feedback->graph, input);
    fail(feedback->graph->arena->error, MJIT_ERROR_PROGRAM, "feedback-changes",
         "'%s' cannot be fed back, since it does not come out with the type and shape that it goes "
         "in with",
         output->name);
    return NO_NODE;
}

// `carried` has room for the counter, the notices and every output.
static void build_loop(Feedback *feedback, Size count, Carried *carried) {
    Graph *graph = feedback->graph;
    uint32_t carried_count = 1;
    feedback->region = graph_region(graph, NO_NODE);
    feedback->elapsed = carried[0].carry =
        graph_carry(graph, feedback->region, graph_integer(graph, 0));
    carried[0].next =
        graph_apply(graph, OP_ADD, feedback->elapsed, graph_integer(graph, 1), NO_NODE);
    vec_each (output, &feedback->old->outputs) {
        int argument = replaced_input(feedback, output);
        if (argument < 0)
            continue;
        feedback->inputs[argument] =
            graph_carry(graph, feedback->region, first_value(feedback, output, argument));
        carried[carried_count++] = (Carried){feedback->inputs[argument], output->node};
    }
    NodeId last_notice = feedback->old->last_notice;
    if (last_notice) {
        feedback->notices =
            graph_carry(graph, feedback->region, graph_constant(graph, MJIT_BOOL, (Scalar){0}));
        carried[carried_count++] = (Carried){feedback->notices, last_notice};
    }
    copy_program(feedback);
    for (uint32_t i = 1; i < carried_count; i++)
        carried[i].next = feedback->versions[carried[i].next];
    NodeId loop = graph_repeat(graph, feedback->region, count, carried, carried_count);
    for (int argument = 0; argument < feedback->input_count; argument++)
        if (feedback->inputs[argument])
            feedback->inputs[argument] = graph_result(graph, loop, feedback->inputs[argument]);
    if (last_notice)
        feedback->notices = graph_result(graph, loop, feedback->notices);
    feedback->region = NO_NODE;
    feedback->elapsed = graph_result(graph, loop, feedback->elapsed);
}

bool graph_feed_back(Graph *graph, int input_count, Size steps, const char *counter) {
    Arena *arena = graph->arena;
    Graph old = *graph;
    Size later_steps = size_offset(graph->sizes, steps, -1);
    Feedback feedback = {&old,
                         graph,
                         graph->sizes,
                         input_count,
                         counter,
                         .inputs = arena_new(arena, NodeId, (size_t)input_count),
                         .versions = arena_new(arena, NodeId, old.nodes.count),
                         .chained = arena_new(arena, bool, old.nodes.count),
                         .counts = arena_new(arena, bool, graph->sizes->nodes.count)};
    Carried *carried = arena_new(arena, Carried, old.outputs.count + 2);
    if (failed(arena->error) || !can_count_steps(&feedback, later_steps) ||
        !graph_init(graph, arena, old.sizes))
        return false;
    graph->regions = old.regions;
    find_chain(&feedback);
    build_loop(&feedback, later_steps, carried);
    copy_program(&feedback);
    graph->last_notice = feedback.versions[old.last_notice];
    vec_each (output, &old.outputs)
        vec_push(arena, &graph->outputs, (Output){output->name, feedback.versions[output->node]});
    return !failed(arena->error);
}
