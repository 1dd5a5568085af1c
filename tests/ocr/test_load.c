/* The OCR functions of weft/io.h, where the command does not reach. CMake sets an empty cache, and
 * an address that no download can use. */
#include <cmocka.h>
#include <string.h>

#include "weft/io.h"

static void expect_failure(weft_status found, weft_status expected, const char *cause) {
    assert_int_equal(found, expected);
    assert_non_null(strstr(weft_last_error(), cause));
}

static void test_nothing_is_downloaded_unless_asked(void **state) {
    (void)state;
    weft_device *device;
    weft_ocr *ocr;
    assert_int_equal(weft_device_open(NULL, &device), WEFT_OK);
    expect_failure(weft_ocr_load(device, NULL, &ocr), WEFT_ERROR_IO, "no download was asked for");
    expect_failure(weft_ocr_load(device, &(weft_ocr_load_options){.download = true}, &ocr),
                   WEFT_ERROR_IO, "cannot download");
    expect_failure(weft_ocr_load(device, &(weft_ocr_load_options){"huge"}, &ocr),
                   WEFT_ERROR_ARGUMENT, "tiny, small or medium");
    assert_null(ocr);
    weft_device_close(device);
}

static void test_a_page_that_is_not_there(void **state) {
    (void)state;
    weft_image_file *file;
    weft_pixels pixels;
    assert_int_equal(weft_image_file_open("toys/page.png", &file), WEFT_OK);
    assert_int_equal(weft_image_file_pages(file), 1);
    expect_failure(weft_image_file_read(file, 1, &pixels), WEFT_ERROR_ARGUMENT, "pages 0 to 0");
    assert_null(pixels.data);
    assert_int_equal(weft_image_file_read(file, 0, &pixels), WEFT_OK);
    assert_int_equal(pixels.width, 320);
    weft_image_file_close(file);
}

static void test_pages_in_any_order(void **state) {
    (void)state;
    weft_image_file *file;
    assert_int_equal(weft_image_file_open("toys/blank.tif", &file), WEFT_OK);
    for (const char *page = "20110"; *page; page++) {
        weft_pixels pixels;
        assert_int_equal(weft_image_file_read(file, *page - '0', &pixels), WEFT_OK);
        assert_int_equal(pixels.width, *page - '0' + 1);
    }
    weft_image_file_close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nothing_is_downloaded_unless_asked),
        cmocka_unit_test(test_a_page_that_is_not_there),
        cmocka_unit_test(test_pages_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
