#include "core/concurrency/shedding.h"

#include "core/base/arith.h"

#define HARMLESS_DELAY (100 * BALLAST_MILLISECOND)
#define SHORTEST_ROUND (100 * BALLAST_MILLISECOND)
#define LONG_ROUND BALLAST_SECOND

#define HEADROOM 1.5

/* What a cut leaves of the limit. A milder one would not show whether it has helped. */
#define DEEPEST_CUT 0.1
#define MILDEST_CUT 0.5

/* How far the latency has risen since the limit was engaged. */
#define NO_RISE 1.15
#define RISE_OF_A_QUEUE 1.25

/* How long the usual latency takes to follow a change. */
#define TIME_TO_RISE (20 * BALLAST_SECOND)
#define TIME_TO_FALL (10 * BALLAST_SECOND)

enum {
    FULL_ROUND = 20, /* requests */
    THIN_ROUND = 10, /* are enough for a long one */
    SPARE_SLOTS = 8
};

/* The latency above which requests seem to be queueing inside the handler. */
static ballast_time slow_above(const shedding_rule *rule)
{
    ballast_time usual = rule->usual;
    ballast_time delay =
        time_min(time_max(usual, HARMLESS_DELAY), time_sub(rule->round.allowed, usual) / 2);
    return usual + time_max(delay, usual / 4);
}

static bool round_is_over(const shedding_rule *rule, ballast_time now)
{
    ballast_time length = time_sub(now, rule->round.began);
    bool may_be_thin = length >= LONG_ROUND && rule->round.held_back == 0;
    return length >= time_max(rule->last_mean, SHORTEST_ROUND) &&
           rule->round.count >= (may_be_thin ? THIN_ROUND : FULL_ROUND);
}

/* A queue that grows very slowly must not come to be usual, so the rise has an end. */
static void follow_usual(shedding_rule *rule, ballast_time mean, bool may_rise, ballast_time now)
{
    ballast_time length = time_sub(now, rule->round.began);
    ballast_time goal = time_min(mean, time_max(rule->usual, rule->round.allowed / 4));
    if (goal < rule->usual)
        rule->usual -=
            time_scale(rule->usual - goal, (double)length / (double)(length + TIME_TO_FALL));
    else if (may_rise)
        rule->usual +=
            time_scale(goal - rule->usual, (double)length / (double)(length + TIME_TO_RISE));
}

static void set_limit(adaptive_limit *adaptive, double limit)
{
    adaptive->limit = limit < 1 ? 1 : limit < ADAPTIVE_HIGHEST ? limit : ADAPTIVE_HIGHEST;
}

/* A handler that has only become slower stays under this, and a queue that grows soon meets it. */
static void engage(adaptive_limit *adaptive, uint64_t in_flight, ballast_time now)
{
    adaptive->engaged = true;
    adaptive->engaged_at = adaptive->last_start = now;
    set_limit(adaptive, HEADROOM * (double)in_flight + SPARE_SLOTS);
}

/* Beyond chance: by more than 1.5 times the standard error of the round's mean. */
static bool is_surely_over(const shedding_round *round, ballast_time latency, ballast_time bound)
{
    double count = (double)round->count;
    double mean = (double)round->total / count;
    double excess = (double)time_sub(latency, bound);
    return excess > 0 && excess * excess * count > 2.25 * (round->squares / count - mean * mean);
}

/* What a round came to. */
typedef struct round_figures {
    ballast_time mean;     /* latency */
    ballast_time interval; /* between one request's end and the next */
    ballast_time coming; /* the latency of a full limit by Little's law, which `mean` lags behind */
} round_figures;

static void cut(shedding_rule *rule, adaptive_limit *adaptive, round_figures figures,
                ballast_time now)
{
    double share = (double)rule->usual / (double)figures.coming;
    share = share < DEEPEST_CUT ? DEEPEST_CUT : share < MILDEST_CUT ? share : MILDEST_CUT;
    rule->before_cut = (shedding_past){adaptive->limit, figures.mean, figures.interval};
    adaptive->last_cut = now;
    set_limit(adaptive, adaptive->limit * share);
}

/*
 * Cutting a queue lowers the latency and leaves the throughput. If the throughput fell, no queue is
 * left, so this is the handler's own latency. False if the cut is to stand.
 */
