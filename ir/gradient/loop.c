// A loop is pulled back by a loop that takes its steps from the last to the first. That carries the
// carries' cotangents, and adds up those of the nodes that the body reads from outside. It gets the
// forward values that it needs in one of two ways.
//
// If the count has a bound, the forward loop stores them on *tapes*, with a row for each step. A
// tape is one more carry, added by a *supplement*: a LOOP node that lists only that carry, and that
// graph_finish_gradients merges into the loop. A tape of an inner loop is a value of the outer
// body like any other, and is taped in its turn.
//
// Otherwise the steps are run again from *checkpoints*. The state at step t is kept in the slot
// numbered by t's count of one bits, so the slots always hold the steps that t's leading bits name.
// Going back over n steps then runs n log2(n) / 2 of them again. The idea is from Griewank,
// "Achieving logarithmic growth of temporal and spatial complexity in reverse automatic
// differentiation", 1992.
#include "ir/gradient/reverse.h"

enum {
    CHECKPOINT_SLOTS = 41,       // enough for 2^40 steps
    LONGEST_LOOSE_TAPE = 1 << 16 // for a loop that may end long before its bound
};

typedef VEC(Carried) Carries;
typedef VEC(NodeId) NodeIds;

static NodeId plus(Graph *graph, NodeId index, int64_t number) {
    return apply2(graph, OP_ADD, index, graph_integer(graph, number));
}

// ---- Arrays with a row for each step ----

static Shape row_shape(Graph *graph, NodeId value) {
    Shape own = graph_node(graph, value)->shape, row = {1, {SIZE_ONE}};
    if (own.rank >= MJIT_MAX_RANK)
        own = (Shape){1, {shape_elements(graph->sizes, &own)}};
    for (int axis = 0; axis < own.rank; axis++)
        row.dims[row.rank++] = own.dims[axis];
    return row;
}

static NodeId blank_rows(Graph *graph, NodeId like, Size count) {
    Shape shape = row_shape(graph, like);
    shape.dims[0] = count;
    return graph_filled(graph, graph_node(graph, like)->type, &shape, (Scalar){0});
}

static void row_starts(Graph *graph, NodeId row, NodeId *starts) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        starts[axis] = axis ? graph_integer(graph, 0) : row;
}

static NodeId write_row(Graph *graph, NodeId rows, NodeId row, NodeId value) {
    NodeId starts[MAX_RANK];
    row_starts(graph, row, starts);
    Shape shape = row_shape(graph, value);
    return graph_dynamic_update(graph, rows, graph_reshape(graph, value, &shape), NO_NODE, starts);
}

static NodeId read_row(Graph *graph, NodeId rows, NodeId row, NodeId like) {
    NodeId starts[MAX_RANK];
    row_starts(graph, row, starts);
    Shape shape = row_shape(graph, like);
    return graph_reshape(graph, graph_dynamic_slice(graph, rows, starts, &shape, false),
                         &graph_node(graph, like)->shape);
}

// ---- Forward values, as a frame's region sees them ----

// Has a finished loop carry one more value, and gives that value's result.
static NodeId supplement(Graph *graph, NodeId region, Carried carried) {
    NodeId operands[] = {region, carried.carry, carried.next};
    Node loop = {OP_LOOP, MJIT_BOOL, .operands = operands, .operand_count = COUNT_OF(operands),
                 .loop.role = LOOP_SUPPLEMENT};
    return graph_result(graph, graph_add(graph, &loop), carried.carry);
}

static uint64_t hash_of(NodeId id) {
    return hash_bytes(0, &id, sizeof id);
}

static NodeId known_primal(const Frame *frame, NodeId id) {
    table_each (entry, &frame->primal_table, hash_of(id))
        if (frame->primals.items[entry - 1].old == id)
            return frame->primals.items[entry - 1].new;
    return NO_NODE;
}

static void set_primal(Reverse *r, Frame *frame, NodeId id, NodeId value) {
    if (vec_push(r->arena, &frame->primals, (Replacement){id, value}))
        table_insert(r->arena, &frame->primal_table, hash_of(id), frame->primals.count);
}

static bool picks_elements(const Graph *graph, const Node *view) {
    const Shape *source = &graph_node(graph, view->operands[0])->shape;
    for (int axis = 0; axis < source->rank; axis++)
        if (view->map[axis].from == NO_AXIS && source->dims[axis] != SIZE_ONE)
            return true;
    return false;
}

