#include "io/pdf/image.h"

#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

#include "io/pdf/layer.h"

enum {
    COLOURS = 3,
    ALPHA = 3
};

/* For each EXIF orientation. */
static const double corrections[][WF_MATRIX_SIZE] = {
    [2] = {-1, 0, 0, 1, 1, 0},  [3] = {-1, 0, 0, -1, 1, 1}, [4] = {1, 0, 0, -1, 0, 1},
    [5] = {0, -1, -1, 0, 1, 1}, [6] = {0, -1, 1, 0, 0, 1},  [7] = {0, 1, 1, 0, 0, 0},
    [8] = {0, 1, -1, 0, 1, 0},
};

static json_t *describe(int width, int height, int channels, const char *filter, const char *mask) {
    return json_pack("{ss si si si ss ss ss*}", "/Subtype", "/Image", "/Width", width, "/Height",
                     height, "/BitsPerComponent", 8, "/ColorSpace",
                     channels == 1 ? "/DeviceGray" : "/DeviceRGB", "/Filter", filter, "/SMask",
                     mask);
}

/* NULL unless every viewer shows this JPEG as Weft decodes it. */
static json_t *describe_jpeg(wf_encoded file) {
    tjhandle decoder = file.size > 0 ? tj3Init(TJINIT_DECOMPRESS) : NULL;
    json_t *dictionary = NULL;
    if (decoder && tj3DecompressHeader(decoder, file.bytes, file.size) == 0) {
        const int colours = tj3Get(decoder, TJPARAM_COLORSPACE);
        if ((colours == TJCS_GRAY || colours == TJCS_YCbCr) &&
            !tj3Get(decoder, TJPARAM_ARITHMETIC) && !tj3Get(decoder, TJPARAM_LOSSLESS))
            dictionary =
                describe(tj3Get(decoder, TJPARAM_JPEGWIDTH), tj3Get(decoder, TJPARAM_JPEGHEIGHT),
                         colours == TJCS_GRAY ? 1 : COLOURS, "/DCTDecode", NULL);
    }
    tj3Destroy(decoder);
    return dictionary;
}

/* Puts `count` of each pixel's channels, from `first` on. */
static weft_status put_channels(wf_pdf_objects *objects, const char *reference,
                                const weft_pixels *image, int first, int count, const char *mask) {
    const size_t pixels = (size_t)image->width * (size_t)image->height, step = (size_t)count;
    uint8_t *plain = malloc(pixels * step);
    for (size_t i = 0; plain && i < pixels; i++)
        memcpy(plain + i * step, (const uint8_t *)image->data + i * WF_RGBA_SIZE + first, step);
    size_t size;
    uint8_t *packed = plain ? zlibCompress(plain, pixels * step, &size) : NULL;
    free(plain);
    if (!packed)
        return wf_fail_memory();
    const weft_status status = wf_pdf_put_stream(
        objects, reference, describe(image->width, image->height, count, "/FlateDecode", mask),
        packed, size);
    lept_free(packed);
    return status;
}

static weft_status put_pixels(wf_pdf_objects *objects, const char *reference,
                              const weft_pixels *image) {
    bool is_grey = true, is_opaque = true;
    const uint8_t *pixel = image->data;
    for (int64_t left = (int64_t)image->width * image->height; left > 0; left--) {
        is_grey &= pixel[0] == pixel[1] && pixel[1] == pixel[2];
        is_opaque &= pixel[ALPHA] == UINT8_MAX;
        pixel += WF_RGBA_SIZE;
    }
    const char *mask = is_opaque ? NULL : wf_pdf_reserve(objects);
    if (mask)
        WF_TRY(put_channels(objects, mask, image, ALPHA, 1, NULL));
    return put_channels(objects, reference, image, 0, is_grey ? 1 : COLOURS, mask);
}

weft_status wf_pdf_put_image(wf_pdf_objects *objects, const char *reference,
                             const wf_image_pages *image, wf_text *content) {
    const wf_encoded jpeg = wf_image_file_jpeg(image->file);
    json_t *dictionary = describe_jpeg(jpeg);
    if (!dictionary) {
        const weft_pixels pixels = wf_pixels_of(&image->current);
        return put_pixels(objects, reference, &pixels);
    }
    const int orientation = image->current.orientation;
    if (orientation > 1 && orientation < (int)WF_COUNT(corrections))
        wf_pdf_transform(content, corrections[orientation], "cm");
    return wf_pdf_put_stream(objects, reference, dictionary, jpeg.bytes, jpeg.size);
}
