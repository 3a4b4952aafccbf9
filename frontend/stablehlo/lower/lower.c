// Runs functions and regions, and holds each value against the type that the text gives it.
#include "frontend/stablehlo/lower/lowering.h"

#include <inttypes.h>
#include <string.h>

// ---- Errors ----

bool decline(const Site *s, const char *code, const char *format, ...) {
    if (halted(s))
        return false;
    Text message = {s->lowering->arena};
    if (s->operation->kind)
        text_printf(&message, "%s ", s->operation->kind->name);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    return source_fail(s->lowering->source, message.arena, s->operation->focus, code,
                       text_string(&message), NULL);
}

bool require(const Site *s, bool holds, const char *otherwise) {
    return holds ? !halted(s) : decline(s, "invalid-operation", "%s", otherwise);
}

static const char *dims_text(const Site *s, Type type, const int64_t *dims, int rank) {
    Text text = {s->lowering->arena};
    text_add(&text, type_name(type));
    for (int axis = 0; axis < rank; axis++)
        text_printf(&text, dims[axis] == UNKNOWN_DIM ? "%s?" : "%s%" PRId64, axis ? ", " : "[",
                    dims[axis]);
    text_add(&text, rank ? "]" : "");
    return text_string(&text);
}

static const char *shape_text(const Site *s, Type type, const Shape *shape) {
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = size_peek(s->sizes, shape->dims[axis]);
    return dims_text(s, type, dims, shape->rank);
}

const char *node_text(const Site *s, NodeId id) {
    return shape_text(s, type_at(s, id), &graph_node(s->graph, id)->shape);
}

bool require_shape(const Site *s, NodeId id, const Shape *shape) {
    if (!shape_equal(s->sizes, &graph_node(s->graph, id)->shape, shape))
        decline(s, "shape-mismatch", "needs %s, but has %s", shape_text(s, type_at(s, id), shape),
                node_text(s, id));
    return !halted(s);
}

bool require_alike(const Site *s, NodeId a, NodeId b) {
    Shape shape = shape_at(s, a);
    if (type_at(s, a) != type_at(s, b))
        decline(s, "type-mismatch", "needs %s, but has %s", node_text(s, a), node_text(s, b));
    return require_shape(s, b, &shape);
}

bool require_scalar(const Site *s, NodeId id, TypeKind kinds) {
    if (!type_is(type_at(s, id), kinds))
        decline(s, "type-mismatch", "does not take %s here", node_text(s, id));
    return require_shape(s, id, &(Shape){0});
}

// Size arithmetic does not know the program, so its error lacks a place.
static void locate_size_overflow(const Site *s) {
    Error *error = s->graph->arena->error;
    if (!failed(error) || strcmp(error->code, "size-overflow") != 0)
        return;
    error->status = MJIT_OK;
    decline(s, "limit", "has a size that does not fit 64 bits");
}

// ---- Running ----

NodeId *new_nodes(const Site *s, size_t count) {
    return halted(s) ? NULL : arena_new(s->lowering->arena, NodeId, count + 1);
}

void give_results(const Site *s, const NodeId *results) {
    for (uint32_t i = 0; results && i < s->operation->result_count; i++)
        s->out[i] = results[i];
}

NodeId conformed(const Site *s, NodeId value, const TensorType *type, const char *role) {
    Shape shape = shape_at(s, value);
    bool fits = type_at(s, value) == type->element && shape.rank == type->rank;
    for (int axis = 0; fits && axis < shape.rank; axis++) {
        bool is_literal = type->dims[axis] != UNKNOWN_DIM;
        fits = !is_literal || size_is(s->sizes, shape.dims[axis], type->dims[axis]);
        shape.dims[axis] = is_literal ? size_constant(s->sizes, type->dims[axis])
                                      : size_settle(s->sizes, shape.dims[axis]);
    }
    if (!fits)
        decline(s, type_at(s, value) == type->element ? "shape-mismatch" : "type-mismatch",
                "%s %s, where the text says %s", role, node_text(s, value),
                dims_text(s, type->element, type->dims, type->rank));
    AxisMap map[MAX_RANK];
    identity_map(map);
    return require_size(s, &shape) ? graph_view(s->graph, value, &shape, map) : NO_NODE;
}

static bool require_count(const Site *s, int wanted, uint32_t given, const char *what) {
    return wanted == ANY_COUNT || (uint32_t)wanted == given ||
           decline(s, "invalid-operation", "should have %d %s, not %u", wanted, what, given);
}

void lower_as(const Site *s, const OperationKind *kind) {
    Operation operation = *s->operation;
    operation.kind = kind;
    Site site = *s;
    site.operation = &operation;
    if (kind->takes && s->count && !type_is(type_at(s, s->in[0]), kind->takes))
        decline(&site, "type-mismatch", "does not take %s", node_text(s, s->in[0]));
    else if (require_count(&site, kind->operands, s->count, "operands") &&
             require_count(&site, kind->results, operation.result_count, "results") &&
             require_count(&site, kind->regions, operation.regions.count, "regions"))
        kind->lower(&site);
}

