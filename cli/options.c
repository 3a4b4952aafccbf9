// Reads a command line against a command's tables of options, and prints help from them.
#include "cli/command.h"

#include "support/nearest.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

bool fail_usage(Invocation *invocation, const char *format, ...) {
    Text message = {.arena = invocation->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    fail(invocation->error, MJIT_ERROR_USAGE, "usage", "%s", text_string(&message));
    error_set_fix(invocation->error, "see `mjit %s --help`", invocation->command->name);
    return false;
}

static bool spells(const char *name, const char *word, size_t length) {
    return name && strlen(name) == length && strncmp(name, word, length) == 0;
}

static const Option *find_option(const Command *command, const char *word, size_t length) {
    each_option (option, command)
        if (spells(option->name, word, length) || spells(option->alias, word, length))
            return option;
    return NULL;
}

static bool refuse_option(Invocation *invocation, const char *word) {
    const Command *command = invocation->command;
    Nearest nearest = {.wanted = word};
    each_option (option, command)
        if (strlen(word) > 2) // any letter is near any other
            nearest_offer(&nearest, option->name);
    return fail_usage(invocation, "`mjit %s` has no option %s%s", command->name, word,
                      nearest_hint(invocation->arena, &nearest));
}

static bool is_listed(const char *choices, const char *value) {
    for (const char *choice = choices; *choice; choice += *choice == '|') {
        size_t length = strcspn(choice, "|");
        if (spells(value, choice, length))
            return true;
        choice += length;
    }
    return false;
}

// Takes "--name", "--name=value" or "--name value", and moves `at` to the last word used.
static bool parse_option(Invocation *invocation, int count, char **arguments, int *at) {
    const char *word = arguments[*at];
    size_t length = strcspn(word, "=");
    const Option *option = find_option(invocation->command, word, length);
    if (!option)
        return refuse_option(invocation,
                             arena_printf(invocation->arena, "%.*s", (int)length, word));
    const char *value = "";
    if (word[length] && !option->value)
        return fail_usage(invocation, "%s takes no value", option->name);
    if (word[length])
        value = word + length + 1;
    else if (option->value && *at + 1 == count)
        return fail_usage(invocation, "%s needs a value: %s", option->name, option->value);
    else if (option->value)
        value = arguments[++*at];
    if (option->closed && !is_listed(option->value, value))
        return fail_usage(invocation, "%s takes %s, not '%s'", option->name, option->value, value);
    return vec_push(invocation->arena, &invocation->options, (GivenOption){option, value});
}

bool parse_arguments(Invocation *invocation, int count, char **arguments) {
    bool options_ended = false;
    for (int at = 0; at < count && !failed(invocation->error); at++) {
        const char *word = arguments[at];
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1])
            parse_option(invocation, count, arguments, &at);
        else if (invocation->command->takes_operands)
            (void)vec_push(invocation->arena, &invocation->operands, word);
        else
            fail_usage(invocation, "`mjit %s` does not take '%s'", invocation->command->name, word);
    }
    return !failed(invocation->error);
}

const char *option_value(const Invocation *invocation, const char *name) {
    const char *value = NULL;
    vec_each (given, &invocation->options)
        if (strcmp(given->option->name, name) == 0)
            value = given->value;
    return value;
}

bool option_given(const Invocation *invocation, const char *name) {
    return option_value(invocation, name) != NULL;
}

bool option_integer(Invocation *invocation, const char *name, int64_t least, int64_t *value) {
    const char *text = option_value(invocation, name);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || isspace((unsigned char)*text) || number < least)
        return fail_usage(invocation, "%s takes a whole number from %" PRId64 " up, not '%s'", name,
                          least, text);
    *value = number;
    return true;
}

static void print_option(const Option *option, FILE *stream) {
    enum { HELP_COLUMN = 26 };
    int width = fprintf(stream, "  %s", option->name);
    if (option->alias)
        width += fprintf(stream, ", %s", option->alias);
    if (option->value)
        width += fprintf(stream, " %s", option->value);
    if (width + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        width = 0;
    }
    fprintf(stream, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void print_command_help(const Command *command, FILE *stream) {
    fprintf(stream, "usage: mjit %s %s\n", command->name, command->usage);
    if (command->summary)
        fprintf(stream, "\n%s.\n", command->summary);
    for (int table = 0; table < MAX_OPTION_TABLES && command->options[table]; table++) {
        fputc('\n', stream);
        for (const Option *option = command->options[table]; option->name; option++)
            print_option(option, stream);
    }
    if (command->details)
        fprintf(stream, "\n%s", command->details);
}
