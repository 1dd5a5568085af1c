/* Training that fits a device's memory, planned with no device. */
#include <string.h>

#include "base/size.h"
#include "support/support.h"
#include "weft/lm.h"

enum {
    LENGTH = 2048
};

static const weft_lm_config llama_8b = {.vocabulary = 128256,
                                        .context = 8192,
                                        .layers = 32,
                                        .heads = 32,
                                        .width = 4096,
                                        .positions = WEFT_LM_ROPE,
                                        .norm = WEFT_LM_RMS_NORM,
                                        .activation = WEFT_LM_SWIGLU,
                                        .key_value_heads = 8,
                                        .mlp_width = 14336,
                                        .untied_head = true};

static weft_device_info h100_with(int64_t mib) {
    return (weft_device_info){.kind = WEFT_DEVICE_DISCRETE,
                              .features = WEFT_FEATURE_SUBGROUPS | WEFT_FEATURE_F16 |
                                          WEFT_FEATURE_BF16 | WEFT_FEATURE_MATRIX_UNITS |
                                          WEFT_FEATURE_MATRIX_ELEMENTS | WEFT_FEATURE_MATRIX_MATH,
                              .max_buffer_bytes = UINT32_MAX,
                              .max_binding_bytes = UINT32_MAX,
                              .max_storage_buffers = 31,
                              .max_workgroup_bytes = 48 * WF_KIB,
                              .subgroup_size = 32,
                              .matrix_size = 16,
                              .backend_id = WEFT_BACKEND_VULKAN,
                              .free_bytes = (uint64_t)(mib * WF_MIB)};
}

/* Tunes on ten conversations of LENGTH tokens, with every choice left to the trainer. */
static weft_status estimate(const weft_lm_config *config, const char *quantize, int64_t mib,
                            weft_lm_memory *memory) {
    static const int32_t tokens[10 * LENGTH];
    int32_t bounds[10][3];
    for (int i = 0; i < 10; i++)
        memcpy(bounds[i], (int32_t[]){i * LENGTH, i * LENGTH + 9, (i + 1) * LENGTH},
               sizeof bounds[i]);
    weft_tokenizer *tokenizer;
    assert_ok(weft_tokenizer_train("ab", 2, NULL, &tokenizer));
    weft_lm *lm;
    assert_ok(weft_lm_create(NULL, config, NULL, &lm));
    assert_ok(weft_lm_quantize(lm, quantize));
    weft_lm_recipe recipe;
    assert_ok(weft_lm_tuning_recipe(config, true, &recipe));
    recipe.adapter.rank = 16;
    recipe.precision = WEFT_PRECISION_MIXED;
    const weft_device_info target = h100_with(mib);
    const weft_lm_trainer_options options = {
        tokenizer, .target = &target,
        .choose = {.replies_only = true, .sequence = true, .batch = true, .memory = true}};
    const weft_lm_data data = {tokens, WF_COUNT(tokens), *bounds, sizeof bounds / sizeof **bounds};
    weft_status status = weft_lm_estimate_memory(lm, &recipe, &data, &options, memory);
    weft_lm_destroy(lm);
    weft_tokenizer_destroy(tokenizer);
    return status;
}

static void lora_on_eight_billion_weights_of_four_bits_fits_8000_mib(void **state) {
    (void)state;
    weft_lm_memory memory;
    assert_ok(estimate(&llama_8b, "q4_k", 8000, &memory));
    print_message("%d MiB, of which activations %d\n", (int)(memory.total / WF_MIB),
                  (int)(memory.activations / WF_MIB));
    assert_int_in_range(memory.total / WF_MIB, 5000, 7500);
    assert_int_in_range(memory.weights / WF_MIB, 4500, 4700);
    assert_int_equal(memory.gradients / WF_MIB, 160); /* of the adapter alone */
}

static void what_cannot_fit_is_refused_with_what_would(void **state) {
    (void)state;
    weft_lm_config config = llama_8b;
    config.layers = 1;
    weft_lm_memory memory;
    assert_int_equal(estimate(&config, "q4_k", 1400, &memory), WEFT_ERROR_MEMORY);
    assert_non_null(strstr(weft_last_error(), "one sequence of 2048 tokens"));
    assert_non_null(strstr(weft_last_error(), "would fit in"));
    assert_non_null(strstr(weft_last_error(), "with a context of"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lora_on_eight_billion_weights_of_four_bits_fits_8000_mib),
        cmocka_unit_test(what_cannot_fit_is_refused_with_what_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
