// Inlines nodes into kernels. A kernel asks for a node *at an index*, and is promised a term. When
// the walk reaches the node, inlining defines that term and asks for the operands in turn.
#include "codegen/plan/estimate.h"

#include "ir/linear.h"

#include <string.h>

static Sizes *sizes_of(const Fuser *fuser) {
    return fuser->graph->sizes;
}

static NodePlan *plan_of(const Fuser *fuser, NodeId node) {
    return &fuser->planner->nodes[node];
}

// Hoisting: a value is computed outside of every loop whose variables it ignores.
static LoopContext hoist(const Fuser *fuser, LoopContext context, Variables variables) {
    while (context.loop) {
        const Demand *reduction = demand_of(fuser->planner, context.loop);
        if (reduction->over & ~fuser->fusion->unrolled & variables)
            break;
        context.loop = reduction->context.loop;
        context.passes = reduction->context.passes;
    }
    return context;
}

static int loop_depth(const Fuser *fuser, DemandId loop) {
    int depth = 0;
    for (; loop; loop = demand_of(fuser->planner, loop)->context.loop)
        depth++;
    return depth;
}

// Of two loops that want a value, the deeper stands for both when evaluations are counted.
static void merge_contexts(const Fuser *fuser, LoopContext *known, LoopContext other) {
    known->enclosing |= other.enclosing;
    known->passes |= other.passes;
    known->speculative |= other.speculative;
    known->reduced |= other.reduced;
    known->resized |= other.resized;
    if (loop_depth(fuser, other.loop) > loop_depth(fuser, known->loop))
        known->loop = other.loop;
}

static TermId record_demand(Fuser *fuser, Demand wanted) {
    Walk *walk = &fuser->planner->walk;
    const Node *node = graph_node(fuser->graph, wanted.node);
    Variables variables = 0;
    for (int axis = 0; axis < node->shape.rank; axis++)
        variables |= affine_variables(fuser->fusion, wanted.index[axis]);
    wanted.context = hoist(fuser, wanted.context, variables);
    uint64_t hash = hash_bytes(0, &wanted, offsetof(Demand, term));
    table_each (id, &walk->table, hash) {
        Demand *known = demand_of(fuser->planner, id);
        if (memcmp(known, &wanted, offsetof(Demand, term)) != 0 || known->defines != wanted.defines)
            continue;
        merge_contexts(fuser, &known->context, wanted.context);
        return known->term;
    }
    wanted.term = fusion_add_pending(fuser->fusion, node->type, variables, wanted.node);
    wanted.next = plan_of(fuser, wanted.node)->demands;
    if (!vec_push(&walk->arena, &walk->demands, wanted))
        return NO_TERM;
    table_insert(&walk->arena, &walk->table, hash, walk->demands.count);
    plan_of(fuser, wanted.node)->demands = walk->demands.count;
    fuser->loads++;
    return wanted.term;
}

// The term for a node at an index, looking through views and reshapes.
static TermId ask(Fuser *fuser, NodeId id, const AffineId *index, LoopContext context,
                  bool defines) {
    AffineId moved[MAX_RANK] = {0};
    while (!failed(fuser->fusion->arena->error)) {
        const Node *node = graph_node(fuser->graph, id);
        Demand wanted = {.fuser = fuser, .node = id, .context = context, .defines = defines};
        for (int axis = 0; axis < node->shape.rank; axis++)
            wanted.index[axis] = node->shape.dims[axis] == SIZE_ONE ? AFFINE_ZERO : index[axis];
        bool inlined = defines || !plan_of(fuser, id)->materialised;
        if (inlined && node->op == OP_IOTA) {
            Size extent = node->shape.dims[node->axis];
            fusion_reach(fuser->fusion, extent);
            return fusion_add_term(fuser->fusion, (Term){.kind = TERM_INDEX,
                                                         .type = MJIT_I64,
                                                         .affine = wanted.index[node->axis],
                                                         .size = extent,
                                                         .origin = id});
        }
        if (!inlined || (node->op != OP_VIEW && node->op != OP_RESHAPE))
            return record_demand(fuser, wanted);
        operand_index(fuser->fusion, fuser->graph, node, wanted.index, moved);
        index = moved;
        id = node->operands[0];
        defines = false;
    }
    return NO_TERM;
}

static TermId ask_operand(Fuser *fuser, const Demand *user, uint32_t operand, const AffineId *index,
                          LoopContext context) {
    return ask(fuser, graph_node(fuser->graph, user->node)->operands[operand], index, context,
               false);
}

