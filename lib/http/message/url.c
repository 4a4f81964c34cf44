#include "http/message/url.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/hash.h"
#include "core/base/units.h"
#include "core/base/utf8.h"
#include "http/message/idn.h"
#include "http/message/word.h"

const char *const ballast_http_schemes[] = {"http", "https", NULL};

enum {
    LONGEST_HOST = 253,
    LONG_URL = 64 * 1024 /* libcurl's own limit is far above */
};

typedef struct url_parts {
    CURLU *whole;
    char *scheme, *host, *port, *path;
} url_parts;

static void release(url_parts *parts)
{
    curl_free(parts->scheme);
    curl_free(parts->host);
    curl_free(parts->port);
    curl_free(parts->path);
    curl_url_cleanup(parts->whole);
}

/* `reference`, unless NULL, is resolved against `url`. Release `parts` whatever is returned. */
static CURLUcode split(const char *url, const char *reference, url_parts *parts)
{
    *parts = (url_parts){.whole = curl_url()};
    if (!parts->whole)
        return CURLUE_OUT_OF_MEMORY;
    CURLUcode code = curl_url_set(parts->whole, CURLUPART_URL, url, 0);
    if (!code && reference && *reference != '#') /* there libcurl 7 would drop the last segment */
        code = curl_url_set(parts->whole, CURLUPART_URL, reference,
                            CURLU_URLENCODE | CURLU_ALLOW_SPACE);
    code = code ? code : ballast_idn_encode(parts->whole);
    code = code ? code : curl_url_get(parts->whole, CURLUPART_SCHEME, &parts->scheme, 0);
    code = code ? code : curl_url_get(parts->whole, CURLUPART_HOST, &parts->host, 0);
    code = code ? code : curl_url_get(parts->whole, CURLUPART_PATH, &parts->path, 0);
    return code ? code
                : curl_url_get(parts->whole, CURLUPART_PORT, &parts->port, CURLU_DEFAULT_PORT);
}

static bool same_origin(const url_parts *a, const url_parts *b)
{
    return strcmp(a->scheme, b->scheme) == 0 && curl_strequal(a->host, b->host) &&
           strcmp(a->port, b->port) == 0;
}

/* 0 unless `url` starts with "scheme://". */
static size_t scheme_length(const char *url)
{
    size_t length = strcspn(url, ":/?#");
    return strncmp(url + length, "://", 3) == 0 ? length : 0;
}

bool ballast_url_is_whole(const char *url)
{
    return scheme_length(url) > 0;
}

static bool has_scheme_among(const char *url, const char *const *schemes)
{
    size_t length = scheme_length(url);
    for (; *schemes; schemes++)
        if (strlen(*schemes) == length && past_word(url, *schemes))
            return true;
    return false;
}

bool ballast_url_is_secure(const char *url)
{
    return url && past_word(url, "https");
}

static bool check_bytes(const char *subject, const char *url, ballast_error *error)
{
    for (const unsigned char *at = (const unsigned char *)url; *at; at++)
        if (*at <= ' ' || *at == 0x7f)
            return FAIL_INVALID(error, "%s has %s at byte %td (write it as %%%02X)", subject,
                                *at == ' ' ? "a space" : "a control character",
                                (const char *)at - url + 1, *at);
    return true;
}

/* Labels of letters, digits and hyphens, and perhaps a port: no libcurl finds fault with those. */
static bool has_plain_host(const char *authority)
{
    const char *at = authority;
    while (is_alphanumeric(*at) || *at == '-' || (*at == '.' && at > authority && at[-1] != '.'))
        at++;
    if (at == authority || at[-1] == '.' || at - authority > LONGEST_HOST)
        return false;
    long port = 0;
    if (*at == ':')
        for (at++; *at >= '0' && *at <= '9' && port <= UINT16_MAX; at++)
            port = 10 * port + (*at - '0');
    return port <= UINT16_MAX && strchr("/?#", *at);
}

