#include "cli/data/text/encoding.h"

#include "cli/data/format.h"
#include "support/utf8.h"

#include <string.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    MALFORMED = 0,
    DROPPED = 1,
    MAX_CHARACTER_BYTES = 4,
    RUN_BYTES = 32
};

static const struct {
    uint32_t first, last, plain;
} look_alikes[] = {
    {0x00a0, 0x00a0, ' '},     {0x2000, 0x200a, ' '},     {0x202f, 0x202f, ' '},
    {0x3000, 0x3000, ' '},     {0x2010, 0x2013, '-'},     {0x2212, 0x2212, '-'},
    {0x2028, 0x2029, '\n'},    {0x00ad, 0x00ad, DROPPED}, {0x200b, 0x200f, DROPPED},
    {0x202a, 0x202e, DROPPED}, {0x2060, 0x2060, DROPPED}, {0xfeff, 0xfeff, DROPPED},
};

// Where Windows-1252 differs from Unicode: bytes 0x80 to 0x9f.
static const uint16_t windows_characters[32] = {
    0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
    0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
    0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};

static uint32_t unit_at(Bytes bytes, Encoding encoding, size_t offset) {
    if (offset + (size_t)encoding.unit_bytes > bytes.size)
        return MALFORMED;
    uint32_t unit = 0;
    for (int i = 0; i < encoding.unit_bytes; i++)
        unit |= (uint32_t)(uint8_t)bytes.data[offset + (size_t)i]
                << 8 * (encoding.big_endian ? encoding.unit_bytes - 1 - i : i);
    return unit;
}

// Wide text shows in its first character: a byte-order mark, or a byte padded with zeros.
static Encoding detect_encoding(Bytes bytes) {
    static const Encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        uint32_t first = unit_at(bytes, wide[i], 0);
        if (first == BYTE_ORDER_MARK || (first && first < 0x100))
            return wide[i];
    }
    return (Encoding){1, false};
}

// A byte that is no part of a UTF-8 sequence is taken for Windows-1252.
static uint32_t take_narrow(Bytes bytes, size_t *offset) {
    uint32_t byte = (uint8_t)bytes.data[*offset], character = byte;
    int length = 1;
    if (byte >= 0x80) {
        char window[5] = {0};
        size_t left = bytes.size - *offset;
        memcpy(window, bytes.data + *offset, left < 4 ? left : 4);
        length = utf8_decode(window, &character);
    }
    *offset += length ? (size_t)length : 1;
    if (length)
        return character;
    return byte < 0xa0 ? windows_characters[byte - 0x80] : byte;
}

static uint32_t take_wide(Bytes bytes, Encoding encoding, size_t *offset) {
    uint32_t unit = unit_at(bytes, encoding, *offset);
    *offset += (size_t)encoding.unit_bytes;
    if (unit < 0xd800 || unit >= 0xe000)
        return unit <= 0x10ffff ? unit : MALFORMED;
    uint32_t low = unit_at(bytes, encoding, *offset);
    *offset += (size_t)encoding.unit_bytes;
    if (unit >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
        return MALFORMED;
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

static uint32_t plain_character(uint32_t character) {
    for (size_t i = 0; character >= 0x80 && i < COUNT_OF(look_alikes); i++)
        if (character >= look_alikes[i].first && character <= look_alikes[i].last)
            return look_alikes[i].plain;
    if (character >= 0xff01 && character <= 0xff5e) // the full-width forms of ASCII
        return character - 0xff01 + '!';
    if (character == 0x1a) // DOS's end of file
        return DROPPED;
    return character == '\r' ? '\n' : character;
}

Decoder decoder_for(Arena *arena, const char *source, Bytes first) {
    return (Decoder){arena, source, detect_encoding(first)};
}

// As signed bytes, those past ASCII are below the tab too.
static bool stays_as_it_is(int8_t byte) {
    return (byte >= '\t') & (byte != '\r') & (byte != 0x1a);
}

// Whole runs are tested at once, in a loop that becomes a few vector instructions.
static size_t count_unchanged(const char *bytes, size_t size) {
    size_t count = 0;
    for (; count + RUN_BYTES <= size; count += RUN_BYTES) {
        uint8_t changes = 0;
        for (int i = 0; i < RUN_BYTES; i++)
            changes |= !stays_as_it_is((int8_t)bytes[count + (size_t)i]);
        if (changes)
            break;
    }
    while (count < size && stays_as_it_is((int8_t)bytes[count]))
        count++;
    return count;
}

char *decode_some(Decoder *decoder, Bytes *bytes, bool last, char *to) {
    bool narrow = decoder->encoding.unit_bytes == 1;
    size_t offset = 0, kept = last ? 0 : MAX_CHARACTER_BYTES - 1;
    while (offset + kept < bytes->size) {
        size_t start = offset;
        size_t run = narrow && !decoder->after_return
                         ? count_unchanged(bytes->data + offset, bytes->size - offset)
                         : 0;
        if (run) {
            memcpy(to, bytes->data + offset, run);
            to += run;
            offset += run;
            continue;
        }
        uint32_t character =
            narrow ? take_narrow(*bytes, &offset) : take_wide(*bytes, decoder->encoding, &offset);
        if (character < '\t') {
            fail_data(decoder->arena, decoder->source, "it is not text, or is damaged at byte %zu",
                      decoder->offset + start);
            return NULL;
        }
        uint32_t plain = decoder->keeps_look_alikes && character >= 0x80
                             ? character
                             : plain_character(character);
        if (plain != DROPPED && !(character == '\n' && decoder->after_return))
            to = utf8_encode(to, plain);
        decoder->after_return = character == '\r';
    }
    decoder->offset += offset;
    *bytes = (Bytes){bytes->data + offset, bytes->size - offset};
    return to;
}

const char *decode_text(Storage *storage, const char *source, Bytes bytes) {
    KnownFormat known = *recognise_format(bytes);
    if (known.format != FORMAT_TEXT && known.format != FORMAT_MARKUP) {
        known.name = arena_printf(storage->arena, "%s, not a program", known.name);
        known.fix = "name the program first, as plain text, and then the data";
        refuse_format(storage->arena, source, &known);
        return NULL;
    }
    Decoder decoder = decoder_for(storage->arena, source, bytes);
    decoder.keeps_look_alikes = true;
    // Pages that are never written cost nothing.
    char *text = storage_allocate(storage, MAX_DECODED_GROWTH * bytes.size + 1);
    return text && decode_some(&decoder, &bytes, true, text) ? text : NULL;
}
