/* Running totals. One thread walks a short block; the totals of the blocks are scanned in turn, and
 * each block then starts from that of those before it. So the work is linear, and rounding grows
 * with the logarithm of the length. */
#include <math.h>

#include "graph/ops/compose.h"

enum {
    BLOCK = 32,
    LONGEST_WALK = 2 * BLOCK
};

static const struct {
    double identity;
    weft_tensor (*combine)(weft_tensor a, weft_tensor b);
} combiners[] = {
    [WF_COMBINE_SUM] = {0, weft_add},
    [WF_COMBINE_MAX] = {-INFINITY, weft_maximum},
    [WF_COMBINE_PRODUCT] = {1, weft_mul},
};

static weft_tensor walk(weft_tensor x, wf_combiner combiner) {
    return wf_add(x->graph,
                  &(wf_node){.op = WF_SCAN, .inputs = {x}, .attributes.combiner = combiner});
}

/* Of x [outer, length, inner]. */
static weft_tensor scan(weft_tensor x, wf_combiner combiner, bool exclusive) {
    WF_OPERANDS("scan", x);
    const weft_shape shape = x->shape;
    int64_t length = shape.dims[1];
    int64_t padded = length > LONGEST_WALK ? wf_round_up(length, BLOCK) : length;
    x = weft_pad(x, WEFT_SHAPE(exclusive, 0), WEFT_SHAPE(padded - length - exclusive, 0),
                 &(weft_pad_options){.value = combiners[combiner].identity});
    if (length <= LONGEST_WALK)
        return walk(x, combiner);

    int64_t count = padded / BLOCK;
    weft_tensor blocks = weft_reshape(x, WEFT_SHAPE(shape.dims[0] * count, BLOCK, shape.dims[2]));
    weft_tensor totals = weft_reshape(wf_reduce(blocks, combiner, 1),
                                      WEFT_SHAPE(shape.dims[0], count, shape.dims[2]));
    weft_tensor starts = weft_reshape(scan(totals, combiner, true),
                                      WEFT_SHAPE(shape.dims[0] * count, 1, shape.dims[2]));
    weft_tensor result = combiners[combiner].combine(starts, walk(blocks, combiner));
    return wf_slice(weft_reshape(result, x->shape), 1, 0, length);
}

weft_tensor wf_scan(weft_tensor x, int axis, wf_combiner combiner, weft_scan_options options) {
    WF_OPERANDS("scan", x);
    weft_tensor lines = weft_reshape(x, wf_shape_around(&x->shape, axis));
    lines = scan(options.reverse ? weft_flip(lines, 1) : lines, combiner, options.exclusive);
    return weft_reshape(options.reverse ? weft_flip(lines, 1) : lines, x->shape);
}

static weft_tensor cumulative(const char *op, wf_combiner combiner, weft_tensor x, int axis,
                              const weft_scan_options *options) {
    WF_OPERAND(op, x, WF_NUMBERS);
    WF_AXIS(op, x, axis);
    return wf_blame(op, wf_scan(x, axis, combiner, options ? *options : (weft_scan_options){0}));
}

weft_tensor weft_cumulative_sum(weft_tensor x, int axis, const weft_scan_options *options) {
    return cumulative("cumulative_sum", WF_COMBINE_SUM, x, axis, options);
}

weft_tensor weft_cumulative_product(weft_tensor x, int axis, const weft_scan_options *options) {
    return cumulative("cumulative_product", WF_COMBINE_PRODUCT, x, axis, options);
}
