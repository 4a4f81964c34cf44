/* Any text as a URL. Its pattern must give its id, and its query must make no difference. */
#undef NDEBUG
#include "http/message/route.h"

#include <assert.h>
#include <ballast/route.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *url = strndup((const char *)data, size);
    ballast_route_key key = ballast_http_route_key("GET", url);
    size_t room = 4 * size + 16;
    char *pattern = malloc(room);
    ballast_route_pattern("GET", url, false, pattern, room);
    assert(key.id == ballast_route_id(pattern) && !strpbrk(pattern, "?#@%=;"));
    ballast_route_pattern("GET", url, true, pattern, room);
    assert((key.family ? key.family : key.id) == ballast_route_id(pattern));
    char cut[8];
    ballast_route_pattern("GET", url, true, cut, sizeof cut);
    assert(strncmp(cut, pattern, sizeof cut - 1) == 0);

    url[strcspn(url, "?#")] = '\0';
    assert(key.id == ballast_http_route_key("GET", url).id);
    free(pattern);
    free(url);
    return 0;
}
