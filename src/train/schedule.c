/* The options of training, and the learning rate at each step. */
#include <math.h>

#include "train/optimizer.h"

#define MUON_MOMENTUM 0.95

enum {
    STEPS_PER_DECAY_STEP = 5
};

static const weft_train_options defaults = {.learning_rate = 1e-3,
                                            .beta1 = 0.9,
                                            .beta2 = 0.999,
                                            .epsilon = 1e-8,
                                            .schedule.drop_factor = 0.1};

/* Zero becomes `standard`. The value must be at least 0 and below `bound`. */
static weft_status complete(const char *name, double *value, double standard, double bound) {
    if (*value == 0)
        *value = standard;
    if (*value >= 0 && *value < bound)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "the training option %s cannot be %g", name, *value);
}

static bool decays(const weft_schedule *schedule) {
    return schedule->kind == WEFT_SCHEDULE_COSINE || schedule->kind == WEFT_SCHEDULE_LINEAR ||
           schedule->kind == WEFT_SCHEDULE_WSD;
}

static weft_status complete_schedule(weft_schedule *schedule) {
    WF_TRY(complete("schedule.final_rate", &schedule->final_rate, 0, INFINITY));
    WF_TRY(
        complete("schedule.drop_factor", &schedule->drop_factor, defaults.schedule.drop_factor, 1));
    if ((unsigned)schedule->kind > WEFT_SCHEDULE_WSD)
        return wf_fail(WEFT_ERROR_ARGUMENT, "schedule.kind is no weft_schedule_kind");
    if (schedule->warmup_steps < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "schedule.warmup_steps is negative");
    if (schedule->kind == WEFT_SCHEDULE_STEP && schedule->drop_steps <= 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a step schedule needs schedule.drop_steps");
    if (schedule->kind == WEFT_SCHEDULE_MILESTONES &&
        (!schedule->milestones || schedule->milestone_count <= 0))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a schedule of milestones needs schedule.milestones");
    if (decays(schedule) && schedule->total_steps <= 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a schedule that decays needs schedule.total_steps");
    if (schedule->decay_steps < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "schedule.decay_steps is negative");
    if (schedule->decay_steps == 0)
        schedule->decay_steps = wf_ceil_div(schedule->total_steps, STEPS_PER_DECAY_STEP);
    return WEFT_OK;
}

weft_status wf_complete_train_options(weft_train_options *options) {
    WF_TRY(complete("learning_rate", &options->learning_rate, defaults.learning_rate, INFINITY));
    WF_TRY(complete("beta1", &options->beta1, defaults.beta1, 1));
    WF_TRY(complete("beta2", &options->beta2, defaults.beta2, 1));
    WF_TRY(complete("epsilon", &options->epsilon, defaults.epsilon, INFINITY));
    WF_TRY(complete("weight_decay", &options->weight_decay, 0, INFINITY));
    WF_TRY(complete("clip_norm", &options->clip_norm, 0, INFINITY));
    bool is_muon = options->optimizer == WEFT_MUON;
    WF_TRY(complete("momentum", &options->momentum, is_muon ? MUON_MOMENTUM : 0, 1));
    if ((unsigned)options->optimizer > WEFT_MUON)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the training option optimizer is no weft_optimizer");
    if (options->momentum != 0 && options->optimizer != WEFT_SGD && !is_muon)
        return wf_fail(
            WEFT_ERROR_ARGUMENT,
            "the training option momentum is for WEFT_SGD and WEFT_MUON; Adam has beta1");
    if (options->nesterov && options->momentum == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the training option nesterov needs a momentum");
    return complete_schedule(&options->schedule);
}

static int64_t drops_before(const weft_schedule *schedule, int64_t step) {
    if (schedule->kind == WEFT_SCHEDULE_STEP)
        return (step - schedule->warmup_steps) / schedule->drop_steps;
    int64_t drops = 0;
    for (int i = 0; schedule->kind == WEFT_SCHEDULE_MILESTONES && i < schedule->milestone_count;
         i++)
        drops += schedule->milestones[i] <= step;
    return drops;
}

double wf_learning_rate(const weft_train_options *options, int64_t step) {
    const weft_schedule *schedule = &options->schedule;
    if (step < schedule->warmup_steps)
        return options->learning_rate * (double)(step + 1) / ((double)schedule->warmup_steps + 1);
    if (!decays(schedule))
        return options->learning_rate *
               pow(schedule->drop_factor, (double)drops_before(schedule, step));
    if (step >= schedule->total_steps)
        return schedule->final_rate;
    int64_t start = schedule->warmup_steps;
    if (schedule->kind == WEFT_SCHEDULE_WSD)
        start = wf_max(start, schedule->total_steps - schedule->decay_steps);
    if (step < start)
        return options->learning_rate;
    double progress = (double)(step - start) / (double)(schedule->total_steps - start);
    double left =
        schedule->kind == WEFT_SCHEDULE_COSINE ? (1 + cos(WF_PI * progress)) / 2 : 1 - progress;
    return schedule->final_rate + (options->learning_rate - schedule->final_rate) * left;
}
