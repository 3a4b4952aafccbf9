// NumPy's basic indexing, which makes views, and the indexing of sequences.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/computed_index.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/selection.h"

#include <inttypes.h>

// A selection whose view is still being put together.
typedef struct Selector {
    Object array;
    Window window;
    Lengths lengths; // of the view
    Selection selection;
} Selector;

static Size slice_bound(Elaborator *e, Object bound, Size length, bool backwards) {
    Sizes *sizes = e->sizes;
    Size at = as_size(e, bound, "a slice's bound");
    // A backward slice may stop just before the first element, and starts at the last at most.
    Size lowest = size_constant(sizes, -backwards),
         highest = size_offset(sizes, length, -backwards);
    if (!size_at_most(sizes, at, -1))
        return size_less(sizes, highest, at) ? highest : at;
    at = size_add(sizes, at, length);
    return size_less(sizes, at, lowest) ? lowest : at;
}

Size range_length(Elaborator *e, Size start, Size stop, int64_t step) {
    Sizes *sizes = e->sizes;
    Size distance = step < 0 ? size_sub(sizes, start, stop) : size_sub(sizes, stop, start);
    if (size_at_most(sizes, distance, 0))
        return SIZE_ZERO;
    Size stride = size_scale(sizes, size_constant(sizes, step), step < 0 ? -1 : 1);
    return size_settle(
        e->sizes,
        size_offset(sizes, size_floor_div(sizes, size_offset(sizes, distance, -1), stride), 1));
}

int64_t as_step(Elaborator *e, Object value) {
    int64_t step = is_given(value) ? as_integer(e, value, "a step") : 1;
    if (step == 0)
        refuse(e, "index", "a step cannot be 0");
    return step ? step : 1;
}

// Gives the slice's length, and sets the map's start and step.
static Size resolve_slice(Elaborator *e, Object slice, Size length, AxisMap *map) {
    if (slice.list->count != 3) {
        refuse(e, "syntax", "'*' cannot be used in a slice");
        return SIZE_ZERO;
    }
    const Object *parts = slice.list->items;
    int64_t step = as_step(e, parts[2]);
    bool backwards = step < 0;
    Size start = backwards ? size_offset(e->sizes, length, -1) : SIZE_ZERO;
    Size stop = backwards ? size_constant(e->sizes, -1) : length;
    if (is_given(parts[0]))
        start = slice_bound(e, parts[0], length, backwards);
    if (is_given(parts[1]))
        stop = slice_bound(e, parts[1], length, backwards);
    Size count = range_length(e, start, stop, step);
    map->start = count == SIZE_ZERO ? SIZE_ZERO : start;
    map->step = count == SIZE_ZERO || count == SIZE_ONE ? 1 : step;
    return count;
}

static Size resolve_position(Elaborator *e, Object index, Size length) {
    Size given = as_size(e, index, "an index");
    Size at = size_at_most(e->sizes, given, -1) ? size_add(e->sizes, given, length) : given;
    if (size_at_most(e->sizes, at, -1) || !size_less(e->sizes, at, length))
        refuse(e, "index", "index %" PRId64 " is out of range for a length of %" PRId64,
               size_peek(e->sizes, given), size_peek(e->sizes, length));
    return at;
}

static bool has_computed_bound(Elaborator *e, Object slice) {
    return slice.list->count == 3 &&
           (is_computed(e, slice.list->items[0]) || is_computed(e, slice.list->items[1]));
}

static AxisPart slice_part(Elaborator *e, Object array, int axis, Object slice) {
    Size extent = shape_of(e, array).dims[axis];
    if (has_computed_bound(e, slice) || (slice.list->count == 3 && lengths_of(array).along[axis]))
        return computed_slice(e, slice.list->items, axis_length(e, array, axis), extent);
    AxisMap map = {0};
    extent = resolve_slice(e, slice, extent, &map);
    return (AxisPart){.start = map.start, .step = map.step, .extent = extent};
}

