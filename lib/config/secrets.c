/*
 * A password with a bare / ? or # in it looks like a path, query or fragment with an @ in it.
 * Where a URL can be read both ways, what either reading would hide is hidden.
 */
#include "config/secrets.h"

#include <string.h>
#include <strings.h>

#include "core/base/arith.h"

#define AUTHORITY_END "/?#"
#define PARAMETER_START "?&;"

static const char mask[] = "***";

typedef struct masking {
    const char *text;
    bool *hidden; /* for each of its bytes */
    bool hides_path;
} masking;

static void hide(const masking *url, const char *from, const char *to)
{
    for (; from < to; from++)
        url->hidden[from - url->text] = true;
}

static bool may_be_url(const char *text)
{
    return strstr(text, ":/") || strpbrk(text, "@?");
}

/* The slashes after the scheme may be too few, or it may have been left out. */
static const char *find_authority(const char *url)
{
    const char *slash = url + strcspn(url, AUTHORITY_END "@");
    bool has_scheme = *slash == '/' && slash > url && (slash[-1] == ':' || slash[1] == '/');
    return has_scheme ? slash + 1 + (slash[1] == '/') : url;
}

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

/* Its password need not be escaped, so whatever comes before the last @ is its login. */
static bool is_store_url(const char *url)
{
    static const char *const schemes[] = {"redis", "valkey", "sentinel", "unix"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(url, schemes[i], strlen(schemes[i])) == 0)
            return true;
    return false;
}

/* The last @ that could end user information, or NULL. */
static const char *find_login_end(const char *url)
{
    const char *authority = find_authority(url);
    if (authority != url && *authority != '/' && is_store_url(url))
        return strrchr(authority, '@');
    authority += strspn(authority, "/");
    const char *end = authority + strcspn(authority, AUTHORITY_END);
    const char *at_sign = strrchr(authority, '@');
    if (!at_sign || memchr(authority, '@', (size_t)(end - authority)) ||
        !is_host_and_port(authority, end))
        return at_sign;
    return is_one_word(authority, end) && at_sign[-1] != '/' ? at_sign : NULL;
}

/* Only & is sure to end a value. With no value, or only base64's padding, the name is the key. */
static const char *hide_parameter(const masking *url, const char *name)
{
    const char *end = name + strcspn(name, "&#");
    const char *equals = name + strcspn(name, "=&#");
    bool has_value = equals + strspn(equals, "=") < end;
    hide(url, has_value ? equals + 1 : name, end);
    return end;
}

static void hide_after_host(const masking *url, const char *host)
{
    const char *path = host + strcspn(host, AUTHORITY_END);
    if (url->hides_path && *path == '/')
        hide(url, path + 1, path + strcspn(path, "?#"));
    const char *at = path + strcspn(path, PARAMETER_START "#");
    while (*at && *at != '#')
        at = hide_parameter(url, at + 1);
    if (*at)
        hide(url, at + 1, at + strlen(at));
}

/* Text such as a body may hold several URLs. */
static void hide_later_logins(const masking *url, const char *from)
{
    while ((from = strstr(from, "://"))) {
        from += strlen("://");
        const char *end = from + strcspn(from, AUTHORITY_END);
        while (end > from && *end != '@')
            end--;
        hide(url, from, end);
    }
}

static void hide_secrets(const masking *url)
{
    const char *authority = find_authority(url->text);
    hide_after_host(url, authority);
    hide_later_logins(url, authority);
    const char *login_end = find_login_end(url->text);
    if (login_end) {
        hide(url, authority, login_end);
        hide_after_host(url, login_end);
    }
}

static const char *masked(ballast_arena *arena, const char *text, bool hides_path)
{
    if (!may_be_url(text))
        return text;
    size_t length = strlen(text);
    bool *hidden = ballast_arena_take(arena, length * sizeof *hidden);
    char *shown = ballast_arena_take(arena, length * strlen(mask) + 1);
    if (!hidden || !shown)
        return mask;

    hide_secrets(&(masking){text, hidden, hides_path});
    char *out = shown;
    for (size_t i = 0; i < length; i++) {
        if (!hidden[i])
            *out++ = text[i];
        else if (i == 0 || !hidden[i - 1])
            out = stpcpy(out, mask);
    }
    return shown;
}

const char *ballast_without_secrets(ballast_arena *arena, const char *text)
{
    return masked(arena, text, false);
}

const char *ballast_without_path_or_secrets(ballast_arena *arena, const char *text)
{
    return masked(arena, text, true);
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

bool ballast_url_surely_holds_secret(const char *url)
{
    for (const char *name = url; (name = strpbrk(name, PARAMETER_START "#"));) {
        size_t length = strcspn(++name, PARAMETER_START "#=");
        if (name[length] == '=' && name[length + 1] && name[length + 1] != '&' &&
            names_a_secret(name, length))
            return true;
    }
    const char *authority = find_authority(url);
    const char *login_end = find_login_end(url);
    const char *colon = memchr(authority, ':', strcspn(authority, "@"));
    return login_end && (colon ? colon + 1 : authority) < login_end;
}

const char *ballast_name_to_show(ballast_arena *arena, const char *name)
{
    bool has_login = name && strstr(name, "://") && find_login_end(name);
    return has_login ? ballast_without_secrets(arena, name) : name;
}

void ballast_drop_quoted_url(char *message)
{
    char *opening = strchr(message, '"');
    char *closing = strrchr(message, '"');
    if (!opening || closing - opening <= 3)
        return;
    *closing = '\0';
    bool quotes_url = may_be_url(opening);
    *closing = '"';
    if (quotes_url) {
        memset(opening + 1, '.', 3);
        memmove(opening + 4, closing, strlen(closing) + 1);
    }
}
