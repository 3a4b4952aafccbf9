// Making lists buffered, finding room in them, and appending to them.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/list_buffer.h"
#include "frontend/numpy/elaborate/partner.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

enum {
    MOST_UNROLLED = 32, // steps of a loop that keeps its lists plain by being unrolled
    MOST_PARTS = 16,
    // The room of a list whose count has no bound, or a bound that it may stay far below.
    MOST_ITEMS = 1 << 20,
    MOST_ELEMENTS = 1 << 24
};

typedef struct RoomRequest {
    Object list;
    ItemForm form;
    Size room;
    bool is_for_table; // the list's items are to become its rows
} RoomRequest;

static uint32_t birth_of(Object list) {
    return is_table_row(list) ? buffer_of(list)->count.birth : list.birth;
}

bool is_outside_loop(const Elaborator *e, Object list) {
    return e->counter && birth_of(list) < e->counter->birth;
}

// ---- The form of the items ----

List parts_of_item(Elaborator *e, Object item) {
    if (is_buffered(item))
        return items_or_one(e, buffered_array(e, item));
    return item.kind == VALUE_TUPLE || item.kind == VALUE_LIST ? *item.list : items_or_one(e, item);
}

typedef enum Fitting { FITS, FITS_IF_WIDENED, DOES_NOT_FIT } Fitting;

// As in a branch, one of Python's numbers takes the type of the others.
static Fitting fit_column(Elaborator *e, Column *column, Object part) {
    Shape shape = shape_of(e, part);
    Object own = {.kind = VALUE_ARRAY, .type = column->type, .weak = column->weak};
    Type type = result_type((Object[]){own, part}, 2);
    if (!shape_equal(e->sizes, &shape, &column->shape))
        return DOES_NOT_FIT;
    bool loses_exactness = column->exact && !is_exact(part);
    column->exact &= !loses_exactness;
    if (type == column->type && (part.weak || (part.type == type && !column->weak)))
        return loses_exactness ? FITS_IF_WIDENED : FITS;
    if (!column->weak || type != part.type)
        return DOES_NOT_FIT;
    *column = (Column){type, part.weak, column->exact, shape, column->storage};
    return FITS_IF_WIDENED;
}

static Fitting fit_item(Elaborator *e, ItemForm *form, Object item) {
    List parts = parts_of_item(e, item);
    bool is_first = !form->columns.count, is_row = is_buffered(item);
    ValueKind kind = is_number(item) || is_row ? VALUE_ARRAY : item.kind;
    if (is_row ? buffer_of(item)->form.kind != VALUE_ARRAY || buffer_of(item)->form.of_rows ||
                     is_table_row(item) || !(is_first || form->of_rows)
               : form->of_rows)
        return DOES_NOT_FIT;
    form->of_rows = is_row;
    form->has_weak_elements = is_row && has_weak_items(item);
    if ((kind != VALUE_ARRAY && kind != VALUE_TUPLE && kind != VALUE_LIST) || !parts.count ||
        parts.count > MOST_PARTS ||
        (!is_first && (kind != form->kind || parts.count != form->columns.count)))
        return DOES_NOT_FIT;
    form->kind = kind;
    Fitting worst = is_first ? FITS_IF_WIDENED : FITS;
    for (uint32_t i = 0; i < parts.count && !stopped(e); i++) {
        Object part = parts.items[i];
        if (!is_number(part) || has_lengths(part) || !is_readable(part) ||
            shape_of(e, part).rank >= MJIT_MAX_RANK - 1)
            return DOES_NOT_FIT;
        if (is_first && !vec_push(e->arena, &form->columns,
                                  (Column){part.type, part.weak, true, shape_of(e, part)}))
            break;
        Fitting fitting = fit_column(e, &form->columns.items[i], part);
        worst = fitting > worst ? fitting : worst;
    }
    return stopped(e) ? DOES_NOT_FIT : worst;
}

// Widens the form to take the items of a plain list. What a loop or a branch has assigned to one
// could not be taken back once the list is buffered.
static bool fit_plain_items(Elaborator *e, ItemForm *form, Object list) {
    vec_each (change, &e->trail)
        if (change->place.birth == list.birth && !is_outside_loop(e, list) &&
            owns_place(list, change->place.value))
            return false;
    vec_each (own, list.list)
        if ((own == list.list->items || !same_value(own[-1], *own)) &&
            fit_item(e, form, *own) == DOES_NOT_FIT)
            return false;
    return true;
}

