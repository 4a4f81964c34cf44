/* Three lines: a dependency's url, a request's, and a Location. Nothing may leave the first. */
#undef NDEBUG
#include <assert.h>
#include <curl/curl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/utf8.h"
#include "http/message/idn.h"
#include "http/message/url.h"

static char *next_line(char **rest)
{
    char *line = *rest;
    *rest += strcspn(line, "\n");
    if (**rest)
        *(*rest)++ = '\0';
    return line;
}

/* As libcurl will read it when it sends the request. NULL if it will refuse to. */
static char *part_of(const char *url, CURLUPart part)
{
    char *text = NULL;
    CURLU *parsed = curl_url();
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
        ballast_idn_encode(parsed) == CURLUE_OK)
        curl_url_get(parsed, part, &text, CURLU_DEFAULT_PORT);
    curl_url_cleanup(parsed);
    return text;
}

static void check_same(const char *one, const char *other, CURLUPart part)
{
    char *wanted = part_of(one, part);
    char *got = part_of(other, part);
    assert(wanted && got);
    size_t length = strlen(wanted);
    if (part == CURLUPART_PATH) {
        length -= wanted[length - 1] == '/';
        assert(strncmp(wanted, got, length) == 0 && strchr("/", got[length]));
    } else {
        assert(curl_strequal(wanted, got));
    }
    curl_free(wanted);
    curl_free(got);
}

static void check_sendable(const char *url)
{
    assert(curl_strnequal(url, "http://", 7) || curl_strnequal(url, "https://", 8));
    assert(!strpbrk(url, "\r\n #"));
}

static void check_redirect(const char *from, const char *location)
{
    char *target = NULL;
    url_move move = ballast_url_follow(from, location, &target);
    if (move == URL_SAME_ORIGIN)
        check_same(from, target, CURLUPART_HOST);
    if (move <= URL_OTHER_ORIGIN) {
        check_sendable(target);
        assert(!curl_strnequal(from, "https", 5) || curl_strnequal(target, "https", 5));
        assert(move == URL_SAME_ORIGIN || ballast_url_differs(from, target));
    }
    free(target);
}

/* What is read from a URL to file its replies, to know its replica and to show it. */
static void check_names(const char *base, const char *url, const char *location)
{
    const char *const bases[] = {base, NULL};
    assert(ballast_url_resource(bases, url, NULL) != URL_ANY_RESOURCE);
    assert(ballast_url_resource(bases, url, location) != URL_ANY_RESOURCE);
    uint64_t identity;
    assert(ballast_url_identity(base, &identity));
    url_origin shown = ballast_url_origin_to_show(base);
    assert(ballast_utf8_valid(shown.text) && !strpbrk(shown.text, "@#"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *lines = strndup((const char *)data, size);
    char *rest = lines;
    const char *base = next_line(&rest);
    const char *asked = next_line(&rest);
    ballast_error error = {0};
    char *url = ballast_url_check("url", base, ballast_http_schemes, &error)
                    ? ballast_url_resolve(base, asked, false, &error)
                    : NULL;
    if (url) {
        check_sendable(url);
        check_same(base, url, CURLUPART_SCHEME);
        check_same(base, url, CURLUPART_HOST);
        check_same(base, url, CURLUPART_PORT);
        check_same(base, url, CURLUPART_PATH);
        check_redirect(url, rest);
        check_names(base, url, rest);
    } else {
        assert(error.code == BALLAST_ERROR_INVALID && !strstr(error.message, "QXZ"));
    }
    free(url);
    free(lines);
    return 0;
}
