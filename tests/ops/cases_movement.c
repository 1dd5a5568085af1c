#include <math.h>

#include "ops/cases.h"

TRACE(permute) {
    return weft_permute(x[0], self->list);
}
REFERENCE(permute) {
    return ref_permute(x[0], self->list);
}

TRACE(broadcast) {
    return weft_broadcast(x[0], self->list);
}
REFERENCE(broadcast) {
    return ref_broadcast(x[0], self->list);
}

/* The list holds the axis, start, stop and step, then the first index and the length that they
 * come to. */
TRACE(slice) {
    const int64_t *given = self->list.dims;
    return weft_slice(x[0], (int)given[0], given[1], given[2], given[3]);
}
REFERENCE(slice) {
    const int64_t *given = self->list.dims;
    return ref_slice(x[0], (int)given[0], given[4], given[3], given[5]);
}

/* A transpose, reshaped to the list and cut at the front: at times no view can do it. */
TRACE(tangle) {
    weft_tensor reshaped = weft_reshape(weft_transpose(x[0], -1, -2), self->list);
    return weft_transpose(weft_slice(reshaped, 0, (int64_t)self->number, INT64_MAX, 1), 0, 1);
}
REFERENCE(tangle) {
    int64_t start = (int64_t)self->number;
    array reshaped = ref_reshape(ref_transpose(x[0]), self->list);
    return ref_transpose(ref_slice(reshaped, 0, start, 1, self->list.dims[0] - start));
}

TRACE(heads) {
    return weft_add(weft_merge_heads(weft_exp(weft_split_heads(x[0], 3))), x[0]);
}
REFERENCE(heads) {
    return ref_zip(ref_map(x[0], exp), x[0], ref_add);
}

TRACE(concat) {
    return weft_concat(x, 3, (int)self->number);
}
REFERENCE(concat) {
    return ref_concat(ref_concat(x[0], x[1], (int)self->number), x[2], (int)self->number);
}

TRACE(flip) {
    return weft_flip(x[0], (int)self->number);
}
REFERENCE(flip) {
    int64_t size = x[0].shape.dims[(int)self->number];
    return ref_slice(x[0], (int)self->number, size - 1, -1, size);
}

/* The list holds the amounts before and after the last axis, then those of the one before it. */
TRACE(pad) {
    const int64_t *given = self->list.dims;
    return weft_pad(x[0], WEFT_SHAPE(given[2], given[0]), WEFT_SHAPE(given[3], given[1]),
                    &(weft_pad_options){(weft_pad_mode)self->number, .value = 0});
}
/* Folds a place outside an axis back into it, one length at a time. */
static int64_t fold_back(int64_t place, int64_t size, weft_pad_mode mode) {
    int64_t past_edge = mode == WEFT_PAD_SYMMETRIC;
    while (mode != WEFT_PAD_CONSTANT && (place < 0 || place >= size)) {
        if (mode == WEFT_PAD_EDGE)
            place = place < 0 ? 0 : size - 1;
        else if (mode == WEFT_PAD_WRAP)
            place += place < 0 ? size : -size;
        else
            place = place < 0 ? -place - past_edge : 2 * (size - 1) + past_edge - place;
    }
    return place;
}
REFERENCE(pad) {
    array result = x[0];
    for (int64_t back = 0; back < 2; back++) {
        int axis = result.shape.rank - 1 - (int)back;
        const int64_t *amounts = &self->list.dims[2 * back];
        int64_t size = result.shape.dims[axis];
        array places = new_array(WEFT_SHAPE(amounts[0] + size + amounts[1]));
        for (int64_t i = 0; i < places.count; i++)
            places.data[i] = (double)fold_back(i - amounts[0], size, (weft_pad_mode)self->number);
        result = ref_gather(result, axis, places);
    }
    return result;
}

TRACE(border) {
    return weft_pad(x[0], WEFT_SHAPE(1), WEFT_SHAPE(0), &(weft_pad_options){.value = self->number});
}
REFERENCE(border) {
    array border = new_array(WEFT_SHAPE(1));
    border.data[0] = self->number;
    return ref_concat(border, x[0], 0);
}

TRACE(stack) {
    return weft_stack(x, 2, (int)self->number);
}
REFERENCE(stack) {
    return ref_concat(ref_reshape(x[0], self->list), ref_reshape(x[1], self->list), 1);
}

enum {
    MANY_PARTS = 20
};

/* Cut into many equal parts, which are joined again the other way round. */
TRACE(reversed_parts) {
    weft_tensor parts[MANY_PARTS];
    weft_tensor reversed[MANY_PARTS];
    weft_split(x[0], 0, NULL, MANY_PARTS, parts);
    for (int i = 0; i < MANY_PARTS; i++)
        reversed[i] = parts[MANY_PARTS - 1 - i];
    return weft_concat(reversed, MANY_PARTS, 0);
}
REFERENCE(reversed_parts) {
    array parts = ref_reshape(x[0], WEFT_SHAPE(MANY_PARTS, x[0].count / MANY_PARTS));
    return ref_reshape(ref_slice(parts, 0, MANY_PARTS - 1, -1, MANY_PARTS), x[0].shape);
}

