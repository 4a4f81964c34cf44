/*
 * Any bytes read as a trace give a sound one, and replaying it ends every call once. Their first
 * line is also tried as the log_format of the rest.
 */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/name.h"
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

static void check_names(trace_upstreams *upstreams)
{
    size_t named = trace_upstreams_name(upstreams);
    for (size_t i = 0; i < named; i++) {
        assert(ballast_name_check(upstreams->all[i].name, NULL));
        for (size_t other = 0; other < i; other++)
            assert(strcmp(upstreams->all[i].name, upstreams->all[other].name) != 0);
    }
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
    trace_log log = {.options = &options};
    char *format = cli_must(strndup((const char *)data, size));
    format[strcspn(format, "\n")] = '\0';
    log.log_formats = trace_log_formats_parse(format, &options);
    assert(log.log_formats.count || log.log_formats.problem);
    free(format);

    FILE *file = cli_must(tmpfile());
    assert(fwrite(data, 1, size, file) == size && fseek(file, 0, SEEK_SET) == 0);
    trace_file read = trace_read(&log, dup(fileno(file)), "fuzz");
    fclose(file);

    uint64_t skipped = 0;
    for (trace_skip skip = 0; skip < TRACE_SKIP_COUNT; skip++)
        skipped += log.tally.skipped[skip].count;
    assert(skipped + read.used <= read.lines && (read.used > 0) == (log.upstreams.count > 0));
    check_names(&log.upstreams);
    if (read.used) {
        trace *recording = trace_upstreams_take(log.upstreams.all, log.upstreams.count);
        check_attempts(recording);
        check_replay(recording);
        trace_free(recording);
    }
    trace_log_clear(&log);
    return 0;
}
