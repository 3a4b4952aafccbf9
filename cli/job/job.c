#include "cli/job/job.h"

#include "cli/data/format.h"
#include "cli/data/text/encoding.h"
#include "cli/explain/explain.h"
#include "cli/progress.h"
#include "support/clock.h"
#include "support/path.h"

#include <string.h>

const Option program_options[] = {
    {"-e", "TEXT", "the program itself, in place of PROGRAM"},
    {"--entry", "NAME", "the function of a StableHLO module to take (default main)"},
    {"--decimal", "point|comma", "the decimal mark in tables, where it is not evident",
     .closed = true},
    {"--missing", "NUMBER", "what a table's empty and NA cells stand for, such as nan"},
    {"--units", NULL, "leave out the row of units below a table's header"},
    {"--dump", "DIR", "write each stage here, with a script that redoes the steps"},
    {"--bundle", "FILE", "save what it takes to replay a failure, without array data"},
    {0}};

const Option random_options[] = {
    {"--random", NULL, "fill the declared inputs left unbound; floats from [0.5, 1.5)"},
    {"--seed", "N", "the seed for that (default 0)"},
    {0}};

const char binding_help[] =
    "PROGRAM is a file, or - for standard input. A BINDING is one of:\n"
    "  x=data.npy  x=table.csv  an array from a file; also .png and .csv.gz\n"
    "  a=2.5  'v=[1,2,3]'       a value\n"
    "  n=4096                   a dim\n"
    "  arrays.npz  table.csv    the arrays or columns inside, by their names; also .safetensors\n";

static const mjit_input_info *find_input(const Job *job, const char *name, bool is_dim) {
    const mjit_input_info *input = NULL;
    for (int i = 0; (input = mjit_input_at(job->program, i)); i++)
        if (input->is_dim == is_dim && strcmp(input->name, name) == 0)
            break;
    return input;
}

const mjit_input_info *job_input(const Job *job, const char *name) {
    return find_input(job, name, false);
}

const mjit_input_info *job_dim(const Job *job, const char *name) {
    return find_input(job, name, true);
}

const json_t *job_input_use(const Job *job, const char *name) {
    return json_find(json_object_get(job->call_report, "inputs"), "name", name);
}

mjit_tensor *find_tensor(const Tensors *tensors, const char *name) {
    vec_each (tensor, tensors)
        if (strcmp(tensor->name, name) == 0)
            return tensor;
    return NULL;
}

// Several -e are the lines of one program.
static const char *inline_program(Job *job) {
    Text text = {.arena = job->arena};
    vec_each (given, &job->invocation->options)
        if (strcmp(given->option->name, "-e") == 0)
            text_add_item(&text, "\n", given->value);
    return text_string(&text);
}

// These are past the library's limits, of which a StableHLO module's is far the higher.
enum { LONGEST_TEXT = 8 << 20, LONGEST_MODULE = 513 << 20 };

// Where an endless stream is cut off.
static size_t longest_program(Bytes so_far) {
    bool may_be_module = so_far.size > LONGEST_TEXT &&
                         memmem(so_far.data, LONGEST_TEXT, "func.func", strlen("func.func"));
    return may_be_module ? LONGEST_MODULE : LONGEST_TEXT;
}

static const char *read_program(Job *job, const char *path, const char *name) {
    Bytes bytes;
    job->storage.longest_stream = longest_program;
    bool read = read_file(&job->storage, path, &bytes);
    job->storage.longest_stream = NULL;
    // Decoding would copy all of it, only for the library to refuse it.
    if (read && bytes.size > LONGEST_MODULE && recognise_format(bytes)->format == FORMAT_TEXT)
        fail(job->arena->error, MJIT_ERROR_PROGRAM, "limit",
             "%s is too long: a program may have 1 MiB, and a StableHLO module 512 MiB", name);
    else if (read)
        return decode_text(&job->storage, name, bytes);
    if (!path_exists(path) && strpbrk(path, "(+*= "))
        error_set_fix(job->arena->error, "to give the program itself, write -e '%s'", path);
    return NULL;
}

