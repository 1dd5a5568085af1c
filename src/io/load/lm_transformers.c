/* Loading what Hugging Face's Transformers and PEFT save, from a folder or from the hub. */
#include <string.h>

#include "io/host/json_text.h"
#include "io/hub/download.h"
#include "io/load/lm_folder.h"
#include "io/os/file.h"

#define WEIGHTS "model.safetensors"
#define SHARD_INDEX WEIGHTS ".index.json"

typedef struct loader {
    const char *model;
    bool on_hub;
    const weft_lm_load_options *options;
    wf_arena arena;
    wf_text config;
    WF_LIST(const char *) names;
    WF_LIST(weft_safetensors *) files;
} loader;

/* `file` gives the name and how it is wanted. The path of an optional one that is missing is NULL.
 */
static weft_status locate(loader *self, wf_hub_file file, const char **path) {
    if (self->on_hub) {
        file.repository = self->model;
        file.on_progress = self->options->on_download;
        file.user = self->options->user;
        return wf_hub_fetch(&file, &self->arena, path);
    }
    *path = wf_format(&self->arena, "%s/%s", self->model, file.name);
    if (file.optional && !wf_path_exists(*path))
        *path = NULL;
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status open_once(loader *self, const char *name) {
    for (int i = 0; i < self->names.count; i++)
        if (strcmp(self->names.items[i], name) == 0)
            return WEFT_OK;
    const char *path;
    WF_TRY(locate(self, (wf_hub_file){.name = name}, &path));
    if (!WF_PUSH(&self->arena, &self->names, wf_format(&self->arena, "%s", name)) ||
        !WF_PUSH(&self->arena, &self->files, NULL) || self->arena.failed)
        return wf_fail_memory();
    return weft_safetensors_load(path, &self->files.items[self->files.count - 1]);
}

static weft_status open_shards(loader *self, const char *index_path) {
    json_t *index;
    WF_TRY(wf_json_load_file(index_path, &index));
    json_t *map = json_object_get(index, "weight_map");
    weft_status status = WEFT_OK;
    if (json_object_size(map) == 0)
        status = wf_fail(WEFT_ERROR_FORMAT, "%s is not JSON with a \"weight_map\"", index_path);
    for (void *at = json_object_iter(map); at && status == WEFT_OK;
         at = json_object_iter_next(map, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        status = name && !strchr(name, '/')
                     ? open_once(self, name)
                     : wf_fail(WEFT_ERROR_FORMAT, "%s names no file of its folder for \"%s\"",
                               index_path, json_object_iter_key(at));
    }
    json_decref(index);
    return status;
}

/* The cache is asked for both forms before the hub is, so a model that is there needs no network.
 */
static weft_status open_weights(loader *self) {
    for (int round = 0; round < 2; round++) {
        wf_hub_file file = {.name = WEIGHTS, .optional = true, .cache_only = round == 0};
        const char *path;
        WF_TRY(locate(self, file, &path));
        if (path)
            return open_once(self, WEIGHTS);
        file.name = SHARD_INDEX;
        file.most_bytes = WF_MOST_SETTINGS_BYTES;
        WF_TRY(locate(self, file, &path));
        if (path)
            return open_shards(self, path);
    }
    return wf_fail(WEFT_ERROR_IO, "cannot find " WEIGHTS " or its shards in %s", self->model);
}

static weft_status read_config(loader *self, const char *name) {
    const char *path;
    weft_status status =
        locate(self, (wf_hub_file){.name = name, .most_bytes = WF_MOST_SETTINGS_BYTES}, &path);
    if (status == WEFT_ERROR_IO)
        return wf_fail(status, "%s is not a folder, nor to be had from the hub: %s", self->model,
                       weft_last_error());
    WF_TRY(status);
    return wf_file_read(path, WF_MOST_SETTINGS_BYTES, &self->config);
}

static weft_status find_companion(const char *name, const char **path, void *self) {
    wf_hub_file file = {.name = name, .optional = true, .most_bytes = WF_MOST_SETTINGS_BYTES};
    return locate(self, file, path);
}

static weft_status load(loader *self, weft_device *device, weft_lm **lm,
                        weft_tokenizer **tokenizer) {
    WF_TRY(read_config(self, "config.json"));
    const char *path;
    wf_hub_file file = {.name = "tokenizer.json", .most_bytes = WF_MOST_TOKENIZER_BYTES};
    WF_TRY(locate(self, file, &path));
    WF_TRY(wf_tokenizer_load_with(path, find_companion, self, tokenizer));
    WF_TRY(open_weights(self));
    return wf_blame_file(self->model,
                         weft_lm_import(device, weft_native_host(), wf_text_string(&self->config),
                                        self->config.length,
                                        (const weft_safetensors *const *)self->files.items,
                                        self->files.count, lm));
}

static weft_status finish(loader *self, weft_status status) {
    for (int i = 0; i < self->files.count; i++)
        weft_safetensors_close(self->files.items[i]);
    wf_text_free(&self->config);
    wf_arena_free(&self->arena);
    return status;
}

weft_status wf_lm_load_transformers(weft_device *device, const char *model,
                                    const weft_lm_load_options *options, weft_lm **lm,
                                    weft_tokenizer **tokenizer) {
    loader self = {model, !wf_path_is_folder(model), options};
    return finish(&self, load(&self, device, lm, tokenizer));
}

static weft_status load_adapter(loader *self, weft_lm *lm, const char *name) {
    WF_TRY(wf_lm_check_source(self->model));
    WF_TRY(read_config(self, WF_ADAPTER_CONFIG));
    WF_TRY(open_once(self, WF_ADAPTER_WEIGHTS));
    return wf_blame_file(self->model,
                         weft_lm_adapter_import(lm, name, weft_native_host(),
                                                wf_text_string(&self->config), self->config.length,
                                                self->files.items[0]));
}

weft_status weft_lm_adapter_load(weft_lm *lm, const char *name, const char *source,
                                 const weft_lm_load_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(source);
    const weft_lm_load_options given = options ? *options : (weft_lm_load_options){0};
    loader self = {source, !wf_path_is_folder(source), &given};
    return finish(&self, load_adapter(&self, lm, name));
}
