#include "io/pdf/layer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "ocr/layout/bidi.h"

#define GLYPH "500 0 0 -200 500 800 d1" /* half as wide as the font's size */
#define GLYPH_WIDTH 0.5
#define GLYPH_MIDDLE 0.3 /* above the baseline */
#define FONT_SIZE 0.6    /* of the height of a line's box */
#define MOST_DRIFT 0.6   /* of a word's ends from its line, in the font's size */
#define DECIMALS 1000000

enum {
    NAME_SIZE = 24,
    UNITS = 1000, /* of a glyph, in the font's size */
    FIRST_PAIRED = 0x10000,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATES = 0x400
};

typedef struct layer {
    wf_pdf_objects *objects;
    wf_layer_fonts *fonts;
    json_t *names;
    wf_text *content;
    wf_arena arena;
    int font; /* the latest, or -1 */
} layer;

/* PDF has no exponents, and printf's point is the locale's. */
void wf_pdf_transform(wf_text *content, const double matrix[WF_MATRIX_SIZE],
                      const char *operation) {
    for (int i = 0; i < WF_MATRIX_SIZE; i++) {
        const long long parts = llround(fabs(matrix[i]) * DECIMALS);
        wf_text_printf(content, "%s%lld", matrix[i] < 0 ? "-" : "", parts / DECIMALS);
        wf_text_printf(content, parts % DECIMALS ? ".%06d " : " ", (int)(parts % DECIMALS));
    }
    wf_text_printf(content, "%s\n", operation);
}

/* ---- Fonts ---- */

static json_t *repeat(json_t *list, json_t *item) {
    bool failed = false;
    for (int i = 0; i < WF_FONT_CODES; i++)
        failed |= json_array_append(list, item) != 0;
    json_decref(item);
    if (failed)
        json_decref(list);
    return failed ? NULL : list;
}

static weft_status put_shared_parts(wf_pdf_objects *objects, wf_layer_fonts *fonts) {
    fonts->glyph = wf_pdf_reserve(objects);
    fonts->encoding = wf_pdf_reserve(objects);
    fonts->widths = wf_pdf_reserve(objects);
    WF_TRY(wf_pdf_put_stream(objects, fonts->glyph, json_object(), GLYPH, strlen(GLYPH)));
    WF_TRY(wf_pdf_put(
        objects, fonts->encoding,
        json_pack("{so}", "/Differences", repeat(json_pack("[i]", 0), json_string("/blank")))));
    return wf_pdf_put(objects, fonts->widths,
                      repeat(json_array(), json_integer((json_int_t)(GLYPH_WIDTH * UNITS))));
}

/* The table that says which characters a font's codes are, in UTF-16. */
static const char *table_of(wf_arena *arena, int font) {
    const int first = font * WF_FONT_CODES, past = first - FIRST_PAIRED;
    const char *start = past < 0 ? wf_format(arena, "%04X", first)
                                 : wf_format(arena, "%04X%04X", HIGH_SURROGATE + past / SURROGATES,
                                             LOW_SURROGATE + past % SURROGATES);
    return wf_format(arena,
                     "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
                     "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n"
                     "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
                     "1 begincodespacerange <00> <FF> endcodespacerange\n"
                     "1 beginbfrange <00> <FF> <%s> endbfrange\n"
                     "endcmap CMapName currentdict /CMap defineresource pop end end\n",
                     start);
}

static weft_status put_font(layer *self, int font) {
    wf_layer_fonts *fonts = self->fonts;
    if (!fonts->glyph)
        WF_TRY(put_shared_parts(self->objects, fonts));
    const char *table = table_of(&self->arena, font), *reference = wf_pdf_reserve(self->objects);
    WF_TRY(wf_pdf_put_stream(self->objects, reference, json_object(), table, strlen(table)));
    fonts->fonts[font] = wf_pdf_reserve(self->objects);
    return wf_pdf_put(self->objects, fonts->fonts[font],
                      json_pack("{ss ss s[iiii] s[fiifii] s{ss} ss ss si si ss}", "/Type", "/Font",
                                "/Subtype", "/Type3", "/FontBBox", 0, -200, 500, 800, "/FontMatrix",
                                1.0 / UNITS, 0, 0, 1.0 / UNITS, 0, 0, "/CharProcs", "/blank",
                                fonts->glyph, "/Encoding", fonts->encoding, "/Widths",
                                fonts->widths, "/FirstChar", 0, "/LastChar", WF_FONT_CODES - 1,
                                "/ToUnicode", reference));
}

static weft_status choose_font(layer *self, int font) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "/WeftText%d", font);
    if (!self->fonts->fonts[font])
        WF_TRY(put_font(self, font));
    if (json_object_set_new(self->names, name, json_string(self->fonts->fonts[font])) != 0)
        return wf_fail_memory();
    wf_text_printf(self->content, "%s 1 Tf ", name);
    self->font = font;
    return WEFT_OK;
}

