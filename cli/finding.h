// A finding is a JSON object: code, severity ("error", "warning" or "note"), message and fix.
#ifndef MJIT_CLI_FINDING_H
#define MJIT_CLI_FINDING_H

#include "cli/command.h"

// Returns the finding, which `findings` owns.
json_t *add_finding(json_t *findings, const char *severity, const char *code, const char *message,
                    const char *fix);

int count_findings(const json_t *findings, const char *severity);
int count_problems(const json_t *findings); // all but the notes

// Only on a terminal, and not with NO_COLOR.
bool wants_colour(FILE *stream);

// Messages are wrapped; fixes are not, so that they can be pasted.
void print_finding(const json_t *finding, FILE *stream);

#endif
