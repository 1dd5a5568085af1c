/* The training loop: how many steps to queue between two waits, what is due after them, and the
 * log's line about it. */
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "lm/train/samples.h"
#include "train/trainer.h"

#define SECONDS_PER_NANOSECOND 1e-9
#define LEAST_SECONDS 1e-6 /* a coarse clock may see no time pass, and any may be set back */

/* ---- What is due ---- */

/* The first step after `step` at which something done `every` so often is due. */
static int64_t next_due(const weft_lm_recipe *recipe, int64_t step, int64_t every) {
    return every > 0 ? wf_min(wf_round_up(step + 1, every), recipe->steps) : recipe->steps;
}

static bool is_due(const weft_lm_trainer *trainer, int64_t every) {
    int64_t step = trainer->progress.step;
    return next_due(&trainer->recipe, step - 1, every) == step;
}

static int64_t end_of_stretch(const weft_lm_trainer *trainer, int64_t until, double seconds) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    int64_t step = trainer->progress.step;
    /* The clocks of a process group's processes would not agree. */
    bool timed = trainer->loop.step_seconds > 0 && trainer->team.size <= 1;
    double fitting = timed ? fmin(fmax(seconds / trainer->loop.step_seconds, 1), INT32_MAX) : 1;
    int64_t end = wf_min(until, step + (int64_t)fitting);
    const int64_t intervals[] = {recipe->log_every, recipe->validate_every, recipe->sample_every,
                                 recipe->save_every};
    for (size_t i = 0; i < WF_COUNT(intervals); i++)
        end = wf_min(end, next_due(recipe, step, intervals[i]));
    return end;
}

/* ---- The log ---- */

static void add_number(wf_text *line, const char *key, double value) {
    wf_text_printf(line, ", \"%s\": ", key);
    wf_text_json_number(line, value);
}

static weft_status add_statistics(weft_trainer *base, wf_text *line) {
    const weft_variable *parameter;
    wf_text_printf(line, ", \"tensors\": {");
    for (int i = 0; (parameter = wf_trainer_parameter(base, i)); i++) {
        weft_parameter_statistics norms;
        WF_TRY(weft_trainer_statistics(base, parameter->name, &norms));
        wf_text_printf(line, "%s\"%s\": {\"weight_norm\": ", i > 0 ? ", " : "", parameter->name);
        wf_text_json_number(line, norms.weight_norm);
        add_number(line, "gradient_norm", norms.gradient_norm);
        add_number(line, "update_norm", norms.update_norm);
        wf_text_printf(line, "}");
    }
    wf_text_printf(line, "}");
    return WEFT_OK;
}

/* Accuracy takes a pass over the logits, which a step does not pay for. */
static weft_status add_scores(weft_lm_trainer *trainer, wf_text *line) {
    const weft_lm_score *validation = &trainer->info.validation;
    weft_lm_score next;
    WF_TRY(weft_lm_trainer_score_next(trainer, &next));
    add_number(line, "accuracy", next.accuracy);
    add_number(line, "val_loss", validation->loss);
    if (trainer->recipe.dpo_beta == 0)
        add_number(line, "val_perplexity", validation->perplexity);
    add_number(line, "val_accuracy", validation->accuracy);
    return WEFT_OK;
}

static weft_status write_line(weft_lm_trainer *trainer, weft_lm_stretch *stretch) {
    const weft_train_report *report = &stretch->report;
    wf_loop *loop = &trainer->loop;
    wf_text *line = &loop->log_line;
    wf_text_free(line);
    wf_text_printf(line, "{\"step\": %" PRId64, report->step);
    add_number(line, "loss", report->loss);
    if (trainer->recipe.dpo_beta == 0)
        add_number(line, "perplexity", exp(report->loss));
    if (stretch->validated)
        WF_TRY(add_scores(trainer, line));
    add_number(line, "gradient_norm", report->gradient_norm);
    add_number(line, "learning_rate", report->learning_rate);
    add_number(line, "tokens_per_second",
               (double)(trainer->info.tokens - loop->logged_tokens) / loop->unlogged_seconds);
    loop->logged_tokens = trainer->info.tokens;
    loop->unlogged_seconds = 0;
    if (stretch->sample) {
        wf_text_printf(line, ", \"sample\": ");
        wf_text_json_string(line, stretch->sample, loop->sample.length);
    }
    if (trainer->recipe.statistics && !report->skipped)
        WF_TRY(add_statistics(trainer->base, line));
    wf_text_printf(line, "}\n");
    stretch->log_line = line->data;
    return line->failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- A stretch ---- */

static double now(void) {
    struct timespec time = {0};
    (void)timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec * SECONDS_PER_NANOSECOND;
}

static weft_status take_steps(weft_lm_trainer *trainer, int64_t count, weft_lm_stretch *stretch) {
    int64_t tokens = trainer->info.tokens;
    double started = now();
    for (int64_t i = 0; i < count; i++)
        WF_TRY(weft_lm_trainer_step(trainer));
    weft_train_report *report = &stretch->report;
    WF_TRY(weft_trainer_report(trainer->base, report));
    double seconds = fmax(now() - started, LEAST_SECONDS);
    trainer->loop.step_seconds = seconds / (double)count;
    trainer->loop.unlogged_seconds += seconds;
    stretch->tokens_per_second = (double)(trainer->info.tokens - tokens) / seconds;
    if (isfinite(report->loss) && isfinite(report->gradient_norm))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "the loss or its gradient is not finite at step %" PRId64,
                   report->step);
}

weft_status weft_lm_trainer_advance(weft_lm_trainer *trainer, int64_t until, double seconds,
                                    weft_lm_stretch *stretch) {
    WF_REQUIRE(trainer);
    WF_REQUIRE(stretch);
    *stretch = (weft_lm_stretch){0};
    const weft_lm_recipe *recipe = &trainer->recipe;
    const weft_lm_progress *progress = &trainer->progress;
    int64_t end = end_of_stretch(trainer, until, seconds);
    if (end <= progress->step)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the run has no step to do after step %" PRId64,
                       progress->step);
    WF_TRY(take_steps(trainer, end - progress->step, stretch));
    stretch->validated = trainer->validation && is_due(trainer, recipe->validate_every);
    if (stretch->validated)
        WF_TRY(weft_lm_trainer_validate(trainer));
    stretch->is_best = progress->best_step == end;
    stretch->should_save = is_due(trainer, recipe->save_every);
    if (trainer->loop.tokenizer && recipe->sample_every > 0 &&
        is_due(trainer, recipe->sample_every)) {
        WF_TRY(wf_write_sample(trainer));
        stretch->sample = wf_text_string(&trainer->loop.sample);
    }
    bool logs =
        stretch->validated || stretch->sample || end == 1 || is_due(trainer, recipe->log_every);
    return logs ? write_line(trainer, stretch) : WEFT_OK;
}
