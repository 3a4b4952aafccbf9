// What a log shows of the machine that wrote it. What it does not show stays zero or null.
#ifndef MJIT_DOCTOR_FRAMEWORKS_LOG_EVIDENCE_H
#define MJIT_DOCTOR_FRAMEWORKS_LOG_EVIDENCE_H

#include "doctor/frameworks/log/transcript.h"
#include "toolchain/install/installer.h"

typedef struct Evidence {
    bool windows, powershell, wsl, mac, jetson;
    bool system_python;
    bool own_build; // PyTorch was built from source, or by NVIDIA
    bool vllm;      // it pins its own PyTorch, whichever of the two failed
    int gpu;        // as 89 for sm_89
    int driver;     // the CUDA release, as in toolchain/release.h
    // Its paths have no character that a shell would act on, since a log may come from anyone.
    Installer installer;
    const char *python_version;
} Evidence;

Evidence evidence_gather(Arena *arena, const Transcript *transcript);

// The framework that was running where `match` is, or null.
const char *evidence_framework(const Transcript *transcript, const PhraseMatch *match);

// Reads both "8.9" and "89" as 89, and what can be no GPU as 0.
int gpu_of_number(const char *number);

#endif
