// Questions about sizes, the guards that they leave, and how both are printed.
#include "ir/size.h"

#include <inttypes.h>

// A size has one range, which narrows, and a guard for each value that it must not have.
static void add_guard(Sizes *sizes, Guard guard) {
    if (size_is_constant(sizes, guard.size))
        return;
    int64_t key[] = {guard.size, guard.outside, guard.outside ? guard.least : 0};
    uint64_t hash = hash_bytes(0, key, sizeof key);
    table_each (id, &sizes->guard_table, hash) {
        Guard *known = &sizes->guards.items[id - 1];
        if (known->size != guard.size || known->outside != guard.outside ||
            (guard.outside && known->least != guard.least))
            continue;
        known->least = guard.least > known->least ? guard.least : known->least;
        known->most = guard.most < known->most ? guard.most : known->most;
        return;
    }
    if (vec_push(sizes->arena, &sizes->guards, guard))
        table_insert(sizes->arena, &sizes->guard_table, hash, sizes->guards.count);
}

bool size_is(Sizes *sizes, Size size, int64_t number) {
    bool answer = size_peek(sizes, size) == number;
    add_guard(sizes, (Guard){size, number, number, .outside = !answer});
    return answer;
}

bool size_at_most(Sizes *sizes, Size size, int64_t number) {
    bool answer = size_peek(sizes, size) <= number;
    add_guard(sizes, answer ? (Guard){size, INT64_MIN, number, false}
                            : (Guard){size, number + 1, INT64_MAX, false});
    return answer;
}

bool size_equal(Sizes *sizes, Size a, Size b) {
    if (size_is_constant(sizes, b))
        return size_is(sizes, a, size_peek(sizes, b));
    if (size_is_constant(sizes, a))
        return size_is(sizes, b, size_peek(sizes, a));
    return size_is(sizes, a < b ? size_sub(sizes, a, b) : size_sub(sizes, b, a), 0);
}

bool size_less(Sizes *sizes, Size a, Size b) {
    if (size_is_constant(sizes, a))
        return !size_at_most(sizes, b, size_peek(sizes, a));
    return size_at_most(sizes, size_sub(sizes, a, b), -1);
}

bool size_divisible(Sizes *sizes, Size size, int64_t divisor) {
    return size_is(sizes, size_mod(sizes, size, size_constant(sizes, divisor)), 0);
}

bool size_may_tune(const Sizes *sizes, Size size) {
    return !sizes->general || size_is_constant(sizes, size);
}

bool size_surely_at_most(Sizes *sizes, Size size, int64_t number) {
    return size_may_tune(sizes, size) && size_at_most(sizes, size, number);
}

bool size_surely_equal(Sizes *sizes, Size a, Size b) {
    return size_may_tune(sizes, size_sub(sizes, a, b)) && size_equal(sizes, a, b);
}

bool size_surely_divisible(Sizes *sizes, Size size, int64_t divisor) {
    return size_may_tune(sizes, size_mod(sizes, size, size_constant(sizes, divisor))) &&
           size_divisible(sizes, size, divisor);
}

int64_t size_pin(Sizes *sizes, Size size) {
    int64_t value = size_peek(sizes, size);
    size_is(sizes, size, value);
    return value;
}

Size size_settle(Sizes *sizes, Size length) {
    return size_at_most(sizes, length, 1) ? size_constant(sizes, size_pin(sizes, length)) : length;
}

int64_t size_round_up(Sizes *sizes, Size size, int64_t limit) {
    int64_t power = 1;
    while (power < limit && !size_surely_at_most(sizes, size, power))
        power *= 2;
    return power;
}

static void print_sum(Text *out, const Sizes *sizes, Size size) {
    for (bool first = true; first || size != SIZE_ZERO; first = false) {
        const SizeNode *node = &sizes->nodes.items[size];
        uint64_t magnitude = node->number < 0 ? -(uint64_t)node->number : (uint64_t)node->number;
        if (node->number < 0)
            text_add(out, first ? "-" : " - ");
        else if (!first)
            text_add(out, " + ");
        if (node->kind == SIZE_CONSTANT) {
            text_printf(out, "%" PRIu64, magnitude);
            return;
        }
        if (magnitude != 1)
            text_printf(out, "%" PRIu64 "*", magnitude);
        size_print(out, sizes, node->a);
        size = node->b;
    }
}

void size_print(Text *out, const Sizes *sizes, Size size) {
    static const char *const functions[] = {[SIZE_FLOOR_DIV] = "div",
                                            [SIZE_MOD] = "mod",
                                            [SIZE_LESSER] = "min",
                                            [SIZE_GREATER] = "max"};
    const SizeNode *node = &sizes->nodes.items[size];
    if (node->kind == SIZE_CONSTANT || node->kind == SIZE_SUM) {
        print_sum(out, sizes, size);
    } else if (node->kind == SIZE_FACT) {
        text_add(out, node->name);
    } else if (node->kind == SIZE_PRODUCT) {
        size_print(out, sizes, node->b);
        text_add(out, "*");
        size_print(out, sizes, node->a);
    } else {
        text_printf(out, "%s(", functions[node->kind]);
        size_print(out, sizes, node->a);
        text_add(out, ", ");
        size_print(out, sizes, node->b);
        text_add(out, ")");
    }
}

void guard_print(Text *out, const Sizes *sizes, const Guard *guard) {
    bool single = guard->least == guard->most;
    if (!single && guard->least != INT64_MIN)
        text_printf(out, "%" PRId64 " <= ", guard->least);
    size_print(out, sizes, guard->size);
    if (single)
        text_printf(out, " %s %" PRId64, guard->outside ? "!=" : "==", guard->least);
    else if (guard->most != INT64_MAX)
        text_printf(out, " <= %" PRId64, guard->most);
}
