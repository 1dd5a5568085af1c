/* The table of primitives. */
#include "graph/rules.h"

enum {
    FLOATS = WF_FLOATS,
    INTEGERS = WF_INTEGERS,
    NUMBERS = WF_NUMBERS,
    BOOLS = WF_BOOLS,
    BITS = INTEGERS | BOOLS,
    ANY = 0,

    FIRST = WF_BIT(0),
    SECOND = WF_BIT(1)
};

#define STORED WF_CLASS_STORED
#define GENERATED WF_CLASS_GENERATED
#define VIEW WF_CLASS_VIEW
#define EACH WF_CLASS_ELEMENTWISE
#define ANCHOR WF_CLASS_ANCHOR
#define OPAQUE WF_CLASS_OPAQUE
#define COMPOSITE WF_CLASS_COMPOSITE

/* Name, class, shape rule, gradient, types. */
const wf_op_info wf_ops[WF_OP_COUNT] = {
    [WF_FAILED] = {"a failed op", STORED},
    [WF_INPUT] = {"input", STORED},
    [WF_VARIABLE] = {"variable", STORED},
    [WF_DATA] = {"constant", STORED},
    [WF_RESULT] = {"a further result of a kernel", STORED},

    [WF_CONSTANT] = {"constant", GENERATED},
    [WF_IOTA] = {"arange", GENERATED},
    [WF_RANDOM] = {"random", GENERATED},

    [WF_RESHAPE] = {"reshape", VIEW, NULL, wf_grad_reshape},
    [WF_PERMUTE] = {"permute", VIEW, NULL, wf_grad_permute},
    [WF_SLICE] = {"slice", VIEW, NULL, wf_grad_slice},
    [WF_BROADCAST] = {"broadcast", VIEW, NULL, wf_grad_broadcast},
    [WF_VIEW] = {"view", VIEW},

    [WF_OUTPUT] = {"output", EACH, wf_like_first},
    [WF_ASSIGN] = {"assign", EACH, wf_like_all, wf_no_gradient},
    [WF_COPY] = {"copy", EACH, wf_like_first, wf_pass_gradient},
    [WF_STOP_GRADIENT] = {"stop_gradient", EACH, wf_like_first, wf_no_gradient},
    [WF_WITH_SLOPE] = {"with_slope", EACH, wf_like_all, wf_grad_with_slope},
    [WF_CAST] = {"cast", EACH, NULL, wf_pass_gradient, ANY},
    [WF_BITCAST] = {"bitcast", EACH, NULL, NULL, NUMBERS},
    [WF_NEG] = {"neg", EACH, wf_like_all, wf_grad_neg, NUMBERS},
    [WF_ABS] = {"abs", EACH, wf_like_all, wf_grad_abs, NUMBERS},
    [WF_FLOOR] = {"floor", EACH, wf_like_all, wf_no_gradient, NUMBERS},
    [WF_ROUND] = {"round", EACH, wf_like_all, wf_no_gradient, NUMBERS},
    [WF_SQRT] = {"sqrt", EACH, wf_like_all, wf_grad_sqrt, FLOATS},
    [WF_RSQRT] = {"rsqrt", EACH, wf_like_all, wf_grad_rsqrt, FLOATS},
    [WF_EXP] = {"exp", EACH, wf_like_all, wf_grad_exp, FLOATS},
    [WF_EXPM1] = {"expm1", EACH, wf_like_all, wf_grad_expm1, FLOATS},
    [WF_LOG] = {"log", EACH, wf_like_all, wf_grad_log, FLOATS},
    [WF_LOG1P] = {"log1p", EACH, wf_like_all, wf_grad_log1p, FLOATS},
    [WF_ERF] = {"erf", EACH, wf_like_all, wf_grad_erf, FLOATS},
    [WF_SIN] = {"sin", EACH, wf_like_all, wf_grad_sin, FLOATS},
    [WF_COS] = {"cos", EACH, wf_like_all, wf_grad_cos, FLOATS},
    [WF_TANH] = {"tanh", EACH, wf_like_all, wf_grad_tanh, FLOATS},
    [WF_SIGMOID] = {"sigmoid", EACH, wf_like_all, wf_grad_sigmoid, FLOATS},
    [WF_RELU] = {"relu", EACH, wf_like_all, wf_grad_relu, NUMBERS},
    [WF_GELU] = {"gelu", EACH, wf_like_all, wf_grad_gelu, FLOATS},
    [WF_GELU_SLOPE] = {"gelu_slope", EACH, wf_like_all, NULL, FLOATS},
    [WF_GELU_TANH] = {"gelu_tanh", EACH, wf_like_all, wf_grad_gelu, FLOATS},
    [WF_GELU_TANH_SLOPE] = {"gelu_tanh_slope", EACH, wf_like_all, NULL, FLOATS},
    [WF_HARD_SWISH] = {"hard_swish", EACH, wf_like_all, NULL, FLOATS},
    [WF_ADD] = {"add", EACH, wf_like_all, wf_pass_gradient, NUMBERS},
    [WF_SUB] = {"sub", EACH, wf_like_all, wf_grad_sub, NUMBERS},
    [WF_MUL] = {"mul", EACH, wf_like_all, wf_grad_mul, NUMBERS},
    [WF_DIV] = {"div", EACH, wf_like_all, wf_grad_div, NUMBERS},
    [WF_FMOD] = {"fmod", EACH, wf_like_all, wf_grad_fmod, NUMBERS},
    [WF_POW] = {"pow", EACH, wf_like_all, wf_grad_pow, NUMBERS},
    [WF_ATAN2] = {"atan2", EACH, wf_like_all, wf_grad_atan2, FLOATS},
    [WF_MINIMUM] = {"minimum", EACH, wf_like_all, wf_grad_extreme, NUMBERS},
    [WF_MAXIMUM] = {"maximum", EACH, wf_like_all, wf_grad_extreme, NUMBERS},
    [WF_EQUAL] = {"equal", EACH, wf_infer_comparison, NULL, ANY},
    [WF_LESS] = {"less", EACH, wf_infer_comparison, NULL, NUMBERS},
    [WF_LESS_EQUAL] = {"less_equal", EACH, wf_infer_comparison, NULL, NUMBERS},
    [WF_NOT] = {"logical_not", EACH, wf_like_all, NULL, BOOLS},
    [WF_AND] = {"and", EACH, wf_like_all, NULL, BITS},
    [WF_OR] = {"or", EACH, wf_like_all, NULL, BITS},
    [WF_XOR] = {"xor", EACH, wf_like_all, NULL, INTEGERS},
    [WF_SHIFT_LEFT] = {"shift_left", EACH, wf_like_all, NULL, INTEGERS},
    [WF_SHIFT_RIGHT] = {"shift_right", EACH, wf_like_all, NULL, INTEGERS},
    [WF_WHERE] = {"where", EACH, wf_infer_where, wf_grad_where, ANY},
    [WF_GATHER] = {"gather", EACH, wf_infer_gather, wf_grad_gather,
                   .special_inputs = FIRST | SECOND},
    [WF_PLACE] = {"place", EACH, wf_like_first, wf_grad_place, .special_inputs = SECOND},

    [WF_REDUCE] = {"reduce", ANCHOR, wf_infer_reduce, wf_grad_reduce, NUMBERS,
                   .special_inputs = FIRST},
    [WF_MATMUL] = {"matmul", ANCHOR, wf_infer_matmul, wf_grad_matmul, FLOATS},
    [WF_LINEAR] = {"linear", ANCHOR},
    [WF_ROUTED_MATMUL] = {"routed_matmul", ANCHOR, wf_infer_routed, wf_grad_routed, FLOATS},
    [WF_SEGMENT_SUM] = {"segment_sum", ANCHOR, wf_infer_segments, NULL, NUMBERS},
    [WF_MERGE] = {"merge", OPAQUE, wf_like_first, NULL, NUMBERS, .extra_result = wf_also_order},
    [WF_SCAN] = {"scan", ANCHOR, wf_like_first, wf_grad_scan, NUMBERS, .special_inputs = FIRST},
    [WF_SEARCH] = {"search_sorted", ANCHOR, wf_infer_search, NULL, NUMBERS,
                   .special_inputs = FIRST},

    [WF_SOFTMAX] = {"softmax", ANCHOR, wf_like_first, wf_grad_softmax, FLOATS,
                    .special_inputs = FIRST, .extra_result = wf_also_normalizer},
    [WF_STANDARDIZE] = {"standardize", ANCHOR, wf_like_first, wf_grad_standardize, FLOATS,
                        .special_inputs = FIRST, .extra_result = wf_also_per_row},
    [WF_STANDARDIZE_GRADIENT] = {"standardize_gradient", ANCHOR, wf_like_first, NULL, FLOATS,
                                 .special_inputs = FIRST},
    [WF_CROSS_ENTROPY] = {"cross_entropy", ANCHOR, wf_infer_per_row, wf_grad_cross_entropy, FLOATS,
                          .extra_result = wf_also_two_per_row},

    [WF_ASSIGN_ROWS] = {"assign_rows", OPAQUE, wf_like_first, wf_no_gradient,
                        .special_inputs = SECOND},
    [WF_CONV] = {"conv", ANCHOR, wf_infer_window, wf_grad_conv, FLOATS},
    [WF_CONV_TRANSPOSED] = {"conv_transposed", ANCHOR, wf_infer_window, wf_grad_conv, FLOATS},
    [WF_CONV_WEIGHTS] = {"conv_weights", ANCHOR, wf_infer_window, wf_grad_conv, FLOATS},
    [WF_DILATE] = {"dilate", ANCHOR, wf_infer_window, wf_grad_dilate, FLOATS,
                   .extra_result = wf_also_order},
    [WF_DILATE_GRADIENT] = {"dilate_gradient", ANCHOR, wf_infer_window, NULL, FLOATS},

    [WF_FLASH] = {"attention", ANCHOR, wf_infer_attention, .extra_result = wf_also_normalizer},
    [WF_FLASH_QUERIES] = {"attention_to_queries", ANCHOR, wf_like_first},
    [WF_FLASH_KEYS] = {"attention_to_keys", ANCHOR, wf_like_key, .extra_result = wf_also_value},
    [WF_FLASH_GRADIENTS] = {"attention_gradient", OPAQUE, wf_like_first,
                            .extra_result = wf_also_key_and_value},

    [WF_PAGED_ATTENTION] = {"paged_attention", ANCHOR, wf_infer_paged},
    [WF_PAGED_FLASH] = {"paged_attention", ANCHOR, wf_infer_paged},
    [WF_DECODE_ATTENTION] = {"cached_attention", OPAQUE, wf_like_first,
                             .extra_result = wf_also_attended},
    [WF_JOIN_ATTENTION] = {"join_attention", ANCHOR},

    [WF_CUSTOM] = {"custom", OPAQUE, NULL, wf_grad_custom, .extra_result = wf_also_custom},

    [WF_ATTENTION] = {"attention", COMPOSITE, wf_infer_attention, wf_grad_attention, FLOATS,
                      .extra_result = wf_also_normalizer},
    [WF_ATTENTION_GRADIENT] = {"attention_gradient", COMPOSITE, wf_like_first, NULL, FLOATS,
                               .extra_result = wf_also_key_and_value},
    [WF_CACHED_ATTENTION] = {"cached_attention", COMPOSITE, wf_like_first, NULL, FLOATS,
                             .extra_result = wf_also_attended},
    [WF_SORT] = {"sort", COMPOSITE, wf_like_first, NULL, NUMBERS, .extra_result = wf_also_order},
    [WF_SCATTER_ADD] = {"scatter_add", COMPOSITE, wf_infer_segments, wf_grad_scatter_add, NUMBERS},
};
