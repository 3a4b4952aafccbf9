// Sizes: integers that depend on the call but not on the arrays' contents.
//
// A size is an interned polynomial over facts about the call's arguments, and it knows its value in
// the call being compiled. Code that needs to know something about a size asks a question, gets
// that call's answer, and leaves a guard behind. Any later call that passes all the guards would
// have been compiled the same way, so it can use the same kernels.
#ifndef MJIT_IR_SIZE_H
#define MJIT_IR_SIZE_H

#include "support/hash.h"
#include "support/text.h"
#include "support/vec.h"

// Equal polynomials have equal ids. Running out of memory gives SIZE_ZERO.
typedef uint32_t Size;
enum { SIZE_ZERO = 0, SIZE_ONE = 1 };

typedef enum FactKind {
    FACT_DIM,
    FACT_STRIDE,
    FACT_CONTIGUOUS, // 1 if the argument is in C order
    FACT_ALIGNMENT,  // how many bytes its address is past a multiple of 16
    FACT_VALUE       // of a scalar on the host: an integer, or a float's bits
} FactKind;

// A call's arguments are its inputs, then its outputs.
typedef struct Fact {
    FactKind kind;
    int argument, axis;
} Fact;

int64_t fact_value(Fact fact, const mjit_tensor *arguments);

typedef enum SizeKind {
    SIZE_CONSTANT, // number
    SIZE_SUM,      // number * a + b, where a is a monomial and b holds the earlier monomials
    // The monomials. They appear only inside a sum.
    SIZE_PRODUCT, // a * b, where a is no product and b holds the earlier factors
    SIZE_FACT,
    SIZE_FLOOR_DIV, // these four take any sizes a and b
    SIZE_MOD,
    SIZE_LESSER,
    SIZE_GREATER
} SizeKind;

typedef struct SizeNode {
    SizeKind kind;
    Size a, b;
    Fact fact;
    int64_t number;
    int64_t value;    // in the call being compiled
    const char *name; // of a fact, for printing
} SizeNode;

// Holds when least <= size <= most, or, if `outside`, when that is false.
typedef struct Guard {
    Size size;
    int64_t least, most;
    bool outside;
} Guard;

typedef struct Sizes {
    Arena *arena;
    const mjit_tensor *arguments; // of the call being compiled; not read once compiling is over
    VEC(SizeNode) nodes;
    Table table;
    VEC(Guard) guards;
    Table guard_table;
    bool general; // one variant is to serve as many calls as it can, however slowly
} Sizes;

bool sizes_init(Sizes *sizes, Arena *arena, const mjit_tensor *arguments);

// Arithmetic that overflows 64 bits in this call is an error. Division rounds down; by 0 it gives
// 0.
Size size_constant(Sizes *sizes, int64_t number);
Size size_fact(Sizes *sizes, Fact fact, const char *name);
Size size_add(Sizes *sizes, Size a, Size b);
Size size_sub(Sizes *sizes, Size a, Size b);
Size size_mul(Sizes *sizes, Size a, Size b);
Size size_offset(Sizes *sizes, Size a, int64_t number);
Size size_scale(Sizes *sizes, Size a, int64_t number);
Size size_floor_div(Sizes *sizes, Size a, Size b);
Size size_ceil_div(Sizes *sizes, Size a, Size b); // b is positive
Size size_mod(Sizes *sizes, Size a, Size b);
Size size_min(Sizes *sizes, Size a, Size b);
Size size_max(Sizes *sizes, Size a, Size b);

// The same value as one monomial, which reaches a kernel as one parameter. It must not be negative.
Size size_as_monomial(Sizes *sizes, Size size);

// These leave no guard. Use size_peek for messages and reports, never to decide anything.
bool size_is_constant(const Sizes *sizes, Size size);
int size_monomials(const Sizes *sizes, Size size);
int64_t size_constant_term(const Sizes *sizes, Size size);
int64_t size_peek(const Sizes *sizes, Size size);

// Questions. Each leaves a guard, unless the answer is the same for every call.
bool size_equal(Sizes *sizes, Size a, Size b);
bool size_less(Sizes *sizes, Size a, Size b);
bool size_is(Sizes *sizes, Size size, int64_t number);
bool size_at_most(Sizes *sizes, Size size, int64_t number);
bool size_divisible(Sizes *sizes, Size size, int64_t divisor);
int64_t size_pin(Sizes *sizes, Size size);
// A length that is 0 or 1 in this call as a constant, since such axes behave differently.
Size size_settle(Sizes *sizes, Size length);
// The least power of two that is surely at least `size`, but no more than `limit`.
int64_t size_round_up(Sizes *sizes, Size size, int64_t limit);

// Questions asked only for speed, to which "no" is always a safe answer. A general variant gives
// it, with no guard, unless the size is a constant.
bool size_may_tune(const Sizes *sizes, Size size);
bool size_surely_at_most(Sizes *sizes, Size size, int64_t number);
bool size_surely_equal(Sizes *sizes, Size a, Size b);
bool size_surely_divisible(Sizes *sizes, Size size, int64_t divisor);

// Roughly how large the size is, for estimates of time. With `ask`, each factor that is not literal
// is rounded to a power of two, so that nearby calls get one answer. Without it, and in a general
// variant, each is taken to be large and no guard is left.
double size_estimate(Sizes *sizes, Size size, bool ask);

// Computes every size for another call into `values`, one for each node, and says whether that
// call passes the guards. Its arguments must have the types and ranks of the compiled call's.
bool sizes_evaluate(const Sizes *sizes, const mjit_tensor *arguments, int64_t *values);

void size_print(Text *out, const Sizes *sizes, Size size);
void guard_print(Text *out, const Sizes *sizes, const Guard *guard);

#endif
