/* Prints where each line of text is in an image, and what it says.
 *
 *     read_text IMAGE [DETECTOR.onnx RECOGNIZER.onnx]
 *
 * Without models of your own, PP-OCRv6 is downloaded once. */
#include <stdio.h>
#include <weft/io.h>

/* The pixels could as well be a camera's frame or a screen capture, with any stride. */
static weft_status print_lines(weft_ocr *ocr, const weft_pixels *pixels) {
    weft_ocr_result result;
    weft_status status = weft_ocr_read(ocr, pixels, NULL, &result);
    for (int i = 0; i < result.line_count; i++) {
        const weft_ocr_line *line = &result.lines[i];
        printf("%5d %5d %4.0f%%  %s\n", line->box[0].x, line->box[0].y, 100 * line->score,
               line->text);
    }
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 4) {
        fprintf(stderr, "Usage: %s IMAGE [DETECTOR.onnx RECOGNIZER.onnx]\n", argv[0]);
        return 2;
    }
    weft_ocr_load_options models = {.download = true};
    if (argc == 4)
        models = (weft_ocr_load_options){.detector = argv[2], .recognizer = argv[3]};

    weft_image_file *file = NULL;
    weft_device *device = NULL;
    weft_ocr *ocr = NULL;
    weft_status status = weft_image_file_open(argv[1], &file);
    if (status == WEFT_OK)
        status = weft_device_open(NULL, &device);
    if (status == WEFT_OK)
        status = weft_ocr_load(device, &models, &ocr);
    for (int page = 0; status == WEFT_OK && page < weft_image_file_pages(file); page++) {
        weft_pixels pixels;
        status = weft_image_file_read(file, page, &pixels);
        if (status == WEFT_OK)
            status = print_lines(ocr, &pixels);
    }
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    weft_ocr_destroy(ocr);
    weft_device_close(device);
    weft_image_file_close(file);
    return status == WEFT_OK ? 0 : 1;
}
