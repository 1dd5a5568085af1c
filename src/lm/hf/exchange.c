/* Weights from and to Hugging Face's Transformers. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "lm/hf/families.h"
#include "lm/hf/origin.h"
#include "lm/hf/tensor_names.h"
#include "lm/model/adapter.h"
#include "lm/model/import.h"
#include "lm/model/lm.h"

/* ---- Import ---- */

#define TOKENS "tokens.weight"
#define HEAD "head.weight"

/* The first tensor of a parameter; NULL if the files lack it. */
static const weft_stored_tensor *stored_as(const weft_lm_config *config, const char *name,
                                           wf_weight_files from, wf_arena *arena) {
    wf_sources sources = wf_sources_of(config, &(weft_variable){name}, arena);
    return arena->failed ? NULL : wf_find_source(from, sources.items);
}

/* Transformers does not tie a head that is stored with other values, whatever the config says. */
static bool has_own_head(const weft_lm_config *config, wf_weight_files from, wf_arena *arena) {
    const weft_stored_tensor *tokens = stored_as(config, TOKENS, from, arena);
    const weft_stored_tensor *head = stored_as(config, HEAD, from, arena);
    return tokens && head &&
           (strcmp(head->dtype, tokens->dtype) != 0 || head->size != tokens->size ||
            memcmp(head->data, tokens->data, head->size) != 0);
}

