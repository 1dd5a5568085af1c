/* The texts that a run writes while it trains. */
#include <string.h>

#include "io/checkpoints/run.h"

#define SAMPLE_TEMPERATURE 0.8

enum {
    SAMPLE_TOKENS = 100
};

static weft_status encode_prompt(weft_run *run, const char *prompt) {
    const weft_tokenizer *tokenizer = weft_corpus_describe(run->corpus)->tokenizer;
    if (!run->recipe.replies_only)
        return prompt[0] ? weft_lm_encode_prompt(tokenizer, prompt, &run->prompt) : WEFT_OK;
    const weft_chat chat = {&(weft_chat_message){WEFT_CHAT_USER, prompt, strlen(prompt)}, 1};
    run->reply_end = weft_tokenizer_reply_end(tokenizer);
    return weft_chat_encode_prompt(tokenizer, weft_native_host(), &chat, 0, &run->prompt, NULL);
}

/* A sample only shows how training goes, so the end of a long prompt serves. */
weft_status wf_run_prepare_samples(weft_run *run, const char *prompt) {
    weft_status status = encode_prompt(run, prompt ? prompt : "");
    weft_tokens *tokens = &run->prompt;
    size_t context = (size_t)weft_lm_get_config(run->lm)->context;
    if (tokens->count > context) {
        memmove(tokens->ids, tokens->ids + tokens->count - context, context * sizeof *tokens->ids);
        tokens->count = context;
    }
    return status == WEFT_OK ? WEFT_OK
                             : wf_fail(status, "in the prompt of samples: %s", weft_last_error());
}

static bool add_token(const weft_lm_token *token, void *text) {
    wf_text_append(text, token->text, token->size);
    return true;
}

weft_status wf_run_sample(weft_run *run, int64_t step, wf_text *text) {
    weft_generate_options options = {.prompt_ids = run->prompt.ids,
                                     .prompt_id_count = run->prompt.count,
                                     .tokens = SAMPLE_TOKENS,
                                     .temperature = SAMPLE_TEMPERATURE,
                                     .seed = (uint64_t)(run->recipe.seed + step),
                                     .end_token = run->recipe.replies_only ? &run->reply_end : NULL,
                                     .on_token = add_token,
                                     .user = text,
                                     .new_text = run->recipe.replies_only};
    WF_TRY(weft_lm_generate(run->lm, weft_corpus_describe(run->corpus)->tokenizer, &options));
    return text->failed ? wf_fail_memory() : WEFT_OK;
}
