/* Loading a sentence encoder from a folder or from the hub. The small files come first, so that
 * what Weft cannot run is refused before its weights are downloaded. */
#include "io/host/json_text.h"
#include "io/load/lm_folder.h"
#include "io/load/lm_place.h"
#include "io/os/file.h"

#define WEIGHTS "model.safetensors"

typedef struct loader {
    wf_arena arena;
    wf_lm_place place;
    wf_text text; /* the latest file that was read */
    wf_open_weights weights;
} loader;

static weft_status read_config(loader *self, weft_encoder_config *config) {
    WF_LIST(weft_encoder_file) files = {0};
    const char *name, *path;
    for (int i = 0; (name = weft_encoder_file_name(i)); i++) {
        WF_TRY(i == 0 ? wf_place_find_first(&self->place, name, &path)
                      : wf_place_find(&self->place, name, true, &path));
        if (!path)
            continue;
        self->text.length = 0;
        WF_TRY(wf_file_read(path, WF_MOST_SETTINGS_BYTES, &self->text));
        const char *json =
            wf_arena_copy(&self->arena, wf_text_string(&self->text), self->text.length + 1);
        if (!json ||
            !WF_PUSH(&self->arena, &files, (weft_encoder_file){name, json, self->text.length}))
            return wf_fail_memory();
    }
    return wf_blame_file(
        self->place.name,
        weft_encoder_import_config(weft_native_host(), files.items, files.count, config));
}

static weft_status load(loader *self, weft_device *device, weft_encoder **encoder,
                        weft_tokenizer **tokenizer) {
    weft_encoder_config config;
    WF_TRY(read_config(self, &config));
    WF_TRY(wf_place_load_tokenizer(&self->place, tokenizer));
    WF_TRY(wf_place_open_weights(&self->place, WEIGHTS, &self->weights));
    WF_TRY(wf_blame_file(self->place.name,
                         weft_encoder_import(device, &config,
                                             (const weft_safetensors *const *)self->weights.items,
                                             self->weights.count, encoder)));
    return wf_place_remember(&self->place);
}

weft_status weft_encoder_load(weft_device *device, const char *model,
                              const weft_lm_load_options *options, weft_encoder **encoder,
                              weft_tokenizer **tokenizer) {
    WF_REQUIRE(encoder);
    WF_REQUIRE(tokenizer);
    *encoder = NULL;
    *tokenizer = NULL;
    WF_REQUIRE(model);
    loader self = {0};
    weft_status status = wf_place_open(&self.place, model, WEIGHTS,
                                       options ? options : &(weft_lm_load_options){0}, &self.arena);
    if (status == WEFT_OK)
        status = load(&self, device, encoder, tokenizer);
    wf_close_weights(&self.weights);
    wf_text_free(&self.text);
    wf_arena_free(&self.arena);
    if (status != WEFT_OK) {
        weft_encoder_destroy(*encoder);
        weft_tokenizer_destroy(*tokenizer);
        *encoder = NULL;
        *tokenizer = NULL;
    }
    return status;
}
