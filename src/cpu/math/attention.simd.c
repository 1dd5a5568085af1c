/* The forward pass of attention, over matrices and over a paged KV cache. */
#include <math.h>

#include "cpu/math/flash.h"

typedef struct job {
    wf_pool *pool;
    const wf_attention *attention;
    float *result, *normalizers;
    int64_t shares; /* of one matrix's queries */
} job;

static void attend(void *argument, int64_t index, int thread) {
    const job *all = argument;
    const wf_attention *a = all->attention;
    /* Later causal queries see more keys, so they start first. */
    int64_t batch = index / all->shares;
    int64_t first = (all->shares - 1 - index % all->shares) * WF_FLASH_QUERIES_AT_ONCE;
    int64_t count = wf_min(a->queries - first, WF_FLASH_QUERIES_AT_ONCE);
    wf_flash_state *state = wf_flash_begin(
        all->pool, &(wf_flash_task){batch, first, count, a->key_width, a->value_width, a->mask,
                                    a->dropout, .thread = thread});
    wf_read_queries(&a->query, (wf_rectangle){batch, first, count, 0, a->key_width}, a->scale,
                    state->queries);
    for (int64_t i = 0; i < count; i++)
        state->seen[i] = wf_keys_seen(a, first + i);

    for (int64_t key = 0, end = wf_keys_seen(a, first + count - 1).end; key < end;
         key += WF_FLASH_KEYS_AT_ONCE)
        wf_flash_add_keys(state, (wf_key_range){key, wf_min(key + WF_FLASH_KEYS_AT_ONCE, end)},
                          &a->key, &a->value, key);

    for (int64_t i = 0, row = batch * a->queries + first; i < count; i++, row++) {
        wf_flash_result(state, i, all->result + row * a->value_width);
        if (all->normalizers) {
            all->normalizers[2 * row] = state->peaks[i];
            all->normalizers[2 * row + 1] = state->totals[i] == 0 ? 0 : logf(state->totals[i]);
        }
    }
}

void WF_VARIANT(wf_cpu_attend)(wf_pool *pool, const wf_attention *attention, float *result,
                               float *normalizers) {
    job all = {pool, attention, result, normalizers,
               wf_ceil_div(attention->queries, WF_FLASH_QUERIES_AT_ONCE)};
    wf_pool_run(pool, attend, &all, attention->batch * all.shares);
}

/* ---- A paged cache ---- */

/* A task takes queries that share a table and a key head. They are counted row by row, and within
 * a row by their place in the group of heads. */
typedef struct paged_job {
    wf_pool *pool;
    const wf_paged_attention *attention;
    float *result;
    int64_t group;           /* heads for each key head */
    int64_t queries, shares; /* of a table and a key head */
    int64_t at_once;
} paged_job;

static wf_key_range seen_from(const wf_paged_attention *a, int64_t position) {
    int64_t window = a->options.window;
    return (wf_key_range){window > 0 ? wf_max(position + 1 - window, 0) : 0,
                          wf_min(wf_max(position + 1, 0), a->entries * WF_PAGE_SLOTS)};
}

static void add_pages(wf_flash_state *state, const wf_paged_attention *a, const int32_t *table,
                      int64_t key_head, wf_key_range keys) {
    wf_matrices key = {a->cache, a->storage, 2 * a->key_heads * a->width, 1}, value = key;
    key.batch.offset = key_head * a->width;
    value.batch.offset = (a->key_heads + key_head) * a->width;
    for (int64_t at = keys.begin, end; at < keys.end; at = end) {
        int64_t page = table[at / WF_PAGE_SLOTS];
        end = wf_min(wf_round_up(at + 1, WF_PAGE_SLOTS), keys.end);
        if (page >= 0 && page < a->pages)
            wf_flash_add_keys(state, (wf_key_range){at, end}, &key, &value,
                              page * WF_PAGE_SLOTS + at % WF_PAGE_SLOTS);
    }
}

static void attend_paged(void *argument, int64_t index, int thread) {
    const paged_job *all = argument;
    const wf_paged_attention *a = all->attention;
    int64_t key_head = index / all->shares % a->key_heads,
            table = index / all->shares / a->key_heads;
    int64_t first = (all->shares - 1 - index % all->shares) * all->at_once;
    int64_t count = wf_min(all->queries - first, all->at_once);
    wf_flash_state *state = wf_flash_begin(all->pool, &(wf_flash_task){.queries = count,
                                                                       .key_width = a->width,
                                                                       .value_width = a->width,
                                                                       .cap = (float)a->options.cap,
                                                                       .thread = thread});

    const wf_matrices query = {a->query, WEFT_STORAGE_PLAIN, a->width, 1};
    int64_t places[WF_FLASH_QUERIES_AT_ONCE];
    wf_key_range keys = {INT64_MAX, 0};
    for (int64_t i = 0; i < count; i++) {
        int64_t row = table + (first + i) / all->group;
        places[i] = row * a->heads + key_head * all->group + (first + i) % all->group;
        wf_read_queries(&query, (wf_rectangle){0, places[i], 1, 0, a->width},
                        (float)a->options.scale, state->queries + i * wf_padded(a->width));
        wf_key_range seen = state->seen[i] = seen_from(a, a->positions[row]);
        if (seen.begin < seen.end)
            keys = (wf_key_range){wf_min(keys.begin, seen.begin), wf_max(keys.end, seen.end)};
    }
    add_pages(state, a, a->tables + table * a->entries, key_head, keys);
    for (int64_t i = 0; i < count; i++)
        wf_flash_result(state, i, all->result + places[i] * a->width);
}

void WF_VARIANT(wf_cpu_attend_paged)(wf_pool *pool, const wf_paged_attention *a, float *result) {
    paged_job all = {pool, a, result, a->heads / a->key_heads, .at_once = WF_FLASH_QUERIES_AT_ONCE};
    int64_t tables = a->is_chunk ? 1 : a->rows;
    all.queries = a->rows / tables * all.group;
    /* One row's heads see the same keys, so it changes no result to give each its own task. */
    if (all.queries == all.group && tables * a->key_heads < wf_pool_threads(pool))
        all.at_once = 1;
    all.shares = wf_ceil_div(all.queries, all.at_once);
    wf_pool_run(pool, attend_paged, &all, tables * a->key_heads * all.shares);
}
