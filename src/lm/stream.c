#include "lm/stream.h"

#include <string.h>

#include "base/utf8.h"

#define REPLACEMENT "\xef\xbf\xbd"

static void drop_front(wf_text *text, size_t size) {
    if (size == 0)
        return;
    text->length -= size;
    memmove(text->data, text->data + size, text->length + 1);
}

/* Whether more bytes could make a character of these. Each first byte allows the least or the
 * greatest continuation byte after it. */
static bool is_unfinished(const char *bytes, size_t size) {
    for (const char *filler = "\x80\xbf"; *filler && size < WF_UTF8_MOST_BYTES; filler++) {
        char whole[WF_UTF8_MOST_BYTES];
        memset(whole, *filler, sizeof whole);
        memcpy(whole, bytes, size);
        if (wf_utf8_decode(whole, sizeof whole, &(uint32_t){0}) > size)
            return true;
    }
    return false;
}

static void take_characters(wf_stream *stream, bool last) {
    size_t at = 0;
    while (at < stream->bytes.length) {
        const char *rest = stream->bytes.data + at;
        size_t left = stream->bytes.length - at;
        size_t size = wf_utf8_decode(rest, left, &(uint32_t){0});
        if (size > 0) {
            wf_text_append(&stream->held, rest, size);
        } else if (!last && is_unfinished(rest, left)) {
            break;
        } else { /* one replacement for all that a broken character has, as Unicode recommends */
            wf_text_append(&stream->held, REPLACEMENT, strlen(REPLACEMENT));
            for (size = 1; size < left && is_unfinished(rest, size + 1);)
                size++;
        }
        at += size;
    }
    drop_front(&stream->bytes, at);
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

weft_status wf_stream_push(wf_stream *stream, weft_lm_token token, bool last) {
    if (token.size > 0)
        wf_text_append(&stream->bytes, token.text, token.size);
    take_characters(stream, last);
    if (stream->bytes.failed || stream->held.failed)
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
    wf_text_free(&stream->bytes);
    wf_text_free(&stream->held);
}
