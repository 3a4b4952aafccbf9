// From the strings of mjit_options to Settings.
#include "runtime/context.h"
#include "runtime/device/thread_pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

static bool refuse(Error *error, const char *option, const char *given, const char *allowed) {
    return fail(error, MJIT_ERROR_USAGE, "bad-option", "there is no %s '%s'; use %s", option, given,
                allowed);
}

// The first name is the default.
static int read_name(const char *option, const char *given, const char *const *names, int count,
                     Error *error) {
    char allowed[128] = "";
    for (int i = 0; i < count; i++) {
        if (!given || !*given || strcmp(given, names[i]) == 0)
            return i;
        size_t used = strlen(allowed);
        const char *joint = i == count - 1 ? " or " : ", ";
        snprintf(allowed + used, sizeof allowed - used, "%s%s", i ? joint : "", names[i]);
    }
    refuse(error, option, given, allowed);
    return 0;
}

// The number in PREFIXnumber, or -1.
static int number_after(const char *prefix, const char *given) {
    if (!starts_with(given, prefix))
        return -1;
    const char *digits = given + strlen(prefix);
    size_t length = strspn(digits, "0123456789");
    return length >= 1 && length <= 4 && !digits[length] ? (int)strtol(digits, NULL, 10) : -1;
}

static bool read_device(Settings *settings, const char *given, Error *error) {
    settings->ordinal = given ? number_after("cuda:", given) : -1;
    if (!given || !*given || strcmp(given, "auto") == 0)
        settings->device = settings->cuda_context ? DEVICE_CUDA : DEVICE_AUTO;
    else if (strcmp(given, "cuda") == 0 || settings->ordinal >= 0)
        settings->device = DEVICE_CUDA;
    else if (strcmp(given, "cpu") == 0)
        settings->device = DEVICE_CPU;
    else
        return refuse(error, "device", given, "auto, cpu, cuda or cuda:N");
    return settings->device != DEVICE_CPU || !settings->cuda_context ||
           fail(error, MJIT_ERROR_USAGE, "bad-option", "the CPU device takes no cuda_context");
}

static bool read_arch(Settings *settings, const char *given, Error *error) {
    if (!given || !*given)
        return true;
    settings->hopper_only = strcmp(given, "sm_90a") == 0;
    settings->arch = settings->hopper_only ? 90 : number_after("sm_", given);
    return settings->arch >= 10 ||
           refuse(error, "architecture", given, "a name such as sm_80 or sm_90");
}

bool settings_read(Settings *settings, const mjit_options *options, Error *error) {
    static const char *const math_names[] = {[MATH_EXACT] = "exact", [MATH_FAST] = "fast"};
    *settings = (Settings){.threads = options->threads ? options->threads : pool_default_threads(),
                           .checks_bounds = options->check_bounds != 0,
                           .default_is_tf32 = options->tf32 != 0,
                           .cuda_context = options->cuda_context,
                           .log = options->log,
                           .interrupted = options->interrupted,
                           .callback = options->callback,
                           .user = options->user};
    settings->route = (Route)read_name("route", options->route, route_names, ROUTE_COUNT, error);
    settings->assembler = (Assembler)read_name("assembler", options->assembler, assembler_names,
                                               ASSEMBLER_COUNT, error);
    settings->math = (MathMode)read_name("math mode", options->math, math_names, 2, error);
    if (options->threads < 0 || options->threads > MAX_THREADS)
        fail(error, MJIT_ERROR_USAGE, "bad-option", "threads must be from 0 to %d", MAX_THREADS);
    return !failed(error) && read_device(settings, options->device, error) &&
           read_arch(settings, options->arch, error);
}
