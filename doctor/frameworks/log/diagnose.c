// mjit doctor --log: looks for each symptom in the log, and words its finding for the framework,
// the card, the installer and the system that the log shows.
#include "cli/data/storage.h"
#include "cli/finding.h"
#include "doctor/frameworks/frameworks.h"
#include "doctor/frameworks/log/ending.h"
#include "doctor/frameworks/log/script.h"

#include <string.h>

typedef struct Diagnosis {
    Arena *arena;
    Transcript transcript;
    Evidence evidence;
    json_t *findings;
    bool *is_harmless;    // for each letter, whether a note covers it
    bool is_here;         // the log is that of a trial on this machine
    int unrelated_ending; // a line, or 0
} Diagnosis;

static bool is_in_context(const Diagnosis *diagnosis, const Symptom *symptom) {
    if (symptom->is_last_resort && json_find(diagnosis->findings, "severity", "error"))
        return false;
    vec_each (phrase, &symptom->absent)
        if (transcript_mentions(&diagnosis->transcript, *phrase))
            return false;
    vec_each (code, &symptom->unless)
        if (json_find(diagnosis->findings, "code", *code))
            return false;
    vec_each (context, &symptom->contexts)
        if (transcript_mentions(&diagnosis->transcript, *context))
            return true;
    return symptom->contexts.count == 0;
}

static LogFacts facts_at(const Diagnosis *diagnosis, const Symptom *symptom,
                         const PhraseMatch *match) {
    Evidence evidence = diagnosis->evidence;
    if (symptom->names_gpu)
        evidence.gpu = gpu_of_number(match->numbers[0]);
    return facts_from(diagnosis->arena, &evidence,
                      evidence_framework(&diagnosis->transcript, match), match);
}

static const char *fitted(const LogFacts *facts, const Advice *advice) {
    return facts_allow(facts, advice->guard) ? facts_fill_in(facts, advice->text) : NULL;
}

static void gather_causes(const LogFacts *facts, const AdviceList *list, Strings *causes) {
    vec_each (advice, list) {
        const char *text = advice->kind == ADVICE_MAYBE ? fitted(facts, advice) : NULL;
        vec_each (earlier, causes)
            text = text && strcmp(text, *earlier) != 0 ? text : NULL;
        if (text)
            vec_push(facts->arena, causes, text);
    }
}

static bool is_error(const Symptom *symptom) {
    return strcmp(symptom->severity, "error") == 0;
}

// The program went on from this warning, and then stopped for a reason that has no GPU in it.
static bool is_outlived(const Diagnosis *diagnosis, int line) {
    return line < diagnosis->unrelated_ending &&
           line_is_warning(diagnosis->arena, &diagnosis->transcript, line);
}

static void report(Diagnosis *diagnosis, const Failure *failure, const Symptom *symptom,
                   const LogFacts *facts, const char *cause, int line) {
    Text message = {.arena = diagnosis->arena}, script = {.arena = diagnosis->arena};
    text_add(&message, cause);
    bool is_open = is_error(symptom) && !symptom->is_settled;
    vec_each (advice, &symptom->advice) {
        const char *text = advice->kind == ADVICE_MAYBE ? NULL : fitted(facts, advice);
        // Nothing is installed on a guess.
        if (text && is_open && !diagnosis->is_here && *text != ' ' &&
            (advice->kind == ADVICE_PIP || advice->kind == ADVICE_CONDA)) {
            if (!script.size)
                script_add(&script, facts, ADVICE_SAY, "The usual cure:");
            text = arena_printf(diagnosis->arena, "  %s", text);
        }
        if (text && advice->kind == ADVICE_DETAIL)
            text_printf(&message, " %s", text);
        else if (text)
            script_add(&script, facts, advice->kind, text);
    }
    if (is_open) {
        Strings causes = {0};
        gather_causes(facts, &symptom->advice, &causes);
        gather_causes(facts, &failure->other_causes, &causes);
        script_add_causes(&script, facts, causes, !symptom->is_last_resort);
        text_add(&message, " The log does not settle the cause.");
    }
    const char *severity = symptom->severity;
    if (is_error(symptom) && is_outlived(diagnosis, line)) {
        severity = "warning";
        text_printf(&message,
                    " The program went on from here; what stopped it, at line %d, looks unrelated.",
                    diagnosis->unrelated_ending);
    }
    json_t *finding = add_finding(diagnosis->findings, severity, failure->code,
                                  text_string(&message), text_string(&script));
    json_object_set_new(finding, "line", json_integer(line));
    json_object_set_new(finding, "settled", json_boolean(!is_open));
}

