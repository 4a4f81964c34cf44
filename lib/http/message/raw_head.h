/* Splitting the head of an HTTP/1 reply into lines, where libcurl has not. */
#ifndef BALLAST_HTTP_MESSAGE_RAW_HEAD_H
#define BALLAST_HTTP_MESSAGE_RAW_HEAD_H

#include <stdbool.h>
#include <stddef.h>

typedef struct raw_head {
    char *next;      /* the first byte that has not been taken */
    const char *end; /* where a 0 follows the bytes */
    bool past_status;
    int status; /* of the last status line taken: at most 999, and 0 if it has none */
} raw_head;

/*
 * Takes the next line and returns its length, with its ending. Returns 0 if the line is not whole,
 * or is not the status line that is due.
 */
size_t ballast_raw_head_take_line(raw_head *head);

#endif
