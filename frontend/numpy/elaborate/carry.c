// Carries the variables into a loop's body, and settles their types and shapes (carry.h).
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/leaf.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

enum { MAX_CONTAINER_DEPTH = 6, LONGEST_LIST = 256, MOST_WIDENINGS = 2 };

// ---- Variables as lists of leaves ----

static bool has_parts(Object value) {
    return value.kind == VALUE_TUPLE || value.kind == VALUE_LIST || value.kind == VALUE_DICT ||
           value.kind == VALUE_OPTIONAL;
}

// A list or a dict from outside the loop that a variable only comes to name, or a buffered list,
// is not taken apart: the variable must hold that very one.
static bool is_taken_apart(const LoopState *state, Object model, bool is_first) {
    return has_parts(model) && !is_buffered(model) &&
           (model.kind == VALUE_TUPLE || model.kind == VALUE_OPTIONAL || is_first ||
            model.birth >= state->birth);
}

// A list of scalars that each iteration makes anew, as in `previous = row`, is one leaf: an array.
static bool is_carried_as_array(const LoopState *state, Object model) {
    return holds_elements(model) && model.birth >= state->birth;
}

// A copy would miss the body's changes to a container from outside the loop.
static bool is_changed_in_body(const LoopState *state, Object container) {
    vec_each (change, &state->changes)
        if (container.birth < state->birth && owns_place(container, change->place.value))
            return true;
    return false;
}

// False if the value does not have the model's form, or cannot be carried. `is_first` says that the
// model is the value before the loop.
static bool list_leaves(Elaborator *e, const LoopState *state, Object value, Object model,
                        bool is_first, int depth, List *leaves) {
    if (is_number(model))
        return is_number(value) && (!has_lengths(value) || depends_on_arrays(e, value.lengths)) &&
               (value.kind != VALUE_LITERAL || value.integer == (int64_t)value.integer) &&
               vec_push(e->arena, leaves, value);
    if (model.kind == VALUE_TEXT && is_choice(model)) {
        List options = model.pieces->options;
        options.capacity = options.count; // so that what is added goes to a copy
        return is_choice(value) && !add_options(e, &options, value) &&
               vec_push(e->arena, leaves, choice_number(e, value));
    }
    if (model.kind == VALUE_OPTIONAL) {
        uint32_t first = leaves->count + 1;
        bool fits = vec_push(e->arena, leaves, presence_of(value)) &&
                    list_leaves(e, state, if_present(is_given(value) ? value : model),
                                if_present(model), is_first, depth + 1, leaves);
        for (uint32_t i = first; !is_given(value) && i < leaves->count; i++)
            leaves->items[i] = NO_VALUE;
        return fits;
    }
    if (is_carried_as_array(state, model))
        return !depth && value.kind == VALUE_LIST &&
               (value.birth >= state->birth || is_frozen(e, value)) &&
               has_elements_like(e, value, model) &&
               vec_push(e->arena, leaves, array_from(e, value, element_type(model)));
    if (!is_taken_apart(state, model, is_first))
        return same_value(value, model) &&
               ((has_parts(model) && model.birth < state->birth) || model.kind == VALUE_NONE ||
                model.kind == VALUE_STRING || model.kind == VALUE_TYPE ||
                model.kind == VALUE_BUILTIN ||
                (model.kind == VALUE_FUNCTION && model.closure->scope->birth < state->birth));
    if (depth == MAX_CONTAINER_DEPTH || !same_form(e, value, model))
        return false;
    List parts = parts_of(e, value), models = parts_of(e, model);
    bool fits = model.kind == VALUE_TUPLE || (parts.count <= LONGEST_LIST &&
                                              (value.birth >= state->birth || is_frozen(e, value) ||
                                               (is_first && value.list == model.list)));
    fits = fits && (model.kind == VALUE_TUPLE || !is_changed_in_body(state, value));
    for (uint32_t i = 0; fits && i < parts.count && i < models.count; i++)
        fits = list_leaves(e, state, parts.items[i], models.items[i], is_first, depth + 1, leaves);
    return fits;
}

