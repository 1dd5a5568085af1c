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

TRACE(gather) {
    return weft_gather(x[0], (int)self->number, x[1]);
}
REFERENCE(gather) {
    return ref_gather(x[0], (int)self->number, x[1]);
}

const op_case movement_cases[] = {
    {CASE("permute", permute), {FLOATS(3, 5, 7)}, .list = LIST(2, 0, 1)},
    {CASE("permute of vectors", permute), {FLOATS(3, 5, 8)}, .list = LIST(1, 0, 2)},
    {CASE("permute across vectors", permute), {FLOATS(36, 1, 20)}, .list = LIST(2, 1, 0)},
    {CASE("permute of 8 axes", permute),
     {BOOLS(2, 3, 2, 2, 1, 2, 3, 2)},
     .list = LIST(7, 5, 3, 1, 6, 4, 2, 0)},
    {CASE("broadcast", broadcast), {FLOATS(5, 1, 3)}, .list = LIST(2, 5, 7, 3)},
    {CASE("broadcast along vectors", broadcast), {FLOATS(33, 1)}, .list = LIST(33, 44)},

    {CASE("slice", slice), {FLOATS(5, 11, 3)}, .list = LIST(1, 2, 9, 1, 2, 7)},
    {CASE("slice of vectors", slice), {FLOATS(45, 24)}, .list = LIST(1, 8, 16, 1, 8, 8)},
    {CASE("slice off the vectors", slice), {FLOATS(5, 12)}, .list = LIST(1, 1, 9, 1, 1, 8)},
    {CASE("slice in steps", slice), {FLOATS(11, 4)}, .list = LIST(0, 1, INT64_MAX, 3, 1, 4)},
    {CASE("slice backwards", slice), {FLOATS(3, 8)}, .list = LIST(1, -1, INT64_MIN, -1, 7, 8)},
    {CASE("slice backwards in steps", slice), {FLOATS(13, 2)}, .list = LIST(0, -2, 1, -4, 11, 3)},
    {CASE("slice of nothing", slice), {FLOATS(3, 8)}, .list = LIST(1, 5, 2, 1, 0, 0)},

    {CASE("views that need a copy", tangle), {FLOATS(6, 10)}, .list = LIST(4, 15), .number = 1},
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
    {CASE("heads", heads), {FLOATS(2, 5, 21)}},
    {CASE("heads of vectors", heads), {FLOATS(7, 9, 24)}},

    {CASE("concat", concat), {FLOATS(3, 2, 5), FLOATS(3, 0, 5), FLOATS(3, 7, 5)}, .number = 1},
    {CASE("concat of vectors", concat),
     {FLOATS(47, 8), FLOATS(47, 4), FLOATS(47, 12)},
     .number = 1},
    {CASE("concat off the vectors", concat),
     {FLOATS(3, 3), FLOATS(3, 4), FLOATS(3, 5)},
     .number = 1},
    {CASE("concat of rows", concat), {BOOLS(3, 8), BOOLS(141, 8), BOOLS(2, 8)}},

    {CASE("gather", gather), {FLOATS(11, 5), INTEGERS(0, 11, 3, 7)}},
    {CASE("gather out of range", gather), {FLOATS(3, 7, 8), INTEGERS(-3, 10, 19)}, .number = 1},
    {CASE("gather on the last axis", gather), {FLOATS(4, 9), INTEGERS(0, 9, 6)}, .number = 1},
    {CASE("gather of many repeats", gather), {FLOATS(5, 4), INTEGERS(0, 5, 2077)}},
    {CASE("gather from many rows", gather), {FLOATS(301, 12), INTEGERS(0, 301, 101)}},
    {CASE("gather of integers", gather), {INTEGERS(-9, 9, 7, 3), INTEGERS(0, 7, 4)}},
    {0},
};
