/* Compiled pipelines on the disk, a file for each. It only saves time, so what cannot be read or
 * written is compiled again. */
#include <inttypes.h>
#include <stdatomic.h>

#include "base/size.h"
#include "io/os/cache.h"
#include "io/os/file.h"
#include "weft/io.h"

#define MOST_BYTES (64 * WF_MIB)

/* NULL if there is no cache. */
static const char *find_folder(wf_arena *arena) {
    const char *cache = wf_cache_folder(arena);
    const char *folder = cache ? wf_format(arena, "%s/pipelines", cache) : NULL;
    return arena->failed ? NULL : folder;
}

static const char *path_of(wf_arena *arena, const char *folder, uint64_t key) {
    return wf_format(arena, "%s/%016" PRIx64 ".pipeline", folder, key);
}

static void *load(uint64_t key, size_t *size, void *unused) {
    (void)unused;
    wf_arena arena = {0};
    wf_text entry = {0};
    const char *folder = find_folder(&arena);
    const char *path = folder ? path_of(&arena, folder, key) : NULL;
    if (path && wf_path_exists(path) && wf_file_read(path, MOST_BYTES, &entry) == WEFT_OK)
        wf_cache_touch(path);
    else
        wf_text_free(&entry);
    wf_arena_free(&arena);
    *size = entry.length;
    return entry.data;
}

static void save(uint64_t key, const void *bytes, size_t size, void *unused) {
    static atomic_flag has_pruned = ATOMIC_FLAG_INIT;
    (void)unused;
    wf_arena arena = {0};
    const char *folder = find_folder(&arena);
    if (folder && wf_folder_create(folder) == WEFT_OK) {
        if (!atomic_flag_test_and_set(&has_pruned))
            wf_cache_prune(folder);
        const char *path = path_of(&arena, folder, key);
        if (!arena.failed)
            (void)wf_file_replace(path, bytes, size);
    }
    wf_arena_free(&arena);
}

const weft_pipeline_store *weft_pipeline_cache(void) {
    static const weft_pipeline_store store = {load, save};
    return &store;
}
