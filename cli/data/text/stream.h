// A file's text, a window at a time: unpacked if it is gzip, and decoded. A table is read twice and
// never held whole, so reading it takes little more memory than its arrays.
#ifndef MJIT_CLI_DATA_TEXT_STREAM_H
#define MJIT_CLI_DATA_TEXT_STREAM_H

#include "cli/data/text/encoding.h"

enum { MAX_ROW_BYTES = 1 << 30 };

typedef struct TextStream {
    char *text; // the window, with a zero after it
    size_t size;
    bool ended; // nothing follows the window

    Storage *storage;
    const char *source;
    Bytes file;
    size_t taken, released; // bytes of the file
    size_t capacity;        // of the window
    Bytes raw;              // unpacked, and not yet decoded
    Decoder decoder;
    struct Gunzip *gunzip; // or null
} TextStream;

// Refuses whatever is not text. Close it whether or not this succeeds.
bool stream_open(TextStream *stream, Storage *storage, const char *source, Bytes file);

// Drops the window's text before `keep`, and adds more after the rest. This moves the window.
bool stream_advance(TextStream *stream, const char *keep);

void stream_close(TextStream *stream);

#endif
