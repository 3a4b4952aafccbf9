// A key is known while compiling, and is looked up by a spelling that equal keys share. An entry
// is never removed: while its key is absent it holds VALUE_UNBOUND, as a variable does. So a branch
// may add or delete a key, and reading one that only some paths have is checked as the program
// runs.
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct DictEntry {
    Object key, value;
    uint32_t position; // its latest in the order
} DictEntry;

typedef struct Dict {
    NameMap entries; // of DictEntry
    VEC(DictEntry *) order;
    bool is_set;
} Dict;

Object dict_new(Elaborator *e, ValueKind kind) {
    Dict *dict = arena_new(e->arena, Dict, 1);
    if (!spend_steps(e, 4))
        return NO_VALUE;
    dict->is_set = kind == VALUE_SET;
    return (Object){.kind = kind, .dict = dict, .birth = e->clock};
}

bool is_keys_view(Object value) {
    return value.kind == VALUE_SET && !value.dict->is_set;
}

bool dict_owns_place(Object dict, const Object *place) {
    vec_each (entry, &dict.dict->order)
        if (&(*entry)->value == place)
            return true;
    return false;
}

static bool has_node(Object key) {
    if (key.kind == VALUE_TUPLE)
        vec_each (item, key.list)
            if (has_node(*item))
                return true;
    return key.kind == VALUE_ARRAY;
}

// 1, 1.0 and True are one key.
static Object spell_number(Elaborator *e, Text *spelling, Object key) {
    if (key.kind == VALUE_SIZE)
        key = integer_value(as_integer(e, key, "a key"));
    Integer whole = key.integer;
    if (key.kind == VALUE_ARRAY) {
        Scalar scalar = pin_value(e, key, "a key");
        double real = scalar_to_double(key.type, scalar);
        bool weak = key.weak, is_whole = real == trunc(real) && fabs(real) < 0x1p126;
        key = constant_value(e, key.type, scalar);
        key.weak = false;
        key = weak ? weaken(e, key) : key;
        if (!is_whole)
            text_printf(spelling, "%a", real);
        whole = key.type == MJIT_U64           ? (Integer)scalar.bits
                : type_is(key.type, KIND_BITS) ? scalar_to_integer(key.type, scalar)
                : is_whole                     ? (Integer)real
                                               : 0;
    }
    text_printf(spelling, "#%" PRIx64 ":%" PRIx64, (uint64_t)(whole >> 64), (uint64_t)whole);
    return key;
}

// Gives the key with all of it compiled in.
static Object spell_key(Elaborator *e, Text *spelling, Object key) {
    if (is_text(key)) {
        key = string_value(as_string(e, key, "a key"));
        text_printf(spelling, "'%zu:%s", strlen(key.string), key.string);
    } else if (is_number(key) && !shape_of(e, key).rank && !type_is(key.type, KIND_COMPLEX)) {
        key = spell_number(e, spelling, key);
    } else if (key.kind == VALUE_TUPLE && descend(e)) {
        Object tuple = sequence_new(e, VALUE_TUPLE);
        text_add(spelling, "(");
        for (uint32_t i = 0; i < key.list->count && !stopped(e); i++)
            sequence_add(e, tuple, spell_key(e, spelling, key.list->items[i]));
        text_add(spelling, ")");
        key = tuple;
        e->depth--;
    } else if (key.kind == VALUE_FUNCTION || key.kind == VALUE_BUILTIN) {
        text_printf(spelling, "@%p",
                    key.kind == VALUE_FUNCTION ? (const void *)key.closure : key.builtin);
    } else if (key.kind == VALUE_NONE || key.kind == VALUE_TYPE) {
        text_printf(spelling, "<%d", key.kind == VALUE_TYPE ? (int)key.type : -1);
    } else {
        refuse(e, "type-mismatch", "%s cannot be a key or a member of a set", describe(e, key));
    }
    text_add(spelling, ",");
    return key;
}

// Null if the key is absent on every path.
static DictEntry *find_entry(Elaborator *e, Object dict, Object key) {
    Text spelling = {.arena = e->arena};
    spell_key(e, &spelling, key);
    DictEntry *entry = stopped(e) ? NULL : names_find(&dict.dict->entries, text_string(&spelling));
    return entry && entry->value.kind != VALUE_UNBOUND ? entry : NULL;
}

