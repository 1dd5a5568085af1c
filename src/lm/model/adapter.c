#include "lm/model/adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "graph/model.h"
#include "lm/model/decoder.h"
#include "runtime/storage.h"

weft_status wf_lm_borrow(const weft_lm *lm, const wf_adapter *adapter, weft_model **model) {
    weft_model *owner = adapter ? adapter->model : lm->model;
    int count = adapter ? adapter->parameters : lm->parameters;
    for (int i = 0; i < count && owner->device; i++)
        WF_TRY(wf_variable_realize(owner, owner->variables.items[i]));
    WF_TRY(wf_model_borrow(owner, model));
    (*model)->borrowed = (*model)->variables.count = count;
    return WEFT_OK;
}

/* ---- A decoder's adapters ---- */

static wf_adapter *named(const weft_lm *lm, const char *name) {
    wf_adapter *adapter = lm->adapters;
    while (adapter && strcmp(adapter->settings.name, name) != 0)
        adapter = adapter->next;
    return adapter;
}

weft_status wf_adapter_find(const weft_lm *lm, const char *name, wf_adapter **adapter) {
    WF_REQUIRE(lm);
    WF_REQUIRE(name);
    *adapter = named(lm, name);
    return *adapter ? WEFT_OK
                    : wf_fail(WEFT_ERROR_ARGUMENT, "the decoder has no adapter \"%s\"", name);
}

static const weft_variable *factor(wf_adapter *adapter, int block, const wf_lora_target *target,
                                   const char *name) {
    return weft_model_find(
        adapter->model, wf_format(&adapter->arena, "blocks.%d.%s.%s", block, target->name, name));
}

/* One trace declares the factors. */
static weft_status declare(weft_lm *lm, wf_adapter *adapter) {
    WF_TRY(wf_lm_borrow(lm, NULL, &adapter->model));
    adapter->model->seed = lm->model->seed;
    weft_graph *graph = weft_graph_create(adapter->model);
    wf_decoder_body(&lm->config, weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, 1)),
                    &(wf_decoder_options){.adapter = adapter});
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    WF_TRY(status);
    adapter->parameters = weft_model_variable_count(adapter->model);
    for (int block = 0; block < lm->config.layers; block++) {
        const wf_lora_target *target;
        for (int i = 0; (target = wf_lora_target_at(&lm->config, i)); i++) {
            const weft_variable *weight = wf_lora_weight(lm, target, block);
            if (!weight || !wf_adapter_changes(adapter, target->name))
                continue;
            wf_lora_site site = {target, weight, factor(adapter, block, target, WF_FACTOR_A),
                                 factor(adapter, block, target, WF_FACTOR_B)};
            if (!WF_PUSH(&adapter->arena, &adapter->sites, site))
                return wf_fail_memory();
        }
    }
    return adapter->arena.failed ? wf_fail_memory() : WEFT_OK;
}

void wf_adapter_destroy(weft_lm *lm, wf_adapter *adapter) {
    if (lm->attached == adapter)
        lm->attached = NULL;
    if (lm->hooks)
        lm->hooks->drop_adapter(lm, adapter);
    wf_adapter **link = &lm->adapters;
    while (*link && *link != adapter)
        link = &(*link)->next;
    *link = adapter->next;
    weft_model_destroy(adapter->model);
    wf_arena_free(&adapter->arena);
    free(adapter);
}

