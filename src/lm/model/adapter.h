/* LoRA adapters. Each has a model of its own, which borrows the decoder's parameters, so that its
 * factors and their moments come and go with it. */
#ifndef WF_LM_MODEL_ADAPTER_H
#define WF_LM_MODEL_ADAPTER_H

#include "base/arena.h"
#include "lm/hf/families.h"

/* A layer of a block that an adapter can change. */
typedef struct wf_lora_target {
    const char *name;
    const char *weight; /* the parameter that holds its rows */
    int part;           /* which of that parameter's tensors in Transformers it is */
} wf_lora_target;

/* One such layer of one block. */
typedef struct wf_lora_site {
    const wf_lora_target *target;
    const weft_variable *weight;
    const weft_variable *a, *b; /* [rank, inputs] and [outputs, rank] */
} wf_lora_site;

typedef struct wf_adapter {
    weft_lm_adapter settings; /* with its defaults */
    unsigned targets;         /* as bits, by their place in the table */
    weft_model *model;
    int parameters; /* the decoder's and then its own are the model's first variables */
    wf_arena arena;
    WF_LIST(wf_lora_site) sites;
    int trainers;
    struct wf_adapter *next;
} wf_adapter;

/* The layers that an adapter can change in this decoder, from 0 until NULL. */
const wf_lora_target *wf_lora_target_at(const weft_lm_config *config, int index);

/* What a list of targets calls it. */
const char *wf_lora_target_word(const wf_lora_target *target);

/* The parameter that holds the target's rows in one block. */
const weft_variable *wf_lora_weight(const weft_lm *lm, const wf_lora_target *target, int block);

/* Fails if there is none of this name. */
weft_status wf_adapter_find(const weft_lm *lm, const char *name, wf_adapter **adapter);

/* Attaches the adapter of this name, which must have these settings, or else adds it. */
weft_status wf_adapter_ensure(weft_lm *lm, const weft_lm_adapter *settings);
void wf_adapter_destroy(weft_lm *lm, wf_adapter *adapter);

/* Sets one of its factors from the tensor that `source` names. */
weft_status wf_adapter_set_factor(wf_adapter *adapter, const weft_variable *factor,
                                  wf_source source, const weft_safetensors *file);

/* Whether a checkpoint has an adapter's factors, and setting them from it. */
bool wf_holds_adapter(const weft_safetensors *file);
weft_status wf_adapter_load(wf_adapter *adapter, const weft_safetensors *file);

/* ---- For the decoder's graph; `layer` is a name within a block ---- */

typedef struct wf_factors {
    weft_tensor a, b;
} wf_factors;

bool wf_adapter_changes(const wf_adapter *adapter, const char *layer);
wf_factors wf_adapter_factors(const wf_adapter *adapter, weft_graph *graph, const char *layer,
                              int64_t inputs, int64_t outputs);

static inline double wf_adapter_scale(const wf_adapter *adapter) {
    return adapter->settings.alpha / (double)adapter->settings.rank;
}

#endif
