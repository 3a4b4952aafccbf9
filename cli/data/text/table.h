// CSV and text tables. table.c finds the header; survey.c goes through the rows once, to count them
// and to see what each column holds; columns.c goes through them again, and turns the columns that
// are asked for into arrays, so the others may hold anything.
#ifndef MJIT_CLI_DATA_TEXT_TABLE_H
#define MJIT_CLI_DATA_TEXT_TABLE_H

#include "cli/data/text/grid.h"

// What a column's cells say about it, leaving out the missing ones.
typedef struct ColumnSurvey {
    uint8_t marks;    // the decimal marks that fit every cell
    uint8_t kinds[2]; // the widest NumberKind, with a point and with a comma as the mark
    bool has_point : 1, has_comma : 1, has_missing : 1;
} ColumnSurvey;

typedef struct DataTable {
    // Set by the caller.
    Storage *storage;
    const char *source;
    DecimalMark mark;    // DECIMAL_EITHER leaves it to the numbers themselves
    Strings wanted;      // the columns that will be looked for; they help to find the header
    const char *missing; // the number that an empty or NA cell stands for; null refuses them
    bool has_units;      // rows of units below the header are to be left out

    Bytes file;
    Grid grid;         // its rows are gone once the table is parsed
    const Row *header; // or null
    uint32_t width;
    int64_t first_line; // of the data
    int64_t units_end;  // rows of data above this line look like units
    int64_t row_count;
    ColumnSurvey *columns;
    Strings notes; // what was passed over, for the user to see
} DataTable;

// ---- table.c ----

// The bytes must last as long as the table is read.
bool table_parse(DataTable *table, Bytes bytes);

// Empty without a header.
const char *table_heading(const DataTable *table, uint32_t column);

// The column headed `name`, or else the one that differs only as "Unit price ($)" does from
// unit_price. -1 when there is none, and also, with the error set, when there are several.
int64_t table_find_column(const DataTable *table, const char *name);

bool cell_is_missing(Cell cell);
bool row_is_total(const Row *row);
bool row_is_comment(const Grid *grid, const Row *row);
void note_skipped(DataTable *table, int64_t line, const char *what);

// ---- survey.c ----

// Goes through the rows from the first line of data on, without the comments.
typedef struct DataRows {
    const DataTable *table;
    RowReader reader;
    int pass; // 0 or 1, for the progress that is shown
    size_t shown;
    int64_t empty_count, first_empty_line; // of the empty rows so far
} DataRows;

// Close it whether or not this succeeds.
bool data_rows_open(DataRows *rows, const DataTable *table, int pass);
bool data_rows_next(DataRows *rows, Row *row);
void data_rows_close(DataRows *rows);

// Fills in the count of rows and the columns' surveys, and checks the rows' widths.
bool table_survey(DataTable *table);

// Narrows the survey by one more cell.
void survey_cell(ColumnSurvey *survey, Cell cell);

// ---- columns.c ----

// Neighbouring columns that make one array of [rows, count]. With MJIT_NO_TYPE the cells decide, as
// literals would.
typedef struct ColumnRange {
    uint32_t first, count;
    Type type;
    mjit_tensor array;
} ColumnRange;

// Reads them all in one pass. A range of one column gives a vector.
bool table_read_columns(DataTable *table, ColumnRange *ranges, uint32_t count);
bool table_read_column(DataTable *table, uint32_t column, Type type, mjit_tensor *array);

// With a `rank` of -1, a single row or column is a vector.
bool table_read_all(DataTable *table, Type type, int rank, mjit_tensor *array);

#endif
