/* A dependency's base URLs: those of `url`, and then those of `backup_url`. They never change. */
#ifndef BALLAST_HTTP_MESSAGE_BASES_H
#define BALLAST_HTTP_MESSAGE_BASES_H

#include <ballast/error.h>
#include <stdatomic.h>

typedef struct http_bases {
    atomic_size_t owners;
    size_t count;
    size_t primaries;   /* how many are not backups */
    const char *urls[]; /* then NULL */
} http_bases;

/* Checks one list by itself. The error starts with `key`, and quotes no URL. */
bool ballast_bases_check(const char *key, const char *list, ballast_error *error);

/* Checks both lists and copies them. Each may be NULL or "". */
http_bases *ballast_bases_new(const char *url, const char *backup_url, ballast_error *error);

/* True of NULL, and of a list that is empty. */
bool ballast_bases_no_backups(const char *backup_url);

http_bases *ballast_bases_retain(http_bases *bases);

/* NULL is allowed. */
void ballast_bases_release(http_bases *bases);

/* The place of that very text, or `count`. */
size_t ballast_bases_find(const http_bases *bases, const char *url);

/* As ballast_url_resolve(). A path goes under the first base; a whole URL may be under any. */
char *ballast_bases_resolve(const http_bases *bases, const char *url, bool anywhere,
                            ballast_error *error);

#endif
