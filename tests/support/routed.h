/* Scripted calls that name a route. */
#ifndef BALLAST_TESTS_ROUTED_H
#define BALLAST_TESTS_ROUTED_H

#include "support/scripted.h"

static inline ballast_result call(const char *route, const char *script)
{
    options.route = route;
    return run(script);
}

static inline ballast_result call_member(uint32_t id, uint32_t family, const char *script)
{
    options.route_key = (ballast_route_key){.id = id, .families = {family}};
    return call(NULL, script);
}

static inline ballast_result call_in_families(uint32_t id, uint32_t first, uint32_t second)
{
    call("items", "success");
    options.route_key = (ballast_route_key){.id = id, .families = {first, second}};
    return call(NULL, "lost");
}

/* Five failures over two seconds, with `healthy` answering between them if it is given. */
static inline void break_route(const char *route, const char *healthy)
{
    for (int i = 0; i < 5; i++) {
        now += i ? 500 * MS : 0;
        if (healthy)
            call(healthy, "success");
        call(route, "lost");
    }
}

static inline size_t open_routes(void)
{
    return ballast_guard_open_routes(guard, NULL, 0);
}

#define assert_refused(result, scope_name)                                \
    do {                                                                  \
        ballast_result refused_ = (result);                               \
        assert_ends(refused_, "breaker_open", 0);                         \
        ck_assert_str_eq(ballast_scope_name(refused_.scope), scope_name); \
    } while (0)

#endif
