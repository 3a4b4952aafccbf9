// What pasted code does besides arithmetic: asking about shapes and types, and going over
// sequences. None of it leaves anything to be run.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The argument of a question about its shape, which needs none of its elements.
static Object measured(Elaborator *e, const Call *call) {
    Object value = call->arguments[0];
    return is_number(value) ? value : as_any_array(e, value);
}

static Object shape(Elaborator *e, const Call *call) {
    Object array = measured(e, call), dims = sequence_new(e, VALUE_TUPLE);
    for (int axis = 0; axis < shape_of(e, array).rank; axis++)
        sequence_add(e, dims, length_along(e, array, axis));
    return dims;
}

static Object size(Elaborator *e, const Call *call) {
    Object array = measured(e, call), count = integer_value(1);
    Shape own = shape_of(e, array);
    if (is_given(call->arguments[1]))
        return length_along(e, array, as_axis(e, call->arguments[1], own.rank));
    if (!has_lengths(array))
        return weak_size(e, shape_elements(e->sizes, &own));
    for (int axis = 0; axis < own.rank; axis++)
        count = binary(e, OP_MUL, count, length_along(e, array, axis));
    return count;
}

static Object rank(Elaborator *e, const Call *call) {
    return integer_value(shape_of(e, measured(e, call)).rank);
}

static Object length(Elaborator *e, const Call *call) {
    Object value = call->arguments[0];
    if (value.kind == VALUE_ITERATOR && value.iterator->kind == ITERATOR_RANGE)
        return weak_value(e, index_max(e, value.iterator->count, index_constant(e, 0)));
    if (is_buffered(value))
        return weak_value(e, buffered_length(e, value));
    if (is_text(value))
        return integer_value(count_characters(as_string(e, value, "this string")));
    return shape_of(e, value).rank ? length_along(e, value, 0)
                                   : integer_value(items_of(e, value).count);
}

static Object common_type(Elaborator *e, const Call *call) {
    List given = items_or_one(e, call->arguments[0]), numbers = {0};
    vec_each (item, &given) {
        Object number = is_number(*item) ? *item : type_value(as_type(e, *item, MJIT_F64));
        vec_push(e->arena, &numbers, number);
    }
    return type_value(numbers.count ? result_type(numbers.items, numbers.count) : MJIT_F64);
}

Object type_limit(Elaborator *e, Type type, const char *name) {
    static const struct {
        int fraction_bits, greatest_exponent;
    } formats[TYPE_COUNT] = {[MJIT_F16] = {10, 15},
                             [MJIT_BF16] = {7, 127},
                             [MJIT_F32] = {23, 127},
                             [MJIT_F64] = {52, 1023}};
    bool least = strcmp(name, "min") == 0, bound = least || strcmp(name, "max") == 0;
    if (type_is(type, KIND_INTEGER) && bound) {
        Integer count = (Integer)1 << (8 * type_bytes(type)),
                lowest = type_is(type, KIND_SIGNED) ? -count / 2 : 0;
        return integer_value(least ? lowest : lowest + count - 1);
    }
    if (strcmp(name, "itemsize") == 0)
        return integer_value(type_bytes(type));
    if (strcmp(name, "bits") == 0)
        return integer_value((Integer)8 * type_bytes(type_part(type)));
    if (strcmp(name, "kind") == 0)
        return string_value(type == MJIT_BOOL             ? "b"
                            : type_is(type, KIND_SIGNED)  ? "i"
                            : type_is(type, KIND_INTEGER) ? "u"
                            : type_is(type, KIND_FLOAT)   ? "f"
                                                          : "c");
    type = type_part(type);
    double epsilon = ldexp(1, -formats[type].fraction_bits), limit = 0;
    if (bound)
        limit = ldexp(least ? epsilon - 2 : 2 - epsilon, formats[type].greatest_exponent);
    else if (strcmp(name, "eps") == 0)
        limit = epsilon;
    else if (strcmp(name, "tiny") == 0 || strcmp(name, "smallest_normal") == 0)
        limit = ldexp(1, 1 - formats[type].greatest_exponent);
    if (limit == 0 || !type_is(type, KIND_FLOAT))
        return refuse(e, "unknown-name",
                      "mjit has no '%s' of %s; there are min, max, bits, itemsize and kind, and "
                      "for floats eps and tiny",
                      name, type_name(type));
    return convert_value(e, real_value(e, limit), type);
}

static Object parse_number(Elaborator *e, const char *text, Type type, Object base) {
    char *end;
    errno = 0;
    Object number =
        type == MJIT_I64
            ? integer_value(strtoll(
                  text, &end, is_given(base) ? (int)(as_integer(e, base, "a base") % 37) : 10))
            : real_value(e, text_to_double(text, &end));
    if ((type == MJIT_I64 && errno) || end == text || end[strspn(end, " \t\n")])
        return refuse(e, "type-mismatch", "'%s' is not %s", text,
                      type == MJIT_I64 ? "an integer" : "a number");
    return number;
}

// int(x) and float(x) give Python's numbers, which are weak. On an array they cast.
static Object python_number(Elaborator *e, const Call *call) {
    Object x = call->arguments[0];
    Type type = (Type)call->builtin->code;
    if (!call->given[0])
        x = integer_value(0);
    if (is_text(x))
        x = parse_number(e, as_string(e, x, "a number"), type, call->arguments[1]);
    const Node *node = x.kind == VALUE_ARRAY ? graph_node(e->graph, x.node) : NULL;
    if (node && node->op == OP_CONSTANT && !node->shape.rank && type == MJIT_I64) {
        double real = scalar_to_double(x.type, node->constant);
        if (x.type == MJIT_U64 || (type_is(x.type, KIND_FLOAT) && fabs(real) < 0x1p127))
            return integer_value(x.type == MJIT_U64 ? (Integer)node->constant.bits : (Integer)real);
    }
    if ((is_weak_integer(x) || x.exact) && type == MJIT_I64)
        return binary(e, OP_ADD, x, integer_value(0));
    x = array_from(e, x, type);
    return shape_of(e, x).rank ? x : weaken(e, x);
}

