#include "lm/train/batches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/size.h"

enum {
    IGNORED_TARGET = -1,
    LEAST_HELD_TOKENS = 2, /* an input and its target */
    LENGTH_GRANULE = 8     /* kernels are faster on sizes that it divides */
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

static void fit_length(wf_batches *batches) {
    int64_t longest = 0;
    for (int i = 0; i < batches->packs.count; i++)
        longest = wf_max(longest, (int64_t)wf_pack_inputs(&batches->packs.items[i]));
    longest = wf_round_up(longest, LENGTH_GRANULE);
    if (batches->packing == WF_PAIR_A_ROW)
        batches->length = (size_t)longest;
    else if (batches->packing == WF_ONE_A_ROW)
        batches->length = (size_t)wf_min((int64_t)batches->length, longest);
}

static weft_status split_conversations(wf_batches *batches, double held_share,
                                       const weft_tokenizer *tokenizer) {
    wf_excerpts *all = &batches->excerpts;
    bool in_pairs = batches->packing == WF_PAIR_A_ROW;
    WF_TRY(wf_excerpts_cut(tokenizer, &batches->data, batches->length, all));
    if (in_pairs)
        WF_TRY(wf_check_pairs(all, batches->length));
    size_t kept;
    WF_TRY(wf_excerpts_split(all, held_share, in_pairs ? 2 : 1, &kept));
    WF_TRY(wf_pack_excerpts(all->list.items, kept, batches->packing, batches->length, &all->arena,
                            &batches->packs));
    batches->kept = (size_t)batches->packs.count;
    WF_TRY(wf_pack_excerpts(all->list.items + kept, (size_t)all->list.count - kept,
                            batches->packing, batches->length, &all->arena, &batches->packs));
    fit_length(batches);
    batches->order = WF_NEW(&all->arena, size_t, batches->packs.count);
    return batches->order ? WEFT_OK : wf_fail_memory();
}

weft_status wf_batches_split(wf_batches *batches, int64_t vocabulary, double held_share,
                             const weft_tokenizer *tokenizer) {
    const weft_lm_data *data = &batches->data;
    for (size_t i = 0; i < data->count; i++)
        if (data->tokens[i] < 0 || data->tokens[i] >= vocabulary)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "token %zu is %" PRId32 ", outside the vocabulary of %" PRId64, i,
                           data->tokens[i], vocabulary);
    return tokenizer ? split_conversations(batches, held_share, tokenizer)
                     : split_text(batches, held_share);
}

static bool has_conversations(const wf_batches *batches) {
    return batches->packs.count > 0;
}

double wf_batches_epoch(const wf_batches *batches) {
    return (double)batches->kept / (has_conversations(batches) ? 1 : (double)batches->length);
}

weft_status wf_batches_allocate(wf_batches *batches, size_t rows) {
    batches->rows = rows;
    batches->inputs = calloc(rows, batches->length * sizeof(int32_t));
    batches->targets = calloc(rows, batches->length * sizeof(int32_t));
    batches->places = calloc(rows, batches->length * sizeof(int32_t));
    return batches->inputs && batches->targets && batches->places ? WEFT_OK : wf_fail_memory();
}

void wf_batches_free(wf_batches *batches) {
    wf_arena_free(&batches->excerpts.arena);
    free(batches->inputs);
    free(batches->targets);
    free(batches->places);
}

/* ---- Rows ---- */

/* Padding is texts of one token, with no targets. */
static void clear(wf_batches *batches) {
    size_t count = batches->rows * batches->length;
    memset(batches->inputs, 0, count * sizeof *batches->inputs);
    memset(batches->places, 0, count * sizeof *batches->places);
    for (size_t i = 0; i < count; i++)
        batches->targets[i] = IGNORED_TARGET;
    batches->target_count = 0;
}

/* Puts `count` tokens from `start` on at a place of the batch, each with the next as its target. */
static void put_tokens(wf_batches *batches, size_t at, size_t start, size_t count) {
    memcpy(batches->inputs + at, batches->data.tokens + start, count * sizeof(int32_t));
    memcpy(batches->targets + at, batches->data.tokens + start + 1, count * sizeof(int32_t));
}

static void fill_text(wf_batches *batches, size_t row, size_t start, size_t count) {
    put_tokens(batches, row * batches->length, start, count);
    batches->target_count += (int64_t)count;
}

