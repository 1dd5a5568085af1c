/* First values, resets, captures, weights by name, polling, and the mistakes of each. */
#include <math.h>
#include <string.h>

#include "collect.h"
#include "support/support.h"
#include "weft/io.h"

static void each_init_has_its_deviation(void **state) {
    enum {
        OUTPUTS = 300,
        INPUTS = 25,
        KERNEL = 4,
        COUNT = OUTPUTS * INPUTS * KERNEL
    };
    const struct {
        weft_init init;
        double variance;
        bool is_uniform;
    } rows[] = {{{WEFT_INIT_KAIMING_NORMAL}, 2.0 / 100},
                {{WEFT_INIT_KAIMING_UNIFORM, 3}, 9.0 / 100, true},
                {{WEFT_INIT_XAVIER_NORMAL, 2}, 4.0 / 650},
                {{WEFT_INIT_XAVIER_UNIFORM}, 1.0 / 650, true}};
    static float values[COUNT];
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        fixture test = begin_fixture(*state);
        weft_parameter(test.graph, "w", WEFT_SHAPE(OUTPUTS, INPUTS, KERNEL), &rows[row].init);
        assert_ok(weft_model_read(test.model, "w", values, sizeof values));
        double squares = 0, most = 0;
        for (int i = 0; i < COUNT; i++) {
            double square = values[i] * values[i] / rows[row].variance;
            squares += square;
            most = fmax(most, square);
        }
        assert_double_equal(squares / COUNT, 1, 0.03);
        assert_int_equal(most < 3.001, rows[row].is_uniform);
        end_fixture(&test);
    }
}

/* The loss is (3 w)^2, with w = 1 at first. The state counts the batches. */
static weft_trainer *begin_descent(const fixture *test) {
    weft_tensor batches = weft_state(test->graph, "batches", WEFT_F32, WEFT_SCALAR, NULL);
    weft_assign(batches, weft_add_scalar(batches, 1));
    weft_tensor w =
        weft_parameter(test->graph, "w", WEFT_SCALAR, &(weft_init){WEFT_INIT_CONSTANT, 1});
    weft_tensor hidden = weft_output(weft_mul_scalar(w, 3), "hidden");
    weft_tensor loss = weft_square(hidden);
    weft_tensor slope;
    assert_ok(weft_gradients(loss, &hidden, 1, &slope));
    weft_output(slope, "slope");
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(loss, &(weft_train_options){WEFT_SGD, 0.01, .momentum = 0.5},
                                  &trainer));
    return trainer;
}

static void expect_scalar(weft_model *model, const char *name, double expected) {
    float found;
    assert_ok(weft_model_read(model, name, &found, sizeof found));
    assert_double_equal(found, expected, 1e-6);
}

static void the_model_and_the_optimizer_reset_apart(void **state) {
    fixture test = begin_fixture(*state);
    weft_trainer *trainer = begin_descent(&test);
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_model_reset(test.model));
    expect_scalar(test.model, "batches", 0);
    assert_ok(weft_trainer_step(trainer));
    expect_scalar(test.model, "w", 1 - 0.01 * (18 + 0.5 * 18));

    assert_ok(weft_trainer_accumulate(trainer));
    assert_ok(weft_trainer_reset(trainer));
    assert_int_equal(weft_trainer_step_count(trainer), 0);
    assert_fails(weft_trainer_update(trainer), WEFT_ERROR_ARGUMENT, "no batch");
    assert_ok(weft_trainer_step(trainer));
    expect_scalar(test.model, "w", 0.73 * (1 - 0.01 * 18));
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

static void a_trainer_captures_a_value_and_its_gradient(void **state) {
    fixture test = begin_fixture(*state);
    weft_trainer *trainer = begin_descent(&test);
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_trainer_step(trainer));
    expect_floats(weft_trainer_program(trainer), "hidden", (float[]){3 * 0.82f}, 1, 1e-6);
    expect_floats(weft_trainer_program(trainer), "slope", (float[]){6 * 0.82f}, 1, 1e-6);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

