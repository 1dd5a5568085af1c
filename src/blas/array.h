/* One description for every operand of BLAS: dense, banded or packed, a matrix or a vector.
 *
 * Element (row, column) is at
 *
 *   offset + the sum over both axes of stride * i + bend * i * (i + 1) / 2
 *
 * and exists if lowest <= column - row <= highest. Band storage is a stride one short of the
 * leading dimension, and packed storage is a bend. Transposes and blocks have the same form, so
 * layouts, sides and triangles are settled here and no kernel knows them. */
#ifndef WF_BLAS_ARRAY_H
#define WF_BLAS_ARRAY_H

#include "device/device.h"
#include "weft/storage.h"

enum {
    WF_ROWS,
    WF_COLUMNS
};

/* What the elements that do not exist stand for. */
typedef enum wf_structure {
    WF_GENERAL,   /* zeros */
    WF_SYMMETRIC, /* their mirror images */
    WF_TRIANGULAR,
    WF_UNIT_TRIANGULAR /* and the diagonal is taken for ones */
} wf_structure;

/* A vector is one column. */
typedef struct wf_array {
    const char *name;
    weft_buffer *buffer;
    int element_bytes;
    bool is_complex;
    int64_t offset;
    int64_t size[2], stride[2], bend[2];
    int64_t lowest, highest;
    int64_t batches, batch_stride;
    int major; /* the axis that counts lines; the elements of a line are neighbours */
    wf_structure structure;
    bool conjugated; /* its elements stand for their conjugates */
    /* Mirror images are conjugates, and the elements where column - row is `diagonal` are real. */
    bool hermitian;
    int64_t diagonal;
    weft_storage_type storage; /* f16 or bf16, for elements of two bytes */
} wf_array;

/* From `begin` to before `end`. */
typedef struct wf_span {
    int64_t begin, end;
} wf_span;

/* Row-major arrays at offset 0, with no buffer yet. */
wf_array wf_dense_array(int64_t rows, int64_t columns, int64_t leading);
wf_array wf_band_array(int64_t rows, int64_t columns, int64_t below, int64_t above,
                       int64_t leading);
wf_array wf_packed_array(int64_t size, bool upper);
wf_array wf_vector_array(int64_t size, int64_t increment);

wf_array wf_transposed(wf_array array);
wf_array wf_conjugated(wf_array array);

/* What the other triangle of a symmetric or Hermitian matrix would hold. */
wf_array wf_mirrored(wf_array array, bool hermitian);

wf_array wf_triangle_of(wf_array array, bool upper);
wf_array wf_off_diagonal(wf_array triangle);
wf_array wf_block_of(wf_array array, wf_span rows, wf_span columns);

/* A block that is whole along the other axis. */
wf_array wf_slice_of(wf_array array, int axis, wf_span span);

/* The same elements from offset 0 with few gaps, and with no buffer. The lines of a dense matrix
 * start at multiples of `alignment`. */
wf_array wf_compacted(wf_array array, int64_t alignment);

int64_t wf_address_of(const wf_array *array, int64_t row, int64_t column);

/* Whether every element exists, and whether none does. */
bool wf_is_dense(const wf_array *array);
bool wf_is_empty(const wf_array *array);

/* The lines that have elements, and the addresses of one of them in the first of the batch. */
wf_span wf_lines_of(const wf_array *array);
wf_span wf_line_of(const wf_array *array, int64_t line);

/* The addresses from the lowest element to the highest. */
wf_span wf_extent_of(const wf_array *array);

/* Whether it can be read in vectors along its lines, with nothing left over. */
bool wf_is_aligned(const wf_array *array, int width);

bool wf_share_buffer(const wf_array *a, const wf_array *b);

/* Whether two arrays have a byte in common, and whether two matrices of a batch have. For batches
 * that interleave, both may say so when they have not. */
bool wf_overlap(const wf_array *a, const wf_array *b);
bool wf_batches_overlap(const wf_array *array);

#endif
