/* The trainer. tests/command compares a whole GPT with PyTorch. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "device/device.h"
#include "support/support.h"

enum {
    BATCH = 32,
    HIDDEN = 24
};

typedef struct fit {
    fixture test;
    weft_trainer *trainer;
} fit;

/* A small network for a sine, which takes `rows` points at a time. */
static fit begin_fit(weft_device *device, int64_t rows, weft_train_options options) {
    fit self = {begin_fixture(device)};
    weft_tensor x = weft_input(self.test.graph, "x", WEFT_F32, WEFT_SHAPE(rows, 1));
    weft_tensor y = weft_input(self.test.graph, "y", WEFT_F32, WEFT_SHAPE(rows, 1));
    weft_tensor hidden = weft_tanh(weft_linear(x, "hidden", HIDDEN, NULL));
    weft_parameter(self.test.graph, "unused", WEFT_SHAPE(2), NULL);
    assert_ok(weft_trainer_create(weft_mse(weft_linear(hidden, "out", 1, NULL), y), &options,
                                  &self.trainer));
    return self;
}

static void set_points(const fit *self, int first, int count) {
    float x[BATCH];
    float y[BATCH];
    for (int i = 0; i < count; i++) {
        x[i] = 6 * (float)(first + i) / BATCH - 3;
        y[i] = sinf(x[i]);
    }
    weft_program *program = weft_trainer_program(self->trainer);
    assert_ok(weft_program_set(program, "x", x, (size_t)count * sizeof(float)));
    assert_ok(weft_program_set(program, "y", y, (size_t)count * sizeof(float)));
}

static weft_train_report train(const fit *self, int steps) {
    set_points(self, 0, BATCH);
    for (int i = 0; i < steps; i++)
        assert_ok(weft_trainer_step(self->trainer));
    weft_train_report report;
    assert_ok(weft_trainer_report(self->trainer, &report));
    return report;
}

static void end_fit(fit *self) {
    weft_trainer_destroy(self->trainer);
    end_fixture(&self->test);
}

static void a_network_learns_a_sine_and_a_step_allocates_nothing(void **state) {
    fit self = begin_fit(*state, BATCH, (weft_train_options){.learning_rate = 0.03});
    weft_device_usage before = weft_device_get_usage(*state);
    assert_true(train(&self, 1).loss > 0.1);
    assert_true(train(&self, 300).loss < 0.002);
    assert_int_equal(weft_device_get_usage(*state).bytes, before.bytes);
    assert_int_equal(weft_device_get_usage(*state).pipelines, before.pipelines);
    assert_null(weft_model_find(self.test.model, "gradient.unused"));
    assert_fails(weft_trainer_set_step_count(self.trainer, INT64_C(1) << 40), WEFT_ERROR_ARGUMENT,
                 "2^40");
    end_fit(&self);
}

static void two_half_batches_train_as_one_whole(void **state) {
    const weft_train_options options = {
        .learning_rate = 0.01, .clip_norm = 0.5, .weight_decay = 0.1};
    fit whole = begin_fit(*state, BATCH, options);
    fit halves = begin_fit(*state, BATCH / 2, options);
    assert_fails(weft_trainer_update(halves.trainer), WEFT_ERROR_ARGUMENT, "no batch");
    for (int step = 0; step < 5; step++) {
        for (int half = 0; half < 2; half++) {
            set_points(&halves, half * BATCH / 2, BATCH / 2);
            assert_ok(weft_trainer_accumulate(halves.trainer));
        }
        assert_ok(weft_trainer_update(halves.trainer));
        weft_train_report found;
        assert_ok(weft_trainer_report(halves.trainer, &found));
        weft_train_report expected = train(&whole, 1);
        assert_double_equal(found.loss, expected.loss, 1e-5);
        assert_double_equal(found.gradient_norm, expected.gradient_norm, 1e-5);
    }
    end_fit(&whole);
    end_fit(&halves);
}

static void parameters_in_pieces_train_alike(void **state) {
    weft_device *device = *state;
    const weft_train_options options = {.learning_rate = 0.01, .clip_norm = 0.5};
    const wf_target target = device->target;
    double norms[2];
    for (int cut = 0; cut < 2; cut++) {
        if (cut)
            device->target.max_binding_bytes = sizeof(float) * HIDDEN * 2 / 3;
        fit self = begin_fit(device, 1, options);
        device->target = target;
        set_points(&self, 5, 1);
        weft_train_report report;
        for (int step = 0; step < 5; step++)
            assert_ok(weft_trainer_step(self.trainer));
        assert_ok(weft_trainer_report(self.trainer, &report));
        norms[cut] = report.gradient_norm;
        end_fit(&self);
    }
    assert_double_equal(norms[1], norms[0], 1e-5);
}

static void only_decay_the_output_bias(const weft_variable *parameter, weft_parameter_rule *rule,
                                       void *user) {
    (void)user;
    rule->frozen = strcmp(parameter->name, "out.bias") != 0;
    rule->weight_decay = 0.5;
    rule->rate_scale = 2;
}

static void each_parameter_follows_its_own_rule(void **state) {
    fit self =
        begin_fit(*state, BATCH,
                  (weft_train_options){.learning_rate = 0.1, .adjust = only_decay_the_output_bias});
    float before[HIDDEN];
    float after[HIDDEN];
    float bias = 10;
    assert_ok(weft_model_read(self.test.model, "out.weight", before, sizeof before));
    assert_ok(weft_model_write(self.test.model, "out.bias", &bias, sizeof bias));
    train(&self, 1);
    assert_ok(weft_model_read(self.test.model, "out.weight", after, sizeof after));
    assert_memory_equal(before, after, sizeof after);
    /* Adam's first step is the sign of the gradient. */
    assert_ok(weft_model_read(self.test.model, "out.bias", &bias, sizeof bias));
    assert_double_equal(bias, 10 - 0.2 * (1 + 0.5 * 10), 1e-5);
    end_fit(&self);
}

