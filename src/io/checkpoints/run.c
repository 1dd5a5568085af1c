/* What a run stores as it trains. */
#include "io/checkpoints/run.h"

#include <inttypes.h>
#include <math.h>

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

static weft_status fail_not_finite(const weft_run *run) {
    if (wf_run_folder_is_staged(&run->folder))
        return wf_fail(WEFT_ERROR_LIMIT, "%s; the earlier run is kept (try a lower learning rate)",
                       weft_last_error());
    return wf_fail(WEFT_ERROR_LIMIT,
                   "%s; the checkpoint of step %" PRId64 " is kept (try a lower learning rate)",
                   weft_last_error(), run->saved_step);
}

static weft_status store_results(weft_run *run, const weft_lm_stretch *stretch) {
    if (stretch->log_line)
        WF_TRY(wf_run_log_append(&run->folder.log, stretch->log_line));
    if (stretch->sample && run->on_sample)
        run->on_sample(stretch->report.step, stretch->sample, run->user);
    if (!stretch->is_best)
        return WEFT_OK;
    WF_TRY(store_adapter(run));
    return wf_file_produce(run->folder.paths.best, produce_weights, run->trainer);
}

weft_status weft_run_advance(weft_run *run, int64_t until, weft_train_report *report) {
    WF_TRY(check_sound(run));
    WF_REQUIRE(report);
    int64_t step = weft_lm_trainer_progress(run->trainer)->step;
    bool has_work = step < until && step < weft_lm_trainer_recipe(run->trainer)->steps;
    weft_lm_stretch stretch;
    weft_status status = weft_lm_trainer_advance(run->trainer, until, STRETCH_SECONDS, &stretch);
    *report = stretch.report;
    if (!isfinite(report->loss) || !isfinite(report->gradient_norm))
        status = fail_not_finite(run);
    if (status == WEFT_OK && wf_run_writes(run))
        status = store_results(run, &stretch);
    if (status == WEFT_OK && stretch.should_save)
        status = weft_run_save(run);
    run->broken = has_work && status != WEFT_OK;
    return status;
}
