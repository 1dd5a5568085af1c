/* Adapters and teams on memory. tests/command holds training against PyTorch and PEFT. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "collect.h"
#include "lm/train/process_group.h"
#include "support/support.h"
#include "weft/io.h"

enum {
    VOCABULARY = 12,
    CONTEXT = 8,
    LOGITS = CONTEXT * VOCABULARY
};

static const weft_lm_config config = {VOCABULARY,
                                      CONTEXT,
                                      .layers = 1,
                                      .heads = 2,
                                      .width = 8,
                                      .positions = WEFT_LM_ROPE,
                                      .norm = WEFT_LM_RMS_NORM,
                                      .activation = WEFT_LM_SWIGLU,
                                      .key_value_heads = 1};
static const int32_t tokens[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2, 3, 4, 5, 6, 7, 8};
static const weft_lm_data data = {tokens, WF_COUNT(tokens)};

typedef struct logits {
    float values[LOGITS];
} logits;

static logits logits_of(weft_lm *lm) {
    logits found;
    assert_ok(weft_lm_inspect(lm, tokens, CONTEXT, &(weft_lm_inspection){found.values}));
    return found;
}

static double distance(logits a, logits b) {
    double squares = 0;
    for (int i = 0; i < LOGITS; i++)
        squares += pow(a.values[i] - b.values[i], 2);
    return sqrt(squares);
}

static weft_lm_recipe recipe_for(const char *name) {
    weft_lm_recipe recipe;
    assert_ok(weft_lm_tuning_recipe(&config, true, &recipe));
    snprintf(recipe.adapter.name, sizeof recipe.adapter.name, "%s", name);
    recipe.adapter.rank = 4;
    recipe.seed = (unsigned char)name[0];
    recipe.batch = 2;
    recipe.learning_rate = 0.03;
    recipe.warmup_steps = 0;
    recipe.validation_fraction = 0;
    return recipe;
}

static weft_lm_trainer *train(weft_lm *lm, weft_lm_recipe recipe, int steps) {
    weft_lm_trainer *trainer;
    assert_ok(weft_lm_trainer_create(lm, &recipe, &data, &trainer));
    for (int step = 0; step < steps; step++)
        assert_ok(weft_lm_trainer_step(trainer));
    return trainer;
}

static void adapters_are_trained_switched_and_merged_by_name(void **state) {
    weft_lm *lm;
    assert_ok(weft_lm_create(*state, &config, NULL, &lm));
    logits plain = logits_of(lm);
    weft_lm_trainer_destroy(train(lm, recipe_for("warp"), 5));
    logits warp = logits_of(lm);
    weft_lm_trainer *trainer = train(lm, recipe_for("loom"), 0);
    assert_true(distance(logits_of(lm), plain) < 1e-6);
    assert_ok(weft_lm_trainer_step(trainer));
    assert_fails(weft_lm_adapter_merge(lm, "loom"), WEFT_ERROR_ARGUMENT, "has a trainer");
    weft_lm_trainer_destroy(trainer);
    assert_true(distance(warp, plain) > 0.1 && distance(logits_of(lm), warp) > 0.1);
    assert_fails(weft_lm_adapter_add(lm, &(weft_lm_adapter){"warp", 2}), WEFT_ERROR_EXISTS, "warp");
    assert_fails(weft_lm_adapter_add(lm, &(weft_lm_adapter){.rank = 2, .targets = "up,left"}),
                 WEFT_ERROR_ARGUMENT, "\"left\"");

    assert_ok(weft_lm_adapter_attach(lm, NULL));
    assert_true(distance(logits_of(lm), plain) == 0);
    assert_ok(weft_lm_adapter_attach(lm, "warp"));
    assert_true(distance(logits_of(lm), warp) == 0);
    assert_ok(weft_lm_adapter_merge(lm, "warp"));
    assert_null(weft_lm_adapter_attached(lm));
    assert_true(distance(logits_of(lm), warp) < 1e-5);
    assert_string_equal(weft_lm_adapter_at(lm, 0)->name, "loom");
    assert_ok(weft_lm_adapter_remove(lm, "loom"));
    assert_fails(weft_lm_adapter_attach(lm, "loom"), WEFT_ERROR_ARGUMENT, "no adapter \"loom\"");
    weft_lm_destroy(lm);
}

static bool halt(const weft_lm_token *token, void *user) {
    (void)token;
    (void)user;
    return false;
}

static void a_checkpoint_brings_its_adapter_along(void **state) {
    weft_lm *first, *resumed, *loaded;
    assert_ok(weft_lm_create(*state, &config, &(weft_model_options){7}, &first));
    assert_ok(weft_lm_create(*state, &config, NULL, &resumed));
    assert_ok(weft_lm_create(*state, &config, NULL, &loaded));
    weft_lm_trainer *trainer = train(first, recipe_for("warp"), 3);
    wf_text saved = {0};
    weft_safetensors *file;
    weft_lm_recipe recipe;
    const weft_host *host = weft_native_host();
    assert_ok(weft_lm_trainer_save(trainer, WEFT_LM_SAVE_ALL, collect_in(&saved)));
    assert_ok(weft_safetensors_open(host, (weft_bytes){saved.data, saved.length}, &file));
    assert_ok(weft_lm_set_weights(loaded, host, file));
    assert_true(distance(logits_of(loaded), logits_of(first)) == 0);

    assert_ok(weft_lm_describe_checkpoint(host, file, NULL, &recipe, NULL));
    weft_lm_trainer *heir = train(resumed, recipe, 0);
    assert_ok(weft_lm_trainer_resume(heir, host, file));
    assert_ok(weft_lm_trainer_step(heir));
    assert_ok(weft_lm_trainer_step(trainer));
    assert_true(distance(logits_of(resumed), logits_of(first)) == 0);
    /* The decoder then ends with both an adapter and generation's programs. */
    weft_generate_options options = {.prompt_ids = tokens, .prompt_id_count = 1, .on_token = halt};
    assert_ok(weft_lm_generate(loaded, NULL, &options));
    weft_safetensors_close(file);
    wf_text_free(&saved);
    weft_lm_trainer_destroy(trainer);
    weft_lm_trainer_destroy(heir);
    weft_lm_destroy(first);
    weft_lm_destroy(resumed);
    weft_lm_destroy(loaded);
}

