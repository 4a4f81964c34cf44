/* A store's replies: whatever place is read from one is safe to connect to and to show. */
#undef NDEBUG
#include <assert.h>
#include <hiredis.h>
#include <string.h>

#include "core/base/arith.h"
#include "fleet/reply.h"

static void check_place(const ballast_place *place)
{
    assert(*place->host && place->port >= 1 && place->port <= 65535);
    assert(strstr(place->label, place->host) && !strpbrk(place->label, " /@?#%\r\n"));
}

static void read_every_way(const redisReply *reply)
{
    ballast_place from;
    ballast_place places[3];
    ballast_place_set(&from, "::1", 6379);
    ballast_store_kind kind;
    if (ballast_reply_kind(reply, &kind))
        assert(strstr(reply->str, "_mode:"));
    if (ballast_reply_is_master(reply))
        assert(reply->elements > 0);
    if (ballast_reply_master(reply, places))
        check_place(places);
    if (ballast_reply_redirect(reply, &from, places))
        check_place(places);
    size_t count = ballast_reply_members(reply, &from, places, COUNT_OF(places));
    assert(count <= COUNT_OF(places));
    for (size_t i = 0; i < count; i++) {
        check_place(&places[i]);
        assert(i == 0 || strcmp(places[i].label, places[0].label) != 0);
    }
}

/* hiredis makes room for all the items that an array declares, which the fuzzer calls a fault. */
static bool declares_a_long_array(const uint8_t *data, size_t size)
{
    size_t digits = SIZE_MAX;
    for (size_t i = 0; i < size; i++) {
        bool counts = digits != SIZE_MAX && data[i] >= '0' && data[i] <= '9';
        digits = data[i] == '*' ? 0 : counts ? digits + 1 : SIZE_MAX;
        if (digits == 5)
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (declares_a_long_array(data, size))
        return 0;
    redisReader *reader = redisReaderCreate();
    redisReaderFeed(reader, (const char *)data, size);
    void *reply = NULL;
    while (redisReaderGetReply(reader, &reply) == REDIS_OK && reply) {
        read_every_way(reply);
        freeReplyObject(reply);
    }
    redisReaderFree(reader);
    return 0;
}
