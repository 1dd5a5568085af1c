#include "io/pdf/text.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/pdf/file.h"
#include "io/pdf/programs.h"

/* In heights of a word. */
#define HEADROOM 0.15   /* above and below, by which the detector's boxes would be larger */
#define LEAST_SPACE 0.1 /* words that are nearer are parts of one, in different fonts or sizes */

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

typedef struct word {
    wf_rectangle box;
    const char *text;
} word;

/* The line that is being read. */
typedef struct draft {
    wf_arena *arena, scratch;
    WF_LIST(word) words;
    WF_LIST(wf_glyph) glyphs;
    wf_text text;
} draft;

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += wf_starts_character(*text);
    return count;
}

/* Poppler lists words in the direction of their line. One word alone shows only whether it stands
 * on its side. */
static int turns_of(const word *words, int count) {
    const wf_rectangle first = words[0].box, last = words[count - 1].box;
    if (count == 1)
        return count_characters(words->text) > 3 &&
               first.bottom - first.top > 1.5 * (first.right - first.left);
    const double across = last.left + last.right - first.left - first.right;
    const double down = last.top + last.bottom - first.top - first.bottom;
    if (fabs(across) >= fabs(down))
        return across >= 0 ? 0 : 2;
    return down > 0 ? 1 : 3;
}

/* Turned anticlockwise about the origin. */
static wf_rectangle turned_back(wf_rectangle box, int turns) {
    for (int i = 0; i < turns; i++)
        box = (wf_rectangle){box.top, -box.right, box.bottom, -box.left};
    return box;
}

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

/* The characters from byte `start` on share this stretch evenly. */
static void add_glyphs(draft *line, size_t start, double from, double to) {
    const int count = count_characters(wf_text_string(&line->text) + start);
    for (int i = 0; i < count; i++)
        (void)WF_PUSH(&line->scratch, &line->glyphs,
                      (wf_glyph){(float)(from + (to - from) * i / count),
                                 (float)(from + (to - from) * (i + 1) / count), 1});
}

/* Gives the words' bounds, as they stand when they are turned upright. */
static wf_rectangle join_words(draft *line, int turns, wf_pdf_text *page) {
    wf_rectangle all = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < line->words.count; i++) {
        const wf_rectangle box = turned_back(line->words.items[i].box, turns);
        const size_t before = line->text.length;
        if (before > 0 && box.left - all.right > LEAST_SPACE * (box.bottom - box.top))
            wf_text_append(&line->text, " ", 1);
        const size_t start = line->text.length;
        add_characters(line, line->words.items[i].text, page);
        if (line->text.length == start) {
            if (start > before)
                line->text.data[line->text.length = before] = '\0';
            continue;
        }
        if (start > before)
            (void)WF_PUSH(&line->scratch, &line->glyphs, (wf_glyph){0});
        add_glyphs(line, start, box.left, box.right);
        page->area += (box.right - box.left) * (box.bottom - box.top);
        all = (wf_rectangle){fmin(all.left, box.left), fmin(all.top, box.top),
                             fmax(all.right, box.right), fmax(all.bottom, box.bottom)};
    }
    return all;
}

static void add_line(draft *line, wf_pdf_text *page) {
    const int turns = turns_of(line->words.items, line->words.count);
    wf_rectangle box = join_words(line, turns, page);
    const double height = box.bottom - box.top, headroom = HEADROOM * height;
    if (line->glyphs.count == 0 || !(height > 0))
        return;
    const double margin = WF_BOX_MARGIN * (height + 2 * headroom);
    box = (wf_rectangle){box.left - margin, box.top - headroom, box.right + margin,
                         box.bottom + headroom};
    for (wf_glyph *at = line->glyphs.items; at < line->glyphs.items + line->glyphs.count; at++) {
        at->from = (float)((at->from - box.left) / (box.right - box.left));
        at->to = (float)((at->to - box.left) / (box.right - box.left));
    }
    const wf_reading reading = {wf_format(line->arena, "%s", wf_text_string(&line->text)), 1,
                                wf_arena_copy(line->arena, line->glyphs.items,
                                              (size_t)line->glyphs.count * sizeof(wf_glyph)),
                                line->glyphs.count};
    box = turned_back(box, (WF_CORNERS - turns) % WF_CORNERS);
    const wf_quad quad = {{{box.left, box.top},
                           {box.right, box.top},
                           {box.right, box.bottom},
                           {box.left, box.bottom}}};
    (void)WF_PUSH(line->arena, &page->lines, (wf_ocr_line){quad, turns, reading});
}

static weft_status end_line(draft *line, wf_pdf_text *page) {
    if (line->words.count > 0)
        add_line(line, page);
    const bool failed = line->arena->failed || line->scratch.failed || line->text.failed;
    line->words.count = line->glyphs.count = 0;
    wf_text_free(&line->text);
    if (page->lines.count > MOST_LINES)
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than the limit of %d lines", MOST_LINES);
    return failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status read_rows(draft *line, char *printed, wf_pdf_text *pages, int count) {
    int seen = 0;
    for (char *row; (row = wf_scan_line(&printed));) {
        double numbers[NUMBERS], sum = 0;
        for (int i = 0; i < NUMBERS; i++)
            sum += numbers[i] = wf_scan_number(&row);
        if (!isfinite(sum) || *row++ != '\t')
            continue;
        if (seen > 0 && numbers[LEVEL] != WORD_LEVEL)
            WF_TRY(end_line(line, &pages[seen - 1]));
        if (numbers[LEVEL] == PAGE_LEVEL && ++seen > count)
            break;
        const word next = {{numbers[LEFT], numbers[TOP], numbers[LEFT] + numbers[WIDTH],
                            numbers[TOP] + numbers[HEIGHT]},
                           row};
        if (numbers[LEVEL] == WORD_LEVEL && !WF_PUSH(&line->scratch, &line->words, next))
            return wf_fail_memory();
    }
    if (seen != count)
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: the page is missing");
    return end_line(line, &pages[count - 1]);
}

weft_status wf_pdf_text_read(char *printed, wf_arena *arena, wf_pdf_text *pages, int count) {
    draft line = {arena};
    weft_status status = read_rows(&line, printed, pages, count);
    wf_text_free(&line.text);
    wf_arena_free(&line.scratch);
    return status;
}
