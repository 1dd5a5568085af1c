/* Any text is refused with its place and a cause, or becomes SPIR-V that the validator takes. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "wgsl/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *source = calloc(size + 1, 1);
    REQUIRE(source);
    memcpy(source, bytes, size);
    const wf_wgsl_options options = {.features = ALL_FEATURES, .checked = size % 2};
    wf_arena arena = {0};
    wf_spirv module;
    const weft_status status = wf_wgsl_compile(source, &options, &arena, &module);
    if (status == WEFT_OK)
        REQUIRE(validate_spirv(&module) == WEFT_OK);
    else
        REQUIRE((status == WEFT_ERROR_SHADER || status == WEFT_ERROR_UNSUPPORTED) &&
                strspn(weft_last_error(), "0123456789:") >= strlen("1:1:"));
    wf_arena_free(&arena);
    free(source);
    return 0;
}
