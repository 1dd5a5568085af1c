/* Loading what Hugging Face's Transformers and PEFT save, from a folder or from the hub. The small
 * files come first, so that what Weft cannot run is refused before its weights are downloaded. */
#include <string.h>

#include "io/host/json_text.h"
#include "io/load/lm_folder.h"
#include "io/load/lm_gguf.h"
#include "io/load/lm_place.h"
#include "io/os/file.h"

#define CONFIG "config.json"

typedef struct loader {
    const weft_lm_load_options *options;
    wf_arena arena;
    wf_lm_place named;                  /* by the caller */
    wf_lm_place base;                   /* of an adapter on the hub */
    wf_text text;                       /* the latest file that was read */
    WF_LIST(const char *) origin_paths; /* of weft_lm_origin_file_name's files; some are NULL */
    wf_open_weights files;
    weft_lm_config config;
} loader;

static weft_status read_text(loader *self, const char *path) {
    self->text.length = 0;
    return wf_file_read(path, WF_MOST_SETTINGS_BYTES, &self->text);
}

static weft_status finish(loader *self, weft_status status) {
    wf_close_weights(&self->files);
    wf_text_free(&self->text);
    wf_arena_free(&self->arena);
    return status;
}

/* ---- Adapters ---- */

static weft_status attach_adapter(loader *self, const char *config_path, weft_lm *lm,
                                  const char *name) {
    WF_TRY(read_text(self, config_path));
    WF_TRY(wf_place_open_weights(&self->named, WF_ADAPTER_WEIGHTS, &self->files));
    return wf_blame_file(self->named.name,
                         weft_lm_adapter_import(lm, name, weft_native_host(),
                                                wf_text_string(&self->text), self->text.length,
                                                self->files.items[self->files.count - 1]));
}

static weft_status load_adapter(loader *self, const char *source, weft_lm *lm, const char *name) {
    const char *config_path;
    WF_TRY(wf_place_open(&self->named, source, WF_ADAPTER_WEIGHTS, self->options, &self->arena));
    WF_TRY(wf_place_find_first(&self->named, WF_ADAPTER_CONFIG, &config_path));
    WF_TRY(attach_adapter(self, config_path, lm, name));
    return wf_place_remember(&self->named);
}

weft_status weft_lm_adapter_load(weft_lm *lm, const char *name, const char *source,
                                 const weft_lm_load_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(source);
    loader self = {options ? options : &(weft_lm_load_options){0}};
    if (wf_names_gguf(source))
        return wf_lm_load_gguf_adapter(lm, name, source, self.options);
    return finish(&self, load_adapter(&self, source, lm, name));
}

/* ---- Models ---- */

static weft_status check_config(loader *self, wf_lm_place *place, const char **path) {
    WF_TRY(wf_place_find_first(place, CONFIG, path));
    WF_TRY(read_text(self, *path));
    return wf_blame_file(place->name,
                         weft_lm_import_config(weft_native_host(), wf_text_string(&self->text),
                                               self->text.length, &self->config));
}

/* An adapter in a folder belongs to the weights beside it. One on the hub belongs to the model that
 * it names, since the weights beside it may have it merged in. Transformers has the same rule. */
static weft_status find_base(loader *self, const char *adapter_config, wf_lm_place **place) {
    json_t *config;
    WF_TRY(wf_json_load_file(adapter_config, &config));
    const char *given = json_string_value(json_object_get(config, "base_model_name_or_path"));
    const char *name = wf_format(&self->arena, "%s", given ? given : "");
    json_decref(config);
    if (self->arena.failed)
        return wf_fail_memory();
    if (strcmp(name, self->named.hub.name) == 0)
        return WEFT_OK;
    if (!wf_is_hub_name(name))
        return wf_fail(WEFT_ERROR_FORMAT, "%s holds an adapter for \"%s\", which is not on the hub",
                       self->named.name, name);
    *place = &self->base;
    return wf_place_open(*place, name, WF_WEIGHTS, self->options, &self->arena);
}

