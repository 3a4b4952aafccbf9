// `for` and `while`. A loop is built once, as a region of the graph, if its body can do without
// knowing the iteration. If it cannot, the first iterations are peeled off, since types and shapes
// often settle in them; and if that does not help, the loop is unrolled.
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/carry.h"
#include "frontend/numpy/elaborate/trail.h"
#include "ir/gradient/gradient.h"

#include <string.h>

enum {
    MOST_UNROLLED = 8, // copies of a body that are made by choice
    LONG_LOOP = 128,   // the steps past which a length is better computed than found by unrolling
    MOST_PEELED = 2,
    MAX_PASSES = 64,
    MAX_VISITS = 256, // of nodes, in the search for the loop behind one
    DRAFT_DEPTH = 3   // of the loops whose first pass is a draft, and of all within them
};

// A variable of the function that a loop is in: whether a `return` has ended the loop.
#define HAS_RETURNED "(has returned)"

typedef struct Loop {
    const Statement *statement;
    Object iterable;       // of a `for`
    NodeId count;          // of a `for`
    int64_t done;          // iterations that were peeled off
    NodeId goes_on;        // whether there is another iteration
    uint32_t first_append; // of the region
    bool may_return, may_end;
} Loop;

static bool is_while(const Loop *loop) {
    return loop->statement->kind == STATEMENT_WHILE;
}

static void point_at_loop(Elaborator *e, const Loop *loop) {
    if (!e->library_call)
        e->graph->span = loop->statement->span;
}

static NodeId test_condition(Elaborator *e, const Loop *loop) {
    return condition_node(e, evaluate_condition(e, loop->statement->value));
}

static Flow run_iteration(Elaborator *e, const Loop *loop, Object position) {
    if (!is_while(loop)) {
        point_at(e, loop->statement->value);
        assign(e, loop->statement->targets.items[0], iterable_item(e, loop->iterable, position));
    }
    Landing end = landing_here(e);
    return land(e, &end, FLOW_CONTINUE, execute(e, &loop->statement->body));
}

// ---- Building a region ----

// Elaborates the body once, and leaves an exit for each way out of it. Gives the condition on
// which the loop goes on, apart from its count; NO_NODE if it always does.
static NodeId run_pass(Elaborator *e, Loop *loop, LoopState *state, const Checkpoint *start) {
    Object position = weak_value(e, index_offset(e, e->counter->node, loop->done));
    position.exact = true;
    Flow flow = run_iteration(e, loop, position);
    NodeId goes_on = flow == FLOW_NEXT ? e->path.predicate : truth_node(e, false);
    loop->may_end = true;
    if (flow == FLOW_NEXT && is_while(loop)) {
        NodeId holds = test_condition(e, loop);
        loop->may_end = !is_truth(e, holds, true);
        goes_on = both_hold(e, both_hold(e, goes_on, holds), no_check_failed(e));
    }
    if (flow == FLOW_NOWHERE && e->exits.count == start->exits)
        flow = FLOW_NEXT;
    add_exit(e, flow == FLOW_NEXT ? FLOW_CONTINUE : flow);
    state->changes = changes_since(e, start->trail, state->birth);
    state->all_changes = changes_since(e, start->trail, UINT32_MAX);
    // What only a path that jumps assigns has been taken back already.
    for (uint32_t i = start->exits; i < e->exits.count; i++)
        vec_each (change, &e->exits.items[i].variables)
            if (change->place.birth < state->birth &&
                !find_change(&state->changes, change->place.value))
                vec_push(e->arena, &state->changes,
                         (Change){.place = change->place, .value = *change->place.value});
    if (stopped(e))
        return NO_NODE;
    state->ends = e->exits.items + start->exits;
    state->end_count = e->exits.count - start->exits;
    loop->may_return = false;
    for (uint32_t i = 0; i < state->end_count; i++) {
        loop->may_return |= state->ends[i].kind == FLOW_RETURN;
        loop->may_end |= state->ends[i].kind == FLOW_BREAK;
    }
    return goes_on;
}