// The form that the list needs to take the item too, if one is given.
static Fitting find_form(Elaborator *e, Object list, Object item, ItemForm *form) {
    const ListBuffer *buffer = buffer_of(list);
    if (buffer) {
        *form = (ItemForm){buffer->form.kind, .of_rows = buffer->form.of_rows,
                           .has_weak_elements = buffer->form.has_weak_elements};
        vec_each (column, &buffer->form.columns)
            vec_push(e->arena, &form->columns, *column);
    } else if (!fit_plain_items(e, form, list)) {
        return DOES_NOT_FIT;
    }
    Fitting fitting = is_given(item)        ? fit_item(e, form, item)
                      : form->columns.count ? FITS
                                            : DOES_NOT_FIT;
    return fitting == FITS && !buffer ? FITS_IF_WIDENED : fitting;
}

// The length of a list that could be a row of a table, or else NO_NODE.
static NodeId fit_row(Elaborator *e, ItemForm *form, Object row) {
    if (row.kind != VALUE_LIST || is_table_row(row) || is_frozen(e, row))
        return NO_NODE;
    if (!is_buffered(row))
        return fit_plain_items(e, form, row) ? index_constant(e, row.list->count) : NO_NODE;
    NodeId length = buffered_length(e, row);
    bool fits = graph_node(e->graph, length)->op == OP_CONSTANT && length != index_constant(e, 0) &&
                fit_item(e, form, buffered_item(e, row, integer_value(0))) != DOES_NOT_FIT;
    return fits ? length : NO_NODE;
}

// A table's rows are lists of scalars, of one length, and all on one side of each loop.
static bool find_table_form(Elaborator *e, RoomRequest *request) {
    const ItemForm *form = &request->form;
    NodeId common = NO_NODE;
    vec_each (row, request->list.list) {
        NodeId length = fit_row(e, &request->form, *row);
        if (!length || (common && length != common) ||
            is_outside_loop(e, *row) != is_outside_loop(e, request->list))
            return false;
        common = length;
    }
    return form->kind == VALUE_ARRAY && !form->of_rows && !form->columns.items[0].shape.rank &&
           index_is_size(e, common, &request->room);
}

// ---- Counting ----

static Append present_append(Elaborator *e, Object list) {
    Append append = {list.list, SIZE_ONE, SIZE_ONE, true, !e->path.predicate};
    for (const Counter *counter = e->counter; counter && list.birth < counter->birth;
         counter = counter->outer) {
        Size last = SIZE_ZERO;
        append.has_bound &=
            counter->last && index_bound(e, counter->last, true, &last) &&
            size_at_most(e->sizes, last,
                         (INT64_C(1) << 48) / (size_peek(e->sizes, append.most) + 1));
        if (append.has_bound)
            append.most = size_mul(e->sizes, append.most,
                                   size_max(e->sizes, size_offset(e->sizes, last, 1), SIZE_ONE));
    }
    return append;
}

static void add_up(Elaborator *e, Append *total, const Append *append) {
    *total = (Append){total->list, size_add(e->sizes, total->most, append->most),
                      size_add(e->sizes, total->times, append->times),
                      total->has_bound && append->has_bound, total->is_exact && append->is_exact};
}

Append total_appends(Elaborator *e, Object list) {
    const ListBuffer *buffer = buffer_of(list);
    Size before = size_constant(e->sizes, buffer ? buffer->plain.count : list.list->count);
    Append total = {list.list, before, before, true, true};
    for (uint32_t i = buffer ? buffer->first_append : e->appends.count; i < e->appends.count; i++)
        if (e->appends.items[i].list == list.list)
            add_up(e, &total, &e->appends.items[i]);
    spend_steps(e, e->appends.count / 16);
    return total;
}

void count_appends(Elaborator *e, uint32_t first, const Size *count) {
    for (uint32_t i = first; i < e->appends.count; i++) {
        Append *append = &e->appends.items[i];
        append->is_exact &= count && append->has_bound;
        if (append->is_exact)
            append->times = size_mul(e->sizes, append->times, *count);
    }
}

bool has_grown(const Elaborator *e, Object list, uint32_t first) {
    for (uint32_t i = first; list.kind == VALUE_LIST && i < e->appends.count; i++)
        if (e->appends.items[i].list == list.list)
            return true;
    return false;
}

