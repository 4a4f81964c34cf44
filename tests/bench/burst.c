/*
 * Calls that a new client with default settings starts all at once, at nginx over TLS, beside bare
 * libcurl. Then what trusting the system's authorities costs in such a burst.
 */
#define _GNU_SOURCE /* wait4, MAP_ANONYMOUS */
#include <ballast/http_loop.h>
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "support/nginx.h"

enum {
    MOST_CALLS = 2000,
    TARGET_RATIO = 2,
    RUNS = 3
};

static const char order[] = "order=1";

typedef struct burst {
    void (*run)(void);
    size_t calls;
    bool posts;          /* over HTTP/2; otherwise GETs over HTTP/1.1 */
    const char *ca_file; /* NULL for those that the environment names */
} burst;

typedef struct figures {
    atomic_size_t ok;
    atomic_flag failed;
    char first_failure[200];
    double seconds, cpu_seconds, mebibytes;
    long handshakes;
    size_t arrived, arrived_twice;
} figures;

/* The burst that this process makes, and memory that its parent reads. */
static burst plan;
static figures *measured;
static const char *urls[MOST_CALLS];

static void note(bool ok, const char *failure)
{
    if (ok)
        measured->ok++;
    else if (!atomic_flag_test_and_set(&measured->failed))
        snprintf(measured->first_failure, sizeof measured->first_failure, "%s", failure);
}

static pthread_barrier_t start_line;

/* A thread for each call, which is given its URL. */
static void in_threads(void *(*call)(void *url))
{
    static pthread_t threads[MOST_CALLS];
    pthread_barrier_init(&start_line, NULL, (unsigned)plan.calls);
    for (size_t i = 0; i < plan.calls; i++)
        insist(pthread_create(&threads[i], NULL, call, (void *)urls[i]) == 0, "a thread");
    for (size_t i = 0; i < plan.calls; i++)
        pthread_join(threads[i], NULL);
}

/* Ballast. */

static ballast_http *client;

static void open_client(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.ca_file = plan.ca_file;
    client =
        must(ballast_http_new(must(ballast_guard_new("burst", &policy, NULL)), &options, NULL));
}

static ballast_http_request request_for(const char *url)
{
    ballast_http_request request;
    ballast_http_request_init(&request, plan.posts ? "POST" : "GET", url);
    if (plan.posts) {
        request.body = order;
        request.body_size = strlen(order);
    }
    return request;
}

static void take(const ballast_http_response *response, void *user)
{
    (void)user;
    note(response->result.outcome == BALLAST_OK, response->message);
    ballast_http_response_free(response);
}

static void ballast_in_a_loop(void)
{
    open_client();
    ballast_http_loop *loop = must(ballast_http_loop_new(NULL));
    for (size_t i = 0; i < plan.calls; i++) {
        ballast_http_request request = request_for(urls[i]);
        insist(ballast_http_start(loop, client, &request, take, NULL), "a call");
    }
    ballast_http_loop_run(loop);
}

static void *send_one(void *url)
{
    ballast_http_request request = request_for(url);
    pthread_barrier_wait(&start_line);
    take(ballast_http_send(client, &request), NULL);
    return NULL;
}

static void ballast_in_threads(void)
{
    open_client();
    in_threads(send_one);
}

/* Bare libcurl. Its timeout is only there to end a hang. */

static CURL *new_easy(const char *url)
{
    CURL *easy = must(curl_easy_init());
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_CAINFO, plan.ca_file);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, 120L);
    if (plan.posts)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, order);
    return easy;
}

static void libcurl_in_a_multi(void)
{
    CURLM *multi = must(curl_multi_init());
    for (size_t i = 0; i < plan.calls; i++)
        curl_multi_add_handle(multi, new_easy(urls[i]));
    int left = 0;
    while (curl_multi_perform(multi, &left) == CURLM_OK && left > 0)
        curl_multi_poll(multi, NULL, 0, 1000, NULL);
    for (const CURLMsg *ended; (ended = curl_multi_info_read(multi, &left));)
        note(ended->data.result == CURLE_OK, curl_easy_strerror(ended->data.result));
}

static void *perform_one(void *url)
{
    CURL *easy = new_easy(url);
    pthread_barrier_wait(&start_line);
    CURLcode code = curl_easy_perform(easy);
    note(code == CURLE_OK, curl_easy_strerror(code));
    curl_easy_cleanup(easy);
    return NULL;
}

static void libcurl_in_threads(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    in_threads(perform_one);
}

/* What nginx saw. */

static long connections_accepted(int status_port)
{
    const char *path = scratch("status");
    process_run((const char *const[]){must(getenv("BALLAST")), "fetch", "-o", path,
                                      text("http://127.0.0.1:%d", status_port), NULL});
    char *status = must(read_file(path, NULL));
    long count = strtol((char *)must(strstr(status, "requests")) + strlen("requests"), NULL, 10);
    free(status);
    return count;
}

static void count_arrivals(const char *log)
{
    unsigned times[MOST_CALLS] = {0};
    FILE *file = must(fopen(log, "r"));
    for (char line[64]; fgets(line, sizeof line, file);) {
        if (line[0] != '/')
            continue; /* a connection that ended before it had carried a request */
        char *protocol = NULL;
        size_t call = strtoul(line + 1, &protocol, 10);
        insist(call < plan.calls &&
                   strcmp(protocol, plan.posts ? " HTTP/2.0\n" : " HTTP/1.1\n") == 0,
               "requests in the protocol that was meant");
        measured->arrived += ++times[call] == 1;
        measured->arrived_twice += times[call] == 2;
    }
    fclose(file);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void run_in_a_child(const char *url)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < plan.calls; i++)
            urls[i] = text("%s/%zu", url, i);
        ballast_time start = ballast_now();
        plan.run();
        measured->seconds = (double)(ballast_now() - start) / BALLAST_SECOND;
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    struct rusage usage = {0};
    insist(wait4(child, &status, 0, &usage) == child && status == 0, "a burst that ends");
    measured->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    measured->mebibytes = (double)usage.ru_maxrss / 1024;
}

