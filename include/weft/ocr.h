/* Reading the text in images with PP-OCR models. docs/ocr.md describes the steps and the limits.
 *
 * All here works on memory. weft/io.h loads models by path or by name, and decodes image files.
 * A reader belongs to its device's thread. Readers in several threads may share ONNX models. */
#ifndef WEFT_OCR_H
#define WEFT_OCR_H

#include "weft/onnx.h"

WEFT_BEGIN_DECLS

/* The bytes of one pixel, in order. Alpha is not premultiplied. */
typedef enum weft_pixel_format {
    WEFT_PIXELS_RGB,
    WEFT_PIXELS_RGBA,
    WEFT_PIXELS_BGR,
    WEFT_PIXELS_BGRA,
    WEFT_PIXELS_BGRX, /* the fourth byte is unused, as in most screen captures */
    WEFT_PIXELS_GREY
} weft_pixel_format;

enum {
    WEFT_MAX_IMAGE_SIDE = 100000,
    WEFT_MAX_IMAGE_PIXELS = 200000000
};

/* An image in host memory, with its top row first. */
typedef struct weft_pixels {
    const void *data;
    int width, height;
    size_t stride; /* the bytes from one row to the next; the default is rows with no gap */
    weft_pixel_format format;
} weft_pixels;

typedef struct weft_ocr weft_ocr;

/* What a model takes for a channel's level, from 0 to 1: (level - mean) / deviation. In an
 * inference.yml that is NormalizeImage. The default is 0.5 for all, as RapidOCR's files have it. */
typedef struct weft_ocr_normalization {
    double mean[3], deviation[3];
    bool red_first; /* the channels are red, green and blue, and not the reverse */
} weft_ocr_normalization;

typedef struct weft_ocr_models {
    const weft_onnx *detector; /* may be NULL if every image is read as a single line */
    const weft_onnx *recognizer;
    const weft_onnx *classifier; /* optional; tells which lines are upside down */
    /* The recognizer's characters as UTF-8, one entry a line. In an inference.yml they are the list
     * PostProcess.character_dict. The default is the recognizer's metadata "character". */
    const char *dictionary;
    /* Optional. Called when the reader is done with the models, and also if it cannot be made. */
    void (*release)(const struct weft_ocr_models *models);
    void *user;
    /* A classifier with one of its own is PaddleOCR's, and gets lines stretched, not padded. */
    weft_ocr_normalization detector_input, classifier_input;
} weft_ocr_models;

typedef struct weft_ocr_options {
    weft_compile_options compile;
} weft_ocr_options;

/* The ONNX models must outlive the reader; the dictionary is copied. Kernels compile when the first
 * images need them. */
WEFT_API weft_status weft_ocr_create(weft_device *device, const weft_ocr_models *models,
                                     const weft_ocr_options *options, weft_ocr **ocr);
WEFT_API void weft_ocr_destroy(weft_ocr *ocr);

typedef struct weft_ocr_read_options {
    bool single_line; /* the whole image is one line, so nothing is detected */
    /* A line that reads badly is read again upside down, and one that runs another way than its
     * page is read again the page's way. The better reading is kept. This turns that off. */
    bool no_retry;
    /* The detector sees the short side enlarged to this. The default is 736, or eight times the
     * short side if that is less. */
    int min_side;
    /* A page is first reduced to this long side. By default that is 2000, and a page with print
     * that is then too small is also read at a larger size. */
    int max_side;
    double pixel_threshold; /* the probability above which a pixel is text; 0.3 */
    double box_threshold;   /* the least mean probability in a box; 0.5 */
    double unclip;          /* a box grows by this times its area over its perimeter; 1.6 */
    double min_score;       /* lines below it are dropped; 0.5. A negative one keeps all. */
} weft_ocr_read_options;

typedef struct weft_ocr_point {
    int x, y;
} weft_ocr_point;

/* What stands between two spaces. Its box is as high as its line's. */
typedef struct weft_ocr_word {
    const char *text;
    float score;
    weft_ocr_point box[4];
} weft_ocr_word;

typedef struct weft_ocr_line {
    const char *text;      /* UTF-8 in logical order, never blank */
    float score;           /* the mean probability of its characters */
    weft_ocr_point box[4]; /* in the image's pixels, clockwise from the top left */
    int angle;             /* by which the text is turned clockwise: 0, 90, 180 or 270 */
    const weft_ocr_word *words;
    int word_count;
} weft_ocr_line;

typedef struct weft_ocr_result {
    const weft_ocr_line *lines; /* in reading order */
    int line_count;
} weft_ocr_result;

/* Reads an image, and waits. The lines last until the reader's next image. What a line reads as
 * depends neither on the other lines nor on earlier images. */
WEFT_API weft_status weft_ocr_read(weft_ocr *ocr, const weft_pixels *image,
                                   const weft_ocr_read_options *options, weft_ocr_result *result);

/* Queues the upload and the detection of the next image, and returns. Call it before reading the
 * current one, so that the device detects while the host works. The lines of earlier reads stay.
 * The ticket is 0, and nothing is queued, on the CPU backend or under a tight memory budget. */
WEFT_API weft_status weft_ocr_prefetch(weft_ocr *ocr, const weft_pixels *image,
                                       const weft_ocr_read_options *options, uint64_t *ticket);

/* As weft_ocr_read, and with the same result. The pixels and the options must be those that the
 * ticket was given for. A reader holds two images, and the older makes way for a third. With a
 * ticket that is 0, was used or has made way, the image is read from the start. */
WEFT_API weft_status weft_ocr_read_prefetched(weft_ocr *ocr, const weft_pixels *image,
                                              const weft_ocr_read_options *options, uint64_t ticket,
                                              weft_ocr_result *result);

WEFT_END_DECLS

#endif
