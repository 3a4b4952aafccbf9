// What `mjit doctor` does for other people's frameworks. It reads the invocation's --log, --for,
// --python, --arch and --json.
#ifndef MJIT_DOCTOR_FRAMEWORKS_FRAMEWORKS_H
#define MJIT_DOCTOR_FRAMEWORKS_FRAMEWORKS_H

#include "cli/command.h"
#include "doctor/failures/failure.h"
#include "toolchain/install/installer.h"

// --log: prints the known failures in a file, or in standard input for "-".
ExitStatus doctor_log(Invocation *invocation);
json_t *log_findings(Arena *arena, Failures failures, Bytes log); // the caller owns the array

// For a log from this machine, whose installer, GPU and driver need no guessing. 0 is unknown.
json_t *log_findings_here(Arena *arena, Bytes log, Installer installer, int gpu, int driver);

// --for: has a framework compile a kernel, and explains the outcome.
ExitStatus doctor_for(Invocation *invocation);

#endif
