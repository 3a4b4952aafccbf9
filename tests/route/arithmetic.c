// The cases of elementwise instructions. The input has five rows for each type: the first two pair
// every awkward value with every other and go on at random, and the last two are safe to divide and
// shift by.
#include "tests/route/cases.h"

#include "codegen/kernel/evaluate.h"
#include "ir/reference/reference.h"
#include "tests/harness/random.h"
#include "tests/harness/values.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

enum { ROW_DIVISOR = 3, ROW_COUNT, ROWS_OF_TYPE };

#define each_real_type(type)                                         \
    for (Type type = MJIT_BOOL; (type) < (Type)TYPE_COUNT; (type)++) \
        if (type_is(type, KIND_ORDERED))

static uint64_t random_operand(Random *random, Type type) {
    static const double scales[] = {1, 2, 10, 110, 750, 1e5};
    if (!type_is(type, KIND_FLOAT) || random_chance(random, 30))
        return random_bits(random) & format_of(type).ones;
    return scalar_from_double(type, (2 * random_fraction(random) - 1) * random_item(random, scales))
        .bits;
}

static void fill_input(uint64_t *rows, Type type) {
    Random random = {type};
    int count = awkward_count(type);
    uint64_t ones = format_of(type).ones;
    for (int i = 0; i < ROW_LENGTH; i++) {
        int picks[] = {i, i / count, i / 7};
        for (int row = 0; row < 3; row++)
            rows[row * ROW_LENGTH + i] = i < count * count ? awkward_value(type, picks[row]).bits
                                                           : random_operand(&random, type);
        uint64_t second = rows[ROW_LENGTH + i];
        rows[ROW_DIVISOR * ROW_LENGTH + i] = second == 0 || second == ones ? 3 : second;
        rows[ROW_COUNT * ROW_LENGTH + i] = second % (8 * (uint64_t)type_bytes(type));
    }
}

static Type word_of(Type type) {
    return type_of_kind(KIND_UNSIGNED, type_bytes(type));
}

static Instruction row_access(const Case *self, Opcode opcode, uint32_t array, int row) {
    return (Instruction){opcode,
                         MJIT_U64,
                         instruction_of(self->builder, self->position)->lanes,
                         .ref = array,
                         .operands = {self->first},
                         .number = (int64_t)row * ROW_LENGTH};
}

Value case_operand(Case *self, int row, Type type) {
    Builder *builder = self->builder;
    Value bits =
        build(builder, row_access(self, K_LOAD, self->input, (int)type * ROWS_OF_TYPE + row));
    if (type == MJIT_BOOL)
        return build_with(builder, K_NE, bits, 0);
    return build_bitcast(builder, build_convert(builder, bits, word_of(type)), type);
}

Row *case_add_row(Case *self, Value value) {
    Builder *builder = self->builder;
    assert_succeeded(&self->bench);
    cr_assert(self->row_count < MAX_ROWS);
    Type type = type_of(builder, value);
    Value bits = type == MJIT_BOOL ? value : build_bitcast(builder, value, word_of(type));
    Instruction store = row_access(self, K_STORE, self->output, self->row_count);
    store.operands[ACCESS_VALUE] = build_convert(builder, bits, MJIT_U64);
    if (store.lanes > 1)
        store.operands[ACCESS_VALUE] = build_splat(builder, store.operands[ACCESS_VALUE]);
    builder->origin++;
    build(builder, store);
    self->rows[self->row_count] = (Row){value};
    return &self->rows[self->row_count++];
}

uint64_t *case_output(const Case *self) {
    return workbench_data(&self->bench, self->output);
}

static void add_instruction(Case *self, Instruction instruction, Type from, int arity,
                            int second_row) {
    Row row = {0};
    for (int i = 0; i < arity; i++) {
        Type type = instruction.opcode == K_SELECT && i == 0 ? MJIT_BOOL : from;
        int number = i == 1 ? second_row : i;
        instruction.operands[i] = case_operand(self, number, type);
        row.operand_rows[i] = (int)type * ROWS_OF_TYPE + number;
    }
    row.value = build(self->builder, instruction);
    // The builder turns a few into others, such as a comparison of bools; those have rows already.
    const Instruction *built = instruction_of(self->builder, row.value);
    if (built->opcode == instruction.opcode && built->operands[0] == instruction.operands[0])
        *case_add_row(self, row.value) = row;
}

