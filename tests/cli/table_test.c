// Tables as people save them. Each case gives the text and the array, or the message, it must make.
#include "cli/data/text/table.h"
#include "tests/cli/fixture.h"

TestSuite(table, .init = fixture_begin, .fini = fixture_end);

typedef struct Case {
    const char *text, *expected;
} Case;

// The column `name`, or with null the whole table.
static const char *read_as(Bytes text, const char *name, Type type, DecimalMark mark) {
    DataTable table = {&storage, "t.csv", mark};
    mjit_tensor array;
    error_clear(&error);
    if (name)
        (void)vec_push(&arena, &table.wanted, name);
    if (!table_parse(&table, text))
        return error.message;
    int64_t column = name ? table_find_column(&table, name) : 0;
    if (column < 0)
        return failed(&error) ? error.message : "no such column";
    bool done = name ? table_read_column(&table, (uint32_t)column, type, &array)
                     : table_read_all(&table, type, -1, &array);
    return done ? flat(&array) : error.message;
}

static void expect_cases(const Case *cases, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        const char *got = read_as(bytes_of(cases[i].text), name, MJIT_NO_TYPE, DECIMAL_EITHER);
        cr_expect_str_eq(got, cases[i].expected, "%s\ngave %s\nnot  %s", cases[i].text, got,
                         cases[i].expected);
    }
}

