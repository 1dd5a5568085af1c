/* Any bytes are refused with a cause, or are a file whose tensors lie within them. That is then
 * loaded on the CPU, as a model and as an adapter; and what loads is written and loaded again. */
#include "formats/gguf.h"
#include "fuzz.h"
#include "io/os/file.h"
#include "weft/io.h"

static bool import(weft_device *device, const weft_gguf *file, weft_lm **lm,
                   weft_tokenizer **tokenizer) {
    return weft_lm_import_gguf(device, weft_native_host(), &file, 1, NULL, lm, tokenizer) ==
           WEFT_OK;
}

static void write_and_load(weft_device *device, weft_lm *lm, const weft_tokenizer *tokenizer) {
    wf_text text = {0};
    if (weft_lm_export_gguf(lm, tokenizer, weft_native_host(),
                            &(weft_gguf_export_options){"q4_k_m"},
                            wf_text_writer(&text)) == WEFT_OK) {
        weft_gguf *file;
        weft_lm *again;
        weft_tokenizer *its_tokenizer;
        REQUIRE(weft_gguf_open((weft_bytes){text.data, text.length}, &file) == WEFT_OK);
        if (import(device, file, &again, &its_tokenizer))
            REQUIRE(weft_lm_get_config(again)->width == weft_lm_get_config(lm)->width);
        weft_lm_destroy(again);
        weft_tokenizer_destroy(its_tokenizer);
        weft_gguf_close(file);
    }
    wf_text_free(&text);
}

static void load(const weft_gguf *file) {
    static const weft_lm_config base = {8,
                                        4,
                                        1,
                                        2,
                                        32,
                                        .positions = WEFT_LM_ROPE,
                                        .norm = WEFT_LM_RMS_NORM,
                                        .activation = WEFT_LM_SWIGLU};
    weft_device *device;
    weft_lm *lm;
    weft_tokenizer *tokenizer;
    REQUIRE(weft_device_open(&(weft_device_options){.backend = WEFT_BACKEND_CPU}, &device) ==
            WEFT_OK);
    if (import(device, file, &lm, &tokenizer))
        write_and_load(device, lm, tokenizer);
    else
        REQUIRE(!lm && !tokenizer && weft_last_error()[0]);
    weft_lm_destroy(lm);
    weft_tokenizer_destroy(tokenizer);
    REQUIRE(weft_lm_create(device, &base, NULL, &lm) == WEFT_OK);
    bool attached = weft_lm_adapter_import_gguf(lm, NULL, file) == WEFT_OK;
    REQUIRE(attached == (weft_lm_adapter_attached(lm) != NULL));
    weft_lm_destroy(lm);
    weft_device_close(device);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    weft_gguf *file;
    weft_set_last_error("");
    if (weft_gguf_open((weft_bytes){bytes, size}, &file) != WEFT_OK) {
        REQUIRE(!file && weft_last_error()[0]);
        return 0;
    }
    const weft_safetensors_contents *contents = weft_gguf_list(file);
    for (int i = 0; i < contents->tensor_count; i++) {
        const uint8_t *data = contents->tensors[i].data;
        REQUIRE(data >= bytes && contents->tensors[i].size <= size - (size_t)(data - bytes));
    }
    load(file);
    weft_gguf_close(file);
    return 0;
}
