#include "http/message/bytes.h"

#include <stdlib.h>
#include <string.h>

char *ballast_bytes_extend(http_bytes *buffer, size_t size)
{
    size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        size_t capacity = buffer->capacity + buffer->capacity / 2;
        capacity = capacity > needed ? capacity : needed;
        char *larger = realloc(buffer->bytes, capacity);
        if (!larger)
            return NULL;
        buffer->bytes = larger;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes + buffer->size - size;
}

bool ballast_bytes_add(http_bytes *buffer, const void *bytes, size_t size)
{
    char *room = ballast_bytes_extend(buffer, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
    return room != NULL;
}

bool ballast_bytes_add_text(http_bytes *buffer, const char *text)
{
    return ballast_bytes_add(buffer, text, strlen(text));
}
