/* A wrong call names the op that the user called, and the argument. None of this needs a device. */
#include <math.h>

#include "support/mistakes.h"

#define B(...) weft_full(g, WEFT_BOOL, WEFT_SHAPE(__VA_ARGS__), 1)
#define TWO(a, b) ((weft_tensor[]){a, b}), 2
#define SCALAR weft_scalar(g, 1)

#define SHAPE(expression, part) assert_mistake(expression, WEFT_ERROR_SHAPE, part)
#define ARGUMENT(expression, part) assert_mistake(expression, WEFT_ERROR_ARGUMENT, part)
#define LIMIT(expression, part) assert_mistake(expression, WEFT_ERROR_LIMIT, part)

static void elementwise_ops(void **state) {
    (void)state;
    SHAPE(weft_asinh(I(2)), "asinh: is not defined for i32; cast x to f32");
    SHAPE(weft_sign(B(2)), "sign: is not defined for bool; cast x to f32 or i32");
    SHAPE(weft_bitwise_and(F(2), F(2)), "bitwise_and: is not defined for f32; cast a and b to i32");
    SHAPE(weft_mod(F(2), I(2)), "mod: the operands are f32 [2] and i32 [2]; cast a or b");
    SHAPE(weft_greater(F(2), F(3)), "greater: the shapes [2] and [3] do not broadcast (a and b)");
    SHAPE(weft_where(B(3), F(2), F(2)),
          "where: the shapes [3] and [2] do not broadcast (condition");
    SHAPE(weft_prelu(F(2, 3), F(2)), "prelu: slopes [2] does not broadcast to [2, 3]");
    ARGUMENT(weft_clamp(F(2), 1, 0), "clamp: low, 1, must be at most high, 0");
    ARGUMENT(weft_clamp(I(2), 0, 1.5), "clamp: high 1.5 is not an i32");
    ARGUMENT(weft_pow_scalar(I(2), 0.5), "pow_scalar: value 0.5 is not an i32");
    ARGUMENT(weft_pow(F(2), NULL), "pow: operand 2 is NULL (b)");
}

static void sequences_and_reductions(void **state) {
    (void)state;
    ARGUMENT(weft_arange(g, -1), "arange: count must be from 0");
    ARGUMENT(weft_range(g, WEFT_BOOL, 0, 1, 1), "range: dtype");
    ARGUMENT(weft_range(g, WEFT_F32, 0, 1, 0), "times step 0");
    ARGUMENT(weft_range(g, WEFT_F32, 0, NAN, 1), "does not reach stop");
    ARGUMENT(weft_range(g, WEFT_I32, 0, 9, 0.5), "range: step 0.5 is not an i32");
    ARGUMENT(weft_range(g, WEFT_I32, 0, 1e10, 1e9), "range: the last value");
    ARGUMENT(weft_linspace(g, 0, 1, -2), "linspace: count");
    SHAPE(weft_random_normal(g, WEFT_SHAPE(-2)), "random_normal: the shape [-2]");
    SHAPE(weft_random_categorical(F(2, 0), 1), "random_categorical: logits [2, 0] have no classes");
    LIMIT(weft_random_categorical(F(4, 2), 1 << 30),
          "random_categorical: the shape [4, 1073741824]");
    SHAPE(weft_any(F(2), WEFT_ALL_AXES, false), "any: is not defined for f32; cast x to bool");
    SHAPE(weft_variance(F(2), WEFT_AXES(1), false, 0), "variance: [1] are not distinct axes");
    ARGUMENT(weft_variance(F(2), WEFT_AXES(0), false, -1), "variance: correction");
    SHAPE(weft_log_sum_exp(F(2), WEFT_AXES(0, 0), false), "log_sum_exp: [0, 0]");
    SHAPE(weft_argmax(F(2, 0), 1, false), "argmax: an axis of the shape [2, 0] is empty");
    SHAPE(weft_cumulative_sum(F(2), 1, NULL), "cumulative_sum: the shape [2] has no axis 1");
}

