// Hugging Face's safetensors files: named arrays, which are used where they lie.
#ifndef MJIT_CLI_DATA_SAFETENSORS_H
#define MJIT_CLI_DATA_SAFETENSORS_H

#include "cli/data/array.h"

#include <stdio.h>

enum { SAFETENSORS_MAX_HEADER_BYTES = 16 << 20 };

// An array's entry is looked at only when it is asked for, so the others may have any type.
typedef struct Safetensors {
    Storage *storage;
    const char *source;
    struct json_t *header;
    Bytes data;
    Strings names;
} Safetensors;

// Close it whether or not this succeeds. The names and arrays outlive it.
bool safetensors_open(Storage *storage, const char *source, Bytes bytes, Safetensors *file);
bool safetensors_read(Safetensors *file, const char *name, mjit_tensor *array);
void safetensors_close(Safetensors *file);

// The format has no c128.
bool safetensors_can_hold(const mjit_tensor *arrays, int count);
bool safetensors_write(FILE *stream, const mjit_tensor *arrays, int count);

#endif
