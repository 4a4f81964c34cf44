/* A balancer's list, its lock and its endpoints' lifetimes. choice.c and score.c have the rules. */
#include "core/balance/balancer.h"

#include <stdlib.h>
#include <string.h>

#include "core/balance/choice.h"
#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/mutex.h"
#include "core/base/name.h"
#include "core/base/utf8.h"

#define RATE_SECONDS 10.0

/* An endpoint as one list gave it. It never changes, so an attempt reads it with no lock. */
typedef struct listing {
    ballast_endpoint public; /* first, so that the program's pointer leads here */
    replica *replica;
    size_t owners; /* the list, and each attempt */
} listing;

/* The lock also guards every count of owners. */
struct ballast_balancer {
    void (*release)(void *data);
    ballast_mutex mutex;
    replica_list list;
    listing **listings;   /* in step with the list */
    ballast_time aged_at; /* when each replica's `recent` was brought up to date */
    uint32_t last_id;
};

static void lock(ballast_balancer *balancer)
{
    if (ballast_mutex_lock(&balancer->mutex)) /* those attempts were the parent process's */
        for (size_t i = 0; i < balancer->list.count; i++)
            balancer->list.items[i]->score.in_flight = 0;
}

/* Under the lock. True if that was the last owner, who must then discard() it. */
static bool disown(listing *entry)
{
    if (--entry->owners > 0)
        return false;
    if (--entry->replica->owners == 0)
        free(entry->replica);
    return true;
}

static void discard(const ballast_balancer *balancer, listing *entry)
{
    if (balancer->release)
        balancer->release(entry->public.data);
    free(entry);
}

/* The list. */

