// Reading makes one pass that skips markup, keeps letters and digits, and notes what kind of gap
// stood before each. Matching is memmem for a phrase's first words, then backtracking for the rest.
#include "doctor/frameworks/log/transcript.h"

#include "support/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

// In rising order of strength: of several things between two letters, the strongest is kept.
typedef enum Gap { GAP_NONE, GAP_WRAP, GAP_DOT, GAP_DOT_AND_WRAP, GAP_MARK, GAP_SPACE } Gap;

enum { LONGEST_STRETCH = 200, LONGEST_TAG = 200 };

// Phrases are ASCII, so UTF-16 needs no real decoding: any other character becomes one mark.
// A file that two shells appended to may be part UTF-8, so each zero byte is judged where it
// stands.
static const char *narrow(Arena *arena, const char *bytes, size_t size) {
    char *text = arena_alloc(arena, size + 1, 1), *end = text;
    bool little = size >= 2 && !memcmp(bytes, "\xff\xfe", 2);
    bool big = size >= 2 && !memcmp(bytes, "\xfe\xff", 2);
    for (size_t i = 0; text && i < size; i++) {
        bool wide = (little || big) && i % 2 == 0 && i + 1 < size && bytes[i + little];
        // U+2000 to U+25FF: curly quotes, dashes and the frames that some tracebacks draw.
        if (wide && bytes[i + little] >= 0x20 && bytes[i + little] <= 0x25 &&
            (i + 3 >= size || !bytes[i + 2 + little] || (i >= 2 && !bytes[i - 2 + little]))) {
            *end++ = '\x80';
            i++;
        } else if (bytes[i]) {
            *end++ = bytes[i];
        }
    }
    return text ? text : "";
}

static size_t prefix_length(const char *text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strncasecmp(text, prefixes[i], strlen(prefixes[i])))
            return strlen(prefixes[i]);
    return 0;
}

// A colour code, with its escape character intact, spelt out or lost.
static size_t colour_length(const char *text) {
    static const char *const escapes[] = {"\x1b", "\\x1b", "\\u001b", "\\033", "\\e", "^["};
    size_t escape = prefix_length(text, escapes, COUNT_OF(escapes));
    if (text[escape] != '[')
        return 0;
    size_t digits = strspn(text + escape + 1, "0123456789;?");
    char command = text[escape + 1 + digits];
    bool is_code = escape ? isalpha((unsigned char)command) : digits && command == 'm';
    return is_code ? escape + digits + 2 : 0;
}

static size_t tag_length(const char *text) {
    static const char *const names[] = {"blockquote", "strong", "span", "code", "font",
                                        "pre",        "div",    "wbr",  "br",   "em",
                                        "a",          "b",      "i",    "p"};
    if (*text != '<')
        return 0;
    size_t start = text[1] == '/' ? 2 : 1;
    size_t name = prefix_length(text + start, names, COUNT_OF(names));
    if (!name || isalnum((unsigned char)text[start + name]))
        return 0;
    const char *end = memchr(text, '>', strnlen(text, LONGEST_TAG));
    return end ? (size_t)(end - text) + 1 : 0;
}

// What a launcher puts before each line of a worker's output.
static size_t rank_length(const char *text) {
    size_t digits = starts_with(text, "[rank") ? strspn(text + 5, "0123456789") : 0;
    return digits && starts_with(text + 5 + digits, "]:") ? digits + 7 : 0;
}

// "&#39;" and "&quot;", also when escaped again as "&amp;quot;", and JSON's "\u2019".
static size_t entity_length(const char *text) {
    if (starts_with(text, "\\u") && strspn(text + 2, "0123456789abcdefABCDEF") >= 4)
        return 6;
    if (*text != '&')
        return 0;
    size_t start = 1;
    while (starts_with(text + start, "amp;"))
        start += 4;
    size_t end = start + (text[start] == '#');
    while (end < start + 8 && isalnum((unsigned char)text[end]))
        end++;
    return end > start && text[end] == ';' ? end + 1 : start;
}

// A line break spelt out in a notebook or a repr, as opposed to the start of "\nvvm".
static size_t spelt_break_length(const char *text) {
    if (starts_with(text, "\\r\\n"))
        return 4;
    return starts_with(text, "\\n") && text[2] != 'v' ? 2 : 0;
}

static Gap widen(Gap gap, char character, bool starts_line) {
    Gap kind = GAP_MARK;
    if (character == '\n' || character == '\r' || (starts_line && strchr(" \t>|", character)))
        kind = GAP_WRAP;
    else if (character == '.')
        kind = GAP_DOT;
    else if (character == ' ' || character == '\t')
        kind = GAP_SPACE;
    if ((kind == GAP_WRAP && gap == GAP_DOT) || (kind == GAP_DOT && gap == GAP_WRAP))
        return GAP_DOT_AND_WRAP;
    return kind > gap ? kind : gap;
}

// The length of the markup that starts at `text`, if any. Some of it stands for a space.
static size_t markup_length(const char *text, bool *is_space) {
    if (!strchr("\x1b\\^[<&", *text))
        return 0;
    size_t length;
    if ((length = colour_length(text)) || (length = tag_length(text)) ||
        (length = rank_length(text)))
        return length;
    *is_space = true;
    return (length = entity_length(text)) ? length : spelt_break_length(text);
}

