// An entry is one file, named for its key, with a checksum. It is written under another name and
// renamed, so a reader sees all of it or none, and no lock is needed. Reading touches its time.
//
// To hold the limit without listing the folder on every write, each writer appends a byte to a
// ledger for each block that it adds. When the ledger's length says that the limit is passed, the
// oldest entries go, and the length is set to the truth.
#include "runtime/cache.h"

#include "support/path.h"
#include "support/process.h"
#include "support/system/file.h"
#include "support/system/library.h"
#include "support/system/thread.h"
#include "support/variable.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, BLOCK_BYTES = 4096, MAX_ENTRY_BYTES = 256 << 20, NAME_BYTES = 80 };

enum { CHECKED_BYTES = 16 << 20 }; // by cache_usage, which has to be quick

#define BASE_VARIABLE BY_SYSTEM("XDG_CACHE_HOME", "LOCALAPPDATA")
#define DEFAULT_LIMIT ((uint64_t)1 << 30)

static const char ledger_name[] = "ledger", entry_suffix[] = ".kernel";

typedef struct EntryHeader {
    char magic[4];
    uint32_t version;
    uint64_t size;
    Digest key, checksum;
} EntryHeader;

// ---- Settings ----

// Bytes, or a number of K, M, G or T, with or without "B" or "iB".
static bool read_limit(const char *given, uint64_t *limit, Error *error) {
    static const char units[] = "KkMmGgTt";
    char *rest;
    double bytes = text_to_double(given, &rest);
    bool is_number = rest != given;
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    if (unit) {
        bytes *= (double)((uint64_t)1024 << 10 * ((unit - units) / 2));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!is_number || !(bytes >= 0 && bytes < 0x1p63) || (*rest && strcasecmp(rest, "B") != 0))
        return fail(error, MJIT_ERROR_USAGE, "bad-option",
                    "MJIT_CACHE_SIZE is '%s', which is not a size such as 500M or 2G", given);
    *limit = (uint64_t)bytes;
    return true;
}

static bool join(char path[PATH_BYTES], const char *head, const char *tail) {
    return (size_t)snprintf(path, PATH_BYTES, "%s%s", head, tail) < PATH_BYTES;
}

// It is made absolute, so that it stays put when the host changes its directory.
static bool find_folder(char folder[PATH_BYTES], const char *named) {
    const char *base = variable_value(BASE_VARIABLE), *home = variable_value(HOME_VARIABLE);
    if (!named || !*named)
        named = variable_value("MJIT_CACHE_DIR");
    if (named)
        return file_absolute_path(named, folder);
    if (base && path_is_absolute(base))
        return join(folder, base, PATH_SEPARATOR "mjit");
    return home && path_is_absolute(home) &&
           join(folder, home, PATH_SEPARATOR ".cache" PATH_SEPARATOR "mjit");
}

bool cache_init(Cache *cache, const mjit_options *options, Error *error) {
    const char *size = variable_value("MJIT_CACHE_SIZE");
    cache->limit = options->cache_bytes ? options->cache_bytes : DEFAULT_LIMIT;
    if (!options->cache_bytes && size && !read_limit(size, &cache->limit, error))
        return false;
    if (!find_folder(cache->folder, options->cache_folder) ||
        !join(cache->kernels, cache->folder, PATH_SEPARATOR "kernels"))
        cache->folder[0] = cache->kernels[0] = '\0';
    cache->enabled =
        !options->no_cache && cache->limit && cache->folder[0] && loader_build_id(&cache->build);
    return true;
}

// ---- The folder ----

// Entries are code that will run, so only a folder that nobody else can write to is used. What
// takes the place of a file there may be anything, such as a pipe that would block.
static int open_file(Folder folder, const char *name, unsigned mode, FileStatus *status) {
    int file = folder_open_file(folder, name, mode | OPEN_UNFOLLOWED | OPEN_AT_ONCE);
    if (file < 0 || (file_status_of(file, status) && status->is_regular))
        return file;
    file_close(file);
    return -1;
}

// Goes through the files that mjit made, which are named for a key: entries, and the drafts that
// killed writers have left.
static bool list_next(Listing *listing, Folder folder, FileStatus *status) {
    while (listing_next(listing))
        if (strspn(listing->name, "0123456789abcdef") >= 16 &&
            folder_status(folder, listing->name, status))
            return true;
    return false;
}

