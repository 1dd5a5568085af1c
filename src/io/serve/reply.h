/* A reply as it is written: which tokens may come next, and what of its text is content and what
 * calls a tool. */
#ifndef WF_IO_SERVE_REPLY_H
#define WF_IO_SERVE_REPLY_H

#include <jansson.h>

#include "io/serve/server.h"

typedef struct wf_reply_rules {
    weft_schema *content; /* NULL allows any text */
    weft_schema *calls;   /* the JSON after the tool form's opener; NULL allows no call */
    bool must_call, may_call_again;
} wf_reply_rules;

typedef enum wf_reply_phase {
    WF_IN_CONTENT,
    WF_IN_POSSIBLE_CALL, /* at the start, where calls have no opener */
    WF_IN_CALL,
    WF_AFTER_CALL
} wf_reply_phase;

typedef struct wf_reply {
    const weft_server *server;
    const wf_reply_rules *rules;
    wf_reply_phase phase;
    weft_matcher *matcher; /* of the content or of the present call, if there is a schema for it */
    size_t forced;         /* how many of the opener's last tokens must still come */
    wf_text held;          /* a call so far, or text that may be the start of an opener */
    bool has_begun, has_called;
} wf_reply;

/* What a token adds for the client. */
typedef struct wf_delta {
    wf_text content;
    json_t *calls;             /* a list of whole ones, or NULL */
    const char *finish_reason; /* NULL unless it is the last */
} wf_delta;

/* Close it even after a failure. */
weft_status wf_reply_open(wf_reply *reply, const weft_server *server, const wf_reply_rules *rules);
void wf_reply_close(wf_reply *reply);

/* Tells if the next token is `limited`, and if so fills in the mask. */
weft_status wf_reply_mask(wf_reply *reply, uint32_t *mask, size_t words, bool *limited);

/* Takes a token, after which its sequence is in `state`. `delta` starts zeroed. */
weft_status wf_reply_take(wf_reply *reply, const weft_lm_token *token, weft_lm_sequence_state state,
                          wf_delta *delta);
void wf_delta_free(wf_delta *delta);

#endif
