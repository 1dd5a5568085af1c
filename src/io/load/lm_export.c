/* Saving a model for Hugging Face's Transformers, and an adapter for PEFT. */
#include <string.h>

#include "io/load/lm_folder.h"
#include "io/load/lm_published.h"
#include "io/os/file.h"
#include "io/os/swap.h"

typedef struct export_job {
    weft_lm *lm;
    const weft_tokenizer *tokenizer;
    const weft_lm_export_options *options;
    wf_arena arena;
} export_job;

typedef struct exported_file {
    const export_job *job;
    const char *name;
} exported_file;

static weft_status produce_file(weft_writer writer, void *user) {
    const exported_file *file = user;
    const export_job *job = file->job;
    return weft_lm_export_file(job->lm, job->tokenizer, weft_native_host(), file->name,
                               job->options, writer);
}

static weft_status count_bytes(const void *bytes, size_t size, void *total) {
    (void)bytes;
    *(size_t *)total += size;
    return WEFT_OK;
}

/* A file that this export lacks is in the way too, since it would pass for the model's own. A
 * licence is not: the user may have put it there. */
static weft_status export_to(export_job *job, const char *folder) {
    wf_arena *arena = &job->arena;
    WF_LIST(wf_new_file) files = {0};
    WF_TRY(wf_swap_recover(folder));
    const char *name;
    for (int i = 0; (name = weft_lm_export_file_name(i)); i++) {
        exported_file *file = wf_arena_copy(arena, &(exported_file){job, name}, sizeof *file);
        const char *path = wf_path_join(arena, folder, name);
        if (arena->failed)
            return wf_fail_memory();
        bool is_weights = strcmp(name, WF_WEIGHTS) == 0;
        size_t size = 0;
        if (!is_weights)
            WF_TRY(produce_file((weft_writer){count_bytes, &size}, file));
        bool has_it = is_weights || size > 0;
        if (wf_path_exists(path) && (has_it || strstr(name, "LICENSE") != name))
            return wf_fail(WEFT_ERROR_EXISTS, "%s already exists", path);
        if (has_it && !WF_PUSH(arena, &files, (wf_new_file){path, produce_file, file}))
            return wf_fail_memory();
    }
    wf_published_files others;
    WF_TRY(wf_published_files_find(folder, arena, &others));
    if (others.weights.count > 0)
        return wf_fail(WEFT_ERROR_EXISTS, "%s already exists",
                       wf_path_join(arena, folder, others.weights.items[0]));
    return wf_files_produce(files.items, (size_t)files.count);
}

weft_status weft_lm_export_with(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder,
                                const weft_lm_export_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(folder);
    if (folder[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the folder's name is empty");
    export_job job = {lm, tokenizer, options};
    weft_status status = export_to(&job, folder);
    wf_arena_free(&job.arena);
    return status;
}

weft_status weft_lm_export(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder) {
    return weft_lm_export_with(lm, tokenizer, folder, NULL);
}

typedef struct stored_adapter {
    weft_lm *lm;
    const char *name;
} stored_adapter;

static weft_status produce_factors(weft_writer writer, void *user) {
    const stored_adapter *adapter = user;
    return weft_lm_adapter_export_weights(adapter->lm, adapter->name, writer);
}

static weft_status store_adapter(stored_adapter *adapter, const wf_text *config, const char *folder,
                                 wf_arena *arena) {
    const wf_new_file files[] = {
        {wf_format(arena, "%s/" WF_ADAPTER_WEIGHTS, folder), produce_factors, adapter},
        {wf_format(arena, "%s/" WF_ADAPTER_CONFIG, folder), wf_produce_bytes,
         &(weft_bytes){config->data, config->length}}};
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(wf_folder_create(folder));
    return wf_files_produce(files, WF_COUNT(files));
}

weft_status weft_lm_adapter_store(weft_lm *lm, const char *name, const char *base_model,
                                  const char *folder) {
    WF_REQUIRE(folder);
    if (folder[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the folder's name is empty");
    wf_arena arena = {0};
    wf_text config = {0};
    weft_status status =
        weft_lm_adapter_export_config(lm, name, base_model, wf_text_writer(&config));
    if (status == WEFT_OK)
        status = store_adapter(&(stored_adapter){lm, name}, &config, folder, &arena);
    wf_text_free(&config);
    wf_arena_free(&arena);
    return status;
}
