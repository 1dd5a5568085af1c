/* Saving a model for Hugging Face's Transformers, and an adapter for PEFT. */
#include <string.h>

#include "io/load/lm_folder.h"
#include "io/os/file.h"
#include "io/os/swap.h"

static weft_status produce_config(weft_writer writer, void *lm) {
    return weft_lm_export_config(lm, writer);
}

static weft_status produce_weights(weft_writer writer, void *lm) {
    return weft_lm_export_weights(lm, writer);
}

/* A failure leaves none of the files, since one would be in the way of the next try. */
static weft_status export_to(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder,
                             wf_arena *arena) {
    /* Without it Transformers would rebuild the tokenizer as that of the model's type. */
    static const char tokenizer_class[] = "{\"tokenizer_class\": \"PreTrainedTokenizerFast\"}\n";
    const char *class_path = wf_format(arena, "%s/tokenizer_config.json", folder);
    wf_lm_paths paths;
    WF_TRY(wf_swap_recover(folder));
    WF_TRY(wf_lm_paths_in(folder, arena, &paths));
    const wf_new_file files[] = {
        {paths.checkpoint, produce_weights, lm},
        {paths.tokenizer, wf_produce_tokenizer, (void *)tokenizer},
        {class_path, wf_produce_bytes, &(weft_bytes){tokenizer_class, strlen(tokenizer_class)}},
        {paths.config, produce_config, lm}};
    for (size_t i = 0; i < WF_COUNT(files); i++)
        if (wf_path_exists(files[i].path))
            return wf_fail(WEFT_ERROR_EXISTS, "%s already exists", files[i].path);
    return wf_files_produce(files, WF_COUNT(files));
}

weft_status weft_lm_export(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(folder);
    wf_arena arena = {0};
    weft_status status = export_to(lm, tokenizer, folder, &arena);
    wf_arena_free(&arena);
    return status;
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
