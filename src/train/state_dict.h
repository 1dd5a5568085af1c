/* Matching a model's variables with a file's tensors, by name. */
#ifndef WF_TRAIN_STATE_DICT_H
#define WF_TRAIN_STATE_DICT_H

#include "graph/model.h"
#include "weft/checkpoint.h"

#define WF_SEED_KEY "weft.seed" /* in a checkpoint's metadata */

/* Whether a file holds this variable. */
static inline bool wf_is_stored(const weft_variable *variable, bool with_optimizer) {
    return variable->role == WEFT_ROLE_PARAMETER || variable->role == WEFT_ROLE_STATE ||
           (variable->role == WEFT_ROLE_OPTIMIZER && with_optimizer);
}

/* Which of a model's variables a file is to hold. */
typedef struct wf_stored_part {
    int first; /* an index */
    bool with_optimizer;
} wf_stored_part;

/* As weft_state_dict_load, with no checksum. */
weft_status wf_load_variables(weft_model *model, wf_stored_part part, const weft_safetensors *file,
                              const weft_state_dict_options *options);

#endif
