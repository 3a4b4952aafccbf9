#include "toolchain/find/search.h"

#include "support/path.h"
#include "support/system/file.h"
#include "support/system/host.h"
#include "support/system/library.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LOADER_CACHE_BYTES = 16 << 20 };

typedef struct Walk {
    Search *search;
    const SearchPlace *place;
    Arena scratch;
} Walk;

const char *override_of(Component component) {
    return variable_value(component_types[component].variable);
}

const char *system_path(Arena *arena, const char *path) {
    const char *root = variable_value("MJIT_SYSROOT");
    return path_join(arena, root ? path_resolve(arena, root) : "/", path);
}

// Changes whenever the file is replaced, rewritten or given other permissions. The device is left
// out, as its number differs between the machines that share a home folder.
static Digest identify(Component component, const char *path) {
    FileStatus status;
    if (!file_status(path, &status))
        return digest_bytes(path, strlen(path));
    const int64_t facts[] = {component,
                             (int64_t)status.number,
                             (int64_t)status.size,
                             status.modified.seconds,
                             status.modified.nanoseconds,
                             status.changed.seconds,
                             status.changed.nanoseconds};
    return digest_bytes(facts, sizeof facts);
}

static void add_candidate(Walk *walk, const char *path) {
    Search *search = walk->search;
    Digest identity = identify(search->component, path);
    vec_each (known, &search->found)
        if (memcmp(&(*known)->identity, &identity, sizeof identity) == 0)
            return;
    Candidate *candidate = arena_new(search->arena, Candidate, 1);
    path = arena_string(search->arena, path);
    if (failed(search->arena->error))
        return;
    const SearchPlace *place = walk->place;
    *candidate = (Candidate){.component = search->component,
                             .path = path,
                             .source = place->source ? place->source : place->variable,
                             .dormant = place->dormant,
                             .rank = search->found.count,
                             .identity = identity};
    vec_push(search->arena, &search->found, candidate);
}

static void visit_folder(Walk *walk, const char *folder) {
    Search *search = walk->search;
    const ComponentType *type = &component_types[search->component];
    Paths files = {0};
    for (size_t i = 0; i < COUNT_OF(type->files) && type->files[i] && !files.count; i++)
        path_expand(&walk->scratch, folder, type->files[i], &files);
    vec_each (file, &files)
        add_candidate(walk, *file);
    if (!search->found.count && !search->empty_folder && !strcmp(path_name(folder), "libdevice") &&
        !failed(search->arena->error))
        search->empty_folder = arena_string(search->arena, folder);
}

// Layouts nest a few deep, and never in a circle.
static void visit(Walk *walk, const char *base, const char *pattern, PlaceKind kind) {
    Paths folders = {0};
    path_expand(&walk->scratch, base, pattern, &folders);
    vec_each (folder, &folders) {
        if (kind == PLACE_FOLDER)
            visit_folder(walk, *folder);
        for (const InstallLayout *layout = layouts; layout->components; layout++)
            if (layout->outer == kind && layout->components >> walk->search->component & 1)
                visit(walk, *folder, layout->pattern, layout->inner);
    }
}

// Whatever the cache's format, it holds each library's path as a string.
static void visit_loader_cache(Walk *walk) {
    if (variable_value("MJIT_SYSROOT"))
        return;
    Bytes cache = path_read(&walk->scratch, "/etc/ld.so.cache", MAX_LOADER_CACHE_BYTES);
    const char *pattern = component_types[walk->search->component].files[0];
    for (size_t at = 0; at < cache.size; at += strlen(cache.data + at) + 1) {
        const char *path = cache.data + at;
        if (*path == '/' && name_matches(pattern, path_name(path)) && path_exists(path))
            add_candidate(walk, path);
    }
}

// A second driver in the process would not know the host's contexts and memory, and a second
// cuBLASLt could have its calls to itself bound to the first.
static void visit_loaded(Walk *walk) {
    Component component = walk->search->component;
    const char *pattern = component_types[component].files[0];
    const char *path = loader_find_loaded(&walk->scratch, component == COMPONENT_DRIVER
                                                              ? BY_SYSTEM("libcuda.so*", pattern)
                                                              : pattern);
    if (path)
        add_candidate(walk, path);
}

// NVIDIA's installer for Windows sets a variable for each release, such as CUDA_PATH_V12_9.
static void visit_releases(Walk *walk) {
    enum { MINORS = 20, NEWEST = 20 * MINORS - 1, OLDEST = 10 * MINORS };
    for (int release = NEWEST; release >= OLDEST; release--) {
        const char *root = variable_value(arena_printf(
            &walk->scratch, "%s%d_%d", walk->place->variable, release / MINORS, release % MINORS));
        if (root && path_is_absolute(root))
            visit(walk, root, "", PLACE_ROOT);
    }
}

// An empty or relative entry means the working directory, which may be anyone's. Only a variable of
// mjit's own counts as asking for that.
static void visit_variable(Walk *walk) {
    const SearchPlace *place = walk->place;
    const char *value = variable_value(place->variable);
    if (value && starts_with(place->variable, "MJIT_")) {
        visit(walk, path_absolute(&walk->scratch, value), place->pattern, place->kind);
        return;
    }
    Paths entries = path_split_list(&walk->scratch, value);
    vec_each (entry, &entries)
        if (path_is_absolute(*entry))
            visit(walk, *entry, place->pattern, place->kind);
}

static void visit_place(Search *search, const SearchPlace *place) {
    Walk walk = {search, place, arena_child(search->arena)};
    if (place->kind == PLACE_LOADED)
        visit_loaded(&walk);
    else if (place->kind == PLACE_LOADER_CACHE)
        visit_loader_cache(&walk);
    else if (place->kind == PLACE_RELEASES)
        visit_releases(&walk);
    else if (place->kind == PLACE_BESIDE_PROGRAM)
        visit_folder(&walk, path_parent(&walk.scratch, own_program(&walk.scratch)));
    else if (place->variable)
        visit_variable(&walk);
    else
        visit(&walk, system_path(&walk.scratch, ""), place->pattern, place->kind);
    arena_free(&walk.scratch);
}

static void visit_override(Search *search, const char *value) {
    const SearchPlace place = {component_types[search->component].variable};
    Walk walk = {search, &place, arena_child(search->arena)};
    const char *path = path_absolute(&walk.scratch, value);
    if (path_is_folder(path))
        visit_folder(&walk, path);
    else if (path_exists(path))
        add_candidate(&walk, path);
    arena_free(&walk.scratch);
}

void search_in(Search *search, const char *folder, PlaceKind kind) {
    const SearchPlace place = {.source = "the folder given"};
    Walk walk = {search, &place, arena_child(search->arena)};
    visit(&walk, path_absolute(&walk.scratch, folder), "", kind);
    arena_free(&walk.scratch);
}

static Candidate *search_nth(Search *search, uint32_t index) {
    const Error *error = search->arena->error;
    const char *override = search->ignore_override ? NULL : override_of(search->component);
    if (override && !search->found.count)
        visit_override(search, override);
    while (!override && index >= search->found.count && !failed(error)) {
        const SearchPlace *place = &places[search->next_place];
        if (!place->components)
            break;
        if (place->components >> search->component & 1)
            visit_place(search, place);
        search->next_place += !failed(error);
    }
    return index < search->found.count && !failed(error) ? search->found.items[index] : NULL;
}

Candidate *search_first(Search *search) {
    return search_nth(search, 0);
}

Candidate *search_after(Search *search, const Candidate *candidate) {
    return search_nth(search, candidate->rank + 1);
}
