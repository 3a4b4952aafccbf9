// The machine as the commands that examine it see it: its files, and mjit itself as a child.
#ifndef MJIT_CLI_SYSTEM_H
#define MJIT_CLI_SYSTEM_H

#include "support/path.h"
#include "support/process.h"
#include "support/system/file.h"
#include "support/system/host.h"
#include "support/variable.h"

#include <jansson.h>

// `path` without `suffix`, or null if it does not end so. A slash there is any separator.
const char *without_suffix(Arena *arena, const char *path, const char *suffix);

// Null when it cannot be read.
const char *file_text(Arena *arena, const char *path);

// Links `file` into `folder` under its own name, replacing any link there in one step.
bool link_into(Arena *arena, const char *folder, const char *file);

// Runs mjit with the words of `arguments`, which end with null.
ProcessResult run_mjit(Arena *arena, const char *const *arguments);

// The same, for a command that prints JSON. The caller owns it; null if none was printed.
json_t *ask_mjit(Arena *arena, const char *const *arguments);

#endif