// In an arm that may not be taken, even a literal index is an error only if it is reached.
static AxisPart position_part(Elaborator *e, Object array, int axis, Object index) {
    Size extent = shape_of(e, array).dims[axis];
    if (!index.weak)
        as_indices(e, index);
    if (index.kind == VALUE_ARRAY || lengths_of(array).along[axis] || e->path.predicate)
        return computed_position(e, index, axis_length(e, array, axis), extent);
    return (AxisPart){.start = resolve_position(e, index, extent), .step = 1};
}

// Anything but a slice or a scalar leaves the axis whole.
static void select_axis(Elaborator *e, Selector *selector, int axis, Object index) {
    Window *window = &selector->window;
    Object array = selector->array;
    int kept = window->shape.rank;
    bool drops = is_number(index) && !shape_of(e, index).rank;
    AxisPart part = {.step = 1,
                     .extent = shape_of(e, array).dims[axis],
                     .length = lengths_of(array).along[axis]};
    if (index.kind == VALUE_SLICE)
        part = slice_part(e, array, axis, index);
    else if (drops)
        part = position_part(e, array, axis, index);
    window->map[axis] = (AxisMap){drops ? NO_AXIS : kept, part.start, part.step};
    window->offsets[axis] = part.offset;
    window->in_range = both_hold(e, window->in_range, part.in_range);
    window->overruns |= part.offset && part.length;
    selector->lengths.along[kept] = part.length;
    if (!drops)
        shape_insert(e, &window->shape, kept, part.extent);
}

// The items of an index, with each list of bools made a mask.
static List index_items(Elaborator *e, Object index) {
    List given = index.kind == VALUE_TUPLE ? *index.list : (List){&index, 1}, items = {0};
    vec_each (item, &given) {
        Object array = is_sequence(*item) ? as_any_array(e, *item) : *item;
        vec_push(e->arena, &items, is_mask(array) ? as_any_array(e, array) : *item);
    }
    return items;
}

// How many of the array's axes an item other than ... takes.
static int axes_taken(const Elaborator *e, Object item) {
    return is_mask(item) ? shape_of(e, item).rank : is_given(item);
}

// How many axes a ... stands for.
static int count_unindexed(Elaborator *e, List items, Object array) {
    int left = shape_of(e, array).rank, ellipses = 0;
    vec_each (item, &items) {
        ellipses += item->kind == VALUE_ELLIPSIS;
        left -= item->kind == VALUE_ELLIPSIS ? 0 : axes_taken(e, *item);
    }
    if (ellipses > 1)
        refuse(e, "index", "an index may have only one '...'");
    if (left < 0)
        refuse(e, "index", "too many indices for %s", describe(e, array));
    return left;
}

// Gives how many axes it took. A bool scalar is a mask on a new axis, as None makes one.
static int select_item(Elaborator *e, Selector *selector, int axis, Object item) {
    Shape *shape = &selector->window.shape;
    int taken = axes_taken(e, item);
    bool is_basic = !is_mask(item) && (!is_given(item) || item.kind == VALUE_SLICE ||
                                       (is_number(item) && !shape_of(e, item).rank));
    if (!is_basic) {
        selector->selection.picks[shape->rank] = taken ? item : insert_axes(e, item, 1);
        selector->selection.pick_count++;
    }
    if (!taken)
        shape_insert(e, shape, shape->rank, SIZE_ONE);
    for (int i = 0; i < taken && !stopped(e); i++)
        select_axis(e, selector, axis + i, item);
    return taken;
}

