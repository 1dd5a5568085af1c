#include "train/train.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/text.h"
#include "commands.h"
#include "io/os/path.h"
#include "io/os/program.h"
#include "output.h"
#include "profile.h"

enum {
    DETAIL_SIZE = 128
};

static atomic_int stop_signal;

static void note_signal(int number) {
    if (!stop_signal)
        stop_signal = number;
}

static bool leads(const cli_training *job) {
    return job->ranks.team.rank == 0;
}

/* A signal to one process stops all of them after the same step. */
static weft_status should_stop(const cli_training *job, bool *stop) {
    const weft_lm_team *team = &job->ranks.team;
    float signals = stop_signal != 0 ? 1 : 0;
    if (team->size > 1)
        WF_TRY(team->sum(&signals, 1, team->user));
    *stop = signals > 0;
    return WEFT_OK;
}

static void show_sample(int64_t step, const char *text, void *bar) {
    cli_progress_clear(bar);
    fprintf(stderr, "Sample at step %" PRId64 ":\n%s\n\n", step, text);
}

/* Untrained weights replace nothing. */
static bool replaces(const cli_training *job) {
    return job->overwrite && job->until != 0;
}

/* Where the weights are that the run does not train itself, or NULL. */
static const char *base_of(const cli_training *job) {
    const cli_model *model = &job->model;
    const weft_lm_base *base = model->lm ? weft_lm_get_base(model->lm) : NULL;
    if (base)
        return base->name;
    if (job->found && model->options.base)
        return model->options.base;
    return model->merge ? NULL : model->name; /* merged, it is another model */
}

static weft_run_options options_of(const cli_training *job, const char *base) {
    weft_run_options options = {.folder = job->folder,
                                .files = (const char *const *)job->files.items,
                                .file_count = job->files.count,
                                .config = &job->config,
                                .recipe = &job->recipe,
                                .corpus = job->data.options,
                                .lm = job->model.lm,
                                .base_model = base,
                                .sample_prompt = job->sample_prompt,
                                .team = job->ranks.team,
                                .choose = job->choose};
    options.corpus.tokenizer = job->model.tokenizer;
    if (job->resume || replaces(job))
        options.mode = job->resume ? WEFT_RUN_RESUME : WEFT_RUN_OVERWRITE;
    if (!leads(job)) {
        options.corpus.on_progress = NULL;
        options.corpus.on_left_out = NULL;
        options.corpus.on_download = NULL;
    }
    return options;
}

/* The run itself knows the files of its data, but not those that its first weights came from. */
static weft_status keep_first_weights(const char *folder) {
    static const char *const names[] = {"model.safetensors", "best.safetensors", "config.json",
                                        "adapter/adapter_model.safetensors", "adapter_config.json"};
    wf_arena arena = {0};
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < WF_COUNT(names) && status == WEFT_OK; i++) {
        const char *path = wf_path_join(&arena, folder, names[i]);
        status = arena.failed ? wf_fail_memory() : cli_output_check(path);
    }
    wf_arena_free(&arena);
    return status;
}

/* Adds what the user can do about the files that are in the way. */
static weft_status advise(const cli_training *job) {
    char cause[WF_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", weft_last_error());
    bool found;
    weft_status held = weft_run_settings(job->folder, NULL, NULL, &found);
    if (held == WEFT_ERROR_EXISTS)
        return wf_fail(held, "%s; to tune it, give --from %s and another --out", cause,
                       job->folder);
    if (job->overwrite)
        return wf_fail(WEFT_ERROR_EXISTS,
                       "%s, and --overwrite replaces it only with trained weights; give a later "
                       "--until or another --out",
                       cause);
    return wf_fail(WEFT_ERROR_EXISTS, "%s; %s, or replace it with --overwrite", cause,
                   held == WEFT_OK && found
                       ? "go on with that run by --resume"
                       : "there is no checkpoint to resume, so choose another folder");
}

static weft_status open_run(cli_training *job, const weft_run_options *options, weft_run **run) {
    if (job->model.lm)
        WF_TRY(keep_first_weights(job->folder));
    weft_status status =
        cli_data_end(&job->data, weft_run_open(job->model.adapter.device, options, run));
    if (status == WEFT_ERROR_EXISTS)
        return advise(job);
    if (status == WEFT_ERROR_MEMORY && !job->choose.memory)
        return wf_fail(status,
                       "%s; --estimate shows the need, and --recompute or a smaller --batch "
                       "with --accumulate lowers it",
                       weft_last_error());
    return status;
}

static weft_status check_quantize(const cli_training *job, weft_run *run) {
    const weft_lm_base *base = weft_lm_get_base(weft_run_lm(run));
    const char *given = job->model.quantize;
    if (!job->found || !base || !given || wf_ascii_same(given, base->quantize))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "the checkpoint has quantize \"%s\", not \"%s\"",
                   base->quantize, given);
}

