/* The stored forms of the config, the recipe, the progress and the base. */
#ifndef WF_LM_CONFIG_SETTINGS_H
#define WF_LM_CONFIG_SETTINGS_H

#include "lm/config/fields.h"
#include "weft/lm.h"

/* Of any layer. Planning takes time for each piece that a device's limits cut a tensor into. */
#define WF_MOST_WIDTH (1 << 20)

#define WF_MOST_LAYERS 1024

#define WF_ROPE_SCALING_NAMES {"llama3", "linear", "yarn", "longrope"}

extern const wf_record wf_config_record, wf_recipe_record, wf_progress_record, wf_base_record;

/* Fails, naming the field, if one is out of its range. */
weft_status wf_adapter_check(const weft_lm_adapter *adapter);

/* The presets' `validation_tokens`. It covers all that Tiny Shakespeare holds out. */
#define WF_USUAL_VALIDATION_TOKENS (1 << 18)

/* Where a checkpoint's metadata keeps them. */
#define WF_CONFIG_KEY "weft.lm.config"
#define WF_RECIPE_KEY "weft.lm.recipe"
#define WF_PROGRESS_KEY "weft.lm.progress"
#define WF_BASE_KEY "weft.lm.base"

#endif
