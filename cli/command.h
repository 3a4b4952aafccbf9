// What every command shares. A command is a table of options and a function; main.c lists them.
// Parsing, help and the printing of errors all follow from the tables.
#ifndef MJIT_CLI_COMMAND_H
#define MJIT_CLI_COMMAND_H

#include "cli/json.h"
#include "support/text.h"

#include <stdio.h>

typedef enum ExitStatus {
    EXIT_DONE = 0,
    EXIT_PROGRAM = 1, // the program or its data is wrong
    EXIT_USAGE = 2,
    EXIT_TOOLCHAIN = 3, // or the device
    EXIT_MISMATCH = 4
} ExitStatus;

// A table of these ends with a null name.
typedef struct Option {
    const char *name;  // "--device" or "-o"
    const char *value; // as help shows it, such as "FILE"; null for a flag
    const char *help;
    const char *alias; // another spelling, or null
    bool closed;       // `value` lists all that is allowed, as "exact|fast"
} Option;

typedef struct Invocation Invocation;

enum { MAX_OPTION_TABLES = 5 };

typedef struct Command {
    const char *name;
    const char *usage;   // what follows the name
    const char *summary; // one line; null hides the command from help
    const char *details; // the end of its help, or null
    const Option *options[MAX_OPTION_TABLES];
    bool takes_operands;
    // A failure left in invocation->error is printed, and overrides the status returned.
    ExitStatus (*run)(Invocation *invocation);
} Command;

// Loops over the options in all of a command's tables.
#define each_option(option, command)                                                     \
    for (int table = 0; table < MAX_OPTION_TABLES && (command)->options[table]; table++) \
        for (const Option *option = (command)->options[table]; (option)->name; (option)++)

typedef struct GivenOption {
    const Option *option;
    const char *value; // "" for a flag
} GivenOption;

struct Invocation {
    const Command *command;
    Arena *arena; // lasts until the command ends
    Error *error;
    VEC(GivenOption) options;
    Strings operands;
};

// ---- options.c ----

// Options and operands may come in any order; "--" ends the options.
bool parse_arguments(Invocation *invocation, int count, char **arguments);
void print_command_help(const Command *command, FILE *stream);

// The last value given, or null.
const char *option_value(const Invocation *invocation, const char *name);
bool option_given(const Invocation *invocation, const char *name);

// Leaves `value` alone when the option is absent; false when it is not a number >= `least`.
bool option_integer(Invocation *invocation, const char *name, int64_t least, int64_t *value);

// Always false. The fix points to the command's help.
bool fail_usage(Invocation *invocation, const char *format, ...) PRINTF_LIKE(2);

// ---- command.c ----

// Those of every command that compiles, such as --device and --route.
extern const Option context_options[];

// The library's options from those, and from --arch. Its log goes to standard error.
mjit_options library_options(Invocation *invocation);

// Whether a library call succeeded; if not, its error becomes the invocation's.
bool library_ok(Invocation *invocation, mjit_status status);

// Parses and frees one of the library's reports. The caller owns the result; null on failure.
json_t *take_report(Invocation *invocation, mjit_context *context, mjit_text *report);

// A line on standard error, after "mjit: ".
void print_note(const char *format, ...) PRINTF_LIKE(1);
void print_error(const Error *error);
ExitStatus exit_status(mjit_status status);

// Parses, runs, and prints any failure.
ExitStatus run_command(const Command *command, int count, char **arguments);

#endif
