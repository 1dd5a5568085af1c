#include <stdio.h>

#include "base/size.h"
#include "bench/workloads.h"
#include "train/train.h"

/* A GPU with a faster matmul than this trains `char` within a quarter of an hour. */
#define FLOPS_FOR_CHAR 12e12
#define LEAST_RATE 1e-12
#define MOST_RATE 1e12
#define MOST_FRACTION 0.99
#define NEEDS_WEIGHTS "LoRA adapts trained weights; name them with --from"

enum {
    MOST_PASSES = 1 << 15,
    STEPS_PER_WARMUP_STEP = 10
};

#define WHOLE(place, lowest) .integer = &(place), .least = (lowest), .most = INT32_MAX
#define REAL(place, lowest, highest) .number = &(place), .least = (lowest), .most = (highest)
#define COPIED(array) .buffer = (array), .most = sizeof(array) - 1

/* Read twice: first to learn where the settings come from, and then to change them. */
static int read_flags(cli_training *job) {
    weft_lm_config *config = &job->config;
    weft_lm_recipe *recipe = &job->recipe;
    bool llama = false;
    const cli_flag flags[] = {
        {"out", "DIR", "the run's folder (required)", 'o', .text = &job->folder},
        {"preset", "NAME", "tiny, char-mini, char-small, char or gpt2 (one that suits the device)",
         .text = &job->preset},
        {"from", "MODEL", "start from these weights: a folder, or owner/name on Hugging Face",
         .text = &job->model.name},
        {"resume", NULL, "go on from the folder's checkpoint", .on = &job->resume},
        {"overwrite", NULL, "replace the run in the folder", .on = &job->overwrite},
        {"steps", "N", "the length of the whole run", WHOLE(recipe->steps, 1)},
        {"until", "N", "save and stop at this step, to resume later", WHOLE(job->until, 0)},
        {"seed", "N", "of first weights, batches and dropout (0)", .integer = &recipe->seed,
         .most = UINT32_MAX},
        {"batch", "N", "sequences at once, in each process", WHOLE(recipe->batch, 1)},
        {"accumulate", "N", "batches a step (1)", .integer = &recipe->accumulate, .least = 1,
         .most = MOST_PASSES},
        {"recompute", NULL, "save memory by working out each block twice",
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
        {"lr", "RATE", "the peak learning rate", REAL(recipe->learning_rate, LEAST_RATE, MOST_RATE),
         .full_name = "learning-rate"},
        {"warmup", "N", "steps to reach it (100, or a tenth of the run if that is less)",
         WHOLE(job->warmup_steps, 0), .full_name = "warmup-steps"},
        {"weight-decay", "X", "of matrices and embeddings (0.1)",
         REAL(recipe->weight_decay, 0, MOST_RATE)},
        {"clip", "NORM", "the bound on the gradient's norm, or 0 for none (1)",
         REAL(recipe->clip_norm, 0, MOST_RATE), .full_name = "clip-norm"},
        {"dropout", "RATE", "the share of values dropped", REAL(recipe->dropout, 0, MOST_FRACTION)},
        {"layer-drop", "RATE", "the chance that a sequence skips a block (0)",
         REAL(recipe->layer_drop, 0, MOST_FRACTION)},
        {"label-smoothing", "X", "the share of each target spread over all tokens (0)",
         REAL(recipe->label_smoothing, 0, MOST_FRACTION)},
        {"chat", NULL, "train on conversations, with the loss on replies alone",
         .on = &recipe->replies_only, .full_name = "replies-only"},
        {"only", "LIST", "train only these layers, such as 8-11,norm or blocks.*.mlp",
         COPIED(recipe->only)},
        {"lora", "RANK", "train an adapter of this rank, and leave the weights be",
         WHOLE(recipe->adapter.rank, 1)},
        {"lora-alpha", "X", "its scale times its rank (twice the rank)",
         REAL(recipe->adapter.alpha, LEAST_RATE, MOST_RATE)},
        {"lora-dropout", "RATE", "the share of its inputs dropped (0)",
         REAL(recipe->adapter.dropout, 0, MOST_FRACTION)},
        {"lora-targets", "LIST", "of query,key,value,out,gate,up,down (all)",
         COPIED(recipe->adapter.targets)},
        {"lora-name", "NAME", "its name in the checkpoint (default)", COPIED(recipe->adapter.name)},
        {"val-fraction", "X", "the share of the text, at its end, held out (0.1)",
         REAL(recipe->validation_fraction, 0, MOST_FRACTION), .full_name = "validation-fraction"},
        {"val-tokens", "N", "the most of it that a validation reads, or 0 for all (262144)",
         WHOLE(recipe->validation_tokens, 0), .full_name = "validation-tokens"},
        {"log-every", "N", "steps between lines of log.jsonl (10)", WHOLE(recipe->log_every, 0)},
        {"val-every", "N", "steps between validations (250)", WHOLE(recipe->validate_every, 0),
         .full_name = "validate-every"},
        {"save-every", "N", "steps between checkpoints (250)", WHOLE(recipe->save_every, 0)},
        {"sample-every", "N", "steps between samples of the model's text (none)",
         WHOLE(recipe->sample_every, 0)},
        {"sample-prompt", "TEXT", "what they go on from, or with --chat reply to",
         .text = &job->sample_prompt},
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

/* A CPU's driver only imitates them. */
static bool has_tensor_cores(weft_device *device) {
    const weft_device_info *info = weft_device_describe(device);
    return info->features & WEFT_FEATURE_MATRIX_UNITS && info->kind != WEFT_DEVICE_CPU;
}

static weft_status start_from_model(cli_training *job) {
    WF_TRY(cli_model_load(&job->model));
    const weft_lm_adapter *attached = weft_lm_adapter_attached(job->model.lm);
    job->config = *weft_lm_get_config(job->model.lm);
    WF_TRY(weft_lm_tuning_recipe(&job->config, attached || job->recipe.adapter.rank > 0,
                                 &job->recipe));
    if (attached)
        job->recipe.adapter = *attached;
    return WEFT_OK;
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

weft_status cli_training_settle(cli_training *job) {
    if (job->resume)
        WF_TRY(weft_run_settings(job->folder, &job->config, &job->recipe, &job->found));
    const char *preset = job->preset;
    if (!job->found && job->model.name) {
        WF_TRY(start_from_model(job));
    } else if (!job->found) {
        if (job->recipe.adapter.rank > 0)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "there is no checkpoint to resume, and " NEEDS_WEIGHTS);
        if (!preset)
            WF_TRY(pick_preset(job->model.adapter.device, &preset));
        WF_TRY(weft_lm_preset(preset, &job->config, &job->recipe));
    }
    if (!job->found && has_tensor_cores(job->model.adapter.device))
        job->recipe.precision = WEFT_PRECISION_MIXED;
    const weft_lm_recipe before = job->recipe;
    read_flags(job);
    weft_lm_recipe *recipe = &job->recipe;
    if (preset)
        snprintf(recipe->preset, sizeof recipe->preset, "%s", preset);
    if (job->context != CLI_UNSET)
        *(recipe->sequence > 0 ? &recipe->sequence : &job->config.context) = job->context;
    if (job->warmup_steps != CLI_UNSET)
        recipe->warmup_steps = job->warmup_steps;
    else if (!job->found)
        recipe->warmup_steps = wf_min(recipe->warmup_steps, recipe->steps / STEPS_PER_WARMUP_STEP);
    settle_ranks(job, &before);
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
    if (model->name && shapes_the_model(job))
        return "the model of --from has its own shape and tokenizer, "
               "so give no preset, size or tokenizer";
    if (!model->name && (model->weights || model->lora || model->merge))
        return "--weights, --adapter and --merge go with --from";
    if (model->name || job->resume)
        return NULL;
    return lora->rank || lora->alpha > 0 || lora->dropout > 0 || lora->targets[0] || lora->name[0]
               ? NEEDS_WEIGHTS
               : NULL;
}

int cli_training_parse(cli_training *job) {
    job->until = job->warmup_steps = job->context = CLI_UNSET;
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
