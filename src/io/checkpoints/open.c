/* Starting and resuming a run. Nothing in the folder changes until the step has compiled. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/size.h"
#include "io/checkpoints/notes.h"
#include "io/checkpoints/run.h"
#include "io/os/file.h"

weft_status weft_run_settings(const char *folder, weft_lm_config *config, weft_lm_recipe *recipe,
                              bool *found) {
    WF_REQUIRE(folder);
    WF_REQUIRE(found);
    wf_arena arena = {0};
    wf_lm_paths paths;
    weft_status status = wf_lm_paths_in(folder, &arena, &paths);
    *found = status == WEFT_OK && wf_path_exists(paths.checkpoint);
    if (*found)
        status = wf_lm_describe_file(paths.checkpoint, config, recipe, NULL);
    wf_arena_free(&arena);
    return status;
}

/* The lock ends with the process, so a killed run leaves none behind. Where the file system has no
 * locks, the run goes on without one. */
static weft_status lock_folder(weft_run *run, const char *folder) {
    WF_TRY(wf_folder_create(folder));
    run->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (run->lock < 0)
        return wf_fail_errno("open", folder);
    if (flock(run->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return wf_fail(WEFT_ERROR_IO, "another process is training in %s", folder);
    return WEFT_OK;
}

static weft_status read_tokens(weft_run *run, const weft_run_options *options, bool resuming) {
    weft_corpus_options how = options->corpus;
    bool own_tokenizer = resuming && !how.tokenizer_file && !how.learn && !how.tokenizer;
    if (own_tokenizer)
        how.tokenizer_file = run->paths.tokenizer;
    weft_status status = weft_corpus_open(options->files, options->file_count, &how, &run->corpus);
    if (status == WEFT_ERROR_ARGUMENT && own_tokenizer)
        return wf_fail(status, "%s was trained on another text: %s", run->paths.checkpoint,
                       weft_last_error());
    return status;
}

/* A published model may have more rows than its tokenizer has tokens. */
static weft_status widen_vocabulary(const char *checkpoint, weft_lm_config *config) {
    weft_safetensors *file;
    weft_lm_config stored;
    WF_TRY(weft_safetensors_load(checkpoint, &file));
    weft_status status = weft_lm_describe_checkpoint(weft_native_host(), file, &stored, NULL, NULL);
    weft_safetensors_close(file);
    if (status == WEFT_OK)
        config->vocabulary = wf_max(config->vocabulary, stored.vocabulary);
    return wf_blame_file(checkpoint, status);
}

static weft_status make_decoder(weft_run *run, weft_device *device, const weft_run_options *options,
                                bool resuming) {
    if (options->lm && !resuming) {
        run->lm = options->lm;
        return WEFT_OK;
    }
    weft_lm_config config = options->lm ? *weft_lm_get_config(options->lm) : *options->config;
    config.vocabulary = weft_tokenizer_size(weft_corpus_describe(run->corpus)->tokenizer);
    if (resuming && !options->corpus.learn)
        WF_TRY(widen_vocabulary(run->paths.checkpoint, &config));
    weft_model_options model_options = {.seed = (uint64_t)run->recipe.seed};
    WF_TRY(weft_lm_create(device, &config, &model_options, &run->own_lm));
    run->lm = run->own_lm;
    return WEFT_OK;
}

static weft_lm_trainer_options trainer_options(const weft_run *run) {
    return (weft_lm_trainer_options){weft_corpus_describe(run->corpus)->tokenizer, run->team};
}

static weft_status resume(weft_run *run) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(run->paths.checkpoint, &file));
    weft_status status = weft_lm_trainer_resume(run->trainer, weft_native_host(), file);
    weft_safetensors_close(file);
    run->saved_step = weft_lm_trainer_progress(run->trainer)->step;
    return wf_blame_file(run->paths.checkpoint, status);
}

static weft_status fail_exists(const char *path) {
    return wf_fail(WEFT_ERROR_EXISTS, "%s already exists", path);
}

/* Acts on those that exist. */
static weft_status for_each_result(weft_run *run, weft_status (*act)(const char *path)) {
    const wf_lm_paths *paths = &run->paths;
    const char *results[] = {paths->checkpoint,
                             paths->best,
                             paths->log,
                             paths->chart,
                             wf_format(&run->arena, "%s/" WF_ADAPTER_CONFIG, paths->adapter),
                             wf_format(&run->arena, "%s/" WF_ADAPTER_WEIGHTS, paths->adapter)};
    if (run->arena.failed)
        return wf_fail_memory();
    for (size_t i = 0; i < WF_COUNT(results); i++)
        if (wf_path_exists(results[i]))
            WF_TRY(act(results[i]));
    return WEFT_OK;
}

