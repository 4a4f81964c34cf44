#include "trace/log_format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "trace/formats.h"

#define BLANKS " \t\r\n"

static const char no_durations[] = "it has no durations, since it lacks $upstream_response_time "
                                   "and $request_time.\n" TRACE_NGINX_ADVICE;

/* Formats. */

static bool tells(const trace_layout *layout, const trace_options *options, trace_role role)
{
    if (trace_names(options, role))
        return trace_layout_has(layout, options->fields[role].name);
    for (const char *const *name = trace_dialects[FORMAT_NGINX].names[role]; *name; name++)
        if (trace_layout_has(layout, *name))
            return true;
    return false;
}

static const char *problem_with(const trace_layout *layout, const trace_options *options)
{
    if (!layout)
        return "it has too many variables";
    for (trace_role role = 0; role < ROLE_COUNT; role++)
        if (trace_names(options, role) && !tells(layout, options, role))
            return "it lacks a variable that --field names (write the name with no $)";
    if (!tells(layout, options, ROLE_DURATION))
        return no_durations;
    if (!tells(layout, options, ROLE_END) && !tells(layout, options, ROLE_TIME))
        return "it has no time (add $msec to it)";
    if (!tells(layout, options, ROLE_STATUS) && !tells(layout, options, ROLE_VERDICT))
        return "it has no status (add $status and $upstream_status to it)";
    return NULL;
}

static void add(trace_log_formats *formats, char *pattern, bool escaped,
                const trace_options *options)
{
    pattern += strspn(pattern, BLANKS);
    for (size_t end = strlen(pattern); end && strchr(BLANKS, pattern[end - 1]);)
        pattern[--end] = '\0';
    trace_layout *layout = trace_layout_new(pattern, escaped);
    const char *problem = strpbrk(pattern, "\r\n")
                              ? "it has a line break in it, and a request must be on one line"
                              : problem_with(layout, options);
    if (!problem && formats->count < TRACE_MOST_LOG_FORMATS) {
        formats->layouts[formats->count++] = layout;
        return;
    }
    formats->problem = problem;
    trace_layout_free(layout);
}

/* nginx's configuration. */

typedef enum token {
    TOKEN_BARE,
    TOKEN_QUOTED,
    TOKEN_END, /* of a directive */
} token;

static char unescaped(const char **at)
{
    static const char written[] = "\"'\\trn";
    static const char meant[] = "\"'\\\t\r\n";
    char c = *(*at)++;
    const char *known = c == '\\' && **at ? strchr(written, **at) : NULL;
    *at += known != NULL;
    if (known)
        return meant[known - written];
    return c;
}

/* Copies the next word to `word`, which has room for all the text. */
static token next_token(const char **at, char *word)
{
    for (*at += strspn(*at, BLANKS); **at == '#'; *at += strspn(*at, BLANKS))
        *at += strcspn(*at, "\n");
    *word = '\0';
    if (strchr(";{}", **at)) {
        *at += **at != '\0';
        return TOKEN_END;
    }
    char quote[] = {**at, '\0'};
    bool quoted = *quote == '"' || *quote == '\'';
    for (*at += quoted; !strchr(quoted ? quote : BLANKS ";", **at);) {
        if (!quoted && **at == '{' && (*at)[-1] != '$')
            break;
        *word++ = unescaped(at);
    }
    *word = '\0';
    *at += quoted && **at;
    return quoted ? TOKEN_QUOTED : TOKEN_BARE;
}

/*
 * Takes one directive: `log_format NAME [escape=HOW] STRING...`. With `loose`, its first words may
 * be missing, and then the strings must be quoted.
 */
static void take_directive(trace_log_formats *formats, const char **at, char *pattern, bool loose,
                           const trace_options *options)
{
    char *end = pattern;
    bool whole = false;
    bool escaped = true;
    token kind;
    for (size_t i = 0; (kind = next_token(at, end)) != TOKEN_END; i++) {
        bool heading = end == pattern && (kind == TOKEN_BARE || (whole && i == 1));
        if (heading && i == 0 && strcmp(end, "log_format") == 0)
            whole = true;
        else if (heading && strncmp(end, "escape=", strlen("escape=")) == 0)
            escaped = strcmp(end, "escape=none") != 0;
        else if (!heading || i != (whole ? 1 : 0) || strchr(end, '$')) {
            loose &= kind == TOKEN_QUOTED;
            end += strlen(end);
        }
    }
    if ((whole || loose) && end > pattern)
        add(formats, pattern, escaped, options);
}

static bool is_one_line(const char *text)
{
    text += strspn(text, BLANKS);
    text += strcspn(text, "\r\n");
    return text[strspn(text, BLANKS)] == '\0';
}

trace_log_formats trace_log_formats_parse(const char *text, const trace_options *options)
{
    trace_log_formats formats = {0};
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *pattern = cli_must(strdup(text));
    bool has_directive = strstr(text, "log_format") != NULL;
    for (const char *at = text; *at && (has_directive || at == text);)
        take_directive(&formats, &at, pattern, !has_directive, options);
    /* A bare format may pass for strings, if it has " around every variable. */
    if (!formats.count && !has_directive && is_one_line(text) &&
        !(formats.problem && strchr(text, '\'')))
        add(&formats, memcpy(pattern, text, strlen(text) + 1), false, options);
    if (!formats.count && !formats.problem)
        formats.problem = "it has no log_format directive, and is not a format on one line";
    free(pattern);
    return formats;
}

static char *read_all(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size = 0;
    if (file && getdelim(&text, &size, '\0', file) < 0) {
        free(text);
        text = ferror(file) ? NULL : cli_must(strdup(""));
    }
    if (!text)
        cli_complain("--log-format: it has no $variable, so it should be a file, but \"%s\" cannot "
                     "be read: %s (keep the shell from expanding a format's variables)",
                     text_tame(path).text, strerror(errno));
    if (file)
        fclose(file);
    return text;
}

bool trace_log_formats_load(trace_log_formats *formats, const trace_options *options)
{
    const char *given = options->log_format;
    *formats = (trace_log_formats){0};
    if (!given)
        return true;
    if (strcmp(given, "combined") == 0)
        return cli_complain("--log-format: %s", no_durations);
    char *text = strchr(given, '$') ? cli_must(strdup(given)) : read_all(given);
    if (!text)
        return false;
    *formats = trace_log_formats_parse(text, options);
    free(text);
    return formats->count || cli_complain("--log-format: %s", formats->problem);
}

void trace_log_formats_clear(trace_log_formats *formats)
{
    while (formats->count)
        trace_layout_free(formats->layouts[--formats->count]);
}