static DictEntry *require_entry(Elaborator *e, Object dict, Object key) {
    DictEntry *entry = find_entry(e, dict, key);
    if (entry && !entry->value.assigned)
        return entry;
    const char *message = arena_printf(e->arena, "there is no key %s", representation(e, key));
    if (entry) {
        check_at_run_time(e, entry->value.assigned, (Complaint){"index", message});
        return entry;
    }
    Nearest nearest = {.wanted = key.kind == VALUE_STRING ? key.string : ""};
    for (uint32_t i = 0; !stopped(e) && i < dict.dict->order.count; i++)
        if (dict.dict->order.items[i]->key.kind == VALUE_STRING)
            nearest_offer(&nearest, dict.dict->order.items[i]->key.string);
    refuse(e, "index", "%s%s", message, nearest_hint(e->arena, &nearest));
    return NULL;
}

Object dict_get(Elaborator *e, Object dict, Object key) {
    const DictEntry *entry = require_entry(e, dict, key);
    return entry ? as_assigned(entry->value) : NO_VALUE;
}

void dict_set(Elaborator *e, Object dict, Object key, Object value) {
    Text spelling = {.arena = e->arena};
    key = spell_key(e, &spelling, key);
    if (!spend_steps(e, 2) || !may_change(e, dict))
        return;
    Dict *own = dict.dict;
    uint32_t known = own->entries.entries.count;
    DictEntry *entry = names_intern(e->arena, &own->entries, text_string(&spelling), sizeof *entry);
    if (!entry)
        return;
    if (own->entries.entries.count > known || entry->value.kind == VALUE_UNBOUND) {
        // The nodes of a loop's body are taken back between its passes, and keys are not.
        if (e->counter && has_node(key))
            refuse_varying(e, NULL, "only Python's integers and strings can become keys in a loop");
        *entry = (DictEntry){key, {.kind = VALUE_UNBOUND}, own->order.count};
        vec_push(e->arena, &own->order, entry);
    }
    set_place(e, (Place){&entry->value, dict.birth}, storable(e, value));
}

void dict_delete(Elaborator *e, Object dict, Object key) {
    DictEntry *entry = require_entry(e, dict, key);
    if (entry && may_change(e, dict))
        set_place(e, (Place){&entry->value, dict.birth}, (Object){.kind = VALUE_UNBOUND});
}

Object dict_has(Elaborator *e, Object dict, Object key) {
    const DictEntry *entry = find_entry(e, dict, key);
    if (entry && entry->value.kind == VALUE_VARYING)
        return refuse_varying(e, entry->value.blame,
                              "whether this key is there depends on the data");
    return entry && entry->value.assigned ? weak_value(e, entry->value.assigned)
                                          : bool_value(entry != NULL);
}

static const DictEntry *unsettled_entry(Elaborator *e, Object dict) {
    if (spend_steps(e, dict.dict->order.count / 16))
        vec_each (entry, &dict.dict->order)
            if ((*entry)->value.assigned || (*entry)->value.kind == VALUE_VARYING)
                return *entry;
    return NULL;
}

bool dict_is_settled(Elaborator *e, Object dict) {
    return !unsettled_entry(e, dict);
}

static List list_entries(Elaborator *e, Object dict, bool keys) {
    const DictEntry *unsettled = unsettled_entry(e, dict);
    if (unsettled)
        refuse_varying(e,
                       unsettled->value.kind == VALUE_VARYING
                           ? unsettled->value.blame
                           : loop_behind(e, unsettled->value.assigned),
                       arena_printf(e->arena,
                                    "whether this has the key %s, or the form of its value, "
                                    "depends on how a loop or a branch went",
                                    representation(e, unsettled->key)));
    List items = {0};
    for (uint32_t i = 0; i < dict.dict->order.count && spend_steps(e, 1); i++) {
        const DictEntry *entry = dict.dict->order.items[i];
        if (entry->position == i && entry->value.kind != VALUE_UNBOUND)
            vec_push(e->arena, &items, keys ? entry->key : entry->value);
    }
    return stopped(e) ? (List){0} : items;
}

static int compare_literals(const void *a, const void *b) {
    Integer left = ((const Object *)a)->integer, right = ((const Object *)b)->integer;
    return (left > right) - (left < right);
}

// Python promises no order for a set, but gives small integers in ascending order.
List dict_keys(Elaborator *e, Object dict) {
    List keys = list_entries(e, dict, true);
    bool sorts = dict.dict->is_set && keys.count;
    vec_each (key, &keys)
        sorts &= key->kind == VALUE_LITERAL;
    if (sorts)
        qsort(keys.items, keys.count, sizeof *keys.items, compare_literals);
    return keys;
}

List dict_values(Elaborator *e, Object dict) {
    return list_entries(e, dict, false);
}
