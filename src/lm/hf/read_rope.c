/* RoPE's settings. Transformers 5 writes them all in "rope_parameters". Earlier versions wrote
 * "rope_scaling", with the base and some others outside it. */
#include <string.h>

#include "base/size.h"
#include "lm/config/config.h"
#include "lm/config/rope.h"
#include "lm/config/settings.h"
#include "lm/hf/reader.h"

#define ORIGINAL_CONTEXT "original_max_position_embeddings"
#define PARTIAL "partial_rotary_factor"

enum {
    YARN_LOW_TURNS = 1,
    YARN_HIGH_TURNS = 32
};

/* Gemma 3 lays "rope_scaling" over the parameters of its full layers. */
typedef struct parameters {
    const wf_json *over, *under;
} parameters;

static const wf_json *parameter(parameters from, const char *key) {
    const wf_json *value = wf_setting(from.over, key);
    return value ? value : wf_setting(from.under, key);
}

static const wf_json *type_of(parameters from) {
    const wf_json *type = parameter(from, "rope_type");
    return type ? type : parameter(from, "type");
}

static bool is_plain(parameters from) {
    return !type_of(from) || wf_json_equals(type_of(from), "default");
}

/* Any other key in there is meant to change the angles. "finetuned" only describes the model. */
static void refuse_unknown(wf_reader *reader, const wf_json *object) {
    static const char *const known[] = {
        "rope_type",        "type",           "rope_theta",      PARTIAL,
        "factor",           ORIGINAL_CONTEXT, "low_freq_factor", "high_freq_factor",
        "attention_factor", "beta_fast",      "beta_slow",       "mscale",
        "mscale_all_dim",   "truncate",       "short_factor",    "long_factor",
        "finetuned"};
    if (object && object->kind != WEFT_JSON_OBJECT)
        wf_refuse_value(reader, object->key, "an object");
    for (size_t i = 0; object && object->kind == WEFT_JSON_OBJECT && i < object->size; i++) {
        size_t k = 0;
        while (k < WF_COUNT(known) && strcmp(object->items[i].key, known[k]) != 0)
            k++;
        if (k == WF_COUNT(known))
            wf_refuse_key(reader, object->items[i].key);
    }
}

static void read_width(wf_reader *reader, parameters from, weft_lm_config *config) {
    double outer = wf_positive(reader, wf_setting(reader->json, PARTIAL), 0);
    double share = wf_positive(reader, parameter(from, PARTIAL), outer > 0 ? outer : 1);
    if (share < 1)
        config->rope_width = (int64_t)((double)wf_config_with_defaults(config).head_width * share);
    bool followed =
        share == 1 || (config->rope_width > 0 && wf_family_key(reader->family, PARTIAL));
    if (!followed || (outer > 0 && outer != share))
        wf_refuse_key(reader, PARTIAL);
}

static bool read_scaling(const wf_reader *reader, const wf_json *type, weft_lm_config *config) {
    static const char *const names[] = WF_ROPE_SCALING_NAMES;
    if (reader->family->longrope_only) {
        config->rope_scaling = WEFT_LM_SCALING_LONGROPE;
        return wf_json_equals(type, "longrope") || wf_json_equals(type, "su") ||
               wf_json_equals(type, "yarn");
    }
    for (size_t i = 0; i < WF_COUNT(names); i++) {
        config->rope_scaling = (weft_lm_rope_scaling)i;
        if (wf_json_equals(type, names[i]))
            return true;
    }
    return false;
}

/* One outside the parameters comes first, even as the family's default. */
static int64_t original_context(wf_reader *reader, parameters from, int64_t context) {
    int64_t usual = (int64_t)wf_usual(reader, ORIGINAL_CONTEXT);
    if (usual == 0)
        usual = wf_whole(reader, parameter(from, ORIGINAL_CONTEXT), context);
    return wf_whole(reader, wf_setting(reader->json, ORIGINAL_CONTEXT), usual);
}