static void movement(void **state) {
    (void)state;
    weft_tensor parts[2];
    SHAPE(weft_split(F(5), 0, NULL, 2, parts), "split: a count of 2 equal parts comes to 4");
    SHAPE(weft_split(F(5), 0, (int64_t[]){1, 3}, 2, parts),
          "2 sizes comes to 4, not to axis 0 of [5]");
    ARGUMENT(weft_split(F(5), 0, (int64_t[]){-1, 6}, 2, parts), "split: each of sizes");
    ARGUMENT(weft_split(F(5), 0, NULL, 0, parts), "split: count");
    ARGUMENT(weft_split(F(5), 0, NULL, 1, NULL), "split: parts is NULL");
    SHAPE(weft_stack(TWO(F(2), F(3)), 0), "stack: tensors[0], f32 [2], and tensors[1], f32 [3]");
    SHAPE(weft_stack(TWO(F(2), F(2)), 2), "stack: a stack of [2] has no axis 2");
    LIMIT(weft_stack(TWO(F(1 << 30), F(1 << 30)), 0), "stack: the shape [2, 1073741824]");
    LIMIT(weft_stack((weft_tensor[]){F(1, 1, 1, 1, 1, 1, 1, 1)}, 1, -1),
          "stack: the shape [9 axes]");
    ARGUMENT(weft_tile(F(2), WEFT_SHAPE(-1)), "tile: repeats [-1]");
    LIMIT(weft_tile(F(4, 4), WEFT_SHAPE(2, 1 << 29)), "tile: the shape");
    SHAPE(weft_flip(SCALAR, 0), "flip: the shape [] has no axis 0");
    SHAPE(weft_diagonal(F(2), 0), "diagonal: x [2] has fewer than two axes");
    SHAPE(weft_upper_triangle(F(2), INT64_MIN), "upper_triangle: x [2]");
    LIMIT(weft_diagonal_matrix(F(1 << 16)), "diagonal_matrix: the shape [65536, 65536]");
    SHAPE(weft_pad(F(2), WEFT_SHAPE(1, 1), WEFT_SHAPE(1, 1), NULL), "pad: before [1, 1] and after");
    SHAPE(weft_pad(F(2), WEFT_SHAPE(-2), WEFT_SHAPE(-1), NULL), "after [-1] do not fit x [2]");
    SHAPE(weft_pad(F(2), WEFT_SHAPE(INT64_MAX), WEFT_SHAPE(1), NULL), "pad: before");
    SHAPE(weft_pad(F(0), WEFT_SHAPE(1), WEFT_SHAPE(1), &(weft_pad_options){WEFT_PAD_EDGE}),
          "pad: axis 0 of x [0] has nothing to repeat");
    ARGUMENT(weft_pad(F(2), WEFT_SHAPE(1), WEFT_SHAPE(1), &(weft_pad_options){WEFT_PAD_WRAP + 1}),
             "pad: mode 5");
}

static void indexing(void **state) {
    (void)state;
    const weft_scatter_mode add = WEFT_SCATTER_ADD;
    SHAPE(weft_gather_elements(F(2, 3), 1, I(3, 3)), "gather_elements: indices [3, 3] must have");
    SHAPE(weft_gather_elements(F(2, 3), 1, F(2, 3)), "gather_elements: indices must be i32");
    SHAPE(weft_gather_nd(F(2, 3), I(4, 3), 0), "gather_nd: indices [4, 3] are not coordinates");
    SHAPE(weft_gather_nd(F(2, 3), I(4, 1), 1), "in x [2, 3] after 1 batch axes");
    SHAPE(weft_scatter(F(2, 3), 0, I(4), F(4, 2), add),
          "scatter: updates [4, 2] does not broadcast to [4, 3]");
    SHAPE(weft_scatter_elements(F(2), 0, I(4), I(4), add),
          "scatter_elements: updates must be f32, not i32");
    SHAPE(weft_scatter_nd(B(2), I(4, 1), B(4), add), "scatter_nd: x must be f32 or i32, not bool");
    ARGUMENT(weft_scatter(F(2), 0, I(4), F(4), add + 1), "scatter: mode 2");
    ARGUMENT(weft_scatter(F(2), 0, NULL, F(4), add), "scatter: operand 2 is NULL (indices)");
    SHAPE(weft_segment_sum(F(3, 2), I(2), 4), "segment_sum: segments [2] must have one entry");
    SHAPE(weft_bincount(I(3), F(2), 4), "bincount: weights [2] does not broadcast to [3]");
    ARGUMENT(weft_one_hot(I(3), -1), "one_hot: classes");
    SHAPE(weft_sort(F(3), 1, false), "sort: the shape [3] has no axis 1");
    SHAPE(weft_top_k(F(3), 0, 4, NULL), "top_k: k, 4, is not from 0 to the size of axis 0 of [3]");
    SHAPE(weft_search_sorted(F(2, 3), F(3, 3), false),
          "search_sorted: sorted [2, 3] must be one row");
    SHAPE(weft_search_sorted(F(3), I(3), false), "search_sorted: values must be f32, not i32");
}

