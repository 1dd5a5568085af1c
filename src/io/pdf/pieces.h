/* From Poppler's lines to true ones. Its own end wherever the baseline has moved, so the text layer
 * of a scan that is askew comes in many pieces. And they may run across a narrow gutter. */
#ifndef WF_IO_PDF_PIECES_H
#define WF_IO_PDF_PIECES_H

#include "io/pdf/file.h"
#include "ocr/layout/line.h"

typedef struct wf_word {
    wf_rectangle box;
    const char *text;
    struct wf_word *next; /* in its line */
} wf_word;

typedef struct wf_piece {
    wf_word *first; /* NULL once it is part of another */
    wf_word *last;  /* until the lines are made */
    int turns;
} wf_piece;

typedef WF_LIST(wf_piece) wf_pieces;

static inline double wf_word_height(const wf_word *word) {
    return word->box.bottom - word->box.top;
}

static inline wf_point wf_word_centre(const wf_word *word) {
    return (wf_point){(word->box.left + word->box.right) / 2,
                      (word->box.top + word->box.bottom) / 2};
}

/* Joins and cuts the pieces of one page. It sets the turns of each, and turns its words back by
 * them, about the origin. */
weft_status wf_pieces_make_lines(wf_pieces *pieces, wf_arena *arena);

#endif
