/* The backward pass of attention. It works out the weights again from the normalizers, for a strip
 * of queries and a block of keys at a time, and adds their part to all three gradients. Each
 * gradient gets its parts in order, whichever task adds them. */
#include "cpu/math/flash.h"

typedef struct scratch {
    wf_key_block packed_keys, packed_values, keys;
    float queries[WF_FLASH_STRIP * WF_WIDEST_CPU_HEAD];
    float upstream[WF_FLASH_STRIP * WF_WIDEST_CPU_HEAD];
    wf_score_strip weights, slopes; /* a slope is the gradient of a score */
} scratch;

_Static_assert(sizeof(scratch) <= WF_MATH_SCRATCH, "a task must fit its thread's scratch");

typedef struct job {
    wf_pool *pool;
    const wf_attention *attention;
    wf_attention_gradient gradient;
    int64_t queries, keys; /* of a task; one of them is all that there are */
} job;

typedef struct task {
    const wf_attention *attention;
    const wf_attention_gradient *gradient;
    scratch *own;
    int64_t batch;
    int thread;
} task;

/* Turns a query's scores into weights, and the gradients of those into slopes. */
static void find_slopes(const task *t, int64_t query, wf_key_range keys, float *weights,
                        float *slopes) {
    const wf_attention *a = t->attention;
    int64_t row = t->batch * a->queries + query, count = keys.end - keys.begin;
    float peak = t->gradient->normalizers[2 * row], log_sum = t->gradient->normalizers[2 * row + 1];
    float mean = t->gradient->means[row], factors[WF_FLASH_KEYS_AT_ONCE];
    wf_hide_scores(&a->mask, t->batch, query, wf_keys_seen(a, query), keys, weights, t->thread);
    const bool drops = a->dropout.read;
    if (drops)
        a->dropout.read(a->dropout.argument, t->batch, query, keys.begin, count, factors,
                        t->thread);
    for (int64_t j = 0; j < count; j += WF_LANES) {
        wf_floats weight = wf_exp_floats(wf_load_floats(weights + j) - peak - log_sum);
        wf_floats factor = drops ? wf_load_first(factors + j, count - j) : wf_splat(1);
        wf_store_floats(slopes + j, weight * (wf_load_floats(slopes + j) * factor - mean));
        wf_store_floats(weights + j, weight * factor);
    }
}

static void add_strip(const task *t, int64_t first, int64_t rows, wf_key_range keys,
                      wf_strided scaled_keys) {
    const wf_attention *a = t->attention;
    const wf_attention_gradient *g = t->gradient;
    scratch *own = t->own;
    int64_t count = keys.end - keys.begin, key_row = t->batch * a->keys + keys.begin;
    wf_read_queries(&a->query, (wf_rectangle){t->batch, first, rows, 0, a->key_width}, a->scale,
                    own->queries);
    wf_strided queries = {own->queries, wf_padded(a->key_width), 1};
    wf_strided upstream = wf_rows_of(
        &g->upstream, (wf_rectangle){t->batch, first, rows, 0, a->value_width}, own->upstream);

    wf_dot_packed(queries, rows, a->key_width, own->packed_keys, count, own->weights);
    wf_dot_packed(upstream, rows, a->value_width, own->packed_values, count, own->slopes);
    for (int64_t i = 0; i < rows; i++)
        find_slopes(t, first + i, keys, own->weights + i * WF_SCORE_STRIDE,
                    own->slopes + i * WF_SCORE_STRIDE);

    wf_strided weights = {own->weights, WF_SCORE_STRIDE, 1};
    wf_strided slopes = {own->slopes, WF_SCORE_STRIDE, 1};
    if (g->of_query)
        wf_add_product(slopes, scaled_keys, rows, count, a->key_width,
                       g->of_query + (t->batch * a->queries + first) * a->key_width, a->key_width);
    if (g->of_key)
        wf_add_product(wf_transposed(slopes), queries, count, rows, a->key_width,
                       g->of_key + key_row * a->key_width, a->key_width);
    if (g->of_value)
        wf_add_product(wf_transposed(weights), upstream, count, rows, a->value_width,
                       g->of_value + key_row * a->value_width, a->value_width);
}

static void add_key_block(const task *t, wf_key_range keys, int64_t first_query,
                          int64_t end_query) {
    const wf_attention *a = t->attention;
    wf_rectangle part = {t->batch, keys.begin, keys.end - keys.begin, 0, a->key_width};
    wf_pack_transposed(&a->key, part, t->own->packed_keys);
    if (t->gradient->of_query)
        wf_read_queries(&a->key, part, a->scale, t->own->keys);
    part.columns = a->value_width;
    wf_pack_transposed(&a->value, part, t->own->packed_values);
    for (int64_t first = first_query; first < end_query; first += WF_FLASH_STRIP) {
        int64_t rows = wf_min(end_query - first, WF_FLASH_STRIP);
        int64_t end = wf_min(wf_keys_seen(a, first + rows - 1).end, keys.end);
        if (end > keys.begin)
            add_strip(t, first, rows, (wf_key_range){keys.begin, end},
                      (wf_strided){t->own->keys, wf_padded(a->key_width), 1});
    }
}

static void clear_rows(float *matrix, int64_t first, int64_t count, int64_t width) {
    if (matrix)
        memset(matrix + first * width, 0, (size_t)(count * width) * sizeof(float));
}

static void differentiate(void *argument, int64_t index, int thread) {
    const job *all = argument;
    const wf_attention *a = all->attention;
    const wf_attention_gradient *g = &all->gradient;
    task t = {a, g, wf_pool_scratch(all->pool, thread), index % a->batch, thread};
    int64_t share = index / a->batch;
    int64_t query = all->queries < a->queries ? share * all->queries : 0;
    int64_t key = all->keys < a->keys ? share * all->keys : 0;
    int64_t end_query = wf_min(query + all->queries, a->queries);
    int64_t end_key = wf_min(key + all->keys, a->keys);

    clear_rows(g->of_query, t.batch * a->queries + query, end_query - query, a->key_width);
    clear_rows(g->of_key, t.batch * a->keys + key, end_key - key, a->key_width);
    clear_rows(g->of_value, t.batch * a->keys + key, end_key - key, a->value_width);
    for (; key < end_key; key += WF_FLASH_KEYS_AT_ONCE)
        add_key_block(&t, (wf_key_range){key, wf_min(key + WF_FLASH_KEYS_AT_ONCE, end_key)}, query,
                      end_query);
}

void WF_VARIANT(wf_cpu_attend_backward)(wf_pool *pool, const wf_attention *a,
                                        const wf_attention_gradient *gradient) {
    job whole = {pool, a, *gradient, a->queries, a->keys};
    if (2 * a->batch > wf_pool_threads(pool)) {
        wf_pool_run(pool, differentiate, &whole, a->batch);
        return;
    }
    /* With too few matrices for the threads, it pays to find the weights twice. */
    job by_queries = whole, by_keys = whole;
    by_queries.queries = WF_FLASH_QUERIES_AT_ONCE;
    by_queries.gradient.of_key = by_queries.gradient.of_value = NULL;
    by_keys.keys = WF_FLASH_KEYS_AT_ONCE;
    by_keys.gradient.of_query = NULL;
    if (gradient->of_query)
        wf_pool_run(pool, differentiate, &by_queries,
                    a->batch * wf_ceil_div(a->queries, by_queries.queries));
    if (gradient->of_key || gradient->of_value)
        wf_pool_run(pool, differentiate, &by_keys, a->batch * wf_ceil_div(a->keys, by_keys.keys));
}
