/* Copies parts of operands into the dense rows of f32 that tiles read. */
#include "cpu/math/decoders.h"
#include "cpu/math/parts.h"
#include "storage/types.h"

/* Swaps one bit of each element's row with that bit of its lane. To do so for every bit is to
 * transpose. */
#define UPPER(bit, lane) ((lane) & (bit) ? WF_LANES + (lane) - (bit) : (lane))
#define LOWER(bit, lane) ((lane) & (bit) ? WF_LANES + (lane) : (lane) + (bit))
#define SWAP_BIT(rows, bit)                                                                        \
    WF_UNROLLED (i, WF_LANES) {                                                                    \
        if (i & (bit))                                                                             \
            continue;                                                                              \
        wf_floats upper = (rows)[i], lower = (rows)[i | (bit)];                                    \
        (rows)[i] = WF_SHUFFLE(upper, lower, UPPER, bit);                                          \
        (rows)[i | (bit)] = WF_SHUFFLE(upper, lower, LOWER, bit);                                  \
    }

/* Of at most WF_LANES rows and columns, whose columns are dense. */
WF_INLINE void transpose_square(const float *from, int64_t column_stride, int64_t rows,
                                int64_t columns, float *to, int64_t stride) {
    wf_floats square[WF_LANES];
    WF_UNROLLED (i, WF_LANES) {
        __builtin_prefetch(from + (i + WF_LINE) * column_stride);
        square[i] = i < columns ? wf_load_first(from + i * column_stride, rows) : wf_splat(0);
    }
    SWAP_BIT(square, 1)
    SWAP_BIT(square, 2)
#if WF_LANES > 4
    SWAP_BIT(square, 4)
#endif
#if WF_LANES > 8
    SWAP_BIT(square, 8)
#endif
    WF_UNROLLED (i, WF_LANES) {
        if (i < rows)
            wf_store_floats(to + i * stride, square[i]);
    }
}

static void copy_columns(wf_strided from, int64_t rows, int64_t columns, float *to,
                         int64_t stride) {
    for (int64_t j = 0; j < columns; j += WF_LANES)
        for (int64_t i = 0; i < rows; i += WF_LANES) {
            const float *corner = from.data + j * from.column_stride + i;
            float *place = to + i * stride + j;
            if (rows - i >= WF_LANES && columns - j >= WF_LANES)
                transpose_square(corner, from.column_stride, WF_LANES, WF_LANES, place, stride);
            else
                transpose_square(corner, from.column_stride, rows - i, columns - j, place, stride);
        }
}

static void copy_rows(wf_strided from, int64_t rows, int64_t columns, float *to, int64_t stride) {
    for (int64_t i = 0; i < rows; i++, to += stride) {
        const float *row = from.data + i * from.row_stride;
        for (int64_t j = 0; j < columns; j += WF_LANES)
            wf_store_floats(to + j, wf_load_first(row + j, columns - j));
    }
}

void wf_copy_rectangle(wf_strided from, int64_t rows, int64_t columns, float *to, int64_t stride) {
    if (from.column_stride == 1)
        copy_rows(from, rows, columns, to, stride);
    else if (from.row_stride == 1)
        copy_columns(from, rows, columns, to, stride);
    else
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < wf_round_up(columns, WF_LANES); j++)
                to[i * stride + j] =
                    j < columns ? from.data[i * from.row_stride + j * from.column_stride] : 0;
}

/* ---- Other storage types ---- */

WF_INLINE void decode_blocks(weft_storage_type type, int64_t groups, int64_t bytes,
                             const uint8_t *restrict block, int64_t count, int64_t ahead,
                             float *restrict values) {
    for (; count >= groups * WF_GROUP;
         count -= groups * WF_GROUP, block += bytes, values += groups * WF_GROUP) {
        wf_opened_block opened;
        __builtin_prefetch(block + ahead);
        wf_open_stored_block(type, block, &opened);
        WF_UNROLL for (int64_t i = 0; i < groups * WF_GROUP; i += WF_LANES) {
            wf_store_floats(values + i, wf_decode_vector(type, block, &opened, i));
        }
    }
    if (count > 0) /* the last few floats */
        wf_storage_types[type].decode(block, values, count);
}

/* `count` is whole blocks. What lies `ahead` bytes further on is prefetched. */
static void decode_whole(weft_storage_type type, const uint8_t *from, int64_t count, int64_t ahead,
                         float *values) {
    switch (type) {
#define DECODE(type, groups, bytes)                                                                \
    case type:                                                                                     \
        decode_blocks(type, groups, bytes, from, count, ahead, values);                            \
        break;
        WF_EACH_VECTOR_DECODER(DECODE)
    default:
        wf_storage_types[type].decode(from, values, count);
    }
}

/* For a row that has gaps, or that starts or ends inside a block. */
static void decode_any_row(const wf_stored_rows *x, int64_t place, float *values) {
    const wf_storage_traits *type = &wf_storage_types[x->storage];
    const int64_t size = type->block_values;
    for (int64_t done = 0, count; done < x->columns;
         done += count, place += count * x->column_stride) {
        float whole[WF_DEPTH];
        decode_whole(x->storage, (const uint8_t *)x->data + place / size * type->block_bytes, size,
                     0, whole);
        count = x->column_stride == 1 ? wf_min(size - place % size, x->columns - done) : 1;
        memcpy(values + done, whole + place % size, (size_t)count * sizeof(float));
    }
}

void wf_decode_rows(const wf_stored_rows *x, float *to, int64_t stride) {
    const wf_storage_traits *type = &wf_storage_types[x->storage];
    const int64_t size = type->block_values; /* a power of two */
    if (x->column_stride != 1 || ((x->first | x->row_stride | x->columns) & (size - 1)) != 0) {
        for (int64_t i = 0; i < x->rows; i++)
            decode_any_row(x, x->first + i * x->row_stride, to + i * stride);
        return;
    }
    const uint8_t *start = (const uint8_t *)x->data + x->first / size * type->block_bytes;
    const int64_t step = x->row_stride / size * type->block_bytes;
    for (int64_t i = 0; i < x->rows; i++)
        decode_whole(x->storage, start + i * step, x->columns, WF_LINE * step, to + i * stride);
}

void wf_read_matrix(const void *source, wf_rectangle part, float *to, int64_t stride) {
    const wf_matrices *x = source;
    if (x->storage == WEFT_STORAGE_PLAIN) {
        wf_copy_rectangle(wf_in_place(x, part.batch, part.row, part.column), part.rows,
                          part.columns, to, stride);
        return;
    }
    int64_t corner =
        wf_matrix_start(x, part.batch) + part.row * x->row_stride + part.column * x->column_stride;
    if (x->row_stride != 1) {
        for (int64_t i = 0; part.columns % WF_LANES != 0 && i < part.rows; i++)
            wf_store_floats(to + i * stride + part.columns / WF_LANES * WF_LANES, wf_splat(0));
        wf_decode_rows(&(wf_stored_rows){x->storage, x->data, corner, x->row_stride,
                                         x->column_stride, part.rows, part.columns},
                       to, stride);
        return;
    }
    _Alignas(WF_CACHE_LINE) float decoded[WF_LANES * WF_DEPTH];
    for (int64_t j = 0; j < part.columns; j += WF_LANES) {
        int64_t count = wf_min(part.columns - j, WF_LANES);
        wf_decode_rows(&(wf_stored_rows){x->storage, x->data, corner + j * x->column_stride,
                                         x->column_stride, 1, count, part.rows},
                       decoded, part.rows);
        copy_columns((wf_strided){decoded, 1, part.rows}, part.rows, count, to + j, stride);
    }
}
