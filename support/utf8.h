#ifndef MJIT_SUPPORT_UTF8_H
#define MJIT_SUPPORT_UTF8_H

#include "support/text.h"

#include <stdint.h>

// Reads one character of a zero-terminated string. Returns its length in bytes, or 0 if malformed.
int utf8_decode(const char *string, uint32_t *code_point);

// Writes up to four bytes, and returns their end.
static inline char *utf8_encode(char *at, uint32_t code_point) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *at++ = (char)(leads[more] | code_point >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (code_point >> 6 * more & 0x3f));
    return at;
}

void utf8_append(Text *text, uint32_t code_point);

#endif
