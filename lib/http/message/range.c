#include "http/message/range.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *ballast_range_validator(const ballast_http_reply *reply)
{
    const char *tag = ballast_http_header_value(reply, "ETag");
    if (tag)
        return *tag == '"' ? tag : NULL;

    /* Within the second that it was served, a file can change and keep its date. */
    const char *modified = ballast_http_header_value(reply, "Last-Modified");
    const char *date = ballast_http_header_value(reply, "Date");
    time_t changed = modified ? curl_getdate(modified, NULL) : -1;
    time_t served = date ? curl_getdate(date, NULL) : time(NULL);
    return changed >= 0 && served > changed ? modified : NULL;
}

bool ballast_range_changed(const ballast_http_reply *reply, const char *validator)
{
    const char *now =
        ballast_http_header_value(reply, *validator == '"' ? "ETag" : "Last-Modified");
    return now && strcmp(now, validator) != 0;
}

/* A number of up to 18 digits, and then `mark`. */
static bool take_number(const char **text, char mark, uint64_t *number)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18 || (*text)[digits] != mark)
        return false;
    *number = strtoull(*text, NULL, 10);
    *text += digits + 1;
    return true;
}

bool ballast_range_parse(const char *text, http_range *range)
{
    static const char unit[] = "bytes ";
    if (!text || !curl_strnequal(text, unit, sizeof unit - 1))
        return false;
    text += sizeof unit - 1;
    uint64_t last = 0;
    range->total = BALLAST_OFF;
    if (!take_number(&text, '-', &range->start) || !take_number(&text, '/', &last) ||
        (strcmp(text, "*") != 0 && !take_number(&text, '\0', &range->total)))
        return false;
    range->end = last + 1;
    return range->start < range->end && range->end <= range->total;
}

uint64_t ballast_length_parse(const char *text)
{
    uint64_t length = 0;
    return text && take_number(&text, '\0', &length) ? length : BALLAST_OFF;
}
