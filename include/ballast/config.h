/*
 * A settings file, read and checked; docs/settings.md gives its format. A config never changes, so
 * any thread may read it. registry.h turns a file into live guards.
 */
#ifndef BALLAST_CONFIG_H
#define BALLAST_CONFIG_H

#include <ballast/fleet.h>
#include <ballast/http.h>

BALLAST_BEGIN_DECLS

/* Loading. */

typedef struct ballast_config ballast_config;

/* Valid only during the callback. Secrets in URLs are masked. */
typedef struct ballast_problem {
    bool fatal;             /* otherwise a warning, which does not stop the file from loading */
    uint32_t line;          /* from 1; 0 if it is not on a line of the file */
    const char *dependency; /* NULL if it concerns none */
    const char *message;    /* one line: the place, the dependency, the key and the cure */
} ballast_problem;

typedef void ballast_problem_fn(const ballast_problem *problem, void *user);

/* Nothing here is used after loading. Each list ends with NULL, and may be NULL. */
typedef struct ballast_config_options {
    const char *const *environment; /* each "NAME=value"; at first, the process's own */
    const char *const *overrides;   /* each "key=value", as for --set; they win over all else */
    const char *only;               /* keep just this dependency; the whole file is still checked */
    ballast_problem_fn *on_problem; /* gets every problem, in the order of the file */
    void *user;
    uint64_t reserved[7];
} ballast_config_options;

BALLAST_API void ballast_config_options_init(ballast_config_options *options);

/*
 * On failure `error` has the first problem and says how many more there are. `options` may be NULL.
 * With a NULL `path` there is no file: the environment and the overrides describe `options->only`.
 * Certificate files are named here, but not opened.
 */
BALLAST_API ballast_config *
ballast_config_load(const char *path, const ballast_config_options *options, ballast_error *error);

/* The same for text in memory, as if it had been read from `path`. */
BALLAST_API ballast_config *ballast_config_parse(const char *path, const void *text, size_t size,
                                                 const ballast_config_options *options,
                                                 ballast_error *error);

/* Adds an owner, who must call _free too. Returns `config`. */
BALLAST_API ballast_config *ballast_config_retain(ballast_config *config);

/* Drops one owner. NULL is allowed. */
BALLAST_API void ballast_config_free(ballast_config *config);

/* Reading. Whatever these return lives as long as the config. */

/* The settings in effect. The library allocates it, and may add fields at its end. */
typedef struct ballast_dependency {
    const char *name;
    uint32_t line;
    ballast_policy policy;
    ballast_http_options http;
    ballast_fleet_options fleet;
} ballast_dependency;

BALLAST_API size_t ballast_config_count(const ballast_config *config);

/* In the order of the file, counted from 0; NULL after the last. */
BALLAST_API const ballast_dependency *ballast_config_at(const ballast_config *config, size_t index);

/* Letter case matters. The error for an unknown name suggests a near one. */
BALLAST_API const ballast_dependency *ballast_config_find(const ballast_config *config,
                                                          const char *name, ballast_error *error);

/* Each wins over those before it. */
typedef enum ballast_origin {
    BALLAST_ORIGIN_PRESET,
    BALLAST_ORIGIN_DEFAULTS,
    BALLAST_ORIGIN_DEPENDENCY,
    BALLAST_ORIGIN_ENVIRONMENT,
    BALLAST_ORIGIN_OVERRIDE,
} ballast_origin;

typedef struct ballast_setting {
    ballast_value value; /* its `string` has URLs' secrets masked, for printing */
    ballast_origin origin;
    uint32_t line;        /* DEFAULTS and DEPENDENCY */
    const char *variable; /* ENVIRONMENT */
    uint64_t reserved[4];
} ballast_setting;

/* The keys of a policy, then of HTTP, then of the fleet, counted from 0; NULL after the last. */
BALLAST_API const char *ballast_config_key(size_t index);

/* `dependency` must have come from a config. False for an unknown key. */
BALLAST_API bool ballast_dependency_get(const ballast_dependency *dependency, const char *key,
                                        ballast_setting *setting);

/* A static string, such as "environment". */
BALLAST_API const char *ballast_origin_name(ballast_origin origin);

/* Reviewing a policy, as `ballast check` does. */

typedef enum ballast_warning_kind {
    BALLAST_WARNING_WAITS_PASS_TOTAL,
    BALLAST_WARNING_ATTEMPT_PASSES_TOTAL,
    BALLAST_WARNING_USER_WAITS_TOO_LONG,
    BALLAST_WARNING_SHORT_DELAY,
    BALLAST_WARNING_LITTLE_JITTER,
    BALLAST_WARNING_MANY_RETRIES,
    BALLAST_WARNING_UNBOUNDED,
    BALLAST_WARNING_TENANT_TAKES_ALL,
    BALLAST_WARNING_LEFT_ON, /* a setting that is meant to be temporary */
} ballast_warning_kind;

typedef struct ballast_warning {
    ballast_warning_kind kind;
    const char *key;   /* the setting to change; a static string */
    char message[240]; /* what is wrong, and the cure */
} ballast_warning;

typedef struct ballast_review {
    ballast_time worst_wait; /* the sum of the longest backoff waits */
    /* With every attempt and wait at its longest, and no Retry-After; BALLAST_OFF if endless. */
    ballast_time worst_call;
    uint32_t attempts_that_fit; /* in total_timeout, if each times out; at least 1 */
    uint32_t warning_count;
    ballast_warning warnings[16];
    uint64_t reserved[8];
} ballast_review;

/*
 * Works out what `policy` can cost a caller, and what is unwise in it. `user_wait` is how long the
 * program's own user will wait, or BALLAST_OFF. False only for a policy that is invalid.
 */
BALLAST_API bool ballast_policy_review(const ballast_policy *policy, ballast_time user_wait,
                                       ballast_review *review, ballast_error *error);

BALLAST_END_DECLS

#endif
