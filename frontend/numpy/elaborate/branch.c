#include "frontend/numpy/elaborate/branch.h"

#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

#include <string.h>

// ---- Conditions ----

NodeId truth_node(Elaborator *e, bool truth) {
    return graph_constant(e->graph, MJIT_BOOL, (Scalar){.bits = truth});
}

bool is_truth(const Elaborator *e, NodeId condition, bool truth) {
    const Node *node = graph_node(e->graph, condition);
    return node->op == OP_CONSTANT && node->constant.bits == truth;
}

NodeId both_hold(Elaborator *e, NodeId a, NodeId b) {
    if (!a || !b)
        return a ? a : b;
    return is_truth(e, a, true) ? b : is_truth(e, b, true) ? a : apply_to_nodes(e, OP_AND, a, b);
}

static NodeId either(Elaborator *e, NodeId a, NodeId b) {
    return a && b ? apply_to_nodes(e, OP_OR, a, b) : NO_NODE;
}

NodeId negated(Elaborator *e, NodeId condition) {
    if (graph_node(e->graph, condition)->op == OP_CONSTANT)
        return truth_node(e, is_truth(e, condition, false));
    return apply_to_nodes(e, OP_NOT, condition, NO_NODE);
}

NodeId condition_node(Elaborator *e, Object value) {
    if (value.kind == VALUE_OPTIONAL)
        return both_hold(e, condition_node(e, presence_of(value)),
                         condition_node(e, if_present(value)));
    value = is_buffered(value) ? weak_value(e, buffered_length(e, value)) : listed(e, value);
    if (value.kind != VALUE_ARRAY || (value.weak && !is_computed(e, value)))
        return truth_node(e, as_condition(e, value));
    value = as_number(e, value);
    Shape shape = shape_of(e, value);
    if (shape_elements(e->sizes, &shape) != SIZE_ONE) {
        refuse(e, "unsupported", "'if', 'and', 'or' and 'not' cannot test an array, and this is %s",
               describe(e, value));
        advise(e, "choose with where(condition, a, b), and combine conditions with &, | and ~");
    }
    return decide_comparison(e, convert_value(e, reshape(e, value, &(Shape){0}), MJIT_BOOL).node);
}

Object truth_of(Elaborator *e, Object value) {
    return weak_value(e, condition_node(e, value));
}

// ---- Merging values ----

bool same_value(Object a, Object b) {
    if (a.kind != b.kind || a.type != b.type || a.weak != b.weak)
        return false;
    switch (a.kind) {
    case VALUE_LITERAL:
        return a.integer == b.integer;
    case VALUE_SIZE:
        return a.size == b.size;
    case VALUE_ARRAY:
        return a.storage == b.storage && a.lengths == b.lengths &&
               (a.storage ? a.view == b.view : a.node == b.node);
    case VALUE_STRING:
        return strcmp(a.string, b.string) == 0;
    case VALUE_FUNCTION:
        return a.closure == b.closure;
    case VALUE_MODULE:
        return a.module == b.module && strcmp(a.path, b.path) == 0;
    case VALUE_BUILTIN:
        return a.module == b.module && a.builtin == b.builtin && a.receiver == b.receiver;
    default:
        return a.list == b.list;
    }
}

// Python's numbers take the type of the other side, as they would in any later arithmetic.
static bool can_select(Elaborator *e, Object a, Object b) {
    if (!is_number(a) || !is_number(b))
        return false;
    Shape left = shape_of(e, a), right = shape_of(e, b);
    return widen_extents(e, &left, &right, computed_axes(a) | computed_axes(b)) &&
           (a.type == b.type || a.weak || b.weak);
}

