/* The model types of Hugging Face's Transformers that are a Weft decoder, and their config.json. */
#ifndef WF_LM_HF_FAMILIES_H
#define WF_LM_HF_FAMILIES_H

#include "lm/config/fields.h"

enum {
    WF_MOST_KEYS = 28
};

/* A key of config.json that a family follows. */
typedef struct wf_key {
    const char *name;
    double usual; /* what it is when the file leaves it out; 0 for false or none */
    bool fixed;   /* it is always that, and is neither read nor written */
} wf_key;

typedef struct wf_family {
    const char *type, *architecture;
    weft_lm_config decoder; /* what its modelling code always does */
    wf_key keys[WF_MOST_KEYS];
    bool scales_embeddings; /* by the root of the width */
    bool longrope_only;     /* which it also calls "su" and "yarn" */
    const char
        *also_type; /* a config of this type is read as this family if it has "layer_types" */
} wf_family;

/* The families from 0 until NULL. */
const wf_family *wf_family_at(int index);

/* NULL if the family does not follow the key. */
const wf_key *wf_family_key(const wf_family *family, const char *name);

/* The keys whose value is that of one field of the config, from 0 until NULL. */
const wf_field *wf_plain_key_at(int index);

typedef struct wf_activation_name {
    const char *name;
    weft_lm_activation activation;
} wf_activation_name;

/* From 0 until NULL. The first name of an activation is the one that is written. */
const wf_activation_name *wf_activation_name_at(int index);

/* The key that names the family's activation. */
const char *wf_activation_key(const wf_family *family);

/* In read_config.c. What it gives has passed wf_config_check. */
weft_status wf_family_read(const wf_json *json, weft_lm_config *config);

/* In write_config.c. Gives the decoder that an export of this one is read back as. */
weft_status wf_family_exported(const weft_lm_config *config, weft_lm_config *exported);

#endif