static bool is_note(const Symptom *symptom) {
    return strcmp(symptom->severity, "note") == 0;
}

// A harmless line often has the words of a failure, as where an optional library is not found.
static void mark_harmless(Diagnosis *diagnosis, const Symptom *note) {
    vec_each (phrase, &note->phrases)
        for (PhraseMatch at = {0}; transcript_find(&diagnosis->transcript, *phrase, at.end, &at);)
            memset(diagnosis->is_harmless + at.start, true, at.end - at.start);
}

static bool find_phrase(const Diagnosis *diagnosis, const Symptom *symptom, const char *phrase,
                        PhraseMatch *match) {
    for (size_t from = 0; transcript_find(&diagnosis->transcript, phrase, from, match);
         from = match->start + 1)
        if (is_note(symptom) || !diagnosis->is_harmless[match->start])
            return true;
    return false;
}

static bool consider(Diagnosis *diagnosis, const Failure *failure, const Symptom *symptom) {
    vec_each (phrase, &symptom->phrases) {
        PhraseMatch match;
        if (!find_phrase(diagnosis, symptom, *phrase, &match))
            continue;
        if (!is_in_context(diagnosis, symptom) ||
            (symptom->is_last_resort && is_outlived(diagnosis, match.line)))
            return false;
        LogFacts facts = facts_at(diagnosis, symptom, &match);
        const char *cause = facts_fill_in(&facts, symptom->cause);
        if (cause && facts_allow(&facts, symptom->guard)) {
            report(diagnosis, failure, symptom, &facts, cause, match.line);
            return true;
        }
    }
    return false;
}

static Diagnosis begin(Arena *arena, Bytes log) {
    Diagnosis diagnosis = {arena, transcript_read(arena, log.data, log.size),
                           .findings = json_array()};
    diagnosis.evidence = evidence_gather(arena, &diagnosis.transcript);
    diagnosis.unrelated_ending = ending_unrelated_line(arena, &diagnosis.transcript);
    return diagnosis;
}

static json_t *diagnose(Diagnosis diagnosis, Failures failures) {
    diagnosis.is_harmless = arena_new(diagnosis.arena, bool, diagnosis.transcript.length + 1);
    if (!diagnosis.is_harmless)
        return diagnosis.findings;
    vec_each (failure, &failures)
        vec_each (symptom, &failure->symptoms)
            if (is_note(symptom) && !*symptom->guard)
                mark_harmless(&diagnosis, symptom);
    vec_each (failure, &failures)
        vec_each (symptom, &failure->symptoms)
            if (consider(&diagnosis, failure, symptom))
                break;
    return diagnosis.findings;
}

json_t *log_findings(Arena *arena, Failures failures, Bytes log) {
    return diagnose(begin(arena, log), failures);
}

json_t *log_findings_here(Arena *arena, Bytes log, Installer installer, int gpu, int driver) {
    Diagnosis diagnosis = begin(arena, log);
    // The table puts a prefix into its commands without quoting it.
    if (installer.prefix &&
        strcmp(shell_word(arena, installer.shell, installer.prefix), installer.prefix) != 0)
        installer.prefix = NULL;
    diagnosis.is_here = true;
    diagnosis.evidence.installer = installer;
    diagnosis.evidence.windows = ON_WINDOWS;
    diagnosis.evidence.powershell = installer.shell == SHELL_POWERSHELL;
    diagnosis.evidence.gpu = gpu;
    diagnosis.evidence.driver = driver;
    return diagnose(diagnosis, failures_read(arena));
}

ExitStatus doctor_log(Invocation *invocation) {
    const char *path = option_value(invocation, "--log");
    Arena *arena = invocation->arena;
    Storage storage = {arena};
    Bytes log = {0};
    json_t *findings =
        read_file(&storage, path, &log) ? log_findings(arena, failures_read(arena), log) : NULL;
    storage_free(&storage);
    if (!findings)
        return EXIT_PROGRAM;
    int count = count_problems(findings);
    const char *verdict =
        count
            ? arena_printf(arena, "The log shows %d known failure%s.", count, count == 1 ? "" : "s")
            : "The log shows no known failure, so mjit cannot say what went wrong. `mjit doctor "
              "--for FRAMEWORK` examines this machine instead.";
    if (option_given(invocation, "--json")) {
        print_json(json_pack("{si ss so}", "version", 1, "verdict", verdict, "findings", findings));
        return EXIT_DONE;
    }
    puts(verdict);
    each_item (finding, findings) {
        putchar('\n');
        print_finding(finding, stdout);
    }
    json_decref(findings);
    return EXIT_DONE;
}
