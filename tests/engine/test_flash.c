/* Flash attention, forward and backward, against attention as products and a softmax. */
#include "graph/ops/compose.h"
#include "support/compare.h"

enum {
    HEADS = 2
};

typedef struct example {
    int64_t queries, keys, width, value_width;
    weft_attention_options options;
    bool masked;
    bool biased;         /* by a mask of f32 that is learned */
    int64_t text_length; /* of packed texts, which see only themselves */
} example;

static const example examples[] = {
    {70, 70, 16, 16, {.causal = true}},
    {20, 77, 16, 32, {.causal = true, .dropout = 0.25}},
    /* The first queries see no key, and sharp scores make the sums rescale. */
    {45, 37, 32, 16, {.causal = true, .scale = 2}, .masked = true},
};

static const example biased = {45, 37, 16, 16, {.causal = true, .dropout = 0.25}, .biased = true};

/* Some chunks of keys are all hidden, some all seen, and some both. */
static const example packed = {320, 320, 16, 16, {.causal = true}, .text_length = 150};

/* Lavapipe takes seconds to compile these. */
static const example large_examples[] = {
    {300, 300, 64, 64, {.causal = true, .dropout = 0.1}},
    {150, 333, 128, 128, {0}},
    {130, 130, 32, 32, {0}, .masked = true},
};

static weft_tensor first_keys(weft_graph *graph, int64_t queries, int64_t text_length) {
    weft_tensor places = weft_reshape(weft_arange(graph, queries), WEFT_SHAPE(-1, 1));
    return weft_sub(places, weft_mod(places, weft_full_like(places, (double)text_length)));
}

/* Queries are a view of merged heads, and all heads share their keys. */
static int trace(weft_graph *graph, const void *user, weft_tensor *result, weft_tensor *sources) {
    const example *of = user;
    sources[0] = normal(graph, "query", WEFT_SHAPE(2, of->queries, HEADS * of->width));
    sources[1] = normal(graph, "key", WEFT_SHAPE(2, 1, of->keys, of->width));
    sources[2] = normal(graph, "value", WEFT_SHAPE(2, HEADS, of->keys, of->value_width));
    weft_attention_options options = of->options;
    if (of->masked)
        options.mask = weft_less(normal(graph, "mask", WEFT_SHAPE(of->queries, of->keys)),
                                 weft_scalar(graph, 0.5));
    if (of->biased)
        options.mask = sources[3] = normal(graph, "bias", WEFT_SHAPE(HEADS, 1, of->keys));
    weft_tensor band = of->text_length ? first_keys(graph, of->queries, of->text_length) : NULL;
    *result = wf_banded_attention(weft_split_heads(weft_tanh(sources[0]), HEADS),
                                  weft_tanh(sources[1]), sources[2], &options, band);
    return 3 + of->biased;
}

/* A CPU gets no flash kernels. */
static way as_products(const weft_device *device) {
    way plain = {device->target};
    plain.target.device_class = WF_CLASS_CPU;
    return plain;
}

static void compare(weft_device *device, way fast, const char *sign, double tolerance) {
    way plain = as_products(device);
    for (size_t i = 0; i < WF_COUNT(examples); i++)
        expect_ways_agree(device, trace, &examples[i], fast, plain, sign, tolerance);
    for (size_t i = 0; i < WF_COUNT(large_examples) && device->info.kind != WEFT_DEVICE_CPU; i++)
        expect_ways_agree(device, trace, &large_examples[i], fast, plain, sign, tolerance);
}

static void lanes_agree_with_products(void **state) {
    weft_device *device = *state;
    way fast = {device->target};
    fast.target.device_class = WF_CLASS_DISCRETE;
    compare(device, fast, "add_dot", 1e-5);
    expect_ways_agree(device, trace, &packed, fast, as_products(device), "in_band", 1e-5);
    expect_ways_agree(device, trace, &biased, fast, as_products(device), "fn bias", 1e-5);
    fast.target.device_class = WF_CLASS_PORTABLE;
    expect_ways_agree(device, trace, &(example){33, 21, 12, 24}, fast, as_products(device),
                      "add_dot", 1e-5);
}

