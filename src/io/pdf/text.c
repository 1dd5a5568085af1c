#include "io/pdf/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/pdf/pieces.h"
#include "io/pdf/programs.h"

/* In heights of a word. */
#define HEADROOM 0.15   /* above and below, by which the detector's boxes would be larger */
#define LEAST_SPACE 0.1 /* words that are nearer are parts of one, in different fonts or sizes */
#define SAME_SIZE 0.02

enum {
    /* The columns that hold numbers. The text follows them. */
    LEVEL = 0,
    LEFT = 6,
    TOP,
    WIDTH,
    HEIGHT,
    NUMBERS = 11,
    /* What a row of each level describes. */
    PAGE_LEVEL = 1,
    WORD_LEVEL = 5,

    MOST_LINES = 10000, /* of a page */
    REPLACEMENT = 0xfffd
};

static const uint32_t first_ligature = 0xfb00;
static const char *const ligatures[] = {"ff", "fi", "fl", "ffi", "ffl", "st", "st"};

typedef wf_word word;
typedef wf_piece piece;

/* The page that is being read. */
typedef struct draft {
    wf_arena *arena, scratch;
    wf_pieces pieces;
    WF_LIST(wf_glyph) glyphs; /* of one line, as is */
    wf_text text;
} draft;

/* ---- A line's text and box ---- */

static bool is_meaningless(uint32_t code) {
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return code == REPLACEMENT || category == UTF8PROC_CATEGORY_CC ||
           category == UTF8PROC_CATEGORY_CO || category == UTF8PROC_CATEGORY_CN;
}

static void add_characters(draft *line, const char *text, wf_pdf_text *page) {
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        uint32_t code;
        size = wf_utf8_decode(text, left, &code);
        code = size ? code : REPLACEMENT;
        size += size == 0;
        page->characters++;
        page->meaningless += is_meaningless(code);
        if (code - first_ligature < WF_COUNT(ligatures))
            wf_text_printf(&line->text, "%s", ligatures[code - first_ligature]);
        else if (!is_meaningless(code))
            wf_text_append(&line->text, text, size);
    }
}

/* For the text's latest word, which starts at byte `start`, and for any space from `before` on. */
static void add_glyphs(draft *line, size_t before, size_t start, wf_rectangle box) {
    if (start > before)
        (void)WF_PUSH(&line->scratch, &line->glyphs, (wf_glyph){0});
    const int count = wf_count_characters(line->text.data + start);
    const double width = (box.right - box.left) / count;
    for (int i = 0; i < count; i++)
        (void)WF_PUSH(
            &line->scratch, &line->glyphs,
            (wf_glyph){(float)(box.left + width * i), (float)(box.left + width * (i + 1)), 1});
}

static void join_words(draft *line, const word *first, wf_pdf_text *page) {
    line->glyphs.count = 0;
    wf_text_free(&line->text);
    double right = 0;
    for (const word *at = first; at; at = at->next) {
        const size_t before = line->text.length;
        if (before > 0 && at->box.left - right > LEAST_SPACE * wf_word_height(at))
            wf_text_append(&line->text, " ", 1);
        const size_t start = line->text.length;
        add_characters(line, at->text, page);
        if (line->text.length > start) {
            add_glyphs(line, before, start, at->box);
            page->area += (at->box.right - at->box.left) * wf_word_height(at);
            right = at->box.right;
        } else if (start > before) {
            line->text.data[line->text.length = before] = '\0';
        }
    }
    line->scratch.failed |= line->text.failed;
}

/* Through the first word and the last of its size. */
static double slope_of(const word *first) {
    const wf_point from = wf_word_centre(first);
    double slope = 0;
    for (const word *at = first->next; at; at = at->next)
        if (fabs(wf_word_height(at) - wf_word_height(first)) < SAME_SIZE * wf_word_height(first) &&
            wf_word_centre(at).x > from.x + wf_word_height(first))
            slope = (wf_word_centre(at).y - from.y) / (wf_word_centre(at).x - from.x);
    return slope;
}

/* As large as the detector would make it, where the line has this slope and x is 0. Its height is
 * that of the widest word, so that the mark of a footnote does not make a heading of it. */
