#include "http/easy.h"

#include <string.h>

#include "base/arith.h"
#include "http/callbacks.h"
#include "http/connect.h"
#include "http/draft.h"
#include "http/judge.h"
#include "http/options.h"
#include "http/setopt.h"

/* Up to here a body in memory goes out with the headers, in one write. */
enum {
    SMALL_BODY = 32 * 1024
};

/* What the guarantees rest on. They are set again after a `configure` hook. */
static CURLcode set_reserved(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    CURLcode code = ballast_connect_set_callbacks(attempt);
    SETOPT(code, easy, CURLOPT_PROTOCOLS_STR, "http,https");
    SETOPT(code, easy, CURLOPT_FOLLOWLOCATION, 0L);
    SETOPT(code, easy, CURLOPT_FAILONERROR, 0L);
    SETOPT(code, easy, CURLOPT_NOSIGNAL, 1L);
    SETOPT(code, easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SETOPT(code, easy, CURLOPT_READFUNCTION, ballast_on_upload);
    SETOPT(code, easy, CURLOPT_HEADERFUNCTION, ballast_on_header);
    SETOPT(code, easy, CURLOPT_WRITEFUNCTION, ballast_on_body);
    return code;
}

/* What lasts for as long as the client's settings do. */
static CURLcode set_lasting(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    const char *proxy = attempt->call->settings->options.proxy;
    CURLcode code = set_reserved(attempt);
    SETOPT(code, easy, CURLOPT_USERAGENT, "ballast/" BALLAST_VERSION);
    SETOPT(code, easy, CURLOPT_ACCEPT_ENCODING, "");
    if (proxy) {
        SETOPT(code, easy, CURLOPT_PROXY, ballast_proxy_is_none(proxy) ? "" : proxy);
        SETOPT(code, easy, CURLOPT_NOPROXY, "");
    }
    return code ? code : ballast_connect_set_lasting(attempt);
}

static CURLcode set_body(CURL *easy, const http_upload *upload)
{
    CURLcode code = CURLE_OK;
    const char *bytes = upload->size == 0 ? "" : upload->request->body;
    if (bytes && upload->size <= SMALL_BODY) {
        SETOPT(code, easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
        SETOPT(code, easy, CURLOPT_POSTFIELDS, bytes);
    } else {
        SETOPT(code, easy, CURLOPT_UPLOAD, 1L);
        SETOPT(code, easy, CURLOPT_INFILESIZE_LARGE,
               upload->size == BALLAST_OFF ? (curl_off_t)-1 : (curl_off_t)upload->size);
    }
    return code;
}

/* Every transfer sets all of these, so that none lingers from the one before. */
static CURLcode set_request(CURL *easy, http_attempt *attempt, ballast_time now)
{
    const char *method = ballast_draft_method(attempt);
    bool has_body = ballast_draft_has_body(attempt);
    bool is_head = strcmp(method, "HEAD") == 0;
    bool implied = is_head || (!has_body && strcmp(method, "GET") == 0);

    CURLcode code = ballast_connect_set_request(attempt, now);
    SETOPT(code, easy, CURLOPT_URL, attempt->route.url);
    SETOPT(code, easy, CURLOPT_HTTPHEADER, attempt->headers);
    SETOPT(code, easy, CURLOPT_HTTPGET, 1L);
    SETOPT(code, easy, CURLOPT_CUSTOMREQUEST, implied ? NULL : method);
    if (is_head)
        SETOPT(code, easy, CURLOPT_NOBODY, 1L);
    SETOPT(code, easy, CURLOPT_PRIVATE, attempt);
    SETOPT(code, easy, CURLOPT_READDATA, attempt);
    SETOPT(code, easy, CURLOPT_HEADERDATA, attempt);
    SETOPT(code, easy, CURLOPT_WRITEDATA, attempt);
    return code || !has_body ? code : set_body(easy, &attempt->call->upload);
}

/* Options for this attempt alone spoil the handle. The lane keeps the connection. */
static CURLcode set_particulars(http_handle *handle, http_attempt *attempt)
{
    const http_call *call = attempt->call;
    const ballast_http_request *request = call->request;
    bool hooked = request->hooks.configure && !attempt->route.foreign;
    handle->spoilt = hooked || attempt->route.foreign || request->download;

    CURLcode code = ballast_connect_set_particulars(attempt);
    if (request->download) /* a range counts bytes as they are sent */
        SETOPT(code, handle->easy, CURLOPT_ACCEPT_ENCODING, NULL);
    if (code || !hooked)
        return code;
    if (!request->hooks.configure(handle->easy, attempt->public, request->user))
        ballast_attempt_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_OTHER,
                             "the configure hook failed");
    return set_reserved(attempt);
}

static CURLcode take_handle(http_attempt *attempt)
{
    http_settings *settings = attempt->call->settings;
    bool foreign = attempt->route.foreign;
    http_handle *handle = ballast_lane_take(attempt->lane, foreign ? NULL : settings);
    attempt->handle = handle;
    attempt->handle_is_foreign = foreign;
    if (!handle)
        return CURLE_OUT_OF_MEMORY;
    CURLcode code = CURLE_OK;
    if (!handle->settings) {
        handle->settings = ballast_http_settings_retain(settings);
        code = set_lasting(attempt);
    }
    return code ? code : set_particulars(handle, attempt);
}

bool ballast_easy_prepare(http_attempt *attempt, ballast_time now)
{
    /* Another origin gets neither the client's certificate nor what the hook has set. */
    if (attempt->handle && attempt->route.foreign && !attempt->handle_is_foreign) {
        ballast_lane_give_back(attempt->lane, attempt->handle);
        attempt->handle = NULL;
    }
    CURLcode code = attempt->handle ? CURLE_OK : take_handle(attempt);
    code = code ? code : set_request(attempt->handle->easy, attempt, now);
    if (code && attempt->handle)
        attempt->handle->spoilt = true;
    return code ? ballast_attempt_stop_for_code(attempt, code) : !attempt->stopped;
}