static bool spend_steps(const Site *s, size_t steps) {
    s->lowering->steps += (int64_t)steps;
    bool of_steps = s->lowering->steps > MAX_LOWERING_STEPS;
    if (of_steps || s->graph->nodes.count > MAX_LOWERED_NODES)
        decline(s, "limit", "takes the module, with its calls inlined, past %d %s",
                of_steps ? MAX_LOWERING_STEPS : MAX_LOWERED_NODES, of_steps ? "steps" : "nodes");
    return !halted(s);
}

static void run_operation(const Site *outer, const Frame *frame, const Operation *operation) {
    Site s = *outer;
    s.frame = frame;
    s.operation = operation;
    s.count = operation->operands.count;
    s.out = frame->values + operation->first_result;
    NodeId *in = spend_steps(&s, 1 + s.count) ? new_nodes(&s, s.count) : NULL;
    if (!in)
        return;
    for (uint32_t i = 0; i < s.count; i++)
        in[i] = frame->values[operation->operands.items[i]];
    s.in = in;
    s.graph->span = operation->span;
    lower_as(&s, operation->kind);
    for (uint32_t i = 0; i < operation->result_count && !halted(&s); i++)
        s.out[i] = conformed(&s, s.out[i], declared_result(&s, i), "gives");
    locate_size_overflow(&s);
}

Callee region_at(const Site *s, uint32_t index) {
    return (Callee){.body = &s->operation->regions.items[index]};
}

Callee function_named(const Site *s, const char *attribute) {
    const char *name = word_attribute(s, attribute);
    const Function *function = names_find(&s->lowering->module->functions, name);
    if (!function)
        decline(s, "unknown-name", "calls @%s, which the module does not define", name);
    return (Callee){function, function ? &function->body : NULL};
}

static const TensorType *declared_argument(const Site *s, Callee callee, uint32_t index) {
    const Function *function = callee.function ? callee.function : s->frame->function;
    return &function->types.items[callee.body->arguments.items[index]];
}

Type argument_type(const Site *s, Callee callee, uint32_t index) {
    return callee.body && index < callee.body->arguments.count
               ? declared_argument(s, callee, index)->element
               : MJIT_F32;
}

NodeId *run_callee(const Site *s, Callee callee, const NodeId *arguments, uint32_t count,
                   uint32_t result_count) {
    const Body *body = callee.body;
    if (halted(s) || !spend_steps(s, 1 + (size_t)count + result_count))
        return NULL;
    if (body->arguments.count != count || body->results.count != result_count)
        decline(s, "invalid-operation", "needs a body with %u arguments and %u results", count,
                result_count);
    if (s->lowering->depth == MAX_NESTING)
        decline(s, "limit", "is nested more than %d calls and regions deep", MAX_NESTING);
    Frame frame = callee.function ? (Frame){callee.function} : *s->frame;
    if (callee.function && spend_steps(s, callee.function->types.count / 16))
        frame.values = new_nodes(s, callee.function->types.count);
    for (uint32_t i = 0; i < count && !halted(s); i++)
        frame.values[body->arguments.items[i]] =
            conformed(s, arguments[i], declared_argument(s, callee, i), "passes");
    Span span = s->graph->span;
    s->lowering->depth++;
    for (uint32_t i = 0; i < body->operations.count && !halted(s); i++)
        run_operation(s, &frame, &body->operations.items[i]);
    s->lowering->depth--;
    s->graph->span = span;
    NodeId *results = new_nodes(s, result_count);
    for (uint32_t i = 0; results && i < result_count; i++)
        results[i] = frame.values[body->results.items[i]];
    return results;
}

// ---- The library ----

static void build_in_library(const Site *s, LibraryCall call, NodeId *results, uint32_t count) {
    call.region = s->lowering->region;
    call.source = s->lowering->source;
    call.span = s->operation->focus;
    call.operation = s->operation->kind->name;
    if (spend_steps(s, 100))
        library_build(s->graph, &s->lowering->library, &call, results, count);
}

void call_library(const Site *s, const char *function, const NodeId *arrays, uint32_t array_count,
                  const int64_t *integers, uint32_t integer_count) {
    build_in_library(s, (LibraryCall){function, arrays, array_count, integers, integer_count},
                     s->out, s->operation->result_count);
}

NodeId library_value_of(const Site *s, const char *function, const NodeId *arrays, uint32_t count) {
    NodeId result = NO_NODE;
    build_in_library(s, (LibraryCall){function, arrays, count}, &result, 1);
    return result;
}
