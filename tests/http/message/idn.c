/* Hosts with non-ASCII letters, in the C locale. A proxy takes each request, so none is looked up.
 */
#include <curl/curl.h>
#include <langinfo.h>

#include "http/rig.h"

static const struct {
    const char *base, *url, *location, *sent;
} hosts[] = {
    {"http://bücher.test", "/a"},
    {"http://BÜCHER.test", "http://xn--bcher-kva.test/a"},
    {"http://xn--bcher-kva.test", "http://b%C3%BCcher.test/a"},
    {"http://bücher.test", "/", "http://xn--bcher-kva.test/a"},
    {"http://xn--bcher-kva.test", "/", "http://bücher.test/a"},
    {"http://127.0.0.1", "http://１２７.１/a", NULL, "127.0.0.1"},
    {"http://127.0.0.1", "http://127.%31/a", NULL, "127.0.0.1"},
    {"http://１２７.１", "/", "http://127.0.0.1/a", "127.0.0.1"},
};

BOTH_WAYS_EACH(every_spelling_of_a_host_is_one_origin_and_goes_out_as_ascii, hosts)
{
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (!(curl->features & CURL_VERSION_IDN) || curl->version_num < CURL_VERSION_BITS(7, 88, 0))
        return; /* such a libcurl converts nothing for us */
    const char *location = hosts[ROW].location;
    fault_server *proxy =
        FAULT_SERVER({.status = location ? 302 : 200,
                      .headers = location ? text("Location: %s\r\n", location) : NULL},
                     {.status = 200});
    rig *test = rig_open(_i, hosts[ROW].base, text("proxy=%s", fault_server_url(proxy)));
    test->server = proxy;
    const char *encoding = text("%s", nl_langinfo(CODESET));

    ck_assert_ending(rig_get(test, hosts[ROW].url), "ok");
    const char *sent = hosts[ROW].sent ? hosts[ROW].sent : "xn--bcher-kva.test";
    ck_assert_contains(head_of(test, location ? 1 : 0), text("GET http://%s/a ", sent));
    ck_assert_str_eq(nl_langinfo(CODESET), encoding);
    rig_close(test);
}
