#include "cli/finding.h"

#include "support/system/host.h"

#include <stdlib.h>
#include <string.h>

enum { WRAP_COLUMN = 96 };

json_t *add_finding(json_t *findings, const char *severity, const char *code, const char *message,
                    const char *fix) {
    json_t *finding = json_pack("{ss ss so so}", "code", code, "severity", severity, "message",
                                json_bytes(message), "fix", json_bytes(fix));
    return json_array_append_new(findings, finding) == 0 ? finding : NULL;
}

static void print_wrapped(const char *text, FILE *stream) {
    while (*text) {
        size_t length = strcspn(text, " \n");
        while (text[length] == ' ' && length + 1 + strcspn(text + length + 1, " \n") <= WRAP_COLUMN)
            length += 1 + strcspn(text + length + 1, " \n");
        fprintf(stream, "  %.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

int count_findings(const json_t *findings, const char *severity) {
    int count = 0;
    each_item (finding, findings)
        count += json_text_is(finding, "severity", severity);
    return count;
}

int count_problems(const json_t *findings) {
    return (int)json_array_size(findings) - count_findings(findings, "note");
}

bool wants_colour(FILE *stream) {
    return is_terminal(fileno(stream)) && !getenv("NO_COLOR");
}

void print_finding(const json_t *finding, FILE *stream) {
    const char *severity = json_text(finding, "severity");
    if (wants_colour(stream))
        fprintf(stream, "\033[1;%dm%s\033[0m", *severity == 'e' ? 31 : 33, severity);
    else
        fputs(severity, stream);
    fprintf(stream, ": %s", json_text(finding, "code"));
    if (json_object_get(finding, "line"))
        fprintf(stream, " (line %lld)", json_integer_value(json_object_get(finding, "line")));
    fputc('\n', stream);
    print_wrapped(json_text(finding, "message"), stream);
    const char *label = "fix:";
    for (const char *fix = json_text(finding, "fix"); *fix; label = "") {
        int length = (int)strcspn(fix, "\n");
        fprintf(stream, "  %-5s%.*s\n", label, length, fix);
        fix += length + (fix[length] == '\n');
    }
}