// All is computed again from the carries, except what is much smaller than the state that it comes
// from. So `y[i] = sin(y[i - 1])` tapes one element at each step, and not all of y.
static bool goes_on_tape(Reverse *r, NodeId id) {
    const Graph *graph = r->graph;
    const Node *node = graph_node(graph, id);
    if (node->op == OP_CARRY || node->op == OP_RESULT)
        return true;
    bool shrinks = node->op == OP_DYNAMIC_SLICE || node->op == OP_REDUCE ||
                   (node->op == OP_GATHER &&
                    node->shape.rank <= graph_node(graph, node->operands[0])->shape.rank) ||
                   (node->op == OP_VIEW && picks_elements(graph, node));
    return shrinks && facts_of(r, node->operands[0]).follows_state;
}

static NodeId primal_in(Reverse *r, Frame *frame, NodeId wanted);

static NodeId from_tape(Reverse *r, Frame *frame, NodeId id) {
    Graph *graph = r->graph;
    NodeId tape = graph_carry(graph, frame->forward, blank_rows(graph, id, frame->tape_length));
    NodeId filled = supplement(graph, frame->forward,
                               (Carried){tape, write_row(graph, tape, frame->counter, id)});
    return read_row(graph, primal_in(r, frame->parent, filled), frame->step, id);
}

// The loop before this supplement, or NO_NODE. It must be copied first.
static NodeId loop_before(Reverse *r, NodeId id) {
    const Node *node = graph_node(r->graph, id);
    if (node->op != OP_LOOP || node->loop.role != LOOP_SUPPLEMENT)
        return NO_NODE;
    NodeId before = node->operands[0];
    while (before && facts_of(r, before).next != id)
        before = facts_of(r, before).next;
    return before;
}

// An inner region lies in the frame's, and an operand that lies in neither has a lower one.
static bool is_inside(Reverse *r, const Frame *frame, NodeId id) {
    return facts_of(r, id).region >= frame->forward;
}

static NodeId copy_node(Reverse *r, Frame *frame, NodeId id) {
    Node node = *graph_node(r->graph, id);
    NodeId *operands = arena_new(r->arena, NodeId, node.operand_count);
    if (!operands)
        return NO_NODE;
    for (uint32_t i = 0; i < node.operand_count; i++)
        operands[i] = primal_in(r, frame, node.operands[i]);
    node.operands = operands;
    return node.op == OP_REGION  ? graph_region(r->graph, operands[0])
           : node.op == OP_CARRY ? graph_carry(r->graph, operands[0], operands[1])
                                 : graph_add(r->graph, &node);
}

// A body may be too deep for recursion, so the nodes that wait for their operands are on a stack.
static NodeId primal_in(Reverse *r, Frame *frame, NodeId wanted) {
    if (!frame || has_failed(r))
        return has_failed(r) ? NO_NODE : wanted;
    if (!is_inside(r, frame, wanted))
        return primal_in(r, frame->parent, wanted);
    NodeIds waiting = {0};
    if (!known_primal(frame, wanted))
        vec_push(r->arena, &waiting, wanted);
    while (waiting.count && !has_failed(r)) {
        uint32_t count = waiting.count;
        NodeId id = waiting.items[count - 1];
        const Node *node = graph_node(r->graph, id);
        bool is_known = known_primal(frame, id), is_taped = frame->has_tapes && goes_on_tape(r, id);
        for (uint32_t i = 0; !is_known && !is_taped && i <= node->operand_count; i++) {
            NodeId needed = i < node->operand_count ? node->operands[i] : loop_before(r, id);
            if (is_inside(r, frame, needed) && !known_primal(frame, needed))
                vec_push(r->arena, &waiting, needed);
        }
        if (waiting.count > count)
            continue;
        waiting.count--;
        if (!is_known)
            set_primal(r, frame, id, is_taped ? from_tape(r, frame, id) : copy_node(r, frame, id));
    }
    return known_primal(frame, wanted);
}

NodeId primal(Reverse *r, NodeId id) {
    return primal_in(r, r->frame, id);
}

// ---- Checkpoints ----

static NodeId count_ones(Graph *graph, NodeId bits) {
    static const int64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    for (int level = 0; level < (int)COUNT_OF(masks); level++) {
        NodeId mask = graph_integer(graph, masks[level]);
        NodeId high = apply2(graph, OP_AND,
                             apply2(graph, OP_SHR, bits, graph_integer(graph, 1 << level)), mask);
        bits = apply2(graph, OP_ADD, apply2(graph, OP_AND, bits, mask), high);
    }
    NodeId total = apply2(graph, OP_MUL, bits, graph_integer(graph, 0x0101010101010101));
    return apply2(graph, OP_SHR, total, graph_integer(graph, 56));
}

// A loop that is being built, with a counter, and with a condition unless its count is a size.
typedef struct NewLoop {
    NodeId region, counter;
    NodeId count;
    Carries carried;
} NewLoop;

