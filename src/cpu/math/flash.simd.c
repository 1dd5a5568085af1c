#include "cpu/math/flash.h"

#include <float.h>
#include <math.h>

_Static_assert(sizeof(wf_flash_state) <= WF_MATH_SCRATCH, "a task must fit its thread's scratch");

void wf_read_queries(const wf_matrices *x, wf_rectangle part, float scale, float *to) {
    int64_t stride = wf_padded(part.columns);
    wf_read_matrix(x, part, to, stride);
    for (int64_t i = 0; i < part.rows * stride; i += WF_LANES)
        wf_store_floats(to + i, wf_load_floats(to + i) * scale);
}

wf_strided wf_rows_of(const wf_matrices *x, wf_rectangle part, float *room) {
    enum {
        /* Rows that lie further apart crowd into a few sets of the cache. */
        MOST_STRIDE_IN_PLACE = 128
    };
    if (wf_has_plain_rows(x) && part.columns % WF_LANES == 0 &&
        x->row_stride <= MOST_STRIDE_IN_PLACE)
        return wf_in_place(x, part.batch, part.row, 0);
    wf_read_matrix(x, part, room, wf_padded(part.columns));
    return (wf_strided){room, wf_padded(part.columns), 1};
}

void wf_pack_transposed(const wf_matrices *x, wf_rectangle part, float *panels) {
    wf_matrices transposed = {x->data, x->storage, x->column_stride, x->row_stride};
    transposed.batch.offset = wf_matrix_start(x, part.batch);
    for (int64_t row = 0; row < part.rows; row += WF_PANEL)
        for (int64_t column = 0; column < part.columns; column += WF_DEPTH)
            wf_read_matrix(&transposed,
                           (wf_rectangle){0, column, wf_min(part.columns - column, WF_DEPTH),
                                          part.row + row, wf_min(part.rows - row, WF_PANEL)},
                           panels + row * part.columns + column * WF_PANEL, WF_PANEL);
}

void wf_dot_packed(wf_strided x, int64_t rows, int64_t width, const float *panels, int64_t count,
                   wf_score_strip to) {
    for (int64_t j = 0; j < count; j += WF_PANEL)
        wf_multiply_panel(&(wf_panel_product){rows, wf_min(wf_padded(count - j), WF_PANEL), width,
                                              x, panels + j * width, WF_PANEL, to + j,
                                              WF_SCORE_STRIDE});
}

void wf_add_product(wf_strided a, wf_strided b, int64_t rows, int64_t depth, int64_t width,
                    float *c, int64_t c_stride) {
    for (int64_t j = 0; j < width; j += WF_PANEL)
        wf_multiply_panel(&(wf_panel_product){rows, wf_min(width - j, WF_PANEL), depth, a,
                                              b.data + j, b.row_stride, c + j, c_stride,
                                              .adds = true});
}

void wf_hide_scores(const wf_pair_values *mask, int64_t batch, int64_t query, wf_key_range seen,
                    wf_key_range keys, float *scores, int thread) {
    int64_t count = keys.end - keys.begin;
    int32_t begin = (int32_t)(seen.begin - keys.begin);
    int32_t end = (int32_t)(wf_min(seen.end, keys.end) - keys.begin);
    if (!mask->read && begin <= 0 && end == wf_padded(count))
        return;
    float given[WF_FLASH_KEYS_AT_ONCE];
    if (mask->read)
        mask->read(mask->argument, batch, query, keys.begin, count, given, thread);
    for (int32_t j = 0; j < count; j += WF_LANES) {
        wf_ints key = wf_lane_numbers() + j, visible = (key >= begin) & (key < end);
        wf_floats score = wf_load_floats(scores + j);
        if (mask->read && mask->is_added)
            score += wf_load_first(given + j, count - j);
        else if (mask->read)
            visible &= wf_load_first(given + j, count - j) != 0;
        wf_store_floats(scores + j, wf_select(visible, score, wf_splat(-INFINITY)));
    }
}

wf_flash_state *wf_flash_begin(wf_pool *pool, const wf_flash_task *task) {
    wf_flash_state *state = wf_pool_scratch(pool, task->thread);
    state->task = *task;
    for (int64_t i = 0; i < task->queries; i++) {
        state->peaks[i] = -FLT_MAX;
        state->totals[i] = 0;
    }
    memset(state->sums, 0, (size_t)(task->queries * wf_padded(task->value_width)) * sizeof(float));
    return state;
}

