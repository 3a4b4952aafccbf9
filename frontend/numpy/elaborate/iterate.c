// What a loop can go over. range, enumerate, zip and reversed make no items until they are asked
// for one, so a loop over them may have any length, and reads each row as it is at that moment.
// So does a generator of one clause. All of these are read by position. An iterator that a program
// holds wraps one of them, and has a place for what is left of it, so that it gives each item once.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/trail.h"
#include "frontend/numpy/elaborate/view.h"

Object iterator_value(Elaborator *e, const Iterator *iterator) {
    const Iterator *copy = arena_copy(e->arena, iterator, sizeof *iterator);
    return copy && !stopped(e) ? (Object){.kind = VALUE_ITERATOR, .iterator = copy} : NO_VALUE;
}

static bool is_iterator(Object value, IteratorKind kind) {
    return value.kind == VALUE_ITERATOR && value.iterator->kind == kind;
}

static int64_t pinned_count(Elaborator *e, Object iterable) {
    int64_t count =
        as_integer(e, weak_value(e, iterable_count(e, iterable)), "the number of these items");
    return count > 0 && spend_steps(e, count) ? count : 0;
}

// ---- Comprehensions and generators ----

// Adds to `items` what the comprehension makes of its source's `count` items from `first` on.
static void run_comprehension(Elaborator *e, const Iterator *generator, Object first, int64_t count,
                              List *items) {
    const Expressions *parts = &generator->generator.definition->items;
    Scope *outer = e->scope, *own = scope_new(e, generator->generator.scope);
    const char *library_call = e->library_call;
    if (!own)
        return;
    own->is_comprehension = true;
    e->scope = own;
    if (!library_call || !generator->generator.library_call)
        e->library_call = generator->generator.library_call;
    for (int64_t i = 0; i < count && !stopped(e); i++) {
        Object position = i ? binary(e, OP_ADD, first, integer_value(i)) : first;
        assign(e, parts->items[1], iterable_item(e, generator->sources.items[0], position));
        if (parts->count == 3 || as_condition(e, evaluate(e, parts->items[3])))
            evaluate_item(e, parts->items[0], items);
    }
    e->scope = outer;
    e->library_call = library_call;
}

static Object run_whole(Elaborator *e, const Iterator *generator, ValueKind kind) {
    Object sequence = sequence_new(e, kind);
    int64_t count = stopped(e) ? 0 : pinned_count(e, generator->sources.items[0]);
    if (count)
        run_comprehension(e, generator, integer_value(0), count, sequence.list);
    return sequence;
}

// A long comprehension is a loop like any other, and so is one whose filter may be computed.
static bool runs_as_loop(Elaborator *e, const Expression *comprehension, Object source,
                         NodeId count) {
    enum { MOST_LISTED = 64 };
    Size size;
    if (e->library_call || !comprehension->body.count)
        return false;
    return comprehension->items.count > 3 ||
           comprehension->items.items[0]->kind == EXPRESSION_STAR ||
           (!needs_position(source) &&
            !(index_is_size(e, count, &size) && size_at_most(e->sizes, size, MOST_LISTED)));
}

// A comprehension's body is a loop that adds each item to the variable `so_far`.
static Object run_as_loop(Elaborator *e, const Expression *comprehension, Object source,
                          const char *so_far, Object first) {
    Scope *outer = e->scope, *own = scope_new(e, outer);
    if (!own)
        return NO_VALUE;
    own->is_comprehension = true;
    e->scope = own;
    set_variable(e, ITERABLE, source);
    set_variable(e, so_far, first);
    execute(e, &comprehension->body);
    Object result = stopped(e) ? NO_VALUE : read_name(e, so_far);
    e->scope = outer;
    return result;
}

// sum(a[k] for k in range(i)) is a loop like any other, so it may have any length.
Object sum_generator(Elaborator *e, const Expression *generator) {
    return run_as_loop(e, generator, NO_VALUE, SUM_SO_FAR, integer_value(0));
}

