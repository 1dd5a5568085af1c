#include "lm/config/settings.h"

#include <float.h>
#include <string.h>

#include "base/precision_names.h"
#include "base/size.h"
#include "base/training_names.h"

#define MOST_SIZE (1 << 24)
#define MOST_EXPERTS 4096
#define MOST_RANK 4096
#define MOST_SHARES (1 << 15)
#define MOST_STEPS INT32_MAX
#define MOST_COUNT ((double)WF_JSON_MOST_INTEGER)
#define BELOW_ONE 0.999999

static const char *const positions[] = {"learned", "rope"};
static const char *const norms[] = {"layer", "rms"};
static const char *const activations[] = {"gelu", "gelu-tanh", "squared-relu", "swiglu", "geglu"};
static const char *const placements[] = {"pre", "post", "sandwich"};
static const char *const scalings[] = WF_ROPE_SCALING_NAMES;
static const char *const precisions[] = WF_PRECISION_NAMES;
static const char *const optimizers[] = WF_OPTIMIZER_NAMES;
static const char *const schedules[] = WF_SCHEDULE_NAMES;
#define ONE_OF(names, last) WF_FIELD_CHOICE, 0, last, .choices = (names)
#define TEXT_OF(size) WF_FIELD_TEXT, 0, (size) - 1

#define CONFIG(name) #name, offsetof(weft_lm_config, name)
static const wf_field config_fields[] = {
    {CONFIG(vocabulary), WF_FIELD_INTEGER, 1, MOST_SIZE},
    {CONFIG(context), WF_FIELD_INTEGER, 1, MOST_SIZE},
    {CONFIG(layers), WF_FIELD_INTEGER, 1, WF_MOST_LAYERS},
    {CONFIG(heads), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {CONFIG(width), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {CONFIG(bias), WF_FIELD_BOOL},
    {CONFIG(positions), ONE_OF(positions, WEFT_LM_ROPE), .optional = true},
    {CONFIG(norm), ONE_OF(norms, WEFT_LM_RMS_NORM), .optional = true},
    {CONFIG(activation), ONE_OF(activations, WEFT_LM_GEGLU), .optional = true},
    {CONFIG(key_value_heads), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH, .optional = true},
    {CONFIG(head_width), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH, .optional = true},
    {CONFIG(mlp_width), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH, .optional = true},
    {CONFIG(window), WF_FIELD_INTEGER, 0, MOST_SIZE, .optional = true},
    {CONFIG(qk_norm), WF_FIELD_BOOL, .optional = true},
    {CONFIG(untied_head), WF_FIELD_BOOL, .optional = true},
    {CONFIG(norm_epsilon), WF_FIELD_NUMBER, 0, 1, .optional = true},
    {CONFIG(rope_base), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_factor), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_low_turns), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_high_turns), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_context), WF_FIELD_INTEGER, 0, MOST_SIZE, .optional = true},
    {CONFIG(end_tokens), WF_FIELD_TOKENS, 0, WEFT_LM_MOST_END_TOKENS, .may_change = true,
     .optional = true},
    {CONFIG(family), TEXT_OF(WEFT_LM_NAME_SIZE), .may_change = true, .optional = true},
    {CONFIG(qkv_bias), WF_FIELD_BOOL, .optional = true},
    {CONFIG(out_bias), WF_FIELD_BOOL, .optional = true},
    {CONFIG(mlp_bias), WF_FIELD_BOOL, .optional = true},
    {CONFIG(fused_projections), WF_FIELD_BOOL, .optional = true},
    {CONFIG(norm_placement), ONE_OF(placements, WEFT_LM_SANDWICH_NORM), .optional = true},
    {CONFIG(norm_offset), WF_FIELD_BOOL, .optional = true},
    {CONFIG(qk_norm_across_heads), WF_FIELD_BOOL, .optional = true},
    {CONFIG(embedding_scale), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(residual_scale), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(attention_scale), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(logit_divisor), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(attention_cap), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(logit_cap), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(full_layers), TEXT_OF(WEFT_LM_LIST_SIZE), .optional = true},
    {CONFIG(no_rope_layers), TEXT_OF(WEFT_LM_LIST_SIZE), .optional = true},
    {CONFIG(dense_layers), TEXT_OF(WEFT_LM_LIST_SIZE), .optional = true},
    {CONFIG(rope_scaling), ONE_OF(scalings, WEFT_LM_SCALING_LONGROPE), .optional = true},
    {CONFIG(rope_width), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH, .optional = true},
    {CONFIG(rope_gain), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_exact_ramp), WF_FIELD_BOOL, .optional = true},
    {CONFIG(window_rope_base), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(rope_short_factors), WF_FIELD_FACTORS, 0, WEFT_LM_MOST_ROPE_FACTORS, .optional = true},
    {CONFIG(rope_long_factors), WF_FIELD_FACTORS, 0, WEFT_LM_MOST_ROPE_FACTORS, .optional = true},
    {CONFIG(experts), WF_FIELD_INTEGER, 0, MOST_EXPERTS, .optional = true},
    {CONFIG(active_experts), WF_FIELD_INTEGER, 0, MOST_EXPERTS, .optional = true},
    {CONFIG(expert_width), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH, .optional = true},
    {CONFIG(normalize_routing), WF_FIELD_BOOL, .optional = true},
    {CONFIG(balance_loss), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {CONFIG(separate_qkv), WF_FIELD_BOOL, .optional = true},
};

