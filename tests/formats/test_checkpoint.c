/* Checkpoints of a user's own model. tests/command covers those of a run. */
#include <stdio.h>

#include "support/support.h"
#include "weft/io.h"

#define PATH "test_checkpoint.safetensors"

static const float weights[] = {1.5f, -2, 3};
static const bool flags[] = {true, false, true};

/* A model with a parameter of three floats and `flag_count` bools of state, all zero. */
static fixture declare(weft_device *device, int64_t flag_count) {
    fixture made = begin_fixture(device);
    weft_parameter(made.graph, "weights", WEFT_SHAPE(3), NULL);
    weft_state(made.graph, "flags", WEFT_BOOL, WEFT_SHAPE(flag_count), NULL);
    return made;
}

static weft_safetensors *store_sample(weft_device *device) {
    fixture source = declare(device, 3);
    assert_ok(weft_model_write(source.model, "weights", weights, sizeof weights));
    assert_ok(weft_model_write(source.model, "flags", flags, sizeof flags));
    weft_checkpoint_options options = {.metadata = &(weft_metadata){"epoch", "7"},
                                       .metadata_count = 1};
    assert_ok(weft_checkpoint_store(source.model, &options, PATH));
    end_fixture(&source);
    weft_safetensors *file;
    assert_ok(weft_safetensors_load(PATH, &file));
    assert_int_equal(remove(PATH), 0);
    return file;
}

static void parameters_state_and_notes_come_back(void **state) {
    weft_safetensors *file = store_sample(*state);
    fixture target = declare(*state, 3);
    assert_ok(weft_checkpoint_load(target.model, NULL, file));
    float found_weights[3];
    bool found_flags[3];
    assert_ok(weft_model_read(target.model, "weights", found_weights, sizeof found_weights));
    assert_ok(weft_model_read(target.model, "flags", found_flags, sizeof found_flags));
    assert_memory_equal(found_weights, weights, sizeof weights);
    assert_memory_equal(found_flags, flags, sizeof flags);
    assert_string_equal(weft_safetensors_metadata(file, "epoch"), "7");
    weft_safetensors_close(file);
    end_fixture(&target);
}

static void a_checkpoint_that_does_not_fit_changes_nothing(void **state) {
    weft_safetensors *file = store_sample(*state);
    fixture target = declare(*state, 4);
    assert_fails(weft_checkpoint_load(target.model, NULL, file), WEFT_ERROR_SHAPE,
                 "\"flags\" (BOOL [3] in the file, BOOL [4] in the model)");
    float found[3];
    assert_ok(weft_model_read(target.model, "weights", found, sizeof found));
    assert_memory_equal(found, (float[3]){0}, sizeof found);
    weft_safetensors_close(file);
    end_fixture(&target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_state_and_notes_come_back),
        cmocka_unit_test(a_checkpoint_that_does_not_fit_changes_nothing),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
