/* The flags of `ballast fetch`. */
#ifndef BALLAST_COMMAND_FETCH_OPTIONS_H
#define BALLAST_COMMAND_FETCH_OPTIONS_H

#include <ballast/http.h>

#include "cli.h"
#include "fetch/form.h"
#include "http/message/bytes.h"

typedef struct fetch_list {
    char **items; /* then NULL */
    size_t count;
} fetch_list;

typedef struct fetch_options {
    const char *method;
    fetch_list headers, data, outputs;
    fetch_form form;
    uint32_t repeat, parallel; /* 0 if not given */
    ballast_time interval;
    bool idempotent, show_route;
    const char *route;
    int64_t priority;
    const char *tenant;
    const char *metrics, *record;
    http_bytes body;
} fetch_options;

extern const char fetch_help[];
extern const struct option fetch_flags[];

bool fetch_take_flag(void *user, int code, const char *value);
void fetch_options_free(void *user);

/* What every call sends, but for its URL. It borrows from `options`. False after complaining. */
bool fetch_request(fetch_options *options, ballast_http_request *request);

#endif
