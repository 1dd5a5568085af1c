/* Weights from and to Hugging Face's Transformers. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "graph/shape.h"
#include "lm/hf/families.h"

/* Integers would be quantized weights, which mean nothing without their scales. */
static const char *const stored_types[] = {"F32", "BF16", "F16"};

static void transpose(const float *from, weft_shape shape, float *to) {
    size_t rows = (size_t)shape.dims[0], columns = (size_t)shape.dims[1];
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            to[column * rows + row] = *from++;
}

/* ---- Import ---- */

static weft_status find_source(wf_weight_files from, const wf_source *source,
                               const weft_stored_tensor **found) {
    const weft_stored_tensor *tensor = NULL;
    for (int i = 0; i < 2 * from.count && !tensor; i++)
        tensor =
            weft_safetensors_find(from.items[i / 2], i % 2 ? source->short_name : source->name);
    if (!tensor)
        return wf_fail(WEFT_ERROR_FORMAT, "the weights have no tensor \"%s\"", source->name);
    if (!wf_shape_equal(&tensor->shape, &source->shape))
        return wf_fail(WEFT_ERROR_SHAPE, "\"%s\" is %s, and the config makes it %s", tensor->name,
                       wf_shape_text(&tensor->shape).text, wf_shape_text(&source->shape).text);
    *found = tensor;
    for (size_t i = 0; i < WF_COUNT(stored_types); i++)
        if (strcmp(tensor->dtype, stored_types[i]) == 0)
            return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "\"%s\" is %s, not F32, F16 or BF16", tensor->name,
                   tensor->dtype);
}

static weft_status read_tensor(const weft_stored_tensor *tensor, bool transposed, float *values) {
    size_t size = (size_t)weft_shape_count(tensor->shape) * sizeof *values;
    if (!transposed)
        return weft_stored_convert(tensor, "F32", values, size);
    float *stored = malloc(size);
    weft_status status =
        stored ? weft_stored_convert(tensor, "F32", stored, size) : wf_fail_memory();
    if (status == WEFT_OK)
        transpose(stored, tensor->shape, values);
    free(stored);
    return status;
}

/* The tensors are found first, so a config alone cannot make it take memory. */
weft_status wf_set_from_sources(weft_model *model, const weft_variable *parameter,
                                const wf_source *sources, int count, wf_weight_files from) {
    const weft_stored_tensor *found[WF_MOST_SOURCES];
    for (int i = 0; i < count; i++)
        WF_TRY(find_source(from, &sources[i], &found[i]));
    float *values = calloc((size_t)weft_shape_count(parameter->shape), sizeof *values);
    if (!values)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    size_t filled = 0;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        status = read_tensor(found[i], sources[i].transposed, values + filled);
        filled += (size_t)weft_shape_count(sources[i].shape);
    }
    if (status == WEFT_OK)
        status = weft_model_write(model, parameter->name, values, filled * sizeof *values);
    free(values);
    return status;
}

static weft_status import_parameter(weft_lm *lm, const weft_variable *parameter,
                                    wf_weight_files from) {
    wf_arena arena = {0};
    wf_source sources[WF_MOST_SOURCES];
    int count = wf_family_sources(&lm->config, parameter, &arena, sources);
    weft_status status = arena.failed
                             ? wf_fail_memory()
                             : wf_set_from_sources(lm->model, parameter, sources, count, from);
    wf_arena_free(&arena);
    return status;
}

static weft_status import(weft_device *device, const wf_json *json, wf_weight_files from,
                          weft_lm **lm) {
    weft_lm_config config = {0};
    WF_TRY(wf_family_read(json, &config));
    WF_TRY(weft_lm_create(device, &config, NULL, lm));
    weft_model *model = (*lm)->model;
    for (int i = 0; i < weft_model_variable_count(model); i++)
        WF_TRY(import_parameter(*lm, weft_model_variable(model, i), from));
    (*lm)->loaded = true;
    return WEFT_OK;
}

weft_status weft_lm_import(weft_device *device, const weft_host *host, const char *json,
                           size_t size, const weft_safetensors *const *weights, int file_count,
                           weft_lm **lm) {
    WF_REQUIRE(lm);
    *lm = NULL;
    WF_REQUIRE(json);
    WF_REQUIRE(weights);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = import(device, root, (wf_weight_files){weights, file_count}, lm);
    wf_arena_free(&arena);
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
    wf_source sources[WF_MOST_SOURCES];
    int count = wf_family_sources(&lm->config, parameter, arena, sources);
    float *values = WF_NEW(arena, float, total);
    if (arena->failed)
        return wf_fail_memory();
    if (weft_model_find(lm->model, parameter->name))
        WF_TRY(weft_model_read(lm->model, parameter->name, values, total * sizeof *values));
    for (const wf_source *source = sources; source < sources + count; source++) {
        size_t floats = (size_t)weft_shape_count(source->shape);
        float *stored = source->transposed ? WF_NEW(arena, float, floats) : values;
        weft_stored_tensor tensor = {source->name, "F32", source->shape, stored,
                                     floats * sizeof *stored};
        if (!stored || !WF_PUSH(arena, tensors, tensor))
            return wf_fail_memory();
        if (source->transposed)
            transpose(values, parameter->shape, stored);
        values += floats;
    }
    return WEFT_OK;
}

/* GPT-2 always has biases, so the tensors are those of a decoder with them. */
static weft_status export_parameters(weft_lm *lm, wf_arena *arena, tensor_list *tensors) {
    weft_lm_config config = lm->config;
    config.bias = config.bias || wf_is_gpt2(&config);
    weft_lm *pattern;
    weft_status status = weft_lm_create(NULL, &config, NULL, &pattern);
    for (int i = 0; status == WEFT_OK && i < weft_model_variable_count(pattern->model); i++)
        status = export_parameter(lm, weft_model_variable(pattern->model, i), arena, tensors);
    weft_lm_destroy(pattern);
    return status;
}

weft_status weft_lm_export_weights(weft_lm *lm, weft_writer writer) {
    WF_REQUIRE(lm);
    WF_TRY(wf_family_check(&lm->config));
    if (lm->attached)
        return wf_fail(WEFT_ERROR_ARGUMENT, "merge or detach the adapter before the export");
    wf_arena arena = {0};
    tensor_list tensors = {0};
    weft_status status = export_parameters(lm, &arena, &tensors);
    weft_safetensors_contents contents = {tensors.items, tensors.count,
                                          &(weft_metadata){"format", "pt"}, 1};
    if (status == WEFT_OK)
        status = weft_safetensors_write(&contents, writer);
    wf_arena_free(&arena);
    return status;
}
