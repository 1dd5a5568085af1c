#include "lm/train/scoring.h"

#include <inttypes.h>
#include <math.h>

#include "base/size.h"
#include "lm/train/objective.h"
#include "lm/train/process_group.h"
#include "runtime/rounding.h"

enum {
    BATCHES_PER_WAIT = 64,
    USUAL_TOKENS = 1024 /* of an evaluation's batch, and the most of its window */
};

enum {
    LOSS,
    HITS,
    TARGETS,
    TOTALS
};

/* Rows from `first` up to `end`: of the run's sequences, or else of those that are held out. */
typedef struct span {
    bool drawn;
    int64_t first, end;
} span;

static weft_status queue(const wf_scorer *scorer, span rows, float sums[TOTALS]) {
    if (rows.drawn)
        wf_batches_draw(scorer->batches, rows.first, rows.end);
    else
        wf_batches_take_held(scorer->batches, (size_t)rows.first);
    sums[TARGETS] = (float)scorer->batches->target_count;
    WF_TRY(wf_batches_upload(scorer->batches, scorer->program));
    WF_TRY(weft_program_run(scorer->program));
    WF_TRY(weft_program_fetch(scorer->program, "loss", &sums[LOSS], sizeof *sums));
    return weft_program_fetch(scorer->program, "hits", &sums[HITS], sizeof *sums);
}

/* The process group's processes take the batches in turns. */
static weft_status add_up(const wf_scorer *scorer, span rows, double totals[TOTALS]) {
    int64_t size = (int64_t)scorer->batches->rows;
    int64_t count = wf_ceil_div(rows.end - rows.first, size);
    int at_once = scorer->on_progress ? 1 : BATCHES_PER_WAIT;
    for (int64_t next = scorer->team.rank; next < count;) {
        float sums[BATCHES_PER_WAIT][TOTALS] = {{0}};
        weft_status status = WEFT_OK;
        for (int i = 0; i < at_once && next < count && status == WEFT_OK; i++) {
            status = queue(scorer, (span){rows.drawn, rows.first + next * size, rows.end}, sums[i]);
            next += wf_process_count(&scorer->team);
        }
        /* After a failure too, since queued reads point into `sums`. */
        WF_TRY(weft_device_wait(scorer->device));
        WF_TRY(status);
        for (int i = 0; i < at_once * TOTALS; i++)
            totals[i % TOTALS] += sums[i / TOTALS][i % TOTALS];
        if (scorer->on_progress)
            scorer->on_progress(next, count, scorer->user);
    }
    return WEFT_OK;
}

static weft_status score_span(const wf_scorer *scorer, span rows, weft_lm_score *score) {
    double totals[TOTALS] = {0};
    WF_TRY(add_up(scorer, rows, totals));
    for (int i = 0; i < TOTALS; i++)
        WF_TRY(wf_process_group_sum(&scorer->team, &totals[i]));
    double loss = totals[LOSS] / totals[TARGETS];
    *score =
        (weft_lm_score){(int64_t)totals[TARGETS], loss, exp(loss), totals[HITS] / totals[TARGETS]};
    return WEFT_OK;
}

weft_status wf_score_held(const wf_scorer *scorer, weft_lm_score *score) {
    return score_span(scorer, (span){.end = (int64_t)wf_batches_held_rows(scorer->batches)}, score);
}

weft_status wf_score_drawn(const wf_scorer *scorer, int64_t first, int64_t end,
                           weft_lm_score *score) {
    return score_span(scorer, (span){true, first, end}, score);
}

/* ---- Evaluation ---- */

static weft_status evaluate(weft_lm *lm, const weft_lm_evaluate_options *options,
                            wf_rounder *rounder, wf_scorer *scorer, weft_lm_score *score) {
    wf_batches *batches = scorer->batches;
    WF_TRY(wf_batches_split(batches, lm->config.vocabulary, 1,
                            options->replies_only ? options->tokenizer : NULL));
    int64_t length = (int64_t)batches->length;
    int64_t rows = options->batch > 0 ? options->batch : wf_max(USUAL_TOKENS / length, 1);
    rows = wf_min(rows, (int64_t)wf_batches_held_rows(batches));
    weft_graph *graph = weft_graph_create(rounder->model);
    wf_trace_score(&(wf_objective){&lm->config, lm->attached, &(weft_lm_recipe){.dpo_beta = 0},
                                   wf_batches_declare(batches, rows, graph)});
    weft_status status = wf_rounder_compile(rounder, graph, true, &scorer->program);
    weft_graph_destroy(graph);
    WF_TRY(status);
    WF_TRY(wf_batches_allocate(batches, (size_t)rows));
    WF_TRY(wf_score_held(scorer, score));
    return isfinite(score->loss) ? WEFT_OK : wf_fail(WEFT_ERROR_LIMIT, "the loss is not finite");
}

weft_status weft_lm_evaluate(weft_lm *lm, const weft_lm_data *data,
                             const weft_lm_evaluate_options *options, weft_lm_score *score) {
    WF_REQUIRE(lm);
    WF_REQUIRE(data);
    WF_REQUIRE(data->tokens);
    WF_REQUIRE(score);
    const weft_lm_evaluate_options given = options ? *options : (weft_lm_evaluate_options){0};
    if (given.batch < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the batch cannot be %" PRId64, given.batch);
    WF_TRY(wf_lm_check_sequences(lm, given.sequence, given.replies_only, given.tokenizer));
    int64_t length = given.sequence > 0 ? given.sequence : wf_min(lm->config.context, USUAL_TOKENS);
    wf_batches batches = {*data, (size_t)length};
    wf_scorer scorer = {weft_model_device(lm->model), .batches = &batches,
                        .on_progress = given.on_progress, .user = given.user};
    wf_rounder rounder = {.precision = given.precision};
    WF_TRY(wf_lm_borrow(lm, lm->attached, &rounder.model));
    weft_status status = evaluate(lm, &given, &rounder, &scorer, score);
    weft_program_destroy(scorer.program);
    wf_rounder_free(&rounder);
    weft_model_destroy(rounder.model);
    wf_batches_free(&batches);
    return status;
}