static void freeze_all(Elaborator *e, const LoopState *state, Object value, bool is_first) {
    if (!is_taken_apart(state, value, is_first))
        return;
    List parts = parts_of(e, value);
    freeze(e, value, state->statement);
    vec_each (part, &parts)
        freeze_all(e, state, *part, is_first);
}

static NodeId carried_value(Elaborator *e, NodeId carry, NodeId loop) {
    return loop ? graph_result(e->graph, loop, carry) : carry;
}

// A length is clamped only so that range analysis knows its bounds.
static Lengths leaf_lengths(Elaborator *e, const Leaf *leaf, NodeId loop) {
    Lengths lengths = {0};
    for (int axis = 0; axis < leaf->shape.rank; axis++)
        if (leaf->computed >> axis & 1)
            lengths.along[axis] =
                index_min(e,
                          index_max(e, carried_value(e, leaf->lengths.along[axis], loop),
                                    index_constant(e, 0)),
                          graph_size(e->graph, leaf->shape.dims[axis]));
    return lengths;
}

static Object leaf_value(Elaborator *e, const Leaf *leaf, NodeId loop) {
    NodeId node = carried_value(e, leaf->carry, loop);
    Lengths lengths = leaf_lengths(e, leaf, loop);
    Object value = with_lengths(e, array_value(e, node), &lengths);
    value.weak = leaf->weak;
    value.exact = leaf->exact;
    value.storage = leaf->storage;
    value.version = node;
    if (leaf->storage) {
        leaf->storage->node = node;
        leaf->storage->birth = e->clock;
    }
    return value;
}

// The variable within the body or, given the loop, after it.
static Object assemble(Elaborator *e, const LoopState *state, Object model, bool is_first,
                       Leaf **next, NodeId loop) {
    if (is_number(model))
        return leaf_value(e, (*next)++, loop);
    if (is_carried_as_array(state, model)) {
        Object list = list_of_elements(e, leaf_value(e, (*next)++, loop), has_weak_items(model),
                                       state->statement);
        freeze(e, list, state->statement);
        return list;
    }
    if (model.kind == VALUE_TEXT)
        return choice_among(e, model.pieces->options,
                            assemble(e, state, integer_value(0), is_first, next, loop));
    if (!is_taken_apart(state, model, is_first))
        return model;
    List models = parts_of(e, model), parts = {0};
    vec_each (item, &models) {
        Object part = assemble(e, state, *item, is_first, next, loop);
        vec_push(e->arena, &parts, part);
    }
    return with_parts(e, model, parts);
}

static bool is_carried(const CarriedVariable *variable) {
    return variable->treatment == TREAT_CARRIED || variable->treatment == TREAT_REPLACED;
}

Object value_at_end(const LoopState *state, Place place, uint32_t end) {
    return visible_value(place, value_at_exit(&state->ends[end], &state->changes, place));
}

// The leaves of a variable at one end of the body. False if they cannot be carried.
static bool leaves_at_end(Elaborator *e, const LoopState *state, CarriedVariable *variable,
                          uint32_t end, List *leaves) {
    Object value = value_at_end(state, variable->place, end);
    bool fits =
        value.kind == VALUE_UNBOUND || list_leaves(e, state, value, variable->model,
                                                   variable->treatment == TREAT_CARRIED, 0, leaves);
    variable->is_spoiled |= value.kind == VALUE_VARYING && value.is_spoiled;
    vec_each (leaf, leaves) {
        *leaf = array_at_exit(e, &state->ends[end], &state->all_changes, *leaf);
        variable->is_spoiled |= !is_readable(*leaf);
        fits &= is_readable(*leaf);
    }
    return fits;
}

static bool is_partial(Object value) {
    return value.kind == VALUE_UNBOUND || value.assigned;
}

static NodeId assigned_after(Elaborator *e, const LoopState *state, const CarriedVariable *variable,
                             NodeId loop) {
    bool always = state->surely_runs;
    for (uint32_t end = 0; end < state->end_count; end++)
        always &= !is_partial(value_at_end(state, variable->place, end));
    return always ? NO_NODE : graph_result(e->graph, loop, variable->assigned);
}

