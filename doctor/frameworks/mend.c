// Each need has a remedy: a variable that names a file, a toolkit's root, or the loader's path.
// Where the good files are not laid out as a root, or share a folder with other libraries, links to
// them are. A folder of links is named for its targets, so shells with different ones never clash.
#include "doctor/frameworks/mend.h"

#include "support/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Files {
    const char *of[COMPONENT_COUNT];
    const char *runtime; // a libcudart, or null
} Files;

static void set(const Review *review, Mend *mend, const char *name, const char *value) {
    vec_each (setting, &mend->settings)
        if (strcmp(setting->name, name) == 0)
            return;
    if (value)
        vec_push(review->arena, &mend->settings, (Setting){name, value});
}

static const char *absolute(Arena *arena, const char *path) {
    if (path_is_absolute(path))
        return path;
    return path_join(arena, path_resolve(arena, path_parent(arena, path)), path_name(path));
}

static const char *links_folder(Arena *arena, const Files *files) {
    uint64_t hash = 0;
    for (Component part = 0; part < COMPONENT_COUNT; part++)
        if (files->of[part])
            hash = hash_bytes(hash, files->of[part], strlen(files->of[part]) + 1);
    if (files->runtime)
        hash = hash_bytes(hash, files->runtime, strlen(files->runtime));
    const char *data = variable_value("XDG_DATA_HOME"), *home = variable_value(HOME_VARIABLE);
    if (!data || !path_is_absolute(data))
        data = home ? arena_printf(arena, "%s/.local/share", home) : NULL;
    return data ? path_join(arena, data, arena_printf(arena, "mjit/links/%016" PRIx64, hash))
                : NULL;
}

// A wheel has each library under one name, and a framework may ask for the other.
static bool add_other_name(Arena *arena, const char *folder, const char *file, Component part) {
    const char *name = part == COMPONENT_LIBNVVM  ? "libnvvm.so.4"
                       : part == COMPONENT_DRIVER ? "libcuda.so"
                                                  : NULL;
    return ON_WINDOWS || !name || file_link(file, path_join(arena, folder, name)) ||
           errno == EEXIST;
}

static const char *make_links(Arena *arena, const Files *files) {
    const char *root = links_folder(arena, files);
    bool made = root;
    for (Component part = 0; made && part < COMPONENT_COUNT; part++) {
        if (!files->of[part])
            continue;
        const char *folder = arena_printf(arena, "%s/%s", root, toolkit_parts[part].folder);
        Strings group =
            matching_paths(arena, path_parent(arena, files->of[part]), toolkit_parts[part].files);
        vec_each (file, &group)
            made = made && link_into(arena, folder, *file);
        made = made && add_other_name(arena, folder, files->of[part], part);
    }
    if (made && files->runtime)
        made = link_into(arena, path_join(arena, root, toolkit_parts[COMPONENT_LIBNVRTC].folder),
                         files->runtime);
    if (made)
        return root;
    fail(arena->error, MJIT_ERROR_TOOLCHAIN, "links-failed", "cannot make a folder of links%s: %s",
         root ? arena_printf(arena, " at %s", root) : "",
         root ? strerror(errno) : HOME_VARIABLE " is unset");
    error_set_fix(arena->error, "set XDG_DATA_HOME to a folder that you can write to");
    return NULL;
}

static const char *root_above(Arena *arena, const char *file, Component part) {
    return without_suffix(arena, path_parent(arena, file),
                          arena_printf(arena, "/%s", toolkit_parts[part].folder));
}

static bool holds(Arena *arena, const char *root, const char *file, Component part) {
    const char *there =
        arena_printf(arena, "%s/%s/%s", root, toolkit_parts[part].folder, path_name(file));
    bool is_versioned = ON_WINDOWS || part != COMPONENT_LIBNVVM ||
                        matching_paths(arena, path_parent(arena, there), "libnvvm.so.[0-9]*").count;
    return is_versioned && strcmp(path_resolve(arena, there), path_resolve(arena, file)) == 0;
}