/* Each poll comes right after more work is queued. */
static void a_fetch_arrives_while_the_device_stays_busy(void **state) {
    fixture test = begin_fixture(*state);
    weft_trainer *trainer = begin_descent(&test);
    float hidden = 0;
    bool arrived = false;
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_program_fetch(weft_trainer_program(trainer), "hidden", &hidden, sizeof hidden));
    while (!arrived) {
        assert_true(hidden == 0);
        assert_ok(weft_trainer_step(trainer));
        assert_ok(weft_device_poll_fetch(*state, &hidden, sizeof hidden, &arrived));
    }
    assert_true(hidden == 3);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

static void binary_cross_entropy_is_finite_at_certainty(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor chances = weft_input(test.graph, "chances", WEFT_F32, WEFT_SHAPE(4));
    weft_tensor targets = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(4), (float[]){0, 1, 0, 1});
    weft_tensor losses =
        weft_binary_cross_entropy(chances, targets, &(weft_binary_loss_options){WEFT_REDUCE_NONE});
    weft_tensor slopes;
    assert_ok(weft_gradients(weft_sum(weft_output(losses, "losses"), WEFT_ALL_AXES, false),
                             &chances, 1, &slopes));
    weft_output(slopes, "slopes");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    assert_ok(weft_program_set(test.program, "chances", (float[]){0, 0, 1, 1}, sizeof(float[4])));
    run_fixture(&test);
    expect_floats(test.program, "losses", (float[]){0, 100, 100, 0}, 4, 0);
    expect_floats(test.program, "slopes", (float[]){0, -1e12f, 1e12f, 0}, 4, 1e-6);
    end_fixture(&test);
}

/* ---- Weights by name ---- */

static weft_safetensors *open_text(const wf_text *text) {
    weft_safetensors *file;
    assert_ok(
        weft_safetensors_open(weft_native_host(), (weft_bytes){text->data, text->length}, &file));
    return file;
}

static weft_status load(weft_model *model, const weft_stored_tensor *tensors, int count,
                        weft_state_dict_options options) {
    wf_text text = {0};
    assert_ok(
        weft_safetensors_write(&(weft_safetensors_contents){tensors, count}, collect_in(&text)));
    weft_safetensors *file = open_text(&text);
    weft_status status = weft_state_dict_load(model, file, &options);
    weft_safetensors_close(file);
    wf_text_free(&text);
    return status;
}

static void count_mismatch(const char *name, weft_mismatch kind, void *counts) {
    assert_non_null(name);
    ((int *)counts)[kind]++;
}

static void mismatches_are_listed_together_and_change_nothing(void **state) {
    fixture test = begin_fixture(*state);
    const double two = 2;
    const int64_t too_many = INT64_C(1) << 40;
    const weft_stored_tensor tensors[] = {{"a", "F64", {0}, &two, sizeof two},
                                          {"stray", "F64", {0}, &two, sizeof two},
                                          {"count", "I64", {0}, &too_many, sizeof too_many},
                                          {"b", "F32", {1, {2}}, &two, sizeof two}};
    const weft_state_dict_options strict = {0};
    const weft_state_dict_options lenient = {true, true};
    assert_fails(load(test.model, tensors, 1, strict), WEFT_ERROR_ARGUMENT, "trace a graph first");
    weft_parameter(test.graph, "a", WEFT_SCALAR, NULL);
    weft_parameter(test.graph, "b", WEFT_SHAPE(3), NULL);
    weft_parameter(test.graph, "c", WEFT_SCALAR, NULL);
    weft_state(test.graph, "count", WEFT_I32, WEFT_SCALAR, NULL);
    assert_fails(
        load(test.model, tensors, 4, strict), WEFT_ERROR_SHAPE,
        "missing \"c\"; extra \"stray\"; misshapen \"b\" (F32 [2] in the file, F32 [3] in");
    assert_fails(load(test.model, tensors, 3, lenient), WEFT_ERROR_LIMIT,
                 "\"count\" is 1099511627776");
    expect_scalar(test.model, "a", 0);
    assert_ok(load(test.model, tensors, 2, lenient));
    expect_scalar(test.model, "a", 2);

    for (int i = 0; i < 100; i++) {
        weft_scope_begin(test.graph, "layers", i);
        weft_parameter(test.graph, "weight", WEFT_SCALAR, NULL);
        weft_scope_end(test.graph);
    }
    int counts[3] = {0};
    const weft_state_dict_options counting = {.on_mismatch = count_mismatch, .user = counts};
    assert_fails(load(test.model, tensors, 4, counting), WEFT_ERROR_SHAPE,
                 "\"layers.10.weight\" and 89 more; extra \"stray\"; misshapen");
    assert_memory_equal(counts, ((int[]){101, 1, 1}), sizeof counts);
    end_fixture(&test);
}

