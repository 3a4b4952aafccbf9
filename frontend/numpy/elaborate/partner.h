// After `v = a if c else b`, v has a storage of its own (view.h), which in NumPy is that of a or of
// b. Such storages are partners: a write to one leaves the others' contents unknown, and reading
// those is refused.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_PARTNER_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_PARTNER_H

#include "frontend/numpy/elaborate/elaborator.h"

// These three take null for a storage too. The last two are true if they made a new pair.
bool may_share_memory(const Storage *a, const Storage *b);
bool make_partners(Elaborator *e, Storage *a, Storage *b);
// Gives `heir` those of the source's partners that were born before `birth`.
bool inherit_partners(Elaborator *e, Storage *heir, const Storage *source, uint32_t birth);

void spoil_partners(Elaborator *e, const Storage *written);

#endif
