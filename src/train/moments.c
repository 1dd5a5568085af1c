/* In 8 bits, a block of values has its peak in f32 and a byte for each value's share of that. The
 * byte holds a root of the share, so that small values keep their size. It is rounded up or down by
 * chance, since a moment often moves by less than a byte's step, and would else never move. */
#include "train/moments.h"

#include <float.h>

#include "graph/model.h"
#include "graph/ops/compose.h"

enum {
    BLOCK_VALUES = 64,
    LEAST_QUANTIZED = 4096,
    BYTES_A_WORD = 4,
    BITS_A_BYTE = 8,
    WORDS_A_BLOCK = BLOCK_VALUES / BYTES_A_WORD,
    UNSIGNED_TOP = 255,
    SIGNED_TOP = 127
};

static weft_tensor declare(weft_graph *graph, const weft_variable *parameter, const char *kind,
                           const char *part, weft_dtype dtype, weft_shape shape) {
    const char *name = wf_format(&graph->arena, "optimizer.%s%s.%s", kind, part, parameter->name);
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    return wf_declare(graph, &(weft_variable){name, WEFT_ROLE_OPTIMIZER, dtype, shape}, NULL);
}

static weft_tensor byte_shifts(weft_graph *graph) {
    return weft_mul_scalar(weft_arange(graph, BYTES_A_WORD), BITS_A_BYTE);
}

static weft_tensor decode(const wf_moment *moment) {
    weft_tensor shifted = weft_shift_right(moment->codes, byte_shifts(moment->codes->graph));
    weft_tensor code =
        weft_cast(weft_bitwise_and(shifted, weft_full_like(shifted, UNSIGNED_TOP)), WEFT_F32);
    if (moment->of_squares)
        return weft_mul(weft_square(weft_square(weft_mul_scalar(code, 1.0 / UNSIGNED_TOP))),
                        moment->peaks);
    weft_tensor root = weft_mul_scalar(weft_add_scalar(code, -SIGNED_TOP), 1.0 / SIGNED_TOP);
    return weft_mul(weft_mul(root, weft_abs(root)), moment->peaks);
}

static weft_tensor encode(const wf_moment *moment, weft_tensor shares) {
    weft_graph *graph = shares->graph;
    weft_tensor root = weft_sqrt(weft_abs(shares));
    weft_tensor exact =
        moment->of_squares
            ? weft_mul_scalar(weft_sqrt(root), UNSIGNED_TOP)
            : weft_mul_scalar(weft_add_scalar(weft_mul(weft_sign(shares), root), 1), SIGNED_TOP);
    weft_tensor code =
        weft_floor(weft_add(exact, weft_random_uniform(graph, weft_shape_of(exact))));
    /* Adam divides by the root of a mean square, so that must not become zero. */
    code = moment->of_squares ? weft_clamp(code, 1, UNSIGNED_TOP)
                              : weft_clamp(code, 0, 2 * SIGNED_TOP);
    return weft_sum(weft_shift_left(weft_cast(code, WEFT_I32), byte_shifts(graph)), WEFT_AXES(-1),
                    true);
}

wf_moment wf_moment_of(weft_graph *graph, const weft_variable *parameter, const char *kind,
                       bool of_squares, bool quantize) {
    int64_t count = weft_shape_count(parameter->shape), blocks = count / BLOCK_VALUES;
    if (!quantize || count < LEAST_QUANTIZED || count % BLOCK_VALUES != 0)
        return (wf_moment){declare(graph, parameter, kind, "", WEFT_F32, parameter->shape)};
    wf_moment moment = {
        .codes = declare(graph, parameter, kind, "_codes", WEFT_I32,
                         WEFT_SHAPE(blocks, WORDS_A_BLOCK, 1)),
        .peaks = declare(graph, parameter, kind, "_peaks", WEFT_F32, WEFT_SHAPE(blocks, 1, 1)),
        .of_squares = of_squares};
    moment.value = weft_reshape(decode(&moment), parameter->shape);
    return moment;
}

weft_tensor wf_moment_set(const wf_moment *moment, weft_tensor value, weft_tensor finite) {
    if (!moment->codes)
        return wf_assign_if(finite, moment->value, value);
    weft_tensor blocks = weft_reshape(value, WEFT_SHAPE(-1, WORDS_A_BLOCK, BYTES_A_WORD));
    weft_tensor peaks = weft_max(weft_abs(blocks), WEFT_AXES(1, 2), true);
    weft_tensor shares = weft_div(blocks, weft_maximum(peaks, weft_full_like(peaks, FLT_MIN)));
    wf_assign_if(finite, moment->codes, encode(moment, shares));
    wf_assign_if(finite, moment->peaks, peaks);
    return value;
}