static void weights_are_saved_in_half_precision(void **state) {
    fixture test = begin_fixture(*state);
    weft_trainer *trainer = begin_descent(&test);
    assert_ok(weft_trainer_step(trainer));
    wf_text text = {0};
    weft_checkpoint_options options = {trainer, .float_dtype = "BF16"};
    assert_fails(weft_checkpoint_save(test.model, &options, collect_in(&text)), WEFT_ERROR_ARGUMENT,
                 "float_dtype cannot go with a trainer");
    options.trainer = NULL;
    assert_ok(weft_checkpoint_save(test.model, &options, collect_in(&text)));
    weft_safetensors *file = open_text(&text);
    assert_int_equal(weft_safetensors_list(file)->tensor_count, 2);
    assert_ok(weft_state_dict_load(test.model, file, NULL));
    expect_scalar(test.model, "w", 210.0 / 256); /* the nearest to 0.82 */
    options.float_dtype = "I8";
    assert_fails(weft_checkpoint_save(test.model, &options, collect_in(&text)), WEFT_ERROR_ARGUMENT,
                 "float_dtype is \"I8\"");
    weft_safetensors_close(file);
    wf_text_free(&text);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

/* ---- Mistakes ---- */

/* `call` may use x, f32 [2, 3, 8], and ids, i32 [2, 3]. */
#define assert_mistake(call, part)                                                                 \
    do {                                                                                           \
        fixture test = begin_fixture(NULL);                                                        \
        x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(2, 3, 8));                            \
        ids = weft_input(test.graph, "ids", WEFT_I32, WEFT_SHAPE(2, 3));                           \
        call;                                                                                      \
        expect_mistake(&test, part);                                                               \
    } while (0)

static void expect_mistake(fixture *test, const char *part) {
    if (weft_graph_status(test->graph) == WEFT_OK || !strstr(weft_last_error(), part))
        fail_with("expected \"%s\", not \"%s\"", part, weft_last_error());
    end_fixture(test);
}

#define ROPE(...) weft_rope(x, &(weft_rope_options){__VA_ARGS__})
#define ATTEND(...) weft_multi_head_attention(x, "a", 4, &(weft_multi_head_options){__VA_ARGS__})
#define ENTROPY(...) weft_cross_entropy(x, ids, &(weft_cross_entropy_options){__VA_ARGS__})
#define LINEAR(...) weft_linear(x, "l", 4, &(weft_linear_options){__VA_ARGS__})

static void mistakes_in_layers_name_the_argument(void **state) {
    (void)state;
    weft_tensor x, ids;
    assert_mistake(weft_linear(x, "l", -1, NULL), "linear: width must be");
    assert_mistake(LINEAR(.bias = {WEFT_INIT_KAIMING_NORMAL}), "l.bias: Kaiming's and Xavier's");
    assert_mistake(LINEAR(.weight = {WEFT_INIT_NORMAL, NAN}), "l.weight: init.value");
    assert_mistake(weft_embedding(ids, "e", -1, 4, NULL), "embedding: count must be");
    assert_mistake(weft_rms_norm(ids, "n", NULL), "cast x to f32");
    assert_mistake(weft_rms_norm(x, NULL, NULL), "name is empty");
    assert_mistake(weft_layer_norm(x, "n", &(weft_norm_options){.epsilon = -1}),
                   "layer_norm: epsilon");
    assert_mistake(ROPE(.width = 3), "rope: a width of 3");
    assert_mistake(ROPE(.width = 10), "rope: a width of 10");
    assert_mistake(ROPE(.base = -1), "rope: base");
    assert_mistake(ROPE(.positions = x), "positions [2, 3, 8] does not broadcast to [2, 3]");
    assert_mistake(ROPE(.frequencies = ids), "frequencies must be f32 [4], not i32 [2, 3]");
    assert_mistake(weft_multi_head_attention(x, "a", 3, NULL), "does not split into 3 heads");
    assert_mistake(ATTEND(.key_heads = 3), "key_heads is 3");
    assert_mistake(ATTEND(.source = ids), "source must be f32");
    assert_mistake(ATTEND(.mask = ids), "mask must be f32 or bool");
    assert_mistake(ATTEND(.mask = weft_cast(x, WEFT_BOOL)), "mask [2, 3, 8] does not broadcast");
    assert_mistake(ATTEND(.dropout = 2), "dropout rate 2");
    assert_mistake(ATTEND(.capture = "x"), "already has an input named \"x\"");
    assert_mistake(ATTEND(.source = weft_neg(x), .rope = &(weft_rope_options){0}), "rope cannot");
    assert_mistake(ATTEND(.source = weft_transpose(x, 1, 2), .packed = true), "packed needs");
}

