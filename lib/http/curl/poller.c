#define _GNU_SOURCE
#include "http/curl/poller.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 256
};

#define WAKER_TAG UINT64_MAX

static bool watch_waker(ballast_poller *poller)
{
    ballast_poll_event wanted = {.tag = WAKER_TAG, .readable = true};
    return ballast_poller_watch(poller, poller->waker, wanted);
}

bool ballast_poller_open(ballast_poller *poller)
{
    poller->descriptor = epoll_create1(EPOLL_CLOEXEC);
    poller->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return watch_waker(poller);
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

bool ballast_poller_watch(ballast_poller *poller, int socket, ballast_poll_event wanted)
{
    struct epoll_event event = {
        .events = (wanted.readable ? EPOLLIN : 0U) | (wanted.writable ? EPOLLOUT : 0U),
        .data.u64 = wanted.tag,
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

size_t ballast_poller_wait(ballast_poller *poller, ballast_poll_event *events, size_t room,
                           int timeout)
{
    struct epoll_event ready[MAX_EVENTS];
    int count =
        epoll_wait(poller->descriptor, ready, room < MAX_EVENTS ? (int)room : MAX_EVENTS, timeout);
    size_t kept = 0;
    for (int i = 0; i < count; i++) {
        eventfd_t wakes;
        bool failed = ready[i].events & (EPOLLERR | EPOLLHUP);
        if (ready[i].data.u64 == WAKER_TAG)
            eventfd_read(poller->waker, &wakes);
        else
            events[kept++] =
                (ballast_poll_event){ready[i].data.u64, failed || ready[i].events & EPOLLIN,
                                     failed || ready[i].events & EPOLLOUT};
    }
    return kept;
}
