// --dump: a file for each stage, numbered in their order, and redo.sh with this compilation's
// steps.
#include "cli/data/output.h"
#include "cli/explain/explain.h"
#include "cli/system.h"
#include "support/embed.h"

#include <errno.h>
#include <string.h>

extern const char redo_functions[];
EMBED(redo_functions, EXPLAIN_SOURCE "/redo.sh");

typedef enum KernelFile {
    KERNEL_IR,
    LLVM,
    NVVM,
    CUDA,
    LINKED,
    PTX,
    CUBIN,
    SASS,
    KERNEL_FILES
} KernelFile;

static const struct {
    const char *stage;
    int number;
    const char *ending;
} files[KERNEL_FILES] = {{"kernel", 4, "txt"},
                         {"llvm", 5, "ll"},
                         {"nvvm", 5, "nvvm.ll"},
                         {"cuda", 5, "cu"},
                         {"llvm-linked", 6, "linked.ll"},
                         {"ptx", 7, "ptx"},
                         {"cubin", 8, "cubin"},
                         {"sass", 9, "sass"}};

typedef struct Dump {
    Arena *arena;
    const char *folder;
    const json_t *explanation;
    Text script;
} Dump;

static void put_bytes(const Dump *dump, const char *name, Bytes bytes) {
    if (bytes.size && !failed(dump->arena->error))
        write_whole_file(dump->arena, path_join(dump->arena, dump->folder, name), bytes);
}

static void put_text(const Dump *dump, const char *name, const char *text) {
    put_bytes(dump, name, (Bytes){text, strlen(text)});
}

// What an earlier dump left could be taken for part of this one. Only its own names are removed.
static void remove_earlier_dump(const Dump *dump) {
    static const char names[] =
        "{1-program.txt,2-graph.txt,3-plan.txt,error.txt,[4-9]-mjit_kernel_[0-9]*,[5-9]-module.*}";
    if (!is_file(path_join(dump->arena, dump->folder, "redo.sh")))
        return;
    Strings paths = matching_paths(dump->arena, dump->folder, names);
    vec_each (path, &paths)
        file_remove(*path);
}

// A module's own text is the first of its stages.
static Bytes stage_of(const Dump *dump, const json_t *kernel, KernelFile file) {
    const json_t *source = json_object_get(dump->explanation, "source");
    const char *language = json_text(source, "language");
    if (strcmp(language, "llvm") == 0 && json_text_is(dump->explanation, "route", "nvvm"))
        language = "nvvm";
    Bytes bytes = kernel_stage(dump->arena, kernel, files[file].stage);
    if (!bytes.data && strcmp(language, files[file].stage) == 0)
        bytes = (Bytes){json_text(source, "text"), strlen(json_text(source, "text"))};
    return bytes;
}

static void dump_kernel(Dump *dump, const char *name, const json_t *kernel) {
    const char *names[KERNEL_FILES];
    bool has[KERNEL_FILES], on_gpu = !json_is_null(json_object_get(dump->explanation, "arch"));
    for (KernelFile file = 0; file < KERNEL_FILES; file++) {
        Bytes bytes = stage_of(dump, kernel, file);
        names[file] =
            arena_printf(dump->arena, "%d-%s.%s", files[file].number, name, files[file].ending);
        has[file] = bytes.size > 0;
        put_bytes(dump, names[file], bytes);
    }
    put_text(dump, arena_printf(dump->arena, "8-%s.log", name), json_text(kernel, "assembler_log"));
    Text *script = &dump->script;
    text_add(script, "\n");
    if (has[LLVM] && on_gpu)
        text_printf(script, "link %s %s\n", names[LLVM], names[LINKED]);
    if (has[LINKED] && on_gpu)
        text_printf(script, "generate %s %s\n", names[LINKED], names[PTX]);
    if (has[LINKED] && !on_gpu)
        text_printf(script, "generate_for_cpu %s 7-%s.s\n", names[LINKED], name);
    if (has[NVVM])
        text_printf(script, "compile_nvvm %s %s\n", names[NVVM], names[PTX]);
    if (has[CUDA])
        text_printf(script, "compile_cuda %s %s\n", names[CUDA], names[PTX]);
    if (has[PTX])
        text_printf(script, "assemble %s %s %s\n", names[PTX], names[CUBIN], names[SASS]);
}

static void set_variable(Dump *dump, const char *name, const char *value, const char *otherwise) {
    text_printf(&dump->script, "[ -n \"${%s:-}\" ] || %s=%s\n", name, name,
                shell_quote(dump->arena, *value ? value : otherwise));
}

static void begin_script(Dump *dump) {
    const json_t *explanation = dump->explanation;
    const char *arch = json_text(explanation, "arch"), *version = json_text(explanation, "llvm");
    const char *ptx =
        kernel_stage(dump->arena, json_array_get(json_object_get(explanation, "kernels"), 0), "ptx")
            .data;
    const char *specific = arena_printf(dump->arena, ".target %sa", arch);
    text_printf(&dump->script, "%s\n", redo_functions);
    text_printf(&dump->script, "ARCH=%s\n",
                !*arch                         ? "sm_90"
                : ptx && strstr(ptx, specific) ? strchr(specific, ' ') + 1
                                               : arch);
    set_variable(dump, "LLVM",
                 arena_printf(dump->arena, "%.*s", (int)strcspn(version, "."), version), "22");
    set_variable(dump, "LIBDEVICE", chosen_component(explanation, "libdevice", "chosen"),
                 "libdevice.10.bc");
    set_variable(dump, "PTXAS", chosen_component(explanation, "ptxas", "chosen"), "ptxas");
    set_variable(dump, "MJIT", own_program(dump->arena), "mjit");
}

bool write_dump(Arena *arena, const char *folder, const json_t *explanation) {
    Dump dump = {arena, folder, explanation, {arena}};
    const json_t *source = json_object_get(explanation, "source"),
                 *error = explanation_error(explanation);
    const json_t *kernels = json_object_get(explanation, "kernels");
    if (!path_make_folder(folder) || !path_is_folder(folder))
        return fail(arena->error, MJIT_ERROR_PROGRAM, "write-failed",
                    "cannot make the folder %s: %s", folder, strerror(errno));
    remove_earlier_dump(&dump);
    begin_script(&dump);
    if (!*json_text(source, "language"))
        put_text(&dump, "1-program.txt", json_text(source, "text"));
    else if (!json_array_size(kernels))
        dump_kernel(&dump, "module", NULL);
    put_text(&dump, "2-graph.txt", json_text(explanation, "ir"));
    put_text(&dump, "3-plan.txt", json_text(explanation, "plan"));
    each_item (kernel, kernels)
        dump_kernel(&dump, json_text(kernel, "name"), kernel);
    if (error)
        put_text(&dump, "error.txt",
                 arena_printf(arena, "stage %s [%s]: %s\n%s\nfix: %s\n", json_text(error, "stage"),
                              json_text(error, "code"), json_text(error, "message"),
                              json_text(error, "log"), json_text(error, "fix")));
    put_text(&dump, "redo.sh", text_string(&dump.script));
    if (!failed(arena->error))
        file_let_owner_run(path_join(arena, folder, "redo.sh"));
    return !failed(arena->error);
}
