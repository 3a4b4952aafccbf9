// uniform and normal check their arguments here. The generator is in library/random.py.
#include "frontend/numpy/builtin/builtin.h"

static Object flat_index(Elaborator *e, const Shape *shape) {
    Object index = filled(e, integer_value(0), MJIT_I64, shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        Object own = iota(e, shape, axis);
        index =
            axis ? binary(e, OP_ADD, binary(e, OP_MUL, index, weak_size(e, shape->dims[axis])), own)
                 : own;
    }
    return index;
}

static Object draw(Elaborator *e, const Call *call) {
    Object seed = as_number(e, call->arguments[0]);
    if (!type_is(seed.type, KIND_INTEGER) || shape_of(e, seed).rank)
        return refuse(e, "type-mismatch", "a seed must be an integer, but this is %s",
                      describe(e, seed));
    Shape shape = is_given(call->arguments[1]) ? as_shape(e, call->arguments[1]) : (Shape){0};
    Type type = as_type(e, call->arguments[2], MJIT_F64);
    if (!type_is(type, KIND_FLOAT))
        return refuse(e, "type-mismatch", "'%s' gives floats, not %s", e->operation,
                      type_name(type));
    Object arguments[] = {as_array(e, seed), flat_index(e, &shape), type_value(type)};
    return call_on_behalf(e, call->builtin->name, call->builtin->code ? "_normal" : "_uniform",
                          (List){arguments, COUNT_OF(arguments)});
}

const Builtin random_builtins[] = {{"uniform", "seed, shape=, dtype=", draw, false},
                                   {"normal", "seed, shape=, dtype=", draw, true},
                                   {0}};
