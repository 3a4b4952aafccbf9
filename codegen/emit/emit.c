// Evaluates a fusion's terms in order, and stores the results. Each term is evaluated at the
// outermost place where all its variables are bound, so loop-invariant code is hoisted without a
// pass for it. Start at `emit_kernel`, which is last; emitter.h tells what binding a variable
// means.
#include "codegen/emit/emitter.h"

State term_state(const Emitter *emitter, TermId term, const Cursor *cursor) {
    const State *values = emitter->values[term];
    if (values)
        return values[tile_entry(emitter, term_of(emitter->fusion, term)->variables, cursor)];
    if (term != NO_TERM)
        fail(emitter->arena->error, MJIT_ERROR_INTERNAL, "schedule",
             "term t%u is used before it is evaluated", term);
    return (State){0};
}

Value term_value(const Emitter *emitter, TermId term, const Cursor *cursor) {
    return term_state(emitter, term, cursor).parts[0];
}

Combiner term_combiner(Emitter *emitter, const Term *fold) {
    return (Combiner){&emitter->builder, fold->reducer, fold->type, emitter->index_type};
}

// Works on the index as an unsigned number: one comparison then also catches a negative index, and
// division is quicker.
static Value unsigned_index(Emitter *emitter, Opcode opcode, const Term *term,
                            const Cursor *cursor) {
    Builder *builder = &emitter->builder;
    Type type = type_of_kind(KIND_UNSIGNED, type_bytes(emitter->index_type));
    Value index = build_bitcast(builder, affine_value(emitter, term->affine, cursor), type);
    Value result = build2(builder, opcode, index, emit_size(emitter, term->size, type));
    return opcode == K_LT ? result : build_bitcast(builder, result, emitter->index_type);
}

static Value clamp(Emitter *emitter, const Term *term, const Cursor *cursor) {
    Builder *builder = &emitter->builder;
    if (term->is_in_range)
        return build_convert(builder, term_value(emitter, term->operands[0], cursor),
                             emitter->index_type);
    Value index = build_with(builder, K_MAX, term_value(emitter, term->operands[0], cursor), 0);
    Value last = emit_size(emitter, size_offset(emitter->sizes, term->size, -1), MJIT_I64);
    return build_convert(builder, build2(builder, K_MIN, index, last), emitter->index_type);
}

static Value fold_result(Emitter *emitter, const Term *term, const Cursor *cursor) {
    const Term *fold = term_of(emitter->fusion, term->operands[0]);
    Combiner combiner = term_combiner(emitter, fold);
    Value result =
        state_finish(&combiner, term_state(emitter, term->operands[0], cursor), term->component);
    // NumPy starts a sum from +0, so one of negative zeros is +0. A running sum keeps its sign.
    if (fold->kind == TERM_REDUCE && fold->reducer == REDUCER_SUM)
        return build_with(&emitter->builder, K_ADD, result, 0);
    return result;
}

// Whether the term tests an index against the very length at which its loop ends.
static bool is_settled_by_loop(const Emitter *emitter, const Term *term) {
    int variable = lowest_bit(term->variables);
    TermId limit = variable == NO_VARIABLE ? NO_TERM : emitter->index_tiles[variable].limit;
    return limit && fusion_tested_limit(emitter->fusion, term, variable) == limit;
}