static Term copy_of(TermId term) {
    return (Term){.kind = TERM_COPY, .operands = {term}};
}

static Term load(Fuser *fuser, const Demand *demand) {
    int buffer = planner_buffer(fuser->planner, demand->node);
    fuser->loads++;
    return (Term){.kind = TERM_LOAD,
                  .buffer = buffer,
                  .affine =
                      buffer_element(fuser->planner->plan, fuser->fusion, buffer, demand->index),
                  .speculative = demand->context.speculative,
                  .index = {demand->index[0], demand->index[1]}};
}

// Adds 0 <= affine < size to a condition, where NO_TERM stands for true. False if it never holds.
static bool require_range(Fuser *fuser, const Demand *demand, AffineId affine, Size size,
                          TermId *condition) {
    Certainty certainty = affine_in_range(fuser->fusion, affine, size);
    if (certainty != SOMETIMES)
        return certainty == ALWAYS;
    Term test = {.kind = TERM_IN_RANGE,
                 .type = MJIT_BOOL,
                 .affine = affine,
                 .size = size,
                 .origin = demand->node};
    Term both = {.kind = TERM_APPLY,
                 .type = MJIT_BOOL,
                 .op = OP_AND,
                 .origin = demand->node,
                 .operands = {*condition, fusion_add_term(fuser->fusion, test)}};
    *condition = *condition ? fusion_add_term(fuser->fusion, both) : both.operands[1];
    return true;
}

static Term inline_input(Fuser *fuser, const Demand *demand, const Node *node) {
    const mjit_tensor *tensor = graph_input_tensor(fuser->graph, node);
    if (tensor->rank > 0 || tensor->memory != MJIT_HOST)
        return load(fuser, demand);
    fuser->loads++;
    Term real = {.kind = TERM_SCALAR,
                 .type = node->type,
                 .argument = node->argument,
                 .origin = demand->node};
    Term imaginary = real;
    imaginary.size = size_constant(sizes_of(fuser), type_bytes(node->type));
    TermId is_real = NO_TERM;
    if (!require_range(fuser, demand, demand->index[0], SIZE_ONE, &is_real))
        return imaginary;
    if (!is_real)
        return real;
    Fusion *fusion = fuser->fusion;
    return copy_of(fusion_select(fusion, is_real, fusion_add_term(fusion, real),
                                 fusion_add_term(fusion, imaginary)));
}

// Whether the length of a part is only known at run time, and does not follow from the whole's.
static bool is_resized(Sizes *sizes, Size part, Size whole) {
    return !size_is_constant(sizes, part) && !size_is_constant(sizes, size_sub(sizes, whole, part));
}

// Every piece that the index can reach is computed, and a chain of selects picks one.
static Term inline_concat(Fuser *fuser, const Demand *demand, const Node *node) {
    Sizes *sizes = sizes_of(fuser);
    AffineId index[MAX_RANK];
    memcpy(index, demand->index, sizeof index);
    fusion_reach(fuser->fusion, node->shape.dims[node->axis]);
    TermId result = NO_TERM;
    Size start = SIZE_ZERO;
    for (uint32_t piece = 0; piece < node->operand_count; piece++) {
        Size length = graph_node(fuser->graph, node->operands[piece])->shape.dims[node->axis];
        index[node->axis] =
            affine_offset(fuser->fusion, demand->index[node->axis], size_scale(sizes, start, -1));
        start = size_add(sizes, start, length);
        TermId inside = NO_TERM;
        if (size_is(sizes, length, 0) ||
            !require_range(fuser, demand, index[node->axis], length, &inside))
            continue;
        LoopContext context = demand->context;
        context.speculative |= inside && length != SIZE_ONE;
        context.resized |= is_resized(sizes, length, node->shape.dims[node->axis]);
        TermId value = ask_operand(fuser, demand, piece, index, context);
        result = result && inside ? fusion_select(fuser->fusion, inside, value, result) : value;
    }
    // No piece is reached only when the value is speculative and will be dropped.
    return result ? copy_of(result) : (Term){.kind = TERM_CONSTANT};
}

