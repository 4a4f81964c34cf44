#include "http/transfer/address.h"

#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/call/draft.h"
#include "http/message/host.h"

/* libcurl has just had an answer to the same question, so this one should be quick. */
#define LOOKUP_PATIENCE (250 * BALLAST_MILLISECOND)

enum {
    MOST_SILENCES = 2 /* each takes a part of connect_timeout */
};

static http_resolver *resolver_of(const http_attempt *attempt)
{
    return &attempt->call->client->resolver;
}

static const char *base_of(const http_attempt *attempt)
{
    const http_endpoint *endpoint = ballast_draft_endpoint(attempt);
    const http_bases *bases = attempt->call->targets.bases;
    if (endpoint)
        return endpoint->url;
    return bases->count == 1 ? bases->urls[0] : NULL;
}

/* Whether the transfer goes straight to its base URL's host, and that is a name. */
static bool is_direct(const http_attempt *attempt)
{
    const http_call *call = attempt->call;
    const char *base = base_of(attempt);
    http_host named;
    http_host asked;
    return base && !call->configured && ballast_host_name(base, &named) &&
           ballast_host_name(attempt->route.url, &asked) && curl_strequal(named.text, asked.text) &&
           !ballast_resolver_is_bypassed(attempt->route.url, call->settings->options.proxy);
}

/* However much fails, a lookup serves for a second. */
static bool refresh(http_attempt *attempt, ballast_time now)
{
    ballast_time lifetime = attempt->call->settings->options.connection_lifetime;
    long seconds = ballast_renewal_lookup_age(&attempt->call->client->renewal, lifetime, now);
    ballast_time age = (ballast_time)seconds * BALLAST_SECOND;
    age = time_max(age, time_min(lifetime / 2, BALLAST_SECOND));
    return ballast_resolver_refresh(resolver_of(attempt), attempt->route.url, age, now);
}

static void collect(http_attempt *attempt)
{
    if (ballast_resolver_collect(resolver_of(attempt)))
        ballast_http_readdress(attempt->call->client);
}

static address_standing standing_of(http_attempt *attempt, const char *address, ballast_time now)
{
    if (!refresh(attempt, now))
        return ADDRESS_GONE;
    ballast_time lifetime = attempt->call->settings->options.connection_lifetime;
    ballast_time age = time_max(time_min(lifetime / 2, LONGEST_LOOKUP_AGE), LOOKUP_PATIENCE);
    return ballast_resolver_standing(resolver_of(attempt), attempt->route.url, address, age, now);
}

void ballast_address_choose(http_attempt *attempt, ballast_time now)
{
    http_aim *aim = &attempt->aim;
    const http_endpoint *endpoint = ballast_draft_endpoint(attempt);
    collect(attempt);
    address_standing standing = ADDRESS_GONE;
    if (endpoint && *endpoint->address.text && !aim->gave_up && is_direct(attempt))
        standing = standing_of(attempt, endpoint->address.text, now);
    aim->doubts = standing == ADDRESS_DOUBTFUL && !aim->fell_back;
    aim->pinned = standing != ADDRESS_GONE && !aim->doubts;
    aim->peer = aim->pinned ? endpoint->address : (http_address){0};
}

/* libcurl keeps the name for the Host header and TLS, and matches connections by both. */
CURLcode ballast_address_set(http_attempt *attempt)
{
    http_aim *aim = &attempt->aim;
    if (!aim->pinned)
        return CURLE_OK;
    const char *address = aim->peer.text;
    snprintf(aim->rule, sizeof aim->rule, strchr(address, ':') ? "::[%s]:" : "::%s:", address);
    aim->rules = (struct curl_slist){.data = aim->rule};
    return curl_easy_setopt(attempt->handle->easy, CURLOPT_CONNECT_TO, &aim->rules);
}

void ballast_address_unset(http_attempt *attempt)
{
    if (attempt->aim.pinned && attempt->handle)
        curl_easy_setopt(attempt->handle->easy, CURLOPT_CONNECT_TO, NULL);
}

/* libcurl's lookup tells Ballast of one address only, but shows that it is time to ask for all. */
void ballast_address_opening(http_attempt *attempt, const struct sockaddr *address)
{
    const http_call *call = attempt->call;
    if (attempt->aim.pinned || !is_direct(attempt))
        return;
    attempt->aim.peer = ballast_address_from(address);
    if (!attempt->link.addresses && !(call->lookup_failed && call->settings->options.dns_fallback))
        refresh(attempt, ballast_now());
}

