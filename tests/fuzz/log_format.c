/* The first line is a log_format, and the rest a line for it and for each of the known formats. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "trace/formats.h"
#include "trace/log_format.h"

/* The fields of a line that fits are parts of it, and none overlaps another. */
static void check_fit(trace_layout *layout, const char *line)
{
    if (!trace_layout_fits(layout, line))
        return;
    size_t total = 0;
    const char *name;
    json_t *value;
    json_object_foreach(trace_layout_fields(layout), name, value)
    {
        assert(*name && strstr(line, json_string_value(value)));
        total += json_string_length(value);
    }
    assert(total <= strlen(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static trace_layout *known[TRACE_TEXT_FORMATS];
    char *whole = cli_must(strndup(size ? (const char *)data : "", size));
    size_t length = strcspn(whole, "\n");
    char *format = cli_must(strndup(whole, length));
    const char *line = whole + length + (whole[length] != '\0');

    for (size_t i = 0; i < TRACE_TEXT_FORMATS; i++) {
        if (!known[i])
            known[i] =
                trace_layout_new(trace_text_formats[i].pattern, trace_text_formats[i].escaped);
        check_fit(known[i], line);
    }
    for (char *at = format; (at = strchr(at, '\f'));)
        *at = '\n'; /* so that a format can span lines */
    trace_log_formats formats = trace_log_formats_parse(format, &(trace_options){0});
    assert(formats.count || formats.problem);
    for (size_t i = 0; i < formats.count; i++)
        check_fit(formats.layouts[i], line);
    trace_log_formats_clear(&formats);
    free(format);
    free(whole);
    return 0;
}