void assign_carried(Elaborator *e, const LoopState *state, NodeId loop) {
    vec_each (variable, &state->variables) {
        Leaf *next = variable->leaves.items;
        bool is_first = variable->treatment == TREAT_CARRIED;
        Object value = is_carried(variable)
                           ? assemble(e, state, variable->model, is_first, &next, loop)
                           : (Object){.kind = VALUE_VARYING,
                                      .blame = state->statement,
                                      .is_spoiled = variable->is_spoiled};
        if (is_carried(variable)) {
            freeze_all(e, state, variable->model, is_first);
            if (is_carried_as_array(state, variable->model))
                freeze(e, variable->before, state->statement);
            freeze_all(e, state, value, is_first);
        }
        value.assigned = loop && variable->assigned ? assigned_after(e, state, variable, loop)
                                                    : variable->assigned;
        set_place(e, variable->place, value);
    }
}

AllLeafEnds list_ends(Elaborator *e, const LoopState *state) {
    AllLeafEnds all = {0};
    vec_each (variable, &state->variables) {
        uint32_t base = all.count, count = is_carried(variable) ? variable->leaves.count : 0;
        for (uint32_t i = 0; i < count; i++) {
            Object *values = arena_new(e->arena, Object, state->end_count);
            vec_push(e->arena, &all, (LeafEnds){&variable->leaves.items[i], values});
        }
        for (uint32_t end = 0; count && end < state->end_count && !stopped(e); end++) {
            List leaves = {0};
            leaves_at_end(e, state, variable, end, &leaves);
            for (uint32_t i = 0; i < leaves.count; i++)
                all.items[base + i].values[end] = leaves.items[i];
        }
    }
    return stopped(e) ? (AllLeafEnds){0} : all;
}

// ---- Entering the body ----

NodeId leaf_node(Elaborator *e, const Leaf *leaf, Object value) {
    value = is_given(value) ? value : bool_value(false);
    value = value.kind == VALUE_LIST ? array_from(e, value, leaf->type) : value;
    value.exact = false;
    NodeId node = convert_value(e, without_lengths(value), leaf->type).node;
    return leaf->computed && shape_of(e, value).rank
               ? padded(e, node, &leaf->shape)
               : graph_broadcast(e->graph, node, &leaf->shape);
}

NodeId leaf_length(Elaborator *e, Object value, int axis) {
    return shape_of(e, value).rank ? axis_length(e, value, axis) : index_constant(e, 0);
}

static void carry_length(Elaborator *e, Leaf *leaf, int axis, NodeId region) {
    leaf->lengths.along[axis] = graph_carry(e->graph, region, leaf_length(e, leaf->first, axis));
    vec_push(e->arena, &e->length_carries, leaf->lengths.along[axis]);
}

void state_enter(Elaborator *e, LoopState *state, NodeId region) {
    vec_each (variable, &state->variables)
        for (uint32_t i = 0; is_carried(variable) && i < variable->leaves.count; i++) {
            Leaf *leaf = &variable->leaves.items[i];
            leaf->carry = graph_carry(e->graph, region, leaf_node(e, leaf, leaf->first));
            for (int axis = 0; axis < leaf->shape.rank; axis++)
                if (leaf->computed >> axis & 1)
                    carry_length(e, leaf, axis, region);
            if (leaf->storage)
                leaf->origin = graph_carry(e->graph, region, index_constant(e, leaf->carry));
        }
    vec_each (variable, &state->variables)
        if (is_partial(variable->before))
            variable->assigned =
                graph_carry(e->graph, region, whether_assigned(e, variable->before));
    vec_each (carried, &state->storages) {
        carried->carry =
            carried->is_lost ? NO_NODE : graph_carry(e->graph, region, carried->storage->node);
        set_contents(e, carried->storage, carried->carry);
    }
    assign_carried(e, state, NO_NODE);
}

// ---- Settling types ----

