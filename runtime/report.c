// The JSON reports. docs/report.md describes them; members may be added, but never changed.
#include "codegen/route/route.h"
#include "runtime/call.h"
#include "support/json.h"

typedef void Describe(Text *json, void *subject);

static mjit_status report(mjit_context *context, Describe *describe, void *subject,
                          mjit_text *result) {
    Error error;
    error_clear(&error);
    error_enter_stage(&error, "report");
    Arena arena = context_arena(context, &error);
    Text json = {.arena = &arena};
    *result = (mjit_text){0};
    write_json_object(&json, NULL);
    write_json_integer(&json, "version", REPORT_VERSION);
    describe(&json, subject);
    write_json_object_end(&json);
    if (!failed(&error))
        context_give_text(context, (Bytes){json.data, json.size}, result, &error);
    arena_free(&arena);
    return finish(&error);
}

static void write_integer_or_null(Text *json, const char *key, bool known, int64_t value) {
    if (known)
        write_json_integer(json, key, value);
    else
        write_json_string(json, key, NULL);
}

static const char *arch_name(Text *json, const Target *target) {
    return target->kind == TARGET_GPU ? arena_printf(json->arena, "sm_%d", target->arch) : NULL;
}

static void write_device(Text *json, const Device *device) {
    bool is_gpu = device->target.kind == TARGET_GPU;
    write_json_object(json, "device");
    write_json_string(json, "kind", is_gpu ? "cuda" : "cpu");
    write_json_string(json, "name", device->name);
    write_integer_or_null(json, "ordinal", is_gpu, device->ordinal);
    write_json_string(json, "arch", arch_name(json, &device->target));
    write_json_integer(json, "processors", device->target.processors);
    write_integer_or_null(json, "driver_version", is_gpu, device->driver_version);
    write_json_number(json, "start_ms", device->start_ms);
    write_json_object_end(json);
}

static const char *math_mode_name(const mjit_context *context) {
    return context->settings.math == MATH_FAST ? "fast" : "exact";
}

// ---- Contexts and programs ----

static void describe_context(Text *json, void *subject) {
    mjit_context *context = subject;
    const Device *device = context_device(context, json->arena->error);
    if (!device)
        return;
    write_json_string(json, "mjit", MJIT_VERSION);
    write_json_string(json, "llvm", route_llvm_version());
    write_device(json, device);
    bool fell_back = device->target.kind == TARGET_CPU && context->fallback[0];
    write_json_string(json, "fallback", fell_back ? context->fallback : NULL);
    write_json_string(json, "math", math_mode_name(context));
    write_json_integer(json, "variants", context->variants);
    write_json_integer(json, "compiles", context->compiles);
    write_json_integer(json, "cache_hits", context->cache_hits);
    toolchain_report(context->toolchain, json);
}

mjit_status mjit_context_report(mjit_context *context, mjit_text *json) {
    return context && json ? report(context, describe_context, context, json) : null_argument();
}

static void describe_machine(Text *json, void *subject) {
    mjit_context *context = subject;
    write_json_string(json, "mjit", MJIT_VERSION);
    write_json_string(json, "llvm", route_llvm_version());
    toolchain_survey(context->toolchain, context->settings.arch, json);
}

mjit_status mjit_diagnose(mjit_context *context, mjit_text *json) {
    return context && json ? report(context, describe_machine, context, json) : null_argument();
}

static void describe_program(Text *json, void *subject) {
    program_describe(((const mjit_program *)subject)->parsed, json);
}

mjit_status mjit_program_report(mjit_program *program, mjit_text *json) {
    return program && json ? report(program->context, describe_program, program, json)
                           : null_argument();
}

// ---- The cache ----

static void describe_cache(Text *json, void *subject) {
    const Cache *cache = subject;
    CacheUsage usage = cache_usage(cache, json->arena);
    write_json_string(json, "folder", cache->folder[0] ? cache->folder : NULL);
    write_json_bool(json, "enabled", cache->enabled && !usage.problem);
    write_json_string(json, "problem", usage.problem);
    write_json_integer(json, "entries", (int64_t)usage.entries);
    write_json_integer(json, "damaged", (int64_t)usage.damaged);
    write_json_integer(json, "bytes", (int64_t)usage.bytes);
    write_json_integer(json, "limit_bytes",
                       cache->limit < INT64_MAX ? (int64_t)cache->limit : INT64_MAX);
}

mjit_status mjit_cache_report(mjit_context *context, mjit_text *json) {
    return context && json ? report(context, describe_cache, &context->cache, json)
                           : null_argument();
}

mjit_status mjit_cache_clear(mjit_context *context) {
    if (!context)
        return null_argument();
    Error error;
    error_clear(&error);
    error_enter_stage(&error, "cache");
    cache_clear(&context->cache, &error);
    return finish(&error);
}

// ---- Calls ----

