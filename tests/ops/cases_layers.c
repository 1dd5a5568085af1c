/* Layers and losses. tests/library holds whole layers, with their parameters, against PyTorch. */
#include <math.h>

#include "ops/cases.h"

static double over_root(double x, double mean_square) {
    return x / sqrt(mean_square + 1e-3);
}

TRACE(rms_norm) {
    return weft_mul(weft_rms_norm(x[0], "norm", &(weft_norm_options){.epsilon = 1e-3}), x[1]);
}
REFERENCE(rms_norm) {
    array squares = ref_reduce(ref_zip(x[0], x[0], ref_mul), WEFT_AXES(-1), true, ref_add, 0);
    array mean_square = ref_scale(squares, 1 / (double)x[1].count);
    return ref_zip(ref_zip(x[0], mean_square, over_root), x[1], ref_mul);
}

/* x1 is the positions and x2 the frequencies; `number` is the width, and `flag` interleaves. */
TRACE(rope) {
    weft_rope_options options = {x[1], 500, x[2], (int64_t)self->number, self->flag};
    return weft_rope(x[0], &options);
}
REFERENCE(rope) {
    weft_shape rows = x[0].shape;
    int64_t features = rows.dims[--rows.rank];
    int64_t pairs = (self->number != 0 ? (int64_t)self->number : features) / 2;
    array positions = x[1].data ? ref_broadcast(x[1], rows) : new_array(rows);
    array result = ref_scale(x[0], 1);
    for (int64_t row = 0; row < positions.count; row++) {
        double position =
            x[1].data ? positions.data[row] : (double)(row % rows.dims[rows.rank - 1]);
        for (int64_t i = 0; i < pairs; i++) {
            double angle =
                position * (x[2].data ? x[2].data[i] : pow(500, -(double)i / (double)pairs));
            int64_t a = row * features + (self->flag ? 2 * i : i);
            int64_t b = a + (self->flag ? 1 : pairs);
            result.data[a] = x[0].data[a] * cos(angle) - x[0].data[b] * sin(angle);
            result.data[b] = x[0].data[b] * cos(angle) + x[0].data[a] * sin(angle);
        }
    }
    return result;
}

const op_case layer_cases[] = {
    {CASE("rms norm", rms_norm),
     {FLOATS(3, 5, 13), FLOATS(13)},
     .torch = "F.rms_norm(x0, x1.shape, x1, 1e-3)"},
    {CASE("rms norm of vectors", rms_norm), {FLOATS(37, 132), FLOATS(132)}},

    {CASE("rope", rope), {FLOATS(2, 3, 7, 16)}, .torch = "rope(x0, x1, 500, x2, number, flag)"},
    {CASE("rope, interleaved, at given positions", rope),
     {FLOATS(2, 3, 5, 6), INTEGERS(0, 9, 2, 1, 5)},
     .flag = true},
    {CASE("rope of a part, with given frequencies", rope),
     {FLOATS(5, 11), INTEGERS(0, 9, 5), BETWEEN(0, 1, 3)},
     .number = 6},
    {0},
};