/* Each burst has a new process and a new nginx. */
static const figures *measure(burst what)
{
    plan = what;
    measured =
        mmap(NULL, sizeof *measured, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    insist(measured != MAP_FAILED, "shared memory");
    int status_port = free_port();
    const char *log = scratch(text("arrivals-%d", status_port));
    nginx server = nginx_start((nginx_options){
        .http = text("log_format arrival '$request_uri $server_protocol'; "
                     "server { listen 127.0.0.1:%d; stub_status; }",
                     status_port),
        /* It answers without waiting for the body, which is the harder case for a client. */
        .server = text("access_log %s arrival; return 200;", log),
        .certificate = "server",
        .without_http2 = !plan.posts});
    long before = connections_accepted(status_port);
    run_in_a_child(server.url);
    measured->handshakes = connections_accepted(status_port) - before - 1; /* less the asking */
    nginx_stop(&server);
    count_arrivals(log);
    return measured;
}

/* The two comparisons. */

static const char *verdict(bool met)
{
    return met ? "met" : "MISSED";
}

static void print_row(const char *name, const figures *got)
{
    printf("  %-24s %4zu ok in %5.2f s, %4ld handshakes, %5.2f s of CPU, %5.1f MiB; "
           "%4zu arrived, %zu twice\n",
           name, got->ok, got->seconds, got->handshakes, got->cpu_seconds, got->mebibytes,
           got->arrived, got->arrived_twice);
    if (got->first_failure[0])
        printf("    the first failure: %s\n", got->first_failure);
}

static void compare_with_libcurl(size_t calls, bool posts)
{
    static const struct {
        const char *name;
        void (*run)(void);
        bool has_target;
    } ways[] = {
        {"Ballast, one loop", ballast_in_a_loop, true},
        {"libcurl, one multi", libcurl_in_a_multi, false},
        {"Ballast, a thread each", ballast_in_threads, true},
        {"libcurl, a thread each", libcurl_in_threads, false},
    };
    printf("%zu %s at once\n", calls, posts ? "POSTs over HTTP/2" : "GETs over HTTP/1.1");
    bool met = true;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const figures *got = measure((burst){ways[i].run, calls, posts, scratch("ca.pem")});
        print_row(ways[i].name, got);
        if (ways[i].has_target)
            met &= got->ok == calls && got->arrived == calls && !(posts && got->arrived_twice);
    }
    printf("  target, all ok%s: %s\n", posts ? " and none twice" : "", verdict(met));
}

static int by_cpu(const void *left, const void *right)
{
    double a = (*(const figures *const *)left)->cpu_seconds;
    double b = (*(const figures *const *)right)->cpu_seconds;
    return (a > b) - (a < b);
}

/* The middle run by CPU, unless one lost a call. */
static const figures *typical(burst what, size_t runs)
{
    const figures *all[RUNS];
    for (size_t i = 0; i < runs; i++) {
        all[i] = measure(what);
        if (all[i]->ok < what.calls)
            return all[i];
    }
    qsort((void *)all, runs, sizeof(const figures *), by_cpu);
    return all[runs / 2];
}

static void trust_the_system_and_the_test_authority(void)
{
    const char *system_bundle = curl_version_info(CURLVERSION_NOW)->cainfo;
    insist(system_bundle != NULL, "a libcurl that knows the system's authorities");
    process_run((const char *const[]){"sh", "-c", "cat \"$0\" \"$1\" >\"$2\"", system_bundle,
                                      scratch("ca.pem"), scratch("bundle.pem"), NULL});
    setenv("SSL_CERT_FILE", scratch("bundle.pem"), 1);
}

static void compare_authorities(size_t calls, size_t runs)
{
    printf("%zu threads that each make one GET\n", calls);
    const figures *one =
        typical((burst){ballast_in_threads, calls, false, scratch("ca.pem")}, runs);
    print_row("one authority", one);
    trust_the_system_and_the_test_authority();
    const figures *all = typical((burst){ballast_in_threads, calls, false, NULL}, runs);
    print_row("the system's and one", all);
    double cpu = all->cpu_seconds / one->cpu_seconds;
    double memory = all->mebibytes / one->mebibytes;
    printf("  %.2f times the CPU and %.2f times the memory; target, all ok and at most %d: %s\n",
           cpu, memory, TARGET_RATIO,
           verdict(one->ok == calls && all->ok == calls && cpu <= TARGET_RATIO &&
                   memory <= TARGET_RATIO));
}

int main(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    size_t calls = quick ? MOST_CALLS / 20 : MOST_CALLS;
    allow_descriptors(8 * calls + 1024);
    unsetenv("CURL_CA_BUNDLE");
    unsetenv("SSL_CERT_FILE");
    unsetenv("SSL_CERT_DIR");
    make_rsa_certificate("ca", NULL, NULL);
    make_rsa_certificate("server", "ca", "IP:127.0.0.1");

    compare_with_libcurl(calls, false);
    compare_with_libcurl(calls, true);
    compare_authorities(calls / 10, quick ? 1 : RUNS);
    return 0;
}
