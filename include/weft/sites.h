/* Makes each op note its caller's file and line; see weft_called_from. A header includes this
 * after its declarations, so there is no include guard. Written by scripts/write_sites.py. */
#ifndef WEFT_NO_CALL_SITES
/* clang-format off */

#define WEFT_HERE(call) weft_called_from(call, __FILE__, __LINE__)

#ifdef WEFT_CUSTOM_DECLARED
#define weft_custom(...) WEFT_HERE(weft_custom(__VA_ARGS__))
#define weft_custom_result(...) WEFT_HERE(weft_custom_result(__VA_ARGS__))
#endif

#ifdef WEFT_GRAPH_DECLARED
#define weft_graph_fail(...) WEFT_HERE(weft_graph_fail(__VA_ARGS__))
#define weft_input(...) WEFT_HERE(weft_input(__VA_ARGS__))
#define weft_output(...) WEFT_HERE(weft_output(__VA_ARGS__))
#define weft_parameter(...) WEFT_HERE(weft_parameter(__VA_ARGS__))
#define weft_state(...) WEFT_HERE(weft_state(__VA_ARGS__))
#define weft_frozen(...) WEFT_HERE(weft_frozen(__VA_ARGS__))
#define weft_assign(...) WEFT_HERE(weft_assign(__VA_ARGS__))
#endif

#ifdef WEFT_IMAGE_DECLARED
#define weft_convolve(...) WEFT_HERE(weft_convolve(__VA_ARGS__))
#define weft_convolve_transposed(...) WEFT_HERE(weft_convolve_transposed(__VA_ARGS__))
#define weft_max_pool(...) WEFT_HERE(weft_max_pool(__VA_ARGS__))
#define weft_average_pool(...) WEFT_HERE(weft_average_pool(__VA_ARGS__))
#define weft_grey_dilation(...) WEFT_HERE(weft_grey_dilation(__VA_ARGS__))
#define weft_resize(...) WEFT_HERE(weft_resize(__VA_ARGS__))
#define weft_grid_sample(...) WEFT_HERE(weft_grid_sample(__VA_ARGS__))
#define weft_affine_grid(...) WEFT_HERE(weft_affine_grid(__VA_ARGS__))
#define weft_crop_and_resize(...) WEFT_HERE(weft_crop_and_resize(__VA_ARGS__))
#define weft_depth_to_space(...) WEFT_HERE(weft_depth_to_space(__VA_ARGS__))
#define weft_space_to_depth(...) WEFT_HERE(weft_space_to_depth(__VA_ARGS__))
#define weft_space_to_batch(...) WEFT_HERE(weft_space_to_batch(__VA_ARGS__))
#define weft_batch_to_space(...) WEFT_HERE(weft_batch_to_space(__VA_ARGS__))
#define weft_non_max_suppression(...) WEFT_HERE(weft_non_max_suppression(__VA_ARGS__))
#endif

#ifdef WEFT_IMAGE_NN_DECLARED
#define weft_conv(...) WEFT_HERE(weft_conv(__VA_ARGS__))
#define weft_conv_transposed(...) WEFT_HERE(weft_conv_transposed(__VA_ARGS__))
#define weft_batch_norm(...) WEFT_HERE(weft_batch_norm(__VA_ARGS__))
#define weft_group_norm(...) WEFT_HERE(weft_group_norm(__VA_ARGS__))
#define weft_local_response_norm(...) WEFT_HERE(weft_local_response_norm(__VA_ARGS__))
#endif

#ifdef WEFT_DECODER_DECLARED
#define weft_lm_logits(...) WEFT_HERE(weft_lm_logits(__VA_ARGS__))
#endif

