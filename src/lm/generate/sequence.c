#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lm/generate/context.h"
#include "lm/model/adapter.h"

/* ---- Coming and going ---- */

static void unlink_sequence(weft_lm_sequence *sequence) {
    weft_lm_sequence **link = &sequence->context->sequences;
    while (*link != sequence)
        link = &(*link)->next;
    *link = sequence->next;
}

void wf_sequence_move(weft_lm_sequence *sequence, bool to_front) {
    unlink_sequence(sequence);
    weft_lm_sequence **link = &sequence->context->sequences;
    while (*link && !to_front)
        link = &(*link)->next;
    sequence->next = *link;
    *link = sequence;
}

static weft_status create(weft_lm_context *context, wf_adapter *adapter,
                          weft_lm_sequence **sequence) {
    weft_lm_sequence *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = (weft_lm_sequence){.context = context, .adapter = adapter, .next = context->sequences};
    *sequence = context->sequences = made;
    if (adapter)
        adapter->sequences++;
    wf_context_recount(context);
    return WEFT_OK;
}

weft_status weft_lm_sequence_create(weft_lm_context *context,
                                    const weft_lm_sequence_options *options,
                                    weft_lm_sequence **sequence) {
    WF_REQUIRE(sequence);
    *sequence = NULL;
    WF_REQUIRE(context);
    const char *name = options ? options->adapter : NULL;
    wf_adapter *adapter = name ? NULL : context->runner.lm->attached;
    if (name && name[0] != '\0')
        WF_TRY(wf_adapter_find(context->runner.lm, name, &adapter));
    return create(context, adapter, sequence);
}

void weft_lm_sequence_destroy(weft_lm_sequence *sequence) {
    if (!sequence)
        return;
    wf_pages_cut(&sequence->context->pages, &sequence->table, 0);
    unlink_sequence(sequence);
    wf_context_recount(sequence->context);
    if (sequence->adapter)
        sequence->adapter->sequences--;
    wf_generation_close(&sequence->generation);
    free(sequence->mask);
    free(sequence->table.entries);
    free(sequence->tokens);
    free(sequence);
}

const weft_lm_sequence_info *weft_lm_sequence_describe(const weft_lm_sequence *sequence) {
    return sequence ? &sequence->info : NULL;
}

/* ---- Tokens ---- */

static bool resize(int32_t **items, int64_t count) {
    int32_t *resized = realloc(*items, (size_t)count * sizeof *resized);
    *items = resized ? resized : *items;
    return resized != NULL;
}

weft_status wf_sequence_reserve(weft_lm_sequence *sequence, int64_t length) {
    if (length <= sequence->room)
        return WEFT_OK;
    int64_t room = wf_next_power_of_two(wf_max(length, WF_PAGE_SLOTS));
    if (!resize(&sequence->table.entries, wf_pages_for(room)) || !resize(&sequence->tokens, room))
        return wf_fail_memory();
    sequence->info.tokens = sequence->tokens;
    sequence->room = room;
    return WEFT_OK;
}

static weft_status add_tokens(weft_lm_sequence *sequence, const int32_t *ids, size_t count) {
    if (count == 0)
        return WEFT_OK;
    int32_t *copy = malloc(count * sizeof *ids); /* they may be its own, which are about to move */
    if (!copy)
        return wf_fail_memory();
    memcpy(copy, ids, count * sizeof *ids);
    weft_status status = wf_sequence_reserve(sequence, wf_length_of(sequence) + (int64_t)count);
    if (status == WEFT_OK) {
        memcpy(sequence->tokens + sequence->info.length, copy, count * sizeof *ids);
        sequence->info.length += count;
        sequence->info.state = WEFT_LM_IDLE;
    }
    free(copy);
    return status;
}

static weft_status check_idle(const weft_lm_sequence *sequence) {
    WF_REQUIRE(sequence);
    if (wf_is_live(sequence))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the sequence is live; truncate it to stop it");
    return WEFT_OK;
}

weft_status weft_lm_sequence_append(weft_lm_sequence *sequence, const int32_t *ids, size_t count) {
    WF_TRY(check_idle(sequence));
    if (count > 0)
        WF_REQUIRE(ids);
    const weft_lm *lm = sequence->context->runner.lm;
    int64_t longest = sequence->context->longest;
    size_t total = sequence->info.length + count;
    if (count > (size_t)longest || total > (size_t)longest)
        return wf_fail(WEFT_ERROR_LIMIT, "the prompt has %zu tokens, and the %s holds %" PRId64,
                       total, wf_limit_of(sequence->context), longest);
    WF_TRY(wf_lm_check_ids(lm, ids, count));
    return add_tokens(sequence, ids, count);
}

