/* What every Ballast header needs: the version, time, and the words for "off". */
#ifndef BALLAST_BASE_H
#define BALLAST_BASE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BALLAST_VERSION "0.2.0"

#define BALLAST_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define BALLAST_BEGIN_DECLS extern "C" {
#define BALLAST_END_DECLS }
#else
#define BALLAST_BEGIN_DECLS
#define BALLAST_END_DECLS
#endif

/* Nanoseconds: either a length of time, or an instant on the monotonic clock. */
typedef uint64_t ballast_time;

#define BALLAST_MICROSECOND UINT64_C(1000)
#define BALLAST_MILLISECOND UINT64_C(1000000)
#define BALLAST_SECOND UINT64_C(1000000000)
#define BALLAST_MINUTE (60 * BALLAST_SECOND)
#define BALLAST_HOUR (60 * BALLAST_MINUTE)
#define BALLAST_DAY (24 * BALLAST_HOUR)

/* Zero never means "off" or "default". Each type of setting has its own constants. */
#define BALLAST_OFF UINT64_MAX              /* a time or a size: no limit, never */
#define BALLAST_COUNT_OFF UINT32_MAX        /* a count: no limit */
#define BALLAST_RATE_OFF HUGE_VAL           /* a rate or a share: no limit */
#define BALLAST_AUTO (UINT64_MAX - 1)       /* a time that follows from other settings */
#define BALLAST_COUNT_AUTO (UINT32_MAX - 1) /* a count that follows from other settings */

/* As a seed: draw from the system, so that no two processes share a sequence. */
#define BALLAST_UNSEEDED UINT64_MAX

#endif
