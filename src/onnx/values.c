#include "onnx/values.h"

#include <inttypes.h>
#include <string.h>

#include "graph/shape.h"
#include "onnx/file.h"

static uint64_t bytes_on_device(weft_shape shape) {
    return (uint64_t)weft_shape_count(shape) * sizeof(uint32_t);
}

/* ---- Inputs ---- */

static const char *input_names(const weft_onnx_info *info, wf_arena *arena) {
    const char *text = info->input_count > 0 ? "" : "none";
    for (int i = 0; i < info->input_count && strlen(text) < WF_MESSAGE_SIZE; i++)
        text = wf_format(arena, "%s%s\"%s\"", text, i > 0 ? ", " : "", info->inputs[i].name);
    return text;
}

static weft_status check_buffer(const weft_onnx_value *given, const wf_onnx_type *type,
                                const weft_device *device) {
    const weft_stored_tensor *tensor = &given->tensor;
    const wf_onnx_type *own = tensor->dtype ? wf_onnx_type_named(tensor->dtype) : NULL;
    if (given->buffer->device != device)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the buffer of the input \"%s\" belongs to another device", tensor->name);
    if (type == wf_onnx_type_of(WF_ONNX_F64))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the input \"%s\" is F64, and the device has no doubles", tensor->name);
    if (!own || own->kind == WF_STORED_OPAQUE ||
        wf_onnx_device_type(own) != wf_onnx_device_type(type))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the input \"%s\" is %s, and a buffer of %s is not converted", tensor->name,
                       type->name, tensor->dtype ? tensor->dtype : "no type");
    if (weft_buffer_size(given->buffer) < bytes_on_device(tensor->shape))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the input \"%s\" is %s, which does not fit a buffer of %" PRIu64 " bytes",
                       tensor->name, wf_shape_text(&tensor->shape).text,
                       weft_buffer_size(given->buffer));
    return WEFT_OK;
}

static weft_status convert(const weft_stored_tensor *given, wf_arena *arena,
                           weft_stored_tensor *input) {
    uint64_t size = wf_onnx_size(wf_onnx_type_named(input->dtype), weft_shape_count(given->shape));
    input->size = (size_t)size;
    input->data = given->data;
    if (given->dtype && strcmp(given->dtype, input->dtype) == 0 && given->size == size &&
        (given->data || size == 0))
        return WEFT_OK;
    WF_TRY(wf_check_stored(given, WEFT_ERROR_ARGUMENT));
    void *data = size <= SIZE_MAX ? WF_NEW(arena, char, size) : NULL;
    input->data = data;
    return data ? weft_stored_convert(given, input->dtype, data, input->size) : wf_fail_memory();
}

static weft_status take_input(const weft_onnx_port *port, const weft_device *device,
                              weft_onnx_value given, wf_arena *arena, weft_onnx_value *input) {
    const weft_shape shape = given.tensor.shape;
    const wf_onnx_type *type = wf_onnx_type_named(port->dtype);
    if (input->tensor.name)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the input \"%s\" is given twice", port->name);
    /* The session has checked only those that it needs. */
    if (!type || type->kind == WF_STORED_OPAQUE)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "Weft does not support %s as the type of the input \"%s\"", port->dtype,
                       port->name);
    if (weft_shape_count(shape) < 0)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the input \"%s\" is %s, which is negative or past the limit of %d axes and "
                       "2^31 - 1 elements",
                       port->name, wf_shape_text(&shape).text, WEFT_MAX_RANK);
    given.tensor.name = port->name;
    *input = (weft_onnx_value){{port->name, port->dtype, shape}, given.buffer};
    return given.buffer ? check_buffer(&given, type, device)
                        : convert(&given.tensor, arena, &input->tensor);
}

/* An input with no name is one that the model needs, by its place. */
static int find_input(const weft_onnx_info *info, const char *name, int place) {
    for (int index = 0; name && index < wf_onnx_count_inputs(info); index++)
        if (strcmp(wf_onnx_input_port(info, index)->name, name) == 0)
            return index;
    return !name && place < info->input_count ? place : -1;
}