static void add_arithmetic(Case *self, Type type) {
    static const struct {
        Opcode first, last;
        TypeKind kinds;
        int arity, second_row;
    } groups[] = {{K_ADD, K_MUL, KIND_REAL, 2, 1},
                  {K_DIV, K_DIV, KIND_FLOAT, 2, 1},
                  {K_DIV, K_REM, KIND_INTEGER, 2, ROW_DIVISOR},
                  {K_MIN, K_MAX, KIND_REAL, 2, 1},
                  {K_AND, K_XOR, KIND_BITS, 2, 1},
                  {K_SHL, K_SHR, KIND_INTEGER, 2, ROW_COUNT},
                  {K_NEG, K_SQRT, KIND_FLOAT, 1},
                  {K_FMA, K_FMA, KIND_FLOAT, 3, 1},
                  {K_FLOOR, K_RINT, KIND_FLOAT, 1},
                  {K_LT, K_LE, KIND_REAL, 2, 1},
                  {K_EQ, K_NE, KIND_ORDERED, 2, 1}};
    for (size_t i = 0; i < COUNT_OF(groups) && !type_is_half(type); i++)
        for (Opcode opcode = groups[i].first; opcode <= groups[i].last; opcode++)
            if (type_is(type, groups[i].kinds))
                add_instruction(self, (Instruction){opcode}, type, groups[i].arity,
                                groups[i].second_row);
    add_instruction(self, (Instruction){K_SELECT}, type, 3, 1);
    each_real_type(to) {
        if (to != MJIT_BOOL && to != type && (!type_is_half(to) || type == MJIT_F32) &&
            (!type_is_half(type) || to == MJIT_F32))
            add_instruction(self, (Instruction){K_CONVERT, to}, type, 1, 0);
    }
}

static void add_math(Case *self, Type type) {
    for (Op op = 0; op < OP_COUNT; op++)
        if (op_info(op)->accuracy == ACCURACY_LIBRARY || op == OP_FMOD)
            add_instruction(self, (Instruction){K_MATH, .ref = op}, type, op_info(op)->arity, 1);
    const Target *target = &self->bench.target;
    for (Approximation which = 0; which <= APPROXIMATE_TANH; which++)
        if ((type == MJIT_F32 || which == APPROXIMATE_RECIPROCAL) && target->kind == TARGET_GPU &&
            (which != APPROXIMATE_TANH || target->arch >= 75))
            add_instruction(self, (Instruction){K_APPROXIMATE, .ref = which}, type, 1, 0);
}

// A CPU with one lane stands for the scalar code of any CPU.
void case_open(Case *self, CaseKind kind, Target target) {
    bool on_gpu = target.kind == TARGET_GPU;
    int width = on_gpu ? 128 : target.warp;
    Builder *builder =
        workbench_open(&self->bench, target, MATH_EXACT, ROW_LENGTH / width, on_gpu ? width : 1);
    self->builder = builder;
    self->row_count = 0;
    self->input = workbench_input(&self->bench, MJIT_U64, TYPE_COUNT * ROWS_OF_TYPE * ROW_LENGTH);
    uint64_t *input = workbench_data(&self->bench, self->input);
    each_real_type(type) fill_input(input + (size_t)type * ROWS_OF_TYPE * ROW_LENGTH, type);
    self->output = workbench_output(&self->bench, MJIT_U64, MAX_ROWS * ROW_LENGTH);
    Value start = build_with(builder, K_MUL, build(builder, (Instruction){K_BLOCK}), width);
    self->position = build2(builder, K_ADD, start, build(builder, (Instruction){K_THREAD}));
    self->first = on_gpu ? self->position : start;

    if (kind == CASE_STRUCTURE)
        structure_build(self);
    each_real_type(type) {
        if (kind == CASE_ARITHMETIC)
            add_arithmetic(self, type);
    }
    if (kind == CASE_MATH_F32 || kind == CASE_MATH_BOTH)
        add_math(self, MJIT_F32);
    if (kind == CASE_MATH_F64 || kind == CASE_MATH_BOTH)
        add_math(self, MJIT_F64);
    self->bench.arguments[1].shape[0] = (int64_t)self->row_count * ROW_LENGTH;
    self->bench.kernel.parameters.items[self->output].elements =
        size_constant(&self->bench.sizes, self->bench.arguments[1].shape[0]);
    kernel_verify(&self->bench.arena, &self->bench.kernel, &target, "building a case");
    assert_succeeded(&self->bench);
}