// The real root that holds all the files, if there is one; else links. Null if there are no files.
static const char *root_for(Arena *arena, const Files *files) {
    const char *root = NULL;
    bool holds_all = true, has_any = false;
    for (Component part = 0; part < COMPONENT_COUNT; part++) {
        const char *file = files->of[part];
        if (file && !has_any)
            root = root_above(arena, file, part);
        has_any |= file != NULL;
        holds_all &= !file || (root && holds(arena, root, file, part));
    }
    if (holds_all && root && files->runtime)
        holds_all =
            is_file(arena_printf(arena, "%s/%s/%s", root, toolkit_parts[COMPONENT_LIBNVRTC].folder,
                                 path_name(files->runtime)));
    return holds_all ? root : make_links(arena, files);
}

// The file that the framework found, or a replacement if that file is unsound or the user's flag
// was meant to name another.
static const char *good_file(const Review *review, const FrameworkSearch *search,
                             FileTrial *trial) {
    bool aims_elsewhere = search->need->remedy == REMEDY_XLA_ROOT &&
                          search->need->part == COMPONENT_LIBDEVICE &&
                          libdevice_meant_by(review->arena, review->flags.meant);
    *trial = search->trial;
    const char *file = search->found && !search->trial.code && !aims_elsewhere
                           ? search->found
                           : review_replacement(review, search, trial);
    if (!file && !search->fails)
        file = search->found;
    return file ? absolute(review->arena, file) : NULL;
}

// The part from the same toolkit as `libdevice`, if it is sound: a whole toolkit needs no links.
static const char *sibling_of(const Review *review, const char *libdevice,
                              const FrameworkSearch *search, FileTrial *trial) {
    const Need *need = search->need;
    const ToolkitPart *part = &toolkit_parts[need->part];
    const char *root = libdevice ? root_above(review->arena, libdevice, COMPONENT_LIBDEVICE) : NULL;
    if (!root)
        return NULL;
    Strings files =
        matching_paths(review->arena, path_join(review->arena, root, part->folder), part->files);
    if (!files.count ||
        !name_matches(component_types[need->part].files[0], path_name(files.items[0])))
        return NULL;
    *trial = try_file(review, search, files.items[0]);
    return trial->code ? NULL : files.items[0];
}

// An older libnvvm may not read a newer release's libdevice.
static void take_own_libdevice(Arena *arena, Files *files) {
    Strings own = matching_paths(arena, path_parent(arena, files->of[COMPONENT_LIBNVVM]),
                                 "{../libdevice,../nvvm/libdevice,.}/libdevice.10.bc");
    if (own.count)
        files->of[COMPONENT_LIBDEVICE] = path_resolve(arena, own.items[0]);
}

static bool is_amiss(const FrameworkSearch *search) {
    return search->fails || search->trial.code || search->ignored;
}

// XLA is given its root even when its search would succeed, since that search differs from one
// build to the next. CUDA_HOME is read by much else, so it changes only when it must.
static const char *root_of_remedy(const Review *review, Remedy remedy) {
    Files files = {0};
    bool is_wanted = remedy == REMEDY_XLA_ROOT, helps = false, lacks = false;
    vec_each (search, &review->searches)
        is_wanted |= search->need->remedy == remedy && is_amiss(search);
    vec_each (search, &review->searches) {
        const Need *need = search->need;
        if (!is_wanted || need->remedy != remedy || files.of[need->part])
            continue;
        FileTrial trial;
        const char *file = sibling_of(review, files.of[COMPONENT_LIBDEVICE], search, &trial);
        files.of[need->part] = file = file ? file : good_file(review, search, &trial);
        if (file && need->needs_runtime) {
            files.runtime = runtime_for(review, file, trial.cuda, true);
            take_own_libdevice(review->arena, &files);
        }
        helps |= is_amiss(search) && files.of[need->part];
        lacks |= search->fails && !files.of[need->part];
    }
    return lacks && !helps ? NULL : root_for(review->arena, &files);
}

