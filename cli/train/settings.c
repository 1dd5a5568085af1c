#include <stdio.h>

#include "base/size.h"
#include "base/training_names.h"
#include "train/train.h"

#define LEAST_RATE 1e-12
#define MOST_RATE 1e12
#define MOST_FRACTION 0.99
#define NEEDS_WEIGHTS "LoRA adapts trained weights; name them with --from"

#define USUAL_DPO_BETA 0.1

enum {
    MOST_PASSES = 1 << 15
};

static const char *const optimizers[] = WF_OPTIMIZER_NAMES;
static const char *const schedules[] = WF_SCHEDULE_NAMES;

#define WHOLE(place, lowest) .integer = &(place), .least = (lowest), .most = INT32_MAX
#define REAL(place, lowest, highest) .number = &(place), .least = (lowest), .most = (highest)
#define ONE_OF(place, names, last) .choice = (int *)&(place), .choices = (names), .most = (last)
#define COPIED(array) .buffer = (array), .most = sizeof(array) - 1

/* clang-format off */
#define OPTIMIZER_FLAGS(job, recipe)                                                               \
    {"lr", "RATE", "the peak learning rate", REAL((recipe)->learning_rate, LEAST_RATE, MOST_RATE), \
     .full_name = "learning-rate"},                                                                \
    {"warmup", "N", "steps to reach it (100, or a tenth of the run if that is less)",              \
     WHOLE((recipe)->warmup_steps, 0), .given = &(job)->given.warmup_steps,                        \
     .full_name = "warmup-steps"},                                                                 \
    {"schedule", "NAME", "cosine (the default), linear, constant, wsd or milestones",              \
     ONE_OF((recipe)->schedule, schedules, WEFT_LM_SCHEDULE_MILESTONES)},                          \
    {"milestones", "LIST", "the steps after which the rate falls to a tenth",                      \
     COPIED((recipe)->milestones)},                                                                \
    {"optimizer", "NAME", "adamw (the default), muon, adam or sgd",                                \
     ONE_OF((recipe)->optimizer, optimizers, WEFT_MUON)},                                          \
    {"quantize-moments", NULL, "keep the optimizer's moments in 8 bits",                           \
     .on = &(recipe)->quantize_moments},                                                           \
    {"weight-decay", "X", "of matrices and embeddings (0.1)",                                      \
     REAL((recipe)->weight_decay, 0, MOST_RATE)},                                                  \
    {"clip", "NORM", "the bound on the gradient's norm, or 0 for none (1)",                        \
     REAL((recipe)->clip_norm, 0, MOST_RATE), .full_name = "clip-norm"}

#define OBJECTIVE_FLAGS(job, recipe)                                                               \
    {"chat", NULL, "train on conversations, with the loss on replies alone",                       \
     .on = &(recipe)->replies_only, .full_name = "replies-only"},                                  \
    {"no-chat", NULL, "with --from, train on conversations as on plain text",                      \
     .on = &(job)->given.no_chat},                                                                 \
    {"pack", NULL, "fill each sequence with conversations, though --batch is given",               \
     .on = &(recipe)->pack},                                                                       \
    {"dpo", NULL, "learn from chosen and rejected answers; it needs --lora",                       \
     .on = &(job)->given.dpo},                                                                     \
    {"dpo-beta", "X", "how closely that keeps to the base model (0.1)",                            \
     REAL((recipe)->dpo_beta, LEAST_RATE, MOST_RATE)}

#define LORA_FLAGS(recipe)                                                                         \
    {"lora", "RANK", "train an adapter of this rank, and leave the weights be",                    \
     WHOLE((recipe)->adapter.rank, 1)},                                                            \
    {"lora-alpha", "X", "its scale times its rank (twice the rank)",                               \
     REAL((recipe)->adapter.alpha, LEAST_RATE, MOST_RATE)},                                        \
    {"lora-dropout", "RATE", "the share of its inputs dropped (0)",                                \
     REAL((recipe)->adapter.dropout, 0, MOST_FRACTION)},                                           \
    {"lora-targets", "LIST", "of query,key,value,out,gate,up,down (all)",                          \
     COPIED((recipe)->adapter.targets)},                                                           \
    {"lora-name", "NAME", "its name in the checkpoint (default)", COPIED((recipe)->adapter.name)}