static double in_mib(uint64_t bytes) {
    return (double)bytes / (double)WF_MIB;
}

static void print_memory(FILE *stream, const weft_lm_memory *memory) {
    fprintf(stream,
            "Memory: %.1f MiB, of which weights %.1f, gradients %.1f, optimizer %.1f "
            "and activations %.1f\n",
            in_mib(memory->total), in_mib(memory->weights), in_mib(memory->gradients),
            in_mib(memory->optimizer), in_mib(memory->activations));
}

static void announce_model(const cli_training *job, weft_run *run) {
    weft_lm *lm = weft_run_lm(run);
    const weft_lm_trainer_info *info = weft_lm_trainer_describe(weft_run_trainer(run));
    const weft_lm_adapter *adapter = weft_lm_adapter_attached(lm);
    fprintf(stderr, "Model:  %" PRId64 " parameters, a vocabulary of %" PRId64 "\n",
            weft_lm_parameter_count(lm), weft_lm_get_config(lm)->vocabulary);
    if (adapter)
        fprintf(stderr, "Trains: %" PRId64 " parameters of an adapter of rank %" PRId64 " on %s\n",
                info->trained_parameters, adapter->rank, adapter->targets);
    else if (job->recipe.only[0])
        fprintf(stderr, "Trains: %" PRId64 " of them\n", info->trained_parameters);
}

static const char *contents_of(const weft_lm_recipe *recipe) {
    if (recipe->dpo_beta > 0)
        return ", each a pair of answers";
    return recipe->pack ? ", packed with conversations" : "";
}

static void announce_step(const cli_training *job, const weft_lm_trainer_info *info) {
    fprintf(stderr, "Step:   %" PRId64 " sequences of %s%" PRId64 " tokens%s", info->sequences,
            job->recipe.replies_only ? "up to " : "", info->length, contents_of(&job->recipe));
    if (job->ranks.team.size > 1)
        fprintf(stderr, ", on %d ranks", job->ranks.team.size);
    if (info->passes > 1)
        fprintf(stderr, ", in %" PRId64 " passes", info->passes);
    if (job->recipe.recompute)
        fprintf(stderr, ", with gradient checkpointing");
    if (job->recipe.precision != WEFT_PRECISION_F32)
        fprintf(stderr, ", in %s precision%s", cli_precision_name(job->recipe.precision),
                job->found ? "" : " (--precision f32 keeps every bit)");
    fprintf(stderr, "\nLength: %" PRId64 " steps, or %.3g epochs%s\n", job->recipe.steps,
            (double)job->recipe.steps / info->epoch_steps,
            job->recipe.replies_only ? ", with the loss on replies alone" : "");
    print_memory(stderr, &info->memory);
}

