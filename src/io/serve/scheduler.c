/* weft_server_run. Each round gives the free places of the batch to the oldest jobs, takes one step
 * of the context, embeds some texts, and lets go of what has ended. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/os/clock.h"
#include "io/serve/job.h"

enum {
    TEXTS_A_ROUND = 64
};

static void note_failure(wf_job *job, weft_status status) {
    if (status == WEFT_OK || job->status != WEFT_OK)
        return;
    job->status = status;
    snprintf(job->message, sizeof job->message, "%s", weft_last_error());
}

static bool is_wanted(const wf_job *job) {
    return job->status == WEFT_OK && !job->is_abandoned;
}

/* Only this thread takes jobs off the list, so it needs the lock only to follow a link. */
static wf_job *follow(weft_server *server, wf_job *const *link) {
    pthread_mutex_lock(&server->lock);
    wf_job *job = *link;
    pthread_mutex_unlock(&server->lock);
    return job;
}

#define FOR_EACH(job, server)                                                                      \
    for (wf_job * (job) = follow(server, &(server)->jobs); job;                                    \
         (job) = follow(server, &(job)->next))

/* ---- Replies ---- */

static weft_status limit_next_token(wf_job_choice *choice) {
    weft_server *server = choice->job->server;
    bool limited;
    WF_TRY(wf_reply_mask(&choice->reply, server->mask, server->mask_words, &limited));
    return weft_lm_sequence_allow(choice->sequence, limited ? server->mask : NULL,
                                  server->mask_words);
}

static void publish(wf_job *job, wf_piece *piece, bool is_first) {
    weft_server *server = job->server;
    pthread_mutex_lock(&server->lock);
    *job->last_piece = piece;
    job->last_piece = &piece->next;
    if (is_first)
        wf_histogram_add(&server->metrics.first_token, wf_clock_seconds() - job->arrived);
    pthread_mutex_unlock(&server->lock);
}

static weft_status take_token(wf_job_choice *choice, const weft_lm_token *token, bool *goes_on) {
    wf_job *job = choice->job;
    const weft_lm_sequence_info *info = weft_lm_sequence_describe(choice->sequence);
    const size_t size = (size_t)token->likeliest_count * sizeof *token->likeliest;
    wf_piece *piece = calloc(1, sizeof *piece + size);
    if (!piece)
        return wf_fail_memory();
    piece->choice = (int)(choice - job->choices);
    piece->id = info->state == WEFT_LM_ENDED_BY_TOKEN ? WEFT_NO_TOKEN : token->id;
    piece->log_probability = token->log_probability;
    piece->likeliest_count = token->likeliest_count;
    if (size > 0)
        memcpy(piece->likeliest, token->likeliest, size);
    weft_status status = wf_reply_take(&choice->reply, token, info->state, &piece->delta);
    if (status != WEFT_OK) {
        wf_pieces_free(piece);
        return status;
    }
    *goes_on = !piece->delta.finish_reason;
    publish(job, piece, info->drawn == 1);
    return *goes_on ? limit_next_token(choice) : WEFT_OK;
}

static bool on_token(const weft_lm_token *token, void *user) {
    wf_job_choice *choice = user;
    bool goes_on = false;
    note_failure(choice->job, take_token(choice, token, &goes_on));
    return goes_on && is_wanted(choice->job);
}

static weft_status start_choice(wf_job *job, int index) {
    weft_server *server = job->server;
    wf_job_choice *choice = &job->choices[index];
    weft_generate_options options = job->options;
    options.prompt_ids = choice->prompt->ids;
    options.prompt_id_count = choice->prompt->count;
    if (options.tokens == 0)
        options.tokens =
            wf_min(server->options.tokens, server->longest - (int64_t)choice->prompt->count);
    options.seed += (uint64_t)index;
    options.on_token = on_token;
    options.user = choice;
    const weft_lm_sequence_options adapter = {job->model->adapter};
    WF_TRY(weft_lm_sequence_create(server->context, &adapter, &choice->sequence));
    WF_TRY(wf_reply_open(&choice->reply, server, &job->rules));
    WF_TRY(limit_next_token(choice));
    return weft_lm_sequence_start(choice->sequence, &options);
}

static void start_choices(weft_server *server, wf_job *job) {
    while (job->started < job->choice_count && is_wanted(job) &&
           weft_lm_context_describe(server->context)->sequences < server->options.context.batch)
        note_failure(job, start_choice(job, job->started++));
}