static Term inline_update(Fuser *fuser, const Demand *demand, const Node *node) {
    Sizes *sizes = sizes_of(fuser);
    Fusion *fusion = fuser->fusion;
    const Shape *patch = &graph_node(fuser->graph, node->operands[1])->shape;
    AffineId index[MAX_RANK] = {0};
    TermId inside = NO_TERM;
    bool reached = true;
    for (int axis = 0; reached && axis < patch->rank; axis++) {
        AxisMap map = node->map[axis];
        fusion_reach(fusion, node->shape.dims[axis]);
        index[axis] = affine_offset(fusion, demand->index[axis], size_scale(sizes, map.start, -1));
        int64_t step = patch->dims[axis] == SIZE_ONE ? 1 : map.step;
        Size covered = size_offset(sizes, size_scale(sizes, patch->dims[axis], step), 1 - step);
        reached = !size_is(sizes, patch->dims[axis], 0) &&
                  require_range(fuser, demand, index[axis], covered, &inside);
        if (reached && step > 1) {
            Size divisor = size_constant(sizes, step);
            fusion_reach(fusion, divisor);
            reached = require_range(fuser, demand, affine_remainder(fusion, index[axis], divisor),
                                    SIZE_ONE, &inside);
            index[axis] = affine_quotient(fusion, index[axis], divisor);
        }
    }
    if (reached && !inside)
        return copy_of(ask_operand(fuser, demand, 1, index, demand->context));
    TermId base = ask_operand(fuser, demand, 0, demand->index, demand->context);
    if (!reached)
        return copy_of(base);
    LoopContext context = demand->context;
    context.speculative = true;
    for (int axis = 0; axis < patch->rank; axis++)
        context.resized |= is_resized(sizes, patch->dims[axis], node->shape.dims[axis]);
    return copy_of(
        fusion_select(fusion, inside, ask_operand(fuser, demand, 1, index, context), base));
}

// The value of an index array, at `at`, as an affine index into an axis of this extent.
static AffineId index_from(Fuser *fuser, NodeId indices, const AffineId *at, LoopContext context,
                           Term clamp) {
    Fusion *fusion = fuser->fusion;
    LinearIndex linear;
    fusion_reach(fusion, clamp.size);
    if (is_cyclic_index(fuser->graph, indices, clamp.size, &linear)) {
        AffineId index = affine_constant(fusion, linear.offset);
        for (int axis = 0; axis < graph_node(fuser->graph, indices)->shape.rank; axis++)
            index = affine_add(fusion, index, affine_scale(fusion, at[axis], linear.steps[axis]));
        return linear.wraps ? affine_wrap(fusion, index, clamp.size) : index;
    }
    clamp.kind = TERM_CLAMP;
    clamp.operands[0] = ask(fuser, indices, at, context, false);
    Term given = *term_of(fusion, clamp.operands[0]);
    if (given.kind == TERM_INDEX && !size_less(sizes_of(fuser), clamp.size, given.size))
        return given.affine;
    return affine_atom(fusion, fusion_add_term(fusion, clamp));
}

static Term inline_gather(Fuser *fuser, const Demand *demand, const Node *node) {
    const Shape *source = &graph_node(fuser->graph, node->operands[0])->shape;
    AffineId index[MAX_RANK] = {0};
    for (int axis = 0; axis < source->rank; axis++)
        index[axis] = index_from(fuser, node->operands[1 + axis], demand->index, demand->context,
                                 (Term){.size = source->dims[axis], .origin = demand->node});
    LoopContext context = demand->context;
    context.resized = true;
    return copy_of(ask_operand(fuser, demand, 0, index, context));
}

// The index `start + index`, for a start that is at most `greatest`.
static AffineId from_start(Fuser *fuser, NodeId start, Size greatest, AffineId index,
                           LoopContext context) {
    Fusion *fusion = fuser->fusion;
    Size known;
    if (graph_is_size(fuser->graph, start, &known))
        return affine_offset(fusion, index, known);
    Term atom = {.kind = TERM_CLAMP,
                 .is_in_range = true,
                 .operands = {ask(fuser, start, NULL, context, false)},
                 .size = size_offset(fusion->sizes, greatest, 1),
                 .origin = start};
    return affine_add(fusion, index, affine_atom(fusion, fusion_add_term(fusion, atom)));
}

