/* The rules that the op table names. wf_op_info says what each kind does. */
#ifndef WF_GRAPH_RULES_H
#define WF_GRAPH_RULES_H

#include "graph/graph.h"

typedef bool wf_shape_rule(wf_node *node);
wf_shape_rule wf_like_first, wf_like_all, wf_infer_comparison, wf_infer_where, wf_infer_gather,
    wf_infer_reduce, wf_infer_matmul, wf_infer_segments, wf_infer_per_row, wf_like_key,
    wf_infer_attention, wf_infer_search;

typedef bool wf_result_rule(const wf_node *node, int index, wf_node *result);
wf_result_rule wf_also_value, wf_also_per_row, wf_also_two_per_row, wf_also_normalizer,
    wf_also_order, wf_also_custom, wf_also_key_and_value;

typedef weft_tensor wf_gradient_rule(weft_tensor node, weft_tensor upstream, int index);
wf_gradient_rule wf_no_gradient, wf_pass_gradient, wf_grad_reshape, wf_grad_permute, wf_grad_slice,
    wf_grad_broadcast, wf_grad_neg, wf_grad_abs, wf_grad_sqrt, wf_grad_rsqrt, wf_grad_exp,
    wf_grad_log, wf_grad_tanh, wf_grad_sigmoid, wf_grad_relu, wf_grad_gelu, wf_grad_sub,
    wf_grad_mul, wf_grad_div, wf_grad_extreme, wf_grad_where, wf_grad_gather, wf_grad_scatter_add,
    wf_grad_place, wf_grad_reduce, wf_grad_matmul, wf_grad_softmax, wf_grad_standardize,
    wf_grad_cross_entropy, wf_grad_attention, wf_grad_custom, wf_grad_with_slope, wf_grad_expm1,
    wf_grad_log1p, wf_grad_erf, wf_grad_sin, wf_grad_cos, wf_grad_fmod, wf_grad_pow, wf_grad_atan2,
    wf_grad_scan;

/* In ops/routed.c. */
wf_shape_rule wf_infer_routed;
wf_gradient_rule wf_grad_routed;

/* In ops/paged.c. */
wf_shape_rule wf_infer_paged;
wf_result_rule wf_also_attended;

/* In window.c. */
wf_shape_rule wf_infer_window;
wf_gradient_rule wf_grad_conv, wf_grad_dilate;

#endif
