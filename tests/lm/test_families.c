/* Configs of Transformers, exports, and the cost of routed experts. tests/command holds each
 * family's results against Transformers. */
#include <string.h>

#include "base/size.h"
#include "collect.h"
#include "io/os/file.h"
#include "lm/hf/families.h"
#include "support/support.h"
#include "weft/io.h"

/* `members` come first in the file, and the model is small. */
static weft_status import(const char *type, const char *members, weft_lm_config *config) {
    wf_text json = {0};
    wf_text_printf(&json,
                   "{%s%s\"model_type\": \"%s\", \"num_hidden_layers\": 4, \"hidden_size\": 256}",
                   members, members[0] ? ", " : "", type);
    weft_status status = weft_lm_import_config(weft_native_host(), json.data, json.length, config);
    wf_text_free(&json);
    return status;
}

static void a_missing_key_takes_its_default_and_a_null_none(void **state) {
    (void)state;
    weft_lm_config config;
    assert_ok(import("mistral", "", &config));
    assert_int_equal(config.window, 4096);
    assert_int_equal(config.key_value_heads, 8);
    assert_ok(import("mistral", "\"sliding_window\": null", &config));
    assert_int_equal(config.window, 0);
    assert_ok(import("mistral", "\"layer_types\": null", &config));
    assert_string_equal(config.family, "ministral");
    assert_ok(import("qwen2", "\"sliding_window\": 7", &config));
    assert_int_equal(config.window, 0);
    assert_ok(import("gemma2", "\"sliding_window_pattern\": 4", &config));
    assert_string_equal(config.full_layers, "1,3");
    assert_ok(import("qwen3_moe", "\"decoder_sparse_step\": 4", &config));
    assert_string_equal(config.dense_layers, "0-2");
}

static void what_would_change_the_result_is_refused(void **state) {
    (void)state;
    static const struct {
        const char *type, *members, *named;
    } cases[] = {
        {"mamba", "", "\"mamba\" is none of gpt2, llama"},
        {"llama", "\"quantization_config\": {\"bits\": 4}", "quantization_config"},
        {"llama", "\"hidden_act\": \"relu\"", "hidden_act"},
        {"llama", "\"is_causal\": false", "is_causal"},
        {"llama", "\"sliding_window\": 16", "sliding_window"},
        {"llama", "\"partial_rotary_factor\": 0.5", "partial_rotary_factor"},
        {"llama", "\"rope_scaling\": {\"type\": \"dynamic\", \"factor\": 2}", "type"},
        {"llama", "\"rope_parameters\": {\"mrope_section\": [1]}", "mrope_section"},
        {"phi3", "\"rope_scaling\": {\"rope_type\": \"linear\", \"factor\": 2}", "rope_type"},
        {"gpt2", "\"scale_attn_weights\": false", "scale_attn_weights"},
        {"gemma3_text", "\"use_bidirectional_attention\": true", "use_bidirectional_attention"},
        {"gemma3_text", "\"attn_logit_softcapping\": 50", "attn_logit_softcapping"},
        {"gemma3_text", "\"rope_parameters\": {\"rope_theta\": 5}", "rope_parameters"},
        {"qwen3", "\"layer_types\": [\"linear_attention\"]", "layer_types"},
    };
    weft_lm_config config;
    for (size_t i = 0; i < WF_COUNT(cases); i++)
        assert_fails(import(cases[i].type, cases[i].members, &config), WEFT_ERROR_UNSUPPORTED,
                     cases[i].named);
    assert_fails(import("granite", "\"logits_scaling\": 0", &config), WEFT_ERROR_FORMAT,
                 "logits_scaling");
    assert_fails(import("smollm3", "\"no_rope_layers\": [1]", &config), WEFT_ERROR_FORMAT,
                 "each layer");
    assert_fails(import("qwen3_moe", "\"num_experts\": 4", &config), WEFT_ERROR_ARGUMENT,
                 "active_experts");
    assert_fails(
        import("phi3",
               "\"rope_scaling\": {\"type\": \"su\", \"short_factor\": [1], \"long_factor\": [2]}",
               &config),
        WEFT_ERROR_ARGUMENT, "4 short and long factors");
}

static void each_family_is_stored_and_exported_as_itself(void **state) {
    (void)state;
    const wf_family *family;
    for (int i = 0; (family = wf_family_at(i)); i++) {
        weft_lm_config config, stored, exported;
        wf_text json = {0};
        assert_ok(import(family->type, "", &config));
        assert_ok(weft_lm_config_write(&config, collect_in(&json)));
        assert_ok(weft_lm_config_read(weft_native_host(), json.data, json.length, &stored));
        assert_ok(wf_family_exported(&stored, &exported));
        assert_string_equal(exported.family, family->type);
        wf_text_free(&json);
    }
}

