/* A decoder as a GGUF file. */
#include "lm/gguf/export.h"

#include <string.h>

#include "lm/gguf/vocabulary.h"
#include "lm/model/adapter.h"
#include "lm/model/quantization.h"

enum {
    QUANTIZATION_VERSION = 2 /* of the blocks' layouts */
};

/* ---- Tensors ---- */

void wf_export_rows(wf_gguf_export *self, weft_shape shape, wf_exported_rows source) {
    weft_stored_tensor tensor = {source.rows.name, wf_gguf_type_of(source.type)->name, shape};
    tensor.size = (size_t)weft_storage_bytes(source.type, weft_shape_count(shape));
    if (!source.variable)
        tensor.data = WF_NEW(&self->file.arena, char, tensor.size);
    wf_gguf_add_tensor(&self->file, tensor);
    (void)WF_PUSH(&self->file.arena, &self->sources, source);
}

static weft_status produce_tensor(int index, weft_writer writer, void *user) {
    const wf_gguf_export *self = user;
    int others = self->file.tensors.count - self->sources.count;
    const wf_exported_rows *source = &self->sources.items[index - others];
    return wf_rows_read(self->model, source->variable, source->first_row,
                        wf_rows_reversed(source->rows), source->type, writer);
}

weft_status wf_export_finish(wf_gguf_export *self, weft_status status, weft_writer writer) {
    if (status == WEFT_OK)
        status = wf_gguf_write(&self->file, produce_tensor, self, writer);
    wf_arena_free(&self->file.arena);
    return status;
}

/* ---- A decoder ---- */

typedef struct decoder_export {
    wf_gguf_export out;
    const weft_lm *lm;
    const wf_architecture *architecture;
    weft_lm_config config; /* as the file describes it */
    const wf_quantization *quantization;
} decoder_export;

/* A type that GGUF lacks is decoded to f32, which is exact. In a weight's own type, most of an
 * adapter's change would be rounded away. */
static weft_storage_type type_before_export(const decoder_export *self, const weft_variable *own) {
    if (!own || own->storage == WEFT_STORAGE_PLAIN || !wf_gguf_type_of(own->storage))
        return WEFT_STORAGE_PLAIN;
    return wf_adapter_changes_weight(self->lm->attached, own) ? WEFT_STORAGE_F16 : own->storage;
}

/* The file may have biases, and a head, that the decoder lacks. */
static weft_status add_parameter(decoder_export *self, const weft_variable *parameter) {
    const weft_variable *own = weft_model_find(self->lm->model, parameter->name);
    if (!own && strcmp(parameter->name, "head.weight") == 0)
        own = weft_model_find(self->lm->model, "tokens.weight");
    wf_gguf_part parts[WF_MOST_GGUF_PARTS];
    wf_arena *arena = &self->out.file.arena;
    int count = wf_gguf_parts_of(self->architecture, &self->config, parameter, arena, parts);
    wf_row_changes changes = {0};
    WF_TRY(wf_adapter_read_changes(self->lm, self->lm->attached, own, arena, &changes));
    int64_t first_row = 0;
    for (wf_gguf_part *part = parts; part < parts + count && !arena->failed; part++) {
        weft_storage_type type =
            wf_choose_gguf_storage(self->quantization, &self->config, part->own_name, part->shape,
                                   type_before_export(self, own));
        part->rows.changes = changes;
        wf_export_rows(&self->out, part->shape,
                       (wf_exported_rows){own, first_row, part->rows, type});
        first_row += part->rows.count;
    }
    return WEFT_OK;
}

static weft_status add_parameters(decoder_export *self) {
    weft_lm *pattern;
    self->config.separate_qkv = self->lm->config.separate_qkv;
    self->config.untied_head |= (self->architecture->features & WF_HAS_OWN_HEAD) != 0;
    WF_TRY(weft_lm_create(NULL, &self->config, NULL, &pattern));
    weft_status status = WEFT_OK;
    for (int i = 0; i < pattern->parameters && status == WEFT_OK; i++)
        status = add_parameter(self, weft_model_variable(pattern->model, i));
    weft_lm_destroy(pattern);
    return status;
}

/* A default that changes nothing is left to llama.cpp. */
static void put_sampling(const wf_generation_defaults *defaults, weft_gguf *file) {
    const wf_sampling_key *key;
    for (int i = 0; (key = wf_sampling_key_at(i)); i++) {
        double value;
        memcpy(&value, (const char *)defaults + key->offset, sizeof value);
        bool is_count = strcmp(key->name, "top_k") == 0;
        if (defaults->greedy && strcmp(key->name, "temperature") == 0)
            wf_gguf_add_number(file, key->key, WF_GGUF_F32, 0);
        else if (value != 0 && (value != 1 || is_count))
            wf_gguf_add_number(file, key->key, is_count ? WF_GGUF_I32 : WF_GGUF_F32, value);
    }
}

static weft_status describe(decoder_export *self, const weft_tokenizer *tokenizer,
                            const weft_host *host) {
    weft_gguf *file = &self->out.file;
    WF_TRY(wf_gguf_choose_architecture(&self->lm->config, &self->architecture, &self->config));
    wf_gguf_write_config(self->architecture, &self->config, file);
    const weft_variable *typical =
        weft_model_find(self->lm->model, "blocks.0.attention.out.weight");
    wf_gguf_add_text(file, "general.type", "model");
    wf_gguf_add_number(file, "general.file_type", WF_GGUF_U32,
                       wf_gguf_file_type(self->quantization, type_before_export(self, typical)));
    wf_gguf_add_number(file, "general.quantization_version", WF_GGUF_U32, QUANTIZATION_VERSION);
    put_sampling(&self->lm->origin.generation, file);
    WF_TRY(wf_gguf_write_tokenizer(host, self->lm, tokenizer, file));
    return add_parameters(self);
}

weft_status weft_lm_export_gguf(weft_lm *lm, const weft_tokenizer *tokenizer, const weft_host *host,
                                const weft_gguf_export_options *options, weft_writer writer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(writer.write);
    if (lm->attached && !(options && options->merge))
        return wf_fail(WEFT_ERROR_ARGUMENT, "merge or detach the adapter before the export");
    decoder_export self = {{lm->model}, lm};
    WF_TRY(wf_quantization_find(options ? options->quantize : NULL, &self.quantization));
    return wf_export_finish(&self.out, describe(&self, tokenizer, host), writer);
}
