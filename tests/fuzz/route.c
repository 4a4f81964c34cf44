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
    const uint32_t ids[] = {key.id, key.families[0], key.families[1]};
    for (size_t i = 0; i < ROUTE_PATTERNS; i++) {
        ballast_route_pattern("GET", url, i, pattern, room);
        assert((ids[i] ? ids[i] : key.id) == ballast_route_id(pattern));
        assert(!strpbrk(pattern, "?#@") && !strpbrk(strchr(pattern, '/'), "%=;"));
    }
    char cut[8];
    ballast_route_pattern("GET", url, ROUTE_PATTERNS - 1, cut, sizeof cut);
    assert(strncmp(cut, pattern, sizeof cut - 1) == 0);

    url[strcspn(url, "?#")] = '\0';
    assert(key.id == ballast_http_route_key("GET", url).id);
    free(pattern);
    free(url);
    return 0;
}