bool ballast_url_check(const char *subject, const char *url, const char *const *schemes,
                       ballast_error *error)
{
    if (!check_bytes(subject, url, error))
        return false;
    if (!has_scheme_among(url, schemes))
        return FAIL_INVALID(error, "%s must start with %s://%s%s%s", subject, schemes[0],
                            schemes[1] ? " or " : "", schemes[1] ? schemes[1] : "",
                            schemes[1] ? "://" : "");
    const char *authority = url + scheme_length(url) + 3;
    if (strchr("/?#", *authority)) /* libcurl would take a path for the host */
        return FAIL_INVALID(error, "%s has no host", subject);
    if (has_plain_host(authority) && strlen(url) < LONG_URL) /* which spares most calls a parse */
        return true;

    CURLU *parsed = curl_url();
    CURLUcode code = parsed ? curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME)
                            : CURLUE_OUT_OF_MEMORY;
    char *host = NULL;
    code = code ? code : curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    for (const char *at = host; at && *at; at++) /* libcurl decodes a %7F, and later refuses it */
        code = (unsigned char)*at < ' ' || *at == 0x7f ? CURLUE_BAD_HOSTNAME : code;
    curl_free(host);
    curl_url_cleanup(parsed);
    if (code == CURLUE_OUT_OF_MEMORY)
        return ballast_out_of_memory(error);
    return !code || FAIL_INVALID(error, "%s is malformed: %s", subject, curl_url_strerror(code));
}

/* One character of a path, as a server that decodes it would see it. */
static char next_decoded(const char **at)
{
    static const struct {
        const char *code;
        char character;
    } escapes[] = {{"%2e", '.'}, {"%2f", '/'}, {"%5c", '\\'}};
    for (size_t i = 0; **at == '%' && i < COUNT_OF(escapes); i++) {
        if (curl_strnequal(*at, escapes[i].code, 3)) {
            *at += 3;
            return escapes[i].character;
        }
    }
    return *(*at)++;
}

/* Servers differ on what ends a segment, so every reading counts. */
static bool climbs(const char *path)
{
    enum {
        NOT_DOTS = 3
    };
    int dots = 0;
    for (;;) {
        char c = next_decoded(&path);
        bool last = c == '\0' || c == '?' || c == '#';
        bool separator = c == '/' || c == '\\';
        if (dots == 2 && (last || separator || c == ';'))
            return true;
        if (last)
            return false;
        if (separator)
            dots = 0;
        else
            dots = c == '.' && dots < NOT_DOTS ? dots + 1 : NOT_DOTS;
    }
}

static size_t without_last_slash(const char *path, size_t length)
{
    return length > 0 && path[length - 1] == '/' ? length - 1 : length;
}

static bool check_under(const char *base, const char *url, ballast_error *error)
{
    url_parts root;
    url_parts asked;
    bool parsed = !split(base, NULL, &root);
    parsed &= !split(url, NULL, &asked);
    bool under = false;
    if (parsed && same_origin(&root, &asked)) {
        size_t length = without_last_slash(root.path, strlen(root.path));
        under = strncmp(asked.path, root.path, length) == 0 && strchr("/", asked.path[length]);
    }
    release(&root);
    release(&asked);
    if (!parsed)
        return ballast_out_of_memory(error);
    return under || FAIL_INVALID(error, "the URL is not under the dependency's url (give a path, "
                                        "or set the request's `anywhere`)");
}

bool ballast_url_is_under(const char *base, const char *url)
{
    return check_under(base, url, NULL);
}

url_origin ballast_url_origin_to_show(const char *url)
{
    int scheme = (int)scheme_length(url) + 3;
    const char *end = url + scheme + strcspn(url + scheme, "/?#");
    const char *host = end;
    while (host > url + scheme && host[-1] != '@')
        host--;
    /* In http://user:123/abc@host, the port is the start of a password. */
    const char *at_sign = strrchr(end, '@');
    bool after_login = host > url + scheme;
    bool in_doubt =
        at_sign && (after_login || (at_sign[-1] != '/' && host + strcspn(host, ".[") >= end));
    url_origin origin;
    snprintf(origin.text, sizeof origin.text, "%.*s%.*s", scheme, url,
             in_doubt ? 3 : (int)(end - host), in_doubt ? "***" : host);
    bool valid = ballast_utf8_valid(origin.text);
    for (char *at = origin.text; *at; at++)
        *at = (char)(valid || (unsigned char)*at < 0x80 ? ascii_lower(*at) : '?');
    return origin;
}

