// What the LLVM route promises besides values: the PTX it writes, and how it fails.
#include "tests/route/cases.h"

#include "tests/harness/shell.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <pthread.h>
#include <stdlib.h>

static Case self;

static void close_case(void) {
    case_close(&self);
}

TestSuite(route_llvm, .fini = close_case);

static const char *ptx_with(RouteOptions options) {
    options.target = &self.bench.target;
    return route_llvm_ptx(&self.bench.arena, &self.bench.kernel, &options);
}

static const char *ptx_of(CaseKind kind, int arch) {
    case_close(&self);
    case_open(&self, kind, target_gpu(arch, 0));
    const char *ptx = ptx_with((RouteOptions){0});
    assert_succeeded(&self.bench);
    return ptx;
}

#define expect_lacks(text, part) cr_expect_not(strstr(text, part), "found \"%s\"", part)

Test(route_llvm, says_what_the_schedule_chose) {
    static const char *const parts[] = {".version 7.8",
                                        ".reqntid 128, 1, 1",
                                        ".minnctapersm 2",
                                        ".reqnctapercluster 4, 1, 1",
                                        " ld.global.nc.v4.u32",
                                        "\tst.global.v2.u32",
                                        "+-5]",
                                        "ld.shared::cluster.f32",
                                        "ld.acquire.gpu.global",
                                        "st.release.gpu.global",
                                        "atom.acq_rel.gpu.global",
                                        "cvt.rn.bf16x2.f32"};
    const char *ptx = ptx_of(CASE_STRUCTURE, 90);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        expect_contains(ptx, parts[i]);
    expect_lacks(ptx, ".local");
    expect_lacks(ptx, "cvta");
    expect_lacks(ptx, "cvt.rn.bf16.f32");
}

Test(route_llvm, rounds_as_written) {
    static const char *const loose[] = {"\tadd.f", "\tsub.f", "\tmul.f",
                                        ".approx", ".full",   ".ftz"};
    const char *ptx = ptx_of(CASE_ARITHMETIC, 80);
    for (size_t i = 0; i < COUNT_OF(loose); i++)
        expect_lacks(ptx, loose[i]);
    expect_contains(ptx, "max.NaN.f32");
    expect_contains(ptx, "sqrt.rn.f32");
}

Test(route_llvm, compiles_for_every_architecture_without_exiting) {
    for (int arch = 50, last = 0; arch <= 130; last = route_llvm_arch(arch++)) {
        int chosen = route_llvm_arch(arch), version = route_llvm_ptx_version(arch);
        cr_assert(chosen >= 50 && chosen <= arch);
        if (chosen == last)
            continue;
        const char *ptx = ptx_of(CASE_STRUCTURE, arch);
        expect_contains(ptx, arena_printf(&self.bench.arena, ".version %d.%d\n.target sm_%d\n",
                                          version / 10, version % 10, chosen));
    }
    self.bench.target.arch = 35;
    cr_expect_null(ptx_with((RouteOptions){0}));
    cr_expect_str_eq(self.bench.error.code, "gpu-too-old");
}

Test(route_llvm, calls_library_functions_only_when_there_are_many) {
    if (!route_builtin_math())
        cr_skip_test("this build has no built-in maths");
    expect_lacks(ptx_of(CASE_MATH_F32, 90), "call");
    expect_contains(ptx_of(CASE_MATH_BOTH, 90), "__nv_sinf(");
}

Test(route_llvm, gives_origins_as_lines) {
    expect_lacks(ptx_of(CASE_ARITHMETIC, 90), ".loc");
    const char *ptx = ptx_with((RouteOptions){.origin_lines = true});
    expect_contains(ptx, ".loc\t1 100 0");
    expect_lacks(ptx, ", debug");
}

// A libdevice of our own.

static void open_exp(void) {
    Builder *builder = workbench_open(&self.bench, target_gpu(86, 0), MATH_EXACT, 1, 32);
    uint32_t input = workbench_input(&self.bench, MJIT_F32, 32),
             output = workbench_output(&self.bench, MJIT_F32, 32);
    Value thread = build(builder, (Instruction){K_THREAD});
    Value x = workbench_load(&self.bench, input, thread, 0);
    workbench_store(&self.bench, output, thread,
                    build(builder, (Instruction){K_MATH, .ref = OP_EXP, .operands = {x}}), 0);
}

static Bytes bitcode_of(const char *text) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module;
    char *message = NULL;
    LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
    cr_assert_not(LLVMParseIRInContext(context, source, &module, &message), "%s", message);
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    size_t size = LLVMGetBufferSize(buffer);
    Bytes bitcode = {arena_copy(&self.bench.arena, LLVMGetBufferStart(buffer), size), size};
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return bitcode;
}

static void note_stage(void *stages, const char *stage, double milliseconds) {
    text_printf(stages, "%s%s ", stage, milliseconds >= 0 ? "" : "?");
}