/* The log and the best weights go before the checkpoint, without which they would block a start. */
static weft_status remove_earlier_run(weft_run *run) {
    WF_TRY(wf_file_remove(run->paths.log));
    WF_TRY(wf_file_remove(run->paths.best));
    WF_TRY(for_each_result(run, wf_file_remove));
    rmdir(run->paths.adapter);
    WF_TRY(wf_file_remove(run->paths.notes));
    WF_TRY(wf_file_remove(run->paths.config));
    return wf_file_remove(run->paths.tokenizer);
}

/* The same file may be there from a start that was killed. Any other is not ours to replace. */
static weft_status refuse_other_file(const char *path, const wf_text *text) {
    if (!wf_path_exists(path))
        return WEFT_OK;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    bool same =
        bytes.size == text->length && memcmp(bytes.data, wf_text_string(text), bytes.size) == 0;
    bytes.release(&bytes);
    return same ? WEFT_OK : fail_exists(path);
}

enum {
    CONFIG,
    TOKENIZER,
    NOTES,
    DESCRIPTIONS
};

/* A resumed run writes its notes again, and its config if a checkpoint was brought without one. */
static weft_status write_descriptions(weft_run *run, const weft_run_options *options, bool resuming,
                                      wf_text texts[DESCRIPTIONS]) {
    const char *paths[] = {run->paths.config, run->paths.tokenizer, run->paths.notes};
    WF_TRY(weft_lm_config_write(weft_lm_get_config(run->lm), wf_text_writer(&texts[CONFIG])));
    WF_TRY(weft_tokenizer_write(weft_corpus_describe(run->corpus)->tokenizer,
                                wf_text_writer(&texts[TOKENIZER])));
    WF_TRY(wf_run_notes_write(options, &texts[NOTES]));
    for (int i = 0; i < DESCRIPTIONS && !resuming; i++)
        WF_TRY(refuse_other_file(paths[i], &texts[i]));
    for (int i = 0; i < DESCRIPTIONS; i++)
        if (texts[i].length > 0 && (i == NOTES || !wf_path_exists(paths[i])))
            WF_TRY(wf_file_replace(paths[i], texts[i].data, texts[i].length));
    return WEFT_OK;
}

/* The checkpoint of step 0 keeps the settings for resuming, and finds a full disk early. */
static weft_status take_folder(weft_run *run, const weft_run_options *options, bool resuming) {
    if (options->mode == WEFT_RUN_OVERWRITE)
        WF_TRY(remove_earlier_run(run));
    if (!resuming)
        WF_TRY(for_each_result(run, fail_exists));
    wf_text texts[DESCRIPTIONS] = {{0}};
    weft_status status = write_descriptions(run, options, resuming, texts);
    for (int i = 0; i < DESCRIPTIONS; i++)
        wf_text_free(&texts[i]);
    WF_TRY(status);
    WF_TRY(weft_run_save(run));
    return wf_run_log_open(&run->log, run->paths.log, run->saved_step);
}

/* Waits for the whole process group, and fails unless all its processes are about to do the same.
 */
static weft_status agree(weft_run *run, bool resuming) {
    if (run->team.size <= 1)
        return WEFT_OK;
    const weft_lm_progress *progress = weft_lm_trainer_progress(run->trainer);
    const weft_lm_trainer_info *info = weft_lm_trainer_describe(run->trainer);
    const int64_t facts[] = {resuming,          progress->step,          progress->data_hash,
                             run->recipe.steps, run->recipe.seed,        info->sequences,
                             info->length,      info->trained_parameters};
    uint64_t hash = wf_checksum(0, facts, sizeof facts);
    float sums[sizeof hash];
    for (size_t i = 0; i < sizeof hash; i++)
        sums[i] = (uint8_t)(hash >> CHAR_BIT * i);
    WF_TRY(run->team.sum(sums, sizeof hash, run->team.user));
    for (size_t i = 0; i < sizeof hash; i++)
        if (sums[i] != (float)(run->team.size * (uint8_t)(hash >> CHAR_BIT * i)))
            return wf_fail(
                WEFT_ERROR_ARGUMENT,
                "the ranks differ in their data, their settings or "
                "their checkpoint; all must see the same files, and have the same preset");
    return WEFT_OK;
}

