/* Beam search. The texts form a tree in one cache, in which a token's slot is also its place in
 * `nodes`, so choosing among beams moves no keys. Finished texts are ranked by their mean
 * log-probability, and the search ends once as many have finished as there are beams. */
#include "lm/generate/beams.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"

#define UNUSED_SCORE (-1e30f) /* of a beam with no text */

enum {
    CANDIDATES_PER_BEAM = 2 /* so that enough go on when some end */
};

typedef struct node {
    int32_t id;
    float score;    /* of the new tokens up to this one */
    int64_t parent; /* its slot; -1 for the first of the prompt */
} node;

typedef struct search {
    wf_generation *state;
    wf_session *session;
    wf_beam_step step;
    int32_t *tokens;
    float *scores;
    bool *visible;
    node *nodes;
    node winner; /* the last token of the best finished text */
    int64_t winner_length, finished;
} search;

static void describe_beams(search *self) {
    int64_t slots = wf_session_slots(self->session);
    memset(self->visible, 0, (size_t)(self->step.beams * slots));
    for (int64_t beam = 0; beam < self->step.beams; beam++) {
        int64_t slot = self->step.first_slot + beam;
        self->tokens[beam] = self->nodes[slot].id;
        self->scores[beam] = self->nodes[slot].score;
        for (; slot >= 0; slot = self->nodes[slot].parent)
            self->visible[beam * slots + slot] = true;
    }
}

static void finish(search *self, node last, int64_t length) {
    if (self->finished++ > 0 &&
        last.score / (float)length <= self->winner.score / (float)self->winner_length)
        return;
    self->winner = last;
    self->winner_length = length;
}

/* Makes the next beams of the best candidates, which have `length` new tokens. */
static weft_status choose_beams(search *self, int64_t length) {
    const wf_beam_step *step = &self->step;
    int64_t choices = self->state->choices;
    node *next = &self->nodes[step->first_slot + step->beams];
    int64_t kept = 0;
    if (!isfinite(step->best_scores[0]))
        return wf_fail_logits();
    for (int64_t i = 0; i < step->best_count && kept < step->beams; i++) {
        node candidate = {(int32_t)(step->best[i] % choices), step->best_scores[i],
                          step->first_slot + step->best[i] / choices};
        if (length < self->state->options.tokens &&
            !wf_generation_ends_at(self->state, candidate.id))
            next[kept++] = candidate;
        else if (i < step->beams)
            finish(self, candidate, length);
    }
    while (kept < step->beams)
        next[kept++] = (node){0, UNUSED_SCORE, step->first_slot};
    return WEFT_OK;
}

static weft_status deliver_winner(search *self) {
    node *path = WF_NEW(&self->state->arena, node, self->winner_length + 1);
    if (!path)
        return wf_fail_memory();
    path[self->winner_length] = self->winner;
    for (int64_t i = self->winner_length; i > 0; i--)
        path[i - 1] = self->nodes[path[i].parent];
    for (int64_t i = 1; i <= self->winner_length && !self->state->stream.ended; i++)
        WF_TRY(wf_generation_deliver(self->state, path[i].id, path[i].score - path[i - 1].score));
    return WEFT_OK;
}

/* At first every beam is the prompt's last token, and only one counts. */
static weft_status start(search *self, const int32_t *prompt, int64_t length) {
    wf_generation *state = self->state;
    wf_arena *arena = &state->arena;
    int64_t beams = state->options.beams, last = length - 1;
    WF_TRY(wf_session_open(state->lm, last + state->options.tokens * beams, state->choices,
                           state->options.precision, &self->session));
    int64_t slots = wf_session_slots(self->session);
    int64_t count = wf_min(CANDIDATES_PER_BEAM, state->choices) * beams;
    self->tokens = WF_NEW(arena, int32_t, beams);
    self->scores = WF_NEW(arena, float, beams);
    self->visible = WF_NEW(arena, bool, slots *beams);
    self->nodes = WF_NEW(arena, node, slots + beams);
    self->step = (wf_beam_step){.beams = beams,
                                .position = last,
                                .first_slot = last,
                                .tokens = self->tokens,
                                .scores = self->scores,
                                .visible = self->visible,
                                .best_count = count,
                                .best = WF_NEW(arena, int32_t, count),
                                .best_scores = WF_NEW(arena, float, count)};
    if (arena->failed)
        return wf_fail_memory();
    for (int64_t slot = 0; slot < last + beams; slot++) {
        int64_t position = wf_min(slot, last);
        self->nodes[slot] = (node){prompt[position], slot > last ? UNUSED_SCORE : 0, position - 1};
    }
    return wf_session_prefill(self->session, prompt, last);
}

weft_status wf_search_beams(wf_generation *state) {
    int64_t room = state->lm->config.context + 1 - state->length, tokens = state->options.tokens;
    if (tokens > room)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "beam search stays within the context, so after this prompt it adds at most "
                       "%" PRId64 " tokens, not %" PRId64,
                       room, tokens);
    search self = {state};
    WF_TRY(start(&self, state->window, state->length));
    for (int64_t length = 1; length <= tokens && self.finished < self.step.beams; length++) {
        describe_beams(&self);
        WF_TRY(wf_session_extend_beams(self.session, &self.step));
        WF_TRY(choose_beams(&self, length));
        self.step.position++;
        self.step.first_slot += self.step.beams;
    }
    return deliver_winner(&self);
}
