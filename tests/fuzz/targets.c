// The table of targets, and those for the files that the command line reads.
#include "tests/fuzz/targets.h"

#include "cli/data/npy.h"
#include "cli/data/picture.h"
#include "cli/data/safetensors.h"
#include "cli/data/text/table.h"
#include "cli/explain/explain.h"
#include "codegen/route/llvm/module.h"
#include "doctor/frameworks/frameworks.h"
#include "support/hash.h"
#include "support/print/print.h"

#include <zlib.h>

// Printing reads an array's first and last elements, so a shape that lies about its data shows.
static void show(Arena *arena, const mjit_tensor *array) {
    print_array(&(Text){.arena = arena}, "", array, 0);
}

static void feed_npy(Arena *arena, Bytes bytes) {
    Storage storage = {arena};
    mjit_tensor array;
    if (npy_parse(&storage, "input", bytes, &array))
        show(arena, &array);
    storage_free(&storage);
}

static void feed_npz(Arena *arena, Bytes bytes) {
    Storage storage = {arena};
    Npz npz;
    mjit_tensor array;
    if (npz_open(&storage, "input", bytes, &npz))
        vec_each (name, &npz.names)
            if (!failed(arena->error) && npz_read(&npz, *name, &array))
                show(arena, &array);
    npz_close(&npz);
    storage_free(&storage);
}

static void feed_safetensors(Arena *arena, Bytes bytes) {
    Storage storage = {arena};
    Safetensors file;
    mjit_tensor array;
    if (safetensors_open(&storage, "input", bytes, &file))
        vec_each (name, &file.names)
            if (!failed(arena->error) && safetensors_read(&file, *name, &array))
                show(arena, &array);
    safetensors_close(&file);
    storage_free(&storage);
}

// Half of the inputs leave the type to the text.
static Type type_for(Bytes bytes) {
    uint64_t choice = hash_bytes(0, bytes.data, bytes.size) % (2 * (uint64_t)MJIT_C128);
    return choice <= MJIT_C128 ? (Type)choice : MJIT_NO_TYPE;
}

// A changed chunk would be refused for its checksum, before anything looked at what it says.
static Bytes with_right_checksums(Arena *arena, Bytes png) {
    enum { SIGNATURE = 8, WORD = 4, FRAME = 3 * WORD };
    unsigned char *copy = arena_copy(arena, png.data, png.size);
    for (size_t at = SIGNATURE, length; copy && at + FRAME <= png.size; at += FRAME + length) {
        length = 0;
        for (size_t i = 0; i < WORD; i++)
            length = length << 8 | copy[at + i];
        if (length > png.size - at - FRAME)
            break;
        uLong sum = crc32_z(0, copy + at + WORD, WORD + length);
        for (size_t i = 1; i <= WORD; i++, sum >>= 8)
            copy[at + FRAME + length - i] = (unsigned char)sum;
    }
    return copy ? (Bytes){(const char *)copy, png.size} : png;
}

static void feed_png(Arena *arena, Bytes bytes) {
    Storage storage = {arena};
    mjit_tensor array;
    if (picture_read(&storage, "input", with_right_checksums(arena, bytes), type_for(bytes),
                     &array))
        show(arena, &array);
    storage_free(&storage);
}

static void feed_table(Arena *arena, Bytes bytes) {
    static const DecimalMark marks[] = {DECIMAL_EITHER, DECIMAL_EITHER, DECIMAL_POINT,
                                        DECIMAL_COMMA};
    const char *wanted[] = {"x", "unit_price"};
    Storage storage = {arena};
    DataTable table = {&storage, "input", marks[bytes.size % COUNT_OF(marks)]};
    table.missing = bytes.size % 5 < 2 ? "nan" : NULL;
    table.has_units = bytes.size % 7 < 3;
    if (bytes.size % 3)
        table.wanted = (Strings){wanted, COUNT_OF(wanted), COUNT_OF(wanted)};
    mjit_tensor array;
    if (table_parse(&table, bytes)) {
        int64_t column = table_find_column(&table, wanted[bytes.size % COUNT_OF(wanted)]);
        if (column >= 0 ? table_read_column(&table, (uint32_t)column, type_for(bytes), &array)
                        : table_read_all(&table, type_for(bytes), -1, &array))
            show(arena, &array);
    }
    storage_free(&storage);
}

static void feed_literal(Arena *arena, Bytes bytes) {
    Storage storage = {arena};
    const char *text = arena_copy(arena, bytes.data, bytes.size);
    mjit_tensor array;
    if (text && is_literal(text) && parse_literal(&storage, "input", text, type_for(bytes), &array))
        show(arena, &array);
    storage_free(&storage);
}

// A value on the command line is read with the same numbers as a table's cells.
static void feed_text(Arena *arena, Bytes bytes) {
    (bytes_start_with(bytes, "[") ? feed_literal : feed_table)(arena, bytes);
}

// The table is read once, as that takes far longer than a short log does.
static void feed_log(Arena *arena, Bytes bytes) {
    static Error error;
    static Arena kept = {.error = &error};
    static Failures failures;
    if (!failures.count)
        failures = failures_read(&kept);
    json_decref(log_findings(arena, failures, bytes));
}

// A replay, as far as the kernels: the rest is LLVM's and NVIDIA's work.
static void plan_subject(Subject *subject, Error *error) {
    mjit_context *context = NULL;
    mjit_program *program = NULL;
    mjit_text text;
    subject->options.device = "cpu";
    mjit_status status = mjit_open(&subject->options, &context);
    status = status ? status : mjit_parse(context, subject->text, subject->name, &program);
    status = status ? status
                    : mjit_emit(program, subject->inputs.items, (int)subject->inputs.count,
                                "kernel", &text);
    if (status == MJIT_ERROR_INTERNAL)
        fail(error, status, "internal", "%s", mjit_last_error()->message);
    mjit_close(context);
}

static void feed_bundle(Arena *arena, Bytes bytes) {
    json_t *bundle = json_loadb(bytes.data, bytes.size, 0, NULL);
    Subject subject = {0};
    if (bundle && subject_of_bundle(arena, "input", bundle, &subject) && !subject.language)
        plan_subject(&subject, arena->error);
    json_decref(bundle);
}

static void feed_llvm(Arena *arena, Bytes bytes) {
    const char *text = arena_copy(arena, bytes.data, bytes.size);
    if (text)
        llvm_respell(arena, text);
}

const FuzzTarget fuzz_targets[] = {
    {"program", feed_program}, {"npy", feed_npy},          {"npz", feed_npz},
    {"csv", feed_text},        {"log", feed_log},          {"cache", feed_cache},
    {"bundle", feed_bundle},   {"llvm", feed_llvm},        {"safetensors", feed_safetensors},
    {"png", feed_png},         {"stablehlo", feed_program}};
const size_t fuzz_target_count = COUNT_OF(fuzz_targets);

void fuzz_once(const FuzzTarget *target, Bytes bytes, Error *error) {
    error_clear(error);
    Arena arena = {.error = error};
    target->feed(&arena, bytes);
    arena_free(&arena);
}
