/* Sorting and searching, and the anchors that go by indices. */
#include <string.h>

#include "cpu/kernel.h"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    WORD_BITS = 32,
    ROOM = 2048
};

#define SIGN 0x80000000u
#define INFINITY_BITS 0x7f800000u

/* Unsigned numbers in the order of the keys, with -0 equal to 0 and NaN last. */
static uint32_t rank_of(weft_dtype dtype, uint32_t key) {
    uint32_t size = key & ~SIGN;
    if (dtype != WEFT_F32)
        return key ^ SIGN;
    if (size > INFINITY_BITS)
        return UINT32_MAX;
    return key & SIGN ? SIGN - size : SIGN + size;
}

/* The first place whose rank is at least `wanted`. */
static int64_t bisect(weft_dtype dtype, const wf_word *sorted, int64_t length, int64_t wanted) {
    int64_t low = 0;
    for (int64_t high = length; low < high;) {
        int64_t middle = (low + high) / 2;
        if (rank_of(dtype, sorted[middle]) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* ---- Sorting ---- */

/* Orders the places `from` by one digit of their keys, and keeps equal ones in their order. */
static void sort_by_digit(weft_dtype dtype, const wf_word *keys, int64_t length, int shift,
                          const wf_word *from, wf_word *to) {
    uint32_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < length; i++)
        starts[(rank_of(dtype, keys[i]) >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < length; i++)
        to[starts[(rank_of(dtype, keys[from[i]]) >> shift) % DIGITS]++] = from[i];
}

/* A radix sort of the order, for which the buffer of the sorted keys is the spare room. */
static void sort_rows(const wf_cpu_call *call, int64_t first, int64_t count) {
    weft_dtype dtype = call->kernel->dtype;
    int64_t length = call->kernel->shape.dims[1];
    for (int64_t at = first; at < first + count; at += length) {
        const wf_word *keys = (const wf_word *)wf_dense_input(call, 0) + at;
        wf_word *sorted = (wf_word *)wf_result_buffer(call, 0) + at;
        wf_word *order = (wf_word *)wf_result_buffer(call, 1) + at;
        wf_best_loops()->ramp(order, 0, 1, length);
        for (int shift = 0; shift < WORD_BITS; shift += 2 * DIGIT_BITS) {
            sort_by_digit(dtype, keys, length, shift, order, sorted);
            sort_by_digit(dtype, keys, length, shift + DIGIT_BITS, sorted, order);
        }
        for (int64_t i = 0; i < length; i++)
            sorted[i] = keys[order[i]];
    }
}

/* The compiler gives this backend one merge, of all the single elements of a row. */
void wf_run_sort(wf_cpu_call *call) {
    wf_share_out(call, sort_rows, call->kernel->count, call->kernel->shape.dims[1]);
}

static void search_share(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    weft_dtype dtype = kernel->inputs[1].dtype;
    int64_t length = kernel->inputs[1].shape.dims[1];
    const wf_word *sorted = wf_dense_input(call, 1);
    wf_word *out = (wf_word *)wf_result_buffer(call, 0) + first;
    const wf_word *values = wf_read_input(call, 0, first, count, out);
    for (int64_t i = 0; i < count; i++)
        out[i] =
            (wf_word)bisect(dtype, sorted + (first + i) / kernel->shape.dims[1] * length, length,
                            (int64_t)rank_of(dtype, values[i]) + kernel->attributes.counts_equals);
    wf_finish_elements(call, first, count);
}

void wf_run_search(wf_cpu_call *call) {
    wf_share_out(call, search_share, call->kernel->count, 1);
}

/* ---- Rows by index ---- */

static void sum_segments(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    const int64_t length = kernel->inputs[0].shape.dims[1];
    const int64_t rows = kernel->shape.dims[1], inner = kernel->shape.dims[2];
    const wf_word *indices = wf_dense_input(call, 1), *order = wf_dense_input(call, 2);
    wf_map_loop *add = wf_best_loops()->maps[WF_ADD][kernel->dtype];
    wf_word *out = (wf_word *)wf_result_buffer(call, 0) + first;
    memset(out, 0, (size_t)count * sizeof *out);
    for (int64_t line = first / inner; line < (first + count) / inner; line++, out += inner) {
        const wf_word *x = (const wf_word *)wf_dense_input(call, 0) + line / rows * length * inner;
        uint32_t row = (uint32_t)(line % rows);
        for (int64_t i = bisect(WEFT_I32, indices, length, rank_of(WEFT_I32, row));
             i < length && indices[i] == row; i++)
            add(out, (const wf_run[]){{out}, {x + order[i] * inner}}, inner);
    }
    wf_finish_elements(call, first, count);
}

void wf_run_segment_sum(wf_cpu_call *call) {
    wf_share_out(call, sum_segments, call->kernel->count, call->kernel->shape.dims[2]);
}

/* Its share is of the part. A row outside the variable is dropped. */
static void assign_share(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    const int64_t rows = kernel->shape.dims[0], length = kernel->shape.dims[1];
    const wf_word *places = wf_dense_input(call, 2);
    for (int64_t row = first / length; row < (first + count) / length; row++) {
        for (int64_t at = 0; at < length && places[row] < rows; at += ROOM) {
            wf_word room[ROOM];
            int64_t some = wf_min(ROOM, length - at);
            wf_write_elements(wf_result_buffer(call, 0), kernel->storage, places[row] * length + at,
                              some, wf_read_input(call, 1, row * length + at, some, room));
        }
    }
}

void wf_run_assign_rows(wf_cpu_call *call) {
    const int64_t *part = call->kernel->inputs[1].shape.dims;
    wf_share_out(call, assign_share, part[0] * part[1], part[1]);
}
