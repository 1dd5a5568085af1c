/* Writing and reading tensor files, with each allocation failing in turn. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "faults/faults.h"
#include "io/os/file.h"
#include "weft/io.h"

#define PATH "faults_formats.file"

static const float matrix[] = {1, 2, 3, 4, 5, 6};
static const weft_stored_tensor tensors[] = {{"matrix", "F32", {2, {2, 3}}, matrix, sizeof matrix},
                                             {"empty", "I64", {2, {0, 5}}}};

/* A store that fails must leave no file, under either name. */
static weft_status check_store(weft_status status) {
    assert_false(wf_path_exists(PATH WF_TEMPORARY_ENDING));
    assert_int_equal(wf_path_exists(PATH), status == WEFT_OK);
    return status;
}

static weft_status store_and_load_safetensors(void *user) {
    (void)user;
    const weft_safetensors_contents contents = {tensors, WF_COUNT(tensors),
                                                &(weft_metadata){"step", "7"}, 1};
    WF_TRY(check_store(weft_safetensors_store(&contents, PATH)));
    weft_safetensors *file;
    weft_status status = weft_safetensors_load(PATH, &file);
    if (status == WEFT_OK) {
        assert_memory_equal(weft_safetensors_find(file, "matrix")->data, matrix, sizeof matrix);
        assert_string_equal(weft_safetensors_metadata(file, "step"), "7");
    }
    weft_safetensors_close(file);
    remove(PATH);
    return status;
}

static weft_status store_and_load_npy(void *user) {
    (void)user;
    WF_TRY(check_store(weft_npy_store(tensors, &(weft_npy_options){true, true}, PATH)));
    weft_npy *file;
    weft_status status = weft_npy_load(PATH, &file);
    if (status == WEFT_OK)
        assert_memory_equal(weft_npy_tensor(file)->data, matrix, sizeof matrix);
    weft_npy_close(file);
    remove(PATH);
    return status;
}

static void tensor_files(void **state) {
    (void)state;
    sweep_allocations("safetensors", store_and_load_safetensors, NULL, (sweep_options){0});
    sweep_allocations("npy", store_and_load_npy, NULL, (sweep_options){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tensor_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
