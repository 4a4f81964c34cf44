#include "registry/roster.h"

#include <stdlib.h>

#include "http/client/client.h"

ballast_roster *ballast_roster_new(ballast_config *config, size_t capacity)
{
    ballast_roster *roster = calloc(1, sizeof *roster + capacity * sizeof(ballast_member));
    if (roster) {
        atomic_init(&roster->owners, 1);
        roster->config = ballast_config_retain(config);
    }
    return roster;
}

bool ballast_roster_add(ballast_roster *roster, ballast_http *client)
{
    ballast_member *member = &roster->members[roster->count++];
    member->name = ballast_guard_name(ballast_http_guard(client));
    member->client = ballast_http_retain(client);
    return ballast_map_add(&roster->by_name, member) != NULL;
}

ballast_http *ballast_roster_find(const ballast_roster *roster, const char *name)
{
    const ballast_member *member = roster ? ballast_map_named(&roster->by_name, name) : NULL;
    return member ? member->client : NULL;
}

/*
 * Unused means that the roster alone owns the client, and the client alone the guard. The client
 * is asked first, because whoever holds it can still take a share in the guard.
 */
static bool is_needed(const ballast_roster *roster, size_t index)
{
    ballast_http *client = roster->members[index].client;
    return index < ballast_config_count(roster->config) || atomic_load(&client->owners) > 1 ||
           ballast_guard_owners(ballast_http_guard(client)) > 1;
}

ballast_roster *ballast_roster_sweep(const ballast_roster *roster)
{
    size_t needed = 0;
    while (needed < roster->count && is_needed(roster, needed))
        needed++;
    if (needed == roster->count)
        return NULL;

    ballast_roster *swept = ballast_roster_new(roster->config, roster->count);
    for (size_t i = 0; swept && i < roster->count; i++) {
        if (is_needed(roster, i) && !ballast_roster_add(swept, roster->members[i].client)) {
            ballast_roster_release(swept);
            return NULL;
        }
    }
    return swept;
}

void ballast_roster_release(ballast_roster *roster)
{
    if (!roster || atomic_fetch_sub(&roster->owners, 1) > 1)
        return;
    ballast_map_clear(&roster->by_name);
    for (size_t i = 0; i < roster->count; i++)
        ballast_http_free(roster->members[i].client);
    ballast_config_free(roster->config);
    free(roster);
}
