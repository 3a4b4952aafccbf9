// Memory that is given back all at once. An arena also carries the Error of the work that it
// serves, so running out of memory is recorded where every other failure is.
#ifndef MJIT_SUPPORT_ARENA_H
#define MJIT_SUPPORT_ARENA_H

#include "support/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The host's allocator. A null hook means the C library's.
typedef struct Allocator {
    void *(*reallocate)(void *user, void *block, size_t bytes);
    void *user;
    bool unpooled; // arenas ask for every block by itself, so that a test can fail any one
} Allocator;

// As realloc, except that 0 bytes frees.
void *allocator_resize(const Allocator *allocator, void *block, size_t bytes);

// Not zeroed. Null, with the error set, when memory ran out.
void *allocator_new(const Allocator *allocator, size_t bytes, Error *error);

// Ready to use once `error` is set and the rest is zero.
typedef struct Arena {
    Error *error;
    Allocator allocator;
    struct ArenaChunk *chunks;
    char *next;
    size_t left;
} Arena;

// Zeroed and 16-byte aligned; null, with the error set, when memory ran out.
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

// The copy is followed by a zero byte.
void *arena_copy(Arena *arena, const void *bytes, size_t size);
char *arena_string(Arena *arena, const char *string);

// An empty arena with the same allocator and error, for work with a shorter life.
Arena arena_child(const Arena *parent);
void arena_free(Arena *arena);

#endif
