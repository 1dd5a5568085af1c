#include "lm/generate/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"
#include "graph/ops/compose.h"
#include "lm/model/adapter.h"
#include "lm/model/decoder.h"
#include "lm/model/rope.h"
#include "runtime/rounding.h"
#include "weft/nn.h"

#define NEXT_TOKEN "generation.token"
#define DRAWS "generation.draws"

enum {
    SLOT_GRANULE = 64,
    FEWEST_PREFILL_ROWS = 8,
    MOST_PREFILL_ROWS = 256
};

/* The input "cursor", which says where a run is. */
enum {
    POSITION,
    FIRST_SLOT,
    DRAW_SLOT,
    TEXT_LENGTH,
    CURSOR_SIZE
};

typedef enum task {
    PREFILL,
    DECODE,
    DECODE_UNCACHED,
    EXTEND_BEAMS
} task;

typedef struct step {
    task task;
    int64_t rows;
    wf_sampler sampler;
    int64_t best_count; /* follows from the rows */
    weft_program *program;
} step;

struct wf_session {
    const weft_lm_config *config;
    const struct wf_adapter *adapter;
    weft_model *model;
    wf_rounder rounder;
    int64_t slots, choices;
    int64_t text_length; /* for which LongRoPE turned the keys in the cache */
    wf_arena arena;
    WF_LIST(step) steps;
    int32_t *padded; /* [slots] */
};

/* ---- The graphs ---- */

static weft_tensor logits_of(const wf_session *self, weft_tensor hidden) {
    weft_tensor rows = weft_reshape(hidden, WEFT_SHAPE(-1, self->config->width));
    return weft_slice(wf_decoder_head(self->config, rows), 1, 0, self->choices, 1);
}

static weft_tensor next_token(weft_graph *graph) {
    return weft_state(graph, NEXT_TOKEN, WEFT_I32, WEFT_SHAPE(1), NULL);
}

static void trace_draw(const wf_session *self, const step *kind, weft_tensor hidden,
                       weft_tensor cursor) {
    weft_graph *graph = weft_graph_of(hidden);
    weft_tensor sampling = weft_input(graph, "sampling", WEFT_F32, WEFT_SHAPE(WF_SAMPLING_FLOATS));
    weft_tensor logits = weft_reshape(logits_of(self, hidden), WEFT_SHAPE(self->choices));
    weft_tensor draw;
    weft_assign(next_token(graph), wf_sample(logits, kind->sampler, sampling, &draw));
    weft_shape shape = WEFT_SHAPE(WF_MOST_BURST, WF_DRAW_FLOATS);
    wf_assign_rows(weft_state(graph, DRAWS, WEFT_F32, shape, NULL),
                   wf_slice(cursor, 0, DRAW_SLOT, 1), weft_reshape(draw, WEFT_SHAPE(1, -1)));
}

/* `cache` may be NULL. */
static weft_tensor trace_body(const wf_session *self, weft_tensor tokens, weft_tensor cursor,
                              const wf_cache_view *cache) {
    wf_decoder_options options = {.adapter = self->adapter,
                                  .cache = cache,
                                  .text_length = wf_slice(cursor, 0, TEXT_LENGTH, 1)};
    return wf_decoder_body(self->config, weft_reshape(tokens, WEFT_SHAPE(1, -1)), &options);
}

/* Tokens that follow each other, from the cursor on. */
static weft_tensor trace_cached(const wf_session *self, weft_tensor tokens, weft_tensor cursor) {
    int64_t rows = weft_dim(tokens, 0);
    weft_tensor first = wf_slice(cursor, 0, POSITION, 1);
    wf_cache_view view = {.positions = first, .first_slot = first};
    if (rows > 1)
        view.positions = weft_add(first, weft_arange(weft_graph_of(tokens), rows));
    view.visible = wf_visible_keys(view.positions, self->slots, 0);
    view.in_window = wf_visible_keys(view.positions, self->slots, self->config->window);
    return trace_body(self, tokens, cursor, &view);
}

/* Attention is causal, so the unused end of the tokens changes nothing. */
static weft_tensor trace_uncached(const wf_session *self, weft_tensor tokens, weft_tensor cursor) {
    weft_tensor hidden = trace_body(self, tokens, cursor, NULL);
    return weft_gather(hidden, 1, wf_slice(cursor, 0, POSITION, 1));
}

