#include "io/serve/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "io/os/clock.h"
#include "io/serve/id.h"

enum {
    SECOND = 1000 * 1000 * 1000 /* in nanoseconds */
};

void wf_wait_briefly(weft_server *server, pthread_cond_t *condition) {
    struct timespec until;
    timespec_get(&until, TIME_UTC);
    until.tv_nsec += SECOND / 10;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    pthread_cond_timedwait(condition, &server->lock, &until);
}

weft_status wf_refuse_for_stopping(wf_request *request) {
    return wf_refuse(request, WF_HTTP_UNAVAILABLE, "shutting_down", "the server is shutting down");
}

static weft_status admit(wf_request *request) {
    weft_server *server = request->server;
    const int64_t room = server->options.context.batch + server->options.queue;
    pthread_mutex_lock(&server->lock);
    const bool stopping = server->is_stopping, admitted = !stopping && server->admitted < room;
    server->admitted += admitted;
    pthread_mutex_unlock(&server->lock);
    if (admitted || stopping)
        return admitted ? WEFT_OK : wf_refuse_for_stopping(request);
    return wf_refuse(request, WF_HTTP_TOO_MANY_REQUESTS, "rate_limit_exceeded",
                     "the server is at its limit of %" PRId64 " requests at once", room);
}

weft_status wf_job_open(wf_request *request) {
    wf_job *job = calloc(1, sizeof *job);
    weft_status status = job ? admit(request) : wf_fail_memory();
    if (status != WEFT_OK) {
        free(job);
        return status;
    }
    job->server = request->server;
    job->created = time(NULL);
    job->arrived = wf_clock_seconds();
    job->last_piece = &job->pieces;
    pthread_cond_init(&job->has_news, NULL);
    request->job = job;
    WF_TRY(wf_random_id(job->id, WF_ID_LENGTH));
    return wf_parse_body(request);
}

weft_status wf_job_submit(wf_request *request) {
    weft_server *server = request->server;
    wf_job *job = request->job;
    pthread_mutex_lock(&server->lock);
    job->is_submitted = server->fault == WEFT_OK;
    wf_job **link = &server->jobs;
    while (*link)
        link = &(*link)->next;
    *link = job->is_submitted ? job : NULL;
    pthread_cond_signal(&server->has_work);
    pthread_mutex_unlock(&server->lock);
    return job->is_submitted ? WEFT_OK : wf_refuse_for_stopping(request);
}

weft_status wf_job_wait(wf_request *request, wf_piece **pieces, bool *done) {
    weft_server *server = request->server;
    wf_job *job = request->job;
    const double until = wf_clock_seconds() + (double)server->options.timeout / 4;
    *pieces = NULL;
    *done = false;
    while (!*done && !*pieces && !(job->streams && wf_clock_seconds() > until)) {
        if (wf_http_client_left(request->exchange))
            return wf_refuse(request, WF_HTTP_CLIENT_LEFT, NULL, "the client has left");
        pthread_mutex_lock(&server->lock);
        if (!job->is_done && !(job->streams && job->pieces))
            wf_wait_briefly(server, &job->has_news);
        *done = job->is_done;
        if (*done ? job->status == WEFT_OK : job->streams) {
            *pieces = job->pieces;
            job->pieces = NULL;
            job->last_piece = &job->pieces;
        }
        pthread_mutex_unlock(&server->lock);
    }
    if (!*done || job->status == WEFT_OK)
        return WEFT_OK;
    return wf_refuse(request, WF_HTTP_SERVER_ERROR, NULL, "%s", job->message);
}

void wf_pieces_free(wf_piece *pieces) {
    for (wf_piece *next; pieces; pieces = next) {
        next = pieces->next;
        wf_delta_free(&pieces->delta);
        free(pieces);
    }
}

void wf_job_close(wf_job *job) {
    weft_server *server = job->server;
    pthread_mutex_lock(&server->lock);
    job->is_abandoned = job->is_submitted && !job->is_done;
    server->metrics.abandoned += job->is_abandoned;
    while (job->is_submitted && !job->is_done)
        pthread_cond_wait(&job->has_news, &server->lock);
    server->admitted--;
    pthread_mutex_unlock(&server->lock);
    pthread_cond_destroy(&job->has_news);
    wf_pieces_free(job->pieces);
    for (int i = 0; i < job->prompt_count; i++)
        weft_tokens_free(&job->prompts[i]);
    weft_schema_destroy(job->rules.content);
    weft_schema_destroy(job->rules.calls);
    wf_arena_free(&job->arena);
    free(job);
}