static char *put(char *to, const char *text, size_t length)
{
    return (char *)memcpy(to, text, length) + length;
}

/* A query in the base, such as a key, goes before the request's own. */
static char *join(const char *base, const char *path, ballast_error *error)
{
    size_t base_length = strcspn(base, "?#");
    size_t base_query = strcspn(base + base_length, "#");
    size_t length = strcspn(path, "?#");
    size_t query = strcspn(path + length, "#");
    size_t shared_mark = base_query > 0 && query > 0;

    char *url = malloc(base_length + base_query + length + query + 2);
    if (!url)
        return ballast_out_of_memory(error);
    char *end = put(url, base, length ? without_last_slash(base, base_length) : base_length);
    end = put(end, "/", length > 0 && *path != '/');
    end = put(end, path, length);
    end = put(end, base + base_length, base_query);
    end = put(end, "&", shared_mark);
    end = put(end, path + length + shared_mark, query - shared_mark);
    *end = '\0';
    return url;
}

static char *resolve(const char *base, const char *url, bool anywhere, ballast_error *error)
{
    bool whole = !base || ballast_url_is_whole(url);
    bool confined = base && !(whole && anywhere);
    if (confined && climbs(url)) {
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "the path has a \"..\" segment, which could leave the dependency's url");
        return NULL;
    }
    if (!whole)
        return check_bytes("the path", url, error) ? join(base, url, error) : NULL;

    if (!ballast_url_check("the URL", url, ballast_http_schemes, error) ||
        (confined && !check_under(base, url, error)))
        return NULL;
    char *copy = strndup(url, strcspn(url, "#"));
    return copy ? copy : ballast_out_of_memory(error);
}

char *ballast_url_resolve(const char *base, const char *url, bool anywhere, ballast_error *error)
{
    char *whole = resolve(base, url, anywhere, error);
    if (!whole)
        return NULL;
    whole = ballast_idn_encode_text(whole);
    return whole ? whole : ballast_out_of_memory(error);
}

static url_move classify_move(const url_parts *from, const url_parts *to)
{
    bool was_secure = strcmp(from->scheme, "https") == 0;
    bool secure = strcmp(to->scheme, "https") == 0;
    if (!secure && strcmp(to->scheme, "http") != 0)
        return URL_NOT_HTTP;
    if (was_secure && !secure)
        return URL_DOWN_TO_HTTP;
    bool upgrade = secure && !was_secure && curl_strequal(from->host, to->host);
    return upgrade || same_origin(from, to) ? URL_SAME_ORIGIN : URL_OTHER_ORIGIN;
}

static bool copy_part(CURLU *from, CURLU *to, CURLUPart part)
{
    char *text = NULL;
    CURLUcode code = curl_url_get(from, part, &text, 0);
    code = code ? code : curl_url_set(to, part, text, 0);
    curl_free(text);
    return code != CURLUE_OUT_OF_MEMORY;
}

/* libcurl undoes the escapes in a host, so what it writes is checked like any other URL. */
static url_move write_target(CURLU *url, url_move move, char **target)
{
    char *text = NULL;
    curl_url_get(url, CURLUPART_URL, &text, CURLU_NO_DEFAULT_PORT);
    ballast_error error = {.code = BALLAST_ERROR_NO_MEMORY};
    bool valid = text && ballast_url_check("the target", text, ballast_http_schemes, &error);
    *target = valid ? strndup(text, strcspn(text, "#")) : NULL;
    curl_free(text);
    if (*target)
        return move;
    return error.code == BALLAST_ERROR_INVALID ? URL_NOT_HTTP : URL_NO_MEMORY;
}

