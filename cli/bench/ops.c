/* Workloads of one op on two square matrices, which stay on the device. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "bench/workloads.h"
#include "profile.h"
#include "weft/tensor.h"

#define ESTIMATE_SECONDS 0.1
#define CHAIN_TOLERANCE 1e-2 /* of results near 1, in f16 */
#define BF16_COARSENESS 8    /* it has three bits fewer */

enum {
    ESTIMATE_SIZE = 2048,
    CHAIN = 32, /* products in a run of hgemm */
    CHECKED_ROWS = 3,
    TOLERANCE_EPSILONS = 8 /* times the sum of the products' sizes; f16 or TF32 would fail it */
};

typedef struct matrices {
    int64_t side;
    float *a, *b, *result;
} matrices;

typedef weft_tensor (*binary_op)(weft_tensor a, weft_tensor b);

/* Keeps the size of a's elements when b's are uniform from -1 to 1. */
static double chain_scale(int64_t side) {
    return sqrt(3 / (double)side);
}

/* A program's inputs and outputs are f32, so only the products within a chain are all halves. */
static weft_tensor chain(weft_tensor a, weft_tensor b) {
    b = weft_mul_scalar(b, chain_scale(weft_dim(b, 0)));
    for (int i = 0; i < CHAIN; i++)
        a = weft_matmul(a, b);
    return a;
}

static weft_status compile(weft_model *model, binary_op op, const cli_trial *trial,
                           weft_program **program) {
    int64_t side = trial->size;
    weft_precision halves =
        trial->precision == WEFT_PRECISION_MIXED ? WEFT_PRECISION_MIXED : WEFT_PRECISION_MIXED_F16;
    weft_compile_options options = {.fixed_sizes = true,
                                    .precision = op == chain ? halves : WEFT_PRECISION_F32};
    weft_graph *graph = weft_graph_create(model);
    weft_tensor a = weft_input(graph, "a", WEFT_F32, WEFT_SHAPE(side, side));
    weft_tensor b = weft_input(graph, "b", WEFT_F32, WEFT_SHAPE(side, side));
    weft_output(op(a, b), "result");
    weft_status status = weft_program_create(graph, &options, program);
    weft_graph_destroy(graph);
    return status;
}

static weft_status queue_run(void *program) {
    return weft_program_run(program);
}

static weft_status measure_program(cli_trial *trial, weft_program *program, matrices *data) {
    size_t count = (size_t)(trial->size * trial->size);
    size_t size = count * sizeof(float);
    *data = (matrices){trial->size, WF_NEW(&trial->arena, float, count),
                       WF_NEW(&trial->arena, float, count), WF_NEW(&trial->arena, float, count)};
    if (trial->arena.failed)
        return wf_fail_memory();
    wf_random random = {0};
    for (size_t i = 0; i < count; i++) {
        data->a[i] = (float)(2 * wf_random_uniform(&random) - 1);
        data->b[i] = (float)(2 * wf_random_uniform(&random) - 1);
    }
    WF_TRY(weft_program_set(program, "a", data->a, size));
    WF_TRY(weft_program_set(program, "b", data->b, size));
    WF_TRY(cli_time(trial, queue_run, program));
    WF_TRY(weft_program_read(program, "result", data->result, size));
    return trial->profile ? cli_profile(&program, 1) : WEFT_OK;
}

static weft_status measure(cli_trial *trial, binary_op op, matrices *data) {
    weft_model *model;
    WF_TRY(weft_model_create(trial->device, NULL, &model));
    weft_program *program = NULL;
    weft_status status = compile(model, op, trial, &program);
    if (status == WEFT_OK)
        status = measure_program(trial, program, data);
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
    bool close = fabs(data->result[index] - sum) <= TOLERANCE_EPSILONS * FLT_EPSILON * magnitude;
    return close ? WEFT_OK : fail_wrong(data, index, sum);
}

weft_status cli_bench_sgemm(cli_trial *trial) {
    matrices data;
    WF_TRY(measure(trial, weft_matmul, &data));
    trial->work = 2 * pow((double)data.side, 3);
    wf_random random = {0};
    for (int64_t row = 0; row < data.side; row++)
        WF_TRY(check_product(&data, row, (int64_t)wf_random_below(&random, (uint64_t)data.side)));
    return WEFT_OK;
}

static weft_status check_chain(const matrices *data, int64_t row, double tolerance,
                               wf_arena *arena) {
    int64_t side = data->side;
    double *values = WF_NEW(arena, double, (CHAIN + 1) * side);
    if (!values)
        return wf_fail_memory();
    for (int64_t i = 0; i < side; i++)
        values[i] = data->a[row * side + i];
    for (int link = 0; link < CHAIN; link++, values += side)
        for (int64_t k = 0; k < side; k++) {
            double factor = values[k] * chain_scale(side);
            for (int64_t i = 0; i < side; i++)
                values[side + i] += factor * data->b[k * side + i];
        }
    for (int64_t i = 0; i < side; i++)
        if (!(fabs(data->result[row * side + i] - values[i]) <= tolerance))
            return fail_wrong(data, row * side + i, values[i]);
    return WEFT_OK;
}

weft_status cli_bench_hgemm(cli_trial *trial) {
    matrices data;
    WF_TRY(measure(trial, chain, &data));
    trial->seconds /= CHAIN;
    trial->work = 2 * pow((double)data.side, 3);
    bool is_bf16 = trial->precision == WEFT_PRECISION_MIXED &&
                   weft_device_describe(trial->device)->features & WEFT_FEATURE_BF16;
    double tolerance = CHAIN_TOLERANCE * (is_bf16 ? BF16_COARSENESS : 1);
    for (int i = 0; i < CHECKED_ROWS; i++)
        WF_TRY(
            check_chain(&data, (data.side - 1) * i / (CHECKED_ROWS - 1), tolerance, &trial->arena));
    return WEFT_OK;
}

weft_status cli_bench_add(cli_trial *trial) {
    matrices data;
    WF_TRY(measure(trial, weft_add, &data));
    int64_t count = data.side * data.side;
    trial->work = 3.0 * (double)count * sizeof(float); /* two reads and a write */
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(data.result[i] - (data.a[i] + data.b[i])) <= FLT_EPSILON))
            return fail_wrong(&data, i, data.a[i] + data.b[i]);
    return WEFT_OK;
}

weft_status cli_estimate_flops(weft_device *device, double *flops) {
    cli_trial trial = {.device = device, .size = ESTIMATE_SIZE, .budget = ESTIMATE_SECONDS};
    weft_status status = cli_bench_sgemm(&trial);
    *flops = status == WEFT_OK ? trial.work / trial.seconds : 0;
    wf_arena_free(&trial.arena);
    return status;
}
