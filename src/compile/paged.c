/* Attention over a paged KV cache.
 *
 * Decoding waits for launches more than for memory, so on a GPU one kernel norms, turns, writes and
 * attends. Otherwise ordinary ops do the first three, and attention then reads all its keys from
 * the pool: by a flash kernel for a long chunk, and a row at a time for the rest. */
#include "kernels/attention/paged.h"

#include <math.h>

#include "compile/patterns.h"
#include "cpu/math/math.h"
#include "graph/ops/compose.h"

enum {
    BINDINGS_WITH_NORMS = WF_PAGED_KEY_NORM + 2 /* the inputs and the result */
};

/* ---- In other ops ---- */

/* (a, b) becomes (a, b) cos + (-b, a) sin. */
static weft_tensor turned(weft_tensor heads, weft_tensor turns) {
    if (!turns)
        return heads;
    int64_t rows = weft_dim(heads, 0), pairs = weft_dim(turns, 2);
    int64_t rest = weft_dim(heads, 2) - 2 * pairs;
    weft_tensor both =
        weft_reshape(wf_slice(heads, 2, 0, 2 * pairs), WEFT_SHAPE(rows, -1, 2, pairs));
    turns = weft_reshape(turns, WEFT_SHAPE(rows, 1, 2, pairs));
    weft_tensor across = weft_mul(weft_flip(both, 2), wf_slice(turns, 2, 1, 1));
    weft_tensor is_first = wf_is(wf_axis_index(heads->graph, both->shape, 2), 0);
    weft_tensor front = weft_add(weft_mul(both, wf_slice(turns, 2, 0, 1)),
                                 weft_where(is_first, weft_neg(across), across));
    const weft_tensor parts[] = {weft_reshape(front, WEFT_SHAPE(rows, -1, 2 * pairs)),
                                 wf_slice(heads, 2, 2 * pairs, rest)};
    return rest > 0 ? weft_concat(parts, 2, 2) : parts[0];
}

/* The slots of `positions` [sequences, n], each in its own sequence. Those that are not `wanted`
 * lie past the pool, where a write is dropped and a gather gives zeros. */
static weft_tensor slots_at(const wf_node *node, weft_tensor positions, weft_tensor wanted) {
    weft_tensor size = weft_full_like(positions, WF_PAGE_SLOTS);
    weft_tensor pages =
        weft_gather_elements(node->inputs[WF_PAGED_TABLES], 1, weft_div(positions, size));
    return wf_fill(weft_add(weft_mul(pages, size), weft_fmod(positions, size)),
                   weft_logical_not(wanted), (double)weft_dim(node->inputs[WF_PAGED_POOL], 0));
}

/* [sequences, the rows of each] */
static weft_tensor positions_of(const wf_node *node) {
    return weft_reshape(node->inputs[WF_PAGED_POSITIONS],
                        WEFT_SHAPE(weft_dim(node->inputs[WF_PAGED_TABLES], 0), -1));
}

static weft_tensor write_by_rows(const wf_node *node) {
    const weft_tensor *in = node->inputs;
    weft_tensor positions = positions_of(node);
    const weft_tensor halves[] = {turned(in[WF_PAGED_KEY], in[WF_PAGED_TURNS]), in[WF_PAGED_VALUE]};
    weft_tensor rows = weft_reshape(weft_concat(halves, 2, 1), WEFT_SHAPE(positions->count, -1));
    weft_tensor slots = wf_flatten(slots_at(node, positions, wf_above(positions, -1)));
    return wf_add(rows->graph,
                  &(wf_node){.op = WF_ASSIGN_ROWS, .inputs = {in[WF_PAGED_POOL], rows, slots}});
}

/* Whether rows from `first` to `last` see each of `keys`. */
static weft_tensor in_sight(const wf_node *node, weft_tensor keys, weft_tensor first,
                            weft_tensor last) {
    const wf_paged_options *options = node->attributes.paged;
    weft_tensor earlier = weft_less_equal(keys, last);
    if (options->window == 0)
        return earlier;
    return weft_logical_and(earlier, wf_below(weft_sub(first, keys), (double)options->window));
}