static void the_rate_warms_up_and_falls_by_a_cosine(void **state) {
    weft_train_options options = {.learning_rate = 0.01,
                                  .schedule = {WEFT_SCHEDULE_COSINE, 3, 7, 0.002}};
    fit self = begin_fit(*state, BATCH, options);
    const double rates[] = {0.0025, 0.005,      0.0075, 0.01, 0.00882843,
                            0.006,  0.00317157, 0.002,  0.002};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++)
        assert_double_equal(train(&self, 1).learning_rate, rates[i], 1e-8);

    weft_trainer *trainer;
    weft_tensor constant = weft_scalar(self.test.graph, 1);
    assert_fails(weft_trainer_create(constant, &(weft_train_options){.beta2 = 1}, &trainer),
                 WEFT_ERROR_ARGUMENT, "beta2 cannot be 1");
    assert_fails(weft_trainer_create(constant, NULL, &trainer), WEFT_ERROR_ARGUMENT,
                 "no parameter");
    end_fit(&self);
}

/* Trains a stack of equal layers, and gives the launches of an update. */
static int train_stack(weft_device *device, wf_device_class device_class, float weights[16]) {
    const wf_target own = device->target;
    device->target.device_class = device_class;
    device->target.max_storage_buffers = (int)wf_min(own.max_storage_buffers, 16);
    fixture test = begin_fixture(device);
    weft_tensor x = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(8, 4), 1);
    for (char name[] = "a"; name[0] <= 'f'; name[0]++)
        x = weft_linear(x, name, 4, &(weft_linear_options){.no_bias = true});
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(weft_sum(x, WEFT_ALL_AXES, false),
                                  &(weft_train_options){.clip_norm = 0.1}, &trainer));
    for (int i = 0; i < 3; i++)
        assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_model_read(test.model, "e.weight", weights, 16 * sizeof *weights));
    int launches = weft_plan_step_count(weft_program_plan(weft_trainer_update_program(trainer)));
    weft_trainer_destroy(trainer);
    end_fixture(&test);
    device->target = own;
    return launches;
}

static void parameters_of_one_size_share_their_updates(void **state) {
    float together[16], apart[16];
    assert_int_equal(train_stack(*state, WF_CLASS_DISCRETE, together) + 4,
                     train_stack(*state, WF_CLASS_CPU, apart));
    for (size_t i = 0; i < WF_COUNT(apart); i++)
        assert_float_equal(together[i], apart[i], 1e-6);
}

static void expect_rates(weft_device *device, weft_schedule schedule, const double rates[6]) {
    fit self =
        begin_fit(device, BATCH, (weft_train_options){.learning_rate = 0.01, .schedule = schedule});
    for (int i = 0; i < 6; i++)
        assert_double_equal(train(&self, 1).learning_rate, rates[i], 1e-8);
    end_fit(&self);
}

static void the_rate_drops_at_milestones_or_holds_and_then_decays(void **state) {
    expect_rates(*state,
                 (weft_schedule){WEFT_SCHEDULE_MILESTONES, .drop_factor = 0.5,
                                 .milestones = (int64_t[]){2, 5}, .milestone_count = 2},
                 (double[]){0.01, 0.01, 0.005, 0.005, 0.005, 0.0025});
    expect_rates(*state, (weft_schedule){WEFT_SCHEDULE_WSD, 1, 5, 0.002, .decay_steps = 2},
                 (double[]){0.005, 0.01, 0.01, 0.01, 0.006, 0.002});
}

static void the_caller_sets_the_rate_between_steps(void **state) {
    fit self = begin_fit(*state, BATCH, (weft_train_options){.statistics = true});
    weft_parameter_statistics norms;
    for (int tenths = 0; tenths < 2; tenths++) {
        assert_ok(weft_trainer_set_learning_rate(self.trainer, 0.1 * tenths));
        assert_double_equal(train(&self, 1).learning_rate, 0.1 * tenths, 0);
        /* With the same gradient each time, Adam moves a value by the rate. */
        assert_ok(weft_trainer_statistics(self.trainer, "out.bias", &norms));
        assert_double_equal(norms.update_norm, 0.1 * tenths, 1e-5);
    }
    assert_fails(weft_trainer_statistics(self.trainer, "unused", &norms), WEFT_ERROR_ARGUMENT,
                 "no parameter that is trained");
    assert_fails(weft_trainer_set_learning_rate(self.trainer, -1), WEFT_ERROR_ARGUMENT, "-1");
    end_fit(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_of_one_size_share_their_updates),
        cmocka_unit_test(a_network_learns_a_sine_and_a_step_allocates_nothing),
        cmocka_unit_test(two_half_batches_train_as_one_whole),
        cmocka_unit_test(parameters_in_pieces_train_alike),
        cmocka_unit_test(each_parameter_follows_its_own_rule),
        cmocka_unit_test(the_rate_warms_up_and_falls_by_a_cosine),
        cmocka_unit_test(the_rate_drops_at_milestones_or_holds_and_then_decays),
        cmocka_unit_test(the_caller_sets_the_rate_between_steps),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
