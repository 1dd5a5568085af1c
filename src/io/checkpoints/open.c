/* Starting and resuming a run. Nothing in the folder changes until the step has compiled. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/size.h"
#include "io/checkpoints/notes.h"
#include "io/checkpoints/run.h"
#include "io/data/tokens.h"
#include "io/load/lm_base.h"
#include "io/load/tokenizer_file.h"
#include "io/os/file.h"

weft_status weft_run_settings(const char *folder, weft_lm_config *config, weft_lm_recipe *recipe,
                              bool *found) {
    WF_REQUIRE(folder);
    WF_REQUIRE(found);
    wf_arena arena = {0};
    wf_lm_paths paths;
    weft_status status = wf_lm_paths_in(folder, &arena, &paths);
    if (status == WEFT_OK)
        status = wf_run_folder_refuse_model(folder);
    *found = status == WEFT_OK && wf_path_exists(paths.checkpoint);
    if (*found)
        status = wf_lm_describe_file(paths.checkpoint, config, recipe, NULL);
    wf_arena_free(&arena);
    return status;
}

static weft_status write_stored_tokenizer(const char *path, wf_text *json) {
    weft_tokenizer *stored;
    WF_TRY(wf_tokenizer_load(path, &stored));
    weft_status status = weft_tokenizer_write(stored, wf_text_writer(json));
    weft_tokenizer_destroy(stored);
    return status;
}

/* Whether a tokenizer, or else that of a file, is another than the run's own. Templates aside. */
static weft_status tokenizers_differ(const weft_run *run, const weft_tokenizer *tokenizer,
                                     const char *file, bool *differ) {
    wf_text given = {0}, stored = {0};
    weft_status status = tokenizer ? weft_tokenizer_write(tokenizer, wf_text_writer(&given))
                                   : write_stored_tokenizer(file, &given);
    if (status == WEFT_OK)
        status = write_stored_tokenizer(run->folder.paths.tokenizer, &stored);
    *differ = strcmp(wf_text_string(&given), wf_text_string(&stored)) != 0;
    wf_text_free(&given);
    wf_text_free(&stored);
    return status;
}

/* A run goes on with the form of conversations that it has, even if its tokenizer is given again
 * with a template that it was not trained with. */
static weft_status prefer_own_tokenizer(const weft_run *run, weft_corpus_options *how) {
    if (!how->tokenizer == !how->tokenizer_file || !wf_path_exists(run->folder.paths.tokenizer))
        return WEFT_OK;
    bool differ;
    WF_TRY(tokenizers_differ(run, how->tokenizer, how->tokenizer_file, &differ));
    if (!differ) {
        how->tokenizer = NULL;
        how->tokenizer_file = NULL;
    }
    return WEFT_OK;
}

/* A run of Weft 0.1 learned its BPE from the held-out text too. */
static weft_status learn_as_stored(weft_run *run, const weft_run_options *options) {
    bool differ;
    WF_TRY(tokenizers_differ(run, weft_corpus_describe(run->corpus)->tokenizer, NULL, &differ));
    if (!differ)
        return WEFT_OK;
    weft_corpus_close(run->corpus);
    weft_corpus_options how = options->corpus;
    how.validation_fraction = 0;
    return weft_corpus_open(options->files, options->file_count, &how, &run->corpus);
}

static weft_status read_tokens(weft_run *run, const weft_run_options *options, bool resuming) {
    weft_corpus_options how = options->corpus;
    if (resuming && !how.learn)
        WF_TRY(prefer_own_tokenizer(run, &how));
    bool own_tokenizer = resuming && !how.tokenizer_file && !how.learn && !how.tokenizer;
    how.preferences = options->recipe->dpo_beta > 0;
    /* The trainer refuses a fraction that is out of range. */
    double held = options->recipe->validation_fraction;
    how.validation_fraction = held > 0 && held < 1 ? held : 0;
    if (own_tokenizer)
        how.tokenizer_file = run->folder.paths.tokenizer;
    weft_status status = weft_corpus_open(options->files, options->file_count, &how, &run->corpus);
    if (status == WEFT_ERROR_ARGUMENT && own_tokenizer)
        return wf_fail(status, "%s was trained on another text: %s", run->folder.paths.checkpoint,
                       weft_last_error());
    WF_TRY(status);
    bool learned_again =
        resuming && wf_data_held_out(&how) > 0 && wf_path_exists(run->folder.paths.tokenizer);
    return learned_again ? learn_as_stored(run, options) : WEFT_OK;
}