weft_status weft_lm_adapter_add(weft_lm *lm, const weft_lm_adapter *adapter) {
    WF_REQUIRE(lm);
    WF_REQUIRE(adapter);
    wf_adapter settled = {0};
    WF_TRY(wf_adapter_settle(&lm->config, adapter, &settled));
    if (named(lm, settled.settings.name))
        return wf_fail(WEFT_ERROR_EXISTS, "the decoder already has an adapter \"%s\"",
                       settled.settings.name);
    wf_adapter *made = malloc(sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = settled;
    wf_adapter **last = &lm->adapters;
    while (*last)
        last = &(*last)->next;
    *last = made;
    weft_status status = declare(lm, made);
    if (status == WEFT_OK)
        lm->attached = made;
    else
        wf_adapter_destroy(lm, made);
    return status;
}

weft_status wf_adapter_ensure(weft_lm *lm, const weft_lm_adapter *settings) {
    wf_adapter wanted = {0};
    WF_TRY(wf_adapter_settle(&lm->config, settings, &wanted));
    wf_adapter *known = named(lm, wanted.settings.name);
    if (!known)
        return weft_lm_adapter_add(lm, settings);
    if (known->targets != wanted.targets || known->settings.rank != wanted.settings.rank ||
        known->settings.alpha != wanted.settings.alpha)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the decoder's adapter \"%s\" has another rank, alpha or targets; merge it "
                       "before a new one is trained",
                       known->settings.name);
    known->settings.dropout = settings->dropout;
    lm->attached = known;
    return WEFT_OK;
}

weft_status weft_lm_adapter_attach(weft_lm *lm, const char *name) {
    WF_REQUIRE(lm);
    wf_adapter *adapter = NULL;
    if (name)
        WF_TRY(wf_adapter_find(lm, name, &adapter));
    lm->attached = adapter;
    return WEFT_OK;
}

static weft_status find_idle(const weft_lm *lm, const char *name, wf_adapter **adapter) {
    WF_TRY(wf_adapter_find(lm, name, adapter));
    if ((*adapter)->trainers > 0 || (*adapter)->sequences > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the adapter \"%s\" has a %s; destroy that first", name,
                       (*adapter)->trainers > 0 ? "trainer" : "sequence");
    return WEFT_OK;
}

weft_status weft_lm_adapter_remove(weft_lm *lm, const char *name) {
    wf_adapter *adapter;
    WF_TRY(find_idle(lm, name, &adapter));
    wf_adapter_destroy(lm, adapter);
    return WEFT_OK;
}

const weft_lm_adapter *weft_lm_adapter_at(const weft_lm *lm, int index) {
    for (const wf_adapter *adapter = lm->adapters; adapter; adapter = adapter->next)
        if (index-- == 0)
            return &adapter->settings;
    return NULL;
}

const weft_lm_adapter *weft_lm_adapter_attached(const weft_lm *lm) {
    return lm->attached ? &lm->attached->settings : NULL;
}

/* ---- Weights ---- */

weft_status wf_check_factor_count(int tensors, int factors) {
    if (factors > 0 && factors >= tensors)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "of the adapter's %d tensors, %d are factors of linear layers in this "
                   "decoder's blocks; it is for another model, or changes more than those",
                   tensors, factors);
}

weft_status wf_adapter_import(weft_lm *lm, const char *name, weft_lm_adapter settings,
                              weft_status (*fill)(wf_adapter *adapter, void *user), void *user) {
    if (snprintf(settings.name, sizeof settings.name, "%s", name ? name : "") >= WEFT_LM_NAME_SIZE)
        return wf_fail(WEFT_ERROR_ARGUMENT, "an adapter's name has at most %d bytes",
                       WEFT_LM_NAME_SIZE - 1);
    wf_adapter *before = lm->attached;
    WF_TRY(weft_lm_adapter_add(lm, &settings));
    weft_status status = fill(lm->attached, user);
    if (status != WEFT_OK) {
        wf_adapter_destroy(lm, lm->attached);
        lm->attached = before;
    }
    return status;
}

bool wf_holds_adapter(const weft_safetensors *file) {
    const weft_safetensors_contents *contents = weft_safetensors_list(file);
    for (int i = 0; i < contents->tensor_count; i++)
        if (strstr(contents->tensors[i].name, "." WF_FACTOR_A))
            return true;
    return false;
}

weft_status wf_adapter_set_factor(wf_adapter *adapter, const weft_variable *factor,
                                  wf_source source, const weft_safetensors *file) {
    return wf_set_from_source(adapter->model, factor, source, (wf_weight_files){&file, 1});
}

