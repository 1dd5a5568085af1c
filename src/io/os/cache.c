#include "io/os/cache.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/size.h"
#include "io/os/calls.h"
#include "io/os/file.h"

#define DAY_SECONDS (24 * 60 * 60.0)
#define MOST_IDLE_DAYS 30
/* Past this, a file goes after one idle day. */
#define ROOMY_BYTES (10 * WF_GIB)

enum {
    HASH_DIGITS = 16
};

typedef struct cached {
    const char *path;
    time_t used;
    int64_t bytes;
} cached;

const char *wf_user_cache_folder(wf_arena *arena) {
    const char *chosen = wf_environment("XDG_CACHE_HOME"), *home = wf_home_folder();
    return chosen || !home ? chosen : wf_format(arena, "%s/.cache", home);
}

const char *wf_cache_folder(wf_arena *arena) {
    const char *chosen = wf_environment("WEFT_CACHE");
    const char *users = chosen ? NULL : wf_user_cache_folder(arena);
    return users ? wf_format(arena, "%s/weft", users) : chosen;
}

static bool is_ours(const char *name) {
    static const char *const endings[] = {
        ".tokens", ".tokens" WF_TEMPORARY_ENDING, ".json",     ".json" WF_TEMPORARY_ENDING,
        ".text",   ".text" WF_TEMPORARY_ENDING,   ".pipeline", ".pipeline" WF_TEMPORARY_ENDING};
    for (size_t i = 0; i < WF_COUNT(endings); i++)
        if (strspn(name, "0123456789abcdef") == HASH_DIGITS &&
            strcmp(name + HASH_DIGITS, endings[i]) == 0)
            return true;
    return false;
}

static int latest_first(const void *left, const void *right) {
    time_t a = ((const cached *)left)->used, b = ((const cached *)right)->used;
    return (a < b) - (a > b);
}

void wf_cache_prune(const char *folder) {
    wf_arena arena = {0};
    wf_names names;
    WF_LIST(cached) files = {0};
    bool listed = wf_folder_list(&arena, folder, &names) == WEFT_OK;
    for (int i = 0; listed && i < names.count; i++) {
        const char *path = wf_path_join(&arena, folder, names.items[i]);
        const wf_path_info info =
            is_ours(names.items[i]) ? wf_path_describe(path) : (wf_path_info){0};
        if (info.kind != WF_PATH_MISSING)
            (void)WF_PUSH(&arena, &files, (cached){path, info.changed, info.size});
    }
    if (files.count > 0)
        qsort(files.items, (size_t)files.count, sizeof *files.items, latest_first);
    int64_t kept = 0;
    for (int i = 0; i < files.count; i++) {
        const cached *file = &files.items[i];
        double days = difftime(time(NULL), file->used) / DAY_SECONDS;
        if (days > (kept + file->bytes > ROOMY_BYTES ? 1 : MOST_IDLE_DAYS))
            wf_os_remove_file(file->path);
        else
            kept += file->bytes;
    }
    wf_arena_free(&arena);
}
