/* The choices that the command makes when it generates, for other programs to share. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/size.h"
#include "weft/io.h"

enum {
    DEFAULT_TOKENS = 256,
    SLIDES_IN_A_CONTEXT = 8
};

/* A CPU's driver only imitates tensor cores. */
weft_precision weft_default_precision(const weft_device *device) {
    const weft_device_info *info = device ? weft_device_describe(device) : NULL;
    return info && info->features & WEFT_FEATURE_MATRIX_UNITS && info->kind != WEFT_DEVICE_CPU
               ? WEFT_PRECISION_MIXED
               : WEFT_PRECISION_F32;
}

void weft_lm_settle_sampling(weft_generate_options *options) {
    if (!options)
        return;
    options->top_k = options->top_k == 0 ? INT32_MAX : wf_max(options->top_k, 0);
    if (options->temperature == 0 || options->top_p == 0)
        options->top_k = 1;
    options->temperature = fmax(options->temperature, 0);
    options->top_p = fmax(options->top_p, 0);
    options->min_p = options->min_p == 0 ? DBL_MIN : fmax(options->min_p, 0);
}

weft_status weft_lm_prepare_reply(const weft_lm *lm, const weft_tokenizer *tokenizer,
                                  const weft_chat *chat, weft_lm_reply *reply,
                                  weft_generate_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(reply);
    WF_REQUIRE(options);
    int64_t context = weft_lm_get_config(lm)->context;
    int64_t room = wf_min(options->tokens > 0 ? options->tokens : DEFAULT_TOKENS, context / 2);
    reply->prompt.count = 0;
    WF_TRY(weft_chat_encode_prompt(tokenizer, weft_native_host(), chat, (size_t)(context - room),
                                   &reply->prompt, &reply->dropped));
    if (reply->prompt.count > (size_t)context)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the message makes a prompt of %zu tokens, and the model's context holds "
                       "%" PRId64,
                       reply->prompt.count, context);
    reply->end_token = weft_tokenizer_reply_end(tokenizer);
    options->prompt_ids = reply->prompt.ids;
    options->prompt_id_count = reply->prompt.count;
    options->end_token = &reply->end_token;
    options->new_text = true;
    if (options->slide == 0)
        options->slide = wf_ceil_div(context, SLIDES_IN_A_CONTEXT);
    return WEFT_OK;
}
