#include "fleet/bucket.h"

#include <hiredis.h>
#include <string.h>

#include "fleet/reply.h"

/*
 * docs/shared-quota.md gives the stored format. Every time in it but `at` is a length, so a step
 * of the store's clock can only misjudge the time since the last write. Numbers travel as
 * integers, which no locale can change. It touches one key, so any Cluster can run it.
 */
static const char script[] =
    "local a = {}\n"
    "for i = 1, 10 do a[i] = tonumber(ARGV[i]) end\n"
    "local own_interval, own_burst, role, want, unit, horizon, turn, most, owed, own_pause ="
    " unpack(a)\n"
    "local time = redis.call('TIME')\n"
    "local now = time[1] * 1e6 + time[2]\n"
    "local b = redis.call('HMGET', KEYS[1], 'v', 'at', 'credit', 'interval', 'burst', 'terms',"
    " 'pause')\n"
    "local credit, interval, burst, terms, pause = math.huge, own_interval, own_burst, 0, 0\n"
    "if b[1] then\n"
    "  for i = 1, 7 do\n"
    "    b[i] = tonumber(b[i])\n"
    "    if not b[i] or b[1] ~= 1 then return redis.error_reply('FORMAT unknown') end\n"
    "  end\n"
    "  local passed = math.max(0, now - b[2]) * 1e3\n"
    "  credit, interval, burst = b[3] + passed, math.max(1, b[4]), math.max(1, b[5])\n"
    "  terms, pause = b[6] - passed, b[7] - passed\n"
    "else\n"
    /* A bucket may be missing because the store has just lost it. One call can always start. */
    "  local info = redis.pcall('INFO', 'server')\n"
    "  local up = type(info) == 'string' and string.match(info, 'uptime_in_seconds:(%-?%d+)')\n"
    "  if up then credit = math.max((up - 1) * 1e9, interval) end\n"
    "end\n"
    "credit = math.min(credit, burst * interval)\n"

    /* The strictest terms hold while a process that has them is active. */
    "local strict = own_interval > interval or own_interval == interval and own_burst <= burst\n"
    "if role == 2 or role == 1 and (strict or terms <= 0) then\n"
    "  if credit > 0 and own_interval < interval then\n"
    "    credit = credit / interval * own_interval\n"
    "  end\n"
    "  interval, burst, terms = own_interval, own_burst, 2e9\n"
    "  credit = math.min(credit, burst * interval)\n"
    "end\n"

    /* More than the process knows to be possible, even allowing for a slow request: lost writes
     * or a clock step. */
    "local corrected = credit > most + 1e8\n"
    "if corrected then credit = most end\n"

    /* Never below empty: the share that those tokens came from kept to the rate by itself. */
    "credit = math.max(math.min(credit, 0), credit - owed * interval)\n"

    "pause = math.max(0, pause, own_pause)\n"
    "local ahead = math.max(0, credit) + math.max(turn, unit * interval)\n"
    "local count = math.min(want, math.floor(math.min(credit + horizon, ahead) / interval))\n"
    "count = (pause > 0 or count < 0) and 0 or count - count % unit\n"
    "credit = math.floor(credit - count * interval)\n"

    "if role > 0 or corrected or owed > 0 then\n"
    "  local function text(n) return string.format('%.0f', n) end\n"
    "  redis.call('HSET', KEYS[1], 'v', 1, 'at', text(now), 'credit', text(credit),\n"
    "    'interval', text(interval), 'burst', text(burst), 'terms', text(math.max(0, terms)),\n"
    "    'pause', text(pause))\n"
    "  local needed = math.max(burst * interval - credit, terms, pause)\n"
    "  redis.call('PEXPIRE', KEYS[1], text(needed / 1e6 + 1000))\n"
    "end\n"
    "return {count, math.min(credit, 2^61), interval, burst, pause}\n";

enum {
    COUNT,
    CREDIT,
    INTERVAL,
    BURST,
    PAUSE,
    REPLY_LENGTH
};

bool ballast_buckets_load(ballast_store_link *link)
{
    const redisReply *reply = ballast_store_link_ask(link, "SCRIPT LOAD %s", script);
    if (!ballast_store_link_check(link, reply))
        return false;
    if (reply->type != REDIS_REPLY_STRING || reply->len + 1 != sizeof link->script)
        return ballast_store_link_refuse(link);
    memcpy(link->script, reply->str, sizeof link->script);
    return true;
}

bool ballast_bucket_send(ballast_store_link *link, const ballast_bucket_request *request)
{
    const ballast_ask *ask = &request->ask;
    return ballast_store_link_send(
        link, "EVALSHA %s 1 " BUCKET_PREFIX "%s %lld %u %d %u %u %lld %lld %lld %lld %lld",
        link->script, request->key, (long long)ask->terms.interval, ask->terms.burst,
        (int)ask->role, ask->want, ask->unit, (long long)ask->horizon, (long long)LEASE_TURN,
        (long long)ask->most_credit, (long long)ask->owed, (long long)ask->pause);
}

static bool read_grant(const redisReply *reply, ballast_bucket_request *request)
{
    const struct {
        nanos lowest, highest;
    } ranges[REPLY_LENGTH] = {
        [COUNT] = {0, request->ask.want}, [CREDIT] = {-AGES, AGES}, [INTERVAL] = {1, AGES},
        [BURST] = {1, UINT32_MAX},        [PAUSE] = {0, AGES},
    };
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != REPLY_LENGTH)
        return false;
    nanos values[REPLY_LENGTH];
    for (size_t i = 0; i < REPLY_LENGTH; i++) {
        values[i] = reply->element[i]->integer;
        if (reply->element[i]->type != REDIS_REPLY_INTEGER || values[i] < ranges[i].lowest ||
            values[i] > ranges[i].highest)
            return false;
    }
    request->grant = (ballast_grant){
        .count = (uint32_t)values[COUNT],
        .credit = values[CREDIT],
        .terms = {values[INTERVAL], (uint32_t)values[BURST]},
        .pause = values[PAUSE],
    };
    return true;
}

/* One bad key must not cut off the other guards that use the store. */
static bool check_key(const redisReply *reply, ballast_bucket_request *request,
                      const ballast_store_peer *peer)
{
    const ballast_place *place = &peer->place;
    request->trouble.problem = BALLAST_FLEET_NO_PROBLEM;
    bool foreign = ballast_reply_is_error(reply, "") && strstr(reply->str, "WRONGTYPE");
    if (foreign || ballast_reply_is_error(reply, "FORMAT"))
        return TROUBLE(&request->trouble, REFUSED, place,
                       "the key " BUCKET_PREFIX "%.60s holds no bucket that this version knows "
                       "(upgrade Ballast, or change rate_key)",
                       request->key);
    /* Each node will say this in turn, which is no news. */
    if (ballast_reply_is_error(reply, "CLUSTERDOWN"))
        return TROUBLE(&request->trouble, REFUSED, peer->address->seeds,
                       "its Cluster says \"%.160s\"", reply->str);
    return !ballast_reply_is_error(reply, "NOPERM") ||
           TROUBLE(&request->trouble, REFUSED, place, "it says \"%.160s\"", reply->str);
}

bool ballast_bucket_read(ballast_store_link *link, const redisReply *reply,
                         ballast_bucket_request *request)
{
    return !check_key(reply, request, &link->peer) ||
           (ballast_store_link_check(link, reply) &&
            (read_grant(reply, request) || ballast_store_link_refuse(link)));
}
