// A tool that passed its probe may still fail at real work. It is then refused like any other
// candidate, provided that a set can be chosen without it.
#include "toolchain/diagnose/diagnose.h"
#include "toolchain/tool/tool.h"

#include <stdio.h>
#include <string.h>

typedef enum Part { PART_NONE, PART_LIBDEVICE, PART_COMPILER, PART_ASSEMBLER } Part;

static Part part_at_fault(const char *code) {
    static const struct {
        const char *code;
        Part part;
    } faults[] = {
        {"libdevice-corrupt", PART_LIBDEVICE}, {"libnvvm-broken", PART_COMPILER},
        {"libnvrtc-broken", PART_COMPILER},    {"nvrtc-builtins", PART_COMPILER},
        {"ptxas-broken", PART_ASSEMBLER},      {"libnvjitlink-broken", PART_ASSEMBLER},
        {"ptxas-old-for-gpu", PART_ASSEMBLER}, {"gpu-dropped", PART_ASSEMBLER},
        {"cubin-too-new", PART_ASSEMBLER},     {"cubin-wrong-gpu", PART_ASSEMBLER},
        {"driver-no-jit", PART_ASSEMBLER},     {"ptx-too-new", PART_ASSEMBLER},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (strcmp(code, faults[i].code) == 0)
            return faults[i].part;
    return PART_NONE;
}

// What was remembered of it was too good. A program is tried on an empty kernel, lest one odd
// kernel condemn it for other processes; a library is simply forgotten.
static void correct_memo(Toolchain *toolchain, const Candidate *culprit) {
    Candidate copy = *culprit;
    const char *code = culprit->refusal.code;
    if (strcmp(code, unsupported_arch_code(toolchain->request.arch)) == 0) {
        copy.probe.lacks_arch = toolchain->request.arch;
        copy.refusal.code = NULL;
    } else if (culprit->component == COMPONENT_PTXAS) {
        Trial trial;
        copy.refusal.code = NULL;
        ptxas_probe(&copy, true, trial_begin(toolchain, &trial));
        trial_end(toolchain, &trial, &copy.refusal);
    }
    if (!failed(&toolchain->error))
        memo_store(toolchain, &copy);
}

// A reason follows the candidate's title, which name_culprit may have put in the message.
static void object_without_title(Toolchain *toolchain, Objection *objection,
                                 const Candidate *culprit, const Error *error) {
    const char *title =
        culprit ? say(toolchain, "%s ", candidate_title(&toolchain->scratch, culprit)) : "";
    bool titled = starts_with(error->message, title);
    Error plain = *error;
    snprintf(plain.message, sizeof plain.message, "%s%s",
             titled ? "" : "is of no use: ", error->message + (titled ? strlen(title) : 0));
    object_from_error(objection, &plain);
}

static bool set_aside(Toolchain *toolchain, const ToolChoice *choice, Part part,
                      const Error *error) {
    Candidate *culprit = candidate_of(toolchain, part == PART_LIBDEVICE  ? choice->libdevice
                                                 : part == PART_COMPILER ? choice->compiler
                                                                         : choice->assembler_tool);
    if (!culprit && (part != PART_ASSEMBLER || choice->assembler != ASSEMBLER_DRIVER))
        return false;
    Objection *objection = culprit ? &culprit->refusal : &toolchain->driver_jit;
    Objection before = *objection;
    object_without_title(toolchain, objection, culprit, error);
    ToolChoice next;
    unsigned lacking;
    if (!choose_set(toolchain, &choice->request, &next, &lacking)) {
        *objection = before; // with nothing to replace it, it may as well be tried again
        return false;
    }
    if (culprit && !before.code)
        correct_memo(toolchain, culprit);
    return true;
}

bool toolchain_blame(Toolchain *toolchain, const ToolChoice *choice, Error *error) {
    Part part = failed(error) ? part_at_fault(error->code) : PART_NONE;
    if (!part)
        return false;
    toolchain_enter(toolchain);
    bool replaced = set_aside(toolchain, choice, part, error);
    if (!replaced && strcmp(error->code, "driver-no-jit") == 0)
        error_set_fix(error, "%s", fix_for_driver_jit(toolchain));
    if (!toolchain_leave(toolchain, error) || !replaced)
        return false;
    error_clear(error);
    return true;
}
