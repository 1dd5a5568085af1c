/* LoRA adapters as llama.cpp has them: two factors under the name of the weight that they change.
 */

#include "lm/model/adapter.h"
#include "lm/gguf/export.h"

#define ALPHA_KEY "adapter.lora.alpha"

/* One factor, 'a' or 'b', of a target in `weight`. B has the weight's rows, in their order. */
static wf_gguf_part factor_of(const weft_lm *lm, const wf_architecture *architecture,
                              const wf_lora_target *target, const weft_variable *weight,
                              char factor, int64_t rank, wf_arena *arena) {
    wf_gguf_part parts[WF_MOST_GGUF_PARTS];
    wf_gguf_parts_of(architecture, &lm->config, weight, arena, parts);
    wf_gguf_part part = parts[wf_lora_part(&lm->config, target)];
    wf_pairing pairing = part.rows.pairing;
    part.name = wf_format(arena, "%s.lora_%c", part.name, factor);
    part.shape.dims[factor == 'a' ? 0 : 1] = rank;
    part.rows = (wf_rows){part.name, part.shape.dims[0], part.shape.dims[1]};
    if (factor == 'b')
        part.rows.pairing = pairing;
    return part;
}

/* ---- Import ---- */

typedef struct adapter_import {
    weft_lm *lm;
    const weft_gguf *file;
    const wf_architecture *architecture;
    weft_lm_adapter settings;
    wf_arena arena;
} adapter_import;

static const weft_stored_tensor *find_a(adapter_import *self, const wf_lora_target *target,
                                        const weft_variable *weight) {
    return wf_gguf_tensor(
        self->file,
        factor_of(self->lm, self->architecture, target, weight, 'a', 1, &self->arena).name);
}

/* The tensors tell the targets and the rank. */
static weft_status read_settings(adapter_import *self) {
    weft_lm_adapter *settings = &self->settings;
    int known = 0;
    const wf_lora_target *target;
    for (int i = 0; (target = wf_lora_target_at(&self->lm->config, i)); i++) {
        int before = known;
        for (int block = 0; block < self->lm->config.layers; block++) {
            const weft_variable *weight = wf_lora_weight(self->lm, target, block);
            const weft_stored_tensor *a = weight ? find_a(self, target, weight) : NULL;
            if (a) {
                known += 2;
                settings->rank = a->shape.dims[0];
            }
        }
        if (known > before)
            wf_add_lora_target(settings, target);
    }
    WF_TRY(self->arena.failed ? wf_fail_memory()
                              : wf_check_factor_count(self->file->tensors.count, known));
    /* To llama.cpp an alpha of 0 is a scale of 1. */
    settings->alpha = wf_gguf_number(wf_gguf_find(self->file, ALPHA_KEY), 0);
    if (settings->alpha == 0)
        settings->alpha = (double)settings->rank;
    return WEFT_OK;
}

static weft_status import_factor(adapter_import *self, const wf_lora_site *site, char factor) {
    wf_gguf_part part = factor_of(self->lm, self->architecture, site->target, site->weight, factor,
                                  self->settings.rank, &self->arena);
    const weft_stored_tensor *tensor = wf_gguf_tensor(self->file, part.name);
    if (!tensor)
        return self->arena.failed
                   ? wf_fail_memory()
                   : wf_fail(WEFT_ERROR_FORMAT, "it has no tensor \"%s\"", part.name);
    WF_TRY(wf_rows_take(&part.rows, tensor, part.shape));
    return wf_rows_write(self->lm->attached->model, factor == 'a' ? site->a : site->b, &part.rows,
                         1);
}

/* In a block that the file leaves out, B stays zero. */
static weft_status import_factors(wf_adapter *adapter, void *user) {
    adapter_import *self = user;
    for (int i = 0; i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        if (!find_a(self, site->target, site->weight))
            continue;
        WF_TRY(import_factor(self, site, 'a'));
        WF_TRY(import_factor(self, site, 'b'));
    }
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status import(adapter_import *self, const char *name) {
    const wf_architecture *own;
    if (!wf_gguf_string_is(wf_gguf_text(wf_gguf_find(self->file, "adapter.type")), "lora"))
        return wf_fail(WEFT_ERROR_FORMAT, "it holds no LoRA adapter");
    if (wf_gguf_find(self->file, "adapter.alora.invocation_tokens"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft's adapters apply to all of a text's tokens");
    WF_TRY(wf_architecture_of(self->file, &self->architecture));
    WF_TRY(wf_gguf_choose_architecture(&self->lm->config, &own, &(weft_lm_config){0}));
    if (own != self->architecture)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the adapter is for %s, and the decoder is %s",
                       self->architecture->name, own->name);
    WF_TRY(read_settings(self));
    return wf_adapter_import(self->lm, name, self->settings, import_factors, self);
}

weft_status weft_lm_adapter_import_gguf(weft_lm *lm, const char *name, const weft_gguf *file) {
    WF_REQUIRE(lm);
    WF_REQUIRE(file);
    adapter_import self = {lm, file};
    weft_status status = import(&self, name);
    wf_arena_free(&self.arena);
    return status;
}

/* ---- Export ---- */

weft_status weft_lm_adapter_export_gguf(weft_lm *lm, const char *name, weft_writer writer) {
    WF_REQUIRE(writer.write);
    wf_adapter *adapter;
    const wf_architecture *architecture;
    WF_TRY(wf_adapter_find(lm, name, &adapter));
    WF_TRY(wf_gguf_choose_architecture(&lm->config, &architecture, &(weft_lm_config){0}));
    wf_gguf_export out = {adapter->model};
    wf_gguf_add_text(&out.file, WF_ARCHITECTURE_KEY, architecture->name);
    wf_gguf_add_text(&out.file, "general.type", "adapter");
    wf_gguf_add_text(&out.file, "adapter.type", "lora");
    wf_gguf_add_number(&out.file, ALPHA_KEY, WF_GGUF_F32, adapter->settings.alpha);
    for (int i = 0; i < 2 * adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i / 2];
        wf_gguf_part part = factor_of(lm, architecture, site->target, site->weight,
                                      i % 2 ? 'b' : 'a', adapter->settings.rank, &out.file.arena);
        wf_export_rows(&out, part.shape,
                       (wf_exported_rows){i % 2 ? site->b : site->a, 0, part.rows});
    }
    return wf_export_finish(&out, WEFT_OK, writer);
}
