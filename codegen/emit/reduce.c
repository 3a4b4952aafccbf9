// Reductions. Each thread folds its own tiles, through the loops if there are any, and then the
// threads combine their states. The order depends on the schedule alone, so every run gives the
// same bits.
#include "codegen/emit/emitter.h"

// Blocked summation. Rounding error grows with the length of a chain of additions, and a long
// enough chain stops growing at all. So a loop of more than LONGEST_CHAIN steps is split into runs
// of RUN_STEPS, whose results are then combined.
enum { LONGEST_CHAIN = 512, RUN_STEPS = 256 };

// Reductions over the same variables, which share their loops.
typedef struct Group {
    Emitter *emitter;
    const TermId *terms;
    uint32_t count;
    Variables over;
    TermId *inputs;
    uint32_t input_count;
} Group;

// Holds, for each reduction of the group, a state for each entry of its tile. Null after a failure.
typedef Exchange *States;

static States new_states(const Group *group) {
    Emitter *emitter = group->emitter;
    States states = arena_new(emitter->arena, Exchange, group->count);
    for (uint32_t i = 0; states && i < group->count; i++) {
        const Term *term = term_of(emitter->fusion, group->terms[i]);
        states[i].combiner = term_combiner(emitter, term);
        states[i].count = tile_size(emitter, term->variables);
        states[i].states = arena_new(emitter->arena, State, (size_t)states[i].count);
    }
    return failed(emitter->arena->error) ? NULL : states;
}

// Gives the state that one entry of the tile contributes. `centre` is NO_VALUE except in a second
// round.
static State item_at(Emitter *emitter, const Term *term, const Combiner *combiner, Value centre,
                     const Cursor *cursor) {
    const ReducerInfo *info = reducer_info(term->reducer);
    State item = {0};
    for (int part = 0; part < STATE_PARTS; part++)
        item.parts[part] = term_value(emitter, term->operands[part], cursor);
    if (term->merges)
        return item;
    if (centre)
        item.parts[0] = formula_value(combiner, info->rounds.term, item.parts[0], centre);
    Value position = info->needs_position ? affine_value(emitter, term->affine, cursor) : NO_VALUE;
    return state_of_element(combiner, item, position);
}

// `first_round` is null, except in the second of two rounds.
static void absorb_tile(const Group *group, const Term *term, Exchange *states, bool continues,
                        const Exchange *first_round) {
    Emitter *emitter = group->emitter;
    int count = tile_size(emitter, group->over);
    State *items = arena_new(emitter->arena, State, (size_t)count);
    Value *masks = arena_new(emitter->arena, Value, (size_t)count);
    emitter->builder.origin = term->origin;
    Cursor cursor = {0};
    for (int result = 0; result < states->count && !failed(emitter->arena->error); result++) {
        tile_seek(emitter, term->variables, result, &cursor);
        for (int entry = 0; entry < count; entry++) {
            tile_seek(emitter, group->over, entry, &cursor);
            items[entry] =
                item_at(emitter, term, &states->combiner,
                        first_round ? first_round->states[result].parts[0] : NO_VALUE, &cursor);
            masks[entry] = tile_mask(emitter, group->over, &cursor);
        }
        Items in = {items, masks, count, .partial = term->merges,
                    .ordered =
                        !group->over || (count_bits(group->over) == 1 &&
                                         !emitter->index_tiles[lowest_bit(group->over)].edge)};
        states->states[result] =
            state_absorb(&states->combiner, continues ? &states->states[result] : NULL, in);
    }
    states_share_count(&states->combiner, states->states,
                       failed(emitter->arena->error) ? 0 : states->count);
}

