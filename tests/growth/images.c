/* growth_images [--read TOYS] FILE...: decodes every page, reads it if it has the folder of the toy
 * models, and prints the device's bytes and the number of lines. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "support/support.h"
#include "weft/io.h"

static void read_file(const char *path, weft_device *device, weft_ocr *ocr) {
    weft_image_file *file;
    assert_ok(weft_image_file_open(path, &file));
    for (int page = 0; page < weft_image_file_pages(file); page++) {
        weft_pixels pixels;
        weft_ocr_result result = {0};
        assert_ok(weft_image_file_read(file, page, &pixels));
        if (ocr)
            assert_ok(
                weft_ocr_read(ocr, &pixels, &(weft_ocr_read_options){.min_side = 32}, &result));
        printf("%" PRIu64 " %d\n", ocr ? weft_device_get_usage(device).bytes : 0,
               result.line_count);
        fflush(stdout);
    }
    weft_image_file_close(file);
}

int main(int argc, char **argv) {
    weft_device *device = NULL;
    weft_ocr *ocr = NULL;
    wf_arena arena = {0};
    int first = 1;
    if (argc > 2 && strcmp(argv[1], "--read") == 0) {
        const weft_ocr_load_options toys = {.detector = wf_format(&arena, "%s/det.onnx", argv[2]),
                                            .recognizer =
                                                wf_format(&arena, "%s/rec.onnx", argv[2])};
        device = open_device((weft_device_options){0});
        assert_ok(weft_ocr_load(device, &toys, &ocr));
        first = 3;
    }
    for (int i = first; i < argc; i++)
        read_file(argv[i], device, ocr);
    weft_ocr_destroy(ocr);
    weft_device_close(device);
    wf_arena_free(&arena);
    return 0;
}
