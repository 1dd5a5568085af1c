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

static weft_tensor loss_of(const head *self, weft_tensor hidden, weft_tensor targets) {
    weft_tensor logits = weft_matmul(hidden, weft_transpose(self->table, 0, 1));
    logits = wf_soft_cap(logits, self->cap);
    if (weft_dim(self->table, 0) > self->vocabulary) {
        weft_tensor ids = weft_arange(hidden->graph, weft_dim(self->table, 0));
        logits = wf_fill(logits, wf_above(ids, (double)self->vocabulary - 1), NO_CHANCE);
    }
    return weft_cross_entropy(logits, targets, &self->loss);
}

/* A zero whose gradient by `x` is `slope`. */
static weft_tensor with_gradient(weft_tensor x, weft_tensor slope) {
    WF_OPERANDS("head_loss", x, slope);
    wf_node zeros = {.op = WF_WITH_SLOPE,
                     .inputs = {weft_full_like(x, 0), x, weft_stop_gradient(slope)}};
    return weft_sum(wf_add(x->graph, &zeros), WEFT_ALL_AXES, false);
}

static weft_tensor sum_in_chunks(head self, weft_tensor rows, weft_tensor targets, int64_t chunks) {
    weft_graph *graph = rows->graph;
    weft_tensor table = self.table;
    weft_tensor *row_gradients = WF_NEW(&graph->arena, weft_tensor, chunks);
    if (!row_gradients)
        return wf_out_of_memory(graph);
    self.table = weft_stop_gradient(table);
    self.loss.reduction = WEFT_REDUCE_SUM;
    weft_tensor total = weft_scalar(graph, 0);
    weft_tensor table_gradient = weft_full_like(table, 0);
    for (int64_t i = 0; i < chunks; i++) {
        int64_t first = targets->count * i / chunks;
        int64_t count = targets->count * (i + 1) / chunks - first;
        const weft_tensor sources[] = {weft_stop_gradient(wf_slice(rows, 0, first, count)),
                                       self.table};
        weft_tensor loss = loss_of(&self, sources[0], wf_slice(targets, 0, first, count));
        weft_tensor gradients[WF_COUNT(sources)];
        if (wf_gradients(loss, sources, WF_COUNT(sources), gradients) != WEFT_OK)
            return wf_out_of_memory(graph);
        total = weft_add(total, weft_stop_gradient(loss));
        row_gradients[i] = gradients[0];
        table_gradient = weft_add(table_gradient, gradients[1]);
    }
    total = weft_add(total, with_gradient(rows, weft_concat(row_gradients, (int)chunks, 0)));
    return weft_add(total, with_gradient(table, table_gradient));
}

weft_tensor wf_head_loss(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                         const wf_head_options *options) {
    WF_OPERANDS("head_loss", hidden, table, targets);
    head self = {table, weft_dim(table, 0), options->loss, options->logit_cap};
    /* Smoothing would spread over the padding too. */
    if (options->aligned && options->loss.label_smoothing == 0) {
        int64_t padding = wf_round_up(self.vocabulary, ALIGNMENT) - self.vocabulary;
        self.table = weft_pad(table, WEFT_SHAPE(0, 0), WEFT_SHAPE(padding, 0), NULL);
    }
    int64_t chunks = wf_ceil_div(targets->count * self.vocabulary, options->most_logits);
    if (chunks <= 1)
        return loss_of(&self, hidden, targets);
    weft_tensor total =
        sum_in_chunks(self, wf_as_rows(hidden), weft_reshape(targets, WEFT_SHAPE(-1)),
                      wf_min(wf_next_power_of_two(chunks), targets->count));
    if (options->loss.reduction == WEFT_REDUCE_SUM)
        return total;
    weft_tensor counted =
        weft_sum(weft_cast(wf_above(targets, -1), WEFT_F32), WEFT_ALL_AXES, false);
    return weft_div(total, weft_maximum(counted, weft_scalar(hidden->graph, 1)));
}
