/* A URL's host, as the system's resolver is asked for it. */
#ifndef BALLAST_HTTP_MESSAGE_HOST_H
#define BALLAST_HTTP_MESSAGE_HOST_H

#include <stdbool.h>

typedef struct http_host {
    char text[256];
} http_host;

/*
 * False if libcurl would not look it up, as with an address or `localhost`. The URL has been
 * checked.
 */
bool ballast_host_name(const char *url, http_host *host);

/* Whether libcurl's variables send a request for this URL through a proxy. */
bool ballast_host_is_proxied(const char *url, const http_host *host);

#endif
