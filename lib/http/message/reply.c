#include "http/message/reply.h"

#include <stdlib.h>
#include <string.h>

#include "http/message/headers.h"
#include "http/message/word.h"

/* A reply's headers are one block: the list, then the text that it points to. */

void ballast_reply_clear(ballast_http_reply *reply)
{
    free((void *)reply->headers);
    if (reply->body_size > 0)
        free((void *)reply->body);
    *reply = NO_REPLY;
}

void ballast_reply_take_body(ballast_http_reply *reply, http_bytes *body)
{
    if (body->size > 0) {
        reply->body = body->bytes;
        reply->body_size = body->size;
    } else {
        free(body->bytes);
    }
    *body = (http_bytes){0};
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool add_trimmed(http_bytes *text, const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    size_t length = (size_t)(end - start);
    char *room = ballast_bytes_extend(text, length + 1);
    if (!room)
        return false;
    memcpy(room, start, length);
    room[length] = '\0';
    return true;
}

bool ballast_head_add_line(http_head *head, const char *line, size_t length)
{
    const char *end = line + strnlen(line, length);
    if (is_blank(*line) && head->count > 0) { /* a folded line goes on with the last value */
        head->text.bytes[head->text.size - 1] = ' ';
        return add_trimmed(&head->text, line, end);
    }
    const char *colon = memchr(line, ':', (size_t)(end - line));
    if (!colon)
        return true;
    head->count++;
    return add_trimmed(&head->text, line, colon) && add_trimmed(&head->text, colon + 1, end);
}

bool ballast_head_finish(const http_head *head, ballast_http_reply *reply)
{
    if (head->count == 0)
        return true;
    ballast_http_header *headers = malloc(head->count * sizeof *headers + head->text.size);
    if (!headers)
        return false;
    const char *text = memcpy(headers + head->count, head->text.bytes, head->text.size);
    for (size_t i = 0; i < head->count; i++) {
        headers[i].name = text;
        headers[i].value = text + strlen(text) + 1;
        text = headers[i].value + strlen(headers[i].value) + 1;
    }
    reply->headers = headers;
    reply->header_count = head->count;
    return true;
}

bool ballast_reply_copy(ballast_http_reply *to, const ballast_http_reply *from)
{
    *to = NO_REPLY;
    http_head head = {.count = from->header_count};
    http_bytes body = {0};
    bool whole = ballast_bytes_add(&body, from->body, from->body_size);
    for (size_t i = 0; whole && i < from->header_count; i++) {
        const ballast_http_header *header = &from->headers[i];
        whole = ballast_bytes_add(&head.text, header->name, strlen(header->name) + 1) &&
                ballast_bytes_add(&head.text, header->value, strlen(header->value) + 1);
    }
    whole = whole && ballast_head_finish(&head, to);
    if (whole) {
        to->status = from->status;
        ballast_reply_take_body(to, &body);
    }
    free(body.bytes);
    free(head.text.bytes);
    return whole;
}

void ballast_reply_drop_header(ballast_http_reply *reply, const char *name)
{
    ballast_http_header *headers = (ballast_http_header *)reply->headers;
    size_t kept = 0;
    for (size_t i = 0; i < reply->header_count; i++)
        if (!is_word(headers[i].name, name))
            headers[kept++] = headers[i];
    reply->header_count = kept;
}

bool ballast_reply_lists(const ballast_http_reply *reply, const char *name, const char *word)
{
    for (size_t i = 0; i < reply->header_count; i++)
        if (is_word(reply->headers[i].name, name) &&
            ballast_header_lists(reply->headers[i].value, word))
            return true;
    return false;
}

size_t ballast_reply_size(const ballast_http_reply *reply)
{
    size_t size = reply->body_size + reply->header_count * (sizeof *reply->headers + 2);
    for (size_t i = 0; i < reply->header_count; i++)
        size += strlen(reply->headers[i].name) + strlen(reply->headers[i].value);
    return size;
}

const char *ballast_http_header_value(const ballast_http_reply *reply, const char *name)
{
    for (size_t i = 0; i < reply->header_count; i++)
        if (is_word(reply->headers[i].name, name))
            return reply->headers[i].value;
    return NULL;
}
