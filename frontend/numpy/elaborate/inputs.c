// Gives the program's inputs and dims their values. Data comes first: a dim takes the length of the
// arrays bound to it, then its own binding, and its default only when there is neither.
#include "frontend/numpy/elaborate/elaborator.h"
#include "frontend/numpy/elaborate/view.h"

#include <inttypes.h>

// A last axis this short is compiled in, so that it can be unrolled.
enum { SHORT_AXIS = 16 };

typedef struct Bound {
    const mjit_tensor *tensor; // null if the call does not bind it
    Object value;
    const char *origin; // of a dim's value, for errors
    bool evaluating;
} Bound;

static int argument_of(const Elaborator *e, const Bound *bound) {
    return (int)(bound->tensor - e->sizes->arguments);
}

static void refuse_binding(Elaborator *e, const char *name) {
    Nearest nearest = {.wanted = name};
    nearest_offer_all(&nearest, &e->script->externals);
    refuse(e, "unknown-input", "'%s' is bound, but the program has no such input or dim%s", name,
           nearest_hint(e->arena, &nearest));
    Text names = {.arena = e->arena};
    vec_each (entry, &e->script->externals.entries)
        text_printf(&names, "%s%s", names.size ? ", " : "", entry->name);
    advise(e, "the program takes %s", names.size ? text_string(&names) : "no inputs");
}

static void match_argument(Elaborator *e, const mjit_tensor *tensor) {
    const char *name = tensor->name ? tensor->name : "";
    const External *external = names_find(&e->script->externals, name);
    if (!external)
        refuse_binding(e, name);
    else if (e->bound[external->index].tensor)
        refuse(e, "duplicate-input", "'%s' is bound twice", name);
    else
        e->bound[external->index].tensor = tensor;
}

static Size tensor_dim(Elaborator *e, const Bound *bound, int axis) {
    const mjit_tensor *tensor = bound->tensor;
    Size dim = size_fact(e->sizes, (Fact){FACT_DIM, argument_of(e, bound), axis},
                         arena_printf(e->arena, "%s.shape[%d]", tensor->name, axis));
    if (size_at_most(e->sizes, dim,
                     axis == tensor->rank - 1 && !e->sizes->general ? SHORT_AXIS : 1))
        return size_constant(e->sizes, size_pin(e->sizes, dim));
    return dim;
}