/* The generation config belongs with the weights, and the others with the tokenizer. */
static weft_status find_origin(loader *self, wf_lm_place *weights) {
    const char *name, *path;
    for (int i = 0; (name = weft_lm_origin_file_name(i)); i++) {
        wf_lm_place *place = strcmp(name, WF_GENERATION_CONFIG) == 0 ? weights : &self->named;
        WF_TRY(wf_place_find(place, name, true, &path));
        if (!WF_PUSH(&self->arena, &self->origin_paths,
                     path && wf_path_is_folder(path) ? NULL : path))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

static weft_status add_origin(loader *self, weft_lm *lm) {
    for (int i = 0; i < self->origin_paths.count; i++) {
        const char *path = self->origin_paths.items[i];
        if (!path)
            continue;
        WF_TRY(read_text(self, path));
        WF_TRY(wf_blame_file(path,
                             weft_lm_origin_add(lm, weft_native_host(), weft_lm_origin_file_name(i),
                                                wf_text_string(&self->text), self->text.length)));
    }
    return WEFT_OK;
}

static weft_status import(loader *self, wf_lm_place *place, const char *config_path,
                          weft_device *device, weft_lm **lm) {
    WF_TRY(wf_place_open_weights(place, WF_WEIGHTS, &self->files));
    WF_TRY(read_text(self, config_path));
    return wf_blame_file(
        place->name, weft_lm_import_with(
                         device, weft_native_host(), wf_text_string(&self->text), self->text.length,
                         (const weft_safetensors *const *)self->files.items, self->files.count,
                         &(weft_lm_import_options){self->options->quantize}, lm));
}

static weft_status refuse_chats_without(loader *self, const wf_lm_place *place, const char *file,
                                        weft_tokenizer *tokenizer) {
    const char *cause = wf_hub_doubt(&place->hub, file);
    if (!cause)
        return WEFT_OK;
    const char *message = wf_format(
        &self->arena,
        "chatting and saving need the %s of %s, which is in no cache and cannot be asked for: %s",
        file, place->name, cause);
    return self->arena.failed ? wf_fail_memory() : weft_tokenizer_refuse_chats(tokenizer, message);
}

/* A model in a cache serves for plain text without the hub, but how it chats is never guessed. */
static weft_status guard_chats(loader *self, const wf_lm_place *weights,
                               weft_tokenizer *tokenizer) {
    WF_TRY(refuse_chats_without(self, weights, WF_GENERATION_CONFIG, tokenizer));
    WF_TRY(refuse_chats_without(self, &self->named, WF_TOKENIZER_CONFIG, tokenizer));
    return weft_tokenizer_has_own_template(tokenizer)
               ? WEFT_OK
               : refuse_chats_without(self, &self->named, WF_CHAT_TEMPLATE_FILE, tokenizer);
}

static weft_status load(loader *self, const char *model, weft_device *device, weft_lm **lm,
                        weft_tokenizer **tokenizer) {
    wf_lm_place *weights = &self->named;
    const char *config_path, *adapter_config;
    WF_TRY(wf_place_open(&self->named, model, WF_WEIGHTS, self->options, &self->arena));
    WF_TRY(check_config(self, &self->named, &config_path));
    WF_TRY(wf_place_load_tokenizer(&self->named, tokenizer));
    WF_TRY(wf_place_find(&self->named, WF_ADAPTER_CONFIG, true, &adapter_config));
    if (adapter_config && self->named.on_hub)
        WF_TRY(find_base(self, adapter_config, &weights));
    if (weights == &self->base)
        WF_TRY(check_config(self, weights, &config_path));
    if (!adapter_config && self->options->check_config)
        WF_TRY(self->options->check_config(&self->config, self->options->check_user));
    WF_TRY(find_origin(self, weights));
    WF_TRY(import(self, weights, config_path, device, lm));
    WF_TRY(weights->on_hub ? weft_lm_name_base(*lm, weights->hub.name, weights->hub.commit)
                           : wf_lm_name_local_base(*lm, weights->name));
    WF_TRY(add_origin(self, *lm));
    WF_TRY(weft_lm_name_end_token(*lm, weft_native_host(), *tokenizer));
    WF_TRY(guard_chats(self, weights, *tokenizer));
    if (adapter_config)
        WF_TRY(attach_adapter(self, adapter_config, *lm, NULL));
    WF_TRY(wf_place_remember(&self->base));
    return wf_place_remember(&self->named);
}

weft_status wf_lm_load_transformers(weft_device *device, const char *model,
                                    const weft_lm_load_options *options, weft_lm **lm,
                                    weft_tokenizer **tokenizer) {
    loader self = {options};
    return finish(&self, load(&self, model, device, lm, tokenizer));
}
