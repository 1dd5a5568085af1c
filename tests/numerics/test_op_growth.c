/* The work of an op and its gradient grows about as n log n, and the number of its kernels not at
 * all. Both are read from plans, with no device. */
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "support/support.h"

enum {
    SHORT = 1 << 11,
    FACTOR = 16,
    MOST_KERNELS = 256,
    MOST_GROWTH = 3 * FACTOR /* a square would give FACTOR times FACTOR */
};

typedef weft_tensor tracer(weft_tensor x, weft_tensor indices);

#define TRACER(name, expression)                                                                   \
    static weft_tensor name(weft_tensor x, weft_tensor indices) {                                  \
        (void)indices;                                                                             \
        return expression;                                                                         \
    }

TRACER(scan, weft_cumulative_product(x, 0, NULL))
TRACER(product, weft_product(x, WEFT_ALL_AXES, false))
TRACER(sort, weft_sort(x, 0, true))
TRACER(top_k, weft_top_k(x, 0, weft_dim(x, 0) / 2, NULL))
TRACER(scatter, weft_scatter_elements(x, 0, indices, x, WEFT_SCATTER_REPLACE))
TRACER(bincount, weft_bincount(indices, x, weft_dim(x, 0)))
TRACER(search, weft_cast(weft_search_sorted(x, x, false), WEFT_F32))
TRACER(draw, weft_cast(weft_random_categorical(x, weft_dim(x, 0)), WEFT_F32))
TRACER(fft, weft_real_fft(x, 0))
TRACER(prime_fft, weft_real_fft(weft_slice(x, 0, 0, weft_dim(x, 0) == SHORT ? 2039 : 32749, 1), 0))

/* The number of parts grows, and each keeps its size. */
static weft_tensor split_and_stack(weft_tensor x, weft_tensor indices) {
    enum {
        PART = 32
    };
    (void)indices;
    static weft_tensor parts[SHORT * FACTOR / PART];
    int count = (int)weft_dim(x, 0) / PART;
    weft_split(x, 0, NULL, count, parts);
    for (int i = 0; i < count; i++)
        parts[i] = weft_exp(parts[i]);
    return weft_stack(parts, count, 0);
}

static weft_plan *plan_of(tracer *trace, int64_t length) {
    fixture test = begin_fixture(NULL);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(length));
    weft_tensor y = trace(x, weft_input(test.graph, "indices", WEFT_I32, WEFT_SHAPE(length)));
    weft_tensor loss = weft_output(weft_sum(weft_square(y), WEFT_ALL_AXES, false), "loss");
    weft_tensor gradient;
    assert_ok(weft_gradients(loss, &x, 1, &gradient));
    weft_output(gradient, "gradient");
    weft_plan *plan;
    assert_ok(weft_plan_create(test.graph, NULL, NULL, &plan));
    end_fixture(&test);
    return plan;
}

static double work_of(tracer *trace, int64_t length) {
    weft_plan *plan = plan_of(trace, length);
    double work = 0;
    for (int i = 0; i < weft_plan_step_count(plan); i++)
        work += weft_plan_get_step(plan, i)->operations;
    weft_plan_destroy(plan);
    return work;
}

static void work_grows_no_faster_than_n_log_n(void **state) {
    (void)state;
    tracer *const tracers[] = {scan,   product, sort, top_k,     scatter,        bincount,
                               search, draw,    fft,  prime_fft, split_and_stack};
    for (size_t i = 0; i < WF_COUNT(tracers); i++) {
        double growth = work_of(tracers[i], (int64_t)SHORT * FACTOR) / work_of(tracers[i], SHORT);
        print_message("tracer %zu: %.1f times the work for %d times the input\n", i, growth,
                      FACTOR);
        assert_true(growth <= MOST_GROWTH);
    }
}

/* Adds the plan's kernels to a list of hashes, and gives the list's new length. */
static int note_kernels(weft_plan *plan, uint64_t *known, int count) {
    for (int i = 0; i < weft_plan_step_count(plan); i++) {
        const char *wgsl = weft_plan_get_step(plan, i)->wgsl;
        assert_true(count < MOST_KERNELS);
        known[count] = wf_hash(WF_HASH_START, wgsl, strlen(wgsl));
        int first = 0;
        while (known[first] != known[count])
            first++;
        count += first == count;
    }
    weft_plan_destroy(plan);
    return count;
}

static void new_lengths_stop_needing_new_kernels(void **state) {
    (void)state;
    const int64_t first = 300;
    const int64_t hundred = 100;
    tracer *const tracers[] = {scan, sort, scatter, search};
    for (size_t i = 0; i < WF_COUNT(tracers); i++) {
        uint64_t known[MOST_KERNELS];
        int count = 0;
        for (int64_t length = first; length < first + hundred; length++)
            count = note_kernels(plan_of(tracers[i], length), known, count);
        for (int64_t length = first + hundred; length < first + 2 * hundred; length++)
            assert_int_equal(note_kernels(plan_of(tracers[i], length), known, count), count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_grows_no_faster_than_n_log_n),
        cmocka_unit_test(new_lengths_stop_needing_new_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
