// Where each framework looks for the parts of CUDA that it compiles with, as data.
#ifndef MJIT_DOCTOR_FRAMEWORKS_FRAMEWORK_H
#define MJIT_DOCTOR_FRAMEWORKS_FRAMEWORK_H

#include "toolchain/component.h"

#define FRAMEWORK_NAMES "xla|tensorflow|keras|jax|torch|triton|numba|cupy|pyfr"

// A framework's version, as a number that compares. CUDA's are numbered by toolchain/release.h.
#define VERSION(major, minor, patch) ((major) * 1000000 + (minor) * 1000 + (patch))

// Where a component lies in NVIDIA's own layout, which is the one that frameworks expect.
typedef struct ToolkitPart {
    const char *folder;
    const char *files; // a pattern, in that folder, for all that must move with the component
} ToolkitPart;

extern const ToolkitPart toolkit_parts[COMPONENT_COUNT];

typedef enum Base {
    BASE_END,
    BASE_VARIABLE,      // the first that is set of the place's `variables`
    BASE_VARIABLE_LIST, // each folder in one
    BASE_XLA_FLAG,      // --xla_gpu_cuda_data_dir
    BASE_JAX_DATA_DIR,  // CUDA_ROOT, else NVIDIA's wheel, else that flag
    BASE_PACKAGES,      // each folder of sys.path
    BASE_PREFIX,        // sys.prefix
    BASE_CONDA,         // sys.prefix, if conda made it
    BASE_SYSTEM,        // the root folder
    BASE_LOADER,        // the folders that the system's loader searches
    BASE_HERE           // the working directory
} Base;

// What makes the framework stop searching at a place.
typedef enum Stop {
    STOP_AT_FILE,
    STOP_AT_FOLDER, // the file's folder, even an empty one
    STOP_IF_SET,    // nothing is checked
    STOP_IF_IT_RUNS // a program that does not is passed over in silence
} Stop;

typedef struct FrameworkPlace {
    Base base;
    // A glob pattern under the base. '@' is the major version of CUDA that the framework was built
    // for, and '%' is its major.minor.
    const char *pattern;
    Stop stop;
    const char *variables;
    int since, until;   // releases of the framework; `until` is the first without this place
    const char *unless; // variables, any of which makes the framework skip this place
} FrameworkPlace;

typedef enum Remedy {
    REMEDY_XLA_ROOT,    // a toolkit's root in XLA_FLAGS
    REMEDY_CUDA_HOME,   // a toolkit's root in CUDA_HOME
    REMEDY_FILE,        // the file in the need's `variable`
    REMEDY_LOADER_PATH, // its folder first on the loader's path
    REMEDY_XLA_SWITCH   // a flag that turns nvJitLink off, so that ptxas assembles
} Remedy;

// What a framework has a part make, which decides what the part has to fit.
typedef enum Product {
    MAKES_CUBIN,         // for exactly this GPU, and of no later major version than the driver
    MAKES_NEAREST_CUBIN, // for the newest target that it has, which runs within one generation
    MAKES_PTX,           // for any older target, and no newer than the linker or else the driver
    MAKES_EITHER         // a cubin if it knows the GPU, and PTX if not
} Product;

// Releases of a framework before `until` refuse a part that is newer than `cuda`.
typedef struct Ceiling {
    int until, cuda;
} Ceiling;

typedef struct Need {
    Component part;
    const FrameworkPlace *places; // ends with BASE_END
    Remedy remedy;
    const char *complaint; // the framework's words when the search finds nothing
    const char *variable;
    Product product;
    int since;                        // the first release of the framework with this need
    int opens_builtins_since;         // from this release, it opens those beside NVRTC itself
    const char *opens_builtins_in;    // unless null, only if NVRTC's path holds this
    int wants_cuda_path_until;        // earlier releases find it by CUDA_PATH, and not by PATH
    bool is_optional;                 // the framework does without, if its search finds nothing
    bool needs_runtime;               // libcudart has to be in the same toolkit
    const Ceiling *ceilings;          // in rising order, ending with a zeroed one
    int oldest;                       // the oldest CUDA release of the part that will do
    bool skips_bad_release;           // passes over a ptxas that is too old or known to miscompile
    const FrameworkPlace *substitute; // a part that serves instead
    enum { ANY_GPU, BEFORE_SPLIT, FROM_SPLIT } gpus; // Triton has two ptxas, for different GPUs
} Need;

enum { MAX_NEEDS = 4 };

// What a framework wants of the machine besides CUDA's compilers.
typedef enum Extra { EXTRA_NONE, EXTRA_C_COMPILER, EXTRA_CUDA_HEADERS } Extra;

// The requirements that install a framework for a GPU, by the release of CUDA that suits it.
typedef struct Builds {
    const char *old_cards; // for those that CUDA 13 dropped, if not the one for CUDA 12
    const char *twelve, *thirteen;
    const char *conda;
    const char *rivals;    // a pattern for the packages that have to go first
    const char *followers; // a pattern for those that are tied to its version
    bool bring_parts;      // installing one is also the way to get its parts
    bool are_in_own_index; // the usual index has only a build for the CPU
} Builds;

typedef struct Framework {
    const char *title;
    const char *asked_as;    // the names for --for that include it, if it is installed
    const char *assumed_as;  // those that include it when none of theirs is
    const char *package;     // a glob pattern for the name in its .dist-info folder
    const char *replaced_by; // a package that takes over when it is installed too
    // The CUDA release that it was built for follows `cuda_key` in this file's text or name.
    const char *cuda_file, *cuda_key;
    const char *root_variable; // overrides the remedy's own, so it is set too
    const char *trial;         // its name in trial/trial.py
    // The architectures of its own kernels follow `archs_key` in this file.
    const char *archs_file, *archs_key;
    int any_major_since; // from this release, it takes NVRTC of whichever major version it finds
    int takes_driver_13_since; // earlier releases call its new `_v2` functions wrongly, and crash
    int lacks_cuda_since;      // from this release, it has no build with CUDA for this system
    Extra extra;
    Builds builds;
    Need needs[MAX_NEEDS];
} Framework;

extern const Framework frameworks[];
extern const size_t framework_count;

#endif