/* The first of three parts times the last. */
TRACE(split) {
    weft_tensor parts[3];
    weft_tensor first = weft_split(x[0], -1, self->list.dims, 3, parts);
    return weft_mul(first, parts[2]);
}
REFERENCE(split) {
    const int64_t *sizes = self->list.dims;
    return ref_zip(ref_slice(x[0], 1, 0, 1, sizes[0]),
                   ref_slice(x[0], 1, sizes[0] + sizes[1], 1, sizes[2]), ref_mul);
}

/* Of a matrix, by three repeats. */
TRACE(tile) {
    return weft_tile(x[0], self->list);
}
REFERENCE(tile) {
    const int64_t *times = self->list.dims;
    const int64_t *sizes = x[0].shape.dims;
    array copies = ref_broadcast(ref_reshape(x[0], WEFT_SHAPE(sizes[0], 1, sizes[1])),
                                 WEFT_SHAPE(times[0], times[1], sizes[0], times[2], sizes[1]));
    return ref_reshape(copies, WEFT_SHAPE(times[0], times[1] * sizes[0], times[2] * sizes[1]));
}

/* The next kinds take [batch, rows, columns], and the number is the diagonal. */
static int64_t diagonal_of(array x, int64_t i) {
    return i % x.shape.dims[2] - i / x.shape.dims[2] % x.shape.dims[1];
}

TRACE(diagonal) {
    return weft_diagonal(x[0], (int64_t)self->number);
}
REFERENCE(diagonal) {
    array result = new_array(self->list);
    for (int64_t i = 0, found = 0; i < x[0].count; i++)
        if (diagonal_of(x[0], i) == (int64_t)self->number)
            result.data[found++] = x[0].data[i];
    return result;
}

TRACE(diagonal_matrix) {
    return weft_diagonal_matrix(x[0]);
}
REFERENCE(diagonal_matrix) {
    array result = new_array(self->list);
    for (int64_t i = 0, used = 0; i < result.count; i++)
        if (diagonal_of(result, i) == 0)
            result.data[i] = x[0].data[used++];
    return result;
}

TRACE(triangle) {
    return (self->flag ? weft_upper_triangle : weft_lower_triangle)(x[0], (int64_t)self->number);
}
REFERENCE(triangle) {
    array result = new_array(x[0].shape);
    for (int64_t i = 0; i < result.count; i++) {
        double past = (double)diagonal_of(result, i) - self->number;
        result.data[i] = (self->flag ? past >= 0 : past <= 0) ? x[0].data[i] : 0;
    }
    return result;
}