// Takes the form of `model`, which is the value before the loop if `is_first`.
static bool adopt_form(Elaborator *e, const LoopState *state, CarriedVariable *variable,
                       Object model, bool is_first) {
    List values = {0};
    variable->model = model;
    variable->leaves.count = 0;
    variable->is_spoiled |= model.kind == VALUE_VARYING && model.is_spoiled;
    if (!list_leaves(e, state, model, model, is_first, 0, &values))
        return false;
    vec_each (value, &values) {
        if (is_first && !is_readable(array_at_exit(e, &(Exit){0}, &state->changes, *value))) {
            variable->is_spoiled = true;
            return false;
        }
        Leaf leaf = {is_first ? *value : NO_VALUE,
                     value->type,
                     shape_of(e, *value),
                     value->weak,
                     is_exact(*value),
                     .computed = computed_axes(*value)};
        vec_push(e->arena, &variable->leaves, leaf);
    }
    return state->end_count > 0;
}

static bool converts_exactly(Elaborator *e, Object first, Type type) {
    if (type == MJIT_F64 || type == MJIT_I64 || type == MJIT_C128)
        return true;
    if (first.kind == VALUE_LITERAL)
        return first.integer >= -256 && first.integer <= 256 &&
               !weak_integer_excess(e, first, type);
    const Node *node = first.kind == VALUE_ARRAY ? graph_node(e->graph, first.node) : NULL;
    return node && node->op == OP_CONSTANT &&
           scalar_cast(first.type, type, scalar_cast(type, first.type, node->constant)).bits ==
               node->constant.bits;
}

typedef enum Fit { FIT_ALREADY, FIT_WIDENED, FIT_NEVER } Fit;

// In `x = x[x > 0]`, x is carried at its first length, with its true one beside it. An array that
// gets longer at every step has no such bound.
static Fit fit_lengths(Elaborator *e, Leaf *leaf, Object value) {
    Shape shape = shape_of(e, value), before = leaf->shape;
    uint32_t added = computed_axes(value) & ~leaf->computed;
    leaf->computed |= added;
    if (value.type != leaf->type || !widen_extents(e, &leaf->shape, &shape, leaf->computed))
        return FIT_NEVER;
    if (shape_equal(e->sizes, &before, &leaf->shape))
        return added ? FIT_WIDENED : FIT_ALREADY;
    return ++leaf->widenings > MOST_WIDENINGS ? FIT_NEVER : FIT_WIDENED;
}

static uint32_t shrunk_axes(Elaborator *e, const Leaf *leaf, Object value) {
    Shape shape = shape_of(e, value);
    uint32_t axes = 0;
    for (int axis = 0; shape.rank == leaf->shape.rank && axis < shape.rank; axis++)
        axes |= (uint32_t)size_less(e->sizes, shape.dims[axis], leaf->shape.dims[axis]) << axis;
    return axes;
}

// `total = 0` before a loop that adds floats to it is carried as such a float. Any greater change
// is left to peeling, unless the loop cannot be peeled.
static Fit fit_leaf(Elaborator *e, const LoopState *state, Leaf *leaf, Object value) {
    uint32_t shrunk = state->may_shrink ? shrunk_axes(e, leaf, value) & ~leaf->computed : 0;
    leaf->computed |= shrunk;
    if (shrunk)
        return fit_lengths(e, leaf, value) == FIT_NEVER ? FIT_NEVER : FIT_WIDENED;
    if (leaf->computed || has_lengths(value))
        return fit_lengths(e, leaf, value);
    Shape shape = shape_of(e, value);
    Object own = {.kind = VALUE_ARRAY, .type = leaf->type, .weak = leaf->weak};
    Type type = result_type((Object[]){own, value}, 2);
    bool same_shape = shape_equal(e->sizes, &leaf->shape, &shape);
    // Where either may be the result, a Python number takes the other's type, as in a branch.
    bool adapts = value.weak && type == leaf->type && (state->end_count > 1 || !state->surely_runs);
    bool same_type = adapts || (value.type == leaf->type && value.weak == leaf->weak);
    if (leaf->exact && value.grows)
        unroll_if_short(e);
    bool loses_exactness = leaf->exact && !is_exact(value);
    leaf->exact &= !loses_exactness;
    if (same_shape && same_type)
        return loses_exactness ? FIT_WIDENED : FIT_ALREADY;
    bool is_harmless = same_shape && leaf->weak &&
                       (!is_given(leaf->first) || converts_exactly(e, leaf->first, type));
    bool is_needed = !state->surely_runs && (same_shape || leaf->shape.rank == 0);
    if (type != value.type || value.weak > leaf->weak || !(is_harmless || is_needed))
        return FIT_NEVER;
    leaf->type = type;
    leaf->shape = shape;
    leaf->weak &= value.weak;
    return FIT_WIDENED;
}

