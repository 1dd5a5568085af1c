#include <math.h>

#include "trial.h"

static double element(const wf_matrices *x, int64_t batch, int64_t row, int64_t column) {
    return ((const float *)x->data)[place_in(x, batch, row, column)];
}

/* Turns scores into weights, which are all 0 if no score is above -infinity. */
static void softmax(double *scores, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += scores[i] = exp(scores[i]);
    for (int64_t i = 0; i < count && total > 0; i++)
        scores[i] /= total;
}

/* ---- Over matrices ---- */

typedef struct problem {
    wf_attention attention;
    wf_attention_gradient gradient;
    int64_t starts[5]; /* of the result, the three gradients, and the end */
} problem;

static void read_mask(void *argument, int64_t batch, int64_t query, int64_t key, int64_t count,
                      float *values, int thread) {
    (void)argument, (void)thread;
    for (int64_t i = 0; i < count; i++)
        values[i] = query % 5 != 2 && (batch + query + key + i) % 3 != 0 ? 1 : 0;
}

static void read_dropout(void *argument, int64_t batch, int64_t query, int64_t key, int64_t count,
                         float *values, int thread) {
    (void)argument, (void)thread;
    for (int64_t i = 0; i < count; i++)
        values[i] = (batch + 2 * query + 3 * (key + i)) % 7 < 2 ? 0 : 1.4f;
}

static double pair_value(const wf_pair_values *pairs, int64_t batch, int64_t query, int64_t key) {
    float value = 1;
    if (pairs->read)
        pairs->read(NULL, batch, query, key, 1, &value, 0);
    return value;
}

static void add_query(const problem *p, int64_t row, double *weights, double *all, float *mean) {
    const wf_attention *a = &p->attention;
    int64_t batch = row / a->queries, query = row % a->queries;
    for (int64_t key = 0; key < a->keys; key++) {
        bool hidden = (a->causal && key > query + a->keys - a->queries) ||
                      pair_value(&a->mask, batch, query, key) == 0;
        weights[key] = hidden ? -INFINITY : 0;
        for (int64_t i = 0; i < a->key_width; i++)
            weights[key] +=
                a->scale * element(&a->query, batch, query, i) * element(&a->key, batch, key, i);
    }
    softmax(weights, a->keys);
    double *result = all + row * a->value_width, exact_mean = 0;
    for (int64_t i = 0; i < a->value_width; i++) {
        for (int64_t key = 0; key < a->keys; key++)
            result[i] += weights[key] * pair_value(&a->dropout, batch, query, key) *
                         element(&a->value, batch, key, i);
        exact_mean += result[i] * element(&p->gradient.upstream, batch, query, i);
    }
    *mean = (float)exact_mean;
    for (int64_t key = 0, key_row = batch * a->keys; key < a->keys; key++, key_row++) {
        double factor = pair_value(&a->dropout, batch, query, key), of_weight = 0;
        for (int64_t i = 0; i < a->value_width; i++) {
            double upstream = factor * element(&p->gradient.upstream, batch, query, i);
            all[p->starts[3] + key_row * a->value_width + i] += weights[key] * upstream;
            of_weight += upstream * element(&a->value, batch, key, i);
        }
        double slope = a->scale * weights[key] * (of_weight - exact_mean);
        for (int64_t i = 0; i < a->key_width; i++) {
            all[p->starts[1] + row * a->key_width + i] += slope * element(&a->key, batch, key, i);
            all[p->starts[2] + key_row * a->key_width + i] +=
                slope * element(&a->query, batch, query, i);
        }
    }
}

static void attend_both_ways(wf_pool *pool, const void *argument, float *all) {
    problem p = *(const problem *)argument;
    for (int64_t i = 0; i < p.starts[4]; i++)
        all[i] = NAN;
    wf_cpu_attend(pool, &p.attention, all, (float *)p.gradient.normalizers);
    p.gradient.of_query = all + p.starts[1];
    p.gradient.of_key = all + p.starts[2];
    p.gradient.of_value = all + p.starts[3];
    wf_cpu_attend_backward(pool, &p.attention, &p.gradient);
}

/* [rows, heads, width], of which `group` matrices in a row are the same head. */
static wf_matrices random_heads(int64_t batch, int64_t group, int64_t rows, int64_t width) {
    int64_t heads = batch / group;
    return (wf_matrices){random_floats(rows * heads * width),
                         WEFT_STORAGE_PLAIN,
                         heads * width,
                         1,
                         {2, 0, {heads, group}, {width, 0}}};
}