static Term inline_dynamic_slice(Fuser *fuser, const Demand *demand, const Node *node) {
    Sizes *sizes = sizes_of(fuser);
    const Shape *source = &graph_node(fuser->graph, node->operands[0])->shape;
    AffineId index[MAX_RANK] = {0};
    for (int axis = 0; axis < source->rank; axis++) {
        Size greatest = size_sub(sizes, source->dims[axis],
                                 node->overruns ? SIZE_ZERO : node->shape.dims[axis]);
        fusion_reach(fuser->fusion, size_add(sizes, greatest, node->shape.dims[axis]));
        index[axis] = from_start(fuser, node->operands[1 + axis], greatest, demand->index[axis],
                                 demand->context);
    }
    LoopContext context = demand->context;
    context.speculative |= node->overruns;
    return copy_of(ask_operand(fuser, demand, 0, index, context));
}

// Tensor cores take halves as they are, so a factor's widening stays in the product's kernel.
static TermId ask_factor(Fuser *fuser, NodeId id, const AffineId *index, LoopContext context) {
    const Node *node = graph_node(fuser->graph, id);
    AffineId moved[MAX_RANK] = {0};
    if (node->op == OP_VIEW && !plan_of(fuser, id)->materialised) {
        operand_index(fuser->fusion, fuser->graph, node, index, moved);
        return ask_factor(fuser, node->operands[0], moved, context);
    }
    bool widens =
        node->op == OP_CAST && type_is_half(graph_node(fuser->graph, node->operands[0])->type);
    if ((!widens && node->op != OP_TF32) || plan_of(fuser, id)->provided)
        return ask(fuser, id, index, context, false);
    return fusion_add_term(
        fuser->fusion, (Term){.kind = TERM_APPLY,
                              .type = node->type,
                              .op = node->op,
                              .origin = id,
                              .operands = {ask(fuser, node->operands[0], index, context, false)}});
}

static TermId ask_product(Fuser *fuser, NodeId id, const AffineId *index, LoopContext context) {
    const Node *node = graph_node(fuser->graph, id);
    Term product = {.kind = TERM_APPLY, .type = node->type, .op = OP_MUL, .origin = id};
    for (int side = 0; side < 2; side++)
        product.operands[side] = ask_factor(fuser, node->operands[side], index, context);
    fuser->fusion->multiplies = true;
    return fusion_add_term(fuser->fusion, product);
}

static Term fold_result(Fuser *fuser, const Demand *demand, Term fold, const AffineId *index,
                        LoopContext context) {
    const Node *node = graph_node(fuser->graph, demand->node);
    fold.type = graph_node(fuser->graph, node->operands[0])->type;
    fold.reducer = node->fold.reducer;
    fold.origin = demand->node;
    for (uint32_t operand = 0; operand < node->operand_count; operand++)
        fold.operands[operand] = plan_of(fuser, demand->node)->multiplies
                                     ? ask_product(fuser, node->operands[0], index, context)
                                     : ask_operand(fuser, demand, operand, index, context);
    TermId id = fusion_add_term(fuser->fusion, fold);
    if (plan_of(fuser, demand->node)->scores)
        fuser->fusion->scores = id;
    else if (plan_of(fuser, demand->node)->multiplies)
        fuser->fusion->second_product = id;
    return (Term){.kind = TERM_RESULT, .component = node->fold.component, .operands = {id}};
}

static Term empty_reduction(const Node *node) {
    return (Term){.kind = TERM_CONSTANT,
                  .constant =
                      reducer_empty_result(node->fold.reducer, node->type, node->fold.component)};
}

// Records what a reduction over these variables does to the kernel, and gives the context of its
// operands. Reductions of one depth do not need each other, so they share a pass.
static LoopContext open_loop(Fuser *fuser, DemandId id, Variables over, AffineId innermost) {
    Fusion *fusion = fuser->fusion;
    Demand *demand = demand_of(fuser->planner, id);
    demand->over = over;
    if (!is_small_reduction(fuser->graph, graph_node(fuser->graph, demand->node))) {
        Variables nest = demand_variables(demand) | over;
        if (count_bits(nest) > count_bits(fuser->nest)) {
            fuser->nest = nest;
            if (count_bits(nest) > count_bits(fusion->stored))
                fuser->innermost = affine_variables(fusion, innermost);
        }
        fuser->reduces = true;
        fuser->loads += 2; // if blocks come to share it, their states go through arrays
        fuser->shared = blocks_can_share(demand, over) ? over : fuser->shared & ~over;
    }
    fusion->parallel &= ~over;
    fusion->unrolled = unrolled_variables(fuser, fusion->parallel);
    LoopContext context = demand->context;
    context.enclosing = demand_variables(demand) | fusion->parallel | over;
    context.loop = id;
    context.reduced = true;
    context.passes = (uint64_t)2 << plan_of(fuser, demand->node)->depth % 63;
    return context;
}

