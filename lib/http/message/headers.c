#include "http/message/headers.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "http/message/bytes.h"
#include "http/message/word.h"

#define BLANKS " \t"

static bool is_in_token(char c)
{
    return is_alphanumeric(c) || (c && strchr("-!#$%&'*+.^_`|~", c));
}

static size_t token_length(const char *text)
{
    size_t length = 0;
    while (is_in_token(text[length]))
        length++;
    return length;
}

bool ballast_method_check(const char *method, ballast_error *error)
{
    if (!method || !*method)
        return FAIL_INVALID(error, "the method is empty (use GET, POST or another)");
    size_t length = token_length(method);
    if (method[length])
        return FAIL_INVALID(error, "the method has byte 0x%02X after \"%.*s\" (use one word)",
                            (unsigned char)method[length], (int)time_min(length, 40), method);
    return strcmp(method, "CONNECT") != 0 ||
           FAIL_INVALID(error, "the method CONNECT opens a tunnel, not a call (set proxy)");
}

bool ballast_method_is_safe(const char *method)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 ||
           strcmp(method, "OPTIONS") == 0 || strcmp(method, "TRACE") == 0;
}

bool ballast_method_is_idempotent(const char *method)
{
    return ballast_method_is_safe(method) || strcmp(method, "PUT") == 0 ||
           strcmp(method, "DELETE") == 0;
}

bool ballast_request_idempotent(const ballast_http_request *request)
{
    return request->idempotent || ballast_method_is_idempotent(request->method);
}

static bool check_value(const char *name, size_t name_length, const char *value,
                        ballast_error *error)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        if ((*at < ' ' && *at != '\t') || *at == 0x7f)
            return FAIL_INVALID(error, "%.*s: the header's value has %s (remove it)",
                                (int)time_min(name_length, 60), name,
                                *at == '\r' || *at == '\n' ? "a line break"
                                                           : "a control character");
    return true;
}

bool ballast_header_check_value(const char *name, const char *value, ballast_error *error)
{
    return check_value(name, strlen(name), value, error);
}

bool ballast_header_check(const char *line, ballast_error *error)
{
    size_t length = token_length(line);
    if (length == 0 || line[length] != ':') /* with no colon, it may be a bare secret */
        return FAIL_INVALID(error, "the header that starts \"%.*s\" is not \"Name: value\"",
                            (int)time_min(length, strchr(line, ':') ? 40 : 3), line);
    if (ballast_header_match(line, "Transfer-Encoding"))
        return FAIL_INVALID(error, "Transfer-Encoding: Ballast frames the body (leave it out)");
    return check_value(line, length, line + length + 1, error);
}

/* libcurl's lists write a header with an empty value as "Name;". */
const char *ballast_header_match(const char *line, const char *name)
{
    const char *mark = past_word(line, name);
    return mark && (*mark == ':' || *mark == ';') ? mark + 1 + strspn(mark + 1, BLANKS) : NULL;
}

bool ballast_header_among(const char *line, const char *const *names)
{
    while (*names && !ballast_header_match(line, *names))
        names++;
    return *names != NULL;
}

bool ballast_header_lists(const char *value, const char *word)
{
    size_t length = strlen(word);
    while (*(value += strspn(value, "," BLANKS))) {
        if (token_length(value) == length && curl_strnequal(value, word, length))
            return true;
        value += strcspn(value, ",");
    }
    return false;
}

size_t ballast_header_span(const char *value, const char *marks)
{
    size_t length = 0;
    for (bool quoted = false; value[length] && (quoted || !strchr(marks, value[length]));
         length++) {
        if (value[length] == '"')
            quoted = !quoted;
        else if (quoted && value[length] == '\\' && value[length + 1])
            length++;
    }
    return length;
}

uint64_t ballast_header_parameter(const char *value, size_t length, const char *name)
{
    const char *end = value + length;
    size_t name_length = strlen(name);
    while ((value += strspn(value, ",;" BLANKS)) < end) {
        if (curl_strnequal(value, name, name_length) && value[name_length] == '=') {
            const char *digits = value + name_length + 1;
            digits += *digits == '"';
            if (*digits >= '0' && *digits <= '9')
                return time_min(strtoull(digits, NULL, 10), BALLAST_OFF - 1);
        }
        value += ballast_header_span(value, ",;");
    }
    return BALLAST_OFF;
}

