// The toolchain as JSON: what is known so far, or after a survey, all that there is to know.
#include "support/json.h"
#include "toolchain/diagnose/diagnose.h"
#include "toolchain/tool/tool.h"

#include <string.h>

static void write_candidate(Toolchain *toolchain, const Candidate *candidate, Text *json) {
    const Candidate *chosen = toolchain->searches[candidate->component].chosen;
    const Objection *objection = candidate_objection(candidate);
    const char *verdict = "usable", *reason = "another comes first";
    if (objection) {
        verdict = "refused";
        reason = say(toolchain, "it %s", objection->reason);
    } else if (!candidate->probed) {
        verdict = "unprobed";
    } else if (candidate == chosen) {
        verdict = "chosen";
        reason = override_of(candidate->component) ? "its variable names it"
                                                   : "it is the first that fits";
    } else if (!chosen) {
        reason = "no set needs it";
    }
    if (!objection && candidate->caveat.code)
        reason = say(toolchain, "it %s", candidate->caveat.reason);
    write_json_object(json, NULL);
    write_json_string(json, "path", candidate->path);
    write_json_string(json, "source", candidate->source);
    write_json_string(json, "version", candidate_version(&toolchain->scratch, candidate));
    write_json_string(json, "verdict", verdict);
    write_json_string(json, "reason", reason);
    write_json_object_end(json);
}

static void write_components(Toolchain *toolchain, Text *json) {
    write_json_object(json, "components");
    for (Component component = 0; component < REPORTED_COMPONENTS; component++) {
        const Search *search = &toolchain->searches[component];
        const Candidate *chosen =
            search->chosen && !search->chosen->refusal.code ? search->chosen : NULL;
        write_json_object(json, component_types[component].name);
        write_json_string(json, "chosen", chosen ? chosen->path : NULL);
        write_json_string(json, "version",
                          chosen ? candidate_version(&toolchain->scratch, chosen) : NULL);
        write_json_array(json, "candidates");
        vec_each (found, &search->found)
            write_candidate(toolchain, *found, json);
        write_json_array_end(json);
        write_json_object_end(json);
    }
    write_json_object_end(json);
}

