/*
 * Guarded HTTP calls. One client serves one dependency, pools its connections, and is safe to
 * share between threads and across fork(). http_loop.h makes the same calls without blocking.
 */
#ifndef BALLAST_HTTP_H
#define BALLAST_HTTP_H

#include <ballast/context.h>
#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* The client. */

typedef struct ballast_http ballast_http;

typedef enum ballast_redirects {
    BALLAST_REDIRECTS_SAME_ORIGIN, /* and up to https on the same host */
    BALLAST_REDIRECTS_ANY,         /* another origin gets no header that could be a secret */
    BALLAST_REDIRECTS_OFF,         /* a 3xx reply is the result */
} ballast_redirects;

/* docs/settings.md describes each field. Strings are borrowed, and NULL or "" when not set. */
typedef struct ballast_http_options {
    const char *url; /* one base URL, or those of several replicas with spaces between them */
    uint64_t max_response;
    ballast_redirects redirects;
    uint32_t fallback_status;
    const char *proxy;
    const char *ca_file, *client_cert, *client_key;
    const char *dns_fallback;
    const char *fallback_body; /* here "" is set: an empty body */
    const char *fallback_type;
    ballast_time fallback_stale;
    uint64_t fallback_stale_size;
    ballast_time connection_lifetime;
    const char *retry_statuses, *unprocessed_statuses; /* such as "429 503" */
    const char *backup_url;                            /* likewise a list */
    uint64_t reserved[8];
} ballast_http_options;

BALLAST_API void ballast_http_options_init(ballast_http_options *options);

/* As for a policy, but a text field borrows `value`. */
BALLAST_API bool ballast_http_options_set(ballast_http_options *options, const char *key,
                                          const char *value, ballast_error *error);
BALLAST_API bool ballast_http_options_get(const ballast_http_options *options, const char *key,
                                          ballast_value *value);
BALLAST_API const char *ballast_http_options_key(size_t index);

/* Retains `guard`, copies `options`, which may be NULL, and reads the certificate files. */
BALLAST_API ballast_http *
ballast_http_new(ballast_guard *guard, const ballast_http_options *options, ballast_error *error);

/* Adds an owner, who must call _free too. Returns `client`. */
BALLAST_API ballast_http *ballast_http_retain(ballast_http *client);

/* Drops one owner, whose blocking calls must have returned. NULL is allowed. */
BALLAST_API void ballast_http_free(ballast_http *client);

/* Applies new options and rereads certificates, or changes nothing. Calls in flight go on. */
BALLAST_API bool ballast_http_update(ballast_http *client, const ballast_http_options *options,
                                     ballast_error *error);

/*
 * For service discovery: replaces the lists `url` and `backup_url`, or changes nothing. Replicas
 * that stay keep their health and connections, and attempts in flight go on. These lists then win
 * over those of any update or reload, until you pass NULL for both. An empty `url` is an error.
 */
BALLAST_API bool ballast_http_set_urls(ballast_http *client, const char *url,
                                       const char *backup_url, ballast_error *error);

/* Lives as long as the client. */
BALLAST_API ballast_guard *ballast_http_guard(const ballast_http *client);

/* The response. */

/* What may have happened at the server, over all of a call's attempts. */
typedef enum ballast_delivery {
    BALLAST_NOT_SENT, /* the only proof that nothing did */
    BALLAST_MAYBE_SENT,
    BALLAST_ANSWERED,
} ballast_delivery;

typedef enum ballast_http_source {
    BALLAST_FROM_DEPENDENCY,
    BALLAST_FROM_CALLBACK,
    BALLAST_FROM_STALE,
    BALLAST_FROM_SETTINGS,
} ballast_http_source;

typedef struct ballast_http_header {
    const char *name, *value;
} ballast_http_header;

typedef struct ballast_http_reply {
    int status; /* 0 unless a whole reply came */
    const ballast_http_header *headers;
    size_t header_count;
    const char *body; /* decoded, followed by a 0 byte, never NULL; empty if it was streamed */
    size_t body_size;
} ballast_http_reply;

