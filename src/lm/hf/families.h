/* The model types of Hugging Face's Transformers that are a Weft decoder: their config.json, and
 * where each of Weft's parameters is among their tensors. */
#ifndef WF_LM_HF_FAMILIES_H
#define WF_LM_HF_FAMILIES_H

#include "formats/json.h"
#include "lm/model/lm.h"

enum {
    WF_MOST_SOURCES = 3
};

weft_status wf_family_read(const wf_json *json, weft_lm_config *config);

/* Fails unless a model type has this decoder. */
weft_status wf_family_check(const weft_lm_config *config);

/* Some rows of a parameter, as one tensor of Transformers. */
typedef struct wf_source {
    const char *name;
    const char *short_name; /* in a checkpoint saved with no head */
    weft_shape shape;       /* as it is stored */
    bool transposed;
} wf_source;

/* The tensors that make up a parameter, in the order of its rows. Gives their number. */
int wf_family_sources(const weft_lm_config *config, const weft_variable *parameter, wf_arena *arena,
                      wf_source sources[WF_MOST_SOURCES]);

typedef struct wf_weight_files {
    const weft_safetensors *const *items;
    int count;
} wf_weight_files;

/* Sets a parameter from its tensors in these files. */
weft_status wf_set_from_sources(weft_model *model, const weft_variable *parameter,
                                const wf_source *sources, int count, wf_weight_files from);

static inline bool wf_is_gpt2(const weft_lm_config *config) {
    return config->positions == WEFT_LM_LEARNED_POSITIONS;
}

#endif