static Object item(Elaborator *e, const Call *call) {
    Object array = as_array(e, call->arguments[0]);
    Shape own = shape_of(e, array);
    if (!size_is(e->sizes, shape_elements(e->sizes, &own), 1))
        return refuse(e, "shape-mismatch", "item() needs one element, but this is %s",
                      describe(e, array));
    return weaken(e, reshape(e, array, &(Shape){0}));
}

// A bound of a range is one of Python's integers, whatever it was given as.
static Object range_bound(Elaborator *e, Object value, const char *what) {
    if (!is_computed(e, value))
        return weak_size(e, as_size(e, value, what));
    Object bound = weak_value(e, index_node(e, value, what));
    bound.exact = value.exact && bound.kind == VALUE_ARRAY;
    return bound;
}

static Object range(Elaborator *e, const Call *call) {
    bool has_start = is_given(call->arguments[1]);
    Object step = call->arguments[2];
    Iterator range = {ITERATOR_RANGE,
                      .start = has_start ? range_bound(e, call->arguments[0], "a range's start")
                                         : integer_value(0),
                      .step = is_computed(e, step) ? range_bound(e, step, "a step")
                                                   : integer_value(as_step(e, step))};
    NodeId start = index_node(e, range.start, "a range's start");
    NodeId stop = index_node(e, range_bound(e, call->arguments[has_start], "a range's stop"), "");
    if (range.step.kind == VALUE_LITERAL) {
        range.count = index_count(e, start, stop, (int64_t)range.step.integer);
        return iterator_value(e, &range);
    }
    NodeId stride = index_node(e, range.step, "a step"), zero = index_constant(e, 0);
    if (!index_at_most(e, index_constant(e, 1), stride))
        check_at_run_time(e, apply_to_nodes(e, OP_NE, stride, zero),
                          (Complaint){"index", "a step cannot be 0"});
    range.count = index_sum(e, zero, -1,
                            apply_to_nodes(e, OP_FLOOR_DIV, index_sum(e, start, -1, stop), stride));
    return iterator_value(e, &range);
}

static Object collect(Elaborator *e, const Call *call) {
    Object items = call->arguments[0];
    if (call->builtin->code == VALUE_LIST && is_buffered(items))
        return call_in_library(e, "list.copy", (List){&items, 1});
    if (call->builtin->code == VALUE_LIST && has_lengths(items) && shape_of(e, items).rank == 1)
        return list_of_elements(e, items, false, loop_behind(e, axis_length(e, items, 0)));
    return sequence_of(e, (ValueKind)call->builtin->code,
                       call->given[0] ? items_of(e, call->arguments[0]) : (List){0});
}

// enumerate, zip and reversed.
static Object combine(Elaborator *e, const Call *call) {
    Iterator iterator = {(IteratorKind)call->builtin->code, index_constant(e, 0), integer_value(0),
                         integer_value(1)};
    if (iterator.kind == ITERATOR_ENUMERATE && is_given(call->arguments[1]))
        iterator.start = range_bound(e, call->arguments[1], "the start");
    bool zips = iterator.kind == ITERATOR_ZIP,
         is_strict = zips && as_condition(e, call->arguments[1]);
    Object first = call->arguments[0];
    List given = zips ? *first.list : (List){&first, 1};
    for (uint32_t i = 0; i < given.count && !stopped(e); i++) {
        Object source = take_items(e, given.items[i]);
        NodeId count = iterable_count(e, source);
        if (is_strict && i)
            require_same_length(e, iterator.count, count);
        iterator.count = i ? index_min(e, iterator.count, count) : count;
        vec_push(e->arena, &iterator.sources, source);
    }
    return single_use(e, iterator_value(e, &iterator));
}

bool takes_iterators(const Builtin *builtin) {
    return builtin->handler == combine || builtin->handler == length ||
           builtin->handler == collect || strncmp(builtin->name, "list.", strlen("list.")) == 0 ||
           strncmp(builtin->name, "builtins.", strlen("builtins.")) == 0;
}

const Builtin python_builtins[] = {{"shape", "a", shape},
                                   {"size", "a, axis=", size},
                                   {"ndim", "a", rank},
                                   {"len", "a", length},
                                   {"result_type", "arrays_and_dtypes...", common_type},
                                   {"dtype", "dtype", common_type},
                                   {"finfo", "dtype", common_type},
                                   {"iinfo", "dtype", common_type},
                                   {"int", "x=, base=", python_number, MJIT_I64},
                                   {"float", "x=", python_number, MJIT_F64},
                                   {"item", "a", item},
                                   {"range", "start, stop=, step=", range},
                                   {"tuple", "items=", collect, VALUE_TUPLE},
                                   {"list", "items=", collect, VALUE_LIST},
                                   {"reversed", "items", combine, ITERATOR_REVERSED},
                                   {"enumerate", "items, start=", combine, ITERATOR_ENUMERATE},
                                   {"zip", "*items, strict=", combine, ITERATOR_ZIP},
                                   {0}};
