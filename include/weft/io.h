/* libweft_io: all that takes a path. A failure's message names the file. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include "weft/lm.h"

WEFT_BEGIN_DECLS

/* The host for native programs. */
WEFT_API const weft_host *weft_native_host(void);

/* Maps a safetensors file into memory and opens it. */
WEFT_API weft_status weft_safetensors_load(const char *path, weft_safetensors **file);

/* Saves a checkpoint under a temporary name and then renames it, so that after a failure or a
 * crash `path` holds what it held before. */
WEFT_API weft_status weft_checkpoint_store(weft_model *model,
                                           const weft_checkpoint_options *options,
                                           const char *path);

/* ---- Language models in folders ---- */

typedef enum weft_lm_weights {
    WEFT_LM_WEIGHTS_DEFAULT, /* the latest, unless validation has become worse: then the best */
    WEFT_LM_WEIGHTS_LATEST,
    WEFT_LM_WEIGHTS_BEST
} weft_lm_weights;

typedef struct weft_lm_load_options {
    weft_lm_weights weights;
    weft_lm_progress *progress; /* optional; receives how far the loaded weights were trained */
} weft_lm_load_options;

/* Loads the model and the tokenizer of a run's folder. */
WEFT_API weft_status weft_lm_load(weft_device *device, const char *folder,
                                  const weft_lm_load_options *options, weft_lm **lm,
                                  weft_tokenizer **tokenizer);

/* ---- Runs: training that keeps its model, checkpoint and log in a folder ---- */

typedef struct weft_run weft_run;

typedef enum weft_run_mode {
    WEFT_RUN_NEW,      /* WEFT_ERROR_EXISTS if the folder holds a run */
    WEFT_RUN_RESUME,   /* goes on from the folder's checkpoint; with none it is WEFT_RUN_NEW */
    WEFT_RUN_OVERWRITE /* replaces the folder's run, once all else is ready */
} weft_run_mode;

typedef struct weft_run_options {
    const char *folder;
    weft_run_mode mode;
    /* UTF-8 text, 1 GiB at most in all. A BOM is dropped, and CRLF and CR become LF. */
    const char *const *files;
    int file_count;
    const weft_lm_config *config; /* its vocabulary is unused: the tokenizer decides */
    const weft_lm_recipe *recipe;
} weft_run_options;

/* The settings of the run in `folder`, to resume it with. If it has no checkpoint they are left as
 * they are, and `found` is false. */
WEFT_API weft_status weft_run_settings(const char *folder, weft_lm_config *config,
                                       weft_lm_recipe *recipe, bool *found);

/* Reads the text, compiles the step and locks the folder. A new run saves its first checkpoint. */
WEFT_API weft_status weft_run_open(weft_device *device, const weft_run_options *options,
                                   weft_run **run);

/* Does not save. */
WEFT_API void weft_run_close(weft_run *run);

WEFT_API weft_lm *weft_run_lm(weft_run *run);
WEFT_API weft_lm_trainer *weft_run_trainer(weft_run *run);

/* Trains for a fraction of a second, at least one step and at most to step `until`; then waits
 * once, and logs, validates and saves as the recipe asks. A loss that is not finite is
 * WEFT_ERROR_LIMIT, and is never saved. */
WEFT_API weft_status weft_run_advance(weft_run *run, int64_t until, weft_train_report *report);

/* Saves a checkpoint, unless this step has one. */
WEFT_API weft_status weft_run_save(weft_run *run);

WEFT_END_DECLS

#endif