static Term inline_reduce(Fuser *fuser, DemandId id, const Demand *demand, const Node *node) {
    Fusion *fusion = fuser->fusion;
    const Shape *shape = &graph_node(fuser->graph, node->operands[0])->shape;
    bits_each (axis, node->fold.axes)
        if (size_is(sizes_of(fuser), shape->dims[axis], 0))
            return empty_reduction(node);
    int variables[MAX_RANK];
    Term fold = {.kind = TERM_REDUCE, .over = match_fold_variables(demand, node, variables)};
    // The depth of scores is laid out in a way of its own, whatever else is as long.
    if (plan_of(fuser, demand->node)->scores) {
        variables[lowest_bit(node->fold.axes)] = NO_VARIABLE;
        fold.over = 0;
    }
    AffineId index[MAX_RANK] = {0}, position = AFFINE_ZERO;
    for (int axis = 0, kept = 0; axis < shape->rank; axis++) {
        if (!has_bit(node->fold.axes, axis)) {
            index[axis] = demand->index[kept++];
        } else if (!size_is(sizes_of(fuser), shape->dims[axis], 1)) {
            if (variables[axis] == NO_VARIABLE)
                variables[axis] = fusion_add_variable(fusion, shape->dims[axis]);
            fold.over |= bit(variables[axis]);
            index[axis] = affine_variable(fusion, variables[axis]);
            position =
                affine_add(fusion, affine_scale(fusion, position, shape->dims[axis]), index[axis]);
        }
    }
    if (reducer_info(node->fold.reducer)->needs_position) {
        fold.affine = position;
        fusion_reach(fusion, fusion_extent(fusion, fold.over));
    }
    return fold_result(fuser, demand, fold, index,
                       open_loop(fuser, id, fold.over, index[innermost_axis(fuser->graph, node)]));
}

static Term inline_scan(Fuser *fuser, const Demand *demand, const Node *node) {
    if (size_is(sizes_of(fuser), node->shape.dims[lowest_bit(node->fold.axes)], 1))
        return copy_of(ask_operand(fuser, demand, (uint32_t)node->fold.component, demand->index,
                                   demand->context));
    fuser->scanned = scan_variable(demand);
    fuser->fusion->parallel &= ~bit(fuser->scanned);
    return fold_result(fuser, demand, (Term){.kind = TERM_SCAN, .over = bit(fuser->scanned)},
                       demand->index, demand->context);
}

static Term inline_node(Fuser *fuser, DemandId id, const Demand *demand) {
    const Node *node = graph_node(fuser->graph, demand->node);
    switch (node->op) {
    case OP_INPUT:
        return inline_input(fuser, demand, node);
    case OP_CONSTANT:
        return (Term){.kind = TERM_CONSTANT, .constant = node->constant};
    case OP_SIZE:
        fuser->loads++; // it takes a parameter too
        return (Term){.kind = TERM_SIZE, .size = node->size};
    case OP_CONCAT:
        return inline_concat(fuser, demand, node);
    case OP_UPDATE:
        return inline_update(fuser, demand, node);
    case OP_GATHER:
        return inline_gather(fuser, demand, node);
    case OP_DYNAMIC_SLICE:
        return inline_dynamic_slice(fuser, demand, node);
    case OP_REDUCE:
        return inline_reduce(fuser, id, demand, node);
    case OP_SCAN:
        return inline_scan(fuser, demand, node);
    default: {
        Term term = {.kind = TERM_APPLY, .op = node->op};
        for (uint32_t operand = 0; operand < node->operand_count; operand++)
            term.operands[operand] =
                ask_operand(fuser, demand, operand, demand->index, demand->context);
        return term;
    }
    }
}

void meet_demand(Planner *planner, DemandId id) {
    // Asking for the operands may move the demands.
    Demand demand = *demand_of(planner, id);
    Fuser *fuser = demand.fuser;
    TermId helper = fuser->fusion->terms.count;
    Term term = planner->nodes[demand.node].materialised && !demand.defines
                    ? load(fuser, &demand)
                    : inline_node(fuser, id, &demand);
    fusion_define(fuser->fusion, demand.term, term);
    int cost = term_cost(&term);
    for (; helper < fuser->fusion->terms.count; helper++)
        cost += term_cost(term_of(fuser->fusion, helper));
    fuser->code += cost * demand_copies(demand_of(planner, id));
    fuser->loads--;
}

