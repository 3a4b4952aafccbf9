// Asks for what later blocks will read to be brought into the second-level cache.
//
// A block that waits, for a row's sum or for the blocks before it in a scan, has no loads in
// flight, and memory idles. Blocks start in order, so if they also go through an array in order,
// each can ask for its own share of it, a little further on. The later block then finds it cached.
#include "codegen/emit/emitter.h"

enum { MOST_STREAMS = 4, ROWS_AHEAD = 4 };

// Gives the variable that a parallel one steps through: itself, or the folded variable whose
// windows it counts.
static int stepped_variable(const Fusion *fusion, int parallel) {
    bits_each (variable, fusion->folded)
        if (fusion->variables[variable].part == parallel)
            return variable;
    return parallel;
}

// Whether the grid reads all of the array, and each block reads the part that follows the previous
// block's. Within a slab that is far shorter than the distance ahead, their order does not matter.
static bool reads_in_block_order(const Emitter *emitter, const Term *load) {
    const Fusion *fusion = emitter->fusion;
    const Schedule *schedule = emitter->schedule;
    Sizes *sizes = emitter->sizes;
    Size slab = buffer_of(emitter->plan, load->buffer)->elements;
    if (!size_surely_equal(sizes, fusion_extent(fusion, affine_variables(fusion, load->affine)),
                           slab))
        return false;
    for (int i = schedule->count - 1; i >= 0; i--) {
        int parallel = schedule->order[i], variable = stepped_variable(fusion, parallel);
        if (!has_bit(fusion->parallel, parallel) ||
            schedule_variable_blocks(schedule, parallel) == SIZE_ONE)
            continue;
        Size stride = affine_coefficient(fusion, load->affine, variable);
        if (!size_surely_equal(sizes, size_mul(sizes, stride, fusion->variables[variable].extent),
                               slab))
            return false;
        int64_t ahead = (int64_t)emitter->target->processors * emitter->target->prefetch_bytes;
        if (variable == parallel && size_is_constant(sizes, stride) &&
            size_at_most(sizes, stride,
                         ahead / 2 / type_bytes(load->type) /
                             layout_tile(&schedule->layouts[variable])))
            return true;
        // A block that takes several slabs must take them whole.
        slab = layout_tile(&schedule->layouts[variable]) == 1 ? stride : SIZE_ONE;
    }
    return true;
}

static void prefetch_stream(Emitter *emitter, const Term *load, int ahead_bytes) {
    Builder *builder = &emitter->builder;
    Sizes *sizes = emitter->sizes;
    const Schedule *schedule = emitter->schedule;
    int bytes = type_bytes(load->type), line = max_int(LINE_BYTES / bytes, 1);
    Size elements = buffer_of(emitter->plan, load->buffer)->elements;
    if (size_is_constant(sizes, elements) && size_at_most(sizes, elements, 2 * ahead_bytes / bytes))
        return;
    // Offsets are unsigned, so that one past the end cannot turn negative.
    Type type = type_of_kind(KIND_UNSIGNED, type_bytes(emitter->index_type));
    Value share =
        emit_size(emitter, size_ceil_div(sizes, elements, schedule_blocks(schedule)), type);
    Value block = build_convert(builder, build(builder, (Instruction){.opcode = K_BLOCK}), type);
    Value thread = build_convert(builder, build(builder, (Instruction){.opcode = K_THREAD}), type);
    Value start =
        build_with(builder, K_ADD, build2(builder, K_MUL, block, share), ahead_bytes / bytes);
    int held = schedule_per_thread(schedule, load->variables);
    for (int first = 0; first < held; first += line) {
        Value own = build_with(builder, K_ADD, build_with(builder, K_MUL, thread, line),
                               (int64_t)first * schedule->threads);
        Value offset = build2(builder, K_ADD, start, own);
        Value wanted = both(emitter, build2(builder, K_LT, own, share),
                            build2(builder, K_LT, offset, emit_size(emitter, elements, type)));
        offset = build_bitcast(builder, offset, emitter->index_type);
        build(builder,
              (Instruction){.opcode = K_PREFETCH,
                            .ref = buffer_parameter(emitter, load->buffer),
                            .operands = {[ACCESS_OFFSET] = offset, [ACCESS_MASK] = wanted}});
    }
}