#ifdef WEFT_NN_DECLARED
#define weft_linear(...) WEFT_HERE(weft_linear(__VA_ARGS__))
#define weft_embedding(...) WEFT_HERE(weft_embedding(__VA_ARGS__))
#define weft_layer_norm(...) WEFT_HERE(weft_layer_norm(__VA_ARGS__))
#define weft_rms_norm(...) WEFT_HERE(weft_rms_norm(__VA_ARGS__))
#define weft_split_heads(...) WEFT_HERE(weft_split_heads(__VA_ARGS__))
#define weft_merge_heads(...) WEFT_HERE(weft_merge_heads(__VA_ARGS__))
#define weft_rope(...) WEFT_HERE(weft_rope(__VA_ARGS__))
#define weft_multi_head_attention(...) WEFT_HERE(weft_multi_head_attention(__VA_ARGS__))
#define weft_cross_entropy(...) WEFT_HERE(weft_cross_entropy(__VA_ARGS__))
#define weft_binary_cross_entropy(...) WEFT_HERE(weft_binary_cross_entropy(__VA_ARGS__))
#define weft_binary_cross_entropy_with_logits(...) WEFT_HERE(weft_binary_cross_entropy_with_logits(__VA_ARGS__))
#define weft_mse(...) WEFT_HERE(weft_mse(__VA_ARGS__))
#endif

#ifdef WEFT_ACTIVATIONS_DECLARED
#define weft_relu(...) WEFT_HERE(weft_relu(__VA_ARGS__))
#define weft_relu6(...) WEFT_HERE(weft_relu6(__VA_ARGS__))
#define weft_leaky_relu(...) WEFT_HERE(weft_leaky_relu(__VA_ARGS__))
#define weft_prelu(...) WEFT_HERE(weft_prelu(__VA_ARGS__))
#define weft_elu(...) WEFT_HERE(weft_elu(__VA_ARGS__))
#define weft_selu(...) WEFT_HERE(weft_selu(__VA_ARGS__))
#define weft_gelu(...) WEFT_HERE(weft_gelu(__VA_ARGS__))
#define weft_gelu_tanh(...) WEFT_HERE(weft_gelu_tanh(__VA_ARGS__))
#define weft_sigmoid(...) WEFT_HERE(weft_sigmoid(__VA_ARGS__))
#define weft_log_sigmoid(...) WEFT_HERE(weft_log_sigmoid(__VA_ARGS__))
#define weft_silu(...) WEFT_HERE(weft_silu(__VA_ARGS__))
#define weft_softplus(...) WEFT_HERE(weft_softplus(__VA_ARGS__))
#define weft_hard_sigmoid(...) WEFT_HERE(weft_hard_sigmoid(__VA_ARGS__))
#define weft_hard_swish(...) WEFT_HERE(weft_hard_swish(__VA_ARGS__))
#endif

#ifdef WEFT_CONSTANTS_DECLARED
#define weft_scalar(...) WEFT_HERE(weft_scalar(__VA_ARGS__))
#define weft_full(...) WEFT_HERE(weft_full(__VA_ARGS__))
#define weft_full_like(...) WEFT_HERE(weft_full_like(__VA_ARGS__))
#define weft_constant(...) WEFT_HERE(weft_constant(__VA_ARGS__))
#define weft_arange(...) WEFT_HERE(weft_arange(__VA_ARGS__))
#define weft_range(...) WEFT_HERE(weft_range(__VA_ARGS__))
#define weft_linspace(...) WEFT_HERE(weft_linspace(__VA_ARGS__))
#define weft_random_uniform(...) WEFT_HERE(weft_random_uniform(__VA_ARGS__))
#define weft_random_normal(...) WEFT_HERE(weft_random_normal(__VA_ARGS__))
#define weft_random_categorical(...) WEFT_HERE(weft_random_categorical(__VA_ARGS__))
#define weft_dropout(...) WEFT_HERE(weft_dropout(__VA_ARGS__))
#endif

