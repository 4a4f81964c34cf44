#include "http/message/idn.h"

#include <arpa/inet.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef CURLU_PUNYCODE /* before libcurl 7.88, where the program's locale has to serve */
#define CURLU_PUNYCODE 0
#endif

static bool is_plain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] > 0x7f || text[i] == '%')
            return false;
    return true;
}

/* libcurl gives an address its usual form before it undoes escapes, so "127.%31" leaves "127.1". */
static bool may_be_unusual_address(const char *host)
{
    return *host >= '0' && *host <= '9' && !host[strspn(host, "0123456789abcdefABCDEFxX.")] &&
           !inet_pton(AF_INET, host, &(struct in_addr){0});
}

/* The host may now spell an address, which gets its usual form only when a whole URL is parsed. */
static CURLUcode set_host(CURLU *url, const char *host)
{
    char *text = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_HOST, host, 0);
    code = code ? code : curl_url_get(url, CURLUPART_URL, &text, 0);
    code = code ? code : curl_url_set(url, CURLUPART_URL, text, 0);
    curl_free(text);
    return code;
}

static CURLUcode encode_host(CURLU *url)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8)
        return CURLUE_OK;
    locale_t usual = uselocale(utf8); /* for this thread alone */
    char *host = NULL;
    curl_url_get(url, CURLUPART_HOST, &host, CURLU_PUNYCODE);
    uselocale(usual);
    freelocale(utf8);
    CURLUcode code = host ? set_host(url, host) : CURLUE_OK;
    curl_free(host);
    return code == CURLUE_OUT_OF_MEMORY ? code : CURLUE_OK;
}

CURLUcode ballast_idn_encode(CURLU *url)
{
    char *host = NULL;
    CURLUcode code = curl_url_get(url, CURLUPART_HOST, &host, 0);
    if (host && (!is_plain(host, strlen(host)) || may_be_unusual_address(host)))
        code = encode_host(url);
    curl_free(host);
    return code == CURLUE_OUT_OF_MEMORY ? code : CURLUE_OK;
}

char *ballast_idn_encode_text(char *url)
{
    const char *authority = url + strcspn(url, "/");
    authority += strspn(authority, "/");
    if (is_plain(authority, strcspn(authority, "/?#")))
        return url;

    CURLU *parsed = curl_url();
    char *text = NULL;
    CURLUcode code = parsed ? curl_url_set(parsed, CURLUPART_URL, url, 0) : CURLUE_OUT_OF_MEMORY;
    code = code ? code : ballast_idn_encode(parsed);
    code = code ? code : curl_url_get(parsed, CURLUPART_URL, &text, 0);
    curl_url_cleanup(parsed);
    if (code && code != CURLUE_OUT_OF_MEMORY)
        return url;
    free(url);
    url = text ? strdup(text) : NULL;
    curl_free(text);
    return url;
}
