// Finding the variant for a call, or making it. A variant serves the calls whose arguments have
// its names, types, ranks, flags and aliasing, and whose sizes pass its guards. A call that
// finds none goes through `run_stages`, which is the compiler from end to end.
#include "runtime/program.h"
#include "runtime/tensor.h"
#include "support/rounding.h"

// ---- Finding ----

static bool same_signature(const Arguments *a, const Arguments *b) {
    return a->input_count == b->input_count && a->output_count == b->output_count &&
           a->has_steps == b->has_steps &&
           tensors_alike(a->tensors, b->tensors, a->input_count + a->output_count + a->has_steps);
}

bool variant_fits(const Variant *variant, const Arguments *arguments, int64_t *values) {
    if (!sizes_evaluate(variant->executable.sizes, arguments->tensors, values))
        return false;
    for (int i = 0; i < arguments->output_count; i++) {
        const mjit_tensor *output = &arguments->tensors[arguments->input_count + i];
        if (arguments->aliases[i] != variant->arguments.aliases[i])
            return false;
        // If not, making a variant will find out why, and say so.
        for (int axis = 0; axis < output->rank; axis++)
            if (output->shape[axis] != values[variant->output_shapes[i].dims[axis]])
                return false;
    }
    return true;
}

// Goes on from *place, and leaves it at the match or at the end of the list.
static Variant *find(Variant *_Atomic **place, const Device *device, const Arguments *arguments,
                     Arena *arena) {
    int64_t *values = NULL;
    uint32_t capacity = 0;
    for (Variant *variant; (variant = **place); *place = &variant->next) {
        if (variant->device != device || !same_signature(&variant->arguments, arguments))
            continue;
        if (capacity < variant->executable.sizes->nodes.count) {
            capacity = 2 * variant->executable.sizes->nodes.count;
            values = arena_new(arena, int64_t, capacity);
        }
        if (!values)
            return NULL;
        if (variant_fits(variant, arguments, values))
            return variant;
    }
    return NULL;
}

// ---- Making ----

static bool copy_arguments(Variant *variant, const Arguments *arguments) {
    int count = arguments->input_count + arguments->output_count + arguments->has_steps;
    mjit_tensor *tensors = arena_new(&variant->arena, mjit_tensor, (size_t)count);
    for (int i = 0; tensors && i < count; i++)
        tensors[i] = tensor_copy(&variant->arena, &arguments->tensors[i]);
    variant->arguments = *arguments;
    variant->arguments.tensors = tensors;
    variant->arguments.aliases = arena_copy(&variant->arena, arguments->aliases,
                                            (size_t)arguments->output_count * sizeof(int));
    return !failed(variant->arena.error);
}

static void add_use(Sizes *sizes, InputUse *use, bool indexes, Size limit) {
    if (indexes)
        use->index_limit = use->indexes ? size_min(sizes, use->index_limit, limit) : limit;
    use->indexes |= indexes;
    use->read = true;
}

// From the outputs back to the inputs. An index stays one through integer operations.
static void trace_input_uses(const Graph *graph, InputUse *inputs) {
    Arena temporary = arena_child(graph->arena);
    InputUse *uses = arena_new(&temporary, InputUse, graph->nodes.count);
    for (uint32_t i = 0; uses && i < graph->outputs.count; i++)
        uses[graph->outputs.items[i].node].read = true;
    for (NodeId id = graph->nodes.count - 1; uses && id > NO_NODE; id--) {
        const Node *node = graph_node(graph, id);
        if (!uses[id].read)
            continue;
        if (node->op == OP_INPUT && !node->array)
            add_use(graph->sizes, &inputs[node->argument], uses[id].indexes, uses[id].index_limit);
        for (uint32_t i = 0; i < node->operand_count; i++) {
            NodeId operand = node->operands[i];
            uint32_t first_index = node->op == OP_GATHER ? 1 : UPDATE_STARTS;
            if ((node->op == OP_GATHER || node->op == OP_SCATTER) && i >= first_index)
                add_use(graph->sizes, &uses[operand], true,
                        graph_node(graph, node->operands[0])->shape.dims[i - first_index]);
            else
                add_use(graph->sizes, &uses[operand],
                        uses[id].indexes && type_is(graph_node(graph, operand)->type, KIND_INTEGER),
                        uses[id].index_limit);
        }
    }
    arena_free(&temporary);
}

// Lowering rewrites the graph, so what later calls need of the original is taken first.
static bool study_graph(Variant *variant, Graph *graph) {
    const Arguments *arguments = &variant->arguments;
    variant->output_shapes = arena_new(&variant->arena, Shape, (size_t)arguments->output_count);
    variant->input_uses = arena_new(&variant->arena, InputUse, (size_t)arguments->input_count);
    if (failed(variant->arena.error) ||
        !graph_keep_outputs(graph, arguments->tensors + arguments->input_count,
                            arguments->output_count))
        return false;
    for (int i = 0; i < arguments->output_count; i++)
        variant->output_shapes[i] = graph_node(graph, graph->outputs.items[i].node)->shape;
    trace_input_uses(graph, variant->input_uses);
    return !failed(variant->arena.error);
}

static bool can_feed_back(const Graph *graph, const Arguments *arguments) {
    for (int i = 0; arguments->has_steps && i < arguments->input_count; i++)
        if (graph_find_shape_output(graph, arguments->tensors[i].name))
            return fail(graph->arena->error, MJIT_ERROR_PROGRAM, "feedback-changes",
                        "'%s' cannot be fed back, since its length depends on the data",
                        arguments->tensors[i].name);
    return true;
}

