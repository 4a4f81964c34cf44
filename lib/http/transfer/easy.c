#include "http/transfer/easy.h"

#include "http/call/hooks.h"
#include "http/call/stop.h"
#include "http/client/options.h"
#include "http/curl/setopt.h"
#include "http/message/headers.h"
#include "http/transfer/callbacks.h"
#include "http/transfer/connect.h"
#include "http/transfer/method.h"
#include "http/transfer/refusal.h"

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
    /* libcurl would take a compressed stream that is cut short for a whole one. */
    SETOPT(code, easy, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    SETOPT(code, easy, CURLOPT_TRANSFER_ENCODING, 0L);
    SETOPT(code, easy, CURLOPT_HTTP_TRANSFER_DECODING, 1L);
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
    if (proxy) {
        SETOPT(code, easy, CURLOPT_PROXY, ballast_proxy_is_none(proxy) ? "" : proxy);
        SETOPT(code, easy, CURLOPT_NOPROXY, "");
    }
    const http_certificates *certificates = &attempt->call->settings->certificates;
    code = code ? code : ballast_trust_share(&certificates->trust, proxy, easy);
    return code || attempt->route.foreign ? code : ballast_certificates_present(certificates, easy);
}

static bool is_hooked(const http_attempt *attempt)
{
    return attempt->call->configured && !attempt->route.foreign;
}

/* libcurl formats an option's header twice, a byte at a time, so only a hook gets the option. */
static struct curl_slist *with_codings(http_attempt *attempt)
{
    static char line[] = "Accept-Encoding: " CODINGS_ACCEPTED;
    if (is_hooked(attempt) || ballast_headers_find(attempt->headers, "Accept-Encoding"))
        return attempt->headers;
    attempt->handle->codings = (struct curl_slist){line, attempt->headers};
    return &attempt->handle->codings;
}

/* Every transfer sets all of these, so that none lingers from the one before. */
static CURLcode set_request(CURL *easy, http_attempt *attempt, ballast_time now)
{
    /* A range counts bytes as they are sent. */
    if ((attempt->call->request->download || attempt->own_range) &&
        !ballast_headers_suppress(&attempt->headers, "Accept-Encoding"))
        return CURLE_OUT_OF_MEMORY;
    const http_form *form = attempt->call->upload.form;
    if (form && !attempt->route.as_get &&
        !ballast_headers_set(&attempt->headers, "Content-Type", ballast_form_type(form), NULL))
        return CURLE_OUT_OF_MEMORY;

    CURLcode code = ballast_connect_set_request(attempt, now);
    code = code ? code : ballast_method_set(attempt);
    SETOPT(code, easy, CURLOPT_URL, attempt->route.url);
    SETOPT(code, easy, CURLOPT_HTTPHEADER, with_codings(attempt));
    SETOPT(code, easy, CURLOPT_PRIVATE, attempt);
    SETOPT(code, easy, CURLOPT_READDATA, attempt);
    SETOPT(code, easy, CURLOPT_HEADERDATA, attempt);
    SETOPT(code, easy, CURLOPT_WRITEDATA, attempt);
    return code;
}

static CURLcode run_hook(http_attempt *attempt)
{
    CURLcode code = ballast_method_set_for_hook(attempt);
    SETOPT(code, attempt->handle->easy, CURLOPT_ACCEPT_ENCODING, CODINGS_ACCEPTED);
    if (!code)
        ballast_hooks_configure(attempt);
    return code ? code : set_reserved(attempt);
}

/* Options for this attempt alone spoil the handle. The pool keeps the connection. */
static CURLcode set_particulars(http_handle *handle, http_attempt *attempt)
{
    http_wire *wire = &attempt->wire;
    bool hooked = is_hooked(attempt);
    handle->spoilt = hooked || attempt->route.foreign || wire->needs_http1;

    CURLcode code = ballast_connect_set_particulars(attempt);
    code = code ? code : ballast_refusal_prepare(attempt);
    if (!code && hooked)
        code = run_hook(attempt);
    if (wire->needs_http1)
        SETOPT(code, handle->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    return code;
}

static CURLcode take_handle(http_attempt *attempt)
{
    http_settings *settings = attempt->call->settings;
    bool foreign = attempt->route.foreign;
    http_handle *handle = ballast_pool_take(attempt->pool, foreign ? NULL : settings);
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
    bool went_abroad = attempt->route.foreign && !attempt->handle_is_foreign;
    if (attempt->handle && (went_abroad || attempt->wire.handle_is_spent)) {
        ballast_pool_give_back(attempt->pool, attempt->handle);
        attempt->handle = NULL;
    }
    attempt->wire.handle_is_spent = false;
    CURLcode code = attempt->handle ? CURLE_OK : take_handle(attempt);
    code = code ? code : set_request(attempt->handle->easy, attempt, now);
    if (code && attempt->handle)
        attempt->handle->spoilt = true;
    return code ? ballast_stop_for_code(attempt, code) : !attempt->stopped;
}