// The room for all the appends, or else as much as memory may be spent on a guess.
static Size room_for(Elaborator *e, const ItemForm *form, const Append *total) {
    Size elements = SIZE_ONE;
    vec_each (column, &form->columns)
        elements = size_max(e->sizes, elements, shape_elements(e->sizes, &column->shape));
    Size guess = size_floor_div(e->sizes, size_constant(e->sizes, MOST_ELEMENTS), elements);
    guess = size_max(e->sizes, guess, size_constant(e->sizes, MOST_UNROLLED));
    if (!total->has_bound)
        return size_add(e->sizes, total->most,
                        size_min(e->sizes, guess, size_constant(e->sizes, MOST_ITEMS)));
    bool may_be_full = total->is_exact || size_less(e->sizes, total->most, guess);
    return may_be_full ? total->most : size_add(e->sizes, guess, total->times);
}

// ---- Making room ----

static Shape with_length(Elaborator *e, Shape shape, Size length) {
    shape_insert(e, &shape, 0, length);
    shape_within_limits(e, &shape);
    return shape;
}

// NumPy's list would hold the array itself, so a later write to it spoils the buffer's copy.
static NodeId row_from(Elaborator *e, const Column *column, Object part) {
    Shape shape = with_length(e, column->shape, SIZE_ONE);
    make_partners(e, column->storage, is_mutable(part) ? part.storage : NULL);
    return graph_reshape(e->graph, convert_value(e, part, column->type).node, &shape);
}

static NodeId joined(Elaborator *e, const NodeId *parts, uint32_t count) {
    return stopped(e) ? NO_NODE : count == 1 ? parts[0] : graph_concat(e->graph, parts, count, 0);
}

// Stacks rows of length 1. A run of equal ones, as in [0] * n, becomes one broadcast.
static NodeId stack_rows(Elaborator *e, NodeId *rows, uint32_t count) {
    uint32_t runs = 0;
    for (uint32_t start = 0, end = 0; start < count && !stopped(e); start = end) {
        while (end < count && rows[end] == rows[start])
            end++;
        Shape shape = graph_node(e->graph, rows[start])->shape;
        shape.dims[0] = size_constant(e->sizes, end - start);
        rows[runs++] = graph_broadcast(e->graph, rows[start], &shape);
    }
    return joined(e, rows, runs);
}

static NodeId plain_column(Elaborator *e, const List *items, const Column *column, uint32_t index) {
    NodeId *rows = arena_new(e->arena, NodeId, items->count);
    for (uint32_t i = 0; i < items->count && !stopped(e); i++)
        rows[i] = i && same_value(items->items[i - 1], items->items[i])
                      ? rows[i - 1]
                      : row_from(e, column, parts_of_item(e, items->items[i]).items[index]);
    return stack_rows(e, rows, items->count);
}

static void fill_column(Elaborator *e, Object list, Column *column, uint32_t index, Size room) {
    const ListBuffer *buffer = buffer_of(list);
    NodeId parts[2];
    uint32_t count = 0;
    Size filled_so_far = buffer ? buffer->room : size_constant(e->sizes, list.list->count);
    if (!buffer && (column->storage = arena_new(e->arena, Storage, 1)))
        *column->storage = (Storage){.birth = list.birth};
    if (stopped(e) || (buffer && !column->storage->node))
        return;
    if (buffer)
        parts[count++] = graph_cast(e->graph, column->storage->node, column->type);
    else if (list.list->count)
        parts[count++] = plain_column(e, list.list, column, index);
    Shape rest = with_length(e, column->shape, size_sub(e->sizes, room, filled_so_far));
    if (rest.dims[0] != SIZE_ZERO || !count)
        parts[count++] = filled(e, bool_value(false), column->type, &rest).node;
    column->storage->node = joined(e, parts, count);
}

Object list_of_buffer(Elaborator *e, ListBuffer buffer, const Statement *blame) {
    Object list = sequence_new(e, VALUE_LIST);
    sequence_add(e, list,
                 (Object){.kind = VALUE_VARYING,
                          .blame = blame,
                          .buffer = arena_copy(e->arena, &buffer, sizeof buffer)});
    return stopped(e) ? NO_VALUE : list;
}

static void become_buffered(Elaborator *e, Object list, ListBuffer buffer, const Statement *blame) {
    buffer.plain = *list.list;
    vec_each (item, list.list)
        freeze(e, *item, blame);
    Object made = list_of_buffer(e, buffer, blame);
    if (!stopped(e))
        *list.list = *made.list;
}

static ListBuffer buffer_holding(Elaborator *e, Object list) {
    return (ListBuffer){.first = {index_constant(e, 0), list.birth},
                        .count = {index_constant(e, list.list->count), list.birth},
                        .plain = *list.list,
                        .first_append = e->appends.count};
}

