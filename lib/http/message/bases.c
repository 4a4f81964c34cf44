#include "http/message/bases.h"

#include <ballast/balance.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/fail.h"
#include "core/base/fields.h"
#include "http/message/url.h"

static size_t count_items(const char *list)
{
    size_t count = 0;
    for (const char *at = list; *at; at++)
        count += *at != ' ' && (at == list || at[-1] == ' ');
    return count;
}

static http_bases *split(const char *primaries, const char *backups, ballast_error *error)
{
    size_t count = count_items(primaries) + count_items(backups);
    size_t head = sizeof(http_bases) + (count + 1) * sizeof(char *);
    http_bases *bases = malloc(head + strlen(primaries) + strlen(backups) + 2);
    if (!bases)
        return ballast_out_of_memory(error);
    atomic_init(&bases->owners, 1);
    bases->count = count;
    bases->primaries = count_items(primaries);
    char *text = (char *)bases + head;
    stpcpy(stpcpy(stpcpy(text, primaries), " "), backups);
    char *rest = NULL;
    for (size_t i = 0; i <= count; i++)
        bases->urls[i] = strtok_r(i == 0 ? text : NULL, " ", &rest);
    return bases;
}

static bool check_each(const char *key, const char *list, const http_bases *bases,
                       ballast_error *error)
{
    for (size_t i = 0; i < bases->count; i++) {
        const char *url = bases->urls[i];
        char subject[48];
        if (strchr(list, ' '))
            snprintf(subject, sizeof subject, "%s: URL %zu", key, i + 1);
        else
            snprintf(subject, sizeof subject, "%s: the URL", key);
        bool followed = i + 1 < bases->count || list[strlen(list) - 1] == ' ';
        if (followed && url[strlen(url) - 1] == ',')
            return FAIL_INVALID(error, "%s ends in a comma (put only a space between URLs)",
                                subject);
        if (!ballast_url_check(subject, url, ballast_http_schemes, error))
            return false;
    }
    return true;
}

/* `key` names the list that the bases end with. An earlier one has been checked by itself. */
static bool check_repeats(const char *key, const http_bases *bases, ballast_error *error)
{
    size_t start = bases->primaries < bases->count ? bases->primaries : 0;
    uint64_t identities[BALLAST_MAX_ENDPOINTS];
    for (size_t i = 0; bases->count > 1 && i < bases->count; i++) {
        if (!ballast_url_identity(bases->urls[i], &identities[i]))
            return ballast_out_of_memory(error);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (identities[earlier] == identities[i])
                return FAIL_INVALID(error, "%s: URL %zu repeats URL %zu%s (keep one)", key,
                                    i - start + 1, earlier + 1, start ? " of url" : "");
    }
    return true;
}

bool ballast_bases_check(const char *key, const char *list, ballast_error *error)
{
    size_t count = count_items(list);
    if (count == 0 || strcmp(list, EMPTY_LIST) == 0)
        return FAIL_INVALID(error, "%s: the list is empty (give at least one URL)", key);
    if (count > BALLAST_MAX_ENDPOINTS)
        return FAIL_INVALID(error, "%s: there are %zu URLs (give at most %d)", key, count,
                            BALLAST_MAX_ENDPOINTS);
    http_bases *bases = split(list, "", error);
    bool valid = bases && check_each(key, list, bases, error) && check_repeats(key, bases, error);
    ballast_bases_release(bases);
    return valid;
}

static bool check_backups(const http_bases *bases, ballast_error *error)
{
    if (bases->primaries == 0)
        return FAIL_INVALID(error, "backup_url: there is no url for it to stand in for (set url)");
    if (bases->count > BALLAST_MAX_ENDPOINTS)
        return FAIL_INVALID(error,
                            "backup_url: with those of url, there are %zu URLs (give at most %d)",
                            bases->count, BALLAST_MAX_ENDPOINTS);
    return check_repeats("backup_url", bases, error);
}

bool ballast_bases_no_backups(const char *backup_url)
{
    return !backup_url || !*backup_url || strcmp(backup_url, EMPTY_LIST) == 0;
}

http_bases *ballast_bases_new(const char *url, const char *backup_url, ballast_error *error)
{
    url = url ? url : "";
    backup_url = ballast_bases_no_backups(backup_url) ? "" : backup_url;
    if ((*url && !ballast_bases_check("url", url, error)) ||
        (*backup_url && !ballast_bases_check("backup_url", backup_url, error)))
        return NULL;
    http_bases *bases = split(url, backup_url, error);
    if (!bases || !*backup_url || check_backups(bases, error))
        return bases;
    ballast_bases_release(bases);
    return NULL;
}

http_bases *ballast_bases_retain(http_bases *bases)
{
    atomic_fetch_add(&bases->owners, 1);
    return bases;
}

void ballast_bases_release(http_bases *bases)
{
    if (bases && atomic_fetch_sub(&bases->owners, 1) == 1)
        free(bases);
}

size_t ballast_bases_find(const http_bases *bases, const char *url)
{
    size_t place = 0;
    while (place < bases->count && strcmp(bases->urls[place], url) != 0)
        place++;
    return place;
}

char *ballast_bases_resolve(const http_bases *bases, const char *url, bool anywhere,
                            ballast_error *error)
{
    for (size_t i = 0;; i++) {
        char *whole = ballast_url_resolve(bases->urls[i], url, anywhere, error);
        if (whole || i + 1 >= bases->count || error->code != BALLAST_ERROR_INVALID)
            return whole;
    }
}
