/* Runs the table of op cases. The argument "fixed" writes sizes into the kernels, and "split" makes
 * the largest binding so small that most tensors are cut into pieces. "mixed" and "mixed-f16" are
 * those precisions, on cooperative matrices even where a CPU imitates them. "avx2" and "baseline"
 * keep the CPU backend to those instructions. With no argument, each case is also held against the
 * CPU backend on one thread, which on that backend itself must give the same bits. If
 * $WEFT_TEST_RECORDS names a file, each case's inputs and results go there for test_pytorch.py. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "cpu/math/isa.h"
#include "device/device.h"
#include "ops/cases.h"
#include "ops/record.h"
#include "support/support.h"

enum {
    MOST_CASES = 1024,
    DIRECTIONS = 3, /* along which each gradient is checked as a whole */
    ELEMENTS = 6,   /* of each gradient that are checked alone */
    SPLIT_BYTES = 4096
};

/* Errors are measured against the size of the whole result, as rounding in a sum is. */
#define VALUE_TOLERANCE 4e-6
#define GRADIENT_TOLERANCE 1e-5
#define F16_TOLERANCE (4 * 0x1p-10)
#define BF16_TOLERANCE (4 * 0x1p-7)
#define DIFFERENCE_STEP 1e-6

static weft_device *device;
static weft_device *witness; /* the CPU backend, or NULL */
static weft_compile_options options;
static double value_tolerance = VALUE_TOLERANCE, gradient_tolerance = GRADIENT_TOLERANCE;
static FILE *records;
static wf_target variant_target;

static const char *const input_names[MOST_CASE_INPUTS] = {"x0", "x1", "x2", "x3"};
static const char *const gradient_names[MOST_CASE_INPUTS] = {"dx0", "dx1", "dx2", "dx3"};

static array draw(const case_input *input, wf_random *random) {
    array result = new_array(input->shape);
    for (int64_t i = 0; i < result.count; i++) {
        double value = input->low + (input->high - input->low) * wf_random_uniform(random);
        result.data[i] = input->dtype == WEFT_F32 && !input->is_whole ? (float)value : floor(value);
    }
    return result;
}

static void upload(weft_program *program, const char *name, weft_dtype dtype, array values) {
    void *data = test_calloc((size_t)values.count + 1, sizeof(float));
    for (int64_t i = 0; i < values.count; i++) {
        if (dtype == WEFT_F32)
            ((float *)data)[i] = (float)values.data[i];
        else if (dtype == WEFT_I32)
            ((int32_t *)data)[i] = (int32_t)values.data[i];
        else
            ((uint8_t *)data)[i] = (uint8_t)values.data[i];
    }
    assert_ok(weft_program_set(program, name, data, (size_t)values.count * weft_dtype_size(dtype)));
    test_free(data);
}

static array download(weft_program *program, const char *name, weft_tensor tensor) {
    weft_dtype dtype = weft_dtype_of(tensor);
    array values = new_array(weft_shape_of(tensor));
    void *data = test_calloc((size_t)values.count + 1, sizeof(float));
    assert_ok(
        weft_program_read(program, name, data, (size_t)values.count * weft_dtype_size(dtype)));
    for (int64_t i = 0; i < values.count; i++) {
        if (dtype == WEFT_F32)
            values.data[i] = ((float *)data)[i];
        else
            values.data[i] = dtype == WEFT_I32 ? ((int32_t *)data)[i] : ((uint8_t *)data)[i];
    }
    test_free(data);
    return values;
}

static double dot(array a, array b) {
    double total = 0;
    for (int64_t i = 0; i < a.count; i++)
        total += a.data[i] * b.data[i];
    return total;
}

static double typical_size(array x) {
    return x.count > 0 ? sqrt(dot(x, x) / (double)x.count) : 0;
}

static void check_values(array found, array expected, double tolerance) {
    assert_int_equal(found.shape.rank, expected.shape.rank);
    for (int i = 0; i < found.shape.rank; i++)
        assert_int_equal(found.shape.dims[i], expected.shape.dims[i]);
    double typical = typical_size(expected);
    for (int64_t i = 0; i < found.count; i++) {
        double allowed = tolerance * (fabs(expected.data[i]) + typical);
        if (!(fabs(found.data[i] - expected.data[i]) <= allowed))
            fail_with("element %lld is %.9g, not %.9g", (long long)i, found.data[i],
                      expected.data[i]);
    }
}

