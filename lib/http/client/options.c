#include "http/client/options.h"

#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/units.h"
#include "http/message/headers.h"
#include "http/message/status.h"
#include "http/message/url.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define TEBIBYTE (UINT64_C(1) << 40)

static const char *const redirect_names[] = {"same_origin", "any", "off", NULL};

const ballast_field ballast_http_fields[] = {
    TEXT_FIELD(ballast_http_options, url),
    FIELD(ballast_http_options, max_response, SIZE, 1, TEBIBYTE, MAY_BE_OFF),
    CHOICE_FIELD(ballast_http_options, redirects, redirect_names),
    LIST_FIELD(ballast_http_options, retry_statuses),
    LIST_FIELD(ballast_http_options, unprocessed_statuses),
    FIELD(ballast_http_options, connection_lifetime, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING,
          MAY_BE_OFF),
    TEXT_FIELD(ballast_http_options, proxy),
    TEXT_FIELD(ballast_http_options, ca_file),
    TEXT_FIELD(ballast_http_options, client_cert),
    TEXT_FIELD(ballast_http_options, client_key),
    TEXT_FIELD(ballast_http_options, dns_fallback),
    TEXT_FIELD(ballast_http_options, fallback_body),
    FIELD(ballast_http_options, fallback_status, COUNT, 200, 599, 0),
    TEXT_FIELD(ballast_http_options, fallback_type),
    FIELD(ballast_http_options, fallback_stale, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING,
          MAY_BE_OFF),
    FIELD(ballast_http_options, fallback_stale_size, SIZE, 1024, TEBIBYTE, 0),
    {0},
};

void ballast_http_options_init(ballast_http_options *options)
{
    *options = (ballast_http_options){
        .max_response = 64 * MEBIBYTE,
        .connection_lifetime = BALLAST_MINUTE,
        .fallback_status = 200,
        .fallback_stale = BALLAST_OFF,
        .fallback_stale_size = 16 * MEBIBYTE,
    };
}

bool ballast_proxy_is_none(const char *proxy)
{
    return ballast_is_word(proxy, "none") || ballast_means_off(proxy);
}

bool ballast_dns_is_url(const char *dns_fallback)
{
    return strstr(dns_fallback, "://") != NULL;
}

static bool check_proxy(const char *proxy, ballast_error *error)
{
    static const char *const schemes[] = {"http",    "https",  "socks5", "socks5h",
                                          "socks4a", "socks4", NULL};
    return ballast_proxy_is_none(proxy) ||
           ballast_url_check("proxy: the URL", proxy, schemes, error);
}

static bool check_dns_fallback(const char *text, ballast_error *error)
{
    static const char *const schemes[] = {"https", NULL};
    if (ballast_dns_is_url(text))
        return ballast_url_check("dns_fallback: the URL", text, schemes, error);
    if (text[strspn(text, "0123456789abcdefABCDEF.:[],")])
        return FAIL_INVALID(error, "dns_fallback: give a DNS-over-HTTPS URL, or server addresses "
                                   "with commas between them");
    return curl_version_info(CURLVERSION_NOW)->ares ||
           FAIL(error, BALLAST_ERROR_UNSUPPORTED,
                "dns_fallback: this libcurl has no c-ares, so it cannot ask a DNS server (give a "
                "DNS-over-HTTPS URL)");
}

static bool check_text(const ballast_field *field, const char *text, ballast_error *error)
{
    if (field->kind != BALLAST_VALUE_TEXT || !text || !*text)
        return true;
    switch (field->offset) {
    case offsetof(ballast_http_options, url):
        return ballast_url_check("url: the URL", text, ballast_http_schemes, error);
    case offsetof(ballast_http_options, retry_statuses):
        return ballast_statuses_retried(text, &(status_set){0}, error);
    case offsetof(ballast_http_options, unprocessed_statuses):
        return ballast_statuses_unprocessed(text, &(status_set){0}, error);
    case offsetof(ballast_http_options, proxy):
        return check_proxy(text, error);
    case offsetof(ballast_http_options, dns_fallback):
        return check_dns_fallback(text, error);
    case offsetof(ballast_http_options, fallback_type):
        return ballast_header_check_value(field->key, text, error);
    default:
        return true;
    }
}

bool ballast_http_options_check(const ballast_http_options *options, ballast_error *error)
{
    for (const ballast_field *field = ballast_http_fields; field->key; field++)
        if (!check_text(field, ballast_field_get(field, options).string, error))
            return false;
    return ballast_fields_check(ballast_http_fields, options, error);
}

bool ballast_http_options_set(ballast_http_options *options, const char *key, const char *value,
                              ballast_error *error)
{
    const ballast_field *field = ballast_fields_find(ballast_http_fields, key, error);
    return field && check_text(field, value, error) &&
           ballast_field_set(field, options, value, error);
}

bool ballast_http_options_get(const ballast_http_options *options, const char *key,
                              ballast_value *value)
{
    return ballast_fields_get(ballast_http_fields, options, key, value);
}

const char *ballast_http_options_key(size_t index)
{
    return index < COUNT_OF(ballast_http_fields) ? ballast_http_fields[index].key : NULL;
}
