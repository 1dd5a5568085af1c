/* A step reads a chunk of the prompts, all but their last tokens. Then it decodes: each batch reads
 * its last tokens and draws the next, in a burst that the device feeds by itself. Bursts start
 * small, so that the first token arrives early. */
#include <inttypes.h>
#include <string.h>

#include "lm/config/rope.h"
#include "lm/generate/context.h"

enum {
    FEWEST_CHUNK_TOKENS = 16 /* to which a lack of memory may bring it down */
};

static int64_t unread(const weft_lm_sequence *sequence) {
    return wf_length_of(sequence) - 1 - sequence->table.length;
}

static bool uses_cache(const weft_lm_sequence *sequence) {
    return !wf_is_live(sequence) || !sequence->generation.options.no_cache;
}

static wf_run_text text_of(const weft_lm_sequence *sequence) {
    return (wf_run_text){sequence->tokens, wf_length_of(sequence),
                         uses_cache(sequence) ? &sequence->table : NULL};
}

/* Lets go of keys that other weights made, or that LongRoPE turned for another length. */
static weft_status bring_up_to_date(weft_lm_sequence *sequence) {
    weft_lm_context *context = sequence->context;
    WF_TRY(wf_runner_variant(&context->runner, sequence->adapter, &context->pages,
                             &sequence->variant));
    bool is_long = wf_length_of(sequence) > wf_rope_short_length(&context->runner.lm->config);
    if (sequence->table.root != sequence->variant->roots[is_long])
        wf_pages_cut(&context->pages, &sequence->table, 0);
    sequence->table.root = sequence->variant->roots[is_long];
    return WEFT_OK;
}

/* ---- Prompts ---- */

/* One that has had to give way finds its own pages again, which is no gain. */
static void reuse(weft_lm_sequence *sequence) {
    weft_lm_context *context = sequence->context;
    weft_lm_sequence_info *info = &sequence->info;
    wf_pages_reuse(&context->pages, &sequence->table, sequence->tokens, wf_length_of(sequence) - 1);
    int64_t gain = info->drawn > 0 ? 0 : sequence->table.length - info->read - info->reused;
    info->reused += wf_max(gain, 0);
    context->info.reused += wf_max(gain, 0);
}

static void count_read(weft_lm_sequence *sequence, int64_t count) {
    sequence->info.read += count;
    sequence->context->info.read += count;
}

/* Reads up to `budget` tokens, and takes them from that. It stops early if it has to wait. */
static weft_status read_prompt(weft_lm_sequence *sequence, int64_t *budget) {
    weft_lm_context *context = sequence->context;
    int64_t *chunk = &context->runner.options.chunk;
    reuse(sequence);
    while (unread(sequence) > 0 && *budget > 0) {
        int64_t count = wf_chunk_length(wf_min(unread(sequence), wf_min(*budget, *chunk)));
        int64_t end = sequence->table.length + count;
        bool granted;
        WF_TRY(wf_sequence_claim(sequence, end, &granted));
        if (!granted)
            return WEFT_OK;
        const wf_run_text text = text_of(sequence);
        weft_status status = wf_runner_read(&context->runner, sequence->variant, &text, count);
        if (status == WEFT_ERROR_MEMORY && count > FEWEST_CHUNK_TOKENS) {
            *chunk = wf_next_power_of_two(count) / 2;
            wf_pages_cut(&context->pages, &sequence->table, end - count);
            continue;
        }
        WF_TRY(status);
        wf_pages_fill(&context->pages, &sequence->table, sequence->tokens, end);
        count_read(sequence, count);
        *budget -= count;
    }
    return WEFT_OK;
}

/* ---- Batches ---- */

static bool is_due(const weft_lm_sequence *sequence) {
    return wf_is_live(sequence) && !sequence->has_run &&
           (unread(sequence) == 0 || !uses_cache(sequence));
}

static bool can_join(const weft_lm_sequence *first, const weft_lm_sequence *other) {
    return other == first || (is_due(other) && uses_cache(first) && uses_cache(other) &&
                              other->table.root == first->table.root);
}

/* A burst ends where the text outgrows LongRoPE's short factors, the cache as it is, or the
 * context.
 */