Object evaluate_comprehension(Elaborator *e, const Expression *expression) {
    Object iterable = evaluate_lazily(e, expression->items.items[2]),
           source = take_items(e, iterable);
    Iterator generator = {ITERATOR_GENERATOR, iterable_count(e, source),
                          .generator = {expression, e->scope, .library_call = e->library_call}};
    vec_push(e->arena, &generator.sources, source);
    if (expression->kind == EXPRESSION_GENERATOR)
        return single_use(e, iterator_value(e, &generator));
    Object list = runs_as_loop(e, expression, source, generator.count)
                      ? run_as_loop(e, expression, source, LIST_SO_FAR, sequence_new(e, VALUE_LIST))
                      : run_whole(e, &generator, VALUE_LIST);
    exhaust(e, iterable);
    return list;
}

// ---- Iterators that are used up ----

Object single_use(Elaborator *e, Object iterable) {
    Place rest = {arena_copy(e->arena, &iterable, sizeof iterable), e->clock};
    return iterator_value(e, &(Iterator){ITERATOR_ONCE, .rest = rest});
}

static bool is_empty(Object iterable) {
    return iterable.kind == VALUE_GENERATOR && !iterable.list->count;
}

static Object take_rest(Elaborator *e, Place place) {
    Object rest = *place.value;
    if (rest.kind == VALUE_VARYING) {
        refuse_varying(e, rest.blame,
                       "this iterator is partly used up, and mjit cannot tell how far");
        return advise(e, "make a list of it first");
    }
    if (!is_empty(rest))
        set_place(e, place, (Object){.kind = VALUE_VARYING});
    const Expression *generator =
        is_iterator(rest, ITERATOR_GENERATOR) ? rest.iterator->generator.definition : NULL;
    bool is_irregular = generator && (generator->items.count > 3 ||
                                      generator->items.items[0]->kind == EXPRESSION_STAR);
    return is_irregular ? run_whole(e, rest.iterator, VALUE_GENERATOR) : rest;
}

void exhaust(Elaborator *e, Object iterable) {
    if (is_iterator(iterable, ITERATOR_ONCE) && !is_empty(*iterable.iterator->rest.value))
        set_place(e, iterable.iterator->rest, sequence_new(e, VALUE_GENERATOR));
}

static Object view_of_dict(Elaborator *e, const Iterator *view) {
    List keys = dict_keys(e, view->sources.items[0]),
         values = dict_values(e, view->sources.items[0]);
    for (uint32_t i = 0; view->kind == ITERATOR_ITEMS && i < values.count; i++)
        values.items[i] =
            sequence_of(e, VALUE_TUPLE, (List){(Object[]){keys.items[i], values.items[i]}, 2});
    return sequence_of(e, VALUE_GENERATOR, values);
}

Object take_items(Elaborator *e, Object iterable) {
    iterable = iterable.kind == VALUE_OPTIONAL ? require_present(e, iterable) : iterable;
    if (is_buffered(iterable)) {
        Iterator items = {ITERATOR_BUFFERED, buffered_length(e, iterable)};
        vec_push(e->arena, &items.sources, iterable);
        return iterator_value(e, &items);
    }
    if (is_keyed(iterable) || is_text(iterable))
        return sequence_of(e, VALUE_GENERATOR,
                           is_text(iterable) ? characters_of(e, iterable) : dict_keys(e, iterable));
    if (is_iterator(iterable, ITERATOR_VALUES) || is_iterator(iterable, ITERATOR_ITEMS))
        return view_of_dict(e, iterable.iterator);
    return is_iterator(iterable, ITERATOR_ONCE) ? take_rest(e, iterable.iterator->rest) : iterable;
}

bool next_item(Elaborator *e, Object iterator, Object *item) {
    if (!is_iterator(iterator, ITERATOR_ONCE))
        refuse(e, "type-mismatch", "next() takes an iterator, and this is %s",
               describe(e, iterator));
    Object source = take_items(e, iterator);
    NodeId count = iterable_count(e, source);
    if (stopped(e) || !as_condition(e, binary(e, OP_LT, integer_value(0), weak_value(e, count)))) {
        exhaust(e, iterator);
        return false;
    }
    *item = iterable_item(e, source, integer_value(0));
    Iterator rest = {ITERATOR_REST, .start = integer_value(0)};
    if (is_iterator(source, ITERATOR_REST))
        rest = *source.iterator;
    else
        vec_push(e->arena, &rest.sources, source);
    rest.count = index_offset(e, count, -1);
    rest.start.integer++;
    set_place(e, iterator.iterator->rest, iterator_value(e, &rest));
    return !stopped(e);
}

// ---- Reading by position ----

