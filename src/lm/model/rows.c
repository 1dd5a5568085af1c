#include "lm/model/rows.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "device/threads.h"
#include "graph/shape.h"
#include "storage/types.h"

/* From here on a number rounds to infinity in f16, which the blocks' scales are too. */
#define F16_OVERFLOW 65520.0f

enum {
    SEGMENT_VALUES = 2048, /* whole blocks of every type */
    TASK_VALUES = 1 << 16,
    PIECE_VALUES = 1 << 23
};

wf_rows wf_rows_shaped(const char *name, weft_shape shape) {
    int64_t width = shape.rank > 1 ? shape.dims[shape.rank - 1] : 1;
    return (wf_rows){name, weft_shape_count(shape) / width, width};
}

weft_status wf_rows_take(wf_rows *rows, const weft_stored_tensor *tensor, weft_shape shape) {
    if (!wf_shape_equal(&tensor->shape, &shape))
        return wf_fail(WEFT_ERROR_SHAPE, "\"%s\" is %s, and the config makes it %s", tensor->name,
                       wf_shape_text(&tensor->shape).text, wf_shape_text(&shape).text);
    /* Integers would be quantized weights, which mean nothing without their scales. */
    if (!wf_storage_named(tensor->dtype, &rows->type) ||
        weft_storage_bytes(rows->type, rows->width) < 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "\"%s\" is %s, a type that Weft cannot load",
                       tensor->name, tensor->dtype);
    rows->data = tensor->data;
    return WEFT_OK;
}

static size_t bytes_of(weft_storage_type type, int64_t values) {
    return (size_t)weft_storage_bytes(type, values);
}

/* Whole heads, so that a piece can be reordered by itself. */
static int64_t rows_per_piece(const wf_rows *rows) {
    return wf_round_up(wf_ceil_div(PIECE_VALUES, rows->width), wf_max(rows->pairing.head_width, 1));
}

/* ---- Conversion ---- */

void wf_add_changes(wf_row_changes changes, int64_t row, int64_t column, int64_t count,
                    float *values) {
    for (int k = 0; k < changes.count; k++) {
        const wf_row_change *change = &changes.items[k];
        if (row < change->first || row >= change->first + change->count)
            continue;
        for (int64_t r = 0; r < change->rank; r++) {
            float factor = change->b[(row - change->first) * change->rank + r];
            const float *a = change->a + r * change->width + column;
            for (int64_t i = 0; i < count; i++)
                values[i] += factor * a[i];
        }
    }
}

typedef struct piece {
    const wf_rows *from;
    weft_storage_type type;
    int64_t first, count, rows_per_task;
    char *bytes;
    atomic_bool overflowed;
} piece;

static int64_t source_row(wf_pairing pairing, int64_t row) {
    int64_t feature = pairing.head_width > 0 ? row % pairing.head_width : 0;
    if (feature >= pairing.turned)
        return row;
    int64_t half = pairing.turned / 2;
    return row - feature +
           (pairing.to_neighbours ? feature % 2 * half + feature / 2
                                  : feature % half * 2 + feature / half);
}

static bool keeps_bytes(const wf_rows *from, weft_storage_type type) {
    return from->type == type && from->shift == 0 && from->changes.count == 0;
}

/* Some values of a row, as they are stored. Those of a transposed one are gathered in `room`. */
static const char *find_segment(const wf_rows *from, int64_t row, int64_t column, int64_t count,
                                char *room) {
    const char *data = from->data;
    if (!from->transposed)
        return data + bytes_of(from->type, row * from->width + column);
    size_t size = bytes_of(from->type, 1);
    for (int64_t i = 0; i < count; i++)
        memcpy(room + (size_t)i * size, data + (size_t)((column + i) * from->count + row) * size,
               size);
    return room;
}

static void convert_segment(piece *self, const char *stored, int64_t row, int64_t column,
                            int64_t count, char *converted) {
    float values[SEGMENT_VALUES];
    wf_storage_types[self->from->type].decode(stored, values, count);
    for (int64_t i = 0; i < count && self->from->shift != 0; i++)
        values[i] += self->from->shift;
    wf_add_changes(self->from->changes, self->from->first_row + row, column, count, values);
    if (self->type != WEFT_STORAGE_PLAIN && self->type != WEFT_STORAGE_BF16) {
        bool fits = true;
        for (int64_t i = 0; i < count; i++)
            fits &= fabsf(values[i]) < F16_OVERFLOW;
        if (!fits)
            self->overflowed = true;
    }
    wf_storage_types[self->type].encode(values, converted, count);
}

