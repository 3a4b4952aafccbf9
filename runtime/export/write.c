// Writes the exported file: template.c, with the program's own text in the place of its stand-ins.
#include "runtime/export/export.h"
#include "runtime/tensor.h"
#include "support/embed.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

extern const char export_template[], export_walker[];
EMBED(export_template, TEMPLATE_FILE);
EMBED(export_walker, WALKER_FILE);

// A complex number is two of its parts, and a 16-bit float is its bits.
const char *export_c_type(Type type) {
    static const char *const names[TYPE_COUNT] = {
        [MJIT_BOOL] = "bool",    [MJIT_I8] = "int8_t",     [MJIT_I16] = "int16_t",
        [MJIT_I32] = "int32_t",  [MJIT_I64] = "int64_t",   [MJIT_U8] = "uint8_t",
        [MJIT_U16] = "uint16_t", [MJIT_U32] = "uint32_t",  [MJIT_U64] = "uint64_t",
        [MJIT_F16] = "uint16_t", [MJIT_BF16] = "uint16_t", [MJIT_F32] = "float",
        [MJIT_F64] = "double"};
    return names[type_part(type)];
}

// Several exports may be included in one file, so the walker's names get the export's too.
static void copy_named(Text *out, const Export *export, const char *text, const char *end) {
    static const char *const walker_prefixes[] = {"Step", "STEP_", "step_", "MJIT_CODEGEN_"};
    for (bool in_word = false; text < end; text++) {
        if (!in_word && starts_with(text, "EXPORT_")) {
            text_add(out, export->name);
            text += strlen("EXPORT");
        }
        for (size_t i = 0; !in_word && i < COUNT_OF(walker_prefixes); i++)
            if (starts_with(text, walker_prefixes[i]))
                text_printf(out, "%s_", export->name);
        text_append(out, text, 1);
        in_word = *text == '_' || isalnum((unsigned char)*text);
    }
}

static void add_named(Text *out, const Export *export, const char *text) {
    copy_named(out, export, text, text + strlen(text));
}

static int index_of(const Export *export, const ExportArgument *argument) {
    return (int)(argument - export->arguments.items);
}

static bool is_output(const Export *export, const ExportArgument *argument) {
    return index_of(export, argument) >= export->input_count;
}

static bool is_array(const ExportArgument *argument) {
    return !tensor_is_host_scalar(&argument->tensor);
}

static const char *axis_length(const Export *export, const ExportArgument *input, int axis) {
    return input->dims[axis] == NO_DIM
               ? arena_printf(export->arena, "%" PRId64, input->tensor.shape[axis])
               : export->dims.items[input->dims[axis]].name;
}

// ---- Declarations ----

static void write_summary(Text *out, const Export *export, Bytes cubin) {
    text_printf(out, "/* %s: made by mjit %s for sm_%d and later GPUs, as %sPTX.\n *\n",
                export->name, MJIT_VERSION, export->joint.target.arch,
                cubin.size ? "a cubin and " : "");
    vec_each (argument, &export->arguments) {
        const mjit_tensor *tensor = &argument->tensor;
        if (argument->value != NO_DIM)
            continue;
        text_printf(out, " *     %s %s: %s", is_output(export, argument) ? "out" : "in",
                    argument->name, type_name(tensor->type));
        for (int axis = 0; axis < tensor->rank; axis++)
            text_printf(out, "%s%s%s", axis ? ", " : "[",
                        is_output(export, argument) ? ":" : axis_length(export, argument, axis),
                        axis + 1 == tensor->rank ? "]" : "");
        if (argument->replaces >= 0)
            text_printf(out, ", which may be %s if every such output is its input",
                        export->arguments.items[argument->replaces].name);
        text_add(out, "\n");
    }
    vec_each (dim, &export->dims)
        text_printf(out, " *     dim %s, tuned for %" PRId64 "\n", dim->name, dim->given);
    if (export->is_partial)
        text_add(out, " *\n * Too much is compiled in for all sizes to have a variant.\n");
    text_add(out, " */\n");
}

static void write_parameters(Text *out, const Export *export, bool with_arrays) {
    vec_each (argument, &export->arguments) {
        const char *type = export_c_type(argument->tensor.type);
        if (argument->value != NO_DIM || (is_array(argument) && !with_arrays))
            continue;
        text_add(out, ",\n    ");
        if (is_array(argument))
            text_printf(out, "%s%s *%s", is_output(export, argument) ? "" : "const ", type,
                        argument->name);
        else if (type_is(argument->tensor.type, KIND_COMPLEX))
            text_printf(out, "const %s %s[2]", type, argument->name);
        else
            text_printf(out, "%s %s", type, argument->name);
    }
    vec_each (dim, &export->dims)
        text_printf(out, ",\n    int64_t %s", dim->name);
}

