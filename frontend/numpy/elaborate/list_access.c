// Reads buffered lists (buffered_list.h), and changes them otherwise than by appending.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/computed_index.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/list_buffer.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

// ---- Reading ----

static bool has_lost_first(Elaborator *e, const ListBuffer *buffer) {
    return buffer->first.node != index_constant(e, 0);
}

NodeId buffered_length(Elaborator *e, Object list) {
    const ListBuffer *buffer = buffer_of(list);
    if (is_table_row(list))
        return graph_size(e->graph, buffer->room);
    if (!buffer->count.node)
        return axis_length(e, buffer->form.columns.items[0].sliced, 0);
    Append total = total_appends(e, list);
    if (total.is_exact && !is_outside_loop(e, list))
        return graph_size(e->graph, total.times);
    NodeId count = has_lost_first(e, buffer)
                       ? index_sum(e, buffer->count.node, -1, buffer->first.node)
                       : buffer->count.node;
    return index_max(e, index_min(e, count, graph_size(e->graph, buffer->room)),
                     index_constant(e, 0));
}

static Object array_in(Elaborator *e, Storage *storage) {
    Object array = array_value(e, storage->node);
    array.storage = storage;
    array.version = storage->node;
    return array;
}

static Object items_in(Elaborator *e, Object list, Storage *storage) {
    const ListBuffer *buffer = buffer_of(list);
    Object array = array_in(e, storage);
    if (is_table_row(list))
        return index_value(e, array, own_buffer(list)->row);
    NodeId length = buffered_length(e, list);
    Size size;
    if (has_lost_first(e, buffer)) {
        NodeId first = index_max(e, buffer->first.node, index_constant(e, 0));
        array = index_value(e, array, slice_value(e, weak_value(e, first), NO_VALUE, NO_VALUE));
    } else if (index_is_size(e, length, &size)) {
        return index_value(e, array, slice_value(e, NO_VALUE, weak_size(e, size), NO_VALUE));
    }
    return with_lengths(e, array, &(Lengths){{length}});
}

static Object read_column(Elaborator *e, Object list, const Column *column) {
    if (is_given(column->sliced))
        return column->sliced;
    if (!column->storage->node) {
        refuse_varying(e, blame_of(list),
                       "this list holds an array that was changed after it was appended");
        return advise(e, "append a .copy() of it");
    }
    Object array = with_storage(e, array_value(e, column->storage->node));
    if (column->shape.rank && !stopped(e)) {
        array.storage->holds_list_items = true;
        array.storage->blame = blame_of(list);
        inherit_partners(e, array.storage, column->storage, UINT32_MAX);
    }
    return stopped(e) ? NO_VALUE : items_in(e, list, array.storage);
}

static bool holds_scalars(const ItemForm *form) {
    vec_each (column, &form->columns)
        if (column->shape.rank)
            return false;
    return true;
}

// A list whose columns are given as arrays. One of scalars has a copy of them, and can be changed.
static Object list_over(Elaborator *e, ItemForm form, const Statement *blame) {
    if (stopped(e) || !holds_scalars(&form)) {
        Object list = list_of_buffer(e, (ListBuffer){form}, blame);
        freeze(e, list, blame);
        return list;
    }
    Object array = form.columns.items[0].sliced;
    Size room = shape_of(e, array).dims[0];
    vec_each (column, &form.columns) {
        column->storage = with_storage(e, array_value(e, column->sliced.node)).storage;
        column->sliced = NO_VALUE;
    }
    Object list = list_of_buffer(e,
                                 (ListBuffer){form,
                                              room,
                                              {index_constant(e, 0), e->clock},
                                              {axis_length(e, array, 0), e->clock},
                                              .first_append = e->appends.count},
                                 blame);
    vec_push(e->arena, &e->appends, (Append){list.list, room, room, true, !has_lengths(array)});
    return list;
}

Object list_of_elements(Elaborator *e, Object array, bool weak, const Statement *blame) {
    ItemForm form = {VALUE_ARRAY};
    vec_push(e->arena, &form.columns, (Column){array.type, weak, .sliced = refreshed(e, array)});
    return list_over(e, form, blame);
}

static Object buffered_slice(Elaborator *e, Object list, Object slice) {
    ItemForm form = buffer_of(list)->form;
    form.columns.items = NULL;
    form.columns.count = form.columns.capacity = 0;
    vec_each (column, &buffer_of(list)->form.columns) {
        Column sliced = *column;
        sliced.sliced = index_value(e, read_column(e, list, column), slice);
        vec_push(e->arena, &form.columns, sliced);
    }
    return list_over(e, form, blame_of(list));
}