static int64_t longest_burst(const weft_lm_sequence *sequence) {
    const wf_generation *generation = &sequence->generation;
    const weft_lm_context *context = sequence->context;
    const int64_t edges[] = {wf_rope_short_length(&context->runner.lm->config),
                             context->info.capacity, context->longest};
    int64_t burst = sequence->is_masked ? 1 : generation->options.burst;
    for (size_t i = 0; i < WF_COUNT(edges); i++)
        if (edges[i] >= wf_length_of(sequence))
            burst = wf_min(burst, edges[i] - wf_length_of(sequence) + 1);
    return wf_min(wf_min(burst, generation->drawn + 1),
                  generation->options.tokens - generation->drawn);
}

static weft_status enter_batch(weft_lm_sequence *sequence, wf_draw_request request) {
    weft_lm_context *context = sequence->context;
    wf_run_batch *batch = &context->batch;
    int64_t last = wf_length_of(sequence) - 1;
    bool granted = true;
    WF_TRY(wf_sequence_reserve(sequence, last + 1 + batch->steps));
    if (uses_cache(sequence))
        WF_TRY(wf_sequence_claim(sequence, last + batch->steps, &granted));
    if (!granted)
        return WEFT_OK;
    context->members[batch->count] = sequence;
    batch->texts[batch->count] = text_of(sequence);
    batch->rows[batch->count++] = (wf_sampler_row){request, sequence->tokens[last], (int32_t)last};
    return WEFT_OK;
}

static wf_draw_request request_of(const weft_lm_sequence *sequence) {
    return (wf_draw_request){sequence->generation.sampling, sequence->generation.counts,
                             sequence->generation_id, sequence->is_masked ? sequence->mask : NULL};
}

/* A claim takes pages only from later sequences, which then are not due any more. */
static weft_status gather_batch(weft_lm_sequence *first, int64_t most_steps) {
    wf_run_batch *batch = &first->context->batch;
    int64_t room = first->context->runner.options.batch;
    weft_lm_sequence *end = first;
    batch->count = 0;
    batch->steps = most_steps;
    for (; end && room > 0; end = end->next) {
        if (can_join(first, end)) {
            batch->steps = wf_min(batch->steps, longest_burst(end));
            room--;
        }
    }
    for (weft_lm_sequence *each = first; each != end; each = each->next) {
        if (can_join(first, each)) {
            each->has_run = true;
            WF_TRY(enter_batch(each, request_of(each)));
        }
    }
    return WEFT_OK;
}

/* Drops the oldest tokens of a text that has outgrown the model's context. */
static void slide(weft_lm_sequence *sequence) {
    int64_t dropped = sequence->generation.options.slide;
    sequence->info.length -= (size_t)dropped;
    memmove(sequence->tokens, sequence->tokens + dropped, sequence->info.length * sizeof(int32_t));
    wf_pages_cut(&sequence->context->pages, &sequence->table, 0);
}

static void accept(weft_lm_sequence *sequence, weft_lm_token token) {
    weft_lm_context *context = sequence->context;
    weft_lm_sequence_info *info = &sequence->info;
    if (uses_cache(sequence))
        wf_pages_fill(&context->pages, &sequence->table, sequence->tokens, wf_length_of(sequence));
    if (info->drawn++ == 0)
        count_read(sequence, 1);
    context->info.drawn++;
    sequence->tokens[info->length++] = token.id;
    sequence->is_masked = false;
    if (sequence->generation.options.slide > 0 &&
        wf_length_of(sequence) > context->runner.lm->config.context)
        slide(sequence);
    wf_generation_deliver(&sequence->generation, token, wf_length_of(sequence) > context->longest,
                          &info->state);
    wf_sequence_follow_schema(sequence);
}

/* The rest of a burst is dropped if the text ends, or if its caller sets a mask. */
static weft_status deliver_row(weft_lm_context *context, wf_sampler *sampler, int64_t row) {
    weft_lm_sequence *sequence = context->members[row];
    weft_lm_candidate likeliest[WEFT_LM_MOST_LIKELIEST];
    int32_t choices = (int32_t)context->runner.choices;
    int count = (int)wf_min(sequence->generation.options.likeliest, choices);
    const float *logits = NULL;
    if (count > 0)
        WF_TRY(wf_sampler_logits(sampler, row, &logits));
    for (int64_t step = 0; step < context->batch.steps && wf_is_live(sequence); step++) {
        const wf_draw *draw = wf_sampler_draw(sampler, row, step);
        if (sequence->is_masked && (step > 0 || !context->batch.rows[row].request.mask))
            break;
        if (!wf_draw_is_finite(draw)) {
            sequence->info.state = WEFT_LM_ENDED_NOT_FINITE;
            break;
        }
        if (count > 0)
            wf_find_likeliest(draw, logits, choices, likeliest, count);
        accept(sequence, (weft_lm_token){draw->id, .log_probability = draw->log_probability,
                                         .likeliest = count > 0 ? likeliest : NULL,
                                         .likeliest_count = count});
    }
    return WEFT_OK;
}

