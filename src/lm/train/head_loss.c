#include "lm/train/head_loss.h"

#include "graph/ops/compose.h"
#include "lm/model/decoder.h"

enum {
    ALIGNMENT = 128,
    NO_CHANCE = -60000 /* a logit, within the range of f16 */
};

typedef struct head {
    weft_tensor table; /* padded */
    int64_t vocabulary;
    weft_cross_entropy_options loss;
    double cap;
} head;

static head head_of(weft_tensor table, const wf_head_options *options) {
    head self = {table, weft_dim(table, 0), options->loss, options->logit_cap};
    /* Smoothing would spread over the padding too. */
    if (options->aligned && options->loss.label_smoothing == 0) {
        int64_t padding = wf_round_up(self.vocabulary, ALIGNMENT) - self.vocabulary;
        self.table = weft_pad(table, WEFT_SHAPE(0, 0), WEFT_SHAPE(padding, 0), NULL);
    }
    return self;
}

static weft_tensor logits_of(const head *self, weft_tensor hidden) {
    weft_tensor logits = weft_matmul(hidden, weft_transpose(self->table, 0, 1));
    logits = wf_soft_cap(logits, self->cap);
    if (weft_dim(self->table, 0) == self->vocabulary)
        return logits;
    weft_tensor ids = weft_arange(hidden->graph, weft_dim(self->table, 0));
    return wf_fill(logits, wf_above(ids, (double)self->vocabulary - 1), NO_CHANCE);
}

/* ---- Chunks ---- */

typedef struct chunk {
    weft_tensor rows, targets;
} chunk;

static int count_chunks(const head *self, weft_tensor targets, int64_t most_logits) {
    int64_t least = wf_ceil_div(targets->count * self->vocabulary, most_logits);
    return (int)wf_min(wf_next_power_of_two(least), targets->count);
}

static chunk chunk_at(weft_tensor hidden, weft_tensor targets, int index, int chunks) {
    int64_t first = targets->count * index / chunks;
    int64_t count = targets->count * (index + 1) / chunks - first;
    return (chunk){weft_stop_gradient(wf_slice(wf_as_rows(hidden), 0, first, count)),
                   wf_slice(wf_flatten(targets), 0, first, count)};
}

/* Zeros whose gradient by `x` is `slope`. */
static weft_tensor with_gradient(weft_tensor x, weft_tensor slope) {
    WF_OPERANDS("head_loss", x, slope);
    wf_node zeros = {.op = WF_WITH_SLOPE,
                     .inputs = {weft_full_like(x, 0), x, weft_stop_gradient(slope)}};
    return wf_add(x->graph, &zeros);
}

static weft_tensor total_of(weft_tensor x) {
    return weft_sum(x, WEFT_ALL_AXES, false);
}

/* Each position's loss, and the gradients of their sum, with which it is not connected. */
typedef struct differentiated {
    weft_tensor losses, by_hidden, by_table;
} differentiated;

static bool differentiate(head self, weft_tensor hidden, weft_tensor targets, int chunks,
                          differentiated *result) {
    weft_tensor *losses = WF_NEW(&hidden->graph->arena, weft_tensor, chunks);
    weft_tensor *slopes = WF_NEW(&hidden->graph->arena, weft_tensor, chunks);
    if (!losses || !slopes)
        return false;
    self.table = weft_stop_gradient(self.table);
    self.loss.reduction = WEFT_REDUCE_NONE;
    result->by_table = weft_full_like(self.table, 0);
    for (int i = 0; i < chunks; i++) {
        chunk part = chunk_at(hidden, targets, i, chunks);
        losses[i] = weft_cross_entropy(logits_of(&self, part.rows), part.targets, &self.loss);
        const weft_tensor sources[] = {part.rows, self.table};
        weft_tensor gradients[WF_COUNT(sources)];
        if (wf_gradients(total_of(losses[i]), sources, WF_COUNT(sources), gradients) != WEFT_OK)
            return false;
        slopes[i] = gradients[0];
        result->by_table = weft_add(result->by_table, gradients[1]);
    }
    result->losses =
        weft_stop_gradient(weft_reshape(weft_concat(losses, chunks, 0), targets->shape));
    result->by_hidden = weft_reshape(weft_concat(slopes, chunks, 0), hidden->shape);
    return true;
}

weft_tensor wf_head_loss(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                         const wf_head_options *options) {
    WF_OPERANDS("head_loss", hidden, table, targets);
    const head self = head_of(table, options);
    int chunks = count_chunks(&self, targets, options->most_logits);
    if (chunks <= 1)
        return weft_cross_entropy(logits_of(&self, hidden), targets, &self.loss);
    differentiated parts;
    if (!differentiate(self, hidden, targets, chunks, &parts))
        return wf_out_of_memory(hidden->graph);
    weft_tensor total =
        weft_add(total_of(parts.losses), total_of(with_gradient(hidden, parts.by_hidden)));
    total = weft_add(total, total_of(with_gradient(self.table, parts.by_table)));
    if (options->loss.reduction == WEFT_REDUCE_SUM)
        return total;
    weft_tensor counted = total_of(weft_cast(wf_above(targets, -1), WEFT_F32));
    return weft_div(total, weft_maximum(counted, weft_scalar(hidden->graph, 1)));
}

weft_tensor wf_head_losses(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                           const wf_head_options *options) {
    WF_OPERANDS("head_loss", hidden, table, targets);
    const head self = head_of(table, options);
    differentiated parts;
    if (!differentiate(self, hidden, targets, count_chunks(&self, targets, options->most_logits),
                       &parts))
        return wf_out_of_memory(hidden->graph);
    return weft_add(parts.losses,
                    weft_sum(with_gradient(hidden, parts.by_hidden), WEFT_AXES(-1), false));
}

wf_head_score wf_score_head(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                            const wf_head_options *options) {
    weft_graph *graph = weft_graph_of(hidden);
    if (weft_graph_status(graph) != WEFT_OK)
        return (wf_head_score){hidden, hidden};
    const head self = head_of(table, options);
    const weft_cross_entropy_options summed = {WEFT_REDUCE_SUM};
    wf_head_score score = {weft_scalar(graph, 0), weft_scalar(graph, 0)};
    int chunks = count_chunks(&self, targets, options->most_logits);
    for (int i = 0; i < chunks; i++) {
        chunk part = chunk_at(hidden, targets, i, chunks);
        weft_tensor logits = logits_of(&self, part.rows);
        weft_tensor hits = weft_equal(weft_argmax(logits, -1, false), part.targets);
        score.loss = weft_add(score.loss, weft_cross_entropy(logits, part.targets, &summed));
        score.hits = weft_add(score.hits, total_of(weft_cast(hits, WEFT_F32)));
    }
    return score;
}
