// Elaboration from start to end, with its errors and its limits.
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/elaborator.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/mask.h"
#include "ir/gradient/gradient.h"

#include <string.h>

void point_at(Elaborator *e, const Expression *expression) {
    if (stopped(e) || e->library_call)
        return;
    e->focus = expression->focus;
    e->graph->span = expression->span;
}

void point_at_span(Elaborator *e, Span span) {
    point_at(e, &(Expression){.span = span, .focus = span});
}

Object refuse(Elaborator *e, const char *code, const char *format, ...) {
    e->may_advise = !stopped(e);
    if (stopped(e))
        return NO_VALUE;
    Text message = {.arena = e->arena};
    if (e->library_call && strcmp(code, "assertion") != 0 &&
        strcmp(e->library_call, e->operation) != 0)
        text_printf(&message, "in %s(): ", e->library_call);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    const Source *source = &e->script->source;
    if (e->outermost_call)
        text_printf(&message, " (in the call on line %d)",
                    source_position(source, e->outermost_call->focus.begin).line);
    source_fail(source, e->arena, e->focus, code, text_string(&message), NULL);
    return NO_VALUE;
}

Object advise(Elaborator *e, const char *format, ...) {
    Text fix = {.arena = e->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&fix, format, arguments);
    va_end(arguments);
    if (e->may_advise && e->arena->error->status == MJIT_ERROR_PROGRAM)
        error_set_fix(e->arena->error, "%s", text_string(&fix));
    return NO_VALUE;
}

Object refuse_varying(Elaborator *e, const Statement *blame, const char *message) {
    // An item of a buffered list may be what is needed, and nothing else leads back to its loop.
    bool is_new = blame && times_blamed(e, blame) < 2;
    e->blame = stopped(e) ? e->blame : is_new || !e->buffering_loop ? blame : e->buffering_loop;
    return refuse(e, "not-constant", "%s", message);
}

void forget_refusal(Elaborator *e) {
    e->arena->error->status = MJIT_OK;
    e->arena->error->fix[0] = '\0';
    e->blame = NULL;
    e->room_request = NULL;
}

int times_blamed(const Elaborator *e, const Statement *loop) {
    int times = 0;
    vec_each (blamed, &e->blamed)
        times += *blamed == loop;
    return times;
}

bool spend_steps(Elaborator *e, Integer steps) {
    e->steps += steps > MAX_STEPS ? MAX_STEPS + 1 : (int64_t)steps;
    if (e->steps <= MAX_STEPS && e->graph->nodes.count <= MAX_NODES)
        return !stopped(e);
    bool of_steps = e->steps > MAX_STEPS;
    refuse(e, "limit",
           "with its calls inlined and its loops unrolled, the program has more than %d %s",
           of_steps ? MAX_STEPS : MAX_NODES, of_steps ? "steps" : "operations");
    advise(e, "write a loop over a range instead of a list or a comprehension");
    return false;
}

bool descend(Elaborator *e) {
    if (e->depth == MAX_DEPTH) {
        refuse(e, "limit", "calls and expressions are nested more than %d deep", MAX_DEPTH);
        advise(e, "functions are inlined, so a recursion must end on a number or a size");
    }
    e->depth += !stopped(e);
    return !stopped(e);
}

static bool holds_array(Elaborator *e, const char *name) {
    const Object *variable = find_variable(e, name);
    if (stopped(e) || !variable || variable->assigned)
        return false;
    as_array(e, as_argument(e, *variable));
    if (e->arena->error->status != MJIT_ERROR_PROGRAM)
        return true;
    forget_refusal(e);
    return false;
}

// A caller can then allocate the output in its true shape, as if the loop had been unrolled.
static Object with_foreseen_lengths(Elaborator *e, Object value) {
    Lengths lengths = lengths_of(value);
    Shape shape = shape_of(e, value);
    AxisMap map[MAX_RANK];
    bool is_cut = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        NodeId length = lengths.along[axis];
        map[axis] = (AxisMap){axis, SIZE_ZERO, 1};
        if (length && has_long_loop_behind(e, length) &&
            foresee_length(e, length, &shape.dims[axis])) {
            lengths.along[axis] = NO_NODE;
            is_cut = true;
        }
    }
    if (!is_cut)
        return value;
    NodeId whole = as_array(e, without_lengths(value)).node;
    return with_lengths(e, array_value(e, graph_view(e->graph, whole, &shape, map)), &lengths);
}

