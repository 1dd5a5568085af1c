/* Attention over a paged KV cache, against a reference in doubles. Pages are shuffled, and every
 * slot and table entry that no row sees holds NaN or a wild number. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "device/device.h"
#include "graph/ops/compose.h"
#include "graph/ops/paged.h"
#include "support/support.h"
#include "weft/nn.h"

#define EPSILON 1e-5

enum {
    MOST_SEQUENCES = 5,
    WIDEST = 256,
    WILD_PAGE = 1 << 30
};

typedef struct step {
    int heads, key_heads, width, pairs;
    /* The position of each sequence's first row. */
    int starts[MOST_SEQUENCES], sequences;
    int chunk, padding; /* rows of one sequence, of which the last may be padding */
    int window;
    double cap;
    bool has_norms, has_three_tensors;
    weft_storage_type storage;
    bool is_mixed;
} step;

typedef struct trial {
    step of;
    wf_arena arena;
    wf_random random;
    int rows, entries, slots, slot_width, row_width;
    int32_t *positions, *tables;
    float *projected; /* [rows, row_width]: queries, keys and values */
    float *turns, *weights[2];
    float *pool;
} trial;

static float *normals(trial *self, int count) {
    float *values = WF_NEW(&self->arena, float, count + 1);
    for (int i = 0; i < count; i++)
        values[i] = (float)wf_random_normal(&self->random);
    return values;
}

static int first_seen(const trial *self, int position) {
    return self->of.window > 0 ? (int)wf_max(position + 1 - self->of.window, 0) : 0;
}

static float *slot_of(const trial *self, float *pool, int row, int position) {
    int sequence = self->of.chunk > 0 ? 0 : row;
    int page = self->tables[sequence * self->entries + position / WF_PAGE_SLOTS];
    return pool + (ptrdiff_t)(page * WF_PAGE_SLOTS + position % WF_PAGE_SLOTS) * self->slot_width;
}

/* ---- Inputs ---- */

static void place_rows(trial *self) {
    const step *of = &self->of;
    self->rows = of->chunk > 0 ? of->chunk : of->sequences;
    self->positions = WF_NEW(&self->arena, int32_t, self->rows);
    for (int row = 0; row < self->rows; row++) {
        int position = of->chunk > 0 ? of->starts[0] + row : of->starts[row];
        self->positions[row] = row < self->rows - of->padding ? position : -1;
        self->entries = (int)wf_max(self->entries, position / WF_PAGE_SLOTS + 2);
    }
}

static void fill_pages(trial *self) {
    int pages = self->of.sequences * self->entries;
    self->slots = pages * WF_PAGE_SLOTS;
    self->tables = WF_NEW(&self->arena, int32_t, pages);
    for (int i = 0; i < pages; i++) {
        int other = (int)wf_random_below(&self->random, (uint64_t)i + 1);
        self->tables[i] = self->tables[other];
        self->tables[other] = i;
    }
    self->pool = WF_NEW(&self->arena, float, self->slots * self->slot_width);
    for (int i = 0; i < self->slots * self->slot_width; i++)
        self->pool[i] = NAN;
    for (int sequence = 0; sequence < self->of.sequences; sequence++) {
        int start = self->positions[sequence], first = first_seen(self, start);
        int last = self->positions[self->of.chunk > 0 ? wf_max(self->rows - self->of.padding - 1, 0)
                                                      : sequence];
        for (int position = first; position < start; position++)
            memcpy(slot_of(self, self->pool, sequence, position), normals(self, self->slot_width),
                   (size_t)self->slot_width * sizeof(float));
        for (int entry = 0; entry < self->entries; entry++)
            if (entry < first / WF_PAGE_SLOTS || entry * WF_PAGE_SLOTS > last)
                self->tables[sequence * self->entries + entry] = entry % 2 ? -1 : WILD_PAGE;
    }
}

