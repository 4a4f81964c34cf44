#include "http/message/host.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/message/idn.h"
#include "http/message/url.h"

static bool is_plain(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (name[i] == '%' || (unsigned char)name[i] > '~')
            return false;
    return true;
}

static void decode(const char *url, http_host *host)
{
    CURLU *parsed = curl_url();
    char *name = NULL;
    if (parsed && !curl_url_set(parsed, CURLUPART_URL, url, 0) && !ballast_idn_encode(parsed) &&
        !curl_url_get(parsed, CURLUPART_HOST, &name, 0))
        snprintf(host->text, sizeof host->text, "%s", name);
    curl_free(name);
    curl_url_cleanup(parsed);
}

/* Whether the name is `domain`, or is under it. Dots at either end mean nothing. */
static bool is_within(const char *name, const char *domain, size_t length)
{
    size_t own = strlen(name);
    own -= own > 0 && name[own - 1] == '.';
    length -= length > 0 && domain[length - 1] == '.';
    if (length > 0 && *domain == '.')
        domain++, length--;
    return length > 0 && own >= length && curl_strnequal(name + own - length, domain, length) &&
           (own == length || name[own - length - 1] == '.');
}

bool ballast_host_name(const char *url, http_host *host)
{
    const char *name = url + strcspn(url, "/") + 2;
    size_t user = strcspn(name, "@/?#");
    name += name[user] == '@' ? user + 1 : 0;
    size_t length = strcspn(name, ":/?#");
    if (*name == '[' || length >= sizeof host->text)
        return false;
    *host->text = '\0';
    if (is_plain(name, length))
        strncat(host->text, name, length);
    else
        decode(url, host);
    return host->text[strspn(host->text, "0123456789.")] != '\0' &&
           !is_within(host->text, "localhost", strlen("localhost"));
}

static const char *either_variable(const char *first, const char *second)
{
    const char *value = getenv(first);
    value = value && *value ? value : getenv(second);
    return value ? value : "";
}

bool ballast_host_is_proxied(const char *url, const http_host *host)
{
    const char *proxy = ballast_url_is_secure(url) ? either_variable("https_proxy", "HTTPS_PROXY")
                                                   : getenv("http_proxy");
    if (!(proxy && *proxy) && !*either_variable("all_proxy", "ALL_PROXY"))
        return false;
    const char *exempt = either_variable("no_proxy", "NO_PROXY");
    if (strcmp(exempt, "*") == 0)
        return false;
    while (*(exempt += strspn(exempt, ", \t"))) {
        size_t length = strcspn(exempt, ", \t");
        if (is_within(host->text, exempt, length))
            return false;
        exempt += length + strspn(exempt + length, " \t");
        if (*exempt != ',') /* libcurl 7 reads on, but a current one stops here */
            break;
    }
    return true;
}
