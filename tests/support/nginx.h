/* A real nginx on loopback, and certificates for it. Its files are in the scratch folder. */
#ifndef BALLAST_TESTS_NGINX_H
#define BALLAST_TESTS_NGINX_H

#include "support/process.h"

typedef struct nginx {
    pid_t process;
    int port;
    const char *url;
    const char *config;
} nginx;

typedef struct nginx_options {
    const char *http;        /* directives for the http block, such as a log_format */
    const char *server;      /* and for the server block; its root is the scratch folder */
    const char *certificate; /* a name from make_certificate(); with it, TLS and HTTP/2 */
    bool without_http2;
} nginx_options;

nginx nginx_start(nginx_options options);
void nginx_stop(nginx *server);

/* After _stop, on the same port. */
void nginx_restart(nginx *server);

/* Writes NAME.pem and NAME.key in the scratch folder. With no `issuer`, it is an authority. */
void make_certificate(const char *name, const char *issuer, const char *alternative_names);

/* The same with a 2048-bit RSA key, which is slower to make and to shake hands with. */
void make_rsa_certificate(const char *name, const char *issuer, const char *alternative_names);

#endif
