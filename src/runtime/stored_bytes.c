#include "runtime/stored_bytes.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/threads.h"

enum {
    WORD = 4,                /* devices move whole words */
    SHARE_VALUES = 1 << 16,  /* that one thread converts at a time */
    COPIED_VALUES = 1 << 22, /* that the host holds at once */
};

wf_cut wf_variable_cut(const weft_model *model, const wf_variable *variable) {
    return wf_cut_tensor(&variable->info.shape, variable->info.dtype,
                         model->device->target.max_binding_bytes);
}

/* Moves bytes that lie in one word. */
static weft_status move_in_word(wf_range range, char *bytes, bool writes) {
    char word[WORD];
    uint64_t start = range.offset / WORD * WORD;
    char *place = word + range.offset % WORD;
    WF_TRY(weft_buffer_read(range.buffer, start, word, WORD));
    memcpy(writes ? place : bytes, writes ? bytes : place, (size_t)range.size);
    return writes ? weft_buffer_write(range.buffer, start, word, WORD) : WEFT_OK;
}

static weft_status move_range(wf_range range, char *bytes, bool writes) {
    while (range.size > 0) {
        wf_range part = range;
        if (range.offset % WORD != 0 || range.size < WORD) {
            part.size = (uint64_t)wf_min((int64_t)range.size, WORD - (int)(range.offset % WORD));
            WF_TRY(move_in_word(part, bytes, writes));
        } else {
            part.size -= part.size % WORD;
            WF_TRY(writes ? weft_buffer_write(part.buffer, part.offset, bytes, (size_t)part.size)
                          : weft_buffer_read(part.buffer, part.offset, bytes, (size_t)part.size));
        }
        range.offset += part.size;
        range.size -= part.size;
        bytes += part.size;
    }
    return WEFT_OK;
}

static weft_status move_bytes(const weft_model *model, const wf_variable *variable, int64_t offset,
                              char *bytes, int64_t size, bool writes) {
    wf_cut cut = wf_variable_cut(model, variable);
    for (int i = 0; i < cut.count; i++) {
        int64_t start = weft_storage_bytes(variable->info.storage, wf_piece_start(&cut, i));
        int64_t end = weft_storage_bytes(variable->info.storage, wf_piece_start(&cut, i + 1));
        int64_t from = wf_max(start, offset), to = wf_min(end, offset + size);
        if (from >= to)
            continue;
        const wf_range *piece = &variable->pieces[i];
        wf_range range = {piece->buffer, piece->offset + (uint64_t)(from - start),
                          (uint64_t)(to - from)};
        WF_TRY(move_range(range, bytes + (from - offset), writes));
    }
    return WEFT_OK;
}

weft_status wf_write_stored(const weft_model *model, const wf_variable *variable, uint64_t offset,
                            const void *data, size_t size) {
    return move_bytes(model, variable, (int64_t)offset, (char *)data, (int64_t)size, true);
}

weft_status wf_read_stored(const weft_model *model, const wf_variable *variable, uint64_t offset,
                           void *data, size_t size) {
    return move_bytes(model, variable, (int64_t)offset, data, (int64_t)size, false);
}

typedef struct conversion {
    weft_storage_type type;
    float *values;
    char *blocks;
    int64_t count;
    bool encodes;
} conversion;

static void convert_share(void *argument, int index) {
    const conversion *all = argument;
    int64_t first = (int64_t)index * SHARE_VALUES, count = wf_min(SHARE_VALUES, all->count - first);
    char *blocks = all->blocks + weft_storage_bytes(all->type, first);
    if (all->encodes)
        wf_storage_types[all->type].encode(all->values + first, blocks, count);
    else
        wf_storage_types[all->type].decode(blocks, all->values + first, count);
}

static weft_status move_values(const weft_model *model, const wf_variable *variable, int64_t first,
                               float *values, int64_t count, bool writes) {
    weft_storage_type type = variable->info.storage;
    int64_t offset = weft_storage_bytes(type, first), size = weft_storage_bytes(type, count);
    if (type == WEFT_STORAGE_PLAIN || count == 0)
        return move_bytes(model, variable, offset, (char *)values, size, writes);
    conversion all = {type, values, malloc((size_t)size), count, writes};
    if (!all.blocks)
        return wf_fail_memory();
    int shares = (int)wf_ceil_div(count, SHARE_VALUES);
    if (writes)
        wf_side_by_side(convert_share, &all, shares, WF_MOST_THREADS);
    weft_status status = move_bytes(model, variable, offset, all.blocks, size, writes);
    if (!writes && status == WEFT_OK)
        wf_side_by_side(convert_share, &all, shares, WF_MOST_THREADS);
    free(all.blocks);
    return status;
}

weft_status wf_write_values(const weft_model *model, const wf_variable *variable, int64_t first,
                            const float *values, int64_t count) {
    return move_values(model, variable, first, (float *)values, count, true);
}

weft_status wf_read_values(const weft_model *model, const wf_variable *variable, int64_t first,
                           float *values, int64_t count) {
    return move_values(model, variable, first, values, count, false);
}

weft_status wf_copy_values(const weft_model *model, const wf_variable *to,
                           const wf_variable *from) {
    int64_t total = weft_shape_count(from->info.shape);
    float *values = malloc((size_t)wf_max(wf_min(total, COPIED_VALUES), 1) * sizeof *values);
    weft_status status = values ? WEFT_OK : wf_fail_memory();
    for (int64_t first = 0; first < total && status == WEFT_OK; first += COPIED_VALUES) {
        int64_t count = wf_min(COPIED_VALUES, total - first);
        status = wf_read_values(model, from, first, values, count);
        if (status == WEFT_OK)
            status = wf_write_values(model, to, first, values, count);
    }
    free(values);
    return status;
}
