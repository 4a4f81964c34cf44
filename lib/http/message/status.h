/* What a status means, and which ones a dependency's settings have retried. */
#ifndef BALLAST_HTTP_MESSAGE_STATUS_H
#define BALLAST_HTTP_MESSAGE_STATUS_H

#include <ballast/http.h>

/*
 * What the status alone says of the dependency, whatever the settings. A 3xx status other than 304
 * is taken for a redirect that was not followed.
 */
ballast_verdict ballast_http_status_verdict(int status);

/* A gateway's word, which says nothing of what happened behind it. */
bool ballast_status_leaves_doubt(int status);

/* Some of the statuses from 400 to 599. */
typedef struct status_set {
    uint8_t bits[25];
} status_set;

bool ballast_statuses_have(const status_set *set, int status);

/* These read the value of the setting that they are named for. NULL or "" gives its default. */
bool ballast_statuses_retried(const char *list, status_set *set, ballast_error *error);
bool ballast_statuses_unprocessed(const char *list, status_set *set, ballast_error *error);

#endif
