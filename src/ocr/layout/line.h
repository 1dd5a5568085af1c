/* A line of text at its place, whether the recognizer read it or a document holds it. */
#ifndef WF_OCR_LAYOUT_LINE_H
#define WF_OCR_LAYOUT_LINE_H

#include "base/arena.h"
#include "ocr/layout/geometry.h"
#include "weft/ocr.h"

/* By this part of its height a box is wider than its text, on each side. */
#define WF_BOX_MARGIN 0.25

enum {
    WF_QUARTER_TURN = 90
};

/* Where a character stands along its line, whose left end is 0 and whose right end is 1. */
typedef struct wf_glyph {
    float from, to;
    float score;
} wf_glyph;

typedef struct wf_reading {
    const char *text;
    float score;      /* the mean probability of its characters; 0 if it is blank */
    wf_glyph *glyphs; /* one for each code point */
    int glyph_count;
} wf_reading;

typedef struct wf_ocr_line {
    wf_quad box;
    int turns; /* the quarters by which its text is turned clockwise */
    wf_reading reading;
} wf_ocr_line;

typedef WF_LIST(wf_ocr_line) wf_ocr_lines;

/* Whether a byte of UTF-8 is the first of its character. */
static inline bool wf_starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

static inline int wf_count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += wf_starts_character(*text);
    return count;
}

/* Gives lines their public form, with their words, on a page of this size. */
weft_status wf_lines_publish(const wf_ocr_lines *lines, int width, int height, wf_arena *arena,
                             weft_ocr_result *result);

#endif
