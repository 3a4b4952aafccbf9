#include "cli/manual.h"

#include <string.h>

// ---- The man page ----

// Each line starts with \&, so that none can be taken for a request.
static void print_roff(const char *before, const char *text, const char *after) {
    static const char special[] = "\\-'`^~\n";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(ha", "\\(ti", "\n\\&"};
    printf("%s\\&", before);
    for (; *text; text++)
        if (strchr(special, *text))
            fputs(escapes[strchr(special, *text) - special], stdout);
        else
            putchar(*text);
    fputs(after, stdout);
}

static void print_man_option(const Option *option) {
    print_roff(".TP\n\\fB", option->name, "\\fR");
    if (option->alias)
        print_roff(", \\fB", option->alias, "\\fR");
    if (option->value)
        print_roff(" \\fI", option->value, "\\fR");
    print_roff("\n", option->help, "\n");
}

void print_man_page(const Command *const *commands) {
    puts(".TH MJIT 1 \"\" \"mjit " MJIT_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nmjit \\- compile array expressions to fused GPU and CPU kernels\n"
         ".SH SYNOPSIS\n\\fBmjit\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR...]\n"
         ".SH DESCRIPTION\nA program is NumPy code with optional declarations. For example:\n.IP");
    print_roff("", "mjit run -e 'sum(x * x)' 'x=[1,2,3]'", "\n.SH COMMANDS\n");
    for (; *commands; commands++) {
        const Command *command = *commands;
        if (!command->summary)
            continue;
        printf(".SS mjit %s", command->name);
        print_roff("\n", command->usage, "\n");
        print_roff(".PP\n", command->summary, ".\n");
        each_option (option, command)
            print_man_option(option);
        if (command->details)
            print_roff(".PP\n.nf\n", command->details, "\n.fi\n");
    }
    puts(".SH EXIT STATUS\n.TP\n0\nSuccess.\n.TP\n1\nThe program or its data is wrong.\n"
         ".TP\n2\nThe command line is wrong.\n.TP\n3\nThe toolchain or the device failed.\n"
         ".TP\n4\nA check found a difference.\n"
         ".SH SEE ALSO\nThe manual and the samples, in \\fIshare/doc/mjit\\fR.");
}

// ---- Completion. Where it offers nothing, bash offers files. ----

static void print_value_case(const Option *option) {
    if (!option->value)
        return;
    printf("        %s%s%s) words='", option->name, option->alias ? "|" : "",
           option->alias ? option->alias : "");
    // Of "auto|cuda:N" or "FILE", only the lower-case words can be typed as they are.
    for (const char *word = option->value; strchr(option->value, '|') && *word;
         word += *word == '|') {
        size_t length = strcspn(word, "|");
        if (strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-") == length)
            printf("%.*s ", (int)length, word);
        word += length;
    }
    puts("' ;;");
}

void print_bash_completion(const Command *const *commands) {
    puts("# Completion of mjit for bash, and for zsh after bashcompinit.\n_mjit() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "    case $COMP_CWORD:${COMP_WORDS[1]} in");
    fputs("    1:* | 2:help) words='help --version", stdout);
    for (const Command *const *command = commands; *command; command++)
        if ((*command)->summary)
            printf(" %s", (*command)->name);
    puts("' ;;");
    for (; *commands; commands++) {
        if (!(*commands)->summary)
            continue;
        printf("    *:%s)\n        case $previous in\n", (*commands)->name);
        each_option (option, *commands)
            print_value_case(option);
        fputs("        *) [[ $current == -* ]] && words='--help", stdout);
        each_option (option, *commands)
            printf(" %s", option->name);
        puts("' ;;\n        esac ;;");
    }
    puts("    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n}\n"
         "complete -o default -F _mjit mjit");
}
