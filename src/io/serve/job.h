/* The work that a request asks of the device, and what comes of it. */
#ifndef WF_IO_SERVE_JOB_H
#define WF_IO_SERVE_JOB_H

#include "io/serve/reply.h"
#include "io/serve/request.h"

enum {
    WF_ID_LENGTH = 24
};

/* One of the replies that a request asks for. It is the scheduler's once the job is submitted. */
typedef struct wf_job_choice {
    wf_job *job;
    const weft_tokens *prompt;
    weft_lm_sequence *sequence; /* while it is in the batch */
    wf_reply reply;
} wf_job_choice;

/* What a token brings to its reply. */
typedef struct wf_piece {
    struct wf_piece *next;
    int choice;
    wf_delta delta;
    int32_t id; /* WEFT_NO_TOKEN if there is no probability to report */
    double log_probability;
    int likeliest_count;
    weft_lm_candidate likeliest[];
} wf_piece;

typedef struct wf_transcript wf_transcript;

typedef struct wf_usage {
    int64_t prompt, cached, completion;
} wf_usage;

struct wf_job {
    /* These do not change once it is submitted. */
    weft_server *server;
    wf_arena arena;
    const wf_served_model *model;
    char id[WF_ID_LENGTH + 1];
    int64_t created; /* in seconds since 1970 */
    double arrived;  /* by wf_clock_seconds */
    bool is_chat, streams, streams_usage, has_logprobs;
    weft_generate_options options; /* its `tokens` are 0 for as many as fit */
    wf_reply_rules rules;
    weft_tokens *prompts;
    int prompt_count;
    wf_job_choice *choices; /* the same number for each prompt */
    int choice_count;
    const char **texts; /* to embed */
    int text_count;

    /* These are the scheduler's until it is done. */
    int started, finished; /* choices or texts */
    float *embeddings;
    wf_usage usage;
    weft_status status;
    char message[WF_MESSAGE_SIZE]; /* of a failure */

    /* These are under the server's lock. */
    wf_job *next;
    pthread_cond_t has_news;
    wf_piece *pieces, **last_piece;
    bool is_submitted, is_done;
    atomic_bool is_abandoned;

    wf_transcript *transcripts; /* the connection's: what each choice has brought so far */
};

/* Gives the request a job, if the queue has room, and parses its body. */
weft_status wf_job_open(wf_request *request);

weft_status wf_refuse_for_stopping(wf_request *request);

/* Hands it to the scheduler. */
weft_status wf_job_submit(wf_request *request);

/* Waits until it is done, and takes its pieces. One that streams waits only for the next piece, and
 * for no more than a quarter of the timeout. This fails if the job has, or if the client has left.
 */
weft_status wf_job_wait(wf_request *request, wf_piece **pieces, bool *done);
void wf_pieces_free(wf_piece *pieces);

/* Takes it from the scheduler if need be, and frees it. */
void wf_job_close(wf_job *job);

/* Waits for a condition under the server's lock, but for no more than a tenth of a second. That is
 * how soon a thread notices what cannot signal it: a client that leaves, or SIGTERM. */
void wf_wait_briefly(weft_server *server, pthread_cond_t *condition);

#endif
