#include "cli/data/text/stream.h"

#include "cli/data/format.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

// A block stays in a core's cache between being decoded and being split.
enum { BLOCK_BYTES = 1 << 16, RELEASE_BYTES = 1 << 20, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

typedef struct Gunzip {
    z_stream zlib;
    bool ended;
    char block[BLOCK_BYTES];
} Gunzip;

// A gzip file may be several members in a row, as bgzip and cat make it, and may end in padding.
static void end_member(TextStream *stream) {
    Bytes rest = {stream->file.data + stream->taken, stream->file.size - stream->taken};
    stream->gunzip->ended = !rest.size || !*rest.data;
    inflateReset(&stream->gunzip->zlib);
}

// Fills the block, after the bytes of a character that the last one cut through.
static bool unpack_block(TextStream *stream) {
    Gunzip *gunzip = stream->gunzip;
    z_stream *zlib = &gunzip->zlib;
    memmove(gunzip->block, stream->raw.data, stream->raw.size);
    zlib->next_out = (Bytef *)gunzip->block + stream->raw.size;
    zlib->avail_out = (uInt)(BLOCK_BYTES - stream->raw.size);
    while (zlib->avail_out && !gunzip->ended) {
        size_t left = stream->file.size - stream->taken;
        zlib->next_in = (const Bytef *)stream->file.data + stream->taken;
        zlib->avail_in = left < BLOCK_BYTES ? (uInt)left : BLOCK_BYTES;
        int status = inflate(zlib, Z_NO_FLUSH);
        stream->taken = (size_t)((const char *)zlib->next_in - stream->file.data);
        if (status == Z_STREAM_END)
            end_member(stream);
        else if (status == Z_MEM_ERROR)
            return fail_out_of_memory(stream->storage->arena->error);
        else if (status != Z_OK)
            return fail_data(stream->storage->arena, stream->source,
                             "this gzip file is damaged (%s)",
                             zlib->msg ? zlib->msg : "it is cut short");
    }
    stream->raw = (Bytes){gunzip->block, BLOCK_BYTES - zlib->avail_out};
    return true;
}

static bool take_block(TextStream *stream) {
    if (stream->taken >= stream->released + RELEASE_BYTES) {
        storage_release(stream->storage,
                        (Bytes){stream->file.data + stream->released, RELEASE_BYTES});
        stream->released += RELEASE_BYTES;
    }
    if (stream->gunzip)
        return unpack_block(stream);
    size_t start = stream->taken - stream->raw.size, left = stream->file.size - start;
    stream->raw = (Bytes){stream->file.data + start, left < BLOCK_BYTES ? left : BLOCK_BYTES};
    stream->taken = start + stream->raw.size;
    return true;
}

static bool decode_block(TextStream *stream) {
    Arena *arena = stream->storage->arena;
    size_t needed = stream->size + (size_t)MAX_DECODED_GROWTH * BLOCK_BYTES + 1;
    if (needed > stream->capacity) {
        char *text = realloc(stream->text, needed + stream->size);
        if (!text)
            return fail_out_of_memory(arena->error);
        stream->text = text;
        stream->capacity = needed + stream->size;
    }
    stream->ended = stream->gunzip ? stream->gunzip->ended : stream->taken == stream->file.size;
    char *end =
        decode_some(&stream->decoder, &stream->raw, stream->ended, stream->text + stream->size);
    if (!end)
        return false;
    *end = '\0';
    stream->size = (size_t)(end - stream->text);
    return true;
}

static bool is_table_format(TextStream *stream) {
    Arena *arena = stream->storage->arena;
    KnownFormat known = *recognise_format(stream->raw);
    if (known.format == FORMAT_TEXT)
        return true;
    if (stream->gunzip) {
        known.name = arena_printf(arena, "%s, compressed with gzip", known.name);
        known.fix = "unpack it first: gunzip < FILE > data";
    }
    known.fix = known.fix ? known.fix : "save the table as CSV";
    return refuse_format(arena, stream->source, &known);
}

bool stream_open(TextStream *stream, Storage *storage, const char *source, Bytes file) {
    *stream = (TextStream){.storage = storage, .source = source, .file = file, .raw = {""}};
    if (recognise_format(file)->format == FORMAT_GZIP) {
        stream->gunzip = calloc(1, sizeof *stream->gunzip);
        if (!stream->gunzip || inflateInit2(&stream->gunzip->zlib, GZIP_WINDOW_BITS) != Z_OK)
            return fail_out_of_memory(storage->arena->error);
    }
    if (!take_block(stream) || !is_table_format(stream))
        return false;
    stream->decoder = decoder_for(storage->arena, source, stream->raw);
    return decode_block(stream);
}

// What is kept at least doubles, so that a long row is split again only a few times.
bool stream_advance(TextStream *stream, const char *keep) {
    size_t kept = stream->size - (size_t)(keep - stream->text);
    if (kept > MAX_ROW_BYTES)
        return fail_data(stream->storage->arena, stream->source, "it has a row of over %d MiB",
                         MAX_ROW_BYTES >> 20);
    memmove(stream->text, keep, kept + 1);
    stream->size = kept;
    while (!stream->ended && stream->size <= 2 * kept && stream->size <= MAX_ROW_BYTES)
        if (!take_block(stream) || !decode_block(stream))
            return false;
    return true;
}

void stream_close(TextStream *stream) {
    if (stream->gunzip)
        inflateEnd(&stream->gunzip->zlib);
    free(stream->gunzip);
    free(stream->text);
    *stream = (TextStream){0};
}
