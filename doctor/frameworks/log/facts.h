// What is known at one place in a log, under the names that failures.txt uses in its guards and
// blanks. The table's header lists them.
#ifndef MJIT_DOCTOR_FRAMEWORKS_LOG_FACTS_H
#define MJIT_DOCTOR_FRAMEWORKS_LOG_FACTS_H

#include "doctor/frameworks/log/evidence.h"

typedef struct LogFact {
    const char *name, *value; // the value is null if unknown or false
} LogFact;

typedef struct LogFacts {
    Arena *arena;
    Installer installer;
    VEC(LogFact) list;
} LogFacts;

// `framework` may be null.
LogFacts facts_from(Arena *arena, const Evidence *evidence, const char *framework,
                    const PhraseMatch *match);

// In these two, a name that is no fact is an internal error, which is left in the arena's.
bool facts_allow(const LogFacts *facts, const char *guard);
const char *facts_fill_in(const LogFacts *facts, const char *form); // null if a blank is unknown

#endif