/* The other process has three times this one's values. */
static weft_status add_partner(float *values, size_t count, void *calls) {
    ++*(int *)calls;
    for (size_t i = 0; i < count; i++)
        values[i] *= 4;
    return WEFT_OK;
}

static void buckets_of_any_size_hold_each_gradient_once(void **state) {
    weft_lm *lm;
    assert_ok(weft_lm_create(*state, &config, NULL, &lm));
    weft_lm_trainer *trainer = train(lm, recipe_for("warp"), 2);
    weft_model *model = weft_lm_model(lm);
    int64_t floats = weft_lm_trainer_describe(trainer)->trained_parameters + 1;
    const char *name = "gradient.blocks.0.mlp.down.lora_a";
    for (int64_t room = 7; room < 5000; room *= 9) {
        float before[4 * 32], after[4 * 32];
        int calls = 0;
        weft_trainer *base = weft_lm_trainer_base(trainer);
        assert_ok(weft_trainer_set_step_count(base, 2));
        assert_ok(weft_trainer_accumulate(base));
        assert_ok(weft_model_read(model, name, before, sizeof before));
        assert_ok(weft_trainer_set_step_count(base, 2));
        assert_ok(wf_process_group_accumulate(&(weft_lm_team){0, 2, add_partner, &calls}, base,
                                              (size_t)room));
        assert_ok(weft_model_read(model, name, after, sizeof after));
        assert_int_equal(calls, wf_ceil_div(floats, room));
        for (size_t i = 0; i < WF_COUNT(before); i++)
            assert_true(before[i] != 0 && after[i] == 2 * before[i]);
    }
    weft_lm_trainer_destroy(trainer);
    weft_lm_destroy(lm);
}

enum {
    DEEP_LAYERS = 6,
    DEEP_BUCKETS = 12,
    DOWN_FLOATS = 8 * 32
};

/* It follows the gradient of one tensor in each layer. */
typedef struct watch {
    weft_model *model;
    char names[DEEP_LAYERS][64];
    size_t size;
    int sums, layers_done[DEEP_BUCKETS];
} watch;

/* A read waits for all that is queued, so a gradient that is still zero has not been queued. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static weft_status count_layers_done(float *values, size_t count, void *user) {
    (void)values, (void)count;
    watch *seen = user;
    assert_true(seen->sums < DEEP_BUCKETS);
    for (int layer = 0; layer < DEEP_LAYERS; layer++) {
        float gradient[DOWN_FLOATS];
        assert_ok(weft_model_read(seen->model, seen->names[layer], gradient, seen->size));
        seen->layers_done[seen->sums] += gradient[0] != 0;
    }
    seen->sums++;
    return WEFT_OK;
}

static void buckets_are_summed_during_the_backward_pass(void **state) {
    weft_lm_config deep = config;
    deep.layers = DEEP_LAYERS;
    for (int lora = 0; lora < 2; lora++) {
        weft_lm *lm;
        assert_ok(weft_lm_create(*state, &deep, NULL, &lm));
        weft_lm_recipe recipe = recipe_for("warp");
        if (!lora)
            memset(&recipe.adapter, 0, sizeof recipe.adapter);
        weft_lm_trainer *trainer = train(lm, recipe, 1);
        const float zeros[DOWN_FLOATS] = {0};
        watch seen = {weft_lm_model(lm), .size = lora ? sizeof zeros / 2 : sizeof zeros};
        for (int layer = 0; layer < DEEP_LAYERS; layer++) {
            snprintf(seen.names[layer], sizeof *seen.names, "gradient.blocks.%d.mlp.down.%s", layer,
                     lora ? "lora_a" : "weight");
            assert_ok(weft_model_write(seen.model, seen.names[layer], zeros, seen.size));
        }
        int64_t floats = weft_lm_trainer_describe(trainer)->trained_parameters + 1;
        assert_ok(wf_process_group_accumulate(&(weft_lm_team){0, 2, count_layers_done, &seen},
                                              weft_lm_trainer_base(trainer),
                                              (size_t)wf_ceil_div(floats, DEEP_BUCKETS)));
        assert_int_in_range(seen.layers_done[0], 1, DEEP_LAYERS / 2);
        assert_int_in_range(seen.layers_done[DEEP_BUCKETS / 2], DEEP_LAYERS / 2, DEEP_LAYERS - 1);
        assert_int_equal(seen.layers_done[DEEP_BUCKETS - 1], DEEP_LAYERS);
        weft_lm_trainer_destroy(trainer);
        weft_lm_destroy(lm);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_are_trained_switched_and_merged_by_name),
        cmocka_unit_test(a_checkpoint_brings_its_adapter_along),
        cmocka_unit_test(buckets_of_any_size_hold_each_gradient_once),
        cmocka_unit_test(buckets_are_summed_during_the_backward_pass),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
