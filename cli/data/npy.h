// NumPy's files: .npy holds one array, and .npz is a zip archive of those.
#ifndef MJIT_CLI_DATA_NPY_H
#define MJIT_CLI_DATA_NPY_H

#include "cli/data/array.h"

#include <stdio.h>

enum { NPY_MAX_HEADER_BYTES = 1 << 16, NPZ_MAX_MEMBERS = 1 << 16 };

// The array points into `bytes` where it can. `source` names them in errors.
bool npy_parse(Storage *storage, const char *source, Bytes bytes, mjit_tensor *array);

// All that comes before the data of a C-order array.
Bytes npy_header(Arena *arena, const mjit_tensor *array);
bool npy_write(Arena *arena, FILE *stream, const mjit_tensor *array);

// Members are unpacked only when asked for, so those that are not needed cost nothing.
typedef struct Npz {
    Storage *storage;
    const char *source;
    struct zip *archive;
    Strings names; // without ".npy"
} Npz;

// Close it whether or not this succeeds.
bool npz_open(Storage *storage, const char *source, Bytes bytes, Npz *npz);
bool npz_read(Npz *npz, const char *name, mjit_tensor *array);
void npz_close(Npz *npz);

bool npz_write(Arena *arena, FILE *stream, const mjit_tensor *arrays, int count);

#endif
