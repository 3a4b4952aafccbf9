// A StableHLO module as a program. The entry function's arguments are the inputs arg0, arg1, ...
// and its results are result0, result1, .... The text has no name for a length written as ?, so the
// one on axis 1 of arg0 is the dim arg0_dim1. The module's own operations tie such dims together.
#include "frontend/language.h"
#include "frontend/stablehlo/lower/lowering.h"
#include "support/json.h"

#include <inttypes.h>
#include <string.h>

static bool is_bytecode(const char *text) {
    return starts_with(text, "ML\xefR");
}

// None of these openings is valid Python. What may come before them is comments and aliases.
bool is_stablehlo(const char *text) {
    static const char spaces[] = " \t\r\n";
    for (text += strspn(text, spaces); *text == '#' || starts_with(text, "//");
         text += strspn(text, spaces))
        text += strcspn(text, "\n");
    if (!starts_with(text, "module"))
        return starts_with(text, "func.func ") || starts_with(text, "\"func.func\"(") ||
               starts_with(text, "\"builtin.module\"(") || is_bytecode(text);
    text += strlen("module");
    text += strspn(text, " ");
    if (*text == '@')
        text += strcspn(text, " {\n");
    text += strspn(text, " ");
    return *text == '{' || starts_with(text, "attributes");
}

// ---- The interface ----

static const TensorType *argument_at(const Function *function, uint32_t index) {
    return &function->types.items[function->body.arguments.items[index]];
}

// The arguments come first, so an input's index is its argument's.
static bool list_interface(Arena *arena, Program *program, const Function *entry) {
    uint32_t count = entry->body.arguments.count;
    if (count > MAX_MODULE_ARGUMENTS || entry->body.results.count > MAX_MODULE_ARGUMENTS)
        return source_fail(
            &program->source, arena, entry->focus, "limit",
            arena_printf(arena,
                         "the entry function may have at most %d arguments, and as many results",
                         MAX_MODULE_ARGUMENTS),
            NULL);
    for (uint32_t i = 0; i < count; i++) {
        const TensorType *type = argument_at(entry, i);
        mjit_input_info input = {arena_printf(arena, "arg%u", i), .type = type->element,
                                 type->rank};
        for (int axis = 0; axis < type->rank; axis++)
            if ((input.shape[axis] = type->dims[axis]) == UNKNOWN_DIM)
                input.dims[axis] = arena_printf(arena, "arg%u_dim%d", i, axis);
        program_add_input(arena, program, input);
    }
    for (uint32_t i = 0; i < count && !failed(arena->error); i++)
        for (int axis = 0; axis < MJIT_MAX_RANK; axis++) {
            const char *name = program_input(program, (int)i)->dims[axis];
            if (name)
                program_add_input(arena, program, (mjit_input_info){name, true, .type = MJIT_I64});
        }
    for (uint32_t i = 0; i < entry->body.results.count; i++)
        vec_push(arena, &program->outputs, arena_printf(arena, "result%u", i));
    return !failed(arena->error);
}

static bool parse(Arena *arena, Program *program) {
    const Source *source = &program->source;
    const char *entry = program->options.entry ? program->options.entry : "main";
    if (is_bytecode(source->text))
        return source_fail(source, arena, (Span){0}, "unsupported",
                           "this is MLIR bytecode, and mjit reads text",
                           "print the module, as JAX's Exported.mlir_module() does");
    Module *module = arena_new(arena, Module, 1);
    if (!module || !parse_module(arena, source, find_operation, module, &program->constants))
        return false;
    program->tree = module;
    module->entry = names_find(&module->functions, entry);
    if (module->entry)
        return list_interface(arena, program, module->entry);
    Text names = {arena};
    vec_each (function, &module->functions.entries)
        text_printf(&names, "%s%s",
                    names.size ? ", " : "name one of these with --entry: ", function->name);
    return source_fail(source, arena, (Span){0}, "unknown-name",
                       arena_printf(arena, "the module has no function @%s", entry),
                       names.size ? text_string(&names) : NULL);
}

// ---- Binding a call's inputs ----

// For each of the program's inputs, the call's tensor or null.
typedef struct Bindings {
    const Program *program;
    const Site *site;
    const mjit_tensor **tensors;
} Bindings;

static const mjit_tensor **binding_of(const Bindings *bindings, const char *name) {
    const ProgramInput *input = names_find(&bindings->program->inputs, name);
    return input ? &bindings->tensors[input->index] : NULL;
}

static bool match_tensors(Bindings *bindings, int input_count) {
    const Site *s = bindings->site;
    bindings->tensors = arena_new(s->lowering->arena, const mjit_tensor *,
                                  (size_t)program_input_count(bindings->program) + 1);
    for (int i = 0; i < input_count && !halted(s); i++) {
        const mjit_tensor *tensor = &s->sizes->arguments[i];
        const char *name = tensor->name ? tensor->name : "";
        const mjit_tensor **place = binding_of(bindings, name);
        if (!place)
            decline(s, "unknown-input",
                    "'%s' is bound, but the function's inputs are arg0, arg1, ..., and it has %u",
                    name, s->lowering->module->entry->body.arguments.count);
        else if (*place)
            decline(s, "duplicate-input", "'%s' is bound twice", name);
        else
            *place = tensor;
    }
    return !halted(s);
}

static Size fact_of(const Site *s, FactKind kind, const mjit_tensor *tensor, int axis,
                    const char *name) {
    return size_fact(s->sizes, (Fact){kind, (int)(tensor - s->sizes->arguments), axis}, name);
}