static void announce(const cli_training *job, weft_run *run) {
    cli_adapter_announce(&job->model.adapter);
    cli_data_announce(weft_run_corpus(run));
    const weft_lm_base *base = weft_lm_get_base(weft_run_lm(run));
    if (job->model.lm || base)
        fprintf(stderr, "From:   %s%s%s\n", job->model.lm ? job->model.name : base->name,
                base && base->quantize[0] ? ", quantized to " : "", base ? base->quantize : "");
    else
        fprintf(stderr, "Preset: %s%s\n", job->recipe.preset,
                job->preset || job->found ? ""
                                          : ", chosen to finish in minutes here (see --preset)");
    announce_model(job, run);
    announce_step(job, weft_lm_trainer_describe(weft_run_trainer(run)));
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

static void print_outcome(const cli_training *job, const weft_lm_progress *progress,
                          bool was_finished) {
    printf("Saved step %" PRId64 " of %" PRId64 " in %s.", progress->step, job->recipe.steps,
           job->folder);
    if (progress->best_step > 0)
        printf(" Best validation loss: %.4f, at step %" PRId64 ".", progress->best_loss,
               progress->best_step);
    if (progress->step < job->recipe.steps)
        printf(" Go on with --resume.");
    else if (was_finished)
        printf(" The run was finished already. To train it further, raise --steps above %" PRId64
               ".",
               job->recipe.steps);
    printf("\n");
}

static weft_status train(const cli_training *job, weft_run *run, cli_progress *bar) {
    const weft_lm_progress *progress = weft_lm_trainer_progress(weft_run_trainer(run));
    bool was_finished = job->found && progress->step >= job->recipe.steps;
    if (leads(job))
        announce(job, run);
    const weft_device *device = weft_model_device(weft_lm_model(weft_run_lm(run)));
    if (progress->step < bar->total && leads(job) &&
        weft_device_describe(device)->backend_id != WEFT_BACKEND_CPU)
        fprintf(stderr, "The first step can take a while, as the driver compiles the kernels.\n");
    while (progress->step < bar->total) {
        bool stop;
        WF_TRY(should_stop(job, &stop));
        if (stop)
            break;
        weft_train_report report;
        WF_TRY(weft_run_advance(run, bar->total, &report));
        if (leads(job))
            show(bar, progress, &report);
    }
    cli_progress_clear(bar);
    if (replaces(job) && progress->step == 0) {
        fprintf(stderr, "Stopped before the first step, so no run in %s was replaced.\n",
                job->folder);
        return WEFT_OK;
    }
    WF_TRY(weft_run_save(run));
    if (leads(job))
        print_outcome(job, progress, was_finished);
    return WEFT_OK;
}

/* A run that cannot be made to fit is estimated as it was asked for. */
static weft_status estimate(cli_training *job, weft_run_options options) {
    weft_device *device = job->model.adapter.device;
    weft_lm_memory memory;
    weft_status status = cli_data_end(&job->data, weft_run_estimate(device, &options, &memory));
    if (status == WEFT_ERROR_MEMORY && options.choose.memory) {
        fprintf(stderr, "It does not fit: %s\n", weft_last_error());
        options.choose.memory = false;
        status = cli_data_end(&job->data, weft_run_estimate(device, &options, &memory));
    }
    WF_TRY(status);
    if (leads(job))
        print_memory(stdout, &memory);
    return WEFT_OK;
}

static weft_status carry_out(wf_arena *arena, cli_training *job) {
    job->model.adapter.turn = (unsigned)job->ranks.local_rank;
    WF_TRY(cli_adapter_open(&job->model.adapter));
    if (job->profile)
        WF_TRY(cli_profile_check(job->model.adapter.device));
    weft_status status = cli_training_settle(job);
    WF_TRY(status == WEFT_ERROR_EXISTS && job->resume ? advise(job) : status);
    const char *base = base_of(job);
    if (base && wf_path_exists(base))
        WF_TRY(wf_path_resolve(arena, base, &base));
    weft_run_options options = options_of(job, base);
    if (job->estimate)
        return estimate(job, options);
    cli_progress bar = {0};
    options.on_sample = show_sample;
    options.on_download = cli_progress_download;
    options.user = &bar;
    weft_run *run;
    WF_TRY(open_run(job, &options, &run));
    job->recipe = *weft_lm_trainer_recipe(weft_run_trainer(run));
    int64_t steps = job->recipe.steps;
    bar = cli_progress_start("step", job->until == CLI_UNSET ? steps : wf_min(job->until, steps));
    /* A pipe that closes also saves the run: Ctrl-C on `weft train 2>&1 | tee` ends tee first. */
    wf_catch_interrupts(note_signal, true);
    status = check_quantize(job, run);
    if (status == WEFT_OK)
        status = train(job, run, &bar);
    cli_progress_clear(&bar);
    /* Profiling takes a step of its own, so it comes after the last save. */
    if (status == WEFT_OK && job->profile && leads(job))
        status = cli_profile_trainer(weft_lm_trainer_base(weft_run_trainer(run)));
    weft_run_close(run);
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    cli_training job = {command, argc, argv};
    int parsed = cli_training_parse(&job);
    if (parsed != CLI_GO_ON)
        return parsed;
    job.ranks = cli_ranks_join();
    wf_arena arena = {0};
    weft_status status = carry_out(&arena, &job);
    wf_arena_free(&arena);
    if (status != WEFT_OK && job.ranks.team.size > 1)
        wf_set_error("rank %d: %s", job.ranks.team.rank, weft_last_error());
    int result = cli_ranks_leave(&job.ranks, cli_model_finish(&job.model, status));
    return result == CLI_SUCCESS && stop_signal ? CLI_SIGNALLED + stop_signal : result;
}

const cli_command cli_train = {
    .name = "train",
    .operands = "FILE... --out DIR",
    .summary = "Train or tune a GPT on text, tables or conversations",
    .example = "weft train plays.txt --out runs/plays --preset char-small",
    .run = run,
};
