#include "io/data/tokens.h"

#include <string.h>

#include "base/checksum.h"
#include "base/size.h"
#include "base/utf8.h"

#define END_OF_TEXT "<|endoftext|>"

enum {
    BLOCK_TOKENS = 1 << 16 /* are written, and added to the checksum, at a time */
};

/* ---- Learning ---- */

typedef struct amount {
    uint64_t bytes, conversations;
} amount;

typedef struct learning {
    weft_tokenizer_learner *learner;
    bool wants_end, wants_roles, of_characters;
    amount left; /* to learn from */
} learning;

static weft_status measure_record(const wf_data_record *record, void *user) {
    amount *all = user;
    all->bytes += record->size;
    all->conversations += record->kind == WF_RECORD_MESSAGE && record->last;
    return WEFT_OK;
}

/* Validation holds out the end: a share of the tokens, or of the conversations. */
static weft_status measure_training_part(const wf_data_files *files, weft_corpus_options options,
                                         amount *part) {
    double held = wf_data_held_out(&options);
    amount all = {0};
    options.on_progress = NULL;
    WF_TRY(wf_data_read(files, &options, WEFT_CORPUS_LEARNING,
                        (wf_record_sink){measure_record, &all}));
    part->bytes = (uint64_t)((double)all.bytes * (1 - held));
    if (all.conversations > 1)
        part->conversations = (uint64_t)((double)all.conversations * (1 - held));
    return WEFT_OK;
}

/* How many of the record's first bytes are of the training part. */
static size_t take_from(amount *left, const wf_data_record *record) {
    bool is_message = record->kind == WF_RECORD_MESSAGE;
    if (is_message && left->conversations == 0)
        left->bytes = 0;
    left->conversations -= is_message && record->last && left->conversations > 0;
    size_t size = record->size < left->bytes ? record->size : (size_t)left->bytes;
    left->bytes -= size;
    while (size > 0 && size < record->size &&
           wf_utf8_decode(record->text + size, record->size - size, &(uint32_t){0}) == 0)
        size--;
    return size;
}

/* A tokenizer of characters must spell the JSON of tools, and the tags that a template puts round.
 */
static weft_status learn_tools(weft_tokenizer_learner *learner, const char *conversation) {
    for (int letter = ' '; letter <= '~'; letter++)
        WF_TRY(weft_tokenizer_learner_add(learner, (char[]){(char)letter, '\n'}, 2));
    return weft_tokenizer_learner_add(learner, conversation, strlen(conversation));
}

static weft_status learn_record(const wf_data_record *record, void *user) {
    learning *state = user;
    state->wants_end |= record->kind != WF_RECORD_PROSE;
    state->wants_roles |= record->kind == WF_RECORD_MESSAGE;
    if (record->has_tools && state->of_characters)
        WF_TRY(learn_tools(state->learner, record->conversation));
    return weft_tokenizer_learner_add(state->learner, record->text,
                                      take_from(&state->left, record));
}

static weft_status finish_learning(const learning *state, weft_tokenizer **tokenizer) {
    static const char *const roles[] = {"<|system|>", "<|user|>", "<|assistant|>", "<|end|>"};
    if (state->wants_end)
        WF_TRY(weft_tokenizer_learner_reserve(state->learner, END_OF_TEXT));
    for (size_t i = 0; state->wants_roles && i < WF_COUNT(roles); i++)
        WF_TRY(weft_tokenizer_learner_reserve(state->learner, roles[i]));
    return weft_tokenizer_learner_finish(state->learner, tokenizer);
}

/* BPE can spell other data later, so it always gets every special token. Characters get those
 * that this data needs. */
weft_status wf_data_learn(const wf_data_files *files, const weft_corpus_options *options,
                          weft_tokenizer **tokenizer) {
    weft_tokenizer_options chosen = options->learn ? *options->learn : (weft_tokenizer_options){0};
    if (!chosen.host)
        chosen.host = weft_native_host();
    bool bpe = chosen.kind == WEFT_TOKENIZER_BPE;
    learning state = {.wants_end = bpe,
                      .wants_roles = bpe,
                      .of_characters = !bpe,
                      .left = {UINT64_MAX, UINT64_MAX}};
    if (wf_data_held_out(options) > 0)
        WF_TRY(measure_training_part(files, *options, &state.left));
    WF_TRY(weft_tokenizer_learner_create(&chosen, &state.learner));
    weft_status status =
        wf_data_read(files, options, WEFT_CORPUS_LEARNING, (wf_record_sink){learn_record, &state});
    if (status == WEFT_OK)
        status = finish_learning(&state, tokenizer);
    weft_tokenizer_learner_destroy(state.learner);
    return status;
}

/* ---- Encoding ---- */

typedef struct encoding {
    const weft_tokenizer *tokenizer;
    weft_writer writer;
    int32_t start, end; /* around each document; or WEFT_NO_TOKEN */
    weft_tokens waiting, reply_bounds;
    size_t written;
    uint64_t checksum;
} encoding;

