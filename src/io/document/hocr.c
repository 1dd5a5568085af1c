/* hOCR 1.2, as XHTML. */
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "io/document/formats.h"

#define PLAIN_IN_ADDRESS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

enum {
    FULL_TURN = 360,
    PERCENT = 100,
    REPLACEMENT = 0xfffd,
    LAST_OF_PLANE = 0xffff
};

void wf_write_escaped(wf_text *text, const char *bytes) {
    for (size_t left = strlen(bytes), size; left > 0; bytes += size, left -= size) {
        uint32_t code;
        size = wf_utf8_decode(bytes, left, &code);
        if (size == 0 || code < ' ' || (code > REPLACEMENT && code <= LAST_OF_PLANE))
            code = REPLACEMENT;
        size += size == 0;
        if (code == REPLACEMENT || code == '<' || code == '>' || code == '&' || code == '"')
            wf_text_printf(text, "&#%u;", (unsigned)code);
        else
            wf_text_append(text, bytes, size);
    }
}

void wf_write_hocr_start(wf_text *text) {
    wf_text_printf(text,
                   "<!DOCTYPE html>\n<html xmlns=\"http://www.w3.org/1999/xhtml\">\n<head>\n"
                   "<meta charset=\"utf-8\"/>\n<title>Text</title>\n"
                   "<meta name=\"ocr-system\" content=\"weft %s\"/>\n"
                   "<meta name=\"ocr-capabilities\" content=\"ocr_page ocr_carea ocr_par ocr_table "
                   "ocr_line ocrx_word ocrp_wconf\"/>\n</head>\n<body>\n",
                   weft_version());
}

void wf_write_hocr_end(wf_text *text) {
    wf_text_printf(text, "</body>\n</html>\n");
}

typedef struct bounds {
    int64_t left, top, right, bottom;
} bounds;

static const bounds nothing = {INT32_MAX, INT32_MAX, 0, 0};

static bounds widened(bounds all, const weft_ocr_point box[4]) {
    for (int i = 0; i < 4; i++)
        all = (bounds){wf_min(all.left, box[i].x), wf_min(all.top, box[i].y),
                       wf_max(all.right, box[i].x), wf_max(all.bottom, box[i].y)};
    return all;
}

/* Leaves its title open, for more properties. */
static void open_element(wf_text *text, const char *tag, const char *kind, bounds box) {
    wf_text_printf(text, "<%s class=\"%s\" title=\"bbox %d %d %d %d", tag, kind, (int)box.left,
                   (int)box.top, (int)box.right, (int)box.bottom);
}

static void write_line(wf_text *text, const weft_ocr_line *line) {
    open_element(text, "span", "ocr_line", widened(nothing, line->box));
    if (line->angle != 0)
        wf_text_printf(text, "; textangle %d", FULL_TURN - line->angle);
    wf_text_printf(text, "\">");
    for (const weft_ocr_word *word = line->words; word < line->words + line->word_count; word++) {
        wf_text_printf(text, "%s", word > line->words ? " " : "");
        open_element(text, "span", "ocrx_word", widened(nothing, word->box));
        wf_text_printf(text, "; x_wconf %.0f\">", word->score * PERCENT);
        wf_write_escaped(text, word->text);
        wf_text_printf(text, "</span>");
    }
    wf_text_printf(text, "</span>\n");
}

static void write_block(wf_text *text, const weft_block *block, const weft_ocr_line *lines) {
    bounds all = nothing;
    for (int i = 0; i < block->line_count; i++)
        all = widened(all, lines[i].box);
    open_element(text, "div", block->kind == WEFT_BLOCK_TABLE ? "ocr_table" : "ocr_carea", all);
    wf_text_printf(text, "\">");
    open_element(text, "p", "ocr_par", all);
    wf_text_printf(text, "\" dir=\"auto\">\n");
    for (int i = 0; i < block->line_count; i++)
        write_line(text, &lines[i]);
    wf_text_printf(text, "</p></div>\n");
}

void wf_write_hocr_page(wf_text *text, const wf_written_page *written) {
    const weft_page *page = written->page;
    open_element(text, "div", "ocr_page", (bounds){0, 0, page->width, page->height});
    wf_text_printf(text, "; image &quot;");
    for (const char *at = written->path; *at; at++)
        wf_text_printf(text, strchr(PLAIN_IN_ADDRESS, *at) ? "%c" : "%%%02X", (unsigned char)*at);
    wf_text_printf(text, "&quot;; ppageno %d", page->number - 1);
    if (page->dpi > 0)
        wf_text_printf(text, "; scan_res %.0f %.0f", page->dpi, page->dpi);
    wf_text_printf(text, "\" id=\"page_%d\">\n", written->index + 1);
    for (int i = 0; i < page->block_count; i++)
        write_block(text, &page->blocks[i], page->result.lines + page->blocks[i].first_line);
    wf_text_printf(text, "</div>\n");
}
