/* The training loop. */
#include "io/checkpoints/run.h"

#include <inttypes.h>
#include <math.h>

#include "base/size.h"
#include "io/os/clock.h"
#include "io/os/file.h"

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

static weft_status store_adapter(weft_run *run) {
    const weft_lm_adapter *adapter = weft_lm_adapter_attached(run->lm);
    return adapter ? weft_lm_adapter_store(run->lm, adapter->name, run->base_model,
                                           run->folder.paths.adapter)
                   : WEFT_OK;
}

/* The folder's adapter is that of the best weights, and the latest until there are such. */
weft_status wf_run_write_checkpoint(weft_run *run) {
    const weft_lm_progress *progress = weft_lm_trainer_progress(run->trainer);
    if (progress->step > 0) {
        WF_TRY(wf_run_log_sync(&run->folder.log));
        WF_TRY(wf_run_chart_draw(&run->folder.log.losses, progress->step, run->folder.paths.chart));
        if (progress->best_step == 0)
            WF_TRY(store_adapter(run));
    }
    WF_TRY(wf_file_produce(run->folder.paths.checkpoint, produce_checkpoint, run->trainer));
    run->saved_step = progress->step;
    return WEFT_OK;
}

weft_status weft_run_save(weft_run *run) {
    WF_TRY(check_sound(run));
    const weft_lm_progress *progress = weft_lm_trainer_progress(run->trainer);
    if (progress->step != run->saved_step && wf_run_writes(run))
        WF_TRY(wf_run_write_checkpoint(run));
    run->saved_step = progress->step;
    if (!wf_run_folder_is_staged(&run->folder))
        return WEFT_OK;
    weft_status status = wf_run_folder_commit(&run->folder, progress->step);
    run->broken = status != WEFT_OK;
    return status;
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
    /* The clocks of a process group's processes would not agree. */
    bool timed = run->step_seconds > 0 && run->team.size <= 1;
    double fitting = timed ? STRETCH_SECONDS / run->step_seconds : 1;
    int64_t end = wf_min(until, step + wf_max((int64_t)fitting, 1));
    end = wf_min(end, next_due(run, step, recipe->log_every));
    end = wf_min(end, next_due(run, step, recipe->validate_every));
    end = wf_min(end, next_due(run, step, recipe->sample_every));
    return wf_min(end, next_due(run, step, recipe->save_every));
}

static weft_status fail_not_finite(const weft_run *run, int64_t step) {
    wf_set_error("the loss or its gradient is not finite at step %" PRId64, step);
    if (wf_run_folder_is_staged(&run->folder))
        return wf_fail(WEFT_ERROR_LIMIT, "%s; the earlier run is kept (try a lower learning rate)",
                       weft_last_error());
    return wf_fail(WEFT_ERROR_LIMIT,
                   "%s; the checkpoint of step %" PRId64 " is kept (try a lower learning rate)",
                   weft_last_error(), run->saved_step);
}

static weft_status train_stretch(weft_run *run, int64_t count, weft_train_report *report) {
    double started = wf_clock_seconds();
    for (int64_t i = 0; i < count; i++)
        WF_TRY(weft_lm_trainer_step(run->trainer));
    WF_TRY(weft_trainer_report(weft_lm_trainer_base(run->trainer), report));
    double seconds = wf_clock_seconds() - started;
    run->step_seconds = seconds / (double)count;
    run->unlogged_seconds += seconds;
    return isfinite(report->loss) && isfinite(report->gradient_norm)
               ? WEFT_OK
               : fail_not_finite(run, report->step);
}

static weft_status write_line(weft_run *run, wf_log_line line) {
    int64_t tokens = weft_lm_trainer_describe(run->trainer)->tokens;
    line.tokens_per_second = (double)(tokens - run->logged_tokens) / run->unlogged_seconds;
    run->logged_tokens = tokens;
    run->unlogged_seconds = 0;
    return wf_run_log_append(&run->folder.log, &line);
}

static weft_status write_sample(weft_run *run, wf_log_line line) {
    wf_text sample = {0};
    line.sample = &sample;
    weft_status status = wf_run_sample(run, line.report->step, &sample);
    if (status == WEFT_OK)
        status = write_line(run, line);
    if (status == WEFT_OK && run->on_sample)
        run->on_sample(line.report->step, wf_text_string(&sample), run->user);
    wf_text_free(&sample);
    return status;
}

static weft_status write_results(weft_run *run, wf_log_line line) {
    const weft_lm_recipe *recipe = &run->recipe;
    int64_t step = line.report->step;
    if (recipe->sample_every > 0 && is_due(run, step, recipe->sample_every))
        WF_TRY(write_sample(run, line));
    else if (line.validation || step == 1 || is_due(run, step, recipe->log_every))
        WF_TRY(write_line(run, line));
    if (weft_lm_trainer_progress(run->trainer)->best_step != step)
        return WEFT_OK;
    WF_TRY(store_adapter(run));
    return wf_file_produce(run->folder.paths.best, produce_weights, run->trainer);
}

/* Accuracy takes a pass over the logits, which a step does not pay for. */
static weft_status record(weft_run *run, const weft_train_report *report) {
    const weft_lm_recipe *recipe = &run->recipe;
    wf_log_line line = {report};
    weft_lm_score training;
    if (recipe->validation_fraction > 0 && is_due(run, report->step, recipe->validate_every)) {
        WF_TRY(weft_lm_trainer_validate(run->trainer));
        WF_TRY(weft_lm_trainer_score_next(run->trainer, &training));
        line.validation = &weft_lm_trainer_describe(run->trainer)->validation;
        line.training = &training;
    }
    if (wf_run_writes(run))
        WF_TRY(write_results(run, line));
    return is_due(run, report->step, recipe->save_every) ? weft_run_save(run) : WEFT_OK;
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