/* The slope of dot(reference, weights) as one input moves along `direction`. */
static double finite_difference(const op_case *self, const array *inputs, int moved,
                                array direction, array weights) {
    int mark = mark_arrays();
    array shifted[MOST_CASE_INPUTS];
    memcpy(shifted, inputs, sizeof shifted);
    array sides[2];
    for (int side = 0; side < 2; side++) {
        array step = ref_scale(direction, side ? DIFFERENCE_STEP : -DIFFERENCE_STEP);
        shifted[moved] = ref_zip(inputs[moved], step, ref_add);
        sides[side] = self->reference(self, shifted);
    }
    double slope = dot(ref_zip(sides[1], sides[0], ref_sub), weights) / (2 * DIFFERENCE_STEP);
    free_arrays(mark);
    return slope;
}

static void check_gradient(const op_case *self, const array *inputs, int index, array gradient,
                           array weights, wf_random *random) {
    const double rounding = 1e-8; /* of the differences themselves */
    for (int round = 0; round < DIRECTIONS + ELEMENTS && gradient.count > 0; round++) {
        array direction = draw(&(case_input){WEFT_F32, gradient.shape, -1, 1}, random);
        if (round >= DIRECTIONS) {
            memset(direction.data, 0, (size_t)direction.count * sizeof(double));
            direction.data[wf_random_below(random, (uint64_t)direction.count)] = 1;
        }
        double expected = finite_difference(self, inputs, index, direction, weights);
        double found = dot(gradient, direction);
        double scale = fabs(expected) + typical_size(gradient) * sqrt(dot(direction, direction));
        if (!(fabs(found - expected) <= gradient_tolerance * scale + rounding))
            fail_with("the gradient of input %d gives the slope %.9g, not %.9g", index, found,
                      expected);
    }
}

static void trace_gradients(weft_tensor result, const weft_tensor *x, weft_tensor *gradients) {
    weft_tensor weights =
        weft_input(weft_graph_of(result), "weights", WEFT_F32, weft_shape_of(result));
    weft_tensor loss = weft_sum(weft_mul(result, weights), WEFT_ALL_AXES, false);
    for (int i = 0; i < MOST_CASE_INPUTS; i++) {
        if (x[i] && weft_dtype_of(x[i]) == WEFT_F32) {
            assert_ok(weft_gradients(loss, &x[i], 1, &gradients[i]));
            weft_output(gradients[i], gradient_names[i]);
        }
    }
}

typedef struct traced_case {
    fixture test;
    weft_tensor result, gradients[MOST_CASE_INPUTS];
} traced_case;

static traced_case trace_case(const op_case *self, const array *inputs, weft_device *on) {
    traced_case traced = {begin_fixture(on)};
    weft_tensor x[MOST_CASE_INPUTS] = {0};
    for (int i = 0; i < MOST_CASE_INPUTS && inputs[i].data; i++)
        x[i] =
            weft_input(traced.test.graph, input_names[i], self->inputs[i].dtype, inputs[i].shape);
    traced.result = weft_output(self->trace(self, x), "result");
    if (weft_dtype_of(traced.result) == WEFT_F32)
        trace_gradients(traced.result, x, traced.gradients);
    return traced;
}

static case_outcome work_out(const op_case *self, traced_case *traced, const array *inputs,
                             array weights) {
    fixture *test = &traced->test;
    assert_ok(weft_program_create(test->graph, &options, &test->program));
    if (weft_dtype_of(traced->result) == WEFT_F32)
        upload(test->program, "weights", WEFT_F32, weights);
    for (int i = 0; i < MOST_CASE_INPUTS && inputs[i].data; i++)
        upload(test->program, input_names[i], self->inputs[i].dtype, inputs[i]);
    /* The second run finds every scratch buffer dirty. */
    run_fixture(test);
    run_fixture(test);
    case_outcome found = {download(test->program, "result", traced->result), weights};
    for (int i = 0; i < MOST_CASE_INPUTS; i++)
        if (traced->gradients[i])
            found.gradients[i] = download(test->program, gradient_names[i], traced->gradients[i]);
    return found;
}

/* Every element of the gradients counts here, where finite differences take a sample. */
static void check_against_witness(const op_case *self, const array *inputs,
                                  const case_outcome *found) {
    traced_case traced = trace_case(self, inputs, witness);
    case_outcome expected = work_out(self, &traced, inputs, found->weights);
    double sides = device->target.is_host ? 0 : 2; /* that may be off, each by the tolerance */
    check_values(found->result, expected.result,
                 weft_dtype_of(traced.result) == WEFT_F32 ? sides * value_tolerance : 0);
    for (int i = 0; i < MOST_CASE_INPUTS; i++)
        if (traced.gradients[i])
            check_values(found->gradients[i], expected.gradients[i], sides * gradient_tolerance);
    end_fixture(&traced.test);
}