/* The library allocates it, and may add fields at its end. */
typedef struct ballast_http_response {
    ballast_result result;    /* its `code` is the last attempt's status */
    ballast_http_reply reply; /* the answer: the fallback's if the call is degraded */
    ballast_http_reply last;  /* what the last attempt got, in every case */
    ballast_delivery delivery;
    ballast_http_source source; /* of `reply` */
    ballast_time age;           /* of a stale reply */
    uint64_t streamed;          /* bytes that the sink or file has */
    const char *message;        /* why it was not ok, or ""; holds no URL, header value or body */
} ballast_http_response;

/* The first header of that name, in any letter case, or NULL. */
BALLAST_API const char *ballast_http_header_value(const ballast_http_reply *reply,
                                                  const char *name);

/* For a fallback: copies an answer into `response`. `type` may be NULL. False if out of memory. */
BALLAST_API bool ballast_http_answer(ballast_http_response *response, int status, const char *type,
                                     const void *body, size_t size);

/* NULL is allowed. */
BALLAST_API void ballast_http_response_free(const ballast_http_response *response);

/* A static string, such as "maybe_sent". */
BALLAST_API const char *ballast_delivery_name(ballast_delivery delivery);

/* The request. Its callbacks run on the thread that drives the call, and all get its `user`. */

typedef enum ballast_flow {
    BALLAST_FLOW_OK,
    /* Nothing was moved. Asked again after ballast_http_resume(), or soon in a blocking call. */
    BALLAST_FLOW_PAUSE,
    BALLAST_FLOW_FAIL, /* ends the call as `local` */
} ballast_flow;

typedef struct ballast_http_reader {
    /* Fills up to `*size` bytes and sets `*size` to how many; 0 at the end. */
    ballast_flow (*read)(void *buffer, size_t *size, void *user);
    bool (*rewind)(void *user); /* without it, nothing is retried once a byte has been read */
    uint64_t size;              /* BALLAST_OFF if not known */
} ballast_http_reader;

/* Gets the body of a 2xx reply that the classifier accepts. Other replies are kept in memory. */
typedef struct ballast_http_sink {
    ballast_flow (*write)(const ballast_http_reply *head, const void *bytes, size_t size,
                          void *user);
    bool (*reset)(void *user); /* without it, nothing is retried once a byte has been written */
} ballast_http_sink;

/* One attempt's copy of the request. A change that is refused ends the call as `local`. */
typedef struct ballast_http_draft ballast_http_draft;

/* Replaces every header of that name. A NULL `value` only removes them. */
BALLAST_API bool ballast_http_draft_header(ballast_http_draft *draft, const char *name,
                                           const char *value);

/* A path goes under the base URL of the attempt's endpoint. A whole URL goes where it says. */
BALLAST_API bool ballast_http_draft_url(ballast_http_draft *draft, const char *url);

typedef struct ballast_http_hooks {
    /* Before each attempt. Returning false, here or from `configure`, ends the call as `local`. */
    bool (*prepare)(ballast_http_draft *draft, const ballast_attempt *attempt, void *user);
    /* Then this, with the CURL *. docs/hooks.md lists the options that Ballast reserves. */
    bool (*configure)(void *curl, const ballast_attempt *attempt, void *user);
    /*
     * Judges each attempt but a `local` one; `usual` is Ballast's own verdict. It may change the
     * attempt's `repeatable`, `retry_after`, `final` and `advanced`. With no reply the status is 0,
     * which cannot be a success. A 2xx reply that would be streamed is judged before its body.
     */
    ballast_verdict (*classify)(const ballast_http_reply *reply, ballast_verdict usual,
                                ballast_attempt *attempt, void *user);
    /* Tried before the fallbacks from settings. Return ballast_http_answer(), or false. */
    bool (*fallback)(ballast_http_response *response, void *user);
    /* As a body is streamed. `total` is BALLAST_OFF if not known. */
    void (*progress)(uint64_t done, uint64_t total, void *user);
} ballast_http_hooks;

