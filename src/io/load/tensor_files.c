#include "io/os/file.h"
#include "weft/io.h"

weft_status weft_safetensors_load(const char *path, weft_safetensors **file) {
    WF_REQUIRE(file);
    *file = NULL;
    WF_REQUIRE(path);
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    return wf_blame_file(path, weft_safetensors_open(weft_native_host(), bytes, file));
}

weft_status weft_gguf_load(const char *path, weft_gguf **file) {
    WF_REQUIRE(file);
    *file = NULL;
    WF_REQUIRE(path);
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    return wf_blame_file(path, weft_gguf_open(bytes, file));
}

weft_status weft_npy_load(const char *path, weft_npy **file) {
    WF_REQUIRE(file);
    *file = NULL;
    WF_REQUIRE(path);
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    return wf_blame_file(path, weft_npy_open(bytes, file));
}

static weft_status produce_safetensors(weft_writer writer, void *contents) {
    return weft_safetensors_write(contents, writer);
}

weft_status weft_safetensors_store(const weft_safetensors_contents *contents, const char *path) {
    WF_REQUIRE(contents);
    WF_REQUIRE(path);
    return wf_file_produce(path, produce_safetensors, (void *)contents);
}

typedef struct npy_request {
    const weft_stored_tensor *tensor;
    const weft_npy_options *options;
} npy_request;

static weft_status produce_npy(weft_writer writer, void *user) {
    const npy_request *request = user;
    return weft_npy_write(request->tensor, request->options, writer);
}

weft_status weft_npy_store(const weft_stored_tensor *tensor, const weft_npy_options *options,
                           const char *path) {
    WF_REQUIRE(tensor);
    WF_REQUIRE(path);
    return wf_file_produce(path, produce_npy, &(npy_request){tensor, options});
}

typedef struct checkpoint_request {
    weft_model *model;
    const weft_checkpoint_options *options;
} checkpoint_request;

static weft_status produce_checkpoint(weft_writer writer, void *user) {
    const checkpoint_request *request = user;
    return weft_checkpoint_save(request->model, request->options, writer);
}

weft_status weft_checkpoint_store(weft_model *model, const weft_checkpoint_options *options,
                                  const char *path) {
    WF_REQUIRE(model);
    WF_REQUIRE(path);
    return wf_file_produce(path, produce_checkpoint, &(checkpoint_request){model, options});
}
