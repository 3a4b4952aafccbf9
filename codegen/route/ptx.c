// Writes the inline PTX of one instruction. A Writer numbers the inputs as statements ask for them,
// and puts braces around statements that declare registers of their own.
#include "codegen/route/ptx.h"

#include "codegen/kernel/mma.h"
#include "support/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Writer {
    const Kernel *kernel;
    const Instruction *instruction;
    PtxDialect dialect;
    Ptx ptx;
    Text text;
} Writer;

static Type register_type(Type type) {
    if (type == MJIT_F32 || type == MJIT_F64)
        return type;
    return type_of_kind(KIND_UNSIGNED, type_bytes(type) < 2 ? 2 : type_bytes(type));
}

// The suffix that makes an instruction treat its operand as this type.
static const char *suffix(Type type) {
    static const char *const suffixes[TYPE_COUNT] = {
        [MJIT_BOOL] = "u8", [MJIT_I8] = "s8",   [MJIT_I16] = "s16",  [MJIT_I32] = "s32",
        [MJIT_I64] = "s64", [MJIT_U8] = "u8",   [MJIT_U16] = "u16",  [MJIT_U32] = "u32",
        [MJIT_U64] = "u64", [MJIT_F16] = "b16", [MJIT_BF16] = "b16", [MJIT_F32] = "f32",
        [MJIT_F64] = "f64"};
    return suffixes[type];
}

static const Instruction *operand(const Writer *writer, const Instruction *user, int index) {
    return &writer->kernel->code.items[user->operands[index]];
}

static PRINTF_LIKE(2) void statement(Writer *writer, const char *format, ...) {
    if (writer->text.size)
        text_add(&writer->text, "\n\t");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&writer->text, format, arguments);
    va_end(arguments);
    text_add(&writer->text, ";");
}

static int add_input(Writer *writer, PtxInput input) {
    writer->ptx.inputs[writer->ptx.input_count] = input;
    return writer->ptx.outputs + writer->ptx.input_count++;
}

static int value_input(Writer *writer, Value value, int lane) {
    Type type = register_type(writer->kernel->code.items[value].type);
    return add_input(writer, (PtxInput){value, lane, type});
}

static void add_operands(Writer *writer) {
    for (const Value *value = writer->instruction->operands; *value; value++)
        value_input(writer, *value, 0);
}

// Memory.

typedef struct Piece {
    char text[40];
} Piece;

