// Each function of LLVM's that mjit calls is defined here as a jump through a pointer, which is
// filled in from the first LLVM-C.dll that will do. The build lists them in llvm_functions.inc.
#include "codegen/route/llvm/binding.h"

#include "support/system/library.h"
#include "support/system/thread.h"
#include "toolchain/find/search.h"
#include "toolchain/tool/tool.h"

#include <llvm-c/Core.h>
#include <stdio.h>

#define X(name)                                        \
    __attribute__((used)) static void *address_##name; \
    __asm__(".text\n.globl " #name "\n" #name ": jmp *address_" #name "(%rip)");
#include <llvm_functions.inc>
#undef X

static const struct Function {
    const char *name;
    void **address;
} functions[] = {
#define X(name) {#name, &address_##name},
#include <llvm_functions.inc>
#undef X
};

enum { OLDEST_LLVM = 19 };

static const char file_name[] = "LLVM-C.dll", variable[] = "MJIT_LIBLLVM";

// It stays open, and serves every context.
static struct {
    bool is_bound, has_nvptx;
    int major;
    char version[32];
    char problem[1024]; // with the first file that would not do
} llvm = {.version = "none"};

static const char *bind_functions(Arena *arena, void *library) {
    void (*get_version)(unsigned *, unsigned *, unsigned *) =
        loader_symbol(library, "LLVMGetVersion");
    unsigned major = 0, minor = 0, patch = 0;
    if (get_version)
        get_version(&major, &minor, &patch);
    if (major < OLDEST_LLVM)
        return arena_printf(arena, "is not LLVM %d or later", OLDEST_LLVM);
    bool has_nvptx = true;
    for (const struct Function *function = functions; function < functions + COUNT_OF(functions);
         function++) {
        *function->address = loader_symbol(library, function->name);
        if (!*function->address && !strstr(function->name, "NVPTX"))
            return arena_printf(arena, "has no function %s", function->name);
        has_nvptx &= *function->address != NULL;
    }
    llvm.is_bound = true;
    llvm.has_nvptx = has_nvptx;
    llvm.major = (int)major;
    snprintf(llvm.version, sizeof llvm.version, "%u.%u.%u", major, minor, patch);
    return NULL;
}

static void try_file(Arena *arena, const char *path) {
    const char *problem = binary_problem(arena, path, FORM_LIBRARY);
    void *library = problem ? NULL : loader_open(path);
    if (!problem)
        problem = library ? bind_functions(arena, library)
                          : arena_printf(arena, "cannot be loaded: %s", loader_error(arena));
    if (problem && library)
        loader_close(library);
    if (problem && !*llvm.problem)
        snprintf(llvm.problem, sizeof llvm.problem, "%s %s", path, problem);
}

// Beside mjit.dll, in the active conda environment, where LLVM's installer puts it, and on PATH.
static Paths places_to_look(Arena *arena) {
    static const char *const below[][2] = {
        {"CONDA_PREFIX", "Library/bin"}, {"ProgramFiles", "LLVM/bin"}, {"PATH", ""}};
    Paths folders = {0};
    char own[PATH_BYTES];
    if (loader_path_of(file_name, own))
        vec_push(arena, &folders, path_parent(arena, own));
    for (size_t i = 0; i < COUNT_OF(below); i++) {
        Paths entries = path_split_list(arena, variable_value(below[i][0]));
        vec_each (entry, &entries)
            if (path_is_absolute(*entry))
                path_expand(arena, *entry, below[i][1], &folders);
    }
    return folders;
}

static void find_llvm(void) {
    Error error = {0};
    Arena arena = {.error = &error};
    const char *named = variable_value(variable);
    Paths folders = named ? (Paths){0} : places_to_look(&arena);
    if (named)
        try_file(&arena, path_is_folder(named) ? path_join(&arena, named, file_name) : named);
    vec_each (folder, &folders)
        if (!llvm.is_bound && path_exists(path_join(&arena, *folder, file_name)))
            try_file(&arena, path_join(&arena, *folder, file_name));
    arena_free(&arena);
}

bool route_has_llvm(void) {
    static Once sought = ONCE_READY;
    run_once(&sought, find_llvm);
    return llvm.is_bound;
}

static bool fail_for(Error *error, const char *user) {
    fail(error, MJIT_ERROR_TOOLCHAIN, "llvm-missing", "%s needs LLVM, and %s", user,
         *llvm.problem ? llvm.problem : "no LLVM-C.dll was found");
    if (variable_value(variable))
        error_set_fix(error, "have %s name the %s of LLVM %d or later, or unset it", variable,
                      file_name, OLDEST_LLVM);
    error_set_fix(error, "winget install LLVM.LLVM");
    return false;
}

bool route_require_llvm(Error *error) {
    if (!route_has_llvm())
        return fail_for(error, "the llvm route");
    if (llvm.has_nvptx)
        return true;
    fail(error, MJIT_ERROR_TOOLCHAIN, "llvm-missing",
         "the llvm route needs LLVM's target NVPTX, which this LLVM %s was built without",
         llvm.version);
    error_set_fix(error, "take the nvvm or the nvrtc route");
    return false;
}

bool llvm_require_for_cpu(Error *error) {
    return route_has_llvm() || fail_for(error, "the CPU device");
}

const char *route_llvm_version(void) {
    route_has_llvm();
    return llvm.version;
}

int llvm_major_version(void) {
    return route_has_llvm() ? llvm.major : OLDEST_LLVM;
}

// Windows' way of calling, in ELF: ORC links COFF only if its sections happen to lie in order.
char *llvm_host_triple(void) {
    return LLVMCreateMessage("x86_64-pc-windows-msvc-elf");
}