/* cap * tanh(score / cap) */
static void cap_scores(float cap, float *scores, int64_t count) {
    for (int64_t j = 0; j < count; j += WF_LANES) {
        wf_floats grown = wf_exp_floats(wf_load_floats(scores + j) * (2 / cap));
        wf_store_floats(scores + j, cap - 2 * cap / (grown + 1));
    }
}

/* Turns a query's scores into exp(score - peak). A new peak also scales down the sums so far. */
static void weigh(wf_flash_state *state, int64_t query, float *scores, int64_t count) {
    wf_floats greatest = wf_splat(state->peaks[query]), total = wf_splat(0);
    for (int64_t j = 0; j < count; j += WF_LANES)
        greatest = wf_greater_of(wf_load_floats(scores + j), greatest);
    float peak = wf_greatest_lane(greatest);
    for (int64_t j = 0; j < count; j += WF_LANES) {
        wf_floats weights = wf_exp_floats(wf_load_floats(scores + j) - peak);
        wf_store_floats(scores + j, weights);
        total += weights;
    }
    if (state->totals[query] != 0) {
        wf_floats fading = wf_exp_floats(wf_splat(state->peaks[query] - peak));
        int64_t width = wf_padded(state->task.value_width);
        for (float *sum = state->sums + query * width, *end = sum + width; sum < end;
             sum += WF_LANES)
            wf_store_floats(sum, wf_load_floats(sum) * fading);
        state->totals[query] *= fading[0];
    }
    state->totals[query] += wf_sum_lanes(total);
    state->peaks[query] = peak;
}

static void drop_out(const wf_flash_task *task, int64_t query, wf_key_range keys, float *weights) {
    float factors[WF_FLASH_KEYS_AT_ONCE];
    int64_t count = keys.end - keys.begin;
    task->dropout.read(task->dropout.argument, task->batch, task->first_query + query, keys.begin,
                       count, factors, task->thread);
    for (int64_t j = 0; j < count; j += WF_LANES)
        wf_store_floats(weights + j,
                        wf_load_floats(weights + j) * wf_load_first(factors + j, count - j));
}

static void add_to_strip(wf_flash_state *state, int64_t first, int64_t rows, wf_key_range keys,
                         wf_strided values) {
    const wf_flash_task *task = &state->task;
    int64_t count = keys.end - keys.begin;
    int64_t query_stride = wf_padded(task->key_width), sum_stride = wf_padded(task->value_width);
    wf_dot_packed((wf_strided){state->queries + first * query_stride, query_stride, 1}, rows,
                  task->key_width, state->keys, count, state->scores);
    for (int64_t query = first; query < first + rows; query++) {
        float *scores = state->scores + (query - first) * WF_SCORE_STRIDE;
        if (task->cap != 0)
            cap_scores(task->cap, scores, count);
        wf_hide_scores(&task->mask, task->batch, task->first_query + query, state->seen[query],
                       keys, scores, task->thread);
        weigh(state, query, scores, count);
        if (task->dropout.read)
            drop_out(task, query, keys, scores);
    }
    wf_add_product((wf_strided){state->scores, WF_SCORE_STRIDE, 1}, values, rows, count, sum_stride,
                   state->sums + first * sum_stride, sum_stride);
}

void wf_flash_add_keys(wf_flash_state *state, wf_key_range keys, const wf_matrices *key,
                       const wf_matrices *value, int64_t row) {
    enum {
        STRIP = WF_FLASH_STRIP / 2 /* a narrow one does less of a causal mask's hidden half */
    };
    const wf_flash_task *task = &state->task;
    wf_rectangle part = {task->batch, row, keys.end - keys.begin, 0, task->key_width};
    wf_pack_transposed(key, part, state->keys);
    part.columns = task->value_width;
    wf_strided values = wf_rows_of(value, part, state->values);
    for (int64_t first = 0; first < task->queries; first += STRIP) {
        int64_t rows = wf_min(task->queries - first, STRIP), end = 0;
        for (int64_t i = first; i < first + rows; i++)
            end = wf_max(end, wf_min(state->seen[i].end, keys.end));
        if (end > keys.begin)
            add_to_strip(state, first, rows, (wf_key_range){keys.begin, end}, values);
    }
}

void wf_flash_result(const wf_flash_state *state, int64_t query, float *result) {
    int64_t width = state->task.value_width;
    const float *sums = state->sums + query * wf_padded(width);
    float total = state->totals[query], share = 1 / total;
    for (int64_t j = 0; j < width; j += WF_LANES)
        wf_store_first(result + j, total == 0 ? wf_splat(0) : wf_load_floats(sums + j) * share,
                       width - j);
}
