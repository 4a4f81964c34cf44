/* The route that a request gets from its method and path, and its breaker at a real server. */
#include <ballast/route.h>
#include <stdio.h>

#include "http/message/route.h"
#include "http/rig.h"

/* clang-format off */
static const struct {
    const char *url, *route, *families[2];
} paths[] = {
    {"", "/"},
    {"https://shop.test", "shop.test/"},
    {"https://me:secret@shop.test:8443?next=/a", "shop.test:8443/"},
    {"https://shop.test/search?q=alice#top", "shop.test/search"},
    {"//search/", "/search"},
    {"/search?from=http://other.test/x", "/search"},
    {"/items/7", "/items/{id}"},
    {"/items/-7.5", "/items/{id}"},
    {"/items/123.json", "/items/{id}"},
    {"/items/sku-7", "/items/{id}"},
    {"/items/A12345", "/items/{id}"},
    {"/items/-", "/items/{id}"},
    {"/users/0b1e4c6a-8f0e-4a43-9d55-7c1f0e2b9a11/avatar", "/users/{id}/avatar"},
    {"/users/7/profile", "/users/{id}/profile"},
    {"/users/alice@example.com/avatar", "/users/{id}/avatar"},
    {"/users/alice%40example.com", "/users/{id}"},
    {"/users/J\xc3\xbcrgen", "/users/{id}"},
    {"/users/~alice", "/users/{id}"},
    {"/commits/deadbeef", "/commits/{id}"},
    {"/charges/ch_3MmlLrLkdIwHu7ix0snN0B15", "/charges/{id}"},
    {"/watch/dQwXwWgXcQz", "/watch/{id}"},
    {"/reset/eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbCGfG_HACGpVUMN_a9IV7pAx_Zmeo", "/reset/{id}"},
    {"/a/thisisalongrunofplainlettersthatnobodywouldtypeasapath", "/a/{id}"},
    {"/days/2027-01-01T10:00:00Z", "/days/{id}/{id}/{id}"},
    {"/v1/jobs/7:cancel", "/v1/jobs/{id}/cancel"},
    {"/cart;jsessionid=AB12:3/items", "/cart/items", {NULL, "/{name}/items"}},
    {"/rest/v1beta1/oauth2/keys", "/rest/v1beta1/oauth2/keys", {NULL, "/rest/v1beta1/{name}/keys"}},
    {"/api/getUserById", "/api/getUserById"},
    {"/api/$batch", "/api/$batch"},
    {"/feed", "/feed"},
    {"/users/alice", "/users/alice", {"/users/{name}", "/{name}/alice"}},
    {"/users/james/avatar", "/users/james/avatar", {"/users/{name}/avatar", "/{name}/james/avatar"}},
    {"/api/v2/user/bob/profile", "/api/v2/user/bob/profile", {"/api/v2/user/{name}/profile", "/api/v2/{name}/bob/profile"}},
    {"/shop/users/bob/cart", "/shop/users/bob/cart", {"/shop/users/{name}/cart", "/{name}/users/bob/cart"}},
    {"/repos/ann/tool/issues/7", "/repos/ann/tool/issues/{id}", {"/repos/{name}/{name}/issues/{id}", "/{name}/ann/tool/issues/{id}"}},
    {"/wiki/Main_Page", "/wiki/Main_Page", {"/wiki/{name}", "/{name}/Main_Page"}},
    {"/alice/avatar", "/alice/avatar", {"/alice/{name}", "/{name}/avatar"}},
};
/* clang-format on */

TEST_EACH(a_path_gives_a_route_and_perhaps_families, paths)
{
    ballast_route_key key = ballast_http_route_key("PUT", paths[_i].url);
    const uint32_t ids[] = {key.id, key.families[0], key.families[1]};
    for (size_t i = 0; i < ROUTE_PATTERNS; i++) {
        const char *own = i ? paths[_i].families[i - 1] : paths[_i].route;
        char pattern[256];
        ballast_route_pattern("PUT", paths[_i].url, i, pattern, sizeof pattern);
        ck_assert_str_eq(pattern, text("PUT %s", own ? own : paths[_i].route));
        ck_assert_uint_eq(ids[i], own ? ballast_route_id(pattern) : 0);
    }
    ck_assert_uint_ne(key.id, ballast_http_route_key("GET", paths[_i].url).id);
}

TEST(identifiers_and_the_query_make_the_target)
{
    uint32_t target = ballast_http_route_key("GET", "/items/7").target;
    ck_assert_uint_eq(target, ballast_http_route_key("GET", "/items/7#top").target);
    ck_assert_uint_ne(target, ballast_http_route_key("GET", "/items/8").target);
    ck_assert_uint_ne(target, ballast_http_route_key("GET", "/items/7?full").target);
}

TEST(ids_stay_as_the_manual_gives_them)
{
    ck_assert_uint_eq(ballast_http_route_key("GET", "/users/7/avatar").id, 0x7d46f94f);
}

static atomic_bool broken;
static const char *_Atomic broken_part;

static fault_step answer(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    return (fault_step){.status = broken && strstr(request->head, broken_part) ? 500 : 200};
}

typedef struct tally {
    unsigned calls, ok, attempts;
    ballast_time last_lost;
} tally;

/* A different word for each number. */
static const char *word_for(unsigned number)
{
    static char word[16];
    for (size_t i = 0; i < 5; i++, number /= 20)
        word[i] = (char)('g' + number % 20);
    return word;
}

