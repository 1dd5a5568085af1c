#include "lm/model/lora.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "graph/graph.h"
#include "lm/config/selection.h"
#include "lm/config/settings.h"

#define DEFAULT_NAME "default"

enum {
    DEFAULT_SCALE = 2,
    PARAMETER_NAME_SIZE = 64
};

/* As Transformers divides the layers, so that PEFT's adapters and Weft's are the same. */
enum {
    JOINED,
    QUERY,
    KEY,
    VALUE,
    OUT,
    GATE_UP,
    GATE,
    UP,
    DOWN,
    TARGETS
};

static const wf_lora_target targets[TARGETS] = {
    {"attention.qkv", "attention.qkv"},
    {"attention.query", "attention.qkv", 0},
    {"attention.key", "attention.qkv", 1},
    {"attention.value", "attention.qkv", 2},
    {"attention.out", "attention.out"},
    {"mlp.gate_up", "mlp.gate_up"},
    {"mlp.gate", "mlp.gate"},
    {"mlp.up", "mlp.up"},
    {"mlp.down", "mlp.down"},
};

/* The target that holds the layer which a list names. */
static int holder_of(const weft_lm_config *config, int named) {
    if (named <= VALUE && wf_has_fused_qkv(config))
        return JOINED;
    return (named == GATE || named == UP) && config->fused_projections ? GATE_UP : named;
}

static bool has_dense_mlp(const weft_lm_config *config) {
    for (int layer = 0; layer < config->layers; layer++)
        if (!wf_layer_has_experts(config, layer))
            return true;
    return false;
}

static bool has_target(const weft_lm_config *config, int target) {
    if (holder_of(config, target) != target || (target > OUT && !has_dense_mlp(config)))
        return false;
    if (target == JOINED)
        return wf_has_fused_qkv(config);
    if (target == GATE_UP)
        return config->fused_projections;
    return target != GATE || wf_is_gated(config->activation);
}

const wf_lora_target *wf_lora_target_at(const weft_lm_config *config, int index) {
    for (int target = 0; target < TARGETS; target++)
        if (has_target(config, target) && index-- == 0)
            return &targets[target];
    return NULL;
}

const char *wf_lora_target_word(const wf_lora_target *target) {
    if (target == &targets[GATE_UP])
        return "gate,up";
    return target == &targets[JOINED] ? "query,key,value" : strchr(target->name, '.') + 1;
}

void wf_add_lora_target(weft_lm_adapter *settings, const wf_lora_target *target) {
    size_t used = strlen(settings->targets);
    snprintf(settings->targets + used, sizeof settings->targets - used, "%s%s", used > 0 ? "," : "",
             wf_lora_target_word(target));
}

int wf_lora_part(const weft_lm_config *config, const wf_lora_target *target) {
    return config->separate_qkv ? 0 : target->part;
}

const weft_variable *wf_lora_weight(const weft_lm *lm, const wf_lora_target *target, int block) {
    char name[PARAMETER_NAME_SIZE];
    snprintf(name, sizeof name, "blocks.%d.%s.weight", block,
             lm->config.separate_qkv ? target->name : target->weight);
    return weft_model_find(lm->model, name);
}

static weft_status read_target(const weft_lm_config *config, wf_entry word, unsigned *bits) {
    for (int named = QUERY; named < TARGETS; named++) {
        int target = holder_of(config, named);
        if (wf_entry_is(word, wf_lora_target_word(&targets[named])) && has_target(config, target)) {
            *bits |= WF_BIT(target);
            return WEFT_OK;
        }
    }
    const char *rest =
        wf_is_gated(config->activation) ? ", out, gate, up and down" : ", out, up and down";
    return wf_fail(WEFT_ERROR_ARGUMENT,
                   "an adapter cannot target \"%.*s\"; there are query, key, value%s",
                   (int)word.size, word.text, has_dense_mlp(config) ? rest : " and out");
}

weft_status wf_adapter_settle(const weft_lm_config *config, const weft_lm_adapter *given,
                              wf_adapter *adapter) {
    WF_TRY(wf_adapter_check(given));
    unsigned named = 0;
    wf_entry word;
    for (const char *list = given->targets; wf_next_entry(&list, &word);)
        WF_TRY(read_target(config, word, &named));
    weft_lm_adapter *settings = &adapter->settings;
    *settings =
        (weft_lm_adapter){.rank = given->rank, .alpha = given->alpha, .dropout = given->dropout};
    snprintf(settings->name, sizeof settings->name, "%s",
             given->name[0] ? given->name : DEFAULT_NAME);
    if (settings->alpha == 0)
        settings->alpha = (double)(DEFAULT_SCALE * settings->rank);
    for (int target = 0; target < TARGETS; target++) {
        if (!has_target(config, target) || (named != 0 && !(named & WF_BIT(target))))
            continue;
        adapter->targets |= WF_BIT(target);
        wf_add_lora_target(settings, &targets[target]);
    }
    return WEFT_OK;
}

bool wf_adapter_changes(const wf_adapter *adapter, const char *layer) {
    for (int target = 0; target < TARGETS; target++)
        if (strcmp(targets[target].name, layer) == 0)
            return (adapter->targets & WF_BIT(target)) != 0;
    return false;
}

/* The first values are PEFT's. */
wf_factors wf_adapter_factors(const wf_adapter *adapter, weft_graph *graph, const char *layer,
                              int64_t inputs, int64_t outputs) {
    int64_t rank = adapter->settings.rank;
    wf_factors factors;
    weft_scope_begin(graph, layer, -1);
    factors.a = weft_parameter(graph, WF_FACTOR_A, WEFT_SHAPE(rank, inputs),
                               &(weft_init){WEFT_INIT_UNIFORM, 1 / sqrt((double)inputs)});
    factors.b = weft_parameter(graph, WF_FACTOR_B, WEFT_SHAPE(outputs, rank), NULL);
    weft_scope_end(graph);
    return factors;
}
