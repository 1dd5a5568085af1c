#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "adapter.h"
#include "base/size.h"
#include "commands.h"
#include "data.h"
#include "profile.h"
#include "progress.h"
#include "weft/io.h"
#include "workloads.h"

/* A GPU with a faster matmul than this trains `char` within a quarter of an hour. */
#define FLOPS_FOR_CHAR 12e12
#define LEAST_RATE 1e-12
#define MOST_RATE 1e12
#define MOST_FRACTION 0.99

enum {
    UNSET = -1,
    STEPS_PER_WARMUP_STEP = 10,
    SIGNAL_EXIT_BASE = 128,
    DETAIL_SIZE = 128
};

typedef struct request {
    const cli_command *command;
    int argc;
    char **argv;
    cli_operands files;
    cli_data data;
    cli_adapter adapter;
    const char *folder, *preset;
    bool resume, overwrite, profile;
    int64_t until, warmup_steps; /* or UNSET */
    weft_lm_config config;
    weft_lm_recipe recipe;
    bool found; /* a checkpoint to resume from */
} request;

static volatile sig_atomic_t stop_signal;

static void note_signal(int number) {
    stop_signal = number;
    signal(number, SIG_DFL); /* a second one does not wait */
}

static void catch_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

#define WHOLE(place, lowest) .integer = &(place), .least = (lowest), .most = INT32_MAX
#define REAL(place, lowest, highest) .number = &(place), .least = (lowest), .most = (highest)

/* Read twice: first to learn where the settings come from, and then to change them. */
static int read_flags(request *job) {
    weft_lm_config *config = &job->config;
    weft_lm_recipe *recipe = &job->recipe;
    bool llama = false;
    const cli_flag flags[] = {
        {"out", "DIR", "the run's folder (required)", 'o', .text = &job->folder},
        {"preset", "NAME", "tiny, char-mini, char-small, char or gpt2 (one that suits the device)",
         .text = &job->preset},
        {"resume", NULL, "go on from the folder's checkpoint", .on = &job->resume},
        {"overwrite", NULL, "replace the run in the folder", .on = &job->overwrite},
        {"steps", "N", "the length of the whole run", WHOLE(recipe->steps, 1)},
        {"until", "N", "save and stop at this step, to resume later", WHOLE(job->until, 0)},
        {"seed", "N", "of first weights, batches and dropout (0)", .integer = &recipe->seed,
         .most = UINT32_MAX},
        {"batch", "N", "sequences a step", WHOLE(recipe->batch, 1)},
        {"context", "N", "tokens a sequence", WHOLE(config->context, 1)},
        {"layers", "N", "blocks of attention and MLP", WHOLE(config->layers, 1)},
        {"heads", "N", "attention heads a block", WHOLE(config->heads, 1)},
        {"width", "N", "of the embeddings; a multiple of the heads", WHOLE(config->width, 1)},
        {"bias", NULL, "give linear layers and norms a bias", .on = &config->bias},
        {"llama", NULL, "use RoPE, RMSNorm and SwiGLU", .on = &llama},
        {"kv-heads", "N", "heads of keys and values; a divisor of the heads",
         WHOLE(config->key_value_heads, 1)},
        {"window", "N", "how many tokens each one sees (all)", WHOLE(config->window, 1)},
        {"qk-norm", NULL, "norm each head's queries and keys", .on = &config->qk_norm},
        {"untied", NULL, "give the head a matrix of its own", .on = &config->untied_head},
        {"lr", "RATE", "the peak learning rate",
         REAL(recipe->learning_rate, LEAST_RATE, MOST_RATE)},
        {"warmup", "N", "steps to reach it (100, or a tenth of the run if that is less)",
         WHOLE(job->warmup_steps, 0)},
        {"weight-decay", "X", "of matrices and embeddings (0.1)",
         REAL(recipe->weight_decay, 0, MOST_RATE)},
        {"clip", "NORM", "the bound on the gradient's norm, or 0 for none (1)",
         REAL(recipe->clip_norm, 0, MOST_RATE)},
        {"dropout", "RATE", "the share of values dropped", REAL(recipe->dropout, 0, MOST_FRACTION)},
        {"val-fraction", "X", "the share of the text, at its end, held out (0.1)",
         REAL(recipe->validation_fraction, 0, MOST_FRACTION)},
        {"log-every", "N", "steps between lines of log.jsonl (10)", WHOLE(recipe->log_every, 0)},
        {"val-every", "N", "steps between validations (250)", WHOLE(recipe->validate_every, 0)},
        {"save-every", "N", "steps between checkpoints (250)", WHOLE(recipe->save_every, 0)},
        {"profile", NULL, "at the end, show one step's time by kernel", .on = &job->profile},
        CLI_DATA_FLAGS(&job->data),
        CLI_ADAPTER_FLAGS(&job->adapter),
        {0}};
    int parsed = cli_parse(job->command, flags, job->argc, job->argv, &job->files);
    if (llama) {
        config->positions = WEFT_LM_ROPE;
        config->norm = WEFT_LM_RMS_NORM;
        config->activation = WEFT_LM_SWIGLU;
    }
    return parsed;
}

