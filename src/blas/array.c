#include "blas/array.h"

#include <stdlib.h>

#include "base/size.h"

static int64_t triangular_number(int64_t i) {
    return i * (i + 1) / 2;
}

static int64_t minor_size(const wf_array *array) {
    return array->size[1 - array->major];
}

wf_array wf_dense_array(int64_t rows, int64_t columns, int64_t leading) {
    return (wf_array){.size = {rows, columns},
                      .stride = {leading, 1},
                      .lowest = -rows,
                      .highest = columns,
                      .batches = 1};
}

wf_array wf_band_array(int64_t rows, int64_t columns, int64_t below, int64_t above,
                       int64_t leading) {
    wf_array array = wf_dense_array(rows, columns, leading - 1);
    array.offset = below;
    array.lowest = -wf_min(below, rows);
    array.highest = wf_min(above, columns);
    return array;
}

wf_array wf_packed_array(int64_t size, bool upper) {
    wf_array array = wf_triangle_of(wf_dense_array(size, size, upper ? size : 0), upper);
    array.bend[WF_ROWS] = upper ? -1 : 1;
    return array;
}

wf_array wf_vector_array(int64_t size, int64_t increment) {
    if (increment == 1)
        return wf_transposed(wf_dense_array(1, size, 0));
    wf_array array = wf_dense_array(size, 1, increment);
    if (increment < 0 && size > 0)
        array.offset = (size - 1) * -increment;
    return array;
}

wf_array wf_transposed(wf_array array) {
    wf_array result = array;
    for (int axis = 0; axis < 2; axis++) {
        result.size[axis] = array.size[1 - axis];
        result.stride[axis] = array.stride[1 - axis];
        result.bend[axis] = array.bend[1 - axis];
    }
    result.lowest = -array.highest;
    result.highest = -array.lowest;
    result.diagonal = -array.diagonal;
    result.major = 1 - array.major;
    return result;
}

wf_array wf_conjugated(wf_array array) {
    array.conjugated = !array.conjugated;
    return array;
}

wf_array wf_mirrored(wf_array array, bool hermitian) {
    return wf_transposed(hermitian ? wf_conjugated(array) : array);
}

wf_array wf_triangle_of(wf_array array, bool upper) {
    *(upper ? &array.lowest : &array.highest) = 0;
    return array;
}

wf_array wf_off_diagonal(wf_array triangle) {
    if (triangle.lowest == 0)
        triangle.lowest = 1;
    else
        triangle.highest = -1;
    return triangle;
}

wf_array wf_block_of(wf_array array, wf_span rows, wf_span columns) {
    const wf_span spans[] = {rows, columns};
    array.offset = wf_address_of(&array, rows.begin, columns.begin);
    for (int axis = 0; axis < 2; axis++) {
        array.size[axis] = spans[axis].end - spans[axis].begin;
        array.stride[axis] += array.bend[axis] * spans[axis].begin;
    }
    array.lowest = wf_max(array.lowest + rows.begin - columns.begin, -array.size[WF_ROWS]);
    array.highest = wf_min(array.highest + rows.begin - columns.begin, array.size[WF_COLUMNS]);
    array.diagonal += rows.begin - columns.begin;
    if (rows.begin != columns.begin && wf_is_dense(&array))
        array.structure = WF_GENERAL;
    return array;
}

wf_array wf_slice_of(wf_array array, int axis, wf_span span) {
    wf_span whole = {0, array.size[1 - axis]};
    return axis == WF_ROWS ? wf_block_of(array, span, whole) : wf_block_of(array, whole, span);
}

wf_array wf_compacted(wf_array array, int64_t alignment) {
    if (array.major == WF_COLUMNS)
        return wf_transposed(wf_compacted(wf_transposed(array), alignment));
    int64_t columns = array.size[WF_COLUMNS];
    int64_t diagonals = array.highest - array.lowest + 1;
    array.buffer = NULL;
    array.offset = 0;
    if (array.bend[WF_ROWS] != 0)
        return array;
    if (diagonals < columns) {
        array.offset = -array.lowest;
        array.stride[WF_ROWS] = diagonals - 1;
    } else {
        array.stride[WF_ROWS] = columns < alignment ? columns : wf_round_up(columns, alignment);
    }
    if (array.batch_stride != 0)
        array.batch_stride = array.size[WF_ROWS] * array.stride[WF_ROWS];
    /* One column with no gaps is a single line. */
    if (columns == 1 && wf_is_dense(&array))
        array.major = WF_COLUMNS;
    return array;
}

int64_t wf_address_of(const wf_array *array, int64_t row, int64_t column) {
    return array->offset + row * array->stride[WF_ROWS] + column * array->stride[WF_COLUMNS] +
           array->bend[WF_ROWS] * triangular_number(row) +
           array->bend[WF_COLUMNS] * triangular_number(column);
}