static Object row_as_list(Elaborator *e, Object list, Object row) {
    row = list_of_elements(e, row, buffer_of(list)->form.has_weak_elements, blame_of(list));
    freeze(e, row, blame_of(list));
    return row;
}

Object buffered_item(Elaborator *e, Object list, Object index) {
    if (index.kind == VALUE_SLICE)
        return buffered_slice(e, list, index);
    const ItemForm *form = &buffer_of(list)->form;
    List parts = {0};
    index = weak_value(e, index_node(e, index, "a list's index"));
    vec_each (column, &form->columns) {
        Object part = with_storage(e, index_value(e, read_column(e, list, column), index));
        part = column->weak ? weaken(e, part) : part;
        part.exact = column->exact && part.kind == VALUE_ARRAY;
        part.is_item = true;
        part = form->of_rows ? row_as_list(e, list, part) : part;
        vec_push(e->arena, &parts, part);
    }
    if (form->kind == VALUE_ARRAY || stopped(e))
        return stopped(e) ? NO_VALUE : parts.items[0];
    Object item = sequence_of(e, form->kind, parts);
    freeze(e, item, blame_of(list));
    return item;
}

Object buffered_array(Elaborator *e, Object list) {
    const ItemForm *form = &buffer_of(list)->form;
    List columns = {0};
    Lengths lengths = {0};
    vec_each (column, &form->columns) {
        Object array = read_column(e, list, column);
        lengths = lengths_of(array);
        array = array_value(e, as_array(e, without_lengths(array)).node);
        vec_push(e->arena, &columns, array);
    }
    if (stopped(e))
        return array_value(e, NO_NODE);
    Object whole = form->kind == VALUE_ARRAY
                       ? columns.items[0]
                       : concatenate(e, columns, integer_value(1), true, MJIT_NO_TYPE);
    return with_storage(e, with_lengths(e, whole, &lengths));
}

bool has_weak_items(Object list) {
    return buffer_of(list)->form.columns.items[0].weak;
}

Object unbuffered(Elaborator *e, Object list) {
    Object copy = sequence_of(e, VALUE_LIST, items_of(e, list));
    if (!stopped(e))
        freeze(e, copy, blame_of(list));
    return copy;
}

Object item_by_buffer(Elaborator *e, Object list, Object index) {
    bool is_held = list.kind == VALUE_LIST && list.list->count && is_number(list.list->items[0]) &&
                   !e->library_call && !is_frozen(e, list) && !is_in_short_loops(e, list) &&
                   hold_in_buffer(e, list, NO_VALUE, NULL);
    return is_held ? buffered_item(e, list, index) : NO_VALUE;
}

// ---- Lists that a loop carries as arrays ----

bool holds_elements(Object value) {
    const ItemForm *form = is_buffered(value) ? &buffer_of(value)->form : NULL;
    return form && form->kind == VALUE_ARRAY && holds_scalars(form) && !is_table_row(value);
}

bool has_elements_like(Elaborator *e, Object list, Object model) {
    const Column *wanted = buffer_of(model)->form.columns.items;
    Object own = {.kind = VALUE_ARRAY, .type = wanted->type, .weak = wanted->weak};
    if (is_buffered(list))
        return holds_elements(list) && index_is_size(e, buffered_length(e, list), &(Size){0}) &&
               has_weak_items(list) == wanted->weak &&
               buffer_of(list)->form.columns.items[0].type == wanted->type;
    bool fits = list.kind == VALUE_LIST;
    for (uint32_t i = 0; fits && i < list.list->count; i++) {
        Object item = list.list->items[i];
        fits = is_number(item) && !shape_of(e, item).rank &&
               (item.weak ? result_type((Object[]){own, item}, 2) == own.type
                          : item.type == own.type && !own.weak);
    }
    return fits;
}

Type element_type(Object list) {
    return buffer_of(list)->form.columns.items[0].type;
}

// ---- Tables ----

bool is_table_row(Object value) {
    return is_buffered(value) && own_buffer(value)->table;
}

Object table_row(Elaborator *e, Object rows, Object index) {
    if (!rows.list->count || e->library_call ||
        (!is_table_row(rows.list->items[0]) &&
         (is_in_short_loops(e, rows) || !hold_as_table(e, rows))))
        return NO_VALUE;
    Object first = rows.list->items[0], numbers = sequence_new(e, VALUE_TUPLE);
    ListBuffer *table = buffer_of(first);
    Shape shape = graph_node(e->graph, table->form.columns.items[0].storage->node)->shape;
    bool in_order = size_is(e->sizes, shape.dims[0], rows.list->count);
    for (uint32_t i = 0; i < rows.list->count; i++) {
        if (buffer_of(rows.list->items[i]) != table)
            return NO_VALUE;
        Object number = own_buffer(rows.list->items[i])->row;
        in_order &= number.kind == VALUE_LITERAL && number.integer == i;
    }
    for (uint32_t i = 0; !in_order && i < rows.list->count; i++)
        sequence_add(e, numbers, own_buffer(rows.list->items[i])->row);
    Object row = weak_value(e, index_node(e, index, "a list's index"));
    row = in_order ? row : index_value(e, numbers, row);
    return list_of_buffer(e, (ListBuffer){.table = table, .row = row}, blame_of(first));
}