static void write_measure_head(Text *out, const Export *export) {
    add_named(out, export, "int EXPORT_measure(\n    EXPORT_needs *needs");
    write_parameters(out, export, false);
    text_add(out, ")");
}

static void write_launch_head(Text *out, const Export *export) {
    add_named(out, export, "int EXPORT_launch(\n    const EXPORT_module *module");
    write_parameters(out, export, true);
    text_add(out, ",\n    void *scratch,\n    size_t scratch_bytes,\n    void *stream)");
}

static void write_counts(Text *out, const Export *export) {
    uint32_t parameters = 1, slots = 1;
    vec_each (kernel, &export->joint.code.kernels)
        parameters = kernel->parameters.count > parameters ? kernel->parameters.count : parameters;
    vec_each (variant, &export->variants)
        slots = variant->executable.slots.count > slots ? variant->executable.slots.count : slots;
    add_named(
        out, export,
        arena_printf(export->arena,
                     "enum { EXPORT_KERNELS = %u, EXPORT_INPUTS = %d, EXPORT_ARGUMENTS = %u };\n"
                     "enum { EXPORT_MOST_PARAMETERS = %u, EXPORT_MOST_SLOTS = %u };\n"
                     "#define EXPORT_HAS_CONSTANTS %d\n",
                     export->joint.code.kernels.count, export->input_count, export->arguments.count,
                     parameters, slots, program_constants(export->program)->bytes > 0));
}

static void write_declarations(Text *out, const Export *export) {
    text_add(out, "typedef struct {\n    size_t scratch_bytes;\n");
    vec_each (argument, &export->arguments)
        if (is_output(export, argument) && argument->tensor.rank)
            text_printf(out, "    int64_t %s_shape[%d];\n", argument->name, argument->tensor.rank);
    add_named(
        out, export,
        "} EXPORT_needs;\n\n/* The scratch memory and the outputs' shapes. It needs no GPU. */\n");
    write_measure_head(out, export);
    text_add(
        out,
        ";\n\n/* Queues the kernels on `stream`, a CUstream. It allocates nothing, and waits only "
        "for a\n * while loop's condition or a check. */\n");
    write_launch_head(out, export);
    text_add(out, ";\n");
}

// ---- Data ----

// Words are aligned as the driver wants, and quicker to compile than bytes.
static void write_cubin(Text *out, const Export *export, Bytes cubin) {
    enum { WORDS_IN_LINE = 4 };
    add_named(out, export, "static const uint64_t EXPORT_cubin[] = {");
    for (size_t at = 0; at < cubin.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, cubin.data + at,
               cubin.size - at < sizeof word ? cubin.size - at : sizeof word);
        text_printf(out, "%s0x%" PRIx64 ",", at / sizeof word % WORDS_IN_LINE ? " " : "\n    ",
                    word);
    }
    text_add(out, "\n    0};\n");
}

static void write_ptx(Text *out, const Export *export, const char *ptx) {
    add_named(out, export, "\nMJIT_LONG_STRING static const char EXPORT_ptx[] =\n    \"");
    while (*ptx) {
        size_t plain = strcspn(ptx, "\n\t\"\\?");
        text_append(out, ptx, plain);
        ptx += plain;
        if (*ptx == '\n')
            text_add(out, "\\n\"\n    \"");
        else if (*ptx)
            text_printf(out, "\\%c", *ptx == '\t' ? 't' : *ptx);
        ptx += *ptx != 0;
    }
    text_add(out, "\";\n");
}

