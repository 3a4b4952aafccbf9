#include "cli/system.h"

#include "support/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHILD_LIMIT_MS = 120000, MAX_FILE_BYTES = 64 << 20 };

const char *without_suffix(Arena *arena, const char *path, const char *suffix) {
    size_t length = strlen(path), tail = strlen(suffix);
    if (length < tail || (tail && !path_find(path + length - tail, suffix)))
        return NULL;
    return arena_printf(arena, "%.*s", (int)(length - tail), path);
}

const char *file_text(Arena *arena, const char *path) {
    return path_read(arena, path, MAX_FILE_BYTES).data;
}

bool link_into(Arena *arena, const char *folder, const char *file) {
    const char *link = arena_printf(arena, "%s/%s", folder, path_name(file));
    const char *draft = arena_printf(arena, "%s/.new-%d-%f", folder, host_process_id(), clock_ms());
    if (!path_make_folder(folder) || !file_link(file, draft))
        return false;
    // Windows replaces no DLL that is in use, and leaves the draft if both are the same file.
    FileStatus wanted, present;
    bool is_there =
        file_rename(draft, link) ||
        (file_status(file, &wanted) && file_status(link, &present) && wanted.size == present.size &&
         wanted.modified.seconds == present.modified.seconds);
    int reason = errno;
    file_remove(draft);
    errno = reason;
    return is_there;
}

ProcessResult run_mjit(Arena *arena, const char *const *arguments) {
    Strings words = {0};
    vec_push(arena, &words, own_program(arena));
    while (*arguments)
        vec_push(arena, &words, *arguments++);
    if (!vec_push(arena, &words, NULL))
        return (ProcessResult){.end = PROCESS_NOT_STARTED, .code = ENOMEM};
    return process_run(arena, &(Process){.arguments = words.items, .limit_ms = CHILD_LIMIT_MS});
}

json_t *ask_mjit(Arena *arena, const char *const *arguments) {
    ProcessResult result = run_mjit(arena, arguments);
    return json_loads(text_string(&result.output), 0, NULL);
}
