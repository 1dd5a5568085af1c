/* The files of a language model's folder. */
#ifndef WF_IO_LOAD_LM_FOLDER_H
#define WF_IO_LOAD_LM_FOLDER_H

#include "base/arena.h"
#include "base/size.h"
#include "io/load/tokenizer_file.h"
#include "weft/io.h"

#define WF_WEIGHTS "model.safetensors"
#define WF_GENERATION_CONFIG "generation_config.json"
#define WF_ADAPTER_CONFIG "adapter_config.json"
#define WF_ADAPTER_WEIGHTS "adapter_model.safetensors"

typedef struct wf_lm_paths {
    const char *checkpoint; /* the latest weights, and all that resuming needs */
    const char *best;       /* the weights with the lowest validation loss */
    const char *config, *tokenizer, *tokenizer_config, *log, *chart, *notes;
    const char *origin;  /* what a run keeps of the published model that it started from */
    const char *adapter; /* a folder */
} wf_lm_paths;

/* Each file that a run may write, relative to its folder. The last has no name. */
typedef struct wf_run_file {
    const char *name;
    bool is_result; /* of training, and no mere description */
} wf_run_file;

extern const wf_run_file wf_run_files[];

weft_status wf_lm_paths_in(const char *folder, wf_arena *arena, wf_lm_paths *paths);

/* Only Transformers' config.json has a "model_type". */
weft_status wf_lm_is_of_transformers(const char *config_path, bool *answer);

/* From a folder or the hub. After a failure the caller destroys what was made. */
weft_status wf_lm_load_transformers(weft_device *device, const char *model,
                                    const weft_lm_load_options *options, weft_lm **lm,
                                    weft_tokenizer **tokenizer);

/* Reads a run's origin, if it has one. */
weft_status wf_lm_load_origin(weft_lm *lm, const char *path);

/* weft_lm_describe_checkpoint for a path. */
weft_status wf_lm_describe_file(const char *path, weft_lm_config *config, weft_lm_recipe *recipe,
                                weft_lm_progress *progress);

#endif
