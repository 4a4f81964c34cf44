#include "http/curl/fault.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static const http_fault timed_out[] = {
    [HTTP_RESOLVING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_DNS, "the name lookup timed out"},
    [HTTP_CONNECTING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT, "connecting timed out"},
    [HTTP_HANDSHAKING] = {BALLAST_TRANSIENT, BALLAST_CAUSE_TLS, "the TLS handshake timed out"},
    [HTTP_SENT] = {BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT,
                   "the reply timed out, at attempt_timeout or the call's deadline"},
};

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
        return timed_out[phase];
    return phase == HTTP_SENT ? after_sending(code) : before_sending(code);
}

bool ballast_out_of_descriptors(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return errno == EMFILE || errno == ENFILE;
    close(pair[0]);
    close(pair[1]);
    return false;
}

/* A proxy's rules and credentials are this side's trouble, and say nothing of the dependency. */
static const http_fault wants_credentials = {
    BALLAST_LOCAL, BALLAST_CAUSE_CONNECT,
    "the proxy wants credentials, or other ones (put USER:PASSWORD@ in its URL)"};
static const http_fault barred = {BALLAST_LOCAL, BALLAST_CAUSE_CONNECT,
                                  "the proxy refused to connect to the server"};

static const http_fault unreached = {BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT,
                                     "the proxy could not connect to the server"};

http_fault ballast_tunnel_fault(long status)
{
    if (status == 407)
        return wants_credentials;
    if (status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505))
        return unreached;
    return barred;
}

http_fault ballast_socks_fault(long error)
{
    switch (error) {
    case CURLPX_USER_REJECTED:
    case CURLPX_NO_AUTH:
    case CURLPX_LONG_USER:
    case CURLPX_LONG_PASSWD:
    case CURLPX_GSSAPI:
    case CURLPX_GSSAPI_PERMSG:
    case CURLPX_GSSAPI_PROTECTION:
    case CURLPX_IDENTD:
    case CURLPX_IDENTD_DIFFER:
        return wants_credentials;
    case CURLPX_REPLY_NOT_ALLOWED:
    case CURLPX_REPLY_COMMAND_NOT_SUPPORTED:
    case CURLPX_REPLY_ADDRESS_TYPE_NOT_SUPPORTED:
    case CURLPX_LONG_HOSTNAME:
        return barred;
    case CURLPX_BAD_VERSION:
    case CURLPX_UNKNOWN_MODE:
        return (http_fault){BALLAST_LOCAL, BALLAST_CAUSE_CONNECT,
                            "the proxy does not speak the SOCKS that its URL names"};
    case CURLPX_RESOLVE_HOST:
        return before_sending(CURLE_COULDNT_RESOLVE_HOST);
    default:
        return unreached;
    }
}
