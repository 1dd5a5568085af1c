/* weft_lm_generate: one text, in a context that the decoder keeps for the next. */
#include "lm/generate/beams.h"
#include "lm/generate/context.h"

enum {
    SLIDES_IN_A_CONTEXT = 8
};

/* The same call gives the same text whatever came before it, so no page is kept. Those that were
 * written in another way may differ in their last bits. */
static weft_status open_context(weft_lm *lm, const weft_tokenizer *tokenizer,
                                const weft_generate_options *options) {
    weft_lm_context *kept = lm->own_context;
    if (kept && kept->runner.options.precision == options->precision &&
        kept->runner.options.cache_type == options->cache_type &&
        kept->runner.choices == wf_choices_of(lm, tokenizer)) {
        kept->tokenizer = tokenizer;
        weft_token_trie_destroy(kept->trie); /* another tokenizer may have the same address */
        kept->trie = NULL;
        wf_pages_forget(&kept->pages);
        return WEFT_OK;
    }
    wf_lm_drop_own_context(lm);
    const weft_lm_context_options settings = {
        .batch = WF_MOST_BEAMS, .precision = options->precision, .cache_type = options->cache_type};
    return weft_lm_context_create(lm, tokenizer, &settings, &lm->own_context);
}

static weft_status draw_text(weft_lm_context *context, weft_generate_options options) {
    if (options.slide == 0)
        options.slide = wf_ceil_div(context->runner.lm->config.context, SLIDES_IN_A_CONTEXT);
    weft_lm_sequence *sequence;
    WF_TRY(weft_lm_sequence_create(context, NULL, &sequence));
    WF_TRY(weft_lm_sequence_start(sequence, &options));
    return weft_lm_sequence_finish(sequence);
}

weft_status weft_lm_generate(weft_lm *lm, const weft_tokenizer *tokenizer,
                             const weft_generate_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(options);
    WF_REQUIRE(options->on_token);
    WF_TRY(wf_check_generate_options(options, tokenizer != NULL));
    WF_TRY(open_context(lm, tokenizer, options));
    weft_lm_context *context = lm->own_context;
    weft_status status =
        options->beams > 1 ? wf_search_beams(context, options) : draw_text(context, *options);
    while (context->sequences)
        weft_lm_sequence_destroy(context->sequences);
    return status;
}