static trial begin_trial(const step *of) {
    trial self = {*of, .slot_width = 2 * of->key_heads * of->width};
    self.row_width = of->heads * of->width + self.slot_width;
    place_rows(&self);
    fill_pages(&self);
    self.projected = normals(&self, self.rows * self.row_width);
    for (int i = 0; i < 2; i++)
        self.weights[i] = normals(&self, of->width);
    self.turns = normals(&self, self.rows * 2 * of->pairs);
    for (int i = 0; i < self.rows * of->pairs; i++) {
        float *cosine = &self.turns[i / of->pairs * 2 * of->pairs + i % of->pairs];
        cosine[of->pairs] = sinf(*cosine * 3);
        *cosine = cosf(*cosine * 3);
    }
    return self;
}

/* ---- The graph ---- */

static weft_tensor trace_heads(const trial *self, weft_tensor projected, int first, int count,
                               const char *norm) {
    int64_t width = self->of.width;
    weft_tensor heads = weft_reshape(wf_slice(projected, 1, first * width, count * width),
                                     WEFT_SHAPE(self->rows, count, width));
    if (self->of.has_three_tensors)
        heads = wf_unary(WF_COPY, heads);
    if (!norm || !self->of.has_norms)
        return heads;
    return weft_rms_norm(heads, norm, &(weft_norm_options){.epsilon = EPSILON});
}

static void trace(const trial *self, weft_graph *graph) {
    const step *of = &self->of;
    weft_tensor projected =
        weft_constant(graph, WEFT_F32, WEFT_SHAPE(self->rows, self->row_width), self->projected);
    weft_tensor pool =
        weft_state(graph, "pool", WEFT_F32, WEFT_SHAPE(self->slots, self->slot_width), NULL);
    assert_ok(weft_model_set_storage(graph->model, "pool", of->storage));
    const weft_tensor inputs[WF_PAGED_INPUTS] = {
        pool,
        weft_constant(graph, WEFT_I32, WEFT_SHAPE(self->rows), self->positions),
        weft_constant(graph, WEFT_I32, WEFT_SHAPE(of->sequences, self->entries), self->tables),
        trace_heads(self, projected, 0, of->heads, "query"),
        trace_heads(self, projected, of->heads, of->key_heads, "key"),
        trace_heads(self, projected, of->heads + of->key_heads, of->key_heads, NULL),
        of->pairs > 0
            ? weft_constant(graph, WEFT_F32, WEFT_SHAPE(self->rows, 2, of->pairs), self->turns)
            : NULL};
    wf_paged_options options = {1 / sqrt(of->width), of->cap, of->window};
    weft_output(wf_cached_attention(inputs, &options), "attended");
}

/* ---- The reference ---- */

/* `head` counts through a row's queries, keys and values. */
static void prepare_head(const trial *self, int row, int head, double *prepared) {
    const step *of = &self->of;
    const float *given = &self->projected[row * self->row_width + head * of->width];
    double squares = 0;
    for (int i = 0; i < of->width; i++) {
        prepared[i] = given[i];
        squares += prepared[i] * prepared[i];
    }
    if (head >= of->heads + of->key_heads)
        return;
    for (int i = 0; i < of->width && of->has_norms; i++)
        prepared[i] *= self->weights[head >= of->heads][i] / sqrt(squares / of->width + EPSILON);
    const float *cosines = self->turns + (ptrdiff_t)row * 2 * of->pairs,
                *sines = cosines + of->pairs;
    for (int i = 0; i < of->pairs; i++) {
        double a = prepared[i], b = prepared[i + of->pairs];
        prepared[i] = a * cosines[i] - b * sines[i];
        prepared[i + of->pairs] = b * cosines[i] + a * sines[i];
    }
}

static void expect_near(double found, double expected, double tolerance, const char *what,
                        int row) {
    if (!(fabs(found - expected) <= tolerance * (1 + fabs(expected))))
        fail_with("%s of row %d has %g, not %g", what, row, found, expected);
}

