#include "lm/generate/stream.h"

#include <string.h>

#include "tokenizer/tokenizer.h"

weft_status wf_stream_open(wf_stream *stream, const weft_tokenizer *tokenizer,
                           const weft_generate_options *options, wf_arena *arena) {
    size_t room = 1;
    if (tokenizer) {
        WF_TRY(weft_detokenizer_create(tokenizer, &stream->detokenizer));
        room += 2 * wf_detokenizer_room(stream->detokenizer); /* a token, and the text's end */
        if (!options->new_text)
            weft_detokenizer_continue(stream->detokenizer);
    }
    stream->stop_count = options->stop_count;
    stream->stops = WF_NEW(arena, const char *, options->stop_count);
    for (int i = 0; stream->stops && i < options->stop_count; i++) {
        stream->stops[i] = wf_format(arena, "%s", options->stops[i]);
        room += strlen(options->stops[i]);
    }
    stream->held = WF_NEW(arena, char, room);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

void wf_stream_close(wf_stream *stream) {
    weft_detokenizer_destroy(stream->detokenizer);
}

static void take_characters(wf_stream *stream, int32_t id) {
    size_t size = 0;
    const char *text =
        stream->detokenizer ? weft_detokenizer_next(stream->detokenizer, id, &size) : NULL;
    if (size > 0)
        memcpy(stream->held + stream->held_size, text, size);
    stream->held_size += size;
}

/* Where the first stop string starts, whole or else cut off by the text's end; or that end. */
static size_t find_stop(const wf_stream *stream, bool whole) {
    for (size_t at = 0; at < stream->held_size; at++) {
        for (int i = 0; i < stream->stop_count; i++) {
            const char *stop = stream->stops[i];
            size_t size = strlen(stop), left = stream->held_size - at;
            if (whole == (size <= left) &&
                memcmp(stream->held + at, stop, whole ? size : left) == 0)
                return at;
        }
    }
    return stream->held_size;
}

bool wf_stream_spell(wf_stream *stream, weft_lm_token *token, bool spelled, bool last) {
    stream->held_size -= stream->given_size;
    memmove(stream->held, stream->held + stream->given_size, stream->held_size);
    if (spelled)
        take_characters(stream, token->id);
    if (last)
        take_characters(stream, WEFT_NO_TOKEN);
    size_t stop = find_stop(stream, true);
    bool stopped = stop < stream->held_size;
    token->text = stream->held;
    token->size = stream->given_size = stopped || last ? stop : find_stop(stream, false);
    return stopped;
}
