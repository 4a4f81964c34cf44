/* Downloads to a file: resuming, starting over, and leaving the target alone on failure. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/nginx.h"

#define V1 "ETag: \"1\"\r\n"
#define OLD_DATE "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n"
#define CUT(about)                                                                              \
    {                                                                                           \
        .raw = "HTTP/1.1 200 OK\r\n" about "Content-Length: 10\r\n\r\n0123", .then = THEN_CLOSE \
    }
#define PART(range, about, bytes)                                                             \
    {                                                                                         \
        .status = 206, .headers = about "Content-Range: bytes " range "\r\n", .body = (bytes) \
    }
#define NEW                                                        \
    {                                                              \
        .status = 200, .headers = "ETag: \"2\"\r\n", .body = "new" \
    }
#define MOVED(to)                                        \
    {                                                    \
        .status = 302, .headers = "Location: " to "\r\n" \
    }
#define KEPT "what was there"

/* clang-format off */
static const struct {
    fault_step script[FAULT_SCRIPT_MAX];
    const char *ending, *file;
    const char *last_asked; /* part of the last request, or NULL if that has no Range */
} downloads[] = {
    {{CUT(V1), PART("4-9/10", V1, "456789")}, "ok", "0123456789", "bytes=4-\r\nIf-Range: \"1\""},
    {{CUT(V1), {.status = 503, .body = "busy"}, PART("4-6/10", "", "456"), PART("7-9/*", "", "789")},
     "ok", "0123456789", "bytes=7-\r\nIf-Range: \"1\""},
    {{CUT(OLD_DATE), PART("4-9/10", "", "456789")}, "ok", "0123456789", "bytes=4-\r\nIf-Range: Sun"},
    {{CUT(V1), NEW}, "ok", "new", "bytes=4-"},
    {{CUT(V1), PART("4-9/10", "ETag: \"2\"\r\n", "xxxxxx"), NEW}, "ok", "new", NULL},
    {{CUT(V1), {.status = 416}, NEW}, "ok", "new", NULL},
    {{CUT(""), NEW}, "ok", "new", NULL},
    {{CUT("ETag: W/\"1\"\r\n" OLD_DATE), NEW}, "ok", "new", NULL},
    {{CUT(OLD_DATE "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"), NEW}, "ok", "new", NULL},
    {{{.raw = "HTTP/1.1 200 OK\r\n" V1 "Transfer-Encoding: chunked\r\n\r\n4\r\n0123\r\n", .then = THEN_CLOSE},
      PART("4-6/*", V1, "456"), NEW}, "ok", "new", NULL},
    {{MOVED("/v1"), CUT(V1), MOVED("/v2"), NEW}, "ok", "new", NULL},
    {{MOVED("/v1?signed=a"), CUT(V1), MOVED("/v1?signed=b"), PART("4-9/10", V1, "456789")}, "ok", "0123456789", "GET /v1?signed=a "},
    {{MOVED("/v1?signed=a"), CUT(V1), MOVED("/v1?signed=b"), {.status = 503}, MOVED("/v1?signed=c"), PART("4-9/10", V1, "456789")},
     "ok", "0123456789", "GET /v1?signed=a "},
    {{MOVED("/v1?signed=a"), CUT(V1), MOVED("/v1?signed=b"), {.status = 200, .body = "expired"}, NEW}, "ok", "new", NULL},
    {{{.status = 200}}, "ok", "", NULL},

    {{CUT(V1), PART("3-9/10", V1, "3456789")}, "failed broken protocol", KEPT, "bytes=4-"},
    {{CUT(V1), PART("4-10/11", V1, "456789x")}, "failed broken protocol", KEPT, "bytes=4-"},
    {{CUT(V1), PART("4-9/10", V1, "456789xx")}, "failed broken protocol", KEPT, "bytes=4-"},
    {{CUT(V1), PART("four", V1, "456789")}, "failed broken protocol", KEPT, "bytes=4-"},
    {{PART("0-3/10", V1, "0123")}, "failed broken protocol", KEPT, NULL},
    {{CUT(V1), {.status = 404}}, "failed rejected status", KEPT, "bytes=4-"},
    {{CUT("")}, "failed retries_exhausted connection_lost", KEPT, NULL},
    {{{.status = 304}}, "ok", KEPT, NULL},
};
/* clang-format on */

