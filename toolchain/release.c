#include "toolchain/release.h"

#include "support/arena.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

// No formula gives these: 12.5 and 12.6 share a version.
static const struct {
    int cuda, ptx;
} ptx_versions[] = {
    {CUDA(10, 0), 63}, {CUDA(10, 1), 64}, {CUDA(10, 2), 65}, {CUDA(11, 0), 70}, {CUDA(11, 1), 71},
    {CUDA(11, 2), 72}, {CUDA(11, 3), 73}, {CUDA(11, 4), 74}, {CUDA(11, 5), 75}, {CUDA(11, 6), 76},
    {CUDA(11, 7), 77}, {CUDA(11, 8), 78}, {CUDA(12, 0), 80}, {CUDA(12, 1), 81}, {CUDA(12, 2), 82},
    {CUDA(12, 3), 83}, {CUDA(12, 4), 84}, {CUDA(12, 5), 85}, {CUDA(12, 7), 86}, {CUDA(12, 8), 87},
    {CUDA(12, 9), 88}, {CUDA(13, 0), 90}, {CUDA(13, 1), 91}, {CUDA(13, 2), 92}, {CUDA(13, 3), 93},
};

// The first and the last release that compile for each GPU, in order of `arch`. mjit cannot use
// those without a first release, but other programs' logs name them.
static const struct GpuTarget {
    int arch, first, last;
} targets[] = {
    {21, .last = CUDA(8, 0)},
    {32, .last = CUDA(10, 2)},
    {37, .last = CUDA(11, 8)},
    {50, CUDA(6, 0), CUDA(12, 9)},
    {52, CUDA(6, 5), CUDA(12, 9)},
    {53, CUDA(7, 0), CUDA(12, 9)},
    {60, CUDA(8, 0), CUDA(12, 9)},
    {61, CUDA(8, 0), CUDA(12, 9)},
    {62, CUDA(8, 0), CUDA(12, 9)},
    {70, CUDA(9, 0), CUDA(12, 9)},
    {72, CUDA(9, 1), CUDA(12, 9)},
    {75, CUDA(10, 0)},
    {80, CUDA(11, 0)},
    {86, CUDA(11, 1)},
    {87, CUDA(11, 4)},
    {88, CUDA(13, 0)},
    {89, CUDA(11, 8)},
    {90, CUDA(11, 8)},
    {100, CUDA(12, 8)},
    {101, CUDA(12, 8), CUDA(12, 9)}, // renamed sm_110
    {103, CUDA(12, 9)},
    {110, CUDA(13, 0)},
    {120, CUDA(12, 8)},
    {121, CUDA(12, 9)},
};

#define BUILD(major, minor, patch) (1000 * CUDA(major, minor) + (patch))

// From XLA's notes on the releases that it refuses or warns about.
static const struct {
    int first, fixed, least_arch;
    const char *fault;
} known_faults[] = {
    {BUILD(12, 3, 103), BUILD(12, 3, 104), 0, "is a release known to miscompile"},
    {BUILD(12, 0, 0), BUILD(12, 6, 85), 90,
     "can miscompile clamps for sm_90 and later, as can all of CUDA 12 before 12.6.85"},
};

int release_max_ptx(int cuda) {
    int highest = 0;
    for (size_t i = 0; i < COUNT_OF(ptx_versions) && ptx_versions[i].cuda <= cuda; i++)
        highest = ptx_versions[i].ptx;
    return highest;
}

static const struct GpuTarget *find_target(int arch) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i].arch == arch)
            return &targets[i];
    return NULL;
}

bool release_supports(int cuda, int arch) {
    const struct GpuTarget *target = find_target(arch);
    if (!target)
        return cuda > TARGETS_COMPLETE_UP_TO && arch > OLDEST_CURRENT_ARCH;
    return target->first && cuda >= CUDA(11, 0) && cuda >= target->first &&
           (!target->last || cuda <= target->last);
}

int release_best_arch(int cuda, int arch) {
    int best = 0;
    for (size_t i = 0; i < COUNT_OF(targets) && targets[i].arch <= arch; i++)
        if (release_supports(cuda, targets[i].arch))
            best = targets[i].arch;
    return best;
}

int release_first_for(int arch) {
    const struct GpuTarget *target = find_target(arch);
    return target ? target->first : 0;
}

// A GPU that the table lacks is taken to have been dropped together with its neighbour.
int release_last_for(int arch) {
    const struct GpuTarget *target = targets;
    while (target->arch < arch && target[1].arch < OLDEST_CURRENT_ARCH)
        target++;
    return target->last;
}

int release_suitable(int arch, int driver) {
    static const int lines[] = {CUDA(13, 0), CUDA(12, 9), CUDA(11, 8)};
    int oldest = 0;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (arch && !release_supports(lines[i], arch))
            continue;
        oldest = lines[i];
        if (!driver || MAJOR_OF(oldest) <= MAJOR_OF(driver))
            break;
    }
    return oldest ? oldest : arch < OLDEST_CURRENT_ARCH ? CUDA(11, 8) : lines[0];
}

const char *release_known_fault(int cuda, int patch, int arch) {
    int build = 1000 * cuda + (patch ? patch : 999); // an unknown patch counts as the last
    for (size_t i = 0; i < COUNT_OF(known_faults); i++)
        if (build >= known_faults[i].first && build < known_faults[i].fixed &&
            arch >= known_faults[i].least_arch)
            return known_faults[i].fault;
    return NULL;
}

// Reads up to three dotted numbers after `label`, and returns how many there were.
static int numbers_after(const char *text, const char *label, int numbers[3]) {
    const char *at = strstr(text, label);
    int count = 0;
    for (at = at ? at + strlen(label) : ""; count < 3 && *at >= '0' && *at <= '9';) {
        char *end;
        long number = strtol(at, &end, 10);
        if (number > (count == 2 ? 999 : 99))
            break;
        numbers[count++] = (int)number;
        at = *end == '.' ? end + 1 : "";
    }
    return count;
}

bool release_parse(const char *text, int *cuda, int *patch) {
    int numbers[3] = {0};
    if (numbers_after(text, ", V", numbers) < 2 && numbers_after(text, "release ", numbers) < 2)
        return false;
    *cuda = CUDA(numbers[0], numbers[1]);
    *patch = numbers[2];
    return true;
}

int ptx_version(const char *ptx) {
    int numbers[3];
    return numbers_after(ptx, ".version ", numbers) >= 2 ? 10 * numbers[0] + numbers[1] : 0;
}

static const char *target_digits(const char *ptx) {
    for (const char *at = ptx; (at = strstr(at, ".target")); at++) {
        const char *name = at + strlen(".target");
        name += strspn(name, " \t");
        if (starts_with(name, "sm_"))
            return name + 3;
    }
    return "";
}

int ptx_target(const char *ptx) {
    long arch = strtol(target_digits(ptx), NULL, 10);
    return arch > 0 && arch < 10000 ? (int)arch : 0;
}

const char *ptx_target_suffix(const char *ptx, int arch) {
    char *suffix = NULL;
    if (strtol(target_digits(ptx), &suffix, 10) != arch)
        return "";
    return *suffix == 'a' ? "a" : *suffix == 'f' ? "f" : "";
}
