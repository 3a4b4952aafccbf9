// The inside of a buffered list (buffered_list.h), for the files that make, read and change one.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_LIST_BUFFER_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_LIST_BUFFER_H

#include "frontend/numpy/elaborate/buffered_list.h"

typedef struct Column {
    Type type;
    bool weak, exact;
    Shape shape; // of one item
    Storage *storage;
    Object sliced; // in place of the storage, in a slice of a buffered list
} Column;

typedef struct ItemForm {
    ValueKind kind; // a tuple, a list, or VALUE_ARRAY for a number or an array alone
    VEC(Column) columns;
    bool of_rows, has_weak_elements; // each item is itself a buffered list, held as an array
} ItemForm;

typedef struct ListBuffer {
    ItemForm form;
    Size room;
    Storage first, count; // the items lie from `first` up to `count`
    List plain;           // what the list held before
    uint32_t first_append;
    // A row of a table has only `plain` and these. The table's column has an axis for its rows.
    struct ListBuffer *table;
    Object row;
} ListBuffer;

// An append in the program's text, and how often it happens.
typedef struct Append {
    const List *list;
    Size most;  // over all the loops that the list is outside of
    Size times; // over those that are finished, if `is_exact`
    bool has_bound, is_exact;
} Append;

static inline ListBuffer *own_buffer(Object list) {
    return is_buffered(list) ? list.list->items[0].buffer : NULL;
}

// The buffer that holds the list's items. It is null for a plain list.
static inline ListBuffer *buffer_of(Object list) {
    ListBuffer *own = own_buffer(list);
    return own && own->table ? own->table : own;
}

static inline const Statement *blame_of(Object list) {
    return list.list->items[0].blame;
}

// Makes the list a buffered one that has the form for `item`, if that is given, and room for the
// `append`, if that is. False if it cannot, or has left a request for room.
bool hold_in_buffer(Elaborator *e, Object list, Object item, const Append *append);
bool hold_as_table(Elaborator *e, Object rows);
bool is_outside_loop(const Elaborator *e, Object list); // it is older than the innermost loop
// Whether the loops that the list is outside of have so few steps that it should stay plain.
bool is_in_short_loops(Elaborator *e, Object list);
bool may_hold(Elaborator *e, Object list, Object item); // false after refusing
Append total_appends(Elaborator *e, Object list);
List parts_of_item(Elaborator *e, Object item);
Object list_of_buffer(Elaborator *e, ListBuffer buffer, const Statement *blame);

#endif
