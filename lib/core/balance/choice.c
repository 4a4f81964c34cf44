#include "core/balance/choice.h"

/* One turn in this many goes to the endpoint that has waited longest, to see if it has healed. */
#define TURNS_PER_TRIAL 200

/* Endpoints are well if their failure rates average less than this. */
#define WELL_RATE 0.1

/* Only the endpoints of the lowest rank compete for an attempt. */
enum {
    RANK_STANDBY = 1,
    RANK_AVOIDED = 2, /* it still works, as when it is hedged */
    RANK_BACKUP = 3,  /* added to those above */
    RANK_DOWN = 6,
    RANK_JUST_FAILED = 7,
};

static double fastest_latency(const replica_list *list)
{
    double fastest = 0;
    for (size_t i = 0; i < list->count; i++) {
        double latency = list->items[i]->score.latency;
        if (latency > 0 && (fastest == 0 || latency < fastest))
            fastest = latency;
    }
    return fastest;
}

/* Choosing. */

static int rank_of(const replica *item, uint32_t avoid, ballast_time since, ballast_time now)
{
    int tier = item->backup ? RANK_BACKUP : 0;
    if (item->id == avoid)
        return item->score.failing ? RANK_JUST_FAILED : tier + RANK_AVOIDED;
    if (ballast_score_down(&item->score, now) ||
        (item->score.failing && item->score.updated >= since))
        return RANK_DOWN;
    return tier + (item->standby ? RANK_STANDBY : 0);
}

/* The gaps vary, or the trials could all fall on one kind of call in traffic that has a rhythm. */
static bool is_trial(replica_list *list)
{
    if (list->next_trial < list->turns)
        list->next_trial =
            list->turns + (uint64_t)(TURNS_PER_TRIAL * (0.5 + ballast_random_unit(&list->random)));
    return list->turns == list->next_trial;
}

static size_t longest_waiting(const replica_list *list, bool with_backups)
{
    size_t found = 0;
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < list->count; i++) {
        const replica *item = list->items[i];
        if (!item->standby && (with_backups || !item->backup) && item->last_turn < oldest) {
            oldest = item->last_turn;
            found = i;
        }
    }
    return found;
}

/* The list's length if none ever has. */
static size_t last_to_succeed(const replica_list *list, uint32_t avoid)
{
    size_t found = list->count;
    ballast_time latest = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]->id != avoid && list->items[i]->score.last_success > latest) {
            latest = list->items[i]->score.last_success;
            found = i;
        }
    }
    return found;
}

static size_t draw(replica_list *list, int rank, uint32_t avoid, ballast_time since,
                   ballast_time now)
{
    double up_to[BALLAST_MAX_ENDPOINTS];
    double fastest = fastest_latency(list);
    double total = 0;
    size_t last = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (rank_of(list->items[i], avoid, since, now) == rank) {
            total += ballast_score_weight(&list->items[i]->score, fastest, now);
            last = i;
        }
        up_to[i] = total;
    }
    double point = total * ballast_random_unit(&list->random);
    size_t index = 0;
    while (index < last && up_to[index] <= point)
        index++;
    return index;
}

static size_t choose(replica_list *list, uint32_t avoid, ballast_time since, ballast_time now)
{
    int best = RANK_JUST_FAILED;
    for (size_t i = 0; i < list->count; i++) {
        int rank = rank_of(list->items[i], avoid, since, now);
        best = rank < best ? rank : best;
    }
    if (!avoid && is_trial(list))
        return longest_waiting(list, best >= RANK_BACKUP);
    if (best == RANK_DOWN && ballast_random_unit(&list->random) < 0.5) {
        size_t likeliest = last_to_succeed(list, avoid);
        if (likeliest < list->count)
            return likeliest;
    }
    return draw(list, best, avoid, since, now);
}

size_t ballast_choice_pick(replica_list *list, uint32_t avoid, ballast_time since, ballast_time now)
{
    list->turns += !avoid;
    size_t index = choose(list, avoid, since, now);
    list->items[index]->last_turn = list->turns;
    ballast_score_begin(&list->items[index]->score, now);
    return index;
}

/* Groups. */

static bool same_group(const replica *one, const replica *other)
{
    return one != other && one->group && one->group == other->group && one->backup == other->backup;
}

static bool another_serves(const replica_list *list, const replica *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (same_group(item, list->items[i]) && !list->items[i]->standby)
            return true;
    return false;
}

void ballast_choice_settle_groups(replica_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i]->standby = another_serves(list, list->items[i]);
}

static void hand_over(replica *from, replica *to)
{
    from->standby = true;
    to->standby = false;
}

/* A single failure hands nothing over until another has done better: that one may be dead. */
static void review_group(replica_list *list, replica *subject, ballast_time now)
{
    const endpoint_score *score = &subject->score;
    bool may_take_over = subject->standby && !score->failing;
    bool must_give_way = !subject->standby && ballast_score_down(score, now);
    for (size_t i = 0; i < list->count && (may_take_over || must_give_way); i++) {
        replica *other = list->items[i];
        if (!same_group(subject, other))
            continue;
        if (may_take_over && !other->standby &&
            ballast_score_failure_rate(&other->score, now) > score->failure_rate + WELL_RATE) {
            hand_over(other, subject);
            return;
        }
        if (must_give_way && !ballast_score_down(&other->score, now)) {
            hand_over(subject, other);
            return;
        }
    }
}

/* Learning. */

static ballast_outage outage_around(const replica_list *list, const replica *failed,
                                    ballast_time now)
{
    size_t others = 0;
    double rates = 0;
    bool any_works = false;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == failed)
            continue;
        others++;
        rates += ballast_score_failure_rate(&list->items[i]->score, now);
        any_works |= !list->items[i]->score.failing;
    }
    if (!any_works)
        return BALLAST_OUTAGE_TOTAL;
    return rates < WELL_RATE * (double)others ? BALLAST_OUTAGE_ISOLATED : BALLAST_OUTAGE_PARTIAL;
}

ballast_outage ballast_choice_learn(replica_list *list, replica *subject,
                                    ballast_endpoint_sign sign, ballast_time latency,
                                    ballast_time now)
{
    double fastest = fastest_latency(list);
    ballast_score_end(&subject->score, sign, latency,
                      fastest > 0 ? fastest : subject->score.latency, now);
    if (sign != BALLAST_ENDPOINT_UNKNOWN && subject->group)
        review_group(list, subject, now);
    return sign == BALLAST_ENDPOINT_FAILED ? outage_around(list, subject, now)
                                           : BALLAST_OUTAGE_TOTAL;
}