#ifdef WEFT_ELEMENTWISE_DECLARED
#define weft_neg(...) WEFT_HERE(weft_neg(__VA_ARGS__))
#define weft_abs(...) WEFT_HERE(weft_abs(__VA_ARGS__))
#define weft_square(...) WEFT_HERE(weft_square(__VA_ARGS__))
#define weft_sign(...) WEFT_HERE(weft_sign(__VA_ARGS__))
#define weft_floor(...) WEFT_HERE(weft_floor(__VA_ARGS__))
#define weft_ceil(...) WEFT_HERE(weft_ceil(__VA_ARGS__))
#define weft_trunc(...) WEFT_HERE(weft_trunc(__VA_ARGS__))
#define weft_round(...) WEFT_HERE(weft_round(__VA_ARGS__))
#define weft_clamp(...) WEFT_HERE(weft_clamp(__VA_ARGS__))
#define weft_reciprocal(...) WEFT_HERE(weft_reciprocal(__VA_ARGS__))
#define weft_sqrt(...) WEFT_HERE(weft_sqrt(__VA_ARGS__))
#define weft_rsqrt(...) WEFT_HERE(weft_rsqrt(__VA_ARGS__))
#define weft_exp(...) WEFT_HERE(weft_exp(__VA_ARGS__))
#define weft_expm1(...) WEFT_HERE(weft_expm1(__VA_ARGS__))
#define weft_log(...) WEFT_HERE(weft_log(__VA_ARGS__))
#define weft_log1p(...) WEFT_HERE(weft_log1p(__VA_ARGS__))
#define weft_log2(...) WEFT_HERE(weft_log2(__VA_ARGS__))
#define weft_log10(...) WEFT_HERE(weft_log10(__VA_ARGS__))
#define weft_erf(...) WEFT_HERE(weft_erf(__VA_ARGS__))
#define weft_sin(...) WEFT_HERE(weft_sin(__VA_ARGS__))
#define weft_cos(...) WEFT_HERE(weft_cos(__VA_ARGS__))
#define weft_tan(...) WEFT_HERE(weft_tan(__VA_ARGS__))
#define weft_asin(...) WEFT_HERE(weft_asin(__VA_ARGS__))
#define weft_acos(...) WEFT_HERE(weft_acos(__VA_ARGS__))
#define weft_atan(...) WEFT_HERE(weft_atan(__VA_ARGS__))
#define weft_atan2(...) WEFT_HERE(weft_atan2(__VA_ARGS__))
#define weft_sinh(...) WEFT_HERE(weft_sinh(__VA_ARGS__))
#define weft_cosh(...) WEFT_HERE(weft_cosh(__VA_ARGS__))
#define weft_tanh(...) WEFT_HERE(weft_tanh(__VA_ARGS__))
#define weft_asinh(...) WEFT_HERE(weft_asinh(__VA_ARGS__))
#define weft_acosh(...) WEFT_HERE(weft_acosh(__VA_ARGS__))
#define weft_atanh(...) WEFT_HERE(weft_atanh(__VA_ARGS__))
#define weft_add(...) WEFT_HERE(weft_add(__VA_ARGS__))
#define weft_sub(...) WEFT_HERE(weft_sub(__VA_ARGS__))
#define weft_mul(...) WEFT_HERE(weft_mul(__VA_ARGS__))
#define weft_div(...) WEFT_HERE(weft_div(__VA_ARGS__))
#define weft_minimum(...) WEFT_HERE(weft_minimum(__VA_ARGS__))
#define weft_maximum(...) WEFT_HERE(weft_maximum(__VA_ARGS__))
#define weft_floor_div(...) WEFT_HERE(weft_floor_div(__VA_ARGS__))
#define weft_mod(...) WEFT_HERE(weft_mod(__VA_ARGS__))
#define weft_fmod(...) WEFT_HERE(weft_fmod(__VA_ARGS__))
#define weft_pow(...) WEFT_HERE(weft_pow(__VA_ARGS__))
#define weft_add_scalar(...) WEFT_HERE(weft_add_scalar(__VA_ARGS__))
#define weft_mul_scalar(...) WEFT_HERE(weft_mul_scalar(__VA_ARGS__))
#define weft_pow_scalar(...) WEFT_HERE(weft_pow_scalar(__VA_ARGS__))
#define weft_equal(...) WEFT_HERE(weft_equal(__VA_ARGS__))
#define weft_not_equal(...) WEFT_HERE(weft_not_equal(__VA_ARGS__))
#define weft_less(...) WEFT_HERE(weft_less(__VA_ARGS__))
#define weft_less_equal(...) WEFT_HERE(weft_less_equal(__VA_ARGS__))
#define weft_greater(...) WEFT_HERE(weft_greater(__VA_ARGS__))
#define weft_greater_equal(...) WEFT_HERE(weft_greater_equal(__VA_ARGS__))
#define weft_is_nan(...) WEFT_HERE(weft_is_nan(__VA_ARGS__))
#define weft_is_infinite(...) WEFT_HERE(weft_is_infinite(__VA_ARGS__))
#define weft_is_finite(...) WEFT_HERE(weft_is_finite(__VA_ARGS__))
#define weft_logical_not(...) WEFT_HERE(weft_logical_not(__VA_ARGS__))
#define weft_logical_and(...) WEFT_HERE(weft_logical_and(__VA_ARGS__))
#define weft_logical_or(...) WEFT_HERE(weft_logical_or(__VA_ARGS__))
#define weft_logical_xor(...) WEFT_HERE(weft_logical_xor(__VA_ARGS__))
#define weft_bitwise_not(...) WEFT_HERE(weft_bitwise_not(__VA_ARGS__))
#define weft_bitwise_and(...) WEFT_HERE(weft_bitwise_and(__VA_ARGS__))
#define weft_bitwise_or(...) WEFT_HERE(weft_bitwise_or(__VA_ARGS__))
#define weft_bitwise_xor(...) WEFT_HERE(weft_bitwise_xor(__VA_ARGS__))
#define weft_shift_left(...) WEFT_HERE(weft_shift_left(__VA_ARGS__))
#define weft_shift_right(...) WEFT_HERE(weft_shift_right(__VA_ARGS__))
#define weft_where(...) WEFT_HERE(weft_where(__VA_ARGS__))
#define weft_cast(...) WEFT_HERE(weft_cast(__VA_ARGS__))
#define weft_stop_gradient(...) WEFT_HERE(weft_stop_gradient(__VA_ARGS__))
#endif