// `entered` is the predicate of the path that leads to the loop.
static NodeId close_region(Elaborator *e, const Loop *loop, LoopState *state, NodeId entered,
                           NodeId goes_on, NodeId condition) {
    const Counter *counter = e->counter;
    NodeId next = index_offset(e, counter->node, 1);
    NodeId left = is_while(loop) ? NO_NODE : index_offset(e, loop->count, -loop->done);
    Size count;
    bool repeats = left && !entered && !goes_on && index_is_size(e, left, &count);
    if (!repeats) {
        goes_on = both_hold(e, goes_on, left ? apply_to_nodes(e, OP_LT, next, left) : NO_NODE);
        vec_push(e->arena, &state->carried, (Carried){condition, goes_on});
    }
    vec_push(e->arena, &state->carried, (Carried){counter->node, next});
    count_appends(e, loop->first_append, repeats ? &count : NULL);
    state_close(e, state);
    const Carried *carried = state->carried.items;
    point_at_loop(e, loop);
    if (repeats)
        return graph_repeat(e->graph, counter->region, count, carried, state->carried.count);
    NodeId node = graph_while(e->graph, counter->region, carried, state->carried.count);
    if (left && e->first_variable)
        graph_note_counted(e->graph, node, index_bound(e, left, true, &count) ? &count : NULL);
    return node;
}

// A literal count of a few steps, or else 0.
static int64_t few_steps(Elaborator *e, const Loop *loop) {
    Size size;
    if (is_while(loop) || !index_is_size(e, loop->count, &size) ||
        !size_is_constant(e->sizes, size))
        return 0;
    int64_t count = size_peek(e->sizes, size);
    return count > 0 && count <= MOST_UNROLLED ? count : 0;
}

static bool is_long(Elaborator *e, NodeId count) {
    Size size;
    return !index_is_size(e, count, &size) || !size_at_most(e->sizes, size, LONG_LOOP);
}

// Each level of a nest multiplies the passes of those within it. A loop of a few steps gives up
// early, since unrolling it costs no more.
static bool may_take_back_more(Elaborator *e, const Loop *loop) {
    return e->steps_taken_back <= (few_steps(e, loop) ? MAX_STEPS / 32 : MAX_STEPS);
}

// A loop's first pass only finds what its body changes. If the loops within it settled each time,
// every level of a nest would double the work, so in a draft they make one pass each. A refusal may
// be the draft's own fault, and is left for the next pass to find.
static NodeId run_draft(Elaborator *e, Loop *loop, LoopState *state, const Checkpoint *start) {
    bool within_draft = e->drafts;
    e->drafts = true;
    e->path = (Path){NO_NODE, state->birth};
    NodeId goes_on = run_pass(e, loop, state, start);
    e->drafts = within_draft;
    if (!stopped(e))
        state_settle(e, state);
    else if (!within_draft && e->arena->error->status == MJIT_ERROR_PROGRAM)
        forget_refusal(e);
    return goes_on;
}

// Runs passes until the state settles. Gives the LOOP node, or NO_NODE after a failure.
static NodeId find_fixed_point(Elaborator *e, Loop *loop, LoopState *state, Counter *counter,
                               const Checkpoint *start, NodeId entered) {
    NodeId first_test = both_hold(e, both_hold(e, entered, loop->goes_on),
                                  is_while(loop) ? no_check_failed(e) : NO_NODE);
    counter->region =
        graph_region(e->graph, counter->outer ? counter->outer->region : e->enclosing_region);
    counter->node = graph_carry(e->graph, counter->region, index_constant(e, 0));
    Checkpoint body = *start;
    body.nodes = e->graph->nodes.count;
    bool has_condition = true, is_counted = !entered && index_is_size(e, loop->count, &(Size){0});
    if (counter->depth >= DRAFT_DEPTH) {
        has_condition = run_draft(e, loop, state, start) || !is_counted;
        if (stopped(e))
            return NO_NODE;
        roll_back(e, &body);
    }
    if (e->drafts) {
        state_enter(e, state, counter->region);
        state->end_count = 0;
        return graph_repeat(e->graph, counter->region, SIZE_ONE, NULL, 0);
    }
    for (int pass = 0; pass < MAX_PASSES && may_take_back_more(e, loop); pass++) {
        e->path = (Path){NO_NODE, state->birth};
        NodeId condition =
            has_condition ? graph_carry(e->graph, counter->region, first_test) : NO_NODE;
        state_enter(e, state, counter->region);
        NodeId goes_on = run_pass(e, loop, state, start);
        bool had_condition = has_condition;
        has_condition = goes_on || !is_counted;
        if (!stopped(e) && state_settle(e, state) && had_condition == has_condition)
            return close_region(e, loop, state, entered, goes_on, condition);
        if (stopped(e))
            return NO_NODE;
        roll_back(e, &body);
    }
    refuse(e, "limit",
           "loops are too many or nested too deeply, or their variables' types do not settle");
    return NO_NODE;
}

