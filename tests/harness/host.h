// A program that embeds mjit, as the runtime's tests play it: it counts allocations, keeps the
// log, and has a disk cache of its own in the test's scratch folder.
#ifndef MJIT_TESTS_HARNESS_HOST_H
#define MJIT_TESTS_HARNESS_HOST_H

#include "tests/harness/shell.h"
#include "toolchain/driver.h"

#include <jansson.h>

typedef struct Host {
    mjit_context *context;
    _Atomic long allocations, live_blocks;
    long failing_allocation; // counted from 1; 0 for none
    bool stays_failing;      // so do all later ones
    void (*on_allocation)(struct Host *host);
    _Atomic int notices;
    char log[16384];
} Host;

// Sets the size, the hooks and, unless one is named, the cache's folder.
mjit_status host_try_open(Host *host, mjit_options options);

// The test fails if this does, or is skipped if the device is "cuda" and there is none.
void host_open(Host *host, mjit_options options);

// Also checks that every block has come back.
void host_close(Host *host);

mjit_program *host_parse(Host *host, const char *text);

// New device memory that holds these bytes, and the way back.
void *host_upload(Host *host, const void *bytes, size_t size);
void host_download(Host *host, void *bytes, const void *data, size_t size);

// Reports. They last until the next one is asked for.
json_t *host_context_report(Host *host);
json_t *host_call_report(Host *host, mjit_call *call);
json_t *host_cache_report(Host *host);
long long json_count(const json_t *object, const char *key);
const char *json_word(const json_t *object, const char *key);

// As the host's own CUDA code would: makes the first GPU's primary context current, with a stream.
const Driver *host_enter_cuda(Host *host, DriverContext *context, DriverStream *stream);
void host_leave_cuda(const Driver *driver, DriverStream stream);

// Makes the stand-in this process's driver, and records its calls.
void standin_install(void);
// The same with a stand-in cuBLASLt, on a card so small that modest products go to it.
void standin_install_blas(void);
// How many calls since the last standin_forget began with `prefix`.
int standin_calls(const char *prefix);
// The same from an offset in the record, which then moves to its end.
int standin_calls_after(long *offset, const char *prefix);
void standin_forget(void);

// How far apart to fail `count` allocations or calls, for `points` of them or MJIT_TEST_FAILURES.
long failure_step(long count, int points);

// Each fails the test with the library's last error.
#define assert_ok(status) cr_assert_eq(status, MJIT_OK, "%s", mjit_last_error()->message)
void expect_error(mjit_status status, const char *code, const char *part_of_message);

// One body as two tests: on the CPU, and in a suite gpu_SUITE on a GPU.
#define DEVICE_TEST(suite, name)             \
    static void suite##_##name(Host *host);  \
    Test(suite, name) {                      \
        host_run_on("cpu", suite##_##name);  \
    }                                        \
    Test(gpu_##suite, name) {                \
        host_run_on("cuda", suite##_##name); \
    }                                        \
    static void suite##_##name(Host *host)
void host_run_on(const char *device, void (*body)(Host *host));

#endif