// Gives the output for its true shape, if it needs one.
static Output add_output(Elaborator *e, const ProgramOutput *output) {
    point_at_span(e, output->span);
    Object value = output->is_incidental && !holds_array(e, output->variable)
                       ? sequence_new(e, VALUE_LIST)
                       : as_argument(e, read_name(e, output->variable));
    if (!is_number(value) && !is_sequence(value))
        refuse(e, "type-mismatch", "the output '%s' is %s, not an array", output->name,
               describe(e, value));
    if (!is_given(value))
        advise(e, "a function that has no 'return' gives None: name an array with 'out'");
    value = with_foreseen_lengths(e, as_any_array(e, value));
    Lengths lengths = lengths_of(value);
    // A length that unrolling can make known is refused here, which has a short loop unrolled.
    bool is_bounded = has_lengths(value) && depends_on_arrays(e, &lengths);
    for (int axis = 0; axis < MAX_RANK; axis++)
        is_bounded =
            is_bounded || (lengths.along[axis] && has_long_loop_behind(e, lengths.along[axis]));
    Output made = {output->name, is_bounded ? zero_padded(e, value) : as_array(e, value).node};
    vec_push(e->graph->arena, &e->graph->outputs, made);
    return is_bounded ? graph_shape_output(e->graph, made, lengths.along) : (Output){0};
}

static void add_outputs(Elaborator *e) {
    VEC(Output) shapes = {0};
    vec_each (output, &e->script->outputs) {
        Output shape = add_output(e, output);
        if (shape.node)
            vec_push(e->arena, &shapes, shape);
    }
    vec_each (shape, &shapes)
        vec_push(e->graph->arena, &e->graph->outputs, *shape);
}

// Size arithmetic does not know the program, so its error lacks a place.
static void locate_size_overflow(Elaborator *e) {
    Error *error = e->arena->error;
    if (!failed(error) || strcmp(error->code, "size-overflow") != 0)
        return;
    error->status = MJIT_OK;
    refuse(e, error->code, "%s", error->message);
}

// What to elaborate: the whole program, or only the default of `dim`.
typedef struct Request {
    const Script *script;
    int input_count;
    const External *dim;
    Size *length;
    Text *structure; // if the outputs are to be described instead of built
} Request;

// Gives the loop to blame for a failure, if there is one that could yet be peeled or unrolled.
static const Statement *elaborate_once(const Request *request, Graph *graph, Statements blamed,
                                       ParsedLibrary *library) {
    Arena arena = arena_child(graph->arena);
    Scope globals = {0};
    Elaborator e = {.arena = &arena,
                    .script = request->script,
                    .library = library,
                    .graph = graph,
                    .sizes = graph->sizes,
                    .globals = &globals,
                    .scope = &globals,
                    .copies = 1,
                    .blamed = blamed,
                    .operation = ""};
    const External *dim = request->dim;
    bind_arguments(&e, request->input_count);
    if (dim) {
        point_at_span(&e, dim->span);
        const Object *value = external_value(&e, dim);
        *request->length = as_dim(&e, value ? *value : NO_VALUE);
    } else {
        execute(&e, &e.script->statements);
        if (request->structure)
            write_structure(&e, request->structure);
        else
            add_outputs(&e);
    }
    spend_steps(&e, 0);
    foresee_overflow(&e);
    if (!stopped(&e) && graph_node(graph, e.last_notice.node)->op != OP_CONSTANT)
        graph->last_notice = e.last_notice.node;
    locate_size_overflow(&e);
    graph->span = (Span){0};
    arena_free(&arena);
    return graph->arena->error->status == MJIT_ERROR_PROGRAM && times_blamed(&e, e.blame) < 2
               ? e.blame
               : NULL;
}

// What follows a loop may need to know one of its results, such as a size that it counted up. The
// program is then elaborated again, with that loop peeled, and if need be once more with it
// unrolled.
static bool elaborate(const Request *request, Graph *graph) {
    enum { MAX_RETRIES = 64 };
    Error *error = graph->arena->error, *first = NULL;
    Arena arena = arena_child(graph->arena);
    Statements blamed = {0};
    ParsedLibrary library = {&arena};
    Text *json = request->structure, unwritten = json ? *json : (Text){0};
    for (const Statement *blame; (blame = elaborate_once(request, graph, blamed, &library)) &&
                                 blamed.count < MAX_RETRIES;) {
        first = first ? first : arena_copy(&arena, error, sizeof *error);
        bool is_kept = first && vec_push(&arena, &blamed, blame);
        error->status = MJIT_OK;
        error->fix[0] = '\0';
        if (json)
            *json = unwritten;
        if (!(is_kept ? graph_init(graph, graph->arena, graph->sizes) : fail_out_of_memory(error)))
            break;
    }
    if (first && error->status == MJIT_ERROR_PROGRAM && strcmp(error->code, "limit") == 0)
        *error = *first;
    arena_free(&arena);
    return graph_finish_gradients(graph);
}

bool script_elaborate(const Program *program, int input_count, Graph *graph) {
    return elaborate(&(Request){program->tree, input_count}, graph);
}

bool script_elaborate_structure(const Program *program, int input_count, Graph *graph, Text *json) {
    return elaborate(&(Request){program->tree, input_count, .structure = json}, graph);
}

bool script_elaborate_dim(const Program *program, int input_count, Graph *graph, const char *name,
                          Size *length) {
    const Script *script = program->tree;
    const External *dim = names_find(&script->externals, name);
    return elaborate(&(Request){program->tree, input_count, dim, length}, graph);
}