static bool feed_back(Graph *graph, const Arguments *arguments) {
    Fact steps = {FACT_VALUE, arguments->input_count + arguments->output_count};
    return !arguments->has_steps ||
           graph_feed_back(graph, arguments->input_count, size_fact(graph->sizes, steps, "steps"),
                           arguments->tensors[steps.argument].name);
}

static bool fit_graph_to_call(Variant *variant, Graph *graph) {
    return can_feed_back(graph, &variant->arguments) && study_graph(variant, graph) &&
           feed_back(graph, &variant->arguments);
}

static void copy_constants(const Constants *constants, const LoadedConstants *to, Error *error) {
    vec_each (item, &constants->arrays) {
        const ConstantArray *array = *item;
        Copy copy = {to->data + array->offset, MJIT_DEVICE, array->tensor.data, MJIT_HOST,
                     array->bytes};
        if (!to->device->methods->copy(to->device, copy, NULL, error))
            return;
    }
    to->device->methods->synchronize(to->device, NULL, error);
}

// All variants on a device share one copy. Null on failure.
static const void *load_constants(mjit_program *program, Device *device, Error *error) {
    for (const LoadedConstants *loaded = program->constants; loaded; loaded = loaded->next)
        if (loaded->device == device)
            return loaded->data;
    const Constants *constants = program_constants(program->parsed);
    LoadedConstants made = {program->constants, device};
    if (!error_enter_stage(error, "allocate") || !device->methods->start(device, error) ||
        !(made.data = device->methods->allocate(device, constants->bytes, error)))
        return NULL;
    copy_constants(constants, &made, error);
    LoadedConstants *kept =
        failed(error) ? NULL : allocator_resize(&program->context->allocator, NULL, sizeof made);
    if (!kept) {
        device->methods->deallocate(device, made.data);
        fail_out_of_memory(error);
        return NULL;
    }
    *kept = made;
    program->constants = kept;
    return made.data;
}

static bool start_blas(Variant *variant) {
    if (executable_has_blas(&variant->executable)) {
        variant->device->methods->start_blas(variant->device, &variant->tools);
        timeline_end_stage(&variant->timeline, "libcublaslt");
    }
    return !failed(variant->arena.error);
}

// The whole way from a parsed program to code that is loaded on the device.
static bool run_stages(Pipeline *pipeline, void *user) {
    Variant *variant = user;
    const Arguments *arguments = &variant->arguments;
    Executable *executable = &variant->executable;

    // The program becomes a graph of array operations.
    Graph *graph = pipeline_elaborate(pipeline, variant->program->parsed, arguments);
    if (!graph || !fit_graph_to_call(variant, graph))
        return false;

    // The graph is simplified and fused, and each fusion is scheduled and emitted as kernel IR.
    if (!pipeline_lower(pipeline, graph, arguments, executable))
        return false;

    // The kernels tell what is needed of CUDA: libdevice, a compiler, an assembler, cuBLASLt.
    if (!pipeline_choose_tools(pipeline, executable))
        return false;
    variant->tools = pipeline->tools;

    // Each kernel becomes PTX and then a cubin, unless the cache has it, and is loaded.
    return variant_compile(variant, pipeline) && start_blas(variant);
}

static bool build(Variant *variant) {
    const mjit_context *context = variant->program->context;
    const Device *device = variant->device;
    Pipeline pipeline = context_pipeline(context, device, &variant->timeline);
    ToolRequest request = {context->settings.route, context->settings.assembler, GOAL_RUN,
                           device->target.arch, device->driver_version};
    Executable *executable = &variant->executable;
    return pipeline_run(&pipeline, request, run_stages, variant) &&
           (!executable->constants_slot ||
            (executable->constants =
                 load_constants(variant->program, variant->device, variant->arena.error)));
}

static Variant *make(mjit_program *program, Device *device, const Arguments *arguments,
                     Error *error) {
    double begun = clock_ms();
    mjit_context *context = program->context;
    Variant *variant = allocator_new(&context->allocator, sizeof *variant, error);
    if (!variant)
        return NULL;
    *variant =
        (Variant){.arena = context_arena(context, error), .program = program, .device = device};
    variant->timeline = timeline_start(&variant->arena, NULL);
    fenv_t host = rounding_set_default();
    bool built = copy_arguments(variant, arguments) && build(variant);
    fesetenv(&host);
    context_log_stages(context, &variant->timeline);
    if (!built) {
        variant_free(variant);
        return NULL;
    }
    variant->compile_ms += clock_ms() - begun;
    variant->arena.error = NULL; // nothing is allocated from here on
    context->variants++;
    vec_each (kernel, &variant->executable.code.kernels)
        context_log(context, MJIT_LOG_DETAIL, "kernel %s: %s", kernel->name,
                    kernel->schedule ? kernel->schedule : "");
    return variant;
}

const Variant *variant_for(mjit_program *program, Device *device, const Arguments *arguments,
                           Arena *arena, bool *made) {
    Variant *_Atomic *place = &program->variants;
    Variant *variant = find(&place, device, arguments, arena);
    *made = false;
    if (variant || failed(arena->error))
        return variant;
    mutex_lock(&program->compile_lock);
    variant = find(&place, device, arguments, arena); // another thread may just have made it
    if (!variant && !failed(arena->error)) {
        *place = variant = make(program, device, arguments, arena->error);
        *made = true;
    }
    mutex_unlock(&program->compile_lock);
    return variant;
}

void variant_free(Variant *variant) {
    Allocator allocator = variant->arena.allocator;
    arena_free(&variant->arena);
    allocator_resize(&allocator, variant, 0);
}
