/* The text of generated tokens: whole characters, up to the first stop string. */
#ifndef WF_LM_GENERATE_STREAM_H
#define WF_LM_GENERATE_STREAM_H

#include "base/arena.h"
#include "weft/lm.h"

typedef struct wf_stream {
    weft_detokenizer *detokenizer; /* NULL if tokens have no text */
    const char **stops;
    int stop_count;
    char *held;                   /* whole characters, which may start a stop string */
    size_t held_size, given_size; /* the latest token's text is still at its start */
} wf_stream;

/* Takes all the memory that a zeroed stream will need. `tokenizer` may be NULL. */
weft_status wf_stream_open(wf_stream *stream, const weft_tokenizer *tokenizer,
                           const weft_generate_options *options, wf_arena *arena);
void wf_stream_close(wf_stream *stream);

/* Sets a token's text, with its own characters if it is `spelled`, and tells if a stop string has
 * come. The last token brings all that was held. */
bool wf_stream_spell(wf_stream *stream, weft_lm_token *token, bool spelled, bool last);

#endif
