// Kernels compile apart, but a file to hand to ptxas must be one module. So a later kernel loses
// its header, and the functions and tables that it declares get its name added to theirs, since
// another kernel may have brought the same ones from libdevice.
#include "codegen/ptx_join.h"

#include "support/vec.h"

#include <string.h>

typedef VEC(Bytes) Names;

static const char word_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%";

static bool is_header(const char *text) {
    return starts_with(text, ".version") || starts_with(text, ".target") ||
           starts_with(text, ".address_size");
}

// A word, with its dot if it is a directive; a comment, string or line of the header; or one byte.
static Bytes next_token(const char *text) {
    size_t size = 1;
    if (starts_with(text, "//") || is_header(text))
        size = strcspn(text, "\n");
    else if (*text == '"' && strchr(text + 1, '"'))
        size = (size_t)(strchr(text + 1, '"') + 1 - text);
    else if (*text == '.' || strchr(word_characters, *text))
        size = 1 + strspn(text + 1, word_characters);
    return (Bytes){text, size};
}

static bool is_name(Bytes token) {
    return strchr(word_characters, *token.data) && !strchr("0123456789%", *token.data);
}

static bool same(Bytes a, Bytes b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool is_among(const Names *names, Bytes token) {
    vec_each (name, names)
        if (same(*name, token))
            return true;
    return false;
}

void ptx_join(Text *module, const char *ptx, const char *entry) {
    if (!module->size) {
        text_add(module, ptx);
        return;
    }
    Names declared = {0}; // PTX declares before it uses, so one pass will do
    int depth = 0;
    for (Bytes token; *ptx; ptx += token.size) {
        token = next_token(ptx);
        depth += (*ptx == '{' || *ptx == '(') - (*ptx == '}' || *ptx == ')');
        if (is_header(ptx))
            continue;
        text_append(module, token.data, token.size);
        if (!is_name(token) || same(token, (Bytes){entry, strlen(entry)}))
            continue;
        if (is_among(&declared, token) || (!depth && vec_push(module->arena, &declared, token)))
            text_printf(module, "_%s", entry);
    }
}
