#include "http/loop/mailbox.h"

#include <stdlib.h>

#include "core/base/fail.h"

/* An id holds the slot's generation above its number. */
enum {
    ID_SHIFT = 32
};

void ballast_mailbox_open(loop_mailbox *mailbox, ballast_poller *poller)
{
    *mailbox = (loop_mailbox){.poller = poller};
    TAILQ_INIT(&mailbox->queue);
    ballast_mutex_init(&mailbox->mutex);
}

void ballast_mailbox_destroy(loop_mailbox *mailbox)
{
    free(mailbox->slots);
    ballast_mutex_destroy(&mailbox->mutex);
}

static void post(loop_mailbox *mailbox, loop_job *job, unsigned news)
{
    if (!job->news) {
        TAILQ_INSERT_TAIL(&mailbox->queue, job, in_queue);
        mailbox->waiting++;
    }
    job->news |= (uint8_t)news;
    if (!mailbox->alerted)
        ballast_poller_wake(mailbox->poller);
    mailbox->alerted = true;
}

static void dequeue(loop_mailbox *mailbox, loop_job *job)
{
    TAILQ_REMOVE(&mailbox->queue, job, in_queue);
    job->news = 0;
    mailbox->waiting--;
}

/* The free list ends at `slot_count`, and so runs on into the new slots. */
static bool add_slots(loop_mailbox *mailbox)
{
    uint32_t count = 2 * mailbox->slot_count + 16;
    mailbox_slot *larger =
        count > mailbox->slot_count ? realloc(mailbox->slots, count * sizeof *larger) : NULL;
    if (!larger)
        return false;
    for (uint32_t i = mailbox->slot_count; i < count; i++)
        larger[i] = (mailbox_slot){.next_free = i + 1};
    mailbox->slots = larger;
    mailbox->slot_count = count;
    return true;
}

static ballast_http_id admit(loop_mailbox *mailbox, loop_job *job)
{
    uint32_t number = mailbox->first_free;
    mailbox_slot *slot = &mailbox->slots[number];
    mailbox->first_free = slot->next_free;
    mailbox->jobs++;
    slot->job = job;
    slot->generation = slot->generation % UINT32_MAX + 1;
    job->id = (ballast_http_id)slot->generation << ID_SHIFT | number;
    post(mailbox, job, NEWS_STARTED);
    return job->id;
}

ballast_http_id ballast_mailbox_admit(loop_mailbox *mailbox, loop_job *job, ballast_error *error)
{
    ballast_http_id id = 0;
    ballast_mutex_lock(&mailbox->mutex);
    if (mailbox->closed)
        ballast_error_set(error, BALLAST_ERROR_INVALID, "the loop has been shut down");
    else if (mailbox->first_free == mailbox->slot_count && !add_slots(mailbox))
        ballast_out_of_memory(error);
    else
        id = admit(mailbox, job);
    ballast_mutex_unlock(&mailbox->mutex);
    return id;
}

void ballast_mailbox_post(loop_mailbox *mailbox, ballast_http_id id, unsigned news)
{
    uint32_t number = (uint32_t)id;
    ballast_mutex_lock(&mailbox->mutex);
    loop_job *job = number < mailbox->slot_count ? mailbox->slots[number].job : NULL;
    if (job && job->id == id)
        post(mailbox, job, news);
    ballast_mutex_unlock(&mailbox->mutex);
}

void ballast_mailbox_close(loop_mailbox *mailbox)
{
    ballast_mutex_lock(&mailbox->mutex);
    mailbox->closed = true;
    for (uint32_t i = 0; i < mailbox->slot_count; i++)
        if (mailbox->slots[i].job)
            post(mailbox, mailbox->slots[i].job, NEWS_CANCEL);
    ballast_mutex_unlock(&mailbox->mutex);
}

size_t ballast_mailbox_attend(loop_mailbox *mailbox)
{
    ballast_mutex_lock(&mailbox->mutex);
    mailbox->alerted = true;
    size_t waiting = mailbox->waiting;
    ballast_mutex_unlock(&mailbox->mutex);
    return waiting;
}

size_t ballast_mailbox_rest(loop_mailbox *mailbox, bool *has_news)
{
    ballast_mutex_lock(&mailbox->mutex);
    *has_news = mailbox->alerted = mailbox->waiting > 0;
    size_t jobs = mailbox->jobs;
    ballast_mutex_unlock(&mailbox->mutex);
    return jobs;
}

loop_job *ballast_mailbox_next(loop_mailbox *mailbox, unsigned *news)
{
    ballast_mutex_lock(&mailbox->mutex);
    loop_job *job = TAILQ_FIRST(&mailbox->queue);
    if (job) {
        *news = job->news;
        dequeue(mailbox, job);
    }
    ballast_mutex_unlock(&mailbox->mutex);
    return job;
}

void ballast_mailbox_dismiss(loop_mailbox *mailbox, loop_job *job)
{
    uint32_t number = (uint32_t)job->id;
    ballast_mutex_lock(&mailbox->mutex);
    if (job->news)
        dequeue(mailbox, job);
    mailbox->slots[number].job = NULL;
    mailbox->slots[number].next_free = mailbox->first_free;
    mailbox->first_free = number;
    mailbox->jobs--;
    ballast_mutex_unlock(&mailbox->mutex);
}

loop_job *ballast_mailbox_each(loop_mailbox *mailbox, uint32_t *cursor)
{
    loop_job *job = NULL;
    ballast_mutex_lock(&mailbox->mutex);
    while (!job && *cursor < mailbox->slot_count)
        job = mailbox->slots[(*cursor)++].job;
    ballast_mutex_unlock(&mailbox->mutex);
    return job;
}