Transcript transcript_read(Arena *arena, const char *bytes, size_t size) {
    char *letters = arena_alloc(arena, size + 1, 1), *gaps = arena_alloc(arena, size + 1, 1);
    if (!letters || !gaps)
        return (Transcript){"", "", ""};
    Transcript transcript = {narrow(arena, bytes, size), letters, gaps};
    vec_push(arena, &transcript.line_starts, 0);
    Gap gap = GAP_SPACE;
    bool starts_line = true;
    for (const char *at = transcript.text; *at;) {
        size_t skip;
        bool is_space = false;
        if (isalnum((unsigned char)*at)) {
            letters[transcript.length] = (char)tolower((unsigned char)*at++);
            gaps[transcript.length++] = (char)gap;
            gap = GAP_NONE;
            starts_line = false;
        } else if ((skip = markup_length(at, &is_space))) {
            gap = is_space ? widen(gap, ' ', starts_line) : gap;
            at += skip;
        } else {
            if (*at == '\n')
                vec_push(arena, &transcript.line_starts, transcript.length);
            starts_line |= *at == '\n';
            gap = widen(gap, *at++, starts_line);
        }
    }
    return transcript;
}

static bool is_digit_within(const Transcript *transcript, size_t at, Gap widest) {
    return at < transcript->length && isdigit((unsigned char)transcript->letters[at]) &&
           (Gap)transcript->gaps[at] <= widest;
}

static bool has_letter(const char *phrase) {
    while (*phrase && !isalpha((unsigned char)*phrase))
        phrase++;
    return *phrase;
}

// The next line often starts with a date, so a number goes on there only if words of the phrase
// follow it, which then bear that out.
static size_t read_number(const Transcript *transcript, size_t at, bool may_wrap, char *number) {
    int length = 0;
    while (length + 2 < NUMBER_LENGTH &&
           is_digit_within(transcript, at, length ? GAP_DOT_AND_WRAP : GAP_SPACE)) {
        Gap gap = length ? (Gap)transcript->gaps[at] : GAP_NONE;
        if (!may_wrap && (gap == GAP_WRAP || gap == GAP_DOT_AND_WRAP))
            break;
        if (gap >= GAP_DOT)
            number[length++] = '.';
        number[length++] = transcript->letters[at++];
    }
    number[length] = '\0';
    return at;
}

static bool starts_word(const Transcript *transcript, size_t at) {
    Gap gap = (Gap)transcript->gaps[at];
    return gap == GAP_SPACE || gap == GAP_WRAP;
}

// Whether the wildcard at the start of `phrase`, which began at letter `first`, may take letter
// `at`. What follows a `~` is in the same path, unless the phrase ends the path there.
static bool may_stretch(const Transcript *transcript, const char *phrase, size_t first, size_t at) {
    if (at >= transcript->length || at - first >= LONGEST_STRETCH)
        return false;
    if (*phrase == '*')
        return true;
    return strchr(" ':\"", phrase[1]) ? at == first || !starts_word(transcript, at)
                                      : !starts_word(transcript, at + 1);
}

// Recurses once for each wildcard of the phrase.
static bool matches(const Transcript *transcript, const char *phrase, size_t at, int numbers,
                    PhraseMatch *match) {
    for (; *phrase; phrase++) {
        if (*phrase == '*' || *phrase == '~') {
            for (size_t first = at; !matches(transcript, phrase + 1, at, numbers, match); at++)
                if (!may_stretch(transcript, phrase, first, at))
                    return false;
            return true;
        }
        if (*phrase == '$' && at < transcript->length && transcript->gaps[at] == GAP_NONE)
            return false;
        if (*phrase == '#') {
            if (numbers == MATCH_NUMBERS || !is_digit_within(transcript, at, GAP_SPACE))
                return false;
            at = read_number(transcript, at, has_letter(phrase), match->numbers[numbers++]);
        } else if (isalnum((unsigned char)*phrase)) {
            if (transcript->letters[at++] != tolower((unsigned char)*phrase))
                return false;
        }
    }
    match->end = at;
    // "error 34" is not the start of "error 345".
    return !isdigit((unsigned char)phrase[-1]) || !is_digit_within(transcript, at, GAP_NONE);
}

static int line_of(const Transcript *transcript, size_t letter) {
    uint32_t low = 0, high = transcript->line_starts.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (transcript->line_starts.items[middle] <= letter)
            low = middle + 1;
        else
            high = middle;
    }
    return (int)low;
}

bool transcript_find(const Transcript *transcript, const char *phrase, size_t from,
                     PhraseMatch *match) {
    char opening[32];
    size_t length = 0;
    const char *wildcard = phrase + strcspn(phrase, "*~#");
    for (const char *at = phrase; at < wildcard && length < sizeof opening; at++)
        if (isalnum((unsigned char)*at))
            opening[length++] = (char)tolower((unsigned char)*at);

    const char *letters = transcript->letters, *found;
    for (; from < transcript->length; from = (size_t)(found - letters) + 1) {
        found = memmem(letters + from, transcript->length - from, opening, length);
        if (!found)
            break;
        *match = (PhraseMatch){.start = (size_t)(found - letters)};
        if ((*phrase != ' ' || transcript->gaps[match->start] != GAP_NONE) &&
            matches(transcript, phrase, match->start, 0, match)) {
            match->line = line_of(transcript, match->start);
            return true;
        }
    }
    return false;
}

bool transcript_mentions(const Transcript *transcript, const char *phrase) {
    return transcript_find(transcript, phrase, 0, &(PhraseMatch){0});
}