static Shape tensor_shape(Elaborator *e, const Bound *bound) {
    Shape shape = {.rank = bound->tensor->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = tensor_dim(e, bound, axis);
    return shape;
}

static Bound *bound_dim(Elaborator *e, const Expression *name) {
    const External *dim = names_find(&e->script->externals, name->text);
    return &e->bound[dim->index];
}

static void give_dim(Elaborator *e, Bound *dim, const char *name, Size length, const char *origin) {
    if (is_given(dim->value)) {
        Size known = as_size(e, dim->value, "a dim");
        if (!size_equal(e->sizes, known, length))
            refuse(e, "shape-mismatch", "the dim '%s' is %" PRId64 " %s, but %" PRId64 " %s", name,
                   size_peek(e->sizes, known), dim->origin, size_peek(e->sizes, length), origin);
        if (!size_is_constant(e->sizes, length))
            return;
    }
    dim->value = weak_size(e, length);
    dim->origin = origin;
}

static const char *declared_text(Elaborator *e, const External *input) {
    Text text = {.arena = e->arena};
    const Expressions *dims = &input->declaration->dims;
    text_add(&text, type_name(input->type));
    vec_each (dim, dims) {
        text_add(&text, dim == dims->items ? "[" : ", ");
        if ((*dim)->kind == EXPRESSION_NAME)
            text_add(&text, (*dim)->text);
        else
            text_printf(&text, "%" PRId64, (int64_t)(*dim)->integer);
    }
    text_add(&text, dims->count ? "]" : "");
    return text_string(&text);
}

// Holds `shape` against the declaration, and gives the named dims their values.
static void match_shape(Elaborator *e, const External *input, const Shape *shape) {
    const Expressions *dims = &input->declaration->dims;
    bool matches = shape->rank == (int)dims->count;
    for (int axis = 0; matches && axis < shape->rank; axis++) {
        const Expression *dim = dims->items[axis];
        if (dim->kind == EXPRESSION_NAME)
            give_dim(e, bound_dim(e, dim), dim->text, shape->dims[axis],
                     arena_printf(e->arena, "on axis %d of '%s'", axis, input->name));
        else
            matches = size_is(e->sizes, shape->dims[axis], (int64_t)dim->integer);
    }
    if (!matches)
        refuse(e, "shape-mismatch", "'%s' is declared %s, but its data has shape %s", input->name,
               declared_text(e, input), shape_text(e, shape));
}

static Shape declared_shape(Elaborator *e, const External *input) {
    Shape shape = {0};
    vec_each (dim, &input->declaration->dims) {
        Object length = integer_value((*dim)->integer);
        if ((*dim)->kind == EXPRESSION_NAME) {
            const Object *known =
                external_value(e, names_find(&e->script->externals, (*dim)->text));
            length = known ? *known : NO_VALUE;
        }
        shape.dims[shape.rank++] = as_dim(e, length);
    }
    return shape;
}

static bool is_weak_tensor(const mjit_tensor *tensor) {
    Type type = tensor->type;
    return (tensor->flags & MJIT_WEAK) && tensor->rank == 0 && tensor->memory == MJIT_HOST &&
           (type == MJIT_BOOL || type == MJIT_I64 || type == MJIT_F64 || type == MJIT_C128);
}

static Object tensor_value(Elaborator *e, const Bound *bound, const Shape *shape) {
    const mjit_tensor *tensor = bound->tensor;
    int argument = argument_of(e, bound);
    bool weak = is_weak_tensor(tensor);
    shape_within_limits(e, shape);
    Object value =
        weak && type_is(tensor->type, KIND_BITS)
            ? weak_size(e, size_fact(e->sizes, (Fact){FACT_VALUE, argument}, tensor->name))
            : array_value(e, graph_input(e->graph, argument, tensor->type, shape));
    value.type = tensor->type;
    value.weak = weak;
    if (!weak && is_mutable(value = as_mutable(e, value)))
        value.storage->is_scalar = !shape->rank;
    return value;
}

// Text and defaults convert to the declared type, unless that would lose their kind.
static Object convert_to_declared(Elaborator *e, const External *input, Object value) {
    bool from_integer = type_is(value.type, KIND_INTEGER) && type_is(input->type, KIND_BITS);
    if (!from_integer && !casts_within_kind(value.type, input->type))
        return refuse(e, "type-mismatch", "'%s' is declared %s, but is given %s", input->name,
                      declared_text(e, input), describe(e, value));
    return convert_value(e, value, input->type);
}

static Object bind_declared(Elaborator *e, const External *input, const Bound *bound) {
    Shape shape = declared_shape(e, input);
    Object value = tensor_value(e, bound, &shape);
    if (value.weak)
        return convert_to_declared(e, input, value);
    if (value.type == input->type)
        return value;
    const char *given = type_name(bound->tensor->type), *wanted = type_name(input->type);
    refuse(e, "type-mismatch", "'%s' is declared %s, but its data is %s", input->name, wanted,
           given);
    return advise(e, "declare it as %s and cast it with '%s = %s(%s)', or convert the data to %s",
                  given, input->name, wanted, input->name, wanted);
}

static void bind_dim(Elaborator *e, const External *dim, Bound *bound) {
    const mjit_tensor *tensor = bound->tensor;
    if (tensor->rank != 0 || tensor->memory != MJIT_HOST || !type_is(tensor->type, KIND_INTEGER)) {
        refuse(e, "type-mismatch", "'%s' is a dim, so it must be bound to one integer", dim->name);
        return;
    }
    Size length = size_fact(e->sizes, (Fact){FACT_VALUE, argument_of(e, bound)}, dim->name);
    if (size_at_most(e->sizes, length, -1))
        refuse(e, "shape-mismatch", "the dim '%s' cannot be negative", dim->name);
    give_dim(e, bound, dim->name, length, "in its binding");
}

static void read_lengths(Elaborator *e, const External *external, Bound *bound) {
    if (!external->is_dim && external->declaration) {
        Shape shape = tensor_shape(e, bound);
        match_shape(e, external, &shape);
    }
}

static void read_data(Elaborator *e, const External *external, Bound *bound) {
    if (external->is_dim) {
        bind_dim(e, external, bound);
    } else if (external->declaration) {
        bound->value = bind_declared(e, external, bound);
    } else {
        Shape shape = tensor_shape(e, bound);
        bound->value = tensor_value(e, bound, &shape);
    }
}

static void for_each_bound(Elaborator *e, void (*action)(Elaborator *, const External *, Bound *)) {
    vec_each (entry, &e->script->externals.entries) {
        const External *external = entry->item;
        point_at_span(e, external->span);
        if (!stopped(e) && external_is_bound(e, external))
            action(e, external, &e->bound[external->index]);
    }
}

void bind_arguments(Elaborator *e, int input_count) {
    e->bound = arena_new(e->arena, Bound, e->script->externals.entries.count + 1);
    for (int argument = 0; argument < input_count && !stopped(e); argument++)
        match_argument(e, &e->sizes->arguments[argument]);
    for_each_bound(e, read_lengths);
    for_each_bound(e, read_data);
}

bool external_is_bound(const Elaborator *e, const External *external) {
    return e->bound && e->bound[external->index].tensor;
}

const Object *known_external(const Elaborator *e, const char *name) {
    const External *external = names_find(&e->script->externals, name);
    const Object *value = external && e->bound ? &e->bound[external->index].value : NULL;
    return value && is_given(*value) ? value : NULL;
}

static Object default_value(Elaborator *e, const External *external) {
    Scope *scope = e->scope;
    e->scope = e->globals;
    Object value = as_number(e, evaluate(e, external->declaration->value));
    e->scope = scope;
    if (external->is_dim)
        return weak_size(e, as_dim(e, value));
    point_at_span(e, external->span);
    value = convert_to_declared(e, external, value);
    Shape shape = shape_of(e, value);
    if (shape.rank)
        match_shape(e, external, &shape);
    shape = declared_shape(e, external);
    return with_storage(e, array_value(e, broadcast_to(e, value, &shape).node));
}

static void refuse_missing(Elaborator *e, const External *external) {
    Nearest nearest = {.wanted = external->name};
    if (!external->declaration && !external->is_dim) {
        nearest_offer_all(&nearest, &e->script->externals);
        for (const Scope *scope = e->scope; scope; scope = scope->outer)
            nearest_offer_all(&nearest, &scope->variables);
    }
    refuse(e, "missing-input", "nothing is bound to the %s '%s'%s",
           external->is_dim ? "dim" : "input", external->name, nearest_hint(e->arena, &nearest));
    advise(e, "bind it, as in %s=%s, or declare it with a default", external->name,
           external->is_dim ? "1024" : "data.npy");
}

Object *external_value(Elaborator *e, const External *external) {
    if (stopped(e))
        return NULL;
    Bound *bound = &e->bound[external->index];
    if (is_given(bound->value))
        return &bound->value;
    if (!external->declaration || !external->declaration->value) {
        refuse_missing(e, external);
    } else if (bound->evaluating) {
        refuse(e, "declaration", "the default of '%s' depends on itself", external->name);
    } else {
        bound->evaluating = true;
        Object value = default_value(e, external);
        bound->value = stopped(e) ? NO_VALUE : value;
        bound->evaluating = false;
        bound->origin = "by default";
    }
    return stopped(e) ? NULL : &bound->value;
}