static Object select_value(Elaborator *e, NodeId condition, Object a, Object b) {
    Object chooser = array_value(e, condition);
    chooser.weak = chooser.exact = true;
    uint32_t axes = computed_axes(a) | computed_axes(b);
    if (!axes)
        return select_where(e, chooser, a, b);
    Shape shape = shape_of(e, a), other = shape_of(e, b);
    Lengths lengths = {0};
    widen_extents(e, &shape, &other, axes);
    for (int axis = 0; axis < shape.rank; axis++) {
        NodeId left = axis_length(e, a, axis), right = axis_length(e, b, axis);
        if (axes >> axis & 1)
            lengths.along[axis] =
                left == right ? left : graph_apply(e->graph, OP_SELECT, condition, left, right);
    }
    a = array_value(e, padded(e, refreshed(e, a).node, &shape));
    b = array_value(e, padded(e, refreshed(e, b).node, &shape));
    return with_lengths(e, select_where(e, chooser, a, b), &lengths);
}

// An array that was merged, and the memory that it has on each of the two paths.
typedef struct MergedArray {
    Storage *storage, *sources[2];
} MergedArray;

// The meeting of two paths, the first of which is taken if the condition holds.
typedef struct Merge {
    NodeId condition;
    uint32_t birth, fork; // the clock now, and when the paths parted at the earliest
    VEC(MergedArray) arrays;
    Changes lost[2];  // the storages whose contents each path left unknown
    const Exit *exit; // if that is the first path
    const Changes *changes;
} Merge;

static Merge begin_merge(Elaborator *e, NodeId condition, uint32_t fork) {
    return (Merge){condition, ++e->clock, fork};
}

// Two merged arrays may share memory only if they do on one path, so a swap keeps them apart.
static void find_partners(Elaborator *e, Merge *merge, MergedArray array) {
    for (int side = 0; side < 2; side++) {
        Storage *source = array.sources[side];
        inherit_partners(e, array.storage, source, merge->birth);
        vec_each (other, &merge->arrays)
            if (may_share_memory(source, other->sources[side]))
                make_partners(e, array.storage, other->storage);
        make_partners(e, array.storage, source);
    }
    vec_push(e->arena, &merge->arrays, array);
}

static bool is_among(const Changes *storages, Object value) {
    vec_each (change, storages)
        if (value.kind == VALUE_ARRAY && value.storage == change->storage)
            return true;
    return false;
}

static Object merge_values(Elaborator *e, Merge *merge, Object a, Object b);

// Two older containers are not merged. The name is likely to be a leftover of some loop over them,
// and freezing would stop the program from changing them.
static bool can_merge_parts(Elaborator *e, const Merge *merge, Object a, Object b) {
    return same_form(e, a, b) && (a.kind == VALUE_TUPLE || a.birth >= merge->fork ||
                                  b.birth >= merge->fork || is_frozen(e, a) || is_frozen(e, b));
}

static Object merge_parts(Elaborator *e, Merge *merge, Object a, Object b) {
    List left = parts_of(e, a), right = parts_of(e, b), parts = {0};
    if (!descend(e))
        return NO_VALUE;
    for (uint32_t i = 0; i < left.count && !stopped(e); i++) {
        Object part = merge_values(e, merge, left.items[i], right.items[i]);
        vec_push(e->arena, &parts, part);
    }
    e->depth--;
    Object all[] = {with_parts(e, a, parts), a, b};
    for (size_t i = 0; i < COUNT_OF(all) && a.kind != VALUE_TUPLE; i++)
        freeze(e, all[i], loop_behind(e, merge->condition));
    return all[0];
}

static Object merge_optional(Elaborator *e, Merge *merge, Object a, Object b) {
    Object value = !is_given(a)   ? if_present(b)
                   : !is_given(b) ? if_present(a)
                                  : merge_values(e, merge, if_present(a), if_present(b));
    if (value.kind == VALUE_VARYING)
        return value;
    return optional_value(e, merge_values(e, merge, presence_of(a), presence_of(b)),
                          as_assigned(value));
}

