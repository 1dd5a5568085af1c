/* Sequences whose next token is masked: by the caller, or so that the text follows a schema. */
#include <stdlib.h>

#include "lm/generate/context.h"

static bool allows_any(const uint32_t *mask, size_t words, int64_t choices) {
    for (int64_t id = 0; id < choices && (size_t)id / WF_MASK_BITS < words; id++)
        if (mask[id / WF_MASK_BITS] >> id % WF_MASK_BITS & 1)
            return true;
    return false;
}

weft_status wf_sequence_set_mask(weft_lm_sequence *sequence, const uint32_t *mask, size_t count) {
    int64_t choices = sequence->context->runner.choices;
    size_t room = (size_t)wf_ceil_div(choices, WF_MASK_BITS);
    if (mask && !allows_any(mask, count, choices))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the mask allows no token");
    if (mask && !sequence->mask)
        sequence->mask = malloc(room * sizeof *mask);
    if (mask && !sequence->mask)
        return wf_fail_memory();
    for (size_t i = 0; mask && i < room; i++)
        sequence->mask[i] = i < count ? mask[i] : 0;
    sequence->is_masked = mask != NULL;
    return WEFT_OK;
}

weft_status wf_open_matcher(weft_lm_context *context, wf_generation *generation) {
    if (!generation->options.schema)
        return WEFT_OK;
    if (!context->trie)
        WF_TRY(weft_token_trie_create(context->tokenizer, &context->trie));
    return weft_matcher_create(generation->options.schema, context->trie, &generation->matcher);
}

/* An end token is allowed where the JSON may end, and nowhere else, whatever it spells. */
static weft_status mask_by_schema(weft_lm_sequence *sequence, uint32_t *mask, size_t words) {
    const wf_generation *generation = &sequence->generation;
    WF_TRY(weft_matcher_mask(generation->matcher, mask, words));
    const bool may_end = weft_matcher_state(generation->matcher) == WEFT_MATCH_COMPLETE;
    for (int i = 0; i < generation->end_tokens.count; i++) {
        const int32_t id = generation->end_tokens.items[i];
        if (id < 0 || id >= sequence->context->runner.choices)
            continue;
        const uint32_t bit = 1U << id % WF_MASK_BITS;
        mask[id / WF_MASK_BITS] = (mask[id / WF_MASK_BITS] & ~bit) | (may_end ? bit : 0);
    }
    return wf_sequence_set_mask(sequence, mask, words);
}

void wf_sequence_follow_schema(weft_lm_sequence *sequence) {
    wf_generation *generation = &sequence->generation;
    if (!generation->matcher || !wf_is_live(sequence))
        return;
    const size_t words = (size_t)wf_ceil_div(sequence->context->runner.choices, WF_MASK_BITS);
    uint32_t *mask = malloc(words * sizeof *mask);
    generation->fault = mask ? mask_by_schema(sequence, mask, words) : wf_fail_memory();
    free(mask);
    if (generation->fault != WEFT_OK)
        sequence->info.state = WEFT_LM_ENDED_STUCK;
}