// Folds the bound tile into `earlier`, which may be null.
static States fold_tile(const Group *group, States earlier) {
    bool stores = group->over && group->over == group->emitter->fusion->storing_folds;
    if (stores)
        emit_next_tile_prefetches(group->emitter);
    evaluate_terms(group->emitter, group->inputs, group->input_count);
    if (stores)
        emit_tile_stores(group->emitter, true);
    States states = earlier ? earlier : new_states(group);
    for (uint32_t i = 0; states && i < group->count; i++)
        absorb_tile(group, term_of(group->emitter->fusion, group->terms[i]), &states[i],
                    earlier != NULL, NULL);
    return failed(group->emitter->arena->error) ? NULL : states;
}

static States start_locals(const Group *group) {
    States locals = new_states(group);
    for (uint32_t i = 0; locals && i < group->count; i++) {
        const Term *term = term_of(group->emitter->fusion, group->terms[i]);
        bool vector = spans_lanes(group->emitter, term->variables | term->over);
        for (int entry = 0; entry < locals[i].count; entry++)
            locals[i].states[entry] =
                state_local(&locals[i].combiner, state_identity(&locals[i].combiner), vector);
    }
    return locals;
}

static States read_locals(const Group *group, States locals) {
    States states = locals ? new_states(group) : NULL;
    for (uint32_t i = 0; states && i < group->count; i++) {
        for (int entry = 0; entry < states[i].count; entry++)
            states[i].states[entry] = state_get(&states[i].combiner, locals[i].states[entry]);
        states_share_count(&states[i].combiner, states[i].states, states[i].count);
    }
    return states;
}

static void write_locals(const Group *group, States locals, States states, bool combine) {
    States earlier = combine ? read_locals(group, locals) : NULL;
    for (uint32_t i = 0; locals && states && i < group->count; i++)
        for (int entry = 0; entry < states[i].count; entry++) {
            const Combiner *combiner = &states[i].combiner;
            State state = states[i].states[entry];
            state_set(combiner, locals[i].states[entry],
                      earlier ? state_combine(combiner, earlier[i].states[entry], state) : state);
        }
}

typedef struct Level {
    const Group *group;
    Variables deeper; // the variables whose loops are still to open
    States locals;
} Level;

static States fold_loops(const Group *group, Variables variables);

static void fold_step(void *argument) {
    const Level *level = argument;
    const Group *group = level->group;
    if (outermost_loop(group->emitter, level->deeper) != NO_VARIABLE)
        write_locals(group, level->locals, fold_loops(group, level->deeper), true);
    else
        write_locals(group, level->locals, fold_tile(group, read_locals(group, level->locals)),
                     false);
}

static States fold_range(const Group *group, int variable, Range range, Variables deeper) {
    Level level = {group, deeper, start_locals(group)};
    emit_loop(group->emitter, variable, range, fold_step, &level);
    return read_locals(group, level.locals);
}

static bool chain_is_too_long(const Group *group, int variable) {
    const Emitter *emitter = group->emitter;
    bool adds = false;
    for (uint32_t i = 0; i < group->count; i++) {
        const Term *term = term_of(emitter->fusion, group->terms[i]);
        adds |= type_is(term->type, KIND_FLOAT) && reducer_info(term->reducer)->adds;
    }
    const Variable *about = &emitter->fusion->variables[variable];
    return adds && !size_surely_at_most(
                       emitter->sizes, about->part == NO_VARIABLE ? about->extent : about->window,
                       (int64_t)LONGEST_CHAIN * layout_tile(&emitter->schedule->layouts[variable]));
}

static States fold_loops(const Group *group, Variables variables) {
    Emitter *emitter = group->emitter;
    Builder *builder = &emitter->builder;
    int variable = outermost_loop(emitter, variables);
    if (variable == NO_VARIABLE)
        return fold_tile(group, NULL);
    evaluate_terms(emitter, group->inputs, group->input_count);
    Range range = limited_range(emitter, variable, group->terms, group->count);
    variables &= ~bit(variable);
    if (!chain_is_too_long(group, variable))
        return fold_range(group, variable, range, variables);
    int run = RUN_STEPS * layout_tile(&emitter->schedule->layouts[variable]);
    States locals = start_locals(group);
    Value begin = build_loop(builder, range.begin, range.end, run);
    Value end = build2(builder, K_ADD, begin,
                       build_with(builder, K_MIN, build2(builder, K_SUB, range.end, begin), run));
    write_locals(group, locals,
                 fold_range(group, variable, (Range){begin, end, range.limit}, variables), true);
    build_end(builder);
    return read_locals(group, locals);
}

