#include "http/client/options.h"

#include <string.h>

#include "core/base/fail.h"
#include "core/base/units.h"
#include "http/message/bases.h"
#include "http/message/headers.h"
#include "http/message/status.h"
#include "http/message/url.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define TEBIBYTE (UINT64_C(1) << 40)

bool ballast_proxy_is_none(const char *proxy)
{
    return ballast_is_word(proxy, "none") || ballast_means_off(proxy);
}

bool ballast_dns_is_url(const char *dns_fallback)
{
    return strstr(dns_fallback, "://") != NULL;
}

static bool check_url(const char *list, ballast_error *error)
{
    return ballast_bases_check("url", list, error);
}

static bool check_backup_url(const char *list, ballast_error *error)
{
    return ballast_bases_no_backups(list) || ballast_bases_check("backup_url", list, error);
}

static bool check_retried(const char *list, ballast_error *error)
{
    return ballast_statuses_retried(list, &(status_set){0}, error);
}

static bool check_unprocessed(const char *list, ballast_error *error)
{
    return ballast_statuses_unprocessed(list, &(status_set){0}, error);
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

static bool check_fallback_type(const char *type, ballast_error *error)
{
    return ballast_header_check_value("fallback_type", type, error);
}

#define SETTING(...) FIELD(ballast_http_options, __VA_ARGS__)
#define TEXT_SETTING(...) TEXT_FIELD(ballast_http_options, __VA_ARGS__)

const ballast_field ballast_http_fields[] = {
    TEXT_SETTING(url, IS_LIST, .check = check_url),
    TEXT_SETTING(backup_url, IS_LIST, .check = check_backup_url, .checked_against = WORDS("url")),
    SETTING(max_response, SIZE, 1, TEBIBYTE, MAY_BE_OFF, .initial = 64 * MEBIBYTE),
    CHOICE_FIELD(ballast_http_options, redirects, WORDS("same_origin", "any", "off")),
    TEXT_SETTING(retry_statuses, IS_LIST, .check = check_retried),
    TEXT_SETTING(unprocessed_statuses, IS_LIST, .check = check_unprocessed),
    SETTING(connection_lifetime, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, MAY_BE_OFF,
            .initial = BALLAST_MINUTE),
    TEXT_SETTING(proxy, 0, .check = check_proxy),
    TEXT_SETTING(ca_file, IS_PATH),
    TEXT_SETTING(client_cert, IS_PATH),
    TEXT_SETTING(client_key, IS_PATH),
    TEXT_SETTING(dns_fallback, 0, .check = check_dns_fallback),
    TEXT_SETTING(fallback_body, IS_VERBATIM),
    SETTING(fallback_status, COUNT, 200, 599, 0, .initial = 200, .needs = "fallback_body"),
    TEXT_SETTING(fallback_type, 0, .check = check_fallback_type, .needs = "fallback_body"),
    SETTING(fallback_stale, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, MAY_BE_OFF,
            .initial = FIELD_OFF),
    SETTING(fallback_stale_size, SIZE, 1024, TEBIBYTE, 0, .initial = 16 * MEBIBYTE,
            .needs = "fallback_stale"),
    {0},
};

void ballast_http_options_init(ballast_http_options *options)
{
    *options = (ballast_http_options){0};
    ballast_fields_init(ballast_http_fields, options);
}

bool ballast_http_options_check(const ballast_http_options *options, ballast_error *error)
{
    return ballast_fields_check(ballast_http_fields, options, error);
}

bool ballast_http_options_agree(const ballast_http_options *options, ballast_error *error)
{
    if (!options->backup_url)
        return true;
    http_bases *bases = ballast_bases_new(options->url, options->backup_url, error);
    bool valid = bases != NULL;
    ballast_bases_release(bases);
    return valid;
}

bool ballast_http_options_set(ballast_http_options *options, const char *key, const char *value,
                              ballast_error *error)
{
    return ballast_fields_set(ballast_http_fields, options, key, value, error);
}

bool ballast_http_options_get(const ballast_http_options *options, const char *key,
                              ballast_value *value)
{
    return ballast_fields_get(ballast_http_fields, options, key, value);
}

const char *ballast_http_options_key(size_t index)
{
    return ballast_fields_key(ballast_http_fields, index);
}