// A dim has the length of its array, or of its own binding. Where both are given they must agree.
static Size dim_length(const Bindings *bindings, const mjit_input_info *input, int axis) {
    const Site *s = bindings->site;
    const char *name = input->dims[axis];
    const mjit_tensor *array = *binding_of(bindings, input->name),
                      *own = *binding_of(bindings, name);
    array = array && array->rank == input->rank ? array : NULL;
    if (!array && !own)
        return decline(s, "missing-input", "nothing is bound to the dim '%s'", name);
    if (own && (own->rank || own->memory != MJIT_HOST || !type_is(own->type, KIND_INTEGER)))
        return decline(s, "type-mismatch", "'%s' is a dim, so it must be bound to one integer",
                       name);
    Size length =
        array ? fact_of(s, FACT_DIM, array, axis, name) : fact_of(s, FACT_VALUE, own, 0, name);
    if (own && size_at_most(s->sizes, fact_of(s, FACT_VALUE, own, 0, name), -1))
        decline(s, "shape-mismatch", "the dim '%s' cannot be negative", name);
    else if (own && !size_equal(s->sizes, length, fact_of(s, FACT_VALUE, own, 0, name)))
        decline(s, "shape-mismatch", "the dim '%s' is bound to another length than '%s' has", name,
                input->name);
    return size_settle(s->sizes, length);
}

// A weak scalar converts to the declared type, unless that would lose its kind.
static bool converts(const mjit_tensor *tensor, Type type) {
    return (tensor->flags & MJIT_WEAK) && !tensor->rank && tensor->memory == MJIT_HOST &&
           (type_is(tensor->type, KIND_BITS) || type_kind(tensor->type) <= type_kind(type));
}

static NodeId bind_input(const Bindings *bindings, const mjit_input_info *input) {
    const Site *s = bindings->site;
    const mjit_tensor *tensor = *binding_of(bindings, input->name);
    if (!tensor) {
        if (!halted(s))
            error_set_fix(s->graph->arena->error, "bind it, as in %s=data.npy", input->name);
        return decline(s, "missing-input", "nothing is bound to the input '%s'", input->name);
    }
    Shape shape = {tensor->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] =
            shape.rank == input->rank && input->dims[axis]
                ? dim_length(bindings, input, axis)
                : size_constant(
                      s->sizes,
                      size_pin(s->sizes, fact_of(s, FACT_DIM, tensor, axis,
                                                 arena_printf(s->lowering->arena, "%s.shape[%d]",
                                                              input->name, axis))));
    NodeId node = graph_input(s->graph, (int)(tensor - s->sizes->arguments), tensor->type, &shape);
    return converts(tensor, input->type) ? graph_cast(s->graph, node, input->type) : node;
}

// ---- Elaborating ----

static void run_entry(const Bindings *bindings, Operation *place) {
    const Site *s = bindings->site;
    const Function *entry = s->lowering->module->entry;
    uint32_t count = entry->body.arguments.count;
    NodeId *arguments = new_nodes(s, count);
    for (uint32_t i = 0; i < count && !halted(s); i++) {
        const mjit_input_info *input = program_input(bindings->program, (int)i);
        s->graph->span = place->focus = entry->argument_spans.items[i];
        arguments[i] = conformed(s, bind_input(bindings, input), argument_at(entry, i),
                                 arena_printf(s->lowering->arena, "'%s' is bound to", input->name));
    }
    s->graph->span = place->focus = entry->focus;
    NodeId no_notice = s->lowering->last_notice = uniform(s, MJIT_BOOL, &(Shape){0}, 0);
    const NodeId *results =
        run_callee(s, (Callee){entry, &entry->body}, arguments, count, entry->body.results.count);
    for (uint32_t i = 0; results && i < entry->body.results.count; i++)
        vec_push(s->graph->arena, &s->graph->outputs,
                 (Output){program_output_name(bindings->program, (int)i), results[i]});
    if (s->lowering->last_notice != no_notice)
        s->graph->last_notice = s->lowering->last_notice;
    s->graph->span = (Span){0};
}

static void find_dim(const Bindings *bindings, const char *name, Size *length) {
    for (int i = 0; i < program_input_count(bindings->program); i++) {
        const mjit_input_info *input = program_input(bindings->program, i);
        for (int axis = 0; axis < input->rank; axis++)
            if (input->dims[axis] && strcmp(input->dims[axis], name) == 0)
                *length = dim_length(bindings, input, axis);
    }
}

// Without a dim's name, it is the whole function.
static bool elaborate_dim(const Program *program, int input_count, Graph *graph, const char *name,
                          Size *length) {
    Arena arena = arena_child(graph->arena);
    const Module *module = program->tree;
    Lowering lowering = {&arena,           graph,    module,
                         &program->source, {&arena}, program->options.default_is_tf32};
    Operation place = {.focus = module->entry->focus};
    Site site = {&lowering, graph, graph->sizes, .operation = &place};
    Bindings bindings = {program, &site};
    if (match_tensors(&bindings, input_count) && name)
        find_dim(&bindings, name, length);
    else if (!halted(&site))
        run_entry(&bindings, &place);
    arena_free(&arena);
    return !halted(&site);
}

static bool elaborate(const Program *program, int input_count, Graph *graph) {
    return elaborate_dim(program, input_count, graph, NULL, NULL);
}

static bool elaborate_structure(const Program *program, int input_count, Graph *graph, Text *json) {
    elaborate(program, input_count, graph);
    write_json_object(json, "outputs");
    vec_each (output, &graph->outputs) {
        write_json_object(json, output->name);
        write_json_string(json, "kind", "array");
        write_json_integer(json, "rank", graph_node(graph, output->node)->shape.rank);
        write_json_string(json, "input", NULL);
        write_json_object_end(json);
    }
    write_json_object_end(json);
    return !failed(graph->arena->error);
}

const Language stablehlo_language = {MAX_MODULE_BYTES, parse, elaborate, elaborate_structure,
                                     elaborate_dim};