static void grant(Elaborator *e, RoomRequest request, const Statement *blame) {
    Object list = request.list;
    if (is_buffered(list) && !size_less(e->sizes, buffer_of(list)->room, request.room))
        request.room = buffer_of(list)->room;
    for (uint32_t i = 0; i < request.form.columns.count; i++)
        fill_column(e, list, &request.form.columns.items[i], i, request.room);
    if (!is_buffered(list))
        become_buffered(e, list, buffer_holding(e, list), blame);
    if (stopped(e))
        return;
    buffer_of(list)->form = request.form;
    buffer_of(list)->room = request.room;
}

// A list that stands twice among the rows, as in [[0] * m] * n, is one row of the table.
static void grant_table(Elaborator *e, RoomRequest request, const Statement *blame, List *changed) {
    const List *rows = request.list.list;
    Column *column = request.form.columns.items;
    ListBuffer *table = arena_new(e->arena, ListBuffer, 1);
    NodeId *nodes = arena_new(e->arena, NodeId, rows->count);
    column->storage = arena_new(e->arena, Storage, 1);
    if (stopped(e))
        return;
    Object oldest = rows->items[0];
    vec_each (row, rows)
        oldest = row->birth < oldest.birth ? *row : oldest;
    *table = (ListBuffer){request.form, request.room, .count.birth = oldest.birth};
    uint32_t count = 0;
    vec_each (row, rows) {
        if (is_table_row(*row) || !vec_push(e->arena, changed, *row) || stopped(e))
            continue;
        NodeId items = is_buffered(*row) ? array_from(e, *row, column->type).node
                                         : plain_column(e, row->list, column, 0);
        nodes[count] = graph_reshape(e->graph, items, &(Shape){2, {SIZE_ONE, table->room}});
        become_buffered(e, *row, (ListBuffer){.table = table, .row = integer_value(count++)},
                        blame);
    }
    *column->storage = (Storage){stack_rows(e, nodes, count), oldest.birth};
}

bool wants_room(const Elaborator *e) {
    return e->room_request && e->arena->error->status == MJIT_ERROR_PROGRAM;
}

bool make_room(Elaborator *e, const Statement *loop, List *lists) {
    if (!wants_room(e) || is_outside_loop(e, e->room_request->list))
        return false;
    RoomRequest request = *e->room_request;
    Object list = request.list;
    forget_refusal(e);
    // The request was made of the items as the loop's body had left them.
    if (request.is_for_table ? !find_table_form(e, &request)
                             : !is_buffered(list) && !fit_plain_items(e, &request.form, list)) {
        refuse_varying(e, NULL,
                       "this loop cannot change a list whose items differ in type or shape, or "
                       "were assigned in a branch or in a loop around it");
        return false;
    }
    if (times_blamed(e, loop) < 2)
        e->buffering_loop = loop;
    if (!request.is_for_table && !is_buffered(list))
        vec_push(e->arena, lists, list);
    if (request.is_for_table)
        grant_table(e, request, loop, lists);
    else
        grant(e, request, loop);
    return !stopped(e);
}

void restore_lists(List lists) {
    vec_each (list, &lists)
        if (is_buffered(*list))
            *list->list = own_buffer(*list)->plain;
}

static bool ask_for_room(Elaborator *e, RoomRequest request) {
    const Statement *blame = e->path.predicate ? loop_behind(e, e->path.predicate) : NULL;
    if (is_outside_loop(e, request.list)) {
        refuse_varying(e, NULL, "this list needs room");
        e->room_request = arena_copy(e->arena, &request, sizeof request);
    } else if (request.is_for_table) {
        grant_table(e, request, blame, &(List){0});
    } else {
        grant(e, request, blame);
    }
    return !stopped(e);
}

bool hold_in_buffer(Elaborator *e, Object list, Object item, const Append *append) {
    RoomRequest request = {list};
    Fitting fitting = may_change(e, list) ? find_form(e, list, item, &request.form) : DOES_NOT_FIT;
    if (fitting == DOES_NOT_FIT) {
        if (is_buffered(list))
            refuse_varying(e, blame_of(list),
                           "a list that a loop or a branch has changed takes only items of one "
                           "type and shape");
        return false;
    }
    Append total = total_appends(e, list);
    if (append)
        add_up(e, &total, append);
    request.room = append              ? room_for(e, &request.form, &total)
                   : is_buffered(list) ? buffer_of(list)->room
                                       : total.most;
    if (fitting == FITS && !size_less(e->sizes, buffer_of(list)->room, request.room))
        return true;
    // One branch is often followed by many more, in a loop that was unrolled.
    if (append && !is_outside_loop(e, list) && size_is_constant(e->sizes, request.room) &&
        size_peek(e->sizes, request.room) < MOST_ITEMS)
        request.room = size_scale(e->sizes, request.room, 2);
    return ask_for_room(e, request);
}

