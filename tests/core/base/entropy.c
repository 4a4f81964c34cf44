/* Seeds, and the numbers that come of them. Here the system forbids getentropy(). */
#include <errno.h>
#include <unistd.h>

#include "core/base/platform.h"
#include "core/base/random.h"
#include "support/property.h"

static unsigned refusals;

int refuse_entropy(void *bytes, size_t size) __asm__("__wrap_getentropy");

int refuse_entropy(void *bytes, size_t size)
{
    (void)bytes, (void)size;
    refusals++;
    errno = ENOSYS;
    return -1;
}

TEST(seeds_still_differ_from_one_moment_to_the_next)
{
    uint64_t first = ballast_entropy();
    wait_a_moment();
    ck_assert_uint_ne(ballast_entropy(), first);
    ck_assert_uint_eq(refusals, 2);
}

TEST(processes_that_ask_at_the_same_moment_still_get_different_seeds)
{
    for (int i = 0; i < 10; i++)
        ck_assert_uint_eq(ballast_entropy() >> 32, getpid());
}

/* The simulator's figures for a seed depend on these. */
TEST(a_seed_gives_the_numbers_of_splitmix64)
{
    static const uint64_t numbers[] = {6457827717110365317U, 3203168211198807973U,
                                       9817491932198370423U};
    ballast_random random;
    ballast_random_init(&random, 1234567);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        ck_assert_uint_eq((uint64_t)(ballast_random_unit(&random) * 0x1p53), numbers[i] >> 11);
    ck_assert_uint_eq(refusals, 0);
}

TEST(with_no_seed_the_system_is_asked_once_in_each_process)
{
    ballast_random random;
    ballast_random_init(&random, BALLAST_UNSEEDED);
    ballast_random_unit(&random);
    ck_assert_uint_eq(refusals, 1);
    random.forks--; /* as in a child */
    ballast_random_unit(&random);
    ballast_random_unit(&random);
    ck_assert_uint_eq(refusals, 2);
}