void emit_prefetches(Emitter *emitter) {
    if (!emitter->schedule->prefetches || !emitter->target->prefetch_bytes ||
        schedule_blocks(emitter->schedule) == SIZE_ONE)
        return;
    const Term *streams[MOST_STREAMS];
    int count = 0;
    vec_each (id, &emitter->fusion->order) {
        const Term *term = term_of(emitter->fusion, *id);
        if (!is_plain_load(emitter->fusion, term) || !reads_in_block_order(emitter, term))
            continue;
        if (count == MOST_STREAMS)
            return; // so many loads keep memory busy by themselves
        streams[count++] = term;
    }
    for (int i = 0; i < count; i++) {
        emitter->builder.origin = streams[i]->origin;
        prefetch_stream(emitter, streams[i],
                        emitter->target->processors * emitter->target->prefetch_bytes / count);
    }
}

void prefetch_element(Emitter *emitter, const Term *load, const Cursor *cursor, Size step) {
    Builder *builder = &emitter->builder;
    Type type = type_of_kind(KIND_UNSIGNED, type_bytes(emitter->index_type));
    Value offset = build2(builder, K_ADD, affine_value(emitter, load->affine, cursor),
                          emit_size(emitter, step, emitter->index_type));
    Value inside =
        build2(builder, K_LT, build_bitcast(builder, offset, type),
               emit_size(emitter, buffer_of(emitter->plan, load->buffer)->elements, type));
    build(builder, (Instruction){.opcode = K_PREFETCH,
                                 .ref = buffer_parameter(emitter, load->buffer),
                                 .operands = {[ACCESS_OFFSET] = offset, [ACCESS_MASK] = inside}});
}

// The stride of the one index that the load computes, if the threads share that index; else 0.
static Size row_stride(const Fusion *fusion, const Term *load) {
    const AffineIndex *affine = affine_of(fusion, load->affine);
    Size stride = SIZE_ZERO;
    for (uint32_t i = 0; i < affine->count; i++) {
        const Term *atom = term_of(fusion, affine->summands[i].atom);
        if (atom->kind != TERM_VARIABLE && (stride != SIZE_ZERO || atom->variables))
            return SIZE_ZERO;
        stride = atom->kind == TERM_VARIABLE ? stride : affine->summands[i].coefficient;
    }
    return stride;
}

static TermId row_of(const Fusion *fusion, AffineId id) {
    const AffineIndex *affine = affine_of(fusion, id);
    for (uint32_t i = 0; i < affine->count; i++)
        if (term_of(fusion, affine->summands[i].atom)->kind != TERM_VARIABLE)
            return term_of(fusion, affine->summands[i].atom)->operands[0];
    return NO_TERM;
}

// In y[i] = f(y[i - 1]) the rows ahead are written before they are read, and need no fetching.
static bool follows_the_stores(const Fusion *fusion, const Term *load) {
    vec_each (store, &fusion->stores)
        if (store->buffer == load->buffer &&
            row_of(fusion, store->affine) != row_of(fusion, load->affine))
            return true;
    return false;
}

// Each iteration waits for the one before, so few loads are in flight, and each would wait for
// memory. Which way the loop goes is not known here; the rows behind it are in the cache anyway.
void emit_row_prefetches(Emitter *emitter) {
    vec_each (id, &emitter->fusion->order) {
        const Term *load = term_of(emitter->fusion, *id);
        Size stride = load->kind == TERM_LOAD && load->variables ? row_stride(emitter->fusion, load)
                                                                 : SIZE_ZERO;
        // Along a row, the next elements come with the one in hand.
        if (stride == SIZE_ZERO || stride == SIZE_ONE || emitter->target->kind == TARGET_CPU ||
            follows_the_stores(emitter->fusion, load) || failed(emitter->arena->error))
            continue;
        for (int rows = -ROWS_AHEAD; rows <= ROWS_AHEAD; rows += 2 * ROWS_AHEAD)
            prefetch_element(emitter, load, &(Cursor){0}, size_scale(emitter->sizes, stride, rows));
    }
}

void emit_next_tile_prefetches(Emitter *emitter) {
    const Fusion *fusion = emitter->fusion;
    int row = lowest_bit(fusion->folded & fusion->stored), down = lowest_bit(fusion->storing_folds);
    if (schedule_cluster(emitter->schedule, fusion->folded) > 1)
        return; // measured to be slower with them
    vec_each (id, &fusion->order) {
        const Term *load = term_of(fusion, *id);
        if (row == NO_VARIABLE || !is_plain_load(fusion, load) || count_bits(load->variables) < 2)
            continue;
        Size step = size_scale(emitter->sizes, affine_coefficient(fusion, load->affine, down),
                               layout_tile(&emitter->schedule->layouts[down]));
        Cursor cursor = {0};
        for (int entry = 0; entry < tile_size(emitter, load->variables);
             entry += emitter->index_tiles[row].vector) {
            cursor.at[row] = entry % emitter->index_tiles[row].count;
            cursor.at[down] = entry / emitter->index_tiles[row].count;
            prefetch_element(emitter, load, &cursor, step);
        }
    }
}