url_move ballast_url_follow(const char *from, const char *location, char **target)
{
    url_parts here;
    url_parts there;
    CURLUcode known = split(from, NULL, &here);
    CURLUcode code = split(from, location, &there);
    url_move move = URL_NO_MEMORY;
    if (!known && code != CURLUE_OUT_OF_MEMORY)
        move = code ? URL_NOT_HTTP : classify_move(&here, &there);

    /* Credentials in a URL last as long as those in a header. */
    if (move == URL_SAME_ORIGIN && !(copy_part(here.whole, there.whole, CURLUPART_USER) &&
                                     copy_part(here.whole, there.whole, CURLUPART_PASSWORD)))
        move = URL_NO_MEMORY;
    if (move <= URL_OTHER_ORIGIN)
        move = write_target(there.whole, move, target);
    release(&here);
    release(&there);
    return move;
}

bool ballast_url_differs(const char *from, const char *target)
{
    char *same = NULL;
    ballast_url_follow(from, "#", &same);
    bool differs = same && strcmp(same, target) != 0;
    free(same);
    return differs;
}

/* Letter case is ignored, since some servers ignore it. */
static uint64_t hash_on(uint64_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = hash_bytes(hash, &(char){ascii_lower(text[i])}, 1);
    return hash;
}

static uint64_t hash_server(const url_parts *parts)
{
    uint64_t hash = hash_on(HASH_START, parts->host, strlen(parts->host) + 1);
    return hash_on(hash, parts->port, strlen(parts->port));
}

bool ballast_url_identity(const char *base, uint64_t *identity)
{
    url_parts parts;
    CURLUcode code = split(base, NULL, &parts);
    uint64_t hash = HASH_START;
    if (code) { /* such as a name that IDNA refuses, which then has only the one spelling */
        hash = hash_bytes(hash, base, strlen(base));
    } else {
        hash = hash_bytes(hash_server(&parts), parts.scheme, strlen(parts.scheme) + 1);
        hash = hash_bytes(hash, parts.path, without_last_slash(parts.path, strlen(parts.path)));
        const char *query = base + strcspn(base, "?#");
        hash = hash_bytes(hash, query, strcspn(query, "#"));
    }
    release(&parts);
    *identity = hash;
    return code != CURLUE_OUT_OF_MEMORY;
}

/* A resource's place, spelt as loosely as any server may read it. */
typedef struct location {
    uint64_t server;
    char *path; /* NULL when out of memory */
    size_t length;
} location;

static location locate(const url_parts *parts)
{
    int length = 0;
    char *path = curl_easy_unescape(NULL, parts->path, 0, &length);
    return (location){hash_server(parts), path,
                      path ? without_last_slash(path, (size_t)length) : 0};
}

/* Gives 0 unless the resource is under `base`. */
static uint64_t hash_below(const char *base, const location *resource)
{
    url_parts parts;
    CURLUcode code = split(base, NULL, &parts);
    location root = code ? (location){0} : locate(&parts);
    release(&parts);
    if (!root.path)
        return code && code != CURLUE_OUT_OF_MEMORY ? 0 : URL_ANY_RESOURCE;
    bool under = root.server == resource->server && root.length <= resource->length &&
                 curl_strnequal(root.path, resource->path, root.length) &&
                 strchr("/", resource->path[root.length]);
    curl_free(root.path);
    return under ? hash_on(HASH_START, resource->path + root.length, resource->length - root.length)
                 : 0;
}

static uint64_t hash_resource(const char *const *bases, const url_parts *parts)
{
    location resource = locate(parts);
    uint64_t hash = resource.path ? 0 : URL_ANY_RESOURCE;
    for (; *bases && !hash; bases++)
        hash = hash_below(*bases, &resource);
    hash = hash ? hash : hash_on(resource.server, resource.path, resource.length);
    curl_free(resource.path);
    return hash;
}

uint64_t ballast_url_resource(const char *const *bases, const char *url, const char *reference)
{
    url_parts here;
    url_parts there = {0};
    CURLUcode code = split(url, NULL, &here);
    if (!code && reference)
        code = split(url, reference, &there);
    uint64_t resource = code == CURLUE_OUT_OF_MEMORY ? URL_ANY_RESOURCE : 0;
    if (!code && (!reference || classify_move(&here, &there) == URL_SAME_ORIGIN))
        resource = hash_resource(bases, reference ? &there : &here);
    release(&here);
    release(&there);
    return resource;
}
