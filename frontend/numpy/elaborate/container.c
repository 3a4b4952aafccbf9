#include "frontend/numpy/elaborate/container.h"

#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/trail.h"

#include <string.h>

static const Frozen *find_frozen(const Elaborator *e, Object container) {
    vec_each (frozen, &e->frozen)
        if (frozen->identity == container.list)
            return frozen;
    return NULL;
}

bool is_frozen(const Elaborator *e, Object container) {
    return find_frozen(e, container) != NULL;
}

void freeze(Elaborator *e, Object container, const Statement *blame) {
    if ((container.kind == VALUE_LIST || container.kind == VALUE_DICT) &&
        spend_steps(e, e->frozen.count / 64) && !is_frozen(e, container))
        vec_push(e->arena, &e->frozen, (Frozen){container.list, blame});
}

bool may_change(Elaborator *e, Object container) {
    const Frozen *frozen = find_frozen(e, container);
    if (frozen) {
        refuse_varying(e, frozen->blame,
                       arena_printf(e->arena,
                                    "this is %s that a loop or a branch has made or chosen, so it "
                                    "cannot be changed in this way",
                                    describe(e, container)));
        advise(e, "change a .copy() of it");
    }
    return spend_steps(e, e->frozen.count / 64);
}

bool may_resize(Elaborator *e, Object list) {
    if (list.birth < e->path.boundary) {
        refuse_varying(e, e->path.predicate ? loop_behind(e, e->path.predicate) : NULL,
                       "a list's length must be known when the program is compiled, so it cannot "
                       "change so in a loop or a branch that depends on the data");
        advise(e,
               "there it can hold numbers, arrays or tuples of one form, and be changed by append, "
               "extend, pop and clear");
    }
    return may_change(e, list);
}

// The positions that an index or a slice picks from a list.
static List positions_in(Elaborator *e, Object list, Object index) {
    Object all = sequence_new(e, VALUE_TUPLE);
    for (uint32_t i = 0; i < list.list->count && !stopped(e); i++)
        sequence_add(e, all, integer_value(i));
    return items_or_one(e, index_value(e, all, index));
}

// Puts `items` in the place of `count` others.
static void splice(Elaborator *e, Object list, uint32_t start, uint32_t count, List items) {
    if (!may_resize(e, list))
        return;
    List *own = list.list;
    Object rest =
        sequence_of(e, VALUE_TUPLE, (List){own->items + start + count, own->count - start - count});
    own->count = start;
    for (int part = 0; part < 2 && !stopped(e); part++)
        vec_each (item, part ? rest.list : &items)
            sequence_add(e, list, *item);
}

static void store_slice(Elaborator *e, Object list, Object slice, Object value) {
    Object copy = sequence_of(e, VALUE_TUPLE, items_of(e, value));
    List positions = positions_in(e, list, slice);
    if (stopped(e))
        return;
    if (positions.count == copy.list->count) {
        for (uint32_t i = 0; i < positions.count; i++)
            store_item(e, list, positions.items[i], copy.list->items[i]);
    } else if (as_step(e, slice.list->items[2]) != 1) {
        refuse(e, "shape-mismatch", "%u items cannot be assigned to a slice of %u that has a step",
               copy.list->count, positions.count);
    } else {
        Object start = slice.list->items[0];
        Object leading =
            slice_value(e, NO_VALUE, is_given(start) ? start : integer_value(0), NO_VALUE);
        splice(e, list, positions_in(e, list, leading).count, positions.count, *copy.list);
    }
}

static void refuse_change(Elaborator *e, Object list) {
    refuse_varying(e, list.list->items[0].blame,
                   "a list that a loop or a branch has changed cannot be changed in this way");
    advise(e, "it can be appended to, popped, cleared, reversed and sorted, and its numbers or "
              "tuples can be replaced one at a time; a row of a table keeps its length");
}