bool wf_is_dense(const wf_array *array) {
    return array->lowest <= 1 - array->size[WF_ROWS] &&
           array->highest >= array->size[WF_COLUMNS] - 1;
}

bool wf_is_empty(const wf_array *array) {
    wf_span lines = wf_lines_of(array);
    return array->batches == 0 || minor_size(array) == 0 || lines.begin >= lines.end ||
           array->lowest > array->highest;
}

/* The diagonals, as the minor index less the major one. */
static wf_span diagonals_of(const wf_array *array) {
    return array->major == WF_ROWS ? (wf_span){array->lowest, array->highest + 1}
                                   : (wf_span){-array->highest, 1 - array->lowest};
}

wf_span wf_lines_of(const wf_array *array) {
    wf_span diagonals = diagonals_of(array);
    return (wf_span){wf_max(0, 1 - diagonals.end),
                     wf_min(array->size[array->major], minor_size(array) - diagonals.begin)};
}

wf_span wf_line_of(const wf_array *array, int64_t line) {
    wf_span diagonals = diagonals_of(array);
    int64_t start =
        array->major == WF_ROWS ? wf_address_of(array, line, 0) : wf_address_of(array, 0, line);
    return (wf_span){start + wf_max(0, line + diagonals.begin),
                     start + wf_min(minor_size(array), line + diagonals.end)};
}

wf_span wf_extent_of(const wf_array *array) {
    if (wf_is_empty(array))
        return (wf_span){0};
    wf_span lines = wf_lines_of(array);
    wf_span first = wf_line_of(array, lines.begin);
    wf_span last = wf_line_of(array, lines.end - 1);
    return (wf_span){wf_min(first.begin, last.begin),
                     wf_max(first.end, last.end) + (array->batches - 1) * array->batch_stride};
}

bool wf_is_aligned(const wf_array *array, int width) {
    int major = array->major;
    return wf_is_dense(array) && array->structure == WF_GENERAL && array->bend[major] == 0 &&
           array->offset % width == 0 && minor_size(array) % width == 0 &&
           (array->size[major] == 1 || array->stride[major] % width == 0) &&
           array->batch_stride % width == 0;
}

bool wf_share_buffer(const wf_array *a, const wf_array *b) {
    return a->buffer && b->buffer && a->buffer->handle == b->buffer->handle;
}

/* The lines of all matrices of a batch, in the order of their addresses. */
typedef struct walk {
    const wf_array *array;
    wf_span lines;
    int64_t done, count;
} walk;

static bool batches_interleave(const wf_array *array) {
    wf_array one = *array;
    one.batches = 1;
    wf_span extent = wf_extent_of(&one);
    return array->batches > 1 && array->batch_stride < extent.end - extent.begin;
}

static walk begin_walk(const wf_array *array) {
    wf_span lines = wf_lines_of(array);
    return (walk){array, lines, 0,
                  (lines.end - lines.begin) * (array->batch_stride != 0 ? array->batches : 1)};
}

static wf_span bytes_at(const walk *self) {
    const wf_array *array = self->array;
    int64_t count = self->lines.end - self->lines.begin;
    int64_t index = self->done % count;
    bool backward = array->stride[array->major] < 0;
    wf_span line = wf_line_of(array, self->lines.begin + (backward ? count - 1 - index : index));
    int64_t shift = self->done / count * array->batch_stride;
    return (wf_span){(line.begin + shift) * array->element_bytes,
                     (line.end + shift) * array->element_bytes};
}

bool wf_overlap(const wf_array *a, const wf_array *b) {
    wf_span of_a = wf_extent_of(a);
    wf_span of_b = wf_extent_of(b);
    if (!wf_share_buffer(a, b) || of_a.end * a->element_bytes <= of_b.begin * b->element_bytes ||
        of_b.end * b->element_bytes <= of_a.begin * a->element_bytes)
        return false;
    if ((a->batch_stride != 0 && batches_interleave(a)) ||
        (b->batch_stride != 0 && batches_interleave(b)))
        return true;
    walk left = begin_walk(a);
    walk right = begin_walk(b);
    while (left.done < left.count && right.done < right.count) {
        wf_span here = bytes_at(&left);
        wf_span there = bytes_at(&right);
        if (here.end <= there.begin)
            left.done++;
        else if (there.end <= here.begin)
            right.done++;
        else
            return true;
    }
    return false;
}

/* Matrices that interleave are apart if they lie side by side within the leading dimension. */
bool wf_batches_overlap(const wf_array *array) {
    int64_t width = minor_size(array);
    return batches_interleave(array) &&
           (array->batch_stride < width || (array->batches - 1) * array->batch_stride + width >
                                               llabs(array->stride[array->major]));
}