#ifdef WEFT_FOURIER_DECLARED
#define weft_complex(...) WEFT_HERE(weft_complex(__VA_ARGS__))
#define weft_real(...) WEFT_HERE(weft_real(__VA_ARGS__))
#define weft_imaginary(...) WEFT_HERE(weft_imaginary(__VA_ARGS__))
#define weft_complex_abs(...) WEFT_HERE(weft_complex_abs(__VA_ARGS__))
#define weft_conjugate(...) WEFT_HERE(weft_conjugate(__VA_ARGS__))
#define weft_complex_mul(...) WEFT_HERE(weft_complex_mul(__VA_ARGS__))
#define weft_fft(...) WEFT_HERE(weft_fft(__VA_ARGS__))
#define weft_inverse_fft(...) WEFT_HERE(weft_inverse_fft(__VA_ARGS__))
#define weft_real_fft(...) WEFT_HERE(weft_real_fft(__VA_ARGS__))
#define weft_inverse_real_fft(...) WEFT_HERE(weft_inverse_real_fft(__VA_ARGS__))
#endif

#ifdef WEFT_INDEXING_DECLARED
#define weft_gather(...) WEFT_HERE(weft_gather(__VA_ARGS__))
#define weft_gather_elements(...) WEFT_HERE(weft_gather_elements(__VA_ARGS__))
#define weft_gather_nd(...) WEFT_HERE(weft_gather_nd(__VA_ARGS__))
#define weft_scatter(...) WEFT_HERE(weft_scatter(__VA_ARGS__))
#define weft_scatter_elements(...) WEFT_HERE(weft_scatter_elements(__VA_ARGS__))
#define weft_scatter_nd(...) WEFT_HERE(weft_scatter_nd(__VA_ARGS__))
#define weft_segment_sum(...) WEFT_HERE(weft_segment_sum(__VA_ARGS__))
#define weft_bincount(...) WEFT_HERE(weft_bincount(__VA_ARGS__))
#define weft_one_hot(...) WEFT_HERE(weft_one_hot(__VA_ARGS__))
#define weft_sort(...) WEFT_HERE(weft_sort(__VA_ARGS__))
#define weft_argsort(...) WEFT_HERE(weft_argsort(__VA_ARGS__))
#define weft_top_k(...) WEFT_HERE(weft_top_k(__VA_ARGS__))
#define weft_search_sorted(...) WEFT_HERE(weft_search_sorted(__VA_ARGS__))
#endif

