#include "support/fake_clock.h"

#include <stdlib.h>
#include <string.h>

#include "support/suite.h"

static ballast_time read_time(void *now)
{
    return atomic_load((fake_time *)now);
}

static void skip_to(ballast_time until, void *user)
{
    fake_time *now = user;
    ballast_time seen = atomic_load(now);
    while (seen < until && !atomic_compare_exchange_weak(now, &seen, until))
        continue;
}

ballast_guard_options fake_clock_options(fake_time *now)
{
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    options.clock = (ballast_clock){read_time, skip_to, (void *)now};
    options.seed = 1;
    return options;
}

ballast_policy policy_from(const char *settings)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    char *words = strdup(settings);
    char *rest = NULL;
    for (char *key = strtok_r(words, "= ", &rest); key; key = strtok_r(NULL, "= ", &rest)) {
        ballast_error error = {0};
        bool set = ballast_policy_set(&policy, key, strtok_r(NULL, " ", &rest), &error);
        ck_assert_msg(set, "%s", error.message);
    }
    free(words);
    return policy;
}

ballast_guard *fake_clock_guard(fake_time *now, const char *settings)
{
    ballast_policy policy = policy_from(settings);
    ballast_guard_options options = fake_clock_options(now);
    ballast_error error = {0};
    ballast_guard *guard = ballast_guard_new_with("test", &policy, &options, &error);
    ck_assert_msg(guard, "%s", error.message);
    return guard;
}
