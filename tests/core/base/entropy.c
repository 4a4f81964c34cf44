/* Seeds where a sandbox forbids getentropy(). */
#include <errno.h>

#include "core/base/platform.h"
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