static void mistakes_in_losses_name_the_argument(void **state) {
    (void)state;
    weft_tensor x, ids;
    assert_mistake(ENTROPY(.label_smoothing = 1.5), "label_smoothing must be from 0 to 1");
    assert_mistake(ENTROPY(.mask = ids), "mask must be bool");
    assert_mistake(ENTROPY(.mask = weft_cast(x, WEFT_BOOL)), "mask [2, 3, 8] does not broadcast");
    assert_mistake(ENTROPY(.reduction = WEFT_REDUCE_NONE + 1), "reduction is not");
    assert_mistake(weft_mse(x, weft_cast(x, WEFT_I32)), "mse: target must be f32");
    assert_mistake(weft_binary_cross_entropy(x, ids, NULL), "the target [2, 3] differ");
    assert_mistake(weft_binary_cross_entropy_with_logits(
                       x, x, &(weft_binary_loss_options){.positive_weight = ids}),
                   "positive_weight must be f32");
}

static void mistakes_in_training_and_files_name_the_argument(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor loss = weft_parameter(test.graph, "w", WEFT_SCALAR, NULL);
    const struct {
        weft_train_options options;
        const char *part;
    } rows[] = {{{.momentum = 0.9}, "momentum is for WEFT_SGD"},
                {{WEFT_SGD, .momentum = 1}, "momentum cannot be 1"},
                {{WEFT_SGD, .nesterov = true}, "nesterov needs a momentum"},
                {{.schedule = {WEFT_SCHEDULE_STEP}}, "schedule.drop_steps"},
                {{.schedule = {WEFT_SCHEDULE_LINEAR}}, "schedule.total_steps"},
                {{.schedule.drop_factor = 10}, "schedule.drop_factor cannot be 10"}};
    const weft_status argument = WEFT_ERROR_ARGUMENT;
    weft_trainer *trainer;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        assert_fails(weft_trainer_create(loss, &rows[i].options, &trainer), argument, rows[i].part);

    float values[2] = {0};
    weft_stored_tensor tensor = {"t", "F32", {1, {2}}, values, sizeof values};
    assert_fails(weft_stored_convert(&tensor, "f32", values, 8), argument, "dtype is \"f32\"");
    assert_fails(weft_stored_convert(&tensor, "F16", values, 8), argument, "size is 8");
    assert_fails(weft_stored_convert(&tensor, "F16", NULL, 4), argument, "data is NULL");
    assert_fails(weft_stored_convert(&tensor, "F8_E4M3", values, 2), WEFT_ERROR_UNSUPPORTED, "F8");
    tensor.size--;
    assert_fails(weft_npy_write(&tensor, NULL, collect_in(NULL)), argument, "its 7 bytes");
    assert_fails(weft_safetensors_write(&(weft_safetensors_contents){NULL, 1}, collect_in(NULL)),
                 argument, "tensor_count");
    assert_fails(weft_state_dict_load(test.model, NULL, NULL), argument, "file is NULL");
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_init_has_its_deviation),
        cmocka_unit_test(the_model_and_the_optimizer_reset_apart),
        cmocka_unit_test(a_trainer_captures_a_value_and_its_gradient),
        cmocka_unit_test(a_fetch_arrives_while_the_device_stays_busy),
        cmocka_unit_test(binary_cross_entropy_is_finite_at_certainty),
        cmocka_unit_test(mismatches_are_listed_together_and_change_nothing),
        cmocka_unit_test(weights_are_saved_in_half_precision),
        cmocka_unit_test(mistakes_in_layers_name_the_argument),
        cmocka_unit_test(mistakes_in_losses_name_the_argument),
        cmocka_unit_test(mistakes_in_training_and_files_name_the_argument),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
