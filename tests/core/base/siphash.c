#include "core/base/siphash.h"

#include "support/suite.h"

/* From `openssl mac SIPHASH` with c-rounds:1 and d-rounds:3. Key and input count up from 0. */
static const struct {
    size_t size;
    uint64_t hash;
} known[] = {
    {0, 0xabac0158050fc4dc},  {7, 0xd3927d989bb11140},  {8, 0x369095118d299a8e},
    {15, 0xd320d86d2a519956}, {63, 0x9d199062b7bbb3a8},
};

TEST_EACH(it_agrees_with_openssl, known)
{
    unsigned char input[64];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (unsigned char)i;
    siphash_key key = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    ck_assert_uint_eq(ballast_siphash(key, input, known[_i].size), known[_i].hash);
}