// On failure it leaves nothing behind but the error.
static bool build_region(Elaborator *e, Loop *loop) {
    Path outer = e->path;
    if (!e->counter)
        checks_begin(e);
    uint32_t horizon = e->horizon, frozen = e->frozen.count;
    Counter counter = {.outer = e->counter, .depth = e->counter ? e->counter->depth + 1 : 0};
    if (!is_while(loop))
        counter.last = index_offset(e, loop->count, -loop->done - 1);
    LoopState state = {loop->statement, is_truth(e, loop->goes_on, true), begin_path(e, NO_NODE)};
    state.may_shrink =
        loop->done == MOST_PEELED && !is_while(loop) && !e->library_call && is_long(e, loop->count);
    Checkpoint start = checkpoint_here(e, state.birth);
    counter.birth = state.birth;
    loop->first_append = start.appends;
    e->horizon = start.trail;
    e->counter = &counter;
    point_at_loop(e, loop);
    NodeId node = find_fixed_point(e, loop, &state, &counter, &start, outer.predicate);
    e->counter = counter.outer;
    e->horizon = horizon;
    if (node) {
        state_leave(e, &state, node);
        vec_push(e->arena, &e->built, (BuiltLoop){node, loop->statement, loop->count});
    }
    if (stopped(e)) {
        roll_back(e, &start);
        e->frozen.count = frozen;
    }
    e->exits.count = start.exits;
    resume_path(e, outer);
    if (!e->counter && !stopped(e))
        report_failed_checks(e);
    return !stopped(e);
}

static bool build_with_room(Elaborator *e, Loop *loop) {
    List buffered = {0};
    while (!build_region(e, loop)) {
        if (!make_room(e, loop->statement, &buffered)) {
            restore_lists(buffered);
            return false;
        }
    }
    return true;
}

// A `return` in a region ends it as `break` does, and is taken again after it.
static Flow return_again(Elaborator *e, const Loop *loop) {
    if (!loop->may_return)
        return FLOW_NEXT;
    if (!loop->may_end && is_truth(e, loop->goes_on, true))
        return FLOW_RETURN;
    return branch(e, read_name(e, HAS_RETURNED), (Arm){.flow = FLOW_RETURN}, (Arm){0}, NULL);
}

// ---- Choosing between a region and unrolling ----

static bool holds_statement(const Block *block, StatementKind kind) {
    vec_each (statement, block)
        if (statement->kind == kind || holds_statement(&statement->body, kind) ||
            holds_statement(&statement->otherwise, kind))
            return true;
    return false;
}

// The count of a loop that is better unrolled, since its steps may then be fused; else 0. The
// library goes over a list where it wants that.
static int64_t short_count(Elaborator *e, const Loop *loop) {
    const Block *body = &loop->statement->body;
    int64_t count = few_steps(e, loop);
    bool is_short = !e->library_call && count <= MOST_UNROLLED / e->copies &&
                    !holds_statement(body, STATEMENT_FOR) &&
                    !holds_statement(body, STATEMENT_WHILE);
    return count == 1 || is_short ? count : 0;
}

// Whether a `for` has another iteration.
static NodeId has_more(Elaborator *e, const Loop *loop) {
    Size count;
    if (loop->iterable.kind == VALUE_LIST) // the body may have changed its length
        return truth_node(e, loop->done < loop->iterable.list->count);
    if (index_is_size(e, loop->count, &count))
        return truth_node(e, !size_at_most(e->sizes, count, loop->done));
    return decide_comparison(e,
                             apply_to_nodes(e, OP_LT, index_constant(e, loop->done), loop->count));
}

