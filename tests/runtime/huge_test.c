// Stored arrays of more than 2^32 elements. They take 8 GiB, so these tests run on request. The
// host holds one row at a time, and works out each expected value from the element's position.
#include "tests/harness/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

// The last rows start past 2^32, as do those of the transpose.
enum { ROWS = 65543, COLUMNS = 65552 };
#define ELEMENTS ((int64_t)ROWS * COLUMNS)

typedef struct Summary {
    uint64_t total, row_sums[ROWS], column_sums[COLUMNS];
    int64_t argmax;
} Summary;

// The top bit is set from 2^32 on, so a wrapped index never finds the right value.
static uint8_t element(int64_t index) {
    return (uint8_t)((uint32_t)index * 2654435761U >> 25 | (uint32_t)(index >> 32) << 7);
}

static uint8_t *allocate_or_skip(Host *host) {
    void *data;
    mjit_status status = mjit_allocate(host->context, ELEMENTS, &data);
    if (status == MJIT_ERROR_MEMORY)
        cr_skip_test("%s", mjit_last_error()->message);
    assert_ok(status);
    return data;
}

static void fill_and_summarise(Host *host, uint8_t *x, Summary *summary) {
    static uint8_t values[COLUMNS];
    uint8_t largest = 0;
    for (int64_t row = 0; row < ROWS; row++) {
        uint32_t sum = 0;
        uint8_t top = 0;
        for (int column = 0; column < COLUMNS; column++) {
            uint8_t value = values[column] = element(row * COLUMNS + column);
            summary->column_sums[column] += value;
            sum += value;
            top = value > top ? value : top;
        }
        summary->total += summary->row_sums[row] = sum;
        if (top > largest) {
            largest = top;
            summary->argmax = row * COLUMNS + ((uint8_t *)memchr(values, top, COLUMNS) - values);
        }
        assert_ok(mjit_copy(host->context, x + row * COLUMNS, MJIT_DEVICE, values, MJIT_HOST,
                            COLUMNS, NULL));
    }
}

static void run(Host *host, const char *text, mjit_tensor input, mjit_tensor output) {
    assert_ok(mjit_run(host_parse(host, text), &input, 1, &output, 1));
}

static void expect_stretch(Host *host, const uint8_t *y, int64_t start, const uint8_t *expected,
                           int count) {
    static uint8_t found[COLUMNS];
    host_download(host, found, y + start, (size_t)count);
    if (memcmp(found, expected, (size_t)count) == 0)
        return;
    int i = 0;
    while (found[i] == expected[i])
        i++;
    cr_assert_fail("element %" PRId64 " is %d, not %d", start + i, found[i], expected[i]);
}

static void expect_reductions(Host *host, mjit_tensor flat, mjit_tensor matrix,
                              const Summary *expected) {
    static Summary found;
    cr_assert_gt(expected->argmax, UINT32_MAX);
    run(host, "y = sum(x)", flat, (mjit_tensor){"y", &found.total, MJIT_U64});
    cr_expect_eq(found.total, expected->total);
    run(host, "y = argmax(x)", flat, (mjit_tensor){"y", &found.argmax, MJIT_I64});
    cr_expect_eq(found.argmax, expected->argmax);
    run(host, "y = sum(x, 1)", matrix, (mjit_tensor){"y", found.row_sums, MJIT_U64, 1, {ROWS}});
    cr_expect_arr_eq(found.row_sums, expected->row_sums, sizeof found.row_sums);
    run(host, "y = sum(x, 0)", matrix,
        (mjit_tensor){"y", found.column_sums, MJIT_U64, 1, {COLUMNS}});
    cr_expect_arr_eq(found.column_sums, expected->column_sums, sizeof found.column_sums);
}

static void expect_shifted_views(Host *host, mjit_tensor flat, uint8_t *y) {
    static uint8_t expected[COLUMNS];
    run(host, "y = x[1:] + 2 * x[:-1]", flat,
        (mjit_tensor){"y", y, MJIT_U8, 1, {ELEMENTS - 1}, NULL, MJIT_DEVICE});
    for (int64_t start = 0; start < ELEMENTS; start += COLUMNS) {
        for (int i = 0; i < COLUMNS; i++)
            expected[i] = (uint8_t)(element(start + i + 1) + 2 * element(start + i));
        expect_stretch(host, y, start, expected, COLUMNS - (start + COLUMNS == ELEMENTS));
    }
}

static void expect_transpose(Host *host, mjit_tensor matrix, uint8_t *y) {
    static uint8_t expected[ROWS];
    run(host, "y = x.T", matrix,
        (mjit_tensor){"y", y, MJIT_U8, 2, {COLUMNS, ROWS}, NULL, MJIT_DEVICE});
    for (int64_t column = 0; column < COLUMNS; column++) {
        for (int64_t row = 0; row < ROWS; row++)
            expected[row] = element(row * COLUMNS + column);
        expect_stretch(host, y, column * ROWS, expected, ROWS);
    }
}

static void expect_scan(Host *host, mjit_tensor flat, uint8_t *y) {
    static uint8_t expected[COLUMNS];
    run(host, "y = cumsum(x, dtype=u8)", flat,
        (mjit_tensor){"y", y, MJIT_U8, 1, {ELEMENTS}, NULL, MJIT_DEVICE});
    uint8_t running = 0;
    for (int64_t start = 0; start < ELEMENTS; start += COLUMNS) {
        for (int i = 0; i < COLUMNS; i++)
            expected[i] = running += element(start + i);
        expect_stretch(host, y, start, expected, COLUMNS);
    }
}

static void check_every_element(Host *host) {
    static Summary summary;
    uint8_t *x = allocate_or_skip(host), *y = allocate_or_skip(host);
    mjit_tensor flat = {"x", x, MJIT_U8, 1, {ELEMENTS}, NULL, MJIT_DEVICE};
    mjit_tensor matrix = {"x", x, MJIT_U8, 2, {ROWS, COLUMNS}, NULL, MJIT_DEVICE};
    fill_and_summarise(host, x, &summary);
    expect_reductions(host, flat, matrix, &summary);
    expect_shifted_views(host, flat, y);
    expect_transpose(host, matrix, y);
    expect_scan(host, flat, y);
}

static void skip_unless_requested(void) {
    if (!getenv("MJIT_TEST_HUGE"))
        cr_skip_test("MJIT_TEST_HUGE is not set");
}

Test(huge, arrays_past_2_to_the_32) {
    skip_unless_requested();
    // The system may promise more than it has, so a failed allocation cannot be relied on.
    if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 3 * ELEMENTS)
        cr_skip_test("this machine has less than 12 GiB of memory");
    host_run_on("cpu", check_every_element);
}

Test(gpu_huge, arrays_past_2_to_the_32) {
    skip_unless_requested();
    host_run_on("cuda", check_every_element);
}
