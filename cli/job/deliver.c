// Where the outputs go: to the files that -o names, in the format of each file's extension, and
// otherwise to standard output.
#include "cli/job/job.h"

#include "cli/data/npy.h"
#include "cli/data/output.h"
#include "cli/data/safetensors.h"
#include "cli/data/write.h"
#include "support/print/print.h"

#include <string.h>
#include <strings.h>

typedef struct OutputFormat {
    const char *extension;
    const char *holds;
    bool (*can_hold)(const Tensors *arrays);
    bool (*write)(Storage *storage, FILE *stream, const Tensors *arrays);
} OutputFormat;

typedef struct Destination {
    const char *path;
    const OutputFormat *format;
    Tensors arrays;
} Destination;

typedef VEC(Destination) Destinations;

static bool fits_npy(const Tensors *arrays) {
    return arrays->count == 1;
}

static bool fits_csv(const Tensors *arrays) {
    return csv_can_hold(arrays->items, (int)arrays->count);
}

static bool fits_safetensors(const Tensors *arrays) {
    return safetensors_can_hold(arrays->items, (int)arrays->count);
}

static bool fits_png(const Tensors *arrays) {
    return arrays->count == 1 && png_can_hold(arrays->items);
}

static bool write_npy(Storage *storage, FILE *stream, const Tensors *arrays) {
    return npy_write(storage->arena, stream, arrays->items);
}

static bool write_npz(Storage *storage, FILE *stream, const Tensors *arrays) {
    return npz_write(storage->arena, stream, arrays->items, (int)arrays->count);
}

static bool write_safetensors(Storage *storage, FILE *stream, const Tensors *arrays) {
    (void)storage;
    return safetensors_write(stream, arrays->items, (int)arrays->count);
}

static bool write_csv(Storage *storage, FILE *stream, const Tensors *arrays) {
    (void)storage;
    return csv_write(stream, arrays->items, (int)arrays->count);
}

static bool write_png(Storage *storage, FILE *stream, const Tensors *arrays) {
    return png_write(storage, stream, arrays->items);
}

static const OutputFormat formats[] = {
    {".npy", "one array", fits_npy, write_npy},
    {".npz", "any arrays", NULL, write_npz},
    {".safetensors", "arrays of any type but c128", fits_safetensors, write_safetensors},
    {".csv", "one array of up to two axes, or vectors of one length", fits_csv, write_csv},
    {".png", "one real array, [height, width] or [height, width, 3 or 4], of 1 to 1,000,000 a side",
     fits_png, write_png},
};

static const OutputFormat *format_of(const char *path) {
    const char *extension = strrchr(path, '.');
    if (strcmp(path, "-") == 0 || starts_with(path, "/dev/"))
        extension = extension ? extension : ".csv";
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

static const char *describe_all(Arena *arena, const Tensors *arrays) {
    Text text = {.arena = arena};
    vec_each (array, arrays)
        text_printf(&text, "%s%s: %s", text.size ? ", " : "", array->name,
                    array_describe(arena, array));
    return text_string(&text);
}

static Destination *destination_at(Job *job, Destinations *destinations, const char *path) {
    vec_each (destination, destinations)
        if (strcmp(destination->path, path) == 0)
            return destination;
    const OutputFormat *format = format_of(path);
    if (!format)
        fail_usage(job->invocation,
                   "-o writes .npy, .npz, .safetensors, .csv or .png, and '%s' is none of them",
                   path);
    return format && vec_push(job->arena, destinations, (Destination){path, format})
               ? &destinations->items[destinations->count - 1]
               : NULL;
}

// "NAME=FILE", or "FILE" for all the outputs.
static void add_request(Job *job, Destinations *destinations, const char *request) {
    const char *name = NULL, *path = request;
    if (is_named_binding(request)) {
        path = strchr(request, '=') + 1;
        name = arena_printf(job->arena, "%.*s", (int)(path - 1 - request), request);
    }
    if (name && !find_tensor(&job->results, name))
        fail(job->arena->error, MJIT_ERROR_PROGRAM, "unknown-output",
             "the program has no output '%s'; it has %s", name,
             describe_all(job->arena, &job->results));
    Destination *destination = destination_at(job, destinations, path);
    vec_each (output, &job->results)
        if (destination && (!name || strcmp(name, output->name) == 0) &&
            !find_tensor(&destination->arrays, output->name))
            (void)vec_push(job->arena, &destination->arrays, *output);
}

static Destinations list_destinations(Job *job) {
    Destinations destinations = {0};
    vec_each (given, &job->invocation->options)
        if (strcmp(given->option->name, "-o") == 0)
            add_request(job, &destinations, given->value);
    return destinations;
}

static bool find_results(Job *job) {
    job->results = (Tensors){0};
    vec_each (output, &job->outputs)
        (void)vec_push(job->arena, &job->results, *output);
    return !failed(job->arena->error) &&
           arrays_trim(&job->storage, job->results.items, &job->results.count);
}

// Before a run, a format is not asked about arrays whose true shapes are still to come.
static bool has_true_shapes(const Tensors *arrays) {
    vec_each (array, arrays)
        if (array->flags & MJIT_BOUNDED && !array->data)
            return false;
    return true;
}

bool check_destinations(Job *job) {
    if (!find_results(job))
        return false;
    Destinations destinations = list_destinations(job);
    vec_each (destination, &destinations) {
        const OutputFormat *format = destination->format;
        if (failed(job->arena->error) || !output_possible(job->arena, destination->path))
            return false;
        if (format->can_hold && has_true_shapes(&destination->arrays) &&
            !format->can_hold(&destination->arrays)) {
            fail_data(job->arena, destination->path, "a %s file holds %s, not %s",
                      format->extension, format->holds,
                      describe_all(job->arena, &destination->arrays));
            error_set_fix(job->arena->error, "%s",
                          format->can_hold == fits_safetensors
                              ? "convert it with c64(...), or use .npz"
                          : destination->arrays.count > 1 ? "use -o NAME=FILE for each, or .npz"
                                                          : "reshape it, or use .npy");
        }
    }
    return !failed(job->arena->error);
}

static void print_output(Job *job, const mjit_tensor *output) {
    Text text = {.arena = job->arena};
    print_array(&text,
                job->results.count > 1 ? arena_printf(job->arena, "%s = ", output->name) : "",
                output, 0);
    if (!failed(job->arena->error))
        puts(text_string(&text));
}

bool deliver_outputs(Job *job) {
    if (!check_destinations(job))
        return false;
    Destinations destinations = list_destinations(job);
    vec_each (destination, &destinations) {
        FILE *stream =
            failed(job->arena->error) ? NULL : output_begin(job->arena, destination->path);
        if (stream)
            output_end(job->arena, destination->path, stream,
                       destination->format->write(&job->storage, stream, &destination->arrays));
    }
    if (!outputs_commit(job->arena))
        return false;
    vec_each (output, &job->results) {
        bool written = false;
        vec_each (destination, &destinations)
            written |= find_tensor(&destination->arrays, output->name) != NULL;
        if (!written)
            print_output(job, output);
    }
    return !failed(job->arena->error);
}
