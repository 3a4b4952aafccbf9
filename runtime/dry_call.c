#include "runtime/dry_call.h"

#include "codegen/route/route.h"
#include "toolchain/release.h"

Target dry_call_target(mjit_context *context, bool cpu_will_do, int usual_arch) {
    const Settings *settings = &context->settings;
    if (settings->device == DEVICE_CPU && cpu_will_do)
        return target_cpu(route_cpu_lanes(), settings->threads);
    if (settings->arch)
        return settings->hopper_only ? target_hopper() : target_gpu(settings->arch, 0);
    const Device *gpu = context_gpu(context);
    return gpu ? gpu->target : target_gpu(usual_arch ? usual_arch : DEFAULT_ARCH, 0);
}

// Host arrays would be copied to aligned memory, so their addresses say nothing.
bool dry_call_init(DryCall *call, Arena *arena, const mjit_program *program,
                   const mjit_tensor *inputs, int input_count) {
    int output_count = mjit_output_count(program);
    // Each output may have another for its shape.
    mjit_tensor *tensors =
        arena_new(arena, mjit_tensor, (size_t)input_count + 2 * (size_t)output_count);
    for (int i = 0; tensors && i < input_count; i++) {
        tensors[i] = inputs[i];
        if (inputs[i].memory == MJIT_HOST && inputs[i].rank > 0)
            tensors[i].data = NULL;
    }
    *call = (DryCall){program, tensors, {tensors, input_count, output_count}};
    return tensors != NULL;
}

const Executable *dry_call_kernels(DryCall *call, const Pipeline *pipeline) {
    call->executable = (Executable){0};
    Graph *graph = call->graph =
        pipeline_elaborate(pipeline, call->program->parsed, &call->arguments);
    if (!graph)
        return NULL;
    mjit_tensor *output = call->tensors + call->arguments.input_count;
    call->arguments.output_count = (int)graph->outputs.count;
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        output[i] = graph_output_tensor(graph, &graph->outputs.items[i]);
        output[i].memory = MJIT_DEVICE;
    }
    return pipeline_lower(pipeline, graph, &call->arguments, &call->executable) ? &call->executable
                                                                                : NULL;
}
