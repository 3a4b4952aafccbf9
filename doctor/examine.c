// doctor's child: surveys the toolchain, takes a small softmax through each route as far as this
// machine allows, and prints the report as JSON.
#include "doctor/doctor.h"

#include "cli/system.h"
#include "support/system/program.h"

#include <string.h>

enum { TRIAL_LENGTH = 300 };

// It needs a library function, a division and a reduction across threads.
static const char trial_program[] = "e = exp(x - max(x))\nout y = e / sum(e)";

static const struct RouteParts {
    const char *route, *component;
} routes[] = {{"llvm", "libdevice"}, {"nvvm", "libnvvm"}, {"nvrtc", "libnvrtc"}};

typedef struct Examination {
    Invocation *invocation;
    json_t *report;
    mjit_options options;
    bool can_run;
} Examination;

typedef struct Outcome {
    bool compiles, ran;
    Error error;
} Outcome;

static void print_progress(void *user, mjit_log_level level, const char *line) {
    (void)user;
    (void)level;
    fprintf(stderr, "%s\n", line);
}

json_t *find_candidate(const json_t *report, const char *component, const char *path) {
    return json_find(json_object_get(report_component(report, component), "candidates"), "path",
                     path);
}

json_t *route_result(bool compiles, json_t *runs, const char *assembler, const char *reason) {
    return json_pack("{sb sb so ss? so}", "works", !reason, "compiles", compiles, "runs", runs,
                     "assembler", assembler, "reason", json_bytes(reason));
}

// ---- A trial ----

static mjit_status emit(mjit_context *context, mjit_program *program, const mjit_tensor *x,
                        const char *stage) {
    mjit_text text = {0};
    mjit_status status = mjit_emit(program, x, 1, stage, &text);
    mjit_text_free(context, &text);
    return status;
}

// Without an assembler here, PTX is as far as anything can go: the GPU's own driver will assemble.
static bool may_stop_at_ptx(const mjit_options *options) {
    const char *code = mjit_last_error()->code;
    if (options->assembler && strcmp(options->assembler, "auto") != 0)
        return strcmp(options->assembler, "driver") == 0;
    return strcmp(code, "ptx-too-new") != 0 && !variable_value("MJIT_PTXAS") &&
           !variable_value("MJIT_LIBNVJITLINK");
}

static void try_route(const Examination *examination, mjit_context *context, Outcome *outcome) {
    Invocation trial = {.arena = examination->invocation->arena, .error = &outcome->error};
    float x_data[TRIAL_LENGTH], y_data[TRIAL_LENGTH];
    for (int i = 0; i < TRIAL_LENGTH; i++)
        x_data[i] = (float)(i % 17) / 4;
    mjit_tensor x = {"x", x_data, MJIT_F32, 1, {TRIAL_LENGTH}};
    mjit_tensor y = {"y", y_data, MJIT_F32, 1, {TRIAL_LENGTH}};
    mjit_program *program = NULL;
    if (!library_ok(&trial, mjit_parse(context, trial_program, "trial", &program)))
        return;
    if (examination->can_run) {
        outcome->compiles = library_ok(&trial, mjit_run(program, &x, 1, &y, 1));
        outcome->ran =
            outcome->compiles && library_ok(&trial, mjit_check(program, &x, 1, &y, 1, NULL));
        // After a failure of the device, it is still worth knowing whether the route compiles.
        if (outcome->compiles || outcome->error.status == MJIT_ERROR_TOOLCHAIN)
            return;
    }
    mjit_status status = emit(context, program, &x, "cubin");
    if (status != MJIT_OK && status != MJIT_ERROR_INTERNAL &&
        strcmp(mjit_last_error()->code, "ptx-invalid") != 0 &&
        may_stop_at_ptx(&examination->options))
        status = emit(context, program, &x, "ptx");
    outcome->compiles = library_ok(&trial, status);
}

