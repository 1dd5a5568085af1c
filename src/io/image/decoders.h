/* One decoder for each format of image.
 *
 * Leptonica holds and turns the pixels, and reads BMP. The other formats go to their own libraries,
 * because Leptonica's readers print, give no cause for a failure, refuse tiled TIFF, and take a
 * grey PNG with a transparent colour for an empty one. */
#ifndef WF_IO_IMAGE_DECODERS_H
#define WF_IO_IMAGE_DECODERS_H

#include <leptonica/allheaders.h>
#include <stdint.h>

#include "base/error.h"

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
} wf_encoded;

weft_status wf_decode_png(wf_encoded file, wf_decoded *image);
weft_status wf_decode_jpeg(wf_encoded file, wf_decoded *image);
weft_status wf_decode_webp(wf_encoded file, wf_decoded *image);
weft_status wf_decode_bmp(wf_encoded file, wf_decoded *image);

/* Fails where the file is damaged, as wf_decode_jpeg does, at a fraction of its cost. */
weft_status wf_check_jpeg(wf_encoded file);

/* A TIFF file stays open between its pages, or each would be looked for from the first. Its bytes
 * must last. Close it after a failure too. */
typedef struct wf_tiff wf_tiff;

weft_status wf_tiff_open(wf_encoded file, wf_tiff **result);
void wf_tiff_close(wf_tiff *self);
int wf_tiff_pages(const wf_tiff *self);
weft_status wf_tiff_decode(wf_tiff *self, int page, wf_decoded *image);

/* Checks a size against the limits, and makes room for it. */
weft_status wf_decoded_allocate(wf_decoded *image, int64_t width, int64_t height);

static inline uint8_t *wf_decoded_bytes(const wf_decoded *image) {
    return (uint8_t *)pixGetData(image->pix);
}

#define wf_fail_decoding(format, cause)                                                            \
    wf_fail(WEFT_ERROR_FORMAT, "cannot decode the " format " image: %s", cause)

#endif
