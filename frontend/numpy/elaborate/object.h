// What an expression evaluates to while a program is elaborated. Only arrays reach the graph; all
// the rest (tuples, functions, types, integers that are sizes) is used up along the way.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_OBJECT_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_OBJECT_H

#include "frontend/numpy/syntax/tree.h"

typedef struct Object Object;
typedef VEC(Object) List;

typedef enum ValueKind {
    VALUE_NONE, // also an absent argument, and what anything gives after a failure
    // The three forms of a number. The first two are weak, and of type i64 or bool.
    VALUE_LITERAL,
    VALUE_SIZE, // never a constant
    VALUE_ARRAY,
    // The four sequences.
    VALUE_TUPLE,
    VALUE_LIST,
    VALUE_GENERATOR,
    VALUE_RANGE,
    VALUE_ITERATOR, // a sequence that is not listed yet; see iterate.c
    VALUE_DICT,
    VALUE_SET,
    VALUE_OPTIONAL, // None on some paths; its list holds whether it is not, and the other value
    VALUE_SLICE,    // its list holds start, stop and step
    VALUE_ELLIPSIS,
    VALUE_STRING,
    VALUE_TEXT, // a string of which some part is known only as the program runs (text.h)
    VALUE_TYPE,
    VALUE_MODULE,
    VALUE_BUILTIN,
    VALUE_FUNCTION,
    VALUE_UNBOUND, // what a variable holds before it is assigned
    VALUE_VARYING  // what it holds if its type or shape depends on how a loop or a branch went
} ValueKind;

// Where a built-in function was taken from, which can change what it means.
typedef enum Namespace {
    MODULE_NONE,
    MODULE_NUMPY,
    MODULE_MATH,
    MODULE_SCIPY,
    MODULE_FOREIGN // any other, whose functions may mean something else under the same names
} Namespace;

// A block of the memory that NumPy would keep arrays in (view.h).
typedef struct Storage {
    NodeId node; // its present contents; NO_NODE if they are not known
    uint32_t birth;
    struct Partners *partners; // null if it has none (partner.h)
    const Statement *blame;    // the loop that gave it partners
    bool holds_list_items;     // copies of them, which must not be written (buffered_list.h)
    bool is_scalar; // an input without axes, until an assignment to an element shows it an array
} Storage;

// For each axis, its length if that is computed, or else NO_NODE (lengths.h).
typedef struct Lengths {
    NodeId along[MAX_RANK];
} Lengths;

struct Object {
    ValueKind kind;
    Type type;         // of a number's elements, or the one that a VALUE_TYPE names
    bool weak;         // a scalar that promotes as a Python number does: a bool, i64, f64 or c128
    bool exact, grows; // of a weak integer in a loop (exact.c)
    bool is_item;      // it was read from a buffered list just as it is
    NodeId assigned;   // in a variable that only some paths assign: whether one of those was taken
    union {
        Integer integer;
        Size size;
        struct {
            NodeId node, version; // the elements as they were when the storage held `version`
            Storage *storage;
            const struct View *view; // null for all of the storage
            const Lengths *lengths;  // null if none is computed
        };
        struct {
            union {
                List *list;
                struct Dict *dict; // of a set too
            };
            uint32_t birth;
            const char *fields; // of a named tuple, with spaces between; else null
        };
        const struct Iterator *iterator;
        struct {
            const Statement *blame;    // the loop that made it vary, if any
            struct ListBuffer *buffer; // if it stands for a list's items (buffered_list.h)
            bool is_spoiled;           // it varies because a partner was written (partner.h)
        };
        const char *string;
        const struct Pieces *pieces;
        const struct Closure *closure;
        struct {
            Namespace module;
            const struct Builtin *builtin;
            const Object *receiver; // of a method; else null
            const char *path;       // of a module, such as "scipy.signal"
        };
    };
};

#define NO_VALUE ((Object){.kind = VALUE_NONE})

static inline bool is_given(Object value) {
    return value.kind != VALUE_NONE;
}

static inline bool is_weak_integer(Object value) {
    return value.kind == VALUE_LITERAL || value.kind == VALUE_SIZE;
}

static inline bool is_number(Object value) {
    return is_weak_integer(value) || value.kind == VALUE_ARRAY;
}

static inline bool is_sequence(Object value) {
    return value.kind >= VALUE_TUPLE && value.kind <= VALUE_RANGE;
}

static inline bool is_keyed(Object value) {
    return value.kind == VALUE_DICT || value.kind == VALUE_SET;
}

static inline bool is_text(Object value) {
    return value.kind == VALUE_STRING || value.kind == VALUE_TEXT;
}

static inline bool is_exact(Object value) {
    return value.kind == VALUE_LITERAL || value.exact;
}

static inline Object as_assigned(Object value) {
    value.assigned = NO_NODE;
    return value;
}

static inline bool has_lengths(Object value) {
    return value.kind == VALUE_ARRAY && value.lengths;
}

static inline Object integer_value(Integer integer) {
    return (Object){.kind = VALUE_LITERAL, .type = MJIT_I64, .weak = true, .integer = integer};
}

static inline Object bool_value(bool truth) {
    return (Object){.kind = VALUE_LITERAL, .type = MJIT_BOOL, .weak = true, .integer = truth};
}

static inline Object string_value(const char *string) {
    return (Object){.kind = VALUE_STRING, .string = string};
}

static inline Object type_value(Type type) {
    return (Object){.kind = VALUE_TYPE, .type = type};
}

#endif