// A file may pass its probe and then fail at real work. The trial's report then refuses it, and
// that verdict replaces the survey's.
static void adopt_refusal(json_t *report, const json_t *trial, const char *component) {
    json_t *surveyed = report_component(report, component);
    const char *path = json_text(surveyed, "chosen");
    const json_t *tried = find_candidate(trial, component, path);
    if (!json_text_is(tried, "verdict", "refused"))
        return;
    each_item (finding, json_object_get(trial, "findings"))
        if (strstr(json_text(finding, "message"), path))
            json_array_append(json_object_get(report, "findings"), finding);
    json_object_update(find_candidate(report, component, path), (json_t *)tried);
    const json_t *replaced = report_component(trial, component);
    json_object_set(surveyed, "chosen", json_object_get(replaced, "chosen"));
    json_object_set(surveyed, "version", json_object_get(replaced, "version"));
    json_object_set_new(find_candidate(report, component, json_text(replaced, "chosen")), "verdict",
                        json_string("chosen"));
}

static const char *assembler_used(const json_t *trial, bool on_gpu) {
    if (*json_text(report_component(trial, "ptxas"), "chosen"))
        return "ptxas";
    if (*json_text(report_component(trial, "libnvjitlink"), "chosen"))
        return "nvjitlink";
    return on_gpu ? "driver" : NULL;
}

// A failed trial becomes a finding, unless the survey has one with that code. A missing component
// was either reported by the survey or left out by --without.
static void report_failure(Examination *examination, const char *route, const Error *error) {
    json_t *findings = json_object_get(examination->report, "findings");
    const char *code = error->status == MJIT_ERROR_MISMATCH ? "trial-wrong" : error->code;
    if (json_find(findings, "code", code) || strstr(code, "-missing"))
        return;
    add_finding(findings, "error", code,
                arena_printf(examination->invocation->arena,
                             "the trial of the %s route failed: %s\n%s", route, error->message,
                             error->log),
                error->fix[0] ? error->fix
                              : "nvidia-smi  # shows the GPU's state, and what else is using it");
}

// Tells the parent what to blame if the trial kills this process: the route's file, or else the
// route itself. A libdevice with a known release's hash is above suspicion.
static void name_suspect(const Examination *examination, const struct RouteParts *parts) {
    const json_t *component = report_component(examination->report, parts->component);
    const char *path = json_text(component, "chosen");
    bool trusted = strcmp(parts->component, "libdevice") == 0 && *json_text(component, "version");
    if (*path && !trusted)
        fprintf(stderr, PROBING "%s: %s\n", parts->component, path);
    else
        fprintf(stderr, PROBING "route: %s\n", parts->route);
}

static json_t *examine_route(Examination *examination, const struct RouteParts *parts) {
    Outcome outcome = {0};
    error_clear(&outcome.error);
    Invocation trial = {.arena = examination->invocation->arena, .error = &outcome.error};
    mjit_context *context = NULL;
    mjit_text text = {0};
    json_t *used = NULL;
    name_suspect(examination, parts);
    examination->options.route = parts->route;
    if (library_ok(&trial, mjit_open(&examination->options, &context))) {
        try_route(examination, context, &outcome);
        if (mjit_context_report(context, &text) == MJIT_OK)
            used = take_report(&trial, context, &text);
        mjit_close(context);
    }
    adopt_refusal(examination->report, used, parts->component);
    if (failed(&outcome.error))
        report_failure(examination, parts->route, &outcome.error);
    bool on_gpu = examination->can_run && outcome.compiles;
    json_t *result =
        route_result(outcome.compiles, on_gpu ? json_boolean(outcome.ran) : json_null(),
                     outcome.compiles ? assembler_used(used, on_gpu) : NULL,
                     failed(&outcome.error) ? outcome.error.message : NULL);
    json_decref(used);
    return result;
}

// ---- All the routes ----

static bool is_wanted(const Invocation *invocation, const char *route) {
    const char *named = option_value(invocation, "--route");
    vec_each (given, &invocation->options)
        if (strcmp(given->option->name, "--skip") == 0 && strcmp(given->value, route) == 0)
            return false;
    return !named || strcmp(named, "auto") == 0 || strcmp(named, route) == 0;
}

