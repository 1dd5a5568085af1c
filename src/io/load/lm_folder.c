#include "io/load/lm_folder.h"

#include <string.h>

#include "io/host/json_text.h"
#include "io/hub/repository.h"
#include "io/load/lm_base.h"
#include "io/load/lm_gguf.h"
#include "io/load/lm_place.h"
#include "io/os/file.h"
#include "io/os/swap.h"

const wf_run_file wf_run_files[] = {{"model.safetensors", true},
                                    {"best.safetensors", true},
                                    {"log.jsonl", true},
                                    {"loss.svg", true},
                                    {"adapter/" WF_ADAPTER_CONFIG, true},
                                    {"adapter/" WF_ADAPTER_WEIGHTS, true},
                                    {"config.json"},
                                    {"tokenizer.json"},
                                    {WF_TOKENIZER_CONFIG},
                                    {"weft-run.json"},
                                    {"origin.safetensors"},
                                    {0}};

weft_status wf_lm_paths_in(const char *folder, wf_arena *arena, wf_lm_paths *paths) {
    if (folder[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the folder's name is empty");
    *paths = (wf_lm_paths){.checkpoint = wf_swap_find(arena, folder, "model.safetensors"),
                           .best = wf_swap_find(arena, folder, "best.safetensors"),
                           .config = wf_swap_find(arena, folder, "config.json"),
                           .tokenizer = wf_swap_find(arena, folder, "tokenizer.json"),
                           .tokenizer_config = wf_swap_find(arena, folder, WF_TOKENIZER_CONFIG),
                           .log = wf_swap_find(arena, folder, "log.jsonl"),
                           .chart = wf_swap_find(arena, folder, "loss.svg"),
                           .notes = wf_swap_find(arena, folder, "weft-run.json"),
                           .origin = wf_swap_find(arena, folder, "origin.safetensors"),
                           .adapter = wf_path_join(arena, folder, "adapter")};
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status load_config(const char *path, weft_lm_config *config) {
    wf_text json = {0};
    weft_status status = wf_file_read(path, WF_MOST_SETTINGS_BYTES, &json);
    if (status == WEFT_OK)
        status = wf_blame_file(
            path, weft_lm_config_read(weft_native_host(), json.data, json.length, config));
    wf_text_free(&json);
    return status;
}

weft_status wf_lm_describe_file(const char *path, weft_lm_config *config, weft_lm_recipe *recipe,
                                weft_lm_progress *progress) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(path, &file));
    weft_status status = weft_checkpoint_verify(file);
    if (status == WEFT_OK)
        status = weft_lm_describe_checkpoint(weft_native_host(), file, config, recipe, progress);
    weft_safetensors_close(file);
    return wf_blame_file(path, status);
}

/* Weights that another tool has saved again may have lost their notes; their progress is zero. */
static weft_status open_weights(const char *path, weft_safetensors **file,
                                weft_lm_progress *progress) {
    WF_TRY(weft_safetensors_load(path, file));
    weft_status status =
        weft_lm_describe_checkpoint(weft_native_host(), *file, NULL, NULL, progress);
    if (status != WEFT_OK)
        *progress = (weft_lm_progress){0};
    return status == WEFT_ERROR_MEMORY ? status : WEFT_OK;
}

typedef struct chosen_weights {
    const char *path;
    weft_safetensors *file;
    weft_lm_progress progress;
} chosen_weights;

static weft_status choose_weights(const wf_lm_paths *paths, weft_lm_weights which,
                                  chosen_weights *weights) {
    weights->path = which == WEFT_LM_WEIGHTS_BEST ? paths->best : paths->checkpoint;
    WF_TRY(open_weights(weights->path, &weights->file, &weights->progress));
    bool got_worse = weights->progress.best_step < weights->progress.validated_step;
    if (which != WEFT_LM_WEIGHTS_DEFAULT || !got_worse || !wf_path_exists(paths->best))
        return WEFT_OK;
    WF_TRY(wf_blame_file(weights->path, weft_checkpoint_verify(weights->file)));
    weft_safetensors_close(weights->file);
    weights->path = paths->best;
    return open_weights(weights->path, &weights->file, &weights->progress);
}

weft_status wf_lm_load_origin(weft_lm *lm, const char *path) {
    if (!wf_path_exists(path))
        return WEFT_OK;
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(path, &file));
    weft_status status = weft_lm_origin_read(lm, weft_native_host(), file);
    weft_safetensors_close(file);
    return wf_blame_file(path, status);
}

