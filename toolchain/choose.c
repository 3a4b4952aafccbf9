// Choosing a set whose parts fit each other, the GPU and the driver:
//
//     the compiler has a target that the GPU runs, and emits PTX that the assembler takes;
//     the assembler knows the GPU, and is no major version ahead of the driver;
//     libnvvm reads the libdevice.
//
// Each part is the first candidate that fits, in the order of the search; one with a caveat is
// taken only if a second pass is needed. Nothing here logs: diagnose/ explains from the marks that
// this leaves on the candidates.
#include "toolchain/state.h"
#include "toolchain/tool/tool.h"

#include <string.h>

enum { ANY_PTX = 999 };

static const Component compiler_of[ROUTE_COUNT] = {
    [ROUTE_NVVM] = COMPONENT_LIBNVVM, [ROUTE_NVRTC] = COMPONENT_LIBNVRTC};
static const Component component_of[ASSEMBLER_COUNT] = {[ASSEMBLER_PTXAS] = COMPONENT_PTXAS,
                                                        [ASSEMBLER_NVJITLINK] =
                                                            COMPONENT_LIBNVJITLINK,
                                                        [ASSEMBLER_DRIVER] = COMPONENT_DRIVER};

// The user named its file, so nothing else may stand in for it.
static bool is_pinned(const Toolchain *toolchain, Component component) {
    return !toolchain->excluded[component] && override_of(component);
}

static bool fits(const Toolchain *toolchain, const Candidate *candidate, bool lenient) {
    return !candidate->misfit.code &&
           (!candidate->caveat.code || lenient || is_pinned(toolchain, candidate->component));
}

// ---- The assembler ----

bool takes_ptx_of(int cuda, const Candidate *compiler) {
    return !compiler || compiler->probe.cuda <= cuda ||
           compiler->probe.ptx <= release_max_ptx(cuda);
}

void judge_assembler(Toolchain *toolchain, Candidate *candidate) {
    const Probe *probe = &candidate->probe;
    int arch = toolchain->request.arch, driver = toolchain->request.driver_version;
    const char *code =
        probe->cuda < CUDA(11, 0) ? "ptxas-old-for-gpu" : unsupported_arch_code(arch);
    const char *fault = release_known_fault(probe->cuda, probe->patch, arch);
    candidate->misfit.code = candidate->caveat.code = NULL;
    if (!release_supports(probe->cuda, arch) || probe->lacks_arch == arch)
        object(&candidate->misfit, code, "%s sm_%d",
               strcmp(code, "gpu-dropped") ? "is too old for" : "no longer supports", arch);
    else if (driver && MAJOR_OF(probe->cuda) > MAJOR_OF(driver))
        object(&candidate->misfit, "cubin-too-new",
               "makes cubins that a driver for CUDA %d.%d cannot load", MAJOR_OF(driver),
               MINOR_OF(driver));
    else if (fault)
        object(&candidate->caveat, "ptxas-known-bad", "%s", fault);
}

static void set_assembler(ToolChoice *choice, Assembler assembler, const Candidate *tool,
                          int cuda) {
    choice->assembler = assembler;
    choice->assembler_tool = tool;
    choice->max_ptx = cuda ? release_max_ptx(cuda) : ANY_PTX;
    if (choice->compiler && choice->compiler->probe.ptx > choice->max_ptx)
        choice->max_ptx = choice->compiler->probe.ptx; // both are newer than the table
    int best = cuda ? release_best_arch(cuda, choice->arch) : 0;
    if (best)
        choice->arch = best;
}

static bool try_driver(Toolchain *toolchain, bool lenient, ToolChoice *choice) {
    const ToolRequest *request = &toolchain->request;
    int cuda = request->driver_version;
    if (request->goal == GOAL_CUBIN || toolchain->driver_jit.code ||
        (request->goal == GOAL_RUN && !cuda) || (cuda && !takes_ptx_of(cuda, choice->compiler)))
        return false;
    // The driver's JIT is the ptxas of the same release, and has the same faults.
    if (!lenient && release_known_fault(cuda, 0, request->arch))
        return false;
    set_assembler(choice, ASSEMBLER_DRIVER, NULL, cuda);
    return true;
}