// Adds to --without each ptxas that hung in the survey, so that no trial waits for it again.
static const char *without_hanging_ptxas(const Examination *examination) {
    Text without = {.arena = examination->invocation->arena};
    text_add(&without, examination->options.without ? examination->options.without : "");
    const json_t *ptxas = report_component(examination->report, "ptxas");
    each_item (candidate, json_object_get(ptxas, "candidates"))
        if (!variable_value("MJIT_PTXAS") &&
            strstr(json_text(candidate, "reason"), "did not finish"))
            text_printf(&without, ",%s", json_text(candidate, "path"));
    return text_string(&without);
}

static void examine_routes(Examination *examination) {
    mjit_options *options = &examination->options;
    const char *arch = json_text(examination->report, "arch");
    const char *device = option_value(examination->invocation, "--device");
    examination->can_run = json_find(json_object_get(examination->report, "gpus"), "arch", arch) &&
                           (!device || strcmp(device, "cpu") != 0);
    options->device = !examination->can_run           ? "cpu"
                      : device && strchr(device, ':') ? device
                                                      : "cuda";
    options->arch = arch;
    options->without = without_hanging_ptxas(examination);
    options->no_cache = true;
    options->log = NULL;
    json_t *results = json_object();
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (is_wanted(examination->invocation, routes[i].route))
            json_object_set_new(results, routes[i].route, examine_route(examination, &routes[i]));
    json_object_set_new(examination->report, "routes", results);
}

static void examine_cache(Examination *examination, mjit_context *context) {
    Arena *arena = examination->invocation->arena;
    mjit_text text = {0};
    if (mjit_cache_report(context, &text) != MJIT_OK)
        return;
    json_t *cache = take_report(examination->invocation, context, &text);
    json_t *findings = json_object_get(examination->report, "findings");
    const char *folder = json_text(cache, "folder"), *problem = json_text(cache, "problem");
    json_int_t damaged = json_integer_at(cache, "damaged");
    if (*folder && *problem)
        add_finding(
            findings, "note", "cache-damaged",
            arena_printf(arena, "the cache %s is not used, so every run compiles: %s", folder,
                         problem),
            BY_SYSTEM("export MJIT_CACHE_DIR=\"$(mktemp -d)\"", "setx MJIT_CACHE_DIR FOLDER"));
    else if (damaged)
        add_finding(findings, "note", "cache-damaged",
                    arena_printf(arena,
                                 "the cache %s has damaged entries (%lld), which count as misses",
                                 folder, damaged),
                    "mjit cache clear");
    json_decref(cache);
}

static ExitStatus run(Invocation *invocation) {
    Examination examination = {invocation, .options = library_options(invocation)};
    if (option_given(invocation, "--ignore-children"))
        host_ignore_children();
    mjit_options surveying = examination.options;
    surveying.device = "cpu";
    surveying.route = surveying.assembler = NULL;
    surveying.log = print_progress;
    mjit_context *context = NULL;
    mjit_text text = {0};
    if (library_ok(invocation, mjit_open(&surveying, &context)) &&
        library_ok(invocation, mjit_diagnose(context, &text)) &&
        (examination.report = take_report(invocation, context, &text))) {
        examine_routes(&examination);
        examine_cache(&examination, context);
        putchar('\n');
        print_json(examination.report);
        fflush(stdout); // before a library's exit handler has its chance to crash
    }
    mjit_close(context);
    return EXIT_DONE;
}

static const Option examine_options[] = {
    {"--arch", "sm_90", "the GPU"},
    {"--skip", "ROUTE", "leave this route untried"},
    {"--ignore-children", NULL, "ignore SIGCHLD, as the parent does"},
    {0}};

const Command command_examine = {
    .name = "examine", .usage = "", .options = {examine_options, context_options}, .run = run};
