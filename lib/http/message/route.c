/* Operators keep ids in notes and alerts, so a change to these rules needs an upgrade step. */
#include "http/message/route.h"

#include <string.h>

#include "core/guard/route_table.h"
#include "http/message/word.h"

enum {
    LONGEST_WORD = 48,
    MOST_DIGITS = 2,  /* as in "oauth2", "base64" and "v1beta1" */
    SHORTEST_HEX = 8, /* a shorter run of the letters a to f may be a word */
};

typedef struct segment {
    const char *start;
    size_t length;
} segment;

/* A pattern as it is being written: always its hash, and its text if there is room for one. */
typedef struct pattern {
    uint64_t hash;
    char *text;
    size_t room;
} pattern;

static inline void add(pattern *to, const char *bytes, size_t length)
{
    to->hash = hash_bytes(to->hash, bytes, length);
    if (!to->text)
        return;
    length = length < to->room ? length : to->room;
    memcpy(to->text, bytes, length);
    to->text += length;
    to->room -= length;
    *to->text = '\0';
}

static bool within(char c, char first, char last)
{
    return c >= first && c <= last;
}

/* True of what no programmer would choose as a fixed part of a path. */
static bool is_identifier(segment part)
{
    size_t letters = 0;
    size_t digits = 0;
    size_t hex = 0;
    size_t humps = 0;
    char last = '-';
    for (size_t i = 0; i < part.length; last = part.start[i++]) {
        char c = part.start[i];
        if (is_letter(c)) {
            letters++;
            hex += within(c, 'a', 'f') || within(c, 'A', 'F');
            humps += within(c, 'A', 'Z') && within(last, 'a', 'z');
        } else if (within(c, '0', '9')) {
            if (last == '-' || last == '_' || ++digits > MOST_DIGITS)
                return true;
        } else if (c != '-' && c != '_' && c != '.' && c != '$') {
            return true;
        }
    }
    return letters == 0 || part.length > LONGEST_WORD ||
           (hex == letters && part.length >= SHORTEST_HEX) || (humps > 2 && 3 * humps >= letters);
}

/* "api", "rest" and a version come before the words that say what is asked for. */
static bool is_prefix(segment word)
{
    return (word.length == 3 && memcmp(word.start, "api", 3) == 0) ||
           (word.length == 4 && memcmp(word.start, "rest", 4) == 0) ||
           (word.length > 1 && word.start[0] == 'v' && within(word.start[1], '0', '9'));
}

/* What the segments so far lead one to expect of the next. */
typedef enum position {
    AT_START,
    AFTER_FIRST_WORD,
    AFTER_PLURAL,
    AFTER_WORD,
    AFTER_MEMBER, /* of a collection: an identifier, or a word that may be one */
} position;

/* Moves on past a word. True if it stands where names do, as in /users/alice or /repos/a/b/tags. */
static bool may_be_name(position *at, segment word, bool is_last)
{
    bool plural = word.start[word.length - 1] == 's';
    if (*at == AFTER_PLURAL || (*at == AFTER_FIRST_WORD && !plural) ||
        (*at == AFTER_MEMBER && !plural && !is_last)) {
        *at = AFTER_MEMBER;
        return true;
    }
    if (*at != AT_START || !is_prefix(word))
        *at = plural ? AFTER_PLURAL : *at == AT_START ? AFTER_FIRST_WORD : AFTER_WORD;
    return false;
}

static bool ends_path(char c)
{
    return c == '\0' || c == '?' || c == '#';
}

const char *ballast_route_path(const char *url)
{
    const char *colon = url + strcspn(url, ":/?#");
    return strncmp(colon, "://", 3) == 0 ? colon + 3 + strcspn(colon + 3, "/?#") : url;
}

/* A colon parts segments too, as in /jobs/7:cancel. What follows a semicolon is dropped. */
static segment next_segment(const char **rest)
{
    const char *end = *rest;
    while (!ends_path(*end) && *end != '/' && *end != ':' && *end != ';')
        end++;
    segment part = {*rest, (size_t)(end - *rest)};
    if (*end == ';')
        end += strcspn(end, "/?#");
    while (*end == '/' || *end == ':')
        end++;
    *rest = end;
    return part;
}

/* The host and port of a whole URL, without its login. */
static segment host_of(const char *url, const char *path)
{
    const char *start = path;
    while (start > url && start[-1] != '/' && start[-1] != '@')
        start--;
    return (segment){start, (size_t)(path - start)};
}

static void add_start(pattern *to, const char *method, segment host)
{
    add(to, method, strlen(method));
    add(to, " ", 1);
    add(to, host.start, host.length);
    add(to, "/", 1);
}

/* The route, then the family without the likely names, then the one without the first word. */
static void derive(const char *method, const char *url, const char *path,
                   pattern all[ROUTE_PATTERNS])
{
    static const segment an_id = {"{id}", 4};
    static const segment a_name = {"{name}", 6};
    for (size_t i = 0; i < ROUTE_PATTERNS; i++) {
        if (i == 0 || all[i].text)
            add_start(&all[i], method, host_of(url, path));
        all[i].hash = all[0].hash; /* they all start alike */
    }
    position at = AT_START;
    size_t slash = 0;
    for (const char *rest = path; !ends_path(*rest);) {
        segment part = next_segment(&rest);
        if (part.length == 0)
            continue;
        segment shown[ROUTE_PATTERNS] = {part, part, part};
        const char *ahead = rest;
        bool at_start = at == AT_START;
        if (is_identifier(part)) {
            shown[0] = shown[1] = shown[2] = an_id;
            at = AFTER_MEMBER;
        } else if (may_be_name(&at, part, ends_path(*rest))) {
            shown[1] = a_name;
        } else if (at_start && at != AT_START && !is_identifier(next_segment(&ahead))) {
            shown[2] = a_name;
        }
        for (size_t i = 0; i < ROUTE_PATTERNS; i++) {
            add(&all[i], "/", slash);
            add(&all[i], shown[i].start, shown[i].length);
        }
        slash = 1;
    }
}

ballast_route_key ballast_http_route_key(const char *method, const char *url)
{
    pattern all[ROUTE_PATTERNS] = {{.hash = HASH_START}};
    const char *path = ballast_route_path(url);
    derive(method, url, path, all);
    ballast_route_key key = {
        .id = route_id_of_hash(all[0].hash),
        .target = route_id_of_hash(hash_bytes(HASH_START, path, strcspn(path, "#"))),
    };
    for (size_t i = 1; i < ROUTE_PATTERNS; i++)
        key.families[i - 1] = all[i].hash == all[0].hash ? 0 : route_id_of_hash(all[i].hash);
    return key;
}

void ballast_route_pattern(const char *method, const char *url, size_t which, char *text,
                           size_t size)
{
    pattern all[ROUTE_PATTERNS] = {0};
    all[which].text = text;
    all[which].room = size - 1;
    derive(method, url, ballast_route_path(url), all);
}
