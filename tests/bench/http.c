/*
 * usage: http NAME COUNT IN_FLIGHT URL [PROXY]. Prints the nanoseconds of CPU that one GET takes,
 * here and in the process whose id is PROXY.
 */
#include <ballast/curl.h>
#include <ballast/http_loop.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

static char *url;
static pid_t proxy;
static long in_flight, warm_up, count, ended;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static double cpu_time_of(pid_t process)
{
    clockid_t clock;
    struct timespec used;
    require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static double cpu_time(void)
{
    return cpu_time_of(0) + (proxy ? cpu_time_of(proxy) : 0);
}

static void report(double nanoseconds)
{
    printf("%f\n", nanoseconds / (double)count);
    exit(EXIT_SUCCESS);
}

/* Only the steady state is timed: neither opening the connections nor draining them. */
static void note_end(bool ok)
{
    static double began;
    require(ok);
    if (++ended == warm_up)
        began = cpu_time();
    if (ended == warm_up + count)
        report(cpu_time() - began);
}

/* Ballast. */

static ballast_http *client;
static ballast_http_loop *loop;

static void open_client(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    if (in_flight > 1000) /* on a busy machine, so many take a while to connect */
        policy.connect_timeout = policy.attempt_timeout = policy.total_timeout;
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    client = ballast_http_new(ballast_guard_new("bench", &policy, NULL), &options, NULL);
    loop = ballast_http_loop_new(NULL);
    require(client && loop);
}

static void take(const ballast_http_response *response)
{
    note_end(response->reply.status == 200 && response->result.attempts == 1);
    ballast_http_response_free(response);
}

static void start_next(const ballast_http_response *response, void *user)
{
    (void)user;
    take(response);
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/");
    require(ballast_http_start(loop, client, &request, start_next, NULL));
}

/* A client opens connections only as it needs them, so each is held until all are open. */
static ballast_http_id *holders;
static long held;

static ballast_flow hold(const ballast_http_reply *head, const void *bytes, size_t size, void *user)
{
    (void)head, (void)bytes, (void)size, (void)user;
    if (++held < in_flight)
        return BALLAST_FLOW_PAUSE;
    for (long i = 0; held == in_flight && i < in_flight; i++)
        ballast_http_resume(loop, holders[i]);
    return BALLAST_FLOW_OK;
}

static void start_holder(long index)
{
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/");
    request.sink.write = hold;
    holders[index] = ballast_http_start(loop, client, &request, start_next, NULL);
    require(holders[index] != 0);
}

static void run_ballast(bool blocking)
{
    open_client();
    holders = calloc((size_t)in_flight, sizeof *holders);
    require(holders != NULL);
    for (long i = 0; blocking && i < warm_up + count; i++)
        take(ballast_http_get(client, "/"));
    for (long i = 0; i < in_flight; i++)
        start_holder(i);
    ballast_http_loop_run(loop);
}

/* The command, which $BALLAST names. */

static double cpu_time_of_children(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e9 +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e3;
}

static double time_fetch(long calls)
{
    char repeat[32];
    snprintf(repeat, sizeof repeat, "--repeat=%ld", calls);
    char *command[] = {getenv("BALLAST"), (char[]){"fetch"}, repeat, url, NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    double before = cpu_time_of_children();
    pid_t child = 0;
    int status = -1;
    require(command[0] && posix_spawn(&child, command[0], &quiet, NULL, command, environ) == 0);
    require(waitpid(child, &status, 0) == child && status == 0);
    posix_spawn_file_actions_destroy(&quiet);
    return cpu_time_of_children() - before;
}

/* Here too, starting and warming up are left out. */
static void run_fetch(void)
{
    double to_start = time_fetch(warm_up);
    report(time_fetch(warm_up + count) - to_start);
}

/* Bare libcurl at its cheapest: options set once, and the reply thrown away. */

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static size_t discard(char *bytes, size_t size, size_t items, void *user)
{
    (void)bytes, (void)user;
    return size * items;
}

static CURL *new_easy(void)
{
    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
    return easy;
}

static void note_transfer(CURL *easy, CURLcode code)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    note_end(code == CURLE_OK && status == 200);
}

static void run_easy(void)
{
    CURL *easy = new_easy();
    for (long i = 0; i < warm_up + count; i++)
        note_transfer(easy, curl_easy_perform(easy));
}

/* The same handle, guarded. */
static void run_perform(bool gives_callback)
{
    ballast_guard *guard = ballast_guard_new("bench", NULL, NULL);
    ballast_curl_options options;
    ballast_curl_options_init(&options);
    options.write = discard;
    CURL *easy = new_easy();
    for (long i = 0; i < warm_up + count; i++)
        note_transfer(easy,
                      ballast_curl_perform(guard, easy, gives_callback ? &options : NULL, NULL));
}

static CURLM *multi;
static int poller;
static long timeout = -1;

static int on_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *known)
{
    (void)easy, (void)user;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0U) |
                                          (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
                                .data.fd = socket};
    int change = known ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    epoll_ctl(poller, what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : change, socket, &event);
    if (!known)
        curl_multi_assign(multi, socket, multi);
    return 0;
}

static int on_timer(CURLM *unused, long milliseconds, void *user)
{
    (void)unused, (void)user;
    timeout = milliseconds;
    return 0;
}

static void turn_multi(void)
{
    int left = 0;
    struct epoll_event events[256];
    int ready = epoll_wait(poller, events, 256, (int)timeout);
    for (int i = 0; i < ready; i++)
        curl_multi_socket_action(multi, events[i].data.fd,
                                 events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : CURL_CSELECT_IN,
                                 &left);
    if (ready == 0 || timeout == 0)
        curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, &left);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        CURL *easy = message->easy_handle;
        note_transfer(easy, message->data.result);
        curl_multi_remove_handle(multi, easy);
        curl_multi_add_handle(multi, easy);
    }
}

static void run_multi(void)
{
    multi = curl_multi_init();
    poller = epoll_create1(EPOLL_CLOEXEC);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);
    for (long i = 0; i < in_flight; i++)
        curl_multi_add_handle(multi, new_easy());
    while (ended < warm_up + count)
        turn_multi();
}

int main(int argc, char **argv)
{
    require(argc == 5 || argc == 6);
    count = strtol(argv[2], NULL, 10);
    in_flight = strtol(argv[3], NULL, 10);
    url = argv[4];
    proxy = argc == 6 ? (pid_t)strtol(argv[5], NULL, 10) : 0;
    warm_up = 200 + 2 * in_flight;
    if (strcmp(argv[1], "curl_easy") == 0)
        run_easy();
    else if (strcmp(argv[1], "perform") == 0 || strcmp(argv[1], "perform_with_write") == 0)
        run_perform(strcmp(argv[1], "perform") != 0);
    else if (strcmp(argv[1], "curl_multi") == 0)
        run_multi();
    else if (strcmp(argv[1], "fetch") == 0)
        run_fetch();
    else
        run_ballast(strcmp(argv[1], "blocking") == 0);
    return EXIT_FAILURE;
}
