// An explanation as JSON. docs/report.md describes it; members may be added, but never changed.
#include "codegen/nest/nest.h"
#include "codegen/route/common.h"
#include "runtime/explain/explanation.h"
#include "support/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void write_ids(Text *json, const char *key, const NodeId *ids, uint32_t count) {
    write_json_array(json, key);
    for (uint32_t i = 0; i < count; i++)
        write_json_integer(json, NULL, ids[i]);
    write_json_array_end(json);
}

static void write_listing(Text *json, Listing listing) {
    write_json_object(json, NULL);
    write_json_string(json, "stage", listing.stage);
    write_json_string(json, "text", listing.text);
    write_ids(json, "origins", listing.origins.items, listing.origins.count);
    write_json_object_end(json);
}

// ---- The graph ----

static const char *node_label(const Graph *graph, const Node *node, Arena *arena) {
    Text label = {arena};
    if (node->op == OP_INPUT)
        text_add(&label, graph_input_tensor(graph, node)->name);
    else if (node->op == OP_CONSTANT)
        scalar_print(&label, node->type, node->constant);
    else if (node->op == OP_SIZE)
        size_print(&label, graph->sizes, node->size);
    else if (node->op == OP_REDUCE || node->op == OP_SCAN)
        text_printf(&label, "%s%s", node->op == OP_SCAN ? "running " : "",
                    reducer_name(node->fold.reducer));
    else
        text_add(&label, op_info(node->op)->name);
    return text_string(&label);
}

static void write_node(Text *json, const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    Span span = graph->spans.items[id];
    write_json_object(json, NULL);
    write_json_integer(json, "id", id);
    write_json_string(json, "op", op_info(node->op)->name);
    write_json_string(json, "label", node_label(graph, node, json->arena));
    write_ids(json, "operands", node->operands, node->operand_count);
    write_ids(json, "span", (NodeId[]){span.begin, span.end}, 2);
    write_json_array(json, "outputs");
    vec_each (output, &graph->outputs)
        if (output->node == id)
            write_json_string(json, NULL, output->name);
    write_json_array_end(json);
    write_json_object_end(json);
}

static void write_estimate(Text *json, const char *key, double microseconds) {
    if (microseconds > 0)
        write_json_number(json, key, microseconds);
    else
        write_json_string(json, key, NULL);
}

