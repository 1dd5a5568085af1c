#include "io/load/lm_published.h"

#include <string.h>

#include "io/load/lm_folder.h"
#include "io/load/lm_place.h"
#include "io/os/swap.h"

static bool add_if_there(const char *folder, const char *name, wf_arena *arena, wf_names *names) {
    return wf_path_exists(wf_swap_find(arena, folder, name)) && WF_PUSH(arena, names, name);
}

/* A damaged index names no shards, and no index makes a shard of a file that is not of weights. */
static weft_status add_shards(const char *folder, const char *index, wf_arena *arena,
                              wf_names *names) {
    wf_weight_paths shards = {0};
    if (add_if_there(folder, index, arena, names) &&
        wf_list_shards(wf_swap_find(arena, folder, index), arena, &shards) == WEFT_ERROR_MEMORY)
        return WEFT_ERROR_MEMORY;
    for (int i = 0; i < shards.count; i++) {
        const char *ending = strrchr(shards.items[i], '.');
        if (ending && strcmp(ending, ".safetensors") == 0)
            add_if_there(folder, shards.items[i], arena, names);
    }
    return WEFT_OK;
}

weft_status wf_published_files_find(const char *folder, wf_arena *arena,
                                    wf_published_files *files) {
    /* Weft reads these of a published model alone, so elsewhere they are the user's own. */
    static const char *const vocabularies[] = {"added_tokens.json", "vocab.json", "merges.txt",
                                               "tokenizer.model"};
    *files = (wf_published_files){0};
    const char *config = wf_swap_find(arena, folder, "config.json");
    if (wf_lm_is_of_transformers(config, &files->is_model) == WEFT_ERROR_MEMORY)
        return WEFT_ERROR_MEMORY;
    add_if_there(folder, WF_ADAPTER_CONFIG, arena, &files->weights);
    add_if_there(folder, WF_ADAPTER_WEIGHTS, arena, &files->weights);
    WF_TRY(add_shards(folder, WF_WEIGHTS WF_INDEX_ENDING, arena, &files->weights));
    WF_TRY(add_shards(folder, WF_ADAPTER_WEIGHTS WF_INDEX_ENDING, arena, &files->weights));
    add_if_there(folder, WF_CHAT_TEMPLATE_FILE, arena, &files->of_tokenizer);
    add_if_there(folder, WF_SPECIAL_TOKENS_MAP, arena, &files->of_tokenizer);
    for (size_t i = 0; files->is_model && i < WF_COUNT(vocabularies); i++)
        add_if_there(folder, vocabularies[i], arena, &files->of_tokenizer);
    add_if_there(folder, WF_GENERATION_CONFIG, arena, &files->settings);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