void ballast_address_connected(http_attempt *attempt, const char *address)
{
    if (*attempt->aim.peer.text)
        ballast_resolver_connected(resolver_of(attempt), attempt->route.url, address);
}

typedef struct wanted_endpoint {
    const char *url, *address;
} wanted_endpoint;

static bool is_wanted(const ballast_endpoint *listed, void *user)
{
    const wanted_endpoint *wanted = user;
    const http_endpoint *endpoint = listed->data;
    return strcmp(endpoint->address.text, wanted->address) == 0 &&
           strcmp(endpoint->url, wanted->url) == 0;
}

/* Leaves the attempt's endpoint with `sign`, for the same URL's at `address`, if there is one. */
static bool move_to(http_attempt *attempt, const char *address, ballast_endpoint_sign sign)
{
    ballast_balancer *balancer = attempt->call->targets.balancer;
    ballast_time now = ballast_guard_now(attempt->call->client->guard);
    wanted_endpoint wanted = {ballast_draft_endpoint(attempt)->url, address};
    const ballast_endpoint *next =
        *address ? ballast_balancer_pick_matching(balancer, is_wanted, &wanted, now) : NULL;
    if (!next)
        return false;
    ballast_balancer_report(balancer, attempt->public->endpoint, sign, 0, now);
    attempt->public->endpoint = next;
    attempt->public->endpoint_id = next->id;
    return true;
}

/* Left to itself, libcurl would try every address. In the end it may, after a new lookup. */
bool ballast_address_detour(http_attempt *attempt)
{
    http_aim *aim = &attempt->aim;
    if (!aim->pinned)
        return false;
    ballast_resolver_failed(resolver_of(attempt), attempt->route.url, aim->peer.text);
    http_address other = ballast_resolver_other(resolver_of(attempt), attempt->route.url,
                                                aim->peer.text, &aim->tried);
    aim->silences += attempt->ending == CURLE_OPERATION_TIMEDOUT;
    aim->gave_up =
        aim->silences == MOST_SILENCES || !move_to(attempt, other.text, BALLAST_ENDPOINT_FAILED);
    attempt->wire.handle_is_spent |= aim->gave_up; /* it was set to trust libcurl's last lookup */
    return true;
}

bool ballast_address_fall_back(http_attempt *attempt)
{
    if (!attempt->aim.doubts)
        return false;
    ballast_resolver_lookup_failed(resolver_of(attempt), attempt->route.url);
    attempt->aim.fell_back = true;
    return true;
}

static bool has_failed(const http_attempt *attempt)
{
    ballast_verdict verdict = attempt->verdict;
    return verdict != BALLAST_SUCCESS && verdict != BALLAST_REJECTED && verdict != BALLAST_LOCAL;
}

bool ballast_address_is_awaited(http_attempt *attempt, ballast_time now)
{
    if (!has_failed(attempt) || !attempt->public->repeatable || !attempt->public->endpoint ||
        !attempt->handle || now >= attempt->timers.deadline)
        return false;
    collect(attempt);
    return ballast_resolver_is_awaited(resolver_of(attempt), attempt->route.url,
                                       time_sub(now, LOOKUP_PATIENCE));
}

void ballast_address_settle(http_attempt *attempt)
{
    const http_aim *aim = &attempt->aim;
    const http_endpoint *endpoint = ballast_draft_endpoint(attempt);
    collect(attempt);
    if (!endpoint || !attempt->handle || !atomic_load(&resolver_of(attempt)->found_several))
        return;
    char *reached = NULL;
    if (!aim->pinned && attempt->transfer.phase == HTTP_SENT)
        curl_easy_getinfo(attempt->handle->easy, CURLINFO_PRIMARY_IP, &reached);
    const char *peer = reached && *reached ? reached : aim->peer.text;
    if (has_failed(attempt))
        ballast_resolver_failed(resolver_of(attempt), attempt->route.url, peer);
    if (!aim->pinned && strcmp(peer, endpoint->address.text) != 0)
        move_to(attempt, peer, aim->gave_up ? BALLAST_ENDPOINT_FAILED : BALLAST_ENDPOINT_UNKNOWN);
}
