// The LLVM route: builds a kernel for NVPTX, links its maths, tidies it and generates PTX. The
// passes are few, since the schedule has made the decisions and ptxas optimises what is left.
#include "codegen/route/llvm/module.h"
#include "codegen/route/ptx.h"
#include "support/clock.h"
#include "support/system/thread.h"

#include <llvm-c/Target.h>
#include <stdio.h>
#include <string.h>

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };

// LLVM exits on a PTX version too low for the target, and only warns of a target it does not know.
// No version is below 7.0, that of CUDA 11.0 and of tanh.approx.
typedef struct Architecture {
    int arch, ptx_version, since_llvm;
} Architecture;
static const Architecture architectures[] = {
    {50, 70, 19},  {52, 70, 19},  {53, 70, 19},  {60, 70, 19}, {61, 70, 19},
    {62, 70, 19},  {70, 70, 19},  {72, 70, 19},  {75, 70, 19}, {80, 70, 19},
    {86, 71, 19},  {87, 74, 19},  {89, 78, 19},  {90, 78, 19}, {100, 86, 20},
    {103, 88, 21}, {110, 90, 22}, {120, 87, 20}, {121, 88, 21}};

static Architecture architecture_for(int arch) {
    Architecture best = {0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].arch <= arch && architectures[i].since_llvm <= llvm_major_version())
            best = architectures[i];
    return best;
}

int route_llvm_arch(int arch) {
    return architecture_for(arch).arch;
}

int route_llvm_ptx_version(int arch) {
    return architecture_for(arch).ptx_version;
}