const op_case movement_cases[] = {
    {CASE("permute", permute),
     {FLOATS(3, 5, 7)},
     .list = LIST(2, 0, 1),
     .torch = "x0.permute(list)"},
    {CASE("permute of vectors", permute), {FLOATS(3, 5, 8)}, .list = LIST(1, 0, 2)},
    {CASE("permute across vectors", permute), {FLOATS(36, 1, 20)}, .list = LIST(2, 1, 0)},
    {CASE("permute of 8 axes", permute),
     {BOOLS(2, 3, 2, 2, 1, 2, 3, 2)},
     .list = LIST(7, 5, 3, 1, 6, 4, 2, 0)},
    {CASE("broadcast", broadcast),
     {FLOATS(5, 1, 3)},
     .list = LIST(2, 5, 7, 3),
     .torch = "x0.expand(list)"},
    {CASE("broadcast along vectors", broadcast), {FLOATS(33, 1)}, .list = LIST(33, 44)},

    {CASE("slice", slice),
     {FLOATS(5, 11, 3)},
     .list = LIST(1, 2, 9, 1, 2, 7),
     .torch = "x0.index_select(list[0], "
              "torch.tensor(range(x0.shape[list[0]])[slice(*list[1:4])]).long())"},
    {CASE("slice of vectors", slice), {FLOATS(45, 24)}, .list = LIST(1, 8, 16, 1, 8, 8)},
    {CASE("slice off the vectors", slice), {FLOATS(5, 12)}, .list = LIST(1, 1, 9, 1, 1, 8)},
    {CASE("slice in steps", slice), {FLOATS(11, 4)}, .list = LIST(0, 1, INT64_MAX, 3, 1, 4)},
    {CASE("slice backwards", slice), {FLOATS(3, 8)}, .list = LIST(1, -1, INT64_MIN, -1, 7, 8)},
    {CASE("slice backwards in steps", slice), {FLOATS(13, 2)}, .list = LIST(0, -2, 1, -4, 11, 3)},
    {CASE("slice of nothing", slice), {FLOATS(3, 8)}, .list = LIST(1, 5, 2, 1, 0, 0)},

    {CASE("views that need a copy", tangle),
     {FLOATS(6, 10)},
     .list = LIST(4, 15),
     .number = 1,
     .torch = "x0.mT.reshape(list)[number:].T"},
    {CASE("views cut inside a dimension", tangle),
     {FLOATS(6, 10)},
     .list = LIST(30, 2),
     .number = 4},
    {CASE("views cut between dimensions", tangle),
     {FLOATS(6, 10)},
     .list = LIST(30, 2),
     .number = 6},
    {CASE("views cut to one outer index", tangle),
     {FLOATS(6, 10)},
     .list = LIST(30, 2),
     .number = 28},
    {CASE("heads", heads), {FLOATS(2, 5, 21)}, .torch = "x0.exp() + x0"},
    {CASE("heads of vectors", heads), {FLOATS(7, 9, 24)}},

    {CASE("concat", concat),
     {FLOATS(3, 2, 5), FLOATS(3, 0, 5), FLOATS(3, 7, 5)},
     .number = 1,
     .torch = "torch.cat([x0, x1, x2], number)"},
    {CASE("concat of vectors", concat),
     {FLOATS(47, 8), FLOATS(47, 4), FLOATS(47, 12)},
     .number = 1},
    {CASE("concat off the vectors", concat),
     {FLOATS(3, 3), FLOATS(3, 4), FLOATS(3, 5)},
     .number = 1},
    {CASE("concat of rows", concat), {BOOLS(3, 8), BOOLS(141, 8), BOOLS(2, 8)}},

    {CASE("stack", stack),
     {FLOATS(3, 5), FLOATS(3, 5)},
     .list = LIST(3, 1, 5),
     .number = -2,
     .torch = "torch.stack([x0, x1], number)"},
    {CASE("split", split),
     {FLOATS(5, 11)},
     .list = LIST(4, 3, 4),
     .torch = "torch.mul(*x0.split(list, -1)[::2])"},
    {CASE("split and concat of many", reversed_parts),
     {FLOATS(40, 4)},
     .torch = "torch.cat(x0.chunk(20)[::-1])"},
    {CASE("tile", tile), {FLOATS(3, 5)}, .list = LIST(2, 3, 4), .torch = "x0.tile(list)"},
    {CASE("tile no times", tile), {FLOATS(3, 5)}, .list = LIST(2, 0, 1)},
    {CASE("diagonal", diagonal),
     {FLOATS(2, 5, 7)},
     .list = LIST(2, 4),
     .number = 3,
     .torch = "x0.diagonal(number, 1, 2)"},
    {CASE("diagonal below", diagonal),
     {INTEGERS(0, 99, 2, 5, 3)},
     .list = LIST(2, 3),
     .number = -1},
    {CASE("diagonal past the corner", diagonal),
     {FLOATS(2, 5, 3)},
     .list = LIST(2, 0),
     .number = -9},
    {CASE("diagonal_matrix", diagonal_matrix),
     {FLOATS(2, 5)},
     .list = LIST(2, 5, 5),
     .torch = "x0.diag_embed()"},
    {CASE("lower_triangle", triangle), {FLOATS(2, 5, 8)}, .number = 1, .torch = "x0.tril(number)"},
    {CASE("upper_triangle", triangle),
     {BOOLS(3, 7, 5)},
     .number = -2,
     .flag = true,
     .torch = "x0.triu(number)"},

    {CASE("flip", flip), {FLOATS(3, 70, 8)}, .number = 1, .torch = "x0.flip(number)"},
    {CASE("pad", pad), {FLOATS(2, 5, 7)}, .list = LIST(1, 2, 3, 0), .torch = "F.pad(x0, list)"},
    {CASE("pad that crops", pad), {FLOATS(2, 5, 8)}, .list = LIST(-2, 2, 1, -4)},
    {CASE("pad of nothing", pad), {FLOATS(2, 0)}, .list = LIST(1, 2, 0, 0)},
    {CASE("pad with a value", border),
     {INTEGERS(0, 9, 5)},
     .number = -7,
     .torch = "F.pad(x0, (1, 0), value=number)"},
    {CASE("pad with edges", pad),
     {FLOATS(2, 3, 4)},
     .list = LIST(5, -1, 0, 2),
     .number = WEFT_PAD_EDGE,
     .torch = "F.pad(x0, list, 'replicate')"},
    {CASE("pad by reflection", pad),
     {FLOATS(2, 5, 4)},
     .list = LIST(3, 1, 2, 4),
     .number = WEFT_PAD_REFLECT,
     .torch = "F.pad(x0, list, 'reflect')"},
    {CASE("pad by wrapping", pad),
     {FLOATS(2, 5, 4)},
     .list = LIST(3, 1, 0, 0),
     .number = WEFT_PAD_WRAP,
     .torch = "F.pad(x0, list, 'circular')"},
    {CASE("pad by mirroring, many times", pad),
     {FLOATS(2, 2, 3)},
     .list = LIST(7, 6, 0, 0),
     .number = WEFT_PAD_SYMMETRIC,
     .torch = "torch.cat([x0, x0.flip(-1)] * 4, -1)[..., 5:21]"},
    {0},
};
