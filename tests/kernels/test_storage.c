/* Kernels that read weights of each storage type, against the host's decoder and sums of doubles.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "storage/types.h"
#include "support/compare.h"

#define EACH_TYPE(type) for (weft_storage_type type = 0; (int)(type) < WF_STORAGE_COUNT; (type)++)

/* Its rows differ in size, so that some scales are subnormal in f16. */
static weft_tensor stored(fixture *test, const char *name, weft_shape shape,
                          weft_storage_type type) {
    weft_tensor weights = normal(test->graph, name, shape);
    size_t count = (size_t)weft_shape_count(shape);
    float *values = malloc(count * sizeof *values);
    assert_ok(weft_model_read(test->model, name, values, count * sizeof *values));
    for (size_t i = 0; i < count; i++)
        values[i] *= i / (size_t)shape.dims[1] % 3 == 1 ? 0.002F : 0.1F;
    assert_ok(weft_model_write(test->model, name, values, count * sizeof *values));
    assert_ok(weft_model_set_storage(test->model, name, type));
    free(values);
    return weights;
}

static float *values_of(fixture *test, const char *name) {
    size_t size = (size_t)weft_shape_count(weft_model_find(test->model, name)->shape) * 4;
    float *values = malloc(size);
    assert_ok(weft_model_read(test->model, name, values, size));
    return values;
}

static void each_type_decodes_as_on_the_host(void **state) {
    enum {
        ROWS = 5,
        LENGTH = 768
    };
    EACH_TYPE(type) {
        fixture test = begin_fixture(*state);
        weft_tensor weights = stored(&test, "w", WEFT_SHAPE(ROWS, LENGTH), type);
        weft_output(weft_gather(weights, 0, weft_arange(test.graph, ROWS)), "rows");
        weft_output(weft_slice(weights, 1, 3, LENGTH, LENGTH), "column");
        run_fixture(&test);
        float *expected = values_of(&test, "w"), column[ROWS];
        for (size_t row = 0; row < ROWS; row++)
            column[row] = expected[row * LENGTH + 3];
        expect_floats(test.program, "rows", expected, (size_t)ROWS * LENGTH, 0);
        expect_floats(test.program, "column", column, ROWS, 0);
        free(expected);
        end_fixture(&test);
    }
}

typedef struct product {
    int64_t rows, length, columns;
    weft_precision precision;
    double tolerance; /* beside the largest result */
    const char *sign; /* in the WGSL, for blocks */
    bool transposed;  /* as for the gradient of the layer's input */
    bool fused;       /* with a norm and a gate */
} product;

static double reference(const product *of, const float *x, const float *weights, int64_t column,
                        const float *scale) {
    double sum = 0, squares = 0;
    for (int64_t k = 0; k < of->length; k++) {
        int64_t at = of->transposed ? k * of->columns + column : column * of->length + k;
        sum += (double)x[k] * (of->fused ? scale[k] : 1) * weights[at];
        squares += (double)x[k] * x[k];
    }
    return of->fused ? sum / sqrt(squares / (double)of->length + 1e-5) : sum;
}

static void compare(fixture *test, const product *of, weft_storage_type type) {
    float *x = values_of(test, "x"), *up = values_of(test, "up"), *gate = values_of(test, "gate");
    float *scale = values_of(test, "norm.weight");
    size_t size = (size_t)(of->rows * of->columns) * sizeof(float);
    float *found = malloc(size);
    assert_ok(weft_program_read(test->program, "y", found, size));
    double largest = 0, error = 0;
    for (int64_t i = 0; i < of->rows * of->columns; i++) {
        const float *row = x + i / of->columns * of->length;
        double expected = reference(of, row, up, i % of->columns, scale);
        double opening = of->fused ? reference(of, row, gate, i % of->columns, scale) : 0;
        expected *= of->fused ? opening / (1 + exp(-opening)) : 1;
        largest = fmax(largest, fabs(expected));
        error = isnan(found[i]) ? INFINITY : fmax(error, fabs(found[i] - expected));
    }
    if (error > of->tolerance * largest)
        fail_with("%s, %d rows: an error of %g beside %g", weft_storage_name(type), (int)of->rows,
                  error, largest);
    float *all[] = {x, up, gate, scale, found};
    for (size_t i = 0; i < WF_COUNT(all); i++)
        free(all[i]);
}

static void check_product(weft_device *device, weft_storage_type type, product of) {
    fixture test = begin_fixture(device);
    weft_shape shape =
        of.transposed ? WEFT_SHAPE(of.length, of.columns) : WEFT_SHAPE(of.columns, of.length);
    weft_tensor x = normal(test.graph, "x", WEFT_SHAPE(of.rows, of.length));
    normal(test.graph, "norm.weight", WEFT_SHAPE(of.length));
    weft_tensor up = stored(&test, "up", shape, type), gate = stored(&test, "gate", shape, type);
    if (of.fused)
        x = weft_rms_norm(x, "norm", &(weft_norm_options){true, 1e-5});
    weft_tensor y = weft_matmul(x, of.transposed ? up : weft_transpose(up, 0, 1));
    if (of.fused)
        y = weft_mul(weft_silu(weft_matmul(x, weft_transpose(gate, 0, 1))), y);
    weft_output(y, "y");
    assert_ok(weft_program_create(test.graph, &(weft_compile_options){.precision = of.precision},
                                  &test.program));
    run_fixture(&test);
    compare(&test, &of, type);
    const weft_plan *plan = weft_program_plan(test.program);
    bool has_sign = !wf_is_quantized(type);
    for (int i = 0; i < weft_plan_step_count(plan); i++)
        has_sign = has_sign || strstr(weft_plan_get_step(plan, i)->wgsl, of.sign);
    assert_true(has_sign);
    if (of.fused && of.rows == 1)
        assert_int_equal(weft_plan_step_count(plan), 1);
    end_fixture(&test);
}