static void put_excerpt(wf_batches *batches, size_t at, const wf_excerpt *excerpt) {
    put_tokens(batches, at, excerpt->start, wf_excerpt_inputs(excerpt));
    const wf_reply *reply = excerpt->reply;
    for (size_t i = 0; i < wf_excerpt_inputs(excerpt); i++) {
        size_t target = excerpt->start + i + 1;
        reply += target == reply->end;
        if (target < excerpt->first_target || target < reply->first)
            batches->targets[at + i] = IGNORED_TARGET;
        batches->places[at + i] = (int32_t)i;
    }
}

static int64_t targets_in(const wf_batches *batches, const wf_pack *pack) {
    if (batches->packing == WF_PAIR_A_ROW)
        return 1;
    size_t targets = 0;
    for (int i = 0; i < pack->count; i++)
        targets += pack->excerpts[i].targets;
    return (int64_t)targets;
}

static void fill_pack(wf_batches *batches, size_t row, const wf_pack *pack) {
    size_t at = row * batches->length;
    for (int i = 0; i < pack->count; i++) {
        put_excerpt(batches, at, &pack->excerpts[i]);
        at += wf_excerpt_inputs(&pack->excerpts[i]);
    }
    batches->target_count += targets_in(batches, pack);
}

/* Each epoch has each kept pack once, in an order of its own. */
static const wf_pack *pack_of(wf_batches *batches, int64_t sequence) {
    uint64_t epoch = (uint64_t)sequence / batches->kept;
    if (batches->epochs != epoch + 1) {
        batches->epochs = epoch + 1;
        wf_random random = wf_random_stream(batches->seed, epoch);
        for (size_t i = 0; i < batches->kept; i++) {
            size_t place = (size_t)wf_random_below(&random, i + 1);
            batches->order[i] = batches->order[place];
            batches->order[place] = i;
        }
    }
    return &batches->packs.items[batches->order[(uint64_t)sequence % batches->kept]];
}

void wf_batches_draw(wf_batches *batches, int64_t first, int64_t end) {
    clear(batches);
    for (size_t row = 0; row < batches->rows && first + (int64_t)row < end; row++) {
        int64_t sequence = first + (int64_t)row;
        if (has_conversations(batches)) {
            fill_pack(batches, row, pack_of(batches, sequence));
        } else {
            wf_random random = wf_random_stream(batches->seed, (uint64_t)sequence);
            size_t start = (size_t)wf_random_below(&random, batches->kept - batches->length);
            fill_text(batches, row, start, batches->length);
        }
    }
}

wf_tally wf_batches_tally(wf_batches *batches, int64_t first, int64_t end) {
    int64_t all = (end - first) * (int64_t)batches->length;
    if (!has_conversations(batches))
        return (wf_tally){all, all};
    wf_tally tally = {0};
    for (int64_t sequence = first; sequence < end; sequence++) {
        const wf_pack *pack = pack_of(batches, sequence);
        tally.tokens += (int64_t)wf_pack_inputs(pack);
        tally.targets += targets_in(batches, pack);
    }
    return tally;
}

static size_t all_held_rows(const wf_batches *batches) {
    if (has_conversations(batches))
        return (size_t)batches->packs.count - batches->kept;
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
    clear(batches);
    for (size_t row = 0; row < batches->rows && first_row + row < taken; row++) {
        size_t index = (size_t)((double)(first_row + row) * interval);
        if (has_conversations(batches)) {
            fill_pack(batches, row, &batches->packs.items[batches->kept + index]);
        } else {
            size_t start = batches->kept + index * batches->length;
            size_t left = batches->data.count - 1 - start;
            fill_text(batches, row, start, left < batches->length ? left : batches->length);
        }
    }
}

/* ---- Programs ---- */

wf_batch_inputs wf_batches_declare(const wf_batches *batches, int64_t rows, weft_graph *graph) {
    weft_shape shape = WEFT_SHAPE(rows, (int64_t)batches->length);
    wf_batch_inputs inputs = {0};
    inputs.tokens = weft_input(graph, "tokens", WEFT_I32, shape);
    inputs.targets = weft_input(graph, "targets", WEFT_I32, shape);
    if (batches->packing != WF_ONE_A_ROW)
        inputs.places = weft_input(graph, "places", WEFT_I32, shape);
    return inputs;
}

weft_status wf_batches_upload(const wf_batches *batches, weft_program *program) {
    size_t size = batches->rows * batches->length * sizeof(int32_t);
    if (batches->packing != WF_ONE_A_ROW)
        WF_TRY(weft_program_set(program, "places", batches->places, size));
    WF_TRY(weft_program_set(program, "tokens", batches->inputs, size));
    return weft_program_set(program, "targets", batches->targets, size);
}