static void a_decoder_of_no_family_finds_one_or_is_refused(void **state) {
    (void)state;
    weft_lm_config exported, config = {32,
                                       16,
                                       2,
                                       2,
                                       8,
                                       .positions = WEFT_LM_ROPE,
                                       .norm = WEFT_LM_RMS_NORM,
                                       .activation = WEFT_LM_SWIGLU,
                                       .window = 4,
                                       .full_layers = "1"};
    assert_ok(wf_family_exported(&config, &exported));
    assert_string_equal(exported.family, "ministral");
    config.qkv_bias = true;
    assert_ok(wf_family_exported(&config, &exported));
    assert_string_equal(exported.family, "qwen2");
    config.logit_cap = 30;
    assert_fails(wf_family_exported(&config, &exported), WEFT_ERROR_UNSUPPORTED,
                 "nearest is llama");
    config.full_layers[0] = '2';
    assert_fails(weft_lm_create(NULL, &config, NULL, &(weft_lm *){NULL}), WEFT_ERROR_ARGUMENT,
                 "full_layers");
}

/* The operations of a forward and a backward pass in the experts' own products. */
static double expert_operations(int64_t experts, int64_t tokens) {
    weft_lm_config config = {
        32, tokens, 1, 2, 16, .experts = experts, .active_experts = 2, .expert_width = 64};
    weft_lm *lm;
    assert_ok(weft_lm_create(NULL, &config, NULL, &lm));
    weft_graph *graph = weft_graph_create(weft_lm_model(lm));
    weft_tensor logits =
        weft_lm_logits(lm, weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, tokens)), NULL);
    weft_tensor table = weft_parameter(graph, "tokens.weight", WEFT_SHAPE(32, 16), NULL), gradient;
    assert_ok(weft_gradients(weft_sum(logits, WEFT_ALL_AXES, false), &table, 1, &gradient));
    weft_output(gradient, "gradient");
    weft_plan *plan;
    assert_ok(weft_plan_create(graph, NULL, &(weft_compile_options){.no_fusion = true}, &plan));
    double operations = 0;
    for (int i = 0; i < weft_plan_step_count(plan); i++)
        if (strstr(weft_plan_get_step(plan, i)->name, "routed_matmul"))
            operations += weft_plan_get_step(plan, i)->operations;
    weft_plan_destroy(plan);
    weft_graph_destroy(graph);
    weft_lm_destroy(lm);
    return operations;
}

static void experts_cost_at_most_twice_what_the_active_ones_need(void **state) {
    (void)state;
    for (int64_t tokens = 1; tokens <= 1024; tokens *= 32) {
        const int products = 4, active = 2;
        int64_t needed = products * tokens * active * 2 * 16 * 64;
        for (int64_t experts = 4; experts <= 1024; experts *= 16) {
            assert_int_in_range((int64_t)expert_operations(experts, tokens), needed, 2 * needed);
        }
    }
}

static void a_storage_type_that_gguf_lacks_is_exported_as_f32(void **state) {
    (void)state;
    static const char name[] = "blocks.0.attention.out.weight";
    weft_lm_config config;
    assert_ok(import("llama", "\"vocab_size\": 8, \"intermediate_size\": 32", &config));
    weft_device *device = open_device((weft_device_options){.backend = WEFT_BACKEND_CPU});
    weft_lm *lm;
    assert_ok(weft_lm_create(device, &config, NULL, &lm));
    assert_ok(weft_model_set_storage(weft_lm_model(lm), name, WEFT_STORAGE_INT4));
    static float values[256 * 256], exported[256 * 256];
    assert_ok(weft_model_read(weft_lm_model(lm), name, values, sizeof values));
    wf_text bytes = {0};
    assert_ok(weft_lm_export_gguf(lm, NULL, weft_native_host(), NULL, wf_text_writer(&bytes)));
    weft_gguf *file;
    assert_ok(weft_gguf_open((weft_bytes){bytes.data, bytes.length}, &file));
    weft_lm_destroy(lm);
    weft_tokenizer *none;
    assert_ok(weft_lm_import_gguf(device, weft_native_host(), &(const weft_gguf *){file}, 1, NULL,
                                  &lm, &none));
    assert_ok(weft_model_read(weft_lm_model(lm), name, exported, sizeof exported));
    assert_memory_equal(exported, values, sizeof values);
    weft_lm_destroy(lm);
    weft_gguf_close(file);
    wf_text_free(&bytes);
    weft_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_key_takes_its_default_and_a_null_none),
        cmocka_unit_test(what_would_change_the_result_is_refused),
        cmocka_unit_test(each_family_is_stored_and_exported_as_itself),
        cmocka_unit_test(a_decoder_of_no_family_finds_one_or_is_refused),
        cmocka_unit_test(experts_cost_at_most_twice_what_the_active_ones_need),
        cmocka_unit_test(a_storage_type_that_gguf_lacks_is_exported_as_f32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