/* clang-format on */

/* Read twice: first to learn where the settings come from, and then to change them. */
static int read_flags(cli_training *job) {
    weft_lm_config *config = &job->config;
    weft_lm_recipe *recipe = &job->recipe;
    bool llama = false;
    const cli_flag flags[] = {
        {"out", "DIR", "the run's folder (required)", 'o', .text = &job->folder},
        {"preset", "NAME", "tiny, char-mini, char-small, char or gpt2 (one that suits the device)",
         .text = &job->preset},
        {"from", "MODEL", "start from a folder, a GGUF file, or owner/name on Hugging Face",
         .text = &job->model.name},
        {"resume", NULL, "go on from the folder's checkpoint", .on = &job->resume},
        {"overwrite", NULL, "replace the run in the folder", .on = &job->overwrite},
        {"steps", "N", "the length of the whole run", WHOLE(recipe->steps, 1),
         .given = &job->given.steps},
        {"epochs", "X", "or the times that it reads the data",
         REAL(job->choose.epochs, LEAST_RATE, MOST_RATE)},
        {"until", "N", "save and stop at this step, to resume later", WHOLE(job->until, 0)},
        {"seed", "N", "of first weights, batches and dropout (0)", .integer = &recipe->seed,
         .most = UINT32_MAX},
        {"batch", "N", "sequences at once, in each process (what fits)", WHOLE(recipe->batch, 1),
         .given = &job->given.batch},
        {"accumulate", "N", "batches a step (1)", .integer = &recipe->accumulate, .least = 1,
         .most = MOST_PASSES, .given = &job->given.batch},
        {"recompute", NULL, "gradient checkpointing: work out each block twice",
         .on = &recipe->recompute},
        {"precision", "P", "f32, mixed or mixed-f16 (mixed on tensor cores, or else f32)",
         .precision = &recipe->precision},
        {"estimate", NULL, "print the memory that the run would take, and stop",
         .on = &job->estimate},
        {"context", "N", "tokens a sequence", WHOLE(job->context, 1)},
        {"layers", "N", "blocks of attention and MLP", WHOLE(config->layers, 1)},
        {"heads", "N", "attention heads a block", WHOLE(config->heads, 1)},
        {"width", "N", "of the embeddings; a multiple of the heads", WHOLE(config->width, 1)},
        {"bias", NULL, "give linear layers and norms a bias", .on = &config->bias},
        {"llama", NULL, "use RoPE, RMSNorm and SwiGLU", .on = &llama},
        {"kv-heads", "N", "heads of keys and values; a divisor of the heads",
         WHOLE(config->key_value_heads, 1), .full_name = "key-value-heads"},
        {"window", "N", "how many tokens each one sees (all)", WHOLE(config->window, 1)},
        {"qk-norm", NULL, "norm each head's queries and keys", .on = &config->qk_norm},
        {"untied", NULL, "give the head a matrix of its own", .on = &config->untied_head,
         .full_name = "untied-head"},
        OPTIMIZER_FLAGS(job, recipe),
        {"dropout", "RATE", "the share of values dropped", REAL(recipe->dropout, 0, MOST_FRACTION)},
        {"layer-drop", "RATE", "the chance that a sequence skips a block (0)",
         REAL(recipe->layer_drop, 0, MOST_FRACTION)},
        {"label-smoothing", "X", "the share of each target spread over all tokens (0)",
         REAL(recipe->label_smoothing, 0, MOST_FRACTION)},
        OBJECTIVE_FLAGS(job, recipe),
        {"only", "LIST", "train only these layers, such as 8-11,norm or blocks.*.mlp",
         COPIED(recipe->only)},
        LORA_FLAGS(recipe),
        {"val-fraction", "X", "the share of the text, at its end, held out (0.1)",
         REAL(recipe->validation_fraction, 0, MOST_FRACTION), .full_name = "validation-fraction"},
        {"val-tokens", "N", "the most of it that a validation reads, or 0 for all (262144)",
         WHOLE(recipe->validation_tokens, 0), .full_name = "validation-tokens"},
        {"log-every", "N", "steps between lines of log.jsonl (10)", WHOLE(recipe->log_every, 0)},
        {"val-every", "N", "steps between validations (250)", WHOLE(recipe->validate_every, 0),
         .given = &job->given.validate_every, .full_name = "validate-every"},
        {"save-every", "N", "steps between checkpoints (250)", WHOLE(recipe->save_every, 0)},
        {"sample-every", "N", "steps between samples of the model's text (none)",
         WHOLE(recipe->sample_every, 0)},
        {"sample-prompt", "TEXT", "what they go on from, or with --chat reply to",
         .text = &job->sample_prompt},
        {"statistics", NULL, "log the norms of each tensor, its gradient and its update",
         .on = &recipe->statistics},
        {"profile", NULL, "at the end, show one step's time by kernel", .on = &job->profile},
        CLI_DATA_FLAGS(&job->data),
        CLI_MODEL_FLAGS(&job->model),
        {0}};
    int parsed = cli_parse(job->command, flags, job->argc, job->argv, &job->files);
    if (llama) {
        config->positions = WEFT_LM_ROPE;
        config->norm = WEFT_LM_RMS_NORM;
        config->activation = WEFT_LM_SWIGLU;
    }
    if (job->given.dpo && recipe->dpo_beta == 0)
        recipe->dpo_beta = USUAL_DPO_BETA;
    return parsed;
}

