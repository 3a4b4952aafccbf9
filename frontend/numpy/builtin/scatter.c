// ufunc.at and nonzero.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/view.h"

#include <string.h>

// What each function does to numbers and to bools. REPLACES stands for nothing that a scatter has.
static const struct {
    const char *name;
    Op on_numbers, on_bools;
} combiners[] = {{"add", OP_ADD, OP_OR},
                 {"subtract", OP_ADD, REPLACES},
                 {"multiply", OP_MUL, OP_AND},
                 {"minimum", OP_MINIMUM, OP_AND},
                 {"maximum", OP_MAXIMUM, OP_OR},
                 {"bitwise_and", OP_AND, OP_AND},
                 {"bitwise_or", OP_OR, OP_OR},
                 {"bitwise_xor", OP_XOR, OP_XOR},
                 {"logical_and", REPLACES, OP_AND},
                 {"logical_or", REPLACES, OP_OR},
                 {"logical_xor", REPLACES, OP_XOR}};

static Op find_combiner(Elaborator *e, const char *name, Object array) {
    Op combine = REPLACES;
    for (size_t i = 0; i < COUNT_OF(combiners); i++)
        if (strcmp(combiners[i].name, name) == 0)
            combine = array.type == MJIT_BOOL ? combiners[i].on_bools : combiners[i].on_numbers;
    if (combine == REPLACES || !type_is(array.type, op_info(combine)->takes)) {
        refuse(e, "unsupported", "mjit has no '%s.at' for %s", name, describe(e, array));
        advise(e, "loop over the indices; there are add, subtract, multiply, minimum and maximum, "
                  "the bitwise functions, and on bools the logical ones");
    }
    return combine;
}

static Object ufunc_at(Elaborator *e, const Call *call) {
    const char *name = call->arguments[0].builtin->name;
    Object array = call->arguments[1], values = call->arguments[3];
    if (!is_mutable(array))
        return refuse(e, "type-mismatch", "%s.at() updates an array, and this is %s", name,
                      describe(e, array));
    Op combine = find_combiner(e, name, array);
    if (!is_given(values))
        return refuse(e, "arguments", "%s.at() needs its argument 'b'", name);
    values = is_number(values) ? values : as_any_array(e, values);
    bool both_integers = type_is(values.type, KIND_INTEGER) && type_is(array.type, KIND_INTEGER);
    if (!both_integers && !casts_within_kind(values.type, array.type) &&
        strncmp(name, "logical", 7) != 0) {
        refuse(e, "type-mismatch", "%s cannot be stored in %s", describe(e, values),
               describe(e, array));
        return advise(e, "cast the values, or give the array their type");
    }
    values = array_from(e, values, array.type);
    Lengths lengths = lengths_of(values);
    if (strcmp(name, "subtract") == 0)
        values = with_lengths(e, unary(e, OP_NEG, without_lengths(values)), &lengths);
    if (!stopped(e))
        combine_at(e, combine, array, call->arguments[2], values);
    return NO_VALUE;
}

static Object positions(Elaborator *e, const Call *call) {
    return nonzero(e, call->arguments[0]);
}

const Builtin scatter_builtins[] = {
    {"ufunc.at", "function, a, indices, b=", ufunc_at}, {"nonzero", "a", positions}, {0}};