Value evaluate_entry(Emitter *emitter, const Term *term, const Cursor *cursor) {
    Builder *builder = &emitter->builder;
    switch (term->kind) {
    case TERM_CONSTANT:
        return build_constant(builder, term->type, term->constant);
    case TERM_QUOTIENT:
        return unsigned_index(emitter, K_DIV, term, cursor);
    case TERM_REMAINDER:
        return unsigned_index(emitter, K_REM, term, cursor);
    case TERM_IN_RANGE:
        return unsigned_index(emitter, K_LT, term, cursor);
    case TERM_CLAMP:
        return clamp(emitter, term, cursor);
    case TERM_SIZE:
        return emit_size(emitter, term->size, MJIT_I64);
    case TERM_SCALAR: {
        Parameter scalar = {.kind = PARAMETER_SCALAR,
                            .type = term->type,
                            .argument = term->argument,
                            .size = term->size};
        return build(builder, (Instruction){.opcode = K_PARAMETER,
                                            .ref = builder_parameter(builder, scalar)});
    }
    case TERM_INDEX:
        return build_convert(builder, affine_value(emitter, term->affine, cursor), MJIT_I64);
    case TERM_LOAD:
        return emit_load(emitter, term, cursor);
    case TERM_APPLY: {
        Value operands[3];
        if (is_settled_by_loop(emitter, term))
            return build_integer(builder, MJIT_BOOL, 1);
        for (int i = 0; i < 3; i++)
            operands[i] = term_value(emitter, term->operands[i], cursor);
        return build_op(builder, term->op, term->type, operands);
    }
    case TERM_COPY:
    case TERM_PATCH:
        return term_value(emitter, term->operands[0], cursor);
    case TERM_RESULT:
        return fold_result(emitter, term, cursor);
    case TERM_STATE:
        return term_state(emitter, term->operands[0], cursor).parts[term->component];
    default:
        return NO_VALUE; // a variable and a wrapped index are worked out with each address
    }
}

void evaluate_term(Emitter *emitter, TermId id) {
    const Term *term = term_of(emitter->fusion, id);
    emitter->builder.origin = term->origin;
    if (term->kind == TERM_SCAN) {
        emit_scan(emitter, id);
        return;
    }
    if ((term->kind == TERM_LOAD && emit_transposed_load(emitter, id)) ||
        (term->kind == TERM_APPLY && emit_shared_division(emitter, id)))
        return;
    int count = tile_size(emitter, term->variables);
    State *values = arena_new(emitter->arena, State, (size_t)count);
    Cursor cursor = {0};
    for (int entry = 0; entry < count && !failed(emitter->arena->error); entry++) {
        tile_seek(emitter, term->variables, entry, &cursor);
        values[entry].parts[0] = evaluate_entry(emitter, term, &cursor);
    }
    emitter->values[id] = values;
}

typedef VEC(TermId) Terms;

// Lists, in order, the unevaluated terms that these need and whose variables are all bound. Called
// before a loop opens, it finds whatever in the loop does not depend on it, and so hoists that out.
static Terms find_ready(Emitter *emitter, const TermId *terms, uint32_t count) {
    const Fusion *fusion = emitter->fusion;
    Terms ready = {0};
    bool *needed = arena_new(emitter->arena, bool, fusion->terms.count);
    if (!needed)
        return ready;
    for (uint32_t i = 0; i < count; i++)
        needed[terms[i]] = true;
    for (uint32_t i = fusion->order.count; i-- > 0;) {
        TermId id = fusion->order.items[i], input;
        for (uint32_t k = 0; needed[id] && !emitter->values[id] &&
                             term_input(fusion, term_of(fusion, id), k, &input);
             k++)
            needed[input] = true;
    }
    vec_each (id, &fusion->order)
        if (needed[*id] && !emitter->values[*id] &&
            !(term_of(fusion, *id)->variables & ~emitter->bound))
            vec_push(emitter->arena, &ready, *id);
    return ready;
}

// Picks the reduction still to do that waits for the fewest others, with those that can share its
// loop.
static Terms next_reductions(Emitter *emitter, Terms ready) {
    Terms group = {0};
    const Term *first = NULL;
    vec_each (id, &ready) {
        const Term *term = term_of(emitter->fusion, *id);
        if (term->kind == TERM_REDUCE && !emitter->values[*id] &&
            (!first || term->depth < first->depth))
            first = term;
    }
    vec_each (id, &ready) {
        const Term *term = term_of(emitter->fusion, *id);
        // A loop that stores must be the only one over its variables.
        if (first && term->kind == TERM_REDUCE && !emitter->values[*id] &&
            term->over == first->over &&
            (term->depth == first->depth || term->over == emitter->fusion->storing_folds))
            vec_push(emitter->arena, &group, *id);
    }
    return group;
}

bool is_plain_load(const Fusion *fusion, const Term *term) {
    const AffineIndex *affine = affine_of(fusion, term->affine);
    for (uint32_t i = 0; i < affine->count; i++)
        if (term_of(fusion, affine->summands[i].atom)->kind != TERM_VARIABLE)
            return false;
    return term->kind == TERM_LOAD;
}