/* What a checkpoint says of its decoder. A new run has a zeroed one. */
typedef struct stored_decoder {
    weft_lm_config config;
    weft_lm_base base;
    bool is_format_1;
} stored_decoder;

static weft_status read_decoder(const char *checkpoint, stored_decoder *stored) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(checkpoint, &file));
    const char *version = weft_safetensors_metadata(file, "weft.format_version");
    stored->is_format_1 = version && strcmp(version, "1") == 0;
    const weft_host *host = weft_native_host();
    weft_status status = weft_lm_describe_checkpoint(host, file, &stored->config, NULL, NULL);
    if (status == WEFT_OK)
        status = weft_lm_checkpoint_base(host, file, &stored->base);
    weft_safetensors_close(file);
    return wf_blame_file(checkpoint, status);
}

static weft_status create_decoder(weft_run *run, weft_device *device,
                                  const weft_run_options *options, const stored_decoder *stored) {
    weft_lm_config config = options->lm ? *weft_lm_get_config(options->lm) : *options->config;
    config.vocabulary = weft_tokenizer_size(weft_corpus_describe(run->corpus)->tokenizer);
    /* A published model may have more rows than its tokenizer has tokens. */
    if (!options->corpus.learn)
        config.vocabulary = wf_max(config.vocabulary, stored->config.vocabulary);
    weft_model_options model_options = {.seed = (uint64_t)options->recipe->seed};
    return weft_lm_create(device, &config, &model_options, &run->own_lm);
}

static weft_lm_trainer_options trainer_options(const weft_run *run, const weft_run_options *options,
                                               bool resuming) {
    weft_lm_choices choose = options->choose;
    if (resuming)
        choose = (weft_lm_choices){.epochs = choose.epochs, .memory = choose.memory};
    return (weft_lm_trainer_options){weft_corpus_describe(run->corpus)->tokenizer, run->team,
                                     choose};
}

static weft_status resume(weft_run *run) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(run->folder.paths.checkpoint, &file));
    weft_status status = weft_lm_trainer_resume(run->trainer, weft_native_host(), file);
    weft_safetensors_close(file);
    run->saved_step = weft_lm_trainer_progress(run->trainer)->step;
    return wf_blame_file(run->folder.paths.checkpoint, status);
}

static weft_status write_first_files(weft_run *run, const weft_run_options *options, bool resuming,
                                     wf_run_descriptions *texts) {
    wf_run_folder *folder = &run->folder;
    WF_TRY(weft_lm_config_write(weft_lm_get_config(run->lm), wf_text_writer(&texts->config)));
    const weft_tokenizer *tokenizer = weft_corpus_describe(run->corpus)->tokenizer;
    WF_TRY(weft_tokenizer_check_chats(tokenizer));
    WF_TRY(weft_tokenizer_write(tokenizer, wf_text_writer(&texts->tokenizer)));
    if (weft_tokenizer_has_own_template(tokenizer) ||
        weft_tokenizer_named_token(tokenizer, "eos_token"))
        WF_TRY(weft_tokenizer_write_config(tokenizer, false,
                                           wf_text_writer(&texts->tokenizer_config)));
    WF_TRY(wf_run_notes_write(options, weft_corpus_describe(run->corpus), &texts->notes));
    WF_TRY(weft_lm_origin_write(run->lm, wf_text_writer(&texts->origin)));
    if (resuming)
        return wf_run_folder_resume(folder, texts, run->saved_step);
    /* Another process may have written there while the step compiled. */
    WF_TRY(wf_run_folder_survey(folder, options->corpus.tokenizer_file));
    WF_TRY(wf_run_folder_stage(folder, texts, options->mode == WEFT_RUN_OVERWRITE));
    /* The checkpoint of step 0 keeps the settings for resuming, and finds a full disk early. */
    return folder->has_weights ? wf_run_write_checkpoint(run) : weft_run_save(run);
}

static weft_status take_folder(weft_run *run, const weft_run_options *options, bool resuming) {
    wf_run_descriptions texts = {0};
    weft_status status = write_first_files(run, options, resuming, &texts);
    wf_text_free(&texts.config);
    wf_text_free(&texts.tokenizer);
    wf_text_free(&texts.tokenizer_config);
    wf_text_free(&texts.notes);
    wf_text_free(&texts.origin);
    return status;
}