Selection select_part(Elaborator *e, Object array, Object index) {
    Selector selector = {array};
    List items = index_items(e, index);
    int axis = 0, unindexed = count_unindexed(e, items, array), runs = 0;
    bool in_run = false, has_ellipsis = false;
    for (uint32_t i = 0; i < items.count && !stopped(e); i++) {
        Object item = items.items[i];
        // Indices that stand together put their axes in their place; separated ones put them first.
        bool picks = is_number(item) || is_sequence(item);
        if (picks && !in_run)
            selector.selection.picked_at = runs++ ? 0 : selector.window.shape.rank;
        in_run = picks;
        has_ellipsis |= item.kind == VALUE_ELLIPSIS;
        if (item.kind != VALUE_ELLIPSIS)
            axis += select_item(e, &selector, axis, item);
        for (; item.kind == VALUE_ELLIPSIS && unindexed > 0; unindexed--)
            select_axis(e, &selector, axis++, NO_VALUE);
    }
    for (; unindexed > 0 && !stopped(e); unindexed--)
        select_axis(e, &selector, axis++, NO_VALUE);
    selector.selection.view = with_lengths(
        e, view_window(e, without_lengths(array), &selector.window), &selector.lengths);
    if (has_ellipsis)
        selector.selection.view = kept_as_view(e, selector.selection.view);
    return selector.selection;
}

Object *sequence_item(Elaborator *e, Object sequence, Object index) {
    Size at = resolve_position(e, index, size_constant(e->sizes, sequence.list->count));
    return stopped(e) ? NULL : &sequence.list->items[size_pin(e->sizes, at)];
}

// Scalars of one type, which a computed index can pick from as it would from an array.
static bool is_table(Elaborator *e, const List *items) {
    vec_each (item, items)
        if (!is_number(*item) || shape_of(e, *item).rank || item->type != items->items[0].type ||
            item->weak != items->items[0].weak ||
            (item->kind == VALUE_LITERAL && weak_integer_excess(e, *item, MJIT_I64)))
            return false;
    return items->count > 0;
}

static Object look_up(Elaborator *e, Object table, Object index) {
    Object item = index_value(e, array_from(e, table, MJIT_NO_TYPE), weaken(e, index));
    if (!table.list->items[0].weak || stopped(e))
        return item;
    item = weaken(e, item);
    item.exact = index.exact && is_exact(table.list->items[0]);
    return item;
}

static Object field_of(Elaborator *e, const List *records, uint32_t field) {
    Object values = sequence_new(e, VALUE_TUPLE);
    vec_each (record, records)
        sequence_add(e, values, record->list->items[field]);
    return values;
}

// Tuples of one length, each of whose fields a computed index can pick from.
static bool holds_records(Elaborator *e, const List *items) {
    vec_each (item, items)
        if (item->kind != VALUE_TUPLE || item->list->count != items->items[0].list->count)
            return false;
    for (uint32_t field = 0; items->count && field < items->items[0].list->count; field++) {
        Object values = field_of(e, items, field);
        if (stopped(e) || !is_table(e, values.list))
            return false;
    }
    return items->count && items->items[0].list->count;
}

static Object look_up_record(Elaborator *e, const List *records, Object index) {
    Object record = sequence_new(e, VALUE_TUPLE);
    for (uint32_t field = 0; field < records->items[0].list->count && !stopped(e); field++)
        sequence_add(e, record, index_value(e, field_of(e, records, field), index));
    return record;
}

// None, without an error, if the index must be known after all.
static Object computed_item(Elaborator *e, Object sequence, Object index) {
    enum { SHORT_LIST = 256 };
    bool is_long = sequence.list->count > SHORT_LIST && e->counter;
    if (!is_long && is_table(e, sequence.list))
        return look_up(e, sequence, index);
    if (holds_records(e, sequence.list))
        return look_up_record(e, sequence.list, index);
    Object item = table_row(e, sequence, index);
    item = is_given(item) || stopped(e) ? item : item_by_buffer(e, sequence, index);
    return !is_given(item) && !stopped(e) && is_table(e, sequence.list)
               ? look_up(e, sequence, index)
               : item;
}