static void end_choice(wf_job *job, wf_job_choice *choice) {
    const weft_lm_sequence_info *info = weft_lm_sequence_describe(choice->sequence);
    if (info->state == WEFT_LM_ENDED_NOT_FINITE)
        note_failure(job, wf_fail(WEFT_ERROR_LIMIT, "the model's logits are not finite"));
    if (choice == job->choices || choice->prompt != choice[-1].prompt) {
        job->usage.prompt += (int64_t)choice->prompt->count;
        job->usage.cached += wf_min(info->reused, (int64_t)choice->prompt->count);
    }
    job->usage.completion += info->drawn;
    job->finished++;
    weft_lm_sequence_destroy(choice->sequence);
    choice->sequence = NULL;
    wf_reply_close(&choice->reply);
}

/* ---- Embeddings ---- */

static weft_status embed_some(weft_server *server, wf_job *job) {
    const size_t width = (size_t)weft_encoder_get_config(server->options.encoder)->width;
    const int count = (int)wf_min(job->text_count - job->finished, TEXTS_A_ROUND);
    WF_TRY(weft_encoder_embed(server->options.encoder, server->options.encoder_tokenizer,
                              job->texts + job->finished, (size_t)count, NULL,
                              job->embeddings + (size_t)job->finished * width,
                              (size_t)count * width));
    job->finished += count;
    pthread_mutex_lock(&server->lock);
    server->metrics.embedded += count;
    pthread_mutex_unlock(&server->lock);
    return WEFT_OK;
}

/* ---- Rounds ---- */

static void end_choices(wf_job *job) {
    for (int i = 0; i < job->started; i++) {
        wf_job_choice *choice = &job->choices[i];
        if (choice->sequence && is_wanted(job) &&
            weft_lm_sequence_describe(choice->sequence)->state != WEFT_LM_LIVE)
            end_choice(job, choice);
    }
    if (is_wanted(job))
        return;
    for (int i = 0; i < job->started; i++)
        if (job->choices[i].sequence)
            end_choice(job, &job->choices[i]);
    job->finished = job->choice_count + job->text_count;
}

/* A job that is done is its connection's again, which may free it at once. */
static void hand_back_jobs(weft_server *server) {
    pthread_mutex_lock(&server->lock);
    server->metrics.waiting = 0;
    for (wf_job **link = &server->jobs; *link;) {
        wf_job *job = *link;
        job->is_done = job->finished == job->choice_count + job->text_count;
        if (job->is_done || (job->streams && job->pieces))
            pthread_cond_signal(&job->has_news);
        if (job->is_done) {
            wf_histogram_add(&server->metrics.duration, wf_clock_seconds() - job->arrived);
            *link = job->next;
        } else {
            server->metrics.waiting += job->choice_count - job->started;
            link = &job->next;
        }
    }
    if (server->context)
        server->metrics.context = *weft_lm_context_describe(server->context);
    pthread_mutex_unlock(&server->lock);
}

static bool spoils_the_device(weft_status status) {
    return status == WEFT_ERROR_DEVICE || status == WEFT_ERROR_DEVICE_LOST;
}

/* Gives a failure only if the device can no longer be used. */
static weft_status run_round(weft_server *server) {
    FOR_EACH (job, server)
        start_choices(server, job);
    weft_status status = server->context ? weft_lm_context_step(server->context) : WEFT_OK;
    FOR_EACH (job, server)
        if (job->started > job->finished)
            note_failure(job, status);
    FOR_EACH (job, server) {
        if (job->text_count > 0 && is_wanted(job) && !spoils_the_device(status)) {
            status = embed_some(server, job);
            note_failure(job, status);
        }
        end_choices(job);
    }
    hand_back_jobs(server);
    return spoils_the_device(status) ? status : WEFT_OK;
}

/* False once the server is stopping and every response has been sent. */
static bool wait_for_work(weft_server *server) {
    pthread_mutex_lock(&server->lock);
    while (!server->jobs && !(server->is_stopping && server->admitted == 0))
        wf_wait_briefly(server, &server->has_work);
    const bool has_work = server->jobs;
    pthread_mutex_unlock(&server->lock);
    return has_work;
}

void wf_fail_all_jobs(weft_server *server, weft_status status, const char *message) {
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    server->fault = status;
    pthread_mutex_unlock(&server->lock);
    FOR_EACH (job, server) {
        note_failure(job, wf_fail(status, "%s", message));
        end_choices(job);
    }
    hand_back_jobs(server);
}

weft_status weft_server_run(weft_server *server) {
    WF_REQUIRE(server);
    weft_status status = WEFT_OK;
    while (wait_for_work(server)) {
        status = run_round(server);
        if (status != WEFT_OK)
            wf_fail_all_jobs(server, status, weft_last_error());
    }
    return status;
}