static uint64_t blocks_of(uint64_t bytes) {
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

// Ages fall in classes, eight for each doubling, so finding the oldest needs no list.
enum { AGE_CLASSES = 8 * 64 };

static int age_class(const FileStatus *status, Instant now) {
    double microseconds = ((double)now.seconds - (double)status->modified.seconds) * 1e6 +
                          (double)(now.nanoseconds - status->modified.nanoseconds) / 1e3;
    // A time far ahead would otherwise keep its file for ever.
    microseconds = microseconds < 0 ? -microseconds : microseconds;
    uint64_t age = 8 + (uint64_t)(microseconds < 0x1p62 ? microseconds : 0x1p62);
    int doublings = 63 - __builtin_clzll(age) - 3;
    return 8 * doublings + (int)(age >> doublings & 7);
}

// Keeps the newest files that fit in `room` blocks, and says how many they take.
static uint64_t trim(Folder folder, uint64_t room) {
    Instant now = clock_now();
    uint64_t by_age[AGE_CLASSES] = {0}, kept = 0;
    FileStatus status;
    for (Listing file = listing_of(folder); list_next(&file, folder, &status);)
        by_age[age_class(&status, now)] += blocks_of(status.size);
    int border = 0;
    for (; border < AGE_CLASSES && by_age[border] <= room; border++)
        room -= by_age[border];
    for (Listing file = listing_of(folder); list_next(&file, folder, &status);) {
        uint64_t blocks = blocks_of(status.size);
        int age = age_class(&status, now);
        if (age > border || (age == border && blocks > room)) {
            folder_remove(folder, file.name, false);
            continue;
        }
        room -= age == border ? blocks : 0;
        kept += blocks;
    }
    return kept;
}

// Books the blocks before they are written, so that a killed writer's draft is counted too.
static bool make_room(Folder folder, uint64_t blocks, uint64_t limit) {
    static const char marks[256];
    FileStatus status;
    int ledger = open_file(folder, ledger_name, OPEN_TO_APPEND | OPEN_OR_CREATE, &status);
    if (ledger < 0)
        return false;
    bool booked = true;
    if (!status.size || status.size + blocks > limit) {
        uint64_t room = limit - blocks; // leave a quarter free, so that this is rare
        booked = file_resize(ledger, trim(folder, room - room / 4));
    }
    for (uint64_t count; booked && blocks; blocks -= count) {
        count = blocks < sizeof marks ? blocks : sizeof marks;
        booked = file_write(ledger, marks, count);
    }
    file_close(ledger);
    return booked;
}

// ---- Entries ----

static EntryHeader header_for(const Cache *cache, Digest key, char name[NAME_BYTES]) {
    Digest parts[] = {key, cache->build};
    EntryHeader header = {
        {'m', 'j', 'i', 't'}, FORMAT_VERSION, .key = digest_bytes(parts, sizeof parts)};
    snprintf(name, NAME_BYTES, "%016" PRIx64 "%016" PRIx64 "%s", header.key.high, header.key.low,
             entry_suffix);
    return header;
}

static bool read_entry(int file, uint64_t file_size, EntryHeader expected, Arena *arena,
                       Bytes *bytes) {
    EntryHeader header;
    if (file_size > MAX_ENTRY_BYTES || file_read(file, &header, sizeof header) != sizeof header ||
        header.size != file_size - sizeof header)
        return false;
    char *data = arena_alloc(arena, header.size + 1, 1);
    if (!data || file_read(file, data, header.size) != (int64_t)header.size)
        return false;
    expected.size = header.size;
    expected.checksum = digest_bytes(data, header.size);
    *bytes = (Bytes){data, header.size};
    return memcmp(&header, &expected, sizeof header) == 0;
}

bool cache_read(const Cache *cache, Digest key, Arena *arena, Bytes *bytes, bool *damaged) {
    *damaged = false;
    Folder folder;
    if (!cache->enabled || !folder_open_private(cache->kernels, &folder))
        return false;
    char name[NAME_BYTES];
    EntryHeader expected = header_for(cache, key, name);
    FileStatus status;
    int file = open_file(folder, name, OPEN_TO_READ, &status);
    folder_close(folder);
    if (file < 0)
        return false;
    bool hit = read_entry(file, status.size, expected, arena, bytes);
    *damaged = !hit && !failed(arena->error);
    if (hit)
        file_touch(file);
    file_close(file);
    return hit;
}

static bool write_entry(Folder folder, const char *name, const EntryHeader *header, Bytes bytes) {
    char draft[NAME_BYTES];
    Instant now = clock_now();
    snprintf(draft, sizeof draft, "%.32s.%d.%" PRId64 ".draft", name, thread_id(), now.nanoseconds);
    FileStatus status;
    int file = open_file(folder, draft, OPEN_TO_WRITE | OPEN_ONLY_NEW, &status);
    if (file < 0)
        return false;
    bool whole =
        file_write(file, header, sizeof *header) && file_write(file, bytes.data, bytes.size);
    if (file_close(file) && whole && folder_rename(folder, draft, name))
        return true;
    folder_remove(folder, draft, false);
    return false;
}

bool cache_write(const Cache *cache, Digest key, Bytes bytes) {
    uint64_t size = sizeof(EntryHeader) + bytes.size, limit = cache->limit / BLOCK_BYTES;
    if (!cache->enabled || size > MAX_ENTRY_BYTES || blocks_of(size) > limit ||
        !file_size_allowed(size + 2 * limit))
        return false;
    Folder folder;
    if (!folder_open_private(cache->kernels, &folder) &&
        !(path_make_folder(cache->kernels) && folder_open_private(cache->kernels, &folder)))
        return false;
    char name[NAME_BYTES];
    EntryHeader header = header_for(cache, key, name);
    header.size = bytes.size;
    header.checksum = digest_bytes(bytes.data, bytes.size);
    bool kept =
        make_room(folder, blocks_of(size), limit) && write_entry(folder, name, &header, bytes);
    folder_close(folder);
    return kept;
}

// ---- Upkeep ----

// Whatever build wrote it, so the key is taken on trust.
static bool is_damaged(Folder folder, const char *name, Arena *parent) {
    FileStatus status;
    int file = open_file(folder, name, OPEN_TO_READ, &status);
    if (file < 0)
        return errno != ENOENT;
    Arena arena = arena_child(parent);
    EntryHeader header;
    Bytes bytes;
    bool whole = file_read_at(file, &header, sizeof header, 0) == sizeof header &&
                 read_entry(file, status.size, header, &arena, &bytes);
    arena_free(&arena);
    file_close(file);
    return !whole;
}

CacheUsage cache_usage(const Cache *cache, Arena *arena) {
    CacheUsage usage = {0};
    if (!cache->folder[0])
        return (CacheUsage){.problem = "none of MJIT_CACHE_DIR, " BASE_VARIABLE
                                       " and " HOME_VARIABLE " is usable"};
    Folder folder;
    FileStatus status;
    if (!folder_open_private(cache->kernels, &folder)) {
        if (errno == EPERM)
            usage.problem = "its `kernels` folder is another user's, or others can write to it";
        else if (errno != ENOENT)
            usage.problem = "its `kernels` folder cannot be opened";
        return usage;
    }
    for (Listing file = listing_of(folder); list_next(&file, folder, &status);) {
        bool is_entry = strstr(file.name, entry_suffix) != NULL;
        usage.entries += is_entry;
        usage.damaged +=
            is_entry && usage.bytes < CHECKED_BYTES && is_damaged(folder, file.name, arena);
        usage.bytes += blocks_of(status.size) * BLOCK_BYTES;
    }
    if (!folder_is_writable(folder))
        usage.problem = "its `kernels` folder cannot be written to";
    folder_close(folder);
    return usage;
}

static bool fail_to_clear(const char *path, Error *error) {
    char reason[128];
    return fail(error, MJIT_ERROR_TOOLCHAIN, "cache-damaged", "cannot clear %s: %s", path,
                strerror_r(errno, reason, sizeof reason));
}

// The user may have named any folder, so only what mjit made goes.
static bool clear_kernels(const char *path, Error *error) {
    Folder folder;
    FileStatus status;
    if (!folder_open_private(path, &folder))
        return errno == ENOENT || fail_to_clear(path, error);
    for (Listing file = listing_of(folder); list_next(&file, folder, &status);)
        if (!folder_remove(folder, file.name, status.is_folder) && errno != ENOENT)
            fail_to_clear(path, error);
    folder_remove(folder, ledger_name, false);
    folder_close(folder);
    return !failed(error);
}

bool cache_clear(const Cache *cache, Error *error) {
    char probes[PATH_BYTES]; // what the toolchain remembers
    if (!cache->folder[0] || !join(probes, cache->folder, PATH_SEPARATOR "probes"))
        return true;
    if (!file_remove(probes) && errno != ENOENT && errno != EISDIR)
        fail_to_clear(probes, error);
    return clear_kernels(cache->kernels, error) && !failed(error);
}