static Object merge_values(Elaborator *e, Merge *merge, Object a, Object b) {
    if (b.kind == VALUE_UNBOUND || same_value(a, b))
        return a;
    if (a.kind == VALUE_UNBOUND)
        return b;
    if (!is_given(a) || !is_given(b) || a.kind == VALUE_OPTIONAL || b.kind == VALUE_OPTIONAL)
        return merge_optional(e, merge, a, b);
    if (can_merge_parts(e, merge, a, b))
        return merge_parts(e, merge, a, b);
    if (is_text(a) && is_text(b))
        return choose_text(e, merge->condition, a, b);
    if (merge->exit)
        a = array_at_exit(e, merge->exit, merge->changes, a);
    bool spoiled = is_spoiled(a) || is_spoiled(b) || is_among(&merge->lost[0], a) ||
                   is_among(&merge->lost[1], b);
    if (spoiled || !can_select(e, a, b))
        return (Object){.kind = VALUE_VARYING,
                        .blame = loop_behind(e, merge->condition),
                        .is_spoiled = spoiled};
    Object merged = with_storage(e, select_value(e, merge->condition, a, b));
    if (merged.kind == VALUE_ARRAY && merged.storage)
        find_partners(e, merge, (MergedArray){merged.storage, {a.storage, b.storage}});
    return merged;
}

NodeId whether_assigned(Elaborator *e, Object value) {
    return value.assigned ? value.assigned : truth_node(e, value.kind != VALUE_UNBOUND);
}

static void merge_into(Elaborator *e, Merge *merge, Place place, Object a, Object b) {
    a = visible_value(place, a);
    b = visible_value(place, b);
    Object merged = merge_values(e, merge, a, b);
    bool is_partial =
        a.kind == VALUE_UNBOUND || b.kind == VALUE_UNBOUND || a.assigned || b.assigned;
    merged.assigned = is_partial && merged.kind != VALUE_UNBOUND
                          ? graph_apply(e->graph, OP_SELECT, merge->condition,
                                        whether_assigned(e, a), whether_assigned(e, b))
                          : NO_NODE;
    set_place(e, place, merged);
}

// ---- Exits ----

void add_exit(Elaborator *e, Flow flow) {
    if (flow == FLOW_NEXT || flow == FLOW_NOWHERE)
        return;
    Exit exit = {flow, e->path.predicate, e->clock, snapshot_since(e, e->horizon, UINT32_MAX),
                 contents_since(e, e->horizon)};
    vec_push(e->arena, &e->exits, exit);
}

Object value_at_exit(const Exit *exit, const Changes *changes, Place place) {
    const Change *change = find_change(&exit->variables, place.value);
    change = change ? change : find_change(changes, place.value);
    return change ? change->value : *place.value;
}

Object array_at_exit(Elaborator *e, const Exit *exit, const Changes *changes, Object value) {
    if (is_readable(value))
        return value;
    const Change *change = find_storage_change(&exit->storages, value.storage);
    change = change ? change : find_storage_change(changes, value.storage);
    return as_it_was(e, value, change ? change->value.node : NO_NODE);
}

Landing landing_here(const Elaborator *e) {
    return (Landing){e->path, e->exits.count, e->clock};
}

static void merge_exit(Elaborator *e, const Exit *exit, uint32_t fork, bool is_only_path) {
    Changes changes = changes_since(e, e->horizon, exit->clock + 1);
    Merge merge = begin_merge(e, exit->predicate, fork);
    merge.exit = exit;
    merge.changes = &changes;
    vec_each (change, &exit->variables)
        if (!find_change(&changes, change->place.value))
            vec_push(e->arena, &changes, *change);
    vec_each (change, &changes) {
        if (change->storage)
            continue;
        Object value = value_at_exit(exit, &changes, change->place);
        if (is_only_path)
            set_place(e, change->place, value);
        else
            merge_into(e, &merge, change->place, value, *change->place.value);
    }
    e->path.predicate =
        is_only_path ? exit->predicate : either(e, e->path.predicate, exit->predicate);
}

