#include "frontend/numpy/library.h"

#include "frontend/numpy/elaborate/view.h"

bool library_build(Graph *graph, ParsedLibrary *library, const LibraryCall *call, NodeId *results,
                   uint32_t count) {
    Arena arena = arena_child(graph->arena);
    Scope globals = {0};
    Script script = {*call->source};
    Elaborator e = {.arena = &arena,
                    .script = &script,
                    .library = library,
                    .graph = graph,
                    .sizes = graph->sizes,
                    .globals = &globals,
                    .scope = &globals,
                    .enclosing_region = call->region,
                    .copies = 1,
                    .focus = call->span,
                    .operation = call->operation,
                    .library_call = call->operation};
    List arguments = {0};
    for (uint32_t i = 0; i < call->array_count; i++)
        vec_push(&arena, &arguments, with_storage(&e, array_value(&e, call->arrays[i])));
    for (uint32_t i = 0; i < call->integer_count; i++)
        vec_push(&arena, &arguments, integer_value(call->integers[i]));
    List given = items_or_one(&e, call_in_library(&e, call->function, arguments));
    for (uint32_t i = 0; i < count && i < given.count && !stopped(&e); i++)
        results[i] = as_array(&e, refreshed(&e, given.items[i])).node;
    arena_free(&arena);
    return !failed(graph->arena->error);
}
