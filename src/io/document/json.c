#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "io/document/formats.h"

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */
#define SCORE_STEPS 1e4

static const char *const sources[] = {"own", "recognized", "unread"};
static const char *const kinds[] = {"paragraph", "heading", "table"};

/* A path is any bytes, but JSON is UTF-8. */
static void write_path(wf_text *text, const char *path) {
    wf_text clean = {0};
    for (size_t left = strlen(path), size; left > 0; path += size, left -= size) {
        uint32_t character;
        size = wf_utf8_decode(path, left, &character);
        wf_text_append(&clean, size ? path : REPLACEMENT, size ? size : strlen(REPLACEMENT));
        size += size == 0;
    }
    wf_text_json_string(text, clean.data, clean.length);
    text->failed = text->failed || clean.failed;
    wf_text_free(&clean);
}

/* Opens the object of a line or a word. */
static void write_found(wf_text *text, bool is_first, const char *found, float score,
                        const weft_ocr_point box[4]) {
    wf_text_printf(text, "%s{\"text\": ", is_first ? "" : ", ");
    wf_text_json_string(text, found, strlen(found));
    wf_text_printf(text, ", \"score\": ");
    wf_text_json_number(text, rint(score * SCORE_STEPS) / SCORE_STEPS);
    for (int i = 0; i < 4; i++)
        wf_text_printf(text, "%s[%d, %d]", i > 0 ? ", " : ", \"box\": [", box[i].x, box[i].y);
    wf_text_printf(text, "]");
}

static void write_line(wf_text *text, bool is_first, const weft_ocr_line *line) {
    write_found(text, is_first, line->text, line->score, line->box);
    wf_text_printf(text, ", \"angle\": %d, \"words\": [", line->angle);
    for (const weft_ocr_word *word = line->words; word < line->words + line->word_count; word++) {
        write_found(text, word == line->words, word->text, word->score, word->box);
        wf_text_printf(text, "}");
    }
    wf_text_printf(text, "]}");
}

static void write_block(wf_text *text, bool is_first, const weft_block *block) {
    wf_text_printf(text, "%s{\"kind\": \"%s\", \"first_line\": %d, \"line_count\": %d, \"text\": ",
                   is_first ? "" : ", ", kinds[block->kind], block->first_line, block->line_count);
    wf_text_json_string(text, block->text, strlen(block->text));
    wf_text_printf(text, "}");
}

void wf_write_json_page(wf_text *text, const wf_written_page *written) {
    const weft_page *page = written->page;
    wf_text_printf(text, "{\"image\": ");
    write_path(text, written->path);
    wf_text_printf(text, ", \"page\": %d, \"width\": %d, \"height\": %d", page->number, page->width,
                   page->height);
    if (page->dpi > 0)
        wf_text_printf(text, ", \"dpi\": %.0f", page->dpi);
    wf_text_printf(text, ", \"source\": \"%s\", \"lines\": [", sources[page->source]);
    for (int i = 0; i < page->result.line_count; i++)
        write_line(text, i == 0, &page->result.lines[i]);
    wf_text_printf(text, "], \"blocks\": [");
    for (int i = 0; i < page->block_count; i++)
        write_block(text, i == 0, &page->blocks[i]);
    wf_text_printf(text, "]}\n");
}
