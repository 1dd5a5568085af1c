/* The cache of tunings: one file for each adapter, driver and WebGPU library. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/size.h"
#include "io/os/cache.h"
#include "io/os/file.h"
#include "weft/io.h"

enum {
    MOST_BYTES = 8 * 1024 * 1024 /* about 50,000 kernels */
};

typedef struct cache_file {
    wf_arena arena;
    const char *folder, *path; /* NULL if there is no cache */
} cache_file;

static cache_file find_file(const weft_device *device) {
    cache_file file = {0};
    const char *cache = wf_cache_folder(&file.arena);
    if (!cache)
        return file;
    const weft_device_info *info = weft_device_describe(device);
    const char *identity = wf_format(&file.arena, "%s\n%s\n%s\n%d", info->name, info->driver,
                                     info->library, info->unchecked);
    file.folder = wf_format(&file.arena, "%s/tunings", cache);
    file.path = wf_format(&file.arena, "%s/%016" PRIx64 ".json", file.folder,
                          wf_hash(WF_HASH_START, identity, strlen(identity)));
    return file;
}

static weft_status read_file(weft_device *device, const char *path) {
    wf_text text = {0};
    weft_status status = wf_file_read(path, MOST_BYTES, &text);
    if (status == WEFT_OK)
        status = wf_blame_file(path, weft_tunings_read(device, weft_native_host(),
                                                       wf_text_string(&text), text.length));
    wf_text_free(&text);
    return status;
}

weft_status weft_tunings_load(weft_device *device) {
    WF_REQUIRE(device);
    cache_file file = find_file(device);
    weft_status status = file.arena.failed ? wf_fail_memory() : WEFT_OK;
    if (status == WEFT_OK && file.path && wf_path_exists(file.path))
        status = read_file(device, file.path);
    wf_arena_free(&file.arena);
    return status;
}

static weft_status produce_tunings(weft_writer writer, void *device) {
    return weft_tunings_write(device, writer);
}

weft_status weft_tunings_store(weft_device *device) {
    WF_REQUIRE(device);
    cache_file file = find_file(device);
    weft_status status = file.arena.failed ? wf_fail_memory() : WEFT_OK;
    if (status == WEFT_OK)
        status = file.path
                     ? wf_folder_create(file.folder)
                     : wf_fail(WEFT_ERROR_IO, "there is no folder for tunings; set WEFT_CACHE");
    if (status == WEFT_OK)
        status = wf_file_produce(file.path, produce_tunings, device);
    wf_arena_free(&file.arena);
    return status;
}
