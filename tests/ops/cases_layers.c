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

/* x2 is the mask, and `number` the smoothing. With `flag`, class 0 is ignored. */
TRACE(smooth_cross_entropy) {
    weft_cross_entropy_options options = {
        .mask = x[2], .has_ignore_index = self->flag, .label_smoothing = self->number};
    return weft_cross_entropy(x[0], x[1], &options);
}
REFERENCE(smooth_cross_entropy) {
    array logs = ref_map(ref_softmax(x[0], -1), log);
    array mask = x[2].data ? ref_broadcast(x[2], x[1].shape) : x[2];
    int64_t classes = x[0].count / x[1].count;
    array total = new_array(WEFT_SCALAR);
    double counted = 0;
    for (int64_t i = 0; i < x[1].count; i++) {
        if ((mask.data && mask.data[i] == 0) || (self->flag && x[1].data[i] == 0))
            continue;
        counted++;
        for (int64_t j = 0; j < classes; j++) {
            double share =
                self->number / (double)classes + (1 - self->number) * (x[1].data[i] == (double)j);
            total.data[0] -= share * logs.data[i * classes + j];
        }
    }
    return ref_scale(total, 1 / counted);
}

/* x2 is the positive weight, and `number` the reduction. With `flag`, x0 holds logits. */
TRACE(binary_loss) {
    weft_binary_loss_options options = {(weft_reduction)self->number, x[2]};
    return self->flag ? weft_binary_cross_entropy_with_logits(x[0], x[1], &options)
                      : weft_binary_cross_entropy(x[0], x[1], &options);
}
REFERENCE(binary_loss) {
    array weights = x[2].data ? ref_broadcast(x[2], x[0].shape) : x[2];
    array losses = new_array(x[0].shape);
    for (int64_t i = 0; i < losses.count; i++) {
        double given = x[0].data[i];
        double log_yes = self->flag ? -log1p(exp(-given)) : log(given);
        double log_no = self->flag ? -log1p(exp(given)) : log1p(-given);
        losses.data[i] = -x[1].data[i] * log_yes * (weights.data ? weights.data[i] : 1) -
                         (1 - x[1].data[i]) * log_no;
    }
    if (self->number == WEFT_REDUCE_NONE)
        return losses;
    return ref_scale(ref_reduce(losses, WEFT_ALL_AXES, false, ref_add, 0),
                     self->number == WEFT_REDUCE_SUM ? 1 : 1 / (double)losses.count);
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

    {CASE("cross-entropy with smoothing and an ignored class", smooth_cross_entropy),
     {FLOATS(23, 5), INTEGERS(0, 5, 23)},
     .number = 0.1,
     .flag = true,
     .torch = "F.cross_entropy(x0, x1, ignore_index=0, label_smoothing=number)"},
    {CASE("cross-entropy with a mask", smooth_cross_entropy),
     {FLOATS(3, 9, 12), INTEGERS(0, 12, 3, 9), BOOLS(9)},
     .torch = "F.cross_entropy(x0[:, x2].flatten(0, 1), x1[:, x2].flatten())"},
    {CASE("binary cross-entropy", binary_loss),
     {BETWEEN(0.01, 0.99, 7, 9), BETWEEN(0.01, 0.99, 7, 9)},
     .torch = "F.binary_cross_entropy(x0, x1)"},
    {CASE("binary cross-entropy of each logit", binary_loss),
     {BETWEEN(-200, 200, 5, 8), BETWEEN(0, 1, 5, 8)},
     .number = WEFT_REDUCE_NONE,
     .flag = true,
     .torch = "F.binary_cross_entropy_with_logits(x0, x1, reduction='none')"},
    /* PyTorch's own pos_weight has no gradient. */
    {CASE("binary cross-entropy with a positive weight", binary_loss),
     {FLOATS(5, 3), BETWEEN(0, 1, 5, 3), POSITIVE(3)},
     .number = WEFT_REDUCE_SUM,
     .flag = true,
     .torch = "-(x2 * x1 * F.logsigmoid(x0) + (1 - x1) * F.logsigmoid(-x0)).sum()"},
    {0},
};