static int64_t sequences_of(const weft_lm_recipe *recipe, int64_t ranks) {
    return recipe->batch * wf_max(recipe->accumulate, 1) * wf_max(ranks, 1);
}

/* A resumed run keeps its sequences a step. --batch is either the one that it was started with, or
 * one that gives as many with the processes that there are now. */
static void settle_ranks(cli_training *job, const weft_lm_recipe *stored) {
    int size = job->ranks.team.size;
    if (!job->found || sequences_of(&job->recipe, size) == sequences_of(stored, stored->ranks))
        job->recipe.ranks = size > 1 ? size : 0;
}

/* Changes the defaults in the job's config and recipe by the flags. */
static void apply_flags(cli_training *job) {
    weft_lm_recipe *recipe = &job->recipe;
    const weft_lm_recipe before = *recipe;
    read_flags(job);
    if (job->preset)
        snprintf(recipe->preset, sizeof recipe->preset, "%s", job->preset);
    if (job->context != CLI_UNSET)
        *(recipe->sequence > 0 ? &recipe->sequence : &job->config.context) = job->context;
    settle_ranks(job, &before);
}

/* What no flag has settled is left to the trainer. */
static void leave_choices(cli_training *job) {
    weft_lm_choices choose = weft_run_choices(job->model.name != NULL);
    choose.replies_only &= !job->given.no_chat;
    choose.sequence &= job->context == CLI_UNSET;
    choose.batch &= !job->given.batch;
    choose.memory &= !job->given.batch;
    choose.steps &= !job->given.steps;
    choose.warmup_steps &= !job->given.warmup_steps;
    choose.validate_every &= !job->given.validate_every;
    choose.epochs = job->choose.epochs;
    job->choose = choose;
}

/* With no `tuned`, the run starts from a preset. */
static weft_status settle_new(cli_training *job, const weft_lm_config *tuned,
                              const weft_lm_adapter *attached) {
    const weft_run_start start = {tuned, attached, job->preset, &job->recipe};
    WF_TRY(weft_run_defaults(job->model.adapter.device, &start, &job->config, &job->recipe));
    apply_flags(job);
    return WEFT_OK;
}

