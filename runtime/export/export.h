// Ahead of time: a program as one C file that needs only the driver.
//
// signature.c turns the given inputs into the parameters of a C function, cover.c compiles
// variants until their guards take in every size, and write.c puts them into template.c.
#ifndef MJIT_RUNTIME_EXPORT_EXPORT_H
#define MJIT_RUNTIME_EXPORT_EXPORT_H

#include "runtime/program.h"

enum { NO_DIM = -1, MAX_EXPORTED_DIMS = 32 };

// A size that the exported function takes.
typedef struct ExportDim {
    const char *name;
    int64_t given;
} ExportDim;

// An input or an output. Arrays are in C order, and their `tensor` has no address.
typedef struct ExportArgument {
    mjit_tensor tensor;
    const char *name;   // in C
    int dims[MAX_RANK]; // of an input: the dim on each axis, or NO_DIM for a literal size
    int value;          // the dim that this scalar binds, or NO_DIM
    int replaces;       // of an output: the input whose memory it may have, or -1
} ExportArgument;

typedef struct ExportVariant {
    Executable executable;
    Shape *output_shapes;
    uint32_t *kernels; // where each of the executable's is among the export's
    bool in_place;     // every output that may replace an input does
} ExportVariant;

typedef struct Export {
    Arena *arena;
    const Program *program;
    const char *name;
    VEC(ExportDim) dims;
    VEC(ExportArgument) arguments;
    int input_count, output_count;
    Strings names; // taken in the function's scope

    VEC(ExportVariant) variants; // in the order in which a call tries them
    Executable joint;            // has only a target, and the kernels of all variants
    bool is_partial;             // the search for general variants was cut short
} Export;

// `name` starts every name in the file; null takes that of the program's file.
bool export_program(Pipeline *pipeline, const mjit_program *program, const Arguments *inputs,
                    const char *name, Bytes *file);

// ---- Its steps ----

// Starts an export whose arena, program and name are set. `graph` is the program elaborated for
// these inputs.
bool export_find_signature(Export *export, const mjit_tensor *inputs, int count,
                           const Graph *graph);

bool export_cover(Export *export, const Pipeline *pipeline);

// Both hold the export's kernels. The cubin may be empty.
void export_write(Text *out, const Export *export, const char *ptx, Bytes cubin);

// ---- Shared by the writers ----

const char *export_c_type(Type type);

// Defines NAME_variant_INDEX.
void export_write_variant(Text *out, const Export *export, uint32_t index);

#endif
