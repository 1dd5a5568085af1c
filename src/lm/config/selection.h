/* Lists such as "norm, blocks.8-11", which choose layers by name. */
#ifndef WF_LM_CONFIG_SELECTION_H
#define WF_LM_CONFIG_SELECTION_H

#include "weft/model.h"

typedef struct wf_entry {
    const char *text;
    size_t size;
} wf_entry;

/* Takes the next entry from a list that commas or spaces divide. False at its end. */
bool wf_next_entry(const char **list, wf_entry *entry);
bool wf_entry_is(wf_entry entry, const char *text);

/* "blocks.3.mlp.up.weight" has the block 3, the layer "mlp.up" and the kind "weight". */
typedef struct wf_parameter_name {
    int block; /* -1 outside the blocks */
    wf_entry layer;
    const char *kind;
} wf_parameter_name;

wf_parameter_name wf_split_parameter_name(const char *name);

/* Whether a recipe's `only` names this parameter. An empty list names all. */
bool wf_is_selected(const char *list, const char *parameter);

/* Fails if an entry names none of the model's variables from `first` up to `end`. */
weft_status wf_check_selection(const char *list, const weft_model *model, int first, int end);

/* Lists of layers alone, such as "3,7-9". An empty one names none. */
bool wf_lists_layer(const char *list, int layer);
weft_status wf_check_layers(const char *field, const char *list, int64_t layers);

/* Spells the list of the chosen layers; false if it does not fit. */
bool wf_list_layers(const bool *chosen, int64_t layers, char *list, size_t size);

#endif
