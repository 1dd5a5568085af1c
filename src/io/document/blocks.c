#include "io/document/blocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "io/document/tables.h"
#include "ocr/layout/line.h"

/* These are in heights of a box. */
#define INDENT 0.5
#define MOST_PITCH 2.2 /* from row to row of a paragraph, even with double spacing */
#define SLACK 1.0      /* of white at the end of a full row, beside what the next word needs */

#define PARAGRAPH_PITCH 1.3 /* of the page's usual pitch, which parts two paragraphs */
#define HEADING_SIZE 1.25   /* of the page's usual height */
#define OTHER_SIZE 1.35     /* a row that is so much higher or lower is in another block */

enum {
    SOFT_HYPHEN = 0xad,
    HYPHEN = 0x2010,
    FIRST_HANGUL = 0xac00,
    LAST_HANGUL = 0xd7a3,
    MOST_HEADING_ROWS = 3,
    SHORTEST_FULL_ROW = 5 /* in heights; narrower text is a label or a list, and is not wrapped */
};

typedef struct layout {
    wf_rows rows;
    double height, pitch; /* the usual ones */
} layout;

/* ---- Characters ---- */

static uint32_t first_character(const char *text) {
    uint32_t code = 0;
    wf_utf8_decode(text, WF_UTF8_MOST_BYTES, &code);
    return code;
}

/* Where the last character of `size` bytes starts. */
static size_t last_start(const char *text, size_t size) {
    while (size > 1 && !wf_starts_character(text[size - 1]))
        size--;
    return size > 0 ? size - 1 : 0;
}

static bool is_lower(uint32_t code) {
    return utf8proc_category((utf8proc_int32_t)code) == UTF8PROC_CATEGORY_LL;
}

/* Chinese and Japanese, which have no spaces. */
static bool is_unspaced(uint32_t code) {
    return utf8proc_charwidth((utf8proc_int32_t)code) == 2 &&
           (code < FIRST_HANGUL || code > LAST_HANGUL);
}

static bool ends_sentence(const char *text) {
    const char *last = text + last_start(text, strlen(text));
    return strstr(".!?:\u3002\uff01\uff1f", last) != NULL;
}

/* As an entry of a table of contents does. */
static bool has_leader(const char *text) {
    return strstr(text, ".....") || strstr(text, ". . . . .");
}

/* Appends the next row of a paragraph, and mends a word that a hyphen has broken. */
static void append_row(wf_text *text, const char *row) {
    const char *so_far = wf_text_string(text);
    const size_t last = last_start(so_far, text->length);
    const uint32_t end = first_character(so_far + last), start = first_character(row);
    const uint32_t before = first_character(so_far + last_start(so_far, last));
    const bool is_broken =
        end == SOFT_HYPHEN || ((end == '-' || end == HYPHEN) && last > 0 && before != ' ');
    if (end == SOFT_HYPHEN || (is_broken && is_lower(before) && is_lower(start)))
        text->length = last;
    else if (text->length > 0 && !is_broken && !is_unspaced(end) && !is_unspaced(start))
        wf_text_append(text, " ", 1);
    wf_text_append(text, row, strlen(row));
}

/* ---- Paragraphs ---- */

static const char *end_of(const wf_row *row) {
    return row->cells[row->cell_count - 1].text;
}

/* As the row's mean character gives it. */
static double first_word_width(const wf_row *row) {
    const wf_cell *cell = row->cells;
    if (is_unspaced(first_character(cell->text)))
        return row->height;
    return (cell->right - cell->left) * (double)strcspn(cell->text, " ") /
           (double)strlen(cell->text);
}

/* Whether a row ends because the next word did not fit before `right`. */
static bool is_full(const wf_row *row, const wf_row *next, double right) {
    return row->right - row->left >= SHORTEST_FULL_ROW * row->height &&
           row->right + first_word_width(next) + SLACK * row->height >= right;
}

/* Whether `row` goes on with the paragraph of the `length` rows before it, which reach to `right`.
 */
