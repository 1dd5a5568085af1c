/* growth_onnx_sizes MODEL COUNT: runs a model of one input [rows, 8] at so many numbers of rows,
 * each of them new, and prints the device's bytes after each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"
#include "weft/io.h"

enum {
    WIDTH = 8,
    MOST_ROWS = 1009, /* a prime, so that a stride visits every number below it */
    STRIDE = 389
};

int main(int argc, char **argv) {
    static const float zeros[MOST_ROWS][WIDTH];
    if (argc != 3)
        return EXIT_FAILURE;
    weft_device *device = open_device((weft_device_options){0});
    weft_onnx *onnx;
    weft_onnx_session *session;
    assert_ok(weft_onnx_load(argv[1], &onnx));
    assert_ok(weft_onnx_session_create(onnx, device, NULL, &session));
    for (int i = 0; i < atoi(argv[2]); i++) {
        int rows = 1 + i * STRIDE % MOST_ROWS;
        const weft_stored_tensor input = {NULL, "F32", WEFT_SHAPE(rows, WIDTH), zeros,
                                          (size_t)rows * sizeof *zeros};
        const weft_stored_tensor *outputs;
        assert_ok(weft_onnx_session_run(session, &input, 1, &outputs));
        printf("%" PRIu64 "\n", weft_device_get_usage(device).bytes);
        fflush(stdout);
    }
    weft_onnx_session_destroy(session);
    weft_onnx_close(onnx);
    weft_device_close(device);
    return EXIT_SUCCESS;
}
