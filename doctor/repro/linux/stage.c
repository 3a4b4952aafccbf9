// Building lists the machine's real components, writes out the embedded files, and runs the
// scenario's lines after scripts/build.sh. They leave their variables in settings.sh.
#include "doctor/repro/linux/stage.h"

#include "cli/command.h"
#include "cli/interrupt.h"
#include "doctor/repro/standin/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COMMAND_LIMIT_MS = 120000 };

static const char enter_script[] =
    "#!/bin/sh\n"
    "# Starts a shell in this set-up, or runs the line of sh that is its argument.\n"
    "HERE=$(cd \"$(dirname \"$0\")\" && pwd) && cd \"$HERE\" || exit\n"
    "exec env -i HERE=\"$HERE\" TERM=\"${TERM:-dumb}\" PS1='(repro) $ ' /bin/sh -c \\\n"
    "    '. ./settings.sh && eval \"$1\"' sh \"${1:-exec sh}\"\n";

static bool write_part(const Stage *stage, const char *name, const char *bytes, size_t size) {
    const char *path = arena_printf(stage->arena, "%s/%s", stage->folder, name);
    int file = path_make_folder(path_parent(stage->arena, path))
                   ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0777)
                   : -1;
    bool written = file >= 0 && write(file, bytes, size) == (ssize_t)size;
    if (file >= 0 && close(file) == 0 && written)
        return true;
    return fail(stage->arena->error, MJIT_ERROR_TOOLCHAIN, "repro-failed", "cannot write %s: %s",
                path, strerror(errno));
}

static void list_real(Text *list, const char *name, const char *version, const char *path) {
    if (*path && !strchr(path, '\n'))
        text_printf(list, "%s %.*s %s\n", name, *version ? (int)strcspn(version, " ") : 1,
                    *version ? version : "?", path);
}

// Lists mjit's choice first. A refused file is listed too if it told its version, since a scenario
// may want a release that does not fit.
static void list_component(Text *list, const char *name, const json_t *component) {
    list_real(list, name, json_text(component, "version"), json_text(component, "chosen"));
    each_item (candidate, json_object_get(component, "candidates")) {
        bool is_refused = json_text_is(candidate, "verdict", "refused");
        if (!is_refused || (strcmp(name, "libdevice") != 0 && *json_text(candidate, "version")))
            list_real(list, name, json_text(candidate, "version"), json_text(candidate, "path"));
    }
}

static const char *real_parts(Arena *arena) {
    static const char *const names[] = {"libdevice", "ptxas", "libnvrtc"};
    // Only the search is wanted: a route without its compiler leaves doctor nothing to try.
    json_t *machine = ask_mjit(arena, (const char *[]){"doctor", "--json", "--route", "nvvm",
                                                       "--without", "libnvvm,libnvjitlink", NULL});
    Text list = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        list_component(&list, names[i], report_component(machine, names[i]));

    const json_t *gpu = json_array_get(json_object_get(machine, "gpus"), 0);
    if (gpu && !strstr(json_text(gpu, "name"), "Stand-in"))
        list_real(&list, "gpu", json_text(gpu, "arch"),
                  json_text(report_component(machine, "driver"), "chosen"));
    const char *ptxas = json_text(report_component(machine, "ptxas"), "chosen");
    Paths stubs = {0};
    if (*ptxas)
        path_expand(arena, ptxas, "@/../../lib*/stubs/libcuda.so", &stubs);
    if (stubs.count)
        list_real(&list, "stub", "", stubs.items[0]);
    json_decref(machine);
    return text_string(&list);
}

static bool make_folder(Stage *stage, const char *name) {
    const char *parent = variable_value("TMPDIR");
    char *folder = arena_string(stage->arena, arena_printf(stage->arena, "%s/mjit-%s-XXXXXX",
                                                           parent ? parent : "/tmp", name));
    if (!folder || !mkdtemp(folder)) {
        fail(stage->arena->error, MJIT_ERROR_TOOLCHAIN, "repro-failed",
             "cannot make a scratch folder in %s: %s", parent ? parent : "/tmp", strerror(errno));
        error_set_fix(stage->arena->error, "set TMPDIR to a folder where programs may be run");
        return false;
    }
    stage->folder = path_resolve(stage->arena, folder);
    return stage->kept || remove_if_interrupted(stage->arena, stage->folder);
}

static const char *passed_on(Arena *arena, const char *as, const char *name) {
    return arena_printf(arena, "%s=%s", as, variable_value(name) ? variable_value(name) : "");
}

static ProcessResult run_sh(const Stage *stage, const char *first, const char *second) {
    Arena *arena = stage->arena;
    const char *arguments[] = {"/bin/sh", first, second, NULL};
    const char *environment[] = {
        arena_printf(arena, "HERE=%s", stage->folder),
        arena_printf(arena, "MJIT=%s", own_program(arena)),
        arena_printf(arena, "%s:/usr/bin:/bin", passed_on(arena, "PATH", "PATH")),
        passed_on(arena, "GPUS", "CUDA_VISIBLE_DEVICES"), NULL};
    return process_run(arena, &(Process){arguments, environment, .limit_ms = COMMAND_LIMIT_MS,
                                         .merge_output = true});
}

bool stage_build(Stage *stage, const Scenario *scenario) {
    Arena *arena = stage->arena;
    const char *real = real_parts(arena);
    if (!make_folder(stage, scenario->name) || !write_part(stage, ".real", real, strlen(real)) ||
        !write_part(stage, "enter", enter_script, strlen(enter_script)))
        return false;
    for (const Embedded *part = embedded_parts; part->name; part++)
        if (!write_part(stage, arena_printf(arena, ".parts/%s", part->name), part->start,
                        (size_t)(part->end - part->start)))
            return false;
    ProcessResult result =
        run_sh(stage, "-c",
               arena_printf(arena, "cd \"$HERE\" || exit\n%s%s", embedded_build_script,
                            text_string(&scenario->build)));
    stage->cast = text_string(&result.output);
    if (process_succeeded(&result))
        return true;
    fail(arena->error, MJIT_ERROR_TOOLCHAIN, "repro-failed", "building the set-up %s",
         process_describe(arena, &result));
    error_set_log(arena->error, stage->cast);
    return false;
}

ProcessResult stage_run(const Stage *stage, const char *command) {
    return run_sh(stage, arena_printf(stage->arena, "%s/enter", stage->folder), command);
}
