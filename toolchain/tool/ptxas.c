// ptxas runs as a child, reading and writing memory files. Its exit status is not to be trusted: it
// gives 0 for a cubin that it could not write, and the host may have lost the status anyway.
#include "support/system/file.h"
#include "toolchain/tool/tool.h"

#include <string.h>

bool ptxas_assemble(const Candidate *candidate, const char *ptx, int arch, Arena *arena,
                    ToolOutput *cubin) {
    const char *target = arena_printf(arena, "-arch=sm_%d%s", arch, ptx_target_suffix(ptx, arch));
    const char *arguments[] = {candidate->path, target, "-v", INPUT_FILE, "-o", OUTPUT_FILE, NULL};
    ProcessResult result;
    if (!program_run(candidate, arguments, (Bytes){ptx, strlen(ptx)}, arena, &result, &cubin->code))
        return false;
    cubin->log =
        arena_printf(arena, "%s%s", text_string(&result.output), text_string(&result.errors));
    if (process_succeeded(&result) && cubin_is_whole(cubin->code))
        return !failed(arena->error);
    if (check_assembler_log(cubin->log, arch, arena))
        fail_broken(candidate, arena, "%s%s", process_describe(arena, &result),
                    !process_succeeded(&result) ? ""
                    : cubin->code.size          ? ", but its cubin is damaged"
                                                : ", but wrote no cubin");
    error_set_log(arena->error, cubin->log);
    return false;
}

bool ptxas_probe(Candidate *candidate, bool thorough, Arena *arena) {
    Probe *probe = &candidate->probe;
    const char *problem = !file_allows(candidate->path, MAY_RUN)
                              ? "is not executable"
                              : binary_problem(arena, candidate->path, FORM_PROGRAM);
    if (problem)
        return fail_broken(candidate, arena, "%s", problem);
    const char *arguments[] = {candidate->path, "--version", NULL};
    ProcessResult result;
    if (!program_run(candidate, arguments, (Bytes){0}, arena, &result, NULL))
        return false;
    if (!process_succeeded(&result) ||
        !release_parse(text_string(&result.output), &probe->cuda, &probe->patch)) {
        fail_broken(candidate, arena, "%s when asked for its version%s",
                    process_describe(arena, &result),
                    process_succeeded(&result) ? ", but gave none" : "");
        error_set_log(arena->error, text_string(&result.errors));
        return false;
    }
    // nvcc gives its version in the same words.
    if (starts_with(text_string(&result.output), "nvcc:"))
        return fail_broken(candidate, arena, "is nvcc, not the ptxas beside it");
    if (!thorough || probe->cuda < CUDA(11, 0))
        return true;
    ToolOutput cubin;
    return ptxas_assemble(candidate, trial_ptx(arena, TRIAL_ARCH), TRIAL_ARCH, arena, &cubin);
}
