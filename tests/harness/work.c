#include "tests/harness/work.h"

#include <criterion/criterion.h>
#include <math.h>

enum { MOST_NESTING = 64 };

// As much of an integer's value as the bounds of loops need, in the first thread of the first
// block.
static int64_t first_value(const Instruction *instruction, const int64_t *values) {
    int64_t a = values[instruction->operands[0]], b = values[instruction->operands[1]];
    switch (instruction->opcode) {
    case K_CONSTANT:
        return instruction->type == MJIT_I32 ? (int32_t)instruction->number : instruction->number;
    case K_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case K_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case K_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case K_REM:
        return b > 0 ? a % b : 0;
    case K_MIN:
        return a < b ? a : b;
    case K_LT:
        return a < b;
    case K_LOOP:
    case K_CONVERT:
    case K_BITCAST:
        return a;
    default:
        return 0;
    }
}

double thread_work(Arena *arena, const Kernel *kernel) {
    int64_t *values = arena_new(arena, int64_t, kernel->code.count);
    double runs[MOST_NESTING] = {1}, work = 0;
    int depth = 0;
    vec_each (instruction, &kernel->code) {
        values[instruction - kernel->code.items] = first_value(instruction, values);
        Opcode opcode = instruction->opcode;
        if (opcode == K_LOOP || opcode == K_IF) {
            double length =
                (double)values[instruction->operands[1]] - (double)values[instruction->operands[0]];
            double steps = opcode == K_IF ? 1 : ceil(fmax(length, 0) / (double)instruction->number);
            cr_assert_lt(++depth, MOST_NESTING);
            runs[depth] = runs[depth - 1] * steps;
        } else if (opcode == K_END) {
            depth--;
        } else if (opcode == K_MATH) {
            work += runs[depth] * op_info((Op)instruction->ref)->cost;
        } else if (opcode != K_CONSTANT && opcode != K_PARAMETER) {
            work += runs[depth];
        }
    }
    return work;
}