static NewLoop begin_loop(Reverse *r, NodeId enclosing, NodeId count) {
    Graph *graph = r->graph;
    NewLoop loop = {graph_region(graph, enclosing), .count = count};
    loop.counter = graph_carry(graph, loop.region, graph_integer(graph, 0));
    NodeId next = plus(graph, loop.counter, 1);
    if (!graph_is_size(graph, count, &(Size){0})) {
        NodeId goes_on =
            graph_carry(graph, loop.region, apply2(graph, OP_LT, graph_integer(graph, 0), count));
        vec_push(r->arena, &loop.carried, (Carried){goes_on, apply2(graph, OP_LT, next, count)});
    }
    vec_push(r->arena, &loop.carried, (Carried){loop.counter, next});
    return loop;
}

static NodeId end_loop(Graph *graph, const NewLoop *loop, const Size *bound) {
    Size count;
    if (graph_is_size(graph, loop->count, &count))
        return graph_repeat(graph, loop->region, count, loop->carried.items, loop->carried.count);
    NodeId node = graph_while(graph, loop->region, loop->carried.items, loop->carried.count);
    graph_note_counted(graph, node, bound);
    return node;
}

// Has each backward iteration first bring the checkpoints up to its step. Those of carries that
// turn out not to be needed are dead code.
static void restore_from_checkpoints(Reverse *r, Frame *frame, NewLoop *backward,
                                     const Carries *forward) {
    Graph *graph = r->graph;
    NodeId zero = graph_integer(graph, 0), step = frame->step;
    NodeId latest = apply2(graph, OP_AND, step, plus(graph, step, 1));
    latest = zero_unless(graph, apply2(graph, OP_LT, zero, backward->counter), latest);
    NodeId from_slot = count_ones(graph, latest), slot = count_ones(graph, step);
    NewLoop again = begin_loop(r, backward->region, apply2(graph, OP_SUB, step, latest));
    Frame rerun = {frame->parent, .forward = frame->forward};
    set_primal(r, &rerun, frame->forward, again.region);
    NodeId reached = apply2(graph, OP_ADD, again.counter, latest);
    NodeId to_slot = count_ones(graph, plus(graph, reached, 1));
    set_primal(r, &rerun, frame->counter, reached);
    uint32_t first_kept = backward->carried.count, first_rerun = again.carried.count;
    vec_each (carried, forward) {
        NodeId slots =
            blank_rows(graph, carried->carry, size_constant(graph->sizes, CHECKPOINT_SLOTS));
        slots = write_row(graph, slots, zero,
                          primal_in(r, frame->parent, carry_initial(graph, carried->carry)));
        slots = graph_carry(graph, backward->region, slots);
        NodeId state =
            graph_carry(graph, again.region, read_row(graph, slots, from_slot, carried->carry));
        set_primal(r, &rerun, carried->carry, state);
        vec_push(r->arena, &backward->carried, (Carried){slots});
        vec_push(r->arena, &again.carried, (Carried){state});
        vec_push(r->arena, &again.carried, (Carried){graph_carry(graph, again.region, slots)});
    }
    for (uint32_t i = 0; i < forward->count && !has_failed(r); i++) {
        Carried *state = &again.carried.items[first_rerun + 2 * i], *slots = state + 1;
        state->next = primal_in(r, &rerun, forward->items[i].next);
        slots->next = write_row(graph, slots->carry, to_slot, state->next);
    }
    NodeId loop = end_loop(graph, &again, NULL);
    for (uint32_t i = 0; i < forward->count && !has_failed(r); i++) {
        NodeId slots =
            graph_result(graph, loop, again.carried.items[first_rerun + 2 * i + 1].carry);
        backward->carried.items[first_kept + i].next = slots;
        set_primal(r, frame, forward->items[i].carry,
                   read_row(graph, slots, slot, forward->items[i].carry));
    }
}

// ---- The backward loop ----

// The accumulator starts from the sum so far, so that a nest adds to one array in place.
static void reach_in(Reverse *r, Frame *frame, NodeId id) {
    Adjoint *adjoint = adjoint_of(r, id);
    if (!frame || adjoint->depth >= frame->depth)
        return;
    reach_in(r, frame->parent, id);
    Cotangent sum = adjoint->cotangent;
    NodeId carry = graph_carry(r->graph, frame->backward,
                               sum.value ? cleaned(r->graph, sum) : number_like(r->graph, id, 0));
    vec_push(r->arena, &frame->accumulators, (Accumulator){id, carry, sum});
    adjoint->cotangent = (Cotangent){carry};
    adjoint->depth = frame->depth;
}

void reach_cotangent(Reverse *r, NodeId id) {
    reach_in(r, r->frame, id);
}

