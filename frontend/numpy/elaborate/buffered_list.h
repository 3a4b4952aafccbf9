// A list that a loop or a branch appends to cannot be kept item by item, since its length is not
// known there. It becomes a *buffered* list: an array with room for as many items as it can get,
// and a count, both of which a loop carries like any other storage. A list of tuples has an array
// for each of their parts. The same is done to a list that is assigned to at a computed index, or
// that a loop or a branch takes items from. When a computed index picks from a list of lists, those
// become the rows of one array, a *table*, and the outer list stays plain.
//
// The room must be made before the loop. So an append that finds too little leaves a request and
// fails, and the loop is built again. Whatever a buffered list cannot do is blamed on the loop,
// which is then unrolled if it can be.
#ifndef MJIT_FRONTEND_NUMPY_ELABORATE_BUFFERED_LIST_H
#define MJIT_FRONTEND_NUMPY_ELABORATE_BUFFERED_LIST_H

#include "frontend/numpy/elaborate/elaborator.h"

// Such a list's only item stands for all of them, and is refused by all that know nothing of it.
static inline bool is_buffered(Object value) {
    return value.kind == VALUE_LIST && value.list->count == 1 &&
           value.list->items[0].kind == VALUE_VARYING && value.list->items[0].buffer;
}

void append_item(Elaborator *e, Object list, Object item);

// ---- Reading one ----

NodeId buffered_length(Elaborator *e, Object list);
Object buffered_item(Elaborator *e, Object list, Object index); // or a slice
Object buffered_array(Elaborator *e, Object list);              // as np.array gives
bool has_weak_items(Object list);
Object unbuffered(Elaborator *e, Object list); // a frozen list of the same items

Object list_of_elements(Elaborator *e, Object array, bool weak, const Statement *blame);
// Makes a plain list buffered, so that a computed index can pick from it. None if it cannot.
Object item_by_buffer(Elaborator *e, Object list, Object index);
bool holds_elements(Object value); // it is a buffered list of scalars, and no row of a table
// Whether any list has items that such a one could hold, and a length that is not computed.
bool has_elements_like(Elaborator *e, Object list, Object model);
Type element_type(Object list);
bool is_table_row(Object value);
Object table_row(Elaborator *e, Object rows, Object index); // None if they make no table

// ---- Changing one ----

// The first three make a plain list buffered. All are false if they have done nothing.
bool store_in_buffer(Elaborator *e, Object list, Object index, Object item);
bool delete_from_buffer(Elaborator *e, Object list, Object index);
bool clear_buffer(Elaborator *e, Object list);
bool reorder_buffer(Elaborator *e, Object list, Object index); // as array[:] = array[index]

// ---- For loops ----

// Whether the present failure is a request for room.
bool wants_room(const Elaborator *e);
// Grants it, and forgets the failure, unless it is for a list from outside the enclosing loop. A
// list that becomes buffered is added to `lists`, which `restore_lists` takes if the loop fails.
bool make_room(Elaborator *e, const Statement *loop, List *lists);
void restore_lists(List lists);
// The appends from number `first` on were those of a body that runs `count` times, if that is
// given.
void count_appends(Elaborator *e, uint32_t first, const Size *count);
bool has_grown(const Elaborator *e, Object list, uint32_t first);

#endif
