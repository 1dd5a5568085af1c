#include "lm/model/adapter.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "graph/model.h"
#include "lm/generate/session.h"
#include "lm/model/selection.h"
#include "lm/model/settings.h"

#define DEFAULT_NAME "default"
#define FACTOR_A "lora_a"
#define FACTOR_B "lora_b"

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
    {"mlp.gate", "mlp.gate"},
    {"mlp.up", "mlp.up"},
    {"mlp.down", "mlp.down"},
};

/* ---- Targets ---- */

static bool has_target(const weft_lm_config *config, int target) {
    if (target <= VALUE)
        return (target == JOINED) == wf_is_gpt2(config);
    return target != GATE || config->activation == WEFT_LM_SWIGLU;
}

const wf_lora_target *wf_lora_target_at(const weft_lm_config *config, int index) {
    for (int target = 0; target < TARGETS; target++)
        if (has_target(config, target) && index-- == 0)
            return &targets[target];
    return NULL;
}

const char *wf_lora_target_word(const wf_lora_target *target) {
    return target == &targets[JOINED] ? "query,key,value" : strchr(target->name, '.') + 1;
}

const weft_variable *wf_lora_weight(const weft_lm *lm, const wf_lora_target *target, int block) {
    char name[PARAMETER_NAME_SIZE];
    snprintf(name, sizeof name, "blocks.%d.%s.weight", block, target->weight);
    return weft_model_find(lm->model, name);
}

static weft_status read_target(const weft_lm_config *config, wf_entry word, unsigned *bits) {
    for (int named = QUERY; named < TARGETS; named++) {
        int target = named <= VALUE && wf_is_gpt2(config) ? JOINED : named;
        if (wf_entry_is(word, wf_lora_target_word(&targets[named])) && has_target(config, target)) {
            *bits |= WF_BIT(target);
            return WEFT_OK;
        }
    }
    return wf_fail(
        WEFT_ERROR_ARGUMENT,
        "an adapter cannot target \"%.*s\"; there are query, key, value, out, %sup and down",
        (int)word.size, word.text, has_target(config, GATE) ? "gate, " : "");
}

/* Fills in the defaults, and spells the targets in one way. */
static weft_status settle(const weft_lm_config *config, const weft_lm_adapter *given,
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
        size_t used = strlen(settings->targets);
        snprintf(settings->targets + used, sizeof settings->targets - used, "%s%s",
                 used > 0 ? "," : "", wf_lora_target_word(&targets[target]));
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
    factors.a = weft_parameter(graph, FACTOR_A, WEFT_SHAPE(rank, inputs),
                               &(weft_init){WEFT_INIT_UNIFORM, 1 / sqrt((double)inputs)});
    factors.b = weft_parameter(graph, FACTOR_B, WEFT_SHAPE(outputs, rank), NULL);
    weft_scope_end(graph);
    return factors;
}

/* ---- A decoder's adapters ---- */

static wf_adapter *named(const weft_lm *lm, const char *name) {
    wf_adapter *adapter = lm->adapters;
    while (adapter && strcmp(adapter->settings.name, name) != 0)
        adapter = adapter->next;
    return adapter;
}

weft_status wf_adapter_find(const weft_lm *lm, const char *name, wf_adapter **adapter) {
    WF_REQUIRE(lm);
    WF_REQUIRE(name);
    *adapter = named(lm, name);
    return *adapter ? WEFT_OK
                    : wf_fail(WEFT_ERROR_ARGUMENT, "the decoder has no adapter \"%s\"", name);
}

/* Generation's programs were traced for the adapter that was attached. */
static void attach(weft_lm *lm, wf_adapter *adapter) {
    if (lm->attached == adapter)
        return;
    wf_session_destroy(lm->session);
    lm->session = NULL;
    lm->attached = adapter;
}

static const weft_variable *factor(wf_adapter *adapter, int block, int target, const char *name) {
    return weft_model_find(adapter->model, wf_format(&adapter->arena, "blocks.%d.%s.%s", block,
                                                     targets[target].name, name));
}

/* One trace declares the factors. */
static weft_status declare(weft_lm *lm, wf_adapter *adapter) {
    WF_TRY(wf_lm_borrow(lm, NULL, &adapter->model));
    adapter->model->seed = lm->model->seed;
    weft_lm with = {.config = lm->config, .attached = adapter};
    weft_graph *graph = weft_graph_create(adapter->model);
    weft_lm_logits(&with, weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, 1)), NULL);
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    WF_TRY(status);
    adapter->parameters = weft_model_variable_count(adapter->model);
    for (int block = 0; block < lm->config.layers; block++) {
        for (int target = 0; target < TARGETS; target++) {
            if (!(adapter->targets & WF_BIT(target)))
                continue;
            wf_lora_site site = {&targets[target], wf_lora_weight(lm, &targets[target], block),
                                 factor(adapter, block, target, FACTOR_A),
                                 factor(adapter, block, target, FACTOR_B)};
            if (!WF_PUSH(&adapter->arena, &adapter->sites, site))
                return wf_fail_memory();
        }
    }
    return adapter->arena.failed ? wf_fail_memory() : WEFT_OK;
}

void wf_adapter_destroy(weft_lm *lm, wf_adapter *adapter) {
    if (lm->attached == adapter)
        attach(lm, NULL);
    wf_adapter **link = &lm->adapters;
    while (*link && *link != adapter)
        link = &(*link)->next;
    *link = adapter->next;
    weft_model_destroy(adapter->model);
    wf_arena_free(&adapter->arena);
    free(adapter);
}

