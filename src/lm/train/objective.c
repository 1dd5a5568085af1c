#include "lm/train/objective.h"

#include "graph/ops/compose.h"
#include "lm/model/decoder.h"
#include "lm/train/head_loss.h"

static wf_decoder_options scoring_options(const wf_objective *self) {
    return (wf_decoder_options){.adapter = self->adapter, .places = self->batch.places};
}

static wf_decoder_options training_options(const wf_objective *self) {
    const weft_lm_recipe *recipe = self->recipe;
    wf_decoder_options options = scoring_options(self);
    options.trace = (weft_lm_trace_options){recipe->dropout, recipe->layer_drop, recipe->recompute};
    options.adapter_dropout = recipe->adapter.dropout;
    return options;
}

static weft_tensor table_of(const wf_objective *self) {
    return wf_decoder_head_table(self->config, weft_graph_of(self->batch.tokens));
}

static wf_head_options head_options(const wf_objective *self) {
    return (wf_head_options){.most_logits = WF_MOST_LOGITS, .logit_cap = self->config->logit_cap};
}

/* ---- Preferences ---- */

static weft_tensor token_losses(const wf_objective *self, wf_decoder_options options) {
    weft_tensor hidden = wf_decoder_body(self->config, self->batch.tokens, &options);
    wf_head_options how = head_options(self);
    return wf_head_losses(hidden, table_of(self), self->batch.targets, &how);
}

/* For each row's pair: how much more the adapter has raised the chosen reply's log-probability than
 * the rejected one's, times beta. */
static weft_tensor margins_of(const wf_objective *self, wf_decoder_options options) {
    weft_tensor places = self->batch.places;
    weft_tensor reference = token_losses(self, (wf_decoder_options){.places = places});
    weft_tensor gains = weft_sub(reference, token_losses(self, options));
    weft_tensor is_chosen =
        weft_equal(places, weft_arange(weft_graph_of(places), weft_dim(places, 1)));
    return weft_mul_scalar(
        weft_sum(weft_where(is_chosen, gains, weft_neg(gains)), WEFT_AXES(1), false),
        self->recipe->dpo_beta);
}

static weft_tensor sum_over_pairs(const wf_objective *self, weft_tensor values) {
    weft_tensor is_pair = weft_any(wf_above(self->batch.targets, -1), WEFT_AXES(1), false);
    return weft_sum(weft_where(is_pair, values, weft_full_like(values, 0)), WEFT_ALL_AXES, false);
}

static weft_tensor preference_loss(const wf_objective *self, weft_tensor margins) {
    return sum_over_pairs(self, weft_neg(weft_log_sigmoid(margins)));
}

/* ---- Both kinds ---- */

weft_tensor wf_trace_loss(const wf_objective *objective, weft_tensor divisor) {
    const weft_lm_recipe *recipe = objective->recipe;
    wf_decoder_options options = training_options(objective);
    if (recipe->dpo_beta > 0)
        return weft_div(preference_loss(objective, margins_of(objective, options)), divisor);
    weft_tensor penalty = NULL, targets = objective->batch.targets;
    options.targets = targets;
    options.penalty = &penalty;
    weft_tensor hidden = wf_decoder_body(objective->config, objective->batch.tokens, &options);
    wf_head_options how = head_options(objective);
    how.loss = (weft_cross_entropy_options){divisor ? WEFT_REDUCE_SUM : WEFT_REDUCE_MEAN,
                                            .label_smoothing = recipe->label_smoothing};
    /* Padding would copy the head that LoRA leaves as it is stored. */
    how.aligned = recipe->precision != WEFT_PRECISION_F32 && !objective->adapter;
    weft_tensor loss = wf_head_loss(hidden, table_of(objective), targets, &how);
    if (divisor)
        loss = weft_div(loss, divisor);
    return penalty ? weft_add(loss, penalty) : loss;
}

void wf_trace_score(const wf_objective *objective) {
    const wf_decoder_options options = scoring_options(objective);
    wf_head_score score;
    if (objective->recipe->dpo_beta > 0) {
        weft_tensor margins = margins_of(objective, options);
        score.loss = preference_loss(objective, margins);
        score.hits = sum_over_pairs(objective, weft_cast(wf_above(margins, 0), WEFT_F32));
    } else {
        weft_tensor hidden = wf_decoder_body(objective->config, objective->batch.tokens, &options);
        wf_head_options how = head_options(objective);
        score = wf_score_head(hidden, table_of(objective), objective->batch.targets, &how);
    }
    weft_output(score.loss, "loss");
    weft_output(score.hits, "hits");
}