static weft_status pick_preset(weft_device *device, const char **name) {
    *name = "char-mini";
    if (weft_device_describe(device)->kind == WEFT_DEVICE_CPU)
        return WEFT_OK;
    double flops;
    WF_TRY(cli_estimate_flops(device, &flops));
    *name = flops >= FLOPS_FOR_CHAR ? "char" : "char-small";
    return WEFT_OK;
}

/* The settings are the checkpoint's or a preset's, changed by the flags. */
static weft_status settle(request *job) {
    if (job->resume)
        WF_TRY(weft_run_settings(job->folder, &job->config, &job->recipe, &job->found));
    const char *preset = job->preset;
    if (!job->found && !preset)
        WF_TRY(pick_preset(job->adapter.device, &preset));
    if (!job->found)
        WF_TRY(weft_lm_preset(preset, &job->config, &job->recipe));
    read_flags(job);
    weft_lm_recipe *recipe = &job->recipe;
    if (preset)
        snprintf(recipe->preset, sizeof recipe->preset, "%s", preset);
    if (job->warmup_steps != UNSET)
        recipe->warmup_steps = job->warmup_steps;
    else if (!job->found)
        recipe->warmup_steps = wf_min(recipe->warmup_steps, recipe->steps / STEPS_PER_WARMUP_STEP);
    return WEFT_OK;
}

static weft_status open_run(request *job, weft_run **run) {
    weft_run_options options = {.folder = job->folder,
                                .files = (const char *const *)job->files.items,
                                .file_count = job->files.count,
                                .config = &job->config,
                                .recipe = &job->recipe,
                                .corpus = job->data.options};
    if (job->resume || job->overwrite)
        options.mode = job->resume ? WEFT_RUN_RESUME : WEFT_RUN_OVERWRITE;
    weft_status status =
        cli_data_end(&job->data, weft_run_open(job->adapter.device, &options, run));
    if (status == WEFT_ERROR_EXISTS)
        return wf_fail(status, "%s; %s, or replace it with --overwrite", weft_last_error(),
                       job->resume ? "there is no checkpoint to resume, so choose another folder"
                                   : "go on with that run by --resume");
    return status;
}

static void announce(const request *job, weft_run *run) {
    const weft_lm_config *config = weft_lm_get_config(weft_run_lm(run));
    cli_adapter_announce(&job->adapter);
    cli_data_announce(weft_run_corpus(run));
    fprintf(stderr, "Preset: %s%s\n", job->recipe.preset,
            job->preset || job->found ? "" : ", chosen to finish in minutes here (see --preset)");
    fprintf(stderr,
            "Model:  %" PRId64 " parameters, a vocabulary of %" PRId64 ", %" PRId64
            " MiB on the device\n",
            weft_lm_parameter_count(weft_run_lm(run)), config->vocabulary,
            wf_ceil_div((int64_t)weft_device_get_usage(job->adapter.device).bytes, WF_MIB));
    if (job->found)
        fprintf(stderr, "Resuming after step %" PRId64 ".\n",
                weft_lm_trainer_progress(weft_run_trainer(run))->step);
    else if (job->resume)
        fprintf(stderr, "%s has no checkpoint, so the run starts afresh.\n", job->folder);
}

