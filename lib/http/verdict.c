#include "http/verdict.h"

#include <string.h>
#include <time.h>

#include "base/arith.h"

#define DIGITS "0123456789"

ballast_verdict ballast_http_status_verdict(int status)
{
    if (status < 200 || status > 599)
        return BALLAST_BROKEN;
    if (status < 300 || status == 304)
        return BALLAST_SUCCESS;
    if (status == 429)
        return BALLAST_THROTTLED;
    bool may_pass = status == 408 || (status >= 500 && status != 501 && status != 505);
    return may_pass ? BALLAST_TRANSIENT : BALLAST_REJECTED;
}

/* A fraction is against the rules, but is sent. It is rounded up. */
static bool read_seconds(const char *text, uint64_t *seconds)
{
    size_t whole = strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    if (whole == 0 || fraction[strspn(fraction, DIGITS)])
        return false;
    *seconds = 0;
    for (size_t i = 0; i < whole; i++)
        *seconds = time_min(*seconds * 10 + (uint64_t)(text[i] - '0'), UINT32_MAX);
    *seconds += fraction[strspn(fraction, "0")] != '\0';
    return true;
}

/* Against the server's own clock, if it gave it: ours may be set wrong. */
static uint64_t seconds_until(const char *date, const ballast_http_reply *reply)
{
    const char *sent = ballast_http_header_value(reply, "Date");
    time_t now = sent ? curl_getdate(sent, NULL) : -1;
    now = now < 0 ? time(NULL) : now;
    time_t then = curl_getdate(date, NULL);
    return then > now ? (uint64_t)(then - now) : 0;
}

ballast_time ballast_http_retry_after(const ballast_http_reply *reply)
{
    const char *value = ballast_http_header_value(reply, "Retry-After");
    uint64_t seconds = 0;
    if (value && !read_seconds(value, &seconds))
        seconds = seconds_until(value, reply);
    return time_min(seconds, UINT32_MAX) * BALLAST_SECOND;
}

static http_fault timed_out(http_phase phase)
{
    static const http_fault faults[] = {
        [HTTP_RESOLVING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_DNS, "the name lookup timed out"},
        [HTTP_CONNECTING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT, "connecting timed out"},
        [HTTP_HANDSHAKING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_TLS, "the TLS handshake timed out"},
        [HTTP_SENT] = {BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                       "the reply timed out, at attempt_timeout or the call's deadline"},
    };
    return faults[phase];
}

/* Once it is sent, a failure to connect is libcurl trying to send it again: the loss came first. */
static http_fault after_sending(CURLcode code)
{
    switch (code) {
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return (http_fault){BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL, "the reply is not valid HTTP"};
    case CURLE_BAD_CONTENT_ENCODING:
        return (http_fault){BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL, "the body cannot be decoded"};
    case CURLE_FILESIZE_EXCEEDED:
#if CURL_AT_LEAST_VERSION(8, 6, 0)
    case CURLE_TOO_LARGE:
#endif
        return (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_TOO_LARGE, "the reply is too large"};
    default:
        return (http_fault){BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST,
                            "the connection was lost before the whole reply came"};
    }
}

static http_fault before_sending(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return (http_fault){BALLAST_TRANSIENT, BALLAST_CAUSE_DNS, "the name lookup failed"};
    case CURLE_SSL_CONNECT_ERROR:
        return (http_fault){BALLAST_TRANSIENT, BALLAST_CAUSE_TLS, "the TLS handshake failed"};
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
    case CURLE_SSL_INVALIDCERTSTATUS:
    case CURLE_SSL_ISSUER_ERROR:
        return (http_fault){BALLAST_BROKEN, BALLAST_CAUSE_CERTIFICATE,
                            "the server's certificate has expired, is for another name, or is "
                            "from an unknown authority (for a private one, set ca_file)"};
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_CERTIFICATE, curl_easy_strerror(code)};
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_NOT_BUILT_IN:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_UNKNOWN_OPTION:
    case CURLE_SSL_CIPHER:
    case CURLE_INTERFACE_FAILED:
        return (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_INVALID, curl_easy_strerror(code)};
    default:
        return (http_fault){BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT, "cannot connect"};
    }
}

http_fault ballast_http_fault(CURLcode code, http_phase phase)
{
    if (code == CURLE_OUT_OF_MEMORY || code == CURLE_FAILED_INIT)
        return (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_RESOURCES, "out of memory or descriptors"};
    if (code == CURLE_SSL_CLIENTCERT)
        return (http_fault){BALLAST_BROKEN, BALLAST_CAUSE_CERTIFICATE,
                            "the server wants a client certificate (set client_cert)"};
    if (code == CURLE_OPERATION_TIMEDOUT)
        return timed_out(phase);
    return phase == HTTP_SENT ? after_sending(code) : before_sending(code);
}
