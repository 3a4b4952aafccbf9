#include "doctor/failures/failure.h"

#include "support/embed.h"

#include <string.h>

extern const char failures_table[];
EMBED(failures_table, FAILURES_FILE);

typedef struct Line {
    const char *key, *guard, *text;
} Line;

typedef VEC(Line) Lines;

// Lines that several symptoms share.
typedef struct Piece {
    const char *name;
    Lines lines;
} Piece;

typedef VEC(Piece) Pieces;

static const ActKind kinds[] = {
    {"others", "What other programs meet", MUST_FAIL},
    {"predicted", "What other frameworks would meet: a prediction, since none is run", MUST_FAIL},
    {"pinned", "mjit's pipeline, held to the broken part", MUST_FAIL},
    {"observe", "The trouble", MUST_SUCCEED},
    {"diagnose", "The diagnosis", MUST_NAME_CODE},
    {"survive", "mjit, left to choose, works all the same", MUST_SUCCEED},
    {"fix", "The fix", MUST_SUCCEED},
};

static const char *const advice_keys[] = {
    [ADVICE_DETAIL] = "detail", [ADVICE_SAY] = "say", [ADVICE_RUN] = "run",
    [ADVICE_SET] = "set",       [ADVICE_PIP] = "pip", [ADVICE_CONDA] = "conda",
    [ADVICE_MAYBE] = "maybe"};

static bool has_key(Line line, const char *key) {
    return strcmp(line.key, key) == 0;
}

static Lines read_lines(Arena *arena) {
    Lines lines = {0};
    char *rest = arena_copy(arena, failures_table, strlen(failures_table));
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line == ' ' && lines.count) {
            Line *last = &lines.items[lines.count - 1];
            last->text = arena_printf(arena, "%s %s", last->text, line + strspn(line, " "));
        } else if (*line && *line != '#') {
            char *guard = strsep(&line, ":");
            const char *key = strsep(&guard, " ");
            vec_push(arena, &lines, (Line){key, guard ? guard : "", line && *line ? line + 1 : ""});
        }
    }
    return lines;
}

static bool add_to_symptom(Arena *arena, Symptom *symptom, Line line) {
    for (size_t kind = 0; kind < COUNT_OF(advice_keys); kind++)
        if (has_key(line, advice_keys[kind]))
            return vec_push(arena, &symptom->advice,
                            (Advice){(AdviceKind)kind, line.guard, line.text});
    if (*line.guard)
        return false;
    if (has_key(line, "log"))
        vec_push(arena, &symptom->phrases, line.text);
    else if (has_key(line, "context"))
        vec_push(arena, &symptom->contexts, line.text);
    else if (has_key(line, "absent"))
        vec_push(arena, &symptom->absent, line.text);
    else if (has_key(line, "last-resort"))
        symptom->is_last_resort = true;
    else if (has_key(line, "settled"))
        symptom->is_settled = true;
    else if (has_key(line, "gpu"))
        symptom->names_gpu = true;
    else if (has_key(line, "unless"))
        symptom->unless = split_list(arena, line.text, " ");
    else if (has_key(line, "severity"))
        symptom->severity = line.text;
    else
        return false;
    return true;
}

static bool add_to_scenario(Arena *arena, Scenario *scenario, Line line) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (has_key(line, kinds[i].key))
            return vec_push(arena, &scenario->acts, (Act){&kinds[i], line.text});
    Act *act = scenario->acts.count ? &scenario->acts.items[scenario->acts.count - 1] : NULL;
    if (has_key(line, "build"))
        text_printf(&scenario->build, "%s\n", line.text);
    else if (act && has_key(line, "shows"))
        vec_push(arena, &act->shows, line.text);
    else if (act && has_key(line, "needs"))
        act->needs = line.text;
    else
        return false;
    return true;
}

static bool add_to_failure(Arena *arena, Failure *failure, Line line) {
    if (failure->scenario)
        return add_to_scenario(arena, failure->scenario, line);
    if (has_key(line, "situation")) {
        failure->scenario = arena_new(arena, Scenario, 1);
        if (failure->scenario)
            *failure->scenario = (Scenario){failure->code, line.text, {arena}};
        return failure->scenario != NULL;
    }
    if (has_key(line, "cause"))
        return vec_push(arena, &failure->symptoms, (Symptom){line.text, line.guard, "error"});
    if (has_key(line, "maybe") && !failure->symptoms.count)
        return vec_push(arena, &failure->other_causes,
                        (Advice){ADVICE_MAYBE, line.guard, line.text});
    return failure->symptoms.count &&
           add_to_symptom(arena, &failure->symptoms.items[failure->symptoms.count - 1], line);
}

static Line as_comment(Arena *arena, Line line) {
    if (has_key(line, "use"))
        line.key = "offer";
    else if (has_key(line, "run"))
        line = (Line){"say", line.guard, arena_printf(arena, "  %s", line.text)};
    else if (has_key(line, "pip") || has_key(line, "conda"))
        line.text = arena_printf(arena, "  %s", line.text);
    return line;
}

static const Piece *find_piece(const Pieces *pieces, const char *name) {
    vec_each (piece, pieces)
        if (strcmp(piece->name, name) == 0)
            return piece;
    return NULL;
}

// A `use` or an `offer` stands for the lines of its piece, each under both guards.
static bool add_line(Arena *arena, Failure *failure, const Pieces *pieces, Line added) {
    bool is_offer = has_key(added, "offer");
    if (!is_offer && !has_key(added, "use"))
        return add_to_failure(arena, failure, added);
    const Piece *piece = find_piece(pieces, added.text);
    if (!piece)
        return false;
    vec_each (line, &piece->lines) {
        Line guarded = is_offer ? as_comment(arena, *line) : *line;
        if (*added.guard)
            guarded.guard = arena_printf(arena, "%s %s", added.guard, line->guard);
        if (!add_line(arena, failure, pieces, guarded))
            return false;
    }
    return true;
}

static Failure *find_or_add(Arena *arena, Failures *failures, const char *code) {
    vec_each (failure, failures)
        if (strcmp(failure->code, code) == 0)
            return failure;
    return vec_push(arena, failures, (Failure){code}) ? &failures->items[failures->count - 1]
                                                      : NULL;
}

Failures failures_read(Arena *arena) {
    Failures failures = {0};
    Pieces pieces = {0};
    Failure *failure = NULL; // the pieces come before the first
    Lines lines = read_lines(arena);
    vec_each (line, &lines) {
        if (has_key(*line, "name"))
            failure = find_or_add(arena, &failures, line->text);
        else if (!failure && has_key(*line, "piece"))
            vec_push(arena, &pieces, (Piece){line->text});
        else if (!failure && pieces.count)
            vec_push(arena, &pieces.items[pieces.count - 1].lines, *line);
        else if (failure && !add_line(arena, failure, &pieces, *line))
            fail(arena->error, MJIT_ERROR_INTERNAL, "internal",
                 "failures.txt: '%s: %s' is out of place under %s", line->key, line->text,
                 failure->code);
    }
    return failures;
}
