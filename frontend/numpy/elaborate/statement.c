// Runs statements.
#include "frontend/numpy/builtin/builtin.h"
#include "frontend/numpy/elaborate/affine.h"
#include "frontend/numpy/elaborate/branch.h"
#include "frontend/numpy/elaborate/buffered_list.h"
#include "frontend/numpy/elaborate/container.h"
#include "frontend/numpy/elaborate/lengths.h"
#include "frontend/numpy/elaborate/text.h"
#include "frontend/numpy/elaborate/view.h"

#include <string.h>

// The items that a starred target takes become one list.
static List gather_starred(Elaborator *e, const Expressions *targets, List items) {
    if (items.count + 1 < targets->count)
        return items;
    List grouped = {0};
    uint32_t next = 0, spare = items.count + 1 - targets->count;
    vec_each (target, targets) {
        bool starred = (*target)->kind == EXPRESSION_STAR;
        Object value = starred ? sequence_new(e, VALUE_LIST) : items.items[next++];
        for (; starred && spare; spare--)
            sequence_add(e, value, items.items[next++]);
        vec_push(e->arena, &grouped, value);
    }
    return grouped;
}

// The names say how long an array of a computed length must be.
static List rows_for_names(Elaborator *e, Object array, uint32_t count) {
    List rows = {0};
    check_at_run_time(
        e, apply_to_nodes(e, OP_EQ, axis_length(e, array, 0), index_constant(e, count)),
        (Complaint){"shape-mismatch", "the names to unpack into are not as many as the values: ",
                    axis_length(e, array, 0)});
    for (uint32_t i = 0; i < count && spend_steps(e, 1); i++) {
        Object row = index_along(e, array, 0, integer_value(i));
        vec_push(e->arena, &rows, row);
    }
    return rows;
}

static void unpack(Elaborator *e, const Expression *targets, Object value) {
    uint32_t stars = 0;
    vec_each (target, &targets->items)
        stars += (*target)->kind == EXPRESSION_STAR;
    List items = !stars && lengths_of(value).along[0]
                     ? rows_for_names(e, value, targets->items.count)
                     : items_of(e, value);
    if (stars > 1)
        refuse(e, "syntax", "only one name can be starred");
    else if (stars)
        items = gather_starred(e, &targets->items, items);
    if (items.count != targets->items.count)
        refuse(e, "shape-mismatch", "%u values cannot be unpacked into %u names", items.count,
               targets->items.count);
    for (uint32_t i = 0; i < items.count && !stopped(e); i++)
        assign(e, targets->items.items[i], items.items[i]);
}

// What `container[index]` names on the left of an assignment.
typedef struct Element {
    bool is_item; // of a list or a dict
    Object view;  // of an array
    Object array, index;
    const char *scalar; // the variable to rebind, if the array has no axes and so no storage
} Element;

static Object evaluate_container(Elaborator *e, const Expression *expression) {
    Object value = evaluate_lazily(e, expression);
    value = value.kind == VALUE_OPTIONAL ? require_present(e, value) : value;
    return is_buffered(value) ? value : listed(e, value);
}

static Element find_element(Elaborator *e, const Expression *target) {
    Object container = evaluate_container(e, target->subject),
           index = evaluate_index(e, target->items.items[0], container);
    point_at(e, target);
    if (container.kind == VALUE_LIST || container.kind == VALUE_DICT)
        return (Element){true, .array = container, .index = index};
    Element element = {0};
    if (container.kind == VALUE_ARRAY && !container.storage) {
        container = as_mutable(e, container);
        element.scalar = target->subject->kind == EXPRESSION_NAME ? target->subject->text : NULL;
    } else if (container.kind == VALUE_ARRAY) {
        container.storage->is_scalar = false;
    }
    element.array = container;
    element.index = with_steps_spelled_out(e, container, index);
    element.view = index_target(e, container, element.index);
    return element;
}

