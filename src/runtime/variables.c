/* The buffers of a model's variables, which are made when they are first needed. */
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/storage.h"
#include "runtime/stored_bytes.h"

static weft_status allocate(weft_model *model, wf_variable *variable) {
    const weft_variable *info = &variable->info;
    if (!model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the model has no device", info->name);
    wf_cut cut = wf_variable_cut(model, variable);
    if (weft_storage_bytes(info->storage, wf_piece_start(&cut, 1)) < 0)
        return wf_fail(WEFT_ERROR_LIMIT, "%s: a row of blocks is larger than one binding",
                       info->name);
    if (!variable->pieces)
        variable->pieces = WF_NEW(&model->arena, wf_range, cut.count);
    if (!variable->pieces)
        return wf_fail_memory();
    for (int i = 0; i < cut.count; i++) {
        wf_range *piece = &variable->pieces[i];
        int64_t count = wf_piece_start(&cut, i + 1) - wf_piece_start(&cut, i);
        piece->size = (uint64_t)wf_buffer_bytes(info->dtype, info->storage, count);
        weft_status status = weft_buffer_create(model->device, piece->size, &piece->buffer);
        if (status != WEFT_OK) {
            wf_variable_release(variable);
            return status;
        }
        variable->piece_count++;
    }
    return WEFT_OK;
}

static weft_status check_floats(const wf_variable *variable, const void *data, size_t size) {
    size_t wanted = wf_host_bytes(&variable->info);
    if (size != wanted)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: its f32 elements are %zu bytes, not %zu",
                       variable->info.name, wanted, size);
    return data || size == 0
               ? WEFT_OK
               : wf_fail(WEFT_ERROR_ARGUMENT, "%s: data is NULL", variable->info.name);
}

static weft_status write_whole(const weft_model *model, wf_variable *variable, const void *data,
                               size_t size) {
    variable->version++;
    if (variable->info.storage == WEFT_STORAGE_PLAIN) {
        wf_storage storage = wf_variable_storage(variable);
        return wf_storage_write(&storage, data, size);
    }
    WF_TRY(check_floats(variable, data, size));
    return wf_write_values(model, variable, 0, data, weft_shape_count(variable->info.shape));
}

static weft_status write_first_values(const weft_model *model, wf_variable *variable) {
    size_t size = wf_host_bytes(&variable->info);
    if (size == 0)
        return WEFT_OK;
    const weft_variable *info = &variable->info;
    if (info->storage != WEFT_STORAGE_PLAIN && info->storage == variable->init_storage) {
        variable->version++;
        return wf_write_stored(
            model, variable, 0, variable->init.data,
            (size_t)weft_storage_bytes(info->storage, weft_shape_count(info->shape)));
    }
    void *values = malloc(size);
    if (!values)
        return wf_fail_memory();
    wf_variable_first_values(model, variable, values);
    weft_status status = write_whole(model, variable, values, size);
    free(values);
    return status;
}

weft_status wf_variable_realize(weft_model *model, wf_variable *variable) {
    if (variable->piece_count > 0)
        return WEFT_OK;
    weft_status status = allocate(model, variable);
    /* A new buffer holds zeros, and so does a block of zero bytes. */
    if (status == WEFT_OK && variable->init.kind != WEFT_INIT_DEFAULT)
        status = write_first_values(model, variable);
    if (status != WEFT_OK)
        wf_variable_release(variable);
    return status;
}

weft_status wf_variables_check_budget(const weft_model *model) {
    uint64_t bytes = 0;
    for (int i = 0; i < model->variables.count; i++) {
        const weft_variable *info = &model->variables.items[i]->info;
        if (model->variables.items[i]->piece_count == 0)
            bytes += (uint64_t)wf_buffer_bytes(info->dtype, info->storage,
                                               weft_shape_count(info->shape));
    }
    return model->device ? wf_device_check_budget(model->device, bytes, "the model") : WEFT_OK;
}

weft_status wf_variable_convert(weft_model *model, wf_variable *to, wf_variable *from) {
    WF_TRY(wf_variable_realize(model, from));
    if (to->piece_count == 0)
        WF_TRY(allocate(model, to));
    to->version++;
    return wf_copy_values(model, to, from);
}

