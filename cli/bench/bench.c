#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "bench/workloads.h"
#include "commands.h"
#include "lm/adapter.h"
#include "lm/model.h"
#include "profile.h"
#include "weft/tune.h"

#define MILLI 1e3
#define LEAST_SECONDS 0.01
#define LEAST_TOP_P 0.01

enum {
    DEFAULT_SIZE = 4096,
    MOST_SIZE = 32768,
    DEFAULT_SECONDS = 2,
    MOST_SECONDS = 3600
};

typedef struct workload {
    const char *name;
    weft_status (*run)(cli_trial *trial);
    const char *variant;
    const char *unit; /* of its rate */
    double work_per_unit;
    bool slow_on_cpu; /* takes minutes there, so it runs only by name */
    bool unprofiled;  /* its programs are inside the library */
} workload;

static const workload workloads[] = {
    {"sgemm", cli_bench_sgemm, NULL, "TFLOPS", 1e12},
    {"hgemm", cli_bench_hgemm, NULL, "TFLOPS", 1e12, .slow_on_cpu = true},
    {"add", cli_bench_add, NULL, "GB/s", 1e9},
    {"blas-call", cli_bench_blas_call, NULL, "calls/s", 1, .unprofiled = true},
    {"train-tiny", cli_bench_train, "tiny", "tokens/s", 1},
    {"train-char-small", cli_bench_train, "char-small", "tokens/s", 1},
    {"train-char", cli_bench_train, "char", "tokens/s", 1, .slow_on_cpu = true},
    {"train-gpt2", cli_bench_train, "gpt2", "tokens/s", 1, .slow_on_cpu = true},
    {"generate-gpt2", cli_bench_generate, "gpt2", "tokens/s", 1, .slow_on_cpu = true,
     .unprofiled = true},
    {"train-resnet", cli_bench_resnet, NULL, "images/s", 1, .slow_on_cpu = true},
    {"ocr-det", cli_bench_ocr_det, NULL, "images/s", 1, .slow_on_cpu = true},
    {"ocr-rec", cli_bench_ocr_rec, NULL, "lines/s", 1, .slow_on_cpu = true},
    {"ocr-page", cli_bench_ocr_page, NULL, "pages/s", 1, .slow_on_cpu = true, .unprofiled = true},
    {"ocr-plan", cli_bench_ocr_plan, NULL, "plans/s", 1, .slow_on_cpu = true, .unprofiled = true},
};

/* This runs on --onnx. */
static const workload onnx_workload = {"onnx-plan", cli_bench_onnx_plan, NULL, "sizes/s",
                                       1,           .unprofiled = true};

/* These run on --model. A name is one of theirs and a number. */
typedef struct model_workload {
    const char *prefix;
    weft_status (*run)(cli_trial *trial);
    int64_t least, most;
} model_workload;

static const model_workload model_workloads[] = {
    {"prompt-", cli_bench_prompt, 1, INT32_MAX},
    {"decode-", cli_bench_decode, 0, INT32_MAX},
    {"parallel-", cli_bench_parallel, 1, CLI_MOST_PARALLEL},
    {"lora-", cli_bench_lora, 1, INT32_MAX},
};

static const char *const usual_model_workloads[] = {"prompt-512", "decode-0", "parallel-16"};

typedef struct request {
    cli_model model; /* with no name, only its adapter and its precision count */
    cli_trial settings;
    bool json;
    bool announced;
} request;