void weft_lm_sequence_truncate(weft_lm_sequence *sequence, size_t length) {
    if (!sequence)
        return;
    sequence->info.state = WEFT_LM_IDLE;
    sequence->info.length = length < sequence->info.length ? length : sequence->info.length;
    sequence->is_masked = false;
    wf_pages_cut(&sequence->context->pages, &sequence->table,
                 wf_max(wf_length_of(sequence) - 1, 0));
    wf_context_recount(sequence->context);
}

weft_status weft_lm_sequence_fork(const weft_lm_sequence *sequence, weft_lm_sequence **fork) {
    WF_REQUIRE(fork);
    *fork = NULL;
    WF_REQUIRE(sequence);
    weft_lm_sequence *made;
    WF_TRY(create(sequence->context, sequence->adapter, &made));
    weft_status status = add_tokens(made, sequence->tokens, sequence->info.length);
    if (status != WEFT_OK) {
        weft_lm_sequence_destroy(made);
        return status;
    }
    wf_pages_share(&made->context->pages, &sequence->table, &made->table);
    *fork = made;
    return WEFT_OK;
}

/* ---- Generating ---- */

weft_status weft_lm_encode_prompt(const weft_tokenizer *tokenizer, const char *prompt,
                                  weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(prompt);
    int32_t start = weft_tokenizer_start_token(tokenizer);
    if (start != WEFT_NO_TOKEN)
        WF_TRY(weft_tokens_append(tokens, start));
    return weft_tokenizer_encode(tokenizer, prompt, strlen(prompt), tokens);
}

/* Only the beginning of a text has the start token. */
static weft_status encode(const weft_lm_sequence *sequence, const char *prompt,
                          weft_tokens *tokens) {
    const weft_tokenizer *tokenizer = sequence->context->tokenizer;
    bool given = prompt && prompt[0] != '\0';
    if (sequence->info.length > 0)
        return given ? weft_tokenizer_encode(tokenizer, prompt, strlen(prompt), tokens) : WEFT_OK;
    weft_status status = weft_lm_encode_prompt(tokenizer, given ? prompt : "\n", tokens);
    if (status != WEFT_OK && (given || status == WEFT_ERROR_MEMORY))
        return status;
    /* A vocabulary may have no line break. */
    return tokens->count > 0 ? WEFT_OK : weft_tokens_append(tokens, 0);
}

weft_status wf_sequence_take_prompt(weft_lm_sequence *sequence,
                                    const weft_generate_options *options) {
    if (options->prompt_ids)
        return weft_lm_sequence_append(sequence, options->prompt_ids, options->prompt_id_count);
    if (sequence->info.length == 0 && !sequence->context->tokenizer)
        return wf_fail(WEFT_ERROR_ARGUMENT, "with no tokenizer, the prompt must be given as ids");
    weft_tokens tokens = {0};
    weft_status status = encode(sequence, options->prompt, &tokens);
    if (status == WEFT_OK)
        status = weft_lm_sequence_append(sequence, tokens.ids, tokens.count);
    else
        status = wf_fail(status, "in the prompt: %s", weft_last_error());
    weft_tokens_free(&tokens);
    return status;
}

weft_status weft_lm_sequence_start(weft_lm_sequence *sequence,
                                   const weft_generate_options *options) {
    WF_TRY(check_idle(sequence));
    weft_lm_context *context = sequence->context;
    options = options ? options : &(const weft_generate_options){0};
    WF_TRY(wf_check_generate_options(options, context->tokenizer != NULL));
    if (options->beams > 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beams are for weft_lm_generate, not for one sequence");
    wf_generation generation;
    weft_status status =
        wf_generation_open(&generation, context->runner.lm, context->tokenizer, options);
    if (status == WEFT_OK)
        status = wf_open_matcher(context, &generation);
    if (status == WEFT_OK)
        status = wf_sequence_take_prompt(sequence, options);
    wf_generation_close(status == WEFT_OK ? &sequence->generation : &generation);
    WF_TRY(status);
    wf_generation_note_prompt(&generation, sequence->tokens, wf_length_of(sequence));
    sequence->generation = generation;
    sequence->generation_id = wf_pages_new_id(&context->pages);
    sequence->info = (weft_lm_sequence_info){WEFT_LM_LIVE, sequence->tokens, sequence->info.length,
                                             .reused = sequence->table.length};
    context->info.reused += sequence->table.length;
    context->lacks_memory = false;
    wf_sequence_move(sequence, false);
    wf_sequence_follow_schema(sequence);
    wf_context_recount(context);
    return sequence->generation.fault;
}

weft_status weft_lm_sequence_allow(weft_lm_sequence *sequence, const uint32_t *mask, size_t count) {
    WF_REQUIRE(sequence);
    if (!wf_is_live(sequence) || !sequence->generation.matcher)
        return wf_sequence_set_mask(sequence, mask, count);
    return mask ? wf_fail(WEFT_ERROR_ARGUMENT, "a sequence with a schema takes no mask") : WEFT_OK;
}
