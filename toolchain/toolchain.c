// A Toolchain's life, its lock and its log. find/ looks for components, choose.c picks a set,
// tool/ calls them, and diagnose/ puts what went wrong into words.
#include "toolchain/state.h"

#include <string.h>

const char *const route_names[ROUTE_COUNT] = {"auto", "llvm", "nvvm", "nvrtc"};
const char *const assembler_names[ASSEMBLER_COUNT] = {"auto", "ptxas", "nvjitlink", "driver"};

static bool exclude(Toolchain *toolchain, const char *name, Error *error) {
    for (Component component = 0; component < COMPONENT_COUNT; component++)
        if (strcmp(name, component_types[component].name) == 0)
            return toolchain->excluded[component] = true;
    if (strcmp(name, "builtin-math") == 0)
        return toolchain->no_builtin_math = true;
    if (path_is_absolute(name))
        return vec_push(&toolchain->arena, &toolchain->excluded_files, name);
    fail(error, MJIT_ERROR_USAGE, "bad-option", "'%s' is not a part that mjit can do without",
         name);
    error_set_fix(error, "name libdevice, ptxas, libnvvm, libnvrtc, libnvjitlink, libcublaslt, "
                         "driver, builtin-math or a file's absolute path, with commas between");
    return false;
}

static bool read_options(Toolchain *toolchain, Error *error) {
    ToolchainOptions *options = &toolchain->options;
    toolchain->no_builtin_math = options->lacks_builtin_math;
    if (options->cache_folder)
        options->cache_folder = arena_string(&toolchain->arena, options->cache_folder);
    char *list = options->without ? arena_string(&toolchain->arena, options->without) : NULL;
    options->without = NULL;
    for (const char *name; (name = strsep(&list, ","));) {
        name += strspn(name, " ");
        if (*name && !exclude(toolchain, name, error))
            break;
    }
    return failed(&toolchain->error) ? fail_out_of_memory(error) : !failed(error);
}

Toolchain *toolchain_open(const ToolchainOptions *options, Error *error) {
    Toolchain *toolchain = allocator_new(&options->allocator, sizeof *toolchain, error);
    if (!toolchain)
        return NULL;
    *toolchain = (Toolchain){.lock = MUTEX_READY,
                             .start_lock = MUTEX_READY,
                             .arena = {.error = &toolchain->error, .allocator = options->allocator},
                             .options = *options};
    toolchain->scratch = arena_child(&toolchain->arena);
    for (Component component = 0; component < COMPONENT_COUNT; component++)
        toolchain->searches[component] = (Search){component, &toolchain->arena};
    if (read_options(toolchain, error))
        return toolchain;
    toolchain_close(toolchain);
    return NULL;
}

// Libraries that were used stay open: NVIDIA's leave threads and exit handlers behind.
void toolchain_close(Toolchain *toolchain) {
    if (!toolchain)
        return;
    if (toolchain->context)
        toolchain->driver.cuDevicePrimaryCtxRelease(0);
    Allocator allocator = toolchain->options.allocator;
    arena_free(&toolchain->arena);
    mutex_destroy(&toolchain->lock);
    mutex_destroy(&toolchain->start_lock);
    allocator_resize(&allocator, toolchain, 0);
}

bool toolchain_has_override(void) {
    for (Component component = 0; component < COMPONENT_DRIVER; component++)
        if (override_of(component))
            return true;
    return false;
}

void toolchain_enter(Toolchain *toolchain) {
    mutex_lock(&toolchain->lock);
}

bool toolchain_leave(Toolchain *toolchain, Error *error) {
    bool exhausted = failed(&toolchain->error);
    error_clear(&toolchain->error);
    arena_free(&toolchain->scratch);
    mutex_unlock(&toolchain->lock);
    if (!exhausted)
        return true;
    error_clear(error); // whatever was concluded meanwhile may be wrong
    return fail_out_of_memory(error);
}

void toolchain_log(Toolchain *toolchain, mjit_log_level level, const char *line) {
    if (!toolchain->options.log || failed(&toolchain->error))
        return;
    uint64_t hash = hash_bytes(level, line, strlen(line));
    uint32_t probe = 0;
    if (!table_next(&toolchain->logged, hash, &probe) &&
        table_insert(&toolchain->arena, &toolchain->logged, hash, 1))
        toolchain->options.log(toolchain->options.user, level, line);
}

Arena *trial_begin(const Toolchain *toolchain, Trial *trial) {
    error_clear(&trial->error);
    trial->arena = (Arena){.error = &trial->error, .allocator = toolchain->options.allocator};
    return &trial->arena;
}

bool trial_end(Toolchain *toolchain, Trial *trial, Objection *objection) {
    arena_free(&trial->arena);
    if (trial->error.status == MJIT_ERROR_MEMORY)
        return fail_out_of_memory(&toolchain->error);
    if (failed(&trial->error))
        object_from_error(objection, &trial->error);
    return !failed(&trial->error);
}