#define RECIPE(name) #name, offsetof(weft_lm_recipe, name)
static const wf_field recipe_fields[] = {
    {RECIPE(preset), TEXT_OF(WEFT_LM_NAME_SIZE)},
    {RECIPE(seed), WF_FIELD_INTEGER, 0, MOST_COUNT},
    {RECIPE(steps), WF_FIELD_INTEGER, 1, MOST_STEPS, .may_change = true},
    {RECIPE(batch), WF_FIELD_INTEGER, 1, INT32_MAX, .may_change = true},
    {RECIPE(learning_rate), WF_FIELD_NUMBER, FLT_MIN, FLT_MAX},
    {RECIPE(warmup_steps), WF_FIELD_INTEGER, 0, MOST_STEPS},
    {RECIPE(final_fraction), WF_FIELD_NUMBER, 0, 1},
    {RECIPE(beta1), WF_FIELD_NUMBER, FLT_MIN, BELOW_ONE},
    {RECIPE(beta2), WF_FIELD_NUMBER, FLT_MIN, BELOW_ONE},
    {RECIPE(weight_decay), WF_FIELD_NUMBER, 0, FLT_MAX},
    {RECIPE(clip_norm), WF_FIELD_NUMBER, 0, FLT_MAX},
    {RECIPE(dropout), WF_FIELD_NUMBER, 0, BELOW_ONE},
    {RECIPE(validation_fraction), WF_FIELD_NUMBER, 0, BELOW_ONE},
    {RECIPE(log_every), WF_FIELD_INTEGER, 0, MOST_STEPS, .may_change = true},
    {RECIPE(validate_every), WF_FIELD_INTEGER, 0, MOST_STEPS, .may_change = true},
    {RECIPE(save_every), WF_FIELD_INTEGER, 0, MOST_STEPS, .may_change = true},
    {RECIPE(sample_every), WF_FIELD_INTEGER, 0, MOST_STEPS, .may_change = true, .optional = true},
    {RECIPE(sequence), WF_FIELD_INTEGER, 0, MOST_SIZE, .optional = true},
    {RECIPE(accumulate), WF_FIELD_INTEGER, 0, MOST_SHARES, .may_change = true, .optional = true},
    {RECIPE(ranks), WF_FIELD_INTEGER, 0, MOST_SHARES, .may_change = true, .optional = true},
    {RECIPE(recompute), WF_FIELD_BOOL, .may_change = true, .optional = true},
    {RECIPE(replies_only), WF_FIELD_BOOL, .optional = true},
    {RECIPE(label_smoothing), WF_FIELD_NUMBER, 0, BELOW_ONE, .optional = true},
    {RECIPE(layer_drop), WF_FIELD_NUMBER, 0, BELOW_ONE, .optional = true},
    {RECIPE(only), TEXT_OF(WEFT_LM_LIST_SIZE), .optional = true},
    {RECIPE(adapter.name), TEXT_OF(WEFT_LM_NAME_SIZE), .optional = true},
    {RECIPE(adapter.rank), WF_FIELD_INTEGER, 0, MOST_RANK, .optional = true},
    {RECIPE(adapter.alpha), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {RECIPE(adapter.dropout), WF_FIELD_NUMBER, 0, BELOW_ONE, .optional = true},
    {RECIPE(adapter.targets), TEXT_OF(WEFT_LM_LIST_SIZE), .optional = true},
    {RECIPE(precision), ONE_OF(precisions, WEFT_PRECISION_MIXED_F16), .optional = true},
    {RECIPE(validation_tokens), WF_FIELD_INTEGER, 0, MOST_COUNT, .optional = true},
    {RECIPE(optimizer), ONE_OF(optimizers, WEFT_MUON), .optional = true},
    {RECIPE(quantize_moments), WF_FIELD_BOOL, .optional = true},
    {RECIPE(schedule), ONE_OF(schedules, WEFT_LM_SCHEDULE_MILESTONES), .optional = true},
    {RECIPE(milestones), TEXT_OF(WEFT_LM_LIST_SIZE), .may_change = true, .optional = true},
    {RECIPE(pack), WF_FIELD_BOOL, .optional = true},
    {RECIPE(dpo_beta), WF_FIELD_NUMBER, 0, FLT_MAX, .optional = true},
    {RECIPE(statistics), WF_FIELD_BOOL, .may_change = true, .optional = true},
};

#define PROGRESS(name) #name, offsetof(weft_lm_progress, name)
static const wf_field progress_fields[] = {
    {PROGRESS(step), WF_FIELD_INTEGER, 0, MOST_STEPS},
    {PROGRESS(sequences), WF_FIELD_INTEGER, 0, MOST_COUNT},
    {PROGRESS(data_hash), WF_FIELD_INTEGER, 0, MOST_COUNT},
    {PROGRESS(validated_step), WF_FIELD_INTEGER, 0, MOST_STEPS},
    {PROGRESS(validation_loss), WF_FIELD_NUMBER, -DBL_MAX, DBL_MAX},
    {PROGRESS(best_step), WF_FIELD_INTEGER, 0, MOST_STEPS},
    {PROGRESS(best_loss), WF_FIELD_NUMBER, -DBL_MAX, DBL_MAX},
};

#define BASE(name) #name, offsetof(weft_lm_base, name)
static const wf_field base_fields[] = {
    {BASE(name), TEXT_OF(WEFT_LM_PATH_SIZE)},
    {BASE(commit), TEXT_OF(WEFT_LM_COMMIT_SIZE), .optional = true},
    {BASE(quantize), TEXT_OF(WEFT_LM_NAME_SIZE), .optional = true},
    {BASE(hash), WF_FIELD_INTEGER, 0, MOST_COUNT},
};

const wf_record wf_base_record = {"weft-base", 1, sizeof(weft_lm_base), base_fields,
                                  WF_COUNT(base_fields)};
const wf_record wf_config_record = {"weft-decoder", 1, sizeof(weft_lm_config), config_fields,
                                    WF_COUNT(config_fields)};
const wf_record wf_recipe_record = {"weft-recipe", 1, sizeof(weft_lm_recipe), recipe_fields,
                                    WF_COUNT(recipe_fields)};
const wf_record wf_progress_record = {"weft-progress", 1, sizeof(weft_lm_progress), progress_fields,
                                      WF_COUNT(progress_fields)};

weft_status wf_adapter_check(const weft_lm_adapter *adapter) {
    weft_lm_recipe holder = {.adapter = *adapter};
    for (size_t i = 0; i < WF_COUNT(recipe_fields); i++)
        if (strncmp(recipe_fields[i].name, "adapter.", strlen("adapter.")) == 0)
            WF_TRY(wf_record_check(&(wf_record){.fields = &recipe_fields[i], .field_count = 1},
                                   &holder));
    return adapter->rank > 0 ? WEFT_OK : wf_fail(WEFT_ERROR_ARGUMENT, "an adapter needs a rank");
}

weft_status weft_lm_config_read(const weft_host *host, const char *json, size_t size,
                                weft_lm_config *config) {
    WF_REQUIRE(json);
    WF_REQUIRE(config);
    return wf_record_read(&wf_config_record, host, json, size, config);
}

weft_status weft_lm_config_write(const weft_lm_config *config, weft_writer writer) {
    WF_REQUIRE(config);
    WF_REQUIRE(writer.write);
    WF_TRY(wf_record_check(&wf_config_record, config));
    wf_text text = {0};
    wf_record_write(&wf_config_record, config, &text);
    return wf_json_deliver(&text, writer);
}

static weft_status read_note(const weft_host *host, const weft_safetensors *file, const char *key,
                             const wf_record *record, void *values) {
    if (!values)
        return WEFT_OK;
    const char *json = weft_safetensors_metadata(file, key);
    if (!json)
        return wf_fail(WEFT_ERROR_FORMAT, "not the checkpoint of a run: it has no \"%s\"", key);
    weft_status status = wf_record_read(record, host, json, strlen(json), values);
    return status == WEFT_OK ? WEFT_OK : wf_fail(status, "in \"%s\": %s", key, weft_last_error());
}

weft_status weft_lm_describe_checkpoint(const weft_host *host, const weft_safetensors *file,
                                        weft_lm_config *config, weft_lm_recipe *recipe,
                                        weft_lm_progress *progress) {
    WF_REQUIRE(file);
    WF_TRY(read_note(host, file, WF_CONFIG_KEY, &wf_config_record, config));
    WF_TRY(read_note(host, file, WF_RECIPE_KEY, &wf_recipe_record, recipe));
    return read_note(host, file, WF_PROGRESS_KEY, &wf_progress_record, progress);
}

weft_status weft_lm_checkpoint_base(const weft_host *host, const weft_safetensors *file,
                                    weft_lm_base *base) {
    WF_REQUIRE(file);
    WF_REQUIRE(base);
    *base = (weft_lm_base){0};
    bool has_base = weft_safetensors_metadata(file, WF_BASE_KEY) != NULL;
    return has_base ? read_note(host, file, WF_BASE_KEY, &wf_base_record, base) : WEFT_OK;
}