static void exchange_group(const Group *group, States states) {
    Emitter *emitter = group->emitter;
    emitter->builder.origin = term_of(emitter->fusion, group->terms[0])->origin;
    exchange_states(emitter, states, group->count,
                    schedule_thread_bits(emitter->schedule, group->over),
                    schedule_cluster(emitter->schedule, group->over));
}

// Online softmax and Welford's method save a second pass over memory. For a row that stays in
// registers that pass is free, and two plain reductions need less arithmetic.
static bool prefers_rounds(const Group *group) {
    const Fusion *fusion = group->emitter->fusion;
    const Term *term = term_of(fusion, group->terms[0]);
    bits_each (variable, group->over)
        if (group->emitter->schedule->layouts[variable].loops ||
            fusion->variables[variable].part != NO_VARIABLE)
            return false;
    return group->count == 1 && !term->merges && group->over != fusion->storing_folds &&
           reducer_info(term->reducer)->rounds.term;
}

static States fold_round(const Group *group, Reducer reducer, const Exchange *first_round) {
    States states = new_states(group);
    if (!states)
        return NULL;
    states->combiner.reducer = reducer;
    absorb_tile(group, term_of(group->emitter->fusion, group->terms[0]), states, false,
                first_round);
    exchange_group(group, states);
    return states;
}

static States fold_in_rounds(const Group *group) {
    Emitter *emitter = group->emitter;
    const Term *term = term_of(emitter->fusion, group->terms[0]);
    struct TwoRounds rounds = reducer_info(term->reducer)->rounds;
    evaluate_terms(emitter, group->inputs, group->input_count);
    States states = fold_round(group, rounds.first, NULL);
    if (!states)
        return NULL;
    states->combiner.reducer = term->reducer;
    Value count = build_convert(
        &emitter->builder,
        emit_size(emitter, fusion_extent(emitter->fusion, group->over), MJIT_I32), term->type);
    for (int entry = 0; entry < states->count; entry++)
        states->states[entry].parts[0] =
            formula_value(&states->combiner, rounds.centre, states->states[entry].parts[0], count);
    States second = fold_round(group, rounds.second, states);
    for (int entry = 0; second && entry < states->count; entry++)
        states->states[entry] =
            (State){{states->states[entry].parts[0], second->states[entry].parts[0], count}};
    return states;
}

void emit_reductions(Emitter *emitter, const TermId *terms, uint32_t count) {
    const Fusion *fusion = emitter->fusion;
    VEC(TermId) inputs = {0};
    TermId input;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; term_input(fusion, term_of(fusion, terms[i]), k, &input); k++)
            vec_push(emitter->arena, &inputs, input);
    vec_each (store, &fusion->stores)
        if (store->in_fold && term_of(fusion, terms[0])->over == fusion->storing_folds)
            vec_push(emitter->arena, &inputs, store->value);
    Group group = {emitter,      terms,       count, term_of(fusion, terms[0])->over,
                   inputs.items, inputs.count};
    // An enclosing loop over one of these variables has nothing to do with this fold's own.
    Variables bound = emitter->bound;
    bits_each (variable, group.over)
        if (emitter->schedule->layouts[variable].loops)
            emitter->bound &= ~bit(variable);
    bool in_rounds = prefers_rounds(&group);
    States states = in_rounds ? fold_in_rounds(&group) : fold_loops(&group, group.over);
    emitter->bound = bound;
    if (states && !in_rounds)
        exchange_group(&group, states);
    for (uint32_t i = 0; states && i < count; i++)
        emitter->values[terms[i]] = states[i].states;
}
