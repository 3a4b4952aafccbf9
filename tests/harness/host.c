#include "tests/harness/host.h"

#include "runtime/context.h"
#include "tests/harness/program/backend.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *reallocate(void *user, void *block, size_t bytes) {
    Host *host = user;
    if (!bytes) {
        host->live_blocks--;
        free(block);
        return NULL;
    }
    long nth = ++host->allocations, failing = host->failing_allocation;
    if (host->on_allocation)
        host->on_allocation(host);
    if (nth == failing || (failing && nth > failing && host->stays_failing))
        return NULL;
    void *resized = realloc(block, bytes);
    host->live_blocks += resized && !block;
    return resized;
}

static void keep_line(void *user, mjit_log_level level, const char *line) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Host *host = user;
    host->notices += level == MJIT_LOG_NOTICE;
    pthread_mutex_lock(&lock);
    size_t used = strlen(host->log);
    snprintf(host->log + used, sizeof host->log - used, "%s\n", line);
    pthread_mutex_unlock(&lock);
}

mjit_status host_try_open(Host *host, mjit_options options) {
    options.size = sizeof options;
    options.log = keep_line;
    options.reallocate = reallocate;
    options.user = host;
    if (!options.cache_folder)
        options.cache_folder = scratch_path("cache");
    return mjit_open(&options, &host->context);
}

void host_open(Host *host, mjit_options options) {
    *host = (Host){0};
    mjit_status status = host_try_open(host, options);
    bool no_gpu = status && strcmp(mjit_last_error()->stage, "driver") == 0;
    if (no_gpu && !getenv("STANDIN_CALLS"))
        cr_skip_test("there is no GPU");
    assert_ok(status);
}

void host_close(Host *host) {
    mjit_close(host->context);
    host->context = NULL;
    cr_expect_eq(host->live_blocks, 0, "%ld blocks were not freed", (long)host->live_blocks);
}

void host_run_on(const char *device, void (*body)(Host *host)) {
    Host host;
    host_open(&host, (mjit_options){.device = device});
    body(&host);
    host_close(&host);
}

mjit_program *host_parse(Host *host, const char *text) {
    mjit_program *program;
    assert_ok(mjit_parse(host->context, text, NULL, &program));
    return program;
}

void *host_upload(Host *host, const void *bytes, size_t size) {
    void *data;
    assert_ok(mjit_allocate(host->context, size, &data));
    assert_ok(mjit_copy(host->context, data, MJIT_DEVICE, bytes, MJIT_HOST, size, NULL));
    return data;
}

void host_download(Host *host, void *bytes, const void *data, size_t size) {
    assert_ok(mjit_copy(host->context, bytes, MJIT_HOST, data, MJIT_DEVICE, size, NULL));
}

static json_t *read_report(Host *host, mjit_status status, mjit_text *text) {
    static json_t *report;
    assert_ok(status);
    json_decref(report);
    report = json_loadb(text->data, text->size, JSON_REJECT_DUPLICATES, NULL);
    cr_assert_not_null(report, "not JSON: %s", text->data);
    cr_expect_eq(json_count(report, "version"), 1);
    mjit_text_free(host->context, text);
    return report;
}

json_t *host_context_report(Host *host) {
    mjit_text text;
    return read_report(host, mjit_context_report(host->context, &text), &text);
}

json_t *host_call_report(Host *host, mjit_call *call) {
    mjit_text text;
    return read_report(host, mjit_call_report(call, &text), &text);
}

json_t *host_cache_report(Host *host) {
    mjit_text text;
    return read_report(host, mjit_cache_report(host->context, &text), &text);
}

long long json_count(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    cr_assert(json_is_integer(member), "`%s` is no integer", key);
    return json_integer_value(member);
}

const char *json_word(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    cr_assert(json_is_string(member), "`%s` is no string", key);
    return json_string_value(member);
}

const Driver *host_enter_cuda(Host *host, DriverContext *context, DriverStream *stream) {
    Error error;
    error_clear(&error);
    const Driver *driver = toolchain_driver(host->context->toolchain, &error);
    cr_assert_not_null(driver, "%s", error.message);
    cr_assert_eq(driver->cuDevicePrimaryCtxRetain(context, 0), 0);
    cr_assert_eq(driver->cuCtxPushCurrent(*context), 0);
    cr_assert_eq(driver->cuStreamCreate(stream, DRIVER_STREAM_NON_BLOCKING), 0);
    return driver;
}

void host_leave_cuda(const Driver *driver, DriverStream stream) {
    DriverContext context;
    cr_expect_eq(driver->cuStreamDestroy(stream), 0);
    cr_expect_eq(driver->cuCtxPopCurrent(&context), 0);
    cr_expect_eq(driver->cuDevicePrimaryCtxRelease(0), 0);
}

void standin_install(void) {
    setenv("MJIT_LIBCUDA", built_path("standin/libcuda.so.1"), 1);
    setenv("STANDIN_CALLS", scratch_path("driver-calls"), 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    standin_forget();
}

void standin_install_blas(void) {
    standin_install();
    setenv("MJIT_LIBCUDA", built_path("standin/card_driver.so"), 1);
    setenv("MJIT_LIBCUBLASLT", built_path("standin/standin_cublaslt.so"), 1);
    setenv("STANDIN_PROCESSORS", "2", 1);
}

void standin_forget(void) {
    scratch_write_text("driver-calls", "");
}

int standin_calls_after(long *offset, const char *prefix) {
    FILE *file = fopen(scratch_path("driver-calls"), "rb");
    cr_assert(file && fseek(file, *offset, SEEK_SET) == 0);
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, file); *offset += (long)strlen(line))
        count += strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    return count;
}

int standin_calls(const char *prefix) {
    return standin_calls_after(&(long){0}, prefix);
}

long failure_step(long count, int points) {
    const char *given = test_setting("MJIT_TEST_FAILURES", NULL);
    long wanted = given ? strtol(given, NULL, 10) : points;
    return wanted > 0 ? (count / wanted) | 1 : 1;
}

void expect_error(mjit_status status, const char *code, const char *part_of_message) {
    const mjit_error *error = mjit_last_error();
    cr_assert_neq(status, MJIT_OK, "expected %s: %s", code, part_of_message);
    cr_expect_eq(status, error->status);
    cr_expect_str_eq(error->code, code, "%s, not %s: %s", error->code, code, error->message);
    expect_contains(error->message, part_of_message);
}