/* Waits for the whole process group, and fails unless all its processes are about to do the same.
 */
static weft_status agree(weft_run *run, bool resuming) {
    if (run->team.size <= 1)
        return WEFT_OK;
    const weft_lm_progress *progress = weft_lm_trainer_progress(run->trainer);
    const weft_lm_trainer_info *info = weft_lm_trainer_describe(run->trainer);
    const weft_lm_recipe *recipe = weft_lm_trainer_recipe(run->trainer);
    const int64_t facts[] = {
        resuming,     progress->step,  progress->data_hash, recipe->steps,
        recipe->seed, info->sequences, info->length,        info->trained_parameters};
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

/* A base is known by its hash, so it may have moved to any name. */
static weft_status read_notes(weft_run *run, bool has_base, weft_run_options *options) {
    const char *moved = has_base ? options->base_model : NULL;
    if (moved)
        options->base_model = NULL;
    WF_TRY(wf_run_notes_read(run->folder.paths.notes, &run->arena, options));
    if (moved)
        options->base_model = moved;
    return WEFT_OK;
}

/* All that comes before the trainer. `options` receives what the folder's notes add. */
static weft_status gather(weft_run *run, weft_device *device, weft_run_options *options,
                          bool resuming) {
    const weft_lm_load_options load = {
        .on_download = options->on_download, .user = options->user, .base = options->base_model};
    stored_decoder stored = {0};
    if (resuming)
        WF_TRY(read_decoder(run->folder.paths.checkpoint, &stored));
    bool has_base = stored.base.name[0] != '\0';
    if (resuming)
        WF_TRY(read_notes(run, has_base, options));
    /* Runs of format 1 saw HTML with its tags, and neither documents nor archives. */
    options->corpus.verbatim |= stored.is_format_1;
    if (!options->corpus.device)
        options->corpus.device = device;
    WF_TRY(read_tokens(run, options, resuming));
    run->lm = options->lm;
    if (options->lm && (has_base || !resuming))
        return WEFT_OK;
    WF_TRY(has_base ? wf_lm_load_base(device, &stored.base, &load, &run->own_lm)
                    : create_decoder(run, device, options, &stored));
    run->lm = run->own_lm;
    return resuming ? wf_lm_load_origin(run->lm, run->folder.paths.origin) : WEFT_OK;
}

static weft_status find_folder(weft_run *run, const weft_run_options *options, bool *resuming) {
    WF_REQUIRE(options->folder);
    WF_TRY(wf_run_folder_find(&run->folder, options->folder));
    *resuming = options->mode == WEFT_RUN_RESUME && wf_path_exists(run->folder.paths.checkpoint);
    return WEFT_OK;
}

static weft_status open_run(weft_run *run, weft_device *device, weft_run_options options) {
    bool resuming;
    WF_TRY(find_folder(run, &options, &resuming));
    if (!resuming)
        WF_TRY(wf_run_folder_survey(&run->folder, options.corpus.tokenizer_file));
    if (!resuming && options.mode != WEFT_RUN_OVERWRITE)
        WF_TRY(wf_run_folder_check_free(&run->folder));
    WF_TRY(gather(run, device, &options, resuming));
    WF_TRY(wf_run_folder_check_inputs(&run->folder, run->corpus));
    if (options.base_model)
        run->base_model = wf_format(&run->arena, "%s", options.base_model);
    if (run->arena.failed)
        return wf_fail_memory();
    weft_lm_trainer_options how = trainer_options(run, &options, resuming);
    WF_TRY(weft_lm_trainer_create_with(
        run->lm, options.recipe, &weft_corpus_describe(run->corpus)->data, &how, &run->trainer));
    if (wf_run_writes(run)) {
        WF_TRY(weft_lm_trainer_prepare_samples(run->trainer, how.tokenizer, weft_native_host(),
                                               options.sample_prompt));
        WF_TRY(wf_run_folder_lock(&run->folder));
    }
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
    made->saved_step = -1;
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
    weft_lm_trainer_options how = trainer_options(run, &options, resuming);
    return weft_lm_estimate_memory(run->lm, options.recipe,
                                   &weft_corpus_describe(run->corpus)->data, &how, memory);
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
    weft_corpus_close(run->corpus);
    wf_run_folder_close(&run->folder);
    wf_arena_free(&run->arena);
    free(run);
}