static bool try_tool(Toolchain *toolchain, Assembler assembler, bool lenient, ToolChoice *choice) {
    usable_each (candidate, toolchain, component_of[assembler]) {
        judge_assembler(toolchain, candidate);
        if (fits(toolchain, candidate, lenient) &&
            takes_ptx_of(candidate->probe.cuda, choice->compiler)) {
            set_assembler(choice, assembler, candidate, candidate->probe.cuda);
            return true;
        }
    }
    return false;
}

// Returns 0, or the bits of the components that were tried in vain.
static unsigned choose_assembler(Toolchain *toolchain, ToolChoice *choice) {
    Assembler named = toolchain->request.assembler;
    if (toolchain->request.goal == GOAL_PTX && !named) {
        set_assembler(choice, ASSEMBLER_AUTO, NULL, 0);
        return 0;
    }
    unsigned tried = 0;
    for (int lenient = 0; lenient < 2; lenient++)
        for (Assembler assembler = ASSEMBLER_PTXAS; assembler < ASSEMBLER_COUNT; assembler++) {
            if (named && assembler != named)
                continue;
            if (assembler == ASSEMBLER_DRIVER ? try_driver(toolchain, lenient, choice)
                                              : try_tool(toolchain, assembler, lenient, choice))
                return 0;
            tried |= 1u << component_of[assembler];
            if (is_pinned(toolchain, component_of[assembler]))
                break;
        }
    return tried;
}

// ---- libdevice ----

// As in nvvm/lib64 and nvvm/libdevice, or lib and lib.
static bool installed_together(Toolchain *toolchain, const Candidate *libnvvm,
                               const Candidate *libdevice) {
    Arena *scratch = &toolchain->scratch;
    const char *root =
        path_join(scratch, path_parent(scratch, path_parent(scratch, libnvvm->path)), "");
    return starts_with(libdevice->path, root);
}

static void judge_libdevice(Toolchain *toolchain, Candidate *libdevice, Candidate *libnvvm,
                            bool lenient) {
    libdevice->misfit.code = libdevice->caveat.code = NULL;
    if (libdevice->probe.altered)
        object(&libdevice->caveat, "libdevice-unverified",
               "has the size of a known release but other contents, so it may be damaged");
    if (!libnvvm || libdevice->reader == libnvvm || libdevice->probe.cuda == libnvvm->probe.cuda ||
        installed_together(toolchain, libnvvm, libdevice))
        return;
    if (!lenient && !is_pinned(toolchain, COMPONENT_LIBDEVICE)) {
        object(&libdevice->caveat, faultless_code, "is not libnvvm's own");
        return;
    }
    Trial trial;
    Arena *arena = trial_begin(toolchain, &trial);
    Bytes bitcode;
    if (libdevice_read(libdevice, arena, &bitcode) && libnvvm_open(libnvvm, arena))
        libnvvm_try_libdevice(libnvvm, bitcode, arena);
    if (trial_end(toolchain, &trial, &libdevice->misfit))
        libdevice->reader = libnvvm;
    else
        libdevice->misfit.code = "libdevice-mismatch";
}

static bool choose_libdevice(Toolchain *toolchain, Candidate *libnvvm, ToolChoice *choice) {
    for (int lenient = 0; lenient < 2; lenient++)
        usable_each (candidate, toolchain, COMPONENT_LIBDEVICE) {
            judge_libdevice(toolchain, candidate, libnvvm, lenient);
            if (fits(toolchain, candidate, lenient)) {
                choice->libdevice = candidate;
                return true;
            }
        }
    return !libnvvm && !toolchain->no_builtin_math && !is_pinned(toolchain, COMPONENT_LIBDEVICE);
}

// ---- The route ----

void judge_compiler(Toolchain *toolchain, Candidate *candidate) {
    int arch = toolchain->request.arch, best = release_best_arch(candidate->probe.cuda, arch);
    candidate->misfit.code = candidate->caveat.code = NULL;
    if (!best)
        object(&candidate->misfit, "gpu-dropped", "no longer supports sm_%d", arch);
    else if (best < arch && release_first_for(arch))
        object(&candidate->caveat, faultless_code, "knows no GPU newer than sm_%d", best);
    else if (candidate->probe.lacks_cubin)
        object(&candidate->caveat, faultless_code, "is stale");
}

