/* Fields as for `fetch -F`, one to a line. No name or type can add a line to a part's headers. */
#undef NDEBUG
#include "fetch/form.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/body/form.h"

static size_t count_of(char byte, const char *bytes, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == byte;
    return count;
}

/* `returns` is how many carriage returns the body must have. */
static void check_body(http_form *form, size_t returns)
{
    size_t size = ballast_form_size(form);
    char *whole = malloc(size);
    bool read = ballast_form_read(form, 0, whole, size, NULL);
    assert(read && count_of('\r', whole, size) == returns);
    for (size_t at = size; at >= 7; at -= 7) {
        char piece[7];
        read = ballast_form_read(form, at - sizeof piece, piece, sizeof piece, NULL);
        assert(read && memcmp(piece, whole + at - sizeof piece, sizeof piece) == 0);
    }
    free(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *complaints;
    stderr = complaints = complaints ? complaints : fopen("/dev/null", "w");

    char *lines = strndup((const char *)data, size);
    char *rest = NULL;
    fetch_form fields = {0};
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        fetch_form_add(&fields, line, false);

    size_t returns = 1;
    for (size_t i = 0; i < fields.count; i++) {
        ballast_http_part *part = &fields.parts[i];
        if (part->file) /* no file is opened */
            part->text = part->file;
        part->file = NULL;
        bool has_type = part->filename || (part->type && *part->type);
        returns += 4 + has_type + count_of('\r', part->text, strlen(part->text));
    }
    http_form *form = fields.count ? ballast_form_open(fields.parts, NULL) : NULL;
    if (form)
        check_body(form, returns);
    ballast_form_close(form);
    fetch_form_free(&fields);
    free(lines);
    return 0;
}
