/* The part of a loop that other threads touch: which calls exist, and news for each. */
#ifndef BALLAST_HTTP_LOOP_MAILBOX_H
#define BALLAST_HTTP_LOOP_MAILBOX_H

#include "http/curl/poller.h"
#include "http/loop/job.h"

enum {
    NEWS_STARTED = 1,
    NEWS_CANCEL = 2,
    NEWS_RESUME = 4
};

typedef struct mailbox_slot {
    loop_job *job;
    uint32_t generation; /* so that the id of a call that has ended names no other */
    uint32_t next_free;
} mailbox_slot;

typedef struct loop_mailbox {
    ballast_poller *poller;

    ballast_mutex mutex;
    mailbox_slot *slots;
    uint32_t slot_count, first_free;
    size_t jobs, waiting; /* `waiting` of them have news */
    TAILQ_HEAD(, loop_job) queue;
    bool alerted; /* the loop will look here before it sleeps again */
    bool closed;
} loop_mailbox;

void ballast_mailbox_open(loop_mailbox *mailbox, ballast_poller *poller);
void ballast_mailbox_destroy(loop_mailbox *mailbox);

/* From any thread. */
ballast_http_id ballast_mailbox_admit(loop_mailbox *mailbox, loop_job *job, ballast_error *error);
void ballast_mailbox_post(loop_mailbox *mailbox, ballast_http_id id, unsigned news);
void ballast_mailbox_close(loop_mailbox *mailbox);

/* From the loop's thread. */

/* Until _rest, news does not wake the poller. Returns how many jobs have some now. */
size_t ballast_mailbox_attend(loop_mailbox *mailbox);

/* Returns how many jobs there are. */
size_t ballast_mailbox_rest(loop_mailbox *mailbox, bool *has_news);

/* The job that has had news for longest, or NULL. */
loop_job *ballast_mailbox_next(loop_mailbox *mailbox, unsigned *news);

void ballast_mailbox_dismiss(loop_mailbox *mailbox, loop_job *job);

/* Every job in turn, then NULL. `*cursor` starts at 0. */
loop_job *ballast_mailbox_each(loop_mailbox *mailbox, uint32_t *cursor);

#endif
