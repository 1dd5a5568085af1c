#include "io/image/decoders.h"

#include <libexif/exif-data.h>
#include <png.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>
#include <webp/demux.h>

#include "ocr/pixels.h"

/* Leptonica prints its failures. It has one level of messages for the whole process, so threads
 * take turns. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static int begin_quiet(void) {
    pthread_mutex_lock(&turn);
    return setMsgSeverity(L_SEVERITY_NONE);
}

static void end_quiet(int severity) {
    setMsgSeverity(severity);
    pthread_mutex_unlock(&turn);
}

weft_status wf_decoded_allocate(wf_decoded *image, int64_t width, int64_t height) {
    WF_TRY(wf_check_image_size(width, height));
    int severity = begin_quiet();
    image->pix = pixCreate((int)width, (int)height, WF_RGBA_SIZE * CHAR_BIT);
    end_quiet(severity);
    return image->pix ? WEFT_OK : wf_fail_memory();
}

static size_t size_of(const wf_decoded *image) {
    return (size_t)pixGetWidth(image->pix) * (size_t)pixGetHeight(image->pix) * WF_RGBA_SIZE;
}

/* ---- EXIF ---- */

static const uint8_t exif_header[] = {'E', 'x', 'i', 'f', 0, 0};

/* From a JPEG file, or from a block that starts with `exif_header`. */
static int read_orientation(const uint8_t *bytes, size_t size) {
    ExifData *exif = exif_data_new_from_data(bytes, (unsigned)size);
    if (!exif)
        return 0;
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    bool found = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort);
    int orientation = found ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 0;
    exif_data_unref(exif);
    return orientation;
}

/* A chunk of a PNG or a WebP file has no such header, unless its writer left it on. */
static weft_status read_exif_chunk(const uint8_t *bytes, size_t size, wf_decoded *image) {
    bool bare = size < sizeof exif_header || memcmp(bytes, exif_header, sizeof exif_header) != 0;
    size_t start = bare ? sizeof exif_header : 0;
    uint8_t *block = malloc(sizeof exif_header + size);
    if (!block)
        return wf_fail_memory();
    memcpy(block, exif_header, sizeof exif_header);
    memcpy(block + start, bytes, size);
    image->orientation = read_orientation(block, start + size);
    free(block);
    return WEFT_OK;
}

/* ---- PNG ---- */

static weft_status read_png_exif(wf_encoded file, wf_decoded *image) {
    const size_t signature = 8, field = 4; /* a chunk is its size, its name, data and a checksum */
    for (size_t at = signature, size; at + 3 * field <= file.size; at += 3 * field + size) {
        size = png_get_uint_32(file.bytes + at);
        if (size > file.size - at - 3 * field)
            break;
        if (memcmp(file.bytes + at + field, "eXIf", field) == 0)
            return read_exif_chunk(file.bytes + at + 2 * field, size, image);
    }
    return WEFT_OK;
}

static weft_status read_png(png_image *png, wf_encoded file, wf_decoded *image) {
    if (!png_image_begin_read_from_memory(png, file.bytes, file.size))
        return wf_fail_decoding("PNG", png->message);
    WF_TRY(wf_decoded_allocate(image, png->width, png->height));
    png->format = PNG_FORMAT_RGBA;
    png->flags |= PNG_IMAGE_FLAG_16BIT_sRGB; /* or it would take 16 bits for linear light */
    if (!png_image_finish_read(png, NULL, wf_decoded_bytes(image), 0, NULL))
        return wf_fail_decoding("PNG", png->message);
    return read_png_exif(file, image);
}

weft_status wf_decode_png(wf_encoded file, wf_decoded *image) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    weft_status status = read_png(&png, file, image);
    png_image_free(&png);
    return status;
}

/* ---- JPEG ---- */

/* Cameras write many small oddities, which only warn. So do missing and garbled pixels. */
static weft_status check_jpeg(tjhandle decoder, int result) {
    const char *cause = tj3GetErrorStr(decoder);
    bool harmless = tj3GetErrorCode(decoder) == TJERR_WARNING && !strstr(cause, "remature end") &&
                    !strstr(cause, "data: bad") && !strstr(cause, "instead of RST");
    return result == 0 || harmless ? WEFT_OK : wf_fail_decoding("JPEG", cause);
}

/* JPEG stores the inks inverted, so each is the share of light that it lets through. */
static void cmyk_to_rgba(uint8_t *pixels, size_t size) {
    for (uint8_t *pixel = pixels; pixel < pixels + size; pixel += WF_RGBA_SIZE) {
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = (uint8_t)(pixel[channel] * pixel[3] / UINT8_MAX);
        pixel[3] = UINT8_MAX;
    }
}

static weft_status read_jpeg(tjhandle decoder, wf_encoded file, tjscalingfactor scale,
                             wf_decoded *image) {
    const int most_scans = 500;
    tj3Set(decoder, TJPARAM_SCANLIMIT, most_scans);
    WF_TRY(check_jpeg(decoder, tj3DecompressHeader(decoder, file.bytes, file.size)));
    int width = tj3Get(decoder, TJPARAM_JPEGWIDTH), height = tj3Get(decoder, TJPARAM_JPEGHEIGHT);
    if (width < 1 || height < 1)
        return wf_fail_decoding("JPEG", "it has no pixels");
    WF_TRY(check_jpeg(decoder, tj3SetScalingFactor(decoder, scale)));
    WF_TRY(wf_decoded_allocate(image, TJSCALED(width, scale), TJSCALED(height, scale)));
    int colors = tj3Get(decoder, TJPARAM_COLORSPACE);
    bool inks = colors == TJCS_CMYK || colors == TJCS_YCCK;
    uint8_t *pixels = wf_decoded_bytes(image);
    WF_TRY(check_jpeg(decoder, tj3Decompress8(decoder, file.bytes, file.size, pixels, 0,
                                              inks ? TJPF_CMYK : TJPF_RGBA)));
    if (inks)
        cmyk_to_rgba(pixels, size_of(image));
    image->orientation = read_orientation(file.bytes, file.size);
    return WEFT_OK;
}

