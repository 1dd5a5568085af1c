/* Matrix products of f32. */
#ifndef WEFT_OPS_PRODUCTS_H
#define WEFT_OPS_PRODUCTS_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* NumPy's matmul: leading axes are batches and broadcast, and either side may be a vector. */
WEFT_API weft_tensor weft_matmul(weft_tensor a, weft_tensor b);

/* NumPy's einsum of 1 to 16 tensors, such as "bij,bjk->bik". "..." stands for further axes, and an
 * axis of size 1 broadcasts. With no "->", the result has the letters that appear once, in order.
 * It is worked out as matmuls of two tensors at a time, the smallest result first. */
WEFT_API weft_tensor weft_einsum(const char *equation, const weft_tensor *tensors, int count);

typedef struct weft_attention_options {
    bool causal;    /* the last query sees every key, and each before it sees one fewer */
    double scale;   /* of the scores; the default is 1 / sqrt(width) */
    double dropout; /* of the weights */
    /* Broadcast to [..., queries, keys]. In bool, true lets a query see a key. In f32 it is added
     * to the scaled scores, and may be learned, at the cost of keeping all scores in memory. */
    weft_tensor mask;
} weft_attention_options;

/* softmax(query key^T * scale) value, for query [..., queries, width], key [..., keys, width] and
 * value [..., keys, value width]; leading axes broadcast. Only the result and two numbers for
 * each row are kept for the backward pass. A query that sees no key gives zeros. */
WEFT_API weft_tensor weft_attention(weft_tensor query, weft_tensor key, weft_tensor value,
                                    const weft_attention_options *options);

WEFT_END_DECLS

#define WEFT_PRODUCTS_DECLARED
#include "weft/sites.h"

#endif
