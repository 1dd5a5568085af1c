/* What the standard attention ops share with ONNX Runtime's. Their tensors are
 * [batch, heads, positions, width]. */
#ifndef WF_ONNX_OPS_ATTENTION_H
#define WF_ONNX_OPS_ATTENTION_H

#include "onnx/call.h"
#include "weft/nn.h"

#define WF_GROUP_QUERY_ATTENTION WF_CONTRIB("GroupQueryAttention")
#define WF_GROUP_BAD_LAST_PLACES "seqlens_k does not fit the query and the past"

/* Its inputs after the query, the key and the value. */
enum {
    WF_GROUP_PAST_KEY = 3,
    WF_GROUP_PAST_VALUE,
    WF_GROUP_LAST_PLACES,
    WF_GROUP_TOTAL_LENGTH
};

typedef enum wf_scores_stage {
    WF_SCORES_PRODUCT,
    WF_SCORES_CAPPED,
    WF_SCORES_MASKED,
    WF_SCORES_WEIGHTS,
    WF_SCORES_STAGES
} wf_scores_stage;

/* The tensors may be NULL, and broadcast to the scores. */
typedef struct wf_onnx_attention {
    double scale, cap;
    bool is_causal; /* the first query sees the keys up to `past`, and each other one more */
    int64_t past;
    weft_tensor sees, bias;
    weft_tensor sink;    /* for each row, the score of one more key, whose value is 0 */
    weft_tensor *stages; /* gets the scores at each stage */
} wf_onnx_attention;

/* Several heads of the query may share one of the key and the value. */
weft_tensor wf_onnx_attend(weft_tensor query, weft_tensor key, weft_tensor value,
                           wf_onnx_attention how);

/* Which keys the queries see by that rule of `is_causal`, as [queries, keys]. */
weft_tensor wf_onnx_causal_mask(weft_graph *graph, int64_t queries, int64_t keys, int64_t past);

/* Turns the first `width` values of each head, by the cosines and then the sines in `turns`, which
 * broadcast to [batch, heads, positions, width / 2]. */
weft_tensor wf_onnx_rotate(weft_tensor x, const weft_tensor turns[2], int64_t width,
                           bool pairs_neighbours);

/* `past` may be NULL. */
static inline weft_tensor wf_onnx_after(weft_tensor past, weft_tensor x, int axis) {
    return past ? weft_concat((const weft_tensor[]){past, x}, 2, axis) : x;
}

static inline weft_tensor wf_onnx_both(weft_tensor optional, weft_tensor mask) {
    return optional ? weft_logical_and(optional, mask) : mask;
}

#endif