static void show(cli_progress *bar, const weft_lm_progress *progress,
                 const weft_train_report *report) {
    bool validated = progress->validated_step == progress->step;
    char detail[DETAIL_SIZE];
    if (validated)
        snprintf(detail, sizeof detail, "loss %.4f  val_loss %.4f", report->loss,
                 progress->validation_loss);
    else
        snprintf(detail, sizeof detail, "loss %.4f", report->loss);
    bool lasting = validated || progress->step == 1 || progress->step == bar->total;
    cli_progress_show(bar, progress->step, detail, lasting);
}

static weft_status train(const request *job, weft_run *run) {
    const weft_lm_progress *progress = weft_lm_trainer_progress(weft_run_trainer(run));
    int64_t last = job->until == UNSET ? job->recipe.steps : wf_min(job->until, job->recipe.steps);
    cli_progress bar = cli_progress_start("step", last);
    if (progress->step < last)
        fprintf(stderr, "The first step can take a while, as the driver compiles the kernels.\n");
    weft_status status = WEFT_OK;
    while (status == WEFT_OK && progress->step < last && !stop_signal) {
        weft_train_report report;
        status = weft_run_advance(run, last, &report);
        if (status == WEFT_OK)
            show(&bar, progress, &report);
    }
    cli_progress_clear(&bar);
    WF_TRY(status);
    WF_TRY(weft_run_save(run));
    printf("Saved step %" PRId64 " of %" PRId64 " in %s.", progress->step, job->recipe.steps,
           job->folder);
    if (progress->best_step > 0)
        printf(" Best validation loss: %.4f, at step %" PRId64 ".", progress->best_loss,
               progress->best_step);
    printf("%s\n", progress->step < job->recipe.steps ? " Go on with --resume." : "");
    return WEFT_OK;
}

static weft_status carry_out(request *job) {
    WF_TRY(cli_adapter_open(&job->adapter));
    if (job->profile)
        WF_TRY(cli_profile_check(job->adapter.device));
    WF_TRY(settle(job));
    weft_run *run;
    WF_TRY(open_run(job, &run));
    catch_signals();
    announce(job, run);
    weft_status status = train(job, run);
    /* Profiling takes a step of its own, so it comes after the last save. */
    if (status == WEFT_OK && job->profile)
        status = cli_profile_trainer(weft_lm_trainer_base(weft_run_trainer(run)));
    weft_run_close(run);
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {command, argc, argv, .until = UNSET, .warmup_steps = UNSET};
    int parsed = read_flags(&job);
    if (parsed == CLI_GO_ON)
        parsed = cli_data_settle(command, &job.data);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (job.files.count == 0)
        return cli_wrong_call(command, "name a file or a folder to train on");
    if (!job.folder)
        return cli_wrong_call(command, "name the run's folder with --out");
    if (job.resume && job.overwrite)
        return cli_wrong_call(command, "choose one of --resume and --overwrite");
    if (job.preset && weft_lm_preset(job.preset, &job.config, &job.recipe) != WEFT_OK)
        return cli_wrong_call(command, "%s", weft_last_error());
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size then fails a write, as a full disk does */
    int result = cli_finish(cli_adapter_close(&job.adapter, carry_out(&job)));
    return result == CLI_SUCCESS && stop_signal ? SIGNAL_EXIT_BASE + stop_signal : result;
}

const cli_command cli_train = {
    .name = "train",
    .operands = "FILE... --out DIR",
    .summary = "Train a GPT on text, tables or conversations",
    .example = "weft train plays.txt --out runs/plays --preset char-small",
    .run = run,
};
