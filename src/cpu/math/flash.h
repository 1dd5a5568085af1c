/* Flash attention: the scores of a strip of queries and a block of keys never leave the cache.
 *
 * Every kernel finds a score in the same way, as the sum over the features, in order, of the scaled
 * query times the key. So the backward pass meets the very scores that the forward pass met. */
#ifndef WF_CPU_MATH_FLASH_H
#define WF_CPU_MATH_FLASH_H

#include "cpu/math/parts.h"

#define wf_read_queries WF_VARIANT(wf_read_queries)
#define wf_rows_of WF_VARIANT(wf_rows_of)
#define wf_pack_transposed WF_VARIANT(wf_pack_transposed)
#define wf_dot_packed WF_VARIANT(wf_dot_packed)
#define wf_add_product WF_VARIANT(wf_add_product)
#define wf_hide_scores WF_VARIANT(wf_hide_scores)
#define wf_flash_begin WF_VARIANT(wf_flash_begin)
#define wf_flash_add_keys WF_VARIANT(wf_flash_add_keys)
#define wf_flash_result WF_VARIANT(wf_flash_result)

enum {
    WF_FLASH_QUERIES_AT_ONCE = 192, /* of a task */
    WF_FLASH_KEYS_AT_ONCE = 128,
    WF_FLASH_STRIP = 48,
    WF_SCORE_STRIDE = WF_FLASH_KEYS_AT_ONCE + WF_LINE
};

typedef float wf_key_block[WF_FLASH_KEYS_AT_ONCE * WF_WIDEST_CPU_HEAD];
typedef float wf_score_strip[WF_FLASH_STRIP * WF_SCORE_STRIDE];

/* Keys from `begin` up to `end`. */
typedef struct wf_key_range {
    int64_t begin, end;
} wf_key_range;

static inline int64_t wf_padded(int64_t width) {
    return wf_round_up(width, WF_LANES);
}

static inline wf_key_range wf_keys_seen(const wf_attention *attention, int64_t query) {
    int64_t later_queries = attention->causal ? attention->queries - 1 - query : 0;
    return (wf_key_range){0, wf_max(attention->keys - later_queries, 0)};
}

/* ---- Steps of both passes. A `part` has all the columns of its matrix. ---- */

/* Gives padded rows, times the scale. */
void wf_read_queries(const wf_matrices *x, wf_rectangle part, float scale, float *to);

/* Rows that are whole vectors: in place if they are so there, or else copied to `room`. */
wf_strided wf_rows_of(const wf_matrices *x, wf_rectangle part, float *room);

/* Packs the part's transpose into panels. */
void wf_pack_transposed(const wf_matrices *x, wf_rectangle part, float *panels);

/* The dot products of each row with the first `count` of those that were packed. */
void wf_dot_packed(wf_strided x, int64_t rows, int64_t width, const float *panels, int64_t count,
                   wf_score_strip to);

/* Adds a [rows, depth] times b [depth, width] to c. */
void wf_add_product(wf_strided a, wf_strided b, int64_t rows, int64_t depth, int64_t width,
                    float *c, int64_t c_stride);

/* Sets a query's scores for `keys` to -infinity where the mask or `seen` hides them, and up to the
 * end of the last vector. An additive mask is added. */
void wf_hide_scores(const wf_pair_values *mask, int64_t batch, int64_t query, wf_key_range seen,
                    wf_key_range keys, float *scores, int thread);

/* ---- The forward pass of some queries, which lives in a thread's scratch ---- */

typedef struct wf_flash_task {
    int64_t batch, first_query, queries, key_width, value_width;
    wf_pair_values mask, dropout;
    float cap;
    int thread;
} wf_flash_task;

typedef struct wf_flash_state {
    float queries[WF_FLASH_QUERIES_AT_ONCE * WF_WIDEST_CPU_HEAD]; /* from wf_read_queries */
    wf_key_range seen[WF_FLASH_QUERIES_AT_ONCE];
    /* The sums of exp(score - peak), and of that times the values, over the keys so far. */
    float peaks[WF_FLASH_QUERIES_AT_ONCE], totals[WF_FLASH_QUERIES_AT_ONCE];
    float sums[WF_FLASH_QUERIES_AT_ONCE * WF_WIDEST_CPU_HEAD];
    wf_key_block keys, values;
    wf_score_strip scores;
    wf_flash_task task;
} wf_flash_state;

/* The caller then fills in `queries` and `seen`. */
wf_flash_state *wf_flash_begin(wf_pool *pool, const wf_flash_task *task);

/* Takes in at most WF_FLASH_KEYS_AT_ONCE keys, which are the matrices' rows from `row` on. */
void wf_flash_add_keys(wf_flash_state *state, wf_key_range keys, const wf_matrices *key,
                       const wf_matrices *value, int64_t row);

void wf_flash_result(const wf_flash_state *state, int64_t query, float *result);

#endif