static void assert_file(const char *path, const char *expected)
{
    char *contents = read_file(path, NULL);
    ck_assert_pstr_eq(contents, expected);
    free(contents);
    glob_t leftovers;
    ck_assert_int_eq(glob(scratch(".ballast*"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

static const ballast_http_response *download(rig *test, const char *url, const char *path)
{
    ballast_http_request request = request_for("GET", url);
    request.download = path;
    return rig_send(test, &request);
}

BOTH_WAYS_EACH(the_target_is_whole_or_as_it_was, downloads)
{
    const char *target = scratch("target");
    write_file(target, KEPT, strlen(KEPT));
    rig *test = rig_serve(_i, fault_server_start(downloads[ROW].script), "");
    const ballast_http_response *response = download(test, "/", target);
    ck_assert_ending(response, downloads[ROW].ending);
    assert_file(target, downloads[ROW].file);
    if (response->result.reason == BALLAST_REASON_BROKEN)
        ck_assert_contains(response->message, "Content-Range");
    ck_assert_int_ne(response->reply.status, 206);

    const char *last = head_of(test, fault_server_count(test->server) - 1);
    if (downloads[ROW].last_asked)
        ck_assert_contains(last, downloads[ROW].last_asked);
    else
        ck_assert_ptr_null(strstr(last, "Range"));
    ck_assert_ptr_null(strstr(last, "Accept-Encoding"));
    rig_close(test);
}

/* Two files with one ETag. The first is cut, and is then no longer the latest. */
static fault_step serve_versions(const fault_request *request, int socket, void *old_one_lapses)
{
    (void)socket;
    bool rest = fault_request_header(request, "Range");
    if (strstr(request->head, "GET /latest "))
        return request->index == 0 ? (fault_step)MOVED("/get?v=1") : (fault_step)MOVED("/get?v=2");
    if (strstr(request->head, "GET /get?v=2 "))
        return rest ? (fault_step)PART("4-9/10", V1, "efghij")
                    : (fault_step){.status = 200, .headers = V1, .body = "abcdefghij"};
    if (!rest)
        return (fault_step)CUT(V1);
    return *(bool *)old_one_lapses ? (fault_step){.status = 403}
                                   : (fault_step)PART("4-9/10", V1, "456789");
}

TEST_ROUNDS(a_redirect_whose_query_changes_never_splices_two_files, 4)
{
    bool lapses = ROW;
    rig *test = rig_serve(_i, fault_server_start_with(serve_versions, &lapses), "max_retries=1");
    ck_assert_ending(download(test, "/latest", scratch("target")), "ok");
    assert_file(scratch("target"), lapses ? "abcdefghij" : "0123456789");
    rig_close(test);
}

BOTH_WAYS(the_callers_own_range_reaches_another_origin)
{
    fault_server *other = FAULT_SERVER(PART("4-6/10", V1, "456"));
    const char *location = text("Location: %s\r\n", fault_server_url(other));
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 302, .headers = location}), "redirects=any");
    ballast_http_request request = request_for("GET", "/");
    request.headers = HEADERS("Range: bytes=4-6");
    request.download = scratch("target");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(fault_server_request(other, 0)->head, "Range: bytes=4-6");
    assert_file(request.download, "456");
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(a_fallback_never_replaces_the_target)
{
    const char *target = scratch("target");
    write_file(target, KEPT, strlen(KEPT));
    rig *test = rig_serve(_i, FAULT_SERVER(CUT("")), "fallback_body=spare");
    ck_assert_str_eq(download(test, "/", target)->reply.body, "spare");
    assert_file(target, KEPT);
    rig_close(test);
}

BOTH_WAYS(a_link_stays_a_link_and_the_mode_is_kept)
{
    write_file(scratch("real"), KEPT, strlen(KEPT));
    ck_assert(chmod(scratch("real"), 0640) == 0 && symlink("real", scratch("link")) == 0);
    rig *test = rig_serve(_i, FAULT_SERVER(CUT(""), NEW), "");
    ck_assert_uint_eq(download(test, "/", scratch("link"))->streamed, 3);
    assert_file(scratch("real"), "new");
    struct stat status;
    ck_assert(stat(scratch("real"), &status) == 0 && (status.st_mode & 0777) == 0640);
    rig_close(test);
}

BOTH_WAYS(a_descriptor_is_written_at_its_place_and_other_paths_in_proc_are_files)
{
    const char *target = scratch("target");
    int file = open(target, O_WRONLY | O_CREAT, 0600);
    rig *test = rig_serve(_i, FAULT_SERVER(NEW), "");
    ck_assert_ending(download(test, "/", text("/dev/fd/%d", file)), "ok");
    ck_assert(write(file, "er", 2) == 2 && close(file) == 0);
    assert_file(target, "newer");
    ck_assert_ending(download(test, "/", text("/proc/self/root%s", target)), "ok");
    assert_file(target, "new");
    rig_close(test);
}

BOTH_WAYS(a_target_that_cannot_be_written_is_found_before_sending)
{
    rig *test = rig_serve(_i, FAULT_SERVER(NEW), "");
    ck_assert_ending(download(test, "/", scratch("no/such/folder")), "failed local io");
    ck_assert_ending(download(test, "/", scratch("")), "failed local io");
    ck_assert_contains(test->response->message, "Is a directory");
    ck_assert_int_eq(symlink("nothing", scratch("link")), 0);
    ck_assert_contains(download(test, "/", scratch("link"))->message, "a link to nothing");
    ck_assert_uint_eq(fault_server_count(test->server), 0);
    rig_close(test);
}

static char large[3000000];

static fault_step large_reply(void)
{
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (char)(i % 253);
    return (fault_step){.status = 200, .body = large, .body_size = sizeof large};
}

BOTH_WAYS(a_full_disk_leaves_the_target_as_it_was)
{
    const char *target = scratch("target");
    write_file(target, KEPT, strlen(KEPT));
    rig *test = rig_serve(_i, FAULT_SERVER(large_reply()), "");
    ck_assert_ending(download(test, "/", "/dev/full"), "failed local io");
    ck_assert_contains(test->response->message, "No space left on device");

    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof large / 2, sizeof large / 2});
    ck_assert_ending(download(test, "/", target), "failed local io");
    assert_file(target, KEPT);
    rig_close(test);
}