static bool check_name(const ballast_endpoint *endpoints, size_t index, ballast_error *error)
{
    const char *name = endpoints[index].name;
    if (!name || !*name)
        return FAIL_INVALID(error, "endpoint %zu needs a name", index + 1);
    if (strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
        return FAIL_INVALID(error, "the name of endpoint %zu is over %d bytes (shorten it)",
                            index + 1, LONGEST_NAME);
    if (!ballast_utf8_valid(name))
        return FAIL_INVALID(error, "the name of endpoint %zu is not UTF-8", index + 1);
    for (size_t i = 0; i < index; i++)
        if (strcmp(endpoints[i].name, name) == 0)
            return FAIL_INVALID(error, "the endpoint \"%s\" is listed twice", name);
    return true;
}

static bool check_list(const ballast_endpoint *endpoints, size_t count, ballast_error *error)
{
    if (!endpoints || count == 0)
        return FAIL_INVALID(error, "the list of endpoints is empty");
    if (count > BALLAST_MAX_ENDPOINTS)
        return FAIL_INVALID(error, "%zu endpoints are too many (the limit is %d)", count,
                            BALLAST_MAX_ENDPOINTS);
    bool only_backups = true;
    for (size_t i = 0; i < count; i++) {
        if (!check_name(endpoints, i, error))
            return false;
        only_backups &= endpoints[i].backup;
    }
    return !only_backups || FAIL_INVALID(error, "every endpoint is a backup (add one that is not)");
}

static listing *new_listing(const ballast_endpoint *endpoint)
{
    size_t size = strlen(endpoint->name) + 1;
    listing *entry = malloc(sizeof *entry);
    replica *fresh = calloc(1, sizeof *fresh + size);
    if (!entry || !fresh) {
        free(entry);
        free(fresh);
        return NULL;
    }
    memcpy(fresh->name, endpoint->name, size);
    fresh->standby = true;
    fresh->owners = 1;
    *entry = (listing){.public = *endpoint, .replica = fresh, .owners = 1};
    return entry;
}

static listing **new_listings(const ballast_endpoint *endpoints, size_t count)
{
    listing **listings = calloc(count, sizeof(listing *));
    size_t made = 0;
    while (listings && made < count && (listings[made] = new_listing(&endpoints[made])))
        made++;
    if (made == count)
        return listings;
    while (made-- > 0) {
        free(listings[made]->replica);
        free(listings[made]);
    }
    free(listings);
    return NULL;
}

/* Gives a new listing the replica that already has its name, or else an id for its own. */
static replica *enlist(ballast_balancer *balancer, listing *entry)
{
    for (size_t i = 0; i < balancer->list.count && !entry->replica->id; i++) {
        replica *known = balancer->list.items[i];
        if (strcmp(known->name, entry->replica->name) == 0) {
            free(entry->replica);
            entry->replica = known;
            known->owners++;
        }
    }
    replica *item = entry->replica;
    while (!item->id)
        item->id = ++balancer->last_id;
    entry->public.name = item->name;
    entry->public.id = item->id;
    return item;
}

/* Puts a list in the place of the present one, which it lets go of. */
static void install(ballast_balancer *balancer, listing **listings, replica **items, size_t count)
{
    lock(balancer);
    for (size_t i = 0; i < count; i++)
        items[i] = enlist(balancer, listings[i]);
    listing **former = balancer->listings;
    size_t unused = 0;
    for (size_t i = 0; i < balancer->list.count; i++) {
        former[i]->replica->group = 0; /* one that leaves must not take over from one that stays */
        if (disown(former[i]))
            former[unused++] = former[i];
    }
    for (size_t i = 0; i < count; i++) {
        items[i]->group = listings[i]->public.group;
        items[i]->backup = listings[i]->public.backup;
    }
    free(balancer->list.items);
    balancer->listings = listings;
    balancer->list.items = items;
    balancer->list.count = count;
    ballast_choice_settle_groups(&balancer->list);
    ballast_mutex_unlock(&balancer->mutex);

    for (size_t i = 0; i < unused; i++)
        discard(balancer, former[i]);
    free(former);
}

bool ballast_balancer_replace(ballast_balancer *balancer, const ballast_endpoint *endpoints,
                              size_t count, ballast_error *error)
{
    if (!check_list(endpoints, count, error))
        return false;
    replica **items = calloc(count, sizeof(replica *));
    listing **listings = items ? new_listings(endpoints, count) : NULL;
    if (!listings) {
        free(items);
        ballast_out_of_memory(error);
        return false;
    }
    install(balancer, listings, items, count);
    return true;
}

void ballast_balancer_options_init(ballast_balancer_options *options)
{
    *options = (ballast_balancer_options){.seed = BALLAST_UNSEEDED};
}

ballast_balancer *ballast_balancer_new(const ballast_endpoint *endpoints, size_t count,
                                       const ballast_balancer_options *options,
                                       ballast_error *error)
{
    ballast_balancer *balancer = calloc(1, sizeof *balancer);
    if (!balancer)
        return ballast_out_of_memory(error);
    balancer->release = options ? options->release : NULL;
    ballast_mutex_init(&balancer->mutex);
    ballast_random_init(&balancer->list.random, options ? options->seed : BALLAST_UNSEEDED);
    if (ballast_balancer_replace(balancer, endpoints, count, error))
        return balancer;
    ballast_balancer_free(balancer);
    return NULL;
}

void ballast_balancer_free(ballast_balancer *balancer)
{
    if (!balancer)
        return;
    install(balancer, NULL, NULL, 0);
    ballast_mutex_destroy(&balancer->mutex);
    free(balancer);
}

/* Attempts. */

static void age_counts(ballast_balancer *balancer, ballast_time now)
{
    double seconds = (double)time_sub(now, balancer->aged_at) / (double)BALLAST_SECOND;
    if (seconds < RATE_SECONDS / 100)
        return;
    /* Close to an exponential decay, however the time is divided. */
    double kept = RATE_SECONDS / (RATE_SECONDS + seconds / 16);
    for (int i = 0; i < 4; i++)
        kept *= kept;
    for (size_t i = 0; i < balancer->list.count; i++) {
        replica *item = balancer->list.items[i];
        item->recent = item->recent * kept < 0.01 ? 0 : item->recent * kept;
    }
    balancer->aged_at = now;
}

static const ballast_endpoint *hand_out(listing *entry)
{
    entry->owners++;
    entry->replica->attempts++;
    entry->replica->recent++;
    return &entry->public;
}

const ballast_endpoint *ballast_balancer_pick_since(ballast_balancer *balancer, uint32_t avoid,
                                                    ballast_time since, ballast_time now)
{
    lock(balancer);
    age_counts(balancer, now);
    const ballast_endpoint *picked =
        hand_out(balancer->listings[ballast_choice_pick(&balancer->list, avoid, since, now)]);
    ballast_mutex_unlock(&balancer->mutex);
    return picked;
}

const ballast_endpoint *ballast_balancer_pick(ballast_balancer *balancer, uint32_t avoid,
                                              ballast_time now)
{
    return ballast_balancer_pick_since(balancer, avoid, BALLAST_OFF, now);
}

const ballast_endpoint *
ballast_balancer_pick_matching(ballast_balancer *balancer,
                               bool (*matches)(const ballast_endpoint *endpoint, void *user),
                               void *user, ballast_time now)
{
    const ballast_endpoint *picked = NULL;
    lock(balancer);
    age_counts(balancer, now);
    for (size_t i = 0; i < balancer->list.count && !picked; i++) {
        listing *entry = balancer->listings[i];
        if (matches(&entry->public, user)) {
            ballast_score_begin(&entry->replica->score, now);
            picked = hand_out(entry);
        }
    }
    ballast_mutex_unlock(&balancer->mutex);
    return picked;
}

ballast_outage ballast_balancer_report(ballast_balancer *balancer, const ballast_endpoint *endpoint,
                                       ballast_endpoint_sign sign, ballast_time latency,
                                       ballast_time now)
{
    listing *entry = (listing *)endpoint;
    if ((unsigned)sign > BALLAST_ENDPOINT_FAILED)
        sign = BALLAST_ENDPOINT_UNKNOWN;
    lock(balancer);
    entry->replica->failures += sign == BALLAST_ENDPOINT_FAILED;
    ballast_outage outage =
        ballast_choice_learn(&balancer->list, entry->replica, sign, latency, now);
    bool unused = disown(entry);
    ballast_mutex_unlock(&balancer->mutex);
    if (unused)
        discard(balancer, entry);
    return outage;
}

void ballast_balancer_forgive(ballast_balancer *balancer, uint64_t endpoints)
{
    lock(balancer);
    for (size_t i = 0; i < balancer->list.count; i++) {
        replica *item = balancer->list.items[i];
        if (endpoints & endpoint_bit(item->id)) {
            item->score.failure_rate = 0;
            item->score.failing = false;
        }
    }
    ballast_mutex_unlock(&balancer->mutex);
}

/* Reading. */

void ballast_balancer_visit(ballast_balancer *balancer, endpoint_visitor *visit, void *user,
                            ballast_time now)
{
    lock(balancer);
    age_counts(balancer, now);
    size_t count = balancer->list.count;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += balancer->list.items[i]->recent;
    for (size_t i = 0; i < count; i++) {
        const replica *item = balancer->list.items[i];
        ballast_endpoint_status status = {
            .healthy = !ballast_score_down(&item->score, now),
            .backup = item->backup,
            .standby = item->standby,
            .in_flight = item->score.in_flight,
            .attempts = item->attempts,
            .failures = item->failures,
            .failure_rate = ballast_score_failure_rate(&item->score, now),
            .latency = time_from_double(item->score.latency),
            .rate = item->recent / RATE_SECONDS,
            .share = total > 0 ? item->recent / total : 0,
        };
        memcpy(status.name, item->name, strlen(item->name) + 1);
        visit(&status, user);
    }
    ballast_mutex_unlock(&balancer->mutex);
}

typedef struct status_array {
    ballast_endpoint_status *items;
    size_t capacity, count;
} status_array;

static void append(const ballast_endpoint_status *status, void *user)
{
    status_array *array = user;
    if (array->count < array->capacity)
        array->items[array->count] = *status;
    array->count++;
}

size_t ballast_balancer_read(ballast_balancer *balancer, ballast_endpoint_status *statuses,
                             size_t capacity, ballast_time now)
{
    status_array array = {.items = statuses, .capacity = capacity};
    ballast_balancer_visit(balancer, append, &array, now);
    return array.count;
}