static void store(Elaborator *e, const Element *element, Object value) {
    if (stopped(e))
        return;
    if (element->is_item)
        store_item(e, element->array, element->index, value);
    else if (is_given(element->view))
        store_in_view(e, element->view, value);
    else
        store_picked(e, element->array, element->index, value);
    if (element->scalar && !stopped(e))
        set_variable(e, element->scalar, array_value(e, element->array.storage->node));
}

void assign(Elaborator *e, const Expression *target, Object value) {
    point_at(e, target);
    if (expression_is_sequence(target)) {
        unpack(e, target, value);
    } else if (target->kind == EXPRESSION_STAR) {
        assign(e, target->items.items[0], value);
    } else if (target->kind == EXPRESSION_INDEX) {
        Element element = find_element(e, target);
        store(e, &element, element.is_item ? value : listed(e, value));
    } else {
        set_variable(e, target->text, value);
    }
}

// NumPy's `array += value` works in place, so it keeps the array's shape and type.
static void update_in_place(Elaborator *e, Object array, Object result) {
    Shape before = shape_of(e, array), after = shape_of(e, result);
    bool fits = has_lengths(array) || has_lengths(result) ? before.rank == after.rank
                                                          : shape_equal(e->sizes, &before, &after);
    if (!casts_within_kind(result.type, array.type)) {
        refuse(e, "type-mismatch", "the result is %s, which cannot be stored in %s",
               type_name(result.type), describe(e, array));
        advise(e, "write 'a = a + b' to let the type change, or cast the result");
    } else if (!fits) {
        refuse(e, "shape-mismatch", "the result has shape %s, which cannot be stored in %s",
               shape_text(e, &after), describe(e, array));
        advise(e, "write 'a = a + b' to let the shape change");
    } else {
        store_in_view(e, array, result);
    }
}

// `list += items`, `dict |= other` and their like are methods. False if this is none of them.
static bool update_container(Elaborator *e, const Expression *operation, Object container) {
    if (container.kind == VALUE_LIST && strcmp(operation->function, "add") == 0) {
        Object items = evaluate_lazily(e, operation->items.items[0]);
        point_at(e, operation);
        call_with(e, attribute(e, container, "extend", true), (CallArguments){{&items, 1}});
        return true;
    }
    const char *method =
        arena_printf(e->arena, "%s.__i%s__", class_name(container), operation->function);
    if ((container.kind != VALUE_LIST && !is_keyed(container)) || !library_find(NULL, method))
        return false;
    Object arguments[] = {container, evaluate(e, operation->items.items[0])};
    point_at(e, operation);
    call_in_library(e, method, (List){arguments, 2});
    return true;
}

// Arrays, lists, dicts and sets change in place. The rest cannot, so their result is assigned.
static void update(Elaborator *e, const Expression *operation) {
    const Expression *target = operation->subject;
    bool is_element = target->kind == EXPRESSION_INDEX;
    Element element = is_element ? find_element(e, target) : (Element){0};
    Object old = !is_element       ? evaluate_lazily(e, target)
                 : element.is_item ? item_at(e, element.array, element.index)
                                   : with_storage(e, element.view);
    if (update_container(e, operation, old)) {
        if (element.index.kind == VALUE_SLICE)
            store(e, &element, old);
        return;
    }
    bool picks = is_element && !element.is_item && !is_given(old);
    if (picks)
        old = with_storage(e, index_value(e, element.array, element.index));
    Object result = with_storage(e, evaluate_operator(e, operation, listed(e, old)));
    point_at(e, target);
    if (stopped(e))
        return;
    if (shape_of(e, old).rank || is_mutable(old))
        update_in_place(e, old, result);
    else if (is_element)
        store(e, &element, result);
    else
        assign(e, target, result);
    if (picks)
        store(e, &element, old);
}

static void delete(Elaborator *e, const Expression *target) {
    if (target->kind == EXPRESSION_INDEX) {
        Object container = evaluate_container(e, target->subject),
               index = evaluate(e, target->items.items[0]);
        point_at(e, target);
        if (!stopped(e))
            delete_item(e, container, index);
    } else if (target->kind == EXPRESSION_NAME) {
        set_variable(e, target->text, (Object){.kind = VALUE_UNBOUND});
    } else {
        vec_each (item, &target->items)
            delete (e, *item);
    }
}

