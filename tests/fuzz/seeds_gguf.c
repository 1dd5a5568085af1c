/* Tiny decoders with each kind of tokenizer and of RoPE, and an adapter, as Weft writes them. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "fuzz.h"
#include "weft/io.h"

#define SIZES .context = 4, .layers = 1, .heads = 2
#define ROTARY SIZES, .positions = WEFT_LM_ROPE, .norm = WEFT_LM_RMS_NORM
#define LLAMA ROTARY, .activation = WEFT_LM_SWIGLU

static const weft_lm_config configs[] = {
    {LLAMA, .width = 32},
    {SIZES, .width = 4},
    {LLAMA, .width = 4, .rope_factor = 8, .rope_low_turns = 1, .rope_high_turns = 4,
     .rope_context = 8192},
    {LLAMA, .width = 4, .fused_projections = true, .rope_scaling = WEFT_LM_SCALING_LONGROPE,
     .rope_context = 2, .rope_short_factors = {{1}, 1}, .rope_long_factors = {{2}, 1}},
    {LLAMA, .width = 4, .qk_norm = true, .experts = 2, .active_experts = 1, .expert_width = 4,
     .normalize_routing = true},
    {ROTARY, .width = 4, .activation = WEFT_LM_GEGLU, .norm_placement = WEFT_LM_SANDWICH_NORM,
     .norm_offset = true, .embedding_scale = 2, .window = 2, .attention_cap = 5, .logit_cap = 3},
};

static void write_seed(weft_device *device, int index) {
    static const char text[] = "warp weft";
    weft_tokenizer *tokenizer;
    weft_tokenizer_options learned = {index == 1 ? WEFT_TOKENIZER_BPE : WEFT_TOKENIZER_CHARACTERS,
                                      .host = weft_native_host()};
    REQUIRE(weft_tokenizer_train(text, strlen(text), &learned, &tokenizer) == WEFT_OK);
    weft_lm *lm;
    weft_lm_config config = configs[index];
    config.vocabulary = weft_tokenizer_size(tokenizer);
    REQUIRE(weft_lm_create(device, &config, NULL, &lm) == WEFT_OK);
    char name[sizeof "-2147483648.gguf"];
    snprintf(name, sizeof name, "%d.gguf", index);
    REQUIRE(weft_lm_store_gguf(lm, tokenizer, &(weft_gguf_export_options){"q4_0"}, name) ==
            WEFT_OK);
    if (index == 0) {
        REQUIRE(weft_lm_adapter_add(lm, &(weft_lm_adapter){.rank = 1}) == WEFT_OK);
        REQUIRE(weft_lm_adapter_store_gguf(lm, "default", "adapter.gguf") == WEFT_OK);
    }
    weft_lm_destroy(lm);
    weft_tokenizer_destroy(tokenizer);
}

void make_seeds(void) {
    weft_device *device;
    REQUIRE(weft_device_open(&(weft_device_options){.backend = WEFT_BACKEND_CPU}, &device) ==
            WEFT_OK);
    for (size_t i = 0; i < WF_COUNT(configs); i++)
        write_seed(device, (int)i);
    weft_device_close(device);
}