bool hold_as_table(Elaborator *e, Object rows) {
    RoomRequest request = {rows, .is_for_table = true};
    return find_table_form(e, &request) && ask_for_room(e, request);
}

static bool is_in_loops_within(Elaborator *e, Object list, int64_t most) {
    int64_t steps = 1;
    for (const Counter *counter = e->counter; counter && birth_of(list) < counter->birth;
         counter = counter->outer) {
        Size last;
        if (!counter->last || !index_is_size(e, counter->last, &last) ||
            !size_is_constant(e->sizes, last) || size_peek(e->sizes, last) >= most / steps)
            return false;
        steps *= size_peek(e->sizes, last) > 0 ? size_peek(e->sizes, last) + 1 : 1;
    }
    return is_outside_loop(e, list);
}

bool is_in_short_loops(Elaborator *e, Object list) {
    return is_in_loops_within(e, list, MOST_UNROLLED);
}

// An integer that may outgrow 64 bits stays exact if the loops around it can be unrolled.
bool may_hold(Elaborator *e, Object list, Object item) {
    enum { MOST_STEPS = 1024 };
    return !(item.exact && item.grows && is_in_loops_within(e, list, MOST_STEPS) &&
             unroll_if_short(e));
}

// ---- Appending ----

static bool is_better_unrolled(Elaborator *e) {
    Size last;
    return e->counter->last && index_is_size(e, e->counter->last, &last) &&
           size_is_constant(e->sizes, last) && size_peek(e->sizes, last) < MOST_UNROLLED;
}

static void write_item(Elaborator *e, Object list, Object item, bool surely_fits) {
    ListBuffer *buffer = buffer_of(list);
    NodeId room = graph_size(e->graph, buffer->room), count = buffer->count.node;
    NodeId fits = surely_fits ? NO_NODE : apply_to_nodes(e, OP_LT, count, room);
    if (fits)
        check_at_run_time(
            e, fits,
            (Complaint){"limit", "this list has no room for more than ", room, " items",
                        "write the loop over a range, or fill an array that is long enough"});
    NodeId happens = both_hold(e, e->path.predicate, fits), starts[MAX_RANK];
    starts[0] = apply_to_nodes(e, OP_MINIMUM, count, index_offset(e, room, -1));
    for (int axis = 1; axis < MAX_RANK; axis++)
        starts[axis] = index_constant(e, 0);
    List parts = parts_of_item(e, item);
    for (uint32_t i = 0; i < parts.count && !stopped(e); i++) {
        const Column *column = &buffer->form.columns.items[i];
        Shape shape = with_length(e, column->shape, SIZE_ONE);
        NodeId row = row_from(e, column, parts.items[i]), base = column->storage->node;
        NodeId mask = happens ? graph_broadcast(e->graph, happens, &shape) : NO_NODE;
        if (base)
            set_contents(e, column->storage,
                         graph_dynamic_update(e->graph, base, row, mask, starts));
    }
    freeze(e, item, blame_of(list));
    NodeId step = happens ? graph_cast(e->graph, happens, MJIT_I64) : index_constant(e, 1);
    set_contents(e, &buffer->count, apply_to_nodes(e, OP_ADD, count, step));
}

void append_item(Elaborator *e, Object list, Object item) {
    // The library's loops over lists are meant to be unrolled.
    bool stays_plain = !is_buffered(list) && (list.birth >= e->path.boundary || e->library_call ||
                                              (is_outside_loop(e, list) && is_better_unrolled(e)));
    Append own = stays_plain ? (Append){0} : present_append(e, list);
    if (is_table_row(list) || (is_buffered(list) && !is_given(item))) {
        refuse_varying(e, blame_of(list),
                       "a list that a loop or a branch has changed takes only items of one type "
                       "and shape, and a row of a table takes no more");
    } else if (!stays_plain && is_given(item) && may_hold(e, list, item) &&
               hold_in_buffer(e, list, item, &own)) {
        vec_push(e->arena, &e->appends, own);
        Append total = total_appends(e, list);
        write_item(e, list, item,
                   total.has_bound && !size_less(e->sizes, buffer_of(list)->room, total.most));
    } else if (!stopped(e) && may_resize(e, list)) {
        sequence_add(e, list, item);
    }
}