// Reductions go first, so that values which they do not need take up no registers meanwhile. The
// loads go next, so that all are in flight before the first is used.
void evaluate_terms(Emitter *emitter, const TermId *terms, uint32_t count) {
    enum { EARLY_ENTRIES = 96 };
    Error *error = emitter->arena->error;
    Terms ready = find_ready(emitter, terms, count);
    for (Terms group; !failed(error) && (group = next_reductions(emitter, ready)).count;)
        emit_reductions(emitter, group.items, group.count);
    int early = 0;
    vec_each (id, &ready) {
        const Term *term = term_of(emitter->fusion, *id);
        if (!failed(error) && !emitter->values[*id] && early < EARLY_ENTRIES &&
            is_plain_load(emitter->fusion, term)) {
            early += tile_size(emitter, term->variables);
            evaluate_term(emitter, *id);
        }
    }
    vec_each (id, &ready)
        if (!failed(error) && !emitter->values[*id])
            evaluate_term(emitter, *id);
}

// Threads and blocks that differ only in variables that are not stored hold the same results, so
// only the first of them stores.
static Value is_first_along(Emitter *emitter, Variables stored) {
    Builder *builder = &emitter->builder;
    const Schedule *schedule = emitter->schedule;
    if (emitter->target->kind == TARGET_CPU)
        return NO_VALUE;
    uint32_t bits = (uint32_t)(schedule->threads - 1) & ~schedule_thread_bits(schedule, stored);
    Value first = build_with(builder, K_EQ, thread_bits(emitter, bits), 0);
    if (schedule_cluster(schedule, emitter->fusion->folded & ~stored) > 1)
        first = both(emitter, first, build_with(builder, K_EQ, emitter->cluster_rank, 0));
    return first;
}

Value is_storing_thread(Emitter *emitter) {
    return is_first_along(emitter, emitter->fusion->stored);
}

void emit_tile_stores(Emitter *emitter, bool in_fold) {
    const Fusion *fusion = emitter->fusion;
    Variables stored = fusion->stored | (in_fold ? fusion->storing_folds : 0);
    Value storing_thread = is_first_along(emitter, stored);
    vec_each (store, &fusion->stores) {
        if (store->in_fold != in_fold)
            continue;
        emitter->builder.origin = term_of(fusion, store->value)->origin;
        if (fusion->scattering) {
            emit_scatter(emitter, store, storing_thread);
            continue;
        }
        Variables own = stored & ~store->ignores;
        // A row's result is stored along with the row's first element.
        Value storing = storing_thread;
        bits_each (variable, stored & ~own) {
            const IndexTile *indices = &emitter->index_tiles[variable];
            storing = both(emitter, storing,
                           build_with(&emitter->builder, indices->skew ? K_LT : K_EQ, indices->base,
                                      indices->skew ? indices->vector : 0));
        }
        Cursor cursor = {0};
        for (int entry = 0; entry < tile_size(emitter, own) && !failed(emitter->arena->error);
             entry++) {
            tile_seek(emitter, own, entry, &cursor);
            emit_store(emitter, store, &cursor,
                       both(emitter, storing, tile_mask(emitter, own, &cursor)));
        }
    }
}

// Arriving now lets the wait at the kernel's end overlap the stores. But a cluster has one barrier,
// so if a fold is still to come in the stores' loop, the wait cannot be put off.
static void release_shared_memory(Emitter *emitter) {
    emit_effect(emitter, K_CLUSTER_ARRIVE);
    bool has_more_folds = false;
    vec_each (id, &emitter->fusion->order) {
        const Term *term = term_of(emitter->fusion, *id);
        has_more_folds |=
            term_is_fold(term) && (term->variables & emitter->fusion->stored & ~emitter->bound);
    }
    if (has_more_folds) {
        emit_effect(emitter, K_CLUSTER_WAIT);
        emitter->shares_memory = false;
    }
}

