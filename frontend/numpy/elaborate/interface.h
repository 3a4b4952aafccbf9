// What a program takes and gives. It is worked out from the tree alone, before there is any data.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_INTERFACE_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_INTERFACE_H

#include "frontend/language.h"
#include "frontend/numpy/syntax/tree.h"

// The name under which a bare expression is kept. No variable can have it.
#define BARE_EXPRESSION "(result)"

// An input or a dim: a name that a call may bind.
typedef struct External {
    const char *name;
    Span span; // of its first mention
    uint32_t index;
    bool is_dim;
    bool names_builtin;           // undeclared, and means the built-in function unless it is bound
    const Statement *declaration; // null if it has none
    Type type;                    // of a declared input
} External;

typedef struct ProgramOutput {
    const char *name, *variable;
    Span span;
    bool is_incidental; // the last assignment of a program that prints: empty if it is no array
} ProgramOutput;

// A Program's tree.
typedef struct Script {
    Source source;
    Block statements;
    const Statement *bare_expression; // the one whose value is the output `result`, or null
    NameMap externals;                // of External
    VEC(ProgramOutput) outputs;
    bool checks_bounds;
} Script;

// Completes a program of which the source and the statements are set.
bool script_find_interface(Arena *arena, Script *script);

// ---- elaborate.c: as in frontend/program.h ----

bool script_elaborate(const Program *program, int input_count, Graph *graph);
bool script_elaborate_structure(const Program *program, int input_count, Graph *graph, Text *json);
bool script_elaborate_dim(const Program *program, int input_count, Graph *graph, const char *name,
                          Size *length);

#endif