Test(table, every_dialect_gives_the_same_matrix) {
    static const char *const texts[] = {
        "1.5,2\n3,-4.25\n",
        "1.5, 2\r\n3, -4.25",
        "1.5,2\r3,-4.25\r",
        "1.5;2\n3;-4.25\n",
        "1,5;2\n3;-4,25\n",
        "1,5\t2\n3\t-4,25\n",
        "1,5 2\n3 -4,25\n",
        "1.5|2\n3|-4.25\n",
        "  1.5    2\n    3 \t-4.25 # last\n",
        "\"1,5\",\"2\"\n\"3\",\"-4,25\"\n",
        "\ufeff1.5,2\n\n,\n3,\u22124.25\n\n",
        "1.5,2,\n3,-4.25,\n",
        "a,b\n1.5,2\n3,-4.25\n",
        "# a b\n1.5e0 2\n#gap\n0.3D1 -4.25\n",
        "Results for May,\n\na,b\n1.5,2\n3,-4.25\n\nMeasured twice\n",
        "```csv\n1.5,2\n3,-4.25\n```\n",
        "Results, in full\n\na,b\n1.5,2\n3,-4.25\n",
        "sep=;\na;b\n1.5;2\n3;-4.25\n",
        ",a,b\n0,1.5,2\n1,3,-4.25\n",
        ",0,1\n0,1.5,2\n1,3,-4.25\n",
        "１．５，２\n３，－４．２５\n",
        "150%,$2\n3 \x80,(4.25)\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_cases(&(Case){texts[i], "f64[2, 2] 1.5 2.0 3.0 -4.25"}, 1, NULL);
}

Test(table, the_cells_decide_type_and_shape) {
    static const Case cases[] = {
        {"1,2\n3,4\n", "i64[2, 2] 1 2 3 4"},
        {"100 200 300\n", "i64[3] 100 200 300"},
        {"unit price\n1\n2.5\n", "f64[2] 1.0 2.5"},
        {"Report\n\"\"\nx\n1\n2\n", "i64[2] 1 2"},
        {"TRUE\nfalse\n", "bool[2] True False"},
        {"NaN,-inf\n", "f64[2] nan -inf"},
        {"(1+2j),3j\n", "c128[2] (1+2j) 3j"},
        {"9007199254740993\n", "i64[1] 9007199254740993"},
        {"1.234,5.678\n", "f64[2] 1.234 5.678"},
    };
    expect_cases(cases, COUNT_OF(cases), NULL);
}

Test(table, columns_are_found_by_heading_among_text) {
    static const char *const texts[] = {
        "item,unit_price\n\"Nuts, \"\"mixed\"\"\nsalted\",1234.5\n5\" nail,2\n",
        "item;Unit Price (EUR);when\nFlat 12 A;1.234,50;01.02.2024\nB;2;02.02.2024\n",
        "unit_price by item\nexported,2024\nitem,unit_price\na,\"1,234.50\"\nb,2\nTotal,1236.5\n",
        "item\tunit_price\tnote\nFlat 12 A\t1\u00a0234,5\tok\nB\t2\n",
        "# item unit_price\na 1'234.5\nb 2\n",
        "#,unit_price,2024\n#1,1234.5,7\n#2,2,8\n",
        "unit_price\n1234,5\n2\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_cases(&(Case){texts[i], "f64[2] 1234.5 2.0"}, 1, "unit_price");
}

Test(table, other_columns_settle_a_thousands_mark) {
    static const Case cases[] = {{"x;y\n1.234;0,5\n", "i64[1] 1234"},
                                 {"x;y\n1.234;0.5\n", "f64[1] 1.234"},
                                 {"x,y\n\"1,234\",0.5\n", "i64[1] 1234"}};
    expect_cases(cases, COUNT_OF(cases), "x");
}

Test(table, what_is_doubtful_is_refused_with_its_place) {
    static const Case columns[] = {
        {"x;y\n1.234;2\n",
         "t.csv: row 2, column 1 (x): '1.234' could have a decimal mark or a thousands mark"},
        {"y,x\n2,\"1,234\"\n",
         "t.csv: row 2, column 2 (x): '1,234' could have a decimal mark or a thousands mark"},
        {"x;y\n1.5;2\n2,5;3\n",
         "t.csv: row 3, column 1 (x): '2,5' has another decimal mark than the cells above it"},
        {"x,y\n1,2\n\n,3\n", "t.csv: row 4, column 1 (x): the cell is empty"},
        {"x\n1\n\"\"\n2\n", "t.csv: row 3, column 1 (x): the cell is empty"},
        {"x,y\n1,2\n#N/A,3\n", "t.csv: row 3, column 1 (x): '#N/A' is not a number"},
        {"x,y\nkg,m\n1,2\n", "t.csv: row 2, column 1 (x): 'kg' is not a number"},
        {"x,y\n1,2\n1,5,2\n", "t.csv: row 3 has 3 columns, and the header has 2"},
        {"x,y\n1,2\n3,4\n5\n", "t.csv: row 4 has 1 column, and the header has 2"},
        {"x,x\n1,2\n", "t.csv: row 1: columns 1 and 2 could both be 'x'"},
        {"x,y\n", "t.csv: it has no rows of numbers"},
    };
    expect_cases(columns, COUNT_OF(columns), "x");
    static const Case wholes[] = {
        {"1,2\n3,4,5\n6,7,8\n", "t.csv: row 1 has 2 columns, and most rows have 3"},
        {"#DIV/0!\n1\n", "t.csv: row 1, column 1: '#DIV/0!' is not a number"},
        {"NA,NA\n1,2\n", "t.csv: row 1, column 1: 'NA' is not a number"},
        {"1,05\n2,50\n",
         "t.csv: from row 1 on, a comma could be a decimal mark or separate columns 1 and 2"},
        {"99999999999999999999\n",
         "t.csv: row 1, column 1: '99999999999999999999' is out of the range of i64"},
        {"", "t.csv: it has no rows of numbers"},
        {"\x80\x04\x95", "t.csv: it is a Python pickle, which mjit never loads"},
    };
    expect_cases(wholes, COUNT_OF(wholes), NULL);
}

Test(table, the_user_may_name_the_decimal_mark) {
    Bytes text = bytes_of("1,05\n2,50\n");
    cr_expect_str_eq(read_as(text, NULL, MJIT_NO_TYPE, DECIMAL_COMMA), "f64[2] 1.05 2.5");
    cr_expect_str_eq(read_as(text, NULL, MJIT_NO_TYPE, DECIMAL_POINT), "i64[2, 2] 1 5 2 50");
}

Test(table, text_converts_to_a_declared_type) {
    static const struct {
        const char *text;
        Type type;
        const char *expected;
    } cases[] = {
        {"1.000e+02 -128", MJIT_I8, "i8[2] 100 -128"},
        {"18446744073709551615", MJIT_U64, "u64[1] 18446744073709551615"},
        // Just above half way between two floats: rounding to f64 first would go down.
        {"1.00000005960464477539063", MJIT_F32, "f32[1] 1.0000001"},
        {"128", MJIT_I8, "t.csv: row 1, column 1: '128' is out of the range of i8"},
        {"7e4", MJIT_F16, "t.csv: row 1, column 1: '7e4' is out of the range of f16"},
        {"2.5", MJIT_I32, "t.csv: row 1, column 1: '2.5' is not a whole number, and cannot be i32"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(read_as(bytes_of(cases[i].text), NULL, cases[i].type, DECIMAL_EITHER),
                         cases[i].expected);
}

Test(table, wide_encodings_are_read_with_or_without_a_mark) {
    static const Bytes texts[] = {
        BYTES("\xff\xfe\xe9\0\r\0\n\0\x12\x22\x37\0"), BYTES("\xfe\xff\0\xe9\0\n\x22\x12\0\x37"),
        BYTES("\xe9\0\n\0-\0\x37\0"), BYTES("\xff\xfe\0\0\xe9\0\0\0\n\0\0\0-\0\0\0\x37\0\0\0"),
        BYTES("\xe9\n-7")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_expect_str_eq(read_as(texts[i], "é", MJIT_NO_TYPE, DECIMAL_EITHER), "i64[1] -7");
    cr_expect_str_eq(read_as((Bytes)BYTES("\xff\xfe\x37\0\n"), NULL, 0, DECIMAL_EITHER),
                     "t.csv: it is not text, or is damaged at byte 4");
}

Test(table, any_one_byte_changed_gives_an_array_or_a_message) {
    char text[] = "Title\n\"a\";b\n1.234,5;\"(2)\"\n# c\n3;4j\n";
    for (size_t at = 0; at < sizeof text - 1; at++)
        for (const char *byte = "\",;\t \n#.j(\xff"; *byte; byte++) {
            char kept = text[at];
            text[at] = *byte;
            const char *got = read_as(bytes_of(text), NULL, MJIT_NO_TYPE, DECIMAL_EITHER);
            cr_assert(failed(&error) ? error.status == MJIT_ERROR_PROGRAM : strchr(got, '[') != 0);
            text[at] = kept;
        }
}
