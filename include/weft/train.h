/* Training. A trainer runs two phases: the gradient phase adds one batch's gradients to the
 * model's gradient tensors, and the update phase applies their mean. Neither reads anything back.
 */
#ifndef WEFT_TRAIN_H
#define WEFT_TRAIN_H

#include "weft/program.h"

WEFT_BEGIN_DECLS

typedef struct weft_trainer weft_trainer;

/* Each is PyTorch's of the same name. */
typedef enum weft_optimizer {
    WEFT_ADAMW, /* weight decay shrinks the parameter */
    WEFT_ADAM,  /* weight decay is added to the gradient, as it is in SGD */
    WEFT_SGD,
    /* Muon for matrices, with Nesterov's momentum, and AdamW for the other parameters. Its updates
     * are scaled to the size of AdamW's ("match_rms_adamw"), so one learning rate serves both. */
    WEFT_MUON
} weft_optimizer;

typedef enum weft_schedule_kind {
    WEFT_SCHEDULE_CONSTANT,
    WEFT_SCHEDULE_COSINE,     /* half a cosine, from the learning rate to final_rate */
    WEFT_SCHEDULE_LINEAR,     /* a straight line between the same two */
    WEFT_SCHEDULE_STEP,       /* times drop_factor after each drop_steps updates past the warm-up */
    WEFT_SCHEDULE_MILESTONES, /* times drop_factor once each milestone's number of updates is done
                               */
    /* Warmup-stable-decay: constant, and then a straight line to final_rate in decay_steps. */
    WEFT_SCHEDULE_WSD
} weft_schedule_kind;

typedef struct weft_schedule {
    weft_schedule_kind kind;
    /* Update n of these, counting from 1, has n / (warmup_steps + 1) of the learning rate. */
    int64_t warmup_steps;
    int64_t total_steps; /* where the decay ends, warm-up included */
    double final_rate;
    int64_t drop_steps;
    double drop_factor;        /* the default is 0.1 */
    const int64_t *milestones; /* a trainer copies them */
    int milestone_count;
    int64_t decay_steps; /* the default is a fifth of total_steps */
} weft_schedule;

/* How one parameter is trained. */
typedef struct weft_parameter_rule {
    double weight_decay;
    double rate_scale; /* times the learning rate */
    bool frozen;
    /* Under WEFT_MUON, has AdamW train it. That is so for all but matrices, and is best for
     * embeddings and the last layer too. */
    bool no_muon;
} weft_parameter_rule;

typedef struct weft_train_options {
    weft_optimizer optimizer;
    double learning_rate; /* the default is 1e-3 */
    double beta1, beta2;  /* of Adam and AdamW: 0.9 and 0.999 */
    double epsilon;       /* of those too: 1e-8 */
    double weight_decay;  /* of parameters with two or more axes; none by default */
    double clip_norm;     /* the most that all gradients' joint norm may be; no bound by default */
    weft_schedule schedule;
    /* Optional. Called once for each parameter, with its rule filled in from the above. */
    void (*adjust)(const weft_variable *parameter, weft_parameter_rule *rule, void *user);
    void *user;
    weft_compile_options compile;
    double momentum; /* of SGD, which has none by default, and of Muon, which has 0.95 */
    bool nesterov;   /* needs a momentum */
    /* Keeps the moments of large parameters in 8 bits, which takes 27% of the memory. */
    bool quantize_moments;
    bool statistics; /* each update also measures what weft_trainer_statistics gives */
} weft_train_options;

/* Trains the parameters on which the scalar `loss` depends. The graph is left as it is. */
WEFT_API weft_status weft_trainer_create(weft_tensor loss, const weft_train_options *options,
                                         weft_trainer **trainer);
WEFT_API void weft_trainer_destroy(weft_trainer *trainer);

/* The gradient phase, which has the graph's inputs and outputs: set and read them there. */
WEFT_API weft_program *weft_trainer_program(weft_trainer *trainer);

/* The update phase, for its plan and its profile. Profiling it applies the latest update again. */
WEFT_API weft_program *weft_trainer_update_program(weft_trainer *trainer);

/* Queues both phases together. */
WEFT_API weft_status weft_trainer_step(weft_trainer *trainer);

/* Queue one phase. Between them the gradients, summed over the batches since the last update, are
 * the model's variables "gradient.<parameter>", and can be read and written. */
WEFT_API weft_status weft_trainer_accumulate(weft_trainer *trainer);
WEFT_API weft_status weft_trainer_update(weft_trainer *trainer);

typedef struct weft_train_report {
    int64_t step;         /* updates so far */
    double loss;          /* the mean over the batches of the latest update */
    double gradient_norm; /* before clipping */
    double learning_rate;
    /* Under mixed precision, what the loss was multiplied by. If that made a gradient overflow the
     * update was skipped, its norm is given as 0, and the next has half the scale. */
    double loss_scale;
    bool skipped;
} weft_train_report;

/* Waits, then describes the latest update. */
WEFT_API weft_status weft_trainer_report(weft_trainer *trainer, weft_train_report *report);

/* Norms of one parameter in the latest update. */
typedef struct weft_parameter_statistics {
    double weight_norm;   /* before the update */
    double gradient_norm; /* of the mean over the batches, before clipping */
    double update_norm;   /* of the change */
} weft_parameter_statistics;

/* Waits, then gives those of a parameter that is trained. It needs the option `statistics`. */
WEFT_API weft_status weft_trainer_statistics(weft_trainer *trainer, const char *parameter,
                                             weft_parameter_statistics *statistics);

/* Replaces the options' learning rate from the next update on; 0 is allowed. A schedule goes on
 * from that rate as its peak. Checkpoints do not hold it. */
WEFT_API weft_status weft_trainer_set_learning_rate(weft_trainer *trainer, double rate);

/* The number of updates so far. With the model's seed it decides the learning rate and every
 * random op, so setting it and the variables resumes a run exactly. */
WEFT_API int64_t weft_trainer_step_count(const weft_trainer *trainer);
WEFT_API weft_status weft_trainer_set_step_count(weft_trainer *trainer, int64_t count);

/* Starts the optimizer and the schedule afresh: the moments become zeros, the step count 0, and
 * accumulated batches are dropped. The parameters stay; weft_model_reset is for those. */
WEFT_API weft_status weft_trainer_reset(weft_trainer *trainer);

WEFT_END_DECLS

#endif
