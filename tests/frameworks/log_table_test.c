// What must hold of every entry in the table of failures.
#include "doctor/failures/failure.h"
#include "doctor/frameworks/frameworks.h"
#include "doctor/frameworks/log/facts.h"
#include "tests/harness/shell.h"

#include <jansson.h>

#define FRAME(prefix, package) "File \"" prefix "/lib/python3.12/site-packages/" package "/a.py\"\n"

// A phrase as a tool might print it.
static const char *spoken(Arena *arena, const char *phrase, const char *number,
                          const char *stretch) {
    Text text = {.arena = arena};
    for (; *phrase; phrase++)
        if (*phrase == '#')
            text_add(&text, number);
        else if (strchr("~*", *phrase))
            text_add(&text, stretch);
        else if (*phrase != '$')
            text_append(&text, phrase, 1);
    return text_string(&text);
}

Test(log_table, every_phrase_matches_words_of_its_own_shape) {
    Error error = {0};
    Arena arena = {.error = &error};
    Failures failures = failures_read(&arena);
    vec_each (failure, &failures)
        vec_each (symptom, &failure->symptoms)
            vec_each (phrase, &symptom->phrases) {
                const char *log = spoken(&arena, *phrase, "12", "ab");
                Transcript transcript = transcript_read(&arena, log, strlen(log));
                cr_expect(transcript_mentions(&transcript, *phrase), "%s", *phrase);
            }
    arena_free(&arena);
}

static void expect_open(Arena *arena, const char *fix, const char *log) {
    cr_expect(strstr(fix, "likeliest first"), "no other cause for:\n%s", log);
    Strings lines = split_list(arena, fix, "\n");
    vec_each (line, &lines)
        cr_expect(**line == '#' || !strncmp(*line, "rem ", 4) || !strstr(*line, " install "),
                  "\"%s\" is run on a guess for:\n%s", *line, log);
}

static void expect_fixes(Arena *arena, Failures failures, const char *log, bool is_windows,
                         Text *scripts) {
    json_t *findings = log_findings(arena, failures, (Bytes){log, strlen(log)});
    each_item (finding, findings) {
        const char *fix = json_text(finding, "fix");
        cr_expect(*fix, "no fix for:\n%s", log);
        // A longer list would be a checklist for everything, and no diagnosis.
        cr_expect_null(strstr(fix, " 9. "), "too many causes for:\n%s", log);
        if (json_is_false(json_object_get(finding, "settled")))
            expect_open(arena, fix, log);
        if (is_windows)
            cr_expect(!strstr(fix, "export ") && !strstr(fix, "$(") && !strstr(fix, "unset "),
                      "%s\nfor:\n%s", fix, log);
        else
            text_printf(scripts, "%s\n", fix);
    }
    json_decref(findings);
}

Test(log_table, every_symptom_has_a_fix_that_its_shell_can_read) {
    static const char *const settings[] = {
        "", "RTX 5090 " FRAME("/h/miniconda3", "torch"), "GTX 1080 " FRAME("/w/.venv", "jax/_src"),
        "C:\\w\\venv\\Lib\\site-packages\\cupy\n", "C:\\Users\\a\\.julia\\packages\n"};
    Error error = {0};
    Arena arena = {.error = &error};
    Text scripts = {.arena = &arena};
    Failures failures = failures_read(&arena);
    vec_each (failure, &failures)
        vec_each (symptom, &failure->symptoms)
            for (size_t i = 0; i < COUNT_OF(settings); i++) {
                const char *log = arena_printf(
                    &arena, "%s%s\n%s", settings[i],
                    spoken(&arena, symptom->phrases.items[0], i % 2 ? "120" : "61", ""),
                    symptom->contexts.count ? symptom->contexts.items[0] : "");
                bool is_windows = *settings[i] == 'C' && !strstr(log, "shared object");
                expect_fixes(&arena, failures, log, is_windows, &scripts);
            }
    cr_assert(!failed(&error) && scripts.size > 10000);
    scratch_write_text("fixes", text_string(&scripts));
    expect_output(shell("sh -n fixes"), "");
    arena_free(&arena);
}

// A blank that is unknown ends the filling in, so each is tried by itself.
static void use_facts(const LogFacts *facts, const char *guard, const char *text) {
    facts_allow(facts, guard);
    for (const char *at = text; (at = strchr(at, '{')); at++)
        if (at == text || at[-1] != '$')
            facts_fill_in(facts, at);
}

Test(log_table, the_table_names_only_facts_and_earlier_failures_and_is_in_the_docs) {
    Error error = {0};
    Arena arena = {.error = &error};
    LogFacts facts = facts_from(&arena, &(Evidence){0}, NULL, &(PhraseMatch){0});
    Failures failures = failures_read(&arena);
    const char *docs = shell("cat \"$SOURCE/docs/failures.md\" \"$SOURCE/docs/logs.md\"").out;
    Text earlier = {.arena = &arena};
    vec_each (failure, &failures) {
        vec_each (symptom, &failure->symptoms) {
            use_facts(&facts, symptom->guard, symptom->cause);
            vec_each (advice, &symptom->advice)
                use_facts(&facts, advice->guard, advice->text);
            vec_each (code, &symptom->unless)
                expect_contains(text_string(&earlier), arena_printf(&arena, " %s ", *code));
        }
        text_printf(&earlier, " %s ", failure->code);
        cr_expect(strstr(docs, arena_printf(&arena, "## %s\n", failure->code)) ||
                      strstr(docs, arena_printf(&arena, "| `%s` |", failure->code)),
                  "%s is not in the docs", failure->code);
    }
    cr_expect(!failed(&error));
    arena_free(&arena);
}
