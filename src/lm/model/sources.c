#include "lm/model/sources.h"

#include "base/error.h"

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

weft_status wf_source_rows(wf_weight_files from, const wf_source *source, wf_rows *rows) {
    const weft_stored_tensor *tensor = wf_find_source(from, source);
    if (!tensor)
        return wf_fail(WEFT_ERROR_FORMAT, "the weights have no tensor \"%s\"", source->name);
    const weft_shape *shape = &source->shape;
    *rows = wf_rows_shaped(
        tensor->name, source->transposed ? WEFT_SHAPE(shape->dims[1], shape->dims[0]) : *shape);
    rows->transposed = source->transposed;
    return wf_rows_take(rows, tensor, *shape);
}

weft_status wf_set_from_source(weft_model *model, const weft_variable *parameter, wf_source source,
                               wf_weight_files from) {
    wf_rows rows;
    source.shape = parameter->shape;
    WF_TRY(wf_source_rows(from, &source, &rows));
    return wf_rows_write(model, parameter, &rows, 1);
}
