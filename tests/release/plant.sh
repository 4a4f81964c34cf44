#!/usr/bin/env bash
# Run in a copy of the release. Plants the breaks that the checks must catch, among changes named
# "allowed" that they must let through.
set -euo pipefail

# edit FILE SED_SCRIPT
edit() {
    sed -i.before -E "$2" "$1"
    if cmp -s "$1" "$1.before"; then
        echo "\"$2\" changed nothing in $1." >&2
        exit 1
    fi
}
headers=include/ballast

# Two fields change places, in a struct that also takes a new one from `reserved`.
edit $headers/http.h 's/\*client_cert, \*client_key;/*client_key, *client_cert;/'
edit $headers/http.h 's/uint64_t reserved\[12\];/uint64_t allowed; uint64_t reserved[11];/'
# A field moves, in a struct that may grow and does.
edit $headers/guard.h 's/^    ballast_cause cause; /    uint64_t wedged; &/'
edit $headers/guard.h 's/^\} ballast_attempt;/    uint64_t allowed;\n&/'
# Structs that callers allocate grow, with `reserved` and without.
edit $headers/registry.h 's/uint64_t reserved\[8\];/uint64_t extra; &/'
edit $headers/clock.h 's/^\} ballast_duration_text;/    char extra;\n&/'
# A field goes into padding, which an old program need not have cleared.
edit $headers/value.h 's/^    bool off;/& bool padded;/'
# A field, a callback and a function change their types.
edit $headers/fleet.h 's/uint64_t round_trips;/double round_trips;/'
edit $headers/http.h 's/\(\*progress\)\(uint64_t done/(*progress)(uint32_t done/'
edit $headers/metrics.h 's/ballast_latency_bound\(size_t/ballast_latency_bound(uint8_t/'
edit "$(grep -rl '^ballast_time ballast_latency_bound' lib)" 's/_bound\(size_t/_bound(uint8_t/'
# A field goes, and leaves padding.
edit $headers/http.h 's/^    bool anywhere;.*/#define anywhere idempotent/'
# Two constants change places, and another enum gains one.
edit $headers/config.h 's/_SHORT_DELAY,/_LITTLE_JITTER,/; t; s/_LITTLE_JITTER,/_SHORT_DELAY,/'
edit $headers/error.h 's/^\} ballast_error_code;/    BALLAST_ERROR_ALLOWED,\n&/'
# All of one `reserved` is used up, as it may be.
edit $headers/report.h 's/^    uint64_t reserved\[8\];/    uint64_t allowed[8];/'
# A function goes, and a macro changes.
edit $headers/limiter.h 's/BALLAST_API (bool ballast_limiter_try)/\1/'
edit $headers/report.h 's/TRACE_ID_SIZE 129/TRACE_ID_SIZE 130/'

# In a settings file, a KiB becomes 1,000 bytes.
edit lib/base/units.c 's/"kib", 0x1p10/"kib", 1e3/'
# In a trace, a 504 is no longer a timeout.
edit tools/ballast/trace/line.c 's/status == 408 \|\| status == 504/status == 408/'
# The bucket's credit is stored in other units, under the same version.
edit lib/fleet/bucket.c 's/b\[3\] \+ passed/b[3] * 1e3 + passed/; s/text\(credit\)/text(credit \/ 1e3)/'
