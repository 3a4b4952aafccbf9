// mjit_emit: the pipeline stopped at one stage, for a GPU that need not be there.
#include "codegen/ptx_join.h"
#include "codegen/route/route.h"
#include "runtime/dry_call.h"
#include "runtime/export/export.h"
#include "runtime/tensor.h"
#include "support/rounding.h"

#include <string.h>

typedef enum EmitStage {
    STAGE_IR,
    STAGE_PLAN,
    STAGE_KERNEL,
    STAGE_LLVM,
    STAGE_LLVM_LINKED,
    STAGE_NVVM, // from here on, there is no such stage on a CPU
    STAGE_CUDA,
    STAGE_PTX,
    STAGE_CUBIN,
    STAGE_SASS,
    STAGE_C,
    STAGE_COUNT
} EmitStage;

static const struct {
    const char *name;
    bool needs_tools;
    Route route; // the only one that has this stage
} stages[STAGE_COUNT] = {{"ir"},
                         {"plan"},
                         {"kernel"},
                         {"llvm", true, ROUTE_LLVM},
                         {"llvm-linked", true, ROUTE_LLVM},
                         {"nvvm", false, ROUTE_NVVM},
                         {"cuda", false, ROUTE_NVRTC},
                         {"ptx", true},
                         {"cubin", true},
                         {"sass", true},
                         {"c"}};

typedef struct Emission {
    const mjit_program *program;
    EmitStage stage;
    Pipeline pipeline;
    DryCall call;
    Text out;
    Bytes result;
} Emission;

// The NAME of "c:NAME", or null.
static const char *export_name(const char *stage) {
    return starts_with(stage, "c:") && stage[2] ? stage + 2 : NULL;
}

static bool read_stage(const char *name, EmitStage *stage, Error *error) {
    for (*stage = 0; *stage < STAGE_COUNT; ++*stage)
        if (strcmp(name, stages[*stage].name) == 0 || (*stage == STAGE_C && export_name(name)))
            return true;
    return fail(error, MJIT_ERROR_USAGE, "bad-option",
                "there is no stage '%s'; use ir, plan, kernel, llvm, llvm-linked, nvvm, cuda, "
                "ptx, cubin, sass or c",
                name);
}

static void emit_kernel(Emission *emission, const Kernel *kernel) {
    Pipeline pipeline = emission->pipeline;
    EmitStage stage = emission->stage;
    Text *out = &emission->out;
    pipeline.timeline->kernel = kernel->name;
    if (out->size)
        text_add(out, "\n");
    if (stage == STAGE_KERNEL) {
        kernel_print(out, kernel, emission->call.executable.sizes);
    } else if (stage == STAGE_LLVM || stage == STAGE_LLVM_LINKED) {
        *(stage == STAGE_LLVM ? &pipeline.listings.llvm : &pipeline.listings.llvm_linked) = out;
        Bytes object;
        if (pipeline.target.kind == TARGET_GPU)
            pipeline_ptx(&pipeline, kernel);
        else
            pipeline_compile(&pipeline, kernel, &object);
    } else if (stage == STAGE_NVVM || stage == STAGE_CUDA) {
        const char *source = pipeline_source(&pipeline, kernel, stages[stage].route);
        text_add(out, source ? source : "");
    } else {
        const char *ptx = pipeline_ptx(&pipeline, kernel);
        if (ptx)
            ptx_join(out, ptx, kernel->name);
    }
    pipeline.timeline->kernel = NULL;
}

static bool assemble(Emission *emission, Bytes *result) {
    const Pipeline *pipeline = &emission->pipeline;
    Error *error = pipeline->arena->error;
    ToolOutput sass;
    if (!emission->call.executable.code.kernels.count)
        return fail(error, MJIT_ERROR_PROGRAM, "no-kernels",
                    "these inputs leave nothing to compute, so there is nothing to assemble");
    if (!pipeline_assemble(pipeline, result->data, result) || emission->stage == STAGE_CUBIN)
        return !failed(error);
    error_enter_stage(error, "sass");
    if (!toolchain_disassemble(pipeline->toolchain, *result, pipeline->arena, &sass))
        return false;
    *result = sass.code;
    timeline_end_stage(pipeline->timeline, "sass");
    return true;
}

static bool emit_kernels(Emission *emission) {
    Bytes *result = &emission->result;
    const Error *error = emission->pipeline.arena->error;
    vec_each (kernel, &emission->call.executable.code.kernels)
        if (emission->stage >= STAGE_KERNEL && !failed(error))
            emit_kernel(emission, kernel);
    *result = (Bytes){text_string(&emission->out), emission->out.size};
    // The joined module has the first kernel's header, and a later kernel may need more.
    const char *ptx = emission->stage >= STAGE_PTX
                          ? route_allow_warpgroups(emission->pipeline.arena, result->data)
                          : NULL;
    if (ptx)
        *result = (Bytes){ptx, strlen(ptx)};
    return !failed(error) && (emission->stage < STAGE_CUBIN || assemble(emission, result));
}

// The printers need no tool, so their text is to be had on a machine without CUDA.
static bool attempt_emission(Pipeline *pipeline, void *user) {
    Emission *emission = user;
    emission->out = (Text){.arena = pipeline->arena};
    const Executable *executable = dry_call_kernels(&emission->call, pipeline);
    return executable &&
           (!stages[emission->stage].needs_tools || pipeline_choose_tools(pipeline, executable)) &&
           emit_kernels(emission);
}

static bool emit(Emission *emission) {
    const Settings *settings = &emission->program->context->settings;
    Pipeline *pipeline = &emission->pipeline;
    EmitStage stage = emission->stage;
    pipeline->listings.graph = stage == STAGE_IR ? &emission->out : NULL;
    pipeline->listings.plan = stage == STAGE_PLAN ? &emission->out : NULL;
    ToolRequest request = {stages[stage].route ? stages[stage].route : settings->route,
                           stage >= STAGE_PTX ? settings->assembler : ASSEMBLER_AUTO,
                           stage >= STAGE_CUBIN ? GOAL_CUBIN : GOAL_PTX, pipeline->target.arch};
    return pipeline_run(pipeline, request, attempt_emission, emission);
}

mjit_status mjit_emit(mjit_program *program, const mjit_tensor *inputs, int input_count,
                      const char *stage, mjit_text *result) {
    if (result)
        *result = (mjit_text){0};
    if (!program || !stage || !result)
        return null_argument();
    Error error;
    error_clear(&error);
    mjit_context *context = program->context;
    Arena arena = context_arena(context, &error);
    Emission emission = {.program = program, .out = {.arena = &arena}};
    if (!read_stage(stage, &emission.stage, &error) ||
        !tensors_validate(inputs, input_count, ROLE_INPUT, &error))
        return finish(&error);
    Target target = dry_call_target(context, emission.stage < STAGE_NVVM, 0);
    Timeline timeline = timeline_start(&arena, NULL);
    emission.pipeline = context_pipeline(context, NULL, &timeline);
    emission.pipeline.target = target;
    fenv_t host = rounding_set_default();
    if (emission.stage == STAGE_C
            ? export_program(&emission.pipeline, program, &(Arguments){inputs, input_count},
                             export_name(stage), &emission.result)
            : dry_call_init(&emission.call, &arena, program, inputs, input_count) &&
                  emit(&emission))
        context_give_text(context, emission.result, result, &error);
    fesetenv(&host);
    context_log_stages(context, &timeline);
    arena_free(&arena);
    return finish(&error);
}
