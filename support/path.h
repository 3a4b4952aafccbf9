// Paths, and the small files behind them. Results are in the arena, and are never null unless it
// says so. On Windows, both kinds of slash separate names.
#ifndef MJIT_SUPPORT_PATH_H
#define MJIT_SUPPORT_PATH_H

#include "support/text.h"

typedef Strings Paths;

// These two read only the text. The parent of "/a" is "/", and of "a" is ".".
const char *path_parent(Arena *arena, const char *path);
const char *path_name(const char *path);

const char *path_join(Arena *arena, const char *folder, const char *name);

bool path_is_absolute(const char *path);
// Against the working folder, with its links as they are.
const char *path_absolute(Arena *arena, const char *path);

// Where the path holds `part`, which is written with slashes, such as "/stubs/"; or null.
const char *path_find(const char *path, const char *part);

// The entries of a variable such as PATH, without the empty ones. `list` may be null.
Paths path_split_list(Arena *arena, const char *list);

// Absolute and without links; the path as it is, if it leads nowhere.
const char *path_resolve(Arena *arena, const char *path);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
bool is_file(const char *path); // a regular one

// Adds the paths below `base` that match `pattern`, the highest version first. In the pattern, but
// not in `base`, `*` and `[]` are wildcards, "@" resolves links, and ".." takes back the last
// name if that exists: so "../pyvenv.cfg/.." is the parent, provided that it holds such a file.
void path_expand(Arena *arena, const char *base, const char *pattern, Paths *paths);

// A regular file's first `limit` bytes. Null `data`, with errno set, if it cannot be read.
Bytes path_read(Arena *arena, const char *path, size_t limit);
Bytes path_read_open(Arena *arena, int file, size_t limit);

// Makes a folder and its parents, private to the user.
bool path_make_folder(const char *path);

// As one word of a shell command; quoted only if it has to be.
const char *shell_quote(Arena *arena, const char *word);

#endif
