/* Opening and closing a model. */
#include "onnx/file.h"

#include <stdlib.h>
#include <string.h>

#define GIT_LFS_POINTER "version https://git-lfs"

static weft_status check_arguments(weft_bytes bytes, weft_onnx **onnx) {
    if (!onnx || (!bytes.data && bytes.size > 0))
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_onnx_open: %s is NULL",
                       onnx ? "bytes.data" : "onnx");
    if (bytes.size >= strlen(GIT_LFS_POINTER) &&
        memcmp(bytes.data, GIT_LFS_POINTER, strlen(GIT_LFS_POINTER)) == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "a Git LFS pointer, not the model; run git lfs pull");
    if (wf_is_zip(bytes))
        return wf_fail(WEFT_ERROR_FORMAT,
                       "a zip archive, as PyTorch's own files are, not an ONNX model");
    *onnx = calloc(1, sizeof **onnx);
    return *onnx ? WEFT_OK : wf_fail_memory();
}

weft_status weft_onnx_open(weft_bytes bytes, const weft_onnx_options *options, weft_onnx **result) {
    if (result)
        *result = NULL;
    weft_status status = check_arguments(bytes, result);
    if (status != WEFT_OK) {
        wf_release_bytes(&bytes);
        return status;
    }
    weft_onnx *onnx = *result;
    onnx->bytes = bytes;
    wf_onnx_reader reader = {
        {&onnx->arena, bytes.data}, onnx, options ? *options : (weft_onnx_options){0}};
    wf_onnx_read_model(&reader, (wf_wire){bytes.data, bytes.size});
    wf_onnx_link_values(&reader, &onnx->main);
    for (int i = 0; i < onnx->functions.count; i++)
        wf_onnx_link_values(&reader, onnx->functions.items[i]);
    wf_onnx_link_calls(&reader);
    wf_onnx_summarize(&reader);
    if (!wf_wire_is_good(&reader.wire)) {
        weft_onnx_close(onnx);
        *result = NULL;
    }
    return reader.wire.status;
}

void weft_onnx_close(weft_onnx *onnx) {
    if (!onnx)
        return;
    for (int i = 0; i < onnx->externals.count; i++)
        wf_release_bytes(&onnx->externals.items[i].bytes);
    wf_release_bytes(&onnx->bytes);
    wf_arena_free(&onnx->arena);
    free(onnx);
}

const weft_onnx_info *weft_onnx_describe(const weft_onnx *onnx) {
    return onnx ? &onnx->info : NULL;
}

const char *weft_onnx_metadata(const weft_onnx *onnx, const char *key) {
    for (int i = 0; onnx && key && i < onnx->metadata.count; i++)
        if (strcmp(onnx->metadata.items[i].key, key) == 0)
            return onnx->metadata.items[i].value;
    return NULL;
}