/* ---- Words ---- */

/* Shows `count` characters, and moves past them. */
static weft_status show(layer *self, const char **text, int count) {
    wf_text_printf(self->content, "<");
    for (; count > 0 && **text; count--) {
        uint32_t code = ' ';
        const size_t size = wf_utf8_decode(*text, WF_UTF8_MOST_BYTES, &code);
        *text += size ? size : 1;
        if ((int)(code / WF_FONT_CODES) != self->font) {
            wf_text_printf(self->content, "> Tj ");
            WF_TRY(choose_font(self, (int)(code / WF_FONT_CODES)));
            wf_text_printf(self->content, "<");
        }
        wf_text_printf(self->content, "%02X", code % WF_FONT_CODES);
    }
    wf_text_printf(self->content, "> Tj\n");
    return WEFT_OK;
}

/* Half the way from one corner of a box to another. */
static wf_point half_side(const weft_ocr_point box[4], int from, int to) {
    const weft_ocr_point a = box[from % WF_CORNERS], b = box[to % WF_CORNERS];
    return (wf_point){(b.x - a.x) / 2.0, (b.y - a.y) / 2.0};
}

static wf_point middle_of(const weft_ocr_point box[4]) {
    const wf_point half = half_side(box, 0, 2);
    return (wf_point){box->x + half.x, box->y + half.y};
}

/* A word follows the line's quarter turns but not its skew, since Poppler cuts a word wherever its
 * baseline has moved by half a point. One so long that it would leave its line, as a sentence of
 * Chinese does, goes in steps. */
static weft_status write_word(layer *self, const weft_ocr_line *line, const weft_ocr_word *word,
                              const char *visual) {
    static const wf_point directions[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    const int turns = line->angle / WF_QUARTER_TURN % WF_CORNERS;
    const int count = wf_count_characters(visual);
    const wf_point along = directions[turns], up = {along.y, -along.x};
    const wf_point middle = middle_of(word->box), half = half_side(word->box, turns, turns + 1);
    const wf_point side = half_side(line->box, turns + 1, turns + 2);
    const double size = fmax(2 * FONT_SIZE * hypot(side.x, side.y), 1);
    const double width = fmax(2 * hypot(half.x, half.y), 1) / count;
    const int steps = 1 + (int)(fabs(half.x * up.x + half.y * up.y) / (MOST_DRIFT * size));
    for (int done = 0, length; done < count; done += length) {
        length = (int)wf_min(wf_ceil_div(count, steps), count - done);
        const double share = (2.0 * done + length) / count - 1;
        const double back = width * length / 2, down = size * GLYPH_MIDDLE;
        wf_pdf_transform(self->content,
                         (double[]){along.x * width / GLYPH_WIDTH, along.y * width / GLYPH_WIDTH,
                                    up.x * size, up.y * size,
                                    middle.x + half.x * share - along.x * back - up.x * down,
                                    middle.y + half.y * share - along.y * back - up.y * down},
                         "Tm");
        WF_TRY(show(self, &visual, length));
    }
    return WEFT_OK;
}

static bool is_there(const wf_own_text *own, const weft_ocr_word *word, const char *visual) {
    const wf_point middle = middle_of(word->box), at = {middle.x * own->dot, middle.y * own->dot};
    for (int i = 0; i < own->lines.count; i++)
        if (wf_quad_holds_centre(&own->lines.items[i].box, &(wf_quad){{at, at, at, at}}) &&
            strstr(own->lines.items[i].reading.text, visual))
            return true;
    return false;
}

static weft_status write_line(layer *self, const weft_ocr_line *line, const wf_own_text *own) {
    for (const weft_ocr_word *word = line->words; word < line->words + line->word_count; word++) {
        /* A PDF holds text as it stands. Putting it in logical order is its own inverse. */
        const char *visual =
            wf_logical_order(word->text, NULL, (wf_letter_counts){0}, &self->arena);
        if (!visual)
            return wf_fail_memory();
        if (is_there(own, word, visual))
            continue;
        WF_TRY(write_word(self, line, word, visual));
        if (word + 1 < line->words + line->word_count)
            WF_TRY(show(self, &(const char *){" "}, 1));
    }
    return WEFT_OK;
}

weft_status wf_layer_write(const weft_ocr_result *result, const wf_own_text *own,
                           wf_pdf_objects *objects, wf_layer_fonts *fonts, json_t *names,
                           wf_text *content) {
    layer self = {objects, fonts, names, content};
    wf_text_printf(content, "BT 3 Tr ");
    weft_status status = choose_font(&self, 0);
    for (int i = 0; i < result->line_count && status == WEFT_OK; i++)
        status = write_line(&self, &result->lines[i], own);
    wf_text_printf(content, "ET\n");
    if (status == WEFT_OK && (self.arena.failed || content->failed))
        status = wf_fail_memory();
    wf_arena_free(&self.arena);
    return status;
}
