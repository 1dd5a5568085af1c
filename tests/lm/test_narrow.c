/* A decoder's ways of saving bytes, each against the plain way: its loss in chunks, its norms
 * folded into its layers, and its weights in f16 and in 8 bits. */
#include <math.h>

#include "lm/train/head_loss.h"
#include "runtime/rounding.h"
#include "support/compare.h"
#include "weft/lm.h"

enum {
    VOCABULARY = 37,
    LENGTH = 12
};

static void expect_same_traces(weft_device *device, tracer *trace, const void *fast,
                               const void *plain) {
    const way how = {device->target};
    expect_agreement(device, (trial){trace, fast, how}, (trial){trace, plain, how}, NULL, 1e-5);
}

static int trace_head(weft_graph *graph, const void *options, weft_tensor *loss,
                      weft_tensor *sources) {
    const int32_t targets[] = {3, 36, -1, 0, 9, 9, 21, -1, 5, 30};
    sources[0] = normal(graph, "hidden", WEFT_SHAPE(2, 5, 8));
    sources[1] = normal(graph, "table", WEFT_SHAPE(VOCABULARY, 8));
    *loss = wf_head_loss(sources[0], sources[1],
                         weft_constant(graph, WEFT_I32, WEFT_SHAPE(2, 5), targets), options);
    return 2;
}

static void chunks_and_padding_change_no_loss_or_gradient(void **state) {
    const wf_head_options whole = {.most_logits = WF_MOST_LOGITS};
    expect_same_traces(*state, trace_head, &(wf_head_options){.most_logits = 100, true}, &whole);
    const weft_cross_entropy_options smooth = {WEFT_REDUCE_SUM, .label_smoothing = 0.1};
    expect_same_traces(*state, trace_head, &(wf_head_options){smooth, 200, true},
                       &(wf_head_options){smooth, WF_MOST_LOGITS});
}

/* A linear layer does not see a norm behind another op. */
static int trace_normed(weft_graph *graph, const void *hidden, weft_tensor *result,
                        weft_tensor *sources) {
    sources[0] = normal(graph, "x", WEFT_SHAPE(2, 20, 8));
    sources[1] = normal(graph, "norm.weight", WEFT_SHAPE(8));
    sources[2] = normal(graph, "norm.bias", WEFT_SHAPE(8));
    sources[3] = normal(graph, "layer.weight", WEFT_SHAPE(6, 8));
    weft_tensor normed = weft_layer_norm(sources[0], "norm", NULL);
    *result = weft_linear(hidden ? weft_neg(weft_neg(normed)) : normed, "layer", 6, NULL);
    return 4;
}

static void a_norm_folded_into_a_layer_gives_the_same(void **state) {
    expect_same_traces(*state, trace_normed, NULL, "hidden");
}

static int trace_row(weft_graph *graph, const void *centred, weft_tensor *result,
                     weft_tensor *sources) {
    sources[0] = normal(graph, "x", WEFT_SHAPE(1, centred ? 520 : 36));
    normal(graph, "norm.weight", WEFT_SHAPE(weft_dim(sources[0], 1)));
    if (centred)
        normal(graph, "norm.bias", WEFT_SHAPE(weft_dim(sources[0], 1)));
    weft_tensor normed = centred ? weft_layer_norm(sources[0], "norm", NULL)
                                 : weft_rms_norm(sources[0], "norm", NULL);
    *result = weft_linear(normed, "layer", 6, NULL);
    return 1;
}

static void a_product_of_one_row_works_out_its_norm(void **state) {
    const weft_device *device = *state;
    way fast = {device->target};
    way plain = fast;
    fast.target.device_class = WF_CLASS_DISCRETE;
    plain.target.device_class = WF_CLASS_CPU;
    expect_ways_agree(*state, trace_row, "centred", fast, plain, "fn normed(", 1e-5);
    expect_ways_agree(*state, trace_row, NULL, fast, plain, "fn normed(", 1e-5);
}

static bool keep(const weft_lm_token *token, void *log_probability) {
    *(double *)log_probability = token->log_probability;
    return true;
}

static const int32_t prompt[LENGTH] = {5, 1, 34, 9, 9, 0, 36, 20, 7, 13, 5, 2};

/* Of the likeliest token after the prompt. */
static double log_probability(weft_lm *lm, weft_precision precision) {
    double found = 0;
    weft_generate_options options = {.prompt_ids = prompt,
                                     .prompt_id_count = LENGTH,
                                     .tokens = 1,
                                     .top_k = 1,
                                     .on_token = keep,
                                     .user = &found,
                                     .precision = precision};
    assert_ok(weft_lm_generate(lm, NULL, &options));
    return found;
}

static void scale_table(weft_lm *lm, float factor) {
    float table[VOCABULARY * 8];
    assert_ok(weft_model_read(weft_lm_model(lm), "tokens.weight", table, sizeof table));
    for (size_t i = 0; i < WF_COUNT(table); i++)
        table[i] *= factor;
    assert_ok(weft_model_write(weft_lm_model(lm), "tokens.weight", table, sizeof table));
}

static void narrow_weights_give_nearly_the_same_chances_and_follow_changes(void **state) {
    const weft_lm_config config = {
        .vocabulary = VOCABULARY, .context = 16, .layers = 1, .heads = 2, .width = 8};
    const double tolerances[] = {[WEFT_PRECISION_MIXED] = 1e-3, [WEFT_PRECISION_INT8] = 1e-2};
    weft_lm *lm;
    assert_ok(weft_lm_create(*state, &config, NULL, &lm));
    for (weft_precision narrow = WEFT_PRECISION_MIXED; narrow <= WEFT_PRECISION_INT8; narrow++) {
        double before = log_probability(lm, narrow);
        scale_table(lm, 3);
        double found = log_probability(lm, narrow);
        double expected = log_probability(lm, WEFT_PRECISION_F32);
        assert_true(found != expected && fabs(found / expected - 1) < tolerances[narrow]);
        assert_true(fabs(before / expected - 1) > 0.05);
    }
    weft_lm_destroy(lm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_and_padding_change_no_loss_or_gradient),
        cmocka_unit_test(a_norm_folded_into_a_layer_gives_the_same),
        cmocka_unit_test(a_product_of_one_row_works_out_its_norm),
        cmocka_unit_test(narrow_weights_give_nearly_the_same_chances_and_follow_changes),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