Test(route_llvm, answers_reflection_and_reports_each_stage) {
    open_exp();
    Bytes libdevice = bitcode_of("@arch = private constant [12 x i8] c\"__CUDA_ARCH\\00\"\n"
                                 "@ftz = private constant [11 x i8] c\"__CUDA_FTZ\\00\"\n"
                                 "@sqrt = private constant [17 x i8] c\"__CUDA_PREC_SQRT\\00\"\n"
                                 "declare i32 @__nvvm_reflect(ptr)\n"
                                 "define float @__nv_unused(float %x) { ret float %x }\n"
                                 "define float @__nv_expf(float %x) alwaysinline {\n"
                                 "  %arch = call i32 @__nvvm_reflect(ptr @arch)\n"
                                 "  %ftz = call i32 @__nvvm_reflect(ptr @ftz)\n"
                                 "  %sqrt = call i32 @__nvvm_reflect(ptr @sqrt)\n"
                                 "  %sum = add i32 %arch, %sqrt\n  %all = sub i32 %sum, %ftz\n"
                                 "  %result = sitofp i32 %all to float\n  ret float %result\n}\n");
    Text built = {&self.bench.arena}, linked = built, stages = built;
    cr_assert(ptx_with((RouteOptions){.libdevice = libdevice,
                                      .llvm = &built,
                                      .llvm_linked = &linked,
                                      .stage_done = note_stage,
                                      .user = &stages}));
    expect_contains(text_string(&built), "declare float @__nv_expf");
    expect_contains(text_string(&linked), "float 8.610000e+02");
    expect_lacks(text_string(&linked), "__nv_");
    cr_expect_str_eq(text_string(&stages), "llvm link optimise ptx ");
}

Test(route_llvm, refuses_a_libdevice_that_it_cannot_use) {
    open_exp();
    Bytes whole = bitcode_of("define float @__nv_expf(float %x) { ret float %x }");
    const Bytes broken[] = {
        {"", 0},
        {"not bitcode, but text...", 24},
        {whole.data, whole.size / 8 * 4},
        bitcode_of("define float @__nv_logf(float %x) { ret float %x }"),
        bitcode_of("declare float @llvm.exp.f32(float)\n" // which would end the process
                   "define float @__nv_expf(float %x) {\n"
                   "  %y = call float @llvm.exp.f32(float %x)\n  ret float %y\n}")};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        cr_expect_null(ptx_with((RouteOptions){.libdevice = broken[i]}));
        cr_expect_str_eq(self.bench.error.code, "libdevice-corrupt");
        error_clear(&self.bench.error);
    }
    cr_expect(ptx_with((RouteOptions){.libdevice = whole}));
}

// Every route.

static bool compile(Arena *arena, int route) {
    const Kernel *kernel = &self.bench.kernel;
    RouteOptions options = {&self.bench.target};
    Bytes object;
    if (route == ROUTE_AUTO)
        return route_cpu_object(arena, kernel, &options, &object);
    return route == ROUTE_LLVM   ? route_llvm_ptx(arena, kernel, &options)
           : route == ROUTE_NVVM ? route_nvvm_text(arena, kernel, &options, (NvvmVersion){2})
                                 : route_cuda_text(arena, kernel, &options);
}

static void open_for(int route) {
    case_close(&self);
    case_open(&self, CASE_STRUCTURE, route == ROUTE_AUTO ? target_cpu(1, 1) : target_gpu(90, 0));
}

static void *fail_after(void *allowed, void *block, size_t bytes) {
    if (!bytes)
        free(block);
    return bytes && (*(int *)allowed)-- ? realloc(block, bytes) : NULL;
}

Test(route_llvm, every_route_survives_each_failed_allocation) {
    for (int route = ROUTE_AUTO; route < ROUTE_COUNT; route++) {
        open_for(route);
        for (int failing = 0, allowed = -1; allowed < 0; failing++) {
            allowed = failing;
            Error error = {0};
            Arena arena = {&error, {fail_after, &allowed}};
            bool compiled = compile(&arena, route);
            cr_assert_eq(compiled, allowed >= 0);
            cr_assert_eq(error.status, compiled ? MJIT_OK : MJIT_ERROR_MEMORY);
            arena_free(&arena);
        }
    }
}

static void *compile_on_thread(void *route) {
    Error error = {0};
    Arena arena = {&error};
    bool compiled = compile(&arena, *(int *)route);
    arena_free(&arena);
    return compiled ? route : NULL;
}

Test(route_llvm, starts_and_compiles_on_several_threads) {
    for (int route = ROUTE_AUTO; route <= ROUTE_LLVM; route++) {
        open_for(route);
        pthread_t threads[3];
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            cr_assert_not(pthread_create(&threads[i], NULL, compile_on_thread, &route));
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            void *result = NULL;
            pthread_join(threads[i], &result);
            cr_expect(result);
        }
    }
}

Test(route_llvm, reports_an_object_that_does_not_load) {
    open_for(ROUTE_AUTO);
    CpuCode *code = cpu_code_new(&self.bench.arena);
    cr_expect_null(cpu_code_load(code, &self.bench.error, (Bytes){"no object", 9}, "bench"));
    cr_expect_str_eq(self.bench.error.code, "cpu-load-failed");
    cpu_code_free(code);
}

Test(route_llvm, keeps_ptxas_from_widening_a_load_past_the_end) {
    Outcome outcome = shell("mjit compile -e 'in x: f32[7]; out y = x + 1' --arch sm_90 --emit ptx "
                            "| grep -F '+12]' | grep -F ld.global");
    expect_contains(outcome.out, "ld.global.f32");
}
