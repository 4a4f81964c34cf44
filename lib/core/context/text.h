/* Part of a header as a server library gives it: any bytes, with no 0 at the end. */
#ifndef BALLAST_CORE_CONTEXT_TEXT_H
#define BALLAST_CORE_CONTEXT_TEXT_H

#include <ballast/base.h>

typedef struct header_text {
    const char *bytes;
    size_t size;
} header_text;

static inline header_text text_trimmed(header_text text)
{
    while (text.size > 0 && (text.bytes[0] == ' ' || text.bytes[0] == '\t'))
        text = (header_text){text.bytes + 1, text.size - 1};
    while (text.size > 0 && (text.bytes[text.size - 1] == ' ' || text.bytes[text.size - 1] == '\t'))
        text.size--;
    return text;
}

#endif
