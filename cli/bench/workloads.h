/* The workloads of `weft bench`. To add one, write its function and give it a row in bench.c. */
#ifndef CLI_BENCH_WORKLOADS_H
#define CLI_BENCH_WORKLOADS_H

#include "base/arena.h"
#include "weft/lm.h"
#include "weft/train.h"

enum {
    CLI_GPT2_VOCABULARY = 50257,
    CLI_MOST_PARALLEL = 256
};

/* One measurement, on a device of its own. */
typedef struct cli_trial {
    /* Given to the workload. */
    weft_device *device;
    const char *variant; /* from its row, such as a preset's name */
    int64_t size;        /* the side of a square matrix */
    double budget;       /* about how many seconds to time it for */
    bool profile;
    const char *detector, *recognizer, *dictionary; /* files; the default is PP-OCRv6 small */
    const char *onnx, *dims;                        /* a model, and the values of its named sizes */
    weft_precision precision; /* of models; the workloads of one op have their own */
    /* For the workloads of a language model, which share it and its device. */
    weft_lm *lm;
    weft_lm_cache_type cache_type;
    int64_t count; /* the number in the workload's name */
    int64_t top_k;
    double top_p;
    bool recompute;
    wf_arena arena; /* freed after the trial */
    /* Found by it. */
    double seconds;      /* of one run */
    int64_t runs;        /* that were timed */
    double work;         /* in one run: operations, bytes or tokens */
    uint64_t peak_bytes; /* if its check needs more than the runs; else 0 */
} cli_trial;

/* Times `queue`, which queues one run and need not wait: the median of a few rounds, each of many
 * runs and one wait, after a warm-up. */
weft_status cli_time(cli_trial *trial, weft_status (*queue)(void *user), void *user);

/* Times a training step. The loss must start at that of a blind guess among `classes`, and fall. */
weft_status cli_time_training(cli_trial *trial, weft_trainer *trainer, int64_t classes,
                              weft_status (*queue)(void *user), void *user);

/* Each sets up, calls cli_time, and fails if the result is wrong. */
weft_status cli_bench_sgemm(cli_trial *trial);
weft_status cli_bench_hgemm(cli_trial *trial);
weft_status cli_bench_add(cli_trial *trial);
weft_status cli_bench_blas_call(cli_trial *trial);
weft_status cli_bench_train(cli_trial *trial);
weft_status cli_bench_generate(cli_trial *trial);
weft_status cli_bench_prompt(cli_trial *trial);
weft_status cli_bench_decode(cli_trial *trial);
weft_status cli_bench_parallel(cli_trial *trial);
weft_status cli_bench_lora(cli_trial *trial);
weft_status cli_bench_resnet(cli_trial *trial);
weft_status cli_bench_ocr_det(cli_trial *trial);
weft_status cli_bench_ocr_rec(cli_trial *trial);
weft_status cli_bench_ocr_page(cli_trial *trial);
weft_status cli_bench_ocr_plan(cli_trial *trial);
weft_status cli_bench_onnx_plan(cli_trial *trial);

#endif