static weft_status decode_batch(weft_lm_sequence *first, int64_t most_steps) {
    weft_lm_context *context = first->context;
    WF_TRY(gather_batch(first, most_steps));
    if (context->batch.count == 0)
        return WEFT_OK;
    wf_sampler *sampler;
    WF_TRY(wf_runner_decode(&context->runner, first->variant, &context->batch, &sampler));
    for (int64_t row = 0; row < context->batch.count; row++)
        WF_TRY(deliver_row(context, sampler, row));
    return WEFT_OK;
}

/* ---- Steps ---- */

/* While a prompt has more to read, the others draw one token a step, so that it is not held up. */
static weft_status step(weft_lm_context *context) {
    int64_t budget = context->runner.options.chunk, most_steps = WF_MOST_BURST;
    for (weft_lm_sequence *each = context->sequences; each; each = each->next) {
        each->has_run = false;
        if (!wf_is_live(each))
            continue;
        WF_TRY(bring_up_to_date(each));
        if (uses_cache(each) && budget > 0)
            WF_TRY(read_prompt(each, &budget));
        if (uses_cache(each) && budget == 0 && unread(each) > 0)
            most_steps = 1;
    }
    for (weft_lm_sequence *each = context->sequences; each; each = each->next)
        if (is_due(each))
            WF_TRY(decode_batch(each, most_steps));
    return WEFT_OK;
}

/* Lets go of the pages that were claimed and not written. */
static weft_status finish(weft_lm_context *context, weft_status status) {
    for (weft_lm_sequence *each = context->sequences; each; each = each->next)
        wf_pages_cut(&context->pages, &each->table, each->table.length);
    wf_context_recount(context);
    return status;
}

weft_status weft_lm_context_step(weft_lm_context *context) {
    WF_REQUIRE(context);
    return finish(context, step(context));
}

/* With the first claim to pages, it never has to wait. */
static weft_status find_logits(weft_lm_sequence *sequence, float *logits, size_t count) {
    weft_lm_context *context = sequence->context;
    wf_sequence_move(sequence, true);
    WF_TRY(bring_up_to_date(sequence));
    WF_TRY(read_prompt(sequence, &(int64_t){INT64_MAX}));
    context->batch.count = 0;
    context->batch.steps = 1;
    WF_TRY(enter_batch(sequence,
                       (wf_draw_request){wf_sampling_of(&(weft_generate_options){.top_k = 1})}));
    wf_sampler *sampler;
    const float *found;
    WF_TRY(wf_runner_decode(&context->runner, sequence->variant, &context->batch, &sampler));
    WF_TRY(wf_sampler_logits(sampler, 0, &found));
    memcpy(logits, found, count * sizeof *logits);
    return WEFT_OK;
}

weft_status weft_lm_sequence_logits(weft_lm_sequence *sequence, float *logits, size_t count) {
    WF_REQUIRE(sequence);
    WF_REQUIRE(logits);
    WF_TRY(weft_lm_sequence_append(sequence, NULL, 0)); /* checks that it is idle, and fits */
    int64_t vocabulary = sequence->context->runner.lm->config.vocabulary;
    if (count != (size_t)vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the model has %" PRId64 " logits, not %zu", vocabulary,
                       count);
    if (sequence->info.length == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "an empty sequence has no logits");
    return finish(sequence->context, find_logits(sequence, logits, count));
}

weft_status weft_lm_sequence_finish(weft_lm_sequence *sequence) {
    WF_REQUIRE(sequence);
    while (wf_is_live(sequence))
        WF_TRY(weft_lm_context_step(sequence->context));
    weft_lm_sequence_state state = sequence->info.state;
    if (state == WEFT_LM_ENDED_NOT_FINITE)
        return wf_fail(WEFT_ERROR_LIMIT, "the model's logits are not finite");
    if (state == WEFT_LM_ENDED_FULL)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the text is cut short, since the %s holds %" PRId64 " tokens",
                       wf_limit_of(sequence->context), sequence->context->longest);
    if (state == WEFT_LM_ENDED_BY_COUNT && sequence->generation.matcher)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the JSON is not finished after the limit of %" PRId64 " tokens",
                       sequence->info.drawn);
    return state == WEFT_LM_ENDED_STUCK ? sequence->generation.fault : WEFT_OK;
}