static bool continues(const layout *page, const wf_row *row, int length, double right) {
    const wf_row *above = row - 1;
    const double height = fmax(above->height, row->height), pitch = row->middle - above->middle;
    const char *start = row->cells->text;
    const bool is_mid_sentence = is_lower(first_character(start)) && !ends_sentence(end_of(above));
    if (wf_list_mark_size(start) > 0 || row->cell_count > 1 || has_leader(end_of(above)))
        return false;
    if (row->left > above->right || row->right < above->left || pitch < 0) /* the next column */
        return is_mid_sentence && length > 1 && is_full(above, row, right);
    if (pitch > MOST_PITCH * height ||
        pitch > PARAGRAPH_PITCH * page->pitch * fmax(row->height / page->height, 1))
        return false;
    if (is_mid_sentence && row->right - row->left < SHORTEST_FULL_ROW * height)
        return is_full(above, row, right); /* a few small letters have a low box */
    const bool may_hang =
        length == 1 && (wf_list_mark_size(above->cells->text) > 0 || !ends_sentence(end_of(above)));
    const bool is_indented = row->left > above->left + INDENT * height;
    return (is_mid_sentence || height < OTHER_SIZE * fmin(above->height, row->height)) &&
           (!is_indented || may_hang || is_mid_sentence) &&
           is_full(above, row, fmax(right, row->right));
}

static int take_paragraph(const layout *page, const wf_row *rows, int count, wf_text *text) {
    int length = 1;
    for (double right = rows->right;
         length < count && continues(page, &rows[length], length, right); length++) {
        const wf_row *row = &rows[length];
        right = row->middle < row[-1].middle ? row->right : fmax(right, row->right);
    }
    for (const wf_row *row = rows; row < rows + length; row++) {
        append_row(text, row->cells->text);
        for (int i = 1; i < row->cell_count; i++)
            wf_text_printf(text, " %s", row->cells[i].text);
    }
    return length;
}

static bool is_heading(const layout *page, const wf_row *rows, int count) {
    for (int i = 0; i < count; i++)
        if (rows[i].height < HEADING_SIZE * page->height)
            return false;
    return count <= MOST_HEADING_ROWS;
}

/* ---- The page ---- */

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, wf_compare_numbers);
    return count > 0 ? values[(count - 1) / 2] : INFINITY;
}

static weft_status measure(layout *page, wf_arena *arena) {
    const wf_row *rows = page->rows.items;
    double *values = WF_NEW(arena, double, page->rows.count);
    if (!values)
        return wf_fail_memory();
    for (int i = 0; i < page->rows.count; i++)
        values[i] = rows[i].height;
    page->height = median(values, page->rows.count);
    int count = 0;
    for (int i = 1; i < page->rows.count; i++)
        if (rows[i].middle > rows[i - 1].middle)
            values[count++] = rows[i].middle - rows[i - 1].middle;
    page->pitch = median(values, count);
    return WEFT_OK;
}

/* Gives how many rows it takes. */
static int take_block(const layout *page, int first, wf_arena *arena, weft_block *block) {
    const wf_row *rows = page->rows.items + first;
    wf_text text = {0};
    int length = wf_take_table(rows, page->rows.count - first, &text);
    block->kind = WEFT_BLOCK_TABLE;
    if (length == 0) {
        length = take_paragraph(page, rows, page->rows.count - first, &text);
        block->kind = is_heading(page, rows, length) ? WEFT_BLOCK_HEADING : WEFT_BLOCK_PARAGRAPH;
    }
    block->first_line = rows->first_line;
    block->line_count =
        rows[length - 1].first_line + rows[length - 1].line_count - rows->first_line;
    block->text = wf_format(arena, "%s", wf_text_string(&text));
    arena->failed = arena->failed || text.failed;
    wf_text_free(&text);
    return length;
}

weft_status wf_find_blocks(weft_page *result, wf_arena *arena) {
    layout page = {0};
    WF_TRY(wf_find_rows(&result->result, arena, &page.rows));
    WF_TRY(measure(&page, arena));
    WF_LIST(weft_block) blocks = {0};
    wf_text text = {0};
    for (int row = 0; row < page.rows.count;) {
        weft_block block;
        row += take_block(&page, row, arena, &block);
        wf_text_printf(&text, "%s%s\n", blocks.count > 0 ? "\n" : "", block.text);
        (void)WF_PUSH(arena, &blocks, block);
    }
    result->blocks = blocks.items;
    result->block_count = blocks.count;
    result->text = wf_format(arena, "%s", wf_text_string(&text));
    const bool failed = text.failed || arena->failed;
    wf_text_free(&text);
    return failed ? wf_fail_memory() : WEFT_OK;
}