static void run_task(void *argument, int index) {
    piece *self = argument;
    const wf_rows *from = self->from;
    int64_t start = index * self->rows_per_task;
    for (int64_t row = start; row < wf_min(start + self->rows_per_task, self->count); row++) {
        int64_t source = source_row(from->pairing, self->first + row);
        for (int64_t column = 0; column < from->width; column += SEGMENT_VALUES) {
            char room[SEGMENT_VALUES * sizeof(float)];
            int64_t count = wf_min(SEGMENT_VALUES, from->width - column);
            const char *stored = find_segment(from, source, column, count, room);
            char *converted = self->bytes + bytes_of(self->type, row * from->width + column);
            if (keeps_bytes(from, self->type))
                memcpy(converted, stored, bytes_of(self->type, count));
            else
                convert_segment(self, stored, source, column, count, converted);
        }
    }
}

static weft_status convert_pieces(piece *self, weft_writer writer) {
    const wf_rows *from = self->from;
    for (; self->first < from->count; self->first += self->count) {
        self->count = wf_min(self->count, from->count - self->first);
        wf_side_by_side(run_task, self, (int)wf_ceil_div(self->count, self->rows_per_task),
                        wf_usable_cores());
        if (self->overflowed)
            return wf_fail(WEFT_ERROR_LIMIT,
                           "\"%s\" cannot become %s: it has a value that is not finite, or past "
                           "65504",
                           from->name, weft_storage_name(self->type));
        WF_TRY(writer.write(self->bytes, bytes_of(self->type, self->count * from->width),
                            writer.user));
    }
    return WEFT_OK;
}

weft_status wf_rows_convert(const wf_rows *rows, weft_storage_type type, weft_writer writer) {
    if (keeps_bytes(rows, type) && !rows->transposed && rows->pairing.head_width == 0)
        return writer.write(rows->data, bytes_of(type, rows->count * rows->width), writer.user);
    piece self = {rows, type, .count = wf_min(rows_per_piece(rows), rows->count),
                  .rows_per_task = wf_ceil_div(TASK_VALUES, rows->width)};
    self.bytes = malloc(bytes_of(type, self.count * rows->width));
    weft_status status = self.bytes ? convert_pieces(&self, writer) : wf_fail_memory();
    free(self.bytes);
    return status;
}

/* ---- Variables ---- */

typedef struct upload {
    weft_model *model;
    const char *name;
    uint64_t offset;
} upload;

static weft_status upload_piece(const void *bytes, size_t size, void *user) {
    upload *self = user;
    self->offset += size;
    return weft_model_write_stored(self->model, self->name, self->offset - size, bytes, size);
}

weft_status wf_rows_write(weft_model *model, const weft_variable *variable, const wf_rows *parts,
                          int count) {
    upload target = {model, variable->name};
    for (int i = 0; i < count; i++)
        WF_TRY(wf_rows_convert(&parts[i], variable->storage, (weft_writer){upload_piece, &target}));
    return WEFT_OK;
}

weft_status wf_rows_read(weft_model *model, const weft_variable *variable, int64_t first,
                         wf_rows rows, weft_storage_type type, weft_writer writer) {
    const int64_t end = first + rows.count, step = wf_min(rows_per_piece(&rows), rows.count);
    const size_t row_bytes = bytes_of(variable->storage, rows.width);
    void *stored = malloc((size_t)step * row_bytes);
    weft_status status = stored ? WEFT_OK : wf_fail_memory();
    rows.type = variable->storage;
    rows.data = stored;
    for (; first < end && status == WEFT_OK; first += step) {
        rows.first_row = first;
        rows.count = wf_min(step, end - first);
        status = weft_model_read_stored(model, variable->name, (uint64_t)first * row_bytes, stored,
                                        (size_t)rows.count * row_bytes);
        if (status == WEFT_OK)
            status = wf_rows_convert(&rows, type, writer);
    }
    free(stored);
    return status;
}
