// Parsing and freeing a program, and the lists of its inputs and outputs.
#include "runtime/program.h"

#include "runtime/call.h"
#include "support/rounding.h"

mjit_status mjit_parse(mjit_context *context, const char *text, const char *file_name,
                       mjit_program **program) {
    return mjit_parse_entry(context, text, file_name, NULL, program);
}

mjit_status mjit_parse_entry(mjit_context *context, const char *text, const char *file_name,
                             const char *entry, mjit_program **program) {
    if (program)
        *program = NULL;
    if (!context || !text || !program)
        return null_argument();
    Error error;
    error_clear(&error);
    error_enter_stage(&error, "parse");
    double begun = clock_ms();
    mjit_program *made = context_new_object(context, &context->programs, sizeof *made, &error);
    if (!made)
        return finish(&error);
    made->context = context;
    made->arena = context_arena(context, &error);
    made->references = 1;
    list_init(&made->kept_calls);
    mutex_init(&made->compile_lock);
    fenv_t host = rounding_set_default();
    ProgramOptions options = {context->settings.checks_bounds, entry,
                              context->settings.default_is_tf32};
    made->parsed = program_parse_with(&made->arena, text, file_name, options);
    fesetenv(&host);
    made->arena.error = NULL; // nothing is allocated from here on
    made->parse_ms = clock_ms() - begun;
    if (failed(&error)) {
        mjit_program_free(made);
        return finish(&error);
    }
    context_log(context, MJIT_LOG_DETAIL, "%-10s %8.2f ms", "parse", made->parse_ms);
    *program = made;
    return MJIT_OK;
}

void mjit_program_free(mjit_program *program) {
    if (!program || --program->references > 0)
        return;
    while (list_first(&program->kept_calls))
        call_destroy(list_first(&program->kept_calls));
    program_forget_inferences(program);
    for (Variant *variant = program->variants, *next; variant; variant = next) {
        next = variant->next;
        variant_free(variant);
    }
    for (LoadedKernel *kernel = program->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        kernel->device->methods->unload(kernel->device, &kernel->code);
        allocator_resize(&program->context->allocator, kernel, 0);
    }
    for (LoadedConstants *constants = program->constants, *next; constants; constants = next) {
        next = constants->next;
        constants->device->methods->deallocate(constants->device, constants->data);
        allocator_resize(&program->context->allocator, constants, 0);
    }
    arena_free(&program->arena);
    mutex_destroy(&program->compile_lock);
    context_free_object(program->context, &program->link);
}

int mjit_output_count(const mjit_program *program) {
    return program ? program_output_count(program->parsed) : 0;
}

const char *mjit_output_name(const mjit_program *program, int index) {
    bool exists = index >= 0 && index < mjit_output_count(program);
    return exists ? program_output_name(program->parsed, index) : NULL;
}

int mjit_input_count(const mjit_program *program) {
    return program ? program_input_count(program->parsed) : 0;
}

const mjit_input_info *mjit_input_at(const mjit_program *program, int index) {
    bool exists = index >= 0 && index < mjit_input_count(program);
    return exists ? program_input(program->parsed, index) : NULL;
}
