typedef struct session {
    pthread_mutex_t lock;
    char token[TOKEN_SIZE]; /* such as "Bearer 4f9a" */
    ballast_time renewed, next_login;
} session;

static bool add_token(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)attempt;
    session *self = user;
    pthread_mutex_lock(&self->lock);
    bool added = ballast_http_draft_header(draft, "Authorization", self->token);
    pthread_mutex_unlock(&self->lock);
    return added;
}

static ballast_verdict renew_token(const ballast_http_reply *reply, ballast_verdict usual,
                                   ballast_attempt *attempt, void *user)
{
    session *self = user;
    if (reply->status != 401)
        return usual;

    pthread_mutex_lock(&self->lock);
    if (attempt->started >= self->next_login) {
        if (log_in(self->token))
            self->renewed = ballast_now();
        self->next_login = ballast_now() + 10 * BALLAST_SECOND;
    }
    bool had_old_token = attempt->started < self->renewed;
    pthread_mutex_unlock(&self->lock);
    if (!had_old_token)
        return usual;

    attempt->repeatable = true; /* a 401 did nothing, even to a POST */
    attempt->final = false;     /* X-Should-Retry: false was said of the old token */
    attempt->advanced = true;   /* the retry is free, so a burst cannot empty the retry budget */
    return BALLAST_THROTTLED;   /* retried, and not held against the dependency */
}
