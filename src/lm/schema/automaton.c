/* The product of two automata. A state of it is a pair of theirs, and only the pairs that some text
 * reaches are made. */
#include "lm/schema/automaton.h"

#include "base/size.h"
#include "base/table.h"
#include "base/utf8.h"

enum {
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    EDGE_COST = 4 /* in steps, as it also takes memory */
};

typedef struct pair {
    int32_t text, pattern;
} pair;

typedef struct product {
    const wf_automaton *texts;
    wf_automaton pattern, *result;
    wf_arena *arena, scratch;
    int64_t *budget;
    WF_LIST(pair) pairs; /* by state of the result */
    wf_table places;
    int *visits; /* by state of the pattern and `ended`: the latest state of the result, plus one */
} product;

const wf_automaton *wf_any_text(void) {
    static wf_edge edges[] = {{.least = 1, .most = FIRST_SURROGATE - 1},
                              {.least = LAST_SURROGATE + 1, .most = WF_CODE_POINTS - 1}};
    static wf_automaton_state state = {{edges, WF_COUNT(edges)}, .accepts = true};
    static const wf_automaton any = {{&state, 1}};
    return &any;
}

static weft_status state_of(product *self, pair both, int32_t *state) {
    *state = wf_table_get(&self->places, &both, sizeof both);
    if (*state != WF_NOWHERE)
        return WEFT_OK;
    *state = self->pairs.count;
    const pair *key = wf_arena_copy(&self->scratch, &both, sizeof both);
    bool added = key && wf_table_set(&self->scratch, &self->places, key, sizeof both, *state) &&
                 WF_PUSH(&self->scratch, &self->pairs, both) &&
                 WF_PUSH(self->arena, &self->result->states, (wf_automaton_state){0});
    return added ? WEFT_OK : wf_fail_memory();
}

/* Gives `state` an edge for each of the texts' that shares characters with the pattern's `edge`. */
static weft_status add_edges(product *self, int state, const wf_edge *edge) {
    const wf_automaton_state *text = &self->texts->states.items[self->pairs.items[state].text];
    WF_TRY(wf_charge(self->budget, text->edges.count));
    for (int i = 0; i < text->edges.count; i++) {
        const wf_edge *other = &text->edges.items[i];
        wf_edge both = {.least = (int32_t)wf_max(edge->least, other->least),
                        .most = (int32_t)wf_min(edge->most, other->most)};
        if (both.least > both.most)
            continue;
        WF_TRY(wf_charge(self->budget, EDGE_COST));
        WF_TRY(state_of(self, (pair){other->target, edge->target}, &both.target));
        if (!WF_PUSH(self->arena, &self->result->states.items[state].edges, both))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* A state of the pattern that is reached without reading; `ended` if that was by a "$". */
typedef struct reached {
    int32_t state;
    bool ended;
} reached;

static weft_status expand(product *self, int state, reached *stack) {
    const pair both = self->pairs.items[state];
    int count = 0;
    stack[count++] = (reached){both.pattern};
    while (count > 0) {
        const reached at = stack[--count];
        const wf_automaton_state *from = &self->pattern.states.items[at.state];
        if (from->accepts && self->texts->states.items[both.text].accepts)
            self->result->states.items[state].accepts = true;
        WF_TRY(wf_charge(self->budget, from->edges.count));
        for (int i = 0; i < from->edges.count; i++) {
            const wf_edge *edge = &from->edges.items[i];
            const reached next = {edge->target, at.ended || edge->kind == WF_EDGE_AT_END};
            int *visit = &self->visits[2 * next.state + next.ended];
            if (edge->kind == WF_EDGE_CHARACTER) {
                WF_TRY(at.ended ? WEFT_OK : add_edges(self, state, edge));
            } else if ((edge->kind != WF_EDGE_AT_START || state == 0) && *visit != state + 1) {
                *visit = state + 1;
                stack[count++] = next;
            }
        }
    }
    return WEFT_OK;
}

/* Drops the edges into dead ends. Most edges lead to later states, so few sweeps are needed. */
static weft_status trim(product *self) {
    wf_automaton_state *states = self->result->states.items;
    const int count = self->result->states.count;
    bool *live = WF_NEW(&self->scratch, bool, count);
    if (!live)
        return wf_fail_memory();
    for (bool changed = true; changed;) {
        changed = false;
        WF_TRY(wf_charge(self->budget, count));
        for (int at = count - 1; at >= 0; at--) {
            bool lives = live[at] || states[at].accepts;
            for (int i = 0; !lives && i < states[at].edges.count; i++)
                lives = live[states[at].edges.items[i].target];
            changed |= lives != live[at];
            live[at] = lives;
        }
    }
    for (wf_automaton_state *state = states; state < states + count; state++) {
        int kept = 0;
        for (int i = 0; i < state->edges.count; i++)
            if (live[state->edges.items[i].target])
                state->edges.items[kept++] = state->edges.items[i];
        state->edges.count = kept;
    }
    return WEFT_OK;
}

static weft_status multiply(product *self, const char *pattern) {
    WF_TRY(wf_parse_pattern(pattern, &self->scratch, self->budget, &self->pattern));
    const int places = 2 * self->pattern.states.count;
    self->result = WF_NEW(self->arena, wf_automaton, 1);
    self->visits = WF_NEW(&self->scratch, int, places);
    reached *stack = WF_NEW(&self->scratch, reached, places + 1);
    if (!self->result || !self->visits || !stack)
        return wf_fail_memory();
    WF_TRY(state_of(self, (pair){0, 0}, &(int32_t){0}));
    for (int state = 0; state < self->pairs.count; state++)
        WF_TRY(expand(self, state, stack));
    return trim(self);
}

weft_status wf_intersect_pattern(const wf_automaton **texts, const char *pattern, wf_arena *arena,
                                 int64_t *budget) {
    product self = {.texts = *texts, .arena = arena, .budget = budget};
    weft_status status = multiply(&self, pattern);
    if (status == WEFT_OK)
        *texts = self.result;
    wf_arena_free(&self.scratch);
    return status;
}