Flow land(Elaborator *e, const Landing *landing, Flow kind, Flow flow) {
    flow = flow == kind ? FLOW_NEXT : flow;
    uint32_t kept = landing->first_exit;
    for (uint32_t i = kept; i < e->exits.count && !stopped(e); i++) {
        Exit exit = e->exits.items[i];
        if (exit.kind != kind) {
            e->exits.items[kept++] = exit;
            continue;
        }
        add_exit(e, flow);
        begin_path(e, e->path.predicate);
        merge_exit(e, &exit, landing->clock, flow != FLOW_NEXT);
        flow = FLOW_NEXT;
    }
    e->exits.count = kept;
    if (kept == landing->first_exit)
        resume_path(e, landing->path);
    return flow;
}

// ---- Branches ----

static Flow run_arm(Elaborator *e, Arm *arm) {
    if (arm->expression)
        arm->value = evaluate_lazily(e, arm->expression);
    return arm->block ? execute(e, arm->block) : arm->flow;
}

// How an arm ended. Its assignments have been taken back.
typedef struct ArmEnd {
    bool goes_on;
    NodeId predicate;
    Changes variables, lost;
} ArmEnd;

// A storage that one arm left unknown (partner.h) still holds its old contents on the other path.
static Changes recover_storages(Elaborator *e, uint32_t start, uint32_t birth) {
    Changes changes = changes_since(e, start, birth), lost = {0};
    vec_each (change, &changes)
        if (change->storage && !change->storage->node && vec_push(e->arena, &lost, *change))
            set_contents(e, change->storage, change->value.node);
    return lost;
}

static ArmEnd run_predicated(Elaborator *e, Arm *arm, NodeId predicate) {
    uint32_t start = e->trail.count, birth = begin_path(e, predicate);
    Flow flow = run_arm(e, arm);
    add_exit(e, flow);
    ArmEnd end = {flow == FLOW_NEXT, e->path.predicate};
    if (end.goes_on)
        end.variables = snapshot_since(e, start, birth);
    undo_assignments(e, start, birth);
    end.lost = recover_storages(e, start, birth);
    return end;
}

static void merge_arms(Elaborator *e, Merge *merge, const ArmEnd ends[2]) {
    for (int side = 0; side < 2; side++) {
        vec_each (change, &ends[side].variables) {
            const Change *other = find_change(&ends[!side].variables, change->place.value);
            Object values[2];
            values[side] = change->value;
            values[!side] = other ? other->value : *change->place.value;
            if (!ends[!side].goes_on)
                set_place(e, change->place, change->value);
            else if (side == 0 || !other)
                merge_into(e, merge, change->place, values[0], values[1]);
        }
    }
}

Flow branch(Elaborator *e, Object condition, Arm when_true, Arm when_false, Object *value) {
    NodeId test = condition_node(e, condition);
    if (stopped(e) || graph_node(e->graph, test)->op == OP_CONSTANT) {
        Arm *arm = is_truth(e, test, true) ? &when_true : &when_false;
        Flow flow = run_arm(e, arm);
        if (value)
            *value = arm->value;
        return flow;
    }
    Landing entry = landing_here(e);
    ArmEnd ends[2];
    ends[0] = run_predicated(e, &when_true, both_hold(e, entry.path.predicate, test));
    ends[1] = run_predicated(e, &when_false, both_hold(e, entry.path.predicate, negated(e, test)));
    if (e->exits.count == entry.first_exit)
        resume_path(e, entry.path);
    else
        begin_path(e, ends[0].goes_on && ends[1].goes_on
                          ? either(e, ends[0].predicate, ends[1].predicate)
                          : ends[ends[1].goes_on].predicate);
    Merge merge = begin_merge(e, test, entry.clock + 1);
    merge.lost[0] = ends[0].lost;
    merge.lost[1] = ends[1].lost;
    merge_arms(e, &merge, ends);
    if (value)
        *value = merge_values(e, &merge, when_true.value, when_false.value);
    for (int side = 0; side < 2; side++)
        vec_each (change, &ends[side].lost)
            set_contents(e, change->storage, NO_NODE);
    return ends[0].goes_on || ends[1].goes_on ? FLOW_NEXT : FLOW_NOWHERE;
}