/* [sequences, positions, 2 * key heads, head width], with zeros where no row looks. */
static weft_tensor gather_texts(const wf_node *node, weft_tensor keys) {
    weft_tensor positions = positions_of(node);
    weft_tensor seen =
        in_sight(node, keys, wf_slice(positions, 1, 0, 1), weft_max(positions, WEFT_AXES(1), true));
    weft_tensor slots = slots_at(node, weft_broadcast(keys, seen->shape), seen);
    return weft_reshape(
        weft_gather(node->inputs[WF_PAGED_POOL], 0, slots),
        WEFT_SHAPE(weft_dim(seen, 0), keys->count, -1, weft_dim(node->inputs[WF_PAGED_QUERY], 2)));
}

/* WF_PAGED_ATTENTION as a gather, two products and a softmax, over the tables' whole length. */
static weft_tensor attend_by_products(const wf_node *node) {
    const wf_paged_options *options = node->attributes.paged;
    weft_tensor query = node->inputs[WF_PAGED_QUERY], tables = node->inputs[WF_PAGED_TABLES];
    int64_t sequences = weft_dim(tables, 0), rows = weft_dim(query, 0) / sequences;
    weft_tensor keys = weft_arange(query->graph, weft_dim(tables, 1) * WF_PAGE_SLOTS);
    weft_tensor texts = weft_transpose(gather_texts(node, keys), 1, 2);
    int64_t key_heads = weft_dim(texts, 1) / 2, width = weft_dim(texts, 3);

    weft_tensor grouped = weft_transpose(
        weft_reshape(query, WEFT_SHAPE(sequences, rows, key_heads, -1, width)), 1, 2);
    weft_tensor scores =
        weft_matmul(weft_reshape(grouped, WEFT_SHAPE(sequences, key_heads, -1, width)),
                    weft_transpose(wf_slice(texts, 1, 0, key_heads), 2, 3));
    scores = weft_reshape(wf_soft_cap(weft_mul_scalar(scores, options->scale), options->cap),
                          WEFT_SHAPE(sequences, key_heads, rows, -1, keys->count));
    weft_tensor own = weft_reshape(positions_of(node), WEFT_SHAPE(sequences, 1, rows, 1, 1));
    weft_tensor visible = in_sight(node, keys, own, own);
    weft_tensor weights = weft_softmax(wf_fill(scores, weft_logical_not(visible), -INFINITY), -1);
    weights = wf_fill(weights, wf_below(own, 0), 0);
    weft_tensor mixed =
        weft_matmul(weft_reshape(weights, WEFT_SHAPE(sequences, key_heads, -1, keys->count)),
                    wf_slice(texts, 1, key_heads, key_heads));
    return weft_reshape(weft_transpose(weft_reshape(mixed, grouped->shape), 1, 2), query->shape);
}

/* ---- In kernels ---- */

static weft_tensor joined(weft_tensor parts, weft_shape shape) {
    if (parts->op == WF_FAILED || wf_shape_equal(&parts->shape, &shape))
        return parts;
    return wf_add(
        parts->graph,
        &(wf_node){.op = WF_JOIN_ATTENTION, .dtype = WEFT_F32, .shape = shape, .inputs = {parts}});
}

static weft_tensor attend(const wf_target *target, wf_node *node) {
    weft_tensor query = node->inputs[WF_PAGED_QUERY];
    if (target->is_host)
        return weft_dim(query, 2) <= WF_WIDEST_CPU_HEAD ? wf_add(query->graph, node)
                                                        : attend_by_products(node);
    if (wf_suits_paged_flash(target, node)) {
        node->op = WF_PAGED_FLASH;
        node->inputs[WF_PAGED_LAST_POSITION] =
            weft_max(node->inputs[WF_PAGED_POSITIONS], WEFT_ALL_AXES, true);
        return wf_add(query->graph, node);
    }
    if (!wf_suits_decoding(node))
        return attend_by_products(node);
    node->attributes.parts = wf_decoding_parts(target, node);
    return joined(wf_add(query->graph, node), query->shape);
}

