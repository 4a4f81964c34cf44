/* Downloads and a slow disk. This file's fsync() stands in for the C library's. */
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/body/unnamed_file.h"
#include "http/rig.h"

#define KEPT "what was there"
#define NEW                          \
    {                                \
        .status = 200, .body = "new" \
    }

static atomic_bool disk_is_busy;
static atomic_uint syncs;
static atomic_int sync_error;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fsync(int descriptor)
{
    (void)descriptor;
    syncs++;
    AWAIT(!disk_is_busy);
    errno = sync_error;
    return sync_error ? -1 : 0;
}

static ballast_http_request download_over_old_file(void)
{
    ballast_http_request request = request_for("GET", "/");
    request.download = scratch("target");
    write_file(request.download, KEPT, strlen(KEPT));
    return request;
}

static void assert_target(const char *expected)
{
    char *contents = read_file(scratch("target"), NULL);
    ck_assert_pstr_eq(contents, expected);
    free(contents);
    glob_t leftovers;
    ck_assert_int_eq(glob(scratch(".ballast*"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

static void note_ending(const ballast_http_response *response, void *ending)
{
    *(const char **)ending = ending_of(response);
    ballast_http_response_free(response);
}

static bool step_until(rig *test, bool done)
{
    ballast_http_loop_step(test->loop);
    return done;
}

TEST_ROUNDS(a_loop_goes_on_while_a_download_is_synced, 2)
{
    bool cancelled = _i;
    rig *test = rig_serve(1, FAULT_SERVER(NEW), "");
    const char *download_ending = NULL;
    const char *other_ending = NULL;
    ballast_http_request download = download_over_old_file();
    ballast_http_request other = request_for("GET", "/");
    download.user = (void *)&download_ending;
    other.user = (void *)&other_ending;

    disk_is_busy = true;
    ballast_http_id id = ballast_http_start(test->loop, test->client, &download, note_ending, NULL);
    AWAIT(step_until(test, syncs > 0));
    ballast_http_start(test->loop, test->client, &other, note_ending, NULL);
    AWAIT(step_until(test, other_ending));
    ck_assert_str_eq(other_ending, "ok");
    ck_assert_ptr_null(download_ending);

    if (cancelled)
        ballast_http_cancel(test->loop, id);
    disk_is_busy = cancelled;
    ballast_http_loop_run(test->loop);
    ck_assert_pstr_eq(download_ending, cancelled ? "failed cancelled cancelled" : "ok");
    size_t descriptors = open_descriptors();
    disk_is_busy = false;
    AWAIT(!cancelled || open_descriptors() < descriptors); /* the sync's thread has ended */
    assert_target(cancelled ? KEPT : "new");
    rig_close(test);
}

BOTH_WAYS(a_failed_sync_leaves_the_target_as_it_was)
{
    rig *test = rig_serve(_i, FAULT_SERVER(NEW), "");
    ballast_http_request request = download_over_old_file();
    sync_error = EIO;
    ck_assert_ending(rig_send(test, &request), "failed local io");
    sync_error = 0;
    ck_assert_contains(test->response->message, strerror(EIO));
    assert_target(KEPT);
    rig_close(test);
}

BOTH_WAYS(large_files_that_are_dropped_are_closed_in_the_end)
{
    static char large[1 << 20];
    static const char head[] = "HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n";
    memset(large, 'x', sizeof large - 1);
    memcpy(large, head, sizeof head - 1);
    size_t descriptors = open_descriptors();
    rig *test = rig_serve(_i, FAULT_SERVER({.raw = large, .then = THEN_CLOSE}, NEW), "");
    ballast_http_request request = download_over_old_file();
    write_file(request.download, large, sizeof large);
    ck_assert_ending(rig_send(test, &request), "ok");
    assert_target("new");
    rig_close(test);
    AWAIT(open_descriptors() == descriptors);
}

static void die(uint64_t done, uint64_t total, void *user)
{
    (void)done, (void)total, (void)user;
    raise(SIGKILL);
}

BOTH_WAYS(a_killed_process_leaves_no_part)
{
    ballast_http_request request = download_over_old_file();
    request.hooks.progress = die;
    int trial = ballast_unnamed_file(scratch(""), 0600);
    if (trial < 0)
        return; /* on this file system a part must have a name */
    close(trial);

    pid_t child = fork();
    if (child == 0) {
        rig_send(rig_serve(_i, FAULT_SERVER(NEW), ""), &request);
        _exit(1);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    ck_assert_int_eq(WTERMSIG(status), SIGKILL);
    assert_target(KEPT);
}
