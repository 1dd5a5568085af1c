/* Workloads of one op on two square matrices, which stay on the device. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "bench/workloads.h"
#include "profile.h"
#include "weft/tensor.h"

#define F16_EPSILON 0x1p-10
#define BF16_EPSILON 0x1p-7

enum {
    TOLERANCE_EPSILONS = 8 /* times the sum of the products' sizes; f16 or TF32 would fail it */
};

typedef struct matrices {
    int64_t side;
    weft_storage_type storage; /* of all three */
    float *a, *b, *result;
} matrices;

typedef weft_tensor (*binary_op)(weft_tensor a, weft_tensor b);

static weft_status compile(weft_model *model, binary_op op, const matrices *data,
                           weft_program **program) {
    static const weft_precision precisions[] = {[WEFT_STORAGE_PLAIN] = WEFT_PRECISION_F32,
                                                [WEFT_STORAGE_F16] = WEFT_PRECISION_MIXED_F16,
                                                [WEFT_STORAGE_BF16] = WEFT_PRECISION_MIXED};
    weft_graph *graph = weft_graph_create(model);
    weft_shape shape = WEFT_SHAPE(data->side, data->side);
    const weft_init uniform = {WEFT_INIT_UNIFORM, 1};
    weft_tensor a = weft_state(graph, "a", WEFT_F32, shape, &uniform);
    weft_tensor b = weft_state(graph, "b", WEFT_F32, shape, &uniform);
    weft_assign(weft_state(graph, "result", WEFT_F32, shape, NULL), op(a, b));
    weft_status status = WEFT_OK;
    for (int i = 0; i < weft_model_variable_count(model) && status == WEFT_OK; i++)
        status = weft_model_set_storage(model, weft_model_variable(model, i)->name, data->storage);
    weft_compile_options options = {.fixed_sizes = true, .precision = precisions[data->storage]};
    if (status == WEFT_OK)
        status = weft_program_create(graph, &options, program);
    weft_graph_destroy(graph);
    return status;
}

static weft_status queue_run(void *program) {
    return weft_program_run(program);
}

static weft_status read_matrix(cli_trial *trial, weft_model *model, const char *name,
                               float **values) {
    size_t count = (size_t)(trial->size * trial->size);
    *values = WF_NEW(&trial->arena, float, count);
    return *values ? weft_model_read(model, name, *values, count * sizeof(float))
                   : wf_fail_memory();
}

static weft_status measure_program(cli_trial *trial, weft_model *model, weft_program *program,
                                   matrices *data) {
    WF_TRY(cli_time(trial, queue_run, program));
    WF_TRY(read_matrix(trial, model, "a", &data->a));
    WF_TRY(read_matrix(trial, model, "b", &data->b));
    WF_TRY(read_matrix(trial, model, "result", &data->result));
    return trial->profile ? cli_profile(&program, 1) : WEFT_OK;
}

static weft_status measure(cli_trial *trial, binary_op op, matrices *data) {
    weft_model *model;
    WF_TRY(weft_model_create(trial->device, NULL, &model));
    weft_program *program = NULL;
    weft_status status = compile(model, op, data, &program);
    if (status == WEFT_OK)
        status = measure_program(trial, model, program, data);
    weft_program_destroy(program);
    weft_model_destroy(model);
    return status;
}

static weft_status fail_wrong(const matrices *data, int64_t index, double expected) {
    return wf_fail(WEFT_ERROR_DEVICE, "element %" PRId64 " of the result is %.9g, not %.9g", index,
                   data->result[index], expected);
}

static weft_status check_product(const matrices *data, int64_t row, int64_t column) {
    int64_t side = data->side;
    double sum = 0, magnitude = 0;
    for (int64_t k = 0; k < side; k++) {
        double product = (double)data->a[row * side + k] * data->b[k * side + column];
        sum += product;
        magnitude += fabs(product);
    }
    int64_t index = row * side + column;
    double rounding = data->storage == WEFT_STORAGE_F16    ? F16_EPSILON
                      : data->storage == WEFT_STORAGE_BF16 ? BF16_EPSILON
                                                           : 0;
    bool close = fabs(data->result[index] - sum) <=
                 TOLERANCE_EPSILONS * FLT_EPSILON * magnitude + rounding * fabs(sum);
    return close ? WEFT_OK : fail_wrong(data, index, sum);
}

static weft_status bench_product(cli_trial *trial, weft_storage_type storage) {
    matrices data = {trial->size, storage};
    WF_TRY(measure(trial, weft_matmul, &data));
    trial->work = 2 * pow((double)data.side, 3);
    wf_random random = {0};
    for (int64_t row = 0; row < data.side; row++)
        WF_TRY(check_product(&data, row, (int64_t)wf_random_below(&random, (uint64_t)data.side)));
    return WEFT_OK;
}

weft_status cli_bench_sgemm(cli_trial *trial) {
    return bench_product(trial, WEFT_STORAGE_PLAIN);
}

weft_status cli_bench_hgemm(cli_trial *trial) {
    bool is_bf16 = trial->precision == WEFT_PRECISION_MIXED &&
                   weft_device_describe(trial->device)->features & WEFT_FEATURE_BF16;
    return bench_product(trial, is_bf16 ? WEFT_STORAGE_BF16 : WEFT_STORAGE_F16);
}

weft_status cli_bench_add(cli_trial *trial) {
    matrices data = {trial->size};
    WF_TRY(measure(trial, weft_add, &data));
    int64_t count = data.side * data.side;
    trial->work = 3.0 * (double)count * sizeof(float); /* two reads and a write */
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(data.result[i] - (data.a[i] + data.b[i])) <= FLT_EPSILON))
            return fail_wrong(&data, i, data.a[i] + data.b[i]);
    return WEFT_OK;
}
