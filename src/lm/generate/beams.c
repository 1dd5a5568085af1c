/* Beam search. Each beam is a sequence, and a fork of the one that it goes on from. Finished texts
 * are ranked by their mean log-probability, and the search ends once as many have finished as there
 * are beams. */
#include "lm/generate/beams.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lm/generate/context.h"

enum {
    CANDIDATES_PER_BEAM = 2 /* so that enough go on when some end */
};

/* A new token, in the tree of all that were kept. */
typedef struct node {
    int32_t id;
    double score; /* of the new tokens up to this one */
    const struct node *parent;
    int order;         /* settles ties */
    struct beam *beam; /* that it goes on from, while it is a candidate */
} node;

typedef struct beam {
    struct search *search;
    weft_lm_sequence *sequence;
    const node *last;
} beam;

typedef struct search {
    weft_lm_context *context;
    wf_generation generation;
    beam beams[WF_MOST_BEAMS];
    int beam_count, width;
    node *candidates;
    int candidate_count;
    node winner; /* the last token of the best finished text */
    int64_t winner_length, finished;
} search;

static bool note_candidates(const weft_lm_token *token, void *user) {
    beam *from = user;
    search *self = from->search;
    for (int i = 0; i < token->likeliest_count; i++) {
        const weft_lm_candidate *next = &token->likeliest[i];
        self->candidates[self->candidate_count] =
            (node){next->id, from->last->score + next->log_probability, from->last,
                   self->candidate_count, from};
        self->candidate_count++;
    }
    return true;
}

static int best_first(const void *first, const void *second) {
    const node *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : a->order - b->order;
}

/* Each beam draws a token, for the sake of the likeliest that come with it. */
static weft_status find_candidates(search *self) {
    weft_generate_options options = {.tokens = 1,
                                     .top_k = 1,
                                     .repetition_penalty = 1,
                                     .likeliest = CANDIDATES_PER_BEAM * self->width,
                                     .on_token = note_candidates};
    self->candidate_count = 0;
    for (int i = 0; i < self->beam_count; i++) {
        options.user = &self->beams[i];
        WF_TRY(weft_lm_sequence_start(self->beams[i].sequence, &options));
    }
    for (int i = 0; i < self->beam_count; i++)
        WF_TRY(weft_lm_sequence_finish(self->beams[i].sequence));
    qsort(self->candidates, (size_t)self->candidate_count, sizeof(node), best_first);
    return WEFT_OK;
}

static void finish(search *self, const node *last, int64_t length) {
    if (self->finished++ > 0 &&
        last->score / (double)length <= self->winner.score / (double)self->winner_length)
        return;
    self->winner = *last;
    self->winner_length = length;
}

/* The token that was drawn has not been read, so another can take its place. */
static weft_status branch(search *self, const node *candidate, beam *made) {
    *made = (beam){self, .last = wf_arena_copy(&self->generation.arena, candidate, sizeof(node))};
    if (!made->last)
        return wf_fail_memory();
    WF_TRY(weft_lm_sequence_fork(candidate->beam->sequence, &made->sequence));
    made->sequence->tokens[made->sequence->info.length - 1] = candidate->id;
    return WEFT_OK;
}

/* Makes the next beams of the best candidates, which have `length` new tokens. */
static weft_status choose_beams(search *self, int64_t length) {
    beam next[WF_MOST_BEAMS];
    int kept = 0, most = CANDIDATES_PER_BEAM * self->width;
    for (int i = 0; i < self->candidate_count && i < most && kept < self->width; i++) {
        const node *candidate = &self->candidates[i];
        if (length < self->generation.options.tokens &&
            !wf_generation_ends_at(&self->generation, candidate->id))
            WF_TRY(branch(self, candidate, &next[kept++]));
        else if (i < self->width)
            finish(self, candidate, length);
    }
    for (int i = 0; i < self->beam_count; i++)
        weft_lm_sequence_destroy(self->beams[i].sequence);
    for (int i = 0; i < kept; i++)
        self->beams[i] = next[i];
    self->beam_count = kept;
    return WEFT_OK;
}

static weft_status deliver_winner(search *self) {
    weft_lm_token *tokens = WF_NEW(&self->generation.arena, weft_lm_token, self->winner_length);
    if (!tokens)
        return wf_fail_memory();
    const node *last = &self->winner;
    for (int64_t i = self->winner_length; i-- > 0; last = last->parent)
        tokens[i] = (weft_lm_token){last->id, .log_probability = last->score - last->parent->score};
    weft_lm_sequence_state state = WEFT_LM_LIVE;
    for (int64_t i = 0; i < self->winner_length && state == WEFT_LM_LIVE; i++)
        wf_generation_deliver(&self->generation, tokens[i], false, &state);
    return WEFT_OK;
}

static weft_status run_search(search *self, const weft_generate_options *options) {
    static const node prompt = {0};
    self->beams[self->beam_count++] = (beam){self, .last = &prompt};
    WF_TRY(weft_lm_sequence_create(self->context, NULL, &self->beams[0].sequence));
    WF_TRY(wf_sequence_take_prompt(self->beams[0].sequence, options));
    int64_t room = self->context->longest + 1 - wf_length_of(self->beams[0].sequence);
    if (self->generation.options.tokens > room)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "beam search stays within the context, so after this prompt it adds at most "
                       "%" PRId64 " tokens, not %" PRId64,
                       room, self->generation.options.tokens);
    self->candidates =
        WF_NEW(&self->generation.arena, node, CANDIDATES_PER_BEAM * self->width * self->width);
    if (!self->candidates)
        return wf_fail_memory();
    for (int64_t length = 1; self->beam_count > 0 && self->finished < self->width; length++) {
        WF_TRY(find_candidates(self));
        WF_TRY(choose_beams(self, length));
    }
    return deliver_winner(self);
}

weft_status wf_search_beams(weft_lm_context *context, const weft_generate_options *options) {
    search self = {context, .width = (int)options->beams};
    weft_status status =
        wf_generation_open(&self.generation, context->runner.lm, context->tokenizer, options);
    if (status == WEFT_OK)
        status = run_search(&self, options);
    wf_generation_close(&self.generation);
    return status;
}
