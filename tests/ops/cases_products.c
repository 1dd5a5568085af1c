#include <math.h>

#include "ops/cases.h"

/* The list says which operands are stored transposed. */
TRACE(matmul) {
    return weft_matmul(self->list.dims[0] ? weft_transpose(x[0], -1, -2) : x[0],
                       self->list.dims[1] ? weft_transpose(x[1], -1, -2) : x[1]);
}
REFERENCE(matmul) {
    return ref_matmul(self->list.dims[0] ? ref_transpose(x[0]) : x[0],
                      self->list.dims[1] ? ref_transpose(x[1]) : x[1]);
}

TRACE(vectors) {
    return weft_matmul(x[0], weft_matmul(x[1], x[2]));
}
REFERENCE(vectors) {
    array column = ref_matmul(x[1], ref_reshape(x[2], WEFT_SHAPE(x[2].count, 1)));
    return ref_reshape(ref_matmul(ref_reshape(x[0], WEFT_SHAPE(1, x[0].count)), column),
                       WEFT_SCALAR);
}

TRACE(epilogue) {
    return weft_add(weft_tanh(weft_add(weft_matmul(x[0], weft_transpose(x[1], 0, 1)), x[2])), x[3]);
}
REFERENCE(epilogue) {
    array product = ref_matmul(x[0], ref_transpose(x[1]));
    return ref_zip(ref_map(ref_zip(product, x[2], ref_add), tanh), x[3], ref_add);
}

static array attend(const op_case *self, array query, array key, array value, const array *mask,
                    const array *bias) {
    int64_t width = query.shape.dims[query.shape.rank - 1];
    int64_t queries = query.shape.dims[query.shape.rank - 2];
    int64_t keys = key.shape.dims[key.shape.rank - 2];
    array scores = ref_scale(ref_matmul(query, ref_transpose(key)),
                             self->number != 0 ? self->number : 1 / sqrt((double)width));
    if (bias)
        scores = ref_zip(scores, *bias, ref_add);
    array allowed = mask ? ref_broadcast(*mask, scores.shape) : scores;
    for (int64_t i = 0; i < scores.count; i++) {
        bool is_later = i % keys > i / keys % queries + keys - queries;
        if ((self->flag && is_later) || (mask && allowed.data[i] == 0))
            scores.data[i] = -INFINITY;
    }
    return ref_matmul(ref_softmax(scores, -1), value);
}

TRACE(attention) {
    return weft_attention(x[0], x[1], x[2],
                          &(weft_attention_options){self->flag, self->number, .mask = x[3]});
}
REFERENCE(attention) {
    return attend(self, x[0], x[1], x[2], x[3].data ? &x[3] : NULL, NULL);
}

TRACE(biased_attention) {
    return weft_attention(x[0], x[1], x[2], &(weft_attention_options){self->flag, .mask = x[3]});
}
REFERENCE(biased_attention) {
    return attend(self, x[0], x[1], x[2], NULL, &x[3]);
}

/* As a GPT has it: two heads read in place from one projection, and merged into the next. */
TRACE(block) {
    int64_t width = weft_dim(x[0], -1) / 3;
    weft_tensor parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = weft_split_heads(weft_slice(x[0], -1, i * width, (i + 1) * width, 1), 2);
    weft_tensor heads =
        weft_attention(parts[0], parts[1], parts[2], &(weft_attention_options){.causal = true});
    return weft_matmul(weft_merge_heads(heads), x[1]);
}
REFERENCE(block) {
    const int64_t *dims = x[0].shape.dims;
    int64_t width = dims[2] / 3;
    array parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = ref_permute(ref_reshape(ref_slice(x[0], 2, i * width, 1, width),
                                           WEFT_SHAPE(dims[0], dims[1], 2, width / 2)),
                               WEFT_AXES(0, 2, 1, 3));
    array heads =
        ref_permute(attend(self, parts[0], parts[1], parts[2], NULL, NULL), WEFT_AXES(0, 2, 1, 3));
    return ref_matmul(ref_reshape(heads, WEFT_SHAPE(dims[0], dims[1], width)), x[1]);
}

#define SMALL(...) {WEFT_F32, LIST(__VA_ARGS__), -0.5, 0.5}

