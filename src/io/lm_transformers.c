/* Models and adapters as Hugging Face's Transformers and PEFT save them, in a folder or on the hub.
 */
#include <jansson.h>
#include <string.h>

#include "base/size.h"
#include "io/download.h"
#include "io/file.h"
#include "io/lm_folder.h"

#define MOST_CONFIG_BYTES ((size_t)(16 * WF_MIB))
#define WEIGHTS "model.safetensors"

typedef struct loader {
    const char *model;
    bool on_hub;
    const weft_lm_load_options *options;
    wf_arena arena;
    wf_text config;
    WF_LIST(const char *) names;
    WF_LIST(weft_safetensors *) files;
} loader;

/* The path of an optional file that is missing is NULL. */
static weft_status locate(loader *self, const char *name, bool optional, const char **path) {
    if (self->on_hub) {
        wf_hub_file file = {self->model, name, .optional = optional,
                            .on_progress = self->options->on_download, .user = self->options->user};
        return wf_hub_fetch(&file, &self->arena, path);
    }
    *path = wf_format(&self->arena, "%s/%s", self->model, name);
    if (optional && !wf_path_exists(*path))
        *path = NULL;
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status open_once(loader *self, const char *name) {
    for (int i = 0; i < self->names.count; i++)
        if (strcmp(self->names.items[i], name) == 0)
            return WEFT_OK;
    const char *path;
    WF_TRY(locate(self, name, false, &path));
    if (!WF_PUSH(&self->arena, &self->names, wf_format(&self->arena, "%s", name)) ||
        !WF_PUSH(&self->arena, &self->files, NULL))
        return wf_fail_memory();
    return weft_safetensors_load(path, &self->files.items[self->files.count - 1]);
}

static weft_status open_shards(loader *self, const char *index_path) {
    json_t *index = json_load_file(index_path, 0, NULL);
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

static weft_status open_weights(loader *self) {
    const char *path;
    WF_TRY(locate(self, WEIGHTS, true, &path));
    if (path)
        return open_once(self, WEIGHTS);
    WF_TRY(locate(self, WEIGHTS ".index.json", true, &path));
    if (!path)
        return wf_fail(WEFT_ERROR_IO, "cannot find " WEIGHTS " or its shards in %s", self->model);
    return open_shards(self, path);
}

static weft_status read_config(loader *self, const char *name) {
    const char *path;
    weft_status status = locate(self, name, false, &path);
    if (status != WEFT_OK)
        return wf_fail(status, "%s is not a folder, nor to be had from the hub: %s", self->model,
                       weft_last_error());
    return wf_file_read(path, MOST_CONFIG_BYTES, &self->config);
}

static weft_status load(loader *self, weft_device *device, weft_lm **lm,
                        weft_tokenizer **tokenizer) {
    WF_TRY(read_config(self, "config.json"));
    const char *path;
    WF_TRY(locate(self, "tokenizer.json", false, &path));
    WF_TRY(wf_tokenizer_load(path, tokenizer));
    WF_TRY(open_weights(self));
    return wf_blame_file(self->model,
                         weft_lm_import(device, weft_native_host(), wf_text_string(&self->config),
                                        self->config.length,
                                        (const weft_safetensors *const *)self->files.items,
                                        self->files.count, lm));
}

bool wf_is_transformers_config(const char *path) {
    json_t *config = json_load_file(path, 0, NULL);
    bool has_type = json_object_get(config, "model_type") != NULL;
    json_decref(config);
    return has_type;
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
    if (self->on_hub && !wf_is_hub_name(self->model))
        return wf_fail(WEFT_ERROR_IO, "%s is not a folder, nor a hub's name such as owner/adapter",
                       self->model);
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

/* ---- Export ---- */

static weft_status produce_config(weft_writer writer, void *lm) {
    return weft_lm_export_config(lm, writer);
}

static weft_status produce_weights(weft_writer writer, void *lm) {
    return weft_lm_export_weights(lm, writer);
}

static weft_status produce_tokenizer(weft_writer writer, void *tokenizer) {
    return weft_tokenizer_write(tokenizer, writer);
}

static weft_status export_to(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder,
                             wf_arena *arena) {
    /* Without it Transformers would rebuild the tokenizer as that of the model's type. */
    static const char tokenizer_class[] = "{\"tokenizer_class\": \"PreTrainedTokenizerFast\"}\n";
    const char *class_path = wf_format(arena, "%s/tokenizer_config.json", folder);
    wf_lm_paths paths;
    WF_TRY(wf_lm_paths_in(folder, arena, &paths));
    const char *all[] = {paths.checkpoint, paths.config, paths.tokenizer, class_path};
    for (size_t i = 0; i < WF_COUNT(all); i++)
        if (wf_path_exists(all[i]))
            return wf_fail(WEFT_ERROR_EXISTS, "%s already exists", all[i]);
    WF_TRY(wf_folder_create(folder));
    WF_TRY(wf_file_produce(paths.checkpoint, produce_weights, lm));
    WF_TRY(wf_file_produce(paths.tokenizer, produce_tokenizer, (void *)tokenizer));
    WF_TRY(wf_file_replace(class_path, tokenizer_class, strlen(tokenizer_class)));
    return wf_file_produce(paths.config, produce_config, lm);
}

weft_status weft_lm_export(weft_lm *lm, const weft_tokenizer *tokenizer, const char *folder) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(folder);
    wf_arena arena = {0};
    weft_status status = export_to(lm, tokenizer, folder, &arena);
    wf_arena_free(&arena);
    return status;
}

typedef struct stored_adapter {
    weft_lm *lm;
    const char *name;
} stored_adapter;

static weft_status produce_factors(weft_writer writer, void *user) {
    const stored_adapter *adapter = user;
    return weft_lm_adapter_export_weights(adapter->lm, adapter->name, writer);
}

static weft_status store_adapter(stored_adapter *adapter, const wf_text *config, const char *folder,
                                 wf_arena *arena) {
    const char *weights_path = wf_format(arena, "%s/" WF_ADAPTER_WEIGHTS, folder);
    const char *config_path = wf_format(arena, "%s/" WF_ADAPTER_CONFIG, folder);
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(wf_folder_create(folder));
    WF_TRY(wf_file_produce(weights_path, produce_factors, adapter));
    return wf_file_replace(config_path, config->data, config->length);
}

weft_status weft_lm_adapter_store(weft_lm *lm, const char *name, const char *base_model,
                                  const char *folder) {
    WF_REQUIRE(folder);
    if (folder[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the folder's name is empty");
    wf_arena arena = {0};
    wf_text config = {0};
    weft_status status =
        weft_lm_adapter_export_config(lm, name, base_model, wf_text_writer(&config));
    if (status == WEFT_OK)
        status = store_adapter(&(stored_adapter){lm, name}, &config, folder, &arena);
    wf_text_free(&config);
    wf_arena_free(&arena);
    return status;
}