void store_item(Elaborator *e, Object container, Object index, Object value) {
    bool needs_buffer = container.kind == VALUE_LIST && index.kind != VALUE_SLICE &&
                        (is_buffered(container) || is_computed(e, index));
    if (needs_buffer && store_in_buffer(e, container, index, storable(e, value)))
        return;
    if (container.kind == VALUE_DICT) {
        dict_set(e, container, index, value);
    } else if (is_buffered(container)) {
        refuse_change(e, container);
    } else if (index.kind == VALUE_SLICE) {
        store_slice(e, container, index, value);
    } else {
        Place place = {sequence_item(e, container, index), container.birth};
        if (may_change(e, container))
            set_place(e, place, storable(e, value));
    }
}

static bool delete_if_buffered(Elaborator *e, Object list, Object index) {
    bool is_meant = !e->library_call || strncmp(e->library_call, "list.", strlen("list.")) == 0;
    if (!is_buffered(list) &&
        !(is_meant && (list.birth < e->path.boundary || is_computed(e, index))))
        return false;
    if (index.kind != VALUE_SLICE)
        return delete_from_buffer(e, list, index);
    vec_each (bound, index.list)
        if (is_given(*bound))
            return false;
    return clear_buffer(e, list);
}

void delete_item(Elaborator *e, Object container, Object index) {
    if ((container.kind == VALUE_LIST && delete_if_buffered(e, container, index)) || stopped(e))
        return;
    if (is_keyed(container)) {
        dict_delete(e, container, index);
    } else if (is_buffered(container)) {
        refuse_change(e, container);
    } else if (container.kind != VALUE_LIST) {
        refuse(e, "type-mismatch", "an item can be deleted from a list or a dict, but not from %s",
               describe(e, container));
    } else if (index.kind != VALUE_SLICE) {
        const Object *item = sequence_item(e, container, index);
        if (item)
            splice(e, container, (uint32_t)(item - container.list->items), 1, (List){0});
    } else {
        List positions = positions_in(e, container, index);
        bool descends = as_step(e, index.list->items[2]) < 0;
        for (uint32_t i = 0; i < positions.count && !stopped(e); i++)
            delete_item(e, container, positions.items[descends ? i : positions.count - 1 - i]);
    }
}

bool owns_place(Object container, const Object *place) {
    if (container.kind == VALUE_DICT)
        return dict_owns_place(container, place);
    vec_each (item, container.list)
        if (item == place)
            return true;
    return false;
}

static bool same_key(Object a, Object b) {
    if (a.kind != VALUE_TUPLE || b.kind != VALUE_TUPLE || a.list->count != b.list->count)
        return same_value(a, b);
    for (uint32_t i = 0; i < a.list->count; i++)
        if (!same_key(a.list->items[i], b.list->items[i]))
            return false;
    return true;
}

bool same_form(Elaborator *e, Object a, Object b) {
    if (a.kind != b.kind || is_buffered(a) || is_buffered(b))
        return false;
    if (a.kind == VALUE_TUPLE || a.kind == VALUE_LIST)
        return a.list->count == b.list->count;
    return a.kind == VALUE_DICT && dict_is_settled(e, a) && dict_is_settled(e, b) &&
           same_key(sequence_of(e, VALUE_TUPLE, dict_keys(e, a)),
                    sequence_of(e, VALUE_TUPLE, dict_keys(e, b)));
}

List parts_of(Elaborator *e, Object container) {
    return container.kind == VALUE_DICT ? dict_values(e, container) : *container.list;
}

Object with_parts(Elaborator *e, Object container, List parts) {
    if (container.kind != VALUE_DICT)
        return sequence_of(e, container.kind, parts);
    Object dict = dict_new(e, VALUE_DICT);
    List keys = dict_keys(e, container);
    for (uint32_t i = 0; i < keys.count && !stopped(e); i++)
        dict_set(e, dict, keys.items[i], parts.items[i]);
    return dict;
}