static uint64_t add_blocks(uint64_t checksum, const int32_t *ids, size_t count) {
    for (size_t at = 0, size; at < count; at += size) {
        size = count - at < BLOCK_TOKENS ? count - at : BLOCK_TOKENS;
        checksum = wf_checksum(checksum, ids + at, size * sizeof *ids);
    }
    return checksum;
}

static weft_status write_tokens(encoding *state, size_t count) {
    weft_tokens *waiting = &state->waiting;
    if (count == 0)
        return WEFT_OK;
    state->checksum = add_blocks(state->checksum, waiting->ids, count);
    WF_TRY(state->writer.write(waiting->ids, count * sizeof *waiting->ids, state->writer.user));
    state->written += count;
    waiting->count -= count;
    memmove(waiting->ids, waiting->ids + count, waiting->count * sizeof *waiting->ids);
    return WEFT_OK;
}

static weft_status end_document(encoding *state, wf_record_kind kind) {
    if (state->end != WEFT_NO_TOKEN)
        return weft_tokens_append(&state->waiting, state->end);
    if (kind == WF_RECORD_TEXT)
        return weft_tokenizer_encode_more(state->tokenizer, "\n", 1, &state->waiting);
    return WEFT_OK;
}

static weft_status encode_text(encoding *state, const wf_data_record *record) {
    if (record->first && state->start != WEFT_NO_TOKEN)
        WF_TRY(weft_tokens_append(&state->waiting, state->start));
    WF_TRY((record->first ? weft_tokenizer_encode : weft_tokenizer_encode_more)(
        state->tokenizer, record->text, record->size, &state->waiting));
    return record->last ? end_document(state, record->kind) : WEFT_OK;
}

static weft_status encode_conversation(encoding *state, const char *conversation) {
    weft_tokens *bounds = &state->reply_bounds;
    size_t first = bounds->count;
    WF_TRY(weft_chat_encode_example(state->tokenizer, weft_native_host(),
                                    &(weft_chat){.variables = conversation}, &state->waiting,
                                    bounds));
    if (state->written + state->waiting.count > INT32_MAX)
        return wf_fail(WEFT_ERROR_LIMIT, "the conversations pass the limit of 2^31 tokens");
    for (size_t i = first; i < bounds->count; i++)
        bounds->ids[i] += (int32_t)state->written;
    return WEFT_OK;
}

static weft_status encode_record(const wf_data_record *record, void *user) {
    encoding *state = user;
    if (record->kind != WF_RECORD_MESSAGE)
        WF_TRY(encode_text(state, record));
    else if (record->conversation)
        WF_TRY(encode_conversation(state, record->conversation));
    return write_tokens(state, state->waiting.count - state->waiting.count % BLOCK_TOKENS);
}

static weft_status write_rest(encoding *state) {
    const weft_tokens *bounds = &state->reply_bounds;
    for (size_t i = 0; i < bounds->count; i++)
        WF_TRY(weft_tokens_append(&state->waiting, bounds->ids[i]));
    if (bounds->count > 0)
        WF_TRY(weft_tokens_append(&state->waiting, (int32_t)-(int64_t)bounds->count));
    return write_tokens(state, state->waiting.count);
}

weft_status wf_data_encode(const wf_data_files *files, const weft_corpus_options *options,
                           const weft_tokenizer *tokenizer, weft_writer writer) {
    encoding state = {tokenizer, writer, weft_tokenizer_start_token(tokenizer),
                      weft_tokenizer_end_token(tokenizer)};
    weft_status status =
        wf_data_read(files, options, WEFT_CORPUS_ENCODING, (wf_record_sink){encode_record, &state});
    if (status == WEFT_OK)
        status = write_rest(&state);
    weft_tokens_free(&state.reply_bounds);
    weft_tokens_free(&state.waiting);
    WF_TRY(status);
    return writer.write(&state.checksum, sizeof state.checksum, writer.user);
}

bool wf_data_tokens_in(const void *bytes, size_t size, weft_lm_data *tokens) {
    uint64_t checksum;
    if (size <= sizeof checksum || size % sizeof(int32_t) != 0)
        return false;
    *tokens = (weft_lm_data){bytes, (size - sizeof checksum) / sizeof(int32_t)};
    memcpy(&checksum, tokens->tokens + tokens->count, sizeof checksum);
    if (checksum != add_blocks(0, tokens->tokens, tokens->count))
        return false;
    int64_t bounds = -(int64_t)tokens->tokens[tokens->count - 1];
    if (bounds <= 0 || (uint64_t)bounds >= tokens->count)
        return bounds <= 0;
    tokens->count -= (size_t)bounds + 1;
    tokens->reply_bounds = tokens->tokens + tokens->count;
    tokens->reply_bound_count = (size_t)bounds;
    return true;
}
