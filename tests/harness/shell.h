// Runs the built mjit as a user would: from a shell, in a scratch folder of the test's own.
// The folder is made on first use and removed when the test ends, as is all memory returned here.
#ifndef MJIT_TESTS_HARNESS_SHELL_H
#define MJIT_TESTS_HARNESS_SHELL_H

#include "support/text.h"

#include <criterion/criterion.h>
#include <string.h>

typedef struct Outcome {
    int status; // 128 + the signal, if one ended it
    const char *out, *err;
    const char *command;
} Outcome;

// Runs a line of sh in the scratch folder. The built programs lead PATH, $SOURCE is the
// repository's root, and HOME and the XDG folders are inside the scratch folder:
//     Outcome outcome = shell("mjit run $SOURCE/samples/%s", name);
Outcome shell(const char *format, ...) PRINTF_LIKE(1);

// The absolute path of `name` in the scratch folder, or in the folder of the built programs.
const char *scratch_path(const char *name);
const char *built_path(const char *name);

void scratch_write(const char *name, const void *bytes, size_t size);
void scratch_write_text(const char *name, const char *text);

// Null when there is no such file. A zero follows the bytes; `size` may be null.
const char *scratch_read(const char *name, size_t *size);

// These fail the test, and show all that the command printed.
void expect_output(Outcome outcome, const char *out); // status 0, and exactly this
void expect_failure(Outcome outcome, int status, const char *part_of_err);

#define expect_contains(text, part)                                                      \
    do {                                                                                 \
        const char *whole = (text); /* null for a file that is not there */              \
        cr_expect(whole != NULL && strstr(whole, part), "expected \"%s\" in:\n%s", part, \
                  whole ? whole : "(nothing)");                                          \
    } while (0)

#endif
