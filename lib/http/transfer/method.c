#include "http/transfer/method.h"

#include <string.h>

#include "http/call/draft.h"
#include "http/call/stop.h"
#include "http/curl/setopt.h"
#include "http/message/headers.h"

static bool is_method(const http_attempt *attempt, const char *method)
{
    return strcmp(ballast_draft_method(attempt), method) == 0;
}

/* NULL unless the body is small and in memory. */
static const char *small_body(const http_upload *upload)
{
    if (upload->size > SMALL_BODY)
        return NULL;
    return upload->size == 0 ? "" : upload->bytes;
}

static CURLcode set_upload(CURL *easy, const http_upload *upload)
{
    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_UPLOAD, 1L);
    return SETOPT(code, easy, CURLOPT_INFILESIZE_LARGE,
                  upload->size == BALLAST_OFF ? (curl_off_t)-1 : (curl_off_t)upload->size);
}

static CURLcode set_as_drafted(CURL *easy, const http_attempt *attempt)
{
    const http_upload *upload = &attempt->call->upload;
    bool has_body = ballast_draft_has_body(attempt);
    bool is_head = is_method(attempt, "HEAD");
    bool implied = is_head || (!has_body && is_method(attempt, "GET"));

    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_HTTPGET, 1L);
    SETOPT(code, easy, CURLOPT_CUSTOMREQUEST, implied ? NULL : ballast_draft_method(attempt));
    if (is_head)
        SETOPT(code, easy, CURLOPT_NOBODY, 1L);
    if (code || !has_body)
        return code;
    if (!small_body(upload))
        return set_upload(easy, upload);
    SETOPT(code, easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
    return SETOPT(code, easy, CURLOPT_POSTFIELDS, small_body(upload));
}

/*
 * Options cannot be read back. But once a transfer has begun, libcurl tells which method they add
 * up to, if no custom one hides it. So a hook gets a handle that adds up to GET, HEAD or PUT, and
 * one that comes back as POST has been given a body.
 */
static const char *method_before_hook(const http_attempt *attempt)
{
    if (attempt->call->upload.size > 0)
        return "PUT";
    return is_method(attempt, "HEAD") ? "HEAD" : "GET";
}

CURLcode ballast_method_set_for_hook(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    attempt->wire.hook = HOOK_UNCHECKED;
    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_POSTFIELDS, NULL); /* an earlier call's */
    SETOPT(code, easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)-1);
    SETOPT(code, easy, CURLOPT_HTTPGET, 1L);
    if (is_method(attempt, "HEAD"))
        SETOPT(code, easy, CURLOPT_NOBODY, 1L);
    const http_upload *upload = &attempt->call->upload;
    return code || upload->size == 0 ? code : set_upload(easy, upload);
}

static bool refuse(http_attempt *attempt, const char *why)
{
    return ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_INVALID, "the configure hook %s",
                        why);
}

bool ballast_method_refuse_reader(http_attempt *attempt)
{
    return refuse(attempt, "set a body that needs READFUNCTION (use the request's reader)");
}

/* Only libcurl knows the boundary of a multipart body. */
static void let_libcurl_name_type(http_attempt *attempt)
{
    const char *type = ballast_headers_find(attempt->headers, "Content-Type");
    if (type && !*type)
        ballast_headers_remove(&attempt->headers, "Content-Type");
}

CURLcode ballast_method_set(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    http_wire *wire = &attempt->wire;
    if (attempt->route.as_get)
        wire->hook = HOOK_LEFT_BODY;
    if (wire->hook == HOOK_LEFT_BODY)
        return set_as_drafted(easy, attempt);

    CURLcode code = CURLE_OK;
    if (wire->hook == HOOK_UNCHECKED) {
        SETOPT(code, easy, CURLOPT_CUSTOMREQUEST, NULL);
        if (!is_method(attempt, "HEAD"))
            SETOPT(code, easy, CURLOPT_NOBODY, 0L);
        curl_off_t size = (curl_off_t)attempt->call->upload.size;
        return SETOPT(code, easy, CURLOPT_INFILESIZE_LARGE, size < 0 ? (curl_off_t)-1 : size);
    }
    if (attempt->route.foreign)
        refuse(attempt, "set a body, which cannot follow a redirect to another origin (set it in "
                        "the request)");
    let_libcurl_name_type(attempt);
    return code;
}

static bool accept_change(http_attempt *attempt, const char *now)
{
    if (strcmp(now, "PUT") == 0)
        return ballast_method_refuse_reader(attempt);
    if (strcmp(now, "POST") != 0)
        return refuse(attempt, "changed the method (set it in the request)");
    if (attempt->call->upload.size > 0)
        return refuse(attempt, "set a body for a request that has one (leave one out)");
    if (!ballast_draft_has_body(attempt))
        return refuse(attempt, "set a body, which only a POST, PUT or PATCH can be given");
    attempt->wire.hook = HOOK_SET_BODY;
    let_libcurl_name_type(attempt);
    return true;
}

bool ballast_method_settle(http_attempt *attempt)
{
    if (attempt->wire.hook != HOOK_UNCHECKED)
        return true;
    CURL *easy = attempt->handle->easy;
    const char *now = "";
    CURLcode code = curl_easy_getinfo(easy, CURLINFO_EFFECTIVE_METHOD, &now);
    bool changed = strcmp(now, method_before_hook(attempt)) != 0;
    attempt->wire.hook = HOOK_LEFT_BODY;
    if (changed && !accept_change(attempt, now))
        return false;

    bool is_empty = !changed && attempt->call->upload.size == 0 && ballast_draft_has_body(attempt);
    if (is_empty && !ballast_headers_add(&attempt->headers, "Content-Length: 0"))
        code = CURLE_OUT_OF_MEMORY;
    SETOPT(code, easy, CURLOPT_HTTPHEADER, attempt->headers);
    SETOPT(code, easy, CURLOPT_CUSTOMREQUEST, ballast_draft_method(attempt));
    return code == CURLE_OK || ballast_stop_for_code(attempt, code);
}

bool ballast_method_sends_much(const http_attempt *attempt)
{
    return attempt->wire.hook == HOOK_SET_BODY ||
           (ballast_draft_has_body(attempt) && !small_body(&attempt->call->upload));
}
