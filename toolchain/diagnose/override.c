// When an MJIT_ variable leads to nothing, this works out what was meant, and gives the line.
#include "toolchain/diagnose/diagnose.h"

#include <string.h>

enum { MAX_DEPTH_IN_ROOT = 4 }; // targets/x86_64-linux/lib/libnvrtc.so

// Without the quotes and spaces that pasting leaves, and with a "~" that no shell expanded.
static const char *unpaste(Toolchain *toolchain, const char *value) {
    static const char *const marks[] = {"\"", "'",      "\u2018", "\u2019", "\u201c", "\u201d",
                                        " ",  "\u00a0", "\t",     "\r",     "\n"};
    size_t length = strlen(value);
    for (size_t before = 0; before != length;) {
        before = length;
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            size_t size = strlen(marks[i]);
            if (length >= size && memcmp(value, marks[i], size) == 0) {
                value += size;
                length -= size;
            }
            if (length >= size && memcmp(value + length - size, marks[i], size) == 0)
                length -= size;
        }
    }
    bool home = length && *value == '~' && variable_value(HOME_VARIABLE);
    return say(toolchain, "%s%.*s", home ? variable_value(HOME_VARIABLE) : "", (int)length - home,
               value + home);
}

static const char *file_under(Toolchain *toolchain, const char *root, Component component) {
    Search search = {component, &toolchain->scratch};
    search_in(&search, root, PLACE_ANY);
    return search.found.count ? search.found.items[0]->path : NULL;
}

static Finding slip(Toolchain *toolchain, const char *variable, const char *value,
                    const char *problem, const char *meant) {
    return (Finding){"override-wrong", SEVERITY_ERROR,
                     say(toolchain, "%s is '%s', which %s", variable, value, problem),
                     meant ? fix_by_setting(toolchain, variable, meant)
                           : fix_by_unsetting(toolchain, variable)};
}

static const char pasted[] = "holds quotes, spaces or a ~ that are not part of the path";

Finding finding_of_wrong_override(Toolchain *toolchain, Component component) {
    const ComponentType *type = &component_types[component];
    const char *value = override_of(component);
    if (!path_exists(value) && path_exists(unpaste(toolchain, value)))
        return slip(toolchain, type->variable, value, pasted, unpaste(toolchain, value));
    const char *inside = path_is_folder(value) ? file_under(toolchain, value, component) : NULL;
    if (inside)
        return slip(toolchain, type->variable, value,
                    "is an installation, where a file or its folder is wanted", inside);
    Search elsewhere = {component, &toolchain->scratch, .ignore_override = true};
    const Candidate *other = search_first(&elsewhere);
    return slip(toolchain, type->variable, value,
                path_exists(value) ? say(toolchain, "holds no %s", type->files[0])
                                   : "does not exist",
                other ? other->path : NULL);
}

static bool is_root(Toolchain *toolchain, const char *folder) {
    for (Component component = 0; component < COMPONENT_DRIVER; component++)
        if (file_under(toolchain, folder, component))
            return true;
    return false;
}

static const char *root_above(Toolchain *toolchain, const char *path) {
    for (int depth = 0; depth < MAX_DEPTH_IN_ROOT; depth++) {
        path = path_parent(&toolchain->scratch, path);
        // These two hold a lib folder, and so pass for roots, but are only part of one.
        bool part = !strcmp(path_name(path), "nvvm") ||
                    !strcmp(path_name(path_parent(&toolchain->scratch, path)), "targets");
        if (!part && is_root(toolchain, path))
            return path;
    }
    return NULL;
}

static Finding slip_in_root(Toolchain *toolchain, const char *variable, const char *value) {
    if (!path_exists(value)) {
        bool mended = path_exists(unpaste(toolchain, value));
        return slip(toolchain, variable, value, mended ? pasted : "does not exist",
                    mended ? unpaste(toolchain, value) : NULL);
    }
    const char *root = root_above(toolchain, path_resolve(&toolchain->scratch, value));
    return slip(toolchain, variable, value,
                !path_is_folder(value) ? "is a file, where an installation's top folder is wanted"
                : root                 ? "is inside an installation, whose top folder is wanted"
                                       : "holds no part of CUDA",
                root);
}

// It only says where to look first, so the search goes on.
Finding finding_of_wrong_root(Toolchain *toolchain) {
    const char *value = variable_value("MJIT_CUDA_ROOT");
    if (!value || is_root(toolchain, value))
        return (Finding){0};
    Finding finding = slip_in_root(toolchain, "MJIT_CUDA_ROOT", value);
    finding.severity = SEVERITY_WARNING;
    return finding;
}