const op_case product_cases[] = {
    {CASE("matmul", matmul),
     {FLOATS(37, 19), FLOATS(19, 43)},
     .torch = "(x0.mT if list[:1] == (1,) else x0) @ (x1.mT if list[1:] == (1,) else x1)"},
    {CASE("matmul of vectors", matmul), {FLOATS(68, 36), FLOATS(36, 140)}},
    {CASE("matmul with a transposed", matmul),
     {FLOATS(21, 35), FLOATS(21, 12)},
     .list = LIST(1, 0)},
    {CASE("matmul with b transposed", matmul),
     {FLOATS(33, 32), FLOATS(20, 32)},
     .list = LIST(0, 1)},
    {CASE("matmul with both transposed", matmul),
     {FLOATS(12, 8), FLOATS(7, 12)},
     .list = LIST(1, 1)},
    {CASE("matmul in parts", matmul), {SMALL(5003, 12), SMALL(5003, 8)}, .list = LIST(1, 0)},
    {CASE("matmul of batches", matmul), {FLOATS(3, 1, 5, 7), FLOATS(2, 7, 9)}},
    {CASE("matmul of batches by one matrix", matmul),
     {FLOATS(3, 8, 5), FLOATS(8, 4)},
     .list = LIST(1, 0)},
    {CASE("matmul of ones", matmul), {FLOATS(1, 1), FLOATS(1, 1)}},
    {CASE("matmul of a few long rows", matmul), {SMALL(2, 3, 70), SMALL(2, 70, 12)}},
    {CASE("matmul over nothing", matmul), {FLOATS(3, 0), FLOATS(0, 5)}},
    {CASE("matmul with a vector on each side", vectors),
     {FLOATS(7), FLOATS(7, 9), FLOATS(9)},
     .torch = "x0 @ (x1 @ x2)"},
    {CASE("matmul with an epilogue", epilogue),
     {SMALL(3, 7, 17), SMALL(13, 17), SMALL(13), FLOATS(3, 7, 13)},
     .torch = "F.linear(x0, x1, x2).tanh() + x3"},
    {CASE("matmul of one long row with an epilogue", epilogue),
     {SMALL(1, 136), SMALL(7, 136), SMALL(7), FLOATS(1, 7)}},
    {CASE("matmul with an epilogue of vectors", epilogue),
     {SMALL(2, 35, 16), SMALL(24, 16), SMALL(24), FLOATS(35, 1)}},

    {CASE("attention", attention),
     {FLOATS(2, 5, 3), FLOATS(2, 7, 3), FLOATS(2, 7, 6)},
     .number = 0.3,
     .torch = "attention(x0, x1, x2, x3, flag, number)"},
    {CASE("causal attention over several tiles", attention),
     {FLOATS(2, 148, 8), FLOATS(2, 148, 8), FLOATS(2, 148, 8)},
     .flag = true},
    {CASE("causal attention with earlier keys, shared by heads", attention),
     {FLOATS(3, 2, 5), FLOATS(1, 9, 5), FLOATS(9, 5)},
     .flag = true},
    {CASE("attention with a mask that hides whole rows", attention),
     {FLOATS(2, 13, 4), FLOATS(2, 2, 4), FLOATS(2, 2, 4), BOOLS(13, 2)}},
    {CASE("attention with an additive mask", biased_attention),
     {FLOATS(2, 19, 4), FLOATS(2, 21, 4), FLOATS(2, 21, 4), FLOATS(2, 1, 21)},
     .torch = "attention(x0, x1, x2, x3, flag, 0)"},
    {CASE("causal attention with an additive mask", biased_attention),
     {FLOATS(2, 6, 4), FLOATS(2, 6, 4), FLOATS(2, 6, 4), FLOATS(6, 6)},
     .flag = true},
    {CASE("attention between projections", block),
     {FLOATS(3, 11, 48), SMALL(16, 12)},
     .flag = true,
     .torch = "attention(*x0.unflatten(-1, (3, 2, -1)).permute(2, 0, 3, 1, 4), None, True, 0)"
              ".transpose(1, 2).flatten(2) @ x1"},
    {0},
};
