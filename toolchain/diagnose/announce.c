// What an ordinary run says: a notice for each fallback, a detail for each choice, and one error
// for all that is lacking.
#include "toolchain/diagnose/diagnose.h"

#include <string.h>

static void notice(Toolchain *toolchain, Finding reason, const char *instead) {
    toolchain_log(toolchain, MJIT_LOG_NOTICE,
                  say(toolchain, "%s; %s [%s]", reason.message, instead, reason.code));
}

// Names the first candidate that was passed over for it.
static void announce(Toolchain *toolchain, const Candidate *chosen) {
    if (!chosen || !toolchain->options.log)
        return;
    const char *title = candidate_title(&toolchain->scratch, chosen);
    toolchain_log(toolchain, MJIT_LOG_DETAIL,
                  say(toolchain, "using %s, from %s", title, chosen->source));
    Candidate *const *found = toolchain->searches[chosen->component].found.items;
    for (uint32_t rank = 0; rank < chosen->rank; rank++) {
        const Objection *objection = candidate_complaint(found[rank]);
        if (objection) {
            notice(toolchain, finding_against(toolchain, found[rank], objection),
                   say(toolchain, "using %s", chosen->path));
            break;
        }
    }
    if (candidate_complaint(chosen) == &chosen->caveat)
        notice(toolchain, finding_against(toolchain, chosen, &chosen->caveat), "using it anyway");
}

void announce_wrong_root(Toolchain *toolchain) {
    if (toolchain->root_checked)
        return;
    Finding slip = finding_of_wrong_root(toolchain);
    if (slip.code)
        notice(toolchain, slip, say(toolchain, "looking elsewhere (%s)", slip.fix));
    toolchain->root_checked = !failed(&toolchain->error);
}

static Finding why_not_ptxas(Toolchain *toolchain, const ToolChoice *choice) {
    vec_each (found, &toolchain->searches[COMPONENT_PTXAS].found)
        if ((*found)->probed && !candidate_objection(*found) &&
            !takes_ptx_of((*found)->probe.cuda, choice->compiler))
            return (Finding){"ptx-too-new",
                             .message =
                                 say(toolchain, "%s is too old for the PTX of %s",
                                     candidate_title(&toolchain->scratch, *found),
                                     candidate_title(&toolchain->scratch, choice->compiler))};
    return finding_of_absence(toolchain, COMPONENT_PTXAS);
}

void announce_choice(Toolchain *toolchain, const ToolChoice *choice) {
    const ToolRequest *request = &choice->request;
    if (!toolchain->options.log)
        return;
    if (!request->route && choice->route != ROUTE_LLVM && !toolchain->options.lacks_llvm)
        notice(toolchain, finding_of_absence(toolchain, COMPONENT_LIBDEVICE),
               say(toolchain, "taking the %s route", route_names[choice->route]));
    if (!request->assembler && choice->assembler > ASSEMBLER_PTXAS)
        notice(toolchain, why_not_ptxas(toolchain, choice),
               choice->assembler_tool ? "assembling with nvJitLink" : "the driver will assemble");
    announce(toolchain, choice->compiler);
    announce(toolchain, choice->assembler_tool);
    toolchain_log(
        toolchain, MJIT_LOG_DETAIL,
        say(toolchain, "route %s, assembler %s, PTX for sm_%d", route_names[choice->route],
            choice->assembler ? assembler_names[choice->assembler] : "none", choice->arch));
}

void announce_math(Toolchain *toolchain, const ToolChoice *choice) {
    if (choice->libdevice)
        announce(toolchain, choice->libdevice);
    else if (choice->route == ROUTE_LLVM && toolchain->options.log)
        notice(toolchain, finding_of_absence(toolchain, COMPONENT_LIBDEVICE),
               "using the built-in maths");
}

void announce_driver(Toolchain *toolchain) {
    announce(toolchain, toolchain->searches[COMPONENT_DRIVER].chosen);
}

void announce_optional(Toolchain *toolchain, Component component, const char *instead) {
    const Candidate *chosen = toolchain->searches[component].chosen;
    announce(toolchain, chosen);
    if (!chosen && toolchain->options.log)
        notice(toolchain, finding_of_absence(toolchain, component), instead);
}

// Among assemblers, the driver is lacking only in that it would not assemble.
static Finding finding_of_lack(Toolchain *toolchain, Component component, unsigned lacking) {
    bool as_assembler = lacking != ONLY(DRIVER) || toolchain->driver.process;
    if (component != COMPONENT_DRIVER || !as_assembler)
        return finding_of_absence(toolchain, component);
    return toolchain->driver_jit.code ? finding_of_no_jit(toolchain) : (Finding){0};
}

bool fail_for_lack(Toolchain *toolchain, unsigned lacking, Error *error) {
    Text message = {.arena = &toolchain->scratch}, fix = {.arena = &toolchain->scratch};
    const char *code = NULL;
    for (Component component = 0; component < COMPONENT_COUNT; component++) {
        Finding finding = lacking >> component & 1 ? finding_of_lack(toolchain, component, lacking)
                                                   : (Finding){0};
        if (!finding.code)
            continue;
        if (!code || (finding.severity == SEVERITY_ERROR && override_of(component)))
            code = finding.code;
        text_add_item(&message, "; ", finding.message);
        // One assembler is enough.
        bool spare =
            component == COMPONENT_LIBNVJITLINK && lacking & ONLY(PTXAS) && !override_of(component);
        if (!spare && !strstr(text_string(&fix), finding.fix))
            text_add_item(&fix, "\n", finding.fix);
    }
    fail(error, lacking == ONLY(DRIVER) ? MJIT_ERROR_DEVICE : MJIT_ERROR_TOOLCHAIN,
         code ? code : "driver-missing", "%s",
         code ? text_string(&message) : "no driver can assemble");
    error_set_fix(error, "%s", fix_for_host(toolchain, text_string(&fix)));
    return false;
}