static void write_graph(Text *json, const Explanation *explanation) {
    const Graph *graph = explanation->call.graph;
    write_json_string(json, "ir", explanation->graph_text.data);
    write_json_string(json, "plan", explanation->plan_text.data);
    write_json_array(json, "nodes");
    for (NodeId id = 1; explanation->graph_text.size && id < graph->nodes.count; id++)
        write_node(json, graph, id);
    write_json_array_end(json);
    write_json_array(json, "cuts");
    vec_each (materialised, &explanation->plan.materialisations) {
        write_json_object(json, NULL);
        write_json_integer(json, "node", materialised->node);
        write_json_string(json, "reason", materialised->reason);
        write_estimate(json, "fused_us", materialised->fused_time);
        write_estimate(json, "stored_us", materialised->stored_time);
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

// ---- Kernels ----

// The number before `words` in the assembler's log, as in "Used 16 registers"; 0 if it is left out.
static void write_resource(Text *json, const char *key, const char *log, const char *words) {
    const char *number = log ? strstr(log, words) : NULL;
    while (number && number > log && isdigit((unsigned char)number[-1]))
        number--;
    if (log && strstr(log, " registers"))
        write_json_integer(json, key, number ? strtol(number, NULL, 10) : 0);
    else
        write_json_string(json, key, NULL);
}

static void write_assembly(Text *json, const Journey *journey) {
    const char *log = journey->assembler_log;
    write_resource(json, "registers", log, " registers");
    write_resource(json, "shared_bytes", log, " bytes smem");
    write_resource(json, "stack_bytes", log, " bytes stack frame");
    write_resource(json, "spill_bytes", log, " bytes spill stores");
    write_json_string(json, "assembler_log", log);
    write_json_string(json, "cubin",
                      journey->cubin.size ? hex_encode(json->arena, journey->cubin) : NULL);
}

static void write_traffic(Text *json, const Kernel *kernel, const int64_t *size_values) {
    int64_t bytes[2] = {0};
    vec_each (parameter, &kernel->parameters)
        if (parameter_is_array(parameter))
            bytes[parameter->read_only] +=
                size_values[parameter->elements] * type_bytes(parameter->type);
    write_json_integer(json, "bytes_read", bytes[true]);
    write_json_integer(json, "bytes_written", bytes[false]);
}

// Notes that `origin` calls `op` for `type`. False if that was known.
static bool note_call(Arena *arena, Table *seen, NodeId origin, Op op, Type type) {
    uint64_t key[] = {origin, op, type}, hash = hash_bytes(0, key, sizeof key);
    uint32_t probe = 0;
    return !table_next(seen, hash, &probe) && table_insert(arena, seen, hash, 1);
}

static void write_library_call(Text *json, Table *seen, NodeId origin, const Instruction *call) {
    if (!note_call(json->arena, seen, origin, call->ref, call->type))
        return;
    write_json_object(json, NULL);
    write_json_string(json, "function",
                      arena_printf(json->arena, "__nv_%s", math_name(call->ref, call->type).text));
    write_json_integer(json, "node", origin);
    write_json_object_end(json);
}

// A term whose call was merged with an earlier one has no instruction, but asked for it too.
static void write_library_calls(Text *json, const Kernel *kernel, const Fusions *fusions) {
    Table seen = {0};
    write_json_array(json, "library_calls");
    vec_each (call, &kernel->code) {
        if (call->opcode != K_MATH)
            continue;
        vec_each (fusion, fusions)
            vec_each (id, &(*fusion)->order) {
                const Term *term = term_of(*fusion, *id);
                if (term->kind == TERM_APPLY && term->op == (Op)call->ref &&
                    term->type == call->type)
                    write_library_call(json, &seen, term->origin, call);
            }
        write_library_call(json, &seen, call->origin, call);
    }
    write_json_array_end(json);
}

static void write_launch(Text *json, const Kernel *kernel, const int64_t *size_values) {
    write_json_string(json, "schedule", kernel->schedule);
    write_json_string(json, "schedule_reason", kernel->schedule_reason);
    write_json_integer(json, "blocks", size_values[kernel->blocks]);
    write_json_integer(json, "threads", kernel->threads);
    write_json_integer(json, "cluster", kernel->cluster);
    write_traffic(json, kernel, size_values);
}

// A kernel after a failed one has no journey, and a module has nothing else.
static void write_kernel(Text *json, const Explanation *explanation, uint32_t index,
                         const int64_t *size_values) {
    const Executable *executable = &explanation->call.executable;
    const Kernel *kernel = size_values ? &executable->code.kernels.items[index] : NULL;
    const Launch *launch = executable->launches.items;
    while (kernel && launch->kernel != index)
        launch++;
    Fusions fusions = {0};
    if (kernel)
        fusions =
            (Fusions){explanation->plan.fusions.items + launch->first_fusion, launch->fusion_count};
    Journey journey =
        index < explanation->journeys.count ? explanation->journeys.items[index] : (Journey){0};
    write_json_object(json, NULL);
    write_json_string(json, "name", kernel ? kernel->name : journey.name);
    if (kernel) {
        write_launch(json, kernel, size_values);
        write_json_string(json, "library", launch->blas ? "libcublaslt" : NULL);
    }
    if (kernel && executable->target.kind == TARGET_GPU)
        write_library_calls(json, kernel, &fusions);
    write_assembly(json, &journey);
    write_json_array(json, "listings");
    if (kernel) {
        write_listing(json, list_plan(json->arena, &explanation->plan, launch));
        write_listing(json, list_kernel(json->arena, kernel, executable->sizes));
    }
    vec_each (listing, &journey.listings)
        write_listing(json, *listing);
    write_json_array_end(json);
    write_json_object_end(json);
}

// The nodes that a launch works on. One that several of its terms came from is there several times.
static void write_launch_nodes(Text *json, const Plan *plan, const Launch *launch) {
    write_json_array(json, "nodes");
    for (uint32_t i = 0; i < launch->fusion_count; i++) {
        const Fusion *fusion = plan->fusions.items[launch->first_fusion + i];
        vec_each (id, &fusion->order)
            if (term_of(fusion, *id)->origin)
                write_json_integer(json, NULL, term_of(fusion, *id)->origin);
    }
    write_json_array_end(json);
}

static void write_launches(Text *json, const Explanation *explanation) {
    const Executable *executable = &explanation->call.executable;
    write_json_array(json, "launches");
    for (uint32_t i = 0; explanation->is_lowered && i < executable->launches.count; i++) {
        const Launch *launch = &executable->launches.items[i];
        write_json_object(json, NULL);
        write_json_string(json, "kernel", executable->code.kernels.items[launch->kernel].name);
        write_json_string(json, "library", launch->blas ? "libcublaslt" : NULL);
        write_launch_nodes(json, &explanation->plan, launch);
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

static void write_loops(Text *json, const Explanation *explanation) {
    const PlanStep *nest = NULL, *nest_end = NULL;
    write_json_array(json, "loops");
    for (uint32_t i = 0; explanation->is_lowered && i < explanation->plan.steps.count; i++) {
        const PlanStep *step = &explanation->plan.steps.items[i];
        if (step->nest) {
            nest = step;
            nest_end = plan_step_end(step);
        }
        if (!plan_step_is_loop(step) || (step->nest && step->nest->kind == NEST_OF_RIDERS))
            continue;
        write_json_object(json, NULL);
        write_json_integer(json, "node", step->origin);
        write_json_string(json, "kind", step_kind_name(step->kind));
        write_json_string(json, "place",
                          !nest || step > nest_end              ? "host"
                          : nest->nest->kind == NEST_IN_THREADS ? "threads"
                                                                : "block");
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

static void write_kernels(Text *json, const Explanation *explanation) {
    const Executable *executable = &explanation->call.executable;
    int64_t *size_values = explanation->is_lowered
                               ? arena_new(json->arena, int64_t, executable->sizes->nodes.count)
                               : NULL;
    if (size_values)
        sizes_evaluate(executable->sizes, explanation->call.tensors, size_values);
    write_json_integer(json, "scratch_bytes",
                       size_values ? size_values[executable->scratch_bytes] : 0);
    write_steps(json, executable, size_values);
    write_json_array(json, "kernels");
    for (uint32_t i = 0;
         i < (size_values ? executable->code.kernels.count : explanation->journeys.count); i++)
        write_kernel(json, explanation, i, size_values);
    write_json_array_end(json);
}

// ---- The whole ----

static void write_choices(Text *json, const Explanation *explanation) {
    const Pipeline *pipeline = &explanation->pipeline;
    const ToolChoice *tools = &pipeline->tools;
    bool on_gpu = pipeline->target.kind == TARGET_GPU;
    Route route = tools->route ? tools->route : explanation->context->settings.route;
    int cubin_arch = tools->cubin_arch ? tools->cubin_arch : pipeline->target.arch;
    write_json_string(json, "gpu", explanation->gpu ? explanation->gpu->name : NULL);
    write_json_string(json, "arch", on_gpu ? arena_printf(json->arena, "sm_%d", cubin_arch) : NULL);
    write_json_string(json, "math", pipeline->math == MATH_FAST ? "fast" : "exact");
    write_json_string(json, "route", route_names[on_gpu && route ? route : ROUTE_LLVM]);
    write_json_string(json, "assembler",
                      tools->assembler ? assembler_names[tools->assembler] : NULL);
    write_json_string(json, "why_no_sass", explanation->why_no_sass);
    toolchain_report(pipeline->toolchain, json);
}

void explanation_describe(const Explanation *explanation, Text *json) {
    write_json_object(json, NULL);
    write_json_integer(json, "version", REPORT_VERSION);
    write_json_string(json, "mjit", MJIT_VERSION);
    write_json_string(json, "llvm", route_llvm_version());
    write_choices(json, explanation);
    write_graph(json, explanation);
    write_kernels(json, explanation);
    write_launches(json, explanation);
    write_loops(json, explanation);
    write_json_array(json, "stages");
    if (explanation->call.program)
        write_stage_time(json, &(StageTime){"parse", NULL, explanation->call.program->parse_ms});
    vec_each (time, &explanation->pipeline.timeline->stages)
        write_stage_time(json, time);
    write_json_array_end(json);
    write_json_object_end(json);
}
