/* Weights from and to Hugging Face's Transformers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "graph/shape.h"
#include "lm/families.h"

enum {
    HALF_BITS = 16,
    F16_FRACTION_BITS = 10,
    F16_TOP_EXPONENT = 31,
    F16_BIAS = 15
};

typedef struct files {
    const weft_safetensors *const *items;
    int count;
} files;

static float read_f32(const void *bytes) {
    float value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static float read_bf16(const void *bytes) {
    uint16_t half;
    memcpy(&half, bytes, sizeof half);
    return read_f32(&(uint32_t){(uint32_t)half << HALF_BITS});
}

static float read_f16(const void *bytes) {
    uint16_t half;
    memcpy(&half, bytes, sizeof half);
    int one = 1 << F16_FRACTION_BITS;
    int fraction = half % one, exponent = half / one & F16_TOP_EXPONENT;
    float size = ldexpf((float)(exponent > 0 ? one + fraction : 2 * fraction),
                        exponent - F16_BIAS - F16_FRACTION_BITS);
    if (exponent == F16_TOP_EXPONENT)
        size = fraction > 0 ? NAN : INFINITY;
    return half >> (HALF_BITS - 1) ? -size : size;
}

static const struct stored_type {
    const char *name;
    size_t size;
    float (*read)(const void *bytes);
} stored_types[] = {{"F32", 4, read_f32}, {"BF16", 2, read_bf16}, {"F16", 2, read_f16}};

/* Copies a matrix of `rows`, or its transpose, to f32. */
static void convert(const struct stored_type *type, const void *from, size_t rows, size_t columns,
                    bool transpose, float *to) {
    const char *next = from;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++, next += type->size)
            to[transpose ? column * rows + row : row * columns + column] = type->read(next);
}

/* ---- Import ---- */

weft_status wf_read_source(const weft_safetensors *const *from, int file_count,
                           const wf_source *source, float *values) {
    const weft_stored_tensor *tensor = NULL;
    for (int i = 0; i < 2 * file_count && !tensor; i++)
        tensor = weft_safetensors_find(from[i / 2], i % 2 ? source->short_name : source->name);
    if (!tensor)
        return wf_fail(WEFT_ERROR_FORMAT, "the weights have no tensor \"%s\"", source->name);
    if (!wf_shape_equal(&tensor->shape, &source->shape))
        return wf_fail(WEFT_ERROR_SHAPE, "\"%s\" is %s, and the config makes it %s", tensor->name,
                       wf_shape_text(&tensor->shape).text, wf_shape_text(&source->shape).text);
    size_t rows = (size_t)source->shape.dims[0], count = (size_t)weft_shape_count(source->shape);
    for (size_t i = 0; i < WF_COUNT(stored_types); i++) {
        if (strcmp(tensor->dtype, stored_types[i].name) == 0) {
            convert(&stored_types[i], tensor->data, rows, count / rows, source->transposed, values);
            return WEFT_OK;
        }
    }
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "\"%s\" is %s, not F32, F16 or BF16", tensor->name,
                   tensor->dtype);
}

static weft_status import_parameter(weft_lm *lm, const weft_variable *parameter, files from) {
    wf_arena arena = {0};
    wf_source sources[WF_MOST_SOURCES];
    int count = wf_family_sources(&lm->config, parameter, &arena, sources);
    float *values = WF_NEW(&arena, float, weft_shape_count(parameter->shape));
    weft_status status = arena.failed ? wf_fail_memory() : WEFT_OK;
    size_t filled = 0;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        status = wf_read_source(from.items, from.count, &sources[i], values + filled);
        filled += (size_t)weft_shape_count(sources[i].shape);
    }
    if (status == WEFT_OK)
        status = weft_model_write(lm->model, parameter->name, values, filled * sizeof *values);
    wf_arena_free(&arena);
    return status;
}

static weft_status import(weft_device *device, const wf_json *json, files from, weft_lm **lm) {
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
        status = import(device, root, (files){weights, file_count}, lm);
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
            convert(&stored_types[0], values, (size_t)source->shape.dims[1],
                    (size_t)source->shape.dims[0], true, stored);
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