// A C compiler reads a string many times as quickly as a list of numbers.
static void write_constants(Text *out, const Export *export) {
    enum { BYTES_IN_LINE = 24 };
    const Constants *constants = program_constants(export->program);
    if (!constants->bytes)
        return;
    add_named(out, export, "\nMJIT_LONG_STRING static const char EXPORT_constants[] =\n    \"");
    size_t at = 0;
    vec_each (item, &constants->arrays) {
        const ConstantArray *array = *item;
        for (const uint8_t *data = array->tensor.data; at < array->offset + array->bytes; at++) {
            int byte = at < array->offset ? 0 : data[at - array->offset];
            text_append(
                out, (char[]){'\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7)}, 4);
            text_add(out, (at + 1) % BYTES_IN_LINE ? "" : "\"\n    \"");
        }
    }
    text_add(out, "\";\n");
}

static void write_tables(Text *out, const Export *export) {
    add_named(out, export, "static const EXPORT_kernel EXPORT_kernels[] = {\n");
    vec_each (kernel, &export->joint.code.kernels)
        text_printf(out, "    {\"%s\", %d},\n", kernel->name, kernel_dynamic_bytes(kernel));
    add_named(out, export, "};\n\nstatic const EXPORT_argument EXPORT_arguments[] = {\n");
    vec_each (argument, &export->arguments) {
        Type type = argument->tensor.type;
        text_printf(out, "    {%d, %d, %d, %d},\n", argument->tensor.rank, argument->replaces,
                    is_array(argument) ? type_bytes(type) : 0, type_bytes(type_part(type)));
    }
    text_add(out, "};\n");
}

// ---- Functions ----

static void write_variants(Text *out, const Export *export) {
    for (uint32_t i = 0; i < export->variants.count; i++)
        export_write_variant(out, export, i);
    add_named(out, export, "\nstatic const EXPORT_variant EXPORT_variants[] = {\n");
    for (uint32_t i = 0; i < export->variants.count; i++)
        text_printf(out, "    {%s_variant_%u, %s},\n", export->name, i,
                    export->variants.items[i].in_place ? "true" : "false");
    text_add(out, "};\n");
}

static void write_job(Text *out, const Export *export, bool with_arrays) {
    add_named(out, export, " {\n    EXPORT_job job;\n    memset(&job, 0, sizeof job);\n");
    vec_each (argument, &export->arguments) {
        int index = index_of(export, argument);
        bool is_pointer = is_array(argument) || type_is(argument->tensor.type, KIND_COMPLEX);
        if (with_arrays || !is_array(argument))
            text_printf(out, "    job.data[%d] = %s%s;\n", index, is_pointer ? "" : "&",
                        argument->value == NO_DIM ? argument->name
                                                  : export->dims.items[argument->value].name);
        for (int axis = 0; !is_output(export, argument) && axis < argument->tensor.rank; axis++)
            text_printf(out, "    job.shapes[%d][%d] = %s;\n", index, axis,
                        axis_length(export, argument, axis));
    }
}

static void write_measure(Text *out, const Export *export) {
    write_measure_head(out, export);
    write_job(out, export, false);
    add_named(
        out, export,
        "    job.status = EXPORT_dispatch(&job);\n    needs->scratch_bytes = job.scratch_bytes;\n");
    vec_each (argument, &export->arguments)
        for (int axis = 0; is_output(export, argument) && axis < argument->tensor.rank; axis++)
            text_printf(out, "    needs->%s_shape[%d] = job.shapes[%d][%d];\n", argument->name,
                        axis, index_of(export, argument), axis);
    text_add(out, "    return job.status;\n}\n");
}

static void write_launch(Text *out, const Export *export) {
    write_launch_head(out, export);
    write_job(out, export, true);
    int replacing = 0;
    vec_each (argument, &export->arguments)
        if (argument->replaces >= 0)
            text_printf(out, "    job.in_place %s %s == %s;\n", replacing++ ? "&=" : "=",
                        argument->name, export->arguments.items[argument->replaces].name);
    add_named(
        out, export,
        "    job.module = module;\n    job.scratch = scratch;\n"
        "    job.scratch_bytes = scratch_bytes;\n    job.stream = stream;\n"
        "    return module && module->handle ? EXPORT_dispatch(&job) : EXPORT_NOT_LOADED;\n}\n");
}

static void write_part(Text *out, const Export *export, const char *part, const char *ptx,
                       Bytes cubin) {
    if (starts_with(part, "summary")) {
        write_summary(out, export, cubin);
    } else if (starts_with(part, "counts")) {
        write_counts(out, export);
    } else if (starts_with(part, "declarations")) {
        write_declarations(out, export);
    } else if (starts_with(part, "walker")) {
        add_named(out, export, strstr(export_walker, "#ifndef"));
    } else if (starts_with(part, "tables")) {
        write_tables(out, export);
    } else if (starts_with(part, "variants")) {
        write_variants(out, export);
    } else if (starts_with(part, "images")) {
        write_cubin(out, export, cubin);
        write_ptx(out, export, ptx);
        write_constants(out, export);
    } else {
        write_measure(out, export);
        text_add(out, "\n");
        write_launch(out, export);
    }
}

void export_write(Text *out, const Export *export, const char *ptx, Bytes cubin) {
    static const char opening[] = "// >>> ", closing[] = "// <<<\n";
    const char *text = strstr(export_template, opening);
    for (const char *part; (part = strstr(text, opening));) {
        copy_named(out, export, text, part);
        write_part(out, export, part + strlen(opening), ptx, cubin);
        text = strstr(part, closing) + strlen(closing);
    }
    add_named(out, export, text);
}
