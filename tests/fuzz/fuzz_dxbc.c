/* Any bytes are listed and translated, or refused with a cause, and nothing else happens. */
#include <string.h>

#include "fuzz.h"
#include "weft/dxbc.h"

enum {
    OPTIONS_AT = 4 /* the checksum, which nothing else reads */
};

static void check(weft_status status, weft_dxbc *shader) {
    if (status == WEFT_OK) {
        REQUIRE(strstr(weft_dxbc_wgsl(shader), "main("));
        REQUIRE(strstr(weft_dxbc_json(shader), "main\""));
        REQUIRE(weft_dxbc_reflect(shader)->entry_point_count > 0);
    } else {
        REQUIRE(!shader && strstr(weft_last_error(), ": "));
    }
    weft_dxbc_destroy(shader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const weft_dxbc_override overrides[] = {
        {{WEFT_DXBC_CLASS_U, 0}, .format = "rg8uint"},
        {{WEFT_DXBC_CLASS_T, 0}, .sample_type = WEFT_DXBC_SAMPLE_DEPTH},
        {{WEFT_DXBC_CLASS_T, 1}, .placed = true, .format = "rgba16float"},
    };
    unsigned choices = size > OPTIONS_AT ? bytes[OPTIONS_AT] : 0;
    weft_dxbc_options options = {.overrides = overrides,
                                 .override_count = choices % 4,
                                 .shared_registers = choices >> 2 & 1,
                                 .zero_bases = choices >> 3 & 1,
                                 .extensions = choices >> 4 & 1,
                                 .assume_no_nan = choices >> 5 & 1,
                                 .dual_source = choices >> 6 == 3};
    char *listing;
    weft_dxbc_disassemble(bytes, size, &listing);
    weft_dxbc_free_listing(listing);

    weft_dxbc *shader;
    weft_status status = weft_dxbc_translate(bytes, size, &options, &shader);
    check(status, shader);

    /* A second container after the first makes a pair. */
    for (size_t at = 1; at + 4 <= size; at++) {
        if (memcmp(bytes + at, "DXBC", 4) == 0) {
            status = weft_dxbc_translate_pair(bytes, at, bytes + at, size - at, &options, &shader);
            check(status, shader);
            break;
        }
    }
    return 0;
}
