#include "compile/pieces.h"

#include "base/size.h"

/* Pieces of a multiple of this many rows keep vector loads and whole tiles. */
enum {
    ROUND_ROWS = 128
};

static int64_t inner_of(const wf_cut *cut) {
    return wf_shape_span(&cut->shape, cut->axis + 1, cut->shape.rank);
}

static int64_t pieces_along(const wf_cut *cut) {
    return wf_ceil_div(cut->shape.dims[cut->axis], cut->length);
}

wf_cut wf_cut_tensor(const weft_shape *shape, weft_dtype dtype, int64_t most_bytes) {
    int64_t most = most_bytes / wf_dtype_device_size(dtype);
    wf_cut cut = {.shape = *shape, .count = 1};
    if (weft_shape_count(*shape) <= most)
        return cut;
    while (inner_of(&cut) > most)
        cut.axis++;
    int64_t rows = shape->dims[cut.axis];
    int64_t fitting = most / inner_of(&cut);
    int64_t even = wf_ceil_div(rows, wf_ceil_div(rows, fitting));
    cut.length = even;
    for (int64_t multiple = 2; multiple <= ROUND_ROWS; multiple *= 2)
        if (wf_round_up(even, multiple) <= fitting)
            cut.length = wf_round_up(even, multiple);
    cut.count = (int)(wf_shape_span(shape, 0, cut.axis) * pieces_along(&cut));
    return cut;
}

wf_box wf_piece_box(const wf_cut *cut, int piece) {
    wf_box box = {0};
    for (int axis = 0; axis < cut->shape.rank; axis++)
        box.size[axis] = cut->shape.dims[axis];
    if (cut->count == 1)
        return box;
    box.start[cut->axis] = piece % pieces_along(cut) * cut->length;
    box.size[cut->axis] = wf_min(cut->length, cut->shape.dims[cut->axis] - box.start[cut->axis]);
    int64_t outer = piece / pieces_along(cut);
    for (int axis = cut->axis - 1; axis >= 0; axis--) {
        box.start[axis] = outer % cut->shape.dims[axis];
        box.size[axis] = 1;
        outer /= cut->shape.dims[axis];
    }
    return box;
}

int64_t wf_piece_start(const wf_cut *cut, int piece) {
    if (cut->count == 1)
        return piece * weft_shape_count(cut->shape);
    int64_t outer = piece / pieces_along(cut);
    return (outer * cut->shape.dims[cut->axis] + piece % pieces_along(cut) * cut->length) *
           inner_of(cut);
}

int wf_piece_at(const wf_cut *cut, int64_t element) {
    if (cut->count == 1)
        return 0;
    int64_t row = element / inner_of(cut);
    int64_t rows = cut->shape.dims[cut->axis];
    return (int)(row / rows * pieces_along(cut) + row % rows / cut->length);
}
