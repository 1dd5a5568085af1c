/* Ids to text, a whole character at a time. */
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/tokenizer.h"

static const char replacement[] = "\xef\xbf\xbd";

enum {
    REPLACEMENT_SIZE = sizeof replacement - 1
};

struct weft_detokenizer {
    const weft_tokenizer *tokenizer;
    char held[WF_UTF8_MOST_BYTES]; /* the start of a character */
    size_t held_size;
    bool started;       /* a token has come */
    int64_t strippable; /* how many more spaces are dropped */
    size_t size, room;
    char text[]; /* room for what is held and the longest token, were each byte replaced */
};

weft_status weft_detokenizer_create(const weft_tokenizer *tokenizer,
                                    weft_detokenizer **detokenizer) {
    WF_REQUIRE(detokenizer);
    *detokenizer = NULL;
    WF_REQUIRE(tokenizer);
    size_t longest = 0;
    for (int32_t id = 0; id < tokenizer->pieces.count; id++) {
        const wf_piece *piece = &tokenizer->pieces.items[id];
        longest = piece->size > longest ? piece->size : longest;
        longest = piece->opening_size > longest ? piece->opening_size : longest;
    }
    size_t room = (longest + WF_UTF8_MOST_BYTES) * REPLACEMENT_SIZE;
    weft_detokenizer *made = calloc(1, sizeof *made + room);
    if (!made)
        return wf_fail_memory();
    made->tokenizer = tokenizer;
    made->room = room;
    made->strippable = tokenizer->stripped_spaces;
    *detokenizer = made;
    return WEFT_OK;
}

void weft_detokenizer_destroy(weft_detokenizer *detokenizer) {
    free(detokenizer);
}

size_t wf_detokenizer_room(const weft_detokenizer *detokenizer) {
    return detokenizer->room;
}

void weft_detokenizer_continue(weft_detokenizer *detokenizer) {
    detokenizer->started = true;
    detokenizer->strippable = 0;
}

/* Whether some character starts with these bytes. If so, the least or the greatest tails end it. */
static bool can_start_character(const char *bytes, size_t size) {
    for (const char *tail = "\x80\xbf"; *tail; tail++) {
        char padded[WF_UTF8_MOST_BYTES];
        memset(padded, *tail, sizeof padded);
        memcpy(padded, bytes, size);
        if (wf_utf8_decode(padded, sizeof padded, &(uint32_t){0}) > 0)
            return true;
    }
    return false;
}

/* Puts out `bytes` in the place of what is held. */
static void release(weft_detokenizer *state, const char *bytes, size_t size) {
    memcpy(state->text + state->size, bytes, size);
    state->size += size;
    state->held_size = 0;
}

static void take_byte(weft_detokenizer *state, char byte) {
    if (state->strippable > 0 && byte == ' ') {
        state->strippable--;
        return;
    }
    state->strippable = 0;
    state->held[state->held_size++] = byte;
    size_t size = state->held_size;
    if (wf_utf8_decode(state->held, size, &(uint32_t){0}) > 0) {
        release(state, state->held, size);
    } else if (!can_start_character(state->held, size)) {
        release(state, replacement, REPLACEMENT_SIZE);
        if (size > 1) /* it cut a character short, and may start one of its own */
            take_byte(state, byte);
    }
}

const char *weft_detokenizer_next(weft_detokenizer *detokenizer, int32_t id, size_t *size) {
    size_t count;
    const char *bytes = weft_tokenizer_spell(detokenizer->tokenizer, id, &count);
    const wf_piece *piece = bytes ? &detokenizer->tokenizer->pieces.items[id] : NULL;
    if (piece && piece->opening && !detokenizer->started) {
        bytes = piece->opening;
        count = piece->opening_size;
    }
    detokenizer->started |= piece != NULL;
    detokenizer->size = 0;
    for (size_t i = 0; piece && i < count; i++)
        take_byte(detokenizer, bytes[i]);
    if (id == WEFT_NO_TOKEN && detokenizer->held_size > 0)
        release(detokenizer, replacement, REPLACEMENT_SIZE);
    *size = detokenizer->size;
    return detokenizer->text;
}