static Fit fit_variable(Elaborator *e, const LoopState *state, CarriedVariable *variable) {
    Fit worst = FIT_ALREADY;
    for (uint32_t end = 0; end < state->end_count && worst != FIT_NEVER; end++) {
        List values = {0};
        if (!leaves_at_end(e, state, variable, end, &values))
            return FIT_NEVER;
        for (uint32_t i = 0; i < values.count && !stopped(e); i++) {
            Fit fit = !is_given(values.items[i])
                          ? FIT_ALREADY
                          : fit_leaf(e, state, &variable->leaves.items[i], values.items[i]);
            worst = fit > worst ? fit : worst;
        }
    }
    return worst;
}

static Object any_end(const LoopState *state, Place place) {
    Object value = {.kind = VALUE_UNBOUND};
    for (uint32_t end = 0; end < state->end_count && value.kind == VALUE_UNBOUND; end++)
        value = value_at_end(state, place, end);
    return value;
}

static void replace_form(Elaborator *e, const LoopState *state, CarriedVariable *variable) {
    bool fits = adopt_form(e, state, variable, any_end(state, variable->place), false) &&
                fit_variable(e, state, variable) != FIT_NEVER;
    variable->treatment = fits ? TREAT_REPLACED : TREAT_LOST;
}

// A form that covers values of which some are None, or which are different strings. None if it
// would not help. One that is None only before a loop that surely runs is better left to peeling.
static Object covering_form(Elaborator *e, const LoopState *state,
                            const CarriedVariable *variable) {
    Object some = NO_VALUE;
    List options = {0};
    bool may_be_none = false, all_choices = true;
    for (uint32_t end = 0; end <= state->end_count; end++) {
        bool is_before = end == state->end_count;
        Object value = is_before ? variable->before : value_at_end(state, variable->place, end);
        may_be_none |= value.kind == VALUE_OPTIONAL ||
                       (!is_given(value) && !(is_before && state->surely_runs));
        value = if_present(value);
        if (value.kind == VALUE_UNBOUND || !is_given(value))
            continue;
        some = is_before || !is_given(some) ? value : some;
        all_choices &= is_choice(value);
        if (all_choices)
            add_options(e, &options, value);
    }
    if (all_choices && options.count > 1)
        some = choice_among(e, options, weak_value(e, e->counter->node));
    else if (!may_be_none)
        return NO_VALUE;
    return may_be_none && is_given(some) ? optional_value(e, bool_value(true), some) : some;
}

static bool adopt_covering_form(Elaborator *e, const LoopState *state, CarriedVariable *variable) {
    enum { MOST_TRIES = 8 };
    Object model =
        variable->coverings++ < MOST_TRIES ? covering_form(e, state, variable) : NO_VALUE;
    List firsts = {0};
    if (!is_given(model) || !adopt_form(e, state, variable, model, false) ||
        (variable->before.kind != VALUE_UNBOUND &&
         !list_leaves(e, state, variable->before, model, false, 0, &firsts)))
        return false;
    for (uint32_t i = 0; i < firsts.count; i++)
        variable->leaves.items[i].first = firsts.items[i];
    variable->treatment = TREAT_REPLACED;
    return fit_variable(e, state, variable) != FIT_NEVER;
}

static bool adopt_array_form(Elaborator *e, const LoopState *state, CarriedVariable *variable) {
    enum { MOST_TRIES = 8 };
    Object model = any_end(state, variable->place), before = variable->before;
    if (variable->coverings++ >= MOST_TRIES || !is_carried_as_array(state, model) ||
        before.kind != VALUE_LIST || !has_elements_like(e, before, model) ||
        is_changed_in_body(state, before) ||
        iterable_count(e, take_items(e, before)) != buffered_length(e, model) ||
        !adopt_form(e, state, variable, model, false))
        return false;
    variable->leaves.items[0].first = before;
    variable->treatment = TREAT_REPLACED;
    return fit_variable(e, state, variable) != FIT_NEVER;
}