/* The rows' own slots are new, and no other has changed. */
static void check_pool(trial *self, float *written) {
    static const double tolerances[] = {
        [WEFT_STORAGE_PLAIN] = 1e-5, [WEFT_STORAGE_F16] = 2e-3, [WEFT_STORAGE_Q8_0] = 4e-2};
    const step *of = &self->of;
    for (int row = 0; row < self->rows; row++) {
        if (self->positions[row] < 0)
            continue;
        const float *slot = slot_of(self, written, row, self->positions[row]);
        for (int head = 0; head < 2 * of->key_heads; head++) {
            double prepared[WIDEST] = {0};
            prepare_head(self, row, of->heads + head, prepared);
            for (int i = 0; i < of->width; i++)
                expect_near(slot[head * of->width + i], prepared[i], tolerances[of->storage],
                            "the slot", row);
        }
        memcpy(self->pool + (slot - written), slot, (size_t)self->slot_width * sizeof(float));
    }
    assert_memory_equal(written, self->pool,
                        (size_t)(self->slots * self->slot_width) * sizeof(float));
}

/* By the pool as it is stored. Only a row's own key and value may be used before their rounding. */
static void check_head(const trial *self, int row, int head, const float *found) {
    const step *of = &self->of;
    double query[WIDEST] = {0}, sums[WIDEST] = {0}, total = 0;
    prepare_head(self, row, head, query);
    int last = self->positions[row];
    double tolerance = of->is_mixed                                    ? 4e-3
                       : of->storage == WEFT_STORAGE_F16 && !of->chunk ? 1e-3
                                                                       : 2e-5;
    for (int position = first_seen(self, last); position <= last; position++) {
        const float *key = slot_of(self, self->pool, row, position) +
                           (ptrdiff_t)(head / (of->heads / of->key_heads)) * of->width;
        double score = 0;
        for (int i = 0; i < of->width; i++)
            score += query[i] * key[i] / sqrt(of->width);
        double weight = exp(of->cap > 0 ? of->cap * tanh(score / of->cap) : score);
        total += weight;
        for (int i = 0; i < of->width; i++)
            sums[i] += weight * key[self->slot_width / 2 + i];
    }
    for (int i = 0; i < of->width; i++)
        expect_near(found[i], last < 0 ? 0 : sums[i] / total, tolerance, "the result", row);
}

/* Some kernel's source has `sign`, which shows that the step went the way that it is to test. */
static void check_step(weft_device *device, const step *of, const char *sign) {
    trial self = begin_trial(of);
    fixture test = begin_fixture(device);
    trace(&self, test.graph);
    size_t pool_bytes = (size_t)(self.slots * self.slot_width) * sizeof(float);
    assert_ok(weft_model_write(test.model, "pool", self.pool, pool_bytes));
    assert_ok(weft_model_read(test.model, "pool", self.pool, pool_bytes));
    for (int i = 0; i < 2 && of->has_norms; i++)
        assert_ok(weft_model_write(test.model, i ? "key.weight" : "query.weight", self.weights[i],
                                   (size_t)of->width * sizeof(float)));
    weft_compile_options options = {.fixed_sizes = of->chunk == 0,
                                    .precision = of->is_mixed ? WEFT_PRECISION_MIXED_F16
                                                              : WEFT_PRECISION_F32};
    assert_ok(weft_program_create(test.graph, &options, &test.program));
    const weft_plan *plan = weft_program_plan(test.program);
    for (int i = 0; sign && i < weft_plan_step_count(plan); i++)
        sign = strstr(weft_plan_get_step(plan, i)->wgsl, sign) ? NULL : sign;
    assert_null(sign);
    run_fixture(&test);

    float *written = WF_NEW(&self.arena, float, self.slots *self.slot_width);
    assert_ok(weft_model_read(test.model, "pool", written, pool_bytes));
    check_pool(&self, written);
    int count = self.rows * of->heads * of->width;
    float *attended = WF_NEW(&self.arena, float, count);
    assert_ok(weft_program_read(test.program, "attended", attended, (size_t)count * sizeof(float)));
    for (int i = 0; i < self.rows * of->heads; i++)
        check_head(&self, i / of->heads, i % of->heads, attended + (ptrdiff_t)i * of->width);
    end_fixture(&test);
    wf_arena_free(&self.arena);
}

/* ---- The tests ---- */

