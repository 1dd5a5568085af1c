/* TIFF files, through libtiff's reader of any kind of pixel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#include "base/arena.h"
#include "base/size.h"
#include "io/image/decoders.h"

enum {
    LIBTIFF_MESSAGE_SIZE = 1024,
    MOST_PAGES = 10000,
    DAMAGED = 0 /* as the start of a page */
};

struct wf_tiff {
    wf_encoded file;
    size_t position;
    TIFF *tiff;
    char error[LIBTIFF_MESSAGE_SIZE]; /* the first */
    wf_arena arena;
    WF_LIST(uint64_t) starts; /* of the pages' directories */
};

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t wanted) {
    wf_tiff *self = handle;
    tmsize_t size = wf_min(wanted, (tmsize_t)(self->file.size - self->position));
    memcpy(to, self->file.bytes + self->position, (size_t)size);
    self->position += (size_t)size;
    return size;
}

static toff_t seek(thandle_t handle, toff_t offset, int from) {
    wf_tiff *self = handle;
    offset += from == SEEK_CUR ? self->position : from == SEEK_END ? self->file.size : 0;
    self->position = offset < self->file.size ? offset : self->file.size;
    return offset;
}

static toff_t tell_size(thandle_t handle) {
    return ((wf_tiff *)handle)->file.size;
}

static int map_bytes(thandle_t handle, void **bytes, toff_t *size) {
    *bytes = (void *)((wf_tiff *)handle)->file.bytes;
    *size = tell_size(handle);
    return true;
}

static int close_nothing(thandle_t handle) {
    (void)handle;
    return 0;
}

/* With no `user`, it drops the message. Giving 1 keeps libtiff from printing it. */
WF_PRINTF(4, 0)
static int note(TIFF *tiff, void *user, const char *module, const char *format, va_list arguments) {
    (void)tiff;
    (void)module;
    wf_tiff *self = user;
    if (self && self->error[0] == '\0')
        vsnprintf(self->error, sizeof self->error, format, arguments);
    return 1;
}

static weft_status fail(const wf_tiff *self) {
    return wf_fail_decoding("TIFF", self->error[0] ? self->error : "it is cut short or damaged");
}

static weft_status open_handle(wf_tiff *self) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return wf_fail_memory();
    TIFFOpenOptionsSetErrorHandlerExtR(options, note, self);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, 2 * WF_GIB);
    self->tiff = TIFFClientOpenExt("file", "r", self, read_bytes, read_bytes, seek, close_nothing,
                                   tell_size, map_bytes, NULL, options);
    TIFFOpenOptionsFree(options);
    return self->tiff ? WEFT_OK : fail(self);
}

/* A thumbnail or a mask after the first image is no page. A page whose directory is damaged counts,
 * so that it is not lost unseen. */
static weft_status list_pages(wf_tiff *self) {
    TIFF *tiff = self->tiff;
    for (bool readable = true;; readable = TIFFReadDirectory(tiff)) {
        uint32_t kind = 0;
        if (readable && self->starts.count > 0)
            TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
        if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) &&
            !WF_PUSH(&self->arena, &self->starts, readable ? TIFFCurrentDirOffset(tiff) : DAMAGED))
            return wf_fail_memory();
        if (self->starts.count > MOST_PAGES)
            return wf_fail(WEFT_ERROR_LIMIT, "it has more pages than the limit of %d", MOST_PAGES);
        if (!readable || TIFFLastDirectory(tiff))
            return WEFT_OK;
    }
}

weft_status wf_tiff_open(wf_encoded file, wf_tiff **result) {
    wf_tiff *self = *result = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    self->file = file;
    WF_TRY(open_handle(self));
    return list_pages(self);
}

void wf_tiff_close(wf_tiff *self) {
    if (!self)
        return;
    if (self->tiff)
        TIFFClose(self->tiff);
    wf_arena_free(&self->arena);
    free(self);
}

int wf_tiff_pages(const wf_tiff *self) {
    return self->starts.count;
}

/* libtiff multiplies colours by alpha, but leaves greys as they are stored. */
static bool is_premultiplied(TIFF *tiff) {
    uint16_t colors = PHOTOMETRIC_RGB, extras = 0, *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &colors);
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    return colors == PHOTOMETRIC_RGB || (extras > 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA);
}

static void words_to_bytes(uint32_t *words, size_t count, bool premultiplied) {
    for (size_t i = 0; i < count; i++) {
        uint8_t pixel[] = {TIFFGetR(words[i]), TIFFGetG(words[i]), TIFFGetB(words[i]),
                           TIFFGetA(words[i])};
        bool divides = premultiplied && pixel[3] > 0 && pixel[3] < UINT8_MAX;
        for (int channel = 0; channel < 3 && divides; channel++)
            pixel[channel] = (uint8_t)wf_min(pixel[channel] * UINT8_MAX / pixel[3], UINT8_MAX);
        memcpy(&words[i], pixel, sizeof pixel);
    }
}

weft_status wf_tiff_decode(wf_tiff *self, int page, wf_decoded *image) {
    uint64_t start = self->starts.items[page];
    self->error[0] = '\0';
    if (start == DAMAGED || !TIFFSetSubDirectory(self->tiff, start))
        return fail(self);
    uint32_t width = 0, height = 0;
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(self->tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(self->tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(self->tiff, TIFFTAG_ORIENTATION, &orientation);
    WF_TRY(wf_decoded_allocate(image, width, height));
    /* libtiff can mirror but not turn, so it is asked for the pixels as they are stored. */
    uint32_t *words = pixGetData(image->pix);
    self->error[0] = '\0';
    if (!TIFFReadRGBAImageOriented(self->tiff, width, height, words, orientation, true))
        return fail(self);
    words_to_bytes(words, (size_t)width * height, is_premultiplied(self->tiff));
    image->orientation = orientation;
    return WEFT_OK;
}