static void a_few_queries_agree_with_products(void **state) {
    weft_device *device = *state;
    way fast = {device->target};
    fast.target.device_class = WF_CLASS_DISCRETE;
    const example few[] = {
        {3, 600, 12, 8, {.causal = true, .dropout = 0.25}, .masked = true},
        /* Values wider than the keys, fewer keys than teams, and a query that sees none. */
        {4, 3, 8, 20, {.causal = true, .scale = 2}},
    };
    for (size_t i = 0; i < WF_COUNT(few); i++)
        expect_ways_agree(device, trace, &few[i], fast, as_products(device), "softmaxes", 1e-5);
}

/* An f16 has 11 bits and a bf16 has 8, and each result passes through a few. */
#define F16_TOLERANCE 5e-3
#define BF16_TOLERANCE (8 * F16_TOLERANCE)

static way on_tensor_cores(weft_device *device, uint32_t without) {
    use_tensor_cores(device);
    way fast = {device->target, {.precision = WEFT_PRECISION_MIXED_F16}};
    fast.target.features &= ~without;
    return fast;
}

static void opaque_matrices_agree_with_products(void **state) {
    compare(*state, on_tensor_cores(*state, WEFT_FEATURE_MATRIX_ELEMENTS), "staged_term",
            F16_TOLERANCE);
}

static void scores_in_registers_agree_with_products(void **state) {
    weft_device *device = *state;
    way fast = on_tensor_cores(device, 0);
    compare(device, fast, "load_places", F16_TOLERANCE);
    expect_ways_agree(device, trace, &packed, fast, as_products(device), "!in_band", F16_TOLERANCE);
    expect_ways_agree(device, trace, &biased, fast, as_products(device), "fn bias", F16_TOLERANCE);
    /* Whole steps, which need no clamps; then heads that are no power of two, and the widest. */
    const example more[] = {{64, 64, 16, 16, {.causal = true}},
                            {256, 256, 64, 64, {.causal = true}},
                            {100, 100, 96, 80, {.causal = true}},
                            {90, 120, 256, 256, {.causal = true}}};
    for (size_t i = 0; i < (device->info.kind == WEFT_DEVICE_CPU ? 1 : WF_COUNT(more)); i++)
        expect_ways_agree(device, trace, &more[i], fast, as_products(device), "load_places",
                          F16_TOLERANCE);
    fast.options.precision = WEFT_PRECISION_MIXED;
    if (device->info.features & WEFT_FEATURE_BF16)
        compare(device, fast, "bf16", BF16_TOLERANCE);
}

/* As on devices that have only the standard's cooperative matrices. */
static void scores_through_scratch_agree_with_products(void **state) {
    weft_device *device = *state;
    compare(device, on_tensor_cores(device, WEFT_FEATURE_MATRIX_MATH), "to_left", F16_TOLERANCE);
    if (use_oblong_matrices(device))
        compare(device, (way){device->target, {.precision = WEFT_PRECISION_MIXED_F16}}, "to_left",
                F16_TOLERANCE);
}

static uint64_t memory_at(int64_t length) {
    const weft_device_info gpu = {.kind = WEFT_DEVICE_DISCRETE,
                                  .features = WEFT_FEATURE_SUBGROUPS,
                                  .max_storage_buffers = 16};
    fixture test = begin_fixture(NULL);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(HEADS, length, 64));
    weft_tensor mixed = wf_banded_attention(x, x, x, &(weft_attention_options){.causal = true},
                                            first_keys(test.graph, length, 100));
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(weft_square(mixed), WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "gradient");
    weft_plan *plan;
    assert_ok(weft_plan_create(test.graph, &gpu, NULL, &plan));
    uint64_t bytes = weft_plan_memory(plan);
    weft_plan_destroy(plan);
    end_fixture(&test);
    return bytes;
}

static void memory_is_linear_in_the_length(void **state) {
    (void)state;
    assert_int_equal(memory_at(65536), 64 * memory_at(1024));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_agree_with_products),
        cmocka_unit_test(a_few_queries_agree_with_products),
        cmocka_unit_test(opaque_matrices_agree_with_products),
        cmocka_unit_test(scores_in_registers_agree_with_products),
        cmocka_unit_test(scores_through_scratch_agree_with_products),
        cmocka_unit_test(memory_is_linear_in_the_length),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
