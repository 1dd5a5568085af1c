#include <math.h>

#include "ops/cases.h"

static array mean_of(array x, weft_axes axes, bool keep_axes) {
    array sum = ref_reduce(x, axes, keep_axes, ref_add, 0);
    return ref_scale(sum, (double)sum.count / (double)x.count);
}

TRACE(reduce) {
    return self->reduction(x[0], self->list, self->flag);
}
REFERENCE(reduce) {
    if (!self->plain_binary)
        return mean_of(x[0], self->list, self->flag);
    return ref_reduce(x[0], self->list, self->flag, self->plain_binary, self->number);
}

/* Work fuses in before the sum and after it. */
TRACE(fused) {
    return weft_tanh(weft_mean(weft_mul(x[0], weft_exp(x[1])), self->list, false));
}
REFERENCE(fused) {
    return ref_map(mean_of(ref_zip(x[0], ref_map(x[1], exp), ref_mul), self->list, false), tanh);
}

TRACE(mse) {
    return weft_mse(x[0], x[1]);
}
REFERENCE(mse) {
    array difference = ref_zip(x[0], x[1], ref_sub);
    return mean_of(ref_zip(difference, difference, ref_mul), WEFT_ALL_AXES, false);
}

TRACE(softmax) {
    return weft_softmax(x[0], (int)self->number);
}
REFERENCE(softmax) {
    return ref_softmax(x[0], (int)self->number);
}

static double over_deviation(double centred, double variance) {
    return centred / sqrt(variance + 1e-3);
}

TRACE(layer_norm) {
    return weft_add(weft_mul(weft_standardize(x[0], 1e-3), x[1]), x[2]);
}
REFERENCE(layer_norm) {
    array centred = ref_zip(x[0], mean_of(x[0], WEFT_AXES(-1), true), ref_sub);
    array variance = mean_of(ref_zip(centred, centred, ref_mul), WEFT_AXES(-1), true);
    return ref_zip(ref_zip(ref_zip(centred, variance, over_deviation), x[1], ref_mul), x[2],
                   ref_add);
}

TRACE(cross_entropy) {
    return weft_cross_entropy(x[0], x[1],
                              &(weft_cross_entropy_options){(weft_reduction)self->number});
}
REFERENCE(cross_entropy) {
    array chances = ref_softmax(x[0], -1);
    array losses = new_array(x[1].shape);
    int64_t classes = x[0].count / x[1].count;
    double counted = 0;
    for (int64_t i = 0; i < losses.count; i++) {
        int64_t target = (int64_t)x[1].data[i];
        if (target >= 0 && target < classes) {
            losses.data[i] = -log(chances.data[i * classes + target]);
            counted++;
        }
    }
    if (self->number == WEFT_REDUCE_NONE)
        return losses;
    return ref_scale(ref_reduce(losses, WEFT_ALL_AXES, false, ref_add, 0),
                     self->number == WEFT_REDUCE_SUM ? 1 : 1 / counted);
}

TRACE(variance) {
    return weft_variance(x[0], self->list, self->flag, (int)self->number);
}
REFERENCE(variance) {
    array centred = ref_zip(x[0], mean_of(x[0], self->list, true), ref_sub);
    array sum = ref_reduce(ref_zip(centred, centred, ref_mul), self->list, self->flag, ref_add, 0);
    return ref_scale(sum, 1 / ((double)x[0].count / (double)sum.count - self->number));
}

PLAIN_2(log_add_exp, fmax(a, b) + log1p(exp(-fabs(a - b))))

TRACE(log_softmax) {
    return weft_log_softmax(x[0], (int)self->number);
}
REFERENCE(log_softmax) {
    return ref_map(ref_softmax(x[0], (int)self->number), log);
}

/* The list holds the axis, then the two options. The flag makes it a product. */
TRACE(scan) {
    const int64_t *given = self->list.dims;
    return (self->flag ? weft_cumulative_product : weft_cumulative_sum)(
        x[0], (int)given[0], &(weft_scan_options){given[1], given[2]});
}
REFERENCE(scan) {
    const int64_t *given = self->list.dims;
    int64_t length = x[0].shape.dims[given[0]];
    int64_t stride = 1;
    for (int64_t axis = given[0] + 1; axis < x[0].shape.rank; axis++)
        stride *= x[0].shape.dims[axis];
    array result = new_array(x[0].shape);
    for (int64_t start = 0; start < result.count; start++) {
        double total = self->flag;
        for (int64_t step = 0; step < length && start / stride % length == 0; step++) {
            int64_t i = start + (given[2] ? length - 1 - step : step) * stride;
            double next = self->flag ? total * x[0].data[i] : total + x[0].data[i];
            result.data[i] = given[1] ? total : next;
            total = next;
        }
    }
    return result;
}

