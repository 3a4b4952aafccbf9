// Sizes, indices and memory accesses as kernel code.
//
// An index is kept as a computed base plus a literal number. The entries of a tile then share one
// base, and differ by numbers that end up inside the load instructions. So an element that a
// stencil asks for twice is one load, and coalescing (kernel/coalesce.c) can see which accesses are
// adjacent.
#include "codegen/emit/emitter.h"

enum { WIDEST_ACCESS = 16, LARGEST_NUMBER = 1 << 24 };

Value emit_size(Emitter *emitter, Size size, Type type) {
    return build_size(&emitter->builder, emitter->sizes, size, type);
}

// Gives the largest power of two, up to `wanted`, that is known to divide factor * size. `factor`
// is itself a power of two.
static int alignment_of(Sizes *sizes, Size size, int factor, int wanted) {
    int needed = max_int(wanted / factor, 1);
    if (!size_is_constant(sizes, size) && size_surely_divisible(sizes, size, needed))
        return wanted;
    while (needed > 1 && size_mod(sizes, size, size_constant(sizes, needed)) != SIZE_ZERO)
        needed /= 2;
    return min_int(needed * factor, wanted);
}

static Value with_lanes(Emitter *emitter, Address address);

// A group of aligned neighbours wraps around as one, if the period is whole groups. So the result
// is again a base and a number, and a periodic stencil's loads are as few and wide as any other's.
static Address wrapped_address(Emitter *emitter, const Term *wrap, const Cursor *cursor) {
    Builder *builder = &emitter->builder;
    const AffineIndex *affine = affine_of(emitter->fusion, wrap->affine);
    const Term *first = term_of(emitter->fusion, affine->count ? affine->summands->atom : NO_TERM);
    bool starts_inside = affine->count == 1 && first->kind == TERM_VARIABLE &&
                         affine->summands->coefficient == SIZE_ONE &&
                         size_is_constant(emitter->sizes, affine->offset) &&
                         emitter->fusion->variables[first->variable].extent == wrap->size;
    int wanted = starts_inside ? emitter->index_tiles[first->variable].vector : 1;
    Address inner = affine_address(emitter, wrap->affine, cursor, wanted & -wanted);
    int group = inner.lane_step ? 1 : alignment_of(emitter->sizes, wrap->size, 1, inner.alignment);
    int64_t within = inner.number & (group - 1), whole = inner.number - within;
    Value index = build_with(builder, K_ADD, with_lanes(emitter, inner), whole);
    Value period = emit_size(emitter, wrap->size, emitter->index_type);
    starts_inside &= size_constant_term(emitter->sizes, affine->offset) / (LARGEST_NUMBER / 2) == 0;
    starts_inside &= !emitter->fusion->march; // whose halo lies outside
    if (!starts_inside || whole < 0)
        index = build3(builder, K_SELECT, build_with(builder, K_LT, index, 0),
                       build2(builder, K_ADD, index, period), index);
    if (!starts_inside || whole > 0)
        index = build3(builder, K_SELECT, build2(builder, K_LT, index, period), index,
                       build2(builder, K_SUB, index, period));
    return (Address){index, within, .alignment = group};
}

static bool is_edge(const IndexTile *indices, int entry) {
    return indices->edge && entry == indices->count - 1;
}

// In a skewed row, an index is as aligned as its difference from the one that sets the skew.
static int skewed_alignment(Emitter *emitter, AffineId id, const Cursor *cursor, int wanted) {
    Fusion *fusion = emitter->fusion;
    Sizes *sizes = emitter->sizes;
    bits_each (variable, wanted > 1 ? affine_variables(fusion, id) : 0) {
        const IndexTile *indices = &emitter->index_tiles[variable];
        if (!indices->skew || is_edge(indices, cursor->at[variable]))
            continue;
        const AffineIndex *rest = affine_of(
            fusion,
            affine_add(fusion, id, affine_scale(fusion, indices->skew, size_constant(sizes, -1))));
        int alignment = alignment_of(
            sizes, size_offset(sizes, rest->offset, -size_constant_term(sizes, rest->offset)), 1,
            min_int(wanted, indices->vector));
        for (uint32_t i = 0; i < rest->count; i++)
            alignment = alignment_of(sizes, rest->summands[i].coefficient, 1, alignment);
        return alignment;
    }
    return 1;
}