// Those of the loop and of its supplements, but for the frame's counter, which it finds.
static Carries list_carries(Reverse *r, Frame *frame, NodeId loop, NodeId *steps) {
    Graph *graph = r->graph;
    Carries carries = {0};
    for (; loop && loop < r->end; loop = facts_of(r, loop).next)
        for (uint32_t i = 0; i < loop_carried_count(graph_node(graph, loop)); i++) {
            Carried carried = loop_carried(graph_node(graph, loop), i);
            if (frame->counter || !is_counter(graph, carried)) {
                vec_push(r->arena, &carries, carried);
                continue;
            }
            frame->counter = carried.carry;
            *steps = graph_result(graph, loop, carried.carry);
        }
    return carries;
}

static void pull_body(Reverse *r, Frame *frame, NewLoop *backward, const Carries *forward) {
    Graph *graph = r->graph;
    uint32_t next = backward->carried.count;
    r->frame = frame;
    vec_each (carried, forward) {
        if (!is_active(r, carried->carry))
            continue;
        Cotangent last = adjoint_of(r, carried->carry)->of_result;
        NodeId carry =
            graph_carry(graph, backward->region,
                        last.value ? cleaned(graph, last) : number_like(graph, carried->carry, 0));
        vec_push(r->arena, &backward->carried, (Carried){carry});
        contribute(r, carried->next, (Cotangent){carry});
    }
    pull_region(r, adjoint_of(r, frame->forward)->last);
    vec_each (carried, forward)
        if (is_active(r, carried->carry) && !has_failed(r))
            backward->carried.items[next++].next = sum_so_far(r, carried->carry);
    vec_each (sum, &frame->accumulators)
        vec_push(r->arena, &backward->carried, (Carried){sum->carry, sum_so_far(r, sum->node)});
    r->frame = frame->parent;
}

// Whether any of the loop's results is used at all, and if so when.
static bool find_use(Reverse *r, const Carries *forward, NodeId *when) {
    bool is_used = false;
    vec_each (carried, forward) {
        Cotangent last = adjoint_of(r, carried->carry)->of_result;
        if (last.value)
            *when = is_used ? mask_or(r->graph, *when, last.when) : last.when;
        is_used |= last.value != NO_NODE;
    }
    return is_used;
}

void pull_loop(Reverse *r, NodeId loop) {
    Graph *graph = r->graph;
    const Node *node = graph_node(graph, loop);
    Frame frame = {r->frame, r->frame ? r->frame->depth + 1 : 1, node->operands[0]};
    NodeId steps = NO_NODE, when = NO_NODE, zero = graph_integer(graph, 0);
    Carries forward = list_carries(r, &frame, loop, &steps);
    if (!find_use(r, &forward, &when))
        return;
    if (!frame.counter || (node->loop.is_while && node->loop.role == LOOP_PLAIN)) {
        r->request->refused = loop;
        return;
    }
    frame.has_tapes =
        !node->loop.is_while || (node->loop.role == LOOP_BOUNDED &&
                                 size_at_most(graph->sizes, node->loop.count, LONGEST_LOOSE_TAPE));
    // Axes of length 0 and 1 are told apart while compiling, which would take a variant for each.
    frame.tape_length = size_max(graph->sizes, node->loop.count, size_constant(graph->sizes, 2));
    steps = node->loop.is_while ? primal(r, steps) : graph_size(graph, node->loop.count);
    steps = zero_unless(graph, when, steps);

    NewLoop backward = begin_loop(r, r->frame ? r->frame->backward : r->request->region, steps);
    frame.backward = backward.region;
    frame.step = apply2(graph, OP_SUB, plus(graph, steps, -1), backward.counter);
    set_primal(r, &frame, frame.forward, backward.region);
    set_primal(r, &frame, frame.counter, frame.step);
    if (!frame.has_tapes)
        restore_from_checkpoints(r, &frame, &backward, &forward);
    uint32_t next = backward.carried.count;
    pull_body(r, &frame, &backward, &forward);
    if (has_failed(r))
        return;
    NodeId reversed = end_loop(graph, &backward, frame.has_tapes ? &node->loop.count : NULL);

    // What lies outside is computed even if no step is taken, and may then be NaN.
    NodeId ran = apply2(graph, OP_LT, zero, steps);
    vec_each (sum, &frame.accumulators) {
        adjoint_of(r, sum->node)->cotangent = sum->before;
        adjoint_of(r, sum->node)->depth--;
        replace_sum(r, sum->node, graph_result(graph, reversed, sum->carry), ran);
    }
    vec_each (carried, &forward)
        if (is_active(r, carried->carry))
            contribute(
                r, carry_initial(graph, carried->carry),
                (Cotangent){graph_result(graph, reversed, backward.carried.items[next++].carry),
                            when});
}
