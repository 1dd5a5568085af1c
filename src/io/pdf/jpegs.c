#include "io/pdf/jpegs.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "io/image/decoders.h"
#include "io/pdf/programs.h"

#define JPEG_SOURCE " src=\"data:image/jpeg;base64,"

static weft_status check(const char *base64) {
    const size_t length = strcspn(base64, "\"");
    uint8_t *bytes = malloc(length + 1);
    if (!bytes)
        return wf_fail_memory();
    const int size = EVP_DecodeBlock(bytes, (const uint8_t *)base64, (int)length);
    const weft_status status = wf_check_jpeg((wf_encoded){bytes, size > 0 ? (size_t)size : 0});
    free(bytes);
    return status;
}

/* Of Poppler's programs, pdftohtml gives the images as they are stored and writes no file. */
weft_status wf_pdf_check_jpegs(const char *path, int page, double image_pixels) {
    wf_poppler_call call = {"pdftohtml", path, page, page, {"-stdout", "-dataurls", "-nodrm"},
                            image_pixels};
    wf_text html = {0};
    weft_status status = wf_poppler_print(&call, &html);
    for (const char *at = wf_text_string(&html);
         status == WEFT_OK && (at = strstr(at, JPEG_SOURCE));)
        status = check(at += strlen(JPEG_SOURCE));
    wf_text_free(&html);
    /* Only a Poppler that is built on glibc has -dataurls. */
    return strstr(call.end.errors, "Usage:") ? WEFT_OK : status;
}
