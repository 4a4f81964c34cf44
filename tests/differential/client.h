/* Makes the same call through bare libcurl, or through either of Ballast's drivers. */
#ifndef BALLAST_TESTS_DIFFERENTIAL_CLIENT_H
#define BALLAST_TESTS_DIFFERENTIAL_CLIENT_H

#include <ballast/http.h>

typedef enum client_kind {
    LIBCURL,
    BLOCKING,
    LOOP,
    CLIENT_KINDS
} client_kind;

extern const char *const client_names[CLIENT_KINDS];

typedef enum body_source {
    FROM_MEMORY,
    FROM_A_READER, /* that cannot rewind */
    IN_CHUNKS      /* from such a reader, with no size given */
} body_source;

typedef enum body_target {
    TO_MEMORY,
    TO_A_SINK, /* that cannot reset */
    TO_A_FILE
} body_target;

typedef struct request {
    const char *method, *path;
    const char *header; /* or NULL */
    const char *body;   /* or NULL */
    size_t body_size;
    body_source source;
    body_target target;
    bool untyped; /* the body has no Content-Type */
} request;

typedef struct answer {
    int status;    /* 0 unless a whole reply came */
    char *headers; /* a "Name: value\n" for each */
    char *body;
    size_t body_size;
    char ending[64]; /* "ok", or else Ballast's reason and cause, or libcurl's error */
    char message[256];
    ballast_delivery delivery; /* this and `attempts` come only from Ballast */
    unsigned attempts;
} answer;

typedef struct call {
    const request *request;
    unsigned number; /* unique in this process, and sent as X-Call */
    answer answer;
} call;

typedef struct client client;

/*
 * Ballast has its default settings. libcurl has its own, but follows redirects and decodes.
 * Both trust the scratch folder's ca.pem if `url` is https.
 */
client *client_open(client_kind kind, const char *url, bool cleartext_http2);
void client_close(client *self);

/* Starts the calls at once, each in a thread or all in the loop, and waits for their answers. */
void client_send(client *self, call *calls, size_t count);

void answer_free(answer *self);

/* Runs `work` on each of `count` items of that size, all at once, and waits for them. */
void in_parallel(void *(*work)(void *item), void *items, size_t count, size_t size);

#endif
