/* A session: a decoder's KV cache, and the programs that fill it and go on from it.
 * Its state is in a model of its own, which borrows the decoder's weights. */
#ifndef WF_LM_GENERATE_SESSION_H
#define WF_LM_GENERATE_SESSION_H

#include "lm/generate/sampling.h"
#include "lm/model/lm.h"

enum {
    WF_MOST_BURST = 32
};

typedef struct wf_session wf_session;

/* Gives the decoder's session, made anew unless it suits a text of `slots` tokens. Only ids below
 * `choices` are drawn. */
weft_status wf_session_open(weft_lm *lm, int64_t slots, int64_t choices, weft_precision precision,
                            wf_session **session);
void wf_session_destroy(wf_session *session);

/* How many slots the cache has. */
int64_t wf_session_slots(const wf_session *session);

/* Queues the reading of a text's first tokens into the cache. */
weft_status wf_session_prefill(wf_session *session, const int32_t *tokens, int64_t count);

/* The most tokens that one burst may add to a text. LongRoPE has it read again at one length. */
int64_t wf_session_burst_limit(const wf_session *session, int64_t length);

typedef struct wf_burst {
    const int32_t *tokens; /* the text so far. All but the last are in the cache. */
    int64_t length;
    int64_t count; /* of tokens to draw, at most that limit; 1 with no cache */
    int64_t drawn; /* so far, which keys the random numbers */
    const weft_generate_options *options;
} wf_burst;

/* Draws tokens, each of which the device feeds to the next step, and waits once. */
weft_status wf_session_draw(wf_session *session, const wf_burst *burst,
                            wf_draw draws[WF_MOST_BURST]);

/* Beams share the cache: each sees the slots of its own forebears. */
typedef struct wf_beam_step {
    int64_t beams;
    int64_t position, first_slot;
    const int32_t *tokens; /* [beams] */
    const float *scores;   /* [beams], the log-probabilities of their texts */
    const bool *visible;   /* [beams, slots] */
    /* The `best_count` best continuations, the best first: beam * choices + id, and its score. */
    int64_t best_count;
    int32_t *best;
    float *best_scores;
} wf_beam_step;

weft_status wf_session_extend_beams(wf_session *session, const wf_beam_step *beams);

#endif
