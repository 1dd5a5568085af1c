#include "runtime/storage.h"

#include <stdlib.h>

#include "base/size.h"
#include "graph/shape.h"

static size_t count_of(const wf_storage *storage, int piece) {
    return (size_t)(storage->pieces[piece].size / (uint64_t)wf_dtype_device_size(storage->dtype));
}

static weft_status check_size(const wf_storage *storage, const void *data, size_t size) {
    size_t count = 0;
    for (int i = 0; i < storage->count; i++)
        count += count_of(storage, i);
    if (size != count * weft_dtype_size(storage->dtype))
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: has %zu %s elements, which are %zu bytes, not %zu",
                       storage->name, count, weft_dtype_name(storage->dtype),
                       count * weft_dtype_size(storage->dtype), size);
    if (!data && size > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: data is NULL", storage->name);
    return WEFT_OK;
}

typedef enum direction {
    WRITE,
    FETCH
} direction;

/* `bytes` are laid out as on the device. */
static weft_status transfer(const wf_storage *storage, direction way, char *bytes) {
    for (int i = 0; i < storage->count; i++) {
        const wf_range *piece = &storage->pieces[i];
        if (piece->size == 0)
            continue;
        size_t size = (size_t)piece->size;
        weft_status status = way == WRITE
                                 ? weft_buffer_write(piece->buffer, piece->offset, bytes, size)
                                 : weft_buffer_fetch(piece->buffer, piece->offset, bytes, size);
        WF_TRY(status);
        bytes += size;
    }
    return WEFT_OK;
}

weft_status wf_storage_write(const wf_storage *storage, const void *data, size_t size) {
    WF_TRY(check_size(storage, data, size));
    if (storage->dtype != WEFT_BOOL || size == 0)
        return transfer(storage, WRITE, (char *)data);
    uint32_t *words = calloc(size, sizeof *words);
    if (!words)
        return wf_fail_memory();
    for (size_t i = 0; i < size; i++)
        words[i] = ((const uint8_t *)data)[i] != 0;
    weft_status status = transfer(storage, WRITE, (char *)words);
    free(words);
    return status;
}

weft_status wf_storage_fetch(const wf_storage *storage, void *data, size_t size) {
    WF_TRY(check_size(storage, data, size));
    if (storage->dtype == WEFT_BOOL)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s: a bool can be read but not fetched",
                       storage->name);
    return transfer(storage, FETCH, data);
}

static weft_status fetch_and_wait(const wf_storage *storage, void *bytes) {
    WF_TRY(transfer(storage, FETCH, bytes));
    return weft_device_wait(storage->pieces[0].buffer->device);
}

weft_status wf_storage_read(const wf_storage *storage, void *data, size_t size) {
    WF_TRY(check_size(storage, data, size));
    if (storage->dtype != WEFT_BOOL || size == 0)
        return fetch_and_wait(storage, data);
    uint32_t *words = calloc(size, sizeof *words);
    if (!words)
        return wf_fail_memory();
    weft_status status = fetch_and_wait(storage, words);
    for (size_t i = 0; i < size && status == WEFT_OK; i++)
        ((uint8_t *)data)[i] = words[i] != 0;
    free(words);
    return status;
}

weft_status wf_storage_copy(const wf_storage *to, const wf_storage *from) {
    wf_range room = {0}, rest = {0};
    for (int filled = 0, read = 0;;) {
        while (room.size == 0 && filled < to->count)
            room = to->pieces[filled++];
        while (rest.size == 0 && read < from->count)
            rest = from->pieces[read++];
        const uint64_t size = (uint64_t)wf_min((int64_t)room.size, (int64_t)rest.size);
        if (size == 0)
            return WEFT_OK;
        WF_TRY(weft_buffer_copy(room.buffer, room.offset, rest.buffer, rest.offset, size));
        room = (wf_range){room.buffer, room.offset + size, room.size - size};
        rest = (wf_range){rest.buffer, rest.offset + size, rest.size - size};
    }
}

weft_status wf_storage_front(const wf_storage *whole, int64_t count, wf_arena *arena,
                             wf_storage *front) {
    wf_range *pieces = wf_arena_copy(arena, whole->pieces, (size_t)whole->count * sizeof *pieces);
    if (!pieces)
        return wf_fail_memory();
    *front = (wf_storage){whole->name, whole->dtype, pieces, whole->count};
    int64_t bytes = count * wf_dtype_device_size(whole->dtype);
    for (int i = 0; i < whole->count; i++) {
        pieces[i].size = (uint64_t)wf_min((int64_t)pieces[i].size, bytes);
        bytes -= (int64_t)pieces[i].size;
    }
    return WEFT_OK;
}
