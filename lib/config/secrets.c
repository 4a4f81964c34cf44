#include "config/secrets.h"

#include <string.h>
#include <strings.h>

#include "base/arith.h"

static const char mask[] = "***";

static bool is_host_and_port(const char *start, const char *end)
{
    const char *bracket = *start == '[' ? memchr(start, ']', (size_t)(end - start)) : NULL;
    start = bracket ? bracket : start;
    const char *colon = memchr(start, ':', (size_t)(end - start));
    return !colon || (colon + 1 < end && colon + 1 + strspn(colon + 1, "0123456789") == end);
}

/* "shop:8080" may as well be a user, and the start of a password. */
static bool is_one_word(const char *start, const char *end)
{
    return start + strcspn(start, ".[") >= end;
}

/* Whether it starts with a user and a password, which may hold a / ? or # that is not escaped. */
static bool has_credentials(const char *authority, const char *end)
{
    return memchr(authority, '@', (size_t)(end - authority)) || !is_host_and_port(authority, end);
}

static bool names_a_secret(const char *name, size_t length)
{
    static const char *const hints[] = {"pass", "pwd",  "secret", "token", "key",
                                        "sig",  "auth", "cred",   "jwt",   "code"};
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < COUNT_OF(hints); i++)
            if (strncasecmp(name + at, hints[i], strlen(hints[i])) == 0)
                return true;
    return false;
}

/* Returns where parameters could begin. */
static const char *hide_credentials(const char *url, bool *hidden)
{
    /* The slashes after the scheme may be too few or too many, or it may have been left out. */
    const char *slash = url + strcspn(url, "/@");
    bool has_scheme = *slash == '/' && slash > url && (slash[-1] == ':' || slash[1] == '/');
    const char *authority = has_scheme ? slash + strspn(slash, "/") : url;
    const char *end = authority + strcspn(authority, "/?#");
    /* After a password, any later @ may still be part of it. */
    const char *at_sign = strrchr(authority, '@');
    bool certain = at_sign && has_credentials(authority, end);
    if (!certain && !(at_sign && is_one_word(authority, end) && at_sign[-1] != '/'))
        return url;

    /* A user with no password is usually a token. */
    const char *colon = memchr(authority, ':', strcspn(authority, "@"));
    for (const char *at = colon ? colon + 1 : authority; at < at_sign; at++)
        hidden[at - url] = true;
    return certain ? at_sign : url;
}

/* A name may follow any of ? & ; and #, but only & is sure to end a value. */
static void hide_parameters(const char *url, const char *from, bool *hidden)
{
    for (const char *at = from + strcspn(from, "?&;#"); *at; at += strcspn(at, "?&;#")) {
        const char *name = at + 1;
        at = name + strcspn(name, "=?&;#");
        if (*at == '=' && names_a_secret(name, (size_t)(at - name)))
            for (at++; *at && *at != '&'; at++)
                hidden[at - url] = true;
    }
}

const char *ballast_without_secrets(ballast_arena *arena, const char *url)
{
    if (!strpbrk(url, "@="))
        return url;
    size_t length = strlen(url);
    bool *hidden = ballast_arena_take(arena, length * sizeof *hidden);
    char *masked = ballast_arena_take(arena, length * strlen(mask) + 1);
    if (!hidden || !masked)
        return mask;

    hide_parameters(url, hide_credentials(url, hidden), hidden);
    char *out = masked;
    for (size_t i = 0; i < length; i++) {
        if (!hidden[i])
            *out++ = url[i];
        else if (i == 0 || !hidden[i - 1])
            out = stpcpy(out, mask);
    }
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