static AffineId patch_target(Fuser *fuser, NodeId id, int axis, LoopContext context) {
    Fusion *fusion = fuser->fusion;
    const Node *update = graph_node(fuser->graph, id);
    if (update->op == OP_UPDATE) {
        Size step = size_constant(fusion->sizes, update->map[axis].step);
        return affine_offset(fusion, affine_scale(fusion, fuser->index[axis], step),
                             update->map[axis].start);
    }
    NodeId place = update->operands[UPDATE_STARTS + axis];
    Size length = update->shape.dims[axis];
    return update->op == OP_SCATTER
               ? index_from(fuser, place, fuser->index, context,
                            (Term){.is_in_range = true, .size = length, .origin = id})
               : from_start(fuser, place, length, fuser->index[axis], context);
}

// A CPU takes updates that may meet in order, so its threads share out only the variables that
// pick an index of their own.
static void note_scatter(Fuser *fuser, const Node *scatter, const AffineId *target) {
    Fusion *fusion = fuser->fusion;
    fusion->scattering = scatter->scatter.is_distinct ? SCATTER_DISTINCT : SCATTER_COLLIDING;
    if (scatter->scatter.is_distinct || fuser->planner->plan->target->kind == TARGET_GPU)
        return;
    fusion->parallel = 0;
    for (int axis = 0; axis < scatter->shape.rank; axis++) {
        const AffineIndex *affine = affine_of(fusion, target[axis]);
        if (affine->count == 1 && size_is_constant(fusion->sizes, affine->summands->coefficient) &&
            term_of(fusion, affine->summands->atom)->kind == TERM_VARIABLE)
            fusion->parallel |= affine_variables(fusion, target[axis]);
    }
}

void add_patch_store(Fuser *fuser, const Root *root) {
    Fusion *fusion = fuser->fusion;
    const Node *update = graph_node(fuser->graph, root->update);
    LoopContext context = {.enclosing = fusion->stored, .passes = 1};
    AffineId target[MAX_RANK] = {0};
    for (int axis = 0; axis < update->shape.rank; axis++)
        target[axis] = patch_target(fuser, root->update, axis, context);
    Term patch = {.kind = TERM_PATCH,
                  .type = update->type,
                  .op = update->op == OP_SCATTER ? update->scatter.combine : REPLACES,
                  .affine = buffer_element(fuser->planner->plan, fusion, root->buffer, target),
                  .operands = {ask(fuser, root->node, fuser->index, context, false)},
                  .origin = root->update};
    if (update->op != OP_UPDATE)
        patch.operands[1] = ask(fuser, update->operands[UPDATE_MASK], fuser->index, context, false);
    if (update->op == OP_SCATTER)
        note_scatter(fuser, update, target);
    vec_push(fusion->arena, &fusion->stores,
             (Store){root->buffer, patch.affine, fusion_add_term(fusion, patch)});
}

void add_store(Fuser *fuser, const Root *root) {
    int group_rank = graph_node(fuser->graph, fuser->leader)->shape.rank;
    Fusion *fusion = fuser->fusion;
    const Plan *plan = fuser->planner->plan;
    const Node *node = graph_node(fuser->graph, root->node);
    AffineId index[MAX_RANK] = {0}, target[MAX_RANK] = {0};
    for (int axis = 0, kept = 0; axis < group_rank; axis++)
        if (!has_bit(root->lacks, axis))
            index[node->shape.rank == group_rank ? axis : kept++] = fuser->index[axis];
    for (int axis = 0; axis < node->shape.rank; axis++)
        target[axis] = affine_offset(fusion, index[axis], root->start[axis]);
    Store store = {
        .buffer = root->buffer,
        .affine = root->shape_of
                      ? reshaped_element(plan, fusion, root->buffer,
                                         &graph_node(fuser->graph, root->shape_of)->shape, target)
                      : buffer_element(plan, fusion, root->buffer, target),
        .value = ask(fuser, root->node, index,
                     (LoopContext){.enclosing = fusion->stored, .passes = 1}, root->defines)};
    bits_each (axis, root->lacks)
        store.ignores |= affine_variables(fusion, fuser->index[axis]);
    vec_push(fusion->arena, &fusion->stores, store);
    // A scan that this kernel must compute has the first claim on it.
    if (root->defines && node->op == OP_SCAN)
        fuser->scanned = lowest_bit(affine_variables(fusion, index[lowest_bit(node->fold.axes)]));
}
