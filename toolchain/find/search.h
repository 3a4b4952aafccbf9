// The candidates for one component, found as they are asked for: the search goes no further through
// the places of layout.h than it has to. It only lists files, and opens none of them.
#ifndef MJIT_TOOLCHAIN_FIND_SEARCH_H
#define MJIT_TOOLCHAIN_FIND_SEARCH_H

#include "support/variable.h"
#include "support/vec.h"
#include "toolchain/find/layout.h"

// Ready to use once `component` and `arena` are set.
typedef struct Search {
    Component component;
    Arena *arena;
    bool ignore_override;
    VEC(Candidate *) found;
    uint32_t next_place;
    bool wanted;              // something has asked for a candidate
    const char *empty_folder; // an nvvm/libdevice with nothing in it, ahead of every candidate
    const Candidate *chosen;
} Search;

// Null when there are no more.
Candidate *search_first(Search *search);
Candidate *search_after(Search *search, const Candidate *candidate);

#define candidates_each(candidate, search)                       \
    for (Candidate *candidate = search_first(search); candidate; \
         candidate = search_after(search, candidate))

// Looks in one place only, which need not be in the table.
void search_in(Search *search, const char *folder, PlaceKind kind);

// The value of the component's MJIT_ variable, or null.
const char *override_of(Component component);

// `path` under MJIT_SYSROOT, or under "/".
const char *system_path(Arena *arena, const char *path);

#endif
