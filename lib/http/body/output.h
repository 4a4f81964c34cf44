/* Where a streamed body goes, over all of a call's attempts: the caller's sink, or a download. */
#ifndef BALLAST_HTTP_BODY_OUTPUT_H
#define BALLAST_HTTP_BODY_OUTPUT_H

#include <curl/curl.h>

#include "http/body/target_file.h"

typedef struct http_output {
    const ballast_http_request *request;
    const ballast_http_defaults *client_hooks; /* or NULL */
    uint64_t written;
    uint64_t furthest; /* the most that was written when an attempt ended */
    uint64_t total;    /* of the whole body, or BALLAST_OFF */
    uint64_t limit;    /* where a resumed part says that it ends, or BALLAST_OFF */
    char *validator;   /* set while the download could be resumed */
    char *source;      /* the URL that gave it */
    char *set_aside;   /* where the request in flight was bound, if it went to `source` instead */
    bool ranged;       /* the request in flight asks for the rest */
    target_file file;  /* for a download */
} http_output;

/* Errors here are IO or NO_MEMORY for this side's trouble, and INVALID for the server's. */

/* NULL, with an error, if it cannot be opened. */
http_output *ballast_output_new(const ballast_http_request *request,
                                const ballast_http_defaults *client_hooks, ballast_error *error);
void ballast_output_free(http_output *output);

/*
 * Before each request: asks for the rest of a cut download, or stops asking. It may replace `*url`
 * with one that differs in its query. `own_range` is whether the caller asked for a part.
 */
bool ballast_output_ask(http_output *output, char **url, struct curl_slist **headers,
                        bool own_range, ballast_error *error);

/* True if the reply shows that what was kept is of no use. The next request asks for it all. */
bool ballast_output_outdated(http_output *output, const ballast_http_reply *head);

/* Before the body of an accepted reply. */
bool ballast_output_begin(http_output *output, const char *url, ballast_http_reply *head,
                          bool own_range, ballast_error *error);

ballast_flow ballast_output_write(http_output *output, const ballast_http_reply *head,
                                  const char *bytes, size_t size, ballast_error *error);

/* After a reply has ended well: whether that was all of the body. */
bool ballast_output_whole(const http_output *output);

/* As an attempt ends, before _advanced: whether it got well past the others, and can be resumed. */
bool ballast_output_worth_resuming(const http_output *output);

/* Once, as each attempt ends: whether it resumed, and got well past all those before it. */
bool ballast_output_advanced(http_output *output);

/* Whether it could take a body from its start again, and doing so. */
bool ballast_output_can_reset(const http_output *output);
bool ballast_output_reset(http_output *output, ballast_error *error);

#endif
