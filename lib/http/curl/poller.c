#define _GNU_SOURCE
#include "http/curl/poller.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define WAKER_TAG UINT64_MAX

bool ballast_poller_open(ballast_poller *poller)
{
    poller->descriptor = epoll_create1(EPOLL_CLOEXEC);
    poller->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return ballast_poller_watch(poller, poller->waker, CURL_POLL_IN, WAKER_TAG);
}

void ballast_poller_close(ballast_poller *poller)
{
    if (poller->descriptor >= 0)
        close(poller->descriptor);
    if (poller->waker >= 0)
        close(poller->waker);
}

void ballast_poller_renew(ballast_poller *poller)
{
    ballast_poller fresh;
    if (ballast_poller_open(&fresh)) {
        dup3(fresh.descriptor, poller->descriptor, O_CLOEXEC);
        dup3(fresh.waker, poller->waker, O_CLOEXEC);
        ballast_poller_close(&fresh);
    } else { /* giving up the parent's two makes room for them, if under other numbers */
        ballast_poller_close(&fresh);
        ballast_poller_close(poller);
        ballast_poller_open(poller);
    }
}

bool ballast_poller_watch(ballast_poller *poller, int socket, int what, uint64_t tag)
{
    struct epoll_event event = {
        .events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
        .data.u64 = tag,
    };
    return epoll_ctl(poller->descriptor, EPOLL_CTL_ADD, socket, &event) == 0 ||
           epoll_ctl(poller->descriptor, EPOLL_CTL_MOD, socket, &event) == 0;
}

void ballast_poller_forget(ballast_poller *poller, int socket)
{
    epoll_ctl(poller->descriptor, EPOLL_CTL_DEL, socket, NULL);
}

void ballast_poller_wake(ballast_poller *poller)
{
    eventfd_write(poller->waker, 1);
}

size_t ballast_poller_wait(ballast_poller *poller, ballast_poll_event events[EVENTS_PER_BATCH],
                           int timeout)
{
    struct epoll_event found[EVENTS_PER_BATCH];
    int count = epoll_wait(poller->descriptor, found, EVENTS_PER_BATCH, timeout);
    size_t kept = 0;
    for (int i = 0; i < count; i++) {
        int in = found[i].events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? CURL_CSELECT_IN : 0;
        int out = found[i].events & (EPOLLOUT | EPOLLERR | EPOLLHUP) ? CURL_CSELECT_OUT : 0;
        if (found[i].data.u64 == WAKER_TAG)
            eventfd_read(poller->waker, &(eventfd_t){0});
        else
            events[kept++] = (ballast_poll_event){found[i].data.u64, in | out};
    }
    return kept;
}
