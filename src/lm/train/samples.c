#include "lm/train/samples.h"

#include <string.h>

#define SAMPLE_TEMPERATURE 0.8

enum {
    SAMPLE_TOKENS = 100
};

static weft_status encode_prompt(const weft_tokenizer *tokenizer, const weft_host *host,
                                 const char *prompt, bool as_chat, weft_tokens *tokens) {
    if (!as_chat)
        return prompt[0] ? weft_lm_encode_prompt(tokenizer, prompt, tokens) : WEFT_OK;
    const weft_chat chat = {&(weft_chat_message){WEFT_CHAT_USER, prompt, strlen(prompt)}, 1};
    return weft_chat_encode_prompt(tokenizer, host, &chat, 0, tokens, NULL);
}

/* A sample only shows how training goes, so the end of a long prompt serves. */
weft_status weft_lm_trainer_prepare_samples(weft_lm_trainer *trainer,
                                            const weft_tokenizer *tokenizer, const weft_host *host,
                                            const char *prompt) {
    WF_REQUIRE(trainer);
    WF_REQUIRE(tokenizer);
    weft_tokens *tokens = &trainer->loop.prompt;
    tokens->count = 0;
    weft_status status =
        encode_prompt(tokenizer, host, prompt ? prompt : "", trainer->recipe.replies_only, tokens);
    size_t context = (size_t)trainer->lm->config.context;
    if (tokens->count > context) {
        memmove(tokens->ids, tokens->ids + tokens->count - context, context * sizeof *tokens->ids);
        tokens->count = context;
    }
    trainer->loop.tokenizer = status == WEFT_OK ? tokenizer : NULL;
    return status == WEFT_OK ? WEFT_OK
                             : wf_fail(status, "in the prompt of samples: %s", weft_last_error());
}

static bool add_token(const weft_lm_token *token, void *text) {
    wf_text_append(text, token->text, token->size);
    return true;
}

weft_status wf_write_sample(weft_lm_trainer *trainer) {
    wf_loop *loop = &trainer->loop;
    bool is_reply = trainer->recipe.replies_only;
    int32_t reply_end = is_reply ? weft_tokenizer_reply_end(loop->tokenizer) : WEFT_NO_TOKEN;
    weft_generate_options options = {.prompt_ids = loop->prompt.ids,
                                     .prompt_id_count = loop->prompt.count,
                                     .tokens = SAMPLE_TOKENS,
                                     .temperature = SAMPLE_TEMPERATURE,
                                     .seed =
                                         (uint64_t)(trainer->recipe.seed + trainer->progress.step),
                                     .end_token = is_reply ? &reply_end : NULL,
                                     .on_token = add_token,
                                     .user = &loop->sample,
                                     .new_text = is_reply};
    wf_text_free(&loop->sample);
    WF_TRY(weft_lm_generate(trainer->lm, loop->tokenizer, &options));
    return loop->sample.failed ? wf_fail_memory() : WEFT_OK;
}
