// Habits of the host that break other JIT compilers. None affects mjit, so each is only a note.
#include "support/system/host.h"
#include "toolchain/diagnose/diagnose.h"

static bool is_awkward(const char *path) {
    for (; *path; path++)
        if (*path == ' ' || (unsigned char)*path > 127)
            return true;
    return false;
}

static void note(Toolchain *toolchain, Findings *findings, const char *habit, const char *fix) {
    add_finding(
        toolchain, findings,
        (Finding){"host-hostile", SEVERITY_NOTE,
                  say(toolchain, "%s; mjit is unaffected, but other compilers may fail", habit),
                  fix});
}

void add_host_findings(Toolchain *toolchain, Findings *findings) {
    if (ON_WINDOWS) // which lacks these habits, and has a space in the usual folder of CUDA
        return;
    if (host_ignores_children())
        note(toolchain, findings, "SIGCHLD is ignored, so the exit status of ptxas is lost",
             "env --default-signal=CHLD PROGRAM");
    if (locale_has_decimal_comma())
        note(toolchain, findings, "the locale writes numbers with a decimal comma",
             variable_value("LC_ALL") ? "export LC_ALL=C.UTF-8" : "export LC_NUMERIC=C");
    const char *temporary = variable_value("TMPDIR") ? variable_value("TMPDIR") : "/tmp";
    const char *problem = host_folder_problem(temporary, true);
    if (problem)
        note(toolchain, findings, say(toolchain, "the temporary folder %s %s", temporary, problem),
             "export TMPDIR=\"$HOME/tmp\" && mkdir -p \"$TMPDIR\"");
    problem = variable_value("HOME") ? host_folder_problem(variable_value("HOME"), false) : NULL;
    if (problem)
        note(toolchain, findings,
             say(toolchain, "the home folder %s %s", variable_value("HOME"), problem),
             "export XDG_CACHE_HOME=\"$(mktemp -d)\"");
    const Candidate *ptxas = toolchain->searches[COMPONENT_PTXAS].chosen;
    if (ptxas && is_awkward(ptxas->path))
        note(toolchain, findings,
             say(toolchain, "%s has a space or an accent in its path", ptxas->path),
             "# link the installation to a plain path, and give other programs that one");
}