static void get(rig *self, const char *base, const char *user, const char *part, tally *seen)
{
    char path[64];
    snprintf(path, sizeof path, "%s/%s%s", base, user, part);
    self->now += 10 * MS;
    const ballast_result *result = &rig_get(self, path)->result;
    seen->calls++;
    seen->attempts += result->attempts;
    seen->ok += result->outcome == BALLAST_OK;
    seen->last_lost = result->outcome == BALLAST_OK ? seen->last_lost : self->now;
}

static const struct {
    unsigned avatars; /* in 100 */
    bool words;
    const char *base, *cut_off;
} mixes[] = {
    {99, false, "/users", "GET /users/{id}/avatar"},
    {1, false, "/users", "GET /users/{id}/avatar"},
    {99, true, "/users", "GET /users/{name}/avatar"},
    {99, true, "", "GET /{name}/avatar"},
};

static void offer(rig *self, int row, unsigned calls, tally *avatars, tally *profiles)
{
    static unsigned user;
    *avatars = *profiles = (tally){0};
    for (unsigned i = 0; i < calls; i++) {
        char number[16];
        snprintf(number, sizeof number, "%u", ++user);
        bool avatar = i % 100 < mixes[row].avatars;
        get(self, mixes[row].base, mixes[row].words ? word_for(user) : number,
            avatar ? "/avatar" : "/profile", avatar ? avatars : profiles);
    }
}

BOTH_WAYS_EACH(a_broken_route_is_cut_off_alone_and_recovers, mixes)
{
    broken_part = "/avatar";
    broken = true;
    rig *self = rig_serve(_i, fault_server_start_with(answer, NULL), NULL);
    tally avatars;
    tally profiles;
    offer(self, ROW, 500, &avatars, &profiles);
    ck_assert_uint_eq(profiles.ok, profiles.calls);
    ballast_route_status open;
    ck_assert_uint_eq(ballast_guard_open_routes(self->guard, &open, 1), 1);
    ck_assert_uint_eq(open.id, ballast_route_id(mixes[ROW].cut_off));
    ck_assert_str_eq(open.name, "");
    if (mixes[ROW].avatars > 1) {
        size_t before = fault_server_count(self->server);
        offer(self, ROW, 500, &avatars, &profiles);
        ck_assert_uint_eq(profiles.ok, profiles.calls);
        ck_assert_uint_le(fault_server_count(self->server) - before - profiles.calls,
                          avatars.calls * 3 / 10);
    }

    broken = false;
    ballast_time repaired = self->now;
    offer(self, ROW, 310, &avatars, &profiles);
    ck_assert_uint_le(avatars.last_lost, repaired + 2500 * MS);
    ck_assert_uint_eq(ballast_guard_open_routes(self->guard, NULL, 0), 0);
    rig_close(self);
}

BOTH_WAYS(distinct_paths_do_not_keep_the_breaker_closed_in_an_outage)
{
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 500}), NULL);
    char path[32];
    for (unsigned i = 0; i < 2000; i++, self->now += MS) {
        snprintf(path, sizeof path, "/%s", word_for(i));
        ck_assert_int_eq(rig_get(self, path)->result.scope, BALLAST_SCOPE_DEPENDENCY);
    }
    ck_assert_uint_le(fault_server_count(self->server), 2000 / 4);
    rig_close(self);
}

BOTH_WAYS(a_path_that_is_broken_at_one_host_is_still_served_by_another)
{
    fault_server *sick = FAULT_SERVER({.status = 500});
    fault_server *well = FAULT_SERVER({.status = 200});
    rig *self = rig_open(_i, NULL, "max_retries=0");
    char url[96];
    for (unsigned i = 0; i < 8; i++, self->now += SEC) {
        snprintf(url, sizeof url, "%s/health", fault_server_url(well));
        ck_assert_ending(rig_get(self, url), "ok");
        snprintf(url, sizeof url, "%s/items", fault_server_url(sick));
        rig_get(self, url);
    }
    rig_get(self, url);
    ck_assert_ending(rig_get(self, url), "failed breaker_open none");
    snprintf(url, sizeof url, "%s/items", fault_server_url(well));
    ck_assert_ending(rig_get(self, url), "ok");
    rig_close(self);
    fault_server_stop(sick);
    fault_server_stop(well);
}

BOTH_WAYS(a_name_takes_the_place_of_the_path)
{
    broken_part = "q=";
    broken = true;
    rig *self =
        rig_serve(_i, fault_server_start_with(answer, NULL), "max_retries=0 breaker_silence=0s");
    ballast_http_request request = request_for("GET", "/items?q=1");
    request.route = "search";
    for (int i = 0; i < 6; i++) {
        ck_assert_ending(rig_get(self, "/items"), "ok");
        rig_send(self, &request);
    }
    ck_assert_ending(self->response, "failed breaker_open none");
    ck_assert_int_eq(self->response->result.scope, BALLAST_SCOPE_ROUTE);
    ck_assert_str_eq(self->response->message, "the breaker of this route is open");

    request.route = text("%0*d", BALLAST_MAX_ROUTE_NAME + 1, 0);
    ck_assert_ending(rig_send(self, &request), "failed local invalid");
    ck_assert_contains(self->response->message, "route: the name is over 255 bytes");
    rig_close(self);
}