Address affine_address(Emitter *emitter, AffineId id, const Cursor *cursor, int wanted_alignment) {
    Builder *builder = &emitter->builder;
    Sizes *sizes = emitter->sizes;
    // After a failure, an index may name a variable that is not bound yet.
    if (failed(emitter->arena->error))
        id = AFFINE_ZERO;
    const AffineIndex *affine = affine_of(emitter->fusion, id);
    Address address = {.base = build_integer(builder, emitter->index_type, 0),
                       .alignment = wanted_alignment};
    Size offset = affine->offset;
    for (uint32_t i = 0; i < affine->count; i++) {
        Summand summand = affine->summands[i];
        const Term *atom = term_of(emitter->fusion, summand.atom);
        IndexTile indices = {.alignment = 1};
        if (atom->kind == TERM_VARIABLE &&
            is_edge(&emitter->index_tiles[atom->variable], cursor->at[atom->variable])) {
            indices.base = emitter->index_tiles[atom->variable].edge;
        } else if (atom->kind == TERM_VARIABLE) {
            indices = emitter->index_tiles[atom->variable];
            int steps = index_tile_offset(&indices, cursor->at[atom->variable]);
            offset = size_add(sizes, offset, size_scale(sizes, summand.coefficient, steps));
        } else if (atom->kind == TERM_WRAP) {
            Address wrapped = wrapped_address(emitter, atom, cursor);
            indices = (IndexTile){wrapped.base, wrapped.alignment};
            offset =
                size_add(sizes, offset, size_scale(sizes, summand.coefficient, wrapped.number));
        } else {
            indices.base = term_value(emitter, summand.atom, cursor);
        }
        if (indices.lanes)
            address.lane_step = summand.coefficient;
        Value product = build2(builder, K_MUL, indices.base,
                               emit_size(emitter, summand.coefficient, emitter->index_type));
        address.base = build2(builder, K_ADD, address.base, product);
        address.alignment =
            alignment_of(sizes, summand.coefficient, indices.alignment, address.alignment);
    }
    // The part of the number that is too large for an instruction goes into the base. That part is
    // a multiple of LARGEST_NUMBER, so it spoils no alignment.
    address.number = size_constant_term(sizes, offset) % LARGEST_NUMBER;
    offset = size_offset(sizes, offset, -address.number);
    address.base =
        build2(builder, K_ADD, address.base, emit_size(emitter, offset, emitter->index_type));
    address.alignment = alignment_of(sizes, offset, 1, address.alignment);
    address.alignment =
        max_int(address.alignment, skewed_alignment(emitter, id, cursor, wanted_alignment));
    return address;
}

static Value with_lanes(Emitter *emitter, Address address) {
    Builder *builder = &emitter->builder;
    if (address.lane_step == SIZE_ZERO)
        return address.base;
    Value lane = build_convert(builder, build(builder, (Instruction){.opcode = K_THREAD}),
                               emitter->index_type);
    return build2(
        builder, K_ADD, address.base,
        build2(builder, K_MUL, lane, emit_size(emitter, address.lane_step, emitter->index_type)));
}

Value affine_value(Emitter *emitter, AffineId affine, const Cursor *cursor) {
    Address address = affine_address(emitter, affine, cursor, 1);
    return build_with(&emitter->builder, K_ADD, with_lanes(emitter, address), address.number);
}

static bool is_written(const Emitter *emitter, int buffer) {
    int argument = buffer_of(emitter->plan, buffer)->argument;
    vec_each (store, &emitter->fusion->stores)
        if (store->buffer == buffer ||
            (argument != SCRATCH && buffer_of(emitter->plan, store->buffer)->alias == argument))
            return true;
    return buffer == emitter->fusion->own_buffer;
}

