#include "lm/model/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "graph/shape.h"

/* Integers would be quantized weights, which mean nothing without their scales. */
static const char *const stored_types[] = {"F32", "BF16", "F16"};

void wf_transpose(const float *from, weft_shape shape, float *to) {
    size_t rows = (size_t)shape.dims[0], columns = (size_t)shape.dims[1];
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            to[column * rows + row] = *from++;
}

const weft_stored_tensor *wf_find_source(wf_weight_files from, const wf_source *source) {
    const weft_stored_tensor *tensor = NULL;
    for (int i = 0; i < 2 * from.count && !tensor; i++)
        tensor =
            weft_safetensors_find(from.items[i / 2], i % 2 ? source->short_name : source->name);
    return tensor;
}

static weft_status check_source(wf_weight_files from, const wf_source *source) {
    const weft_stored_tensor *tensor = wf_find_source(from, source);
    if (!tensor)
        return wf_fail(WEFT_ERROR_FORMAT, "the weights have no tensor \"%s\"", source->name);
    if (!wf_shape_equal(&tensor->shape, &source->shape))
        return wf_fail(WEFT_ERROR_SHAPE, "\"%s\" is %s, and the config makes it %s", tensor->name,
                       wf_shape_text(&tensor->shape).text, wf_shape_text(&source->shape).text);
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
        wf_transpose(stored, tensor->shape, values);
    free(stored);
    return status;
}

/* The tensors are found first, so a config alone cannot make it take memory. */
weft_status wf_set_from_sources(weft_model *model, const weft_variable *parameter,
                                wf_sources sources, wf_weight_files from) {
    for (int i = 0; i < sources.count; i++)
        WF_TRY(check_source(from, &sources.items[i]));
    float *values = calloc((size_t)weft_shape_count(parameter->shape), sizeof *values);
    if (!values)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    size_t filled = 0;
    for (int i = 0; i < sources.count && status == WEFT_OK; i++) {
        const wf_source *source = &sources.items[i];
        status = read_tensor(wf_find_source(from, source), source->transposed, values + filled);
        filled += (size_t)weft_shape_count(source->shape);
    }
    if (status == WEFT_OK)
        status = weft_model_write(model, parameter->name, values, filled * sizeof *values);
    free(values);
    return status;
}