weft_status wf_adapter_load(wf_adapter *adapter, const weft_safetensors *file) {
    for (int i = adapter->model->borrowed; i < adapter->parameters; i++) {
        const weft_variable *own = weft_model_variable(adapter->model, i);
        WF_TRY(wf_adapter_set_factor(adapter, own, (wf_source){own->name, own->name}, file));
    }
    return WEFT_OK;
}

static int64_t first_row_of(const weft_lm *lm, const wf_lora_site *site) {
    int64_t row = 0;
    for (int part = 0; part < wf_lora_part(&lm->config, site->target); part++)
        row += wf_qkv_rows(&lm->config, part);
    return row;
}

bool wf_adapter_changes_weight(const wf_adapter *adapter, const weft_variable *weight) {
    for (int i = 0; adapter && i < adapter->sites.count; i++)
        if (adapter->sites.items[i].weight == weight)
            return true;
    return false;
}

weft_status wf_adapter_read_changes(const weft_lm *lm, const wf_adapter *adapter,
                                    const weft_variable *weight, wf_arena *arena,
                                    wf_row_changes *changes) {
    for (int i = 0; adapter && i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        if (site->weight != weight)
            continue;
        float *a = WF_NEW(arena, float, weft_shape_count(site->a->shape));
        float *b = WF_NEW(arena, float, weft_shape_count(site->b->shape));
        const wf_row_change change = {first_row_of(lm, site),
                                      site->b->shape.dims[0],
                                      adapter->settings.rank,
                                      site->a->shape.dims[1],
                                      a,
                                      b};
        if (!a || !b || !WF_PUSH(arena, changes, change))
            return wf_fail_memory();
        WF_TRY(weft_model_read(adapter->model, site->a->name, a, wf_host_bytes(site->a)));
        WF_TRY(weft_model_read(adapter->model, site->b->name, b, wf_host_bytes(site->b)));
        for (int64_t k = 0; k < change.count * change.rank; k++)
            b[k] *= (float)wf_adapter_scale(adapter);
    }
    return WEFT_OK;
}

/* The site's change, among zeros for the other rows of its weight. */
static weft_tensor change_at(const weft_lm *lm, const wf_adapter *adapter, const wf_lora_site *site,
                             weft_tensor weight) {
    weft_graph *graph = weight->graph;
    weft_tensor b = weft_mul_scalar(wf_declare(graph, site->b, NULL), wf_adapter_scale(adapter));
    weft_shape whole = WEFT_SHAPE(weft_dim(weight, 0), adapter->settings.rank);
    b = wf_place(weft_full(graph, WEFT_F32, whole, 0), b, 0, first_row_of(lm, site), 1);
    return weft_matmul(b, wf_declare(graph, site->a, NULL));
}

/* In fewer bits, most of the change would be rounded away. */
static weft_status widen_weights(weft_lm *lm, const wf_adapter *adapter) {
    for (int i = 0; i < adapter->sites.count; i++) {
        const weft_variable *weight = adapter->sites.items[i].weight;
        if (weight->storage == WEFT_STORAGE_PLAIN)
            continue;
        wf_lm_drop_own_context(lm);
        WF_TRY(weft_model_set_storage(lm->model, weight->name, WEFT_STORAGE_PLAIN));
    }
    return WEFT_OK;
}

weft_status weft_lm_adapter_merge(weft_lm *lm, const char *name) {
    wf_adapter *adapter;
    WF_TRY(find_idle(lm, name, &adapter));
    WF_TRY(widen_weights(lm, adapter));
    weft_graph *graph = weft_graph_create(adapter->model);
    for (int i = 0; graph && i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        weft_tensor weight = wf_declare(graph, site->weight, NULL);
        weft_assign(weight, weft_add(weight, change_at(lm, adapter, site, weight)));
    }
    weft_program *program;
    weft_status status = weft_program_create(graph, NULL, &program);
    weft_graph_destroy(graph);
    if (status == WEFT_OK)
        status = weft_program_run(program);
    if (status == WEFT_OK)
        status = weft_device_wait(lm->model->device);
    weft_program_destroy(program);
    if (status == WEFT_OK)
        wf_adapter_destroy(lm, adapter);
    return status;
}
