/* Any bytes read as a trace give a sound one, and replaying it ends every call once. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "sim/sim.h"
#include "trace/read.h"

static void check_attempts(const trace *recording)
{
    const trace_facts *facts = &recording->facts;
    uint64_t calls = 0;
    for (size_t i = 0; i < recording->count; i++) {
        const trace_attempt *attempt = &recording->attempts[i];
        assert(i ? attempt->start >= attempt[-1].start : attempt->start == 0);
        assert(trace_duration(attempt) <= BALLAST_HOUR);
        assert(attempt->verdict < BALLAST_LOCAL && attempt->ending < TRACE_UNANSWERED);
        calls += !attempt->retry;
    }
    assert(calls > 0 && calls == facts->calls);
    assert(facts->answers.count + facts->failures + facts->abandoned == recording->count);
    assert(facts->timeouts.count <= facts->failures);
    assert(facts->rate > 0 && isfinite(facts->rate));
    assert(facts->quantiles[0] >= facts->answers.least);
    assert(facts->quantiles[TRACE_QUANTILES - 1] <= facts->answers.most);
}

static void check_replay(const trace *recording)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    sim_scenario scenario = sim_scenario_replay(recording);
    sim_timeline timeline;
    sim_variant variant = sim_variant_of("fuzz", &policy);
    variant.timeline = &timeline;
    bool ran = sim_run(&scenario, &variant);
    assert(ran && variant.figures.calls == recording->facts.calls);
    assert(variant.figures.p99 <= policy.total_timeout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    trace_options options = {0};
    if (size % 4 == 0) {
        trace_take_flag(&options, FLAG_FIELD, "duration=request.took_ms");
        trace_take_flag(&options, FLAG_MATCH, "status=200");
    }
    char *bytes = memcpy(cli_must(malloc(size)), data, size);
    FILE *stream = cli_must(fmemopen(bytes, size, "r"));
    trace *recording = trace_read(stream, &options);

    uint64_t skipped = 0;
    for (trace_skip skip = 0; skip < TRACE_SKIP_COUNT; skip++)
        skipped += recording->skipped[skip].count;
    assert(skipped + (recording->count > 0) <= recording->lines);
    if (recording->count) {
        check_attempts(recording);
        check_replay(recording);
    }
    trace_free(recording);
    fclose(stream);
    free(bytes);
    return 0;
}
