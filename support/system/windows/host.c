#include "support/system/host.h"

#include "support/system/file.h"
#include "support/system/windows/windows.h"

#include <wchar.h>

int host_process_id(void) {
    return (int)GetCurrentProcessId();
}

const char *own_program(Arena *arena) {
    WidePath wide;
    char path[PATH_BYTES];
    return GetModuleFileNameW(NULL, wide, PATH_BYTES) && narrow_path(wide, path)
               ? arena_printf(arena, "%s", path)
               : "mjit.exe";
}

bool host_ignores_children(void) {
    return false;
}

const char *host_folder_problem(const char *folder, bool for_programs) {
    (void)for_programs;
    WidePath wide;
    ULARGE_INTEGER room;
    if (!path_is_folder(folder) || !widen_path(folder, wide))
        return "does not exist";
    if (!file_allows(folder, MAY_WRITE))
        return "cannot be written to";
    return GetDiskFreeSpaceExW(wide, &room, NULL, NULL) && !room.QuadPart ? "is full" : NULL;
}

// ---- The locale. mjit's C library is msvcrt.dll, whose locale cannot be set for one thread. It
// stays plain, since a host that MSVC built has another C library, and so do NVIDIA's DLLs. ----

void *locale_set_plain(void) {
    return NULL;
}

void locale_restore(void *previous) {
    (void)previous;
}

double text_to_double(const char *string, char **end) {
    return strtod(string, end);
}

float text_to_float(const char *string, char **end) {
    return strtof(string, end);
}

bool locale_has_decimal_comma(void) {
    wchar_t point[8];
    return GetLocaleInfoEx(LOCALE_NAME_USER_DEFAULT, LOCALE_SDECIMAL, point, COUNT_OF(point)) &&
           wcscmp(point, L".") != 0;
}

// ---- The terminal ----

// The C library's isatty takes NUL for one.
bool is_terminal(int file) {
    DWORD mode;
    return GetConsoleMode(handle_of(file), &mode);
}

bool terminal_is_in_foreground(int file) {
    (void)file;
    return true;
}

int terminal_columns(int file) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(file), &screen)
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : 0;
}