static bool append(struct curl_slist **list, const char *line)
{
    struct curl_slist *longer = curl_slist_append(*list, line);
    if (longer)
        *list = longer;
    return longer != NULL;
}

static bool append_name(struct curl_slist **list, const char *name, size_t length, const char *mark)
{
    http_bytes line = {0};
    bool added = ballast_bytes_add(&line, name, length) && ballast_bytes_add_text(&line, mark) &&
                 append(list, line.bytes);
    free(line.bytes);
    return added;
}

bool ballast_headers_add(struct curl_slist **list, const char *line)
{
    size_t length = strcspn(line, ":");
    const char *value = line + length + 1;
    return value[strspn(value, BLANKS)] ? append(list, line) : append_name(list, line, length, ";");
}

bool ballast_headers_suppress(struct curl_slist **list, const char *name)
{
    return ballast_headers_find(*list, name) || append_name(list, name, strlen(name), ":");
}

bool ballast_headers_set(struct curl_slist **list, const char *name, const char *value,
                         ballast_error *error)
{
    if (!name || !*name || name[token_length(name)])
        return FAIL_INVALID(error, "the header name that starts \"%.*s\" is not one word",
                            name ? (int)time_min(token_length(name), 40) : 0, name ? name : "");
    ballast_headers_remove(list, name);
    if (!value)
        return true;

    http_bytes line = {0};
    bool built = ballast_bytes_add_text(&line, name) && ballast_bytes_add_text(&line, ": ") &&
                 ballast_bytes_add_text(&line, value);
    bool refused = built && !ballast_header_check(line.bytes, error);
    bool added = built && !refused && ballast_headers_add(list, line.bytes);
    free(line.bytes);
    return added || (!refused && ballast_out_of_memory(error));
}

static void remove_first(struct curl_slist **list)
{
    struct curl_slist *entry = *list;
    *list = entry->next;
    entry->next = NULL;
    curl_slist_free_all(entry);
}

static void remove_where(struct curl_slist **list, const char *const *names, bool among)
{
    while (*list) {
        if (ballast_header_among((*list)->data, names) == among)
            remove_first(list);
        else
            list = &(*list)->next;
    }
}

void ballast_headers_remove(struct curl_slist **list, const char *name)
{
    remove_where(list, (const char *const[]){name, NULL}, true);
}

/* They say what is asked for, or what the body is. Any other header could be a credential. */
static const char *const fit_for_any_origin[] = {
    "Accept",
    "Accept-Charset",
    "Accept-Encoding",
    "Accept-Language",
    "Cache-Control",
    "Content-Digest",
    "Content-Disposition",
    "Content-Encoding",
    "Content-Language",
    "Content-MD5",
    "Content-Range",
    "Content-Type",
    "Depth",
    "Digest",
    "Expect",
    "If-Match",
    "If-Modified-Since",
    "If-None-Match",
    "If-Range",
    "If-Unmodified-Since",
    "Pragma",
    "Prefer",
    "Range",
    "Repr-Digest",
    "User-Agent",
    NULL,
};

void ballast_headers_drop_credentials(struct curl_slist **list)
{
    remove_where(list, fit_for_any_origin, false);
}

static bool has_namesake(const struct curl_slist *list, const char *line)
{
    size_t length = strcspn(line, ":;");
    while (list &&
           !(strcspn(list->data, ":;") == length && curl_strnequal(list->data, line, length)))
        list = list->next;
    return list != NULL;
}

struct curl_slist *ballast_headers_overlay(struct curl_slist *under, struct curl_slist *over)
{
    struct curl_slist **link = &under;
    while (*link) {
        if (has_namesake(over, (*link)->data))
            remove_first(link);
        else
            link = &(*link)->next;
    }
    *link = over;
    return under;
}

const char *ballast_headers_find(const struct curl_slist *list, const char *name)
{
    const char *value = NULL;
    for (; list && !value; list = list->next)
        value = ballast_header_match(list->data, name);
    return value;
}
