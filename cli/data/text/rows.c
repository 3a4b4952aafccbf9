// Splits text into rows of cells, one row at a time. A row that runs into the end of the stream's
// window is split again once there is more text.
#include "cli/data/text/grid.h"

#include <stdlib.h>
#include <string.h>

// Bits. The zero after the window ends a row too.
enum { ENDS_ROW = 1, ENDS_CELL = 2, PADDING = 4, SPACE = 8 };

static bool has_role(const RowReader *reader, char character, unsigned role) {
    return reader->role[(uint8_t)character] & role;
}

static void assign_roles(RowReader *reader) {
    uint8_t *role = reader->role;
    for (const char *space = " \t\n\v\f"; *space; space++)
        role[(uint8_t)*space] = SPACE;
    role[' '] |= PADDING;
    role['\t'] |=
        (reader->delimiter != '\t' ? PADDING : 0) | (reader->delimiter == ' ' ? ENDS_CELL : 0);
    role['\0'] |= ENDS_ROW | ENDS_CELL;
    role['\n'] |= ENDS_ROW | ENDS_CELL;
    role[(uint8_t)reader->delimiter] |= ENDS_CELL;
}

bool rows_open(RowReader *reader, Storage *storage, const char *source, Bytes file,
               char delimiter) {
    *reader = (RowReader){.delimiter = delimiter, .line = 1};
    if (!stream_open(&reader->stream, storage, source, file))
        return false;
    const char *text = reader->at = reader->stream.text;
    // Excel's way of naming the delimiter overrides any that is being tried.
    if (starts_with(text, "sep=") && text[4] && text[5] == '\n') {
        reader->delimiter = delimiter == '\n' ? '\n' : text[4];
        reader->at += 6;
        reader->line++;
    }
    assign_roles(reader);
    return true;
}

void rows_close(RowReader *reader) {
    stream_close(&reader->stream);
    free(reader->cells);
    reader->cells = NULL;
}

static const char *past_padding(const RowReader *reader, const char *at) {
    while (has_role(reader, *at, PADDING))
        at++;
    return at;
}

// Null unless quotes enclose the whole cell; any others are ordinary characters.
static const char *closing_quote(RowReader *reader, const char *opening) {
    const char *end = strchr(opening + 1, '"');
    while (end && end[1] == '"')
        end = strchr(end + 2, '"');
    reader->starved |= !end;
    return end && (has_role(reader, end[1], ENDS_CELL) ||
                   has_role(reader, *past_padding(reader, end + 1), ENDS_CELL))
               ? end
               : NULL;
}

// Gives where the cell's delimiter is.
static const char *take_cell(RowReader *reader, const char *start, Cell *cell) {
    const char *end = *start == '"' ? closing_quote(reader, start) : NULL;
    bool quoted = end != NULL;
    if (quoted) {
        for (const char *at = ++start; at < end; at++)
            reader->line += *at == '\n';
    } else {
        for (end = start; !has_role(reader, *end, ENDS_CELL);)
            end++;
    }
    const char *after = past_padding(reader, end + quoted);
    while (start < end && has_role(reader, *start, SPACE))
        start++;
    while (start < end && has_role(reader, end[-1], SPACE))
        end--;
    *cell = (Cell){start, (uint32_t)(end - start), quoted};
    return after;
}

static bool starts_comment(const RowReader *reader, const char *at) {
    if (*at != '#')
        return false;
    at += 1 + (at[1] == '#');
    return has_role(reader, *at, SPACE | ENDS_ROW);
}

static bool grow_cells(RowReader *reader) {
    uint32_t capacity = reader->capacity + reader->capacity / 2 + 64;
    Cell *cells = realloc(reader->cells, capacity * sizeof *cells);
    if (!cells)
        return fail_out_of_memory(reader->stream.storage->arena->error);
    reader->cells = cells;
    reader->capacity = capacity;
    return true;
}

// Gives the end of the row's last line, or null when memory ran out.
static const char *split_row(RowReader *reader, Row *row) {
    bool spaced = reader->delimiter == ' ';
    const char *at = past_padding(reader, reader->at);
    if (*at == '`' && starts_with(at, "```")) // pasted from Markdown
        at += strcspn(at, "\n");
    *row = (Row){.line = reader->line,
                 .comment = starts_comment(reader, at) && (spaced || at[1] != reader->delimiter)};
    if (row->comment)
        at = past_padding(reader, at + strspn(at, "#"));
    for (;; at = past_padding(reader, at + !spaced)) {
        if (row->count == reader->capacity && !grow_cells(reader))
            return NULL;
        Cell *cell = &reader->cells[row->count++];
        at = take_cell(reader, at, cell);
        row->width = cell->size ? row->count : row->width;
        if (spaced && starts_comment(reader, at))
            at += strcspn(at, "\n");
        if (has_role(reader, *at, ENDS_ROW))
            break;
    }
    row->cells = reader->cells;
    return at;
}

bool rows_next(RowReader *reader, Row *row) {
    TextStream *stream = &reader->stream;
    while (*reader->at || !stream->ended) {
        reader->starved = false;
        const char *end = split_row(reader, row);
        if (!end)
            return false;
        if ((*end && !reader->starved) || stream->ended) {
            reader->at = end + (*end == '\n');
            reader->line++;
            return true;
        }
        reader->line = row->line;
        if (!stream_advance(stream, reader->at))
            return false;
        reader->at = stream->text;
    }
    return false;
}

// The cells' text is copied in one piece, with the delimiters between them.
Row row_copy(Arena *arena, const Row *row) {
    const Cell *last = &row->cells[row->count - 1];
    const char *start = row->cells->text;
    const char *text = arena_copy(arena, start, (size_t)(last->text + last->size - start));
    Cell *cells = text ? arena_copy(arena, row->cells, row->count * sizeof *cells) : NULL;
    for (uint32_t i = 0; cells && i < row->count; i++)
        cells[i].text = text + (cells[i].text - start);
    static const Cell empty = {""};
    Row copy = *row;
    copy.cells = cells;
    return cells ? copy : (Row){&empty, 1, .line = row->line};
}
