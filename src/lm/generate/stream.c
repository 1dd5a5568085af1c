#include "lm/generate/stream.h"

#include <string.h>

static void drop_front(wf_text *text, size_t size) {
    if (size == 0)
        return;
    text->length -= size;
    memmove(text->data, text->data + size, text->length + 1);
}

static void take_characters(wf_stream *stream, int32_t id) {
    size_t size = 0;
    const char *text =
        stream->detokenizer ? weft_detokenizer_next(stream->detokenizer, id, &size) : NULL;
    if (size > 0)
        wf_text_append(&stream->held, text, size);
}

/* Where the first stop string starts, whole or else cut off by the text's end; or that end. */
static size_t find_stop(const wf_stream *stream, bool whole) {
    const wf_text *text = &stream->held;
    for (size_t at = 0; at < text->length; at++) {
        for (int i = 0; i < stream->options->stop_count; i++) {
            const char *stop = stream->options->stops[i];
            size_t size = strlen(stop), left = text->length - at;
            if (whole == (size <= left) && memcmp(text->data + at, stop, whole ? size : left) == 0)
                return at;
        }
    }
    return text->length;
}

weft_status wf_stream_push(wf_stream *stream, weft_lm_token token, bool spelled, bool last) {
    if (spelled)
        take_characters(stream, token.id);
    if (last)
        take_characters(stream, WEFT_NO_TOKEN);
    if (stream->held.failed)
        return wf_fail_memory();
    size_t stop = find_stop(stream, true);
    stream->ended = last || stop < stream->held.length;
    token.text = wf_text_string(&stream->held);
    token.size = stream->ended ? stop : find_stop(stream, false);
    if (!stream->options->on_token(&token, stream->options->user))
        stream->ended = true;
    drop_front(&stream->held, token.size);
    return WEFT_OK;
}

void wf_stream_free(wf_stream *stream) {
    weft_detokenizer_destroy(stream->detokenizer);
    wf_text_free(&stream->held);
}