weft_status wf_variables_reset(weft_model *model, weft_role role) {
    for (int i = 0; i < model->variables.count; i++) {
        wf_variable *variable = model->variables.items[i];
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

static weft_status find_writable(const weft_model *model, const char *name,
                                 wf_variable **variable) {
    WF_TRY(find(model, name, variable));
    if ((*variable)->info.role == WEFT_ROLE_FROZEN)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: is frozen, so it cannot be written", name);
    return WEFT_OK;
}

weft_status weft_model_write(weft_model *model, const char *name, const void *data, size_t size) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find_writable(model, name, &variable));
    /* First values that would be overwritten at once are not worked out. */
    bool is_new = variable->piece_count == 0;
    if (is_new)
        WF_TRY(allocate(model, variable));
    weft_status status = write_whole(model, variable, data, size);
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
    if (variable->info.storage == WEFT_STORAGE_PLAIN) {
        wf_storage storage = wf_variable_storage(variable);
        return wf_storage_read(&storage, data, size);
    }
    WF_TRY(check_floats(variable, data, size));
    return wf_read_values(model, variable, 0, data, weft_shape_count(variable->info.shape));
}

/* ---- Storage types ---- */

static weft_status check_storage(const weft_variable *info, weft_storage_type type) {
    if ((unsigned)type >= WF_STORAGE_COUNT)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%d is not a weft_storage_type", (int)type);
    if (info->dtype != WEFT_F32)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: is %s, and only f32 has storage types", info->name,
                       weft_dtype_name(info->dtype));
    int64_t row = info->shape.rank > 0 ? info->shape.dims[info->shape.rank - 1] : 1;
    if (weft_storage_bytes(type, row) < 0)
        return wf_fail(
            WEFT_ERROR_SHAPE, "%s: its rows of %" PRId64 " values are not whole %s blocks of %d",
            info->name, row, weft_storage_name(type), wf_storage_types[type].block_values);
    return WEFT_OK;
}

weft_status weft_model_set_storage(weft_model *model, const char *name, weft_storage_type type) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find(model, name, &variable));
    if (variable->info.storage == type)
        return WEFT_OK;
    WF_TRY(check_storage(&variable->info, type));
    if (variable->users > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s: cannot become %s while a program reads it as %s; destroy that first",
                       name, weft_storage_name(type), weft_storage_name(variable->info.storage));
    wf_variable changed = *variable;
    changed.info.storage = type;
    if (variable->piece_count > 0) {
        changed.pieces = NULL;
        changed.piece_count = 0;
        weft_status status = wf_variable_convert(model, &changed, variable);
        wf_variable_release(status == WEFT_OK ? variable : &changed);
        WF_TRY(status);
    }
    *variable = changed;
    return WEFT_OK;
}

static weft_status check_bytes(const weft_variable *info, uint64_t offset, const void *data,
                               size_t size) {
    WF_TRY(check_storage(info, info->storage));
    uint64_t total = (uint64_t)weft_storage_bytes(info->storage, weft_shape_count(info->shape));
    if (offset > total || size > total - offset)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s: %zu bytes from %" PRIu64 " on reach past its %" PRIu64 " bytes of %s",
                       info->name, size, offset, total, weft_storage_name(info->storage));
    return data || size == 0 ? WEFT_OK
                             : wf_fail(WEFT_ERROR_ARGUMENT, "%s: data is NULL", info->name);
}

weft_status weft_model_write_stored(weft_model *model, const char *name, uint64_t offset,
                                    const void *data, size_t size) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find_writable(model, name, &variable));
    WF_TRY(check_bytes(&variable->info, offset, data, size));
    if (variable->piece_count == 0)
        WF_TRY(allocate(model, variable));
    variable->version++;
    return wf_write_stored(model, variable, offset, data, size);
}

weft_status weft_model_read_stored(weft_model *model, const char *name, uint64_t offset, void *data,
                                   size_t size) {
    WF_REQUIRE(model);
    WF_REQUIRE(name);
    wf_variable *variable;
    WF_TRY(find(model, name, &variable));
    WF_TRY(check_bytes(&variable->info, offset, data, size));
    WF_TRY(wf_variable_realize(model, variable));
    return wf_read_stored(model, variable, offset, data, size);
}
