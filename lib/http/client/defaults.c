#include "http/client/defaults.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"
#include "http/message/headers.h"

void ballast_http_defaults_init(ballast_http_defaults *defaults)
{
    *defaults = (ballast_http_defaults){0};
}

/* With one key for all, the server would take every write for a repeat of the first. */
static bool check_header(const char *line, ballast_error *error)
{
    static const char *const of_one_request[] = {"Content-Length", "Idempotency-Key", NULL};
    return ballast_header_check(line, error) &&
           (!ballast_header_among(line, of_one_request) ||
            FAIL_INVALID(error, "%.*s: it differs for each request, so a client cannot have one",
                         (int)strcspn(line, ":"), line));
}

static const char *place(char **room, const char *text)
{
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

http_defaults *ballast_defaults_new(const ballast_http_defaults *given, ballast_error *error)
{
    static _Atomic uint64_t made;
    size_t count = 0;
    size_t text_size = given->stale_key ? strlen(given->stale_key) + 1 : 0;
    for (; given->headers && given->headers[count]; count++) {
        if (!check_header(given->headers[count], error))
            return NULL;
        text_size += strlen(given->headers[count]) + 1;
    }
    http_defaults *defaults = malloc(sizeof *defaults + (count + 1) * sizeof(char *) + text_size);
    if (!defaults)
        return ballast_out_of_memory(error);

    const char **headers = (const char **)(defaults + 1);
    char *room = (char *)(headers + count + 1);
    for (size_t i = 0; i < count; i++)
        headers[i] = place(&room, given->headers[i]);
    headers[count] = NULL;
    atomic_init(&defaults->owners, 1);
    defaults->serial = atomic_fetch_add(&made, 1);
    defaults->given = *given;
    defaults->given.headers = headers;
    defaults->given.stale_key = given->stale_key ? place(&room, given->stale_key) : NULL;
    return defaults;
}

http_defaults *ballast_defaults_retain(http_defaults *defaults)
{
    atomic_fetch_add(&defaults->owners, 1);
    return defaults;
}

void ballast_defaults_release(http_defaults *defaults)
{
    if (!defaults || atomic_fetch_sub(&defaults->owners, 1) > 1)
        return;
    if (defaults->given.release)
        defaults->given.release(defaults->given.user);
    free(defaults);
}
