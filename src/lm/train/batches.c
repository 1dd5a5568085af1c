#include "lm/train/batches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"

enum {
    IGNORED_TARGET = -1,
    LEAST_HELD_TOKENS = 2 /* an input and its target */
};

static weft_status split_text(wf_batches *batches, double held_share) {
    batches->kept = (size_t)((double)batches->data.count * (1 - held_share));
    size_t held = batches->data.count - batches->kept;
    if (held_share < 1 && batches->kept <= batches->length)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the text is too short: it gives %zu tokens to train on, and a context of "
                       "%zu needs %zu",
                       batches->kept, batches->length, batches->length + 1);
    if (held_share > 0 && held < LEAST_HELD_TOKENS)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the text is too short: %s needs %d tokens and gets %zu",
                       held_share < 1 ? "validation" : "a score", LEAST_HELD_TOKENS, held);
    if (held_share == 1 && held <= batches->length)
        batches->length = held - 1;
    return WEFT_OK;
}

weft_status wf_batches_split(wf_batches *batches, int64_t vocabulary, double held_share,
                             const weft_tokenizer *tokenizer) {
    const weft_lm_data *data = &batches->data;
    for (size_t i = 0; i < data->count; i++)
        if (data->tokens[i] < 0 || data->tokens[i] >= vocabulary)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "token %zu is %" PRId32 ", outside the vocabulary of %" PRId64, i,
                           data->tokens[i], vocabulary);
    if (!tokenizer)
        return split_text(batches, held_share);
    WF_TRY(wf_excerpts_cut(tokenizer, data, &batches->length, &batches->excerpts));
    return wf_excerpts_split(batches->excerpts, held_share, &batches->kept);
}

static size_t batch_tokens(const wf_batches *batches) {
    return batches->rows * batches->length;
}

weft_status wf_batches_allocate(wf_batches *batches, size_t rows) {
    batches->rows = rows;
    batches->inputs = calloc(rows, batches->length * sizeof(int32_t));
    batches->targets = calloc(rows, batches->length * sizeof(int32_t));
    return batches->inputs && batches->targets ? WEFT_OK : wf_fail_memory();
}

void wf_batches_free(wf_batches *batches) {
    wf_excerpts_free(batches->excerpts);
    free(batches->inputs);
    free(batches->targets);
}

/* ---- Rows ---- */

/* Puts `count` tokens from `start` on in a row, each with the next as its target, and pads it. */
static void fill_row(wf_batches *batches, size_t row, size_t start, size_t count) {
    int32_t *inputs = batches->inputs + row * batches->length;
    int32_t *targets = batches->targets + row * batches->length;
    memcpy(inputs, batches->data.tokens + start, count * sizeof *inputs);
    memcpy(targets, batches->data.tokens + start + 1, count * sizeof *targets);
    for (size_t i = count; i < batches->length; i++) {
        inputs[i] = 0;
        targets[i] = IGNORED_TARGET;
    }
}

static void fill_excerpt(wf_batches *batches, size_t row, const wf_excerpt *excerpt) {
    fill_row(batches, row, excerpt->start, wf_excerpt_inputs(excerpt));
    int32_t *targets = batches->targets + row * batches->length;
    const wf_reply *reply = excerpt->reply;
    for (size_t at = excerpt->start + 1; at < excerpt->end; at++) {
        reply += at == reply->end;
        if (at < excerpt->first_target || at < reply->first)
            targets[at - excerpt->start - 1] = IGNORED_TARGET;
    }
}

static const wf_excerpt *excerpt_of(wf_batches *batches, int64_t sequence) {
    return wf_excerpts_draw(batches->excerpts, batches->kept, batches->seed, (uint64_t)sequence);
}

void wf_batches_draw(wf_batches *batches, int64_t first, int64_t end) {
    for (size_t row = 0; row < batches->rows; row++) {
        int64_t sequence = first + (int64_t)row;
        if (sequence >= end) {
            fill_row(batches, row, 0, 0);
        } else if (batches->excerpts) {
            fill_excerpt(batches, row, excerpt_of(batches, sequence));
        } else {
            wf_random random = wf_random_stream(batches->seed, (uint64_t)sequence);
            size_t start = (size_t)wf_random_below(&random, batches->kept - batches->length);
            fill_row(batches, row, start, batches->length);
        }
    }
}

wf_tally wf_batches_tally(wf_batches *batches, int64_t first, int64_t end) {
    int64_t all = (end - first) * (int64_t)batches->length;
    if (!batches->excerpts)
        return (wf_tally){all, all};
    wf_tally tally = {0};
    for (int64_t sequence = first; sequence < end; sequence++) {
        const wf_excerpt *excerpt = excerpt_of(batches, sequence);
        tally.tokens += (int64_t)wf_excerpt_inputs(excerpt);
        tally.targets += (int64_t)excerpt->targets;
    }
    return tally;
}

static size_t all_held_rows(const wf_batches *batches) {
    if (batches->excerpts)
        return (size_t)batches->excerpts->list.count - batches->kept;
    size_t held = batches->data.count - batches->kept;
    return held > 0 ? (held - 1 + batches->length - 1) / batches->length : 0;
}

size_t wf_batches_held_rows(const wf_batches *batches) {
    size_t all = all_held_rows(batches);
    size_t most = (batches->most_held_tokens + batches->length - 1) / batches->length;
    return most > 0 && most < all ? most : all;
}

void wf_batches_take_held(wf_batches *batches, size_t first_row) {
    const size_t taken = wf_batches_held_rows(batches);
    const double interval = (double)all_held_rows(batches) / (double)(taken > 0 ? taken : 1);
    for (size_t row = 0; row < batches->rows; row++) {
        size_t index = (size_t)((double)(first_row + row) * interval);
        if (first_row + row >= taken) {
            fill_row(batches, row, 0, 0);
        } else if (batches->excerpts) {
            fill_excerpt(batches, row, &batches->excerpts->list.items[batches->kept + index]);
        } else {
            size_t start = batches->kept + index * batches->length;
            size_t left = batches->data.count - 1 - start;
            fill_row(batches, row, start, left < batches->length ? left : batches->length);
        }
    }
}

int64_t wf_batches_targets(const wf_batches *batches) {
    int64_t count = 0;
    for (size_t i = 0; i < batch_tokens(batches); i++)
        count += batches->targets[i] != IGNORED_TARGET;
    return count;
}

weft_status wf_batches_upload(const wf_batches *batches, weft_program *program) {
    size_t size = batch_tokens(batches) * sizeof(int32_t);
    WF_TRY(weft_program_set(program, "tokens", batches->inputs, size));
    return weft_program_set(program, "targets", batches->targets, size);
}