/* Of two tied tables, a file may keep either. */
static weft_status locate(const void *files, const weft_lm_config *config,
                          const weft_variable *parameter, wf_arena *arena, wf_row_list *parts) {
    wf_weight_files from = *(const wf_weight_files *)files;
    weft_variable stored = *parameter;
    if (!config->untied_head && strcmp(stored.name, TOKENS) == 0 &&
        !stored_as(config, TOKENS, from, arena) && stored_as(config, HEAD, from, arena))
        stored.name = HEAD;
    wf_sources sources = wf_sources_of(config, &stored, arena);
    for (int i = 0; i < sources.count && !arena->failed; i++) {
        wf_rows rows;
        WF_TRY(wf_source_rows(from, &sources.items[i], &rows));
        (void)WF_PUSH(arena, parts, rows);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status weft_lm_import_config(const weft_host *host, const char *json, size_t size,
                                  weft_lm_config *config) {
    WF_REQUIRE(json);
    WF_REQUIRE(config);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = wf_family_read(root, config);
    wf_arena_free(&arena);
    return status;
}

static weft_status import(weft_device *device, weft_lm_config config, wf_weight_files from,
                          const weft_lm_import_options *options, wf_arena *arena, weft_lm **lm) {
    const char *next = wf_format(arena, "blocks.%" PRId64 ".attention.out.weight", config.layers);
    const weft_stored_tensor *beyond = arena->failed ? NULL : stored_as(&config, next, from, arena);
    config.untied_head = config.untied_head || has_own_head(&config, from, arena);
    if (arena->failed)
        return wf_fail_memory();
    if (beyond)
        return wf_fail(WEFT_ERROR_SHAPE,
                       "the config has %" PRId64 " layers, and the weights have more: \"%s\"",
                       config.layers, beyond->name);
    return wf_lm_import(device, config, &(wf_importer){locate, .files = &from}, options, lm);
}

weft_status weft_lm_import(weft_device *device, const weft_host *host, const char *json,
                           size_t size, const weft_safetensors *const *weights, int file_count,
                           weft_lm **lm) {
    return weft_lm_import_with(device, host, json, size, weights, file_count, NULL, lm);
}

weft_status weft_lm_import_with(weft_device *device, const weft_host *host, const char *json,
                                size_t size, const weft_safetensors *const *weights, int file_count,
                                const weft_lm_import_options *options, weft_lm **lm) {
    WF_REQUIRE(lm);
    *lm = NULL;
    WF_REQUIRE(weights);
    weft_lm_config config;
    WF_TRY(weft_lm_import_config(host, json, size, &config));
    wf_arena arena = {0};
    weft_status status =
        import(device, config, (wf_weight_files){weights, file_count}, options, &arena, lm);
    wf_arena_free(&arena);
    if (status == WEFT_OK)
        status =
            wf_origin_start(&(*lm)->origin, json, size, (wf_weight_files){weights, file_count});
    if (status != WEFT_OK) {
        weft_lm_destroy(*lm);
        *lm = NULL;
    }
    return status;
}

/* ---- Export ---- */

typedef WF_LIST(weft_stored_tensor) tensor_list;

/* A parameter that the model lacks is zeros. */
static weft_status export_parameter(weft_lm *lm, const weft_variable *parameter, wf_arena *arena,
                                    tensor_list *tensors) {
    size_t total = (size_t)weft_shape_count(parameter->shape);
    wf_sources sources = wf_sources_of(&lm->config, parameter, arena);
    float *values = WF_NEW(arena, float, total);
    if (arena->failed)
        return wf_fail_memory();
    const weft_variable *own = weft_model_find(lm->model, parameter->name);
    if (own)
        WF_TRY(weft_model_read(lm->model, own->name, values, total * sizeof *values));
    wf_row_changes changes = {0};
    WF_TRY(wf_adapter_read_changes(lm, lm->attached, own, arena, &changes));
    const wf_rows rows = wf_rows_shaped(parameter->name, parameter->shape);
    for (int64_t row = 0; row < rows.count && changes.count > 0; row++)
        wf_add_changes(changes, row, 0, rows.width, values + row * rows.width);
    for (const wf_source *source = sources.items; source < sources.items + sources.count;
         source++) {
        size_t floats = (size_t)weft_shape_count(source->shape);
        float *stored = source->transposed ? WF_NEW(arena, float, floats) : values;
        weft_stored_tensor tensor = {source->name, "F32", source->shape, stored,
                                     floats * sizeof *stored};
        if (!stored || !WF_PUSH(arena, tensors, tensor))
            return wf_fail_memory();
        if (source->transposed)
            wf_transpose(values, parameter->shape, stored);
        values += floats;
    }
    return WEFT_OK;
}

/* GPT-2 always has biases, so the tensors are those of the decoder that is read back. */
static weft_status export_parameters(weft_lm *lm, wf_arena *arena, tensor_list *tensors) {
    weft_lm_config config;
    WF_TRY(wf_family_exported(&lm->config, &config));
    config.separate_qkv = lm->config.separate_qkv;
    weft_lm *pattern;
    weft_status status = weft_lm_create(NULL, &config, NULL, &pattern);
    for (int i = 0; status == WEFT_OK && i < weft_model_variable_count(pattern->model); i++)
        status = export_parameter(lm, weft_model_variable(pattern->model, i), arena, tensors);
    weft_lm_destroy(pattern);
    return status;
}

/* The 16-bit values take the place of the floats, so that no second copy of the model is held. */
static weft_status narrow(weft_stored_tensor *tensor, const char *dtype) {
    if (strcmp(dtype, tensor->dtype) == 0)
        return WEFT_OK;
    wf_arena scratch = {0};
    size_t size = tensor->size / 2;
    char *values = WF_NEW(&scratch, char, size);
    weft_status status =
        values ? weft_stored_convert(tensor, dtype, values, size) : wf_fail_memory();
    if (status == WEFT_OK)
        *tensor = (weft_stored_tensor){tensor->name, dtype, tensor->shape,
                                       memcpy((void *)tensor->data, values, size), size};
    wf_arena_free(&scratch);
    return status;
}

weft_status wf_export_weights(weft_lm *lm, const char *dtype, bool merge, weft_writer writer) {
    if (lm->attached && !merge)
        return wf_fail(WEFT_ERROR_ARGUMENT, "merge or detach the adapter before the export");
    wf_arena arena = {0};
    tensor_list tensors = {0};
    weft_status status = export_parameters(lm, &arena, &tensors);
    for (int i = 0; i < tensors.count && status == WEFT_OK; i++)
        status = narrow(&tensors.items[i],
                        dtype ? dtype : wf_origin_dtype(&lm->origin, tensors.items[i].name));
    weft_safetensors_contents contents = {tensors.items, tensors.count,
                                          &(weft_metadata){"format", "pt"}, 1};
    if (status == WEFT_OK)
        status = weft_safetensors_write(&contents, writer);
    wf_arena_free(&arena);
    return status;
}

weft_status weft_lm_export_weights(weft_lm *lm, weft_writer writer) {
    WF_REQUIRE(lm);
    return wf_export_weights(lm, "F32", false, writer);
}
