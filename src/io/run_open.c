/* Starting and resuming a run. Nothing in the folder changes until the step has compiled. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/size.h"
#include "io/file.h"
#include "io/run.h"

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
    bool own_tokenizer = resuming && !how.tokenizer_file && !how.learn;
    if (own_tokenizer)
        how.tokenizer_file = run->paths.tokenizer;
    weft_status status = weft_corpus_open(options->files, options->file_count, &how, &run->corpus);
    if (status == WEFT_ERROR_ARGUMENT && own_tokenizer)
        return wf_fail(status, "%s was trained on another text: %s", run->paths.checkpoint,
                       weft_last_error());
    return status;
}

static weft_status compile(weft_run *run, weft_device *device, const weft_run_options *options) {
    weft_lm_config config = *options->config;
    const weft_corpus_info *corpus = weft_corpus_describe(run->corpus);
    config.vocabulary = weft_tokenizer_size(corpus->tokenizer);
    weft_model_options model_options = {.seed = (uint64_t)run->recipe.seed};
    WF_TRY(weft_lm_create(device, &config, &model_options, &run->lm));
    return weft_lm_trainer_create(run->lm, &run->recipe, &corpus->data, &run->trainer);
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

static weft_status refuse_earlier_run(const wf_lm_paths *paths) {
    const char *results[] = {paths->checkpoint, paths->best, paths->log};
    for (size_t i = 0; i < WF_COUNT(results); i++)
        if (wf_path_exists(results[i]))
            return fail_exists(results[i]);
    return WEFT_OK;
}

static weft_status remove_earlier_run(const wf_lm_paths *paths) {
    const char *all[] = {paths->log, paths->best, paths->checkpoint, paths->config,
                         paths->tokenizer};
    for (size_t i = 0; i < WF_COUNT(all); i++)
        WF_TRY(wf_file_remove(all[i]));
    return WEFT_OK;
}

/* The same file may be there from a start that was killed. Any other is not ours to replace. */
static weft_status refuse_other_file(const char *path, const wf_text *text) {
    if (!wf_path_exists(path))
        return WEFT_OK;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    bool same = bytes.size == text->length && memcmp(bytes.data, text->data, bytes.size) == 0;
    bytes.release(&bytes);
    return same ? WEFT_OK : fail_exists(path);
}

static weft_status write_descriptions(weft_run *run, wf_text *config, wf_text *tokenizer) {
    WF_TRY(weft_lm_config_write(weft_lm_get_config(run->lm), wf_text_writer(config)));
    WF_TRY(weft_tokenizer_write(weft_corpus_describe(run->corpus)->tokenizer,
                                wf_text_writer(tokenizer)));
    WF_TRY(refuse_other_file(run->paths.config, config));
    WF_TRY(refuse_other_file(run->paths.tokenizer, tokenizer));
    WF_TRY(wf_file_replace(run->paths.config, config->data, config->length));
    return wf_file_replace(run->paths.tokenizer, tokenizer->data, tokenizer->length);
}

/* The checkpoint of step 0 keeps the settings for resuming, and finds a full disk early. */
static weft_status start(weft_run *run, weft_run_mode mode) {
    if (mode == WEFT_RUN_OVERWRITE)
        WF_TRY(remove_earlier_run(&run->paths));
    WF_TRY(refuse_earlier_run(&run->paths));
    wf_text config = {0}, tokenizer = {0};
    weft_status status = write_descriptions(run, &config, &tokenizer);
    wf_text_free(&config);
    wf_text_free(&tokenizer);
    return status == WEFT_OK ? weft_run_save(run) : status;
}

static weft_status open_run(weft_run *run, weft_device *device, const weft_run_options *options) {
    WF_TRY(wf_lm_paths_in(options->folder, &run->arena, &run->paths));
    bool resuming = options->mode == WEFT_RUN_RESUME && wf_path_exists(run->paths.checkpoint);
    if (!resuming && options->mode != WEFT_RUN_OVERWRITE)
        WF_TRY(refuse_earlier_run(&run->paths));
    WF_TRY(read_tokens(run, options, resuming));
    WF_TRY(compile(run, device, options));
    WF_TRY(lock_folder(run, options->folder));
    WF_TRY(resuming ? resume(run) : start(run, options->mode));
    return wf_run_log_open(&run->log, run->paths.log, run->saved_step);
}

weft_status weft_run_open(weft_device *device, const weft_run_options *options, weft_run **run) {
    WF_REQUIRE(run);
    *run = NULL;
    WF_REQUIRE(device);
    WF_REQUIRE(options);
    WF_REQUIRE(options->folder);
    WF_REQUIRE(options->config);
    WF_REQUIRE(options->recipe);
    if (!options->files || options->file_count < 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a run needs at least one file of text");
    weft_run *made = malloc(sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = (weft_run){.lock = -1, .saved_step = -1, .recipe = *options->recipe};
    weft_status status = open_run(made, device, options);
    if (status == WEFT_OK)
        *run = made;
    else
        weft_run_close(made);
    return status;
}

void weft_run_close(weft_run *run) {
    if (!run)
        return;
    weft_lm_trainer_destroy(run->trainer);
    weft_lm_destroy(run->lm);
    weft_corpus_close(run->corpus);
    wf_run_log_close(&run->log);
    if (run->lock >= 0)
        close(run->lock);
    wf_arena_free(&run->arena);
    free(run);
}
