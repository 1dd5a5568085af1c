/* Writing Hugging Face's tokenizer.json. There, characters are a BPE model with no merges. */
#include <inttypes.h>

#include "base/utf8.h"
#include "formats/json.h"
#include "tokenizer/tokenizer.h"

#define BYTE_LEVEL                                                                                 \
    "{\"type\": \"ByteLevel\", \"add_prefix_space\": false, \"trim_offsets\": true, "              \
    "\"use_regex\": true}"

typedef struct writing {
    const weft_tokenizer *tokenizer;
    uint32_t alphabet[WF_BYTE_VALUES];
    wf_text text, spelling;
} writing;

static void write_token(writing *state, int32_t id) {
    const wf_piece *piece = &state->tokenizer->pieces.items[id];
    if (state->tokenizer->model == WF_MODEL_BPE || piece->added) {
        wf_text_json_string(&state->text, piece->bytes, piece->size);
        return;
    }
    state->spelling.length = 0;
    for (size_t i = 0; i < piece->size; i++) {
        char letter[WF_UTF8_MOST_BYTES];
        size_t size = wf_utf8_encode(state->alphabet[(unsigned char)piece->bytes[i]], letter);
        wf_text_append(&state->spelling, letter, size);
    }
    wf_text_json_string(&state->text, state->spelling.data, state->spelling.length);
    state->text.failed |= state->spelling.failed;
}

static void write_added(writing *state) {
    const weft_tokenizer *tokenizer = state->tokenizer;
    wf_text *text = &state->text;
    wf_text_printf(text, "  \"added_tokens\": [");
    for (int i = 0; i < tokenizer->added.count; i++) {
        int32_t id = tokenizer->added.items[i];
        wf_text_printf(text, "%s\n    {\"id\": %" PRId32 ", \"content\": ", i > 0 ? "," : "", id);
        write_token(state, id);
        wf_text_printf(text, ", \"special\": true, \"single_word\": false, \"lstrip\": false, "
                             "\"rstrip\": false, \"normalized\": false}");
    }
    wf_text_printf(text, "%s],\n", tokenizer->added.count > 0 ? "\n  " : "");
}

static void write_model(writing *state) {
    const weft_tokenizer *tokenizer = state->tokenizer;
    wf_text *text = &state->text;
    wf_text_printf(text, "  \"model\": {\n    \"type\": \"BPE\",\n    \"merges\": [");
    for (int rank = 0; rank < tokenizer->merges.count; rank++) {
        wf_text_printf(text, "%s\n      [", rank > 0 ? "," : "");
        write_token(state, tokenizer->merges.items[rank].left);
        wf_text_printf(text, ", ");
        write_token(state, tokenizer->merges.items[rank].right);
        wf_text_printf(text, "]");
    }
    wf_text_printf(text, "%s],\n    \"vocab\": {", tokenizer->merges.count > 0 ? "\n    " : "");
    /* The added tokens of a learned vocabulary are its last. */
    for (int32_t id = 0; id < tokenizer->pieces.count - tokenizer->added.count; id++) {
        wf_text_printf(text, "%s\n      ", id > 0 ? "," : "");
        write_token(state, id);
        wf_text_printf(text, ": %" PRId32, id);
    }
    wf_text_printf(text, "\n    }\n  }\n");
}

weft_status weft_tokenizer_write(const weft_tokenizer *tokenizer, weft_writer writer) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(writer.write);
    if (tokenizer->source)
        return writer.write(tokenizer->source, tokenizer->source_size, writer.user);
    bool bpe = tokenizer->model == WF_MODEL_BYTE_BPE;
    writing state = {tokenizer};
    wf_byte_alphabet(state.alphabet);
    wf_text_printf(&state.text, "{\n  \"version\": \"1.0\",\n");
    write_added(&state);
    wf_text_printf(&state.text,
                   "  \"normalizer\": null,\n"
                   "  \"pre_tokenizer\": %s,\n"
                   "  \"post_processor\": null,\n"
                   "  \"decoder\": %s,\n",
                   bpe ? BYTE_LEVEL : "null", bpe ? BYTE_LEVEL : "{\"type\": \"Fuse\"}");
    write_model(&state);
    wf_text_printf(&state.text, "}\n");
    wf_text_free(&state.spelling);
    return wf_json_deliver(&state.text, writer);
}
