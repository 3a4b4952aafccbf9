// The process that mjit runs in: its identity, signals, locale and terminal.
#ifndef MJIT_SUPPORT_SYSTEM_HOST_H
#define MJIT_SUPPORT_SYSTEM_HOST_H

#include "support/path.h"

int host_process_id(void);

// The path of the running program.
const char *own_program(Arena *arena);

// A host that ignores SIGCHLD loses the exit status of its children.
bool host_ignores_children(void);

// Null if files can be made there, or else words such as "is full".
const char *host_folder_problem(const char *folder, bool for_programs);

// ---- The locale ----

// Puts this thread in the C locale, and gives what locale_restore takes.
void *locale_set_plain(void);
void locale_restore(void *previous);

// Whether the user's locale, were it adopted, would write numbers so.
bool locale_has_decimal_comma(void);

// ---- The terminal. These take a descriptor. ----

bool is_terminal(int file);
bool terminal_is_in_foreground(int file);
int terminal_columns(int file); // 0 if unknown

#endif
