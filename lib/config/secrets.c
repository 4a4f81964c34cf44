#include "config/secrets.h"

#include <string.h>
#include <strings.h>

#include "base/arith.h"

static const char mask[] = "***";

static const char *last_at_sign(const char *start, const char *end)
{
    while (end > start)
        if (*--end == '@')
            return end;
    return NULL;
}

static bool is_host_and_port(const char *start, const char *end)
{
    const char *bracket = *start == '[' ? memchr(start, ']', (size_t)(end - start)) : NULL;
    start = bracket ? bracket : start;
    const char *colon = memchr(start, ':', (size_t)(end - start));
    return !colon || (colon + 1 < end && colon + 1 + strspn(colon + 1, "0123456789") == end);
}

/*
 * The @ after the user and password, or NULL. One in the path does not count, unless what comes
 * before the path is no host: then the password holds a / ? or # that should have been escaped.
 */
static const char *end_of_credentials(const char *authority)
{
    const char *end = authority + strcspn(authority, "/?#");
    const char *at_sign = last_at_sign(authority, end);
    if (!at_sign && is_host_and_port(authority, end))
        return NULL;
    /* After a password, any later @ may still be part of it. */
    return strrchr(authority, '@');
}

static bool names_a_secret(const char *name, size_t length)
{
    static const char *const hints[] = {"pass", "pwd", "secret", "token", "key", "sig", "auth"};
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < COUNT_OF(hints); i++)
            if (strncasecmp(name + at, hints[i], strlen(hints[i])) == 0)
                return true;
    return false;
}

static char *append(char *out, const char *start, const char *end)
{
    memcpy(out, start, (size_t)(end - start));
    return out + (end - start);
}

static void append_masking_query(char *out, const char *rest)
{
    const char *next = rest + strcspn(rest, "?");
    out = append(out, rest, next);
    for (const char *pair = next; *pair; pair = next) {
        next = pair + 1 + strcspn(pair + 1, "&");
        const char *equals = memchr(pair, '=', (size_t)(next - pair));
        if (equals && names_a_secret(pair, (size_t)(equals - pair)))
            out = stpcpy(append(out, pair, equals + 1), mask);
        else
            out = append(out, pair, next);
    }
}

const char *ballast_without_secrets(ballast_arena *arena, const char *url)
{
    if (!strpbrk(url, "@?"))
        return url;
    char *masked = ballast_arena_take(arena, 2 * strlen(url) + sizeof mask);
    if (!masked)
        return mask;

    /* The slashes after the scheme may be too few or too many, or it may have been left out. */
    const char *slash = url + strcspn(url, "/@");
    bool has_scheme = *slash == '/' && slash > url && (slash[-1] == ':' || slash[1] == '/');
    const char *authority = has_scheme ? slash + strspn(slash, "/") : url;
    const char *at_sign = end_of_credentials(authority);
    if (!at_sign) {
        append_masking_query(masked, url);
        return masked;
    }
    /* A user with no password is usually a token. */
    const char *colon = memchr(authority, ':', strcspn(authority, "@"));
    char *out = stpcpy(append(masked, url, colon ? colon + 1 : authority), mask);
    append_masking_query(out, at_sign);
    return masked;
}

void ballast_drop_quoted_url(char *message)
{
    char *opening = strchr(message, '"');
    const char *closing = strrchr(message, '"');
    const char *sign = opening ? strstr(opening, ":/") : NULL;
    if (opening && (!sign || sign > closing))
        sign = strchr(opening, '@');
    if (!sign || sign > closing || closing - opening <= 3)
        return;
    memset(opening + 1, '.', 3);
    memmove(opening + 4, closing, strlen(closing) + 1);
}
