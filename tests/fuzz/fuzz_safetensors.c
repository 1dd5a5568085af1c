/* Any bytes are refused with a cause, or are tensors that can be found, converted, and written and
 * read back unchanged. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "formats/stored.h"
#include "fuzz.h"
#include "graph/shape.h"
#include "io/os/file.h"
#include "weft/io.h"

enum {
    LENGTH_BYTES = 8
};

static void convert(const weft_stored_tensor *tensor) {
    static const char *const dtypes[] = {"F32", "F16", "BF16", "I32", "U64", "BOOL"};
    for (size_t i = 0, size; i < WF_COUNT(dtypes); i++) {
        if (!wf_stored_size(wf_stored_type_named(dtypes[i]), &tensor->shape, &size))
            continue;
        void *data = malloc(size + !size);
        weft_status status = weft_stored_convert(tensor, dtypes[i], data, size);
        REQUIRE(status == WEFT_OK || status == WEFT_ERROR_LIMIT ||
                status == WEFT_ERROR_UNSUPPORTED);
        free(data);
    }
}

static void write_and_read(const weft_safetensors_contents *contents) {
    wf_text text = {0};
    weft_safetensors *again;
    REQUIRE(weft_safetensors_write(contents, wf_text_writer(&text)) == WEFT_OK);
    REQUIRE(weft_safetensors_open(weft_native_host(), (weft_bytes){text.data, text.length},
                                  &again) == WEFT_OK);
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *tensor = &contents->tensors[i];
        const weft_stored_tensor *found = weft_safetensors_find(again, tensor->name);
        REQUIRE(found && strcmp(found->dtype, tensor->dtype) == 0);
        REQUIRE(wf_shape_equal(&found->shape, &tensor->shape) && found->size == tensor->size);
        REQUIRE(memcmp(found->data, tensor->data, tensor->size) == 0);
        convert(found);
    }
    for (int i = 0; i < contents->metadata_count; i++) {
        const char *value = weft_safetensors_metadata(again, contents->metadata[i].key);
        REQUIRE(value && strcmp(value, contents->metadata[i].value) == 0);
    }
    weft_safetensors_close(again);
    wf_text_free(&text);
}

static void try_file(const uint8_t *bytes, size_t size) {
    weft_safetensors *file;
    weft_set_last_error("");
    if (weft_safetensors_open(weft_native_host(), (weft_bytes){bytes, size}, &file) == WEFT_OK)
        write_and_read(weft_safetensors_list(file));
    else
        REQUIRE(!file && weft_last_error()[0]);
    weft_safetensors_close(file);
}

/* Few changes to a header leave its length right, so each file is also tried with that mended. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    try_file(bytes, size);
    size_t end = size;
    while (end > LENGTH_BYTES && bytes[end - 1] != '}')
        end--;
    while (end < size && bytes[end] == ' ')
        end++;
    if (end <= LENGTH_BYTES || wf_load_little(bytes, LENGTH_BYTES) == end - LENGTH_BYTES)
        return 0;
    uint8_t *mended = malloc(size);
    REQUIRE(mended);
    wf_store_little(memcpy(mended, bytes, size), LENGTH_BYTES, end - LENGTH_BYTES);
    try_file(mended, size);
    free(mended);
    return 0;
}
