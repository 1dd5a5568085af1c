/* Training a decoder, a step or a stretch at a time. */
#ifndef WEFT_LM_TRAINING_H
#define WEFT_LM_TRAINING_H

#include "weft/lm/decoder.h"

WEFT_BEGIN_DECLS

typedef struct weft_lm_trainer weft_lm_trainer;

/* Each sequence of a batch starts at a random place, which depends only on the seed and on how many
 * sequences came before it. */
WEFT_API weft_status weft_lm_trainer_create(weft_lm *lm, const weft_lm_recipe *recipe,
                                            const weft_lm_data *data, weft_lm_trainer **trainer);
WEFT_API void weft_lm_trainer_destroy(weft_lm_trainer *trainer);

/* Processes that train one decoder together, each on its share of a step's sequences. All of them
 * must start from the same weights, and step, validate and score together. */
typedef struct weft_lm_team {
    int rank, size;
    /* Replaces each value by its sum over the process group, with the same result in every process.
     */
    weft_status (*sum)(float *values, size_t count, void *user);
    void *user;
} weft_lm_team;

/* The parts of a recipe that a trainer chooses by itself, in place of those that it is given.
 * docs/tuning.md has the rules. */
typedef struct weft_lm_choices {
    bool replies_only;   /* if the data is conversations */
    bool sequence;       /* for conversations, from their lengths */
    bool batch;          /* and `pack`, for conversations */
    bool steps;          /* from the size of the data */
    double epochs;       /* above 0, the steps are those that read the data this many times */
    bool warmup_steps;   /* is lowered to a tenth of the steps */
    bool validate_every; /* is lowered to a fifth of them */
    /* Where the step does not fit the device's free memory, `batch` is cut into passes, and then
     * `recompute` is set. If that is not enough, the failure says what would be. */
    bool memory;
} weft_lm_choices;

typedef struct weft_lm_trainer_options {
    const weft_tokenizer *tokenizer; /* which `replies_only` needs; it is not kept */
    weft_lm_team team;
    weft_lm_choices choose;
    const weft_device_info *target; /* what an estimate plans for, if the decoder has no device */
} weft_lm_trainer_options;

/* weft_lm_trainer_create for conversations, or in a process group. `options` may be NULL. */
WEFT_API weft_status weft_lm_trainer_create_with(weft_lm *lm, const weft_lm_recipe *recipe,
                                                 const weft_lm_data *data,
                                                 const weft_lm_trainer_options *options,
                                                 weft_lm_trainer **trainer);

/* Bytes on the device. */
typedef struct weft_lm_memory {
    uint64_t weights, gradients, optimizer;
    uint64_t activations; /* of a step and of validation */
    uint64_t total;
} weft_lm_memory;

/* What such a trainer would take. It plans the step, and allocates and compiles nothing. */
WEFT_API weft_status weft_lm_estimate_memory(const weft_lm *lm, const weft_lm_recipe *recipe,
                                             const weft_lm_data *data,
                                             const weft_lm_trainer_options *options,
                                             weft_lm_memory *memory);

/* Fails, and says what would do, if the device has too little memory for this recipe with one
 * sequence at a time. It needs no weights, so it can come before their download. They are taken to
 * have 16 bits, unless `quantize` names a type. */
WEFT_API weft_status weft_lm_check_memory(weft_device *device, const weft_lm_config *config,
                                          const char *quantize, const weft_lm_recipe *recipe);

typedef struct weft_lm_trainer_info {
    int64_t trained_parameters;
    int64_t sequences; /* a step, over the whole process group */
    int64_t length;    /* of a sequence; conversations get no more than the longest needs */
    int64_t passes;    /* that each process cuts its share of a step into */
    int64_t
        tokens; /* read by the whole process group since the trainer was created, with no padding */
    weft_lm_memory memory;
    weft_lm_score validation; /* the latest since then */
    double epoch_steps;       /* that read the data once */
} weft_lm_trainer_info;

/* It stays up to date for as long as the trainer lives. */
WEFT_API const weft_lm_trainer_info *weft_lm_trainer_describe(const weft_lm_trainer *trainer);