/* One field of a multipart form. A list of them ends with one that is all zeros. */
typedef struct ballast_http_part {
    const char *name;

    /* Exactly one source for its value. */
    const char *text;
    const void *bytes;
    size_t size;      /* of `bytes` */
    const char *file; /* a regular file, which must not be written to during the call */

    const char *filename; /* makes any part a file; by default the last segment of `file` */
    const char *type;     /* by default none, or application/octet-stream for a file */
    uint64_t reserved[4];
} ballast_http_part;

/* Zeroes all but the name, as a designated initializer does. */
BALLAST_API void ballast_http_part_init(ballast_http_part *part, const char *name);

typedef struct ballast_http_request {
    const char *method;
    const char *url;            /* a path under the client's `url`, or a whole URL */
    const char *const *headers; /* each "Name: value", then NULL */
    bool idempotent;            /* safe to send twice, whatever its method */
    bool anywhere;              /* a whole URL may lie outside the client's `url` */

    /* At most one source for the request's body: these, or `form` below. */
    const void *body;
    size_t body_size;
    const char *body_file;
    ballast_http_reader reader;

    /* At most one place for the reply's body; with neither it is held in memory. */
    ballast_http_sink sink;
    const char *download; /* a file, which is replaced only by a whole body */

    ballast_http_hooks hooks;
    /* Says whose request this is. With `prepare` or `configure`, no key means no stale reply. */
    const char *stale_key;
    void *user;

    /* As in ballast_call_options. */
    ballast_time deadline;
    ballast_cancel *cancel;
    void *trace;
    uint32_t cost;
    int64_t priority;
    const char *route, *tenant;

    const ballast_http_part *form; /* sent as multipart/form-data */

    /* Of the request that this one is made for: its deadline and trace apply here too. */
    const ballast_context *context;

    uint64_t reserved[3];
} ballast_http_request;

BALLAST_API void ballast_http_request_init(ballast_http_request *request, const char *method,
                                           const char *url);

/*
 * The route of a request that names none, from its method and `url`: a whole URL, or a path as the
 * server sees it. The query and what look like identifiers make no difference to the id.
 */
BALLAST_API ballast_route_key ballast_http_route_key(const char *method, const char *url);

/* Blocks until the call ends. Never NULL, even when out of memory; the caller frees it. */
BALLAST_API const ballast_http_response *ballast_http_send(ballast_http *client,
                                                           const ballast_http_request *request);

/* The same, for a plain GET. */
BALLAST_API const ballast_http_response *ballast_http_get(ballast_http *client, const char *url);

/* Headers and hooks for all of a client's calls. docs/hooks.md says how they join a request's. */

typedef struct ballast_http_defaults {
    const char *const *headers; /* as in a request, whose own of the same name replace them */
    ballast_http_hooks hooks;   /* they run on every thread that makes calls, and get `user` */
    const char *stale_key;      /* says whose credentials these hooks add, as in a request */
    void *user;
    /* Runs once, on any thread, when the client has dropped these and no call still uses them. */
    void (*release)(void *user);
    uint64_t reserved[8];
} ballast_http_defaults;

BALLAST_API void ballast_http_defaults_init(ballast_http_defaults *defaults);

/*
 * Copies `defaults` in place of the client's present ones; NULL leaves it none. They outlast every
 * update and reload. Safe from any thread and from a hook: a call that has begun keeps those that
 * it began with. On failure nothing changes, and `release` is not called.
 */
BALLAST_API bool ballast_http_set_defaults(ballast_http *client,
                                           const ballast_http_defaults *defaults,
                                           ballast_error *error);

/* For a client's `prepare` hook: the request that the draft was made from. */
BALLAST_API const ballast_http_request *ballast_http_draft_request(const ballast_http_draft *draft);

BALLAST_END_DECLS

#endif