weft_status wf_onnx_match_inputs(const weft_onnx_info *info, const weft_device *device,
                                 const weft_onnx_value *given, int count, wf_arena *arena,
                                 weft_onnx_value *inputs) {
    for (int i = 0; i < count; i++) {
        const char *name = given[i].tensor.name;
        int index = find_input(info, name, i);
        if (index < 0)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the model has no input %s; it has %s",
                           name ? wf_format(arena, "\"%s\"", name) : wf_format(arena, "%d", i),
                           input_names(info, arena));
        WF_TRY(
            take_input(wf_onnx_input_port(info, index), device, given[i], arena, &inputs[index]));
    }
    for (int i = 0; i < info->input_count; i++)
        if (!inputs[i].tensor.name)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the input \"%s\" is missing; the model has %s",
                           info->inputs[i].name, input_names(info, arena));
    return WEFT_OK;
}

/* ---- Outputs ---- */

weft_status wf_onnx_match_outputs(const weft_onnx_info *info, const char *const *names, int count,
                                  bool *is_named) {
    for (int i = 0; i < count; i++) {
        int index = 0;
        while (names[i] && index < info->output_count &&
               strcmp(info->outputs[index].name, names[i]) != 0)
            index++;
        if (!names[i] || index == info->output_count)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the model has no output \"%s\"",
                           names[i] ? names[i] : "");
        is_named[index] = true;
    }
    return WEFT_OK;
}

static weft_status keep(const wf_storage *result, weft_device *device, weft_onnx_value *output) {
    weft_stored_tensor *tensor = &output->tensor;
    if (wf_onnx_type_named(tensor->dtype) == wf_onnx_type_of(WF_ONNX_F64))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the output \"%s\" is F64, and the device has no doubles", tensor->name);
    tensor->size = 0;
    WF_TRY(weft_buffer_create(device, bytes_on_device(tensor->shape), &output->buffer));
    const wf_range whole = {output->buffer, 0, bytes_on_device(tensor->shape)};
    return wf_storage_copy(&(wf_storage){tensor->name, result->dtype, &whole, 1}, result);
}

/* Queues the read of an output, as the device has it. */
static weft_status fetch(const wf_storage *result, weft_shape shape, wf_arena *arena, void **data) {
    const size_t count = (size_t)weft_shape_count(shape), size = weft_dtype_size(result->dtype);
    *data = wf_arena_alloc(arena, count, size);
    if (!*data)
        return wf_fail_memory();
    return (result->dtype == WEFT_BOOL ? wf_storage_read : wf_storage_fetch)(result, *data,
                                                                             count * size);
}

static weft_status begin_output(const wf_onnx_run *run, int index, bool is_kept, wf_arena *arena,
                                weft_onnx_value *output, void **fetched) {
    weft_stored_tensor *tensor = &output->tensor;
    wf_storage padded, result;
    WF_TRY(wf_onnx_find_result(run, (wf_onnx_place){run->passes_done - 1, index}, &padded));
    WF_TRY(wf_storage_front(&padded, weft_shape_count(tensor->shape), arena, &result));
    if (is_kept)
        return keep(&result, run->stages->model->device, output);
    if (!tensor->data)
        return fetch(&result, tensor->shape, arena, fetched);
    tensor->data = wf_arena_copy(arena, tensor->data, tensor->size);
    return tensor->data ? WEFT_OK : wf_fail_memory();
}

static weft_status finish_output(void *fetched, wf_arena *arena, weft_stored_tensor *tensor) {
    tensor->data = fetched;
    weft_dtype dtype = wf_onnx_device_type(wf_onnx_type_named(tensor->dtype));
    if (strcmp(tensor->dtype, wf_stored_type_for(dtype)->name) == 0)
        return WEFT_OK;
    void *converted = WF_NEW(arena, char, tensor->size);
    tensor->data = converted;
    return converted ? wf_onnx_from_device(fetched, tensor, converted) : wf_fail_memory();
}

weft_status wf_onnx_take_outputs(const wf_onnx_run *run, const bool *is_kept, int count,
                                 wf_arena *arena, weft_onnx_value *outputs) {
    void **fetched = WF_NEW(arena, void *, count);
    if (!fetched)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    bool is_reading = false;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        status = begin_output(run, i, is_kept[i], arena, &outputs[i], &fetched[i]);
        is_reading |= fetched[i] != NULL;
    }
    /* All reads share one wait, which is due after a failure too. */
    weft_status waited = is_reading ? weft_device_wait(run->stages->model->device) : WEFT_OK;
    status = waited != WEFT_OK ? waited : status;
    for (int i = 0; i < count && status == WEFT_OK; i++)
        if (fetched[i])
            status = finish_output(fetched[i], arena, &outputs[i].tensor);
    for (int i = 0; i < count && status != WEFT_OK; i++) {
        weft_buffer_destroy(outputs[i].buffer);
        outputs[i].buffer = NULL;
    }
    return status;
}
