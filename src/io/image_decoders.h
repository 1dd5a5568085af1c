/* One decoder for each format of image.
 *
 * Leptonica holds and turns the pixels, and reads BMP. The other formats go to their own libraries,
 * because Leptonica's readers print, give no cause for a failure, refuse tiled TIFF, and take a
 * grey PNG with a transparent colour for an empty one. */
#ifndef WF_IO_IMAGE_DECODERS_H
#define WF_IO_IMAGE_DECODERS_H

#include <leptonica/allheaders.h>
#include <stdint.h>

#include "base/arena.h"

enum {
    WF_RGBA_SIZE = 4
};

typedef struct wf_decoded {
    /* 32 bits deep, but with red, green, blue and alpha as bytes in that order, where Leptonica has
     * words. The caller destroys it, after a failure too. */
    PIX *pix;
    int orientation; /* as in EXIF; 0 if the file has none */
} wf_decoded;

typedef struct wf_encoded {
    const uint8_t *bytes;
    size_t size;
    uint64_t page_start; /* in a TIFF file, as wf_list_tiff_pages gives it */
} wf_encoded;

weft_status wf_decode_png(wf_encoded file, wf_decoded *image);
weft_status wf_decode_jpeg(wf_encoded file, wf_decoded *image);
weft_status wf_decode_webp(wf_encoded file, wf_decoded *image);
weft_status wf_decode_bmp(wf_encoded file, wf_decoded *image);
weft_status wf_decode_tiff(wf_encoded file, wf_decoded *image);

typedef WF_LIST(uint64_t) wf_page_starts;

/* Where each page's directory is, so that none is looked for from the first on. */
weft_status wf_list_tiff_pages(wf_encoded file, wf_arena *arena, wf_page_starts *pages);

/* Checks a size against the limits, and makes room for it. */
weft_status wf_decoded_allocate(wf_decoded *image, int64_t width, int64_t height);

static inline uint8_t *wf_decoded_bytes(const wf_decoded *image) {
    return (uint8_t *)pixGetData(image->pix);
}

#define wf_fail_decoding(format, cause)                                                            \
    wf_fail(WEFT_ERROR_FORMAT, "cannot decode the " format " image: %s", cause)

#endif