uint32_t buffer_parameter(Emitter *emitter, int index) {
    const Buffer *buffer = buffer_of(emitter->plan, index);
    bool scratch = buffer->argument == SCRATCH || buffer->argument == CONSTANT_ARGUMENT;
    Parameter parameter = {
        .kind = scratch ? PARAMETER_SCRATCH : PARAMETER_ARGUMENT,
        .type = buffer->type,
        .argument = scratch ? buffer->slot : buffer->argument,
        .size = scratch ? buffer->scratch_offset
                        : size_scale(emitter->sizes, buffer->origin, -type_bytes(buffer->type)),
        .elements = buffer->elements,
        .has_gaps = buffer->strided,
        .read_only =
            emitter->nest ? !nest_writes(emitter->nest, index) : !is_written(emitter, index)};
    return builder_parameter(&emitter->builder, parameter);
}

// Asking about alignment leaves guards, so it is only done where a thread holds neighbours.
static int useful_alignment(const Emitter *emitter, const Buffer *buffer, AffineId affine) {
    Fusion *fusion = emitter->fusion;
    bool neighbours = false;
    affine = affine_unwrapped(fusion, affine);
    for (int variable = 0; variable < fusion->variable_count; variable++) {
        Size stride = affine_coefficient(fusion, affine, variable);
        neighbours |= stride != SIZE_ZERO && size_is_constant(emitter->sizes, stride) &&
                      (emitter->index_tiles[variable].vector > 1 || stride != SIZE_ONE);
    }
    if (emitter->target->kind == TARGET_CPU || !neighbours ||
        !buffer_is_aligned(emitter->plan, buffer))
        return 1;
    return WIDEST_ACCESS / type_bytes(buffer->type);
}

Instruction access_of(Emitter *emitter, Opcode opcode, int index, AffineId affine,
                      const Cursor *cursor, Value mask) {
    const Buffer *buffer = buffer_of(emitter->plan, index);
    Address address =
        affine_address(emitter, affine, cursor, useful_alignment(emitter, buffer, affine));
    bool contiguous = address.lane_step == SIZE_ONE &&
                      instruction_of(&emitter->builder, address.base)->lanes == 1;
    Value offset = contiguous ? address.base : with_lanes(emitter, address);
    if (!contiguous && spans_lanes(emitter, affine_variables(emitter->fusion, affine)))
        offset = build_splat(&emitter->builder, offset);
    return (Instruction){.opcode = opcode,
                         .type = buffer->type,
                         .lanes = contiguous ? (uint8_t)emitter->target->warp
                                             : instruction_of(&emitter->builder, offset)->lanes,
                         .alignment = (uint16_t)address.alignment,
                         .ref = buffer_parameter(emitter, index),
                         .operands = {[ACCESS_OFFSET] = offset, [ACCESS_MASK] = mask},
                         .number = address.number};
}

// Threads that only fill up a warp repeat the work of others. They must not load from an array that
// the kernel writes, as that would race with the others' stores.
static Value is_working_thread(Emitter *emitter) {
    const Schedule *schedule = emitter->schedule;
    uint32_t used = schedule_thread_bits(schedule, fusion_variables(emitter->fusion));
    uint32_t spare = (uint32_t)(schedule->threads - 1) & ~used;
    if (!spare || emitter->target->kind == TARGET_CPU)
        return NO_VALUE;
    return build_with(&emitter->builder, K_EQ, thread_bits(emitter, spare), 0);
}

// A CPU gathers a vector slowly, and need do so only where it does wrap around. Gives the wrapped
// index, if it is the only one that the lanes run along.
static const Summand *wrap_along_lanes(const Emitter *emitter, const AffineIndex *affine) {
    const Summand *found = NULL;
    for (uint32_t i = 0; i < affine->count; i++) {
        const Summand *summand = &affine->summands[i];
        const Term *atom = term_of(emitter->fusion, summand->atom);
        if (!spans_lanes(emitter, atom->variables))
            continue;
        if (found || atom->kind != TERM_WRAP || summand->coefficient != SIZE_ONE)
            return NULL;
        found = summand;
    }
    return found;
}

static Value load_at(Emitter *emitter, const Term *load, AffineId affine, const Cursor *cursor,
                     Value mask) {
    Instruction access = access_of(emitter, K_LOAD, load->buffer, affine, cursor, mask);
    access.flags = load->speculative ? ACCESS_SPECULATIVE : 0;
    return build(&emitter->builder, access);
}

