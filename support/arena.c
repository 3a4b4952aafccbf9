#include "support/arena.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 * 1024, ALIGNMENT = 16 };

// Under AddressSanitizer a poisoned gap follows each block, so overruns show inside a chunk too.
#ifndef __has_feature
#define __has_feature(feature) 0 // NOLINT(bugprone-reserved-identifier): older GCC lacks it
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
    size_t bytes;
    _Alignas(ALIGNMENT) char data[];
} ArenaChunk;

void *allocator_resize(const Allocator *allocator, void *block, size_t bytes) {
    if (!block && !bytes)
        return NULL;
    if (allocator->reallocate)
        return allocator->reallocate(allocator->user, block, bytes);
    if (bytes)
        return realloc(block, bytes);
    free(block);
    return NULL;
}

void *allocator_new(const Allocator *allocator, size_t bytes, Error *error) {
    void *block = allocator_resize(allocator, NULL, bytes);
    if (!block)
        fail_out_of_memory(error);
    return block;
}

static char *add_chunk(Arena *arena, size_t bytes) {
    ArenaChunk *chunk = allocator_resize(&arena->allocator, NULL, sizeof *chunk + bytes);
    if (!chunk)
        return NULL;
    chunk->previous = arena->chunks;
    chunk->bytes = bytes;
    arena->chunks = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->data, bytes);
    return chunk->data;
}

static char *take(Arena *arena, size_t bytes) {
    if (bytes > CHUNK_BYTES / 4 || arena->allocator.unpooled)
        return add_chunk(arena, bytes);
    if (bytes > arena->left) {
        char *data = add_chunk(arena, CHUNK_BYTES);
        if (!data)
            return NULL;
        arena->next = data;
        arena->left = CHUNK_BYTES;
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    char *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        block =
            take(arena, ((bytes ? bytes : 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + GAP_BYTES);
    if (!block) {
        fail_out_of_memory(arena->error);
        return NULL;
    }
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    return memset(block, 0, bytes);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_alloc(arena, size + 1, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string));
}

Arena arena_child(const Arena *parent) {
    return (Arena){.error = parent->error, .allocator = parent->allocator};
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        ASAN_UNPOISON_MEMORY_REGION(chunk->data, chunk->bytes);
        allocator_resize(&arena->allocator, chunk, 0);
    }
    arena->next = NULL;
    arena->left = 0;
}
