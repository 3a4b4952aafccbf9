// An array that a row of loops or branches may rebind can be any of its earlier versions, so the
// pairs are many. Storages are therefore numbered as they get their first partner, and a pair is
// one bit, which the storage of the higher number keeps.
#include "frontend/numpy/elaborate/partner.h"

#include "frontend/numpy/elaborate/trail.h"

enum { WORD_BITS = 64, PAIRS_PER_STEP = 256 };

typedef struct Partners {
    uint32_t number;       // the storage's place in the elaborator's `partnered`
    uint32_t clock;        // when it got that
    VEC(uint64_t) earlier; // from the word that holds its own number, down to its lowest partner's
} Partners;

static uint32_t word_index(const Partners *partners, uint32_t other) {
    return partners->number / WORD_BITS - other / WORD_BITS;
}

// The word that holds the bit for a lower number.
static uint64_t word_at(const Partners *partners, uint32_t other) {
    uint32_t index = word_index(partners, other);
    return index < partners->earlier.count ? partners->earlier.items[index] : 0;
}

// No partner has a lower number.
static uint32_t lowest_number(const Partners *partners) {
    return (partners->number / WORD_BITS + 1 - partners->earlier.count) * WORD_BITS;
}

// False after a failure.
static bool give_number(Elaborator *e, Storage *storage) {
    if (storage->partners)
        return true;
    Partners partners = {e->partnered.count, e->clock};
    if (vec_push(e->arena, &partners.earlier, 0) && vec_push(e->arena, &e->partnered, storage))
        storage->partners = arena_copy(e->arena, &partners, sizeof partners);
    return !stopped(e);
}

// Sets bits in the word of `other`. True if one of them was not set.
static bool add_bits(Elaborator *e, Partners *partners, uint32_t other, uint64_t bits) {
    uint32_t index = word_index(partners, other);
    while (index >= partners->earlier.count)
        if (!spend_steps(e, partners->earlier.count % (PAIRS_PER_STEP / WORD_BITS) == 0) ||
            !vec_push(e->arena, &partners->earlier, 0))
            return false;
    bool is_new = bits & ~partners->earlier.items[index];
    partners->earlier.items[index] |= bits;
    return is_new;
}

bool may_share_memory(const Storage *a, const Storage *b) {
    if (!a || !b || a == b || !a->partners || !b->partners)
        return a && a == b;
    if (a->partners->number < b->partners->number)
        return may_share_memory(b, a);
    return word_at(a->partners, b->partners->number) >> b->partners->number % WORD_BITS & 1;
}

bool make_partners(Elaborator *e, Storage *a, Storage *b) {
    if (!a || !b || a == b || stopped(e) || !give_number(e, b) || !give_number(e, a))
        return false;
    if (a->partners->number < b->partners->number)
        return make_partners(e, b, a);
    uint32_t lower = b->partners->number;
    return add_bits(e, a->partners, lower, UINT64_C(1) << lower % WORD_BITS);
}

bool inherit_partners(Elaborator *e, Storage *heir, const Storage *source, uint32_t birth) {
    if (!heir || !source || !source->partners || stopped(e))
        return false;
    const Partners *known = source->partners;
    uint32_t lowest = lowest_number(known), split = known->number;
    if (heir->partners && heir->partners->number < split)
        split = heir->partners->number;
    while (split > lowest && e->partnered.items[split - 1]->partners->clock >= birth)
        split--;
    // Those below `split` are surely old enough, and are taken a word at a time.
    bool added = false;
    for (uint32_t first = lowest; first < split; first += WORD_BITS) {
        uint64_t bits = word_at(known, first);
        if (split - first < WORD_BITS)
            bits &= (UINT64_C(1) << (split - first)) - 1;
        added |= bits && give_number(e, heir) && add_bits(e, heir->partners, first, bits);
    }
    spend_steps(e, (e->partnered.count - split) / PAIRS_PER_STEP);
    for (uint32_t number = split; number < e->partnered.count && !stopped(e); number++) {
        Storage *other = e->partnered.items[number];
        if (other != source && other->birth < birth && may_share_memory(source, other))
            added |= make_partners(e, heir, other);
    }
    return added;
}

void spoil_partners(Elaborator *e, const Storage *written) {
    uint32_t lowest = written->partners ? lowest_number(written->partners) : e->partnered.count;
    if (!spend_steps(e, (e->partnered.count - lowest) / PAIRS_PER_STEP))
        return;
    for (uint32_t number = lowest; number < e->partnered.count; number++) {
        Storage *other = e->partnered.items[number];
        if (other == written || !may_share_memory(written, other))
            continue;
        other->blame = written->blame ? written->blame : other->blame;
        set_contents(e, other, NO_NODE);
    }
}
