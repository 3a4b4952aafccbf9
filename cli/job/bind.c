// Turns the bindings on the command line into tensors. A file's format is told from its contents.
// Text and pictures take the type that their input declares; arrays keep their own.
#include "cli/job/job.h"

#include "cli/data/format.h"
#include "cli/data/npy.h"
#include "cli/data/picture.h"
#include "cli/data/safetensors.h"
#include "cli/data/text/table.h"
#include "cli/progress.h"
#include "support/path.h"
#include "support/system/file.h"
#include "support/system/host.h"

#include <ctype.h>
#include <string.h>

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
           (unsigned char)text[length] >= 0x80)
        length++;
    return length;
}

bool is_named_binding(const char *operand) {
    size_t length = name_length(operand);
    return length && operand[length] == '=';
}

// The inputs, then the dims.
static Strings bindable_names(const Job *job) {
    Strings names = {0};
    for (int dims = 0; dims < 2; dims++)
        for (int i = 0; i < mjit_input_count(job->program); i++)
            if (mjit_input_at(job->program, i)->is_dim == dims)
                (void)vec_push(job->arena, &names, mjit_input_at(job->program, i)->name);
    return names;
}

static const char *join(Arena *arena, const char *const *names, uint32_t count) {
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names[i]);
    return count ? text_string(&text) : "none";
}

// A model has hundreds of arrays, which would crowd the rest out of a message.
static const char *list_some(Arena *arena, const Strings *names) {
    enum { MOST_LISTED = 20 };
    if (names->count <= MOST_LISTED)
        return join(arena, names->items, names->count);
    return arena_printf(arena, "%s and %u more", join(arena, names->items, MOST_LISTED),
                        names->count - MOST_LISTED);
}

// The input or the dim of this name, or null.
static const mjit_input_info *bindable(const Job *job, const char *name) {
    const mjit_input_info *input = job_input(job, name);
    return input ? input : job_dim(job, name);
}

static bool add_input(Job *job, const char *name, mjit_tensor tensor) {
    tensor.name = name;
    if (job_dim(job, name) && tensor.type == MJIT_I64 && !tensor.rank)
        tensor.flags = MJIT_WEAK;
    return vec_push(job->arena, &job->inputs, tensor);
}

bool bind_integer(Job *job, const char *name, int64_t value) {
    mjit_tensor tensor = {.type = MJIT_I64, .flags = MJIT_WEAK};
    tensor.data = arena_copy(job->arena, &value, sizeof value);
    return tensor.data && add_input(job, name, tensor);
}

static bool is_bound_by_name(const Job *job, const char *name) {
    vec_each (operand, &job->invocation->operands)
        if (is_named_binding(*operand) && name_length(*operand) == strlen(name) &&
            starts_with(*operand, name))
            return true;
    return false;
}

// Whether to take what a whole file offers for `name`.
static bool takes_offer(Job *job, const char *path, const char *name) {
    if (is_bound_by_name(job, name))
        return false;
    return !find_tensor(&job->inputs, name) ||
           fail_data(job->arena, path, "it holds '%s', and so does an earlier file", name);
}

static void note_offers(Job *job, const char *path, const char *offers) {
    job->offers =
        arena_printf(job->arena, "%s\n%s holds %s", job->offers ? job->offers : "", path, offers);
}

static bool refuse_useless_file(Job *job, const char *path, const char *offers) {
    Strings names = bindable_names(job);
    return fail_data(job->arena, path, "it holds %s, but the program's inputs are %s", offers,
                     join(job->arena, names.items, names.count));
}

// ---- Archives ----

// An .npz or a safetensors file, of which only one is open.
typedef struct Archive {
    const char *source;
    Npz npz;
    Safetensors safetensors;
    Strings members;
} Archive;

static bool bind_member(Job *job, Archive *archive, const char *member, const char *name) {
    mjit_tensor tensor;
    return (archive->npz.archive ? npz_read(&archive->npz, member, &tensor)
                                 : safetensors_read(&archive->safetensors, member, &tensor)) &&
           add_input(job, name, tensor);
}

// Models call their arrays "layer.0.weight", for which a program says layer_0_weight.
static bool spells_name(const char *member, const char *name) {
    for (; *member && *name; member++, name++)
        if (*member != *name && !(*name == '_' && strchr("./-: ", *member)))
            return false;
    return *member == *name;
}

