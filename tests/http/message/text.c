/* Where Ballast reads text itself, to be quick, it must agree with libcurl. */
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "http/message/raw_head.h"
#include "http/message/url.h"
#include "http/message/word.h"
#include "http/rig.h"

static void assert_same_opinion(const char *authority)
{
    char url[512];
    snprintf(url, sizeof url, "http://%s/a?b", authority);
    CURLU *parsed = curl_url();
    bool valid = curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    curl_url_cleanup(parsed);
    if (ballast_url_check("the URL", url, ballast_http_schemes, NULL) != valid)
        ck_abort_msg("libcurl %s %s, and Ballast does not", valid ? "takes" : "refuses", url);
}

TEST(every_short_host_is_judged_as_libcurl_judges_it)
{
    static const char alphabet[] = "x09.-:@[";
    size_t base = strlen(alphabet);
    for (size_t number = 1; number < base * base * base * base * base; number++) {
        char authority[8] = "";
        for (size_t left = number, i = 0; left > 0; left = (left - 1) / base)
            authority[i++] = alphabet[(left - 1) % base];
        assert_same_opinion(authority);
    }
}

static const char *const authorities[] = {
    "a:65535",   "a:65536",   "a:000080",   "a:4294967376", "a:18446744073709551696",
    "256.1.1.1", "1.2.3.4.5", "4294967296", "0x100000000",  "1.2.3.09",
};

TEST_EACH(numbers_at_their_limits_are_judged_as_libcurl_judges_them, authorities)
{
    assert_same_opinion(authorities[_i]);
}

TEST(names_are_the_same_only_if_they_differ_in_the_case_of_letters)
{
    for (int pair = 0; pair <= UINT16_MAX; pair++) {
        const char one[] = {'a', (char)(pair >> 8), '\0'};
        const char other[] = {'A', (char)pair, '\0'};
        if (is_word(one, other) != (curl_strequal(one, other) != 0))
            ck_abort_msg("the bytes %04x", pair);
    }
}

static const struct {
    const char *head;
    int status;
} status_lines[] = {
    {"HTTP/1.1 413 Too Large\r\n", 413}, {"HTTP/1.0 200\n", 200},
    {"HTTP/1.1  \t200 OK\r\n", 200},     {"HTTP/1.\n", 0},
    {"HTTP/1.1 \r\n200: a\r\n", 0},      {"HTTP/1.1 \r\n\r\n200", 0},
    {"HTTP/1.1 +200 OK\r\n", 0},
};

TEST_EACH(an_early_status_is_the_digits_on_its_own_line, status_lines)
{
    char bytes[32];
    int size = snprintf(bytes, sizeof bytes, "%s", status_lines[_i].head);
    raw_head head = {.next = bytes, .end = bytes + size};
    ck_assert_uint_eq(ballast_raw_head_take_line(&head), strcspn(bytes, "\n") + 1);
    ck_assert_int_eq(head.status, status_lines[_i].status);
}
