// What a program says as it runs: printed text, and errors that can be found only then. Each is a
// notice, and the latest one is kept in a storage, so that a loop carries it. A notice makes the
// host wait. So a loop only remembers its first failure in carried scalars, and the notices of its
// errors follow the outermost loop.
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"

typedef VEC(NodeId) NoticeValues;

typedef struct Check {
    const Notice *notice;
    NoticeValues values;
} Check;

static const char *location(Elaborator *e) {
    const Source *source = &e->script->source;
    if (!e->focus.end)
        return arena_printf(e->arena, "%s: ", source->file_name);
    Position position = source_position(source, e->focus.begin);
    return arena_printf(e->arena, "%s:%d:%d: ", source->file_name, position.line, position.column);
}

// A notice takes real values, so a complex one gets a last axis for its two parts.
static NodeId real_node(Elaborator *e, NodeId node) {
    Object value = array_value(e, node);
    if (!type_is(value.type, KIND_COMPLEX))
        return node;
    Object parts[] = {unary(e, OP_REAL, value), unary(e, OP_IMAG, value)};
    return concatenate(e, (List){parts, 2}, integer_value(-1), true, MJIT_NO_TYPE).node;
}

static Check new_check(Elaborator *e, const char *code, const char *fix, const Pieces *pieces) {
    Arena *arena = e->graph->arena;
    Notice *notice = arena_new(arena, Notice, 1);
    NoticePart *parts = arena_new(arena, NoticePart, pieces->all.count + 1);
    Check check = {notice};
    if (stopped(e))
        return check;
    *notice = (Notice){code, fix, parts, pieces->all.count + 1};
    *parts++ = (NoticePart){code ? arena_string(arena, location(e)) : ""};
    vec_each (piece, &pieces->all) {
        const char *text = arena_string(arena, piece->text);
        NodeId values[] = {piece->when, piece->length,
                           piece->value ? real_node(e, piece->value) : NO_NODE};
        *parts++ = (NoticePart){piece->value ? "" : text, piece->value ? text : NULL,
                                values[2] != piece->value, piece->when, piece->length};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            if (values[i])
                vec_push(e->arena, &check.values, values[i]);
    }
    return check;
}

static void give_notice(Elaborator *e, NodeId when, const Check *check) {
    if (stopped(e))
        return;
    NodeId previous = e->last_notice.node ? e->last_notice.node : truth_node(e, false);
    set_contents(e, &e->last_notice,
                 graph_notice(e->graph, previous, when ? when : truth_node(e, true), check->notice,
                              check->values.items, check->values.count));
}

void checks_begin(Elaborator *e) {
    e->failed_check.node = index_constant(e, 0);
    for (int i = 0; i < KEPT_VALUES; i++) {
        e->failed_values[false][i].node = index_constant(e, 0);
        e->failed_values[true][i].node = real_value(e, 0).node;
    }
    if (!e->last_notice.node)
        e->last_notice.node = truth_node(e, false);
    if (!e->overflowed.node)
        e->overflowed.node = truth_node(e, false);
}

NodeId no_check_failed(Elaborator *e) {
    NodeId none = index_constant(e, 0);
    return e->failed_check.node == none ? NO_NODE
                                        : apply_to_nodes(e, OP_EQ, e->failed_check.node, none);
}

// Where a loop keeps the check's value of this index. Null if there is no place for it.
static Storage *keeper(Elaborator *e, const Check *check, uint32_t index) {
    const Node *node = graph_node(e->graph, check->values.items[index]);
    return index < KEPT_VALUES && !node->shape.rank
               ? &e->failed_values[type_is(node->type, KIND_FLOAT)][index]
               : NULL;
}

static void remember(Elaborator *e, Storage *storage, NodeId when, NodeId value) {
    value = graph_cast(e->graph, value, graph_node(e->graph, storage->node)->type);
    set_contents(e, storage, graph_apply(e->graph, OP_SELECT, when, value, storage->node));
}

// Whether the program gets this far.
static NodeId reached(Elaborator *e) {
    return both_hold(e, e->path.predicate, e->counter ? no_check_failed(e) : NO_NODE);
}

static void fail_unless(Elaborator *e, NodeId holds, Check check) {
    NodeId fails = both_hold(e, reached(e), negated(e, holds));
    bool can_wait = e->counter && !stopped(e);
    for (uint32_t i = 0; can_wait && i < check.values.count; i++)
        can_wait = keeper(e, &check, i);
    if (!can_wait) {
        give_notice(e, fails, &check);
        return;
    }
    vec_push(e->arena, &e->checks, check);
    remember(e, &e->failed_check, fails, index_constant(e, e->checks.count));
    for (uint32_t i = 0; i < check.values.count; i++)
        remember(e, keeper(e, &check, i), fails, check.values.items[i]);
}

void check_at_run_time(Elaborator *e, NodeId holds, Complaint complaint) {
    Piece all[] = {{complaint.before}, {"", complaint.value}, {complaint.after}};
    Pieces pieces = {{all, complaint.after ? 3 : 2}};
    fail_unless(e, holds, new_check(e, complaint.code, complaint.fix, &pieces));
}

void raise_at_run_time(Elaborator *e, NodeId holds, const Pieces *message) {
    fail_unless(e, holds, new_check(e, "assertion", NULL, message));
}

void print_at_run_time(Elaborator *e, const Pieces *text) {
    Check check = new_check(e, NULL, NULL, text);
    give_notice(e, reached(e), &check);
}

void report_failed_checks(Elaborator *e) {
    for (uint32_t number = 1; number <= e->checks.count; number++) {
        Check *check = &e->checks.items[number - 1];
        for (uint32_t i = 0; i < check->values.count; i++)
            check->values.items[i] = graph_cast(e->graph, keeper(e, check, i)->node,
                                                graph_node(e->graph, check->values.items[i])->type);
        give_notice(e, apply_to_nodes(e, OP_EQ, e->failed_check.node, index_constant(e, number)),
                    check);
    }
    e->checks.count = 0;
}