static void write_findings(Toolchain *toolchain, const Findings *findings, Text *json) {
    static const char *const severities[] = {"note", "warning", "error"};
    write_json_array(json, "findings");
    vec_each (finding, findings) {
        write_json_object(json, NULL);
        write_json_string(json, "code", finding->code);
        write_json_string(json, "severity", severities[finding->severity]);
        write_json_string(json, "component", finding->component);
        write_json_string(json, "message", finding->message);
        write_json_string(json, "fix", fix_for_host(toolchain, finding->fix));
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

void toolchain_report(Toolchain *toolchain, Text *json) {
    toolchain_enter(toolchain);
    Findings findings = all_findings(toolchain);
    write_components(toolchain, json);
    write_findings(toolchain, &findings, json);
    toolchain_leave(toolchain, json->arena->error);
}

// ---- The survey ----

static void write_gpus(const Driver *driver, Text *json) {
    write_json_array(json, "gpus");
    for (int ordinal = 0; driver && ordinal < driver->device_count; ordinal++) {
        char name[256] = "";
        int device = 0;
        size_t bytes = 0;
        if (driver->cuDeviceGet(&device, ordinal) == 0) {
            driver->cuDeviceGetName(name, sizeof name - 1, device);
            driver->cuDeviceTotalMem(&bytes, device);
        }
        write_json_object(json, NULL);
        write_json_string(json, "name", name);
        write_json_string(json, "arch",
                          arena_printf(json->arena, "sm_%d", driver_arch(driver, ordinal)));
        write_json_integer(json, "memory_bytes", (int64_t)bytes);
        write_json_object_end(json);
    }
    write_json_array_end(json);
}

// An assembler newer than the table is taken at its word until it has been tried on this GPU.
static void try_arch(Toolchain *toolchain, Candidate *assembler) {
    int arch = toolchain->request.arch;
    if (assembler->misfit.code || arch == TRIAL_ARCH)
        return;
    Trial trial;
    Objection objection = {0};
    ToolOutput cubin;
    Arena *arena = trial_begin(toolchain, &trial);
    const char *ptx = trial_ptx(arena, arch);
    if (assembler->component == COMPONENT_PTXAS)
        ptxas_assemble(assembler, ptx, arch, arena, &cubin);
    else if (libnvjitlink_open(assembler, arena))
        libnvjitlink_assemble(assembler, ptx, arch, arena, &cubin);
    if (!trial_end(toolchain, &trial, &objection) && objection.code) {
        assembler->probe.lacks_arch = arch;
        memo_store(toolchain, assembler);
        judge_assembler(toolchain, assembler);
    }
}

static void probe_everything(Toolchain *toolchain) {
    for (Component component = 0; component < COMPONENT_DRIVER; component++)
        usable_each (candidate, toolchain, component) {
            if (component == COMPONENT_PTXAS || component == COMPONENT_LIBNVJITLINK) {
                judge_assembler(toolchain, candidate);
                try_arch(toolchain, candidate);
            } else if (component != COMPONENT_LIBDEVICE) {
                judge_compiler(toolchain, candidate);
            }
        }
    // Drivers behind the one that started are listed, but a process can start only one.
    Search *drivers = &toolchain->searches[COMPONENT_DRIVER];
    if (!toolchain->excluded[COMPONENT_DRIVER])
        candidates_each (candidate, drivers)
            candidate_present(toolchain, candidate);
}

// Chooses a set for every route and assembler, so that the report can name a file for each
// component. The set that `auto` would choose comes last, so its marks are the ones that stay.
static void choose_everything(Toolchain *toolchain, ToolRequest request) {
    ToolChoice choice;
    unsigned lacking;
    if (!choose_set(toolchain, &request, &choice, &lacking))
        request.goal = GOAL_PTX;
    for (request.route = ROUTE_NVRTC; request.route > ROUTE_LLVM; request.route--)
        choose_set(toolchain, &request, &choice, &lacking);
    for (request.assembler = ASSEMBLER_NVJITLINK; request.assembler; request.assembler--)
        choose_set(toolchain, &request, &choice, &lacking);
    request.needs_math = true;
    choose_set(toolchain, &request, &choice, &lacking);
}

// A GPU that cannot be opened at all shows in a trial run, and says nothing about the JIT.
static void try_driver_jit(Toolchain *toolchain, const Driver *driver) {
    if (!toolchain->context && driver->cuDevicePrimaryCtxRetain(&toolchain->context, 0) != 0) {
        toolchain->context = NULL;
        return;
    }
    Trial trial;
    libcuda_try_jit(driver, toolchain->context, trial_begin(toolchain, &trial));
    trial_end(toolchain, &trial, &toolchain->driver_jit);
}

bool toolchain_survey(Toolchain *toolchain, int arch, Text *json) {
    Error no_driver = {0};
    const Driver *driver = toolchain_driver(toolchain, &no_driver);
    if (no_driver.status == MJIT_ERROR_MEMORY ||
        (!driver && strcmp(no_driver.code, "forked") == 0)) {
        *json->arena->error = no_driver;
        return false;
    }
    int own_arch = driver ? driver_arch(driver, 0) : 0;
    arch = arch ? arch : own_arch ? own_arch : DEFAULT_ARCH;
    write_gpus(driver, json);
    write_json_string(json, "arch", arena_printf(json->arena, "sm_%d", arch));

    toolchain_enter(toolchain);
    // This driver says nothing about a GPU that is in another machine.
    bool runs = arch == own_arch;
    ToolRequest request = {.goal = runs ? GOAL_RUN : GOAL_CUBIN,
                           .arch = arch,
                           .driver_version = runs && driver ? driver->version : 0};
    toolchain->request = request;
    toolchain->surveying = true;
    if (driver)
        try_driver_jit(toolchain, driver);
    probe_everything(toolchain);
    choose_everything(toolchain, request);
    choose_blas(toolchain);
    toolchain->surveying = false;
    Findings findings = all_findings(toolchain);
    add_host_findings(toolchain, &findings);
    write_components(toolchain, json);
    write_findings(toolchain, &findings, json);
    return toolchain_leave(toolchain, json->arena->error) && !failed(json->arena->error);
}