static void run_case(void **state) {
    const op_case *self = *state;
    if (!self->torch)
        fail_with("the case has no .torch, which says the same in PyTorch; see cases.h");
    device->target = variant_target;
    if (self->is_composed && weft_device_describe(device)->kind == WEFT_DEVICE_CPU)
        device->target.device_class = WF_CLASS_CPU;
    free_arrays(0);
    wf_random random = {wf_hash(WF_HASH_START, self->name, strlen(self->name))};
    array inputs[MOST_CASE_INPUTS] = {0};
    for (int i = 0; i < MOST_CASE_INPUTS && self->inputs[i].low < self->inputs[i].high; i++)
        inputs[i] = draw(&self->inputs[i], &random);
    traced_case traced = trace_case(self, inputs, device);
    if (self->is_too_large_to_split && device->target.max_binding_bytes == SPLIT_BYTES) {
        assert_fails(weft_program_create(traced.test.graph, &options, &traced.test.program),
                     WEFT_ERROR_LIMIT, "maxStorageBufferBindingSize");
        end_fixture(&traced.test);
        return;
    }
    const weft_dtype dtype = weft_dtype_of(traced.result);
    array weights = draw(&(case_input){WEFT_F32, weft_shape_of(traced.result), -1, 1}, &random);
    case_outcome found = work_out(self, &traced, inputs, weights);
    check_values(found.result, self->reference(self, inputs),
                 dtype == WEFT_F32 ? value_tolerance : 0);
    for (int i = 0; i < MOST_CASE_INPUTS; i++)
        if (traced.gradients[i])
            check_gradient(self, inputs, i, found.gradients[i], weights, &random);
    if (witness)
        check_against_witness(self, inputs, &found);
    if (records)
        record_case(records, self, inputs, dtype, &found);
    end_fixture(&traced.test);
}

/* The row, with the PyTorch expression of the last of its kind if it has none. */
static op_case completed(const op_case *part, const op_case *row) {
    op_case result = *row;
    for (; row > part && !result.torch; row--)
        if (row[-1].trace == result.trace)
            result.torch = row[-1].torch;
    return result;
}

static void choose_mixed(weft_precision precision) {
    options.precision = precision;
    if (device->info.features & WEFT_FEATURE_MATRIX_UNITS)
        wf_target_use_tensor_cores(&device->target, &device->info);
    bool is_bf16 = precision == WEFT_PRECISION_MIXED && device->info.features & WEFT_FEATURE_BF16;
    value_tolerance = gradient_tolerance = is_bf16 ? BF16_TOLERANCE : F16_TOLERANCE;
    print_message("in %s, with matrices of %d by %d by %d\n", is_bf16 ? "bf16" : "f16",
                  device->target.matrix.m, device->target.matrix.n, device->target.matrix.k);
}

int main(int argc, char **argv) {
    static struct CMUnitTest tests[MOST_CASES];
    static op_case cases[MOST_CASES];
    const op_case *const parts[] = {ALL_CASES};
    size_t count = 0;
    for (size_t i = 0; i < WF_COUNT(parts); i++) {
        for (const op_case *next = parts[i]; next->name; next++, count++) {
            cases[count] = completed(parts[i], next);
            tests[count] =
                (struct CMUnitTest){next->name, run_case, .initial_state = &cases[count]};
        }
    }

    const char *variant = argc > 1 ? argv[1] : "";
    device = open_device((weft_device_options){0});
    print_message("on %s\n", weft_device_describe(device)->name);
    options.fixed_sizes = strcmp(variant, "fixed") == 0;
    if (strcmp(variant, "split") == 0)
        device->target.max_binding_bytes = SPLIT_BYTES;
    if (strcmp(variant, "mixed") == 0)
        choose_mixed(WEFT_PRECISION_MIXED);
    if (strcmp(variant, "mixed-f16") == 0)
        choose_mixed(WEFT_PRECISION_MIXED_F16);
    if (strcmp(variant, "avx2") == 0 || strcmp(variant, "baseline") == 0)
        wf_limit_isa(variant[0] == 'a' ? WF_ISA_AVX2 : WF_ISA_BASELINE);
    if (variant[0] == '\0')
        witness = open_device(
            (weft_device_options){.name = "cpu", .backend = WEFT_BACKEND_CPU, .threads = 1});
    variant_target = device->target;
    records = open_records();
    int failures = _cmocka_run_group_tests("ops", tests, count, NULL, NULL);
    if (records && fclose(records) != 0)
        failures++;
    free_arrays(0);
    weft_device_close(witness);
    weft_device_close(device);
    return failures != 0;
}