/* Its recipe, with all that it has chosen. */
WEFT_API const weft_lm_recipe *weft_lm_trainer_recipe(const weft_lm_trainer *trainer);

/* The trainer underneath, for its report and its programs. */
WEFT_API weft_trainer *weft_lm_trainer_base(weft_lm_trainer *trainer);

/* Uploads the next batch and queues a step. It waits only in a process group. */
WEFT_API weft_status weft_lm_trainer_step(weft_lm_trainer *trainer);

/* Measures the mean loss over all held-out tokens, with no dropout, and notes it in the progress.
 */
WEFT_API weft_status weft_lm_trainer_validate(weft_lm_trainer *trainer);

/* Scores the sequences that the next step will train on. The recipe must hold out some tokens. */
WEFT_API weft_status weft_lm_trainer_score_next(weft_lm_trainer *trainer, weft_lm_score *score);

typedef struct weft_lm_progress {
    int64_t step;
    int64_t sequences; /* drawn so far: the position in the data */
    int64_t data_hash; /* tells one list of tokens from another */
    /* The latest validation and the best one. Their steps are 0 before the first. */
    int64_t validated_step;
    double validation_loss;
    int64_t best_step;
    double best_loss;
} weft_lm_progress;

/* How far training has come. It stays up to date for as long as the trainer lives. */
WEFT_API const weft_lm_progress *weft_lm_trainer_progress(const weft_lm_trainer *trainer);

/* What happened in a stretch of steps. Its texts last until the next. */
typedef struct weft_lm_stretch {
    weft_train_report report; /* of its last step */
    double tokens_per_second;
    bool validated;       /* after that step; the progress has the loss */
    bool is_best;         /* no validation has been as good */
    bool should_save;     /* the recipe asks for a checkpoint */
    const char *log_line; /* for log.jsonl, with its line break; or NULL */
    const char *sample;   /* or NULL */
} weft_lm_stretch;

/* The training loop. Trains for about `seconds`, at least one step and at most to step `until`.
 * Then it waits once, and validates, samples and logs as the recipe asks. Storing is left to the
 * caller. A loss that is not finite is WEFT_ERROR_LIMIT. */
WEFT_API weft_status weft_lm_trainer_advance(weft_lm_trainer *trainer, int64_t until,
                                             double seconds, weft_lm_stretch *stretch);

/* Without this the loop writes no samples. They go on from `prompt`, which may be NULL, or with
 * `replies_only` reply to it. The tokenizer must outlive the trainer. */
WEFT_API weft_status weft_lm_trainer_prepare_samples(weft_lm_trainer *trainer,
                                                     const weft_tokenizer *tokenizer,
                                                     const weft_host *host, const char *prompt);

typedef enum weft_lm_saved {
    WEFT_LM_SAVE_ALL,    /* enough to resume */
    WEFT_LM_SAVE_WEIGHTS /* a third of the size */
} weft_lm_saved;

/* Writes a checkpoint, which also holds the config, the recipe and the progress. With LoRA on a
 * decoder that has a base, it has none of the decoder's own weights. */
WEFT_API weft_status weft_lm_trainer_save(weft_lm_trainer *trainer, weft_lm_saved what,
                                          weft_writer writer);

/* Goes on from a checkpoint. The data, the config and the recipe must be those that it was made
 * with. Only the number of steps, the intervals and `recompute` may differ, and how a step's
 * sequences are divided among `batch`, `accumulate` and `ranks`. */
WEFT_API weft_status weft_lm_trainer_resume(weft_lm_trainer *trainer, const weft_host *host,
                                            const weft_safetensors *file);

/* Reads what weft_lm_trainer_save noted in a checkpoint. Each result may be NULL. */
WEFT_API weft_status weft_lm_describe_checkpoint(const weft_host *host,
                                                 const weft_safetensors *file,
                                                 weft_lm_config *config, weft_lm_recipe *recipe,
                                                 weft_lm_progress *progress);

WEFT_END_DECLS

#endif