void emit_stores(void *argument) {
    Emitter *emitter = argument;
    Terms values = {0};
    vec_each (store, &emitter->fusion->stores)
        if (!store->in_fold)
            vec_push(emitter->arena, &values, store->value);
    evaluate_terms(emitter, values.items, values.count);
    if (emitter->shares_memory && !emitter->loop_depth)
        release_shared_memory(emitter);
    // Parallel loops go outside, so that a fold is over before the loop that stores along its axis
    // begins. Inside that loop it would be repeated, and would read what was overwritten in place.
    Variables left = emitter->fusion->stored & ~emitter->bound;
    int variable = outermost_loop(emitter, left & ~emitter->fusion->folded);
    if (variable == NO_VARIABLE)
        variable = outermost_loop(emitter, left);
    if (variable == NO_VARIABLE) {
        emit_tile_stores(emitter, false);
        return;
    }
    if (has_bit(emitter->fusion->scanned, variable))
        begin_scans(emitter);
    emit_loop(emitter, variable, limited_range(emitter, variable, values.items, values.count),
              emit_stores, emitter);
}

bool emitter_init(Emitter *emitter, Arena *arena, const Plan *plan, MathMode math, Kernel *kernel) {
    *emitter = (Emitter){
        .arena = arena, .plan = plan, .target = plan->target, .sizes = plan->graph->sizes};
    if (!size_at_most(emitter->sizes, kernel->blocks, INT32_MAX))
        fail(arena->error, MJIT_ERROR_PROGRAM, "too-large",
             "a kernel would need more than 2^31 blocks");
    return builder_init(&emitter->builder, plan->arena, plan->target, math, kernel);
}

void emitter_begin(Emitter *emitter, const Schedule *schedule) {
    Fusion *fusion = emitter->fusion = schedule->fusion;
    emitter->schedule = schedule;
    emitter->index_type = fusion->wide ? MJIT_I64 : MJIT_I32;
    emitter->values = arena_new(emitter->arena, State *, fusion->terms.count);
    emitter->carries = arena_new(emitter->arena, State *, fusion->terms.count);
    emitter->builder.divides_in_f64 = schedule->divides_in_f64;
}

// A block that starts past the end of a computed length has nothing to store.
static int skip_idle_blocks(Emitter *emitter) {
    const Fusion *fusion = emitter->fusion;
    int opened = 0;
    if ((emitter->nest && emitter->nest->kind != NEST_OF_RIDERS) || fusion->folded ||
        fusion->stores.count > 1)
        return 0;
    bits_each (variable, fusion->parallel & emitter->bound) {
        if (!fusion_limit(fusion, &fusion->stores.items[0].value, 1, variable))
            continue;
        Range range = limited_range(emitter, variable, &fusion->stores.items[0].value, 1);
        build_if(&emitter->builder, build2(&emitter->builder, K_LT, range.begin, range.end));
        opened++;
    }
    return opened;
}

void emit_fusion(Emitter *emitter, void (*body)(void *), void *argument) {
    if (failed(emitter->arena->error))
        return;
    int opened = bind_fixed_variables(emitter);
    opened += skip_idle_blocks(emitter);
    body(argument);
    while (opened--)
        build_end(&emitter->builder);
}

bool emit_kernel(const Plan *plan, const Schedule *schedule, MathMode math, Kernel *kernel) {
    Arena arena = arena_child(plan->arena);
    Emitter emitter;
    kernel->blocks = schedule->tiling ? product_blocks(plan, schedule) : schedule_blocks(schedule);
    kernel->threads = plan->target->kind == TARGET_CPU ? 1 : schedule->threads;
    kernel->cluster = schedule_cluster(schedule, fusion_variables(schedule->fusion));
    kernel->min_blocks = schedule->min_blocks;
    kernel->schedule = schedule_describe(schedule);
    kernel->schedule_reason = schedule_words(schedule->kind)->reason;
    if (emitter_init(&emitter, &arena, plan, math, kernel)) {
        emitter_begin(&emitter, schedule);
        if (schedule->fusion->sort) {
            emit_sort(&emitter, schedule->fusion->sort);
        } else if (schedule->fusion->march) {
            emit_march(&emitter);
        } else if (schedule->scores) {
            emit_scores(&emitter);
        } else if (schedule->tiling) {
            (plan->target->kind == TARGET_CPU ? emit_packed_product : emit_tiled_product)(&emitter);
        } else {
            emit_prefetches(&emitter);
            emit_fusion(&emitter, emit_stores, &emitter);
        }
        if (emitter.shares_memory)
            emit_effect(&emitter, K_CLUSTER_WAIT);
    }
    arena_free(&arena);
    return !failed(plan->arena->error);
}