static Object index_sequence(Elaborator *e, Object sequence, Object index) {
    Object picked = is_computed(e, index) && index.type != MJIT_BOOL
                        ? computed_item(e, sequence, index)
                        : NO_VALUE;
    if (is_given(picked) || stopped(e))
        return picked;
    if (index.kind != VALUE_SLICE) {
        Object *item = sequence_item(e, sequence, index);
        return item ? *item : NO_VALUE;
    }
    AxisMap map = {0};
    int64_t count = size_pin(
        e->sizes, resolve_slice(e, index, size_constant(e->sizes, sequence.list->count), &map));
    int64_t start = size_pin(e->sizes, map.start);
    Object result = sequence_new(e, sequence.kind);
    for (int64_t i = 0; i < count && !stopped(e); i++)
        sequence_add(e, result, sequence.list->items[start + i * map.step]);
    return result;
}

Object index_value(Elaborator *e, Object subject, Object index) {
    if (stopped(e))
        return NO_VALUE;
    if (is_sequence(subject))
        return index_sequence(e, subject, index);
    Selection selection = select_part(e, as_any_array(e, subject), index);
    return selection.pick_count && !stopped(e) ? read_picked(e, selection) : selection.view;
}

Object index_target(Elaborator *e, Object array, Object index) {
    if (array.kind != VALUE_ARRAY || array.weak)
        return refuse(e, "type-mismatch", "%s has no elements to assign to", describe(e, array));
    Selection selection = select_part(e, array, index);
    return selection.pick_count ? NO_VALUE : selection.view;
}

// Beside more than one other item, an array of indices could move its axis to the front.
Object with_steps_spelled_out(Elaborator *e, Object array, Object index) {
    List given = index.kind == VALUE_TUPLE ? *index.list : (List){&index, 1};
    Object items[2];
    int stepped = NO_AXIS;
    if (given.count > COUNT_OF(items) || (int)given.count > shape_of(e, array).rank)
        return index;
    for (int axis = 0; axis < (int)given.count; axis++) {
        Object item = items[axis] = given.items[axis];
        bool is_slice = item.kind == VALUE_SLICE && item.list->count == 3;
        if (is_slice && is_computed(e, item.list->items[2]) && stepped == NO_AXIS)
            stepped = axis;
        else if (!is_slice && (!is_number(item) || is_mask(item) || shape_of(e, item).rank))
            return index;
    }
    if (stepped == NO_AXIS)
        return index;
    items[stepped] =
        stepped_positions(e, items[stepped].list->items, axis_length(e, array, stepped),
                          shape_of(e, array).dims[stepped]);
    return sequence_of(e, VALUE_TUPLE, (List){items, given.count});
}

NodeId fit_patch(Elaborator *e, Object *target, Object patch) {
    Type type = target->type;
    int rank = shape_of(e, *target).rank;
    patch = is_sequence(patch) ? array_from(e, patch, type) : patch;
    if (is_number(patch) && type_is(patch.type, KIND_COMPLEX) && !type_is(type, KIND_COMPLEX)) {
        refuse(e, "type-mismatch", "%s cannot be stored in an array of %s", describe(e, patch),
               type_name(type));
        advise(e, "store its .real, or make the array complex");
    }
    // NumPy drops leading axes of length 1 from what is assigned.
    while (shape_of(e, patch).rank > rank && shape_of(e, patch).dims[0] == SIZE_ONE)
        patch = index_value(e, patch, integer_value(0));
    if (shape_of(e, patch).rank > rank)
        as_number(e, patch);
    patch = broadcast_computed(e, array_from(e, patch, type), *target);
    for (int axis = 0; axis < rank && !stopped(e); axis++)
        if (lengths_of(*target).along[axis])
            *target = shortened(e, *target, axis, shape_of(e, patch).dims[axis]);
    return patch.node;
}

void store_in_view(Elaborator *e, Object view, Object patch) {
    NodeId node = fit_patch(e, &view, patch);
    if (!stopped(e))
        write_array(e, view, node);
}