static weft_status check_memory(const weft_lm_config *config, void *user) {
    cli_training *job = user;
    WF_TRY(settle_new(job, config, NULL));
    weft_device *device = job->model.adapter.device;
    /* The data has not been read, and short conversations may yet shorten the context. */
    const int64_t shortest_context = 64;
    weft_lm_recipe least = job->recipe;
    least.sequence = wf_min(least.sequence, shortest_context);
    if (job->choose.sequence &&
        weft_lm_check_memory(device, config, job->model.quantize, &least) == WEFT_OK)
        return WEFT_OK;
    return weft_lm_check_memory(device, config, job->model.quantize, &job->recipe);
}

static weft_status start_from_model(cli_training *job) {
    cli_model *model = &job->model;
    if (job->choose.memory && !model->lora) {
        model->options.check_config = check_memory;
        model->options.check_user = job;
    }
    WF_TRY(cli_model_load(model));
    return settle_new(job, weft_lm_get_config(model->lm), weft_lm_adapter_attached(model->lm));
}

static weft_status start_from_preset(cli_training *job) {
    if (job->recipe.adapter.rank > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no checkpoint to resume, and " NEEDS_WEIGHTS);
    return settle_new(job, NULL, NULL);
}

weft_status cli_training_settle(cli_training *job) {
    if (job->resume)
        WF_TRY(weft_run_settings(job->folder, &job->config, &job->recipe, &job->found));
    leave_choices(job);
    if (!job->found)
        return job->model.name ? start_from_model(job) : start_from_preset(job);
    apply_flags(job);
    return WEFT_OK;
}

static bool shapes_the_model(const cli_training *job) {
    const weft_lm_config *config = &job->config;
    return job->preset || job->data.tokenizer || config->layers || config->heads || config->width ||
           config->bias || config->positions || config->key_value_heads || config->window ||
           config->qk_norm || config->untied_head;
}

/* What is wrong with the flags as a whole, or NULL. */
static const char *fault_of(const cli_training *job) {
    const cli_model *model = &job->model;
    const weft_lm_adapter *lora = &job->recipe.adapter;
    if (job->files.count == 0)
        return "name a file or a folder to train on";
    if (!job->folder && (!job->estimate || job->resume))
        return "name the run's folder with --out";
    if (job->resume && job->overwrite)
        return "choose one of --resume and --overwrite";
    if (job->given.steps && job->choose.epochs > 0)
        return "choose one of --steps and --epochs";
    if (job->given.no_chat &&
        (job->recipe.replies_only || job->recipe.pack || job->recipe.dpo_beta > 0))
        return "choose one of --chat and --no-chat";
    if (model->name && shapes_the_model(job))
        return "the model of --from has its own shape and tokenizer, "
               "so give no preset, size or tokenizer";
    if (model->options.base && !model->name && !job->resume)
        return "--base goes with --from or --resume";
    if (!model->name && (model->weights || model->lora || model->merge || model->quantize))
        return "--weights, --adapter, --merge and --quantize go with --from";
    if (model->name || job->resume)
        return NULL;
    return lora->rank || lora->alpha > 0 || lora->dropout > 0 || lora->targets[0] || lora->name[0]
               ? NEEDS_WEIGHTS
               : NULL;
}

int cli_training_parse(cli_training *job) {
    job->until = job->context = CLI_UNSET;
    int parsed = read_flags(job);
    if (parsed == CLI_GO_ON)
        parsed = cli_data_settle(job->command, &job->data);
    if (parsed == CLI_GO_ON)
        parsed = cli_model_settle(&job->model, job->command);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (fault_of(job))
        return cli_wrong_call(job->command, "%s", fault_of(job));
    if (job->preset &&
        weft_lm_preset(job->preset, &(weft_lm_config){0}, &(weft_lm_recipe){0}) != WEFT_OK)
        return cli_wrong_call(job->command, "%s", weft_last_error());
    return CLI_GO_ON;
}
