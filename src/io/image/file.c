/* Image files: telling their format, and turning their pixels upright. */
#include "io/image/file.h"

#include <stdlib.h>
#include <string.h>

#include "io/os/file.h"

typedef struct image_format {
    const char *mark; /* bytes that its files have at `offset` */
    size_t offset;
    weft_status (*decode)(wf_encoded file, wf_decoded *image); /* NULL for TIFF */
} image_format;

static const image_format formats[] = {
    {"\x89PNG", 0, wf_decode_png},
    {"\xff\xd8\xff", 0, wf_decode_jpeg},
    {"WEBP", 8, wf_decode_webp},
    {"II"},
    {"MM"},
    {"BM", 0, wf_decode_bmp},
};

/* For each EXIF orientation: quarter turns clockwise, and then whether to mirror left and right. */
static const struct {
    int turns;
    bool mirror;
} corrections[] = {
    [2] = {0, true},  [3] = {2, false}, [4] = {2, true},  [5] = {1, true},
    [6] = {1, false}, [7] = {3, true},  [8] = {3, false},
};

struct weft_image_file {
    wf_text path, contents;
    const image_format *format;
    wf_tiff *tiff; /* if it is one */
    wf_decoded latest;
};

static wf_encoded encoded(const weft_image_file *file) {
    return (wf_encoded){(const uint8_t *)file->contents.data, file->contents.length};
}

static const image_format *format_of(wf_encoded file) {
    for (size_t i = 0; i < WF_COUNT(formats); i++) {
        size_t size = strlen(formats[i].mark);
        if (file.size >= formats[i].offset + size &&
            memcmp(file.bytes + formats[i].offset, formats[i].mark, size) == 0)
            return &formats[i];
    }
    return NULL;
}

bool wf_is_image(wf_encoded file) {
    return format_of(file) != NULL;
}

static weft_status identify(weft_image_file *file) {
    const wf_text *contents = &file->contents;
    file->format = format_of(encoded(file));
    if (!file->format)
        return wf_fail(WEFT_ERROR_FORMAT, contents->length == 0
                                              ? "the file is empty"
                                              : "not a PNG, JPEG, WebP, TIFF or BMP image");
    return file->format->decode ? WEFT_OK : wf_tiff_open(encoded(file), &file->tiff);
}

weft_status wf_image_file_adopt(const char *path, wf_text *contents, weft_image_file **result) {
    weft_image_file *file = calloc(1, sizeof *file);
    if (!file) {
        wf_text_free(contents);
        return wf_fail_memory();
    }
    file->contents = *contents;
    *contents = (wf_text){0};
    wf_text_printf(&file->path, "%s", path);
    weft_status status = file->path.failed ? wf_fail_memory() : wf_blame_file(path, identify(file));
    if (status == WEFT_OK)
        *result = file;
    else
        weft_image_file_close(file);
    return status;
}

weft_status weft_image_file_open(const char *path, weft_image_file **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(path);
    wf_text contents = {0};
    weft_status status = wf_file_read(path, WF_MOST_IMAGE_BYTES, &contents);
    if (status == WEFT_OK)
        status = wf_image_file_adopt(path, &contents, result);
    wf_text_free(&contents);
    return status;
}

wf_encoded wf_image_file_jpeg(const weft_image_file *file) {
    return file->format->decode == wf_decode_jpeg ? encoded(file) : (wf_encoded){0};
}

void weft_image_file_close(weft_image_file *file) {
    if (!file)
        return;
    pixDestroy(&file->latest.pix);
    wf_tiff_close(file->tiff);
    wf_text_free(&file->path);
    wf_text_free(&file->contents);
    free(file);
}

int weft_image_file_pages(const weft_image_file *file) {
    if (!file)
        return 0;
    return file->tiff ? wf_tiff_pages(file->tiff) : 1;
}

static weft_status turn_upright(wf_decoded *image) {
    if ((size_t)image->orientation >= WF_COUNT(corrections))
        return WEFT_OK;
    if (corrections[image->orientation].turns > 0) {
        PIX *stored = image->pix;
        image->pix = pixRotateOrth(stored, corrections[image->orientation].turns);
        pixDestroy(&stored);
    }
    if (!image->pix)
        return wf_fail_memory();
    if (corrections[image->orientation].mirror && !pixFlipLR(image->pix, image->pix))
        return wf_fail_memory();
    return WEFT_OK;
}

weft_status wf_image_file_decode(weft_image_file *file, int page, wf_decoded *image) {
    const char *path = file->path.data;
    const int pages = weft_image_file_pages(file);
    if (page < 0 || page >= pages)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s has pages 0 to %d, not %d", path, pages - 1, page);
    pixDestroy(&image->pix);
    *image = (wf_decoded){0};
    weft_status status = file->tiff ? wf_tiff_decode(file->tiff, page, image)
                                    : file->format->decode(encoded(file), image);
    if (status == WEFT_OK)
        status = turn_upright(image);
    if (status != WEFT_OK && pages > 1)
        wf_set_error("page %d of %d: %s", page + 1, pages, weft_last_error());
    return wf_blame_file(path, status);
}

weft_pixels wf_pixels_of(const wf_decoded *image) {
    return (weft_pixels){wf_decoded_bytes(image), pixGetWidth(image->pix), pixGetHeight(image->pix),
                         .format = WEFT_PIXELS_RGBA};
}

weft_status weft_image_file_read(weft_image_file *file, int page, weft_pixels *pixels) {
    WF_REQUIRE(pixels);
    *pixels = (weft_pixels){0};
    WF_REQUIRE(file);
    WF_TRY(wf_image_file_decode(file, page, &file->latest));
    *pixels = wf_pixels_of(&file->latest);
    return WEFT_OK;
}