#define F16 .storage = WEFT_STORAGE_F16
#define Q8_0 .storage = WEFT_STORAGE_Q8_0

static void check_steps(weft_device *device, const step *steps, size_t count, const char *sign) {
    for (size_t i = 0; i < count; i++)
        check_step(device, &steps[i], sign);
}

/* Heads, key heads, width, pairs; then the sequences. */
static const step decoding_steps[] = {
    {8, 2, 128, 64, {300}, 1, F16},
    {4, 1, 64, 32, {0, 63, -1, 64, 2200}, 5, F16, .has_norms = true},
    {7, 1, 96, 36, {5, 130}, 2, .has_three_tensors = true, .has_norms = true},
    {4, 2, 256, 128, {200, 3, 97}, 3, .window = 70, .cap = 2, F16},
    {18, 1, 12, 0, {70, 1}, 2, .window = 1},
};

static void decoding_is_one_kernel_and_a_join(void **state) {
    check_steps(*state, decoding_steps, WF_COUNT(decoding_steps), "own_page");
}

static void decoding_needs_no_more_than_the_default_limits(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){.baseline = true});
    device->target.device_class = WF_CLASS_PORTABLE;
    check_steps(device, decoding_steps, 3, "own_page");
    weft_device_close(device);
}

static void other_rows_are_written_first(void **state) {
    const step steps[] = {
        {4, 2, 32, 16, {120}, 1, .chunk = 13, .padding = 2, .window = 50, F16, .has_norms = true},
        {2, 1, 12, 3, {70, -1, 0}, 3},
        {4, 1, 96, 48, {140, -1, 7}, 3, Q8_0},
    };
    check_steps(*state, steps, WF_COUNT(steps), "page_at");
}

static void heads_of_any_width_work(void **state) {
    const step steps[] = {
        {4, 2, 6, 2, {70, -1, 3}, 3, .window = 20, .cap = 2},
        {2, 1, 2, 1, {60}, 1, .chunk = 20, .padding = 3, .window = 9, F16},
    };
    check_steps(*state, steps, WF_COUNT(steps), NULL);
}

static const step chunks[] = {
    {2, 1, 32, 8, {150}, 1, .chunk = 150, .padding = 75, .window = 45, .cap = 2, F16},
    {4, 2, 16, 8, {75}, 1, .chunk = 81, Q8_0, .has_norms = true},
    {4, 2, 16, 8, {0}, 1, .chunk = 81, .padding = 81, Q8_0, .has_norms = true},
};

static void chunks_are_flash_attention(void **state) {
    check_steps(*state, chunks, WF_COUNT(chunks), "text_length");
}

static void chunks_go_through_tensor_cores(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    const wf_target whole = device->target;
    for (size_t i = 0; i < WF_COUNT(chunks); i++) {
        step mixed = chunks[i];
        mixed.is_mixed = true;
        device->target = whole;
        check_step(device, &mixed, "load_places");
        device->target.features &= ~(uint32_t)WEFT_FEATURE_MATRIX_ELEMENTS; /* as on WebGPU */
        check_step(device, &mixed, "score_of");
    }
    device->target = whole;
}

static void the_cpu_backend_agrees(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){.backend = WEFT_BACKEND_CPU});
    check_steps(device, decoding_steps, WF_COUNT(decoding_steps), NULL);
    check_steps(device, chunks, WF_COUNT(chunks), NULL);
    weft_device_close(device);
}

static int set_up_a_gpu(void **state) {
    set_up_device(state);
    weft_device *device = *state;
    device->target.device_class = WF_CLASS_DISCRETE;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_is_one_kernel_and_a_join),
        cmocka_unit_test(decoding_needs_no_more_than_the_default_limits),
        cmocka_unit_test(other_rows_are_written_first),
        cmocka_unit_test(heads_of_any_width_work),
        cmocka_unit_test(chunks_are_flash_attention),
        cmocka_unit_test(chunks_go_through_tensor_cores),
        cmocka_unit_test(the_cpu_backend_agrees),
    };
    return cmocka_run_group_tests(tests, set_up_a_gpu, tear_down_device);
}
