#include "http/message/raw_head.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"

static int status_of(const char *line, size_t length)
{
    static const char start[] = "HTTP/1.1 ";
    if (length <= sizeof start)
        return 0;
    const char *digits = line + strlen(start);
    digits += strspn(digits, " \t");
    if (*digits < '0' || *digits > '9') /* strtoul() would look for some on the lines that follow */
        return 0;
    return (int)time_min(strtoul(digits, NULL, 10), 999);
}

size_t ballast_raw_head_take_line(raw_head *head)
{
    const char *line = head->next;
    const char *line_end = memchr(line, '\n', (size_t)(head->end - line));
    if (!line_end || (!head->past_status && strncmp(line, "HTTP/1.", strlen("HTTP/1.")) != 0))
        return 0;
    size_t length = (size_t)(line_end + 1 - line);
    if (!head->past_status)
        head->status = status_of(line, length);
    bool blank = strspn(line, "\r") + 1 == length;
    head->past_status = !blank; /* it was an interim reply, if any follows */
    head->next += length;
    return length;
}
