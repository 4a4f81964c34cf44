#include "differential/cases.h"

#include "core/base/arith.h"

#define BODY(size) .body = content, .body_size = (size)
#define TEN(part) part part part part part part part part part part
#define LARGE_COOKIE "Cookie: id=" TEN(TEN(TEN("123"))) TEN(TEN("123456789"))

#define PAGE "/files/page.txt"
#define LARGE "/files/large.bin"
#define EARLY_ANSWER (WEB_SERVER | OWN_PAGE | HARD_FOR_LIBCURL)
#define ALWAYS (ALSO_IDLE | ALSO_RELOAD)

/* clang-format off */
static const test_case cases[] = {
    {"GET an empty file", {"GET", "/files/empty.bin"}, 200, 0},
    {"GET a page", {"GET", PAGE}, 200, PAGE_SIZE, ALWAYS},
    {"GET a large file", {"GET", LARGE}, 200, LARGE_SIZE},
    {"GET with a query", {"GET", "/echo?q=a%20b%2F%C3%A9&x=../y&list[]=1"}, 200, 0},
    {"GET slowly", {"GET", "/echo?pause_ms=30"}, 200, 0, ALSO_RELOAD},
    {"HEAD", {"HEAD", LARGE}, 200, 0},

    {"POST nothing", {"POST", "/echo", BODY(0)}, 200, 0, WRITES},
    {"POST", {"POST", "/echo", "Authorization: Bearer key", BODY(100)}, 200, 100, WRITES | ALWAYS},
    {"POST slowly", {"POST", "/echo?pause_ms=30", BODY(100)}, 200, 100, WRITES | ALSO_RELOAD},
    {"POST a large body", {"POST", "/echo", BODY(LARGE_SIZE)}, 200, LARGE_SIZE, WRITES},
    {"POST in chunks", {"POST", "/echo", BODY(100000), IN_CHUNKS}, 200, 100000, WRITES | ALSO_IDLE},
    {"POST no chunks", {"POST", "/echo", BODY(0), IN_CHUNKS}, 200, 0, WRITES},
    {"POST with a key", {"POST", "/echo", "Idempotency-Key: 1", BODY(100)}, 200, 100, WRITES},
    {"PUT", {"PUT", "/echo", "If-Match: \"1\"", BODY(100)}, 200, 100, WRITES | ALWAYS},
    {"PUT from a reader", {"PUT", "/echo", BODY(100000), FROM_A_READER}, 200, 100000, WRITES},
    {"PATCH", {"PATCH", "/echo", BODY(100)}, 200, 100, WRITES},
    {"DELETE", {"DELETE", "/status/204"}, 204, 0, WRITES},
    {"DELETE with a body", {"DELETE", "/echo", BODY(100)}, 200, 100, WRITES},

    {"gzip", {"GET", "/packed/gzip"}, 200, PAGE_SIZE, COMPRESSED},
    {"deflate", {"GET", "/packed/deflate"}, 200, PAGE_SIZE, COMPRESSED},
    {"HEAD of gzip", {"HEAD", "/packed/gzip"}, 200, 0},
    {"the server's choice", {"GET", "/stream"}, 200, PAGE_SIZE, COMPRESSED},
    {"gzip by request", {"GET", "/stream", "Accept-Encoding: gzip"}, 200, PAGE_SIZE, COMPRESSED},

    {"a range", {"GET", LARGE, "Range: bytes=800-899"}, 206, 100, WEB_SERVER, 800},
    {"a range past the end", {"GET", LARGE, "Range: bytes=9000000-"}, 416, 0,
     WEB_SERVER | OWN_PAGE},
    {"not modified", {"GET", PAGE, "If-Modified-Since: " FILES_MODIFIED}, 304, 0},
    {"modified", {"GET", PAGE, "If-None-Match: \"old\""}, 200, PAGE_SIZE},
    {"a failed precondition", {"GET", PAGE, "If-Match: \"old\""}, 412, 0, WEB_SERVER | OWN_PAGE},

    {"201", {"POST", "/status/201", BODY(100)}, 201, 100, WRITES},
    {"401", {"GET", "/status/401"}, 401, 100},
    {"404", {"GET", "/files/missing"}, 404, 0, OWN_PAGE},
    {"409", {"PUT", "/status/409", BODY(100)}, 409, 100, WRITES},
    {"429 to a POST", {"POST", "/status/429", BODY(100)}, 429, 100, WRITES},
    {"503 to a POST", {"POST", "/status/503", BODY(100)}, 503, 100, WRITES},
    {"an early answer", {"POST", "/refuse", BODY(100)}, 413, 0, EARLY_ANSWER},
    {"an early answer to a large body", {"POST", "/refuse", BODY(500000)}, 413, 0, EARLY_ANSWER},

    {"GET without the slash", {"GET", "/orders"}, 200, 0},
    {"POST without the slash", {"POST", "/orders", BODY(100)}, 200, 100, WRITES},
    {"PUT without the slash", {"PUT", "/orders", BODY(100)}, 200, 100, WRITES},
    {"a folder without the slash", {"GET", "/files/folder"}, 200, 100, WEB_SERVER},
    {"POST, then see other", {"POST", "/created", BODY(100)}, 200, PAGE_SIZE, WRITES},

    {"a large header each way", {"GET", "/echo", LARGE_COOKIE}, 200, 0},
    {"many headers", {"GET", "/cookies"}, 200, 0},

    {"a stream", {"GET", "/stream", .target = TO_A_SINK}, 200, PAGE_SIZE, ALSO_RELOAD},
    {"a download", {"GET", LARGE, .target = TO_A_FILE}, 200, LARGE_SIZE},
    {"a download in chunks", {"GET", "/stream", .target = TO_A_FILE}, 200, PAGE_SIZE},
    {"a download of a range", {"GET", LARGE, "Range: bytes=-800", .target = TO_A_FILE}, 206, 800,
     WEB_SERVER, LARGE_SIZE - 800},
};
/* clang-format on */

_Static_assert(COUNT_OF(cases) <= MOST_CASES, "MOST_CASES is too small");

size_t cases_for(const endpoint *to, unsigned traits, const test_case *chosen[MOST_CASES])
{
    bool is_web_server = to->server == NGINX || to->server == CADDY;
    size_t count = 0;
    for (const test_case *one = cases; one < cases + COUNT_OF(cases); one++)
        if ((one->traits & traits) == traits && (is_web_server || !(one->traits & WEB_SERVER)))
            chosen[count++] = one;
    return count;
}