weft_status weft_lm_adapter_add(weft_lm *lm, const weft_lm_adapter *adapter) {
    WF_REQUIRE(lm);
    WF_REQUIRE(adapter);
    wf_adapter settled = {0};
    WF_TRY(settle(&lm->config, adapter, &settled));
    if (named(lm, settled.settings.name))
        return wf_fail(WEFT_ERROR_EXISTS, "the decoder already has an adapter \"%s\"",
                       settled.settings.name);
    wf_adapter *made = malloc(sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = settled;
    wf_adapter **last = &lm->adapters;
    while (*last)
        last = &(*last)->next;
    *last = made;
    weft_status status = declare(lm, made);
    if (status == WEFT_OK)
        attach(lm, made);
    else
        wf_adapter_destroy(lm, made);
    return status;
}

weft_status wf_adapter_ensure(weft_lm *lm, const weft_lm_adapter *settings) {
    wf_adapter wanted = {0};
    WF_TRY(settle(&lm->config, settings, &wanted));
    wf_adapter *known = named(lm, wanted.settings.name);
    if (!known)
        return weft_lm_adapter_add(lm, settings);
    if (known->targets != wanted.targets || known->settings.rank != wanted.settings.rank ||
        known->settings.alpha != wanted.settings.alpha)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the decoder's adapter \"%s\" has another rank, alpha or targets; merge it "
                       "before a new one is trained",
                       known->settings.name);
    known->settings.dropout = settings->dropout;
    attach(lm, known);
    return WEFT_OK;
}

weft_status weft_lm_adapter_attach(weft_lm *lm, const char *name) {
    WF_REQUIRE(lm);
    wf_adapter *adapter = NULL;
    if (name)
        WF_TRY(wf_adapter_find(lm, name, &adapter));
    attach(lm, adapter);
    return WEFT_OK;
}

static weft_status find_idle(const weft_lm *lm, const char *name, wf_adapter **adapter) {
    WF_TRY(wf_adapter_find(lm, name, adapter));
    if ((*adapter)->trainers > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the adapter \"%s\" has a trainer; destroy that first",
                       name);
    return WEFT_OK;
}

weft_status weft_lm_adapter_remove(weft_lm *lm, const char *name) {
    wf_adapter *adapter;
    WF_TRY(find_idle(lm, name, &adapter));
    wf_adapter_destroy(lm, adapter);
    return WEFT_OK;
}

const weft_lm_adapter *weft_lm_adapter_at(const weft_lm *lm, int index) {
    for (const wf_adapter *adapter = lm->adapters; adapter; adapter = adapter->next)
        if (index-- == 0)
            return &adapter->settings;
    return NULL;
}

const weft_lm_adapter *weft_lm_adapter_attached(const weft_lm *lm) {
    return lm->attached ? &lm->attached->settings : NULL;
}

/* ---- Weights ---- */

bool wf_holds_adapter(const weft_safetensors *file) {
    const weft_safetensors_contents *contents = weft_safetensors_list(file);
    for (int i = 0; i < contents->tensor_count; i++)
        if (strstr(contents->tensors[i].name, "." FACTOR_A))
            return true;
    return false;
}

weft_status wf_adapter_set_factor(wf_adapter *adapter, const weft_variable *factor,
                                  wf_source source, const weft_safetensors *file) {
    source.shape = factor->shape;
    return wf_set_from_sources(adapter->model, factor, &source, 1, (wf_weight_files){&file, 1});
}

weft_status wf_adapter_load(wf_adapter *adapter, const weft_safetensors *file) {
    for (int i = adapter->model->borrowed; i < adapter->parameters; i++) {
        const weft_variable *own = weft_model_variable(adapter->model, i);
        WF_TRY(wf_adapter_set_factor(adapter, own, (wf_source){own->name, own->name}, file));
    }
    return WEFT_OK;
}

/* The site's change, among zeros for the other rows of its weight. */
static weft_tensor change_at(const weft_lm *lm, const wf_adapter *adapter, const wf_lora_site *site,
                             weft_tensor weight) {
    weft_graph *graph = weight->graph;
    wf_source sources[WF_MOST_SOURCES];
    wf_family_sources(&lm->config, site->weight, &graph->arena, sources);
    int64_t first_row = 0;
    for (int part = 0; part < site->target->part; part++)
        first_row += sources[part].shape.dims[0];
    weft_tensor b = weft_mul_scalar(wf_declare(graph, site->b, NULL), wf_adapter_scale(adapter));
    weft_shape whole = WEFT_SHAPE(weft_dim(weight, 0), adapter->settings.rank);
    b = wf_place(weft_full(graph, WEFT_F32, whole, 0), b, 0, first_row, 1);
    return weft_matmul(b, wf_declare(graph, site->a, NULL));
}

weft_status weft_lm_adapter_merge(weft_lm *lm, const char *name) {
    wf_adapter *adapter;
    WF_TRY(find_idle(lm, name, &adapter));
    weft_graph *graph = weft_graph_create(adapter->model);
    for (int i = 0; graph && i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        weft_tensor weight = wf_declare(graph, site->weight, NULL);
        weft_assign(weight, weft_add(weight, change_at(lm, adapter, site, weight)));
    }
    weft_program *program;
    weft_status status = weft_program_create(graph, NULL, &program);
    weft_graph_destroy(graph);
    if (status == WEFT_OK)
        status = weft_program_run(program);
    if (status == WEFT_OK)
        status = weft_device_wait(lm->model->device);
    weft_program_destroy(program);
    if (status == WEFT_OK)
        wf_adapter_destroy(lm, adapter);
    return status;
}
