/* From files to lines of text, on the toy models of tests/ocr, with each allocation failing in
 * turn. Those of the image libraries are their own, and do not fail. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "faults/device_faults.h"
#include "ocr/pixels.h"
#include "weft/io.h"

#define DRAWING "faults_ocr.png"

static const weft_ocr_load_options toys = {
    .detector = TOYS "det.onnx", .recognizer = TOYS "bare.onnx", .classifier = TOYS "cls.onnx"};

static weft_status decode_and_draw(void *path) {
    weft_image_file *file;
    weft_pixels pixels;
    WF_TRY(weft_image_file_open(path, &file));
    weft_status status = weft_image_file_read(file, weft_image_file_pages(file) - 1, &pixels);
    if (status == WEFT_OK) {
        note_result(pixels.data, wf_row_size(&pixels) * (size_t)pixels.height);
        status = weft_ocr_draw(&pixels, &(weft_ocr_result){0}, DRAWING);
    }
    assert_int_equal(remove(DRAWING) == 0, status == WEFT_OK);
    weft_image_file_close(file);
    return status;
}

static void image_files(void **state) {
    (void)state;
    sweep_allocations("PNG", decode_and_draw, TOYS "turned.png", (sweep_options){0});
    sweep_allocations("TIFF", decode_and_draw, TOYS "blank.tif", (sweep_options){0});
}

static weft_status load_reader(void *device) {
    weft_ocr *ocr;
    weft_status status = weft_ocr_load(device, &toys, &ocr);
    weft_ocr_destroy(ocr);
    return status;
}

static void loading(void **state) {
    sweep_allocations("loading", load_reader, *state, (sweep_options){0});
}

typedef struct job {
    weft_device *device;
    weft_pixels page;
} job;

/* A reader that has failed must read the page when it is asked again. */
static weft_status read_page(void *user) {
    const job *self = user;
    const weft_ocr_read_options options = {.min_side = 32};
    weft_ocr *ocr;
    pause_faults();
    assert_ok(weft_ocr_load(self->device, &toys, &ocr));
    resume_faults();
    weft_ocr_result result;
    weft_status status = weft_ocr_read(ocr, &self->page, &options, &result);
    if (status == WEFT_ERROR_MEMORY)
        assert_ok(status = weft_ocr_read(ocr, &self->page, &options, &result));
    if (status == WEFT_OK) {
        assert_int_equal(result.line_count, 1);
        assert_string_equal(result.lines->text, "RG");
        note_result(result.lines->box, sizeof result.lines->box);
    }
    weft_ocr_destroy(ocr);
    return status;
}

static void reading(void **state) {
    weft_image_file *file;
    job self = {*state};
    assert_ok(weft_image_file_open(TOYS "turned.png", &file));
    assert_ok(weft_image_file_read(file, 0, &self.page));
    sweep_allocations("reading", read_page, &self, (sweep_options){0});
    sweep_buffers("reading on a full device", read_page, &self);
    weft_image_file_close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(image_files), cmocka_unit_test(loading),
                                       cmocka_unit_test(reading)};
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
