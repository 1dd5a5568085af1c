/* Random numbers. */
#include "graph/ops/compose.h"

static weft_tensor add_random(weft_graph *graph, weft_shape shape, wf_distribution distribution,
                              double rate) {
    WF_GOOD_GRAPH(graph);
    if (!graph->random_key)
        graph->random_key = weft_input(graph, WF_RANDOM_KEY, WEFT_I32, WEFT_SHAPE(2));
    wf_attributes attributes = {
        .start = graph->random_streams++, .distribution = distribution, .value = rate};
    return wf_add(graph, &(wf_node){.op = WF_RANDOM,
                                    .shape = shape,
                                    .inputs = {graph->random_key},
                                    .attributes = attributes});
}

weft_tensor weft_random_uniform(weft_graph *graph, weft_shape shape) {
    return add_random(graph, shape, WF_RANDOM_UNIFORM, 0);
}

/* Box and Muller's transform. */
weft_tensor weft_random_normal(weft_graph *graph, weft_shape shape) {
    WF_GOOD_GRAPH(graph);
    weft_tensor tail = wf_one_minus(weft_random_uniform(graph, shape));
    weft_tensor radius = weft_sqrt(weft_mul_scalar(weft_log(tail), -2));
    weft_tensor angle = weft_mul_scalar(weft_random_uniform(graph, shape), 2 * WF_PI);
    return wf_blame("random_normal", weft_mul(radius, weft_cos(angle)));
}

weft_tensor weft_random_categorical(weft_tensor logits, int64_t count) {
    WF_OPERAND("random_categorical", logits, WF_FLOATS);
    WF_CHECK(logits, wf_check_count(logits->graph, "random_categorical", "count", count));
    int last = logits->shape.rank - 1;
    if (last < 0 || logits->shape.dims[last] == 0)
        return wf_mistake(logits->graph, WEFT_ERROR_SHAPE,
                          "random_categorical: logits %s have no classes",
                          wf_shape_text(&logits->shape).text);
    weft_shape shape = logits->shape;
    shape.dims[last] = count;
    weft_tensor chances = weft_softmax(logits, last);
    /* Sums in blocks round apart. The running maximum keeps them rising, and level at a chance of
     * 0. */
    weft_tensor sums = wf_fill(weft_cumulative_sum(chances, last, NULL), wf_is(chances, 0), 0);
    sums = wf_scan(sums, last, WF_COMBINE_MAX, (weft_scan_options){0});
    weft_tensor total = wf_slice(sums, last, weft_dim(sums, last) - 1, 1);
    weft_tensor draws = weft_mul(weft_random_uniform(logits->graph, shape), total);
    return wf_blame("random_categorical", weft_search_sorted(sums, draws, true));
}

weft_tensor wf_dropout_factors(weft_graph *graph, const char *op, weft_shape shape, double rate) {
    if (!(rate >= 0 && rate <= 1))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: the dropout rate %g is not from 0 to 1",
                          op, rate);
    if (rate == 0 || rate == 1)
        return weft_full(graph, WEFT_F32, shape, 1 - rate);
    return add_random(graph, shape, WF_RANDOM_DROPOUT, rate);
}

weft_tensor weft_dropout(weft_tensor x, double rate) {
    WF_OPERANDS("dropout", x);
    if (!wf_check_dtype("dropout", "x", x, WEFT_F32))
        return &x->graph->failed;
    return weft_mul(x, wf_dropout_factors(x->graph, "dropout", x->shape, rate));
}