static const workload *find_workload(const char *name) {
    for (size_t i = 0; i < WF_COUNT(workloads); i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    return NULL;
}

/* Gives a row with no `run` if there is none of this name. */
static workload find_model_workload(const char *name, int64_t *count) {
    for (size_t i = 0; i < WF_COUNT(model_workloads); i++) {
        const model_workload *kind = &model_workloads[i];
        size_t size = strlen(kind->prefix);
        if (strncmp(name, kind->prefix, size) != 0 || name[size] < '0' || name[size] > '9')
            continue;
        char *end;
        *count = strtoll(name + size, &end, 10);
        if (*end == '\0' && *count >= kind->least && *count <= kind->most)
            return (workload){name, kind->run, NULL, "tokens/s", 1};
    }
    return (workload){0};
}

static weft_status report(const request *job, const workload *row, const cli_trial *trial) {
    double milliseconds = trial->seconds * MILLI;
    double rate = trial->work / trial->seconds / row->work_per_unit;
    uint64_t peak_bytes = weft_device_get_usage(trial->device).peak_bytes;
    double peak = (double)(trial->peak_bytes ? trial->peak_bytes : peak_bytes) / (double)WF_MIB;
    if (!job->json) {
        printf("%-16s %10.4f ms %12.6g %-9s %8.1f MiB\n", row->name, milliseconds, rate, row->unit,
               peak);
        return WEFT_OK;
    }
    const weft_device_info *info = weft_device_describe(trial->device);
    wf_text quoted = {0};
    wf_text_json_string(&quoted, info->name, strlen(info->name));
    if (quoted.failed)
        return wf_fail_memory();
    printf("{\"name\": \"%s\", \"ms\": %.6g, \"rate\": %.6g, \"unit\": \"%s\", \"peak_mib\": %.1f, "
           "\"runs\": %" PRId64
           ", \"device\": %s, \"backend\": \"%s\", \"library\": \"%s\", \"unchecked\": %s, "
           "\"precision\": \"%s\"}\n",
           row->name, milliseconds, rate, row->unit, peak, trial->runs, quoted.data,
           weft_backend_name(info->backend_id), info->library, info->unchecked ? "true" : "false",
           cli_precision_name(trial->precision));
    wf_text_free(&quoted);
    return WEFT_OK;
}

static void announce(const cli_adapter *adapter) {
    const weft_device_info *info = weft_device_describe(adapter->device);
    cli_adapter_announce(adapter);
    fprintf(stderr, "Backend: %s through %s, %s, with %d tunings\n",
            weft_backend_name(info->backend_id), info->library,
            info->unchecked ? "unchecked" : "checked", weft_tunings_count(adapter->device));
}

static weft_status run_on_device(request *job, const workload *row, bool named) {
    cli_trial trial = job->settings;
    trial.device = job->model.adapter.device;
    trial.variant = row->variant;
    trial.lm = job->model.lm;
    trial.precision = job->model.precision;
    trial.cache_type = job->model.cache_type;
    if (trial.profile)
        WF_TRY(cli_profile_check(trial.device));
    if (!job->announced)
        announce(&job->model.adapter);
    job->announced = true;
    if (!named && row->slow_on_cpu && weft_device_describe(trial.device)->kind == WEFT_DEVICE_CPU) {
        fprintf(stderr, "%s is left out, as it takes minutes on a CPU; name it to run it.\n",
                row->name);
        return WEFT_OK;
    }
    if (trial.profile && row->unprofiled)
        fprintf(stderr, "%s has no profile.\n", row->name);
    weft_status status = row->run(&trial);
    wf_arena_free(&trial.arena);
    if (status != WEFT_OK)
        return wf_fail(status, "%s: %s", row->name, weft_last_error());
    return report(job, row, &trial);
}

/* A new device for each workload keeps their peaks of memory apart. */
static weft_status run_workload(request *job, const workload *row, bool named) {
    WF_TRY(cli_adapter_open(&job->model.adapter));
    weft_status status = run_on_device(job, row, named);
    fflush(stdout);
    return cli_adapter_close(&job->model.adapter, status);
}

static int run_on_model(const cli_command *command, request *job, const char *const *names,
                        int count) {
    for (int i = 0; i < count; i++)
        if (!find_model_workload(names[i], &job->settings.count).run)
            return cli_wrong_call(command,
                                  "the workloads of a model are prompt-N, decode-N, lora-N and "
                                  "parallel-N up to %d, and not \"%s\"",
                                  CLI_MOST_PARALLEL, names[i]);
    job->model.only_infers = job->model.needs_no_tokenizer = true;
    weft_status status = cli_model_open(&job->model);
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        const workload row = find_model_workload(names[i], &job->settings.count);
        status = run_on_device(job, &row, true);
        fflush(stdout);
    }
    return cli_model_finish(&job->model, status);
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {
        .model.adapter.tune = command == &cli_tune,
        .settings = {.size = DEFAULT_SIZE, .budget = DEFAULT_SECONDS, .top_k = 1, .top_p = 1}};
    bool list = false;
    const cli_flag flags[] = {
        {"list", NULL, "print the workloads' names", .on = &list},
        {"json", NULL, "print one JSON object a workload", .on = &job.json},
        {"seconds", "S", "about how long to time each one (2)", .number = &job.settings.budget,
         .least = LEAST_SECONDS, .most = MOST_SECONDS},
        {"size", "N", "the side of the matrices of sgemm, hgemm and add (4096)",
         .integer = &job.settings.size, .least = 1, .most = MOST_SIZE},
        {"det", "FILE", "the detector of the OCR workloads (PP-OCRv6 small)",
         .text = &job.settings.detector, .full_name = "detector"},
        {"rec", "FILE", "their recognizer", .text = &job.settings.recognizer,
         .full_name = "recognizer"},
        {"dict", "FILE", "its dictionary", .text = &job.settings.dictionary,
         .full_name = "dictionary"},
        {"onnx", "FILE", "time what a new size costs this ONNX model", .text = &job.settings.onnx},
        {"dims", "LIST", "its named sizes, as in batch=1,length=16..128/8",
         .text = &job.settings.dims},
        {"model", "MODEL", "time this language model: prompt-N, decode-N, parallel-N, lora-N",
         .text = &job.model.name},
        {"top-k", "K", "with it, draw among the K likeliest tokens; 0 is all (1)",
         .integer = &job.settings.top_k, .most = INT32_MAX},
        {"top-p", "P", "and among the fewest whose probabilities reach P (1)",
         .number = &job.settings.top_p, .least = LEAST_TOP_P, .most = 1},
        {"recompute", NULL, "in lora-N, use gradient checkpointing", .on = &job.settings.recompute},
        CLI_CONTEXT_FLAGS(&job.model),
        {"profile", NULL, "show one run's time by kernel", .on = &job.settings.profile},
        CLI_ADAPTER_FLAGS(&job.model.adapter),
        {0}};
    cli_operands names;
    int parsed = cli_parse(command, flags, argc, argv, &names);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (job.settings.onnx && (job.model.name || names.count > 0))
        return cli_wrong_call(command, "--onnx is a workload of its own");
    if (job.settings.dims && !job.settings.onnx)
        return cli_wrong_call(command, "--dims needs --onnx");
    if (job.settings.onnx && !list)
        return cli_finish(run_workload(&job, &onnx_workload, true));
    if (job.model.name && !list && names.count > 0)
        return run_on_model(command, &job, (const char *const *)names.items, names.count);
    if (job.model.name && !list)
        return run_on_model(command, &job, usual_model_workloads, WF_COUNT(usual_model_workloads));
    for (int i = 0; i < names.count; i++)
        if (!find_workload(names.items[i]))
            return cli_wrong_call(command, "there is no workload \"%s\"; --list names them",
                                  names.items[i]);
    bool named = names.count > 0;
    int count = named ? names.count : (int)WF_COUNT(workloads);
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        const workload *row = named ? find_workload(names.items[i]) : &workloads[i];
        if (list)
            puts(row->name);
        else
            status = run_workload(&job, row, named);
    }
    return cli_finish(status);
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "[NAME...]",
    .summary = "Time workloads, and check their results",
    .example = "weft bench sgemm train-tiny --json",
    .run = run,
};

const cli_command cli_tune = {
    .name = "tune",
    .operands = "[NAME...]",
    .summary = "Find the fastest tiles for workloads on this device, and keep them",
    .example = "weft tune train-char",
    .run = run,
};
