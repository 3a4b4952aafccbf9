// Making values, and turning one kind into another.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/view.h"

#include <string.h>

Object array_value(Elaborator *e, NodeId node) {
    return (Object){.kind = VALUE_ARRAY, .type = graph_node(e->graph, node)->type, .node = node};
}

Object weak_value(Elaborator *e, NodeId scalar) {
    return weaken(e, array_value(e, scalar));
}

NodeId apply_to_nodes(Elaborator *e, Op op, NodeId a, NodeId b) {
    return graph_apply(e->graph, op, a, b, NO_NODE);
}

NodeId zeros_node(Elaborator *e, Type type, const Shape *shape) {
    return graph_filled(e->graph, type, shape, (Scalar){0});
}

Object constant_value(Elaborator *e, Type type, Scalar constant) {
    Object value = array_value(e, graph_constant(e->graph, type, constant));
    value.weak = true;
    return value;
}

Object real_value(Elaborator *e, double real) {
    return constant_value(e, MJIT_F64, scalar_from_double(MJIT_F64, real));
}

Object weak_size(Elaborator *e, Size size) {
    if (size_is_constant(e->sizes, size))
        return integer_value(size_constant_term(e->sizes, size));
    return (Object){.kind = VALUE_SIZE, .type = MJIT_I64, .weak = true, .size = size};
}

Object sequence_new(Elaborator *e, ValueKind kind) {
    List *list = arena_new(e->arena, List, 1);
    return list ? (Object){.kind = kind, .list = list, .birth = e->clock} : NO_VALUE;
}

void sequence_add(Elaborator *e, Object sequence, Object item) {
    item = storable(e, item);
    if (spend_steps(e, 1))
        vec_push(e->arena, sequence.list, item);
}

Object sequence_of(Elaborator *e, ValueKind kind, List items) {
    Object sequence = sequence_new(e, kind);
    for (uint32_t i = 0; i < items.count && !stopped(e); i++)
        sequence_add(e, sequence, items.items[i]);
    return stopped(e) ? NO_VALUE : sequence;
}

Object slice_value(Elaborator *e, Object start, Object stop, Object step) {
    return sequence_of(e, VALUE_SLICE, (List){(Object[]){start, stop, step}, 3});
}

List items_or_one(Elaborator *e, Object value) {
    if (is_sequence(value))
        return *value.list;
    Object *item = arena_copy(e->arena, &value, sizeof value);
    return (List){item, item != NULL};
}

static Object refuse_non_number(Elaborator *e, Object value) {
    if (value.kind == VALUE_VARYING)
        return refuse_varying(e, value.blame, "an item here has no one type and shape");
    if (value.kind == VALUE_MODULE)
        return refuse_module(e, value);
    if (value.kind != VALUE_BUILTIN || value.receiver || value.module != MODULE_NONE)
        return refuse(e, "type-mismatch", "expected a number or an array, but found %s",
                      describe(e, value));
    refuse(e, "missing-input", "'%s' is a function, and no input of that name is bound",
           value.builtin->name);
    return advise(e, "call it, or bind it as in %s=data.npy", value.builtin->name);
}

Object optional_value(Elaborator *e, Object presence, Object value) {
    return sequence_of(e, VALUE_OPTIONAL, (List){(Object[]){presence, value}, 2});
}

Object presence_of(Object value) {
    return value.kind == VALUE_OPTIONAL ? value.list->items[0] : bool_value(is_given(value));
}

Object if_present(Object value) {
    return value.kind == VALUE_OPTIONAL ? value.list->items[1] : value;
}

Object require_present(Elaborator *e, Object value) {
    if (value.kind == VALUE_OPTIONAL)
        check_at_run_time(e, as_array(e, presence_of(value)).node,
                          (Complaint){"type-mismatch", "this is None on the path that was taken"});
    return with_storage(e, if_present(value));
}

Object as_number(Elaborator *e, Object value) {
    if (value.kind == VALUE_OPTIONAL)
        value = require_present(e, value);
    if (is_sequence(value))
        value = array_from(e, value, MJIT_NO_TYPE);
    if (!is_number(value)) {
        refuse_non_number(e, value);
        return array_value(e, NO_NODE);
    }
    if (has_lengths(value)) {
        NodeId length = NO_NODE;
        for (int axis = 0; !length; axis++)
            length = value.lengths->along[axis];
        refuse_varying(e, loop_behind(e, length),
                       "this array's length is computed as the program runs, and here it must be "
                       "known when the program is compiled");
        advise(e, "work on the whole array, and leave elements out with where(mask, a, b)");
    }
    return refreshed(e, value);
}

Object as_array(Elaborator *e, Object value) {
    value = as_number(e, value);
    bool needs_u64 = value.kind == VALUE_LITERAL && value.integer > INT64_MAX;
    return convert_value(e, value, needs_u64 ? MJIT_U64 : value.type);
}

Type as_type(Elaborator *e, Object value, Type otherwise) {
    if (value.kind == VALUE_TYPE)
        return value.type;
    if (!is_given(value))
        return otherwise;
    const char *name = value.kind == VALUE_STRING    ? value.string
                       : value.kind == VALUE_BUILTIN ? value.builtin->name
                                                     : NULL;
    Type type = value.kind == VALUE_STRING ? type_coded(name) : MJIT_NO_TYPE;
    if (type == MJIT_NO_TYPE && name)
        type = type_spelled(name);
    if (type != MJIT_NO_TYPE)
        return type;
    refuse(e, "unknown-type", "%s",
           name ? unknown_type_message(e->arena, name)
                : arena_printf(e->arena, "expected a type, but found %s", describe(e, value)));
    advise(e, TYPE_CHOICES);
    return MJIT_F32;
}

const char *describe(Elaborator *e, Object value) {
    static const char *const kinds[] = {[VALUE_NONE] = "None",
                                        [VALUE_TUPLE] = "a tuple",
                                        [VALUE_LIST] = "a list",
                                        [VALUE_GENERATOR] = "a generator",
                                        [VALUE_SLICE] = "a slice",
                                        [VALUE_ELLIPSIS] = "'...'",
                                        [VALUE_STRING] = "a string",
                                        [VALUE_TEXT] = "a string",
                                        [VALUE_OPTIONAL] = "a value that may be None",
                                        [VALUE_DICT] = "a dict",
                                        [VALUE_SET] = "a set",
                                        [VALUE_TYPE] = "a type",
                                        [VALUE_MODULE] = "a module",
                                        [VALUE_BUILTIN] = "a function",
                                        [VALUE_FUNCTION] = "a function",
                                        [VALUE_RANGE] = "a range",
                                        [VALUE_ITERATOR] = "an iterator",
                                        [VALUE_UNBOUND] = "unassigned",
                                        [VALUE_VARYING] = "of no one type"};
    if (!is_number(value))
        return kinds[value.kind];
    if (value.weak)
        return value.type == MJIT_BOOL  ? "a bool"
               : value.type == MJIT_I64 ? "an integer"
               : value.type == MJIT_F64 ? "a float"
                                        : "a complex number";
    Shape shape = shape_of(e, value);
    return arena_printf(e->arena, "%s%s", type_name(value.type),
                        shape.rank ? shape_text(e, &shape) : "");
}
