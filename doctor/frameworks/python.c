// The interpreter is asked for sys.prefix and sys.path; all else is read from the folders there.
#include "doctor/frameworks/python.h"

#include "toolchain/install/installer.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define PACKAGES BY_SYSTEM("lib/python*/site-packages", "Lib/site-packages")

enum { PYTHON_LIMIT_MS = 20000 };

static int version_from(const char *text) {
    long numbers[3] = {0};
    for (int i = 0; i < 3 && isdigit((unsigned char)*text); i++) {
        char *end;
        numbers[i] = labs(strtol(text, &end, 10) % 1000);
        text = *end == '.' ? end + 1 : "";
    }
    return (int)VERSION(numbers[0], numbers[1], numbers[2]);
}

int cuda_from(const char *text) {
    int version = version_from(text);
    return CUDA(version / VERSION(1, 0, 0), version / VERSION(0, 1, 0) % 100);
}

const char *program_on_path(Arena *arena, const char *name) {
    Strings folders = path_split_list(arena, getenv("PATH"));
    const char *suffix = without_suffix(arena, name, PROGRAM_SUFFIX) ? "" : PROGRAM_SUFFIX;
    vec_each (folder, &folders) {
        const char *path = path_join(arena, *folder, arena_printf(arena, "%s%s", name, suffix));
        if (path_is_absolute(*folder) && is_file(path) && file_allows(path, MAY_RUN))
            return path;
    }
    return NULL;
}

// Only `sys` is imported, so no module in the working directory can run. The answer is in bytes,
// since on Windows `print` would use the legacy code page.
static bool ask(Arena *arena, const char *program, Python *python, ProcessResult *result) {
    static const char mark[] = "mjit-prefix\n";
    const char *arguments[] = {program, "-c",
                               "import sys; sys.stdout.buffer.write('\\n'.join(['mjit-prefix', "
                               "sys.prefix] + sys.path + [\n"
                               "'headers %s/include/python%d.%d%s' %\n"
                               "(sys.base_prefix, sys.version_info[0], sys.version_info[1], "
                               "getattr(sys, 'abiflags', '')),\n"
                               "'']).encode(sys.getfilesystemencoding(), 'surrogateescape'))",
                               NULL};
    *result = process_run(arena, &(Process){.arguments = arguments, .limit_ms = PYTHON_LIMIT_MS});
    const char *answer = strstr(text_string(&result->output), mark);
    Strings lines = split_list(arena, answer ? answer + strlen(mark) : NULL, "\n");
    if (!lines.count)
        return false;
    *python = (Python){.program = program, .prefix = lines.items[0]};
    for (uint32_t i = 1; i < lines.count; i++)
        if (starts_with(lines.items[i], "headers "))
            python->headers = lines.items[i] + strlen("headers ");
        else
            vec_push(arena, &python->packages, lines.items[i]);
    return true;
}

static void read_environment(Arena *arena, const char *prefix, Python *python) {
    const char *program = installer_of_environment(arena, prefix, NULL).python;
    if (!program || !ask(arena, program, python, &(ProcessResult){0}))
        *python = (Python){.prefix = prefix, .packages = matching_paths(arena, prefix, PACKAGES)};
}

bool python_find(Arena *arena, const char *named, Python *python) {
    *python = (Python){0};
    const char *active = variable_value("VIRTUAL_ENV");
    active = active ? active : variable_value("CONDA_PREFIX");
    ProcessResult result;
    if (named && path_is_folder(named)) {
        read_environment(arena, named, python);
    } else if (named) {
        const char *program = path_name(named) != named ? NULL : program_on_path(arena, named);
        if (!ask(arena, program ? program : named, python, &result))
            return fail(arena->error, MJIT_ERROR_USAGE, "bad-python",
                        "--python %s is not a working Python: it %s", named,
                        process_describe(arena, &result));
    } else if (active) {
        read_environment(arena, active, python);
    } else {
        // On Windows, python3 and even python may only be advertisements for the Store.
        static const char *const names[] = {BY_SYSTEM("python3", "python"),
                                            BY_SYSTEM("python", "py")};
        for (size_t i = 0; i < COUNT_OF(names) && !python->program; i++) {
            const char *program = program_on_path(arena, names[i]);
            if (program)
                ask(arena, program, python, &result);
        }
    }
    python->is_conda =
        python->prefix && path_is_folder(arena_printf(arena, "%s/conda-meta", python->prefix));
    return true;
}

Strings python_paths(Arena *arena, const Python *python, const char *pattern) {
    vec_each (folder, &python->packages) {
        Strings paths = matching_paths(arena, *folder, pattern);
        if (paths.count)
            return paths;
    }
    return (Strings){0};
}

static int built_for_cuda(Arena *arena, const Python *python, const Framework *framework) {
    Strings paths = python_paths(arena, python, framework->cuda_file);
    if (!paths.count)
        return 0;
    const char *path = paths.items[paths.count - 1];
    const char *text = is_file(path) ? file_text(arena, path) : path_name(path);
    const char *key = text ? strstr(text, framework->cuda_key) : NULL;
    if (!key)
        return 0;
    key += strlen(framework->cuda_key);
    int release = cuda_from(key + strcspn(key, "0123456789\n"));
    // Old CuPy wheels, such as cupy_cuda117, and TensorFlow for Windows leave out the point.
    int major = MAJOR_OF(release);
    return major >= 100 ? CUDA(major / 10, major % 10) : release;
}

Install python_install(Arena *arena, const Python *python, const Framework *framework) {
    Install install = {framework, .release = INT_MAX};
    Strings records = python_paths(
        arena, python, arena_printf(arena, "%s-[0-9]*.{dist,egg}-info", framework->package));
    if (!records.count)
        return install;
    install.record = records.items[records.count - 1];
    const char *version = strchr(path_name(install.record), '-') + 1;
    const char *tag = strstr(version, "-py");
    int length = tag ? (int)(tag - version) : (int)(strrchr(version, '.') - version);
    install.version = arena_printf(arena, "%.*s", length, version);
    install.release = version_from(version);
    install.cuda = framework->cuda_file ? built_for_cuda(arena, python, framework) : 0;
    return install;
}

bool lacks_cuda(const Install *install) {
    int since = install->framework->lacks_cuda_since;
    return since && install->release >= since;
}

int install_major(const Install *install) {
    int since = install->framework->any_major_since;
    return since && install->release >= since ? 0 : MAJOR_OF(install->cuda);
}

const char *python_distributions(Arena *arena, const Python *python, const char *pattern) {
    Text names = {.arena = arena};
    Strings records = {0};
    if (pattern)
        records = python_paths(arena, python, arena_printf(arena, "%s-[0-9]*-info", pattern));
    vec_each (record, &records)
        text_printf(&names, "%s%.*s", names.size ? " " : "", (int)strcspn(path_name(*record), "-"),
                    path_name(*record));
    return text_string(&names);
}

const char *python_beside_project(Arena *arena, const Framework *framework) {
    for (const char *folder = path_resolve(arena, ".");
         path_is_absolute(folder) && *path_name(folder); folder = path_parent(arena, folder)) {
        Strings prefixes = matching_paths(arena, folder, "{.venv,venv,.pixi/envs/default}");
        vec_each (prefix, &prefixes) {
            Python there = {.packages = matching_paths(arena, *prefix, PACKAGES)};
            if (*python_distributions(arena, &there, framework->package))
                return *prefix;
        }
    }
    return NULL;
}
