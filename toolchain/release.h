// What each CUDA release can do. A release is numbered as the driver numbers it: 12020 is 12.2.
#ifndef MJIT_TOOLCHAIN_RELEASE_H
#define MJIT_TOOLCHAIN_RELEASE_H

#include <stdbool.h>

#define CUDA(major, minor) (1000 * (major) + 10 * (minor))
#define MAJOR_OF(cuda) ((cuda) / 1000)
#define MINOR_OF(cuda) ((cuda) % 1000 / 10)

enum {
    DEFAULT_ARCH = 90, // to compile for, when there is no GPU and none is named
    FIRST_WITH_WHEELS = CUDA(11, 7),
    TARGETS_COMPLETE_UP_TO = CUDA(13, 0), // later releases may know GPUs that the table lacks
    OLDEST_CURRENT_ARCH = 75              // that release has dropped all before it
};

// The highest PTX version, as 85 for 8.5. For a release past the table, a lower bound.
int release_max_ptx(int cuda);

// Whether mjit can compile for this GPU with this release; it uses none before 11.0. A GPU and a
// release that are both newer than the table are assumed to fit, until the tool refuses.
bool release_supports(int cuda, int arch);

// The newest of its targets that this GPU can run, or 0.
int release_best_arch(int cuda, int arch);

// The first release for this GPU, or 0 if the table lacks it.
int release_first_for(int arch);

// The last release for a GPU that is older than OLDEST_CURRENT_ARCH.
int release_last_for(int arch);

// The release to install for this GPU and this driver, either of which may be 0: the last of the
// newest major version that both take. If the driver is too old for the GPU, the GPU decides.
int release_suitable(int arch, int driver);

// What this release's assembler is known to get wrong on this GPU, or null. A `patch` of 0 is
// unknown. An `arch` of 0 asks for the faults that affect every GPU.
const char *release_known_fault(int cuda, int patch, int arch);

// Reads "release 12.2, V12.2.140", as ptxas and the PTX of libnvvm and NVRTC both give it.
bool release_parse(const char *text, int *cuda, int *patch);

// A module's `.version`, or 0.
int ptx_version(const char *ptx);

// The number in its `.target`, or 0.
int ptx_target(const char *ptx);

// "a" or "f" if it is written for `arch` alone or for its family, as sm_90a is; otherwise "".
const char *ptx_target_suffix(const char *ptx, int arch);

#endif
