/* Any bytes are refused with a cause, or are an array that is written and read back unchanged. */
#include <string.h>

#include "fuzz.h"
#include "graph/shape.h"
#include "io/os/file.h"
#include "weft/formats.h"

static void write_and_read(const weft_stored_tensor *tensor, weft_npy_options layout) {
    wf_text text = {0};
    weft_npy *again;
    REQUIRE(weft_npy_write(tensor, &layout, wf_text_writer(&text)) == WEFT_OK);
    REQUIRE(weft_npy_open((weft_bytes){text.data, text.length}, &again) == WEFT_OK);
    const weft_stored_tensor *found = weft_npy_tensor(again);
    REQUIRE(strcmp(found->dtype, tensor->dtype) == 0);
    REQUIRE(wf_shape_equal(&found->shape, &tensor->shape) && found->size == tensor->size);
    REQUIRE(memcmp(found->data, tensor->data, tensor->size) == 0);
    weft_npy_close(again);
    wf_text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    weft_npy *file;
    weft_set_last_error("");
    if (weft_npy_open((weft_bytes){bytes, size}, &file) != WEFT_OK) {
        REQUIRE(!file && weft_last_error()[0]);
        return 0;
    }
    write_and_read(weft_npy_tensor(file), (weft_npy_options){0});
    write_and_read(weft_npy_tensor(file), (weft_npy_options){true, true});
    weft_npy_close(file);
    return 0;
}