static weft_status decode_jpeg(wf_encoded file, tjscalingfactor scale, wf_decoded *image) {
    tjhandle decoder = tj3Init(TJINIT_DECOMPRESS);
    weft_status status = decoder ? read_jpeg(decoder, file, scale, image) : wf_fail_memory();
    tj3Destroy(decoder);
    return status;
}

weft_status wf_decode_jpeg(wf_encoded file, wf_decoded *image) {
    return decode_jpeg(file, TJUNSCALED, image);
}

weft_status wf_check_jpeg(wf_encoded file) {
    const tjscalingfactor smallest = {1, 8};
    wf_decoded image = {0};
    const weft_status status = decode_jpeg(file, smallest, &image);
    pixDestroy(&image.pix);
    return status;
}

/* ---- WebP ---- */

/* Of an animation, this is the first frame. */
static weft_status read_webp(const WebPDemuxer *parts, wf_decoded *image) {
    WebPIterator frame;
    if (!parts || !WebPDemuxGetFrame(parts, 1, &frame))
        return wf_fail_decoding("WebP", "it is cut short or damaged");
    WF_TRY(wf_decoded_allocate(image, frame.width, frame.height));
    if (!WebPDecodeRGBAInto(frame.fragment.bytes, frame.fragment.size, wf_decoded_bytes(image),
                            size_of(image), frame.width * WF_RGBA_SIZE))
        return wf_fail_decoding("WebP", "its pixels are damaged");
    WebPChunkIterator exif;
    if (!WebPDemuxGetChunk(parts, "EXIF", 1, &exif))
        return WEFT_OK;
    return read_exif_chunk(exif.chunk.bytes, exif.chunk.size, image);
}

weft_status wf_decode_webp(wf_encoded file, wf_decoded *image) {
    WebPDemuxer *parts = WebPDemux(&(WebPData){file.bytes, file.size});
    weft_status status = read_webp(parts, image);
    WebPDemuxDelete(parts);
    return status;
}

/* ---- BMP ---- */

/* Where the header has its fields, each of four bytes. */
enum {
    BMP_WIDTH = 18,
    BMP_HEIGHT = 22,
    BMP_COMPRESSION = 30,
    BMP_MASKS = 54
};

static int32_t bmp_field(const uint8_t *bytes, int at) {
    return exif_get_slong(bytes + at, EXIF_BYTE_ORDER_INTEL);
}

/* Most programs mark 32-bit pixels as bit fields, with masks that only spell out the usual order.
 * Leptonica takes that for compression. */
static weft_status read_bmp(wf_encoded file, PIX **pix) {
    const uint8_t usual_masks[] = {0, 0, 0xff, 0, 0, 0xff, 0, 0, 0xff, 0, 0, 0};
    const int bit_fields = 3;
    bool usual = file.size >= BMP_MASKS + sizeof usual_masks &&
                 bmp_field(file.bytes, BMP_COMPRESSION) == bit_fields &&
                 memcmp(file.bytes + BMP_MASKS, usual_masks, sizeof usual_masks) == 0;
    if (!usual && bmp_field(file.bytes, BMP_COMPRESSION) != 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "compressed and 16-bit BMP files are not supported");
    uint8_t *copy = l_binaryCopy(file.bytes, file.size);
    if (!copy)
        return wf_fail_memory();
    copy[BMP_COMPRESSION] = 0;
    int severity = begin_quiet();
    *pix = pixReadMemBmp(copy, file.size);
    end_quiet(severity);
    lept_free(copy);
    return *pix ? WEFT_OK : wf_fail_decoding("BMP", "it is cut short, damaged, or 16 bits deep");
}

/* The fourth byte of a pixel is alpha, unless it is zero throughout. */
static bool has_alpha(const wf_decoded *image) {
    const uint8_t *pixels = wf_decoded_bytes(image);
    for (size_t at = WF_RGBA_SIZE - 1, size = size_of(image); at < size; at += WF_RGBA_SIZE)
        if (pixels[at] != 0)
            return true;
    return false;
}

weft_status wf_decode_bmp(wf_encoded file, wf_decoded *image) {
    if (file.size < BMP_MASKS)
        return wf_fail_decoding("BMP", "it is cut short");
    WF_TRY(wf_check_image_size(bmp_field(file.bytes, BMP_WIDTH),
                               llabs((long long)bmp_field(file.bytes, BMP_HEIGHT))));
    PIX *stored = NULL;
    WF_TRY(read_bmp(file, &stored));
    bool four_channels = pixGetSpp(stored) == WF_RGBA_SIZE;
    image->pix = pixConvertTo32(stored);
    pixDestroy(&stored);
    if (!image->pix)
        return wf_fail_memory();
    pixEndianByteSwap(image->pix);
    if (four_channels && has_alpha(image))
        return WEFT_OK;
    uint8_t *pixels = wf_decoded_bytes(image);
    for (size_t at = WF_RGBA_SIZE - 1, size = size_of(image); at < size; at += WF_RGBA_SIZE)
        pixels[at] = UINT8_MAX;
    return WEFT_OK;
}