#ifdef WEFT_MOVEMENT_DECLARED
#define weft_reshape(...) WEFT_HERE(weft_reshape(__VA_ARGS__))
#define weft_permute(...) WEFT_HERE(weft_permute(__VA_ARGS__))
#define weft_transpose(...) WEFT_HERE(weft_transpose(__VA_ARGS__))
#define weft_broadcast(...) WEFT_HERE(weft_broadcast(__VA_ARGS__))
#define weft_slice(...) WEFT_HERE(weft_slice(__VA_ARGS__))
#define weft_flip(...) WEFT_HERE(weft_flip(__VA_ARGS__))
#define weft_split(...) WEFT_HERE(weft_split(__VA_ARGS__))
#define weft_tile(...) WEFT_HERE(weft_tile(__VA_ARGS__))
#define weft_diagonal(...) WEFT_HERE(weft_diagonal(__VA_ARGS__))
#define weft_diagonal_matrix(...) WEFT_HERE(weft_diagonal_matrix(__VA_ARGS__))
#define weft_lower_triangle(...) WEFT_HERE(weft_lower_triangle(__VA_ARGS__))
#define weft_upper_triangle(...) WEFT_HERE(weft_upper_triangle(__VA_ARGS__))
#define weft_concat(...) WEFT_HERE(weft_concat(__VA_ARGS__))
#define weft_stack(...) WEFT_HERE(weft_stack(__VA_ARGS__))
#define weft_pad(...) WEFT_HERE(weft_pad(__VA_ARGS__))
#endif

#ifdef WEFT_PRODUCTS_DECLARED
#define weft_matmul(...) WEFT_HERE(weft_matmul(__VA_ARGS__))
#define weft_einsum(...) WEFT_HERE(weft_einsum(__VA_ARGS__))
#define weft_attention(...) WEFT_HERE(weft_attention(__VA_ARGS__))
#endif

#ifdef WEFT_REDUCTIONS_DECLARED
#define weft_sum(...) WEFT_HERE(weft_sum(__VA_ARGS__))
#define weft_mean(...) WEFT_HERE(weft_mean(__VA_ARGS__))
#define weft_max(...) WEFT_HERE(weft_max(__VA_ARGS__))
#define weft_min(...) WEFT_HERE(weft_min(__VA_ARGS__))
#define weft_product(...) WEFT_HERE(weft_product(__VA_ARGS__))
#define weft_any(...) WEFT_HERE(weft_any(__VA_ARGS__))
#define weft_all(...) WEFT_HERE(weft_all(__VA_ARGS__))
#define weft_variance(...) WEFT_HERE(weft_variance(__VA_ARGS__))
#define weft_log_sum_exp(...) WEFT_HERE(weft_log_sum_exp(__VA_ARGS__))
#define weft_argmax(...) WEFT_HERE(weft_argmax(__VA_ARGS__))
#define weft_argmin(...) WEFT_HERE(weft_argmin(__VA_ARGS__))
#define weft_cumulative_sum(...) WEFT_HERE(weft_cumulative_sum(__VA_ARGS__))
#define weft_cumulative_product(...) WEFT_HERE(weft_cumulative_product(__VA_ARGS__))
#define weft_softmax(...) WEFT_HERE(weft_softmax(__VA_ARGS__))
#define weft_log_softmax(...) WEFT_HERE(weft_log_softmax(__VA_ARGS__))
#define weft_standardize(...) WEFT_HERE(weft_standardize(__VA_ARGS__))
#endif

/* clang-format on */
#endif
