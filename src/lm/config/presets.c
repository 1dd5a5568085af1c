/* Recipes to start from. `char-small` and `char` are nanoGPT's two recipes for Tiny Shakespeare. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "lm/config/settings.h"

static const struct preset {
    const char *name;
    int layers, heads, width, context, batch, steps;
    double learning_rate, beta2, dropout;
} presets[] = {
    {"tiny", 3, 4, 64, 8, 128, 1000, 1e-3, 0.99, 0},
    {"char-mini", 2, 4, 64, 32, 16, 2000, 4e-3, 0.99, 0},
    {"char-small", 4, 4, 128, 64, 12, 2000, 1e-3, 0.99, 0},
    {"char", 6, 6, 384, 256, 64, 5000, 1e-3, 0.99, 0.2},
    {"gpt2", 12, 12, 768, 1024, 8, 5000, 6e-4, 0.95, 0},
};

static const weft_lm_recipe common = {
    .warmup_steps = 100,
    .final_fraction = 0.1,
    .beta1 = 0.9,
    .weight_decay = 0.1,
    .clip_norm = 1,
    .validation_fraction = 0.1,
    .validation_tokens = WF_USUAL_VALIDATION_TOKENS,
    .log_every = 10,
    .validate_every = 250,
    .save_every = 250,
};

static const weft_lm_recipe tuning = {
    .preset = "tune",
    .steps = 500,
    .batch = 8,
    .learning_rate = 5e-5,
    .warmup_steps = 20,
    .final_fraction = 0.1,
    .beta1 = 0.9,
    .beta2 = 0.99,
    .clip_norm = 1,
    .validation_fraction = 0.1,
    .validation_tokens = WF_USUAL_VALIDATION_TOKENS,
    .log_every = 10,
    .validate_every = 100,
    .save_every = 100,
    .sequence = 256,
};

#define LORA_LEARNING_RATE 5e-4
#define LORA_RANK 8

weft_status weft_lm_tuning_recipe(const weft_lm_config *config, bool lora, weft_lm_recipe *recipe) {
    WF_REQUIRE(config);
    WF_REQUIRE(recipe);
    *recipe = tuning;
    recipe->sequence = wf_min(tuning.sequence, config->context);
    if (lora) {
        recipe->learning_rate = LORA_LEARNING_RATE;
        recipe->adapter.rank = LORA_RANK;
    }
    return WEFT_OK;
}

const char *weft_lm_preset_name(int index) {
    return index >= 0 && index < (int)WF_COUNT(presets) ? presets[index].name : NULL;
}

static weft_status fail_unknown(const char *name) {
    wf_text known = {0};
    for (size_t i = 0; i < WF_COUNT(presets); i++)
        wf_text_printf(&known, "%s%s", i > 0 ? ", " : "", presets[i].name);
    wf_set_error("there is no preset \"%s\"; there are %s", name, wf_text_string(&known));
    wf_text_free(&known);
    return WEFT_ERROR_ARGUMENT;
}

weft_status weft_lm_preset(const char *name, weft_lm_config *config, weft_lm_recipe *recipe) {
    WF_REQUIRE(name);
    WF_REQUIRE(config);
    WF_REQUIRE(recipe);
    for (const struct preset *preset = presets; preset < presets + WF_COUNT(presets); preset++) {
        if (strcmp(preset->name, name) != 0)
            continue;
        *config = (weft_lm_config){.context = preset->context,
                                   .layers = preset->layers,
                                   .heads = preset->heads,
                                   .width = preset->width};
        *recipe = common;
        snprintf(recipe->preset, sizeof recipe->preset, "%s", preset->name);
        recipe->steps = preset->steps;
        recipe->batch = preset->batch;
        recipe->learning_rate = preset->learning_rate;
        recipe->beta2 = preset->beta2;
        recipe->dropout = preset->dropout;
        return WEFT_OK;
    }
    return fail_unknown(name);
}
