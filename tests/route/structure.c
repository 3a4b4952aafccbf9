// The case of everything that is not arithmetic. No result depends on the order of threads.
#include "tests/route/cases.h"

#include <criterion/criterion.h>
#include <string.h>

static Value integer(Case *self, int64_t number) {
    return build_integer(self->builder, MJIT_I32, number);
}

static Value every_nth(Case *self, Value index, int n) {
    return build_with(self->builder, K_EQ, build_with(self->builder, K_REM, index, n), 0);
}

static Value load(Case *self, Instruction access, Value mask) {
    access.opcode = K_LOAD;
    access.operands[ACCESS_MASK] = mask;
    return build(self->builder, access);
}

static void store(Case *self, Instruction access, Value mask, Value value) {
    access.opcode = K_STORE;
    access.operands[ACCESS_MASK] = mask;
    access.operands[ACCESS_VALUE] = value;
    build(self->builder, access);
}

// Through scratch memory and back, with a constant offset that the variable one cancels.
static void add_accesses(Case *self, Type type) {
    Builder *builder = self->builder;
    uint8_t lanes = instruction_of(builder, self->position)->lanes;
    Instruction access = {.type = type,
                          .lanes = lanes,
                          .number = -5,
                          .ref = workbench_scratch(&self->bench, type, ROW_LENGTH),
                          .operands = {build_with(builder, K_ADD, self->first, 5)}};
    store(self, access, NO_VALUE, case_operand(self, 0, type));
    store(self, access, every_nth(self, self->position, 3), case_operand(self, 1, type));
    store(self, access, every_nth(self, self->first, 7), case_operand(self, 2, type));
    case_add_row(self, load(self, access, NO_VALUE));
    case_add_row(self, load(self, access, every_nth(self, self->position, 2)));
    case_add_row(self, load(self, access, every_nth(self, self->first, 5)));

    // On a CPU these gather and scatter. The constant is too large for an address's own field.
    Value position =
        build_convert(builder, build_with(builder, K_XOR, self->position, lanes - 1), MJIT_I64);
    access.number = INT64_C(1) << 33;
    access.operands[ACCESS_OFFSET] = build_with(builder, K_SUB, position, access.number);
    store(self, access, every_nth(self, self->position, 4), case_operand(self, 0, type));
    case_add_row(self, load(self, access, NO_VALUE));
    case_add_row(self, load(self, access, every_nth(self, self->position, 3)));
}

static void add_scalar_parameter(Case *self, Type type) {
    // Every scalar is read from the input, at a place whose low byte is neither 0 nor 1.
    Parameter parameter = {
        PARAMETER_SCALAR, type, 0,
        size_constant(&self->bench.sizes, 8 * ((int64_t)MJIT_U64 * 5 * ROW_LENGTH + 4000))};
    uint32_t index = builder_parameter(self->builder, parameter);
    case_add_row(self, build(self->builder, (Instruction){K_PARAMETER, type, .ref = index}));
}

static void add_constants(Case *self, Type type) {
    static const double numbers[] = {-1, 0.1, -0.0, 1e-40, 4e9, -9.3e18, 1e300};
    Value sum = case_operand(self, 0, type), mask = case_operand(self, 0, MJIT_BOOL);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        mask = build_with(self->builder, K_EQ, build_with(self->builder, K_AND, self->position, 7),
                          (int64_t)i);
        sum = build3(self->builder, K_SELECT, mask, build_float(self->builder, type, numbers[i]),
                     sum);
    }
    case_add_row(self, sum);
}

static void add_shuffles(Case *self, Type type) {
    static const int numbers[] = {1, 2, 3};
    for (Shuffle shuffle = SHUFFLE_XOR; shuffle <= SHUFFLE_UP; shuffle++)
        case_add_row(self, build_shuffle(self->builder, shuffle, case_operand(self, 0, type),
                                         numbers[shuffle]));
}

static void add_to(Case *self, Value variable, Value term) {
    Builder *builder = self->builder;
    Value scaled = build_with(builder, K_MUL, build_get(builder, variable), 31);
    build_set(builder, variable, build2(builder, K_ADD, scaled, term));
}

// Loops that make no trip, a break from inside an if, and an if with and without an else.
static void add_control_flow(Case *self) {
    Builder *builder = self->builder;
    Value total = build_local(builder, self->position);
    Value outer =
        build_loop(builder, integer(self, -2),
                   build_with(builder, K_SUB, build_with(builder, K_REM, self->first, 13), 4), 2);
    Value inner = build_loop(builder, outer, integer(self, 5), 1);
    build_if(builder, every_nth(self, build2(builder, K_ADD, inner, self->first), 3));
    build(builder, (Instruction){K_BREAK, .operands = {build_with(builder, K_EQ, inner, 3)}});
    add_to(self, total, inner);
    build_else(builder);
    add_to(self, total, outer);
    build_end(builder);
    build_end(builder);
    build_if(builder, build_with(builder, K_LT, outer, 2));
    add_to(self, total, integer(self, 1));
    build_end(builder);
    build_end(builder);
    case_add_row(self, build_get(builder, total));
}

