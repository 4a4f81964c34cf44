#include "fleet/reply.h"

#include <hiredis.h>
#include <string.h>

static bool is(const redisReply *reply, int type)
{
    return reply && reply->type == type;
}

static size_t length_of(const redisReply *reply)
{
    return is(reply, REDIS_REPLY_ARRAY) ? reply->elements : 0;
}

static const redisReply *item(const redisReply *reply, size_t index)
{
    return index < length_of(reply) ? reply->element[index] : NULL;
}

static const char *text_of(const redisReply *reply)
{
    return is(reply, REDIS_REPLY_STRING) ? reply->str : "";
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ballast_reply_is_error(const redisReply *reply, const char *prefix)
{
    return is(reply, REDIS_REPLY_ERROR) && starts_with(reply->str, prefix);
}

bool ballast_reply_kind(const redisReply *reply, ballast_store_kind *kind)
{
    const char *line = strstr(text_of(reply), "\nredis_mode:");
    line = line ? line : strstr(text_of(reply), "\nserver_mode:"); /* Valkey 8 */
    if (!line)
        return false;
    const char *mode = strchr(line, ':') + 1;
    *kind = starts_with(mode, "sentinel")  ? STORE_SENTINEL
            : starts_with(mode, "cluster") ? STORE_CLUSTER
                                           : STORE_SERVER;
    return true;
}

bool ballast_reply_is_master(const redisReply *reply)
{
    return strcmp(text_of(item(reply, 0)), "master") == 0;
}

bool ballast_reply_master(const redisReply *reply, ballast_place *master)
{
    uint32_t port = 0;
    return ballast_port_parse(text_of(item(reply, 1)), &port) &&
           ballast_place_set(master, text_of(item(reply, 0)), port);
}

/* "MOVED 3999 host:6379", where an IPv6 address has no brackets. */
bool ballast_reply_redirect(const redisReply *reply, const ballast_place *from, ballast_place *to)
{
    const char *space = is(reply, REDIS_REPLY_ERROR) ? strrchr(reply->str, ' ') : NULL;
    const char *colon = space ? strrchr(space, ':') : NULL;
    char host[sizeof to->host] = "";
    uint32_t port = 0;
    if (!colon || (size_t)(colon - space) > sizeof host || !ballast_port_parse(colon + 1, &port))
        return false;
    memcpy(host, space + 1, (size_t)(colon - space - 1));
    return ballast_place_set(to, *host ? host : from->host, port);
}

static bool read_member(const redisReply *node, const ballast_place *from, ballast_place *member)
{
    const char *host = text_of(item(node, 0));
    const redisReply *port = item(node, 1);
    return is(port, REDIS_REPLY_INTEGER) && port->integer > 0 && port->integer <= UINT16_MAX &&
           ballast_place_set(member, *host ? host : from->host, (uint32_t)port->integer);
}

/* Each range is its first and last slot, and then its nodes. */
size_t ballast_reply_members(const redisReply *reply, const ballast_place *from,
                             ballast_place *members, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < length_of(reply); i++) {
        const redisReply *range = item(reply, i);
        for (size_t j = 2; j < length_of(range) && count < room; j++) {
            if (!read_member(item(range, j), from, &members[count]))
                continue;
            size_t first = 0;
            while (strcmp(members[first].label, members[count].label) != 0)
                first++;
            count += first == count;
        }
    }
    return count;
}
