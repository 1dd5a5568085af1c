#include <cmocka.h>
#include <string.h>

#include "base/size.h"
#include "collect.h"
#include "weft/io.h"

static const float matrix[] = {1, 2, 3, 4, 5, 6};
static const weft_stored_tensor tensors[] = {
    {"z \"quoted\"\n", "F32", {2, {2, 3}}, matrix, sizeof matrix},
    {"empty", "I64", {2, {0, 5}}, NULL, 0},
    {"byte", "U8", {0}, "x", 1},
};
static const weft_metadata note = {"caf\xc3\xa9", "a\\b"};
static const weft_safetensors_contents sample = {tensors, WF_COUNT(tensors), &note, 1};

static weft_status open_text(const wf_text *text, weft_safetensors **file) {
    return weft_safetensors_open(weft_native_host(), (weft_bytes){text->data, text->length}, file);
}

static void what_is_written_reads_back(void **state) {
    (void)state;
    wf_text text = {0};
    weft_safetensors *file;
    assert_int_equal(weft_safetensors_write(&sample, collect_in(&text)), WEFT_OK);
    assert_int_equal(open_text(&text, &file), WEFT_OK);
    assert_int_equal(weft_safetensors_list(file)->tensor_count, WF_COUNT(tensors));
    for (size_t i = 0; i < WF_COUNT(tensors); i++) {
        const weft_stored_tensor *found = weft_safetensors_find(file, tensors[i].name);
        assert_non_null(found);
        assert_string_equal(found->dtype, tensors[i].dtype);
        assert_int_equal(found->shape.rank, tensors[i].shape.rank);
        assert_memory_equal(found->shape.dims, tensors[i].shape.dims, sizeof found->shape.dims);
        assert_int_equal(found->size, tensors[i].size);
        if (found->size > 0)
            assert_memory_equal(found->data, tensors[i].data, found->size);
    }
    assert_null(weft_safetensors_find(file, "other"));
    assert_string_equal(weft_safetensors_metadata(file, note.key), note.value);
    weft_safetensors_close(file);
    wf_text_free(&text);
}

static void count_release(const weft_bytes *bytes) {
    ++*(size_t *)bytes->user;
}

static void a_file_cut_anywhere_is_refused_and_released(void **state) {
    (void)state;
    wf_text text = {0};
    assert_int_equal(weft_safetensors_write(&sample, collect_in(&text)), WEFT_OK);
    size_t releases = 0;
    for (size_t size = 0; size < text.length; size++) {
        weft_bytes bytes = {text.data, size, count_release, &releases};
        weft_safetensors *file;
        assert_int_equal(weft_safetensors_open(weft_native_host(), bytes, &file),
                         WEFT_ERROR_FORMAT);
        assert_null(file);
    }
    assert_int_equal(releases, text.length);
    assert_int_equal(
        weft_safetensors_open(NULL, (weft_bytes){"", 0, count_release, &releases}, NULL),
        WEFT_ERROR_ARGUMENT);
    assert_int_equal(releases, text.length + 1);
    wf_text_free(&text);
}

#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void each_fault_of_a_header_is_named(void **state) {
    (void)state;
    static const struct {
        const char *members, *message;
    } cases[] = {
        {TENSOR("a", "F33", "[2]", "[0,8]"), "unknown type"},
        {TENSOR("a", "F32\\u0000!", "[2]", "[0,8]"), "lacks a valid"},
        {TENSOR("a", "F32", "[3]", "[0,8]"), "do not take its 8 bytes"},
        {TENSOR("a", "U8", "[4294967296,4294967296,8]", "[0,0]"), "do not take"},
        {TENSOR("a", "F32", "[-2]", "[0,8]"), "bad shape"},
        {TENSOR("a", "F32", "[1.5]", "[0,8]"), "bad shape"},
        {TENSOR("a", "F32", "[2,1,1,1,1,1,1,1,1]", "[0,8]"), "9 axes"},
        {TENSOR("a", "F32", "[2]", "[8,0]"), "lacks a valid"},
        {TENSOR("a", "F32", "[2]", "[0,1e300]"), "lacks a valid"},
        {TENSOR("a", "F32", "[1]", "[4,8]"), "gap"},
        {TENSOR("a", "F32", "[1]", "[0,4]"), "4 bytes follow"},
        {TENSOR("a", "F32", "[2]", "[0,8]") "," TENSOR("b", "F32", "[1]", "[4,8]"), "overlaps"},
        {TENSOR("a", "F32", "[1]", "[0,4]") "," TENSOR("a", "F32", "[1]", "[4,8]"), "duplicate"},
        {"\"a\":[]", "lacks a valid"},
        {"\"__metadata__\":{\"step\":1}", "not a string"},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        wf_text text = {0};
        uint64_t length = strlen(cases[i].members) + strlen("{}");
        wf_text_append(&text, &length, sizeof length);
        wf_text_printf(&text, "{%s}12345678", cases[i].members);
        weft_safetensors *file;
        assert_int_not_equal(open_text(&text, &file), WEFT_OK);
        if (!strstr(weft_last_error(), cases[i].message))
            fail_msg("%s gave: %s", cases[i].members, weft_last_error());
        wf_text_free(&text);
    }
}

static void bad_contents_write_nothing(void **state) {
    (void)state;
    const weft_stored_tensor twins[] = {tensors[0], tensors[0]};
    const weft_stored_tensor short_of_data = {"a", "F32", {1, {7}}, matrix, sizeof matrix};
    const weft_metadata latin_1 = {"path", "caf\xe9"};
    const weft_safetensors_contents cases[] = {
        {twins, 2}, {&short_of_data, 1}, {.metadata = &latin_1, 1}};
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        wf_text text = {0};
        assert_int_equal(weft_safetensors_write(&cases[i], collect_in(&text)), WEFT_ERROR_ARGUMENT);
        assert_int_equal(text.length, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_and_released),
        cmocka_unit_test(each_fault_of_a_header_is_named),
        cmocka_unit_test(bad_contents_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