/* Here a zero counts as left out. */
static double yarn_number(wf_reader *reader, parameters from, const char *key, double usual) {
    const wf_json *value = parameter(from, key);
    return wf_is_truthy(value) ? wf_positive(reader, value, usual) : usual;
}

static void read_yarn(wf_reader *reader, parameters from, weft_lm_config *config) {
    config->rope_low_turns = yarn_number(reader, from, "beta_slow", YARN_LOW_TURNS);
    config->rope_high_turns = yarn_number(reader, from, "beta_fast", YARN_HIGH_TURNS);
    config->rope_exact_ramp =
        parameter(from, "truncate") && !wf_is_truthy(parameter(from, "truncate"));
    double above = yarn_number(reader, from, "mscale", 0);
    double below = yarn_number(reader, from, "mscale_all_dim", 0);
    if (config->rope_gain == 0 && above > 0 && below > 0)
        config->rope_gain =
            wf_yarn_gain(config->rope_factor, above) / wf_yarn_gain(config->rope_factor, below);
}

static void read_factors(wf_reader *reader, parameters from, const char *key,
                         weft_lm_rope_factors *factors) {
    if (!wf_read_rope_factors(parameter(from, key), factors))
        wf_refuse_value(reader, key, "a list of at most 64 numbers");
}

static void read_scaled(wf_reader *reader, parameters from, weft_lm_config *config) {
    config->rope_factor = wf_positive(reader, parameter(from, "factor"), 0);
    if (config->rope_scaling == WEFT_LM_SCALING_LINEAR)
        return;
    config->rope_context = original_context(reader, from, config->context);
    if (config->rope_scaling == WEFT_LM_SCALING_LLAMA3) {
        config->rope_low_turns = wf_positive(reader, parameter(from, "low_freq_factor"), 0);
        config->rope_high_turns = wf_positive(reader, parameter(from, "high_freq_factor"), 0);
        return;
    }
    if (config->rope_factor == 0 && config->rope_context > 0)
        config->rope_factor = (double)config->context / (double)config->rope_context;
    config->rope_gain = wf_positive(reader, parameter(from, "attention_factor"), 0);
    if (config->rope_scaling == WEFT_LM_SCALING_YARN) {
        read_yarn(reader, from, config);
    } else {
        read_factors(reader, from, "short_factor", &config->rope_short_factors);
        read_factors(reader, from, "long_factor", &config->rope_long_factors);
    }
}

/* Gemma 3 has parameters for each type of layer. Gives those of the full ones. */
static const wf_json *read_sliding(wf_reader *reader, const wf_json *by_type,
                                   weft_lm_config *config) {
    parameters sliding = {wf_setting(by_type, "sliding_attention")};
    size_t known = (wf_json_member(by_type, "sliding_attention") != NULL) +
                   (wf_json_member(by_type, "full_attention") != NULL);
    refuse_unknown(reader, sliding.over);
    if ((by_type && by_type->size > known) || !is_plain(sliding))
        wf_refuse_key(reader, "rope_parameters");
    config->window_rope_base =
        wf_positive(reader, parameter(sliding, "rope_theta"), config->window_rope_base);
    return wf_setting(by_type, "full_attention");
}

void wf_read_rope(wf_reader *reader, weft_lm_config *config) {
    parameters from = {wf_setting(reader->json, "rope_scaling"),
                       wf_setting(reader->json, "rope_parameters")};
    if (wf_family_key(reader->family, "rope_local_base_freq"))
        from.under = read_sliding(reader, from.under, config);
    else if (wf_is_truthy(from.over))
        from.under = NULL;
    refuse_unknown(reader, from.over);
    refuse_unknown(reader, from.under);
    double outer =
        wf_positive(reader, wf_followed(reader, "rope_theta"), wf_usual(reader, "rope_theta"));
    config->rope_base = wf_positive(reader, parameter(from, "rope_theta"), outer);
    read_width(reader, from, config);
    if (is_plain(from))
        return;
    if (read_scaling(reader, type_of(from), config))
        read_scaled(reader, from, config);
    else
        wf_refuse_key(reader, type_of(from)->key);
}
