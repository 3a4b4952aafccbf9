// A program is its syntax tree (frontend/numpy/syntax/) and the inputs and outputs found in it.
#include "frontend/numpy/elaborate/interface.h"
#include "frontend/numpy/elaborate/limits.h"
#include "frontend/numpy/syntax/parser.h"

static mjit_input_info summarize(const External *external) {
    const Statement *declaration = external->declaration;
    mjit_input_info input = {.name = external->name,
                             .is_dim = external->is_dim,
                             .is_optional =
                                 declaration ? declaration->value != NULL : external->names_builtin,
                             .type = external->is_dim ? MJIT_I64 : MJIT_NO_TYPE,
                             .rank = external->is_dim || declaration ? 0 : -1};
    if (external->is_dim || !declaration)
        return input;
    input.type = external->type;
    vec_each (dim, &declaration->dims) {
        bool named = (*dim)->kind == EXPRESSION_NAME;
        input.dims[input.rank] = named ? (*dim)->text : NULL;
        input.shape[input.rank++] = named ? -1 : (int64_t)(*dim)->integer;
    }
    return input;
}

static void list_input(Arena *arena, Program *program, const External *external) {
    ProgramInput *input = program_add_input(arena, program, summarize(external));
    const Expression *value = external->declaration ? external->declaration->value : NULL;
    if (input && value && value->kind == EXPRESSION_INTEGER && value->integer <= INT64_MAX) {
        input->has_literal_default = true;
        input->literal_default = (int64_t)value->integer;
    }
}

static bool parse(Arena *arena, Program *program) {
    if (program->options.entry)
        return fail(arena->error, MJIT_ERROR_USAGE, "bad-option",
                    "an entry is a function of a StableHLO module, and %s is not one",
                    program->source.file_name);
    Script *script = arena_new(arena, Script, 1);
    if (!script)
        return false;
    program->tree = script;
    script->source = program->source;
    script->checks_bounds = program->options.checks_bounds;
    if (!parse_source(arena, &script->source, &script->statements) ||
        !script_find_interface(arena, script))
        return false;
    vec_each (external, &script->externals.entries)
        list_input(arena, program, external->item);
    vec_each (output, &script->outputs)
        vec_push(arena, &program->outputs, output->name);
    return !failed(arena->error);
}

const Language numpy_language = {MAX_SOURCE_BYTES, parse, script_elaborate,
                                 script_elaborate_structure, script_elaborate_dim};
