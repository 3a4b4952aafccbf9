#include "support/system/host.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

int host_process_id(void) {
    return getpid();
}

const char *own_program(Arena *arena) {
    char path[PATH_BYTES];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length > 0 ? arena_printf(arena, "%.*s", (int)length, path) : program_invocation_name;
}

bool host_ignores_children(void) {
    struct sigaction action;
    return sigaction(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT);
}

const char *host_folder_problem(const char *folder, bool for_programs) {
    struct statvfs disk;
    if (!path_is_folder(folder) || statvfs(folder, &disk) != 0)
        return "does not exist";
    if (access(folder, W_OK) != 0)
        return "cannot be written to";
    if (disk.f_blocks && !disk.f_bavail)
        return "is full";
    return for_programs && disk.f_flag & ST_NOEXEC ? "is mounted noexec" : NULL;
}

// ---- The locale ----

// The C locale is a static object in the C library: asking for it neither allocates nor fails.
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

void *locale_set_plain(void) {
    return uselocale(c_locale());
}

void locale_restore(void *previous) {
    uselocale(previous);
}

double text_to_double(const char *string, char **end) {
    return strtod_l(string, end, c_locale());
}

float text_to_float(const char *string, char **end) {
    return strtof_l(string, end, c_locale());
}

bool locale_has_decimal_comma(void) {
    locale_t locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool comma = strcmp(nl_langinfo_l(RADIXCHAR, locale), ".") != 0;
    freelocale(locale);
    return comma;
}

// ---- The terminal ----

bool is_terminal(int file) {
    return isatty(file);
}

bool terminal_is_in_foreground(int file) {
    pid_t foreground = tcgetpgrp(file);
    return foreground <= 0 || foreground == getpgrp();
}

int terminal_columns(int file) {
    struct winsize window = {0};
    ioctl(file, TIOCGWINSZ, &window);
    return window.ws_col;
}