// Returns the bits of what is lacking. All are looked for, so that all can be reported at once.
static unsigned complete_set(Toolchain *toolchain, Route route, Candidate *compiler,
                             ToolChoice *choice) {
    const ToolRequest *request = &toolchain->request;
    *choice = (ToolChoice){*request, route, .arch = request->arch, .cubin_arch = request->arch,
                           .compiler = compiler};
    unsigned lacking = choose_assembler(toolchain, choice);
    if (compiler)
        choice->arch = release_best_arch(compiler->probe.cuda, choice->arch);
    if (route == ROUTE_NVVM) {
        choice->nvvm_ir_major = compiler->probe.ir_major;
        choice->nvvm_ir_minor = compiler->probe.ir_minor;
        choice->nvvm_debug_major = compiler->probe.debug_major;
        choice->nvvm_debug_minor = compiler->probe.debug_minor;
        choice->nvvm_data_layout = libnvvm_data_layout(compiler);
    }
    // NVRTC holds a libdevice of its own.
    if (request->needs_math && route != ROUTE_NVRTC &&
        !choose_libdevice(toolchain, compiler, choice))
        lacking |= ONLY(LIBDEVICE);
    return lacking;
}

static unsigned choose_with_compiler(Toolchain *toolchain, Route route, ToolChoice *choice) {
    ToolChoice plain = {.arch = toolchain->request.arch};
    unsigned no_assembler = choose_assembler(toolchain, &plain), lacking = 0;
    for (int lenient = 0; lenient < 2 && !lacking; lenient++)
        usable_each (compiler, toolchain, compiler_of[route]) {
            judge_compiler(toolchain, compiler);
            if (!fits(toolchain, compiler, lenient))
                continue;
            unsigned missing = complete_set(toolchain, route, compiler, choice);
            if (!missing)
                return 0;
            if (no_assembler || missing == ONLY(LIBDEVICE))
                lacking = missing;
            else
                object(&compiler->misfit, "ptx-too-new", "emits PTX %d.%d, which is too new for %s",
                       compiler->probe.ptx / 10, compiler->probe.ptx % 10,
                       plain.assembler_tool
                           ? candidate_title(&toolchain->scratch, plain.assembler_tool)
                           : "the driver");
        }
    return lacking ? lacking : no_assembler | 1u << compiler_of[route];
}

static Digest identify_set(const ToolChoice *choice) {
    const Candidate *parts[] = {choice->compiler, choice->libdevice, choice->assembler_tool};
    Digest facts[COUNT_OF(parts) + 2] = {
        {choice->route << 8 | choice->assembler, (uint64_t)choice->max_ptx},
        {(uint64_t)choice->arch, (uint64_t)choice->cubin_arch}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            facts[2 + i] = parts[i]->identity;
    return digest_bytes(facts, sizeof facts);
}

static void keep(Toolchain *toolchain, const Candidate *candidate) {
    if (candidate)
        toolchain->searches[candidate->component].chosen = candidate;
}

static bool any_pinned(const Toolchain *toolchain, unsigned components) {
    for (Component component = 0; component < COMPONENT_DRIVER; component++)
        if (components >> component & 1 && is_pinned(toolchain, component))
            return true;
    return false;
}

bool choose_set(Toolchain *toolchain, const ToolRequest *request, ToolChoice *choice,
                unsigned *lacking) {
    toolchain->request = *request;
    *lacking = 0;
    for (Route route = ROUTE_LLVM; route < ROUTE_COUNT; route++) {
        if (request->route ? route != request->route
                           : route == ROUTE_LLVM && toolchain->options.lacks_llvm)
            continue;
        unsigned missing = route == ROUTE_LLVM ? complete_set(toolchain, route, NULL, choice)
                                               : choose_with_compiler(toolchain, route, choice);
        if (!missing) {
            choice->identity = identify_set(choice);
            keep(toolchain, choice->compiler);
            keep(toolchain, choice->libdevice);
            keep(toolchain, choice->assembler_tool);
            return !failed(&toolchain->error);
        }
        *lacking |= missing;
        // LLVM emits older PTX than the others, so they cannot make up for an assembler.
        if (any_pinned(toolchain, missing) || (route == ROUTE_LLVM && missing != ONLY(LIBDEVICE)))
            break;
    }
    return false;
}