/* All that comes before the trainer. `options` receives what the folder's notes add. */
static weft_status gather(weft_run *run, weft_device *device, weft_run_options *options,
                          bool resuming) {
    if (resuming)
        WF_TRY(wf_run_notes_read(run->paths.notes, &run->arena, options));
    WF_TRY(read_tokens(run, options, resuming));
    return make_decoder(run, device, options, resuming);
}

static weft_status find_folder(weft_run *run, const weft_run_options *options, bool *resuming) {
    WF_REQUIRE(options->folder);
    WF_TRY(wf_lm_paths_in(options->folder, &run->arena, &run->paths));
    *resuming = options->mode == WEFT_RUN_RESUME && wf_path_exists(run->paths.checkpoint);
    return WEFT_OK;
}

static weft_status open_run(weft_run *run, weft_device *device, weft_run_options options) {
    bool resuming;
    WF_TRY(find_folder(run, &options, &resuming));
    if (!resuming && options.mode != WEFT_RUN_OVERWRITE)
        WF_TRY(for_each_result(run, fail_exists));
    WF_TRY(gather(run, device, &options, resuming));
    if (options.base_model)
        run->base_model = wf_format(&run->arena, "%s", options.base_model);
    if (run->arena.failed)
        return wf_fail_memory();
    weft_lm_trainer_options how = trainer_options(run);
    WF_TRY(weft_lm_trainer_create_with(
        run->lm, &run->recipe, &weft_corpus_describe(run->corpus)->data, &how, &run->trainer));
    WF_TRY(wf_run_prepare_samples(run, options.sample_prompt));
    if (wf_run_writes(run))
        WF_TRY(lock_folder(run, options.folder));
    if (resuming)
        WF_TRY(resume(run));
    WF_TRY(agree(run, resuming));
    return wf_run_writes(run) ? take_folder(run, &options, resuming) : weft_run_save(run);
}

static weft_status create(weft_device *device, const weft_run_options *options, weft_run **run) {
    WF_REQUIRE(device);
    WF_REQUIRE(options);
    WF_REQUIRE(options->recipe);
    if (!options->lm)
        WF_REQUIRE(options->config);
    if (options->lm && !options->corpus.tokenizer && !options->corpus.tokenizer_file)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a run that is given a decoder needs its tokenizer too");
    if (!options->files || options->file_count < 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a run needs at least one file of text");
    weft_run *made = *run = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->lock = -1;
    made->saved_step = -1;
    made->recipe = *options->recipe;
    made->team = options->team;
    made->on_sample = options->on_sample;
    made->user = options->user;
    return WEFT_OK;
}

weft_status weft_run_open(weft_device *device, const weft_run_options *options, weft_run **run) {
    WF_REQUIRE(run);
    *run = NULL;
    weft_run *made;
    WF_TRY(create(device, options, &made));
    weft_status status = open_run(made, device, *options);
    if (status == WEFT_OK)
        *run = made;
    else
        weft_run_close(made);
    return status;
}

static weft_status estimate(weft_run *run, weft_device *device, weft_run_options options,
                            weft_lm_memory *memory) {
    bool resuming = false;
    if (options.mode == WEFT_RUN_RESUME)
        WF_TRY(find_folder(run, &options, &resuming));
    WF_TRY(gather(run, device, &options, resuming));
    weft_lm_trainer_options how = trainer_options(run);
    return weft_lm_estimate_memory(run->lm, &run->recipe, &weft_corpus_describe(run->corpus)->data,
                                   &how, memory);
}

weft_status weft_run_estimate(weft_device *device, const weft_run_options *options,
                              weft_lm_memory *memory) {
    weft_run *run;
    WF_TRY(create(device, options, &run));
    weft_status status = estimate(run, device, *options, memory);
    weft_run_close(run);
    return status;
}

void weft_run_close(weft_run *run) {
    if (!run)
        return;
    weft_lm_trainer_destroy(run->trainer);
    weft_lm_destroy(run->own_lm);
    weft_tokens_free(&run->prompt);
    weft_corpus_close(run->corpus);
    wf_run_log_close(&run->log);
    if (run->lock >= 0)
        close(run->lock);
    wf_arena_free(&run->arena);
    free(run);
}