NodeId iterable_count(Elaborator *e, Object iterable) {
    if (iterable.kind == VALUE_ITERATOR)
        return iterable.iterator->count;
    if (is_sequence(iterable))
        return index_constant(e, iterable.list->count);
    if (shape_of(e, iterable).rank == 0)
        refuse(e, "type-mismatch", "expected a sequence or an array with axes, but this is %s",
               describe(e, iterable));
    return axis_length(e, iterable, 0);
}

bool needs_position(Object iterable) {
    if (is_iterator(iterable, ITERATOR_BUFFERED))
        return false;
    if (iterable.kind == VALUE_ITERATOR)
        vec_each (source, &iterable.iterator->sources)
            if (needs_position(*source))
                return true;
    return is_sequence(iterable);
}

static Object range_item(Elaborator *e, const Iterator *range, Object position) {
    if (position.kind == VALUE_LITERAL && is_weak_integer(range->start) &&
        range->step.kind == VALUE_LITERAL)
        return binary(e, OP_ADD, range->start,
                      integer_value(position.integer * range->step.integer));
    NodeId at = index_node(e, position, "a position"), step = index_node(e, range->step, "a step");
    Object item = weak_value(e, index_sum(e, index_node(e, range->start, "a start"), 1,
                                          apply_to_nodes(e, OP_MUL, at, step)));
    item.exact = item.kind == VALUE_ARRAY && is_exact(range->start) && is_exact(range->step);
    return item;
}

Object iterable_item(Elaborator *e, Object iterable, Object position) {
    if (iterable.kind != VALUE_ITERATOR)
        return with_storage(e, index_value(e, iterable, position));
    const Iterator *iterator = iterable.iterator;
    if (iterator->kind == ITERATOR_RANGE)
        return range_item(e, iterator, position);
    if (iterator->kind == ITERATOR_BUFFERED)
        return with_storage(e, buffered_item(e, iterator->sources.items[0], position));
    if (iterator->kind == ITERATOR_REST)
        return iterable_item(e, iterator->sources.items[0],
                             binary(e, OP_ADD, position, iterator->start));
    if (iterator->kind == ITERATOR_GENERATOR) {
        List items = {0};
        if (descend(e)) {
            run_comprehension(e, iterator, position, 1, &items);
            e->depth--;
        }
        return items.count ? items.items[0] : NO_VALUE;
    }
    if (iterator->kind == ITERATOR_REVERSED) {
        Object mirrored = weak_value(e, index_sum(e, index_offset(e, iterator->count, -1), -1,
                                                  index_node(e, position, "a position")));
        return iterable_item(e, iterator->sources.items[0], mirrored);
    }
    Object tuple = sequence_new(e, VALUE_TUPLE);
    if (iterator->kind == ITERATOR_ENUMERATE)
        sequence_add(e, tuple, range_item(e, iterator, position));
    if (!spend_steps(e, 8) || !descend(e))
        return NO_VALUE;
    vec_each (source, &iterator->sources)
        sequence_add(e, tuple, iterable_item(e, *source, position));
    e->depth--;
    return tuple;
}

List items_of(Elaborator *e, Object value) {
    Object source = take_items(e, value);
    List items = is_sequence(source) ? *source.list : (List){0};
    int64_t count = is_sequence(source) ? 0 : pinned_count(e, source);
    for (int64_t i = 0; i < count && spend_steps(e, 1); i++) {
        Object item = iterable_item(e, source, integer_value(i));
        vec_push(e->arena, &items, item);
    }
    exhaust(e, value);
    return items;
}

Object listed(Elaborator *e, Object value) {
    if (value.kind == VALUE_OPTIONAL)
        value = require_present(e, value);
    if (is_buffered(value))
        return unbuffered(e, value);
    if (value.kind != VALUE_ITERATOR)
        return value;
    List items = items_of(e, value);
    Object sequence =
        sequence_new(e, value.iterator->kind == ITERATOR_RANGE ? VALUE_RANGE : VALUE_GENERATOR);
    if (is_given(sequence))
        *sequence.list = items;
    return sequence;
}

Object as_argument(Elaborator *e, Object value) {
    return is_buffered(value) ? buffered_array(e, value) : listed(e, value);
}

Object storable(Elaborator *e, Object value) {
    return is_iterator(value, ITERATOR_RANGE) ? listed(e, value) : with_storage(e, value);
}
