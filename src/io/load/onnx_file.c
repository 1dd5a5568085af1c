/* ONNX models by path, with their external data. */
#include <string.h>

#include "base/arena.h"
#include "io/os/file.h"
#include "weft/io.h"

typedef struct model_place {
    const char *path;
    wf_arena arena;
} model_place;

/* With its last separator, if it has one. */
static const char *folder_of(wf_arena *arena, const char *path) {
    return wf_format(arena, "%.*s", (int)(wf_path_name(path) - path), path);
}

/* The folder ends with a '/'. */
static bool is_within(const char *path, const char *folder) {
    return strncmp(path, folder, strlen(folder)) == 0;
}

/* A link must not lead out of the folder. In Hugging Face's cache the model is itself a link, to
 * the folder where its data is too. */
static weft_status open_external(const char *name, weft_bytes *bytes, void *user) {
    model_place *model = user;
    wf_arena *arena = &model->arena;
    const char *folder = folder_of(arena, model->path);
    const char *real_data = "", *real_folder = "", *real_model = "";
    WF_TRY(wf_path_resolve(arena, wf_format(arena, "%s%s", folder, name), &real_data));
    WF_TRY(wf_path_resolve(arena, wf_format(arena, "%s.", folder), &real_folder));
    WF_TRY(wf_path_resolve(arena, model->path, &real_model));
    const char *own = wf_format(arena, "%s/", real_folder), *linked = folder_of(arena, real_model);
    if (arena->failed)
        return wf_fail_memory();
    if (!is_within(real_data, own) && !is_within(real_data, linked))
        return wf_fail(WEFT_ERROR_FORMAT,
                       "the external data \"%s\" is a link that leaves the model's folder", name);
    if (wf_path_describe(real_data).kind != WF_PATH_FILE)
        return wf_fail(WEFT_ERROR_FORMAT, "the external data \"%s\" is not a plain file", name);
    return wf_file_map(real_data, bytes);
}

weft_status weft_onnx_load(const char *path, weft_onnx **onnx) {
    WF_REQUIRE(onnx);
    *onnx = NULL;
    WF_REQUIRE(path);
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    model_place model = {path};
    weft_status status = weft_onnx_open(bytes, &(weft_onnx_options){open_external, &model}, onnx);
    wf_arena_free(&model.arena);
    return wf_blame_file(path, status);
}
