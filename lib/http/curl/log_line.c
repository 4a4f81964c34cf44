#include "http/curl/log_line.h"

#include <stdlib.h>
#include <string.h>

/* What follows `start` in `text`, or NULL. */
static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

log_line ballast_log_line_read(const char *bytes, size_t size)
{
    char line[80] = "";
    if (size >= sizeof line)
        return (log_line){.kind = LINE_UNKNOWN};
    memcpy(line, bytes, size);
    const char *id = after(line, "Using Stream ID: ");
    if (id)
        return (log_line){LINE_STREAM_ID, (uint32_t)strtoul(id, NULL, 10)};
    if (after(line, "recveived GOAWAY, error=")) /* sic, and it ends "last_stream=N" */
        return (log_line){LINE_GOAWAY, (uint32_t)strtoul(strrchr(line, '=') + 1, NULL, 10)};
    if (after(line, "REFUSED_STREAM, retrying"))
        return (log_line){.kind = LINE_REFUSED};
    if (after(line, "Downgrades to HTTP/1.1"))
        return (log_line){.kind = LINE_WANTS_HTTP1};
    if (after(line, "stream ") && strstr(line, " closed")) /* and not by an error */
        return (log_line){.kind = LINE_CLOSED_WELL};
    if (after(line, "Issue another request"))
        return (log_line){.kind = LINE_ANOTHER_REQUEST};
    return (log_line){.kind = LINE_UNKNOWN};
}