#define PRODUCT                                                                                    \
    .reduction = weft_product, .plain_binary = ref_mul, .number = 1,                               \
    .torch = "x0.prod(list[0], flag)"
#define ANY .reduction = weft_any, .plain_binary = fmax, .torch = "x0.any(list, flag)"
#define ALL .reduction = weft_all, .plain_binary = fmin, .number = 1, .torch = "x0.all(list, flag)"
#define NEAR_ONE(...) BETWEEN(0.8, 1.2, __VA_ARGS__)
/* Whole numbers as f32, so that some are exactly 0. */
#define WITH_ZEROS(...) {WEFT_F32, LIST(__VA_ARGS__), -2, 3, .is_whole = true}
#define SUM .reduction = weft_sum, .plain_binary = ref_add, .torch = "x0.sum(list, flag)"
#define MAX                                                                                        \
    .reduction = weft_max, .plain_binary = fmax, .number = -INFINITY, .torch = "x0.amax(list, flag)"
#define MIN                                                                                        \
    .reduction = weft_min, .plain_binary = fmin, .number = INFINITY, .torch = "x0.amin(list, flag)"

const op_case reduction_cases[] = {
    {CASE("sum of rows", reduce), {FLOATS(5, 37)}, SUM, .list = LIST(-1)},
    {CASE("sum of long rows", reduce), {FLOATS(3, 1204)}, SUM, .list = LIST(1), .flag = true},
    {CASE("sum of columns", reduce), {FLOATS(3, 67, 5)}, SUM, .list = LIST(1)},
    {CASE("sum of columns of vectors", reduce), {FLOATS(131, 148)}, SUM, .list = LIST(0)},
    {CASE("sum of long columns, in parts", reduce), {FLOATS(9001, 3)}, SUM, .list = LIST(0)},
    {CASE("sum of axes apart", reduce),
     {FLOATS(3, 5, 1, 7, 2)},
     SUM,
     .list = LIST(0, 3),
     .flag = true},
    {CASE("sum of all, in parts", reduce), {FLOATS(7, 3001)}, SUM},
    {CASE("sum of an axis of 1", reduce), {FLOATS(3, 1)}, SUM, .list = LIST(1)},
    {CASE("sum of nothing", reduce), {FLOATS(3, 0)}, SUM, .list = LIST(1)},
    {CASE("sum of integers", reduce), {INTEGERS(-99, 99, 9, 28)}, SUM, .list = LIST(1)},
    {CASE("mean", reduce),
     {FLOATS(5, 3, 7)},
     .reduction = weft_mean,
     .list = LIST(0, -1),
     .torch = "x0.mean(list, flag)"},
    {CASE("max of rows", reduce), {{WEFT_F32, LIST(7, 45), -9, -1}}, MAX, .list = LIST(1)},
    {CASE("max of columns", reduce), {FLOATS(45, 28)}, MAX, .list = LIST(0)},
    {CASE("max of integers", reduce), {INTEGERS(-99, -1, 5, 3)}, MAX, .list = LIST(0)},
    {CASE("min of all", reduce), {POSITIVE(12, 133)}, MIN},
    {CASE("min of integers", reduce), {INTEGERS(1, 99, 3, 20)}, MIN, .list = LIST(1)},
    {CASE("product", reduce), {NEAR_ONE(3, 404)}, PRODUCT, .list = LIST(1)},
    {CASE("product with zeros", reduce),
     {WITH_ZEROS(5, 24)},
     PRODUCT,
     .list = LIST(0),
     .flag = true},
    {CASE("product of integers", reduce), {INTEGERS(1, 5, 7, 9)}, PRODUCT, .list = LIST(1)},
    {CASE("product of nothing", reduce), {FLOATS(3, 0)}, PRODUCT, .list = LIST(1)},
    {CASE("any", reduce), {BOOLS(2, 31, 1)}, ANY, .list = LIST(0, 2)},
    {CASE("all", reduce), {BOOLS(31, 2)}, ALL, .list = LIST(1), .flag = true},
    {CASE("all of nothing", reduce), {BOOLS(3, 0)}, ALL, .list = LIST(1)},
    {CASE("log_sum_exp", reduce),
     {BETWEEN(85, 95, 5, 3, 9)},
     .reduction = weft_log_sum_exp,
     .plain_binary = plain_log_add_exp,
     .number = -INFINITY,
     .list = LIST(0, 2),
     .torch = "x0.logsumexp(list, flag)",
     .is_composed = true},
    {CASE("variance", variance),
     {FLOATS(5, 3, 7)},
     .list = LIST(0, 2),
     .number = 1,
     .torch = "x0.var(list, correction=number, keepdim=flag)",
     .is_composed = true},
    {CASE("variance about a far mean", variance),
     {BETWEEN(10, 12, 3, 40)},
     .list = LIST(1),
     .flag = true,
     .is_composed = true},
    {CASE("log_softmax", log_softmax),
     {FLOATS(3, 11, 4)},
     .number = 1,
     .torch = "x0.log_softmax(number)",
     .is_composed = true},

    {CASE("cumulative_sum", scan),
     {FLOATS(3, 17, 5)},
     .list = LIST(1, 0, 0),
     .torch = "scan(x0, *list, flag)"},
    {CASE("cumulative_sum in three levels", scan),
     {FLOATS(2, 2501)},
     .list = LIST(1, 0, 0),
     .is_composed = true},
    {CASE("cumulative_sum, exclusive and reversed", scan),
     {INTEGERS(-9, 9, 70, 8)},
     .list = LIST(0, 1, 1)},
    {CASE("cumulative_sum of nothing", scan), {FLOATS(3, 0)}, .list = LIST(1, 1, 0)},
    {CASE("cumulative_product in blocks", scan),
     {NEAR_ONE(2, 96)},
     .list = LIST(1, 0, 1),
     .flag = true,
     .is_composed = true},
    {CASE("cumulative_product with zeros", scan),
     {WITH_ZEROS(7, 12)},
     .list = LIST(0, 1, 0),
     .flag = true},

    {CASE("fused around rows", fused),
     {FLOATS(9, 36), FLOATS(36)},
     .list = LIST(1),
     .torch = "(x0 * x1.exp()).mean(list).tanh()"},
    {CASE("fused around columns", fused), {FLOATS(35, 8), FLOATS(35, 8)}, .list = LIST(0)},
    {CASE("mse", mse), {FLOATS(13, 3), FLOATS(13, 3)}, .torch = "F.mse_loss(x0, x1)"},

    {CASE("softmax", softmax), {FLOATS(3, 5, 7)}, .number = -1, .torch = "x0.softmax(number)"},
    {CASE("softmax of long rows", softmax), {FLOATS(5, 516)}, .number = 1},
    {CASE("softmax of columns", softmax), {FLOATS(9, 2, 6)}, .number = 0},
    {CASE("softmax of one", softmax), {FLOATS(5, 1)}, .number = 1},
    {CASE("layer norm", layer_norm),
     {FLOATS(3, 5, 13), FLOATS(13), FLOATS(13)},
     .torch = "F.layer_norm(x0, x1.shape, x1, x2, 1e-3)"},
    {CASE("layer norm of vectors", layer_norm), {FLOATS(37, 132), FLOATS(132), FLOATS(132)}},
    {CASE("cross-entropy", cross_entropy),
     {FLOATS(3, 7, 65), INTEGERS(0, 65, 3, 7)},
     .torch = "F.cross_entropy(x0.movedim(-1, 1), x1.where((x1 >= 0) & (x1 < x0.shape[-1]), -100), "
              "reduction=('mean', 'sum', 'none')[number])"},
    {CASE("cross-entropy with ignored targets", cross_entropy),
     {FLOATS(29, 12), INTEGERS(-3, 14, 29)}},
    {CASE("cross-entropy summed", cross_entropy),
     {FLOATS(5, 3), INTEGERS(0, 3, 5)},
     .number = WEFT_REDUCE_SUM},
    {CASE("cross-entropy of each", cross_entropy),
     {FLOATS(8, 301), INTEGERS(-1, 301, 8)},
     .number = WEFT_REDUCE_NONE},
    {0},
};