static void start_nvptx(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

// Instructions. A loaded vector is the structure that its load returned. A PACK has no value, as
// its users read its operands.

static LLVMValueRef lane_of(Module *module, Value vector, int lane) {
    Value source = lane_source(module->kernel, vector, lane);
    const Instruction *instruction = &module->kernel->code.items[source];
    if (instruction->lanes == 1)
        return module->values[source];
    if (instruction->opcode == K_CONSTANT)
        return llvm_integer(module, instruction->type, 1, instruction->number);
    return LLVMBuildExtractValue(module->builder, module->values[source], lane, "");
}

// Shared addresses have 32 bits, and are computed in as many.
static LLVMValueRef address_of(Module *module, const Instruction *access) {
    if (!(access->flags & ACCESS_SHARED))
        return llvm_element_address(module, access);
    LLVMBuilderRef builder = module->builder;
    LLVMTypeRef word = llvm_type(module, MJIT_U32, 1);
    int bytes = type_bytes(access_element_type(module->kernel, access));
    LLVMValueRef offset = module->values[access->operands[ACCESS_OFFSET]];
    offset = LLVMBuildMul(builder, LLVMBuildIntCast2(builder, offset, word, true, ""),
                          llvm_integer(module, MJIT_U32, 1, bytes), "");
    return LLVMBuildAdd(builder, LLVMBuildPtrToInt(builder, module->shared[access->ref], word, ""),
                        offset, "");
}

static LLVMValueRef input_register(Module *module, const Instruction *user, PtxInput input) {
    if (!input.value)
        return address_of(module, user);
    return LLVMBuildZExtOrBitCast(module->builder, lane_of(module, input.value, input.lane),
                                  llvm_type(module, input.type, 1), "");
}

static LLVMValueRef build_ptx(Module *module, const Instruction *instruction, const Ptx *ptx) {
    LLVMValueRef inputs[COUNT_OF(ptx->inputs)];
    LLVMTypeRef types[COUNT_OF(ptx->inputs)];
    for (int i = 0; i < ptx->input_count; i++) {
        inputs[i] = input_register(module, instruction, ptx->inputs[i]);
        types[i] = LLVMTypeOf(inputs[i]);
    }
    LLVMTypeRef result = ptx->outputs ? llvm_type(module, ptx->output_type, 1)
                                      : LLVMVoidTypeInContext(module->context);
    if (ptx->outputs > 1)
        result = LLVMStructTypeInContext(
            module->context, (LLVMTypeRef[]){result, result, result, result}, ptx->outputs, false);
    LLVMTypeRef type = LLVMFunctionType(result, types, ptx->input_count, false);
    PtxConstraints constraints = ptx_constraints(ptx);
    LLVMValueRef assembly = LLVMGetInlineAsm(type, ptx->text, strlen(ptx->text), constraints.text,
                                             strlen(constraints.text), ptx->effect != PTX_PURE,
                                             false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call =
        LLVMBuildCall2(module->builder, type, assembly, inputs, ptx->input_count, "");

    static const char *const pure[] = {"nounwind", "willreturn", "memory", NULL}; // memory(none)
    static const char *const pinned[] = {"nounwind", "convergent", NULL};
    for (const char *const *name = ptx->effect == PTX_PURE ? pure : pinned; *name; name++)
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 llvm_attribute(module, *name, 0));
    if (ptx->outputs != 1)
        return call;
    if (instruction->type == MJIT_BOOL)
        return LLVMBuildIsNotNull(module->builder, call, "");
    return LLVMBuildTruncOrBitCast(module->builder, call, llvm_type(module, instruction->type, 1),
                                   "");
}

static LLVMValueRef special_register(Module *module, const char *intrinsic, uint64_t limit) {
    LLVMValueRef value = llvm_call(module, llvm_intrinsic(module, intrinsic, NULL, 0), NULL);
    LLVMMetadataRef range[] = {LLVMValueAsMetadata(llvm_integer(module, MJIT_I32, 1, 0)),
                               LLVMValueAsMetadata(llvm_integer(module, MJIT_I32, 1, limit))};
    LLVMSetMetadata(
        value, LLVMGetMDKindIDInContext(module->context, "range", strlen("range")),
        LLVMMetadataAsValue(module->context, LLVMMDNodeInContext2(module->context, range, 2)));
    return value;
}

static LLVMValueRef build_math(Module *module, const Instruction *instruction) {
    char name[sizeof "__nv_" + sizeof(MathName)];
    snprintf(name, sizeof name, "__nv_%s", math_name(instruction->ref, instruction->type).text);
    LLVMValueRef arguments[] = {module->values[instruction->operands[0]],
                                module->values[instruction->operands[1]]};
    return llvm_call_math(module, name, arguments, op_info(instruction->ref)->arity);
}

static LLVMValueRef gpu_instruction(Module *module, Value value) {
    const Instruction *instruction = &module->kernel->code.items[value];
    PtxDialect dialect = {route_llvm_arch(module->options->target->arch), .predicate_inputs = true};
    Ptx ptx;
    if (ptx_for(module->arena, module->kernel, dialect, value, &ptx))
        return build_ptx(module, instruction, &ptx);
    switch (instruction->opcode) {
    case K_THREAD:
        return special_register(module, "llvm.nvvm.read.ptx.sreg.tid.x", module->kernel->threads);
    case K_MATH:
        return build_math(module, instruction);
    case K_SHARED_PLACE:
        return address_of(
            module, &(Instruction){.flags = ACCESS_SHARED, .operands = {instruction->operands[0]}});
    case K_PACK:
        return LLVMGetPoison(llvm_type(module, instruction->type, instruction->lanes));
    case K_EXTRACT:
        return lane_of(module, instruction->operands[0], (int)instruction->number);
    default:
        return NULL;
    }
}

// The function.

static LLVMValueRef add_shared_array(Module *module, const SharedArray *array, uint32_t index) {
    char name[32];
    snprintf(name, sizeof name, "shared%u", index);
    bool is_dynamic = kernel_dynamic_bytes(module->kernel);
    LLVMTypeRef type = llvm_shared_type(module, is_dynamic ? &(SharedArray){MJIT_U8, 0} : array);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(module->module, type, name, SHARED_SPACE);
    LLVMSetAlignment(global, (unsigned)kernel_shared_alignment(module->kernel));
    if (is_dynamic)
        return global;
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetInitializer(global, LLVMGetUndef(type));
    return global;
}

static bool build_function(Module *module) {
    const Kernel *kernel = module->kernel;
    LLVMTypeRef *types = arena_new(module->arena, LLVMTypeRef, kernel->parameters.count + 1);
    if (!types)
        return false;
    for (uint32_t i = 0; i < kernel->parameters.count; i++)
        types[i] = parameter_is_array(&kernel->parameters.items[i])
                       ? LLVMPointerTypeInContext(module->context, GLOBAL_SPACE)
                       : llvm_type(module, MJIT_U64, 1);
    module_add_function(module, types, kernel->parameters.count);
    LLVMSetFunctionCallConv(module->function, LLVMPTXKernelCallConv);
    LLVMGetParams(module->function, module->parameters);
    for (uint32_t i = 0; i < kernel->shared.count; i++)
        module->shared[i] = add_shared_array(module, &kernel->shared.items[i], i);
    module->block = special_register(module, "llvm.nvvm.read.ptx.sreg.ctaid.x", INT32_MAX);
    if (!module_build_code(module, gpu_instruction))
        return false;
    LLVMBuildRetVoid(module->builder);
    return module_built(module);
}

// The text.

// The launch bounds are added as text, since each version of LLVM has another way to state them,
// and 19 has none for a cluster's size.
static void add_launch_directives(Text *out, const Kernel *kernel) {
    text_add(out, ".pragma \"nounroll\";\n"); // the schedule has unrolled all that pays
    text_printf(out, ".reqntid %d, 1, 1\n", kernel->threads);
    if (kernel->min_blocks) // ptxas keeps to few enough registers for this occupancy
        text_printf(out, ".minnctapersm %d\n", kernel->min_blocks);
    if (kernel->cluster > 1)
        text_printf(out, ".explicitcluster\n.reqnctapercluster %d, 1, 1\n", kernel->cluster);
}

// Adds the directives before the entry's body, and drops the comments around inline PTX.
static const char *finish_ptx(Module *module, const char *ptx) {
    Text out = {.arena = module->arena};
    const char *entry = strstr(ptx, ".entry ");
    const char *body = entry ? strstr(entry, "\n{") : NULL;
    if (!body) {
        module_fail(module, "LLVM's PTX has no entry", ptx);
        return NULL;
    }
    for (const char *line = ptx, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        end += *end != 0;
        if (line == body + 1)
            add_launch_directives(&out, module->kernel);
        if (!starts_with(line, "\t// begin inline asm") &&
            !starts_with(line, "\t// end inline asm"))
            text_append(&out, line, end - line);
    }
    module_stage_done(module, "ptx");
    return failed(module->arena->error) ? NULL : text_string(&out);
}

// The branches on __nvvm_reflect are removed from library functions before those are inlined, so it
// is done once and not for each copy.
static const char *passes_for(const Kernel *kernel) {
    if (!route_needs_math(kernel))
        return "function(sroa,early-cse,simplifycfg)";
    return "function(sroa,early-cse,simplifycfg),always-inline,globaldce";
}

bool module_open_for_gpu(Module *module, const char *suffix, int least_ptx) {
    if (!route_require_llvm(module->arena->error))
        return false;
    int arch = module->options->target->arch;
    Architecture architecture = architecture_for(arch);
    if (!architecture.arch)
        return fail(module->arena->error, MJIT_ERROR_TOOLCHAIN, "gpu-too-old",
                    "sm_%d is older than sm_%d, the oldest GPU that mjit compiles for", arch,
                    architectures[0].arch);
    static Once started = ONCE_READY;
    run_once(&started, start_nvptx);

    char processor[16], features[16];
    snprintf(processor, sizeof processor, "sm_%d%s", architecture.arch, suffix);
    snprintf(features, sizeof features, "+ptx%d",
             least_ptx > architecture.ptx_version ? least_ptx : architecture.ptx_version);

    return module_open(module, &(Machine){"nvptx64-nvidia-cuda", processor, features});
}

const char *route_llvm_ptx(Arena *arena, const Kernel *kernel, const RouteOptions *options) {
    Module module = {arena, kernel, options, .stage_start = clock_ms()};
    Bytes raw = {0};
    bool done = module_open_for_gpu(&module, "", 0) && build_function(&module) &&
                module_link_math(&module, route_llvm_arch(options->target->arch)) &&
                module_optimise(&module, passes_for(kernel)) && module_check_calls(&module) &&
                module_emit(&module, LLVMAssemblyFile, &raw);
    const char *ptx = done ? finish_ptx(&module, raw.data) : NULL;
    module_close(&module);
    return ptx;
}
