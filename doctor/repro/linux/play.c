// Builds a scenario's broken set-up, runs its commands one by one in child processes,
// and shows what each printed. Nothing is recorded in advance: a command that does not end as the
// scenario says it must fails the whole.
#include "cli/finding.h"
#include "doctor/repro/linux/stage.h"
#include "doctor/repro/repro.h"

#include <string.h>

// The scratch folder's long name is shown as the variable that holds it there.
static void print_output(const Stage *stage, const char *text) {
    size_t folder_length = strlen(stage->folder);
    for (bool starts_line = true; *text; starts_line = text[-1] == '\n') {
        bool is_folder_name = strncmp(text, stage->folder, folder_length) == 0;
        printf("%s%.*s", starts_line ? "  " : "", is_folder_name ? 5 : 1,
               is_folder_name ? "$HERE" : text);
        text += is_folder_name ? folder_length : 1;
        if (!*text && text[-1] != '\n')
            putchar('\n');
    }
}

// Of doctor's report, only the findings with the scenario's code. Empty if there is none.
static const char *doctor_findings(const Stage *stage, const char *command, const char *code) {
    ProcessResult result =
        stage_run(stage, arena_printf(stage->arena, "%s --json 2>/dev/null", command));
    json_t *report = json_loads(text_string(&result.output), 0, NULL);
    const json_t *findings = json_object_get(report, "findings");
    char printed[1 << 14] = "";
    FILE *stream = fmemopen(printed, sizeof printed - 1, "w");
    each_item (finding, findings)
        if (stream && json_text_is(finding, "code", code))
            print_finding(finding, stream);
    if (stream)
        fclose(stream);
    json_decref(report);
    return arena_printf(stage->arena, "%s", printed);
}

static const char run_mark[] = "{run}";

static bool succeeds(const Stage *stage, const char *command) {
    ProcessResult result = stage_run(stage, command);
    return process_succeeded(&result);
}

// A real GPU's result is checked. The stand-in driver's is meaningless, so it is not printed.
static const char *spell_out(const Stage *stage, const char *command) {
    const char *mark = strstr(command, run_mark);
    return !mark ? command
                 : arena_printf(stage->arena, "%.*smjit run power.txt --device cuda %s%s",
                                (int)(mark - command), command,
                                stage->has_stand_in_gpu ? "-o y.npy" : "--check",
                                mark + strlen(run_mark));
}

static bool print_launch(const Stage *stage) {
    ProcessResult result =
        stage_run(stage, "grep -m 1 cuModuleLoadData calls && grep -m 1 cuLaunchKernel calls");
    puts("The stand-in driver computes nothing. In $HERE/calls it recorded:");
    print_output(stage, text_string(&result.output));
    return process_succeeded(&result);
}

// What went against the scenario, or null.
static const char *perform(const Stage *stage, const Scenario *scenario, const Act *act) {
    Arena *arena = stage->arena;
    const char *command = spell_out(stage, act->command);
    printf("$ %s\n", command);
    fflush(stdout);
    if (act->needs && !succeeds(stage, act->needs)) {
        printf("  Skipped, since `%s` fails on this machine.\n", act->needs);
        return NULL;
    }
    remove(path_join(arena, stage->folder, "calls"));
    ProcessResult result = {0};
    const char *output;
    if (act->kind->outcome == MUST_NAME_CODE && strstr(command, "mjit doctor")) {
        output = doctor_findings(stage, command, scenario->name);
    } else {
        result = stage_run(stage, command);
        output = text_string(&result.output);
    }
    print_output(stage, output);
    if (result.end != PROCESS_EXITED || (result.code != 0) != (act->kind->outcome == MUST_FAIL))
        return process_describe(arena, &result);
    if (stage->has_stand_in_gpu && !result.code && strstr(act->command, run_mark) &&
        !print_launch(stage))
        return "launched no kernel";
    vec_each (words, &act->shows)
        if (!strstr(output, *words))
            return arena_printf(arena, "did not print \"%s\"", *words);
    if (act->kind->outcome == MUST_NAME_CODE &&
        !strstr(output, arena_printf(arena, " %s", scenario->name)) &&
        !strstr(output, arena_printf(arena, "[%s]", scenario->name)))
        return arena_printf(arena, "did not find %s", scenario->name);
    return NULL;
}

static bool play(Stage *stage, const Scenario *scenario) {
    stage->has_stand_in_gpu = succeeds(stage, "[ \"$STANDIN_GPU\" ]");
    printf("%s: %s.\n\n== The set-up, in $HERE ==\n", scenario->name, scenario->situation);
    print_output(stage, stage->cast);
    if (!stage->kept)
        printf("To type the commands below yourself, in this set-up: mjit repro %s --keep\n",
               scenario->name);
    const ActKind *kind = NULL;
    vec_each (act, &scenario->acts) {
        if (act->kind != kind)
            printf("\n== %s ==\n", act->kind->heading);
        kind = act->kind;
        const char *surprise = perform(stage, scenario, act);
        if (surprise)
            return fail(stage->arena->error, MJIT_ERROR_TOOLCHAIN, "repro-failed",
                        "%s was not reproduced: the last command %s", scenario->name, surprise);
    }
    printf("\nReproduced %s.\n", scenario->name);
    return true;
}

ExitStatus reproduce(Invocation *invocation, const Scenario *scenario) {
    Stage stage = {invocation->arena, option_given(invocation, "--keep")};
    bool reproduced = stage_build(&stage, scenario) && play(&stage, scenario);
    if (stage.folder && stage.kept)
        printf("Kept the set-up. To enter it, run: %s/enter\n", stage.folder);
    else if (stage.folder)
        remove_tree(stage.folder);
    return reproduced ? EXIT_DONE : EXIT_TOOLCHAIN;
}

bool can_reproduce(const Scenario *scenario) {
    (void)scenario;
    return true;
}
