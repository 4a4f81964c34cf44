/* Two lines, as lists of statuses and of base URLs. The second is also tried as `no_proxy`. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/message/bases.h"
#include "http/message/host.h"
#include "http/message/status.h"

static void check_statuses(const char *list)
{
    status_set retried;
    status_set unprocessed;
    ballast_error error = {0};
    bool is_list = ballast_statuses_retried(list, &retried, &error);
    assert(is_list || error.code == BALLAST_ERROR_INVALID);
    if (!ballast_statuses_unprocessed(list, &unprocessed, NULL))
        return;
    assert(is_list);
    for (int status = 0; status < 700; status++) {
        bool has = ballast_statuses_have(&unprocessed, status);
        assert(!has || (status >= 400 && status <= 599 && !ballast_status_leaves_doubt(status)));
        assert(has || !*list || !ballast_statuses_have(&retried, status));
    }
}

static void check_host(const char *url, const char *no_proxy)
{
    http_host host;
    if (!ballast_host_name(url, &host))
        return;
    assert(*host.text && !strpbrk(host.text, "/?#"));
    setenv("all_proxy", "proxy", 1);
    static char variable[4200]; /* setenv() would keep every value */
    snprintf(variable, sizeof variable, "no_proxy=%s", no_proxy);
    putenv(variable);
    assert(!ballast_host_is_proxied(url, &host) || strcmp(no_proxy, "*") != 0);
}

static void check_bases(const char *url, const char *backup_url)
{
    ballast_error error = {0};
    http_bases *bases = ballast_bases_new(url, backup_url, &error);
    if (!bases) {
        assert(error.code == BALLAST_ERROR_INVALID);
        if (!(bases = ballast_bases_new(url, NULL, NULL)))
            return;
    }
    assert(bases->primaries <= bases->count && !bases->urls[bases->count]);
    assert(bases->primaries > 0 || bases->count == 0);
    for (size_t i = 0; i < bases->count; i++) {
        assert(ballast_bases_find(bases, bases->urls[i]) == i);
        check_host(bases->urls[i], backup_url);
    }
    ballast_bases_release(bases);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = strndup((const char *)data, size);
    char *second = first + strcspn(first, "\n");
    if (*second)
        *second++ = '\0';
    check_statuses(first);
    check_bases(first, second);
    free(first);
    return 0;
}