static int as_a_discrete_gpu(void **state) {
    set_up_device(state);
    ((weft_device *)*state)->target.device_class = WF_CLASS_DISCRETE;
    return 0;
}

static void a_few_rows_multiply_each_type(void **state) {
    const weft_device *device = *state;
    const char *mixed = device->target.is_vulkan ? "dot4I8Packed" : "fn staged(";
    EACH_TYPE(type) {
        check_product(*state, type, (product){1, 1280, 37, WEFT_PRECISION_F32, 1e-5, "fn staged("});
        check_product(*state, type,
                      (product){1, 512, 9, WEFT_PRECISION_MIXED, 3e-2, mixed, .fused = true});
    }
}

/* These rows are longer than workgroup memory, or shorter than a reduction group. */
static void rows_are_staged_in_chunks(void **state) {
    const product products[] = {
        {2, 7424, 5, WEFT_PRECISION_F32, 1e-5, "fn normed(", .fused = true},
        {3, 7424, 70, WEFT_PRECISION_MIXED, 1e-2, "fn staged("},
        {8, 2304, 3, WEFT_PRECISION_F32, 1e-5, "fn staged(", .fused = true},
    };
    for (size_t i = 0; i < WF_COUNT(products); i++)
        check_product(*state, i == 2 ? WEFT_STORAGE_BF16 : WEFT_STORAGE_Q4_K, products[i]);
    check_product(*state, WEFT_STORAGE_Q8_0,
                  (product){2, 32, 300, WEFT_PRECISION_MIXED, 1e-2, "fn staged("});
}

static void tiles_decode_blocks(void **state) {
    check_product(*state, WEFT_STORAGE_Q5_0,
                  (product){20, 96, 37, WEFT_PRECISION_F32, 1e-5, "fn load_b("});
    check_product(*state, WEFT_STORAGE_Q6_K,
                  (product){20, 37, 256, WEFT_PRECISION_F32, 1e-5, "fn load_b(", true});
    check_product(*state, WEFT_STORAGE_Q4_K,
                  (product){2, 37, 256, WEFT_PRECISION_F32, 1e-5, "values_of", true});
}

static void tensor_cores_decode_each_type(void **state) {
    weft_device *device = *state;
    device->target = wf_target_of(&device->info);
    use_tensor_cores(device);
    EACH_TYPE(type)
    check_product(device, type,
                  (product){20, 512, 40, WEFT_PRECISION_MIXED_F16, 2e-3, "fn run_b("});
    check_product(device, WEFT_STORAGE_Q4_0,
                  (product){1536, 32, 24, WEFT_PRECISION_MIXED, 2e-2, "values_of"});
    check_product(device, WEFT_STORAGE_Q8_0,
                  (product){130, 96, 200, WEFT_PRECISION_MIXED, 2e-2, "fn run_b("});
    check_product(device, WEFT_STORAGE_Q4_K,
                  (product){130, 40, 256, WEFT_PRECISION_MIXED, 2e-2, "fn run_b(", true});
}

static void stored_bytes_move_in_any_parts(void **state) {
    fixture test = begin_fixture(*state);
    stored(&test, "from", WEFT_SHAPE(3, 32), WEFT_STORAGE_MXFP4);
    normal(test.graph, "to", WEFT_SHAPE(3, 32));
    assert_ok(weft_model_set_storage(test.model, "to", WEFT_STORAGE_MXFP4));
    char bytes[3 * 17];
    for (size_t end = sizeof bytes; end > 0; end -= 17) {
        assert_ok(weft_model_read_stored(test.model, "from", end - 17, bytes + end - 17, 17));
        assert_ok(weft_model_write_stored(test.model, "to", end - 17, bytes + end - 17, 17));
    }
    float *from = values_of(&test, "from"), *to = values_of(&test, "to");
    assert_memory_equal(from, to, sizeof(float[3][32]));
    assert_fails(weft_model_write_stored(test.model, "to", 1, bytes, sizeof bytes),
                 WEFT_ERROR_ARGUMENT, "past its 51 bytes of mxfp4");
    free(from);
    free(to);
    end_fixture(&test);
}

static void misuse_of_a_type_is_refused(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor weights = stored(&test, "w", WEFT_SHAPE(2, 64), WEFT_STORAGE_Q8_0);
    assert_fails(weft_model_set_storage(test.model, "w", WEFT_STORAGE_Q4_K), WEFT_ERROR_SHAPE,
                 "rows of 64 values are not whole q4_k blocks of 256");
    weft_output(weights, "copy");
    run_fixture(&test);
    assert_fails(weft_model_set_storage(test.model, "w", WEFT_STORAGE_F16), WEFT_ERROR_ARGUMENT,
                 "while a program reads it");
    weft_assign(weights, weft_neg(weights));
    weft_program *writer;
    assert_fails(weft_program_create(test.graph, NULL, &writer), WEFT_ERROR_UNSUPPORTED,
                 "is stored as q8_0");
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_decodes_as_on_the_host),
        cmocka_unit_test(stored_bytes_move_in_any_parts),
        cmocka_unit_test(misuse_of_a_type_is_refused),
        cmocka_unit_test(a_few_rows_multiply_each_type),
        cmocka_unit_test(rows_are_staged_in_chunks),
        cmocka_unit_test(tiles_decode_blocks),
        cmocka_unit_test(tensor_cores_decode_each_type),
    };
    return cmocka_run_group_tests(tests, as_a_discrete_gpu, tear_down_device);
}
