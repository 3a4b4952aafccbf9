// Replays the fuzzers' corpus, which includes each input that once found a fault.
#include "support/path.h"
#include "tests/fuzz/targets.h"
#include "tests/harness/host.h"

#include <stdlib.h>

enum { MOST_BYTES = 1 << 16, CUTS = 8 };

// Also in parts, as a download that broke off would leave it. The copy ends where its block does,
// so that a sanitizer sees a read past the end.
static void replay(const FuzzTarget *target, const char *path, Bytes whole) {
    for (size_t cut = 1; cut <= CUTS; cut++) {
        size_t size = whole.size * cut / CUTS;
        char *copy = malloc(size + !size);
        cr_assert(copy && whole.data, "%s", path);
        Error error;
        fuzz_once(target, (Bytes){memcpy(copy, whole.data, size), size}, &error);
        cr_expect(error.status == MJIT_OK || error.status == MJIT_ERROR_PROGRAM,
                  "%zu bytes of %s: %s", size, path, error.message);
        free(copy);
    }
}

typedef struct Ration {
    long allocations, failing;
} Ration;

static void *allocate_or_fail(void *user, void *block, size_t bytes) {
    Ration *ration = user;
    if (bytes && ++ration->allocations == ration->failing)
        return NULL;
    return allocator_resize(&(Allocator){0}, block, bytes);
}

static mjit_status feed_within(const FuzzTarget *target, Bytes bytes, Ration *ration) {
    Error error;
    error_clear(&error);
    Arena arena = {&error, {allocate_or_fail, ration, .unpooled = true}};
    target->feed(&arena, bytes);
    arena_free(&arena);
    return error.status;
}

static void fail_allocations(const FuzzTarget *target, const char *path, Bytes bytes) {
    Ration whole = {0};
    mjit_status usual = feed_within(target, bytes, &whole);
    // An input that once found a fault is kept small, so that every run reaches its point.
    long step = whole.allocations <= 1000 ? 1 : failure_step(whole.allocations, 40);
    for (long nth = whole.allocations; nth > 0; nth -= step) {
        mjit_status status = feed_within(target, bytes, &(Ration){.failing = nth});
        cr_assert(status == usual || status == MJIT_ERROR_MEMORY, "allocation %ld of %s", nth,
                  path);
    }
}

static void visit_corpus(void (*visit)(const FuzzTarget *target, const char *path, Bytes bytes)) {
    Error error = {0};
    Arena arena = {.error = &error};
    setenv("MJIT_CACHE_DIR", scratch_path("cache"), 1);
    for (const FuzzTarget *target = fuzz_targets; target < fuzz_targets + fuzz_target_count;
         target++) {
        Paths paths = {0};
        path_expand(&arena, path_join(&arena, "tests/fuzz/corpus", target->name), "*", &paths);
        cr_expect(paths.count, "%s has no corpus", target->name);
        vec_each (path, &paths)
            visit(target, *path, path_read(&arena, *path, MOST_BYTES));
    }
    arena_free(&arena);
}

Test(fuzz, the_corpus_is_read_or_refused) {
    visit_corpus(replay);
}

Test(fuzz, any_allocation_of_a_parser_may_fail) {
    visit_corpus(fail_allocations);
}