static void add_wide_accesses(Case *self, int lanes) {
    Builder *builder = self->builder;
    Instruction source = {.type = MJIT_U32,
                          .lanes = (uint8_t)lanes,
                          .ref = self->input,
                          .number = (int64_t)MJIT_U64 * 5 * ROW_LENGTH,
                          .operands = {build_with(builder, K_MUL, self->first, lanes / 2)}};
    Instruction copy = {.type = MJIT_U32,
                        .lanes = (uint8_t)lanes,
                        .ref = workbench_scratch(&self->bench, MJIT_BF16, 2 * lanes * ROW_LENGTH),
                        .operands = {build_with(builder, K_MUL, self->first, 2 * (int64_t)lanes)}};
    Value words = load(self, source, every_nth(self, self->first, 2));
    store(self, copy, NO_VALUE, words);
    Instruction reversed = {K_PACK, MJIT_U32, (uint8_t)lanes};
    for (int lane = 0; lane < lanes; lane++)
        reversed.operands[lane] = build_extract(builder, words, lanes - 1 - lane);
    store(self, copy, every_nth(self, self->first, 3), build(builder, reversed));
    words = load(self, copy, NO_VALUE);
    for (int lane = 0; lane < lanes; lane++)
        case_add_row(self, build_extract(builder, words, lane));
}

static void add_rounded_pair(Case *self, Type type) {
    Builder *builder = self->builder;
    Value halves[2];
    for (int i = 0; i < 2; i++) {
        Value number = build_convert(builder, case_operand(self, i, MJIT_I16), MJIT_F32);
        Value bits = build_bitcast(builder, build_convert(builder, number, type), MJIT_U16);
        halves[i] = build_convert(builder, bits, MJIT_U32);
    }
    case_add_row(self, build2(builder, K_OR, halves[0], build_with(builder, K_SHL, halves[1], 16)));
}

static void add_atomics(Case *self, AccessFlags flags) {
    Instruction access = {.type = MJIT_I32,
                          .lanes = 1,
                          .flags = (uint8_t)flags,
                          .ref = workbench_scratch(&self->bench, MJIT_I32, ROW_LENGTH),
                          .operands = {self->first}};
    store(self, access, NO_VALUE, self->first);
    if (self->bench.target.kind == TARGET_GPU)
        build(self->builder,
              (Instruction){K_PREFETCH, .ref = access.ref,
                            .operands = {self->first, every_nth(self, self->first, 2)}});
    Instruction addition = access;
    addition.opcode = K_ATOMIC_ADD;
    addition.operands[ACCESS_MASK] = every_nth(self, self->first, 3);
    addition.operands[ACCESS_VALUE] = integer(self, 7);
    case_add_row(self, build(self->builder, addition));
    case_add_row(self, load(self, access, NO_VALUE));
}

static void add_shared_memory(Case *self, Type type) {
    Builder *builder = self->builder;
    Kernel *kernel = &self->bench.kernel;
    Value thread = build(builder, (Instruction){K_THREAD});
    Instruction access = {.type = type,
                          .flags = ACCESS_SHARED,
                          .number = 3,
                          .ref = builder_shared(builder, type, 128 + 3),
                          .operands = {thread}};
    store(self, access, NO_VALUE, case_operand(self, 0, type));
    if (self->bench.target.kind == TARGET_GPU)
        build(builder, (Instruction){K_BARRIER});
    access.operands[ACCESS_OFFSET] =
        build_with(builder, K_XOR, thread, kernel->threads > 1 ? 77 : self->bench.target.warp - 1);
    case_add_row(self, load(self, access, every_nth(self, thread, 2)));
    if (kernel->cluster == 1)
        return;
    Value neighbour = build_with(builder, K_ADD, build(builder, (Instruction){K_BLOCK}), 1);
    access.operands[ACCESS_BLOCK] = build_with(builder, K_AND, neighbour, kernel->cluster - 1);
    for (int round = 0; round < 2; round++) {
        build(builder, (Instruction){K_CLUSTER_ARRIVE});
        build(builder, (Instruction){K_CLUSTER_WAIT});
        if (round == 0)
            case_add_row(self, load(self, access, every_nth(self, thread, 3)));
    }
}

void structure_build(Case *self) {
    const Target *target = &self->bench.target;
    bool on_gpu = target->kind == TARGET_GPU;
    self->bench.kernel.cluster = target->max_cluster > 1 ? 4 : 1;
    self->bench.kernel.min_blocks = 2;
    for (Type type = MJIT_BOOL; type < (Type)TYPE_COUNT; type++) {
        if (!type_is(type, KIND_ORDERED))
            continue;
        add_accesses(self, type);
        add_scalar_parameter(self, type);
        add_constants(self, type);
    }
    add_control_flow(self);
    add_atomics(self, 0);
    static const Type samples[] = {MJIT_BOOL, MJIT_F16, MJIT_F32, MJIT_I64};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        add_shared_memory(self, samples[i]);
        if (target->warp > 1)
            add_shuffles(self, samples[i]);
    }
    add_rounded_pair(self, MJIT_F16);
    add_rounded_pair(self, MJIT_BF16);
    if (!on_gpu) {
        case_add_row(
            self, build_extract(self->builder, case_operand(self, 0, MJIT_F32), target->warp - 1));
        return;
    }
    add_wide_accesses(self, 2);
    add_wide_accesses(self, 4);
    add_atomics(self, ACCESS_ORDERED);
    add_atomics(self, ACCESS_COHERENT);
}

void structure_check(Case *self, const char *where) {
    size_t count = (size_t)self->row_count * ROW_LENGTH;
    uint64_t *expected = case_output(self);
    const uint64_t *actual = arena_copy(&self->bench.arena, expected, count * sizeof *expected);
    memset(expected, 0xa5, count * sizeof *expected);
    workbench_run(&self->bench, 1);
    assert_succeeded(&self->bench);
    for (size_t i = 0; i < count; i++) {
        if (actual[i] == expected[i])
            continue;
        Text text = {.arena = &self->bench.arena};
        instruction_print(&text, &self->bench.kernel, self->rows[i / ROW_LENGTH].value);
        cr_expect_fail("%s: element %zu of %s is %#lx, not %#lx", where, i % ROW_LENGTH,
                       text_string(&text), actual[i], expected[i]);
        i |= ROW_LENGTH - 1;
    }
}