static bool settle_variable(Elaborator *e, const LoopState *state, CarriedVariable *variable) {
    if (variable->treatment == TREAT_HIDDEN) {
        replace_form(e, state, variable);
        return variable->treatment == TREAT_LOST;
    }
    Fit fit = is_carried(variable) ? fit_variable(e, state, variable) : FIT_ALREADY;
    bool may_hide = variable->treatment == TREAT_CARRIED && state->surely_runs;
    if (fit == FIT_NEVER && !adopt_covering_form(e, state, variable) &&
        !adopt_array_form(e, state, variable))
        variable->treatment = may_hide ? TREAT_HIDDEN : TREAT_LOST;
    return fit == FIT_ALREADY;
}

// True if the variable is known already, or ends each iteration as it began.
static bool notice_variable(Elaborator *e, LoopState *state, const Change *change) {
    vec_each (variable, &state->variables)
        if (variable->place.value == change->place.value)
            return true;
    Object first = visible_value(change->place, change->value);
    bool unchanged = true;
    for (uint32_t end = 0; end < state->end_count; end++)
        unchanged &= same_value(first, value_at_end(state, change->place, end));
    if (unchanged)
        return true;
    CarriedVariable variable = {change->place, .before = first};
    if (first.kind == VALUE_UNBOUND) {
        replace_form(e, state, &variable);
        if (variable.treatment == TREAT_LOST && !adopt_covering_form(e, state, &variable))
            variable.treatment = TREAT_LOST;
    } else if (adopt_form(e, state, &variable, first, true))
        settle_variable(e, state, &variable);
    else if (!adopt_array_form(e, state, &variable))
        variable.treatment = state->surely_runs ? TREAT_HIDDEN : TREAT_LOST;
    vec_push(e->arena, &state->variables, variable);
    return false;
}

static bool notice_storage(Elaborator *e, LoopState *state, Storage *storage) {
    bool is_lost = !storage->node;
    vec_each (carried, &state->storages) {
        if (carried->storage == storage) {
            bool known = carried->is_lost == is_lost;
            carried->is_lost |= is_lost;
            return known;
        }
    }
    vec_push(e->arena, &state->storages, (CarriedStorage){storage, is_lost});
    return false;
}

// ---- Settling which arrays may share memory ----

// The leaf may be `source`, and so any memory from outside the loop that `source` may be.
static bool inherit_outer_partners(Elaborator *e, const LoopState *state, Leaf *leaf,
                                   Storage *source) {
    bool added = source && source->birth < state->birth && make_partners(e, leaf->storage, source);
    return inherit_partners(e, leaf->storage, source, state->birth) || added;
}

// The memory that a leaf has at one end of the body or, past the last end, before the loop.
static Storage *memory_at(const LoopState *state, const LeafEnds *ends, uint32_t end) {
    return storage_of(end < state->end_count ? ends->values[end] : ends->leaf->first);
}

static bool settle_partners(Elaborator *e, const LoopState *state) {
    AllLeafEnds all = list_ends(e, state);
    bool added = false;
    vec_each (own, &all) {
        Leaf *leaf = own->leaf;
        if (!leaf->shape.rank)
            continue;
        if (!leaf->storage && (leaf->storage = arena_new(e->arena, Storage, 1)))
            *leaf->storage = (Storage){.birth = e->clock, .blame = state->statement};
        for (uint32_t end = 0; end <= state->end_count; end++) {
            added |= inherit_outer_partners(e, state, leaf, memory_at(state, own, end));
            for (const LeafEnds *other = all.items; other < own; other++)
                if (may_share_memory(memory_at(state, own, end), memory_at(state, other, end)))
                    added |= make_partners(e, leaf->storage, other->leaf->storage);
        }
    }
    return !added;
}

bool state_settle(Elaborator *e, LoopState *state) {
    bool settled = true;
    vec_each (variable, &state->variables)
        settled &= settle_variable(e, state, variable);
    vec_each (change, &state->changes)
        settled &= change->storage ? notice_storage(e, state, change->storage)
                                   : notice_variable(e, state, change);
    return settle_partners(e, state) && settled;
}
