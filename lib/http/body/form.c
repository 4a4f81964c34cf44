#include "http/body/form.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/platform.h"
#include "http/body/source_file.h"
#include "http/message/bytes.h"
#include "http/message/headers.h"

#define TYPE_BEFORE_BOUNDARY "multipart/form-data; boundary="

/* One part, as its delimiter and headers and then its content. The last is the closing delimiter.
 */
typedef struct form_section {
    uint64_t start, content_start, end; /* in the body */
    size_t head;                        /* where its first bytes are in `heads` */
    const char *bytes;                  /* the content, unless it is a file */
    source_file file;
} form_section;

struct http_form {
    char type[sizeof TYPE_BEFORE_BOUNDARY + 32];
    http_bytes heads;
    size_t count;
    size_t reading; /* the section of the last read, where the next is likely to begin */
    form_section sections[];
};

void ballast_http_part_init(ballast_http_part *part, const char *name)
{
    *part = (ballast_http_part){.name = name};
}

size_t ballast_form_count(const ballast_http_part *parts)
{
    size_t count = 0;
    for (; parts && (parts->name || parts->text || parts->bytes || parts->file); parts++)
        count++;
    return count;
}

/* Laying it out. */

static bool check_part(const ballast_http_part *part, size_t index, ballast_error *error)
{
    if (!part->name)
        return FAIL_INVALID(error, "form[%zu] has no name", index);
    if (!!part->text + !!part->bytes + !!part->file != 1)
        return FAIL_INVALID(error, "form[%zu] needs exactly one of text, bytes and file", index);
    if (part->size > 0 && !part->bytes)
        return FAIL_INVALID(error, "form[%zu] has a size, which goes only with bytes", index);
    char label[48];
    snprintf(label, sizeof label, "form[%zu].type", index);
    return !part->type || ballast_header_check_value(label, part->type, error);
}

static bool add(http_form *form, const char *text)
{
    return ballast_bytes_add_text(&form->heads, text);
}

/*
 * The HTML standard escapes only the quote and line breaks. But many parsers would take a last
 * backslash to escape the closing quote, and then read the file name as more parameters.
 */
static bool add_parameter(http_form *form, const char *key, const char *value)
{
    bool added = add(form, "; ") && add(form, key) && add(form, "=\"");
    for (; added && *value; value++) {
        char escape[sizeof "%00"];
        if (strchr("\"\r\n", *value) || strcmp(value, "\\") == 0) {
            snprintf(escape, sizeof escape, "%%%02X", (unsigned char)*value);
            added = add(form, escape);
        } else {
            added = ballast_bytes_add(&form->heads, value, 1);
        }
    }
    return added && add(form, "\"");
}

static const char *filename_of(const ballast_http_part *part)
{
    if (part->filename || !part->file)
        return part->filename;
    const char *slash = strrchr(part->file, '/');
    return slash ? slash + 1 : part->file;
}

static bool add_headers(http_form *form, const ballast_http_part *part)
{
    const char *filename = filename_of(part);
    const char *usual_type = filename ? "application/octet-stream" : NULL;
    const char *type = part->type && *part->type ? part->type : usual_type;
    return add(form, "\r\nContent-Disposition: form-data") &&
           add_parameter(form, "name", part->name) &&
           (!filename || add_parameter(form, "filename", filename)) &&
           (!type || (add(form, "\r\nContent-Type: ") && add(form, type))) && add(form, "\r\n\r\n");
}

static bool add_content(form_section *section, const ballast_http_part *part, ballast_error *error)
{
    section->bytes = part->text ? part->text : part->bytes;
    uint64_t size = part->text ? strlen(part->text) : part->size;
    if (part->file) {
        if (!ballast_source_open(&section->file, part->file, error))
            return false;
        size = section->file.size;
        if (size == BALLAST_OFF)
            return FAIL(error, BALLAST_ERROR_IO,
                        "\"%.120s\" has no size, so a form cannot send it (give its bytes)",
                        part->file);
    }
    section->end = time_add(section->content_start, size);
    return section->end < INT64_MAX || FAIL_INVALID(error, "the form is too large to send");
}

/* `part` is NULL for the closing delimiter. */
static bool add_section(http_form *form, const ballast_http_part *part, ballast_error *error)
{
    size_t index = form->count++;
    form_section *section = &form->sections[index];
    if (part && !check_part(part, index, error))
        return false;
    section->start = index > 0 ? form->sections[index - 1].end : 0;
    section->head = form->heads.size;
    if (!add(form, index > 0 ? "\r\n--" : "--") ||
        !add(form, form->type + strlen(TYPE_BEFORE_BOUNDARY)) ||
        !(part ? add_headers(form, part) : add(form, "--\r\n")))
        return ballast_out_of_memory(error);
    section->end = section->content_start = section->start + form->heads.size - section->head;
    return !part || add_content(section, part, error);
}

http_form *ballast_form_open(const ballast_http_part *parts, ballast_error *error)
{
    size_t count = ballast_form_count(parts);
    http_form *form = calloc(1, sizeof *form + (count + 1) * sizeof *form->sections);
    if (!form)
        return ballast_out_of_memory(error);
    /* Content is not searched for the boundary, so nobody may be able to guess it. */
    snprintf(form->type, sizeof form->type, TYPE_BEFORE_BOUNDARY "%016" PRIx64 "%016" PRIx64,
             ballast_entropy(), ballast_entropy());
    for (size_t i = 0; i <= count; i++) {
        if (!add_section(form, i < count ? &parts[i] : NULL, error)) {
            ballast_form_close(form);
            return NULL;
        }
    }
    return form;
}

void ballast_form_close(http_form *form)
{
    if (!form)
        return;
    for (size_t i = 0; i < form->count; i++)
        ballast_source_close(&form->sections[i].file);
    free(form->heads.bytes);
    free(form);
}

/* Reading it. */

uint64_t ballast_form_size(const http_form *form)
{
    return form->sections[form->count - 1].end;
}

const char *ballast_form_type(const http_form *form)
{
    return form->type;
}

bool ballast_form_has_files(const http_form *form)
{
    for (size_t i = 0; i < form->count; i++)
        if (form->sections[i].file.path)
            return true;
    return false;
}

bool ballast_form_check(const http_form *form, ballast_error *error)
{
    for (size_t i = 0; i < form->count; i++)
        if (form->sections[i].file.path && !ballast_source_check(&form->sections[i].file, error))
            return false;
    return true;
}

static const form_section *section_at(http_form *form, uint64_t offset)
{
    if (offset < form->sections[form->reading].start)
        form->reading = 0;
    while (offset >= form->sections[form->reading].end)
        form->reading++;
    return &form->sections[form->reading];
}

bool ballast_form_read(http_form *form, uint64_t offset, char *buffer, size_t size,
                       ballast_error *error)
{
    for (size_t length; size > 0; offset += length, buffer += length, size -= length) {
        const form_section *section = section_at(form, offset);
        bool in_head = offset < section->content_start;
        uint64_t within = offset - (in_head ? section->start : section->content_start);
        length = (size_t)time_min(size, (in_head ? section->content_start : section->end) - offset);
        const char *bytes = in_head ? form->heads.bytes + section->head : section->bytes;
        if (bytes)
            memcpy(buffer, bytes + within, length);
        else if (!ballast_source_read_all(&section->file, within, buffer, length, error))
            return false;
    }
    return true;
}
