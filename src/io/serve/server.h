/* The inside of a server. A connection's thread reads a request, prepares all that needs no device,
 * and hands a job to the scheduler. That runs in the thread of weft_server_run, which alone uses
 * the device, and never waits for a client. */
#ifndef WF_IO_SERVE_SERVER_H
#define WF_IO_SERVE_SERVER_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "io/serve/http.h"
#include "io/serve/metrics.h"
#include "weft/schema.h"
#include "weft/serve.h"

typedef struct wf_job wf_job;
typedef struct wf_tool_form wf_tool_form;

/* A name that requests ask for. */
typedef struct wf_served_model {
    const char *name;
    const char *adapter; /* as weft_lm_sequence_options has it */
    bool is_encoder;
} wf_served_model;

struct weft_server {
    /* These do not change while it runs. */
    weft_server_options options; /* with their defaults */
    wf_arena arena;
    WF_LIST(wf_served_model) models;
    const char *url;
    int64_t started;               /* in seconds since 1970 */
    int64_t longest;               /* the most tokens of a prompt and its reply */
    int32_t reply_end;             /* the token, or WEFT_NO_TOKEN */
    const wf_tool_form *tool_form; /* or NULL */
    weft_tokens tool_opener;
    weft_token_trie *trie;
    wf_http *http;

    /* These are the scheduler's. */
    weft_lm_context *context;
    uint32_t *mask;
    size_t mask_words;

    atomic_bool is_stopping;
    pthread_mutex_t lock; /* over the rest, and over what job.h says of each job */
    pthread_cond_t has_work;
    wf_job *jobs;      /* that the scheduler has not finished, the oldest first */
    int64_t admitted;  /* requests whose responses have not been sent in full */
    weft_status fault; /* that has ended the scheduler */
    wf_metrics metrics;
};

/* Ends every job with a failure, and takes no more. */
void wf_fail_all_jobs(weft_server *server, weft_status status, const char *message);

/* ---- routes.c: the handlers of wf_http_options ---- */

void wf_on_headers(wf_exchange *exchange);
void wf_on_too_large(wf_exchange *exchange);
void wf_on_body(wf_exchange *exchange);
void wf_on_end(wf_exchange *exchange);

#endif
