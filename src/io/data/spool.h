/* Bytes that are written once and then read: in memory while they are few, and else on the disk of
 * the cache. A zeroed one with its `options` is empty and ready. */
#ifndef WF_IO_DATA_SPOOL_H
#define WF_IO_DATA_SPOOL_H

#include "base/arena.h"
#include "base/text.h"
#include "io/os/scratch.h"
#include "weft/io.h"

/* The folder of cached tokens, which is never taken for data. */
#define WF_TOKEN_CACHE_NAME "weft-tokens"

/* Creates that folder if it is missing. It holds the text of data that may be private, so only a
 * folder that the user has chosen can be shared. */
weft_status wf_token_cache_open(const weft_corpus_options *options, wf_arena *arena,
                                const char **folder);

typedef struct wf_spool {
    const weft_corpus_options *options;
    size_t size;
    wf_text held;
    wf_scratch_file *file;
    wf_arena arena;
} wf_spool;

weft_status wf_spool_append(wf_spool *spool, const void *bytes, size_t size);

/* Gives all the bytes, which last until the spool is freed. Nothing may be added after. */
weft_status wf_spool_finish(wf_spool *spool, weft_bytes *bytes);

void wf_spool_free(wf_spool *spool);

#endif