static bool parse_program(Job *job, const char *text, const char *name) {
    double start = clock_ms();
    mjit_status status = mjit_parse_entry(job->context, text, name,
                                          option_value(job->invocation, "--entry"), &job->program);
    job->compile_ms += clock_ms() - start;
    return library_ok(job->invocation, status);
}

// Named bindings go first, since they win over what a whole file offers.
static bool bind_operands(Job *job, uint32_t first) {
    const Invocation *invocation = job->invocation;
    vec_each (operand, &invocation->operands)
        if (**operand == '=')
            return fail_usage(job->invocation, "write a binding without spaces, as in x=1");
    for (int named = 1; named >= 0; named--)
        for (uint32_t i = first; i < invocation->operands.count; i++)
            if (is_named_binding(invocation->operands.items[i]) == named &&
                !bind_operand(job, invocation->operands.items[i]))
                return false;
    return true;
}

bool job_open(Job *job, Invocation *invocation, const mjit_options *options, Unbound unbound) {
    *job = (Job){invocation, invocation->arena, {invocation->arena}};
    bool is_inline = option_given(invocation, "-e");
    if (!is_inline && !invocation->operands.count)
        return fail_usage(invocation, "give a program: a file, - or -e TEXT");
    if (!option_integer(invocation, "--seed", 0, &job->seed))
        return false;
    const char *path = is_inline ? "-e" : invocation->operands.items[0];
    const char *name = strcmp(path, "-") == 0 ? "<stdin>" : path;
    const char *text = is_inline ? inline_program(job) : read_program(job, path, name);
    job->name = name;
    job->text = text;
    return text && library_ok(invocation, mjit_open(options, &job->context)) &&
           parse_program(job, text, name) && bind_operands(job, !is_inline) &&
           (!option_given(invocation, "--steps") || begin_steps(job)) &&
           add_unbound_inputs(job, unbound);
}

void job_close(Job *job) {
    Subject subject = subject_of_job(job);
    keep_evidence(job->invocation, &subject, NULL);
    json_decref(job->call_report);
    if (job->context)
        mjit_close(job->context);
    storage_free(&job->storage);
}

static bool add_shape_outputs(Job *job, Tensors *outputs) {
    for (uint32_t i = 0, count = outputs->count; i < count; i++) {
        mjit_tensor output = outputs->items[i];
        if (output.flags & MJIT_BOUNDED)
            (void)vec_push(job->arena, outputs,
                           (mjit_tensor){arena_printf(job->arena, "%s.shape", output.name),
                                         .type = MJIT_I64, .rank = 1, .shape = {output.rank}});
    }
    return !failed(job->arena->error);
}

bool job_infer(Job *job, const Tensors *inputs, Tensors *outputs) {
    uint32_t count = (uint32_t)mjit_output_count(job->program);
    *outputs = (Tensors){arena_new(job->arena, mjit_tensor, count), count, count};
    if (!outputs->items)
        return false;
    double start = clock_ms();
    progress_begin("compiling %s", job->name);
    mjit_status status =
        mjit_infer(job->program, inputs->items, (int)inputs->count, outputs->items);
    progress_end();
    job->compile_ms += clock_ms() - start;
    if (library_ok(job->invocation, status))
        return add_shape_outputs(job, outputs);
    Error *error = job->arena->error;
    if (job->offers && strcmp(error->code, "missing-input") == 0)
        snprintf(error->fix, sizeof error->fix, "%s%s", mjit_last_error()->fix, job->offers);
    return false;
}

mjit_call *job_prepare(Job *job, const Tensors *inputs, const Tensors *outputs) {
    mjit_call *call = NULL;
    mjit_text report = {0};
    double start = clock_ms();
    progress_begin("compiling %s", job->name);
    mjit_status status = mjit_prepare(job->program, inputs->items, (int)inputs->count,
                                      outputs->items, (int)outputs->count, NULL, &call);
    progress_end();
    job->compile_ms += clock_ms() - start;
    if (!library_ok(job->invocation, status) ||
        !library_ok(job->invocation, mjit_call_report(call, &report)))
        return NULL;
    json_decref(job->call_report);
    job->call_report = take_report(job->invocation, job->context, &report);
    return job->call_report ? call : NULL;
}