void case_close(Case *self) {
    workbench_close(&self->bench);
}

// How many floats lie between the two; infinite where one is NaN, infinite or a zero of the wrong
// sign.
static double ulps_apart(Type type, uint64_t expected_bits, uint64_t actual_bits) {
    double expected = scalar_to_double(type, (Scalar){expected_bits});
    double actual = scalar_to_double(type, (Scalar){actual_bits});
    if (isnan(expected) || isnan(actual))
        return isnan(expected) && isnan(actual) ? 0 : INFINITY;
    if (signbit(expected) != signbit(actual) || isinf(expected) != isinf(actual))
        return INFINITY;
    return (double)(expected_bits > actual_bits ? expected_bits - actual_bits
                                                : actual_bits - expected_bits);
}

static bool agrees(const Instruction *instruction, uint64_t expected, uint64_t actual) {
    Type type = instruction->type;
    if (!type_is(type, KIND_FLOAT))
        return expected == actual;
    if (instruction->opcode == K_APPROXIMATE) { // only to tell one function from another
        double wanted = scalar_to_double(type, (Scalar){expected});
        double error = fabs(scalar_to_double(type, (Scalar){actual}) - wanted);
        return !isfinite(wanted) || error <= 1e-3 * fabs(wanted) + 1e-6;
    }
    // build_op never uses the library's hypot here, where libdevice's overflows; a case checks
    // that.
    if (instruction->opcode == K_MATH && instruction->ref == OP_HYPOT && type == MJIT_F64 &&
        scalar_to_double(type, (Scalar){expected}) == DBL_MAX &&
        isinf(scalar_to_double(type, (Scalar){actual})))
        return true;
    double bound =
        instruction->opcode == K_MATH ? allowed_ulps(instruction->ref, type, MATH_EXACT, 0) : 0;
    return ulps_apart(type, expected, actual) <= bound;
}

static void check_row(const Case *self, int index, const char *where) {
    const Row *row = &self->rows[index];
    const Instruction *instruction = instruction_of(self->builder, row->value);
    const uint64_t *input = workbench_data(&self->bench, self->input);
    const uint64_t *results = case_output(self) + (size_t)index * ROW_LENGTH;
    Type from = type_of(self->builder, instruction->operands[0]);
    for (int i = 0; i < ROW_LENGTH; i++) {
        const uint64_t *operands[3];
        for (int k = 0; k < 3; k++)
            operands[k] = &input[row->operand_rows[k] * ROW_LENGTH + i];
        uint64_t expected;
        if (instruction_evaluate(instruction, from, 1, operands, &expected) ||
            agrees(instruction, expected, results[i]))
            continue;
        cr_expect_fail("%s: %s %s from %s of %.17g, %.17g gives %.17g (%#lx), not %.17g (%#lx)",
                       where,
                       instruction->opcode == K_MATH ? op_info(instruction->ref)->name
                                                     : opcode_name(instruction->opcode),
                       type_name(instruction->type), type_name(from),
                       scalar_to_double(from, (Scalar){*operands[0]}),
                       scalar_to_double(from, (Scalar){*operands[1]}),
                       scalar_to_double(instruction->type, (Scalar){results[i]}), results[i],
                       scalar_to_double(instruction->type, (Scalar){expected}), expected);
        return;
    }
}

void case_check(Case *self, CaseKind kind, const char *where) {
    if (kind == CASE_STRUCTURE)
        structure_check(self, where);
    for (int row = 0; row < self->row_count && kind != CASE_STRUCTURE; row++)
        check_row(self, row, where);
}