static void write_inputs(Text *json, const mjit_call *call) {
    write_json_array(json, "inputs");
    for (int i = 0; i < call->arguments.input_count; i++) {
        const InputUse *use = &call->variant->input_uses[i];
        write_json_object(json, NULL);
        write_json_string(json, "name", call->tensors[i].name);
        write_json_bool(json, "read", use->read);
        write_integer_or_null(json, "index_limit", use->indexes,
                              call->size_values[use->index_limit]);
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

static void write_kernels(Text *json, const mjit_call *call) {
    static const char *const provenances[] = {
        [FROM_COMPILER] = "compiled", [FROM_DISK] = "cache", [FROM_OTHER_VARIANT] = "shared"};
    const Variant *variant = call->variant;
    bool on_gpu = call->device->target.kind == TARGET_GPU;
    write_json_array(json, "kernels");
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < variant->executable.launches.count; i++) {
        const Launch *launch = &variant->executable.launches.items[i];
        const Kernel *kernel = &variant->executable.code.kernels.items[launch->kernel];
        Provenance provenance = launch->kernel < distinct ? FROM_OTHER_VARIANT
                                                          : variant->kernels[distinct++].provenance;
        const Code *code = call->launches[i].code;
        write_json_object(json, NULL);
        write_json_string(json, "name", kernel->name);
        write_json_string(json, "schedule", launch->schedule);
        write_json_string(json, "library",
                          launch_is_for_blas(&call->launches[i]) ? "libcublaslt" : NULL);
        write_json_string(json, "source", provenances[provenance]);
        write_json_integer(json, "blocks", call->launches[i].blocks);
        write_json_integer(json, "threads", kernel->threads);
        write_json_integer(json, "cluster", kernel->cluster);
        write_integer_or_null(json, "registers", on_gpu, code->registers);
        write_integer_or_null(json, "shared_bytes", on_gpu, code->shared_bytes);
        write_integer_or_null(json, "local_bytes", on_gpu, code->local_bytes);
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

typedef struct StepsReport {
    Text *json;
    const Executable *executable;
} StepsReport;

static bool write_step(StepWalker *walker, const Step *step) {
    const StepsReport *report = walker->user;
    const Executable *executable = report->executable;
    Text *json = report->json;
    write_json_object(json, NULL);
    write_json_string(json, "kind", step_kind_name(step->kind));
    if (step->kind == STEP_LAUNCH) {
        Kernel kernel = launch_kernel(executable, &executable->launches.items[step->a]);
        write_json_string(json, "kernel", kernel.name);
        write_json_integer(json, "blocks", walker->sizes[kernel.blocks]);
    }
    if (step->kind == STEP_REPEAT)
        write_json_integer(json, "count", walker->sizes[step->a] > 0 ? walker->sizes[step->a] : 0);
    if (step_is_loop(step)) {
        write_json_array(json, "steps");
        step_walk(walker, step + 1);
        write_json_array_end(json);
    }
    write_json_object_end(json);
    return true;
}

void write_steps(Text *json, const Executable *executable, const int64_t *size_values) {
    StepsReport report = {json, executable};
    StepWalker walker = {&report, size_values, .act = write_step, .loop = write_step};
    walker.slots = size_values ? arena_new(json->arena, uint64_t, executable->slots.count) : NULL;
    write_json_array(json, "steps");
    if (walker.slots)
        executable_walk(executable, &walker, NULL);
    write_json_array_end(json);
}

static void write_guards(Text *json, const Sizes *sizes) {
    write_json_array(json, "guards");
    vec_each (guard, &sizes->guards) {
        Text text = {.arena = json->arena};
        guard_print(&text, sizes, guard);
        write_json_string(json, NULL, text_string(&text));
    }
    write_json_array_end(json);
}

void write_stage_time(Text *json, const StageTime *time) {
    write_json_object(json, NULL);
    write_json_string(json, "stage", time->stage);
    write_json_string(json, "kernel", time->kernel);
    write_json_number(json, "ms", time->milliseconds);
    write_json_object_end(json);
}

static void write_compilation(Text *json, const mjit_call *call) {
    const Variant *variant = call->variant;
    int64_t compiles = 0;
    for (uint32_t i = 0; call->made_variant && i < variant->executable.code.kernels.count; i++)
        compiles += variant->kernels[i].provenance == FROM_COMPILER;
    write_json_bool(json, "new_variant", call->made_variant);
    write_json_integer(json, "compiles", compiles);
    write_json_number(json, "compile_ms", call->program->parse_ms + variant->compile_ms);
    write_json_array(json, "stages");
    write_stage_time(json, &(StageTime){"parse", NULL, call->program->parse_ms});
    vec_each (time, &variant->timeline.stages)
        write_stage_time(json, time);
    write_json_array_end(json);
}

static void describe_call(Text *json, void *subject) {
    const mjit_call *call = subject;
    const Variant *variant = call->variant;
    if (!variant) {
        fail(json->arena->error, MJIT_ERROR_USAGE, "bad-argument",
             "the call has no kernels, since its last launch failed");
        return;
    }
    bool on_gpu = call->device->target.kind == TARGET_GPU;
    write_device(json, call->device);
    write_json_string(json, "math", math_mode_name(call->program->context));
    write_json_string(json, "arch", arch_name(json, &variant->executable.target));
    write_json_string(json, "route", route_names[on_gpu ? variant->tools.route : ROUTE_LLVM]);
    write_json_string(json, "assembler", on_gpu ? assembler_names[variant->tools.assembler] : NULL);
    write_inputs(json, call);
    write_kernels(json, call);
    write_steps(json, &variant->executable, call->size_values);
    write_guards(json, variant->executable.sizes);
    write_json_integer(json, "scratch_bytes", (int64_t)call->scratch.needed);
    write_json_integer(json, "staging_bytes", (int64_t)call->staging.needed);
    write_compilation(json, call);
}

mjit_status mjit_call_report(mjit_call *call, mjit_text *json) {
    return call && json ? report(call->program->context, describe_call, call, json)
                        : null_argument();
}