// ---- Changing ----

bool store_in_buffer(Elaborator *e, Object list, Object index, Object item) {
    bool is_scalars = is_given(item);
    List parts = is_buffered(item) || !is_scalars ? (List){0} : parts_of_item(e, item);
    vec_each (part, &parts)
        is_scalars &= is_number(*part) && !shape_of(e, *part).rank;
    if (!is_buffered(list) && (e->library_call || is_in_short_loops(e, list)))
        return false;
    if (!is_scalars || !parts.count || !may_hold(e, list, item) ||
        !hold_in_buffer(e, list, item, NULL))
        return false;
    index = weak_value(e, index_node(e, index, "a list's index"));
    for (uint32_t i = 0; i < parts.count && !stopped(e); i++) {
        const Column *column = &buffer_of(list)->form.columns.items[i];
        Object place = index_target(e, items_in(e, list, column->storage), index);
        if (!stopped(e))
            store_in_view(e, place, parts.items[i]);
    }
    freeze(e, item, blame_of(list));
    return true;
}

// Moves one of the list's ends, on the present path alone.
static void move_end(Elaborator *e, Storage *end, NodeId place) {
    NodeId taken = end->birth < e->path.boundary ? e->path.predicate : NO_NODE;
    set_contents(e, end, taken ? graph_apply(e->graph, OP_SELECT, taken, place, end->node) : place);
}

// From here on, the appends only bound the list's length.
static void forget_length(Elaborator *e, Object list) {
    vec_push(e->arena, &e->appends, (Append){list.list, SIZE_ZERO, SIZE_ZERO, true});
}

static bool may_shorten(Elaborator *e, Object list) {
    return !is_table_row(list) && (is_buffered(list) || !is_in_short_loops(e, list)) &&
           hold_in_buffer(e, list, NO_VALUE, NULL);
}

// Taking the first or the last item moves no other, so a queue and a stack cost a step each.
bool delete_from_buffer(Elaborator *e, Object list, Object index) {
    if (!may_shorten(e, list))
        return false;
    ListBuffer *buffer = buffer_of(list);
    NodeId given = index_node(e, index, "a list's index"), length = buffered_length(e, list);
    bool is_first = given == index_constant(e, 0), is_last = given == index_constant(e, -1);
    if (!is_first && !is_last && !holds_scalars(&buffer->form))
        return false;
    AxisPart part = computed_position(e, weak_value(e, given), length, buffer->room);
    NodeId at = part.offset ? part.offset : graph_size(e->graph, part.start);
    for (uint32_t i = 0; !is_first && !is_last && i < buffer->form.columns.count; i++) {
        Object items = items_in(e, list, buffer->form.columns.items[i].storage);
        Object later = slice_value(e, weak_value(e, index_offset(e, at, 1)), NO_VALUE, NO_VALUE);
        Object earlier = slice_value(e, weak_value(e, at), integer_value(-1), NO_VALUE);
        if (!stopped(e))
            store_in_view(e, index_target(e, items, earlier), index_value(e, items, later));
    }
    // After a failed check the loop runs on, and the ends must not cross.
    NodeId first = buffer->first.node, count = buffer->count.node;
    if (is_first)
        move_end(e, &buffer->first, index_min(e, index_offset(e, first, 1), count));
    else
        move_end(e, &buffer->count, index_max(e, index_offset(e, count, -1), first));
    forget_length(e, list);
    return true;
}

bool clear_buffer(Elaborator *e, Object list) {
    if (!may_shorten(e, list))
        return false;
    move_end(e, &buffer_of(list)->first, index_constant(e, 0));
    move_end(e, &buffer_of(list)->count, index_constant(e, 0));
    forget_length(e, list);
    return true;
}

bool reorder_buffer(Elaborator *e, Object list, Object index) {
    if (!holds_scalars(&buffer_of(list)->form) || !may_change(e, list))
        return false;
    vec_each (column, &buffer_of(list)->form.columns) {
        Object items = items_in(e, list, column->storage);
        if (!stopped(e))
            store_in_view(e, items, index_value(e, items, index));
    }
    return true;
}