static weft_status load_parts(weft_device *device, const wf_lm_paths *paths,
                              const weft_lm_load_options *options, const chosen_weights *weights,
                              weft_lm **lm, weft_tokenizer **tokenizer) {
    weft_lm_config config;
    weft_lm_base base;
    WF_TRY(load_config(paths->config, &config));
    WF_TRY(wf_tokenizer_load(paths->tokenizer, tokenizer));
    WF_TRY(wf_blame_file(weights->path,
                         weft_lm_checkpoint_base(weft_native_host(), weights->file, &base)));
    WF_TRY(base.name[0] ? wf_lm_load_base(device, &base, options, lm)
                        : wf_blame_file(paths->config, weft_lm_create(device, &config, NULL, lm)));
    WF_TRY(wf_lm_load_origin(*lm, paths->origin));
    return wf_blame_file(weights->path,
                         weft_lm_set_weights(*lm, weft_native_host(), weights->file));
}

weft_status wf_lm_is_of_transformers(const char *config_path, bool *answer) {
    json_t *config = NULL;
    if (wf_path_exists(config_path))
        WF_TRY(wf_json_load_file(config_path, &config));
    *answer = json_object_get(config, "model_type") != NULL;
    json_decref(config);
    return WEFT_OK;
}

static weft_status load_folder(weft_device *device, const char *folder,
                               const weft_lm_load_options *options, wf_arena *arena,
                               chosen_weights *weights, weft_lm **lm, weft_tokenizer **tokenizer) {
    const char *adapter_config = wf_format(arena, "%s/" WF_ADAPTER_CONFIG, folder);
    wf_lm_paths paths;
    WF_TRY(wf_lm_paths_in(folder, arena, &paths));
    if (!wf_path_exists(paths.config) && wf_path_exists(adapter_config))
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s holds an adapter alone; attach it to its model",
                       folder);
    if (!wf_path_exists(paths.config))
        WF_TRY(wf_point_to_gguf(folder, arena));
    bool transformers;
    WF_TRY(wf_lm_is_of_transformers(paths.config, &transformers));
    if (transformers)
        return wf_lm_load_transformers(device, folder, options, lm, tokenizer);
    WF_TRY(choose_weights(&paths, options->weights, weights));
    WF_TRY(load_parts(device, &paths, options, weights, lm, tokenizer));
    return weft_lm_quantize(*lm, options->quantize);
}

static weft_status load(weft_device *device, const char *model, const weft_lm_load_options *options,
                        wf_arena *arena, chosen_weights *weights, weft_lm **lm,
                        weft_tokenizer **tokenizer) {
    if (wf_names_gguf(model))
        return wf_lm_load_gguf(device, model, options, lm, tokenizer);
    WF_TRY(wf_lm_check_source(model));
    return wf_path_is_folder(model)
               ? load_folder(device, model, options, arena, weights, lm, tokenizer)
               : wf_lm_load_transformers(device, model, options, lm, tokenizer);
}

weft_status weft_lm_load(weft_device *device, const char *model,
                         const weft_lm_load_options *options, weft_lm **lm,
                         weft_tokenizer **tokenizer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    *lm = NULL;
    *tokenizer = NULL;
    WF_REQUIRE(model);
    weft_lm_load_options chosen = options ? *options : (weft_lm_load_options){0};
    wf_arena arena = {0};
    chosen_weights weights = {0};
    weft_status status = load(device, model, &chosen, &arena, &weights, lm, tokenizer);
    if (status == WEFT_OK && chosen.progress)
        *chosen.progress = weights.progress;
    weft_safetensors_close(weights.file);
    wf_arena_free(&arena);
    if (status != WEFT_OK) {
        weft_lm_destroy(*lm);
        weft_tokenizer_destroy(*tokenizer);
        *lm = NULL;
        *tokenizer = NULL;
    }
    return status;
}
