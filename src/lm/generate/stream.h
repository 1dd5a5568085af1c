/* Generated tokens on their way to the caller: whole characters, up to the first stop string. */
#ifndef WF_LM_GENERATE_STREAM_H
#define WF_LM_GENERATE_STREAM_H

#include "base/text.h"
#include "weft/lm.h"

/* Start from {.options, .detokenizer}. */
typedef struct wf_stream {
    const weft_generate_options *options;
    weft_detokenizer *detokenizer; /* NULL if tokens have no text */
    wf_text held;                  /* whole characters, which may start a stop string */
    bool ended;                    /* by the last token, a stop string or the caller */
} wf_stream;

/* Hands a token to on_token, with its text if it is `spelled`. The last one brings all that was
 * held. */
weft_status wf_stream_push(wf_stream *stream, weft_lm_token token, bool spelled, bool last);
void wf_stream_free(wf_stream *stream);

#endif
