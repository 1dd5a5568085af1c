#include "io/data/spool.h"

#include "base/size.h"
#include "io/os/cache.h"
#include "io/os/path.h"

#define MOST_HELD_BYTES ((size_t)(32 * WF_MIB))

weft_status wf_token_cache_open(const weft_corpus_options *options, wf_arena *arena,
                                const char **folder) {
    const char *base = options->cache && options->cache[0] ? options->cache : NULL;
    if (!base)
        base = wf_environment("WEFT_CACHE");
    const bool is_default = !base;
    if (is_default)
        base = wf_user_cache_folder(arena);
    if (!base)
        return wf_fail(WEFT_ERROR_IO, "HOME is not set, so name a folder for the cache of tokens");
    *folder = wf_format(arena, "%s/" WF_TOKEN_CACHE_NAME, base);
    WF_TRY(arena->failed ? wf_fail_memory() : wf_folder_create(*folder));
    if (is_default)
        wf_folder_make_private(*folder);
    return WEFT_OK;
}

static weft_status spill(wf_spool *spool) {
    if (!spool->file) {
        const char *folder;
        WF_TRY(wf_token_cache_open(spool->options, &spool->arena, &folder));
        WF_TRY(wf_scratch_file_open(folder, &spool->file));
    }
    WF_TRY(wf_scratch_file_append(spool->file, spool->held.data, spool->held.length));
    spool->held.length = 0;
    return WEFT_OK;
}

weft_status wf_spool_append(wf_spool *spool, const void *bytes, size_t size) {
    wf_text_append(&spool->held, bytes, size);
    if (spool->held.failed)
        return wf_fail_memory();
    spool->size += size;
    return spool->held.length > MOST_HELD_BYTES ? spill(spool) : WEFT_OK;
}

weft_status wf_spool_finish(wf_spool *spool, weft_bytes *bytes) {
    *bytes = (weft_bytes){wf_text_string(&spool->held), spool->size};
    if (!spool->file)
        return WEFT_OK;
    WF_TRY(spill(spool));
    wf_text_free(&spool->held);
    return wf_scratch_file_map(spool->file, &bytes->data);
}

void wf_spool_free(wf_spool *spool) {
    wf_scratch_file_close(spool->file);
    wf_text_free(&spool->held);
    wf_arena_free(&spool->arena);
}