static Value load_around(Emitter *emitter, const Term *load, TermId id, const Cursor *cursor,
                         Value mask) {
    Builder *builder = &emitter->builder;
    Fusion *fusion = emitter->fusion;
    const Term *wrap = term_of(fusion, id);
    Address inner = affine_address(emitter, wrap->affine, cursor, 1);
    if (inner.lane_step != SIZE_ONE || instruction_of(builder, inner.base)->lanes > 1)
        return load_at(emitter, load, load->affine, cursor, mask);
    Value first = build_with(builder, K_ADD, inner.base, inner.number);
    Value last = build_with(builder, K_ADD, first, emitter->target->warp - 1);
    AffineId straight = affine_add(
        fusion, affine_add(fusion, load->affine, wrap->affine),
        affine_scale(fusion, affine_atom(fusion, id), size_constant(emitter->sizes, -1)));
    Value result = build_local(
        builder, build_splat(builder, build_constant(builder, load->type, (Scalar){0})));
    build_if(builder, build2(builder, K_OR, build_with(builder, K_LT, first, 0),
                             build2(builder, K_LE,
                                    emit_size(emitter, wrap->size, emitter->index_type), last)));
    build_set(builder, result, load_at(emitter, load, load->affine, cursor, mask));
    build_else(builder);
    build_set(builder, result, load_at(emitter, load, straight, cursor, mask));
    build_end(builder);
    return build_get(builder, result);
}

Value emit_load(Emitter *emitter, const Term *load, const Cursor *cursor) {
    Value kept = buffer_register(emitter, load->buffer, cursor);
    if (kept)
        return build_get(&emitter->builder, kept);
    Value mask = tile_mask(emitter, load->variables, cursor);
    // Independent threads have no barrier between one fusion and the next.
    bool is_unordered = emitter->nest && emitter->nest->kind == NEST_IN_THREADS &&
                        nest_buffer(emitter->nest, load->buffer) && load->variables;
    if (is_unordered || is_written(emitter, load->buffer))
        mask = both(emitter, mask, is_working_thread(emitter));
    const Summand *wrap = wrap_along_lanes(emitter, affine_of(emitter->fusion, load->affine));
    return wrap ? load_around(emitter, load, wrap->atom, cursor, mask)
                : load_at(emitter, load, load->affine, cursor, mask);
}

void store_value(Emitter *emitter, int buffer, AffineId affine, const Cursor *cursor, Value mask,
                 Value value) {
    Instruction access = access_of(emitter, K_STORE, buffer, affine, cursor, mask);
    access.operands[ACCESS_VALUE] = value;
    build(&emitter->builder, access);
}

void emit_store(Emitter *emitter, const Store *store, const Cursor *cursor, Value mask) {
    Builder *builder = &emitter->builder;
    const Term *term = term_of(emitter->fusion, store->value);
    Value value = term_value(emitter, store->value, cursor);
    Value wanted =
        term->kind == TERM_PATCH ? term_value(emitter, term->operands[1], cursor) : NO_VALUE;
    // A split fold keeps its states for every stored variable, so its result repeats along these.
    if (spans_lanes(emitter, store->ignores & term->variables))
        value = build_extract(builder, value, 0);
    Value kept = buffer_register(emitter, store->buffer, cursor);
    if (!kept)
        store_value(emitter, store->buffer, store->affine, cursor, both(emitter, mask, wanted),
                    value);
    else
        build_set(builder, kept,
                  wanted ? build3(builder, K_SELECT, wanted, value, build_get(builder, kept))
                         : value);
}

Value shared_load(Emitter *emitter, uint32_t array, Value offset, int number, Value block) {
    return build(&emitter->builder,
                 (Instruction){.opcode = K_LOAD,
                               .flags = ACCESS_SHARED,
                               .ref = array,
                               .number = number,
                               .operands = {[ACCESS_OFFSET] = offset, [ACCESS_BLOCK] = block}});
}

void shared_store(Emitter *emitter, uint32_t array, Value offset, int number, Value value,
                  Value mask) {
    build(
        &emitter->builder,
        (Instruction){
            .opcode = K_STORE,
            .flags = ACCESS_SHARED,
            .ref = array,
            .number = number,
            .operands = {[ACCESS_OFFSET] = offset, [ACCESS_MASK] = mask, [ACCESS_VALUE] = value}});
}
