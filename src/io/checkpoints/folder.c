#include "io/checkpoints/folder.h"

#include <string.h>

#include "io/data/corpus.h"
#include "io/os/file.h"

static weft_status point_at(wf_run_folder *folder, const char *place) {
    return wf_lm_paths_in(place, &folder->arena, &folder->paths);
}

weft_status wf_run_folder_find(wf_run_folder *folder, const char *name) {
    folder->name = wf_format(&folder->arena, "%s", name);
    return point_at(folder, name);
}

void wf_run_folder_close(wf_run_folder *folder) {
    wf_run_log_close(&folder->log);
    wf_swap_end(&folder->swap);
    wf_lock_release(&folder->lock);
    wf_arena_free(&folder->arena);
}

static weft_status fail_exists(const char *path) {
    return wf_fail(WEFT_ERROR_EXISTS, "%s already exists", path);
}

static void add_foreign(wf_run_folder *folder, const wf_names *names) {
    for (int i = 0; i < names->count; i++)
        (void)WF_PUSH(&folder->arena, &folder->foreign, names->items[i]);
}

/* A run that trains with the folder's own tokenizer keeps the files that go with it. */
weft_status wf_run_folder_survey(wf_run_folder *folder, const char *tokenizer_file) {
    wf_published_files files;
    WF_TRY(wf_published_files_find(folder->name, &folder->arena, &files));
    bool own_tokenizer = tokenizer_file &&
                         strcmp(wf_path_name(tokenizer_file), WF_TOKENIZER_FILE) == 0 &&
                         wf_path_same(wf_path_folder(&folder->arena, tokenizer_file), folder->name);
    folder->foreign.count = 0;
    add_foreign(folder, &files.weights);
    add_foreign(folder, &files.settings);
    if (!own_tokenizer)
        add_foreign(folder, &files.of_tokenizer);
    folder->has_weights = files.weights.count > 0 || wf_path_exists(folder->paths.checkpoint) ||
                          wf_path_exists(folder->paths.best);
    return folder->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_run_folder_refuse_model(const char *name) {
    wf_arena arena = {0};
    wf_published_files files;
    weft_status status = wf_published_files_find(name, &arena, &files);
    wf_arena_free(&arena);
    if (status == WEFT_OK && files.is_model)
        return wf_fail(WEFT_ERROR_EXISTS, "%s holds a model that is not a run", name);
    return status;
}

weft_status wf_run_folder_check_free(wf_run_folder *folder) {
    WF_TRY(wf_run_folder_refuse_model(folder->name));
    for (const wf_run_file *file = wf_run_files; file->name; file++) {
        const char *path = wf_swap_find(&folder->arena, folder->name, file->name);
        if (file->is_result && wf_path_exists(path))
            return fail_exists(path);
    }
    if (folder->foreign.count > 0)
        return fail_exists(wf_path_join(&folder->arena, folder->name, folder->foreign.items[0]));
    return folder->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_run_folder_check_inputs(wf_run_folder *folder, const weft_corpus *corpus) {
    for (const wf_run_file *file = wf_run_files; file->name; file++)
        WF_TRY(
            wf_corpus_check_output(corpus, wf_path_join(&folder->arena, folder->name, file->name)));
    for (int i = 0; i < folder->foreign.count; i++)
        WF_TRY(wf_corpus_check_output(
            corpus, wf_path_join(&folder->arena, folder->name, folder->foreign.items[i])));
    return folder->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_run_folder_lock(wf_run_folder *folder) {
    const char *activity = wf_format(&folder->arena, "training in %s", folder->name);
    WF_TRY(wf_folder_create(folder->name));
    WF_TRY(wf_lock_try(&folder->lock, folder->name, activity));
    WF_TRY(wf_swap_recover(folder->name));
    WF_TRY(wf_swap_recover(folder->paths.adapter));
    return point_at(folder, folder->name);
}

static weft_status write_text(const char *path, const wf_text *text) {
    return text->length > 0 ? wf_file_replace(path, text->data, text->length) : WEFT_OK;
}

static weft_status describe(wf_run_folder *folder, const wf_run_descriptions *texts) {
    if (!wf_path_exists(folder->paths.config))
        WF_TRY(write_text(folder->paths.config, &texts->config));
    if (!wf_path_exists(folder->paths.tokenizer))
        WF_TRY(write_text(folder->paths.tokenizer, &texts->tokenizer));
    if (!wf_path_exists(folder->paths.tokenizer_config))
        WF_TRY(write_text(folder->paths.tokenizer_config, &texts->tokenizer_config));
    if (!wf_path_exists(folder->paths.origin))
        WF_TRY(write_text(folder->paths.origin, &texts->origin));
    return write_text(folder->paths.notes, &texts->notes);
}

weft_status wf_run_folder_resume(wf_run_folder *folder, const wf_run_descriptions *texts,
                                 int64_t step) {
    WF_TRY(describe(folder, texts));
    return wf_run_log_open(&folder->log, folder->paths.log, step);
}

/* The same file may be there already, as a tokenizer that was learned into the folder. */
static weft_status refuse_other_file(const char *path, const wf_text *text) {
    bool other = wf_path_exists(path) && !wf_file_holds(path, wf_text_string(text), text->length);
    return other ? fail_exists(path) : WEFT_OK;
}

weft_status wf_run_folder_stage(wf_run_folder *folder, const wf_run_descriptions *texts,
                                bool overwrite) {
    if (!overwrite) {
        WF_TRY(wf_run_folder_check_free(folder));
        WF_TRY(refuse_other_file(folder->paths.config, &texts->config));
        WF_TRY(refuse_other_file(folder->paths.tokenizer, &texts->tokenizer));
        WF_TRY(refuse_other_file(folder->paths.notes, &texts->notes));
        WF_TRY(refuse_other_file(folder->paths.tokenizer_config, &texts->tokenizer_config));
        WF_TRY(refuse_other_file(folder->paths.origin, &texts->origin));
    }
    WF_TRY(wf_swap_begin(&folder->swap, folder->name));
    WF_TRY(point_at(folder, folder->swap.staging));
    return wf_run_folder_resume(folder, texts, 0);
}

weft_status wf_run_folder_commit(wf_run_folder *folder, int64_t step) {
    for (const wf_run_file *file = wf_run_files; file->name; file++)
        WF_TRY(wf_swap_drop(&folder->swap, file->name));
    for (int i = 0; i < folder->foreign.count; i++)
        WF_TRY(wf_swap_drop(&folder->swap, folder->foreign.items[i]));
    WF_TRY(wf_swap_commit(&folder->swap));
    wf_swap_end(&folder->swap);
    wf_run_log_close(&folder->log);
    WF_TRY(point_at(folder, folder->name));
    wf_folder_remove_if_empty(folder->paths.adapter);
    return wf_run_log_open(&folder->log, folder->paths.log, step);
}
