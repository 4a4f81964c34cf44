/* A libcurl program under test: its handle, and what its own callbacks have been given. */
#ifndef BALLAST_TESTS_HTTP_PERFORM_PROGRAM_H
#define BALLAST_TESTS_HTTP_PERFORM_PROGRAM_H

#include <ballast/curl.h>

#include "http/rig.h"

typedef struct program {
    rig *rig; /* for its guard, clock and server */
    CURL *easy;
    ballast_curl_options *options; /* NULL until program_options() */
    ballast_result result;
    char body[4096], head[4096]; /* as much as fits */
    size_t body_size, head_size;
    char error[CURL_ERROR_SIZE];
} program;

/* `settings` are as for a rig. */
program *program_open(const char *url, const char *settings);
program *program_serve(fault_server *server, const char *settings);
void program_close(program *self);

/* Sets the URL, the callbacks and the error buffer, as is needed after curl_easy_reset(). */
void program_set_up(program *self);

/* With a small body in CURLOPT_POSTFIELDS if it is POST, PUT or PATCH. */
void program_use_method(program *self, const char *method);

ballast_curl_options *program_options(program *self);
ballast_curl_options *program_give_callbacks(program *self);

/* Forgets what the callbacks were given. It serves as the option `reset`. */
bool program_reset(void *self);

CURLcode program_perform(program *self);

/* Such as "failed deadline timeout, 1 attempts, 1 requests". */
const char *program_ending(const program *self);

long program_info(const program *self, CURLINFO what);

#endif