static void mend_xla(const Review *review, Mend *mend) {
    const char *root = root_of_remedy(review, REMEDY_XLA_ROOT);
    if (!root)
        return;
    const char *flags = xla_flags_with(review->arena, &review->flags, root);
    vec_each (search, &review->searches)
        if (search->need->remedy == REMEDY_XLA_SWITCH && is_amiss(search))
            flags = arena_printf(review->arena, "%s " XLA_WITHOUT_NVJITLINK, flags);
    set(review, mend, "XLA_FLAGS", flags);
    XlaFlags misplaced = xla_flags_read(review->arena, "TF_XLA_FLAGS");
    if (misplaced.meant)
        set(review, mend, "TF_XLA_FLAGS", misplaced.others);
    vec_each (install, &review->installs)
        if (install->framework->root_variable && jax_override(review, install))
            set(review, mend, install->framework->root_variable, root);
}

static void mend_cuda_home(const Review *review, Mend *mend) {
    const char *root = root_of_remedy(review, REMEDY_CUDA_HOME);
    set(review, mend, "CUDA_HOME", root);
    if (variable_value("CUDA_PATH"))
        set(review, mend, "CUDA_PATH", root);
}

// Either may be null.
static const char *join_lists(Arena *arena, const char *first, const char *second) {
    if (!first || !second)
        return first ? first : second;
    return arena_printf(arena, "%s" PATH_LIST_SEPARATOR "%s", first, second);
}

// On Linux always through links: a conda environment's whole lib/ in front would break other
// programs. On Windows those look beside themselves first. Returns the folder, or null.
static const char *put_on_loader_path(const Review *review, Mend *mend, Component part,
                                      const char *library, int release) {
    Arena *arena = review->arena;
    Files files = {0};
    files.of[part] = library;
    const char *folder = path_parent(arena, library);
    if (!ON_WINDOWS) {
        const char *root = make_links(arena, &files);
        if (!root)
            return NULL;
        folder = path_join(arena, root, toolkit_parts[part].folder);
    }
    mend->folders = join_lists(arena, mend->folders, folder);
    const char *builtins =
        part == COMPONENT_LIBNVRTC ? builtins_beside(arena, library, release) : NULL;
    if (builtins)
        vec_push(arena, &mend->libraries, builtins);
    vec_push(arena, &mend->libraries, library);
    return folder;
}

static void mend_search(const Review *review, Mend *mend, const FrameworkSearch *search) {
    const Need *need = search->need;
    FileTrial trial;
    const char *file = good_file(review, search, &trial);
    if (need->remedy == REMEDY_FILE)
        set(review, mend, need->variable, file);
    if (file && file != search->found && search->install.release < need->wants_cuda_path_until) {
        Files files = {0};
        files.of[need->part] = file;
        set(review, mend, "CUDA_PATH", root_for(review->arena, &files));
    }
    if (file &&
        (need->remedy == REMEDY_LOADER_PATH || (need->part == COMPONENT_LIBNVRTC && trial.code)))
        put_on_loader_path(review, mend, need->part, file, trial.cuda);
}

static void mend_driver(const Review *review, Mend *mend) {
    const char *folder = put_on_loader_path(review, mend, COMPONENT_DRIVER, review->driver_path, 0);
    vec_each (install, &review->installs)
        if (install->framework->extra == EXTRA_C_COMPILER)
            set(review, mend, "TRITON_LIBCUDA_PATH", folder);
}

Mend mend_review(const Review *review) {
    Mend mend = {0};
    mend_xla(review, &mend);
    mend_cuda_home(review, &mend);
    if (review->wants_driver_links)
        mend_driver(review, &mend);
    vec_each (search, &review->searches) {
        Remedy remedy = search->need->remedy;
        if (is_amiss(search) && !outranks_settings(search) &&
            (remedy == REMEDY_FILE || remedy == REMEDY_LOADER_PATH))
            mend_search(review, &mend, search);
    }
    const char *old = variable_value(LOADER_PATH_VARIABLE);
    if (mend.folders)
        set(review, &mend, LOADER_PATH_VARIABLE, join_lists(review->arena, mend.folders, old));
    return mend;
}
