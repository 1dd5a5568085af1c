/* What a LoRA adapter is: the layers that it can change, and its factors in a graph. */
#ifndef WF_LM_MODEL_LORA_H
#define WF_LM_MODEL_LORA_H

#include "base/arena.h"
#include "lm/model/lm.h"

#define WF_FACTOR_A "lora_a"
#define WF_FACTOR_B "lora_b"

/* A layer of a block that an adapter can change. */
typedef struct wf_lora_target {
    const char *name;
    const char *weight; /* the parameter that holds its rows, unless `separate_qkv` is set */
    int part;           /* its place in that */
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
    int trainers, sequences; /* that use it */
    struct wf_adapter *next;
} wf_adapter;

/* The layers that an adapter can change in this decoder, from 0 until NULL. */
const wf_lora_target *wf_lora_target_at(const weft_lm_config *config, int index);

/* What a list of targets calls it. */
const char *wf_lora_target_word(const wf_lora_target *target);

/* Adds it to the settings' list. */
void wf_add_lora_target(weft_lm_adapter *settings, const wf_lora_target *target);

/* Which of the tensors of its weight it is, in Transformers and in llama.cpp. */
int wf_lora_part(const weft_lm_config *config, const wf_lora_target *target);

/* The parameter that holds the target's rows in one block; NULL if that block has none. */
const weft_variable *wf_lora_weight(const weft_lm *lm, const wf_lora_target *target, int block);

/* Sets the adapter's settings and targets, with the defaults, and the targets spelled in one way.
 */
weft_status wf_adapter_settle(const weft_lm_config *config, const weft_lm_adapter *given,
                              wf_adapter *adapter);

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
