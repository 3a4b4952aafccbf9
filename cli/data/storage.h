// The memory behind a command's arrays, and the reading of files into it. Large blocks and files
// are mapped, so that nothing is copied or touched before it is used.
#ifndef MJIT_CLI_DATA_STORAGE_H
#define MJIT_CLI_DATA_STORAGE_H

#include "support/text.h"

typedef struct Mapping {
    void *start;
    size_t size;
    bool is_file;
} Mapping;

// Ready to use once `arena` is set and the rest is zero. Failures go to the arena's error.
typedef struct Storage {
    Arena *arena;
    VEC(Mapping) mappings;
    VEC(char *) streams; // what pipes gave, from malloc
    // Pipes and devices may never end. This gives their limit from their start; null for none.
    size_t (*longest_stream)(Bytes so_far);
} Storage;

// Zeroed; null on failure.
void *storage_allocate(Storage *storage, size_t bytes);
void storage_free(Storage *storage);

// "-" is standard input. Pipes work too.
bool read_file(Storage *storage, const char *path, Bytes *bytes);

// Lets the system take back the memory of this part of a mapped file. It can still be read.
void storage_release(const Storage *storage, Bytes part);

bool bytes_start_with(Bytes bytes, const char *prefix);

// Always false. Records "SOURCE: ..." as a fault in the user's data.
bool fail_data(Arena *arena, const char *source, const char *format, ...) PRINTF_LIKE(3);

#endif