// Null if there is none, and also, with the error set, if there are several.
static const char *find_member(Job *job, const Archive *archive, const char *name) {
    vec_each (member, &archive->members)
        if (strcmp(*member, name) == 0)
            return *member;
    const char *found = NULL;
    vec_each (member, &archive->members) {
        if (!spells_name(*member, name))
            continue;
        if (found) {
            fail_data(job->arena, archive->source, "'%s' and '%s' could both be '%s'", found,
                      *member, name);
            return NULL;
        }
        found = *member;
    }
    return found;
}

static bool bind_all_members(Job *job, Archive *archive) {
    bool useful = false;
    Strings names = bindable_names(job);
    vec_each (name, &names) {
        const char *member = find_member(job, archive, *name);
        useful |= member != NULL;
        if (member && takes_offer(job, archive->source, *name))
            bind_member(job, archive, member, *name);
    }
    const char *members = list_some(job->arena, &archive->members);
    note_offers(job, archive->source, members);
    return useful || refuse_useless_file(job, archive->source, members);
}

static bool bind_one_member(Job *job, Archive *archive, const char *name) {
    const char *member =
        archive->members.count == 1 ? *archive->members.items : find_member(job, archive, name);
    return member ? bind_member(job, archive, member, name)
                  : fail_data(job->arena, archive->source, "it holds %s, but no '%s'",
                              list_some(job->arena, &archive->members), name);
}

static void bind_archive(Job *job, const char *name, const char *path, Bytes bytes, bool is_zip) {
    Archive archive = {path};
    bool opened = is_zip ? npz_open(&job->storage, path, bytes, &archive.npz)
                         : safetensors_open(&job->storage, path, bytes, &archive.safetensors);
    archive.members = is_zip ? archive.npz.names : archive.safetensors.names;
    if (opened)
        (void)(name ? bind_one_member(job, &archive, name) : bind_all_members(job, &archive));
    npz_close(&archive.npz);
    safetensors_close(&archive.safetensors);
}

// ---- Tables ----

static bool add_column(Job *job, const char *name, mjit_tensor column) {
    if (column.shape[0] == 1 && bindable(job, name)->rank == 0)
        column.rank = 0;
    return add_input(job, name, column);
}

static const char *describe_columns(Job *job, const DataTable *table) {
    Strings headings = {0};
    for (uint32_t column = 0; column < table->width; column++)
        (void)vec_push(job->arena, &headings,
                       arena_printf(job->arena, "'%s'", table_heading(table, column)));
    return arena_printf(job->arena, "the columns %s (row %lld)", list_some(job->arena, &headings),
                        (long long)table->header->line);
}

static bool refuse_headings(Job *job, const DataTable *table) {
    if (table->header)
        refuse_useless_file(job, table->source, describe_columns(job, table));
    else
        fail_data(job->arena, table->source, "it has no header that names the program's inputs");
    error_set_fix(job->arena->error, "to bind the whole table to one input, write NAME=%s",
                  table->source);
    return false;
}

static bool bind_all_columns(Job *job, DataTable *table) {
    bool useful = false;
    Strings names = {0};
    VEC(ColumnRange) columns = {0};
    vec_each (name, &table->wanted) {
        int64_t column = table_find_column(table, *name);
        // A column that happens to share a dim's name is not that dim.
        if (column < 0 || (job_dim(job, *name) && table->row_count > 1))
            continue;
        useful = true;
        if (takes_offer(job, table->source, *name) && vec_push(job->arena, &names, *name))
            (void)vec_push(job->arena, &columns,
                           (ColumnRange){(uint32_t)column, 1, bindable(job, *name)->type});
    }
    if (failed(job->arena->error) || !table_read_columns(table, columns.items, columns.count))
        return false;
    for (uint32_t i = 0; i < columns.count; i++)
        add_column(job, names.items[i], columns.items[i].array);
    if (useful)
        note_offers(job, table->source, describe_columns(job, table));
    return useful || refuse_headings(job, table);
}