static void check(wf_attention a, int64_t group) {
    a.scale = 2 / sqrtf((float)a.key_width);
    a.query = random_heads(a.batch, 1, a.queries, a.key_width);
    a.key = random_heads(a.batch, group, a.keys, a.key_width);
    a.value = random_heads(a.batch, group, a.keys, a.value_width);
    int64_t rows = a.batch * a.queries, key_rows = a.batch * a.keys;
    float *means = zeros(rows, sizeof(float));
    problem p = {
        a, {random_heads(a.batch, 1, a.queries, a.value_width), random_floats(2 * rows), means}};
    const int64_t sizes[] = {rows * a.value_width, rows * a.key_width, key_rows * a.key_width,
                             key_rows * a.value_width};
    for (int i = 0; i < 4; i++)
        p.starts[i + 1] = p.starts[i] + sizes[i];
    double *expected = zeros(p.starts[4], sizeof(double)), *weights = zeros(a.keys, sizeof(double));
    for (int64_t row = 0; row < rows; row++)
        add_query(&p, row, weights, expected, means + row);
    expect(attend_both_ways, &p, expected, p.starts[4], 2e-5);
}

void attention_and_its_gradient(void **state) {
    (void)state;
    for (int i = 0; i < 24; i++) {
        wf_attention a = {2,
                          random_in(1, 60),
                          random_in(1, 150),
                          random_in(1, 40),
                          i % 3 ? random_in(1, 70) : 16,
                          .causal = i & 1};
        a.mask.read = i & 2 ? read_mask : NULL;
        a.dropout.read = i & 4 ? read_dropout : NULL;
        check(a, i & 8 ? 2 : 1);
    }
    check((wf_attention){1, 300, 300, 16, 16, .causal = true}, 1);
    check((wf_attention){1, 5, 131, WF_WIDEST_CPU_HEAD, WF_WIDEST_CPU_HEAD}, 1);
}

/* ---- Over pages ---- */

static void attend_paged(wf_pool *pool, const void *attention, float *result) {
    wf_cpu_attend_paged(pool, attention, result);
}

static void add_paged_query(const wf_paged_attention *a, const float *cache, int64_t index,
                            double *weights, double *result) {
    int64_t row = index / a->heads, end = a->positions[row] + 1;
    int64_t begin = a->options.window ? wf_max(end - a->options.window, 0) : 0;
    const int32_t *table = a->tables + (a->is_chunk ? 0 : row * a->entries);
    const float *keys = cache + index % a->heads / (a->heads / a->key_heads) * a->width;
    for (int pass = 0; pass < 2; pass++, softmax(weights + begin, end - begin))
        for (int64_t at = begin; at < end; at++) {
            int64_t slot = (int64_t)table[at / WF_PAGE_SLOTS] * WF_PAGE_SLOTS + at % WF_PAGE_SLOTS;
            const float *key = keys + slot * 2 * a->key_heads * a->width;
            double score = 0, cap = a->options.cap;
            for (int64_t i = 0; i < a->width; i++)
                if (pass == 0)
                    score += a->options.scale * a->query[index * a->width + i] * key[i];
                else
                    result[i] += weights[at] * key[a->key_heads * a->width + i];
            weights[at] = cap != 0 ? cap * tanh(score / cap) : score;
        }
}

void attention_over_pages(void **state) {
    (void)state;
    const weft_storage_type types[] = {WEFT_STORAGE_PLAIN, WEFT_STORAGE_F16, WEFT_STORAGE_Q8_0};
    for (int i = 0; i < 24; i++) {
        wf_paged_attention a = {.rows = i & 1 ? random_in(2, 90) : random_in(1, 3),
                                .heads = 6,
                                .key_heads = 2,
                                .width = 8 * random_in(1, 9),
                                .storage = types[i % 3],
                                .pages = 5,
                                .entries = 4,
                                .is_chunk = i & 1,
                                .options = {0.3, i & 2 ? 1.5 : 0, i & 4 ? 70 : 0}};
        int64_t count = a.pages * WF_PAGE_SLOTS * 2 * a.key_heads * a.width;
        float *cache = random_floats(count);
        int32_t *positions = zeros(a.rows, sizeof(int32_t));
        int32_t *tables = zeros(a.rows * a.entries, sizeof(int32_t));
        for (int64_t j = 0; j < a.rows * a.entries; j++)
            tables[j] = (int32_t)random_in(0, a.pages - 1);
        for (int64_t row = 0; row < a.rows; row++)
            positions[row] =
                a.is_chunk && row > 0 ? positions[row - 1] + 1 : (int32_t)random_in(0, 160);
        if (a.rows > 2)
            positions[a.rows - 1] = -1;
        a.cache = store_as(a.storage, cache, count);
        a.positions = positions, a.tables = tables;
        a.query = random_floats(a.rows * a.heads * a.width);
        double *expected = zeros(a.rows * a.heads * a.width, sizeof(double));
        double *weights = zeros(a.entries * WF_PAGE_SLOTS, sizeof(double));
        for (int64_t j = 0; j < a.rows * a.heads; j++)
            add_paged_query(&a, cache, j, weights, expected + j * a.width);
        expect(attend_paged, &a, expected, a.rows * a.heads * a.width, 2e-6);
    }
}