static void declare_inputs(Elaborator *e, const Statement *statement) {
    vec_each (name, &statement->targets) {
        point_at(e, *name);
        external_value(e, names_find(&e->script->externals, (*name)->text));
    }
}

// The message is made only on the path on which the assertion fails.
static Pieces failure_message(Elaborator *e, const Statement *statement, NodeId holds) {
    Object message = string_value("this assertion does not hold");
    Expression place = {.span = e->graph->span, .focus = e->focus};
    if (statement->message)
        branch(e, array_value(e, holds), (Arm){.value.kind = VALUE_UNBOUND},
               (Arm){.expression = statement->message}, &message);
    Pieces pieces = {0};
    add_formatted(e, &pieces, message, 's', "");
    point_at(e, &place);
    return pieces;
}

static Flow assertion(Elaborator *e, const Statement *statement) {
    NodeId holds = condition_node(e, evaluate_condition(e, statement->value));
    if (is_truth(e, holds, true) || stopped(e))
        return FLOW_NEXT;
    Pieces message = failure_message(e, statement, holds);
    bool never = is_truth(e, holds, false);
    // The library checks its arguments while compiling, even in an arm that may not be taken.
    if (never &&
        (!e->path.predicate || (e->library_call && e->path.predicate == e->library_predicate)))
        refuse(e, "assertion", "%s", spelled_out(e, &message));
    else
        raise_at_run_time(e, holds, &message);
    return never ? FLOW_NOWHERE : FLOW_NEXT;
}

static Flow execute_statement(Elaborator *e, const Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_EXPRESSION:
        if (statement == e->script->bare_expression)
            set_variable(e, BARE_EXPRESSION, evaluate_lazily(e, statement->value));
        else
            evaluate_lazily(e, statement->value);
        break;
    case STATEMENT_DEFINE:
    case STATEMENT_ASSIGN: {
        Object value = evaluate_lazily(e, statement->value);
        vec_each (target, &statement->targets)
            assign(e, *target, value);
        break;
    }
    case STATEMENT_UPDATE:
        update(e, statement->value);
        break;
    case STATEMENT_DELETE:
        delete (e, statement->targets.items[0]);
        break;
    case STATEMENT_GLOBAL:
    case STATEMENT_NONLOCAL:
        vec_each (name, &statement->targets) {
            point_at(e, *name);
            declare_owner(e, (*name)->text, statement->kind == STATEMENT_GLOBAL);
        }
        break;
    case STATEMENT_INPUT:
        declare_inputs(e, statement);
        break;
    case STATEMENT_DIM:
    case STATEMENT_OUTPUT:
        break;
    case STATEMENT_IMPORT:
        assign(e, statement->targets.items[0],
               imported(e, statement->module, statement->value ? statement->value->text : NULL));
        break;
    case STATEMENT_FOR:
    case STATEMENT_WHILE:
        return execute_loop(e, statement);
    case STATEMENT_IF:
        return branch(e, evaluate_condition(e, statement->value), (Arm){&statement->body},
                      (Arm){&statement->otherwise}, NULL);
    case STATEMENT_ASSERT:
        return assertion(e, statement);
    case STATEMENT_RETURN:
        note_return(e, statement->value ? evaluate_lazily(e, statement->value) : NO_VALUE);
        return FLOW_RETURN;
    case STATEMENT_BREAK:
        return FLOW_BREAK;
    case STATEMENT_CONTINUE:
        return FLOW_CONTINUE;
    }
    return FLOW_NEXT;
}

Flow execute(Elaborator *e, const Block *block) {
    Flow flow = FLOW_NEXT;
    if (!descend(e))
        return flow;
    for (uint32_t i = 0; i < block->count && flow == FLOW_NEXT && spend_steps(e, 1); i++)
        flow = execute_statement(e, &block->items[i]);
    e->depth--;
    return flow;
}
