#include "lm/train/choices.h"

#include <math.h>

/* The share of the tokens that conversations must span. The rest is what follows their replies. */
#define CONVERSATION_SHARE 0.8

enum {
    BOUNDS_OF_A_REPLY = 3,
    LONGEST_SEQUENCE = 4096,
    SEQUENCE_GRANULE = 64, /* a tile of attention */
    FEWEST_STEPS = 50,
    USUAL_STEPS = 500,
    MOST_EPOCHS = 3,
    FEWEST_VALIDATIONS = 5,
    STEPS_PER_WARMUP_STEP = 10
};

static bool is_conversations(const weft_lm_data *data) {
    int64_t spanned = 0, end = 0;
    for (size_t at = 0; data->reply_bounds && at + BOUNDS_OF_A_REPLY <= data->reply_bound_count;
         at += BOUNDS_OF_A_REPLY) {
        const int32_t *reply = data->reply_bounds + at;
        spanned += reply[2] - wf_max(reply[0], end);
        end = reply[2];
    }
    return (double)spanned > CONVERSATION_SHARE * (double)data->count;
}

/* A step keeps about as many conversations as the recipe's batch, in fewer sequences. */
static void choose_batch(weft_lm_recipe *recipe, const wf_excerpts *excerpts, int64_t length) {
    double tokens = 0;
    for (int i = 0; i < excerpts->list.count; i++)
        tokens += (double)wf_excerpt_inputs(&excerpts->list.items[i]);
    double mean = tokens / excerpts->list.count;
    recipe->batch = wf_max(llround((double)recipe->batch * mean / (double)length), 1);
    recipe->pack = true;
}

static weft_status follow_conversations(weft_lm_recipe *recipe, int64_t context,
                                        const weft_lm_data *data,
                                        const weft_lm_trainer_options *options) {
    const weft_lm_choices *choose = &options->choose;
    int64_t length = recipe->sequence > 0 ? recipe->sequence : context;
    if (choose->sequence)
        length = recipe->dpo_beta > 0 ? context : wf_min(context, LONGEST_SEQUENCE);
    wf_excerpts excerpts = {0};
    weft_status status = wf_excerpts_cut(options->tokenizer, data, (size_t)length, &excerpts);
    if (status == WEFT_OK && choose->sequence) {
        int64_t longest = (int64_t)wf_excerpts_longest(&excerpts);
        recipe->sequence = length = wf_min(length, wf_round_up(longest, SEQUENCE_GRANULE));
    }
    if (status == WEFT_OK && choose->batch && recipe->dpo_beta == 0)
        choose_batch(recipe, &excerpts, length);
    wf_arena_free(&excerpts.arena);
    return status;
}

static weft_status choose_steps(weft_lm_recipe *recipe, const weft_lm_choices *choose,
                                double epoch_sequences) {
    double epoch = epoch_sequences / (double)wf_sequences_a_step(recipe);
    if (!(choose->epochs >= 0 && choose->epochs * epoch <= INT32_MAX))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a run cannot have %g epochs", choose->epochs);
    if (choose->epochs > 0) {
        recipe->steps = (int64_t)ceil(choose->epochs * epoch);
    } else if (choose->steps) {
        double steps = fmin(fmax(USUAL_STEPS, epoch), MOST_EPOCHS * epoch);
        recipe->steps = wf_max((int64_t)ceil(steps), FEWEST_STEPS);
    }
    if (choose->validate_every)
        recipe->validate_every =
            wf_min(recipe->validate_every, wf_ceil_div(recipe->steps, FEWEST_VALIDATIONS));
    if (choose->warmup_steps)
        recipe->warmup_steps = wf_min(recipe->warmup_steps, recipe->steps / STEPS_PER_WARMUP_STEP);
    return WEFT_OK;
}

static wf_packing packing_of(const weft_lm_recipe *recipe) {
    if (recipe->dpo_beta > 0)
        return WF_PAIR_A_ROW;
    return recipe->pack ? WF_PACKED : WF_ONE_A_ROW;
}

weft_status wf_follow_data(weft_lm_trainer *trainer, const weft_lm_data *data,
                           const weft_lm_trainer_options *options) {
    weft_lm_recipe *recipe = &trainer->recipe;
    const weft_lm_config *config = &trainer->lm->config;
    const weft_lm_choices *choose = &options->choose;
    recipe->replies_only |= choose->replies_only && is_conversations(data);
    WF_TRY(wf_lm_check_sequences(trainer->lm, recipe->sequence, recipe->replies_only,
                                 options->tokenizer));
    if (packing_of(recipe) != WF_ONE_A_ROW && !recipe->replies_only)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s is for conversations, and needs replies_only",
                       recipe->dpo_beta > 0 ? "DPO" : "packing");
    if (recipe->replies_only && (choose->sequence || choose->batch))
        WF_TRY(follow_conversations(recipe, config->context, data, options));
    int64_t length = recipe->sequence > 0 ? recipe->sequence : config->context;
    trainer->batches =
        (wf_batches){*data, (size_t)length, (uint64_t)recipe->seed, packing_of(recipe)};
    WF_TRY(wf_batches_split(&trainer->batches, config->vocabulary, recipe->validation_fraction,
                            recipe->replies_only ? options->tokenizer : NULL));
    return choose_steps(recipe, choose, wf_batches_epoch(&trainer->batches));
}