/* If `heads` are an RMSNorm of each head times a weight, gives that norm and sets the weight. */
static const wf_node *norm_behind(const wf_node *heads, weft_tensor *weight) {
    const wf_node *product = wf_bare(heads);
    if (product->op != WF_MUL || product->inputs[1]->op != WF_BROADCAST)
        return NULL;
    const wf_node *norm = wf_bare(product->inputs[0]);
    int64_t width = heads->shape.dims[2];
    *weight = product->inputs[1]->inputs[0];
    bool suits = norm->op == WF_STANDARDIZE && norm->attributes.centring == WF_ABOUT_ZERO &&
                 norm->shape.dims[1] == width && weft_dim(*weight, -1) == width &&
                 (*weight)->count == width;
    return suits ? norm : NULL;
}

static void absorb_norms(wf_node *node) {
    weft_tensor *in = node->inputs, query_weight, key_weight;
    const wf_node *of_query = norm_behind(in[WF_PAGED_QUERY], &query_weight);
    const wf_node *of_key = norm_behind(in[WF_PAGED_KEY], &key_weight);
    if (!of_query || !of_key || of_query->attributes.value != of_key->attributes.value)
        return;
    node->attributes.value = of_query->attributes.value;
    in[WF_PAGED_QUERY] = weft_reshape(of_query->inputs[0], in[WF_PAGED_QUERY]->shape);
    in[WF_PAGED_KEY] = weft_reshape(of_key->inputs[0], in[WF_PAGED_KEY]->shape);
    in[WF_PAGED_QUERY_NORM] = query_weight;
    in[WF_PAGED_KEY_NORM] = key_weight;
}

static bool suits_one_kernel(const wf_node *node) {
    const weft_tensor *in = node->inputs;
    return wf_suits_decoding(node) && !wf_is_quantized(wf_storage_of(in[WF_PAGED_POOL])->storage) &&
           weft_dim(in[WF_PAGED_TABLES], 0) == in[WF_PAGED_POSITIONS]->count &&
           (!in[WF_PAGED_TURNS] || weft_dim(in[WF_PAGED_TURNS], 2) % WF_VECTOR == 0);
}

static void decode(const wf_target *target, wf_node *node, weft_tensor *results) {
    weft_tensor *in = node->inputs;
    weft_graph *graph = in[WF_PAGED_POOL]->graph;
    weft_shape shape = in[WF_PAGED_QUERY]->shape;
    node->op = WF_DECODE_ATTENTION;
    node->attributes.parts = wf_decoding_parts(target, node);
    if (in[WF_PAGED_TURNS])
        node->attributes.length = weft_dim(in[WF_PAGED_TURNS], 2);
    else
        in[WF_PAGED_TURNS] = weft_scalar(graph, 0);
    if (target->max_storage_buffers >= BINDINGS_WITH_NORMS)
        absorb_norms(node);
    results[0] = wf_add(graph, node);
    results[1] = joined(wf_result(results[0], 1), shape);
}

static void expand_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const wf_target *target = rewriter->context;
    const weft_tensor *in = node->inputs;
    if (node->op != WF_CACHED_ATTENTION) {
        wf_keep(rewriter, node, results);
    } else if (!target->is_host && suits_one_kernel(node)) {
        decode(target, node, results);
    } else {
        results[0] = results[1] = write_by_rows(node);
        wf_node attention = {.op = WF_PAGED_ATTENTION,
                             .inputs = {results[0], in[WF_PAGED_POSITIONS], in[WF_PAGED_TABLES],
                                        turned(in[WF_PAGED_QUERY], in[WF_PAGED_TURNS])},
                             .attributes = node->attributes};
        if (rewriter->graph->status == WEFT_OK)
            results[1] = attend(target, &attention);
    }
}

weft_graph *wf_expand_cached_attention(const weft_graph *graph, const wf_target *target) {
    wf_target copy = *target;
    return wf_rewrite(graph, expand_node, &copy, NULL);
}