// Forgets why a region could not be built, if the next iteration can be run by itself instead.
static bool recover(Elaborator *e, Loop *loop, const char **reason) {
    Error *error = e->arena->error;
    if (error->status != MJIT_ERROR_PROGRAM || wants_room(e) || !is_truth(e, loop->goes_on, true))
        return false;
    *reason = arena_string(e->arena, error->message);
    forget_refusal(e);
    return *reason || fail_out_of_memory(error);
}

static void explain_unrolling(Elaborator *e, const char *reason) {
    Error *error = e->arena->error;
    if (!reason || error->status != MJIT_ERROR_PROGRAM || strcmp(error->code, "limit") != 0)
        return;
    error->fix[0] = '\0';
    error_set_fix(error, "the loop had to be unrolled, because of %.*s", (int)strcspn(reason, "\n"),
                  reason);
}

static Flow run_iterations(Elaborator *e, Loop *loop, int64_t first_try, const char **reason) {
    for (; spend_steps(e, 1); loop->done++) {
        loop->goes_on = is_while(loop) ? test_condition(e, loop) : has_more(e, loop);
        bool can_unroll = is_truth(e, loop->goes_on, true);
        bool tries = loop->done >= first_try && loop->done <= MOST_PEELED;
        if (is_truth(e, loop->goes_on, false) || stopped(e))
            break;
        if (((tries && may_take_back_more(e, loop)) || !can_unroll) && build_with_room(e, loop))
            return return_again(e, loop);
        if (stopped(e) && !recover(e, loop, reason))
            break;
        Flow flow = run_iteration(e, loop, integer_value(loop->done));
        if (flow != FLOW_NEXT)
            return flow;
    }
    return FLOW_NEXT;
}

Flow execute_loop(Elaborator *e, const Statement *statement) {
    Loop loop = {statement};
    Object given = is_while(&loop) ? NO_VALUE : evaluate_lazily(e, statement->value);
    if (!is_while(&loop)) {
        loop.iterable = take_items(e, given);
        loop.count = iterable_count(e, loop.iterable);
    }
    if (holds_statement(&statement->body, STATEMENT_RETURN))
        set_variable(e, HAS_RETURNED, bool_value(false));
    int64_t copies = e->copies, count = short_count(e, &loop);
    int blames = times_blamed(e, statement);
    bool unrolls = count || blames > 1 || (!is_while(&loop) && needs_position(loop.iterable));
    e->copies *= count ? count : 1;
    const char *reason = NULL;
    uint32_t appends = e->appends.count;
    Landing end = landing_here(e);
    Flow flow = run_iterations(e, &loop, unrolls ? INT64_MAX : blames, &reason);
    e->copies = copies;
    explain_unrolling(e, reason);
    if (has_grown(e, given, appends))
        refuse_varying(e, NULL,
                       "whether a loop changes the length of the list that it goes over must be "
                       "known when the program is compiled");
    if (!holds_statement(&statement->body, STATEMENT_BREAK) &&
        !holds_statement(&statement->body, STATEMENT_RETURN))
        exhaust(e, given);
    return land(e, &end, FLOW_BREAK, flow);
}

void note_return(Elaborator *e, Object value) {
    set_variable(e, RETURNED, value);
    if (names_find(&e->scope->variables, HAS_RETURNED))
        set_variable(e, HAS_RETURNED, bool_value(true));
}

static const BuiltLoop *find_loop(const Elaborator *e, NodeId id, int *visits) {
    const Node *node = graph_node(e->graph, id);
    if (node->op == OP_RESULT)
        vec_each (built, &e->built)
            if (built->node == node->operands[0])
                return built;
    const BuiltLoop *found = NULL;
    for (uint32_t i = 0; op_is_elementwise(node->op) && i < node->operand_count; i++)
        if (!found && --*visits > 0)
            found = find_loop(e, node->operands[i], visits);
    return found;
}

const Statement *loop_behind(const Elaborator *e, NodeId node) {
    const BuiltLoop *loop = find_loop(e, node, &(int){MAX_VISITS});
    return loop ? loop->statement : NULL;
}

bool has_long_loop_behind(Elaborator *e, NodeId node) {
    const BuiltLoop *loop = find_loop(e, node, &(int){MAX_VISITS});
    return loop && (!loop->count || is_long(e, loop->count));
}