static void trace_beams(const wf_session *self, const step *kind, weft_tensor tokens,
                        weft_tensor cursor) {
    weft_graph *graph = weft_graph_of(tokens);
    wf_cache_view view = {
        .positions = weft_broadcast(wf_slice(cursor, 0, POSITION, 1), WEFT_SHAPE(kind->rows)),
        .first_slot = wf_slice(cursor, 0, FIRST_SLOT, 1),
        .visible = weft_input(graph, "visible", WEFT_BOOL, WEFT_SHAPE(kind->rows, self->slots))};
    /* A beam's forebears lie in the order of their slots, so its window is the last of them. */
    weft_tensor distances =
        weft_cumulative_sum(weft_cast(view.visible, WEFT_I32), 1,
                            &(weft_scan_options){.exclusive = true, .reverse = true});
    view.in_window =
        weft_logical_and(view.visible, wf_below(distances, (double)self->config->window));
    weft_tensor hidden = trace_body(self, tokens, cursor, &view);
    weft_tensor scores = weft_add(weft_input(graph, "scores", WEFT_F32, WEFT_SHAPE(kind->rows, 1)),
                                  weft_log_softmax(logits_of(self, hidden), 1));
    weft_tensor best;
    weft_output(weft_top_k(weft_reshape(scores, WEFT_SHAPE(-1)), 0, kind->best_count, &best),
                "best_scores");
    weft_output(best, "best");
}

static void trace(const wf_session *self, const step *kind, weft_graph *graph) {
    weft_tensor cursor = weft_input(graph, "cursor", WEFT_I32, WEFT_SHAPE(CURSOR_SIZE));
    weft_tensor tokens = kind->task == DECODE
                             ? next_token(graph)
                             : weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(kind->rows));
    switch (kind->task) {
    case PREFILL: /* only what leads to the cache is kept */
        trace_cached(self, tokens, cursor);
        break;
    case DECODE:
        trace_draw(self, kind, trace_cached(self, tokens, cursor), cursor);
        break;
    case DECODE_UNCACHED:
        trace_draw(self, kind, trace_uncached(self, tokens, cursor), cursor);
        break;
    case EXTEND_BEAMS:
        trace_beams(self, kind, tokens, cursor);
        break;
    }
}

/* Compiles on first use. Prefill comes in several sizes, which share their pipelines. */
static weft_status program_for(wf_session *self, step kind, weft_program **program) {
    for (int i = 0; i < self->steps.count; i++) {
        const step *known = &self->steps.items[i];
        *program = known->program;
        if (known->task == kind.task && known->rows == kind.rows && known->sampler == kind.sampler)
            return WEFT_OK;
    }
    weft_graph *graph = weft_graph_create(self->model);
    trace(self, &kind, graph);
    weft_status status =
        wf_rounder_compile(&self->rounder, graph, kind.task != PREFILL, &kind.program);
    weft_graph_destroy(graph);
    if (status == WEFT_OK && !WF_PUSH(&self->arena, &self->steps, kind)) {
        weft_program_destroy(kind.program);
        return wf_fail_memory();
    }
    *program = kind.program;
    return status;
}

/* ---- Sessions ---- */

weft_status wf_session_open(weft_lm *lm, int64_t slots, int64_t choices, weft_precision precision,
                            wf_session **session) {
    if (!lm->model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "generation needs a decoder with a device");
    int64_t rounded = wf_round_up(slots, wf_max(wf_next_power_of_two(slots) / 4, SLOT_GRANULE));
    slots = slots <= lm->config.context ? wf_min(rounded, lm->config.context) : rounded;
    *session = lm->session;
    if (*session && (*session)->slots == slots && (*session)->choices == choices &&
        (*session)->rounder.precision == precision)
        return wf_rounder_refresh(&(*session)->rounder);
    wf_lm_drop_session(lm);
    lm->destroy_session = wf_session_destroy;
    wf_session *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = (wf_session){
        .config = &lm->config, .adapter = lm->attached, .slots = slots, .choices = choices};
    made->padded = WF_NEW(&made->arena, int32_t, slots);
    weft_status status =
        made->padded ? wf_lm_borrow(lm, lm->attached, &made->model) : wf_fail_memory();
    made->rounder = (wf_rounder){made->model, precision};
    if (status == WEFT_OK)
        *session = lm->session = made;
    else
        wf_session_destroy(made);
    return status;
}

void wf_session_destroy(wf_session *session) {
    if (!session)
        return;
    for (int i = 0; i < session->steps.count; i++)
        weft_program_destroy(session->steps.items[i].program);
    wf_rounder_free(&session->rounder);
    weft_model_destroy(session->model);
    wf_arena_free(&session->arena);
    free(session);
}

int64_t wf_session_slots(const wf_session *session) {
    return session->slots;
}

/* ---- Running ---- */

