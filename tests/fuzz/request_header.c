/* A method or header from the caller: what is accepted is one line, and no value is quoted. */
#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "http/message/headers.h"

static void check_accepted(char *line)
{
    struct curl_slist *list = NULL;
    bool added = ballast_headers_add(&list, line);
    assert(added && !list->next && !strpbrk(list->data, "\r\n"));

    char *colon = strchr(line, ':');
    *colon = '\0';
    const char *value = colon + 1 + strspn(colon + 1, " \t");
    assert(strcmp(ballast_headers_find(list, line), value) == 0);
    assert(!ballast_header_lists(value, "no-store") || strlen(value) >= strlen("no-store"));

    bool replaced = ballast_headers_set(&list, line, value, NULL);
    assert(replaced && !list->next && strcmp(ballast_headers_find(list, line), value) == 0);
    ballast_headers_remove(&list, line);
    assert(!list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = strndup((const char *)data, size);
    assert(!ballast_method_check(line, NULL) || (*line && !strpbrk(line, "\r\n\t :/")));

    ballast_error error;
    const char *secret = strstr(line, "QXZ");
    if (ballast_header_check(line, &error))
        check_accepted(line);
    else if (secret && memchr(line, ':', (size_t)(secret - line)))
        assert(!strstr(error.message, "QXZ"));
    free(line);
    return 0;
}