typedef struct dribble {
    size_t step;
    bool obeys_range;
} dribble;

/* Each reply gets a step further than the last. */
static fault_step serve_a_little_more(const fault_request *request, int socket, void *user)
{
    const dribble *how = user;
    size_t total = 8 * how->step;
    size_t end = (request->index + 1) * how->step;
    size_t start = how->obeys_range ? end - how->step : 0;
    const char *head = text(
        "HTTP/1.1 %d OK\r\n" V1 "Content-Length: %zu\r\n%s\r\n", start ? 206 : 200, total - start,
        start ? text("Content-Range: bytes %zu-%zu/%zu\r\n", start, total - 1, total) : "");
    fault_send(socket, head, strlen(head));
    fault_send(socket, large + start, end - start);
    return (fault_step){.then = THEN_CLOSE};
}

static const struct {
    dribble how;
    const char *ending;
    unsigned attempts;
} advances[] = {
    {{65536, true}, "ok", 8},
    {{65535, true}, "failed retries_exhausted connection_lost", 3},
    {{65536, false}, "failed retries_exhausted connection_lost", 3},
};

BOTH_WAYS_EACH(a_resume_that_gets_well_further_costs_no_retry, advances)
{
    dribble how = advances[ROW].how;
    rig *test = rig_serve(_i, fault_server_start_with(serve_a_little_more, &how), "max_retries=2");
    ck_assert_ending(download(test, "/", scratch("target")), advances[ROW].ending);
    ck_assert_uint_eq(test->response->result.attempts, advances[ROW].attempts);
    rig_close(test);
}

typedef struct drain {
    int pipe;
    size_t limit, matched;
} drain;

static void *read_slowly(void *user)
{
    drain *self = user;
    char block[5000];
    for (ssize_t got;
         self->matched < self->limit && (got = read(self->pipe, block, sizeof block)) > 0;)
        self->matched +=
            memcmp(block, large + self->matched, got) == 0 ? (size_t)got : sizeof large;
    close(self->pipe);
    return NULL;
}

static const struct {
    size_t limit;
    const char *ending;
} readers[] = {{sizeof large, "ok"}, {1, "failed local io"}};

BOTH_WAYS_EACH(a_pipe_is_streamed_to_and_its_closing_is_an_error, readers)
{
    rig *test = rig_serve(_i, FAULT_SERVER(large_reply()), "max_response=1KiB");
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    drain reader = {ends[0], readers[ROW].limit, 0};
    pthread_t thread;
    pthread_create(&thread, NULL, read_slowly, &reader);
    ck_assert_ending(download(test, "/", text("/dev/fd/%d", ends[1])), readers[ROW].ending);
    close(ends[1]);
    pthread_join(thread, NULL);
    ck_assert(ROW > 0 || reader.matched == sizeof large);
    rig_close(test);
}

BOTH_WAYS(a_stream_that_has_had_bytes_is_not_retried)
{
    rig *test = rig_serve(_i, FAULT_SERVER(CUT(V1), NEW), "");
    ck_assert_ending(download(test, "/", "/dev/null"), "failed not_repeatable connection_lost");
    rig_close(test);
}

enum {
    BIG = 64 << 20
};

typedef struct saboteur {
    nginx server;
    uint64_t cuts, done;
} saboteur;

static void cut_at_each_quarter(uint64_t done, uint64_t total, void *user)
{
    saboteur *self = user;
    insist(total == BIG && done > self->done, "progress that only goes on");
    self->done = done;
    if (self->cuts < 3 && done > (self->cuts + 1) * (BIG / 4)) {
        self->cuts++;
        nginx_stop(&self->server);
        nginx_restart(&self->server);
    }
}

BOTH_WAYS(a_download_from_nginx_that_is_cut_three_times_arrives_whole)
{
    process_run((const char *const[]){"sh", "-c", "head -c \"$1\" /dev/urandom >\"$0\"",
                                      scratch("source"), text("%d", BIG), NULL});
    saboteur cutter = {nginx_start((nginx_options){.server = "sendfile on;"}), 0, 0};
    rig *test = rig_open(_i, cutter.server.url, "max_response=1KiB");
    ballast_http_request request = request_for("GET", "/source");
    request.download = scratch("target");
    request.hooks.progress = cut_at_each_quarter;
    request.user = &cutter;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_uint_ge(test->response->result.attempts, 3); /* the last cut may come too late */
    process_run((const char *const[]){"cmp", scratch("source"), request.download, NULL});
    rig_close(test);
    nginx_stop(&cutter.server);
}
