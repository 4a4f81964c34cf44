/* Replies that own their memory, and putting one together from a server's header lines. */
#ifndef BALLAST_HTTP_MESSAGE_REPLY_H
#define BALLAST_HTTP_MESSAGE_REPLY_H

#include <ballast/http.h>

#include "http/message/bytes.h"

#define NO_REPLY ((ballast_http_reply){.body = ""})

/* Frees what it holds and makes it NO_REPLY. */
void ballast_reply_clear(ballast_http_reply *reply);

/* Gives it `body`, which is left empty. */
void ballast_reply_take_body(ballast_http_reply *reply, http_bytes *body);

/* `to` is overwritten. False, leaving it NO_REPLY, when out of memory. */
bool ballast_reply_copy(ballast_http_reply *to, const ballast_http_reply *from);

void ballast_reply_drop_header(ballast_http_reply *reply, const char *name);

/* Whether any header of that name has `word` in its list. */
bool ballast_reply_lists(const ballast_http_reply *reply, const char *name, const char *word);

/* The bytes that it holds. */
size_t ballast_reply_size(const ballast_http_reply *reply);

/* Header lines as they come: each name and each value, followed by a 0. */
typedef struct http_head {
    http_bytes text;
    size_t count;
} http_head;

/* `line` has no line ending. These are false when out of memory. */
bool ballast_head_add_line(http_head *head, const char *line, size_t length);
bool ballast_head_finish(const http_head *head, ballast_http_reply *reply);

#endif
