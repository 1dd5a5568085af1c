/* Reading decoders. Those that Weft reads treat each token by itself, apart from a text's start, so
 * they are run here on the whole vocabulary, and decoding a token is then a look-up. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/file/parts.h"

enum {
    HEXADECIMAL = 16
};

typedef struct decoder {
    weft_tokenizer *tokenizer;
    /* A token that lacks this prefix gets a space before it, and any other loses the prefix. */
    const char *joining_prefix;
    bool spaced, sets_first_apart;
    wf_normalizer later, first; /* what becomes of a token within a text, and at its start */
    bool byte_fallback, fused;
    wf_text given, text;
} decoder;

static weft_status add_replacement(const decoder *self, wf_normalizer *steps, const char *string,
                                   const char *content) {
    wf_normalizer_step step = {WF_NORMALIZE_REPLACE,
                               {{.string = string, strlen(string)}, content, strlen(content)}};
    return wf_normalizer_add(steps, &self->tokenizer->host, step);
}

static weft_status add_wordpiece(decoder *self, const wf_json *part) {
    static const char *const cleanups[][2] = {
        {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
        {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
        {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    if (self->spaced || self->later.count > 0)
        return wf_part_refuse("decoder", part);
    self->spaced = self->sets_first_apart = true;
    self->joining_prefix = wf_part_string(part, "prefix", "##");
    for (size_t i = 0; wf_part_has(part, "cleanup") && i < WF_COUNT(cleanups); i++) {
        WF_TRY(add_replacement(self, &self->later, cleanups[i][0], cleanups[i][1]));
        WF_TRY(add_replacement(self, &self->first, cleanups[i][0], cleanups[i][1]));
    }
    return WEFT_OK;
}

static weft_status add_metaspace(decoder *self, const wf_json *part) {
    wf_split_stage stage;
    WF_TRY(wf_read_metaspace(self->tokenizer, part, &stage));
    self->sets_first_apart = true;
    const char *mark = stage.pattern.string;
    WF_TRY(add_replacement(self, &self->later, mark, " "));
    return add_replacement(self, &self->first, mark, stage.action == WF_MARK_NEVER ? " " : "");
}

static weft_status add_part(decoder *self, const wf_json *part) {
    weft_tokenizer *tokenizer = self->tokenizer;
    bool by_token = !self->fused && !self->byte_fallback;
    if (wf_part_is(part, "Sequence")) {
        const wf_json *parts = wf_json_member(part, "decoders");
        for (size_t i = 0; i < wf_part_count(parts); i++)
            WF_TRY(add_part(self, &parts->items[i]));
    } else if (wf_part_is(part, "Fuse")) {
        self->fused = true;
    } else if (wf_part_is(part, "ByteFallback") && by_token) {
        self->byte_fallback = true;
    } else if (wf_part_is(part, "Replace") && by_token) {
        WF_TRY(wf_read_replace(tokenizer, part, &self->later));
        WF_TRY(wf_read_replace(tokenizer, part, &self->first));
    } else if (wf_part_is(part, "Metaspace") && by_token) {
        WF_TRY(add_metaspace(self, part));
    } else if (wf_part_is(part, "WordPiece") && by_token) {
        WF_TRY(add_wordpiece(self, part));
    } else if (!wf_part_is(part, "Strip") || !self->fused || tokenizer->stripped_spaces > 0 ||
               wf_part_has(part, "stop") || !wf_json_equals(wf_json_member(part, "content"), " ") ||
               !wf_json_count(wf_json_member(part, "start"), &tokenizer->stripped_spaces)) {
        return wf_part_refuse("decoder", part);
    }
    return WEFT_OK;
}

/* Turns a name such as <0x0A> into its byte. */
static void fall_back(wf_text *text) {
    static const char start[] = "<0x";
    if (text->length != strlen("<0xFF>") || strncmp(text->data, start, strlen(start)) != 0)
        return;
    const char *digits = text->data + strlen(start);
    if (strspn(digits, "0123456789ABCDEFabcdef") != 2 || digits[2] != '>')
        return;
    text->data[0] = (char)strtol(digits, NULL, HEXADECIMAL);
    text->length = 1;
}

static weft_status decode(decoder *self, const wf_piece *piece, bool first, const char **bytes,
                          size_t *size) {
    const char *prefix = self->joining_prefix;
    bool joins = !first && prefix && strncmp(piece->bytes, prefix, strlen(prefix)) == 0;
    size_t dropped = joins ? strlen(prefix) : 0;
    self->given.length = 0;
    wf_text_append(&self->given, " ", self->spaced && !first && !joins);
    wf_text_append(&self->given, piece->bytes + dropped, piece->size - dropped);
    if (self->given.failed)
        return wf_fail_memory();
    WF_TRY(wf_normalize(first ? &self->first : &self->later, self->given.data, self->given.length,
                        WF_AT_START, &self->text));
    if (self->byte_fallback)
        fall_back(&self->text);
    wf_text_append(&self->text, "", 0); /* for its NUL */
    if (self->text.failed)
        return wf_fail_memory();
    *bytes = wf_arena_copy(&self->tokenizer->arena, self->text.data, self->text.length + 1);
    *size = self->text.length;
    return *bytes ? WEFT_OK : wf_fail_memory();
}

static weft_status decode_vocabulary(decoder *self, const wf_json *part) {
    weft_tokenizer *tokenizer = self->tokenizer;
    if (wf_part_in_use(part))
        WF_TRY(add_part(self, part));
    else if (tokenizer->splitter.count > 0) /* words are joined with spaces */
        self->spaced = self->sets_first_apart = true;
    bool changes = self->spaced || self->byte_fallback || self->later.count > 0;
    for (int32_t id = 0; changes && id < tokenizer->pieces.count; id++) {
        wf_piece *piece = &tokenizer->pieces.items[id], name = *piece;
        if (self->sets_first_apart)
            WF_TRY(decode(self, &name, true, &piece->opening, &piece->opening_size));
        WF_TRY(decode(self, &name, false, &piece->bytes, &piece->size));
    }
    return WEFT_OK;
}

weft_status wf_read_decoder(weft_tokenizer *tokenizer, const wf_json *part) {
    if (tokenizer->model == WF_MODEL_BYTE_BPE) /* its pieces are read as their bytes */
        return WEFT_OK;
    decoder self = {tokenizer};
    weft_status status = decode_vocabulary(&self, part);
    wf_normalizer_free(&self.later);
    wf_normalizer_free(&self.first);
    wf_text_free(&self.given);
    wf_text_free(&self.text);
    return status;
}