static weft_status run_at(const wf_session *self, weft_program *program, int64_t position,
                          int64_t first_slot, int64_t draw_slot) {
    int32_t cursor[CURSOR_SIZE] = {(int32_t)position, (int32_t)first_slot, (int32_t)draw_slot,
                                   (int32_t)self->text_length};
    WF_TRY(weft_program_set(program, "cursor", cursor, sizeof cursor));
    return weft_program_run(program);
}

/* Whether a text of this length needs other keys than those in the cache. */
static bool outgrows_cache(const wf_session *self, int64_t length) {
    int64_t most = wf_rope_short_length(self->config);
    return length > most && self->text_length <= most;
}

int64_t wf_session_burst_limit(const wf_session *session, int64_t length) {
    int64_t left = wf_rope_short_length(session->config) - length;
    return left >= 0 && left < WF_MOST_BURST ? left + 1 : WF_MOST_BURST;
}

static weft_status set_tokens(wf_session *self, weft_program *program, int64_t rows,
                              const int32_t *tokens, int64_t count) {
    memset(self->padded, 0, (size_t)rows * sizeof *tokens);
    memcpy(self->padded, tokens, (size_t)count * sizeof *tokens);
    return weft_program_set(program, "tokens", self->padded, (size_t)rows * sizeof *tokens);
}

/* The padding after the last token leaves keys in slots that are written again before any query
 * sees them. */
weft_status wf_session_prefill(wf_session *session, const int32_t *tokens, int64_t count) {
    int64_t rows = wf_min(wf_next_power_of_two(wf_max(count, FEWEST_PREFILL_ROWS)),
                          wf_min(MOST_PREFILL_ROWS, session->slots));
    session->text_length = count + 1;
    for (int64_t first = 0; first < count; first += rows) {
        weft_program *program;
        WF_TRY(program_for(session, (step){PREFILL, rows}, &program));
        WF_TRY(set_tokens(session, program, rows, tokens + first, wf_min(rows, count - first)));
        WF_TRY(run_at(session, program, first, first, 0));
    }
    return WEFT_OK;
}

weft_status wf_session_draw(wf_session *session, const wf_burst *burst,
                            wf_draw draws[WF_MOST_BURST]) {
    bool cached = !burst->options->no_cache;
    if (cached && outgrows_cache(session, burst->length))
        WF_TRY(wf_session_prefill(session, burst->tokens, burst->length - 1));
    session->text_length = burst->length;
    wf_sampling sampling;
    step kind = {cached ? DECODE : DECODE_UNCACHED, cached ? 1 : session->slots,
                 wf_choose_sampler(burst->options, &sampling)};
    weft_program *program;
    WF_TRY(program_for(session, kind, &program));
    WF_TRY(weft_program_set(program, "sampling", &sampling, sizeof sampling));
    if (burst->drawn == 0)
        WF_TRY(wf_sampler_start(session->model, kind.sampler, burst->tokens, burst->length));
    int64_t last = burst->length - 1;
    if (cached)
        WF_TRY(weft_model_write(session->model, NEXT_TOKEN, &burst->tokens[last], sizeof(int32_t)));
    else
        WF_TRY(set_tokens(session, program, kind.rows, burst->tokens, burst->length));
    session->model->seed = burst->options->seed;
    weft_program_set_run_count(program, (uint64_t)burst->drawn);
    for (int64_t i = 0; i < burst->count; i++)
        WF_TRY(run_at(session, program, last + i, last + i, i));
    return weft_model_read(session->model, DRAWS, draws, WF_MOST_BURST * sizeof *draws);
}

weft_status wf_session_extend_beams(wf_session *session, const wf_beam_step *beams) {
    if (outgrows_cache(session, beams->position + 1))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "beam search cannot take a text past the %" PRId64
                       " tokens at which LongRoPE changes its factors",
                       session->config->rope_context);
    size_t rows = (size_t)beams->beams, count = (size_t)beams->best_count;
    weft_program *program;
    step kind = {EXTEND_BEAMS, beams->beams, .best_count = beams->best_count};
    WF_TRY(program_for(session, kind, &program));
    WF_TRY(weft_program_set(program, "tokens", beams->tokens, rows * sizeof(int32_t)));
    WF_TRY(weft_program_set(program, "scores", beams->scores, rows * sizeof(float)));
    WF_TRY(weft_program_set(program, "visible", beams->visible, rows * (size_t)session->slots));
    WF_TRY(run_at(session, program, beams->position, beams->first_slot, 0));
    WF_TRY(weft_program_read(program, "best", beams->best, count * sizeof(int32_t)));
    return weft_program_read(program, "best_scores", beams->best_scores, count * sizeof(float));
}