static void transforms_and_einsum(void **state) {
    (void)state;
    SHAPE(weft_fft(F(4, 3), 0), "fft: x must be f32 with a last axis of 2, not f32 [4, 3]");
    SHAPE(weft_inverse_fft(F(4, 2), -1), "inverse_fft: axis 1 of x [4, 2] holds the real and");
    SHAPE(weft_complex_mul(F(2), F(3)), "complex_mul: b must be");
    SHAPE(weft_complex(F(2), F(3)), "(real and imaginary)");
    ARGUMENT(weft_inverse_real_fft(F(4, 2), 0, -1), "inverse_real_fft: length");
    LIMIT(weft_fft(F(1000000007, 2), 0), "fft: the shape");

    SHAPE(weft_einsum("ij,jk", TWO(F(2, 3), F(4, 5))),
          "einsum: j is 4 in tensors[1] [4, 5], but 3");
    SHAPE(weft_einsum("ij,j", TWO(F(2, 3), F(3, 5))), "the equation gives tensors[1] 1 axes");
    SHAPE(weft_einsum("i,i", TWO(F(2), I(2))), "einsum: tensors[1] must be f32");
    SHAPE(weft_einsum("...,...", TWO(F(2), F(3))), "einsum: ... is 3");
    ARGUMENT(weft_einsum("i", TWO(F(2), F(2))), "the equation has 1 operands, but count is 2");
    ARGUMENT(weft_einsum("i,i,i", TWO(F(2), F(2))), "the equation has 3 operands");
    ARGUMENT(weft_einsum("i,i->k", TWO(F(2), F(2))), "result has k but no operand does");
    ARGUMENT(weft_einsum("i,i->ii", TWO(F(2), F(2))), "result has i twice");
    ARGUMENT(weft_einsum("i,..i", TWO(F(2), F(2))), "cannot be read from character 3 on");
    ARGUMENT(weft_einsum("i,i->i,", TWO(F(2), F(2))), "from character 7 on");
    ARGUMENT(weft_einsum(NULL, TWO(F(2), F(2))), "einsum: the equation is NULL");
    SHAPE(weft_einsum("abcdefghijklmnopqrstuvwxyz,i", TWO(F(2), F(2))), "gives tensors[0] 26 axes");
    LIMIT(weft_einsum("abcde,fghij", TWO(F(1, 1, 1, 1, 1), F(1, 1, 1, 1, 1))), "limit of 8 axes");
    LIMIT(weft_einsum("i,j", TWO(F(1 << 16), F(1 << 16))), "einsum: the shape");
}

static void a_failed_op_still_fills_its_results(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_graph *g = test.graph;
    weft_tensor results[3] = {0};
    weft_split(F(5), 0, NULL, 2, results);
    weft_top_k(F(5), 0, 2, &results[2]);
    for (int i = 0; i < 3; i++)
        assert_ptr_equal(weft_graph_of(results[i]), g);
    assert_fails(weft_graph_status(g), WEFT_ERROR_SHAPE, "split: ");
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elementwise_ops),
        cmocka_unit_test(sequences_and_reductions),
        cmocka_unit_test(movement),
        cmocka_unit_test(indexing),
        cmocka_unit_test(transforms_and_einsum),
        cmocka_unit_test(a_failed_op_still_fills_its_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
