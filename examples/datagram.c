/*
 * Guards a protocol that is not HTTP: asking for a price over a datagram socket. Each attempt keeps
 * to its deadline, and the last known price is the fallback. The price service is a thread here. It
 * loses one request, and later stops answering.
 */
#include <ballast/ballast.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct message {
    int id;
    int cents;
} message;

static void *serve_prices(void *socket)
{
    int fd = *(int *)socket;
    bool lost_one = false;
    message request;
    while (recv(fd, &request, sizeof request, 0) == sizeof request && request.id < 3) {
        request.cents = 1200 + 50 * request.id;
        if (request.id == 2 && !lost_one)
            lost_one = true;
        else
            send(fd, &request, sizeof request, 0);
    }
    return NULL;
}

typedef struct lookup {
    int fd;
    int id;
    int cents; /* the last known price, or 0 */
} lookup;

static ballast_verdict ask_price(ballast_attempt *attempt, void *user)
{
    lookup *self = user;
    message packet = {.id = self->id};
    if (send(self->fd, &packet, sizeof packet, 0) < 0) {
        attempt->code = errno;
        return errno == ENOBUFS || errno == ENOMEM ? BALLAST_LOCAL : BALLAST_TRANSIENT;
    }
    /* This only reads. A write would now set attempt->repeatable = false. */

    ballast_verdict verdict;
    while ((verdict = ballast_attempt_wait(attempt, self->fd, POLLIN, BALLAST_OFF)) ==
           BALLAST_SUCCESS) {
        if (recv(self->fd, &packet, sizeof packet, 0) != sizeof packet) {
            attempt->cause = BALLAST_CAUSE_PROTOCOL;
            return BALLAST_BROKEN;
        }
        if (packet.id == self->id) { /* not a late reply to an earlier call */
            self->cents = packet.cents;
            return BALLAST_SUCCESS;
        }
    }
    return verdict;
}

static bool use_last_price(const ballast_result *result, void *user)
{
    (void)result;
    return ((lookup *)user)->cents != 0;
}

static void show_price(ballast_guard *prices, lookup *self)
{
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.deadline = ballast_now() + 800 * BALLAST_MILLISECOND; /* all that our caller has */
    options.fallback = use_last_price;
    options.fallback_user = self;

    ballast_result result;
    ballast_guard_run(prices, ask_price, self, &options, &result);
    printf("call %d: %s", self->id, ballast_outcome_name(result.outcome));
    if (result.outcome != BALLAST_OK)
        printf(" (%s, %s)", ballast_reason_name(result.reason), ballast_cause_name(result.cause));
    if (result.outcome != BALLAST_FAILED)
        printf(", %d cents", self->cents);
    printf(", attempts: %u\n", result.attempts);
}

int main(void)
{
    int sockets[2];
    pthread_t service;
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) != 0 ||
        pthread_create(&service, NULL, serve_prices, &sockets[1]) != 0) {
        fputs("could not start the price service\n", stderr);
        return 1;
    }

    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_INTERACTIVE);
    ballast_error error;
    ballast_guard *prices = ballast_guard_new("prices", &policy, &error);
    if (!prices) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    lookup state = {.fd = sockets[0]};
    for (state.id = 1; state.id <= 3; state.id++)
        show_price(prices, &state);

    pthread_join(service, NULL);
    close(sockets[0]);
    close(sockets[1]);
    ballast_guard_free(prices);
    return 0;
}
