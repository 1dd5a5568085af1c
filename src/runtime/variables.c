/* The buffers of a model's variables, which are made when they are first needed. */
#include <stdlib.h>

#include "compile/pieces.h"
#include "runtime/storage.h"

static wf_storage storage_of(const wf_variable *variable) {
    return (wf_storage){variable->info.name, variable->info.dtype, variable->pieces,
                        variable->piece_count};
}

static weft_status allocate(weft_model *model, wf_variable *variable) {
    const weft_variable *info = &variable->info;
    if (!model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the model has no device", info->name);
    wf_cut cut = wf_cut_tensor(&info->shape, info->dtype, model->device->target.max_binding_bytes);
    if (!variable->pieces)
        variable->pieces = WF_NEW(&model->arena, wf_range, cut.count);
    if (!variable->pieces)
        return wf_fail_memory();
    for (int i = 0; i < cut.count; i++) {
        wf_range *piece = &variable->pieces[i];
        int64_t count = wf_piece_start(&cut, i + 1) - wf_piece_start(&cut, i);
        piece->size = (uint64_t)wf_encoded_bytes(info->dtype, variable->encoding, count);
        WF_TRY(weft_buffer_create(model->device, piece->size, &piece->buffer));
        variable->piece_count++;
    }
    return WEFT_OK;
}

static weft_status write_first_values(const weft_model *model, const wf_variable *variable) {
    size_t size = wf_host_bytes(&variable->info);
    if (size == 0)
        return WEFT_OK;
    void *values = malloc(size);
    if (!values)
        return wf_fail_memory();
    wf_variable_first_values(model, variable, values);
    wf_storage storage = storage_of(variable);
    weft_status status = wf_storage_write(&storage, values, size);
    free(values);
    return status;
}

weft_status wf_variable_realize(weft_model *model, wf_variable *variable) {
    if (variable->piece_count > 0)
        return WEFT_OK;
    weft_status status = allocate(model, variable);
    /* A new buffer holds zeros. */
    if (status == WEFT_OK && variable->init.kind != WEFT_INIT_DEFAULT)
        status = write_first_values(model, variable);
    if (status != WEFT_OK)
        wf_variable_release(variable);
    return status;
}

weft_status wf_variables_reset(weft_model *model, weft_role role) {
    for (int i = 0; i < model->variables.count; i++) {
        const wf_variable *variable = model->variables.items[i];
        if (variable->info.role == role && variable->piece_count > 0)
            WF_TRY(write_first_values(model, variable));
    }
    return WEFT_OK;
}

weft_status weft_model_reset(weft_model *model) {
    WF_REQUIRE(model);
    WF_TRY(wf_variables_reset(model, WEFT_ROLE_PARAMETER));
    return wf_variables_reset(model, WEFT_ROLE_STATE);
}

static weft_status find(const weft_model *model, const char *name, wf_variable **variable) {
    *variable = wf_model_find(model, name);
    if (!*variable)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the model has no variable named \"%s\"", name);
    return WEFT_OK;
}

weft_status weft_model_write(weft_model *model, const char *name, const void *data, size_t size) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find(model, name, &variable));
    if (variable->info.role == WEFT_ROLE_FROZEN)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: is frozen, so it cannot be written", name);
    /* First values that would be overwritten at once are not worked out. */
    bool is_new = variable->piece_count == 0;
    weft_status status = is_new ? allocate(model, variable) : WEFT_OK;
    wf_storage storage = storage_of(variable);
    if (status == WEFT_OK)
        status = wf_storage_write(&storage, data, size);
    if (status != WEFT_OK && is_new)
        wf_variable_release(variable);
    return status;
}

weft_status weft_model_read(weft_model *model, const char *name, void *data, size_t size) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find(model, name, &variable));
    WF_TRY(wf_variable_realize(model, variable));
    wf_storage storage = storage_of(variable);
    return wf_storage_read(&storage, data, size);
}