static PRINTF_LIKE(1) Piece piece(const char *format, ...) {
    Piece result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static Piece guard(Writer *writer) {
    Value mask = writer->instruction->operands[ACCESS_MASK];
    if (!mask)
        return (Piece){""};
    if (writer->dialect.predicate_inputs)
        return piece("@$%d ", add_input(writer, (PtxInput){mask, 0, MJIT_BOOL}));
    statement(writer, ".reg .pred wanted");
    statement(writer, "setp.ne.u32 wanted, $%d, 0",
              add_input(writer, (PtxInput){mask, 0, MJIT_U32}));
    return (Piece){"@wanted "};
}

static Piece address(Writer *writer) {
    const Instruction *access = writer->instruction;
    bool shared = access->flags & ACCESS_SHARED;
    long long bytes = access->number * type_bytes(access_element_type(writer->kernel, access));
    int base = add_input(writer, (PtxInput){.type = shared ? MJIT_U32 : MJIT_U64});
    Value block = access->operands[ACCESS_BLOCK];
    if (!block && bytes == (int32_t)bytes)
        return bytes ? piece("[$%d+%lld]", base, bytes) : piece("[$%d]", base);
    int bits = shared ? 32 : 64;
    statement(writer, ".reg .b%d place", bits);
    statement(writer, "add.s%d place, $%d, %lld", bits, base, bytes);
    if (block)
        statement(writer, "mapa.shared::cluster.u32 place, place, $%d",
                  value_input(writer, block, 0));
    return (Piece){"[place]"};
}

static const char *state_space(const Instruction *access) {
    if (access->operands[ACCESS_BLOCK])
        return ".shared::cluster";
    return access->flags & ACCESS_SHARED ? ".shared" : ".global";
}

// Scopes came with sm_70. Before it, an access is volatile and a fence stands beside it.
static const char *ordering(const Writer *writer) {
    const Instruction *access = writer->instruction;
    if (!(access->flags & (ACCESS_ORDERED | ACCESS_COHERENT)))
        return "";
    if (writer->dialect.arch < 70)
        return opcode_is_atomic(access->opcode) ? "" : ".volatile";
    if (!(access->flags & ACCESS_ORDERED))
        return ".relaxed.gpu";
    if (opcode_is_atomic(access->opcode))
        return ".acq_rel.gpu";
    return access->opcode == K_LOAD ? ".acquire.gpu" : ".release.gpu";
}

// ptxas would make one unmasked load of the two, if both were non-coherent. That cannot fault, but
// it may read past the array's end, which NVIDIA's checker reports.
static bool is_masked_beside_unmasked(const Writer *writer) {
    enum { NEARBY = 16, WIDEST_BYTES = 16 };
    const Instruction *load = writer->instruction, *code = writer->kernel->code.items;
    int at = (int)(load - code), end = min_int(at + NEARBY, (int)writer->kernel->code.count);
    for (int i = max_int(at - NEARBY, 0); load->operands[ACCESS_MASK] && i < end; i++) {
        const Instruction *other = &code[i];
        if (other->opcode == K_LOAD && !other->operands[ACCESS_MASK] && other->ref == load->ref &&
            other->operands[ACCESS_OFFSET] == load->operands[ACCESS_OFFSET] &&
            llabs(other->number - load->number) * type_bytes(load->type) < WIDEST_BYTES)
            return true;
    }
    return false;
}

static bool reads_constant_memory(const Writer *writer) {
    const Instruction *access = writer->instruction;
    return access->opcode == K_LOAD &&
           !(access->flags & (ACCESS_SHARED | ACCESS_ORDERED | ACCESS_COHERENT)) &&
           writer->kernel->parameters.items[access->ref].read_only &&
           !is_masked_beside_unmasked(writer);
}

static Piece register_list(int first, int count) {
    if (count == 4)
        return piece("{$%d, $%d, $%d, $%d}", first, first + 1, first + 2, first + 3);
    return count == 2 ? piece("{$%d, $%d}", first, first + 1) : piece("$%d", first);
}

static Piece stored_registers(Writer *writer) {
    const Instruction *access = writer->instruction;
    int first = writer->ptx.outputs + writer->ptx.input_count;
    for (int lane = 0; lane < access->lanes; lane++)
        value_input(writer, access->operands[ACCESS_VALUE], lane);
    return register_list(first, access->lanes);
}

// PTX has no signed 64-bit addition, which would be the unsigned one anyway.
static Piece atomic_operation(const Instruction *access) {
    const char *name = opcode_name(access->opcode) + sizeof "atomic";
    if (access->opcode >= K_ATOMIC_AND)
        return piece("%s.b%d", name, 8 * type_bytes(access->type));
    bool wraps = access->opcode == K_ATOMIC_ADD && access->type == MJIT_I64;
    return piece("%s.%s", name, suffix(wraps ? MJIT_U64 : access->type));
}

static void write_access(Writer *writer) {
    const Instruction *access = writer->instruction;
    bool constant = reads_constant_memory(writer);
    bool fenced = writer->dialect.arch < 70 && access->flags & ACCESS_ORDERED;
    writer->ptx.effect = constant ? PTX_PINNED : PTX_MEMORY;
    writer->ptx.outputs = access->opcode == K_STORE ? 0 : access->lanes;

    Piece when = guard(writer), place = address(writer);
    Piece where = piece("%s%s%s", ordering(writer), state_space(access), constant ? ".nc" : "");
    Piece what = access->lanes > 1 ? piece(".v%d.%s", access->lanes, suffix(access->type))
                                   : piece(".%s", suffix(access->type));
    if (fenced && access->opcode != K_LOAD)
        statement(writer, "membar.gl");
    // An atomic's result goes to a register of its own first, since $0 may share a register with
    // the value that it combines.
    if (opcode_is_atomic(access->opcode)) {
        int bits = 8 * type_bytes(access->type);
        statement(writer, ".reg .b%d old", bits);
        statement(writer, "mov.b%d old, 0", bits);
        statement(writer, "%satom%s.%s old, %s, %s", when.text, where.text,
                  atomic_operation(access).text, place.text, stored_registers(writer).text);
        statement(writer, "mov.b%d $0, old", bits);
    } else if (access->opcode == K_STORE) {
        statement(writer, "%sst%s%s %s, %s", when.text, where.text, what.text, place.text,
                  stored_registers(writer).text);
    } else if (access->flags & ACCESS_MATRICES) {
        statement(writer, "ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {$0, $1, $2, $3}, %s",
                  access->flags & ACCESS_TRANSPOSED ? ".trans" : "", place.text);
    } else {
        for (int lane = 0; when.text[0] && lane < access->lanes; lane++)
            statement(writer, "mov.b%d $%d, 0", 8 * type_bytes(writer->ptx.output_type), lane);
        statement(writer, "%sld%s%s %s, %s", when.text, where.text, what.text,
                  register_list(0, access->lanes).text, place.text);
    }
    if (fenced && access->opcode != K_STORE)
        statement(writer, "membar.gl");
}

static void write_prefetch(Writer *writer) {
    writer->ptx.effect = PTX_PINNED;
    writer->ptx.outputs = 0;
    Piece when = guard(writer), place = address(writer);
    statement(writer, "%sprefetch.global.L2 %s", when.text, place.text);
}

// Only a copy of 16 bytes can pass the first-level cache by. One that reads no bytes writes zeros.
static void write_copy(Writer *writer) {
    const Instruction *copy = writer->instruction;
    int bytes = 4 * copy->lanes;
    writer->ptx.effect = PTX_MEMORY;
    writer->ptx.outputs = 0;
    Piece when = guard(writer), place = address(writer);
    if (when.text[0]) {
        statement(writer, ".reg .b32 bytes");
        statement(writer, "selp.b32 bytes, %d, 0, %s", bytes, when.text + 1);
    }
    statement(writer, "cp.async.%s.shared.global [$%d], %s, %d%s", bytes == 16 ? "cg" : "ca",
              value_input(writer, copy->operands[ACCESS_VALUE], 0), place.text, bytes,
              when.text[0] ? ", bytes" : "");
}

static void write_copy_control(Writer *writer) {
    writer->ptx.effect = PTX_MEMORY;
    writer->ptx.outputs = 0;
    if (writer->instruction->opcode == K_COPY_COMMIT)
        statement(writer, "cp.async.commit_group");
    else
        statement(writer, "cp.async.wait_group %d", (int)writer->instruction->number);
    // A warpgroup's tensor cores reach shared memory by another path, which a barrier does not
    // order.
    if (writer->instruction->opcode == K_COPY_WAIT && writer->kernel->accumulators)
        statement(writer, "fence.proxy.async.shared::cta");
}

// Tensor cores.

static Piece fragment(int first, int count) {
    return count > 1 ? register_list(first, count) : piece("{$%d}", first);
}

static void write_mma(Writer *writer) {
    const Instruction *mma = writer->instruction;
    Piece operands[3];
    writer->ptx.effect = PTX_PINNED;
    writer->ptx.outputs = mma->lanes;
    for (int i = 0; i < 3; i++) {
        int lanes = operand(writer, mma, i)->lanes;
        operands[i] = fragment(writer->ptx.outputs + writer->ptx.input_count, lanes);
        for (int lane = 0; lane < lanes; lane++)
            value_input(writer, mma->operands[i], lane);
    }
    statement(writer, "mma.sync.aligned.%s %s, %s, %s, %s", mma_shapes[mma->ref].ptx,
              fragment(0, mma->lanes).text, operands[0].text, operands[1].text, operands[2].text);
}

// A descriptor gives, in units of 16 bytes, a matrix's address, the distance between its slabs and
// that between groups of 8 runs. Its top bits name the swizzle.
static void write_descriptor(Writer *writer, int side) {
    enum { SLAB_UNITS = SLAB * SLAB / 8, GROUP_UNITS = SWIZZLE_BYTES / 16, SWIZZLED = 1 << 30 };
    statement(writer, "bfe.u32 low, $%d, 4, 14", side);
    statement(writer, "or.b32 low, low, %d", SLAB_UNITS << 16);
    statement(writer, "mov.b64 matrix%d, {low, %d}", side, SWIZZLED | GROUP_UNITS);
}

static void write_warpgroup_mma(Writer *writer) {
    const MmaShape *shape = &mma_shapes[writer->instruction->ref];
    int count = writer->kernel->accumulators, across = (int)writer->instruction->number;
    Text sums = {.arena = writer->text.arena};
    for (int i = 0; i < count; i++)
        text_printf(&sums, "%saccumulator%d", i ? ", " : "", i);
    statement(writer, ".reg .b32 low");
    statement(writer, ".reg .b64 matrix<2>");
    for (int side = 0; side < 2; side++)
        write_descriptor(writer, side);
    statement(writer, "wgmma.fence.sync.aligned");
    for (int depth = 0; depth < SLAB; depth += shape->depth) {
        for (int side = 0; depth && side < 2; side++)
            statement(writer, "add.s64 matrix%d, matrix%d, %d", side, side,
                      shape->depth * (across >> side & 1 ? SLAB : 1) / 8);
        statement(writer,
                  "wgmma.mma_async.sync.aligned.m64n%d%s {%s}, matrix0, matrix1, 1, 1, 1, %d, %d",
                  2 * count, shape->ptx, text_string(&sums), across & 1, across >> 1);
    }
    statement(writer, "wgmma.commit_group.sync.aligned");
}

// The accumulators are registers of the whole kernel, which no route's optimiser sees or copies.
static void write_warpgroup(Writer *writer) {
    const Instruction *instruction = writer->instruction;
    int number = (int)instruction->number;
    writer->ptx.outputs = instruction->opcode == K_ACCUMULATOR;
    writer->ptx.effect = writer->ptx.outputs ? PTX_PINNED : PTX_MEMORY;
    add_operands(writer);
    if (instruction->opcode == K_ACCUMULATOR) {
        statement(writer, "mov.f32 $0, accumulator%d", number);
    } else if (instruction->opcode == K_WARPGROUP_MMA) {
        write_warpgroup_mma(writer);
    } else if (instruction->opcode == K_WARPGROUP_WAIT) {
        statement(writer, "wgmma.wait_group.sync.aligned %d", number);
    } else {
        if (number)
            statement(writer, ".reg .f32 accumulator<%d>", writer->kernel->accumulators);
        for (int i = 0; i < writer->kernel->accumulators; i++)
            statement(writer, "mov.f32 accumulator%d, 0f00000000", i);
    }
}

// Threads.

static void write_shuffle(Writer *writer) {
    int number = (int)writer->instruction->number;
    writer->ptx.effect = PTX_PINNED;
    add_operands(writer);
    if (writer->instruction->ref == SHUFFLE_XOR) {
        statement(writer, "shfl.sync.bfly.b32 $0, $1, %d, 31, 0xffffffff", number);
    } else if (writer->instruction->ref == SHUFFLE_UP) {
        statement(writer, "shfl.sync.up.b32 $0, $1, %d, 0, 0xffffffff", number);
    } else {
        statement(writer, ".reg .b32 lane");
        statement(writer, "mov.u32 lane, %%laneid");
        statement(writer, "or.b32 lane, lane, %d", number);
        statement(writer, "shfl.sync.idx.b32 $0, $1, lane, 31, 0xffffffff");
    }
}

// A cluster's arrive releases and its wait acquires by default, so neither needs a fence.
static void write_barrier(Writer *writer) {
    static const char *const barriers[OPCODE_COUNT] = {[K_BARRIER] = "bar.sync 0",
                                                       [K_CLUSTER_ARRIVE] =
                                                           "barrier.cluster.arrive",
                                                       [K_CLUSTER_WAIT] = "barrier.cluster.wait"};
    writer->ptx.effect = PTX_MEMORY;
    writer->ptx.outputs = 0;
    statement(writer, "%s", barriers[writer->instruction->opcode]);
}

// Arithmetic.

static void write_extremum(Writer *writer) {
    const char *name = opcode_name(writer->instruction->opcode);
    Type type = writer->instruction->type;
    add_operands(writer);
    if (type == MJIT_F32 && writer->dialect.arch >= 80) {
        statement(writer, "%s.NaN.f32 $0, $1, $2", name);
        return;
    }
    statement(writer, ".reg .pred unordered");
    statement(writer, "setp.nan.%s unordered, $1, $2", suffix(type));
    statement(writer, "%s.%s $0, $1, $2", name, suffix(type));
    statement(writer, "selp.%s $0, %s, $0, unordered", suffix(type),
              type == MJIT_F32 ? "0f7FFFFFFF" : "0d7FFFFFFFFFFFFFFF");
}

static void write_approximation(Writer *writer) {
    static const char *const mnemonics[] = {
        [APPROXIMATE_EXP2] = "ex2.approx.ftz",       [APPROXIMATE_LOG2] = "lg2.approx.ftz",
        [APPROXIMATE_RECIPROCAL] = "rcp.approx.ftz", [APPROXIMATE_SQRT] = "sqrt.approx.ftz",
        [APPROXIMATE_RSQRT] = "rsqrt.approx.ftz",    [APPROXIMATE_TANH] = "tanh.approx"};
    add_operands(writer);
    statement(writer, "%s.%s $0, $1", mnemonics[writer->instruction->ref],
              suffix(writer->instruction->type));
}

// Adding just under half a unit, and the unit's lowest bit, rounds to nearest even.
static void write_software_bf16(Writer *writer) {
    statement(writer, ".reg .b32 bits, odd");
    statement(writer, ".reg .pred unordered");
    statement(writer, "mov.b32 bits, $1");
    statement(writer, "bfe.u32 odd, bits, 16, 1");
    statement(writer, "add.u32 bits, bits, odd");
    statement(writer, "add.u32 bits, bits, 0x7fff");
    statement(writer, "shr.u32 bits, bits, 16");
    statement(writer, "setp.nan.f32 unordered, $1, $1");
    statement(writer, "selp.b32 bits, 0x7fff, bits, unordered");
    statement(writer, "cvt.u16.u32 $0, bits");
}

// The conversion of a pair is four times as quick as that of one.
static void write_bf16_of_pair(Writer *writer) {
    statement(writer, ".reg .b32 pair");
    statement(writer, "cvt.rn.bf16x2.f32 pair, $1, $1");
    statement(writer, "cvt.u16.u32 $0, pair");
}

// Widening bf16 is left to the route, whose optimiser merges that shift with its neighbours.
static void write_conversion(Writer *writer) {
    Type to = writer->instruction->type, from = operand(writer, writer->instruction, 0)->type;
    add_operands(writer);
    if (to == MJIT_BF16 && writer->dialect.arch < 80)
        write_software_bf16(writer);
    else if (to == MJIT_BF16)
        write_bf16_of_pair(writer);
    else if (type_is_half(to))
        statement(writer, "cvt.rn.%s.f32 $0, $1", type_name(to));
    else if (from == MJIT_F16)
        statement(writer, "cvt.f32.f16 $0, $1");
    else if (type_is(from, KIND_FLOAT) && type_is(to, KIND_INTEGER))
        statement(writer, "cvt.rzi.%s.%s $0, $1", suffix(to), suffix(from));
}

// If `word` is a 16-bit rounding extended with zeros, gives that rounding; otherwise null.
static const Instruction *rounding_in(const Writer *writer, const Instruction *word) {
    if (word->opcode != K_CONVERT)
        return NULL;
    const Instruction *bits = operand(writer, word, 0);
    if (bits->opcode != K_BITCAST || bits->type != MJIT_U16)
        return NULL;
    const Instruction *half = operand(writer, bits, 0);
    return half->opcode == K_CONVERT && type_is_half(half->type) ? half : NULL;
}

// A peephole: `low | high << 16` of two roundings to 16 bits is one packed conversion.
static bool write_rounded_pair(Writer *writer, int low_operand) {
    const Instruction *word = writer->instruction, *shift = operand(writer, word, !low_operand);
    if (word->type != MJIT_U32 || writer->dialect.arch < 80 || shift->opcode != K_SHL)
        return false;
    const Instruction *count = operand(writer, shift, 1);
    const Instruction *high = rounding_in(writer, operand(writer, shift, 0));
    const Instruction *low = rounding_in(writer, operand(writer, word, low_operand));
    if (count->opcode != K_CONSTANT || count->number != 16 || !high || !low ||
        high->type != low->type)
        return false;
    value_input(writer, high->operands[0], 0);
    value_input(writer, low->operands[0], 0);
    statement(writer, "cvt.rn.%sx2.f32 $0, $1, $2", type_name(low->type));
    return true;
}

// Finds the conversions from f32 that the word is put together from, one for each of its bytes.
static bool find_bytes(const Writer *writer, const Instruction *word, const Instruction **bytes,
                       int depth) {
    if (word->opcode == K_OR)
        return depth && find_bytes(writer, operand(writer, word, 0), bytes, depth - 1) &&
               find_bytes(writer, operand(writer, word, 1), bytes, depth - 1);
    int64_t shift = 0;
    if (word->opcode == K_SHL && operand(writer, word, 1)->opcode == K_CONSTANT) {
        shift = operand(writer, word, 1)->number;
        word = operand(writer, word, 0);
    }
    const Instruction *byte = operand(writer, word, 0);
    if (word->opcode != K_CONVERT || byte->type != MJIT_U8 || shift % 8 || shift > 24 ||
        bytes[shift / 8])
        return false;
    byte = byte->opcode == K_BITCAST ? operand(writer, byte, 0) : byte;
    bytes[shift / 8] = byte;
    return byte->opcode == K_CONVERT && operand(writer, byte, 0)->type == MJIT_F32;
}

// Another peephole: four conversions to bytes that fill a word take two instructions, and not nine.
static bool write_packed_bytes(Writer *writer) {
    const Instruction *bytes[4] = {0};
    if (writer->instruction->type != MJIT_U32 || writer->dialect.arch < 80 ||
        !find_bytes(writer, writer->instruction, bytes, 3))
        return false;
    for (int i = 0; i < 4; i++)
        if (!bytes[i] || bytes[i]->type != bytes[0]->type)
            return false;
    statement(writer, ".reg .b32 byte0, byte1, byte2, byte3");
    for (int i = 0; i < 4; i++)
        statement(writer, "cvt.rzi.s32.f32 byte%d, $%d", i,
                  value_input(writer, bytes[i]->operands[0], 0));
    statement(writer, "cvt.pack.sat.%s.s32.b32 byte2, byte3, byte2, 0", suffix(bytes[0]->type));
    statement(writer, "cvt.pack.sat.%s.s32.b32 $0, byte1, byte0, byte2", suffix(bytes[0]->type));
    return true;
}

static void write_instruction(Writer *writer) {
    switch (writer->instruction->opcode) {
    case K_LOAD:
    case K_STORE:
    case K_ATOMIC_ADD:
    case K_ATOMIC_MIN:
    case K_ATOMIC_MAX:
    case K_ATOMIC_AND:
    case K_ATOMIC_OR:
    case K_ATOMIC_XOR:
        write_access(writer);
        break;
    case K_PREFETCH:
        write_prefetch(writer);
        break;
    case K_COPY:
        write_copy(writer);
        break;
    case K_COPY_COMMIT:
    case K_COPY_WAIT:
        write_copy_control(writer);
        break;
    case K_MMA:
        write_mma(writer);
        break;
    case K_ACCUMULATOR:
    case K_CLEAR_ACCUMULATORS:
    case K_WARPGROUP_MMA:
    case K_WARPGROUP_WAIT:
        write_warpgroup(writer);
        break;
    case K_SHUFFLE:
        write_shuffle(writer);
        break;
    case K_BARRIER:
    case K_CLUSTER_ARRIVE:
    case K_CLUSTER_WAIT:
        write_barrier(writer);
        break;
    case K_MIN:
    case K_MAX:
        if (type_is(writer->instruction->type, KIND_FLOAT))
            write_extremum(writer);
        break;
    case K_APPROXIMATE:
        write_approximation(writer);
        break;
    case K_CONVERT:
        write_conversion(writer);
        break;
    case K_OR:
        if (!write_packed_bytes(writer) && !write_rounded_pair(writer, 0))
            write_rounded_pair(writer, 1);
        break;
    default:
        break;
    }
}

static Writer writer_for(Arena *arena, const Kernel *kernel, const Instruction *instruction) {
    Writer writer = {.kernel = kernel, .instruction = instruction, .text.arena = arena};
    writer.ptx.outputs = 1;
    if (instruction->type != MJIT_NO_TYPE)
        writer.ptx.output_type = register_type(instruction->type);
    return writer;
}

bool ptx_for(Arena *arena, const Kernel *kernel, PtxDialect dialect, Value value, Ptx *ptx) {
    Writer writer = writer_for(arena, kernel, &kernel->code.items[value]);
    writer.dialect = dialect;
    write_instruction(&writer);
    const char *text = text_string(&writer.text);
    *ptx = writer.ptx;
    bool has_own_registers =
        strstr(text, ".reg") && writer.instruction->opcode != K_CLEAR_ACCUMULATORS;
    ptx->text = has_own_registers ? arena_printf(arena, "{\n\t%s\n\t}", text) : text;
    // If the text was lost for want of memory, an access still counts as written here, so that no
    // route tries to print it itself.
    return text[0] || ptx->effect != PTX_PURE;
}

Ptx ptx_arithmetic(Arena *arena, const Kernel *kernel, const Instruction *instruction,
                   const char *mnemonic) {
    Writer writer = writer_for(arena, kernel, instruction);
    const char *type = suffix(instruction->type);
    bool converts = !strncmp(mnemonic, "cvt", 3); // which names both its types
    add_operands(&writer);
    statement(&writer, "%s.%s%s%s $0, %s", mnemonic, type, converts ? "." : "",
              converts ? type : "", writer.ptx.input_count == 3 ? "$1, $2, $3" : "$1");
    writer.ptx.text = text_string(&writer.text);
    return writer.ptx;
}

char ptx_constraint(Type type) {
    static const char letters[TYPE_COUNT] = {[MJIT_BOOL] = 'b', [MJIT_U16] = 'h', [MJIT_U32] = 'r',
                                             [MJIT_U64] = 'l',  [MJIT_F32] = 'f', [MJIT_F64] = 'd'};
    return letters[type];
}

PtxConstraints ptx_constraints(const Ptx *ptx) {
    PtxConstraints list = {""};
    char *end = list.text;
    for (int i = 0; i < ptx->outputs + ptx->input_count; i++) {
        if (i)
            *end++ = ',';
        if (i < ptx->outputs)
            *end++ = '=';
        *end++ = ptx_constraint(i < ptx->outputs ? ptx->output_type
                                                 : ptx->inputs[i - ptx->outputs].type);
    }
    if (ptx->effect == PTX_MEMORY)
        snprintf(end, sizeof ",~{memory}", "%s~{memory}", list.text[0] ? "," : "");
    return list;
}