static bool undo_cut(shedding_rule *rule, adaptive_limit *adaptive, shedding_past before,
                     round_figures after)
{
    double slowdown = (double)after.interval / (double)time_max(before.interval, 1);
    double depth = before.limit / adaptive->limit; /* the slowdown if there was no queue at all */
    bool is_plain = slowdown > 1 + (depth - 1) / 3;
    if (slowdown < 4.0 / 3 && before.limit >= 2)
        return false;
    /* Little's law bounds a mean that a few dear requests have raised. */
    ballast_time latency = time_min(after.mean, time_scale(after.interval, adaptive->limit));
    bool was_vain = latency > before.mean / 4 * 3;
    if (was_vain || is_plain)
        rule->usual = time_max(rule->usual, latency);
    set_limit(adaptive, was_vain ? 2 * before.limit : HEADROOM * slowdown * adaptive->limit);
    return true;
}

/*
 * The mean latency with each request weighted by its own. It is that of the dear requests, however
 * many cheap ones come with them.
 */
static double weighted_latency(const shedding_round *round)
{
    return round->squares / (double)time_max(round->total, 1);
}

/* For a round in which many requests met the limit. A queue's latency rises with the limit. */
static void move_limit(shedding_rule *rule, adaptive_limit *adaptive, round_figures figures,
                       bool is_slow, ballast_time now)
{
    const shedding_round *round = &rule->round;
    double weighted = weighted_latency(round);
    bool is_burst = round->held_back > 2 * round->count; /* a slow queue may only have paused */
    if (is_burst && weighted < NO_RISE * rule->plateau) {
        set_limit(adaptive, adaptive->limit * 3);
    } else if (is_slow && weighted >= RISE_OF_A_QUEUE * rule->plateau) {
        rule->plateau = 0;
        cut(rule, adaptive, figures, now);
    } else {
        bool is_near = rule->plateau == 0 && is_surely_over(round, figures.coming,
                                                            rule->usual / 2 + slow_above(rule) / 2);
        set_limit(adaptive, adaptive->limit * (is_near ? 1.05 : 1.25) + 0.5);
    }
}

static void end_round(shedding_rule *rule, adaptive_limit *adaptive, uint64_t in_flight,
                      ballast_time now)
{
    const shedding_round *round = &rule->round;
    ballast_time mean = rule->last_mean = time_max(round->total / round->count, 1);
    ballast_time interval = (now - round->began) / (round->count - 1);
    round_figures figures = {mean, interval, time_max(mean, time_scale(interval, adaptive->limit))};
    rule->usual = rule->usual ? rule->usual : mean;
    bool is_slow = is_surely_over(round, mean, slow_above(rule));
    bool is_full = adaptive->engaged && 4 * round->held_back > 3 * round->count;
    shedding_past before = rule->before_cut;
    rule->before_cut.limit = 0;
    follow_usual(rule, mean, !is_full, now);

    if (before.limit > 0 && adaptive->engaged && undo_cut(rule, adaptive, before, figures)) {
        is_slow = false;
    } else if (is_full) {
        move_limit(rule, adaptive, figures, is_slow, now);
    } else if (is_slow && !adaptive->engaged) {
        engage(adaptive, in_flight, now);
        rule->plateau = weighted_latency(round);
    } else if (is_slow && (double)time_sub(round->began, adaptive->engaged_at) < rule->plateau) {
        /* The quickest requests end first, so the first slow rounds read too low. */
        double weighted = weighted_latency(round);
        rule->plateau = weighted > rule->plateau ? weighted : rule->plateau;
    }
    /* The adaptive limit's own rules release it, and make room beside streams, by these two. */
    adaptive->timeout = 2 * time_max(mean, slow_above(rule));
    if (is_slow)
        adaptive->last_needed = now;
}

void ballast_shedding_learn(shedding_rule *rule, adaptive_limit *adaptive,
                            const load_sample *sample, uint64_t in_flight, ballast_time now)
{
    shedding_round *round = &rule->round;
    adaptive->last_start = now; /* while requests end, a backlog is not taken for streams */
    if (sample->sign != BALLAST_LOAD_SUCCEEDED)
        return;
    if (rule->before_cut.limit > 0 && sample->started <= adaptive->last_cut) {
        round->count = 0; /* a cut is judged once the queue from before it has gone */
        return;
    }

    if (round->count == 0)
        *round = (shedding_round){.began = now};
    round->count++;
    round->total += sample->latency;
    round->allowed = time_max(round->allowed, sample->allowed);
    round->squares += (double)sample->latency * (double)sample->latency;
    if (round_is_over(rule, now)) {
        end_round(rule, adaptive, in_flight, now);
        round->count = 0;
    }
}
