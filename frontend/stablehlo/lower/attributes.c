// An operation's attributes, checked and converted.
#include "frontend/stablehlo/lower/lowering.h"
#include "support/element.h"

#include <inttypes.h>

// A list of integers, however it was nested or written. A longer one only has too great a count.
typedef struct Integers {
    int64_t count, at[2 * MAX_RANK];
    bool is_malformed;
} Integers;

static void add_integer(Integers *list, int64_t value) {
    if (list->count < (int64_t)COUNT_OF(list->at))
        list->at[list->count] = value;
    list->count++;
}

static void add_integers(Integers *list, const Attribute *attribute) {
    if (attribute->kind == ATTRIBUTE_INTEGER) {
        add_integer(list, attribute->integer);
    } else if (attribute->kind == ATTRIBUTE_LIST) {
        vec_each (item, &attribute->items)
            add_integers(list, item);
    } else if (attribute->kind == ATTRIBUTE_DENSE) {
        const mjit_tensor *tensor = &attribute->dense->array.tensor;
        int step = attribute->dense->is_splat ? 0 : type_bytes(tensor->type);
        int64_t count = array_count(tensor);
        for (int64_t i = 0; i < count && i <= (int64_t)COUNT_OF(list->at); i++)
            add_integer(list, scalar_to_integer(
                                  tensor->type,
                                  scalar_load(tensor->type, (char *)tensor->data + i * step)));
    } else {
        list->is_malformed = true;
    }
}

static Integers integers_attribute(const Site *s, const char *name) {
    Integers list = {0};
    const Attribute *attribute = attribute_named(s, name);
    if (attribute)
        add_integers(&list, attribute);
    if (list.is_malformed || list.count > (int64_t)COUNT_OF(list.at))
        decline(s, "invalid-operation", "needs a short list of integers as its %s", name);
    return halted(s) ? (Integers){0} : list;
}

const Attribute *attribute_named(const Site *s, const char *name) {
    return find_attribute(&s->operation->attributes, name);
}

int64_t integer_attribute(const Site *s, const char *name, int64_t otherwise) {
    const Attribute *attribute = attribute_named(s, name);
    if (attribute ? attribute->kind != ATTRIBUTE_INTEGER : otherwise == REQUIRED)
        return decline(s, "invalid-operation", "needs an integer as its %s", name);
    return attribute ? attribute->integer : otherwise;
}

const char *word_attribute(const Site *s, const char *name) {
    const Attribute *attribute = attribute_named(s, name);
    if (attribute && attribute->kind == ATTRIBUTE_LIST && attribute->items.count)
        attribute = attribute->items.items;
    return attribute && attribute->kind == ATTRIBUTE_WORD ? attribute->word : "";
}

static bool require_axis(const Site *s, const char *name, int64_t axis, int rank) {
    return (axis >= 0 && axis < rank) ||
           decline(s, "bad-axis", "has %" PRId64 " in its %s, but there are %d axes", axis, name,
                   rank);
}

// Only those that have a default may count from the end.
int axis_attribute(const Site *s, const char *name, int rank, int64_t otherwise) {
    int64_t axis = integer_attribute(s, name, otherwise);
    axis += axis < 0 && axis >= -rank && otherwise != REQUIRED ? rank : 0;
    return require_axis(s, name, axis, rank) ? (int)axis : 0;
}

Axes axes_attribute(const Site *s, const char *name, int rank) {
    Integers list = integers_attribute(s, name);
    Axes axes = {0};
    for (int i = 0; i < list.count && require_axis(s, name, list.at[i], rank); i++) {
        int axis = (int)list.at[i];
        if (has_bit(axes.set, axis) &&
            !decline(s, "bad-axis", "has %d twice in its %s", axis, name))
            break;
        axes.at[axes.count++] = axis;
        axes.set |= bit(axis);
    }
    return axes;
}

static void read_operand(const Site *s, const char *name, NodeId operand, int count, Size *sizes) {
    Shape shape = shape_at(s, operand);
    if (!size_is(s->sizes, shape_elements(s->sizes, &shape), count))
        decline(s, "shape-mismatch", "needs %d integers as its %s, but has %s", count, name,
                node_text(s, operand));
    for (int i = 0; i < count && !halted(s); i++)
        if (!known_element(s, operand, i, &sizes[i]))
            decline(s, "not-constant",
                    "needs its %s to follow from the inputs' shapes, and not from their contents",
                    name);
}

AxisSizes sizes_attribute(const Site *s, const char *name, uint32_t operand, int count,
                          int64_t least, int64_t otherwise) {
    AxisSizes sizes = {0};
    Integers list = integers_attribute(s, name);
    if (operand < s->count)
        read_operand(s, name, s->in[operand], count, sizes.at);
    else if (list.count != count && (list.count || otherwise == REQUIRED))
        decline(s, "invalid-operation", "needs %d integers as its %s", count, name);
    for (int i = 0; i < count && !halted(s); i++) {
        if (operand >= s->count)
            sizes.at[i] = size_constant(s->sizes, list.count ? list.at[i] : otherwise);
        int64_t value = size_peek(s->sizes, sizes.at[i]), most = 1LL << MAX_TENSOR_BITS;
        if (value > most || value < -most ||
            (least != REQUIRED && size_at_most(s->sizes, sizes.at[i], least - 1)))
            decline(s, "invalid-operation", "cannot have %" PRId64 " in its %s", value, name);
    }
    return halted(s) ? (AxisSizes){0} : sizes;
}

Shape result_shape(const Site *s, uint32_t operand) {
    const TensorType *type = declared_result(s, 0);
    Shape shape = {type->rank};
    AxisSizes given = {0};
    if (operand < s->count)
        given = sizes_attribute(s, "shape", operand, type->rank, 0, REQUIRED);
    for (int axis = 0; axis < type->rank; axis++)
        if (operand < s->count)
            shape.dims[axis] = size_settle(s->sizes, given.at[axis]);
        else if (require(s, type->dims[axis] != UNKNOWN_DIM, "needs a type without a ?"))
            shape.dims[axis] = size_constant(s->sizes, type->dims[axis]);
    require_size(s, &shape);
    return shape;
}
