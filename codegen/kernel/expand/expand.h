// The parts of build_op.
#ifndef MJIT_CODEGEN_KERNEL_EXPAND_EXPAND_H
#define MJIT_CODEGEN_KERNEL_EXPAND_EXPAND_H

#include "codegen/kernel/builder.h"

Value expand_cast(Builder *builder, Value a, Type type);

// An operation that the GPU's approximate instructions may compute, or NO_VALUE.
Value expand_approximately(Builder *builder, Op op, const Value *operands);

Value divide_in_f64(Builder *builder, Value dividend, Value divisor);

static inline Value build_select(Builder *builder, Value condition, Value yes, Value no) {
    return build3(builder, K_SELECT, condition, yes, no);
}

// A constant of a's type.
static inline Value number_like(Builder *builder, Value a, double number) {
    return build_float(builder, type_of(builder, a), number);
}

static inline Value build_unsigned_bits(Builder *builder, Value a) {
    return build_bitcast(builder, a, type_of_kind(KIND_UNSIGNED, type_bytes(type_of(builder, a))));
}

#endif
