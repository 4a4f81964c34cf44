#include "support/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void insist(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot go on without %s (%s)\n", what, strerror(errno));
        exit(EXIT_FAILURE);
    }
}

void *must(void *pointer)
{
    insist(pointer != NULL, "memory or a file");
    return pointer;
}

void keep_waiting(ballast_time start, const char *what)
{
    ballast_time now = ballast_now();
    insist(now - start < 30 * BALLAST_SECOND, what);
    ballast_sleep_until(now + BALLAST_MILLISECOND / 4 + (now - start) / 16, NULL);
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int bind_loopback(int *port)
{
    *port = 0;
    return bind_loopback_at(1, port);
}

int bind_loopback_at(int host, int *port)
{
    struct sockaddr_in address = loopback(*port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + (uint32_t)host);
    socklen_t size = sizeof address;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){*port != 0}, sizeof(int));
    insist(bind(descriptor, (struct sockaddr *)&address, size) == 0 &&
               getsockname(descriptor, (struct sockaddr *)&address, &size) == 0,
           "a port");
    *port = ntohs(address.sin_port);
    return descriptor;
}

int free_port(void)
{
    int port = 0;
    setsockopt(bind_loopback(&port), SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return port;
}

bool port_is_open(int port)
{
    struct sockaddr_in address = loopback(port);
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool open = connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0;
    close(descriptor);
    return open;
}

pid_t process_start(const char *const arguments[], const char *log)
{
    pid_t child = fork();
    insist(child >= 0, "a process");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        int output = open(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execvp(arguments[0], (char *const *)arguments);
        perror(arguments[0]);
        _exit(127);
    }
    return child;
}

static void give_up_on(const char *program, const char *log)
{
    char *said = read_file(log, NULL);
    fprintf(stderr, "%s said: %s\n", program, said ? said : "");
    free(said);
    insist(false, program);
}

pid_t process_serve(const char *const arguments[], const char *log, int port)
{
    pid_t child = process_start(arguments, log);
    for (ballast_time start = ballast_now(); !port_is_open(port); keep_waiting(start, arguments[0]))
        if (waitpid(child, NULL, WNOHANG) == child)
            give_up_on(arguments[0], log);
    return child;
}

void process_stop(pid_t process, int signal_number)
{
    kill(process, signal_number);
    waitpid(process, NULL, 0);
}

void process_run(const char *const arguments[])
{
    int status = -1;
    const char *log = scratch("command.log");
    waitpid(process_start(arguments, log), &status, 0);
    if (status != 0)
        give_up_on(arguments[0], log);
}

const char *text(const char *format, ...)
{
    static char room[1 << 20];
    static atomic_size_t used;
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    size_t start = atomic_fetch_add(&used, size);
    insist(start + size <= sizeof room, "room for more text");
    va_start(values, format);
    vsnprintf(room + start, size, format, values);
    va_end(values);
    return room + start;
}

static char folder[32];
static pid_t folder_owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    if (folder_owner == getpid())
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch(const char *name)
{
    if (!folder_owner) {
        snprintf(folder, sizeof folder, "/tmp/ballast-test-XXXXXX");
        must(mkdtemp(folder));
        folder_owner = getpid();
        atexit(remove_folder);
    }
    return text("%s/%s", folder, name);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = must(fopen(path, "w"));
    fwrite(bytes, 1, size, file);
    insist(fclose(file) == 0, path);
}

char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    char *bytes = NULL;
    size_t length = 0;
    FILE *copy = must(open_memstream(&bytes, &length));
    char block[16384];
    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, got, copy);
    fclose(copy);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

size_t open_descriptors(void)
{
    DIR *listing = must(opendir("/proc/self/fd"));
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

void allow_descriptors(size_t count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = count;
    insist(setrlimit(RLIMIT_NOFILE, &limit) == 0, "a higher limit on descriptors");
}
