/* Real servers, ports and files for tests and benchmarks. A failure here ends the program. */
#ifndef BALLAST_TESTS_PROCESS_H
#define BALLAST_TESTS_PROCESS_H

#include <ballast/clock.h>
#include <sys/types.h>

void insist(bool holds, const char *what);
void *must(void *pointer);

/* Sleeps a moment. Gives up on `what` once 30 s have passed since `start`. */
void keep_waiting(ballast_time start, const char *what);

#define AWAIT(condition)                                     \
    for (ballast_time start_ = ballast_now(); !(condition);) \
    keep_waiting(start_, #condition)

/* A socket on a free port of 127.0.0.1. Until it listens, connections to it are refused. */
int bind_loopback(int *port);

/* The same on 127.0.0.HOST, and on `*port` unless that is 0. */
int bind_loopback_at(int host, int *port);

/* A port that is kept from others until this process ends. A server needs SO_REUSEADDR to take it.
 */
int free_port(void);

bool port_is_open(int port);

/* Starts `arguments`, which ends with NULL, with its output in `log`. It dies with this thread. */
pid_t process_start(const char *const arguments[], const char *log);

/* The same, and waits until it listens on `port`. If it exits first, its log is shown. */
pid_t process_serve(const char *const arguments[], const char *log, int port);

/* Sends that signal and waits for it to end. */
void process_stop(pid_t process, int signal_number);

/* Runs a command to its end, and insists that it succeeds. */
void process_run(const char *const arguments[]);

/* These strings last until the program ends. */
__attribute__((format(printf, 1, 2))) const char *text(const char *format, ...);

/* The path of `name` in a folder of this process's own, which is removed when it exits. */
const char *scratch(const char *name);

void write_file(const char *path, const void *bytes, size_t size);

/* Followed by a 0, and to be freed. NULL if there is no such file. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

size_t open_descriptors(void);

/* Raises the limit, for this process and those that it starts. */
void allow_descriptors(size_t count);

#endif
