#include "ocr/layout/line.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

enum {
    IDEOGRAPHIC_SPACE = 0x3000
};

static void round_box(const wf_quad *box, weft_ocr_point page, weft_ocr_point *corners) {
    for (int i = 0; i < WF_CORNERS; i++)
        corners[i] = (weft_ocr_point){(int)fmin(fmax(rint(box->corners[i].x), 0), page.x),
                                      (int)fmin(fmax(rint(box->corners[i].y), 0), page.y)};
}

static wf_point between(wf_point from, wf_point to, double share) {
    return (wf_point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

/* The part of a line's box that some of its characters take. */
static wf_quad box_of(const wf_ocr_line *line, wf_glyph span) {
    wf_quad box = line->box;
    wf_point *corner[WF_CORNERS]; /* clockwise from the top left of the text */
    for (int i = 0; i < WF_CORNERS; i++)
        corner[i] = &box.corners[(i + line->turns) % WF_CORNERS];
    for (int edge = 0; edge < 2; edge++) {
        wf_point *left = corner[edge ? 3 : 0], *right = corner[edge ? 2 : 1];
        const wf_point start = between(*left, *right, span.from);
        *right = between(*left, *right, span.to);
        *left = start;
    }
    return box;
}

/* Moves `text` past a word and the space after it. Gives the word's bytes and characters. */
static int next_word(const char **text, int *characters) {
    const char *start = *text;
    for (*characters = 0;; ++*characters) {
        const int size = (int)(*text - start);
        if (**text == '\0')
            return size;
        uint32_t code = 0;
        size_t length = wf_utf8_decode(*text, WF_UTF8_MOST_BYTES, &code);
        *text += length ? length : 1;
        if (code == ' ' || code == IDEOGRAPHIC_SPACE)
            return size;
    }
}

static void add_words(const wf_ocr_line *line, weft_ocr_point page, wf_arena *arena,
                      weft_ocr_line *result) {
    WF_LIST(weft_ocr_word) words = {0};
    const wf_glyph *glyphs = line->reading.glyphs;
    for (const char *text = line->reading.text; *text; glyphs++) {
        const char *start = text;
        int count, size = next_word(&text, &count);
        if (count == 0)
            continue;
        wf_glyph span = {1, 0, 0};
        for (int i = 0; i < count; i++, glyphs++)
            span = (wf_glyph){fminf(span.from, glyphs->from), fmaxf(span.to, glyphs->to),
                              span.score + glyphs->score};
        weft_ocr_word word = {wf_format(arena, "%.*s", size, start), span.score / (float)count};
        const wf_quad box = box_of(line, span);
        round_box(&box, page, word.box);
        if (!WF_PUSH(arena, &words, word) || *text == '\0')
            break;
    }
    result->words = words.items;
    result->word_count = words.count;
}

weft_status wf_lines_publish(const wf_ocr_lines *lines, int width, int height, wf_arena *arena,
                             weft_ocr_result *result) {
    const weft_ocr_point page = {width, height};
    weft_ocr_line *published = WF_NEW(arena, weft_ocr_line, lines->count);
    for (int i = 0; published && i < lines->count; i++) {
        const wf_ocr_line *line = &lines->items[i];
        published[i] = (weft_ocr_line){line->reading.text, line->reading.score,
                                       .angle = line->turns * WF_QUARTER_TURN};
        round_box(&line->box, page, published[i].box);
        add_words(line, page, arena, &published[i]);
    }
    if (arena->failed)
        return wf_fail_memory();
    *result = (weft_ocr_result){published, lines->count};
    return WEFT_OK;
}