static bool bind_whole_table(Job *job, DataTable *table, const char *name) {
    int rank = bindable(job, name)->rank;
    int64_t column = rank == 1 ? table_find_column(table, name) : -1;
    mjit_tensor tensor;
    if (column >= 0)
        return table_read_column(table, (uint32_t)column, bindable(job, name)->type, &tensor) &&
               add_column(job, name, tensor);
    return table_read_all(table, bindable(job, name)->type, rank, &tensor) &&
           add_input(job, name, tensor);
}

static void bind_table(Job *job, const char *name, const char *path, Bytes bytes) {
    const char *decimal = option_value(job->invocation, "--decimal");
    DataTable table = {&job->storage, path, DECIMAL_EITHER,
                       .missing = option_value(job->invocation, "--missing"),
                       .has_units = option_given(job->invocation, "--units")};
    if (table.missing &&
        !number_kind((Bytes){table.missing, strlen(table.missing)}, DECIMAL_POINT)) {
        fail_usage(job->invocation,
                   "--missing takes the number that such a cell stands for, such as nan or 0");
        return;
    }
    if (decimal)
        table.mark = strcmp(decimal, "point") == 0 ? DECIMAL_POINT : DECIMAL_COMMA;
    if (!name)
        table.wanted = bindable_names(job);
    if (table_parse(&table, bytes))
        (void)(name ? bind_whole_table(job, &table, name) : bind_all_columns(job, &table));
    vec_each (note, &table.notes)
        print_note("%s", *note);
}

// ---- Operands ----

static void bind_array(Job *job, const char *name, const char *path, Bytes bytes, bool is_picture) {
    mjit_tensor tensor;
    if (!name)
        fail_usage(job->invocation, "%s holds one array and no name for it: write NAME=%s", path,
                   path);
    else if (is_picture
                 ? picture_read(&job->storage, path, bytes, bindable(job, name)->type, &tensor)
                 : npy_parse(&job->storage, path, bytes, &tensor))
        add_input(job, name, tensor);
}

static void bind_contents(Job *job, const char *name, const char *source, Bytes bytes) {
    FileFormat format = recognise_format(bytes)->format;
    if (format == FORMAT_NPY || format == FORMAT_PNG)
        bind_array(job, name, source, bytes, format == FORMAT_PNG);
    else if (format == FORMAT_ZIP || format == FORMAT_SAFETENSORS)
        bind_archive(job, name, source, bytes, format == FORMAT_ZIP);
    else
        bind_table(job, name, source, bytes);
}

// `name` is null when the names inside are to be used.
static bool bind_file(Job *job, const char *name, const char *path) {
    bool is_piped = strcmp(path, "-") == 0;
    const char *source = is_piped ? "standard input" : path;
    if (!is_piped || !is_terminal(STANDARD_INPUT)) // the line would spoil what is being typed
        progress_begin("reading %s", source);
    Bytes bytes;
    if (read_file(&job->storage, path, &bytes))
        bind_contents(job, name, source, bytes);
    progress_end();
    return !failed(job->arena->error);
}

static bool bind_value(Job *job, const char *name, const char *value) {
    if (!is_literal(value)) {
        if (!bind_file(job, name, value) && strchr(value, ',') && !path_exists(value))
            error_set_fix(job->arena->error, "write a list as '%s=[1,2,3]', and a fraction as 1.5",
                          name);
        return !failed(job->arena->error);
    }
    mjit_tensor tensor;
    return parse_literal(&job->storage, arena_printf(job->arena, "the value of '%s'", name), value,
                         bindable(job, name)->type, &tensor) &&
           add_input(job, name, tensor);
}

bool bind_operand(Job *job, const char *operand) {
    if (!is_named_binding(operand))
        return bind_file(job, NULL, operand);
    size_t length = name_length(operand);
    const char *name = arena_printf(job->arena, "%.*s", (int)length, operand);
    if (!bindable(job, name)) {
        Strings names = bindable_names(job);
        return fail(job->arena->error, MJIT_ERROR_PROGRAM, "unknown-input",
                    "the program has no input or dim '%s'; it has %s", name,
                    join(job->arena, names.items, names.count));
    }
    if (find_tensor(&job->inputs, name))
        return fail_usage(job->invocation, "'%s' is bound twice", name);
    if (!operand[length + 1])
        return fail_usage(job->invocation, "'%s' needs a value or a file after the =", name);
    return bind_value(job, name, operand + length + 1);
}
