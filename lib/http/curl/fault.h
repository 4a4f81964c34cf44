/* What a libcurl error means. */
#ifndef BALLAST_HTTP_CURL_FAULT_H
#define BALLAST_HTTP_CURL_FAULT_H

#include <ballast/result.h>
#include <curl/curl.h>

/* How far a transfer got. */
typedef enum http_phase {
    HTTP_RESOLVING,
    HTTP_CONNECTING,
    HTTP_HANDSHAKING,
    HTTP_SENT, /* or at least, libcurl was allowed to send it */
} http_phase;

typedef struct http_fault {
    ballast_verdict verdict;
    ballast_cause cause;
    const char *text; /* static */
} http_fault;

http_fault ballast_http_fault(CURLcode code, http_phase phase);

/* libcurl's resolver needs descriptors too, and reports a lack of them as an unknown name. */
bool ballast_out_of_descriptors(void);

/* For a proxy's answer to CONNECT, and for CURLINFO_PROXY_ERROR. */
http_fault ballast_tunnel_fault(long status);
http_fault ballast_socks_fault(long error);

#endif
