// A program, with the variants that calls have needed so far and the kernels that those share.
#ifndef MJIT_RUNTIME_PROGRAM_H
#define MJIT_RUNTIME_PROGRAM_H

#include "runtime/context.h"

typedef struct LoadedKernel {
    struct LoadedKernel *next;
    Digest key;
    Device *device;
    Code code;
} LoadedKernel;

// The program's constant arrays on one device.
typedef struct LoadedConstants {
    struct LoadedConstants *next;
    Device *device;
    char *data;
} LoadedConstants;

typedef enum Provenance { FROM_COMPILER, FROM_DISK, FROM_OTHER_VARIANT } Provenance;

typedef struct VariantKernel {
    const LoadedKernel *loaded;
    Provenance provenance;
} VariantKernel;

// How the wanted outputs depend on an input.
typedef struct InputUse {
    bool read, indexes;
    Size index_limit; // the shortest axis that its values index
} InputUse;

// All that is needed to run the calls that pass its guards. Once published it never changes.
typedef struct Variant {
    struct Variant *_Atomic next;
    Arena arena;
    mjit_program *program;
    Device *device;
    Arguments arguments; // of the call that it was made for, whose data is gone
    Shape *output_shapes;
    InputUse *input_uses;
    Executable executable;
    VariantKernel *kernels;
    ToolChoice tools;
    Timeline timeline;
    double compile_ms; // without the time spent only waiting for the driver
} Variant;

struct mjit_program {
    Link link;
    mjit_context *context;
    Arena arena;
    const Program *parsed;
    double parse_ms;
    _Atomic int references; // the caller's, and one for each of its prepared calls
    Link kept_calls;        // for mjit_enqueue, under the context's list lock
    struct Inference *_Atomic inferences;

    // Finding a variant takes no lock. Making one does.
    Variant *_Atomic variants;
    Mutex compile_lock;
    LoadedKernel *kernels;
    LoadedConstants *constants;
};

// ---- outputs.c ----

// Leaves in the graph the outputs that the tensors name, in their order. For the second, they must
// also have the types and shapes that the graph gives them.
bool graph_choose_outputs(Graph *graph, const mjit_tensor *outputs, int count);
bool graph_keep_outputs(Graph *graph, const mjit_tensor *outputs, int count);

// An output's name, type and shape in the call being compiled.
mjit_tensor graph_output_tensor(const Graph *graph, const Output *output);

// ---- inference.c ----

void program_forget_inferences(mjit_program *program);

// ---- variant.c ----

// The first variant that fits, made now if none does; `*made` says which. Null on failure.
const Variant *variant_for(mjit_program *program, Device *device, const Arguments *arguments,
                           Arena *arena, bool *made);

// For arguments like the variant's in all but addresses, scalars and aliases. Leaves their
// sizes in `values`.
bool variant_fits(const Variant *variant, const Arguments *arguments, int64_t *values);

void variant_free(Variant *variant);

// ---- report.c ----

// An item of a report's "stages".
void write_stage_time(Text *json, const StageTime *time);

// The member "steps", which is empty without `size_values`.
void write_steps(Text *json, const Executable *executable, const int64_t *size_values);

// ---- compile.c ----

// Fills in the variant's kernels. The compile lock is held.
bool variant_compile(Variant *variant, const Pipeline *pipeline);

#endif
