#include "lm/model/experts.h"

#include "graph/ops/compose.h"

enum {
    MOST_BLOCK_ROWS = 128
};

/* No more than an expert's mean share, so the padding of last blocks at most doubles the rows. */
static int64_t choose_block_rows(int64_t picks, int64_t experts) {
    int64_t rows = 1;
    while (rows < MOST_BLOCK_ROWS && 2 * rows * experts <= picks)
        rows *= 2;
    return rows;
}

/* Sorts the picks by expert, and gives each expert as many whole blocks as it needs. */
static void sort_into_blocks(wf_routing *routing, int64_t experts, int64_t rows) {
    weft_tensor picks = wf_flatten(routing->picks);
    weft_graph *graph = picks->graph;
    int64_t blocks = (picks->count + experts * (rows - 1)) / rows;
    weft_tensor order = weft_argsort(picks, 0, false);
    weft_tensor bounds =
        weft_search_sorted(weft_gather(picks, 0, order), weft_arange(graph, experts + 1), false);
    weft_tensor starts = wf_slice(bounds, 0, 0, experts), ends = wf_slice(bounds, 0, 1, experts);
    weft_tensor needed = weft_div(weft_add_scalar(weft_sub(ends, starts), (double)rows - 1),
                                  weft_full_like(ends, (double)rows));
    weft_tensor block_ends = weft_cumulative_sum(needed, 0, NULL);
    routing->choices = weft_search_sorted(block_ends, weft_arange(graph, blocks), true);

    /* How far each expert's rows lie behind its sorted picks. A block with none ends at 0. */
    weft_tensor shifts =
        weft_sub(weft_mul_scalar(weft_sub(block_ends, needed), (double)rows), starts);
    weft_tensor own = weft_reshape(routing->choices, WEFT_SHAPE(blocks, 1));
    weft_tensor all_rows =
        weft_reshape(weft_arange(graph, blocks * rows), WEFT_SHAPE(blocks, rows));
    weft_tensor sorted = weft_sub(all_rows, weft_gather(shifts, 0, own));
    weft_tensor is_padding = weft_greater_equal(sorted, weft_gather(ends, 0, own));
    routing->places = wf_fill(weft_gather(order, 0, sorted), is_padding, -1);
}

wf_routing wf_route(const weft_lm_config *config, weft_tensor logits) {
    wf_routing routing = {weft_softmax(logits, 1)};
    routing.weights = weft_top_k(routing.chances, 1, config->active_experts, &routing.picks);
    if (config->normalize_routing)
        routing.weights = weft_div(routing.weights, weft_sum(routing.weights, WEFT_AXES(1), true));
    int64_t rows = choose_block_rows(routing.picks->count, config->experts);
    if (rows > 1)
        sort_into_blocks(&routing, config->experts, rows);
    else
        routing.choices = wf_flatten(routing.picks);
    return routing;
}

/* The token of each row. That of padding is -1, which reads zeros and adds to nothing. */
static weft_tensor tokens_of(const wf_routing *routing) {
    double active = (double)weft_dim(routing->picks, 1);
    return weft_floor_div(routing->places, weft_full_like(routing->places, active));
}

weft_tensor wf_dispatch(const wf_routing *routing, weft_tensor x) {
    if (routing->places)
        return weft_gather(x, 0, tokens_of(routing));
    int64_t tokens = weft_dim(x, 0), width = weft_dim(x, 1), active = weft_dim(routing->picks, 1);
    weft_tensor copies = weft_broadcast(weft_reshape(x, WEFT_SHAPE(tokens, 1, width)),
                                        WEFT_SHAPE(tokens, active, width));
    return weft_reshape(copies, WEFT_SHAPE(tokens * active, 1, width));
}

weft_tensor wf_collect(const wf_routing *routing, weft_tensor results) {
    int64_t tokens = weft_dim(routing->picks, 0), width = weft_dim(results, -1);
    weft_tensor rows = weft_reshape(results, WEFT_SHAPE(-1, width));
    weft_tensor weights = weft_reshape(routing->weights, WEFT_SHAPE(-1, 1));
    if (!routing->places)
        return weft_sum(weft_reshape(weft_mul(rows, weights), WEFT_SHAPE(tokens, -1, width)),
                        WEFT_AXES(1), false);
    rows = weft_mul(rows, weft_gather(weights, 0, wf_flatten(routing->places)));
    return weft_segment_sum(rows, wf_flatten(tokens_of(routing)), tokens);
}

/* ---- Load balancing ---- */

wf_expert_load wf_begin_load(const weft_lm_config *config, weft_tensor targets) {
    weft_tensor targets_left = weft_cumulative_sum(weft_cast(wf_above(targets, -1), WEFT_I32), 1,
                                                   &(weft_scan_options){.reverse = true});
    weft_tensor zeros = weft_full(targets->graph, WEFT_F32, WEFT_SHAPE(config->experts), 0);
    return (wf_expert_load){wf_flatten(weft_cast(wf_above(targets_left, 0), WEFT_F32)), zeros,
                            zeros};
}

void wf_add_load(wf_expert_load *load, const wf_routing *routing) {
    weft_tensor counted = weft_reshape(load->counted, WEFT_SHAPE(-1, 1));
    weft_tensor chances = weft_sum(weft_mul(routing->chances, counted), WEFT_AXES(0), false);
    weft_tensor picks = weft_bincount(
        routing->picks, weft_broadcast(counted, routing->picks->shape), load->picks->count);
    load->chances = weft_add(load->chances, chances);
    load->picks = weft_add(load->picks, picks);
    load->layers++;
}

weft_tensor wf_balance_loss(const wf_expert_load *load) {
    weft_tensor tokens =
        weft_mul_scalar(weft_sum(load->counted, WEFT_ALL_AXES, false), load->layers);
    tokens = weft_maximum(tokens, weft_full_like(tokens, 1));
    weft_tensor products = weft_mul(weft_div(load->picks, tokens), weft_div(load->chances, tokens));
    return weft_mul_scalar(weft_sum(products, WEFT_ALL_AXES, false), (double)load->picks->count);
}