static wf_rectangle bounds_of(const word *first, double slope) {
    wf_rectangle all = first->box;
    const word *widest = first;
    for (const word *at = first; at; at = at->next) {
        all.left = fmin(all.left, at->box.left);
        all.right = fmax(all.right, at->box.right);
        if (at->box.right - at->box.left > widest->box.right - widest->box.left)
            widest = at;
    }
    all.top = widest->box.top - slope * wf_word_centre(widest).x;
    all.bottom = all.top + wf_word_height(widest);
    const double headroom = HEADROOM * (all.bottom - all.top);
    const double margin = WF_BOX_MARGIN * (all.bottom - all.top + 2 * headroom);
    return (wf_rectangle){all.left - margin, all.top - headroom, all.right + margin,
                          all.bottom + headroom};
}

/* Back on the page. */
static wf_quad quad_of(wf_rectangle box, double slope, int turns) {
    const wf_point upright[] = {
        {box.left, box.top}, {box.right, box.top}, {box.right, box.bottom}, {box.left, box.bottom}};
    wf_quad quad;
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point corner = {upright[i].x, upright[i].y + slope * upright[i].x};
        for (int turn = 0; turn < turns; turn++)
            corner = (wf_point){-corner.y, corner.x};
        quad.corners[(i + turns) % WF_CORNERS] = corner;
    }
    return quad;
}

static void add_line(draft *line, const piece *words, wf_pdf_text *page) {
    join_words(line, words->first, page);
    const double slope = slope_of(words->first);
    const wf_rectangle box = bounds_of(words->first, slope);
    if (line->glyphs.count == 0 || !(box.bottom > box.top))
        return;
    for (wf_glyph *at = line->glyphs.items; at < line->glyphs.items + line->glyphs.count; at++) {
        at->from = (float)((at->from - box.left) / (box.right - box.left));
        at->to = (float)((at->to - box.left) / (box.right - box.left));
    }
    const wf_reading reading = {wf_format(line->arena, "%s", wf_text_string(&line->text)), 1,
                                wf_arena_copy(line->arena, line->glyphs.items,
                                              (size_t)line->glyphs.count * sizeof(wf_glyph)),
                                line->glyphs.count};
    (void)WF_PUSH(line->arena, &page->lines,
                  (wf_ocr_line){quad_of(box, slope, words->turns), words->turns, reading});
}

/* ---- Poppler's rows ---- */

static weft_status check_count(const draft *self) {
    if (self->pieces.count > MOST_LINES)
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than the limit of %d lines", MOST_LINES);
    return WEFT_OK;
}

static weft_status end_page(draft *self, wf_pdf_text *page) {
    WF_TRY(wf_pieces_make_lines(&self->pieces, &self->scratch));
    WF_TRY(check_count(self));
    for (int i = 0; i < self->pieces.count; i++)
        if (self->pieces.items[i].first)
            add_line(self, &self->pieces.items[i], page);
    self->pieces.count = 0;
    return self->arena->failed || self->scratch.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status add_word(draft *self, const double *numbers, const char *text, bool is_first) {
    word *next = WF_NEW(&self->scratch, word, 1);
    if (!next || (is_first && !WF_PUSH(&self->scratch, &self->pieces, (piece){next})))
        return wf_fail_memory();
    WF_TRY(check_count(self));
    *next = (word){{numbers[LEFT], numbers[TOP], numbers[LEFT] + numbers[WIDTH],
                    numbers[TOP] + numbers[HEIGHT]},
                   text};
    piece *line = &self->pieces.items[self->pieces.count - 1];
    if (!is_first)
        line->last->next = next;
    line->last = next;
    return WEFT_OK;
}

static weft_status read_rows(draft *self, char *printed, wf_pdf_text *pages, int count) {
    int seen = 0;
    bool is_in_line = false;
    for (char *row; seen <= count && (row = wf_scan_line(&printed));) {
        double numbers[NUMBERS], sum = 0;
        for (int i = 0; i < NUMBERS; i++)
            sum += numbers[i] = wf_scan_number(&row);
        if (!isfinite(sum) || *row++ != '\t')
            continue;
        if (numbers[LEVEL] == PAGE_LEVEL && seen++ > 0)
            WF_TRY(end_page(self, &pages[seen - 2]));
        if (numbers[LEVEL] == WORD_LEVEL)
            WF_TRY(add_word(self, numbers, row, !is_in_line));
        is_in_line = numbers[LEVEL] == WORD_LEVEL;
    }
    if (seen != count)
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: the page is missing");
    return end_page(self, &pages[count - 1]);
}

weft_status wf_pdf_text_read(char *printed, wf_arena *arena, wf_pdf_text *pages, int count) {
    draft line = {arena};
    weft_status status = read_rows(&line, printed, pages, count);
    wf_text_free(&line.text);
    wf_arena_free(&line.scratch);
    return status;
}
