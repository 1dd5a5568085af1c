/* The training loop. */
#include "io/run.h"

#include <inttypes.h>
#include <math.h>

#include "base/size.h"
#include "io/clock.h"
#include "io/file.h"

/* The most work that is queued between two waits, so that the caller can stop soon. */
#define STRETCH_SECONDS 0.5

const weft_corpus *weft_run_corpus(const weft_run *run) {
    return run->corpus;
}

weft_lm *weft_run_lm(weft_run *run) {
    return run->lm;
}

weft_lm_trainer *weft_run_trainer(weft_run *run) {
    return run->trainer;
}

static weft_status produce_checkpoint(weft_writer writer, void *trainer) {
    return weft_lm_trainer_save(trainer, WEFT_LM_SAVE_ALL, writer);
}

static weft_status produce_weights(weft_writer writer, void *trainer) {
    return weft_lm_trainer_save(trainer, WEFT_LM_SAVE_WEIGHTS, writer);
}

static weft_status check_sound(const weft_run *run) {
    WF_REQUIRE(run);
    if (run->broken)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the run has failed; resume it from its checkpoint");
    return WEFT_OK;
}

weft_status weft_run_save(weft_run *run) {
    WF_TRY(check_sound(run));
    int64_t step = weft_lm_trainer_progress(run->trainer)->step;
    if (step == run->saved_step)
        return WEFT_OK;
    if (run->log.stream)
        WF_TRY(wf_run_log_sync(&run->log));
    WF_TRY(wf_file_produce(run->paths.checkpoint, produce_checkpoint, run->trainer));
    run->saved_step = step;
    return WEFT_OK;
}

/* The first step after `step` at which something done `every` so often is due. */
static int64_t next_due(const weft_run *run, int64_t step, int64_t every) {
    int64_t last = run->recipe.steps;
    return every > 0 ? wf_min(wf_round_up(step + 1, every), last) : last;
}

static bool is_due(const weft_run *run, int64_t step, int64_t every) {
    return next_due(run, step - 1, every) == step;
}

static int64_t end_of_stretch(const weft_run *run, int64_t step, int64_t until) {
    const weft_lm_recipe *recipe = &run->recipe;
    double fitting = run->step_seconds > 0 ? STRETCH_SECONDS / run->step_seconds : 1;
    int64_t end = wf_min(until, step + wf_max((int64_t)fitting, 1));
    end = wf_min(end, next_due(run, step, recipe->log_every));
    end = wf_min(end, next_due(run, step, recipe->validate_every));
    return wf_min(end, next_due(run, step, recipe->save_every));
}

static weft_status train_stretch(weft_run *run, int64_t count, weft_train_report *report) {
    double started = wf_clock_seconds();
    for (int64_t i = 0; i < count; i++)
        WF_TRY(weft_lm_trainer_step(run->trainer));
    WF_TRY(weft_trainer_report(weft_lm_trainer_base(run->trainer), report));
    run->step_seconds = (wf_clock_seconds() - started) / (double)count;
    if (!isfinite(report->loss) || !isfinite(report->gradient_norm))
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the loss or its gradient is not finite at step %" PRId64
                       "; the checkpoint of step %" PRId64 " is kept (try a lower learning rate)",
                       report->step, run->saved_step);
    return WEFT_OK;
}

static weft_status record(weft_run *run, const weft_train_report *report) {
    const weft_lm_recipe *recipe = &run->recipe;
    const weft_lm_progress *progress = weft_lm_trainer_progress(run->trainer);
    int64_t step = progress->step;
    bool validate = recipe->validation_fraction > 0 && is_due(run, step, recipe->validate_every);
    if (validate)
        WF_TRY(weft_lm_trainer_validate(run->trainer));
    if (validate || step == 1 || is_due(run, step, recipe->log_every))
        WF_TRY(wf_run_log_append(&run->log, report, progress));
    if (progress->best_step == step)
        WF_TRY(wf_file_produce(run->paths.best, produce_weights, run->trainer));
    return is_due(run, step, recipe->save_every) ? weft_run_save(run) : WEFT_OK;
}

weft_status weft_run_advance(weft_run *run, int64_t until, weft_train_report *report) {
    WF_TRY(check_sound(run));
    WF_REQUIRE(report);
    int64_t step = weft_lm_trainer_progress(run->trainer)->step;
    int64_t end = end_of_stretch(run, step, until);
    if (end <= step)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the run has no step to do after step %" PRId64, step);
    weft_status status = train_stretch(run, end - step, report);
    if (status == WEFT_OK)
        status = record(run, report);
    run->broken = status != WEFT_OK;
    return status;
}
