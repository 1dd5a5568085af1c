#include "lm/model/import.h"

#include <string.h>

#include "base/checksum.h"
#include "device/threads.h"
#include "lm/config/selection.h"
#include "lm/model/base.h"
#include "lm/model/lm.h"
#include "lm/model/quantization.h"
#include "runtime/storage.h"

typedef struct hashed_rows {
    wf_rows rows;
    uint64_t hash;
} hashed_rows;

typedef struct import_job {
    const wf_importer *importer;
    const wf_quantization *quantization;
    wf_arena arena;
    WF_LIST(hashed_rows) tensors; /* all that hold weights */
} import_job;

/* `type` is the one that the parameter is to have. Parts whose types differ meet in f32. */
static weft_status locate(import_job *job, const weft_lm *lm, const weft_variable *parameter,
                          wf_row_list *parts, weft_storage_type *type) {
    *parts = (wf_row_list){0};
    WF_TRY(job->importer->locate(job->importer->files, &lm->config, parameter, &job->arena, parts));
    *type = parts->items[0].type;
    for (int i = 1; i < parts->count; i++)
        if (parts->items[i].type != *type)
            *type = WEFT_STORAGE_PLAIN;
    *type =
        wf_choose_storage(job->quantization, &lm->config, parameter->name, parameter->shape, *type);
    return WEFT_OK;
}

/* Goes through a decoder with no device, which has its queries, keys and values apart if it can.
 * One product for all three is faster, so they stay apart only if their types differ. */
static weft_status survey(import_job *job, const weft_lm *pattern, bool *types_differ) {
    wf_table used = {0};
    weft_storage_type of_query = WEFT_STORAGE_PLAIN, type;
    *types_differ = false;
    for (int i = 0; i < pattern->parameters; i++) {
        const weft_variable *parameter = weft_model_variable(pattern->model, i);
        wf_row_list parts;
        WF_TRY(locate(job, pattern, parameter, &parts, &type));
        for (const wf_rows *part = parts.items; part < parts.items + parts.count; part++)
            if (!wf_table_set(&job->arena, &used, part->name, strlen(part->name), i) ||
                !WF_PUSH(&job->arena, &job->tensors, (hashed_rows){*part}))
                return wf_fail_memory();
        wf_entry layer = wf_split_parameter_name(parameter->name).layer;
        if (parameter->shape.rank < 2)
            continue;
        if (wf_entry_is(layer, "attention.query"))
            of_query = type;
        if (wf_entry_is(layer, "attention.key") || wf_entry_is(layer, "attention.value"))
            *types_differ |= type != of_query;
    }
    const wf_importer *importer = job->importer;
    return importer->check_rest ? importer->check_rest(importer->files, &used) : WEFT_OK;
}

static weft_status import(import_job *job, weft_device *device, weft_lm_config config,
                          weft_lm **lm) {
    weft_lm *pattern;
    config.separate_qkv = !wf_has_fused_qkv(&config);
    WF_TRY(weft_lm_create(NULL, &config, NULL, &pattern));
    weft_status status = survey(job, pattern, &config.separate_qkv);
    weft_lm_destroy(pattern);
    WF_TRY(status);
    WF_TRY(weft_lm_create(device, &config, NULL, lm));
    weft_model *model = (*lm)->model;
    wf_row_list *parts = WF_NEW(&job->arena, wf_row_list, (*lm)->parameters);
    if (!parts)
        return wf_fail_memory();
    for (int i = 0; i < (*lm)->parameters; i++) {
        const weft_variable *parameter = weft_model_variable(model, i);
        weft_storage_type type;
        WF_TRY(locate(job, *lm, parameter, &parts[i], &type));
        WF_TRY(weft_model_set_storage(model, parameter->name, type));
    }
    WF_TRY(wf_variables_check_budget(model));
    for (int i = 0; i < (*lm)->parameters; i++)
        WF_TRY(wf_rows_write(model, weft_model_variable(model, i), parts[i].items, parts[i].count));
    (*lm)->loaded = true;
    return WEFT_OK;
}

static void hash_tensor(void *tensors, int index) {
    hashed_rows *tensor = (hashed_rows *)tensors + index;
    const wf_rows *rows = &tensor->rows;
    tensor->hash = wf_checksum(wf_checksum(0, rows->name, strlen(rows->name)), rows->data,
                               (size_t)weft_storage_bytes(rows->type, rows->count * rows->width));
}

/* Checkpoints store it, so it never changes. */
static uint64_t hash_weights(import_job *job) {
    wf_side_by_side(hash_tensor, job->tensors.items, job->tensors.count, wf_usable_cores());
    uint64_t sum = 0;
    for (int i = 0; i < job->tensors.count; i++)
        sum += job->tensors.items[i].hash;
    return sum;
}

weft_status wf_lm_import(weft_device *device, weft_lm_config config, const wf_importer *importer,
                         const weft_lm_import_options *options, weft_lm **lm) {
    import_job job = {importer};
    WF_TRY(wf_quantization_find(options ? options->quantize : NULL, &job.quantization));
    weft_status status = import(&job, device, config, lm);
    if (status == WEFT_OK)
        wf_set_base(*lm, hash_weights(&job), options ? options->quantize : NULL);
    wf_arena_free(&job.arena);
    return status;
}
